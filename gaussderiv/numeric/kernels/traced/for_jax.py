"""What JAX does in its own way."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy import linalg, special

Array = jax.Array
ArrayLike = Any


def _is_real(array: Any) -> bool:
    return not jnp.issubdtype(array.dtype, jnp.complexfloating)


def _template(arrays: Sequence[Any]) -> Array:
    """A number of the type that the function computes in."""
    floats = [a.dtype for a in arrays if jnp.issubdtype(a.dtype, jnp.floating) and not a.weak_type]
    return jnp.zeros((), jnp.result_type(float, *floats))


def _native(value: Any) -> Array:
    return jnp.asarray(value)


def _float(value: Any, like: Array) -> Array:
    return jnp.asarray(float(value) if isinstance(value, int) else value, like.dtype)


def _like(array: Array) -> dict[str, Any]:
    return {"dtype": array.dtype}


def _answer(flag: Array) -> bool | None:
    """None while the function is being traced."""
    return None if isinstance(flag, jax.core.Tracer) else bool(flag)


def _constant(array: Array) -> Array:
    return jax.lax.stop_gradient(array)


def _copy(array: Array) -> Array:
    return array


def _mean(first: Array, second: Array) -> Array:
    return (first + second) * 0.5


def _potrf(matrix: Array) -> Array:
    """NaN where the matrix is not definite."""
    return jax.lax.linalg.cholesky(matrix, symmetrize_input=False)


def _trsm(lower: Array, right: Array, transposed: bool) -> Array:
    # LAPACK reads columns, so the transposed problem needs no copy of `right`.
    solved = jax.lax.linalg.triangular_solve(
        lower, right.mT, left_side=False, lower=True, transpose_a=not transposed
    )
    return solved.mT


def _potri(lower: Array) -> Array | None:
    """JAX has no routine for inv(L @ L.T)."""
    return None


def _inv(matrix: Array) -> Array:
    inverse: Array = jnp.linalg.inv(matrix)
    return inverse


def _gesv(matrix: Array, right: Array) -> Array:
    solved: Array = jnp.linalg.solve(matrix, right)
    return solved


def _gather(matrix: Array, places: Array) -> Array:
    return jnp.take_along_axis(matrix, places, -2)


def _add_rows(rows: Array, places: Array, count: int) -> Array:
    return jax.ops.segment_sum(rows, places, count)


def _expm(matrix: Array) -> Array:
    power: Array = linalg.expm(matrix, max_squarings=48)
    return power


def _softmax(array: Array, axis: int) -> Array:
    return jax.nn.softmax(array, axis)


def _log_softmax(array: Array, axis: int) -> Array:
    return jax.nn.log_softmax(array, axis)


def _log_sigmoid(score: Array) -> Array:
    logarithm: Array = jax.nn.log_sigmoid(score)
    return logarithm


def _log_ndtr(score: Array) -> Array:
    logarithm: Array = special.log_ndtr(score, series_order=8)
    return jnp.where(score > 0, jnp.log1p(-special.ndtr(-jnp.abs(score))), logarithm)


def _loop(
    step: Callable[..., Any], states: Sequence[Array], rows: Sequence[Array], backward: bool
) -> Any:
    """step(states, row) gives the next states and what to keep, which is stacked."""
    return jax.lax.scan(step, list(states), list(rows), reverse=backward)


def _derived(
    value: Array,
    variables: Sequence[Array],
    others: Sequence[Array],
    gradients: Callable[..., Sequence[Array]],
    saved: Sequence[Array],
) -> Array:
    """The value, whose backward pass is gradients(*saved) if no other argument varies."""

    @jax.custom_vjp
    def attached(value: Array, variables: Any, others: Any, saved: Any) -> Array:
        return value

    def forward(value: Any, variables: Any, others: Any, saved: Any) -> tuple[Array, Any]:
        is_covered = not any(other.perturbed for other in others)
        return value.value, [part.value for part in saved] if is_covered else None

    def backward(saved: Any, weight: Any) -> tuple[Any, ...]:
        if saved is None or isinstance(weight, jax.custom_derivatives.SymbolicZero):
            return weight, None, None, None
        scaled = [
            weight.reshape(weight.shape + (1,) * (gradient.ndim - weight.ndim)) * gradient
            for gradient in gradients(*saved)
        ]
        return None, scaled, None, None

    attached.defvjp(forward, backward, symbolic_zeros=True)
    return attached(value, list(variables), list(others), list(saved))
