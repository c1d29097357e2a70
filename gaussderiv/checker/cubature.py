"""Exact Gaussian expectations and integrals of polynomials.

The one fact taken on trust is that the Gaussian density integrates to 1.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from flint import arb, arb_mat

from gaussderiv import expressions as ex
from gaussderiv.checker.degrees import Degrees
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.values import (
    CannotEvaluate,
    Value,
    cholesky,
    finite,
    inverse,
    tabulate,
    total,
)
from gaussderiv.expressions import Expr


def _placing(at: Point, variable: Expr) -> Callable[[Value], Point]:
    here = at.matrix(variable)
    return lambda value: at.shifted(variable, value - here)


def _nodes(size: int, degree: int) -> Iterator[tuple[Value, dict[int, Value]]]:
    """Weights and sparse points that match the standard normal's moments up to degree 3 or 5."""
    if degree == 3:
        for axis, sign in itertools.product(range(size), (1, -1)):
            yield arb(1) / (2 * size), {axis: sign * arb(size).sqrt()}
        return
    reach = arb(3).sqrt()
    yield 1 + arb(size * size - 7 * size) / 18, {}
    for axis, sign in itertools.product(range(size), (1, -1)):
        yield arb(4 - size) / 18, {axis: sign * reach}
    for first, second in itertools.combinations(range(size), 2):
        for a, b in itertools.product((1, -1), repeat=2):
            yield arb(1) / 36, {first: a * reach, second: b * reach}


def _mean_of(formula: Expr, variable: Expr, mean: Value, covariance: Value, at: Point) -> Value:
    degree = Degrees(at, variable).of(formula)
    if degree > 5:
        raise CannotEvaluate("only polynomials up to degree 5 are integrated under a Gaussian")
    place, size, lower = _placing(at, variable), mean.nrows(), cholesky(covariance)
    return total(
        [
            place(mean + lower * arb_mat(size, 1, [z.get(k, 0) for k in range(size)]))(formula)
            * weight
            for weight, z in _nodes(size, 3 if degree <= 3 else 5)
        ]
    )


@evaluates(ex.Expectation)
def _expectation(node: ex.Expectation, at: Point) -> Value:
    mean, covariance = map(at.matrix, node.density.args[1:])
    return _mean_of(node.operand, node.variable, mean, covariance, at)


def _factors(expr: Expr) -> list[Expr]:
    if isinstance(expr, ex.Named | ex.Mul):
        return [factor for child in expr.args for factor in _factors(child)]
    return [expr]


@evaluates(ex.Integral)
def _integral(node: ex.Integral, at: Point) -> Value:
    if ex.structure_of(node.variable) in ("positive", "spd", "lower"):
        raise CannotEvaluate(f"{node.variable} is positive, and only the whole space is integrated")
    return total([_integrate(term, node.variable, at) for term in ex.terms_of(node.operand)])


def _integrate(formula: Expr, variable: Expr, at: Point) -> Value:
    """Takes the factors whose logarithm is quadratic as the weight, and the rest as polynomial."""
    place, size = _placing(at, variable), at.size(variable.rows)
    degrees, factors = Degrees(at, variable), _factors(formula)
    weights = [f for f in factors if f.is_scalar and 0 < degrees.of_log(f) <= 2]
    if not weights:
        raise CannotEvaluate("only a Gaussian times a polynomial is integrated")

    def log_weight(*axes: int) -> Value:
        point = place(tabulate(size, 1, lambda i, _: axes.count(i)))
        return total([finite(point(factor).log()) for factor in weights])

    origin, units = log_weight(), [log_weight(k) for k in range(size)]
    precision = tabulate(size, size, lambda i, j: units[i] + units[j] - origin - log_weight(i, j))
    slope = tabulate(size, 1, lambda i, _: units[i] - origin + precision[i, i] / 2)
    covariance = inverse(precision)
    mean = covariance * slope
    peak = (origin + (slope.transpose() * mean)[0, 0] / 2).exp()
    mass = finite(peak * ((2 * arb.pi()) ** size / precision.det()).sqrt())
    rest = ex.mul(*[factor for factor in factors if factor not in weights])
    return _mean_of(rest, variable, mean, covariance, at) * mass
