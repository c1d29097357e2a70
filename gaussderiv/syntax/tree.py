"""A formula as read, before its names have meanings or shapes. Both readers produce it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gaussderiv import limits
from gaussderiv.expressions import Expr, Role


@dataclass(eq=False)
class Name:
    text: str
    at: int
    role: Role = "value"
    is_starred: bool = False  # in an operand of *, which NumPy's users mean entry by entry


@dataclass(eq=False)
class Apply:
    """A function to call on the finished arguments."""

    build: Callable[..., Any]
    args: tuple[Tree, ...]
    at: int
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = 1 + max((a.depth for a in self.args if isinstance(a, Apply)), default=0)
        limits.require(self.depth, 3 * limits.NESTING, "the nesting of operations")


Tree: TypeAlias = "Name | Apply | Expr"


def with_role(tree: Tree, role: Role) -> Tree:
    """Marks a bare name, or for a size every name in the tree."""
    for name in names_in(tree) if role == "size" else [tree]:
        if isinstance(name, Name) and name.role == "value":
            name.role = role
    return tree


def names_in(tree: Tree) -> Iterator[Name]:
    if isinstance(tree, Name):
        yield tree
    elif isinstance(tree, Apply):
        for argument in tree.args:
            yield from names_in(argument)
