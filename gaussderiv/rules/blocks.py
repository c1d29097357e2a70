"""Block matrices."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN
from gaussderiv.expressions import Expr
from gaussderiv.rules.rule import reason, rule

_BLOCKS = "A: matrix(m, m); B: matrix(m, n); C: matrix(n, m); E: matrix(n, n)"

partition = reason("partition")
compare_blocks = reason("compare-blocks")
same_left_side = reason("same-left-side")
invert_product = reason(
    "invert-product", "inv(A) = C @ inv(B @ A @ C) @ B", "A, B, C: matrix(n, n)"
)
unit_determinant = reason("unit-determinant", "det(block([[eye(m), B], [0, eye(n)]])) = 1", _BLOCKS)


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
        case ex.Trace(ex.BlockMatrix(grid)) if diagonal := _diagonal(grid):
            return PLAIN.tidy(ex.add(*map(ex.Trace, diagonal)))
    return None


@rule("block-diagonal", "inv(block([[A, 0], [0, E]])) = block([[inv(A), 0], [0, inv(E)]])", _BLOCKS)
def block_diagonal(node: Expr) -> Expr | None:
    if not (isinstance(node, ex.Inverse | ex.Det) and isinstance(node.operand, ex.BlockMatrix)):
        return None
    grid = node.operand.grid
    diagonal = _diagonal(grid)
    off = [cell for i, row in enumerate(grid) for j, cell in enumerate(row) if i != j]
    if not diagonal or not all(map(al.is_zero, off)):
        return None
    if isinstance(node, ex.Det):
        return PLAIN.tidy(ex.mul(*map(ex.Det, diagonal)))
    return ex.block_matrix(
        [
            [PLAIN.inverse(PLAIN.tidy(cell)) if i == j else cell for j, cell in enumerate(row)]
            for i, row in enumerate(grid)
        ]
    )
