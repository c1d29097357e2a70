"""What PyTorch does in its own way."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

Array = torch.Tensor
ArrayLike = Any


def _is_real(array: Any) -> bool:
    return not array.is_complex()


def _template(arrays: Sequence[Any]) -> Array:
    """A number of the type, and on the device, that the function computes in."""
    floats = [array.dtype for array in arrays if array.is_floating_point()]
    kind = floats[0] if floats else torch.get_default_dtype()
    for other in floats:
        kind = torch.promote_types(kind, other)
    devices = [array.device for array in arrays if array.device.type != "cpu"]
    return torch.zeros((), dtype=kind, device=devices[0] if devices else "cpu")


def _native(value: Any) -> Array:
    return value if isinstance(value, Array) else torch.tensor(np.array(value))


def _float(value: Any, like: Array) -> Array:
    if isinstance(value, int | float):
        return torch.full_like(like, float(value))
    items = value if isinstance(value, list | tuple) else ()
    if any(isinstance(item, Array | list | tuple) for item in items):  # they may need a gradient
        return torch.stack([_float(item, like) for item in items])
    array = _native(value)
    return array if array.is_complex() else array.to(like)


def _like(array: Array) -> dict[str, Any]:
    return {"dtype": array.dtype, "device": array.device}


def _answer(flag: Array) -> bool | None:
    """None while the function is being traced."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        return None
    try:
        return bool(flag)
    except RuntimeError:  # under vmap
        return None


def _constant(array: Array) -> Array:
    return array.detach()


def _copy(array: Array) -> Array:
    return array.clone()


def _mean(first: Array, second: Array) -> Array:
    return (first + second).mul_(0.5)


def _potrf(matrix: Array) -> Array:
    """NaN where the matrix is not definite."""
    factor, failed = torch.linalg.cholesky_ex(matrix)
    if _answer(failed.any()) is not False:
        factor = factor * torch.where(failed != 0, math.nan, 1).to(factor)[..., None, None]
    lower: Array = factor
    return lower


def _trsm(lower: Array, right: Array, transposed: bool) -> Array:
    triangle = lower.mT if transposed else lower
    solved: Array = torch.linalg.solve_triangular(triangle, right, upper=transposed)
    return solved


def _potri(lower: Array) -> Array | None:
    """inv(L @ L.T), except where forward mode may be on, in which PyTorch's slope is wrong."""
    is_plain = not torch.compiler.is_compiling() and torch.func.debug_unwrap(lower) is lower
    forward: Any = torch.autograd.forward_ad
    if is_plain and forward.unpack_dual(lower).tangent is None:
        return torch.cholesky_inverse(lower)
    return None


def _inv(matrix: Array) -> Array:
    inverse: Array = torch.linalg.inv_ex(matrix).inverse
    return inverse


def _gesv(matrix: Array, right: Array) -> Array:
    solved: Array = torch.linalg.solve_ex(matrix, right).result
    return solved


def _gather(matrix: Array, places: Array) -> Array:
    return torch.take_along_dim(matrix, places, -2)


def _add_rows(rows: Array, places: Array, count: int) -> Array:
    return rows.new_zeros((count, *rows.shape[1:])).index_add(0, places.to(rows.device), rows)


def _expm(matrix: Array) -> Array:
    power: Array = torch.linalg.matrix_exp(matrix.contiguous())
    return power


def _softmax(array: Array, axis: int) -> Array:
    return array.softmax(axis)


def _log_softmax(array: Array, axis: int) -> Array:
    return array.log_softmax(axis)


def _log_sigmoid(score: Array) -> Array:
    return torch.nn.functional.logsigmoid(score)


def _ndtr(score: Array) -> Array:
    """PyTorch's own cancels in the left tail."""
    return torch.erfc(-score / math.sqrt(2)) / 2


def _gamma(array: Array) -> Array:
    is_negative = (array < 0) & (array.floor() % 2 != 0)
    return torch.where(is_negative, -1, 1) * array.lgamma().exp()


def _loop(
    step: Callable[..., Any], states: Sequence[Array], rows: Sequence[Array], backward: bool
) -> Any:
    """step(states, row) gives the next states and what to keep, which is stacked."""
    kept, order = [], -1 if backward else 1
    for row in list(zip(*[sequence.unbind() for sequence in rows], strict=True))[::order]:
        states, results = step(states, row)
        kept.append(results)
    return states, [torch.stack(history) for history in zip(*kept[::order], strict=True)]


class _Derived(torch.autograd.Function):
    """The tensors are the variables, the other arguments, and what the gradients come from."""

    generate_vmap_rule = True

    @staticmethod
    def forward(value: Array, gradients: Any, start: int, stop: int, *tensors: Array) -> Array:
        return value.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Array) -> None:
        _, ctx.gradients, ctx.start, ctx.stop, *tensors = inputs
        ctx.save_for_backward(*tensors[ctx.stop :])

    @staticmethod
    def backward(ctx: Any, weight: Array) -> tuple[Array | None, ...]:
        needs = ctx.needs_input_grad[4:]
        if any(needs[ctx.start : ctx.stop]):
            return weight, *[None] * (3 + len(needs))
        scaled = [
            weight.reshape(weight.shape + (1,) * (gradient.ndim - weight.ndim)) * gradient
            for gradient in ctx.gradients(*ctx.saved_tensors)
        ]
        return None, None, None, None, *scaled, *[None] * (len(needs) - ctx.start)


def _derived(
    value: Array,
    variables: Sequence[Array],
    others: Sequence[Array],
    gradients: Callable[..., Sequence[Array]],
    saved: Sequence[Array],
) -> Array:
    """The value, whose backward pass is gradients(*saved) if no other argument varies."""
    # torch.compile refuses a tensor that is passed twice.
    tensors = [*variables, *others, *[tensor.view_as(tensor) for tensor in saved]]
    start, stop = len(variables), len(variables) + len(others)
    attached: Array = _Derived.apply(value, gradients, start, stop, *tensors)  # type: ignore[no-untyped-call]
    return attached
