"""Exact Gaussian expectations and integrals of polynomials times the exp of a quadratic.

The one fact taken on trust is that the Gaussian density integrates to 1.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction

from flint import arb, arb_mat

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.degrees import Degrees
from gaussderiv.checker.distributions import expected
from gaussderiv.checker.pieces import Piece, pieces
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.values import (
    CannotEvaluate,
    Value,
    cholesky,
    finite,
    identity,
    inverse,
    tabulate,
    total,
)
from gaussderiv.expressions import Expr

_MOST_DEGREE = 41
_MOST_NODES = 30_000


@functools.cache
def _share(level: int, order: int) -> Fraction:
    """What the value at z² = 3 level adds to the mean of that term of Newton's series in z²."""
    powers = [1]  # the coefficients of z² (z² − 3) (z² − 6) …
    for j in range(order):
        powers = [a - 3 * j * b for a, b in zip([0, *powers], [*powers, 0], strict=True)]
    mean = sum(c * math.prod(range(1, 2 * k, 2)) for k, c in enumerate(powers))
    return Fraction(mean, math.prod(3 * (level - j) for j in range(order + 1) if j != level))


@functools.cache
def _weight(levels: tuple[int, ...], spare: int) -> Fraction:
    """Over all terms of the series whose orders exceed the levels by `spare` at most in all."""
    series = [Fraction(1), *[Fraction(0)] * spare]
    for level in levels:
        series = [
            sum((series[k - j] * _share(level, level + j) for j in range(k + 1)), Fraction(0))
            for k in range(spare + 1)
        ]
    return sum(series, Fraction(0))


@functools.lru_cache(maxsize=64)
def _nodes(size: int, degree: int) -> list[tuple[Fraction, dict[int, int]]]:
    """Weights, and each sparse point's z |z|, that match the standard normal up to the degree.

    A polynomial's part that is even in each coordinate is interpolated in their squares.
    """
    half = degree // 2
    if degree > _MOST_DEGREE or math.comb(size + half, half) * 2 ** min(half, size) > _MOST_NODES:
        raise CannotEvaluate(f"a polynomial of degree {degree} takes too much work to integrate")
    nodes = []
    for count in range(half + 1):
        for axes in itertools.combinations_with_replacement(range(size), count):
            levels = {axis: axes.count(axis) for axis in axes}
            pattern = (*sorted(levels.values()), *[0] * (size - len(levels)))
            if weight := _weight(pattern, half - count) / 2 ** len(levels):
                squares = itertools.product(*[(3 * n, -3 * n) for n in levels.values()])
                nodes += [(weight, dict(zip(levels, each, strict=True))) for each in squares]
    return nodes


def standard_mean(value_at: Callable[[Value], Value], size: int, degree: int) -> Value:
    terms = []
    for weight, squares in _nodes(size, degree):
        z = arb_mat(size, 1)
        for axis, square in squares.items():
            z[axis, 0] = arb(abs(square)).sqrt() * (1 if square > 0 else -1)
        terms.append(value_at(z) * (arb(weight.numerator) / weight.denominator))
    return total(terms)


def _weighted(piece: Piece, place: Callable[[Value], Point], prior: Value) -> Value:
    """The integral of the term times exp(−zᵀ prior z / 2), over (2π)^(size/2)."""
    size = prior.nrows()

    def log_weight(*axes: int) -> Value:
        return finite(place(tabulate(size, 1, lambda i, _: axes.count(i)))(piece.weight).log())

    origin, units = log_weight(), [log_weight(k) for k in range(size)]
    bend = functools.cache(lambda i, j: units[i] + units[j] - origin - log_weight(i, j))
    slope = tabulate(size, 1, lambda i, _: units[i] - origin + bend(i, i) / 2)
    covariance = inverse(prior + tabulate(size, size, lambda i, j: bend(*sorted((i, j)))))
    mean, lower = covariance * slope, cholesky(covariance)  # undefined if the integral diverges

    def polynomial(z: Value) -> Value:
        point = place(mean + lower * z)
        return point(piece.term) * finite(1 / point(piece.weight))

    mass = finite((origin + (slope.transpose() * mean)[0, 0] / 2).exp() * lower.det())
    return standard_mean(polynomial, size, piece.degree) * mass


def _each_piece(formula: Expr, variable: Expr, at: Point) -> Iterator[tuple[Piece, Point]]:
    for piece in pieces(formula, Degrees(at, variable)):
        for values in itertools.product(*[range(at.size(count)) for _, count in piece.ranges]):
            point = at
            for (index, _), value in zip(piece.ranges, values, strict=True):
                point = point.moved(index, arb(value + 1))
            yield piece, point


@evaluates(ex.Expectation)
def _expectation(node: ex.Expectation, at: Point) -> Value:
    if not isinstance(node.density, op.Normal):
        return expected(node, at)
    mean, covariance = map(at.matrix, node.density.args[1:])
    offset, lower, size = mean - at.matrix(node.variable), cholesky(covariance), mean.nrows()

    def mean_of(piece: Piece, point: Point) -> Value:
        def place(z: Value) -> Point:
            return point.shifted(node.variable, offset + lower * z)

        if piece.weight is ex.ONE:
            return standard_mean(lambda z: place(z)(piece.term), size, piece.degree)
        return _weighted(piece, place, identity(size))

    return total([mean_of(*each) for each in _each_piece(node.operand, node.variable, at)])


@evaluates(ex.Integral)
def _integral(node: ex.Integral, at: Point) -> Value:
    if ex.structure_of(node.variable) not in ("general", "symmetric", "diagonal"):
        raise CannotEvaluate(
            f"{node.variable} is {ex.structure_of(node.variable)}, "
            "and only the whole space is integrated"
        )
    here, size = at.matrix(node.variable), at.size(node.variable.rows)

    def integral_of(piece: Piece, point: Point) -> Value:
        if piece.weight is ex.ONE:
            raise CannotEvaluate("only a Gaussian times a polynomial is integrated")
        return _weighted(
            piece, lambda z: point.shifted(node.variable, z - here), arb_mat(size, size)
        )

    parts = [integral_of(*each) for each in _each_piece(node.operand, node.variable, at)]
    return total(parts) * (2 * arb.pi()).sqrt() ** size
