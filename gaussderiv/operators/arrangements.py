"""The operators that only pick, move or pair off entries. All are linear."""

from __future__ import annotations

from typing import Any

from sympy.matrices import expressions as stock

from gaussderiv import expressions as ex
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import POWER, PRODUCT, SUM, require_equal, require_square


def has_positive_diagonal(matrix: Expr) -> bool:
    """Definite, or a Cholesky factor. Either has a positive determinant too."""
    return ex.is_definite(matrix) or ex.structure_of(matrix) == "lower"


class DiagonalMatrix(Operator):
    """A matrix from a vector, or the vector on a matrix's diagonal."""

    name, aliases, stock, linear_in = "diag", ("Diag",), stock.DiagMatrix, (0,)

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        operand = ex.as_expr(*arguments)
        if operand.is_scalar:
            return operand
        return cls(operand) if operand.is_column else DiagonalOf(operand)

    def infer_shape(self) -> Shape:
        ex.require_column(self.operand, self.name)
        return self.operand.rows, self.operand.rows

    def has(self, fact: Fact) -> bool:
        needs = {"definite": ex.is_positive, "semidefinite": ex.is_nonnegative}
        return fact == "diagonal" or (fact in needs and needs[fact](self.operand))

    def tidied(self, algebra: Tidying) -> Expr | None:
        match self.operand:
            case ex.Ones():
                return ex.Eye(self.rows)
            case DiagonalOf() as inner if algebra.structured:
                chain = ex.chain_of(inner.operand)
                is_diagonal = [f.is_square and ex.triangle(f) == "diagonal" for f in chain]
                if all(is_diagonal):
                    return inner.operand
                if is_diagonal[0] or is_diagonal[-1]:
                    end, rest = (chain[0], chain[1:]) if is_diagonal[0] else (chain[-1], chain[:-1])
                    return algebra.tidy(end @ DiagonalMatrix(DiagonalOf(ex.mul(*rest))))
        return None

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(DiagonalOf(weight))

    def lowered(self, code: Any) -> Any:
        return code.diagonal_matrix(self.operand)


class DiagonalOf(Operator):
    """The vector on a matrix's diagonal."""

    name, stock, linear_in, transposes = "diag", stock.DiagonalOf, (0,), "vanish"

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.rows, ex.ONE

    def has(self, fact: Fact) -> bool:
        return fact == "positive" and has_positive_diagonal(self.operand)

    def tidied(self, algebra: Tidying) -> Expr | None:
        def diagonal(*chain: Expr) -> Expr:
            return algebra.tidy(DiagonalOf(ex.mul(*chain)))

        match self.operand:
            case ex.Eye() | ex.Ones():
                return ex.Ones(self.rows, ex.ONE)
            case DiagonalMatrix() as inner:
                return inner.operand
            case Tril(inner):
                return diagonal(inner)
            case ex.Hadamard(factors):
                return algebra.hadamard(*map(diagonal, factors))
            case ex.MatMul(chain) if (start := ex.outer_split(chain)) is not None:
                row = algebra.mul(*chain[start:])
                return algebra.hadamard(algebra.mul(*chain[:start]), algebra.transposed(row))
            case ex.MatMul((DiagonalMatrix(vector), *rest) | (*rest, DiagonalMatrix(vector))):
                return algebra.hadamard(vector, diagonal(*rest))
        return None

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(DiagonalMatrix(weight))

    def lowered(self, code: Any) -> Any:
        return code.diagonal(self.operand)


class Tril(Operator):
    """The lower triangle, with the diagonal."""

    name, linear_in, always = "tril", (0,), ("lower",)

    def infer_shape(self) -> Shape:
        return self.operand.shape

    def tidied(self, algebra: Tidying) -> Expr | None:
        is_known = algebra.structured and ex.triangle(self.operand) in ("diagonal", "lower")
        return self.operand if is_known or isinstance(self.operand, Tril) else None

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(Tril(weight))

    def lowered(self, code: Any) -> Any:
        return code.call("array", "tril", self.operand, acts_on="matrix")


class Triu(Operator):
    """The upper triangle, with the diagonal."""

    name, linear_in = "triu", (0,)

    def infer_shape(self) -> Shape:
        return self.operand.shape

    def tidied(self, algebra: Tidying) -> Expr | None:
        is_known = algebra.structured and ex.triangle(self.operand) in ("diagonal", "upper")
        return self.operand if is_known or isinstance(self.operand, Triu) else None

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(Triu(weight))

    def lowered(self, code: Any) -> Any:
        return code.call("array", "triu", self.operand, acts_on="matrix")


class _Reshaping(Operator):
    linear_in = (0,)

    def tidied(self, algebra: Tidying) -> Expr | None:
        inner = self.operand
        if inner.shape == self.shape:
            return inner
        if isinstance(inner, _Reshaping) and inner.operand.shape == self.shape:
            return inner.operand
        return ex.ones_like(self.shape) if isinstance(inner, ex.Ones) else None

    def lowered(self, code: Any) -> Any:
        return code.reshape(self.operand, self.shape)


class Vec(_Reshaping):
    """The columns, stacked."""

    name = "vec"

    def infer_shape(self) -> Shape:
        return ex.size_product(*self.operand.shape), ex.ONE

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        terms = (Unvec(term, *self.operand.shape) for term in ex.terms_of(weight))
        return algebra.add(*map(algebra.tidy, terms))


class Unvec(_Reshaping):
    """unvec(v, m, n): the m×n matrix whose stacked columns are v."""

    name, roles = "unvec", ("matrix", "size", "size")

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        return cls(ex.as_expr(arguments[0]), *map(ex.as_size, arguments[1:]))

    def infer_shape(self) -> Shape:
        vector, rows, cols = self.args
        ex.require_column(vector, self.name)
        require_equal(
            vector.rows,
            ex.size_product(rows, cols),
            lambda: f"a {ex.describe(vector)} does not fill a {rows}×{cols} matrix",
        )
        return rows, cols

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(Vec(weight))


class Kron(Operator):
    """kron(A, B): the Kronecker product."""

    name, roles, stock = "kron", ("matrix", "matrix"), stock.KroneckerProduct
    linear_in, transposes, needs_terms = (0, 1), "commute", True

    def infer_shape(self) -> Shape:
        left, right = self.args
        return ex.size_product(left.rows, right.rows), ex.size_product(left.cols, right.cols)

    def has(self, fact: Fact) -> bool:
        return fact == "definite" and all(map(ex.is_definite, self.args))

    def tidied(self, algebra: Tidying) -> Expr | None:
        if any(factor.is_scalar for factor in self.args):
            return algebra.mul(*self.args)
        if self.operand.is_column and self.args[1].is_row:
            return algebra.mul(*self.args)
        return ex.Eye(self.rows) if all(isinstance(f, ex.Eye) for f in self.args) else None

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        other, term = self.args[1 - place], ex.split(weight)
        match term.chain:
            case (ex.Eye(),) if other.is_square:
                pair = [ex.Eye.of(factor.rows) for factor in self.args]
            case (Kron() as product,) if product.args[place].shape == self.args[place].shape:
                pair = list(product.args)
            case chain if (start := ex.outer_split(chain)) is not None:
                # With u = vec U and v = vec V, uᵀ(A ⊗ B)v is tr(Uᵀ B V Aᵀ).
                (a, b), row = self.args, algebra.transposed(ex.mul(*chain[start:]))
                left = algebra.tidy(Unvec(ex.mul(*chain[:start]), b.rows, a.rows))
                right = algebra.tidy(Unvec(row, b.cols, a.cols))
                if place == 0:
                    return algebra.mul(term.scale, algebra.transposed(left), b, right)
                return algebra.mul(term.scale, left, a, algebra.transposed(right))
            case _:
                raise Stuck(f"the factors of {self} cannot be separated from {weight}")
        return algebra.mul(term.scale, algebra.inner(pair[1 - place], other), pair[place])

    def latex(self, printer: Any) -> Printed:
        return r" \otimes ".join(printer.sized(factor, POWER) for factor in self.args), SUM

    def unicode(self, printer: Any) -> Printed:
        return " ⊗ ".join(printer(factor, POWER) for factor in self.args), PRODUCT

    def lowered(self, code: Any) -> Any:
        return code.kron(*self.args)
