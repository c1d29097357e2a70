"""Cholesky factors and triangular solves."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from gaussderiv.numeric.kernels.arguments import _EPS, Array, _finite
from gaussderiv.numeric.kernels.products import _gram, _matvec, _mirrored

# Scaled to a unit diagonal, a matrix's least eigenvalue is above a third of its determinant.
_SAFE_DETERMINANT = 1e-12


class _Triangle:
    """A lower triangular matrix, or a stack of them. Its inverse is kept once it is needed."""

    __slots__ = ("inverse", "matrix")

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.inverse: Array | None = None


def _invert_by_halves(lower: Array, inverse: Array) -> None:
    """Faster than LAPACK's trtri on the whole, since the work goes to matrix products."""
    half = len(lower) // 2
    if half < 32:
        inverse[...] = lapack.dtrtri(lower, 1)[0]
        return
    first, second = inverse[:half, :half], inverse[half:, half:]
    _invert_by_halves(lower[:half, :half], first)
    _invert_by_halves(lower[half:, half:], second)
    corner = blas.dtrmm(-1.0, first, lower[half:, :half], side=1, lower=1)
    inverse[half:, :half] = blas.dtrmm(1.0, second, corner, lower=1, overwrite_b=1)


def _inverted(lower: _Triangle) -> Array:
    if lower.inverse is None:
        matrix = lower.matrix
        inverse = np.zeros(matrix.shape, order="F")
        if matrix.ndim == 2:
            _invert_by_halves(matrix, inverse)
        elif matrix.shape[-1] > 32:  # one at a time, each stored by columns
            inverse = np.zeros(matrix.shape).mT
            for place in np.ndindex(matrix.shape[:-2]):
                _invert_by_halves(matrix[place], inverse[place])
        else:
            matrix = np.asfortranarray(matrix)  # the stack's axes innermost
            for i in range(matrix.shape[-1]):
                pivot = inverse[..., i, i] = 1 / matrix[..., i, i]
                row = np.einsum("...k,...kj->...j", matrix[..., i, :i], inverse[..., :i, :i])
                inverse[..., i, :i] = row * -pivot[..., None]
        lower.inverse = inverse
    return lower.inverse


def _is_regular(factor: Array, variances: Array) -> bool:
    """Whether the matrix, scaled to a unit diagonal, has no eigenvalue within rounding of 0."""
    determinant = 1.0
    for pivot, variance in zip(factor.diagonal().tolist(), variances.tolist(), strict=True):
        determinant *= pivot * pivot / variance if variance > 0 else math.nan
    if not determinant <= _SAFE_DETERMINANT:
        return determinant > 0  # not NaN
    scale, probe = np.sqrt(variances), np.cos(np.arange(1, len(factor) + 1) ** 2)
    for _ in range(2):  # inverse iteration
        half = blas.dtrsv(factor, scale * probe / blas.dnrm2(probe), lower=1)
        probe = scale * blas.dtrsv(factor, half, lower=1, trans=1)
    return bool(blas.dnrm2(probe) * 16 * len(factor) ** 0.5 * _EPS < 1)


def _stack_of_factors(matrices: Array) -> Array | None:
    size = matrices.shape[-1]
    if size > 8:
        try:
            return np.asarray(np.linalg.cholesky(matrices), dtype=np.float64)
        except np.linalg.LinAlgError:
            return None
    # For small matrices, one pass over the whole stack for each column is faster.
    factors = np.array(matrices, order="F")
    with np.errstate(all="ignore"):
        for j in range(size):
            column = factors[..., j:, j]
            column -= np.einsum("...ik,...k->...i", factors[..., j:, :j], factors[..., j, :j])
            column /= np.sqrt(column[..., :1])
            factors[..., :j, j] = 0
    return factors


def _cholesky(matrix: Array, name: str) -> _Triangle:
    variances = matrix.diagonal(0, -2, -1)
    if matrix.ndim == 2:
        factor, failed = lapack.dpotrf(matrix.T if matrix.flags.c_contiguous else matrix, 1)
        if not failed and _is_regular(factor, variances):
            return _Triangle(factor)
    elif (factors := _stack_of_factors(matrix)) is not None:
        with np.errstate(all="ignore"):
            shares = np.divide(factors.diagonal(0, -2, -1) ** 2, variances, order="F")
        doubtful = ~(shares.prod(-1) > _SAFE_DETERMINANT)
        if all(map(_is_regular, factors[doubtful], variances[doubtful])):
            return _Triangle(factors)
    _finite(matrix, name)
    raise ValueError(f"{name} is singular or not positive definite")


def _solve_lower(
    lower: _Triangle, right: Array, transposed: bool = False, reuse: bool = False
) -> Array:
    """inv(L) @ right, or inv(L).T @ right. With `reuse`, the result may overwrite `right`."""
    result: Array
    if lower.matrix.ndim != 2 or right.ndim != 2:
        return (_inverted(lower).mT if transposed else _inverted(lower)) @ right
    if right.shape[1] < 256 and lower.inverse is None:
        result = blas.dtrsm(1.0, lower.matrix, right, 0, 1, transposed, 0, reuse)
        return result
    # With many columns, it is faster to invert the triangle once and multiply.
    inverse = _inverted(lower)
    if right.flags.f_contiguous and len(right) <= 32:
        result = (inverse.T if transposed else inverse) @ right
    elif right.flags.f_contiguous:
        result = blas.dtrmm(1.0, inverse, right, 0, 1, transposed, 0, reuse)
    else:
        result = blas.dtrmm(1.0, inverse, right.T, 1, 1, not transposed, 0, reuse).T
    return result


def _whiten(
    lower: _Triangle, vector: Array, transposed: bool = False, reuse: bool = False
) -> Array:
    """The same for a vector, or a batch of them."""
    matrix, size = lower.matrix, vector.shape[-1]
    solved: Array
    if matrix.ndim == 2 and vector.ndim == 1:
        solved = lapack.dtrtrs(matrix, vector, 1, transposed)[0]
    elif matrix.ndim == 2:
        rows = vector.reshape(-1, size)
        solved = _solve_lower(lower, rows.T, transposed, reuse).T.reshape(vector.shape)
    elif transposed or vector.shape != matrix.shape[:-1]:
        solved = _matvec(_inverted(lower).mT if transposed else _inverted(lower), vector)
    else:
        solved = np.array(vector, order="F" if matrix.flags.f_contiguous else "C")
        for i in range(size):
            solved[..., i] -= np.einsum("...k,...k->...", matrix[..., i, :i], solved[..., :i])
            solved[..., i] /= matrix[..., i, i]
    return solved


def _logdet(lower: _Triangle) -> Array:
    """log det(L @ L.T)."""
    pivots = lower.matrix.diagonal(0, -2, -1)
    total: Array
    if pivots.ndim == 1:
        total = np.float64(2 * sum(map(math.log, pivots.tolist())))  # type: ignore[assignment]
    else:
        total = 2 * np.log(pivots, order="F").sum(-1)
    return total


def _cholesky_inverse(lower: _Triangle) -> Array:
    """inv(L @ L.T)."""
    inverse = _inverted(lower)
    if inverse.ndim != 2 or len(inverse) < 256:
        return _gram(inverse)
    return _mirrored(lapack.dlauum(inverse, 1)[0])
