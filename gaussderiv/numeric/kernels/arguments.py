"""Checks on a generated function's arguments. No tolerance depends on units."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import issymmetric, lapack

Array = NDArray[np.float64]
Shape = tuple[int | None, ...]
Indices = NDArray[np.intp]
_min = min  # for a function in which a symbol has that name
_FLOAT = np.dtype(np.float64)
_EPS = float(np.finfo(np.float64).eps)


def _is_masked(value: object) -> bool:
    if isinstance(value, list | tuple):
        return not {float, int}.issuperset(map(type, value)) and any(map(_is_masked, value))
    return isinstance(value, np.ma.MaskedArray) and bool(np.ma.is_masked(value))


def _array(value: ArrayLike, name: str, shape: Shape) -> Array:
    """The value in float64, with last axes of the given lengths; None is any length."""
    if type(value) is np.ndarray and value.dtype is _FLOAT:
        array: Array = value
    else:
        if _is_masked(value):
            raise ValueError(f"{name} has masked entries")
        try:
            array = np.asarray(value).astype(np.float64, casting="same_kind", copy=False)
        except (TypeError, ValueError):
            raise ValueError(f"{name} is not an array of real numbers") from None
    return array if array.shape[-len(shape) :] == shape else _fitted(array, name, shape)


def _fitted(array: Array, name: str, shape: Shape) -> Array:
    if not shape:
        return array
    found = array.shape[-len(shape) :] if array.ndim else (1,) * len(shape)
    fits = len(found) == len(shape)
    for length, wanted in zip(found, shape, strict=False):
        fits = fits and length > 0 and wanted in (None, length)
    if not fits:
        axes = ", ".join(["...", *(str(length or "any") for length in shape)])
        given = tuple(array.shape)
        raise ValueError(f"{name} must have shape ({axes}) and not be empty, not {given}")
    return array if array.ndim else array.reshape(found)


def _square(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _array(value, name, shape)
    if array.shape[-1] != array.shape[-2]:
        raise ValueError(f"{name} must be square, not of shape {tuple(array.shape)}")
    return array


def _checked(array: Array, is_fine: NDArray[np.bool], fault: str) -> Array:
    if not is_fine.all():
        raise ValueError(fault)
    return array


def _without_autodiff(array: Array, where: NDArray[np.bool]) -> Array:
    return array


def _eps(array: Array) -> float:
    return _EPS


def _finite(array: Array, name: str) -> Array:
    return _checked(array, np.isfinite(array), f"{name} has a NaN or an infinite entry")


def _symmetric(value: ArrayLike, name: str, shape: Shape) -> Array:
    """A matrix that is symmetric up to rounding is made exactly so; any other is refused."""
    array = _square(value, name, shape)
    if array.size <= 256:
        is_exact = array.tobytes() == array.mT.tobytes()
    else:
        is_exact = issymmetric(array) if array.ndim == 2 else np.array_equal(array, array.mT)
    if is_exact:
        return array
    given = np.asarray(value).dtype
    tolerance = max(_EPS, float(np.finfo(given).eps) if given.kind == "f" else 0.0) ** 0.5
    scale = np.sqrt(np.abs(_finite(array, name).diagonal(0, -2, -1)))
    mean: Array = array / 2 + array.mT / 2
    bound = np.maximum(scale[..., :, None] * scale[..., None, :], np.abs(mean))
    if (np.abs(array - mean) > tolerance * bound).any():
        raise ValueError(f"{name} is not symmetric")
    return mean


def _semidefinite(matrix: Array, name: str) -> None:
    """For a covariance that is never inverted, so may be singular."""
    if matrix.ndim == 2:
        lower, failed = lapack.dpotrf(matrix.T, 1, 0)
        if not failed and sum(lower.diagonal().tolist()) < np.inf:
            return
    variances = _finite(matrix, name).diagonal(0, -2, -1)
    scale = np.sqrt(np.where(variances > 0, variances, np.finfo(np.float64).tiny))
    with np.errstate(over="ignore"):
        scaled = np.clip(matrix / scale[..., :, None] / scale[..., None, :], -2, 2)
    try:
        np.linalg.cholesky(scaled + _EPS**0.5 * np.eye(matrix.shape[-1]))
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} is not positive semidefinite") from None


def _positive(value: ArrayLike, name: str, shape: Shape) -> Array:
    """0 is let through, since a weight can underflow to it."""
    array = _array(value, name, shape)
    if array.size and not array.min() >= 0:
        raise ValueError(f"{name} must be positive, and has a negative or NaN entry")
    return array


def _lower(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _finite(_square(value, name, shape), name)
    if np.triu(array, 1).any() or not (array.diagonal(0, -2, -1) > 0).all():
        raise ValueError(f"{name} must be lower triangular, with a positive diagonal")
    return array


def _diagonal(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _square(value, name, shape)
    if np.count_nonzero(array) != np.count_nonzero(array.diagonal(0, -2, -1)):
        raise ValueError(f"{name} must be a diagonal matrix")
    return array


def _orthogonal(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _square(value, name, shape)
    if not np.allclose(array @ array.mT, np.eye(array.shape[-1]), rtol=0, atol=1e-6):
        raise ValueError(f"{name} must be an orthogonal matrix")
    return array


def _whole(value: Any, name: str, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} on, not {value!r}")
    return int(value)


def _inside(position: int, name: str, size: int) -> None:
    if not 0 <= position < size:
        raise ValueError(f"{name} counts from 0, so must be from 0 to {size - 1}, not {position}")


def _batch(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The arguments' leading axes, broadcast together."""
    if not any(shapes.values()):
        return ()
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        found = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"the batch axes do not broadcast: {found}") from None


def _indices(chosen: ArrayLike | None, name: str, whole: int, count: int | None) -> Indices:
    """The indices of one block, from 0. By default they are the last `count`."""
    if chosen is None:
        if count is None or count >= whole:
            needed = "listed" if count is None else f"fewer than {whole}, not {count}"
            raise ValueError(f"the indices of the block, {name}, must be {needed}")
        return np.arange(whole - count, whole)
    array = np.atleast_1d(chosen)
    if array.ndim != 1 or array.dtype.kind not in "iu" or count not in (None, len(array)):
        raise ValueError(f"{name} must list {count or 'some'} whole numbers, not {chosen!r}")
    if array.min() < -whole or array.max() >= whole:
        raise ValueError(f"{name} has an index outside 0 ... {whole - 1}")
    return array.astype(np.intp) % whole


def _remaining(whole: int, name: str, *taken: Indices) -> Indices:
    """The indices that are in no other block."""
    uses = np.bincount(np.concatenate(taken), minlength=whole)
    if uses.max() > 1 or uses.all():
        raise ValueError(f"{name} must not repeat an index, and must leave at least one out")
    return np.flatnonzero(uses == 0)


def _fraction(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _array(value, name, shape)
    return _checked(array, (array >= 0) & (array <= 1), f"{name} must lie between 0 and 1")


def _probabilities(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _positive(value, name, shape)
    is_fine = np.abs(np.einsum("...k->...", array) - 1) <= max(1e-6, 100 * _eps(array))
    return _checked(array, is_fine, f"{name} must be probabilities that add up to 1")


def _count(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _array(value, name, shape)
    is_fine = (array >= 0) & (array == np.floor(array)) & np.isfinite(array)
    return _checked(array, is_fine, f"{name} must be counts: 0, 1, 2 and so on")


def _binary(value: ArrayLike, name: str, shape: Shape) -> Array:
    array = _array(value, name, shape)
    return _checked(array, (array == 0) | (array == 1), f"{name} must be 0 or 1")


def _labels(array: Array, name: str, count: int) -> Array:
    is_fine = (array >= 0) & (array < count) & (array == np.floor(array))
    return _checked(array, is_fine, f"{name} must be whole numbers from 0 to {count - 1}")
