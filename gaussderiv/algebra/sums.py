"""The tidy sum."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import is_zero, ones_like, zero_like


def add(algebra: Tidying, terms: Sequence[Expr]) -> Expr:
    shape = next((term.shape for term in terms if not term.is_scalar), ex.SCALAR)
    flat = [
        algebra.mul(t, ones_like(shape)) if t.shape != shape else t
        for term in terms
        for t in ex.terms_of(term)
    ]
    collected = _collect(algebra, flat)
    if len(collected) > 1 and any(_bracket(term) for term in collected):
        # A number times a bracket is opened only where that lets terms meet.
        opened = [t for term in collected for t in _opened(algebra, term)]
        merged = _collect(algebra, opened)
        if len(merged) < len(opened) and _weight(merged) < _weight(collected):
            return add(algebra, merged) if merged else zero_like(shape)
    return ex.add(*collected) if collected else zero_like(shape)


def _weight(terms: Sequence[Expr]) -> int:
    return sum(max(term.weight, 1) for term in terms)


def _bracket(term: Expr) -> bool:
    return (
        isinstance(term, ex.Mul)
        and len(term.args) == 2
        and isinstance(term.args[0], ex.Num)
        and isinstance(term.args[1], ex.Add)
    )


def _opened(algebra: Tidying, term: Expr) -> list[Expr]:
    return [algebra.mul(term.args[0], t) for t in term.args[1].args] if _bracket(term) else [term]


def _collect(algebra: Tidying, terms: Sequence[Expr]) -> list[Expr]:
    """Like terms go to the place, and take the spelling, of the first."""
    groups: dict[Expr, list[Expr]] = {}
    for term in terms:
        if not is_zero(term):
            groups.setdefault(algebra.monic(term)[1], []).append(term)
    collected = []
    for first, *others in groups.values():
        if not others:
            collected.append(first)
        elif total := sum(algebra.monic(term)[0] for term in (first, *others)):
            collected.append(ex.mul(ex.number(total / algebra.monic(first)[0]), first))
    return collected
