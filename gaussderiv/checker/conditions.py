"""Looks for a point at which a condition is met."""

from __future__ import annotations

import itertools

from gaussderiv import expressions as ex
from gaussderiv.checker.comparison import BITS, index_points, point_for
from gaussderiv.checker.differences import order
from gaussderiv.checker.point import Point
from gaussderiv.checker.roots import beside_roots
from gaussderiv.checker.trials import in_order, size_names, trials
from gaussderiv.checker.values import CannotEvaluate, Undefined, cholesky
from gaussderiv.expressions import Claim, Condition

_MOST_TRIALS = 48  # through all scales, and into those that lean to one sign


def _is_met(condition: Condition, point: Point) -> bool:
    matrix = point.matrix(condition.formula)
    if condition.kind == "invertible":
        return not matrix.det().contains(0)
    if condition.kind == "definite":
        return bool(cholesky(matrix).det() > 0)
    return all(entry > 0 for entry in matrix.entries())


def can_be_met(condition: Condition, given: ex.Given = ()) -> bool:
    """True is certain. False means that no such point was found."""
    formula = condition.formula
    claim = Claim(formula, formula, given=given)
    drawn = trials(claim, size_names(claim, shrink=True), {}, _MOST_TRIALS)
    starts = [in_order(trial, claim) for trial in drawn]
    for trial in itertools.chain(starts, beside_roots([formula], starts[:2])):
        try:
            with point_for(trial, BITS, order(formula)) as point:
                if _is_met(condition, index_points(claim, point)[0]):
                    return True
        except Undefined:
            continue
        except CannotEvaluate:
            return False
    return False
