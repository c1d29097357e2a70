"""Works through many rows in blocks that fit in the cache."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gaussderiv.numeric.kernels.arguments import Array

_Body = Callable[..., tuple[Array, ...]]
_Ranked = tuple[Array, int]  # an array, and how many of its last axes are not batch axes


def _block_length(width: int) -> int:
    """Rows in a block, when a row needs `width` numbers. Wide rows still keep BLAS busy."""
    # A block of 56,000 numbers stays in the L2 cache; for wide rows it may grow to 4 MB.
    return max(56_000 // width, min(512, 2**19 // width), 1)


def _rows_of(array: Array, axis: int, rows: slice) -> Array:
    """Some rows along an axis that is counted from the end."""
    if array.ndim < -axis or array.shape[axis] == 1:
        return array
    return array.swapaxes(axis, 0)[rows].swapaxes(axis, 0)


def _spread(result: Array, batch: tuple[int, ...], rank: int) -> Array:
    """The result with all batch axes."""
    if not batch:
        return result
    shape = batch + np.shape(result)[np.ndim(result) - rank :]
    return result if np.shape(result) == shape else np.broadcast_to(result, shape).copy()


def _map_rows(
    body: _Body,
    arguments: Sequence[_Ranked],
    shared: Sequence[_Ranked],
    batch: tuple[int, ...],
    ranks: Sequence[int],
    width: int,
) -> Sequence[Array]:
    """body(*arguments), cut along the longest batch axis that the shared arguments lack."""
    if not batch:
        return body(*[array for array, _ in arguments])
    taken = np.broadcast_shapes((1,) * len(batch), *(a.shape[: a.ndim - r] for a, r in shared))
    length, axis = max(
        (n if t == 1 else 0, k - len(batch))
        for k, (n, t) in enumerate(zip(batch, taken, strict=True))
    )
    step = max(_block_length(width) * length // max(math.prod(batch), 1), 1)
    if length <= step:
        parts = body(*[array for array, _ in arguments])
        return [_spread(part, batch, rank) for part, rank in zip(parts, ranks, strict=True)]
    results: list[Array] = []
    for start in range(0, length, step):
        rows = slice(start, start + step)
        parts = body(*[_rows_of(array, axis - rank, rows) for array, rank in arguments])
        for k, (part, rank) in enumerate(zip(parts, ranks, strict=True)):
            if not start:
                results.append(np.empty(batch + part.shape[part.ndim - rank :]))
            _rows_of(results[k], axis - rank, rows)[...] = part
    return results


def _sum_rows(body: _Body, families: Sequence[_Ranked], width: int) -> Sequence[Array]:
    """The sum of body(*families) over blocks of members."""
    step, totals = _block_length(width), list[Array]()
    for start in range(0, families[0][0].shape[-families[0][1] - 1], step):
        rows = slice(start, start + step)
        parts = body(*[_rows_of(array, -rank - 1, rows) for array, rank in families])
        totals = [a + b for a, b in zip(totals, parts, strict=True)] if start else list(parts)
    return totals


def _each(array: Array, rank: int) -> Array:
    """Gives a batched value an axis for the members of a family."""
    return array if array.ndim == rank else np.expand_dims(array, -rank - 1)


def _accumulate(term: _Body, count: int, combine: np.ufunc) -> Sequence[Array]:
    total = term(0)[0].copy()
    for index in range(1, count):
        total = combine(total, *term(index))
    return (total,)
