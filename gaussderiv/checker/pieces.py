"""Reads a formula as a sum of polynomials, each times a weight whose logarithm is quadratic.

Like a degree, this follows from how the formula is built, and never from its values.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.degrees import Degrees
from gaussderiv.checker.values import CannotEvaluate
from gaussderiv.expressions import Expr

_MOST_PIECES = 256
_UNUSED = map(ex.Index, map("#{}.".format, itertools.count()))


class Piece(NamedTuple):
    """term / weight is a polynomial of that degree at most. It is summed over the ranges."""

    term: Expr
    degree: int = 0
    weight: Expr = ex.ONE
    ranges: tuple[tuple[Expr, Expr], ...] = ()  # each an index and its count


def _rise(piece: Piece, degrees: Degrees) -> int:
    return max(int(min(degrees.of_log(piece.weight), 2)) - 1, 0)


def pieces(formula: Expr, degrees: Degrees) -> list[Piece]:
    """Their terms add up to the formula."""

    def product(build: Callable[..., Expr], factors: Sequence[Expr]) -> list[Piece]:
        choices = [of(factor) for factor in factors]
        if math.prod(map(len, choices)) > _MOST_PIECES:
            raise CannotEvaluate("it takes too much work to evaluate")
        parts = (zip(*choice, strict=True) for choice in itertools.product(*choices))
        return [
            Piece(build(*terms), sum(counts), ex.mul(*weights), sum(ranges, ()))
            for terms, counts, weights, ranges in parts
        ]

    def of(node: Expr) -> list[Piece]:
        if degrees.of(node) < math.inf:
            return [Piece(node, int(degrees.of(node)))]
        match node:
            case ex.Named(definition):
                return of(definition)
            case ex.Add() | ex.BlockMatrix():
                zeros = [ex.zero_like(child.shape) for child in node.args]
                return [
                    piece._replace(term=node.rebuild([*zeros[:k], piece.term, *zeros[k + 1 :]]))
                    for k, child in enumerate(node.args)
                    for piece in of(child)
                ]
            case ex.Mul() | ex.MatMul() | ex.Hadamard() | ex.Transpose():
                return product(lambda *children: node.rebuild(children), node.args)
            case _ if node.is_scalar and degrees.of_log(node) <= 2:
                return [Piece(node, weight=node)]
            case op.Exp() if degrees.of_log(node) <= 2:
                i, j = next(_UNUSED), next(_UNUSED)
                entry, unit = (
                    op.Exp(ex.Entry(node.operand, i, j)),
                    ex.SingleEntry(*node.shape, i, j),
                )
                return [Piece(entry * unit, 0, entry, ((i, node.rows), (j, node.cols)))]
            case op.Sqrt(op.Exp(exponent)):
                return of(op.Exp(exponent / 2))
            case ex.HadamardPower(op.Exp(exponent), power):
                return of(op.Exp(power * exponent))
            case ex.Sum(term, index, count) | ex.Stack(term, index, count):
                i = next(_UNUSED)
                row, unit = (
                    ex.substitute(term, {index: i}),
                    ex.SingleEntry(count, ex.ONE, i, ex.ONE),
                )
                found = of(row if isinstance(node, ex.Sum) else unit @ row)
                return [piece._replace(ranges=(*piece.ranges, (i, count))) for piece in found]
            case ex.Derivative(inner, variable) if variable in degrees.variables:
                # The weight comes out again, times the slope of its logarithm.
                return [
                    p._replace(
                        term=ex.Derivative(p.term, variable), degree=p.degree + _rise(p, degrees)
                    )
                    for p in of(inner)
                ]
            case ex.Pow(op.Norm(inner), ex.TWO):
                return of(op.Total(ex.Hadamard(inner, inner)))
            case ex.Pow(base, ex.Num(n)) | ex.HadamardPower(base, ex.Num(n)) if n in range(1, 33):
                return product(ex.mul if isinstance(node, ex.Pow) else ex.Hadamard, [base] * int(n))
            case ex.Expectation(inner, op.Normal(variable, mean, covariance) as density) if (
                degrees.of(mean) <= 1 and not degrees.of(covariance)
            ):
                # Weighted, the inner Gaussian has a mean that is linear in the outer variables.
                joint = Degrees(degrees.at, *degrees.variables, variable)
                return [
                    Piece(
                        ex.Expectation(term, density),
                        count,
                        ex.Expectation(weight, density),
                        ranges,
                    )
                    for term, count, weight, ranges in pieces(inner, joint)
                ]
        fixed = [child for k, child in enumerate(node.args) if k not in node.linear_in]
        if not node.linear_in or any(map(degrees.of, fixed)):
            raise CannotEvaluate("only a polynomial times the exp of a quadratic is integrated")
        return product(lambda *children: node.rebuild(children), node.args)

    return of(formula)
