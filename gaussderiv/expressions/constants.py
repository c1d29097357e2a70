"""The matrices that depend only on their sizes, and matrices written out in blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from sympy.matrices import expressions as stock

from gaussderiv.expressions.core import ATOM, ONE, POWER, ZERO, Expr, Shape, ShapeError, describe
from gaussderiv.expressions.operator import Operator, Printed, Role
from gaussderiv.expressions.sizes import as_size, size_sum
from gaussderiv.expressions.symbols import as_index, require_index


class Constant(Operator):
    """Its first two children are its sizes."""

    roles: ClassVar[tuple[Role, ...]] = ("size", "size")

    def infer_shape(self) -> Shape:
        return self.args[0], self.args[1]

    def infer_weight(self) -> int:
        return 2

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return type(self)(*map(as_size, args[:2]), *args[2:])


class Eye(Constant):
    """eye(n): the identity matrix."""

    name, roles, stock = "eye", ("size",), stock.Identity
    always = ("definite", "diagonal")

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        rows = as_size(*arguments)
        return ONE if rows is ONE else cls(rows)

    def infer_shape(self) -> Shape:
        return self.operand, self.operand

    def latex(self, printer: Any) -> Printed:
        return printer.letter("I", (), True), ATOM

    def unicode(self, printer: Any) -> Printed:
        return "I", ATOM


class _Filled(Constant):
    optional = 1
    entry: Expr

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        matrix = cls(*map(as_size, (*arguments, 1)[:2]))
        return cls.entry if matrix.is_scalar else matrix


class Ones(_Filled):
    """ones(n) or ones(m, n): a vector or matrix of ones."""

    name, entry, stock, always = "ones", ONE, stock.OneMatrix, ("positive",)

    def latex(self, printer: Any) -> Printed:
        sizes = r" \times ".join(map(printer, self.shape[: 1 if self.is_column else 2]))
        return rf"\mathbf{{1}}_{{{sizes}}}", ATOM


class Zeros(_Filled):
    """zeros(n) or zeros(m, n): a vector or matrix of zeros."""

    name, entry, stock = "zeros", ZERO, stock.ZeroMatrix

    def latex(self, printer: Any) -> Printed:
        return r"\mathbf{0}", ATOM

    def unicode(self, printer: Any) -> Printed:
        return "0", ATOM


class SingleEntry(Constant):
    """single_entry(m, n, i, j): the matrix J^{ij}, with a 1 at (i, j) and 0 elsewhere."""

    name, roles = "single_entry", ("size", "size", "index", "index")

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        return cls(*map(as_size, arguments[:2]), *map(as_index, arguments[2:]))

    @property
    def place(self) -> tuple[Expr, Expr]:
        return self.args[2], self.args[3]

    def infer_shape(self) -> Shape:
        for index, size in zip(self.place, self.args, strict=False):
            require_index(index, size)
        return super().infer_shape()

    def latex(self, printer: Any) -> Printed:
        if self.is_column:
            return printer.name("e", True, printer(self.place[0])), ATOM
        return f"{printer.letter('J', (), True)}^{{{printer.indices(*self.place)}}}", POWER

    def unicode(self, printer: Any) -> Printed:
        if self.is_column:
            return "e" + printer.lowered(self.place[0]), ATOM
        return "J" + printer.lifted("".join(map(printer, self.place))), POWER

    def lowered(self, code: Any) -> Any:
        return code.single_entry(*self.args)


class BlockMatrix(Expr):
    """BlockMatrix(blocks in a row, *blocks row by row)."""

    fields = 1
    __match_args__ = ("grid",)

    @property
    def grid(self) -> list[tuple[Expr, ...]]:
        (width,) = self.data
        return [self.args[start : start + width] for start in range(0, len(self.args), width)]

    def infer_shape(self) -> Shape:
        grid = self.grid
        for row in grid:
            for top, cell in zip(grid[0], row, strict=True):
                for axis, other, place in ((0, row[0], "beside"), (1, top, "below")):
                    if cell.shape[axis] is not other.shape[axis]:
                        raise ShapeError(
                            f"a {describe(cell)} cannot stand {place} a {describe(other)}",
                            (cell.shape[axis], other.shape[axis]),
                        )
        return size_sum(*[row[0].rows for row in grid]), size_sum(*[top.cols for top in grid[0]])


def block_matrix(grid: Sequence[Sequence[Expr]]) -> Expr:
    if not grid or not grid[0] or any(len(row) != len(grid[0]) for row in grid):
        raise ShapeError("every row of a block matrix needs the same number of blocks")
    return BlockMatrix(len(grid[0]), *[cell for row in grid for cell in row])
