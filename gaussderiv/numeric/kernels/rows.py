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
    rows = max(56_000 // width, min(512, 2**19 // width), 1)
    return rows - rows % 64 or rows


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


def _blocks(width: int, batch: tuple[int, ...], count: int) -> list[slice]:
    step = _block_length(width * (math.prod(batch) or 1))
    return [slice(start, start + step) for start in range(0, count or 1, step)]


def _sum_rows(
    body: _Body, width: int, batch: tuple[int, ...], count: int, combine: np.ufunc = np.add
) -> Sequence[Array]:
    """The sum of body(rows) over blocks of rows."""
    totals: Sequence[Array] = ()
    for rows in _blocks(width, batch, count):
        totals = list(map(combine, totals, body(rows))) if totals else body(rows)
    return totals


def _stack_rows(
    body: _Body, width: int, batch: tuple[int, ...], count: int, rank: int
) -> Sequence[Array]:
    """body(rows) for blocks of rows, one below the other."""
    for rows in _blocks(4 * width, batch, count):  # small, so that their memory is reused
        (part,) = body(rows)
        if not rows.start:
            if rows.stop >= count and part.flags.owndata:
                return (part,)
            whole = np.empty((*part.shape[:-rank], count, *part.shape[part.ndim - rank + 1 :]))
        _rows_of(whole, -rank, rows)[...] = part
    return (whole,)


def _each(array: Array, rank: int, count: int = 1) -> Array:
    """Puts axes of length 1 before the last `rank`, for indices that the value does not have."""
    if not (split := array.ndim - rank):
        return array
    return array.reshape(array.shape[:split] + (1,) * count + array.shape[split:])


def _matched(array: Array, rank: int, between: int) -> Array:
    """The diagonal of the axis before the last `rank` and an earlier one, in that one's place."""
    own, shared = -rank - 1, -rank - between - 2
    array = array[(None,) * (-shared - array.ndim)]
    if array.shape[shared] == 1:
        return array.swapaxes(own, shared).squeeze(own)
    return np.moveaxis(array.diagonal(0, shared, own), -1, shared + 1)
