"""Eigenvalues and singular values, with their vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import ATOM, require_square
from gaussderiv.operators.arrangements import DiagonalMatrix
from gaussderiv.operators.entrywise import raised, times
from gaussderiv.operators.reductions import Det

_diag = DiagonalMatrix.of


def _over_gaps(matrix: Expr, values: Expr) -> Expr:
    """Each entry (i, j) divided by values[j] − values[i], and 0 on the diagonal."""
    ones, identity = ex.ones_like(values.shape), ex.Eye.of(values.rows)
    gaps = ones @ values.T - values @ ones.T + identity
    return times(raised(gaps, ex.MINUS_ONE) - identity, matrix)


class _Eigenvalues(Operator):
    transposes = "vanish"

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.rows, ex.ONE

    @property
    def kink(self) -> Expr:
        return self.operand


class Eigvalsh(_Eigenvalues):
    """The eigenvalues of the symmetric part, ascending."""

    name = "eigvalsh"

    def has(self, fact: Fact) -> bool:
        needs = {"positive": ex.is_definite, "nonnegative": ex.is_semidefinite}
        return fact in needs and needs[fact](self.operand)

    def differential(self, d: Change) -> Expr:
        vectors = Eigvecsh(self.operand)
        return _diag(vectors.T @ d(self.operand) @ vectors)

    def unicode(self, printer: Any) -> Printed:
        return f"λ↑({printer(self.operand)})", ATOM

    def lowered(self, code: Any) -> Any:
        return code.eigh(self.operand)[0]


class _Vectors(Operator):
    """Independent columns of length 1. A column changes sign as its first entry passes 0."""

    @property
    def kink(self) -> Expr:
        return self

    def has(self, fact: Fact) -> bool:
        return fact == "invertible" and self.is_square


class Eigvecsh(_Vectors):
    """The eigenvectors for eigvalsh, as columns. The first entry of each is positive."""

    name, transposes = "eigvecsh", "vanish"

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.shape

    def differential(self, d: Change) -> Expr:
        change = d(self.operand)
        return self @ _over_gaps(self.T @ (change + change.T) @ self, Eigvalsh(self.operand)) / 2

    def lowered(self, code: Any) -> Any:
        return code.eigh(self.operand)[1]


class Eigvals(_Eigenvalues):
    """The eigenvalues of any square matrix, ascending, where they are real and distinct."""

    name = "eigvals"

    def tidied(self, algebra: Tidying) -> Expr | None:
        return Eigvalsh(self.operand) if algebra.is_symmetric(self.operand) else None

    def differential(self, d: Change) -> Expr:
        vectors = Eigvecs(self.operand)
        return _diag(vectors**-1 @ d(self.operand) @ vectors)


class Eigvecs(_Vectors):
    """The unit eigenvectors for eigvals, as columns. The first entry of each is positive."""

    name = "eigvecs"

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.shape

    def tidied(self, algebra: Tidying) -> Expr | None:
        return Eigvecsh(self.operand) if algebra.is_symmetric(self.operand) else None

    def differential(self, d: Change) -> Expr:
        turn = self @ _over_gaps(self**-1 @ d(self.operand) @ self, Eigvals(self.operand))
        return turn - self @ _diag(_diag(self.T @ turn))


class MinSize(Operator):
    """min_size(m, n): the smaller of two sizes, which is the number of singular values."""

    name, roles, always, is_size = "min_size", ("size", "size"), ("positive",), True

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        first, second = sorted(map(ex.as_size, arguments), key=str)
        if isinstance(first, ex.Num) and isinstance(second, ex.Num):
            return ex.number(min(first.value, second.value))
        if ex.ONE in (first, second):
            return ex.ONE
        return first if first is second else cls(first, second)

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return self.of(*args)

    def lowered(self, code: Any) -> Any:
        return code.min_size(*self.args)


class Svdvals(Operator):
    """The singular values, descending."""

    name, transposes, always = "svdvals", "vanish", ("nonnegative",)

    def infer_shape(self) -> Shape:
        return MinSize.of(*self.operand.shape), ex.ONE

    @property
    def kink(self) -> Expr:
        return Det(self.operand) if self.operand.is_square else self.operand

    def differential(self, d: Change) -> Expr:
        return _diag(SvdLeft(self.operand).T @ d(self.operand) @ SvdRight(self.operand))

    def unicode(self, printer: Any) -> Printed:
        return f"σ↓({printer(self.operand)})", ATOM

    def lowered(self, code: Any) -> Any:
        return code.svd(self.operand)[1]


class _Singular(_Vectors):
    side: int  # the axis of the operand that the vectors lie along

    def infer_shape(self) -> Shape:
        return self.operand.shape[self.side], MinSize.of(*self.operand.shape)

    def differential(self, d: Change) -> Expr:
        a, values = self.operand, Svdvals(self.operand)
        moved = d(a).T @ SvdLeft(a) if self.side else d(a) @ SvdRight(a)
        inner = self.T @ moved @ _diag(values)
        outer = (ex.Eye.of(self.rows) - self @ self.T) @ moved @ _diag(raised(values, ex.MINUS_ONE))
        return self @ _over_gaps(inner + inner.T, raised(values, ex.TWO)) + outer

    def lowered(self, code: Any) -> Any:
        return code.svd(self.operand)[2 * self.side]


class SvdLeft(_Singular):
    """U in A = U diag(svdvals(A)) Vᵀ."""

    name, side = "svdleft", 0


class SvdRight(_Singular):
    """V in A = U diag(svdvals(A)) Vᵀ. The first entry of each column is positive."""

    name, side = "svdright", 1
