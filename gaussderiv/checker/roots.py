"""Finds points that random draws miss: those where some formulas vanish.

A trial's raw numbers move along a few seeded directions, by damped Newton steps. Declared
structure is imposed afterwards, so every point on the way is a valid one.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from flint import arb_mat

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.comparison import index_points, point_for
from gaussderiv.checker.differences import order
from gaussderiv.checker.sampling import Trial
from gaussderiv.checker.trials import size_names, trials
from gaussderiv.checker.values import (
    CannotEvaluate,
    Undefined,
    Value,
    entries,
    identity,
    precision,
)
from gaussderiv.expressions import Claim, Expr

_BITS = 64  # a root is needed only to the precision of a float
_NUDGE = 1e-7  # of a difference quotient in floats
_MOST_STEPS = 40  # enough for a double root, where each step only halves the distance
_MOST_RESIDUALS = 60
_MOST_FORMULAS = 4
_SPARE_DIRECTIONS = 3  # more directions than equations, so that a real root is within reach


def _values(formulas: Sequence[Expr], trial: Trial) -> list[list[float]]:
    """Each formula's entries, with every free index at its first choice."""
    everything = ex.add(*map(op.Total, formulas))
    with point_for(trial, _BITS, order(everything)) as root:
        point = index_points(Claim(everything, everything), root)[0]
        return [[float(entry) for entry in entries(point(formula))] for formula in formulas]


def _residual(formulas: Sequence[Expr], trial: Trial, moves: Value, most: int) -> Value:
    moved = replace(trial, moves=tuple(map(float, moves.entries())))
    found = list(itertools.chain(*_values(formulas, moved)))[:most]
    return arb_mat(len(found), 1, found)


def _length(column: Value) -> float:
    return max(abs(float(entry)) for entry in column.entries())


@precision(2 * _BITS)
def _root(formulas: Sequence[Expr], trial: Trial, most: int) -> Trial | None:
    """A trial near the given one at which the formulas' first `most` entries vanish."""
    try:
        residual = _residual(formulas, trial, arb_mat(1, 1), most)
        count = residual.nrows() + _SPARE_DIRECTIONS
        moves, start = arb_mat(count, 1), _length(residual)
        units = [arb_mat(count, 1, row) for row in identity(count).tolist()]
        for _ in range(_MOST_STEPS):
            if _length(residual) <= 1e-12 * min(start, 1e3):
                return replace(trial, moves=tuple(map(float, moves.entries())))
            nudge = _NUDGE * max(1, _length(moves))
            nearby = (_residual(formulas, trial, moves + unit * nudge, most) for unit in units)
            slopes = arb_mat([((other - residual) / nudge).entries() for other in nearby])
            gram = slopes.transpose() * slopes
            damped = gram + identity(gram.nrows()) * gram.trace() * 1e-11
            step = (slopes * damped.mid().solve(residual, algorithm="approx")).mid()
            for share in (1, 1 / 2, 1 / 8, 1 / 64, 1 / 4096):
                if (
                    after := _tried(formulas, trial, moves - step * share, most, residual)
                ) is not None:
                    moves, residual = moves - step * share, after
                    break
            else:
                return None
    except (Undefined, CannotEvaluate, ZeroDivisionError, ValueError):
        return None
    return None


def _tried(formulas: Sequence[Expr], trial: Trial, moves: Value, most: int, before: Value) -> Value:
    """The residual after a step, if it is defined there and has shrunk."""
    try:
        after = _residual(formulas, trial, moves, most)
    except Undefined:
        return None
    return (
        after if (after.transpose() * after)[0, 0] < (before.transpose() * before)[0, 0] else None
    )


def beside_roots(formulas: Sequence[Expr], starts: Sequence[Trial]) -> Iterator[Trial]:
    """Trials on both sides of a root of each formula's first entry, wherever it lies."""
    for formula in formulas[:_MOST_FORMULAS]:
        for root in filter(None, (_root([formula], start, 1) for start in starts)):
            for factor in (1.001, 0.999, 1.3):
                yield replace(root, moves=tuple(factor * far for far in root.moves))


def follows_from(
    claim: Claim, equations: Sequence[Claim], structures: Mapping[Expr, str]
) -> bool | None:
    """Whether the sides agree, in floats, where the equations are met; None if that is nowhere.

    This is too weak to make a claim hold. It only keeps one from being refuted.
    """
    gaps = [equation.left - equation.right for equation in equations]
    everything = ex.add(*map(op.Total, [*gaps, claim.left, claim.right]))
    whole = Claim(everything, everything, given=claim.given)
    for start in trials(whole, size_names(whole, shrink=False), structures, 3):
        if root := _root(gaps, start, _MOST_RESIDUALS):
            try:
                (left, right), (elsewhere,) = (
                    _values([claim.left, claim.right], root),
                    _values([claim.left - claim.right], start),
                )
            except (Undefined, CannotEvaluate):
                continue
            scale = max(map(abs, [*left, *right, *elsewhere]))
            return all(abs(a - b) <= 1e-5 * scale for a, b in zip(left, right, strict=True))
    return None
