"""Decompositions and functions of matrices. A vector comes as a column, and a scalar as 1×1."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from gaussderiv.numeric.kernels.arguments import _EPS, Array, _finite


def _leading_signs(vectors: Array) -> Array:
    """Of each column's first entry that is clearly not 0."""
    first = (np.abs(vectors) > 1e-6).argmax(-2, keepdims=True)
    signs: Array = np.sign(np.take_along_axis(vectors, first, -2))
    return signs


def _eigh(matrix: Array) -> tuple[Array, Array]:
    """Of the symmetric part."""
    values, vectors = np.linalg.eigh(_finite(matrix / 2 + matrix.mT / 2, "a decomposed matrix"))
    return values[..., None], vectors * _leading_signs(vectors)


def _svd(matrix: Array) -> tuple[Array, Array, Array]:
    left, values, right = np.linalg.svd(_finite(matrix, "a decomposed matrix"), full_matrices=False)
    signs = _leading_signs(right.mT)
    return left * signs, values[..., None], right.mT * signs


def _pinv(matrix: Array) -> Array:
    """A singular value within rounding of 0 counts as 0."""
    cutoff = max(matrix.shape[-2:]) * 4 * _EPS
    return np.asarray(np.linalg.pinv(_finite(matrix, "the matrix in pinv"), cutoff), float)


def _eigenvalues(values: Array, may_vanish: ArrayLike = False) -> Array:
    """Refuses those that have no real logarithm or power."""
    rounding = values.shape[-2] * 4 * _EPS * values.max(-2, keepdims=True)
    if np.where(may_vanish, values < -rounding, values <= 0).any():
        raise ValueError("the matrix in a logarithm, a root or a power is not positive definite")
    return np.maximum(values, 0)


def _eigen_logm(values: Array, vectors: Array) -> Array:
    logarithm: Array = vectors @ (np.log(_eigenvalues(values)) * vectors.mT)
    return logarithm


def _eigen_powm(values: Array, vectors: Array, exponent: Array) -> Array:
    half = _eigenvalues(values, exponent >= 0) ** (exponent / 2) * vectors.mT
    power: Array = half.mT @ half
    return power


def _eigen_frechet(values: Array, vectors: Array, direction: Array, exponent: Array) -> Array:
    """The change of A^p / p, or for p = 0 of logm(A). Close eigenvalues do not cancel."""
    high, low = np.maximum(_eigenvalues(values), values.mT), np.minimum(values, values.mT)
    gap = np.log(low / high)
    slopes = high ** (exponent - 1) * special.exprel(exponent * gap) / special.exprel(gap)
    change: Array = vectors @ (slopes * (vectors.mT @ direction @ vectors)) @ vectors.mT
    return change


def _eigen_sylvester(a: Array, left: Array, b: Array, right: Array, constant: Array) -> Array:
    """From the eigenvalues and eigenvectors of A and of B."""
    sums = a + b.mT
    if (np.abs(sums) <= 4 * _EPS * np.abs(a)).any():
        raise ValueError("the Sylvester equation is singular")
    solution: Array = left @ (left.mT @ constant @ right / sums) @ right.mT
    return solution


def _sylvester(a: Array, b: Array, constant: Array) -> Array:
    each = np.vectorize(linalg.solve_sylvester, [float], signature="(m,m),(n,n),(m,n)->(m,n)")
    solution: Array = each(a, b, constant)
    return solution


def _principal(function: Callable[[Array], Array], matrix: Array) -> Array:
    """SciPy's function of each matrix, which is complex where an eigenvalue is negative."""
    each = np.vectorize(function, [complex], signature="(n,n)->(n,n)")
    value = each(_finite(matrix, "the matrix in a logarithm, a root or a power"))
    if not (np.abs(value.imag) <= 1e-8 * np.abs(value).max((-2, -1), keepdims=True)).all():
        raise ValueError("the matrix has no real principal logarithm, root or power")
    real: Array = _finite(value.real.copy(), "a matrix's logarithm, root or power")
    return real


def _logm(matrix: Array) -> Array:
    if not np.linalg.slogdet(matrix).sign.all():  # SciPy would only warn
        raise ValueError("the matrix in a logarithm is singular")
    return _principal(linalg.logm, matrix)


def _sqrtm(matrix: Array) -> Array:
    return _principal(linalg.sqrtm, matrix)


def _powm(matrix: Array, exponent: Array) -> Array:
    def raised(one: Array, power: float) -> Array:
        if power % 1 == 0:
            return np.linalg.matrix_power(one, int(power))
        return _principal(lambda a: linalg.fractional_matrix_power(a, power), one)

    each = np.vectorize(raised, [float], signature="(n,n),()->(n,n)")
    powers: Array = each(matrix, exponent[..., 0, 0])
    return powers


def _p_norm(column: Array, order: Array) -> Array:
    """Scaled by the largest entry, so that no power overflows."""
    top = np.abs(column).max(-2, keepdims=True)
    powers = (np.abs(column) / (top + (top == 0))) ** order
    length: Array = top * powers.sum(-2, keepdims=True) ** (1 / order)
    return length


def _hardmax(column: Array) -> Array:
    chosen: Array = 1.0 * (np.arange(column.shape[-2])[:, None] == column.argmax(-2, keepdims=True))
    return chosen
