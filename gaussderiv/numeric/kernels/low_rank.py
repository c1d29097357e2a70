"""Solves and determinants for diag(d) + W Wᵀ, in memory proportional to W.

Woodbury's identity divides by d, and loses the digits that a small entry of d costs, even where
the matrix is well conditioned. So the k rows in which d counts least, for a W of k columns, take a
step of an ordinary Cholesky factorisation first. If a small entry is left after that, the matrix
itself is ill conditioned. The rest is whitened by Andrews's square root, so that a quadratic form
is a sum of squares and not a difference.
"""

from typing import Any, NamedTuple

import numpy as np

from gaussderiv.numeric.kernels.arguments import Array, _checked, _eps, _without_autodiff
from gaussderiv.numeric.kernels.products import (
    _assemble,
    _gram,
    _identity,
    _matmul,
    _plus_diag,
    _symmetrized,
)
from gaussderiv.numeric.kernels.ranges import _one_for_zero
from gaussderiv.numeric.kernels.selections import _rows_at
from gaussderiv.numeric.kernels.spectra import _eigh
from gaussderiv.numeric.kernels.triangular import (
    _cholesky,
    _cholesky_inverse,
    _logdet,
    _solve_lower,
    _Triangle,
)

_DENSE_SIZE = 96  # up to here, or twice the rank, the whole matrix is quicker to factorise


class _LowRank(NamedTuple):
    order: Any  # the rows of the head, and then the rest
    head: _Triangle  # the Cholesky factor of the head's corner
    whitened: Array  # the head's rows of W, whitened
    rest: Array  # the other rows of W
    scale: Array  # their 1 / sqrt(d), as a column
    thin: Array  # B, where I + B Bᵀ is the scaled Schur complement
    core: _Triangle  # the Cholesky factor L of I + Bᵀ B
    shifted: _Triangle  # L + I


def _low_rank(diagonal: Array, thin: Array, name: str) -> _LowRank | _Triangle:
    size, rank = thin.shape[-2:]
    if size <= max(_DENSE_SIZE, 2 * rank):
        return _cholesky(_plus_diag(_gram(thin.mT), diagonal), name)
    variances = (thin * thin).sum(-1) + diagonal
    order = (diagonal / (variances + (variances == 0))).argsort(-1)
    d = _rows_at(np.broadcast_to(diagonal, variances.shape)[..., None], order)
    least = 16 * size**0.5 * _eps(thin) * _rows_at(variances[..., None], order)[..., rank:, :]
    fault = f"{name} is singular, or has a NaN or an infinite entry"
    scale = _checked(d[..., rank:, :], d[..., rank:, :] > least, fault) ** -0.5
    thin, unit = _rows_at(thin, order), _identity(rank, thin)
    top, rest, small = thin[..., :rank, :], thin[..., rank:, :], d[..., :rank, :]
    is_tiny = small < _eps(thin) * (top * top).sum(-1)[..., None]  # a root has no slope at 0
    small = _without_autodiff(small, is_tiny)
    head = _cholesky(_gram(top.mT) + unit * small, name)
    whitened = _solve_lower(head, top)
    taken = _solve_lower(_Triangle(head.matrix + unit * small**0.5), top)
    thin = scale * _matmul(rest, unit - _matmul(whitened.mT, taken))
    core = _cholesky(unit + _gram(thin), name)
    return _LowRank(order, head, whitened, rest, scale, thin, core, _Triangle(core.matrix + unit))


def _low_rank_around(
    diagonal: Array, thin: Array, middle: Array, name: str
) -> _LowRank | _Triangle:
    """For diag(d) + W P Wᵀ, where P may be singular."""
    size, rank = thin.shape[-2:]
    if size <= max(_DENSE_SIZE, 2 * rank):
        spread = _symmetrized(_matmul(_matmul(thin, middle), thin.mT))
        return _cholesky(_plus_diag(spread, diagonal), name)
    try:
        root = _cholesky(middle, name).matrix
    except ValueError:
        scale = _one_for_zero(np.sqrt(middle.diagonal(0, -2, -1)))[..., None]
        values, vectors = _eigh(middle / scale / scale.mT)
        root = scale * vectors * np.sqrt(values * (values > 0)).mT
    return _low_rank(diagonal, _matmul(thin, root), name)


def _whiten_rest(factor: _LowRank, right: Array, transposed: bool) -> Array:
    """F @ right or F.T @ right, where F.T @ F is the inverse of I + B Bᵀ."""
    first, second = (factor.shifted, factor.core) if transposed else (factor.core, factor.shifted)
    inner = _solve_lower(first, _matmul(factor.thin.mT, right))
    return right - _matmul(factor.thin, _solve_lower(second, inner, transposed=True))


def _whiten_low_rank(factor: _LowRank | _Triangle, right: Array, transposed: bool = False) -> Array:
    """F @ right or F.T @ right, where F.T @ F is the matrix's inverse."""
    if not isinstance(factor, _LowRank):
        return _solve_lower(factor, right, transposed)
    rank = factor.thin.shape[-1]
    if transposed:
        low = factor.scale * _whiten_rest(factor, right[..., rank:, :], True)
        top = right[..., :rank, :] - _matmul(factor.whitened, _matmul(factor.rest.mT, low))
        whole = _assemble([[_solve_lower(factor.head, top, transposed=True)], [low]])
        return _rows_at(whole, factor.order.argsort(-1))
    right = _rows_at(right, factor.order)
    top = _solve_lower(factor.head, right[..., :rank, :])
    low = right[..., rank:, :] - _matmul(factor.rest, _matmul(factor.whitened.mT, top))
    return _assemble([[top], [_whiten_rest(factor, factor.scale * low, False)]])


def _low_rank_logdet(factor: _LowRank | _Triangle) -> Array:
    if not isinstance(factor, _LowRank):
        return _logdet(factor)
    of_diagonal: Array = -2 * np.log(factor.scale).sum((-2, -1))
    return _logdet(factor.head) + _logdet(factor.core) + of_diagonal


def _low_rank_inverse(factor: _LowRank | _Triangle) -> Array:
    if not isinstance(factor, _LowRank):
        return _cholesky_inverse(factor)
    size, rank = factor.order.shape[-1], factor.thin.shape[-1]
    unit, back = _identity(rank, factor.thin), factor.order.argsort(-1)
    columns = _head_columns(factor, unit)
    side = factor.scale * _whiten_rest(factor, columns[..., rank:, :], True)
    inner = _gram(_solve_lower(factor.core, (factor.scale * factor.thin).mT))
    rest = _identity(size - rank, unit) * factor.scale**2 - inner
    return _rows_at(_rows_at(_assemble([[_gram(columns), side.mT], [side, rest]]), back).mT, back)


def _head_columns(factor: _LowRank, unit: Array) -> Array:
    """The columns of F that belong to the head."""
    top = _solve_lower(factor.head, unit)
    low = -factor.scale * _matmul(factor.rest, _matmul(factor.whitened.mT, top))
    return _assemble([[top], [_whiten_rest(factor, low, False)]])


def _inverse_diagonal(factor: _LowRank | _Triangle) -> Array:
    if not isinstance(factor, _LowRank):
        whitener = _solve_lower(factor, _identity(factor.matrix.shape[-1], factor.matrix))
        squares: Array = (whitener * whitener).sum(-2)
        return squares
    columns = _head_columns(factor, _identity(factor.thin.shape[-1], factor.thin))
    leverages = (_solve_lower(factor.core, factor.thin.mT) ** 2).sum(-2)[..., None]
    parts = [[(columns * columns).sum(-2)[..., None]], [(1 - leverages) * factor.scale**2]]
    return _rows_at(_assemble(parts), factor.order.argsort(-1))[..., 0]
