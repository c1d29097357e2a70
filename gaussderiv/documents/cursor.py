"""A position in a list of items, and the choices made where notation is ambiguous."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from gaussderiv.documents.context import Unreadable
from gaussderiv.documents.items import Item, Items
from gaussderiv.documents.statements import CLOSING, OPENING, is_sign
from gaussderiv.syntax.tree import Tree


@dataclass(frozen=True)
class Ambiguity:
    """Notation with a usual reading, and an `other` one for where that is ill-formed.

    If `is_by_shape`, the other side's shape may decide as well. If `is_firm`, nobody means the
    other reading where the usual one is possible.
    """

    other: str
    is_by_shape: bool = False
    is_firm: bool = False


REACH = Ambiguity("an operator acts on the next factor alone")
WIDE = Ambiguity("an operator reaches past its bracket")
DERIVATIVE_REACH = Ambiguity("the derivative acts on the next factor alone")


@dataclass
class Choices:
    """One reading of a line. `unusual` lists the ambiguous places that get their other meaning."""

    unusual: frozenset[int] = frozenset()
    conventions: frozenset[str] = frozenset()
    met: list[Ambiguity] = field(default_factory=list)
    conventions_met: set[str] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)  # reasons not to trust a refutation
    shape_doubts: list[str] = field(default_factory=list)  # reasons not to trust a misfit
    decimals: list[Decimal] = field(default_factory=list)  # as written, since they may be rounded
    integrated: list[Tree] = field(
        default_factory=list
    )  # the variables of integrals with no bounds

    def is_usual(self, ambiguity: Ambiguity) -> bool:
        self.met.append(ambiguity)
        return len(self.met) - 1 not in self.unusual

    @property
    def odd(self) -> list[Ambiguity]:
        return [ambiguity for k, ambiguity in enumerate(self.met) if k in self.unusual]


class Cursor:
    def __init__(self, items: Sequence[Item]) -> None:
        self.items = [item for item in items if item.kind not in ("gap", "tab", "row", "directive")]
        self.position = 0

    def peek(self, ahead: int = 0) -> Item | None:
        k = self.position + ahead
        return self.items[k] if k < len(self.items) else None

    def take(self) -> Item:
        item = self.peek()
        if item is None:
            raise Unreadable("a formula is empty or ends too early")
        self.position += 1
        return item

    def at_sign(self, *texts: str, ahead: int = 0) -> bool:
        item = self.peek(ahead)
        return item is not None and is_sign(item, *texts)

    def at_kind(self, *kinds: str) -> bool:
        item = self.peek()
        return item is not None and item.kind in kinds

    def accept(self, *texts: str) -> bool:
        found = self.at_sign(*texts)
        self.position += found
        return found

    def script(self, kind: str) -> Items | None:
        """Takes the sub- or superscript that comes next, even if the other one stands first."""
        for ahead in (0, 1):
            item = self.peek(ahead)
            if item is None or item.kind not in ("^", "_"):
                return None
            if item.kind == kind:
                del self.items[self.position + ahead]
                return item.parts[0]
        return None

    def bracketed(self) -> Items:
        """Takes a bracket, and returns what is in it."""
        if self.at_kind("group"):
            return self.take().parts[0]
        start, depth = self.position + 1, 0
        while self.peek() is not None:
            item = self.take()
            depth += is_sign(item, *OPENING) - is_sign(item, *CLOSING)
            if not depth:
                return tuple(self.items[start : self.position - 1])
        raise Unreadable("a bracket is not closed")

    def peek_bracketed(self) -> Items | None:
        if not self.at_sign("(", "["):
            return None
        start = self.position
        inside = self.bracketed()
        self.position = start
        return inside
