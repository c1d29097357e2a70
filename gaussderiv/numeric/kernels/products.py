"""Products. Large ones go to SciPy's BLAS, which shares its threads with the factorisations."""

import math

import numpy as np
from scipy.linalg import blas

from gaussderiv.numeric.kernels.arguments import Array

_LARGE = 4096  # entries; below it, choosing a faster routine costs more than it saves
_NARROW = 16  # many rows this short are faster when stored column by column


def _minus(left: Array, right: Array) -> Array:
    """left - right, laid out for speed."""
    if left.ndim > 2 or right.ndim > 2:  # the longest axis goes innermost
        shape = np.broadcast(left, right).shape
        if shape[-1] <= _NARROW and math.prod(shape) >= _LARGE:
            order = np.argsort(shape)
            out = np.empty(sorted(shape)).transpose(order.argsort())
            return np.subtract(np.asfortranarray(left), np.asfortranarray(right), out=out)
    if left.size < _LARGE and right.size < _LARGE:
        return left - right
    if left.ndim == 2 and right.shape == left.shape[1:] and left.flags.c_contiguous:
        rows = math.gcd(len(left), 64)  # that many rows at once, for a longer inner loop
        if rows > 8 and 4 < len(right) <= 256:
            joined = left.reshape(len(left) // rows, -1)
            return (joined - right[None].repeat(rows, 0).ravel()).reshape(left.shape)
    return np.subtract(left, right, order="F" if left.shape[-1] <= _NARROW else "K")


def _matmul(left: Array, right: Array) -> Array:
    if left.ndim != 2 or right.ndim != 2:
        return left @ right
    if left.size < _LARGE and right.size < _LARGE:
        small: Array = left.dot(right)
        return small
    # BLAS reads columns, so a matrix stored by rows is passed as its transpose.
    by_rows = right.shape[1] > _NARROW
    left, right = (right.T, left.T) if by_rows else (left, right)
    flip_left, flip_right = not left.flags.f_contiguous, not right.flags.f_contiguous
    a, b = left.T if flip_left else left, right.T if flip_right else right
    product: Array = blas.dgemm(1.0, a, b, trans_a=flip_left, trans_b=flip_right)
    return product.T if by_rows else product


def _three_product(left: Array, middle: Array, right: Array) -> Array:
    (m, n), (p, q) = left.shape[-2:], right.shape[-2:]
    if m * p * (n + q) < n * q * (m + p):
        return _matmul(_matmul(left, middle), right)
    return _matmul(left, _matmul(middle, right))


def _matvec(matrix: Array, vector: Array) -> Array:
    product: Array
    if matrix.ndim == vector.ndim == 3:  # each matrix takes its vectors at once
        product = (matrix @ vector.transpose(1, 2, 0)).transpose(2, 0, 1)
    elif matrix.ndim != 2:
        product = np.einsum("...ij,...j->...i", matrix, vector)
    elif vector.ndim != 1:
        rows = _matmul(vector.reshape(math.prod(vector.shape[:-1]), vector.shape[-1]), matrix.T)
        product = rows.reshape(*vector.shape[:-1], len(matrix))
    elif matrix.size < _LARGE:
        product = matrix.dot(vector)
    else:
        flip = not matrix.flags.f_contiguous
        product = blas.dgemv(1.0, matrix.T if flip else matrix, vector, trans=flip)
    return product


def _dot(left: Array, right: Array) -> Array:
    if left.ndim == right.ndim == 1 and left.size < _LARGE:
        product: Array = left.dot(right)
    elif left.ndim > 2 and left.shape[-2] == 1 and right.ndim == 2:  # of all pairs
        product = _matvec(right, left[..., 0, :])
    elif right.ndim > 2 and right.shape[-2] == 1 and left.ndim == 2:
        product = _matvec(left, right[..., 0, :])
    elif left.strides[-1] == right.strides[-1] == 8 and left.shape[-1] < _LARGE:
        product = np.vecdot(left, right)
    else:
        product = np.einsum("...i,...i->...", left, right)
    return product


def _total(rows: Array) -> Array:
    """The sum of a matrix's rows."""
    return _matvec(rows.mT, np.ones(rows.shape[-2]))


def _inner(left: Array, right: Array) -> Array:
    """tr(left.T @ right), without the product."""
    product: Array = np.einsum("...ij,...ij->...", left, right)
    return product


def _mirrored(lower: Array) -> Array:
    """Fills in, tile by tile, the upper triangle of a matrix of our own that has zeros there."""
    size, tile = len(lower), 128
    for start in range(0, size, tile):
        stop = start + tile
        corner = lower[start:stop, start:stop]
        diagonal = corner.diagonal().copy()
        corner += corner.T
        np.fill_diagonal(corner, diagonal)
        lower[start:stop, stop:] = lower[stop:, start:stop].T
    return lower.T  # the same matrix, stored by rows


def _gram(matrix: Array) -> Array:
    """matrix.T @ matrix, exactly symmetric."""
    if matrix.ndim != 2 or matrix.size < _LARGE:
        return matrix.mT @ matrix
    if matrix.shape[1] < 32:
        return _symmetrized(_matmul(matrix.T, matrix))
    flip = not matrix.flags.f_contiguous
    return _mirrored(blas.dsyrk(1.0, matrix.T if flip else matrix, trans=not flip, lower=1))


def _symmetrized(matrix: Array) -> Array:
    """Removes the asymmetry that rounding leaves."""
    total: Array = matrix + matrix.mT
    total *= 0.5
    return total


def _identity(size: int, like: Array) -> Array:
    return np.eye(size)


def _diag(vector: Array) -> Array:
    size = vector.shape[-1]
    matrix = np.zeros((*vector.shape, size))
    matrix[..., range(size), range(size)] = vector
    return matrix


def _plus_diag(matrix: Array, diagonal: Array) -> Array:
    """matrix + diag(diagonal). A diagonal of length 1 stands for a multiple of the identity."""
    shape = np.broadcast_shapes(matrix.shape, (*diagonal.shape, 1)) if diagonal.ndim > 1 else None
    total = np.array(matrix if shape is None else np.broadcast_to(matrix, shape), order="C")
    total.reshape(*total.shape[:-2], total.shape[-1] ** 2)[..., :: total.shape[-1] + 1] += diagonal
    return total


def _kron(left: Array, right: Array) -> Array:
    product = left[..., :, None, :, None] * right[..., None, :, None, :]
    *batch, m, p, n, q = product.shape
    return product.reshape(*batch, m * p, n * q)


def _vec(matrix: Array) -> Array:
    return matrix.mT.reshape(*matrix.shape[:-2], matrix.shape[-2] * matrix.shape[-1])


def _unvec(vector: Array, rows: int, cols: int) -> Array:
    return vector.reshape(*vector.shape[:-1], cols, rows).mT


def _kron_times(left: Array, right: Array, matrix: Array) -> Array:
    """kron(left, right) @ matrix, without the Kronecker product."""
    columns = _unvec(matrix.mT, right.shape[-1], left.shape[-1])
    return _vec(right[..., None, :, :] @ columns @ left.mT[..., None, :, :]).mT


def _assemble(grid: list[list[Array]]) -> Array:
    batch = np.broadcast_shapes(*[cell.shape[:-2] for row in grid for cell in row])
    cells = [[np.broadcast_to(cell, batch + cell.shape[-2:]) for cell in row] for row in grid]
    return np.concatenate([np.concatenate(row, -1) for row in cells], -2)
