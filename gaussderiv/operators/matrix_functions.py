"""Functions from square matrices to square matrices."""

from __future__ import annotations

import functools
from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Expr, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import require_same_shape, require_square
from gaussderiv.operators import scalars
from gaussderiv.operators.arrangements import DiagonalMatrix, Tril


class OfMatrix(Operator):
    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.shape


class Chol(OfMatrix):
    """The lower Cholesky factor of the symmetric part."""

    name = "chol"

    @property
    def kink(self) -> Expr:
        return self.operand

    def differential(self, d: Change) -> Expr:
        inverse, change = ex.power(self, ex.MINUS_ONE), d(self.operand)
        inner = inverse @ (change + change.T) @ inverse.T / 2
        return self @ (Tril(inner) - DiagonalMatrix.of(DiagonalMatrix.of(inner)) / 2)

    def lowered(self, code: Any) -> Any:
        return code.cholesky(self.operand)


class MatrixFunction(OfMatrix):
    """The power series of `scalar`, SymPy's function of a number, in a square matrix.

    Its differential is the Fréchet derivative, which the language gets as NAME_frechet(A, E).
    Its code is the routine of its name in the linear algebra library.
    """

    transposes = "commute"
    scalar: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        ex.FUNCTIONS[f"{cls.name}_frechet"] = functools.partial(_frechet, cls.name)

    def tidied(self, algebra: Tidying) -> Expr | None:
        value = scalars.value_of(self.scalar, 0) if ex.is_zero(self.operand) else None
        return value and algebra.mul(value, ex.Eye.of(self.rows))

    @property
    def slope(self) -> Expr | None:
        """f′(A), if the language has the matrix functions for it."""
        known = {r.scalar: r for r in ex.OPERATORS if issubclass(r, MatrixFunction)}
        formula = scalars.slope_of(self.scalar)
        if formula is None or any(f.stock not in known for f in ex.visible(Operator, formula)):
            return None

        def node_of(node: Expr, parts: list[Expr]) -> Expr:
            return known[node.stock](*parts) if isinstance(node, Operator) else node.rebuild(parts)

        return scalars.lifted(formula, self.operand, ex.Eye.of(self.rows), node_of)

    def differential(self, d: Change) -> Expr:
        return Frechet(self.name, self.operand, d(self.operand))

    def lowered(self, code: Any) -> Any:
        return code.call("linalg", self.name, self.operand)


class Frechet(Operator):
    """Frechet(name, A, E): the change of that matrix function, to first order, as A moves by E."""

    fields, roles, linear_in, transposes = 1, ("matrix", "matrix"), (1,), "commute"

    @property
    def function(self) -> MatrixFunction:
        (name,) = self.data
        call = ex.FUNCTIONS[name](self.operand)
        assert isinstance(call, MatrixFunction)
        return call

    @property
    def direction(self) -> Expr:
        return self.args[1]

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.function.name}_frechet"

    def infer_shape(self) -> Shape:
        require_same_shape(self.function, self.direction, "take as matrix and direction")
        return self.operand.shape

    def latex(self, printer: Any) -> Printed:
        printed: Printed = printer.call(rf"\operatorname{{D{self.function.name}}}", self.args)
        return printed

    def tidied(self, algebra: Tidying) -> Expr | None:
        """In a direction that commutes with A, the rule for numbers holds."""
        keys = [algebra.key(ex.mul(*ex.split(child).chain)) for child in self.args]
        commutes = keys[0] is keys[1] or any(isinstance(key, ex.Eye) for key in keys)
        slope = self.function.slope if commutes else None
        return slope and algebra.tidy(self.direction @ slope)

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.tidy(self.rebuild([algebra.transposed(self.operand), weight]))

    def lowered(self, code: Any) -> Any:
        return code.frechet("linalg", self.function.name, *self.args)


def _frechet(name: str, matrix: ex.Operand, direction: ex.Operand) -> Expr:
    return Frechet(name, ex.as_expr(matrix), ex.as_expr(direction))


class Expm(MatrixFunction):
    """The matrix exponential."""

    name, scalar, always = "expm", sympy.exp, ("invertible",)
