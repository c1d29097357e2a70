"""Functions that stay within the range of float64."""

import numpy as np
from scipy import special
from scipy.linalg import blas

from gaussderiv.numeric.kernels.arguments import Array


def _norm(vector: Array) -> Array:
    """Rescales only where the squares have overflowed or underflowed."""
    if vector.ndim == 1:
        squares = blas.ddot(vector, vector)
        is_safe = 1e-280 < squares < np.inf
    else:
        squares = np.einsum("...i,...i->...", vector, vector)
        is_safe = squares.min(initial=1) > 1e-280 and squares.max(initial=1) < np.inf
    if is_safe:
        length: Array = np.sqrt(squares)
    else:
        shift = np.frexp(np.abs(vector).max(-1))[1]
        length = np.ldexp(np.linalg.norm(np.ldexp(vector, -shift[..., None]), axis=-1), shift)
    return length


def _divide_or_zero(vector: Array, length: Array) -> Array:
    unit: Array = vector / (length + (length == 0))
    return unit


def _log_sigmoid(score: Array) -> Array:
    """On long arrays, NumPy's own loops are several times as fast as SciPy's."""
    logarithm: Array
    if np.size(score) < 256:
        logarithm = special.log_expit(score)
    else:
        logarithm = np.minimum(score, 0) - np.log1p(np.exp(-np.abs(score)))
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
