"""Upper bounds on a formula's degree in some variables, read from its structure.

Samples cannot tell a polynomial from |x|, so an integrand counts as one only if it is built like
one. All else has an infinite degree.
"""

from __future__ import annotations

import functools
import math

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.point import Point
from gaussderiv.expressions import Expr

_ADDITIVE = ex.Add | ex.Named | ex.Transpose | ex.OverIndex | ex.Member | ex.BlockMatrix


class Degrees:
    """In the variables together, at the sizes of one point."""

    def __init__(self, at: Point, *variables: Expr) -> None:
        self.variables, self.at = variables, at
        self.of, self.of_log = functools.cache(self._of), functools.cache(self._of_log)

    def _is_constant(self, node: Expr) -> bool:
        return not any(ex.depends(node, variable) for variable in self.variables)

    def _of(self, node: Expr) -> float:
        if self._is_constant(node):
            return 0
        if node in map(ex.base_of, self.variables):
            return 1
        if isinstance(node, _ADDITIVE):
            return max(map(self.of, node.args))
        fixed = [child for k, child in enumerate(node.args) if k not in node.linear_in]
        if node.linear_in and all(map(self._is_constant, fixed)):
            return sum(map(self.of, node.args))
        match node:
            case ex.Mul() | ex.MatMul() | ex.Hadamard():
                return sum(map(self.of, node.args))
            case ex.Pow(base, ex.Num(count)) | ex.HadamardPower(base, ex.Num(count)):
                return self._of_power(base, count.numerator) if count % 1 == 0 else math.inf
            case op.Det(matrix):
                return self.at.size(matrix.rows) * self.of(matrix)
            case op.Log(operand):
                return self.of_log(operand)
            case ex.Derivative(formula) | ex.TiedDerivative(formula) | ex.Differential(formula):
                return self.of(formula)
            case ex.Expectation(formula, op.Normal(inner, mean, covariance)):
                spread = max(1, self.of(mean), self.of(covariance) / 2)
                if spread < math.inf:
                    return spread * Degrees(self.at, *self.variables, inner).of(formula)
            case ex.OverDraws() if isinstance(node.density, op.Normal):
                spread = max(1, self.of(node.density.args[1]), self.of(node.density.args[2]) / 2)
                if spread < math.inf:
                    joint = Degrees(self.at, *self.variables, node.variable)
                    return spread * joint.of(node.operand)
            case ex.Expectation(formula, density) if self._is_constant(density):
                return self.of(formula)
        return math.inf

    def _of_power(self, base: Expr, count: int) -> float:
        match base:
            case ex.Named(definition):
                return self._of_power(definition, count)
            case op.Norm(inner) | op.Abs(inner) if count % 2 == 0:
                base = inner
        return count * self.of(base) if count > 0 else math.inf

    def _of_log(self, node: Expr) -> float:
        """The degree of the logarithm."""
        if self._is_constant(node):
            return 0
        match node:
            case op.Exp(exponent):
                return self.of(exponent)
            case ex.Named() | ex.Mul() | ex.Hadamard() | op.Sqrt():
                return max(map(self.of_log, node.args))
            case ex.Pow(base, exponent) if node.is_scalar:
                return self.of_log(base) + self.of(exponent)
            case op.Normal(x, mean, covariance) if not self.of(covariance):
                return 2 * max(self.of(x), self.of(mean))
            case ex.Integral(_, inner) | ex.Expectation(_, op.Normal(inner)):
                joint = Degrees(self.at, *self.variables, inner)
                factors = [factor for factor in node.args if factor is not inner]
                if max(map(joint.of_log, factors)) <= 2:  # a Gaussian's marginal is one too
                    return 2
        return math.inf
