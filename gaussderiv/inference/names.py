"""The parameters of a posterior: names in its own derivation, and symbols from then on."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv.algebra.plates import Plated, Ranges
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import name_parts
from gaussderiv.operators import language as fn


@dataclass(frozen=True)
class Definition:
    """A member of a symbol, and its value."""

    member: Plated
    value: Expr
    conditions: tuple[ex.Condition, ...] = ()

    @property
    def whole(self) -> Expr:
        """The value of the symbol."""
        ranges = [part for pair in self.member.ranges for part in pair]
        if not ranges or isinstance(self.member.body, ex.Entry):
            return fn.entries(self.value, *ranges) if ranges else self.value
        return ex.Members(self.value, *ranges)


def declared(name: str, kind: str, shape: ex.Shape, ranges: Ranges) -> Plated | None:
    """None for vectors or matrices with two indices, which no symbol can hold."""
    kind = "positive" if kind == "spd" and shape == ex.SCALAR else kind
    if not ranges[1:]:
        symbol = ex.Symbol(name, kind, *shape)
        return Plated(
            ex.Member(ex.Family(symbol, ranges[0][1]), ranges[0][0]) if ranges else symbol, ranges
        )
    if ranges[2:] or shape != ex.SCALAR:
        return None
    (i, rows), (j, cols) = ranges
    return Plated(ex.Entry(ex.Symbol(name, kind, rows, cols), i, j), ranges)


class Names:
    """Gives out names that a model does not have. `marks` are subscripts to try, such as N."""

    def __init__(self, taken: Iterable[str], marks: Iterable[str] = ()) -> None:
        self.taken, self.marks = set(taken), list(marks)
        self.definitions: dict[Expr, Definition] = {}  # by the name that stands for each

    def copy(self) -> Names:
        return Names(self.taken, self.marks)

    def fresh(self, letter: str, *marks: str, is_marked: bool = False) -> str:
        stem = name_parts(letter).base
        marked = [f"{stem}_{mark}" for mark in (*self.marks * is_marked, *marks)]
        numbered = (f"{letter}_{k}" for k in itertools.count(1))
        name = next(n for n in itertools.chain([letter], marked, numbered) if n not in self.taken)
        self.taken.add(name)
        return name

    def named(self, letter: str, kind: str, value: Expr, variable: Plated) -> Expr:
        """A name for a value that belongs to the variable, or the value if it cannot have one."""
        ranges = tuple(pair for pair in variable.ranges if pair[0] in value.free)
        if declared(letter, kind, value.shape, ranges) is None:
            return value
        is_local = any(str(count) in self.marks for _, count in variable.ranges)
        name = self.fresh(letter, variable.base.name, is_marked=not is_local)
        member = declared(name, kind, value.shape, ranges)
        assert member is not None
        named = ex.Named("_".join([name, *map(str, member.indices)]), value)
        self.definitions[named] = Definition(member, self.in_symbols(value))
        return named

    def in_symbols(self, formula: Expr) -> Expr:
        symbols = {name: each.member.body for name, each in self.definitions.items()}
        return ex.transform(formula, symbols.get)
