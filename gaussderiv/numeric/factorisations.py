"""One factorisation for each matrix, chosen by its structure and shared by all its uses."""

from __future__ import annotations

from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.operations import Operation, Primitive, Routine
from gaussderiv.numeric.scopes import Scope, once_per_matrix
from gaussderiv.numeric.special import label
from gaussderiv.numeric.structured import LowRank, full_middle, low_rank, opened


class Whitener(Expr):
    """inv(L), where L is the Cholesky factor of the operand. Its square is the inverse."""

    def infer_shape(self) -> ex.Shape:
        return self.operand.shape


def kind_of(matrix: Expr) -> Literal["diagonal", "triangular", "cholesky", "lu"]:
    if ex.triangle(matrix) == "diagonal":
        return "diagonal"
    if ex.structure_of(matrix) == "lower":
        return "triangular"
    return "cholesky" if ex.is_semidefinite(matrix) else "lu"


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
    if cut and len(cut[0]) == 2 and cut == block.cuts[1] and ex.is_definite(block.operand):
        return cut[0], 1 - cut[1]
    return None


@once_per_matrix
def _joint(lower: Scope, pivot: ex.Block) -> Operation:
    """The whole matrix's Cholesky factor, with the pivot's rows first."""
    whole = pivot.operand
    parts = [lower.context.indices[cut, whole.rows] for cut in (pivot.cuts[0], _other_cut(pivot))]
    order = arrays.apply(Primitive.CONCATENATE, *parts, sizes=[whole.rows], hint="order")
    ordered = arrays.taken(arrays.taken(lower(whole), order, -2, "rows"), order, -1, "ordered")
    factor = ops.Factor((ordered,), whole.shape, "joint", kind="cholesky", matrix=whole)
    return arrays.apply(Primitive.TRIANGLE, factor, hint="joint_factor")


def _corner(lower: Scope, pivot: ex.Block, side: ops.Pick, size: Expr) -> Operation:
    edge = lower(pivot.rows)
    return ops.Index((_joint(lower, pivot), edge, edge), (size, size), picks=(side, side))


def schur_complement(lower: Scope, pivot: ex.Block, size: Expr) -> Operation:
    """The square of the joint factor's last block, with no subtraction that could cancel."""
    return arrays.gram(arrays.transposed(_corner(lower, pivot, "from", size)), "schur_complement")


def _root_of(term: ex.Term) -> Expr:
    half, is_odd = divmod(len(term.chain), 2)
    middle, side = opened(term.chain[half]), list(term.chain[:half])
    if is_odd and kind_of(middle) == "diagonal":
        side.append(op.DiagonalMatrix(ex.HadamardPower(op.DiagonalOf(middle), ex.HALF)))
    elif is_odd and not full_middle(term):
        side.append(ex.Transpose(Whitener(middle.operand)))
    return ex.mul(ex.ONE if term.scale is ex.ONE else ex.Pow(term.scale, ex.HALF), *side)


def _low_rank_factor(lower: Scope, matrix: Expr, parts: LowRank) -> Operation:
    """W has the columns for all terms side by side. A multiple of I is one number."""
    roots = [arrays.as_matrix(lower(_root_of(term))) for term in parts.terms]
    sizes = matrix.rows, ex.size_sum(*[root.sizes[1] for root in roots])
    beside = ops.Assemble(arrays.aligned(*roots), sizes, "root", blocks_in_row=len(roots))
    unit = ex.split(parts.diagonal)
    is_unit = unit.chain == (ex.Eye(matrix.rows),)
    diagonal = arrays.as_array(lower(unit.scale if is_unit else op.DiagonalOf(parts.diagonal)))
    middles = [arrays.as_matrix(lower(m)) for m in map(full_middle, parts.terms) if m]
    thin = beside if roots[1:] else roots[0]
    operands = arrays.aligned(arrays.widened(diagonal, 1), thin, *middles)
    return ops.Factor(operands, matrix.shape, ("factor", ""), kind="low_rank", matrix=matrix)


def inverse_diagonal(lower: Scope, matrix: Expr) -> Operation:
    """Of a diagonal plus a low rank."""
    return arrays.apply(Primitive.INVERSE_DIAGONAL, _factor(lower, matrix), sizes=[matrix.rows])


@once_per_matrix
def _factor(lower: Scope, matrix: Expr) -> Operation:
    kind = kind_of(matrix)
    assert kind != "diagonal"
    word = {"triangular": "triangle", "cholesky": "chol", "lu": "lu"}[kind]
    stem: Operation | str
    if parts := low_rank(matrix):
        return _low_rank_factor(lower, matrix, parts)
    if isinstance(matrix, ex.Block) and _other_cut(matrix):
        value, stem, kind = _corner(lower, matrix, "before", matrix.rows), str(matrix), "triangular"
    else:
        value = stem = lower(matrix)
    return ops.Factor((value,), value.sizes, (word, stem), kind=kind, matrix=matrix)


def reciprocals(lower: Scope, matrix: Expr) -> Operation:
    diagonal, check = lower(op.DiagonalOf(matrix)), ops.Check.RECIPROCALS
    return ops.Require(
        (diagonal,), diagonal.sizes, "reciprocals", check=check, subject=label(matrix)
    )


def inverse(lower: Scope, node: Expr) -> Operation:
    """An Inverse or a Whitener written out, for where it is part of the answer."""
    matrix, kind = node.operand, kind_of(node.operand)
    if kind == "diagonal":
        return arrays.apply(Primitive.DIAG, reciprocals(lower, matrix), sizes=node.shape)
    factor = _factor(lower, matrix)
    hint = ("inv", factor if isinstance(node, Whitener) else factor.hint[-1])
    if kind == "lu" or (isinstance(node, Whitener) and low_rank(matrix)):
        return ops.Solve((factor, lower(ex.Eye(matrix.rows))), node.shape, hint)
    is_squared = kind == "cholesky" and isinstance(node, ex.Inverse)
    primitive = Primitive.CHOLESKY_INVERSE if is_squared else Primitive.INVERTED
    return arrays.apply(primitive, factor, hint=hint)


def solve(lower: Scope, node: Expr, right: Operation, transposed: bool) -> Operation:
    """node @ right, or node.T @ right, for an Inverse or a Whitener."""
    factor = _factor(lower, node.operand)
    if factor.depth != right.depth and (factor.depth, right.depth, right.rank) != (0, 1, 1):
        return arrays.product(arrays.transposed(lower(node)) if transposed else lower(node), right)
    hint = "whitened" if isinstance(node, Whitener) and not transposed else "solved"
    return ops.Solve((factor, right), right.sizes, hint, transposed=transposed)


@once_per_matrix
def _sign_and_logdet(lower: Scope, matrix: Expr) -> Operation:
    is_factored = matrix in lower.context.inverted and kind_of(matrix) == "lu"
    source = _factor(lower, matrix) if is_factored else arrays.as_matrix(lower(matrix))
    return ops.SignAndLogDet((source,), (), "sign_and_logdet")


def sign(lower: Scope, matrix: Expr) -> Operation:
    return ops.Part((_sign_and_logdet(lower, matrix),), (), "sign", position=0)


@once_per_matrix
def log_determinant(lower: Scope, matrix: Expr) -> Operation:
    kind = kind_of(matrix)
    if kind == "diagonal" and not matrix.is_scalar:
        magnitudes = arrays.call(Routine("array", "abs"), lower(op.DiagonalOf(matrix)))
        logarithms = arrays.call(Routine("array", "log"), magnitudes)
        return arrays.reduced(arrays.SUM, logarithms, [-1], "logdet")
    is_regular = ex.is_definite(matrix) or matrix in lower.context.inverted
    if kind == "triangular" or (kind == "cholesky" and is_regular):
        factor = _factor(lower, matrix)
        hint = ("logdet", factor.hint[-1])
        of_square = arrays.apply(Primitive.LOGDET, factor, sizes=(), hint=hint)
        half = arrays.entrywise("divide", of_square, arrays.number(2), hint=hint)
        return half if kind == "triangular" else of_square
    return ops.Part((_sign_and_logdet(lower, matrix),), (), "logdet", position=1)
