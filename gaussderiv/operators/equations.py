"""The matrices that solve a linear equation, where an inverse may not."""

from __future__ import annotations

from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import POWER, require_equal, require_square
from gaussderiv.operators.arrangements import Kron
from gaussderiv.operators.matrix_functions import OfMatrix, commute, sum_of_changes
from gaussderiv.operators.reductions import Norm, Trace


class Pinv(Operator):
    """The Moore–Penrose inverse. Its derivative is that at a constant rank."""

    name, transposes = "pinv", "commute"

    def infer_shape(self) -> Shape:
        return self.operand.cols, self.operand.rows

    def has(self, fact: Fact) -> bool:
        return fact == "semidefinite" and ex.is_semidefinite(self.operand)

    def tidied(self, algebra: Tidying) -> Expr | None:
        match matrix := self.operand:
            case Pinv():
                return matrix.operand
            case ex.Transpose(inner):
                return algebra.transposed(algebra.tidy(Pinv(inner)))
        is_regular = algebra.structured and matrix.is_square and ex.is_invertible(matrix)
        return algebra.inverse(matrix) if is_regular else None

    def differential(self, d: Change) -> Expr:
        a, change = self.operand, d(self.operand)
        if ex.ONE in a.shape or ex.outer_split(ex.split(a).chain) is not None:  # Aᵀ / ‖A‖²
            return (change.T - 2 * Norm(a).inner(change) * self) / Norm(a) ** 2
        return ex.add(
            -self @ change @ self,
            self @ self.T @ change.T @ (ex.Eye(a.rows) - a @ self),
            (ex.Eye(a.cols) - self @ a) @ change.T @ self.T @ self,
        )

    def latex(self, printer: Any) -> Printed:
        printed: Printed = printer.raised(self.operand, r"\dagger")
        return printed

    def unicode(self, printer: Any) -> Printed:
        return f"{printer(self.operand, POWER + 1)}⁺", POWER

    def lowered(self, code: Any) -> Any:
        return code.primitive("pinv", self.shape, self.operand)


class Adj(OfMatrix):
    """The adjugate, which is det(A) inv(A) where A is invertible."""

    name, transposes = "adj", "commute"

    def has(self, fact: Fact) -> bool:
        return fact == "definite" and ex.is_definite(self.operand)

    def differential(self, d: Change) -> Expr:
        relative = ex.power(self.operand, ex.MINUS_ONE) @ d(self.operand)
        return Trace(relative) * self - relative @ self

    def lowered(self, code: Any) -> Any:
        return code.primitive("adjugate", self.shape, self.operand, ex.Eye.of(self.rows))


class Sylvester(Operator):
    """sylvester(A, B, C): the X for which A X + X B = C."""

    name, roles, linear_in = "sylvester", ("matrix",) * 3, (2,)

    def infer_shape(self) -> Shape:
        a, b, c = self.args
        require_square(a, self.name)
        require_square(b, self.name)
        for size, other in zip(c.shape, (a.rows, b.rows), strict=True):
            require_equal(size, other, lambda: f"C in A X + X B = C cannot be a {ex.describe(c)}")
        return c.shape

    def tidied(self, algebra: Tidying) -> Expr | None:
        a, b, c = self.args
        is_plain = a.shape == b.shape and commute(algebra, a, b, c)
        return algebra.mul(algebra.inverse(algebra.add(a, b)), c) if is_plain else None

    def differential(self, d: Change) -> Expr:
        a, b, c = self.args
        return Sylvester(a, b, sum_of_changes([d(c)], [-d(a), self], [-self, d(b)]))

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(Sylvester(*map(algebra.transposed, self.args[:2]), weight))

    def vectorised(self) -> Expr:
        a, b, _ = self.args
        return ex.Inverse(Kron(ex.Eye.of(b.rows), a) + Kron(b.T, ex.Eye.of(a.rows)))

    def lowered(self, code: Any) -> Any:
        a, b, c = self.args
        if code.is_symmetric(a) and code.is_symmetric(b):
            return code.primitive("eigen_sylvester", self.shape, *code.eigh(a), *code.eigh(b), c)
        return code.primitive("sylvester", self.shape, a, b, c)


class Rank(Operator):
    """The rank. Its derivative is that at a constant rank."""

    name, aliases, transposes, always = "rank", ("matrix_rank",), "vanish", ("nonnegative",)

    @property
    def definition(self) -> Expr:
        projection = ex.mul(Pinv(self.operand), self.operand)
        return projection if projection.is_scalar else Trace(projection)

    def differential(self, d: Change) -> Expr:
        return ex.ZERO
