"""Checks on the arguments. While a function is traced, a failed check leaves NaN instead."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import jax.numpy as xp

from gaussderiv.numeric.kernels.arguments import _is_masked
from gaussderiv.numeric.kernels.traced.for_jax import (
    Array,
    _answer,
    _constant,
    _derived,
    _float,
    _is_real,
    _like,
    _mean,
    _native,
    _potrf,
    _template,
)
from gaussderiv.numeric.kernels.traced.portable import Shape, _finite, _fitted, _square


def _alike(**arguments: Any) -> tuple[Array, ...]:
    """A number of the type to compute in, and then each argument in that type."""
    arrays: list[Array] = []
    numbers: list[Array] = []
    for name, value in arguments.items():
        if not isinstance(value, Array) and _is_masked(value):
            raise ValueError(f"{name} has masked entries")
        while isinstance(value, list | tuple) and value:
            value = value[0]
        if type(value) not in (int, float, list, tuple):
            (numbers if isinstance(value, Real) else arrays).append(_real(_native, value, name))
    like = _template(arrays or numbers)
    return like, *[_real(lambda a: _float(a, like), a, name) for name, a in arguments.items()]


def _cast(like: Any, /, **arrays: Any) -> tuple[Array, ...]:
    """The arrays in the type of the first."""
    one = _alike(data=like)[0]
    return tuple(_float(array, one) for array in arrays.values())


def _real(convert: Callable[[Any], Array], value: Any, name: str) -> Array:
    try:
        if _is_real(array := convert(value)):
            return array
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ValueError(f"{name} is not an array of real numbers")


def _eps(array: Array) -> float:
    return float(xp.finfo(array.dtype).eps)  # type: ignore[no-untyped-call]


def _checked(array: Array, is_fine: Array, fault: str) -> Array:
    answer = _answer(is_fine := is_fine.all())
    if answer is False:
        raise ValueError(fault)
    return array if answer else array * _float(xp.where(is_fine, 1, math.nan), array)


def _without_autodiff(array: Array, where: Array) -> Array:
    """The same values. Where autodiff would give a wrong number, it gives NaN."""
    return array + where * xp.sqrt(xp.where(where, (array - _constant(array)) ** 2, 1))


def _witness(factor: Any) -> Array:
    matrix: Array = getattr(factor, "core", factor).matrix
    return matrix


def _spoiled(results: Sequence[Array], *checked: Array) -> tuple[Array, ...]:
    """All NaN if a check has left NaN, even in a value that a result does not use."""
    firsts = [xp.isnan(array[(slice(1),) * array.ndim]).any() for array in checked]
    is_fine = ~xp.stack(firsts).any()
    return tuple(_checked(result, is_fine, "an argument has a NaN") for result in results)


def _array(value: Array, name: str, shape: Shape) -> Array:
    array: Array = _fitted(value, name, shape)
    return array


def _symmetric(value: Array, name: str, shape: Shape) -> Array:
    """A matrix that is symmetric up to rounding is made exactly so; any other is refused."""
    square = _square(value, name, shape)
    array, mean = _constant(square), _mean(square, square.mT)
    if _answer((array == _constant(mean)).all()):
        return mean
    scale, middle = xp.sqrt(xp.abs(array.diagonal(0, -2, -1))), _constant(mean)
    bound = xp.maximum(scale[..., :, None] * scale[..., None, :], xp.abs(middle))
    is_close = xp.abs(array - middle) <= _eps(array) ** 0.5 * bound
    return _checked(_finite(mean, name), is_close, f"{name} is not symmetric")


def _semidefinite(matrix: Array, name: str) -> Array:
    """For a covariance that is never inverted, so may be singular."""
    array, least = _constant(_finite(matrix, name)), xp.finfo(matrix.dtype).tiny  # type: ignore[no-untyped-call]
    scale = xp.sqrt(array.diagonal(0, -2, -1).clip(min=least))
    scaled = (array / scale[..., :, None] / scale[..., None, :]).clip(-2, 2)
    factor = _potrf(scaled + _eps(array) ** 0.5 * _identity(array.shape[-1], array))
    return _checked(array, factor.diagonal(0, -2, -1) > 0, f"{name} is not positive semidefinite")


def _identity(size: int, like: Array) -> Array:
    return xp.eye(size, **_like(like))


def _positive(value: Array, name: str, shape: Shape) -> Array:
    """0 is let through, since a weight can underflow to it."""
    array = _array(value, name, shape)
    return _checked(array, array >= 0, f"{name} must be positive, and has a negative or NaN entry")


def _lower(value: Array, name: str, shape: Shape) -> Array:
    array = _finite(_square(value, name, shape), name)
    is_fine = (xp.triu(array, 1) == 0).all() & (array.diagonal(0, -2, -1) > 0).all()
    fault = f"{name} must be lower triangular, with a positive diagonal"
    return _checked(xp.tril(array), is_fine, fault)


def _diagonal(value: Array, name: str, shape: Shape) -> Array:
    array = _square(value, name, shape)
    kept = xp.tril(xp.triu(array))
    return _checked(kept, array == kept, f"{name} must be a diagonal matrix")


def _orthogonal(value: Array, name: str, shape: Shape) -> Array:
    array = _square(value, name, shape)
    errors = xp.abs(array @ array.mT - _identity(array.shape[-1], array))
    is_fine = errors <= max(1e-6, 100 * _eps(array))
    return _checked(array, is_fine, f"{name} must be an orthogonal matrix")


def _batch(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The arguments' leading axes, broadcast together."""
    if not any(len(shape) for shape in shapes.values()):
        return ()
    try:
        return tuple(xp.broadcast_shapes(*shapes.values()))
    except (ValueError, RuntimeError):
        found = ", ".join(f"{name} {tuple(shape)}" for name, shape in shapes.items() if shape)
        raise ValueError(f"the batch axes do not broadcast: {found}") from None


def _indices(chosen: Any, name: str, whole: int, count: int | None) -> list[int]:
    """The indices of one block, from 0. By default they are the last `count`."""
    if chosen is None:
        if count is None or count >= whole:
            needed = "listed" if count is None else f"fewer than {whole}, not {count}"
            raise ValueError(f"the indices of the block, {name}, must be {needed}")
        return list(range(whole - count, whole))
    listed = chosen.tolist() if hasattr(chosen, "tolist") else chosen
    listed = [listed] if isinstance(listed, int | float) else list(listed)
    are_whole = all(isinstance(k, Integral) and not isinstance(k, bool) for k in listed)
    if not are_whole or not listed or count not in (None, len(listed)):
        raise ValueError(f"{name} must list {count or 'some'} whole numbers, not {chosen!r}")
    if min(listed) < -whole or max(listed) >= whole:
        raise ValueError(f"{name} has an index outside 0 ... {whole - 1}")
    return [int(k) % whole for k in listed]


def _remaining(whole: int, name: str, *taken: list[int]) -> list[int]:
    """The indices that are in no other block."""
    used = {k for block in taken for k in block}
    if len(used) != sum(len(block) for block in taken) or len(used) == whole:
        raise ValueError(f"{name} must not repeat an index, and must leave at least one out")
    return [k for k in range(whole) if k not in used]


def _with_gradients(
    value: Array,
    variables: Sequence[tuple[Array, int]],
    others: Sequence[Array],
    gradients: Callable[..., Sequence[Array]],
    saved: Sequence[Array],
) -> Array:
    """A variable that a batch shares is left to autodiff, which needs no gradient for each row."""
    if any(
        a.ndim - rank != value.ndim or a.shape[: value.ndim] != value.shape for a, rank in variables
    ):
        return value
    shapes = [array.shape for array, _ in variables]

    def whole(*saved: Array) -> list[Array]:
        return [xp.broadcast_to(*pair) for pair in zip(gradients(*saved), shapes, strict=True)]

    return _derived(value, [array for array, _ in variables], others, whole, saved)
