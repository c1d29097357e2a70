"""The checker's values as plain floats, to hold numeric code against."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.checker.comparison import BITS, point_for
from gaussderiv.checker.differences import order
from gaussderiv.checker.trials import size_names, trials
from gaussderiv.checker.values import CannotEvaluate, Undefined, Value, as_matrix, entries
from gaussderiv.errors import Unchecked
from gaussderiv.expressions import Claim, Expr

_MOST_TRIALS = 300


@dataclass(frozen=True)
class Sample:
    """Scalars are floats, sizes are ints, vectors are lists, and matrices are lists of rows."""

    inputs: list[Any]
    outputs: list[Any]


def _plain(expr: Expr, value: Value) -> Any:
    if isinstance(expr, ex.Family):
        return [_plain(expr.operand, member) for member in value]
    if isinstance(expr, ex.Size | ex.Part | ex.Index):
        return round(float(value))
    if expr.cols is ex.ONE:
        numbers = [float(entry) for entry in entries(value)]
        return numbers[0] if expr.is_scalar else numbers
    return [[float(entry) for entry in row] for row in as_matrix(value).tolist()]


def samples(
    inputs: Sequence[Expr], outputs: Sequence[Expr], count: int = 3, given: ex.Given = ()
) -> Iterator[Sample]:
    """`count` seeded points in the domain of all outputs, with the values there."""
    formulas = [*inputs, *outputs]
    # One claim that mentions everything, so that every size is drawn.
    everything = ex.add(*[ex.Total(f.operand if isinstance(f, ex.Family) else f) for f in formulas],
                        *[f.count for f in inputs if isinstance(f, ex.Family)])  # fmt: skip
    claim = Claim(everything, everything, given=given)
    found = 0
    for trial in trials(claim, size_names(claim, shrink=False), {}, _MOST_TRIALS):
        try:
            with point_for(trial, BITS, order(everything)) as point:
                values = [_plain(formula, point(formula)) for formula in formulas]
        except Undefined:
            continue
        except CannotEvaluate as obstacle:
            raise Unchecked(f"the formula cannot be evaluated: {obstacle}") from None
        yield Sample(values[: len(inputs)], values[len(inputs) :])
        found += 1
        if found == count:
            return
    if not found:
        raise Unchecked("no point was found where the formula is defined")
