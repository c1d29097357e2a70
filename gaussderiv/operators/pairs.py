"""Functions of two numbers, entry by entry. A scalar is paired with every entry."""

from __future__ import annotations

from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import require_same_shape
from gaussderiv.operators.entrywise import Relu, Sign, UnitStep, raised, times


class OfPair(Operator):
    roles, stays_beside = ("value", "value"), True

    def infer_shape(self) -> Shape:
        first, second = self.args
        if not (first.is_scalar or second.is_scalar):
            require_same_shape(first, second, f"take {self.name} of")
        return second.shape if first.is_scalar else first.shape

    @property
    def pair(self) -> list[Expr]:
        """Both in the full shape."""
        return [u if u.shape == self.shape else u * ex.ones_like(self.shape) for u in self.args]

    def slopes(self, is_moving: list[bool]) -> list[Expr]:
        raise NotImplementedError

    def differential(self, d: Change, shares_ties: bool = False) -> Expr:
        changes = [*map(d, self.pair)]
        is_moving = [shares_ties or not ex.is_zero(change) for change in changes]
        terms = zip(self.slopes(is_moving), changes, strict=True)
        return ex.add(*[times(slope, change) for slope, change in terms if not ex.is_zero(change)])

    def lowered(self, code: Any) -> Any:
        return code.call("array", self.name, *self.args)


class _Extreme(OfPair):
    sign: int

    @property
    def kink(self) -> Expr:
        """By how much the first one wins."""
        first, second = self.pair[:: self.sign]
        return first - second

    def tidied(self, algebra: Tidying) -> Expr | None:
        for zero, other in (self.args, self.args[::-1]):
            if ex.is_zero(zero) and other.shape == self.shape:
                return algebra.tidy(self.sign * Relu(self.sign * other))
        return None

    def slopes(self, is_moving: list[bool]) -> list[Expr]:
        """Two that move share a tie."""
        if not all(is_moving):
            first, second = self.pair[:: self.sign]
            return [UnitStep(first - second), UnitStep(second - first)]
        one = ex.ones_like(self.shape)
        return [(one + Sign(self.kink)) / 2, (one - Sign(self.kink)) / 2]

    def latex(self, printer: Any) -> Printed:
        printed: Printed = printer.call(f"\\{self.name[:3]}", self.args)
        return printed


class Maximum(_Extreme):
    """maximum(a, b): the larger one, entry by entry."""

    name, aliases, sign, stock = "maximum", ("max",), 1, sympy.Max

    def has(self, fact: Fact) -> bool:
        tests = {"positive": ex.is_positive, "nonnegative": ex.is_nonnegative}
        return fact in tests and any(map(tests[fact], self.args))


class Minimum(_Extreme):
    """minimum(a, b): the smaller one, entry by entry."""

    name, aliases, sign, stock = "minimum", ("min",), -1, sympy.Min


class Atan2(OfPair):
    """atan2(y, x): the angle of the point (x, y), entry by entry."""

    name, aliases, stock = "atan2", ("arctan2",), sympy.atan2

    @property
    def kink(self) -> Expr:
        return self.operand

    def slopes(self, is_moving: list[bool]) -> list[Expr]:
        y, x = self.pair
        over = raised(raised(x, ex.TWO) + raised(y, ex.TWO), ex.MINUS_ONE)
        return [times(x, over), -times(y, over)]
