"""The largest and the smallest entry."""

from __future__ import annotations

from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Change, Expr, Fact, Operand, Operator, Printed, Tidying
from gaussderiv.operators.arrangements import Vec
from gaussderiv.operators.norms import Hardmax
from gaussderiv.operators.pairs import Maximum, Minimum


def _column(matrix: Expr) -> Expr:
    return matrix if matrix.cols is ex.ONE else Vec(matrix)


class _OfEntries(Operator):
    transposes = "vanish"
    sign: int

    @property
    def winner(self) -> Hardmax:
        return Hardmax(self.sign * _column(self.operand))

    @property
    def kink(self) -> Expr:
        return self.winner.kink

    def has(self, fact: Fact) -> bool:
        return fact == "positive" and ex.is_positive(self.operand)

    def tidied(self, algebra: Tidying) -> Expr | None:
        return self.operand if self.operand.is_scalar else None

    def differential(self, d: Change) -> Expr:
        change = _column(d(self.operand))
        return change if change.is_scalar else self.winner.T @ change

    def latex(self, printer: Any) -> Printed:
        printed: Printed = printer.call(f"\\{self.name[1:]}", self.args)
        return printed


class Largest(_OfEntries):
    """The largest entry."""

    name, sign = "amax", 1

    def lowered(self, code: Any) -> Any:
        return code.reduce("array", "max", self.operand)


class Smallest(_OfEntries):
    """The smallest entry."""

    name, sign = "amin", -1

    @property
    def definition(self) -> Expr:
        return -Largest(-self.operand)


def _extreme(of_pair: type[Operator], of_entries: type[Operator]) -> None:
    def function(
        first: Operand, second: Operand | None = None, *, axis: Operand | None = None
    ) -> Expr:
        matrix = ex.as_expr(first)
        if second is not None and axis is None:
            return of_pair.of(matrix, second)
        which = None if axis is None else ex.as_expr(axis)
        if second is not None or which not in (None, ex.ZERO, ex.ONE, ex.MINUS_ONE):
            raise InputError("an axis is 0 or 1, and goes with one matrix")
        if which is None or (matrix.cols is ex.ONE and which is not ex.ONE):
            return of_entries(matrix)
        i = ex.fresh_index(matrix)
        line = ex.column_of(matrix, i) if which is ex.ZERO else ex.row_of(matrix, i)
        return ex.Stack(of_entries(line), i, matrix.shape[which is ex.ZERO])

    function.__name__ = function.__qualname__ = of_pair.name
    function.__doc__ = "Of two, entry by entry; of one, among its entries or along an axis."
    ex.FUNCTIONS[of_pair.name] = function


_extreme(Maximum, Largest)
_extreme(Minimum, Smallest)
