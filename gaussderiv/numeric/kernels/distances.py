"""Distances between vectors. Each is taken from the differences, so no offset spoils it."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from gaussderiv.numeric.kernels.arguments import Array
from gaussderiv.numeric.kernels.products import _dot, _minus
from gaussderiv.numeric.kernels.ranges import _norm


def _squared_distance(left: Array, right: Array, *scales: Array) -> Array:
    """The sum of (left - right)**2 times the scales."""
    left, right = (right, left) if left.ndim == 2 else (left, right)
    is_of_all_pairs = right.ndim == 2 and left.shape[1:] == (1, right.shape[1])
    if is_of_all_pairs and all(
        s.shape == right.shape[1:] and 1e-30 < s.min() <= s.max() < 1e30 for s in scales
    ):
        squares: Array = cdist(
            left[:, 0], right, "sqeuclidean", w=math.prod(scales) if scales else None
        )
        return squares
    difference = _minus(left, right)
    return _dot(*[scales[k] * difference if scales[k:] else difference for k in range(2)])


def _distance(left: Array, right: Array, *scale: Array) -> Array:
    if max(np.abs(np.frexp(a)[1]).max(initial=0) for a in (left, right, *scale)) > 200:
        return _norm(math.prod(scale, start=left - right))  # a square may be out of range
    return np.sqrt(_squared_distance(left, right, *scale, *scale))
