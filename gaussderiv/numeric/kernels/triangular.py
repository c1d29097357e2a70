"""Cholesky factors and triangular solves."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from gaussderiv.numeric.kernels.arguments import _EPS, Array, _finite
from gaussderiv.numeric.kernels.products import _gram, _matmul, _matvec, _mirrored


class _Triangle:
    """A lower triangular matrix, or a stack of them. Its inverse is kept once it is needed."""

    __slots__ = ("inverse", "matrix")

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.inverse: Array | None = None


def _inverted(lower: _Triangle) -> Array:
    if lower.inverse is None:
        if lower.matrix.ndim == 2:
            lower.inverse = lapack.dtrtri(lower.matrix, 1)[0]
        else:
            # Forward substitution for the whole stack, with the stack's axes innermost.
            matrix = np.ascontiguousarray(np.moveaxis(lower.matrix, (-2, -1), (0, 1)))
            inverse = np.zeros_like(matrix)
            for i in range(len(matrix)):
                inverse[i, i] = 1 / matrix[i, i]
                row = np.einsum("k...,kj...->j...", matrix[i, :i], inverse[:i, :i])
                inverse[i, :i] = row * -inverse[i, i]
            lower.inverse = np.moveaxis(inverse, (0, 1), (-2, -1))
    assert lower.inverse is not None
    return lower.inverse


def _cholesky(matrix: Array, name: str) -> _Triangle:
    """Refuses a matrix that is singular within rounding, once it is scaled to a unit diagonal."""
    size, variances = matrix.shape[-1], matrix.diagonal(0, -2, -1)
    floor = 16 * size**0.5 * _EPS
    if matrix.ndim == 2:
        factor, failed = lapack.dpotrf(matrix.T if matrix.flags.c_contiguous else matrix, 1)
        if not failed:
            # The scaled matrix's least eigenvalue is above a third of its determinant.
            determinant = 1.0
            for pivot, variance in zip(factor.diagonal().tolist(), variances.tolist(), strict=True):
                determinant *= pivot * pivot / variance
            if determinant > 1e-9:
                return _Triangle(factor)
            if determinant >= 0:  # not NaN
                scaled = factor / np.sqrt(variances)[:, None]
                if lapack.dpocon(scaled, 1.0, "L")[0] > floor:
                    return _Triangle(factor)
    else:
        try:
            lower = _Triangle(np.linalg.cholesky(_finite(matrix, name)))
        except np.linalg.LinAlgError:
            pass
        else:
            inverse = _inverted(lower)
            if (np.einsum("...ij,...ij,...j->...", inverse, inverse, variances) * floor < 1).all():
                return lower
    _finite(matrix, name)
    raise ValueError(f"{name} is singular or not positive definite")


def _solve_lower(lower: _Triangle, right: Array, transposed: bool = False) -> Array:
    """inv(L) @ right, or inv(L).T @ right."""
    size = lower.matrix.shape[-1]
    result: Array
    if lower.matrix.ndim != 2 or right.ndim != 2:
        result = (_inverted(lower).mT if transposed else _inverted(lower)) @ right
    elif right.shape[1] <= 4 * size and lower.inverse is None and right.shape[1] < 256:
        result = blas.dtrsm(1.0, lower.matrix, right, lower=1, trans_a=transposed)
    elif size < 32:
        # With many columns, it is faster to invert the triangle once and multiply.
        result = _matmul(right.T, _inverted(lower) if transposed else _inverted(lower).T).T
    elif right.flags.f_contiguous:
        result = blas.dtrmm(1.0, _inverted(lower), right, lower=1, trans_a=transposed)
    else:
        result = blas.dtrmm(1.0, _inverted(lower), right.T, side=1, lower=1, trans_a=not transposed).T
    return result


def _whiten(lower: _Triangle, vector: Array, transposed: bool = False) -> Array:
    """The same for a vector, or a batch of them."""
    if lower.matrix.ndim != 2:
        return _matvec(_inverted(lower).mT if transposed else _inverted(lower), vector)
    if vector.ndim == 1:
        solved: Array = lapack.dtrtrs(lower.matrix, vector, 1, transposed)[0]
        return solved
    rows = vector.reshape(-1, vector.shape[-1])
    return _solve_lower(lower, rows.T, transposed).T.reshape(vector.shape)


def _log_pivots(lower: _Triangle) -> Array:
    """The logarithm of the triangle's determinant."""
    pivots = lower.matrix.diagonal(0, -2, -1)
    total: Array = np.float64(sum(map(math.log, pivots.tolist()))) if pivots.ndim == 1 else np.einsum("...i->...", np.log(pivots))  # type: ignore[assignment]
    return total


def _cholesky_inverse(lower: _Triangle) -> Array:
    """inv(L @ L.T)."""
    if lower.matrix.ndim != 2 or len(lower.matrix) < 32:
        return _gram(_inverted(lower))
    if lower.inverse is None:
        return _mirrored(lapack.dpotri(lower.matrix, 1)[0])
    return _mirrored(lapack.dlauum(lower.inverse, 1)[0])
