"""Probability densities."""

from __future__ import annotations

from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.expressions import Density, Expr, Printed, Shape
from gaussderiv.expressions.core import ATOM, POWER, require_equal, require_same_shape
from gaussderiv.operators.entrywise import Exp, Sqrt
from gaussderiv.operators.reductions import Det


class Normal(Density):
    """normal(x, mean, covariance): the Gaussian density. The mean may be a plain 0."""

    name, aliases, roles = "normal", ("𝒩",), ("value",) * 3
    always = ("positive",)
    is_compact = stays_beside = True
    __match_args__ = ("operand", "mean", "covariance")

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        x, mean, covariance = map(ex.as_expr, arguments)
        return cls(x, ex.zero_like(x.shape) if mean is ex.ZERO else mean, covariance)

    @property
    def mean(self) -> Expr:
        return self.args[1]

    @property
    def covariance(self) -> Expr:
        return self.args[2]

    def infer_shape(self) -> Shape:
        x, mean, covariance = self.args
        ex.require_column(x, self.name)
        require_same_shape(x, mean, "take as point and mean")

        def message() -> str:
            return f"a {ex.describe(covariance)} cannot be the covariance of a {ex.describe(x)}"

        for size in covariance.shape:
            require_equal(x.rows, size, message)
        return ex.SCALAR

    @property
    def definition(self) -> Expr:
        r = self.operand - self.mean
        scale = (2 * ex.Pi()) ** r.rows * Det(self.covariance)
        return Exp(-r.T @ ex.power(self.covariance, ex.MINUS_ONE) @ r / 2) / Sqrt(scale)

    def latex(self, printer: Any) -> Printed:
        x, mean, covariance = map(printer, self.args)
        inside = rf"{x} \mid {mean}, {printer.may_break}{covariance}"
        return r"\mathcal{N}" + printer.bracket(inside), POWER

    def unicode(self, printer: Any) -> Printed:
        return "𝒩({} | {}, {})".format(*map(printer, self.args)), ATOM
