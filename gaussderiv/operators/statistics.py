"""Writes a formula so that a positive variable shows only as itself, its inverse and its log."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.operators.arrangements import DiagonalMatrix
from gaussderiv.operators.densities import Normal
from gaussderiv.operators.distributions import Distribution, log_size
from gaussderiv.operators.entrywise import Exp, Log, Sqrt
from gaussderiv.operators.reductions import LogDet, Total


def _inverse(node: Expr) -> Expr:
    match node:
        case ex.Mul(factors):
            return ex.mul(*map(_inverse, factors))
        case ex.Inverse(inner) | ex.Pow(inner, ex.MINUS_ONE):
            return inner
        case ex.Eye():
            return node
        case DiagonalMatrix(vector):
            return DiagonalMatrix(ex.HadamardPower(vector, ex.MINUS_ONE))
    return ex.power(node, ex.MINUS_ONE)


def _logarithm(node: Expr) -> Expr:
    """Of a positive scalar, or of a definite matrix's determinant."""
    match node:
        case Normal(x, mean, covariance):
            gap = x if ex.is_zero(mean) else x - mean
            square = ex.mul(gap if gap.is_scalar else gap.T, _inverse(covariance), gap)
            return ex.add(-x.rows / 2 * Log(2 * ex.Pi()), -_logarithm(covariance) / 2, -square / 2)
        case Distribution():
            return in_statistics(node.log_density)
        case ex.Mul(factors) if all(map(ex.is_positive, ex.split(node).scalars)) and node.free:
            sizes = [node.rows if factor.is_scalar else ex.ONE for factor in factors]
            if ex.split(node).coefficient > 0:
                return ex.add(*[n * _logarithm(f) for n, f in zip(sizes, factors, strict=True)])
        case ex.Inverse(inner):
            return -_logarithm(inner)
        case ex.Pow(base, exponent) if ex.is_definite(base):
            return exponent * _logarithm(base)
        case Sqrt(inner) if node.is_scalar:
            return _logarithm(inner) / 2
        case Exp() if node.is_scalar:
            return node.args[0]
        case ex.Eye() | ex.ONE:
            return ex.ZERO
        case ex.Num(value) if value.numerator == 1:
            return -Log(ex.number(1 / value))
        case DiagonalMatrix(vector) if ex.is_positive(vector):
            return Total(Log(vector))
        case ex.Entry(whole) if ex.structure_of(whole) == "probabilities":
            return node.rebuild([Log(whole), *node.args[1:]])
        case ex.Add((ex.ONE, ex.Mul((ex.MINUS_ONE, ex.Add((ex.ONE, ex.Mul((ex.MINUS_ONE, p)))))))):
            return _logarithm(p)
        case ex.Add((first, ex.ONE)) if ex.split(first).coefficient == -1:
            return Log(1 + first)
    return log_size(node)


def in_statistics(formula: Expr, *variables: Expr) -> Expr:
    """Logarithms of densities and of products are written out. With variables, only theirs."""

    def holds(node: Expr) -> bool:
        return not variables or any(ex.base_of(variable) in node.free for variable in variables)

    def change(node: Expr) -> Expr:
        if not holds(node):
            return node
        match node:
            case Log(inner) if node.is_scalar:
                return _logarithm(inner)
            case LogDet(inner) if ex.is_definite(inner):
                return _logarithm(inner)
            case ex.Inverse(inner) | ex.Pow(inner, ex.MINUS_ONE):
                return _inverse(inner)
        return node

    return ex.bottom_up(ex.unfold(formula, lambda name: bool(variables) and holds(name)), change)
