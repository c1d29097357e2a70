"""Tells whether a formula is another one with other formulas in place of its symbols."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr

_MOST_SHUFFLED = 4  # terms or factors; longer ones must come in the same order


def _is_count(value: Expr) -> bool:
    return ex.is_whole(value) and ex.is_positive(value)


def _all(pairs: Sequence[tuple[Expr, Expr]], found: dict[Expr, Expr]) -> Iterator[dict[Expr, Expr]]:
    if not pairs:
        yield found
        return
    (pattern, target), *rest = pairs
    if pattern in found or (isinstance(pattern, ex.Symbol | ex.Size) and not pattern.args[2:]):
        fits = (
            isinstance(pattern, ex.Symbol)
            or isinstance(target, ex.Size | ex.Part)
            or _is_count(target)
        )
        if fits and found.get(pattern, target) is target:
            yield from _all(rest, found | {pattern: target})
    elif not ex.is_open(pattern):
        if pattern is target:
            yield from _all(
                [*((s, s) for s in ex.symbols_in(pattern) if s is not pattern), *rest], found
            )
    elif (type(pattern), pattern.data, len(pattern.args)) == (
        type(target), target.data, len(target.args),
    ):  # fmt: skip
        commutes = isinstance(pattern, ex.Add | ex.Mul) and len(pattern.args) <= _MOST_SHUFFLED
        for order in itertools.permutations(target.args) if commutes else [target.args]:
            yield from _all([*zip(pattern.args, order, strict=True), *rest], found)


def matched(*pairs: tuple[Expr, Expr]) -> dict[Expr, Expr] | None:
    """The values that turn each pattern into its target, as written. Kinds are not compared."""
    return next(_all(pairs, {}), None)
