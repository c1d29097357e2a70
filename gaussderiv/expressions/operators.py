"""The named operators of the formula language. Each gives only its name and its shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from gaussderiv.expressions.core import (
    ONE,
    SCALAR,
    Expr,
    Shape,
    ShapeError,
    describe,
    require_equal,
    require_same_shape,
    require_square,
)
from gaussderiv.expressions.sizes import as_size, size_product, size_sum
from gaussderiv.expressions.symbols import require_index

ELEMENTWISE = (
    "exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid", "loggamma", "digamma", "trigamma",
    "abs", "sign",
)  # fmt: skip
# Of a square matrix, a book means by these the matrix function.
ALSO_OF_MATRICES = ("exp", "log", "sqrt", "sin", "cos")

MATRIX_FUNCTIONS = {"chol": "The lower Cholesky factor of the symmetric part."}


class Operator(Expr):
    """Prints as name(arguments) unless a printer knows better."""

    name: ClassVar[str]
    __match_args__: ClassVar[tuple[str, ...]] = ("operand",)


class OfSquare(Operator):
    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return SCALAR


class Trace(OfSquare):
    name = "tr"


class Det(OfSquare):
    name = "det"


class LogDet(OfSquare):
    """log |det A|."""

    name = "logdet"


class Norm(Operator):
    name = "norm"


class Total(Operator):
    """The sum of the entries."""

    name = "sum"


class LogSumExp(Operator):
    name = "logsumexp"

    def infer_shape(self) -> Shape:
        require_column(self.operand, self.name)
        return SCALAR


class Softmax(Operator):
    name = "softmax"

    def infer_shape(self) -> Shape:
        require_column(self.operand, self.name)
        return self.operand.shape


class DiagonalMatrix(Operator):
    """The diagonal matrix made from a vector."""

    name = "diag"

    def infer_shape(self) -> Shape:
        require_column(self.operand, self.name)
        return self.operand.rows, self.operand.rows


class DiagonalOf(Operator):
    """The vector on a matrix's diagonal."""

    name = "diag"

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.rows, ONE


class Tril(Operator):
    name = "tril"

    def infer_shape(self) -> Shape:
        return self.operand.shape


class Vec(Operator):
    name = "vec"

    def infer_shape(self) -> Shape:
        return size_product(*self.operand.shape), ONE


class Unvec(Operator):
    """Unvec(vector, rows, cols) undoes Vec."""

    name = "unvec"

    def infer_shape(self) -> Shape:
        vector, rows, cols = self.args
        require_column(vector, self.name)
        require_equal(
            vector.rows,
            size_product(rows, cols),
            lambda: f"a {describe(vector)} does not fill a {rows}×{cols} matrix",
        )
        return rows, cols


class Kron(Operator):
    name = "kron"

    def infer_shape(self) -> Shape:
        left, right = self.args
        return size_product(left.rows, right.rows), size_product(left.cols, right.cols)


class Elementwise(Expr):
    """Elementwise(name, operand), with a name from ELEMENTWISE."""

    fields = 1
    __match_args__ = ("name", "operand")

    @property
    def name(self) -> str:
        return str(self.data[0])

    def infer_shape(self) -> Shape:
        return self.operand.shape


class MatrixFunction(Expr):
    """MatrixFunction(name, operand), with a name from MATRIX_FUNCTIONS. It keeps a square shape."""

    fields = 1
    __match_args__ = ("name", "operand")

    @property
    def name(self) -> str:
        return str(self.data[0])

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.shape


class Constant(Operator):
    """A matrix that depends only on its sizes, which are its first two children."""

    def infer_shape(self) -> Shape:
        return self.args[0], self.args[1]

    def infer_weight(self) -> int:
        return 2

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return type(self)(*map(as_size, args[:2]), *args[2:])


class Eye(Constant):
    name = "eye"

    def infer_shape(self) -> Shape:
        return self.operand, self.operand


class Ones(Constant):
    name = "ones"


class Zeros(Constant):
    name = "zeros"


class SingleEntry(Constant):
    """SingleEntry(rows, cols, i, j): the matrix J^{ij}, with a 1 at (i, j) and 0 elsewhere."""

    name = "single_entry"

    def infer_shape(self) -> Shape:
        rows, cols, i, j = self.args
        require_index(i, rows)
        require_index(j, cols)
        return rows, cols


class BlockMatrix(Expr):
    """BlockMatrix(blocks in a row, *blocks row by row)."""

    fields = 1
    __match_args__ = ("grid",)

    @property
    def grid(self) -> list[tuple[Expr, ...]]:
        width = self.data[0]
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


class Normal(Operator):
    """Normal(x, mean, covariance): the Gaussian density."""

    name = "normal"
    __match_args__ = ("operand", "mean", "covariance")

    @property
    def mean(self) -> Expr:
        return self.args[1]

    @property
    def covariance(self) -> Expr:
        return self.args[2]

    def infer_shape(self) -> Shape:
        x, mean, covariance = self.args
        require_column(x, self.name)
        require_same_shape(x, mean, "take as point and mean")
        for size in covariance.shape:
            require_equal(
                x.rows,
                size,
                lambda: f"a {describe(covariance)} cannot be the covariance of a {describe(x)}",
            )
        return SCALAR


def require_column(expr: Expr, name: str) -> None:
    if expr.cols is not ONE:
        raise ShapeError(f"{name} needs a vector, not a {describe(expr)}")


def block_matrix(grid: Sequence[Sequence[Expr]]) -> Expr:
    if not grid or not grid[0] or any(len(row) != len(grid[0]) for row in grid):
        raise ShapeError("every row of a block matrix needs the same number of blocks")
    return BlockMatrix(len(grid[0]), *[cell for row in grid for cell in row])
