"""Block matrices: partitioning, and the inverse and determinant through a Schur complement."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr, Operand
from gaussderiv.kernel import Line
from gaussderiv.methods.naming import unused_name
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    blocks,
    results,
    rewriting,
)
from gaussderiv.syntax import Scope


def multiplied_out(chain: Derivation) -> Derivation:
    """One line for each product of two block matrices."""
    while (line := chain.line.by(blocks.multiply_blocks)).reasons:
        chain = chain.then(line)
    return chain


def partition(formula: Operand, like: Expr) -> Derivation:
    """Writes a formula in the blocks of the split that the block `like` belongs to."""
    splits = Scope.of(like).splits
    chain = derive(formula).by(blocks.partition, splits)
    if not chain.steps:
        raise InputError(f"{chain.start} has no size that {like} is a block of")
    return chain


def _eliminate(matrix: Expr, pivot: Expr, name: str | None) -> Derivation:
    """Leads from the matrix between two unit triangular ones to a block diagonal one."""
    if not isinstance(matrix, ex.BlockMatrix) and not isinstance(pivot, ex.Block):
        raise InputError(f"the pivot is a diagonal block of {matrix}, such as {matrix}_bb")
    whole = (
        matrix
        if isinstance(matrix, ex.BlockMatrix)
        else blocks.partition(matrix, Scope.of(pivot).splits)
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
            [fn.eye(m) if i == j else ex.zero_like((m, n)) for j, n in enumerate(sizes)]
            for i, m in enumerate(sizes)
        ]
        cells[row][1 - row] = PLAIN.tidy(-value)
        return ex.block_matrix(cells)

    left = unit_triangle(q, grid[q][p] @ fn.inv(pivot))
    right = unit_triangle(p, fn.inv(pivot) @ grid[p][q])
    chain = multiplied_out(derive(ex.MatMul(left, whole, right)))
    if not name:
        return chain
    complement = chain.result.args[3 * q]
    named = ex.Named(unused_name(name, matrix), _lightest_first(complement))
    cells = [Line(cell) for cell in chain.result.args]
    cells[3 * q] = cells[3 * q].by(_in_order).by(results.name, named)
    return chain.then(chain.line.in_children(cells))


def block_inverse(matrix: Operand, pivot: Operand, name: str | None = "S") -> Derivation:
    """Derives the inverse in blocks by eliminating with `pivot`. `name` names its Schur
    complement.
    """
    whole = ex.as_expr(matrix)
    done = _eliminate(whole, ex.as_expr(pivot), name)
    chain = Derivation(ex.Inverse(whole), preliminaries=(done,)).by(blocks.invert_product, done)
    chain = multiplied_out(chain.by(blocks.block_diagonal))
    return chain.amended(chain.line.in_children([Line(c).by(_in_order) for c in chain.result.args]))


def _lightest_first(cell: Expr) -> Expr:
    return ex.add(*sorted(ex.terms_of(cell), key=lambda term: term.weight))


_in_order = rewriting.tidy.quietly(_lightest_first)


def block_determinant(matrix: Operand, pivot: Operand, name: str | None = "S") -> Derivation:
    """Derives the determinant as that of `pivot` times that of its Schur complement."""
    whole = ex.as_expr(matrix)
    done = _eliminate(whole, ex.as_expr(pivot), name)
    chain = Derivation(op.Det(whole), preliminaries=(done,))
    return chain.by(blocks.unit_determinant, done).by(blocks.block_diagonal)


def read_block(result: Derivation, block: Expr) -> Derivation:
    """One block of a result that is a block matrix, such as Lambda_aa from inv(Sigma)."""
    return derive(block).by(blocks.compare_blocks, result)


def equate(
    first: Derivation, second: Derivation, block: tuple[int, int] | None = None
) -> Derivation:
    """Two results for one thing are equal, and so are their blocks at (row, column), from 1."""
    chain = derive(results.equated(first, second, block)[0])
    if block:
        return chain.by(blocks.compare_results, first, second, block)
    return chain.by(results.same_left_side, first, second)
