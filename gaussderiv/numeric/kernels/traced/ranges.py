"""Functions that stay within the range of their type, and keep a NaN."""

import math

import jax.numpy as xp
from jax.scipy import special

from gaussderiv.numeric.kernels.traced.algebra import _power_of_two
from gaussderiv.numeric.kernels.traced.for_jax import Array, _constant, _like


def _norm(vector: Array) -> Array:
    """Scaled so that no square is out of range. At 0, its gradient is 0."""
    scale = _power_of_two(xp.amax(xp.abs(vector), -1).clip(max=xp.finfo(vector.dtype).max / 4))  # type: ignore[no-untyped-call]
    square = ((vector / scale[..., None]) ** 2).sum(-1)
    return scale * xp.where(square == 0, 0, xp.sqrt(xp.where(square == 0, 1, square)))


def _squared_distance(left: Array, right: Array, *scales: Array) -> Array:
    """The sum of (left - right)**2 times the scales."""
    difference = left - right
    first, second = (scales[k] * difference if scales[k:] else difference for k in range(2))
    return (first * second).sum(-1)


def _distance(left: Array, right: Array, *scale: Array) -> Array:
    return _norm(scale[0] * (left - right) if scale else left - right)


def _heaviside(array: Array, at_zero: Array) -> Array:
    return xp.where(xp.isnan(array), _constant(array), xp.sign(_constant(array)).clip(min=0))


def _sign(array: Array) -> Array:
    return xp.where(xp.isnan(array), _constant(array), xp.sign(array))


def _polygamma(order: Array, array: Array) -> Array:
    """Of order 1. PyTorch's own has only 9 digits, and JAX's is wrong below 0."""
    is_left = array <= 0
    right: Array = special.zeta(2, xp.where(is_left, 1 - array, array))
    sine = xp.sin(math.pi * xp.where(is_left, array % 1, 0.5))
    return xp.where(is_left, (math.pi / sine) ** 2 - right, right)


def _gated(step: Array, value: Array) -> Array:
    """step * value, which is 0 where the step is, even if the value is not finite there."""
    return step * xp.where(step == 0, 0, value)


def _other_products(vector: Array) -> Array:
    """prod(vector) / vector, without the division."""
    one, turned = xp.ones_like(vector[..., :1]), xp.flip(vector, (-1,))
    before, after = (xp.concatenate([one, v[..., :-1]], -1).cumprod(-1) for v in (vector, turned))
    return before * xp.flip(after, (-1,))


def _log_abs(weight: Array) -> Array:
    return xp.log(xp.abs(weight))


def _capped_exp(exponent: Array) -> Array:
    """Finite, so that a weight of 0 still makes it 0."""
    return xp.exp(exponent.clip(max=_highest_exponent(exponent)))


def _highest_exponent(array: Array) -> int:
    return int(math.log(xp.finfo(array.dtype).max))  # type: ignore[no-untyped-call]


def _times_exp(weight: Array, exponent: Array) -> Array:
    """In two halves, since a small weight may make up for an exponential that overflows."""
    half = _capped_exp(exponent / 2)
    return weight * half * half


def _balance(matrix: Array, direction: Array) -> Array:
    """The power of 2 that brings the direction to the matrix's size, or to 1 if that is less."""
    wanted, found = (_power_of_two(xp.amax(xp.abs(m), (-2, -1))) for m in (matrix, direction))
    limit = 2.0 ** _highest_exponent(matrix)
    return (wanted.clip(max=1) / found).clip(1 / limit, limit)


def _hardmax(column: Array) -> Array:
    top = xp.amax(_constant(column), -2)[..., None]
    is_first = (column == top) & ((column == top).cumsum(-2) == 1)
    return xp.where(xp.isnan(top), top, is_first * xp.ones((), **_like(column)))
