"""Reads J off vec F = J vec X, for a matrix F that is linear in the matrix X."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.adjoints import Moves, coefficient, holder_of, letter, only_holder
from gaussderiv.algebra.algebra import STRUCTURED as algebra
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr


def _vec(matrix: Expr) -> Expr:
    return algebra.tidy(op.Vec(matrix))


def _mask(matrix: Expr) -> Expr:
    return algebra.tidy(op.DiagonalMatrix(_vec(matrix)))


def _matrix_for(node: Expr, place: int) -> Expr:
    """M such that vec(node) = M vec(child), for the child in that place."""
    child, before, after = node.args[place], node.args[:place], node.args[place + 1 :]
    rows, cols = (ex.Eye.of(size) for size in child.shape)
    match node:
        case ex.Mul():
            rest = algebra.mul(*before, *after)
            return _vec(rest) if child.is_scalar else algebra.mul(rest, ex.Eye.of(_vec(child).rows))
        case ex.MatMul():
            return op.Kron(
                algebra.transposed(algebra.mul(cols, *after)), algebra.mul(*before, rows)
            )
        case ex.Transpose():
            return op.Commutation.of(*child.shape)
        case ex.Hadamard():
            return _mask(algebra.hadamard(*before, *after))
        case op.Vec() | op.Unvec():
            return ex.Eye.of(_vec(child).rows)
        case op.Tril():
            return _mask(op.Tril(ex.ones_like(child.shape)))
        case op.DiagonalMatrix() | op.DiagonalOf():
            spread = _mask(rows) @ op.Kron(ex.Ones.of(child.rows), rows)
            return spread if isinstance(node, op.DiagonalMatrix) else spread.T
        case ex.Slice(_, index):
            unit = ex.SingleEntry(child.shape[node.axis], ex.ONE, index, ex.ONE).T
            return op.Kron(unit, rows) if node.axis else op.Kron(cols, unit)
        case op.Kron():
            (m, n), (p, q) = (factor.shape for factor in node.args)
            shuffle = op.Kron(op.Kron(ex.Eye.of(n), op.Commutation.of(q, m)), ex.Eye.of(p))
            pair = [
                ex.Eye.of(_vec(c).rows) if k == place else _vec(c) for k, c in enumerate(node.args)
            ]
            return shuffle @ op.Kron(*pair)
        case ex.Operator() if matrix := node.vectorised():
            return matrix
    raise Stuck(f"there is no Kronecker form for {node}")


def _identity(node: Expr, place: int) -> ex.Claim:
    """The same, for children that are letters."""
    if isinstance(node, ex.MatMul):
        parts = [node.args[:place], node.args[place : place + 1], node.args[place + 1 :]]
        shapes = [ex.zero_like((part[0].rows, part[-1].cols)) for part in parts if part]
        general, place = ex.mul(*[letter(k, like) for k, like in enumerate(shapes)]), int(place > 0)
    elif isinstance(node, ex.Hadamard):
        general, place = ex.Hadamard(letter(0, node), letter(1, node)), 1
    else:
        places = node.linear_in or (0,)
        general = node.rebuild(
            [letter(k, c) if k in places else c for k, c in enumerate(node.args)]
        )
    matrix = algebra.tidy(_matrix_for(general, place))
    child = general.args[place]
    return ex.Claim(op.Vec(general), ex.mul(matrix, child if child.is_column else op.Vec(child)))


def kronecker_matrix(form: Expr, part: Expr, moves: Moves) -> Expr:
    """For a tidy form."""
    holds = holder_of(part)

    def of(node: Expr) -> Expr:
        if node is part or not holds(node):
            shape = _vec(node).rows, _vec(part).rows
            return ex.Eye.of(shape[0]) if node is part else ex.zero_like(shape)
        if node.is_scalar:
            return algebra.transposed(_vec(coefficient(node, part, moves=moves)))
        match node:
            case ex.Add(terms):
                return algebra.add(*map(of, terms))
            case op.Vech():
                return of(algebra.tidy(node.definition))
            case ex.Sum(term, index, count):
                return algebra.tidy(ex.Sum(of(term), index, count))
        place = only_holder(node, holds)
        matrix = algebra.tidy(_matrix_for(node, place))
        if not isinstance(node, ex.Mul) and not isinstance(matrix, ex.Eye):
            is_plain = isinstance(node, ex.MatMul) and node.is_column and node.args[place].is_column
            moves.extend([] if is_plain else [_identity(node, place)])
        return algebra.mul(matrix, of(node.args[place]))

    return of(form)
