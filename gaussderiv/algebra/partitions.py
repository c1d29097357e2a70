"""Blocks of formulas, and products and inverses of block matrices."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import is_zero, zero_like
from gaussderiv.operators.language import eye

_LONGEST_PARTITIONED = 4  # each further factor doubles the terms


def part_sizes(cut: ex.Cut, whole: Expr) -> list[Expr]:
    return [ex.part(cut[0], k, whole) for k in range(len(cut[0]))] if cut else [whole]


def cell_of(node: ex.Block) -> Expr | None:
    """The cell that a block of a written-out block matrix stands for."""
    whole = node.operand
    if not isinstance(whole, ex.BlockMatrix):
        return None
    lines = [row[0].rows for row in whole.grid], [cell.cols for cell in whole.grid[0]]
    if list(lines) != list(map(part_sizes, node.cuts, whole.shape)):
        return None
    row, col = (cut[1] if cut else 0 for cut in node.cuts)
    return whole.grid[row][col]


def _of_chain(algebra: Tidying, node: ex.Block, chain: Sequence[Expr]) -> Expr | None:
    def piece(rows: ex.Cut, cols: ex.Cut, factors: Sequence[Expr]) -> Expr:
        product = ex.mul(*factors)
        return algebra.tidy(ex.Block(rows, cols, product)) if rows or cols else product

    splits = {size: cut[0] for size, cut in zip(node.operand.shape, node.cuts, strict=True) if cut}
    k = next((k for k in range(1, len(chain)) if chain[k].rows not in splits), 1)
    labels = splits.get(chain[k].rows)
    if labels and len(chain) > _LONGEST_PARTITIONED:
        return None
    inner: list[ex.Cut] = [(labels, j) for j in range(len(labels))] if labels else [None]
    top, side = node.cuts
    terms = (algebra.mul(piece(top, cut, chain[:k]), piece(cut, side, chain[k:])) for cut in inner)
    return algebra.add(*terms)


def block_of(algebra: Tidying, node: ex.Block) -> Expr | None:
    """Moves a block inwards, as far as the symbols where it can."""
    row_cut, col_cut = node.cuts

    def inside(child: Expr) -> Expr:
        return ex.Block(row_cut, col_cut, child)

    match whole := node.operand:
        case ex.Add() | ex.Hadamard():
            return algebra.tidy(type(whole)(*map(inside, whole.args)))
        case Expr(is_entrywise=True) | ex.Sum():
            return algebra.tidy(whole.rebuild([inside(whole.operand), *whole.args[1:]]))
        case ex.Transpose(inner):
            return algebra.transposed(algebra.tidy(ex.Block(col_cut, row_cut, inner)))
        case ex.MatMul(chain):
            return _of_chain(algebra, node, chain)
        case ex.Eye() if row_cut and col_cut:
            return eye(node.rows) if row_cut == col_cut else zero_like(node.shape)
        case ex.Ones():
            return algebra.tidy(ex.Ones(*node.shape))
        case ex.BlockMatrix():
            return cell_of(node)
    if node.is_scalar and row_cut and col_cut and row_cut > col_cut and algebra.is_symmetric(whole):
        return node.mirror
    return None


def multiply_blocks(algebra: Tidying, left: Expr, right: Expr) -> Expr | None:
    """The product of two block matrices whose blocks fit."""
    if not (isinstance(left, ex.BlockMatrix) and isinstance(right, ex.BlockMatrix)):
        return None
    if [cell.cols for cell in left.grid[0]] != [row[0].rows for row in right.grid]:
        return None

    def product(a: Expr, b: Expr) -> Expr:
        a, b = algebra.tidy(a), algebra.tidy(b)
        if is_zero(a) or is_zero(b):
            return zero_like((a.rows, b.cols))
        # A cell that is a sum of products is opened, but a bracket such as x_a − μ_a is not.
        lefts, rights = (ex.terms_of(c) if ex.visible(ex.MatMul, c) else (c,) for c in (a, b))
        return algebra.add(*itertools.starmap(algebra.mul, itertools.product(lefts, rights)))

    columns = list(zip(*right.grid, strict=True))
    grid = [[algebra.add(*map(product, row, column)) for column in columns] for row in left.grid]
    return grid[0][0] if len(grid) == len(columns) == 1 else ex.block_matrix(grid)


def is_selector(matrix: Expr) -> bool:
    """Whether it only picks blocks out of its neighbour."""
    return isinstance(matrix, ex.BlockMatrix) and all(
        is_zero(cell) or cell is eye(cell.rows) for cell in matrix.args
    )


def diagonal_blocks(expr: Expr) -> list[Expr]:
    """The pivots that `inverse_in_blocks` may take."""
    pivots: list[Expr] = []
    for node in ex.visible(ex.Inverse, expr):
        pivots += node.operand.args[::3] if isinstance(node.operand, ex.BlockMatrix) else ()
    for block in ex.visible(ex.Block, expr):
        if isinstance(block.operand, ex.Inverse) and (cut := block.cuts[0]):
            cuts = [(cut[0], k) for k in range(len(cut[0]))]
            pivots += [ex.Block(each, each, block.operand.operand) for each in cuts]
    return pivots


def inverse_in_blocks(node: Expr, pivot: int) -> Expr | None:
    """The inverse of a matrix of 2×2 blocks, through the Schur complement of a diagonal one."""
    if isinstance(node, ex.Block) and isinstance(node.operand, ex.Inverse) and node.cuts[0]:
        cuts = [(node.cuts[0][0], k) for k in range(len(node.cuts[0][0]))]
        grid = [[ex.Block(row, col, node.operand.operand) for col in cuts] for row in cuts]
        written_out = inverse_in_blocks(ex.Inverse(ex.block_matrix(grid)), pivot)
        return written_out and ex.Block(*node.cuts, written_out)
    whole = node.operand if isinstance(node, ex.Inverse) else node
    if whole is node or not (isinstance(whole, ex.BlockMatrix) and len(whole.args) == 4):
        return None
    a, b, c, d = whole.args if pivot else whole.args[::-1]
    if whole.data != (2,) or not d.is_square or is_zero(d):
        return None
    inverse = ex.power(d, ex.MINUS_ONE)
    corner = ex.power(a - b @ inverse @ c, ex.MINUS_ONE)
    cells = [corner, -corner @ b @ inverse, -inverse @ c @ corner]
    cells.append(inverse + inverse @ c @ corner @ b @ inverse)
    return ex.BlockMatrix(2, *(cells if pivot else cells[::-1]))
