"""Block matrices."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Chain
from gaussderiv.rules.results import equated
from gaussderiv.rules.rule import rule

_BLOCKS = "A: matrix(m, m); B: matrix(m, n); C: matrix(n, m); E: matrix(n, n)"


@rule("partition", reach="method")
def partition(expr: Expr, splits: Mapping[Expr, tuple[str, ...]]) -> Expr:
    """Each factor that has a split size, written out in its blocks."""

    def change(node: Expr) -> Expr | None:
        if isinstance(node, ex.Block):
            return node
        if isinstance(node, ex.Mul | ex.MatMul | ex.Transpose) or splits.keys().isdisjoint(
            node.shape
        ):
            return None
        rows, cols = (
            [(splits[size], k) for k in range(len(splits[size]))] if size in splits else [None]
            for size in node.shape
        )
        return ex.block_matrix([[PLAIN.tidy(ex.Block(r, c, node)) for c in cols] for r in rows])

    return ex.transform(expr, change)


@rule("compare-blocks", reach="method")
def compare_blocks(block: Expr, result: Chain) -> Expr:
    cell = al.cell_of(ex.Block(*block.data, result.result)) if isinstance(block, ex.Block) else None
    if cell is None:
        raise InputError(f"{block} does not name a block of {result.result}")
    return cell


@compare_blocks.also
def compare_results(expr: Expr, first: Chain, second: Chain, place: tuple[int, int]) -> Expr | None:
    left, right = equated(first, second, place)
    return right if left is expr else None


@rule("invert-product", "inv(A) = C @ inv(B @ A @ C) @ B", "A, B, C: matrix(n, n)", reach="method")
def invert_product(inverse: Expr, product: Chain) -> Expr:
    """From what the matrix is between two others."""
    left, _, right = product.start.args
    return ex.MatMul(right, ex.Inverse(product.result), left)


def _is_unit_triangle(matrix: Expr) -> bool:
    first, upper, lower, last = matrix.args
    is_unit = all(cell is ex.ONE or isinstance(cell, ex.Eye) for cell in (first, last))
    return is_unit and (ex.is_zero(upper) or ex.is_zero(lower))


@rule("unit-determinant", reach="method")
def unit_determinant(determinant: Expr, product: Chain) -> Expr | None:
    left, _, right = product.start.args
    return op.Det(product.result) if _is_unit_triangle(left) and _is_unit_triangle(right) else None


def _times(*pair: Expr) -> Expr | None:
    left, right = (PLAIN.transposed(m.operand) if isinstance(m, ex.Transpose) else m for m in pair)
    return al.multiply_blocks(PLAIN, left, right)


@rule(
    "multiply-blocks",
    "block([[A, B]]) @ block([[B], [E]]) = A @ B + B @ E",
    _BLOCKS,
)
def multiply_blocks(node: Expr) -> Expr | None:
    """The first two neighbouring block matrices of a product, or the last two before a column."""
    if isinstance(node, ex.MatMul):
        pairs = list(enumerate(itertools.pairwise(node.args)))
        for k, pair in reversed(pairs) if node.cols is ex.ONE else pairs:
            if (product := _times(*pair)) is not None:
                return ex.mul(*node.args[:k], product, *node.args[k + 2 :])
    return None


def _diagonal(grid: Sequence[Sequence[Expr]]) -> list[Expr] | None:
    is_even = len(grid) == len(grid[0]) and all(row[k].is_square for k, row in enumerate(grid))
    return [row[k] for k, row in enumerate(grid)] if is_even else None


@rule("block-trace", "tr(block([[A, B], [C, E]])) = tr(A) + tr(E)", _BLOCKS)
def block_trace(node: Expr) -> Expr | None:
    match node:
        case op.Trace(ex.BlockMatrix(grid)) if diagonal := _diagonal(grid):
            return PLAIN.tidy(ex.add(*map(op.Trace, diagonal)))
    return None


@rule("block-diagonal", "inv(block([[A, 0], [0, E]])) = block([[inv(A), 0], [0, inv(E)]])", _BLOCKS)
def block_diagonal(node: Expr) -> Expr | None:
    if not (isinstance(node, ex.Inverse | op.Det) and isinstance(node.operand, ex.BlockMatrix)):
        return None
    grid = node.operand.grid
    diagonal = _diagonal(grid)
    off = [cell for i, row in enumerate(grid) for j, cell in enumerate(row) if i != j]
    if not diagonal or not all(map(ex.is_zero, off)):
        return None
    if isinstance(node, op.Det):
        return PLAIN.tidy(ex.mul(*map(op.Det, diagonal)))
    return ex.block_matrix(
        [
            [PLAIN.inverse(PLAIN.tidy(cell)) if i == j else cell for j, cell in enumerate(row)]
            for i, row in enumerate(grid)
        ]
    )
