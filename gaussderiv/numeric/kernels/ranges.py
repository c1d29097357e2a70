"""Functions that stay within the range of float64."""

import numpy as np
from scipy import special
from scipy.linalg import blas

from gaussderiv.numeric.kernels.arguments import Array


def _norm(vector: Array) -> Array:
    """Rescales only where the squares have overflowed or underflowed."""
    if vector.ndim == 1 and 1e-280 < (square := blas.ddot(vector, vector)) < np.inf:
        length: Array = np.sqrt(square)
        return length
    length = np.asarray(np.sqrt(np.einsum("...i,...i->...", vector, vector)))
    if not (length.min(initial=1) > 1e-140 and length.max(initial=1) < np.inf):
        unsafe = ~((length > 1e-140) & (length < np.inf))
        shift = np.frexp(np.abs(rows := vector[unsafe]).max(-1))[1]
        length[unsafe] = np.ldexp(np.linalg.norm(np.ldexp(rows, -shift[:, None]), axis=-1), shift)
    return length[()]


def _divide_or_zero(vector: Array, length: Array) -> Array:
    unit: Array = vector / _one_for_zero(length)
    return unit


def _one_for_zero(length: Array) -> Array:
    guarded: Array = length + (length == 0)
    return guarded


def _gated(step: Array, value: Array) -> Array:
    """step * value, which is 0 where the step is, even if the value is not finite there."""
    product: Array = step * (value if np.isfinite(value).all() else np.where(step, value, 0))
    return product


def _other_products(vector: Array) -> Array:
    """prod(vector) / vector, without the division."""
    products = np.ones(vector.shape)
    products[..., 1:] = vector[..., :-1].cumprod(-1)
    products[..., :-1] *= vector[..., :0:-1].cumprod(-1)[..., ::-1]
    return products


def _other_sums(array: Array) -> Array:
    """sum(array) - array, without the subtraction."""
    zero, turned = np.zeros_like(array[..., :1]), np.flip(array, (-1,))
    before, after = (np.concatenate([zero, a[..., :-1]], -1).cumsum(-1) for a in (array, turned))
    total: Array = before + np.flip(after, (-1,))
    return total


def _log_sigmoid(score: Array) -> Array:
    """On long arrays, NumPy's own loops are several times as fast as SciPy's."""
    logarithm: Array
    if np.size(score) < 256:
        logarithm = special.log_expit(score)
    else:
        logarithm = np.minimum(score, 0) - np.log1p(np.exp(-np.abs(score)))
    return logarithm


def _logsumexp(array: Array, axis: int | tuple[int, ...]) -> Array:
    top = array.max(axis, keepdims=True)
    if not np.isfinite(top).all():
        return np.asarray(special.logsumexp(array, axis))
    shifted = array - top
    logarithm: Array = np.log(np.exp(shifted, out=shifted).sum(axis)) + top.squeeze(axis)
    return logarithm


def _log_abs(weight: Array) -> Array:
    with np.errstate(divide="ignore"):
        logarithm: Array = np.log(np.abs(weight))
    return logarithm


def _capped_exp(exponent: Array) -> Array:
    """Finite, so that a weight of 0 still makes it 0."""
    power: Array = np.exp(np.minimum(exponent, 709.0))
    return power


def _times_exp(weight: Array, exponent: Array) -> Array:
    """In two halves where the exponential overflows, since a small weight may make up for it."""
    if np.asarray(exponent).max(initial=0) < 709:
        product: Array = weight * np.exp(exponent)
        return product
    half = _capped_exp(exponent / 2)
    return weight * half * half


def _balance(matrix: Array, direction: Array) -> Array:
    """The power of 2 that brings the direction to the matrix's size, or to 1 if that is less."""
    wanted, found = (np.frexp(np.abs(m).max((-2, -1)))[1] for m in (matrix, direction))
    scale: Array = np.ldexp(1.0, np.clip(np.minimum(wanted, 0) - found, -1000, 1000))
    return scale
