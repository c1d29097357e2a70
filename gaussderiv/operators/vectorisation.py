"""The matrices that rearrange a vectorised matrix, and half of a symmetric one."""

from __future__ import annotations

from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.expressions import Constant, Expr, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import ATOM, require_square
from gaussderiv.operators.arrangements import Tril, Unvec, Vec


class _OfSizes(Constant):
    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        matrix = cls(*map(ex.as_size, arguments))
        is_identity = ex.ONE in matrix.args
        return ex.Eye.of(matrix.rows) if is_identity else matrix

    def rebuild(self, args: Any) -> Expr:
        return self.of(*args)

    def latex(self, printer: Any) -> Printed:
        return rf"\mathsf{{{self.letter}}}_{{{printer.indices(*self.args)}}}", ATOM

    letter: str


class Commutation(_OfSizes):
    """commutation(m, n) takes vec A to vec Aᵀ, for an m×n A."""

    name, letter, always = "commutation", "K", ("invertible",)

    def infer_shape(self) -> Shape:
        return (ex.size_product(*self.args),) * 2

    def lowered(self, code: Any) -> Any:
        return code.selection(self.name, *self.args, shape=self.shape)


class Duplication(_OfSizes):
    """duplication(n) takes vech S to vec S, for a symmetric n×n S."""

    name, letter, roles = "duplication", "D", ("size",)

    def infer_shape(self) -> Shape:
        return ex.size_product(self.operand, self.operand), ex.triangle_size(self.operand)

    def lowered(self, code: Any) -> Any:
        return code.selection(self.name, *self.args, shape=self.shape)


class Vech(Operator):
    """The columns of the lower triangle, stacked."""

    name, linear_in = "vech", (0,)

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return ex.triangle_size(self.operand.rows), ex.ONE

    @property
    def definition(self) -> Expr:
        return ex.mul(Duplication.of(self.operand.rows).T, Vec(Tril(self.operand)))

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        whole = ex.mul(Duplication.of(self.operand.rows), weight)
        return algebra.tidy(Tril(Unvec(whole, *self.operand.shape)))
