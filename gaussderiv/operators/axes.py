"""Operators that work along the rows or columns of a matrix, and the product of entries."""

from __future__ import annotations

from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import ATOM, PRODUCT
from gaussderiv.operators.entrywise import Exp, Log, raised, times
from gaussderiv.operators.reductions import LogSumExp, Softmax, Total


def summed_along(matrix: Expr, axis: int) -> Expr:
    """As in NumPy; what is left is a column."""
    lines = matrix if axis or matrix.is_scalar else matrix.T
    return ex.mul(lines, ex.ones_like((lines.cols, ex.ONE)))


def spread_along(column: Expr, axis: int, like: Expr) -> Expr:
    """Each entry of the column, repeated along the axis."""
    ones = ex.ones_like((like.shape[axis], ex.ONE))
    return ex.mul(column, ones.T) if axis else ex.mul(ones, column.T)


class Along(Operator):
    """Along(axis, matrix): the operator `of_vector` on each column (0) or each row (1)."""

    fields = 1
    of_vector: type[Operator]

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.of_vector.name

    @property
    def axis(self) -> int:
        return int(self.data[0])

    @property
    def options(self) -> dict[str, object]:
        return {"axis": self.axis}

    def latex(self, printer: Any) -> Printed:
        word = ("col", "row")[self.axis] + self.name
        printed: Printed = printer.call(rf"\operatorname{{{word}}}", self.args)
        return printed


class LogSumExpAlong(Along):
    of_vector = LogSumExp

    def infer_shape(self) -> Shape:
        return self.operand.shape[1 - self.axis], ex.ONE

    @property
    def definition(self) -> Expr:
        return Log(summed_along(Exp(self.operand), self.axis))

    def differential(self, d: Change) -> Expr:
        weights = SoftmaxAlong(self.axis, self.operand)
        return summed_along(ex.Hadamard(weights, d(self.operand)), self.axis)

    def lowered(self, code: Any) -> Any:
        return code.along("special", "logsumexp", self.operand, self.axis, reduces=True)


class SoftmaxAlong(Along):
    of_vector, always = Softmax, ("positive",)

    def infer_shape(self) -> Shape:
        return self.operand.shape

    @property
    def logarithm(self) -> Expr:
        return self.operand - spread_along(LogSumExpAlong(self.axis, self.operand), self.axis, self)

    def differential(self, d: Change) -> Expr:
        change = d(self.operand)
        mean = summed_along(ex.Hadamard(self, change), self.axis)
        return ex.Hadamard(self, change - spread_along(mean, self.axis, self))

    def lowered(self, code: Any) -> Any:
        return code.along("special", "softmax", self.operand, self.axis, reduces=False)


class Product(Operator):
    """The product of a vector's entries."""

    name = "prod"

    def infer_shape(self) -> Shape:
        ex.require_column(self.operand, self.name)
        return ex.SCALAR

    def has(self, fact: Fact) -> bool:
        return fact == "positive" and ex.is_positive(self.operand)

    @property
    def logarithm(self) -> Expr | None:
        if not ex.is_positive(self):
            return None
        return ex.Sum(Log(self.indexed.operand), *self.indexed.args[1:])

    def tidied(self, algebra: Tidying) -> Expr | None:
        return self.operand if self.operand.is_scalar else None

    def differential(self, d: Change) -> Expr:
        return self * Total(times(d(self.operand), raised(self.operand, ex.MINUS_ONE)))

    @property
    def indexed(self) -> Expr:
        vector, index = self.operand, ex.fresh_index(self)
        is_indexed = isinstance(vector, ex.Stack)
        entry = vector if vector.is_scalar else ex.row_of(vector, index)
        return vector if is_indexed else ex.Stack(entry, index, vector.rows)

    @property
    def reaches_right(self) -> bool:
        return True

    def text(self, printer: Any) -> Printed:
        return printer.call(self.name, self.indexed.args)[0], ATOM

    def unicode(self, printer: Any) -> Printed:
        term, index, _ = self.indexed.args
        return f"∏{printer.lowered(index)} {printer(term, PRODUCT)}", PRODUCT

    def latex(self, printer: Any) -> Printed:
        term, index, count = self.indexed.args
        return (
            rf"\prod_{{{printer(index)}=1}}^{{{printer(count)}}} {printer(term, PRODUCT)}",
            PRODUCT,
        )

    def lowered(self, code: Any) -> Any:
        return code.reduce("array", "prod", self.operand)
