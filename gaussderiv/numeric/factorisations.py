"""One factorisation for each matrix, chosen by its structure and shared by all its uses."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.code import ATOM, PRODUCT, Code
from gaussderiv.numeric.special import BRACKET, PINNED

if TYPE_CHECKING:
    from gaussderiv.numeric.lowering import Lowering


class Whitener(Expr):
    """inv(L), where L is the Cholesky factor of the operand. Its square is the inverse."""

    def infer_shape(self) -> ex.Shape:
        return self.operand.shape


def kind_of(matrix: Expr) -> Literal["diagonal", "triangular", "cholesky", "lu"]:
    if al.triangle(matrix) == "diagonal":
        return "diagonal"
    if ex.structure_of(matrix) == "lower":
        return "triangular"
    return "cholesky" if al.is_semidefinite(matrix) else "lu"


def label(matrix: Expr) -> str:
    """The matrix's name in an error message, as a Python string."""
    shown = ex.unfold(matrix, lambda part: part.name in (PINNED, BRACKET))
    text = str(shown) if shown.weight < limits.PRINTED_SYMBOLS else "a matrix"
    return '"' + textwrap.shorten(text, 50, placeholder=" ...") + '"'


def schur_pivot(total: Expr) -> ex.Block | None:
    """X_bb, if the sum is X_aa − X_ab inv(X_bb) X_ba for a definite X in two blocks."""
    for inverse in ex.visible(ex.Inverse, total) if len(total.args) == 2 else ():
        pivot = inverse.operand
        if isinstance(pivot, ex.Block) and (other := _other_cut(pivot)):
            side = ex.Block(other, pivot.cuts[0], pivot.operand)
            complement = ex.Block(other, other, pivot.operand) - side @ inverse @ side.mirror
            if STRUCTURED.key(STRUCTURED.tidy(complement)) is STRUCTURED.key(total):
                return pivot
    return None


def _other_cut(block: ex.Block) -> ex.Cut:
    cut = block.cuts[0]
    if cut and len(cut[0]) == 2 and cut == block.cuts[1] and al.is_definite(block.operand):
        return cut[0], 1 - cut[1]
    return None


class Factorisations:
    def __init__(self, lowering: Lowering, outputs: Sequence[Expr]) -> None:
        self.lower = lowering
        self.inverted = {
            node.operand for node in ex.nodes(*outputs) if isinstance(node, ex.Inverse)
        }
        self.factored: set[Expr] = set()
        self.factor = functools.cache(self._factor)
        self.joint = functools.cache(self._joint)
        self.slogdet = functools.cache(self._slogdet)

    def _joint(self, pivot: ex.Block) -> tuple[Code, Code]:
        """The whole matrix's Cholesky factor with the pivot's rows first, and the pivot's size."""
        whole, other = pivot.operand, _other_cut(pivot)
        parts = [self.lower.indices(cut, whole.rows) for cut in (pivot.cuts[0], other)]
        order = ops.op("np.concatenate([{0}, {1}])", *parts, rank=1, hint="order")
        ordered = ops.op("_block({0}, {1}, {1})", self.lower(whole), order, rank=2, hint="ordered")
        order.is_named = True
        self.factored.add(whole)
        factor = ops.op(
            f"_cholesky({{0}}, {label(whole)}).matrix", ordered, rank=2, hint="joint_factor"
        )
        return factor, self.lower(pivot.rows)

    def schur_complement(self, pivot: ex.Block) -> Code:
        """The square of the joint factor's last block, with no subtraction that could cancel."""
        factor, size = self.joint(pivot)
        return ops.op(
            "_gram({0:4}[..., {1}:, {1}:].mT)", factor, size, rank=2, hint="schur_complement"
        )

    def _factor(self, matrix: Expr) -> Code:
        self.factored.add(matrix)
        kind = kind_of(matrix)
        if isinstance(matrix, ex.Block) and _other_cut(matrix):
            factor, size = self.joint(matrix)
            return ops.op(
                "_Triangle({0:4}[..., :{1}, :{1}])", factor, size, rank=2, hint=f"chol_{matrix}"
            )
        code = self.lower(matrix)
        stem = code.hint if len(code.hint) < 16 else "matrix"
        if kind == "triangular":
            return ops.op("_Triangle({0})", code, rank=2, hint=f"triangle_{stem}")
        kernel, hint = ("_cholesky", "chol") if kind == "cholesky" else ("_lu", "lu")
        return ops.op(f"{kernel}({{0}}, {label(matrix)})", code, rank=2, hint=f"{hint}_{stem}")

    def reciprocals(self, matrix: Expr) -> Code:
        diagonal = self.lower(ex.DiagonalOf(matrix))
        return ops.op(f"_reciprocals({{0}}, {label(matrix)})", diagonal, rank=1, hint="reciprocals")

    def inverse(self, node: Expr) -> Code:
        """An Inverse or a Whitener written out, for where it is part of the answer."""
        matrix, kind = node.operand, kind_of(node.operand)
        if kind == "diagonal":
            return ops.op("_diag({0})", self.reciprocals(matrix), rank=2)
        factor = self.factor(matrix)
        hint = "inv_" + (
            factor.hint if isinstance(node, Whitener) else factor.hint.partition("_")[2]
        )
        if kind == "lu":
            return ops.op(
                "_solve({0}, np.eye({1}))", factor, self.lower(matrix.rows), rank=2, hint=hint
            )
        if kind == "cholesky" and isinstance(node, ex.Inverse):
            return ops.op("_cholesky_inverse({0})", factor, rank=2, hint=hint)
        return ops.op("_inverted({0}).copy()", factor, rank=2, hint=hint)

    def solve(self, node: Expr, right: Code, transposed: bool) -> Code:
        """node @ right, or node.T @ right, for an Inverse or a Whitener."""
        factor, flag = self.factor(node.operand), ", transposed=True" * transposed
        if factor.per_member != right.per_member and (factor.per_member or right.rank == 2):
            inverse = self.lower(node)
            return ops.product(ops.transposed(inverse) if transposed else inverse, right, False)
        hint = "whitened" if isinstance(node, Whitener) and not transposed else "solved"
        if kind_of(node.operand) == "lu":
            return ops.on_columns(f"_solve({{0}}, {{1}}{flag})", factor, right, hint)
        if right.rank == 1 and factor.per_member == right.per_member:
            return ops.op(f"_whiten({{0}}, {{1}}{flag}{{reuse}})", factor, right, rank=1, hint=hint)
        return ops.on_columns(f"_solve_lower({{0}}, {{1}}{flag}{{reuse}})", factor, right, hint)

    def _slogdet(self, matrix: Expr) -> Code:
        if matrix in self.inverted and kind_of(matrix) == "lu":
            return ops.op("_slogdet({0})", self.factor(matrix), rank=0, hint="sign_and_logdet")
        return ops.op(
            "np.linalg.slogdet({0})",
            ops.as_matrix(self.lower(matrix)),
            rank=0,
            hint="sign_and_logdet",
        )

    def log_determinant(self, matrix: Expr) -> Code:
        kind = kind_of(matrix)
        if kind == "diagonal" and not matrix.is_scalar:
            diagonal = self.lower(ex.DiagonalOf(matrix))
            return ops.op("np.log(np.abs({0})).sum(-1)", diagonal, rank=0, hint="logdet")
        if kind == "triangular" or (
            kind == "cholesky" and (al.is_definite(matrix) or matrix in self.inverted)
        ):
            factor = self.factor(matrix)
            template = "_logdet({0}) / 2" if kind == "triangular" else "_logdet({0})"
            return ops.op(
                template,
                factor,
                rank=0,
                precedence=PRODUCT if kind == "triangular" else ATOM,
                hint=f"logdet_{factor.hint.partition('_')[2]}",
            )
        return ops.op("{0:4}[1]", self.slogdet(matrix), rank=0, hint="logdet")

    def sign(self, matrix: Expr) -> Code:
        return ops.op("{0:4}[0]", self.slogdet(matrix), rank=0, hint="sign")

    def determinant(self, matrix: Expr) -> Code:
        magnitude = ops.op("np.exp({0})", self.lower(ex.LogDet(matrix)), rank=0, hint="det")
        return (
            magnitude
            if al.is_positive(ex.Det(matrix))
            else ops.entrywise("*", self.sign(matrix), magnitude, "det")
        )
