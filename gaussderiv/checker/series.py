"""The value of an infinite sum, where its terms fall off at least geometrically.

The tail's radius is an estimate from the last terms. A slower sum counts as undefined.
"""

from __future__ import annotations

from collections.abc import Callable

from flint import arb, ctx

from gaussderiv import expressions as ex
from gaussderiv.checker.trials import number_bits
from gaussderiv.checker.values import (
    CannotEvaluate,
    Undefined,
    Value,
    entries,
    largest,
    like,
    total,
)

_RUN = 20  # terms are judged in runs, since some may be 0
_FIRST_JUDGED = 3  # runs; until then the terms may grow
_MOST_BITS = 4  # of a number in the terms
_SLOWEST = 2**-14  # from one run to the next
_FAR = (2**12, 2**24 + 1, 2**62 + 1)  # the terms of an asymptotic series, as k! t^k, grow again


def require_regular(term: ex.Expr, index: ex.Expr) -> None:
    """A kink in the index, or a large number beside it, could hide terms that come later."""
    for node in ex.nodes(term, enter=lambda node: index in node.free):
        has_kink = index in (getattr(node, "kink", None) or ex.ZERO).free
        if has_kink or (not node.free and number_bits(node) > _MOST_BITS):
            raise CannotEvaluate(f"the first terms of a series with {node} do not show its tail")


def summed(term: Callable[[int], Value]) -> Value:
    """For the terms from 1."""
    runs: list[Value] = []
    sizes: list[Value] = []
    while True:
        terms = [term(len(runs) * _RUN + k + 1) for k in range(_RUN)]
        runs.append(total(terms))
        sizes.append(max(largest(each) for each in terms))
        if len(runs) >= _FIRST_JUDGED:
            if not sizes[-1] <= sizes[-2] * _SLOWEST:
                raise Undefined
            if sizes[-1] <= max(sizes) * arb(2) ** -ctx.prec:
                far = (abs(u) for k in _FAR for u in entries(term(k)))
                if any(u > sizes[-1] * _SLOWEST for u in far):
                    raise Undefined
                value = total(runs)
                return like(value, [u + arb(0, sizes[-1] * _RUN) for u in entries(value)])
