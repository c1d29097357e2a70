"""Matrices with one 1 in each row, held as the columns of those ones."""

from typing import Any

import numpy as np

from gaussderiv.numeric.kernels.arguments import Array, Indices


def _rows_at(matrix: Array, places: Any) -> Array:
    """Other rows for each matrix of a stack."""
    axes = max(matrix.ndim, places.ndim + 1)
    matrix, places = (a[(None,) * (axes - a.ndim)] for a in (matrix, places[..., None]))
    return np.take_along_axis(matrix, places, -2)


def _commutation(rows: int, cols: int) -> Indices:
    return np.arange(rows * cols).reshape(cols, rows).ravel("F")


def _duplication(size: int) -> Indices:
    places, upper = np.zeros((size, size), np.intp), np.triu_indices(size)
    places[upper] = places.T[upper] = np.arange(_triangle_size(size))
    return places.ravel()


def _added_at(array: Array, places: Indices, axis: int, count: int) -> Array:
    """The product with the transpose of such a matrix, if it has no empty column."""
    order = places.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(places[order], prepend=-1))
    return np.add.reduceat(array.take(order, axis), starts, axis)


def _triangle_size(size: int) -> int:
    return size * (size + 1) // 2
