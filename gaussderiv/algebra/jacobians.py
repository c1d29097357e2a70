"""Reads the matrix off a column that is linear in a vector."""

from __future__ import annotations

from collections.abc import Callable

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.adjoints import Moves, coefficient, holder_of, letter, only_holder, selector
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.expansion import expand
from gaussderiv.algebra.kronecker import kronecker_matrix
from gaussderiv.algebra.partitions import part_sizes
from gaussderiv.expressions import Claim, Expr, outer_split, zero_like
from gaussderiv.operators.language import eye

_N = ex.Size("n")
_A, _B = (letter(k, ex.Eye(_N)) for k in range(2))
_a, _b, _c = (letter(k, ex.Ones(_N, ex.ONE)) for k in range(3))
_diag = op.DiagonalMatrix
_AS_DIAGONAL = Claim(ex.Hadamard(_a, _b), _diag(_a) @ _b)
_OUTER_AS_DIAGONALS = Claim(ex.Hadamard(_A, _b @ _c.T), _diag(_b) @ _A @ _diag(_c))
_DIAGONAL_OF_PRODUCT = Claim(op.DiagonalOf(_A @ _diag(_c) @ _B), ex.Hadamard(_A, _B.T) @ _c)
_OUTER_AS_KRON = Claim(op.Vec(_a @ _b.T), op.Kron(_b, _a))
_OUT_OF_KRON = [
    Claim(op.Kron(_A @ _b, _c), op.Kron(_A, _c) @ _b),
    Claim(op.Kron(_c, _A @ _b), op.Kron(_c, _A) @ _b),
]


def _column_times(node: Expr, holds: Callable[[Expr], bool], moves: Moves) -> Expr:
    """diag(u) A diag(v) for A ∘ (u vᵀ), so that u and v can be reached."""
    if isinstance(node, ex.Hadamard) and holds(node) and not node.is_column:
        place = only_holder(node, holds)
        chain = ex.chain_of(node.args[place])
        if (start := outer_split(chain)) is not None:
            moves.append(_OUTER_AS_DIAGONALS)
            rest = STRUCTURED.hadamard(*node.args[:place], *node.args[place + 1 :])
            row = STRUCTURED.transposed(ex.mul(*chain[start:]))
            return ex.mul(op.DiagonalMatrix(ex.mul(*chain[:start])), rest, op.DiagonalMatrix(row))
    return node


def matrix_of(form: Expr, vector: Expr, moves: Moves | None = None) -> Expr:
    """J such that form = J vector, for a tidy column or scalar that is linear in the vector."""
    algebra, holds = STRUCTURED, holder_of(vector)
    moves = [] if moves is None else moves
    if form is vector:
        return eye(vector.rows)
    if not holds(form):
        return zero_like((form.rows, vector.rows))
    if form.is_scalar:
        return algebra.transposed(coefficient(form, vector, moves=moves))

    def of(inner: Expr) -> Expr:
        return matrix_of(inner, vector, moves)

    match form:
        case ex.Add(terms):
            return algebra.add(*map(of, terms))
        case ex.Named(definition):
            moves.append("definition")
            return of(algebra.tidy(definition))
        case ex.OverIndex(term, index, count):
            return algebra.tidy(type(form)(of(term), index, count))
        case ex.BlockMatrix(grid):
            moves.append("blocks")
            return ex.block_matrix([[of(row[0])] for row in grid])
        case ex.Block(whole) if form.cuts[0] and whole.is_column:
            moves.append("blocks")
            picked = selector(part_sizes(form.cuts[0], whole.rows), form.cuts[0][1])
            return algebra.mul(algebra.transposed(picked), of(whole))
        case ex.Mul() | ex.MatMul() | ex.Hadamard() | op.Kron():
            place = only_holder(form, holds)
            child, others = form.args[place], (*form.args[:place], *form.args[place + 1 :])
            if isinstance(form, ex.Hadamard):
                moves.append(_AS_DIAGONAL)
                return algebra.mul(
                    algebra.tidy(op.DiagonalMatrix(algebra.hadamard(*others))), of(child)
                )
            if isinstance(form, op.Kron):
                moves.append(_OUT_OF_KRON[place])
                return algebra.tidy(op.Kron(*[of(c) if c is child else c for c in form.args]))
            if child.cols is ex.ONE:
                return algebra.mul(*others, of(child))
        case op.DiagonalOf(ex.MatMul(chain)):
            place = only_holder(form.operand, holds)
            if isinstance(chain[place], op.DiagonalMatrix):
                moves.append(_DIAGONAL_OF_PRODUCT)
                right = algebra.transposed(algebra.mul(*chain[place + 1 :]))
                return algebra.mul(
                    algebra.hadamard(algebra.mul(*chain[:place]), right), of(chain[place].operand)
                )
        case op.Vec(ex.MatMul(chain)) if (start := outer_split(chain)) is not None:
            moves.append(_OUTER_AS_KRON)
            row, column = ex.mul(*chain[start:]), ex.mul(*chain[:start])
            return of(algebra.tidy(op.Kron(algebra.transposed(row), column)))
    opened = expand(ex.bottom_up(form, lambda node: _column_times(node, holds, moves)), opens=holds)
    if opened is form:
        return kronecker_matrix(form, vector, moves)
    return of(opened)
