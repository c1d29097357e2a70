"""Cancels and merges neighbours in a chain of matrices."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv import operators as op
from gaussderiv.algebra.partitions import is_selector, multiply_blocks
from gaussderiv.algebra.spectral import shortened
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import split
from gaussderiv.operators.language import eye


def as_matrix_power(algebra: Tidying, factor: Expr) -> tuple[Expr, int]:
    match factor:
        case ex.Pow(base, ex.Num(exponent)):
            inner, sign = as_matrix_power(algebra, base)
            return inner, sign * int(exponent)
        case ex.Inverse(base):
            return base, -1
        case ex.Transpose(ex.Inverse(base)):
            return algebra.transposed(base), -1
        case ex.Transpose(base) if algebra.structured and ex.structure_of(base) == "orthogonal":
            return base, -1
    return factor, 1


def matrix_power(algebra: Tidying, base: Expr, exponent: int) -> Expr:
    if exponent == 0:
        return eye(base.rows)
    base = base if exponent > 0 else algebra.inverse(base)
    is_root = isinstance(as_matrix_power(algebra, base)[0], op.MatrixPower)
    if is_root or isinstance(base, ex.Mul | ex.Pow | ex.Eye | op.DiagonalMatrix | ex.Zeros):
        return algebra.mul(*[base] * abs(exponent))
    return ex.power(base, ex.number(abs(exponent)))


def _as_principal_power(algebra: Tidying, factor: Expr) -> tuple[Expr, Expr]:
    base, count = as_matrix_power(algebra, factor)
    if isinstance(base, ex.Transpose) and isinstance(root := base.operand, op.MatrixPower):
        return algebra.transposed(root.operand), count * root.exponent
    if isinstance(base, op.MatrixPower):
        return base.operand, count * base.exponent
    return base, ex.number(count)


def _merged(algebra: Tidying, left: Expr, right: Expr) -> Expr | None:
    """One tidy formula for two neighbours, where there is a simpler one."""
    match left, right:
        case ex.BlockMatrix(), ex.BlockMatrix() if is_selector(left) or is_selector(right):
            return multiply_blocks(algebra, left, right)
        case op.Chol(matrix), ex.Transpose(other) if other is left and algebra.is_symmetric(matrix):
            return left.operand
        case ex.Transpose(other), ex.Inverse(op.Chol(matrix)) if (
            other is right and algebra.is_symmetric(matrix)
        ):
            return algebra.inverse(matrix)
        case op.DiagonalMatrix(u), op.DiagonalMatrix(v):
            return algebra.tidy(op.DiagonalMatrix(algebra.hadamard(u, v)))
        case op.Kron(), op.Kron() if (
            left.args[0].cols is right.args[0].rows and left.args[1].cols is right.args[1].rows
        ):
            return algebra.tidy(op.Kron(*map(algebra.mul, left.args, right.args)))
        case op.Kron(), op.Vec(matrix) if (left.args[1].cols, left.args[0].cols) == matrix.shape:
            return algebra.tidy(
                op.Vec(algebra.mul(left.args[1], matrix, algebra.transposed(left.args[0])))
            )
        case ex.Transpose(op.Vec()), op.Kron():
            flipped = _merged(algebra, algebra.transposed(right), left.operand)
            return None if flipped is None else algebra.transposed(flipped)
    if not (left.is_square and right.is_square):
        return None
    (base, p), (other, q) = (_as_principal_power(algebra, factor) for factor in (left, right))
    if not (ex.is_whole(p) and ex.is_whole(q)):
        is_same = algebra.key(base) is algebra.key(other)
        return algebra.tidy(op.Powm(base, p + q)) if is_same else None
    (base, first), (other, second) = as_matrix_power(algebra, left), as_matrix_power(algebra, right)
    (scale, rest), (other_scale, other_rest) = algebra.monic(base), algebra.monic(other)
    if rest is not other_rest or abs(first + second) > limits.MATRIX_POWER:
        return None
    return ex.mul(
        ex.number((other_scale / scale) ** second), matrix_power(algebra, base, first + second)
    )


def _cancel_products(algebra: Tidying, chain: list[Expr]) -> list[Expr]:
    """(XᵀX)⁻¹ XᵀX, and its mirror image."""
    for k, factor in enumerate(chain):
        base, exponent = as_matrix_power(algebra, factor)
        if isinstance(base, ex.MatMul) and exponent < 0:
            length = len(base.args)
            for start, stop in ((k + 1, k + 1 + length), (k - length, k)):
                if start >= 0 and tuple(chain[start:stop]) == base.args:
                    rest = ex.chain_of(matrix_power(algebra, base, exponent + 1))
                    return [*chain[: min(start, k)], *rest, *chain[max(stop, k + 1) :]]
    return chain


def _absorb_diagonal(algebra: Tidying, chain: list[Expr]) -> list[Expr]:
    """diag(v) times a column is their product entry by entry, and likewise for a row."""
    for k, factor in enumerate(chain):
        if isinstance(factor, op.DiagonalMatrix):
            end = next((j for j in range(k + 1, len(chain)) if chain[j].cols is ex.ONE), None)
            start = next((j for j in reversed(range(k)) if chain[j].rows is ex.ONE), None)
            if end is not None:
                column = algebra.hadamard(factor.operand, algebra.mul(*chain[k + 1 : end + 1]))
                return [*chain[:k], column, *chain[end + 1 :]]
            if start is not None:
                row = algebra.hadamard(
                    algebra.mul(*chain[start:k]), algebra.transposed(factor.operand)
                )
                return [*chain[:start], row, *chain[k + 1 :]]
    return chain


def _closed(algebra: Tidying, chain: list[Expr]) -> Expr:
    """The scalar that a row, matrices and a column make."""
    match chain:
        case [ex.Transpose(ex.Ones()), column]:
            return algebra.tidy(op.Total(column))
        case [row, ex.Ones()]:
            return algebra.tidy(op.Total(algebra.transposed(row)))
        case [ex.Transpose(column), ex.SingleEntry() as unit]:
            return algebra.tidy(ex.Entry(column, *unit.args[2:]))
        case [ex.Transpose(op.Vec(left)), op.Vec(right)] if left.shape == right.shape:
            return algebra.inner(left, right)
        case [ex.Transpose(column), ex.Hadamard() as other] | [
            ex.Transpose(ex.Hadamard() as other),
            column,
        ]:
            merged = algebra.hadamard(column, other)
            if merged.weight < other.weight:
                return algebra.tidy(op.Total(merged))
    return ex.MatMul(*chain)


def reduce_chain(algebra: Tidying, chain: list[Expr]) -> tuple[list[Expr], list[Expr]]:
    """The scalars that come out of the chain, and the chain that is left."""
    rows, cols = chain[0].rows, chain[-1].cols
    scalars: list[Expr] = []
    stack: list[Expr] = []
    pending = chain[::-1]

    def push_back(factors: Sequence[Expr]) -> None:
        for factor in reversed(factors):
            term = split(factor)
            scalars.extend([term.scale] if term.scale is not ex.ONE else [])
            pending.extend(reversed(term.chain))

    while pending:
        factor = pending.pop()
        if isinstance(factor, ex.Zeros):
            scalars.append(ex.ZERO)
        if isinstance(factor, ex.Eye):
            pass
        elif stack and (merged := _merged(algebra, stack[-1], factor)) is not None:
            stack.pop()
            term = split(merged)
            scalars += [term.scale] if term.scale is not ex.ONE else []
            is_settled = len(term.chain) == 1 and isinstance(term.chain[0], ex.Pow)
            stack.extend(term.chain) if is_settled else pending.extend(reversed(term.chain))
        else:
            stack.append(factor)
        if pending and factor.cols is not ex.ONE:
            continue
        changed = _absorb_diagonal(algebra, _cancel_products(algebra, shortened(algebra, stack)))
        if changed != stack:
            stack = []
            push_back(changed)
        elif stack and stack[-1].cols is ex.ONE:
            start = next((k for k in reversed(range(len(stack))) if stack[k].rows is ex.ONE), None)
            if start is not None:
                scalars.append(_closed(algebra, stack[start:]))
                del stack[start:]
    return scalars, stack or ([] if ex.ONE in (rows, cols) else [ex.Eye(rows)])
