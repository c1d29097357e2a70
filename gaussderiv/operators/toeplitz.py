"""Matrices that are constant along their diagonals, and the sums along those."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr, Operand, Operator, Shape, Tidying
from gaussderiv.expressions.core import require_same_shape, require_square
from gaussderiv.operators.arrangements import Tril, Triu
from gaussderiv.operators.entrywise import Abs, Relu, times
from gaussderiv.operators.reductions import Total


def _band(size: Expr, around: Expr) -> tuple[Expr, Expr]:
    """An index k, and the matrix that has ones where |i − j| is k − 1."""
    k = ex.fresh_index(around)
    places, ones = ex.Stack(k, k, size), ex.ones_like((size, size))
    gaps = Abs(places @ ex.Ones.of(size, 1).T - ex.Ones.of(size, 1) @ places.T)
    return k, Relu(ones - Abs(gaps + (1 - k) * ones))


class Toeplitz(Operator):
    """The symmetric Toeplitz matrix with that first column."""

    name, linear_in = "toeplitz", (0,)

    def infer_shape(self) -> Shape:
        ex.require_column(self.operand, self.name)
        return self.operand.rows, self.operand.rows

    @property
    def definition(self) -> Expr:
        if self.is_scalar:
            return self.operand
        k, band = _band(self.rows, self)
        return ex.Sum(self.operand[k] * band, k, self.rows)

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(BandSums(weight))


class BandSums(Operator):
    """The sums of the entries for which |i − j| is 0, 1, 2 and so on."""

    name, linear_in, transposes = "bandsums", (0,), "vanish"

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.rows, ex.ONE

    @property
    def definition(self) -> Expr:
        if self.is_scalar:
            return self.operand
        k, band = _band(self.rows, self)
        return ex.Stack(Total(times(self.operand, band)), k, self.rows)

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(Toeplitz(weight))


def toeplitz(column: Operand, row: Operand | None = None) -> Expr:
    """From the first column and the first row, as in SciPy; without a row it is symmetric."""
    first = ex.as_expr(column)
    if row is None:
        return Toeplitz(first)
    require_same_shape(first, other := ex.as_expr(row), "make a Toeplitz matrix of")
    corner = other[1] * ex.SingleEntry(*other.shape, ex.ONE, ex.ONE)  # cancels before any rounding
    return first if first.is_scalar else Tril(Toeplitz(first)) + Triu(Toeplitz(other - corner))


ex.FUNCTIONS["toeplitz"] = toeplitz
