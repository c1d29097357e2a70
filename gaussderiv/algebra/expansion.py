"""Multiplies brackets out, as far as a bound on the number of terms."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import PLAIN, STRUCTURED, Algebra
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import is_zero, split, zero_like

MOST_TERMS = 256  # a product of eight pairs; more is neither readable nor quick to collect
_MOST_SQUARED = 4  # the highest power that a fourth moment needs


def expand(
    expr: Expr,
    algebra: Algebra = STRUCTURED,
    opens: Callable[[Expr], bool] = lambda _: True,
    most: int = MOST_TERMS,
) -> Expr:
    """Opens the sums that `opens` accepts. Their other terms stay together as one bracket."""

    def parts(node: Expr) -> list[Expr]:
        return terms(node) if opens(node) else [node]

    def combinations(
        node: Expr, factors: Sequence[Expr], combine: Callable[..., Expr]
    ) -> list[Expr]:
        choices = [parts(factor) for factor in factors]
        if math.prod(map(len, choices)) > most:
            return [node]
        return [combine(*choice) for choice in itertools.product(*choices)]

    @functools.cache
    def terms(node: Expr) -> list[Expr]:
        found = unfiltered(node)
        if found == [node]:
            return found
        # Cancelling a product can bring a new bracket to the surface.
        return [
            t
            for term in found
            for t in (
                parts(term) if isinstance(term, ex.Add) and not isinstance(node, ex.Add) else [term]
            )
            if not is_zero(t)
        ] or [zero_like(node.shape)]

    def unfiltered(node: Expr) -> list[Expr]:
        match node:
            case ex.Add(summands):
                found = [t for term in summands for t in parts(term)]
                closed = [term for term in found if not opens(term)]
                opened = [term for term in found if opens(term)]
                bracket = [algebra.add(*closed)] if closed else []
                return [*opened, *bracket] if opens(found[0]) else [*bracket, *opened]
            case ex.Mul(factors) | ex.MatMul(factors):
                return combinations(node, factors, algebra.mul)
            case ex.Hadamard(factors):
                return combinations(node, factors, algebra.hadamard)
            case ex.Transpose(operand):
                return [algebra.transposed(term) for term in parts(operand)]
            case ex.Pow(op.Norm(operand), ex.Num(exponent)) if exponent == 2:
                return terms(algebra.inner(operand, operand))
            case ex.Pow(base, ex.Num(exponent)) | ex.HadamardPower(base, ex.Num(exponent)) if (
                exponent.denominator == 1 and 1 < exponent <= _MOST_SQUARED
            ):
                combine = algebra.mul if isinstance(node, ex.Pow) else algebra.hadamard
                return combinations(node, [base] * int(exponent), combine)
        places = (0,) if isinstance(node, ex.OverIndex) else node.linear_in

        def rebuilt(*chosen: Expr) -> Expr:
            children = dict(enumerate(node.args)) | dict(zip(places, chosen, strict=True))
            return algebra.tidy(type(node)(*node.data, *children.values()))

        return combinations(node, [node.args[k] for k in places], rebuilt) if places else [node]

    return algebra.add(*parts(algebra.tidy(expr)))


def expand_in(expr: Expr, *leaves: Expr, algebra: Algebra = STRUCTURED) -> Expr:
    """Opens only the brackets that hold one of the symbols."""
    return expand(
        expr, algebra, lambda node: not node.free.isdisjoint(leaves), most=16 * MOST_TERMS
    )


def flattened(expr: Expr) -> Expr:
    """One flat sum: each number times a sum is multiplied out. No symmetry is used."""

    def terms(node: Expr) -> list[Expr]:
        match node:
            case ex.Add(summands):
                return [term for summand in summands for term in terms(summand)]
            case ex.Mul((ex.Num() as number, ex.Add() as total)):
                return [ex.mul(number, term) for term in terms(total)]
        return [node]

    return PLAIN.add(*terms(PLAIN.tidy(expr)))


def _logarithm(operand: Expr) -> Expr:
    """The logarithm of a positive scalar, as a sum."""
    match operand:
        case ex.Mul(factors) if all(map(ex.is_positive, factors)):
            return ex.add(*map(_logarithm, factors))
        case ex.Pow(base, exponent) if ex.is_positive(base):
            is_constant = not base.free
            return ex.mul(exponent, op.Log(base) if is_constant else _logarithm(base))
        case op.Exp():
            return operand.operand
        case op.Sqrt(inner) if ex.is_positive(inner):
            return ex.mul(ex.HALF, _logarithm(inner))
        case op.Det(matrix) if ex.is_positive(operand):
            return _log_determinant(matrix)
    return op.Log(operand)


def _log_determinant(matrix: Expr) -> Expr:
    if isinstance(matrix, ex.Mul) and ex.is_positive(scale := split(matrix).scale):
        rest = ex.mul(*split(matrix).chain)
        return ex.add(ex.mul(matrix.rows, _logarithm(scale)), _log_determinant(rest))
    return op.LogDet(matrix)


def expand_logarithms(expr: Expr) -> Expr:
    """The logarithm of a product of positive factors is the sum of theirs."""

    def change(node: Expr) -> Expr:
        is_log = isinstance(node, op.Log) and node.is_scalar
        return _logarithm(node.operand) if is_log else node

    return ex.bottom_up(expr, change)
