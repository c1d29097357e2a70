"""What the lowering of a named operator may ask for."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays, factorisations
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.chains import Planner
from gaussderiv.numeric.operations import Extent, Library, Operation, Primitive, Routine
from gaussderiv.numeric.picks import counted, delta, position
from gaussderiv.numeric.scopes import Scope
from gaussderiv.numeric.special import is_fixed
from gaussderiv.numeric.structured import low_rank


class Code:
    """Each method takes formulas. `call` and `reduce` take the results of other methods too."""

    def __init__(self, lower: Scope) -> None:
        self._lower = lower

    def of(self, formula: Expr | Operation) -> Operation:
        return self._lower(formula) if isinstance(formula, Expr) else formula

    def _matrix(self, formula: Expr | Operation) -> Operation:
        return arrays.as_matrix(self.of(formula), isinstance(formula, Expr) and formula.is_row)

    def call(
        self, library: Library, name: str, *operands: Expr | Operation, acts_on: Extent = "entries"
    ) -> Operation:
        """A routine that keeps its operands' shape. One from "linalg" acts on a whole matrix."""
        routine = Routine(library, name, "matrix" if library == "linalg" else acts_on)
        values = [*map(self._matrix if routine.acts_on == "matrix" else self.of, operands)]
        if routine.acts_on == "vector":
            values = [arrays.widened(arrays.as_array(value), 1) for value in values]
        is_positive = all(
            isinstance(o, Expr) and not o.free and ex.is_positive(o) for o in operands
        )
        if routine == Routine("array", "log") and is_positive and values[0].is_number:
            return arrays.entrywise("log", *values, hint="constant")
        return arrays.squeezed(arrays.call(routine, *values))

    def reduce(self, library: Library, name: str, operand: Expr | Operation) -> Operation:
        """A routine that makes one number of all entries. A scalar is left as it is."""
        routine, value = Routine(library, name), self.of(operand)
        hint = "total" if routine == arrays.SUM else name
        return arrays.reduced(routine, value, range(-value.rank, 0), hint)

    def along(
        self, library: Library, name: str, matrix: Expr, axis: int, reduces: bool
    ) -> Operation:
        """A routine for a vector, on each column (0) or each row (1)."""
        rows = self._matrix(matrix if axis else matrix.T)
        if reduces:
            return arrays.squeezed(arrays.reduced(Routine(library, name), rows, [-1], name))
        value = arrays.call(Routine(library, name, "vector"), rows)
        return arrays.squeezed(value if axis else arrays.transposed(value))

    def primitive(self, name: str, shape: ex.Shape, *operands: Expr | Operation) -> Operation:
        """One that takes and gives only matrices."""
        matrices = map(self._matrix, operands)
        return arrays.squeezed(arrays.apply(Primitive[name.upper()], *matrices, sizes=shape))

    def is_symmetric(self, matrix: Expr) -> bool:
        return STRUCTURED.is_symmetric(matrix)

    def eigh(self, matrix: Expr) -> list[Operation]:
        return self._decomposed(Primitive.EIGH, matrix, op.Eigvalsh, op.Eigvecsh)

    def svd(self, matrix: Expr) -> list[Operation]:
        return self._decomposed(Primitive.SVD, matrix, op.SvdLeft, op.Svdvals, op.SvdRight)

    def _decomposed(self, how: Primitive, matrix: Expr, *records: type[Expr]) -> list[Operation]:
        """All parts come from one decomposition, which all their uses share."""
        home, parts = self._lower.home(matrix), [record(matrix) for record in records]
        if parts[0] not in home.lowered:
            whole = arrays.apply(how, self._matrix(matrix))
            for k, part in enumerate(parts):
                result = ops.Part((whole,), part.shape, part.name, position=k)
                home.lowered[part] = arrays.squeezed(result)
        return [home.lowered[part] for part in parts]

    def min_size(self, *sizes: Expr) -> Operation:
        return arrays.apply(Primitive.MIN_SIZE, *map(self.of, sizes))

    def whole_power(self, matrix: Expr | Operation, count: Expr) -> Operation:
        if (times := self.of(count)).is_number:
            how = Primitive.MATRIX_POWER
        else:  # it varies with a bound index
            how, times = Primitive.WHOLE_POWERS, self._matrix(times)
        return arrays.squeezed(arrays.apply(how, self._matrix(matrix), times))

    def frechet(
        self, routine: Callable[[Operation, ex.Shape], Operation], matrix: Expr, direction: Expr
    ) -> Operation:
        """The derivative of a matrix routine f: the top right block of f([[A, E], [0, A]])."""
        a, e, edge = self._matrix(matrix), self._matrix(direction), self.of(matrix.rows)
        scale = arrays.apply(Primitive.BALANCE, a, e, sizes=())
        zeros = ops.Filled((edge, edge), matrix.shape, "zeros", kind="zeros")
        cells = arrays.aligned(
            a, arrays.entrywise("multiply", scale, e, hint="direction"), zeros, a
        )
        sizes = (ex.size_sum(matrix.rows, matrix.rows),) * 2
        whole = routine(ops.Assemble(cells, sizes, "blocks", blocks_in_row=2), sizes)
        corner = ops.Index((whole, edge, edge), matrix.shape, picks=("before", "from"))
        return arrays.entrywise("divide", arrays.squeezed(corner), scale, hint="derivative")

    def trace(self, matrix: Expr) -> Operation:
        if isinstance(matrix, ex.MatMul) and not matrix.is_scalar:
            return Planner(self._lower).trace(matrix)
        diagonal = self.of(op.DiagonalOf(matrix))
        return arrays.reduced(arrays.SUM, diagonal, [-1] * diagonal.rank, "trace")

    def diagonal(self, matrix: Expr) -> Operation:
        """Without the other entries, where the matrix's form allows."""
        if matrix.is_scalar:
            return self.of(matrix)
        is_plain = isinstance(matrix, ex.Mul | op.DiagonalMatrix | ex.Eye | ex.Transpose)
        if is_plain and (tidy := PLAIN.tidy(op.DiagonalOf(matrix))) is not op.DiagonalOf(matrix):
            return self.of(tidy)
        match matrix:
            case ex.Inverse(inner) if factorisations.kind_of(inner) == "diagonal":
                return factorisations.reciprocals(self._lower, inner)
            case ex.Inverse(inner) if low_rank(inner):
                return factorisations.inverse_diagonal(self._lower, inner)
            case ex.Named(inner) if not is_fixed(matrix) and not factorisations.schur_pivot(inner):
                return self.of(op.DiagonalOf(inner))
            case ex.Add(terms):
                return self.of(ex.Add(*map(op.DiagonalOf, terms)))
            case ex.MatMul():
                return Planner(self._lower).diagonal(matrix)
            case ex.Pow(base, ex.Num(count)) if count > 1:
                return self.diagonal(ex.MatMul(ex.power(base, ex.number(count - 1)), base))
        return ops.Diagonal((self.of(matrix),), (matrix.rows,), "diagonal")

    def logdet(self, matrix: Expr) -> Operation:
        return factorisations.log_determinant(self._lower, matrix)

    def det(self, matrix: Expr) -> Operation:
        magnitude = arrays.call(Routine("array", "exp"), self.logdet(matrix), hint="det")
        if ex.is_positive(op.Det(matrix)):
            return magnitude
        sign = factorisations.sign(self._lower, matrix)
        return arrays.entrywise("multiply", sign, magnitude, hint="det")

    def cholesky(self, matrix: Expr) -> Operation:
        """Of the symmetric part."""
        value = arrays.apply(Primitive.SYMMETRIZED, self._matrix(matrix))
        factor = ops.Factor((value,), value.sizes, "factor", kind="cholesky", matrix=matrix)
        return arrays.squeezed(arrays.apply(Primitive.TRIANGLE, factor, hint="chol"))

    def norm(self, operand: Expr) -> Operation:
        value = self.of(operand)
        if operand.is_scalar:
            return arrays.call(Routine("array", "abs"), value, hint="length")
        if value.rank == 1 and (length := arrays.distance(Primitive.DISTANCE, value, value)):
            return length
        if value.rank == 2:  # row by row, which needs no copy
            value = ops.Reshaped((arrays.transposed(value),), (ex.size_product(*value.sizes),))
        return arrays.apply(Primitive.NORM, value, sizes=(), hint="length")

    def diagonal_matrix(self, vector: Expr) -> Operation:
        if vector.is_scalar:
            return self.of(vector)
        return arrays.apply(Primitive.DIAG, self.of(vector), sizes=[vector.rows] * 2)

    def reshape(self, operand: Expr, shape: ex.Shape) -> Operation:
        """From a matrix to its stacked columns, or back."""
        value = self.of(operand)
        if ex.ONE not in shape:
            return ops.Reshaped((value, *map(self.of, shape)), shape, "matrix")
        return ops.Reshaped((value,), shape[:1], "stacked") if value.rank == 2 else value

    def kron(self, left: Expr, right: Expr) -> Operation:
        sizes = [*map(ex.size_product, left.shape, right.shape)]
        pair = map(self._matrix, (left, right))
        return arrays.squeezed(arrays.apply(Primitive.KRON, *pair, sizes=sizes))

    def single_entry(self, rows: Expr, cols: Expr, i: Expr, j: Expr) -> Operation:
        units = [
            delta(counted(self._lower, size), position(self._lower, k))
            for size, k in ((rows, i), (cols, j))
        ]
        return arrays.squeezed(arrays.outer(*units))

    def selection(self, name: str, *sizes: Expr, shape: ex.Shape) -> Operation:
        sources = arrays.selected(name, *map(self.of, sizes), rows=shape[0])
        columns = arrays.as_matrix(counted(self._lower, shape[1]), is_row=True)
        return delta(arrays.as_matrix(sources), columns)

    def blocks(self, grid: Sequence[Sequence[Expr]]) -> Operation:
        cells = arrays.aligned(*[self._matrix(cell) for row in grid for cell in row])
        edges = {-2: [row[0].rows for row in grid], -1: [cell.cols for cell in grid[0]]}
        shape = tuple(ex.size_sum(*sizes) for sizes in edges.values())
        value: Operation = ops.Assemble(cells, shape, "blocks", blocks_in_row=len(grid[0]))
        for axis, sizes in edges.items():
            whole = shape[axis]
            parts = [rows for (_, of), rows in self._lower.context.indices.items() if of is whole]
            if isinstance(sizes[0], ex.Part) and sizes == [rows.sizes[0] for rows in parts]:
                # These are the blocks of a split, and the caller chose which indices each has.
                order = arrays.apply(Primitive.CONCATENATE, *parts, sizes=[whole], hint="order")
                places = arrays.call(Routine("array", "argsort"), order, hint="places")
                value = ops.Take((value, places), shape, "blocks", axis=axis)
        return arrays.squeezed(value)
