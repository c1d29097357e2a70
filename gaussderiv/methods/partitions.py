"""Block matrices: partitioning, and the inverse and determinant through a Schur complement."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr, Operand
from gaussderiv.expressions import language as fn
from gaussderiv.methods.naming import unused_name
from gaussderiv.rules import (
    applied,
    blocks,
    rewriting,
)
from gaussderiv.syntax import Scope


def partitioned(expr: Expr, splits: Mapping[Expr, tuple[str, ...]]) -> Expr:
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


def multiplied_out(chain: Derivation) -> Derivation:
    """One line for each product of two block matrices."""
    while (line := applied(blocks.multiply_blocks, chain.result)) is not chain.result:
        chain = chain.then(line, blocks.multiply_blocks)
    return chain


def partition(formula: Operand, like: Expr) -> Derivation:
    """Writes a formula in the blocks of the split that the block `like` belongs to."""
    splits = Scope.of(like).splits
    chain = derive(formula)
    line = partitioned(chain.start, splits)
    if line is chain.start:
        raise InputError(f"{chain.start} has no size that {like} is a block of")
    return chain.then(line, blocks.partition)


@dataclass(frozen=True)
class _Elimination:
    """left matrix right = diagonal, where left and right are unit triangular."""

    left: Expr
    right: Expr
    chain: Derivation


def _eliminate(matrix: Expr, pivot: Expr, name: str | None) -> _Elimination:
    if not isinstance(matrix, ex.BlockMatrix) and not isinstance(pivot, ex.Block):
        raise InputError(f"the pivot is a diagonal block of {matrix}, such as {matrix}_bb")
    whole = (
        matrix
        if isinstance(matrix, ex.BlockMatrix)
        else partitioned(matrix, Scope.of(pivot).splits)
    )
    if not isinstance(whole, ex.BlockMatrix) or len(whole.args) != 4 or whole.data[0] != 2:
        raise InputError(f"{matrix} is not a matrix of 2×2 blocks")
    grid = whole.grid
    places = [k for k in (1, 0) if PLAIN.tidy(grid[k][k]) is PLAIN.tidy(pivot)]
    if not places or not all(grid[k][k].is_square for k in (0, 1)):
        raise InputError(f"the pivot must be a square diagonal block: {grid[0][0]} or {grid[1][1]}")
    p, q = places[0], 1 - places[0]

    def unit_triangle(row: int, value: Expr) -> Expr:
        sizes = [grid[k][k].rows for k in (0, 1)]
        cells = [
            [fn.eye(m) if i == j else al.zero_like((m, n)) for j, n in enumerate(sizes)]
            for i, m in enumerate(sizes)
        ]
        cells[row][1 - row] = PLAIN.tidy(-value)
        return ex.block_matrix(cells)

    left = unit_triangle(q, grid[q][p] @ fn.inv(pivot))
    right = unit_triangle(p, fn.inv(pivot) @ grid[p][q])
    chain = multiplied_out(derive(ex.MatMul(left, whole, right)))
    if name:
        cells = list(chain.result.args)
        cells[3 * q] = ex.Named(unused_name(name, matrix), _lightest_first(cells[3 * q]))
        chain = chain.then(chain.result.rebuild(cells), rewriting.name)
    return _Elimination(left, right, chain)


def block_inverse(matrix: Operand, pivot: Operand, name: str | None = "S") -> Derivation:
    """Derives the inverse in blocks by eliminating with `pivot`. `name` names its Schur
    complement.
    """
    whole = ex.as_expr(matrix)
    done = _eliminate(whole, ex.as_expr(pivot), name)
    chain = Derivation(ex.Inverse(whole), preliminaries=(done.chain,))
    line = ex.MatMul(done.right, ex.Inverse(done.chain.result), done.left)
    chain = chain.then(line, blocks.invert_product, support=[done.chain])
    chain = chain.then(applied(blocks.block_diagonal, line), blocks.block_diagonal)
    chain = multiplied_out(chain)
    return chain.amend(chain.result.rebuild([_lightest_first(cell) for cell in chain.result.args]))


def _lightest_first(cell: Expr) -> Expr:
    return ex.add(*sorted(ex.terms_of(cell), key=lambda term: term.weight))


def block_determinant(matrix: Operand, pivot: Operand, name: str | None = "S") -> Derivation:
    """Derives the determinant as that of `pivot` times that of its Schur complement."""
    whole = ex.as_expr(matrix)
    done = _eliminate(whole, ex.as_expr(pivot), name)
    chain = Derivation(ex.Det(whole), preliminaries=(done.chain,))
    chain = chain.then(ex.Det(done.chain.result), blocks.unit_determinant, support=[done.chain])
    return chain.apply("block-diagonal")


def read_block(result: Derivation, block: Expr) -> Derivation:
    """One block of a result that is a block matrix, such as Lambda_aa from inv(Sigma)."""
    cell = al.cell_of(ex.Block(*block.data, result.result)) if isinstance(block, ex.Block) else None
    if cell is None:
        raise InputError(f"{block} does not name a block of {result.result}")
    return derive(block).then(cell, blocks.compare_blocks, support=[result])


def equate(
    first: Derivation, second: Derivation, block: tuple[int, int] | None = None
) -> Derivation:
    """Two results for one thing are equal, and so are their blocks at (row, column), from 1."""
    if first.claim.left is not second.claim.left:
        raise InputError(f"{first.claim.left} and {second.claim.left} are different left sides")
    sides = [first.result, second.result]
    if block:
        if not all(isinstance(side, ex.BlockMatrix) for side in sides) or not {*block} <= {1, 2}:
            raise InputError(f"the results have no block {block}")
        sides = [side.grid[block[0] - 1][block[1] - 1] for side in sides]
    known = Scope.of(first.claim.left).names.values()
    left, right = (ex.unfold(side, lambda name: name not in known) for side in sides)
    if al.split(left).coefficient < 0:
        left, right = -left, -right
    rule = blocks.compare_blocks if block else blocks.same_left_side
    return derive(left).then(right, rule, support=[first, second])
