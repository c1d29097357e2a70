"""Products, factorisations and solves."""

from typing import Any, NamedTuple

import jax.numpy as xp

from gaussderiv.numeric.kernels.traced.arguments import _checked, _eps, _identity
from gaussderiv.numeric.kernels.traced.for_jax import (
    Array,
    _add_rows,
    _answer,
    _constant,
    _gather,
    _gesv,
    _inv,
    _like,
    _potrf,
    _potri,
    _trsm,
)
from gaussderiv.numeric.kernels.traced.portable import _decomposable, _finite, _symmetrized

_SMALL = 48  # below this, halving a triangle saves less than its calls cost


class _Triangle(NamedTuple):
    """A lower triangular matrix, or a stack of them."""

    matrix: Array


class _LU(NamedTuple):
    """A matrix that is regular, with the scales for its rows and its columns."""

    matrix: Array
    rows: Array
    cols: Array


def _matmul(left: Array, right: Array) -> Array:
    return left @ right


def _matvec(matrix: Array, vector: Array) -> Array:
    return vector @ matrix.mT if matrix.ndim == 2 else xp.einsum("...ij,...j->...i", matrix, vector)


def _dot(left: Array, right: Array) -> Array:
    if left.shape == right.shape:
        return (left * right).sum(-1)
    return xp.einsum("...i,...i->...", left, right)


def _gram(matrix: Array) -> Array:
    square: Array = _symmetrized(matrix.mT @ matrix)
    return square


def _diag(vector: Array) -> Array:
    return xp.where(_identity(vector.shape[-1], vector) > 0, vector[..., None], 0)


def _plus_diag(matrix: Array, diagonal: Array) -> Array:
    """matrix + diag(diagonal). A diagonal of length 1 stands for a multiple of the identity."""
    return matrix + xp.where(_identity(matrix.shape[-1], matrix) > 0, diagonal[..., None], 0)


def _take(array: Array, places: Any, axis: int) -> Array:
    chosen = places if isinstance(places, int) else xp.asarray(places)
    return array[(..., chosen, *[slice(None)] * (-axis - 1))]


def _rows_at(matrix: Array, places: Array) -> Array:
    """Other rows for each matrix of a stack."""
    axes = max(matrix.ndim, places.ndim + 1)
    matrix, places = matrix[(None,) * (axes - matrix.ndim)], places[..., None]
    return _gather(matrix, places[(None,) * (axes - places.ndim)])


def _commutation(rows: int, cols: int) -> Array:
    return xp.arange(rows * cols).reshape(cols, rows).mT.reshape(-1)


def _duplication(size: int) -> Array:
    places = xp.arange(size)
    low, high = xp.minimum(places[:, None], places), xp.maximum(places[:, None], places)
    return (low * (2 * size - low - 1) // 2 + high).reshape(-1)


def _added_at(array: Array, places: Array, axis: int, count: int) -> Array:
    """The sums of the entries that the places send to each of 0 ... count - 1."""
    return xp.moveaxis(_add_rows(xp.moveaxis(array, axis, 0), places, count), 0, axis)


def _solve_lower(lower: _Triangle, right: Array, transposed: bool = False) -> Array:
    """inv(L) @ right, or inv(L).T @ right."""
    matrix = lower.matrix
    if matrix.ndim == 2 and right.ndim > 2:  # one solve for the whole batch
        rows = right.mT.reshape(-1, matrix.shape[-1])
        return _trsm(matrix, rows.mT, transposed).mT.reshape(right.mT.shape).mT
    if matrix.shape[:-2] != right.shape[:-2]:
        batch = xp.broadcast_shapes(matrix.shape[:-2], right.shape[:-2])
        matrix, right = (xp.broadcast_to(a, (*batch, *a.shape[-2:])) for a in (matrix, right))
    return _trsm(matrix, right, transposed)


def _whiten(lower: _Triangle, vector: Array, transposed: bool = False) -> Array:
    """The same for a vector, or a batch of them."""
    return _solve_lower(lower, vector[..., None], transposed)[..., 0]


def _inverted(lower: _Triangle) -> Array:
    """By halves, so that the work goes to matrix products and none to the zeros."""
    matrix, half = lower.matrix, lower.matrix.shape[-1] // 2
    if half < _SMALL:
        return _solve_lower(lower, _identity(matrix.shape[-1], matrix))
    first = _inverted(_Triangle(matrix[..., :half, :half]))
    second = _inverted(_Triangle(matrix[..., half:, half:]))
    corner = -(second @ (matrix[..., half:, :half] @ first))
    top = xp.concatenate([first, xp.zeros_like(corner.mT)], -1)
    return xp.concatenate([top, xp.concatenate([corner, second], -1)], -2)


def _gram_of_triangle(lower: Array) -> Array:
    half = lower.shape[-1] // 2
    if half < _SMALL:
        return _gram(lower)
    corner, second = lower[..., half:, :half], lower[..., half:, half:]
    first, side = _gram_of_triangle(lower[..., :half, :half]) + _gram(corner), second.mT @ corner
    top = xp.concatenate([first, side.mT], -1)
    return xp.concatenate([top, xp.concatenate([side, _gram_of_triangle(second)], -1)], -2)


def _cholesky_inverse(lower: _Triangle) -> Array:
    """inv(L @ L.T)."""
    inverse = _potri(lower.matrix)
    return _gram_of_triangle(_inverted(lower)) if inverse is None else inverse


def _logdet(lower: _Triangle) -> Array:
    """log det(L @ L.T)."""
    return 2 * xp.log(lower.matrix.diagonal(0, -2, -1)).sum(-1)


def _cholesky(matrix: Array, name: str) -> _Triangle:
    """Scaled to a unit diagonal, the matrix may have no eigenvalue within rounding of 0."""
    factor, size = _potrf(matrix), matrix.shape[-1]
    lower, scale = _Triangle(_constant(factor)), xp.sqrt(_constant(matrix).diagonal(0, -2, -1))
    floor = 16 * size**0.5 * _eps(matrix)
    # The least eigenvalue is above a third of the determinant.
    if _answer((((lower.matrix.diagonal(0, -2, -1) / scale) ** 2).prod(-1) > 3 * floor).all()):
        return _Triangle(factor)
    probe = xp.cos(xp.arange(1, size + 1, **_like(matrix)) ** 2)
    for _ in range(2):  # inverse iteration
        probe = probe / xp.sqrt((probe * probe).sum(-1))[..., None]
        probe = scale * _whiten(lower, _whiten(lower, scale * probe), transposed=True)
    is_fine = xp.sqrt((probe * probe).sum(-1)) * floor < 1
    if _answer(is_fine.all()) is False:
        _finite(matrix, name)
    return _Triangle(_checked(factor, is_fine, f"{name} is singular or not positive definite"))


def _power_of_two(magnitude: Array) -> Array:
    """One that is close to the magnitude, or 1 for 0."""
    magnitude = _constant(magnitude)
    return 2 ** xp.round(xp.log2(magnitude + (magnitude == 0)))


def _lu(matrix: Array, name: str) -> _LU:
    """Refuses a matrix that is singular within rounding, in any units for rows and columns."""
    magnitudes = xp.abs(_finite(matrix, name))
    rows = 1 / _power_of_two(xp.amax(magnitudes, -1))[..., None]
    cols = 1 / _power_of_two(xp.amax(magnitudes * rows, -2))[..., None]
    inverse = _inv(_constant(matrix) * rows * cols.mT)
    is_fine = xp.abs(inverse).sum(-2) * 4 * matrix.shape[-1] ** 0.5 * _eps(matrix) < 1
    return _LU(_checked(matrix, is_fine, f"{name} is singular"), rows, cols)


def _solve(lu: _LU, right: Array, transposed: bool = False) -> Array:
    """inv(A) @ right, or inv(A).T @ right."""
    matrix = lu.matrix * lu.rows * lu.cols.mT
    before, after = (lu.cols, lu.rows) if transposed else (lu.rows, lu.cols)
    matrix, right = matrix.mT if transposed else matrix, before * right
    if matrix.ndim == 2 and right.ndim > 2:  # one solve for the whole batch
        rows = right.mT.reshape(-1, matrix.shape[-1])
        return after * _gesv(matrix, rows.mT).mT.reshape(right.mT.shape).mT
    return after * _gesv(matrix, right)


def _slogdet(lu: _LU) -> Any:
    return xp.linalg.slogdet(lu.matrix)


def _adjugate(matrix: Array, right: Array) -> Array:
    """det(A) inv(A) @ right. Where A is singular, it comes from the singular values."""
    safe, spoiled = _decomposable(matrix, "the matrix in a determinant")
    unit = _identity(matrix.shape[-1], matrix)
    is_regular = xp.isfinite(_inv(_constant(safe))).all(-1).all(-1)[..., None, None]
    regular = xp.where(is_regular, safe, unit)
    sign, logarithm = xp.linalg.slogdet(regular)
    root = xp.exp(logarithm / 2)[..., None, None]  # the determinant alone may be out of range
    adjugate = sign[..., None, None] * root * _inv(regular) * root
    if not _answer(is_regular.all()):
        distinct = unit * xp.arange(1, matrix.shape[-1] + 1, **_like(matrix))
        u, values, vt = xp.linalg.svd(xp.where(is_regular, distinct, safe))
        others = xp.where(unit > 0, 1, values[..., None, :]).prod(-1)
        others = others * xp.sign(xp.linalg.det(u @ vt))[..., None]
        adjugate = xp.where(is_regular, adjugate, (vt.mT * others[..., None, :]) @ u.mT)
    product: Array = (adjugate + spoiled) @ right
    return product
