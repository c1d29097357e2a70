"""Inner functions. A compiler unrolls a loop, so the blocks of rows are large and few."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as xp

from gaussderiv.numeric.kernels.traced.arguments import _checked
from gaussderiv.numeric.kernels.traced.for_jax import Array, _copy, _loop
from gaussderiv.numeric.kernels.traced.portable import _by_step

_Body = Callable[..., tuple[Array, ...]]
_Ranked = tuple[Array, int]  # an array, and how many of its last axes are not batch axes


def _spread(result: Array, batch: tuple[int, ...], rank: int) -> Array:
    """The result with all batch axes."""
    shape = (*batch, *result.shape[result.ndim - rank :])
    return result if result.shape == shape else _copy(xp.broadcast_to(result, shape))


def _map_rows(
    body: _Body,
    arguments: Sequence[_Ranked],
    shared: Sequence[_Ranked],
    batch: tuple[int, ...],
    ranks: Sequence[int],
    width: int,
) -> Sequence[Array]:
    parts = body(*[array for array, _ in arguments])
    return [_spread(part, batch, rank) for part, rank in zip(parts, ranks, strict=True)]


def _blocks(width: int, batch: tuple[int, ...], count: int) -> list[slice]:
    step = max(2**20 // max(width * math.prod(batch), 1), count // 32 + 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def _sum_rows(
    body: _Body, width: int, batch: tuple[int, ...], count: int, combine: Any = xp.add
) -> Sequence[Array]:
    """The sum of body(rows) over blocks of rows."""
    totals: Sequence[Array] = ()
    for rows in _blocks(width, batch, max(count, 1)):
        parts = body(rows)
        totals = [combine(*pair) for pair in zip(totals, parts, strict=True)] if totals else parts
    return totals


def _stack_rows(
    body: _Body, width: int, batch: tuple[int, ...], count: int, rank: int
) -> Sequence[Array]:
    """body(rows) for blocks of rows, one below the other."""
    return (xp.concatenate([body(rows)[0] for rows in _blocks(width, batch, count)], -rank),)


def _scan(
    step: _Body,
    batch: tuple[int, ...],
    states: Sequence[_Ranked],
    sequences: Sequence[_Ranked],
    ranks: Sequence[int],
    backward: bool = False,
) -> Sequence[Array]:
    """step(*states, *rows) gives the next states, then results to keep, then checked values."""
    count, kept = len(states), len(states) + len(ranks)
    all_ranks = [*[rank for _, rank in states], *ranks]

    def one(now: Sequence[Array], row: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        found = step(*now, *row)
        spread = [_spread(part, batch, rank) for part, rank in zip(found, all_ranks, strict=False)]
        return spread[:count], [*spread[count:], *[xp.isnan(part).any() for part in found[kept:]]]

    start = [_spread(array, batch, rank) for array, rank in states]
    histories = _loop(one, start, _by_step(sequences), backward)[1]
    results = [xp.moveaxis(history, 0, len(batch)) for history in histories[: len(ranks)]]
    for is_spoiled in histories[len(ranks) :]:
        results = [_checked(result, ~is_spoiled, "a step has failed a check") for result in results]
    return results
