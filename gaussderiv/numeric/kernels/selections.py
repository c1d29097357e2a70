"""Matrices of zeros and ones that move the entries of a vectorised matrix."""

import numpy as np

from gaussderiv.numeric.kernels.arguments import Array


def _commutation(rows: int, cols: int) -> Array:
    sources = np.arange(rows * cols).reshape(cols, rows).ravel("F")
    return np.asarray(sources[:, None] == np.arange(rows * cols), float)


def _duplication(size: int) -> Array:
    halves, places = np.arange(_triangle_size(size)), np.zeros((size, size), int)
    places[np.triu_indices(size)] = places.T[np.triu_indices(size)] = halves
    return np.asarray(places.reshape(-1, 1) == halves, float)


def _triangle_size(size: int) -> int:
    return size * (size + 1) // 2
