"""Runs a step for each row of some sequences, and feeds its results back."""

from collections.abc import Sequence

import numpy as np

from gaussderiv.numeric.kernels.arguments import Array
from gaussderiv.numeric.kernels.rows import _Body, _Ranked


def _by_step(sequences: Sequence[_Ranked]) -> list[Array]:
    """With the steps' axis first."""
    return [np.moveaxis(array, -rank, 0) for array, rank in sequences]


def _scan(
    step: _Body,
    batch: tuple[int, ...],
    states: Sequence[_Ranked],
    sequences: Sequence[_Ranked],
    ranks: Sequence[int],
    backward: bool = False,
) -> Sequence[Array]:
    """step(*states, *rows) gives the next states, and then results of these ranks to keep."""
    now, rows = [array for array, _ in states], _by_step(sequences)
    count, kept = len(rows[0]), list[Array]()
    for t in reversed(range(count)) if backward else range(count):
        found = step(*now, *[sequence[t] for sequence in rows])
        now, results = list(found[: len(states)]), found[len(states) :]
        kept = kept or [
            np.empty((count, *batch, *result.shape[result.ndim - rank :]))
            for result, rank in zip(results, ranks, strict=False)
        ]
        for history, result in zip(kept, results, strict=False):
            history[t] = result
    return [np.moveaxis(history, 0, len(batch)) for history in kept]
