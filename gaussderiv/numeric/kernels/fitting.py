"""Sizes and seeded starts for a model. They are in NumPy on every target."""

from typing import Any

import numpy as np


def _quietly() -> Any:
    return np.errstate(all="ignore")


def _plain(array: Any) -> Any:
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def _length(name: str, given: Any, *axes: tuple[Any, int]) -> int:
    """A size, from the arrays that show it."""
    found = [np.shape(array)[axis] for array, axis in axes if len(np.shape(array)) >= -axis]
    if given is None and not found and all(array is None for array, _ in axes):
        raise ValueError(f"give {name}, or a start that shows it")
    lengths = [*found, *[given] * (given is not None)] or [1]
    if lengths[-1] != int(lengths[-1]) or lengths[-1] < 1 or given not in (None, lengths[0]):
        raise ValueError(
            f"{name} must be a whole number from 1 that fits the arrays, not {lengths[-1]}"
        )
    return int(lengths[0])


def _clusters(rows: Any, count: int, rng: Any) -> Any:
    """Mostly the nearest centre, after k-means++ and a few rounds of k-means."""

    def distances(centres: Any) -> Any:
        return np.stack([((rows - centre) ** 2).sum(1) for centre in centres], 1)

    centres = [rows[rng.integers(len(rows))]]
    while len(centres) < count:  # of a few draws, the one that covers the most
        weights = distances(centres).min(1) + 1e-12
        drawn = rows[rng.choice(len(rows), 4, p=weights / weights.sum())]
        centres.append(drawn[np.minimum(distances(drawn), weights[:, None]).sum(0).argmin()])
    for _ in range(10):
        chosen = distances(centres).argmin(1)[:, None] == np.arange(count)
        centres = list(chosen.T @ rows / np.maximum(chosen.sum(0), 1)[:, None])
    soft = chosen + 0.02 * rng.random(chosen.shape)
    return soft / soft.sum(1, keepdims=True)


def _start(kind: str, shape: tuple[int, ...], rng: Any, *data: Any) -> Any:
    """A seeded value. With data that have as many rows, one that follows their spread."""
    if data:
        rows = np.concatenate([_plain(array).reshape(shape[0], -1) for array in data], 1)
        rows = rows - rows.mean(0)
        rows = rows / np.where(rows.std(0) > 0, rows.std(0), 1)
        if kind in ("probabilities", "fraction"):
            return _clusters(rows, shape[1] if shape[1:] else 2, rng)[
                :, 0 if shape[1:] == () else ...
            ]
        width = int(np.prod(shape[1:]))
        axes = np.linalg.svd(rows, full_matrices=False)[0][:, :width] * len(rows) ** 0.5
        return np.pad(axes, [(0, 0), (0, width - axes.shape[1])]).reshape(shape) + 0.1 * rng.normal(
            size=shape
        )
    if kind == "probabilities":
        return rng.dirichlet(np.full(shape[-1], 20.0), shape[:-1])
    if kind == "spd":
        return np.broadcast_to(np.eye(shape[-1]), shape).copy()
    centre = {"general": 0, "fraction": 0.5}.get(kind, 1)
    return centre + 0.1 * rng.uniform(-1, 1, shape)


def _unit(data: Any) -> float:
    """The scale for a start that should not swamp the data."""
    return min(float(np.nanstd(_plain(data))) or 1.0, 1.0)


def _seeded(seed: int) -> Any:
    return np.random.default_rng(seed)
