"""Starts and iterations for a model. They are in NumPy on every target."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress as _suppress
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


def _converged(
    sweep: Callable[..., Sequence[Any]], state: Sequence[Any], is_same: Callable[..., bool]
) -> Sequence[Any]:
    for _ in range(20_000):
        before, state = state, sweep(*state)
        if all(map(is_same, before, state)):
            return state
    warnings.warn("the factors have not converged in 20,000 sweeps", RuntimeWarning, stacklevel=4)
    return state


def _rescaled(
    step: Callable[..., tuple[Sequence[Any], Any]], state: Sequence[Any], place: int
) -> Sequence[Any]:
    """EM crawls where a variance is far too small or large. This tries it at each power of 100."""

    def scaled(power: int) -> list[Any]:
        return [*state[:place], state[place] * 100.0**power, *state[place + 1 :]]

    found = {0: float(_plain(step(*state)[1]))}
    for direction in (1, -1):
        with _suppress(ValueError), _quietly():
            for power in range(direction, 19 * direction, direction):
                found[power] = float(_plain(step(*scaled(power))[1]))
                if not found[power] > max(found.values()) - 1:
                    break
    best = min((k for k in found if found[k] > max(found.values()) - 0.01), key=abs)
    return scaled(best) if best else state


def _require_spread(name: str, new: Any, first: Any, variance: float) -> None:
    """Rounding is near once it has moved 20 digits, from its start and from the data's scale."""
    sizes = [np.abs(_plain(array)) for array in (new, first)]
    new, first = (size.max(-1) if size.ndim > 1 else size for size in sizes)
    low, high = np.minimum(first, variance), np.maximum(first, max(variance, 1 / variance))
    if not np.all((1e-20 * low < new) & (new < 1e20 * high)):
        raise ValueError(f"{name} has collapsed, and the evidence grows without bound")


def _fitted_by(
    step: Callable[..., tuple[Sequence[Any], Any]], state: Sequence[Any], spreads: dict[str, int],
    data: Sequence[Any], tolerance: float, most_steps: int,
) -> tuple[Sequence[Any], dict[str, Any]]:  # fmt: skip
    """The last state, and the report. `spreads` has the place of each variance in the state."""
    history: list[float] = []
    variance = min(float(np.nanvar(_plain(array))) or 1.0 for array in data)
    first, is_done, is_shown, since = state, False, sys.stderr.isatty(), 0
    while not is_done and len(history) < most_steps:
        state, evidence = step(*state)
        first = first if history else state
        history.append(float(_plain(evidence)))
        gains = np.diff(history[since:][-3:])
        if len(gains) == 2:  # what is still to come, if the gains go on shrinking as they did
            rate = min(gains[1] / gains[0], 1 - 1e-6) if gains[0] > 0 else 0
            is_done = bool(gains[1] <= tolerance * (1 - rate))
        before, is_due = state, is_done or len(history) in (10, 100, 1000)
        for name, place in spreads.items():
            state = _rescaled(step, state, place) if is_due else state
            _require_spread(name, state[place], first[place], variance)
        if state is not before:
            is_done, since = False, len(history)
        if is_shown:
            print(f"\rstep {len(history)}: {history[-1]:.10g}  ", end="", file=sys.stderr)
    if is_shown:
        print(file=sys.stderr)
    if not is_done:
        warnings.warn(f"fit has not converged in {most_steps} steps", RuntimeWarning, stacklevel=3)
    return state, {"log_evidence": np.array(history), "converged": is_done}


def _seeded(seed: int) -> Any:
    return np.random.default_rng(seed)
