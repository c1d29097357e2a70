"""Solves and determinants for square matrices with no structure."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from gaussderiv.numeric.kernels.arguments import _EPS, Array, Indices, _checked, _finite


class _LU(NamedTuple):
    """Of rows * matrix * cols: the LU factors, or for a stack the inverses."""

    matrix: Array
    factors: Array
    pivots: Indices | None
    rows: Array
    cols: Array


def _lu(matrix: Array, name: str) -> _LU:
    """Refuses a matrix that is singular within rounding, in any units for rows and columns."""
    magnitudes = np.abs(_finite(matrix, name))
    rows = np.ldexp(1.0, -np.frexp(magnitudes.max(-1, keepdims=True))[1])
    magnitudes *= rows
    cols = np.ldexp(1.0, -np.frexp(magnitudes.max(-2, keepdims=True))[1])
    scaled, floor = matrix * rows * cols, 4 * matrix.shape[-1] ** 0.5 * _EPS
    if matrix.ndim == 2:
        factors, pivots, failed = lapack.dgetrf(scaled)
        if not failed and lapack.dgecon(factors, 1.0)[0] > floor:
            return _LU(matrix, factors, pivots, rows, cols.mT)
    elif np.linalg.slogdet(scaled).sign.all():
        inverse = np.linalg.inv(scaled)
        if (np.abs(inverse).sum(-2) * floor < 1).all():
            return _LU(matrix, inverse, None, rows, cols.mT)
    raise ValueError(f"{name} is singular")


def _solve(lu: _LU, right: Array, transposed: bool = False) -> Array:
    """inv(A) @ right, or inv(A).T @ right."""
    before, after = (lu.cols, lu.rows) if transposed else (lu.rows, lu.cols)
    scaled = before * right
    if lu.pivots is None:
        return after * ((lu.factors.mT if transposed else lu.factors) @ scaled)
    columns = np.moveaxis(scaled, -2, 0)
    flat = columns.reshape(len(columns), -1)
    solved = lapack.dgetrs(lu.factors, lu.pivots, flat, transposed)[0] if flat.size else flat
    return after * np.moveaxis(solved.reshape(columns.shape), 0, -2)


def _slogdet(lu: _LU) -> tuple[Array, Array]:
    """The determinant's sign, and the logarithm of its magnitude."""
    if lu.pivots is None:
        return np.linalg.slogdet(lu.matrix)
    diagonal = lu.factors.diagonal()
    flips = np.count_nonzero(lu.pivots != np.arange(len(diagonal))) + np.count_nonzero(diagonal < 0)
    magnitude = np.log(np.abs(diagonal)).sum() - np.log(lu.rows).sum() - np.log(lu.cols).sum()
    return np.array((-1.0) ** flips), magnitude


def _adjugate(matrix: Array, right: Array) -> Array:
    """det(A) inv(A) @ right. Where A is singular, it comes from the singular values."""
    try:
        lu = _lu(matrix, "")
    except ValueError:
        u, values, vt = np.linalg.svd(_finite(matrix, "the matrix in a determinant"))
        others = np.where(np.eye(values.shape[-1], dtype=bool), 1.0, values[..., None, :]).prod(-1)
        others *= np.sign(np.linalg.det(u @ vt))[..., None]
        product: Array = (vt.mT * others[..., None, :]) @ (u.mT @ right)
        return product
    sign, logarithm = _slogdet(lu)
    root = np.exp(logarithm / 2)[..., None, None]  # the determinant alone may be out of range
    scale: Array = sign[..., None, None] * root
    return scale * _solve(lu, right * root)


def _reciprocals(diagonal: Array, name: str) -> Array:
    return 1 / _checked(diagonal, _finite(diagonal, name) != 0, f"{name} is singular")
