"""Decompositions and functions of matrices. A vector comes as a column, and a scalar as 1×1."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from gaussderiv.numeric.kernels.arguments import Array, _checked, _eps, _finite, _without_autodiff


def _leading_signs(vectors: Array) -> Array:
    """Of each column's first entry that is clearly not 0."""
    is_clear = np.abs(vectors) > max(1e-6, 100 * _eps(vectors))
    is_first = is_clear & (is_clear.cumsum(-2) == 1)
    signs: Array = np.sign((vectors * is_first).sum(-2))[..., None, :]
    return signs


def _decomposable(matrix: Array, name: str) -> tuple[Array, Array]:
    """A matrix that LAPACK can take, and 0. Where a NaN could not be refused, it stands there."""
    is_finite = np.isfinite(checked := _finite(matrix, name))
    return np.where(is_finite, checked, 0), (0 * checked).sum((-2, -1))[..., None, None]


def _if_distinct(vectors: Array, values: Array) -> Array:
    """Autodiff divides by the gaps between the sorted values, and is wrong where one is tiny."""
    gaps, top = np.abs(values[..., 1:] - values[..., :-1]), np.amax(np.abs(values), -1)[..., None]
    is_close = (gaps <= _eps(values) ** 0.75 * top).any(-1)[..., None, None]
    return _without_autodiff(vectors, is_close)


def _separated(values: Array) -> Array:
    """They ascend, or descend if the first is the larger."""
    sizes, eps = np.abs(values), _eps(values)
    top = np.amax(sizes, -1)[..., None]
    least = eps**0.5 * np.where(sizes > eps**0.75 * top, sizes, top + (top == 0))
    lack = (least[..., 1:] - np.abs(values[..., 1:] - values[..., :-1])).clip(min=0)
    first, last = values[..., :1], values[..., -1:]
    shifts = np.concatenate([0 * first, lack.cumsum(-1)], -1)
    moved: Array = values + np.where(first > last, shifts[..., -1:] - shifts, shifts)
    return moved


def _eigh(matrix: Array) -> tuple[Array, Array]:
    """Of the symmetric part."""
    safe, spoiled = _decomposable(matrix / 2 + matrix.mT / 2, "a decomposed matrix")
    values, vectors = np.linalg.eigh(safe)
    return values[..., None] + spoiled, spoiled + _if_distinct(vectors, values) * _leading_signs(
        vectors
    )


def _svd(matrix: Array) -> tuple[Array, Array, Array]:
    safe, spoiled = _decomposable(matrix, "a decomposed matrix")
    left, values, right = np.linalg.svd(safe, full_matrices=False)
    signs = _if_distinct(_leading_signs(right.mT) + 0 * values[..., None, :], values) + spoiled
    return left * signs, values[..., None] + spoiled, right.mT * signs


def _pinv(matrix: Array) -> Array:
    """A singular value within rounding of 0 counts as 0."""
    safe, spoiled = _decomposable(matrix, "the matrix in pinv")
    inverse: Array = np.linalg.pinv(safe, rtol=max(matrix.shape[-2:]) * 4 * _eps(matrix)) + spoiled
    return inverse


def _eigenvalues(values: Array, may_vanish: Any = False) -> Array:
    """Refuses those that have no real logarithm or power."""
    rounding = values.shape[-2] * 4 * _eps(values) * np.amax(values, -2)[..., None]
    is_fine = (values > 0) | ((values >= -rounding) & may_vanish)
    fault = "the matrix in a logarithm, a root or a power is not positive definite"
    return _checked(values, is_fine, fault).clip(min=0)


def _eigen_logm(values: Array, vectors: Array) -> Array:
    logarithm: Array = vectors @ (np.log(_eigenvalues(values)) * vectors.mT)
    return logarithm


def _eigen_powm(values: Array, vectors: Array, exponent: Array) -> Array:
    half = _eigenvalues(values, exponent >= 0) ** (exponent / 2) * vectors.mT
    power: Array = half.mT @ half
    return power


def _exprel(exponent: Array) -> Array:
    """(exp(u) - 1) / u."""
    is_tiny = np.abs(exponent) < _eps(exponent)
    safe = np.where(is_tiny, 1, exponent)
    return np.where(is_tiny, 1 + exponent / 2, np.expm1(safe) / safe)


def _eigen_frechet(values: Array, vectors: Array, direction: Array, exponent: Array) -> Array:
    """The change of A^p / p, or for p = 0 of logm(A). Close eigenvalues do not cancel."""
    high, low = np.maximum(_eigenvalues(values), values.mT), np.minimum(values, values.mT)
    gap = np.log(low / high)
    slopes = high ** (exponent - 1) * _exprel(exponent * gap) / _exprel(gap)
    change: Array = vectors @ (slopes * (vectors.mT @ direction @ vectors)) @ vectors.mT
    return change


def _eigen_sylvester(a: Array, left: Array, b: Array, right: Array, constant: Array) -> Array:
    """From the eigenvalues and eigenvectors of A and of B."""
    is_fine = np.abs(a + b.mT) > 4 * _eps(a) * np.abs(a)
    sums = _checked(a + b.mT, is_fine, "the Sylvester equation is singular")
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


def _whole_powers(matrix: Array, counts: Array) -> Array:
    return _powm(matrix, counts)


def _p_norm(column: Array, order: Array) -> Array:
    """Scaled by the largest entry, so that no power overflows."""
    top = np.amax(np.abs(column), -2)[..., None]
    powers = (np.abs(column) / (top + (top == 0))) ** order
    length: Array = top * powers.sum(-2)[..., None] ** (1 / order)
    return length


def _hardmax(column: Array) -> Array:
    chosen: Array = 1.0 * (np.arange(column.shape[-2])[:, None] == column.argmax(-2, keepdims=True))
    return chosen
