"""The parts of a formula that the reader of a symbol or an operator may ask for in turn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from gaussderiv.documents.context import Context
from gaussderiv.documents.cursor import REACH, Ambiguity, Choices, Cursor
from gaussderiv.documents.items import Item, Items
from gaussderiv.syntax.tree import Tree


class Grammar(Cursor, ABC):
    context: Context
    choices: Choices

    @property
    def cautions(self) -> list[str]:
        """The doubts, for notation whose usual meaning is sure enough in a formula by itself."""
        return [] if self.context.infers else self.choices.doubts

    def variable(self, items: Sequence[Item]) -> Tree:
        """What a derivative is by."""
        return self.inner(items)

    @abstractmethod
    def reader(self, items: Sequence[Item]) -> Grammar: ...
    @abstractmethod
    def inner(self, items: Sequence[Item]) -> Tree: ...
    @abstractmethod
    def listed(self, items: Items) -> list[Tree]: ...
    @abstractmethod
    def whole(self) -> Tree: ...
    @abstractmethod
    def sum(self) -> Tree: ...
    @abstractmethod
    def signed(self, read: Callable[[], Tree]) -> Tree: ...
    @abstractmethod
    def until(self, ends: Callable[[Item], bool], read: Callable[[], Tree]) -> Tree: ...
    @abstractmethod
    def term(self, first: Tree | None = None) -> Tree: ...
    @abstractmethod
    def run(self, usually_all: bool = True) -> Tree: ...
    @abstractmethod
    def operand(self, reach: Ambiguity = REACH) -> Tree: ...
    @abstractmethod
    def at_factor(self) -> bool: ...
    @abstractmethod
    def factor(self) -> Tree: ...
    @abstractmethod
    def raised(self, base: Tree, exponent: Items) -> Tree: ...
    @abstractmethod
    def primary(self) -> Tree: ...
