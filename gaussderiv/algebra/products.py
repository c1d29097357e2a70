"""The tidy product, of matrices or entry by entry."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.chains import reduce_chain
from gaussderiv.algebra.powers import merge_powers
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import is_zero, ones_like, split, zero_like


def mul(algebra: Tidying, factors: Sequence[Expr]) -> Expr:
    terms = [split(factor) for factor in factors]
    chain = [matrix for term in terms for matrix in term.chain]
    scalars = [scalar for term in terms for scalar in term.scalars]
    coefficient = ex.ONE.value
    for term in terms:
        if term.coefficient != 1:
            coefficient *= term.coefficient
    if not coefficient or any(isinstance(matrix, ex.Zeros) for matrix in chain):
        return zero_like(ex.mul(*chain).shape)
    if len(chain) > 1:
        released, chain = reduce_chain(algebra, chain)
        if released:
            return _scaled(
                mul(algebra, [ex.number(coefficient), *scalars, *released]), ex.mul(*chain)
            )
    if len(scalars) > 1:
        scalars = merge_powers(algebra, scalars)
    return ex.mul(ex.number(coefficient), *scalars, *chain)


def _scaled(scale: Expr, chain: Expr) -> Expr:
    return zero_like(chain.shape) if is_zero(scale) else ex.mul(scale, chain)


def _by_rows_or_columns(algebra: Tidying, factors: Sequence[Expr]) -> Expr | None:
    """A ∘ u 1ᵀ is diag(u) A, and A ∘ 1 uᵀ is A diag(u)."""
    for k, factor in enumerate(factors):
        others = [*factors[:k], *factors[k + 1 :]]
        match factor:
            case ex.MatMul((*column, ex.Transpose(ex.Ones()))):
                scales = algebra.tidy(op.DiagonalMatrix(ex.mul(*column)))
                return mul(algebra, [scales, hadamard(algebra, others)])
            case ex.MatMul((ex.Ones() as ones, *row)) if ones.is_column:
                scales = algebra.tidy(op.DiagonalMatrix(ex.mul(*row).T))
                return mul(algebra, [hadamard(algebra, others), scales])
    return None


def hadamard(algebra: Tidying, factors: Sequence[Expr]) -> Expr:
    shape = factors[0].shape
    if shape == ex.SCALAR:
        return mul(algebra, factors)
    if any(map(is_zero, factors)):
        return zero_like(shape)
    if shape[0] is ex.ONE:
        return algebra.transposed(hadamard(algebra, [algebra.transposed(f) for f in factors]))
    scales = [split(factor).scale for factor in factors]
    flat: list[Expr] = []
    for factor in factors:
        matrix = ex.mul(*split(factor).chain)
        flat += matrix.args if isinstance(matrix, ex.Hadamard) else [matrix]
    flat = [factor for factor in flat if not isinstance(factor, ex.Ones)]
    if len(flat) > 1 and any(isinstance(f, ex.Eye | op.DiagonalMatrix) for f in flat):
        diagonals = [algebra.tidy(op.DiagonalOf(factor)) for factor in flat]
        return mul(
            algebra, [*scales, algebra.tidy(op.DiagonalMatrix(hadamard(algebra, diagonals)))]
        )
    if len(flat) > 1 and (unit := next((f for f in flat if isinstance(f, ex.SingleEntry)), None)):
        entries = [algebra.tidy(ex.Entry(f, *unit.args[2:])) for f in flat if f is not unit]
        return mul(algebra, [*scales, *entries, unit])
    if len(flat) > 1 and (scaled := _by_rows_or_columns(algebra, flat)) is not None:
        return mul(algebra, [*scales, scaled])
    merged = merge_powers(algebra, flat)
    scales += [split(factor).scale for factor in merged]
    matrices = [ex.mul(*split(factor).chain) for factor in merged if not factor.is_scalar]
    matrices = [matrix for matrix in matrices if not isinstance(matrix, ex.Ones)]
    product = ex.Hadamard(*matrices) if matrices[1:] else [*matrices, ones_like(shape)][0]
    return mul(algebra, [*scales, product])
