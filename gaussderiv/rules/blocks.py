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


def _grid(expr: Expr) -> list[tuple[Expr, ...]] | None:
    matrix = PLAIN.transposed(expr.operand) if isinstance(expr, ex.Transpose) else expr
    return matrix.grid if isinstance(matrix, ex.BlockMatrix) else None


def _times(left: Expr, right: Expr) -> Expr | None:
    first, second = _grid(left), _grid(right)
    if not first or not second or [c.cols for c in first[0]] != [row[0].rows for row in second]:
        return None

    def product(a: Expr, b: Expr) -> Expr:
        a, b = PLAIN.tidy(a), PLAIN.tidy(b)
        if al.is_zero(a) or al.is_zero(b):
            return al.zero_like((a.rows, b.cols))
        # A cell that is a sum of products is opened, but a bracket such as x_a − μ_a is not.
        lefts, rights = (ex.terms_of(c) if ex.visible(ex.MatMul, c) else (c,) for c in (a, b))
        return PLAIN.add(*itertools.starmap(PLAIN.mul, itertools.product(lefts, rights)))

    columns = list(zip(*second, strict=True))
    grid = [[PLAIN.add(*map(product, row, column)) for column in columns] for row in first]
    return grid[0][0] if len(grid) == len(columns) == 1 else ex.block_matrix(grid)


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
