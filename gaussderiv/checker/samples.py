"""The checker's values as plain floats, to hold numeric code against."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from flint import arb

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.comparison import BITS, point_for
from gaussderiv.checker.differences import order
from gaussderiv.checker.point import Point
from gaussderiv.checker.trials import size_names, trials
from gaussderiv.checker.values import CannotEvaluate, Undefined, Value, as_matrix, entries
from gaussderiv.errors import Unchecked
from gaussderiv.expressions import Claim, Expr, index_bounds

_MOST_TRIALS = 300


@dataclass(frozen=True)
class Sample:
    """Scalars are floats, sizes are ints, vectors are lists, and matrices are lists of rows."""

    inputs: list[Any]
    outputs: list[Any]


def _float(entry: Value) -> float:
    if not entry.rad() < 1e-20 * abs(entry.mid()) + 1e-30:
        raise Undefined  # too few of its digits are known
    return float(entry)


def _plain(expr: Expr, value: Value) -> Any:
    if isinstance(expr, ex.Family | ex.Members):
        return [_plain(expr.operand, member) for member in value]
    if isinstance(expr, ex.Size | ex.Part | ex.Index):
        return round(float(value))
    if expr.cols is ex.ONE:
        numbers = [_float(entry) for entry in entries(value)]
        return numbers[0] if expr.is_scalar else numbers
    return [[_float(entry) for entry in row] for row in as_matrix(value).tolist()]


def _with_indices(point: Point, formula: Expr) -> Point:
    """The point with a value in range for each free index."""
    free = [n for n in ex.nodes(formula) if isinstance(n, ex.Index) and n in formula.free]
    for k, index in enumerate(free, 1):
        bound = min(map(point.size, index_bounds(formula, index)), default=3)
        point = point.moved(index, arb(1 + point.trial.seed // k % bound))
    return point


def samples(
    inputs: Sequence[Expr],
    outputs: Sequence[Expr],
    count: int = 3,
    given: ex.Given = (),
    scale: float = 1,
    larger: int = 0,
) -> Iterator[Sample]:
    """`count` seeded points in the domain of all outputs, with the values there.

    The entries are drawn `scale` times as wide, and the named sizes are `larger` by so much.
    """
    formulas = [*inputs, *outputs]
    # One claim that mentions everything, so that every size is drawn.
    members = [ex.Sum(*f.args) if isinstance(f, ex.Members) else f for f in formulas]
    everything = ex.add(*[op.Total(f.operand if isinstance(f, ex.Family) else f) for f in members],
                        *[f.count for f in inputs if isinstance(f, ex.Family)])  # fmt: skip
    claim = Claim(everything, everything, given=given)
    found = 0
    for usual in trials(claim, size_names(claim, shrink=False), {}, _MOST_TRIALS):
        sizes = tuple((name, size + larger) for name, size in usual.sizes)
        trial = replace(usual, sizes=sizes, scale=usual.scale if scale == 1 else scale)
        try:
            with point_for(trial, BITS, order(everything)) as drawn:
                point = _with_indices(drawn, everything)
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
