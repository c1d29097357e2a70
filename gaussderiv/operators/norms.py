"""The norms that take an order, and hardmax, which is in the gradient of the largest entry."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Change, Expr, Operand, Operator, Printed, Shape
from gaussderiv.expressions.core import ATOM
from gaussderiv.operators.entrywise import Abs, Log, Sign, raised, times
from gaussderiv.operators.equations import Pinv
from gaussderiv.operators.matrix_functions import Sqrtm, sum_of_changes
from gaussderiv.operators.reductions import Norm, Total, Trace
from gaussderiv.operators.spectra import Svdvals


class Hardmax(Operator):
    """1 at the first of the largest entries, and else 0."""

    name, always = "hardmax", ("nonnegative",)

    def infer_shape(self) -> Shape:
        ex.require_column(self.operand, self.name)
        return self.operand.shape

    @property
    def kink(self) -> Expr:
        return self.operand - Total(self.operand) / self.rows

    def differential(self, d: Change) -> Expr:
        return ex.zero_like(self.shape)

    def lowered(self, code: Any) -> Any:
        return code.primitive("hardmax", self.shape, self.operand)


class _OfOrder(Operator):
    always = ("nonnegative",)
    marks: ClassVar[tuple[str, str, str]]  # the order as typed, in LaTeX and in a terminal

    @property
    def kink(self) -> Expr:
        return self.operand

    def mark(self, printer: Any, notation: int) -> str:
        return self.marks[notation]

    def text(self, printer: Any) -> Printed:
        return f"norm({printer(self.operand)}, {self.mark(printer, 0)})", ATOM

    def latex(self, printer: Any) -> Printed:
        bars = printer.bracket(printer(self.operand), r"\lVert", r"\rVert")
        return f"{bars}_{{{self.mark(printer, 1)}}}", ATOM

    def unicode(self, printer: Any) -> Printed:
        return f"‖{printer(self.operand)}‖{self.mark(printer, 2)}", ATOM


class PNorm(_OfOrder):
    """p_norm(x, p): the p-th root of the sum of the |x[i]|^p."""

    name, roles = "p_norm", ("matrix", "scalar")

    def infer_shape(self) -> Shape:
        ex.require_column(self.operand, f"the norm of order {self.args[1]}")
        return ex.Pow(ex.TWO, self.args[1]).shape

    def mark(self, printer: Any, notation: int) -> str:
        order = self.args[1]
        return str(getattr(printer, ("__call__", "script", "lowered")[notation])(order))

    def differential(self, d: Change) -> Expr:
        x, p = self.args
        by_x = times(Sign(x), raised(Abs(x), p - 1)).T / self ** (p - 1)
        by_p = raised(Abs(x), p).T @ Log(Abs(x)) / self ** (p - 1) - self * Log(self)
        return sum_of_changes([by_x, d(x)], [by_p / p, d(p)])

    def lowered(self, code: Any) -> Any:
        return code.primitive("p_norm", self.shape, *self.args)


class _LargestSum(_OfOrder):
    """The largest of the `sums` of the magnitudes."""

    def sums(self, matrix: Expr) -> Expr:
        raise NotImplementedError

    def at_largest(self, matrix: Expr) -> Expr:
        sums = self.sums(matrix)
        return sums if sums.is_scalar else Hardmax(self.sums(Abs(self.operand))).T @ sums

    @property
    def kink(self) -> Expr:
        sums = self.sums(Abs(self.operand))
        return self.operand if sums.is_scalar else Hardmax(sums).kink

    def differential(self, d: Change) -> Expr:
        return self.at_largest(times(Sign(self.operand), d(self.operand)))

    def lowered(self, code: Any) -> Any:
        return code.reduce("array", "max", self.sums(Abs(self.operand)))


class OneNorm(_LargestSum):
    """The sum of the magnitudes, or the largest such sum over a matrix's columns."""

    name, marks = "one_norm", ("1", "1", "₁")

    def sums(self, matrix: Expr) -> Expr:
        return Total(matrix) if matrix.cols is ex.ONE else matrix.T @ ex.Ones.of(matrix.rows, 1)


class InfNorm(_LargestSum):
    """The largest magnitude, or the largest sum of them over a matrix's rows."""

    name, marks = "inf_norm", ('"inf"', r"\infty", "∞")

    def sums(self, matrix: Expr) -> Expr:
        return matrix if matrix.cols is ex.ONE else matrix @ ex.Ones.of(matrix.cols, 1)


class _OfSingularValues(_OfOrder):
    transposes = "vanish"

    @property
    def kink(self) -> Expr:
        return Svdvals(self.operand).kink


def _first(column: Expr) -> Expr:
    return column if column.is_scalar else column[1]


class SpectralNorm(_OfSingularValues):
    """The largest singular value."""

    name, marks = "spectral_norm", ("2", "2", "₂")

    @property
    def definition(self) -> Expr:
        return _first(Svdvals(self.operand))

    def differential(self, d: Change) -> Expr:
        return _first(Svdvals(self.operand).differential(d))


class NuclearNorm(_OfSingularValues):
    """The sum of the singular values."""

    name, marks = "nuclear_norm", ('"nuc"', "*", "⁎")

    @property
    def definition(self) -> Expr:
        return Total(Svdvals(self.operand))

    def differential(self, d: Change) -> Expr:
        a = self.operand
        return Trace(Pinv(Sqrtm(a.T @ a)) @ a.T @ d(a))


def norm(operand: Operand, order: Operand | str | None = None) -> Expr:
    """The 2-norm or the Frobenius norm; or that of an order, as in NumPy."""
    value = ex.as_expr(operand)
    if order is None or order == "fro":
        return Norm(value)
    key = "inf" if order == math.inf else order if isinstance(order, str) else ex.as_expr(order)
    if ex.ONE in value.shape and key in (ex.TWO, "nuc"):
        return Norm(value)
    if value.is_row:
        raise ex.ShapeError("a row may be meant as a vector or as a matrix; transpose it")
    records = {ex.ONE: OneNorm, ex.TWO: SpectralNorm, "inf": InfNorm, "nuc": NuclearNorm}
    if key in records:
        return records[key](value)
    if isinstance(key, str) or (isinstance(key, ex.Num) and key.value <= 0):
        raise InputError(f'a norm\'s order is positive, "inf", "fro" or "nuc", and not {order}')
    return PNorm(value, key)


ex.FUNCTIONS["norm"] = norm
