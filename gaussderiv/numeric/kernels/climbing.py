"""Repeats a model's step. Where EM crawls, small gains do not mean that the top is near."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress as _suppress
from typing import Any

import numpy as np

from gaussderiv.numeric.kernels.fitting import _plain, _quietly


def _best_length(
    height_at: Callable[[float], float], rays: Sequence[Sequence[float]], least_gain: float
) -> float:
    """The shortest that is about as high as any. Each ray is followed until the evidence falls."""
    found: dict[float, float] = {}

    def height(length: float) -> float:
        with _suppress(ValueError), _quietly():
            found[length] = height_at(length)
        return found.get(length, -np.inf)

    top = start = height(0)
    for ray in rays:
        for length in ray:
            if not (here := height(length)) > top - 1:
                break
            top = max(top, here)
    lengths = sorted(found)
    heights = [found[length] for length in lengths]
    if 0 < (k := int(np.argmax(heights or [0]))) < len(lengths) - 1:  # the top of a parabola
        around = np.array(lengths[k - 1 : k + 2], float)
        slopes = np.diff(heights[k - 1 : k + 2]) / np.diff(around)
        middles = (around[1:] + around[:-1]) / 2
        top = max(top, height(float(np.interp(0, -slopes, middles))))
    noise = max(least_gain, 1e-14 * abs(start))
    return min((t for t in found if found[t] >= top - noise), key=abs, default=0)


def _rescaled(step: Callable[..., Any], state: Sequence[Any], place: int) -> Sequence[Any]:
    """With a variance at its best power of 100."""

    def scaled(power: float) -> Any:
        return step(*state[:place], state[place] * 100.0**power, *state[place + 1 :])[0]

    rays = [range(1, 19), range(-1, -19, -1)]
    power = _best_length(lambda power: float(_plain(step(*scaled(power))[1])), rays, 0.02)
    return scaled(power) if power else state


def _extended(
    step: Callable[..., Any], state: Sequence[Any], earlier: Sequence[Any], places: Sequence[int],
    count: int, tolerance: float,
) -> Sequence[Any]:  # fmt: skip
    """With the means and weights at their best along the lines on which they crawl.

    The first line is the last step's. As in Powell's method, each other one is what is left of a
    nudge after some steps and a search along the lines before it.
    """

    def height(point: Sequence[Any]) -> float:
        with _suppress(ValueError):
            return float(_plain(step(*point)[1]))
        return -np.inf

    def mixed(point: Sequence[Any], others: Sequence[Any]) -> list[Any]:
        return [others[k] if k in places else value for k, value in enumerate(point)]

    def moved(point: Sequence[Any], line: dict[int, Any], length: float) -> list[Any]:
        return [v + length * line[k] if k in line else v for k, v in enumerate(point)]

    def settled(point: list[Any]) -> list[Any]:
        for line in lines:
            ray = [8.0**k for k in range(20)]
            length = _best_length(
                lambda t, start=point, line=line: height(moved(start, line, t)),  # type: ignore[misc]
                [ray, [-length for length in ray]],
                0,
            )
            point = moved(point, line, length)
        return point

    def drifted(base: list[Any], point: list[Any]) -> list[Any]:
        """Steps wear off all of a nudge but what crawls, and that grows while it costs nothing."""
        level = height(base)
        for turn in range(30 if places[1:] else 2):
            try:
                following, evidence = step(*point)
            except ValueError:
                break
            point, gap = mixed(point, following), level - float(_plain(evidence))
            if turn > 1 and gap < -1e-2:
                break
            line = {k: point[k] - base[k] for k in places}
            point = moved(point, line, 15) if abs(gap) < 1e-3 and 0 < turn < 26 else point
        return point

    lines = [{k: state[k] - earlier[k] for k in places}]
    with _quietly():
        best = settled([*state])
        for turn in range(count):
            nudge = {k: best[k] * (k + 2) ** (0.5 - turn) for k in places}
            for size in (1e-4, 1e-7, 1e-10):  # so that it stays on this hill
                if height(other := moved(best, nudge, size)) > height(best) - 1:
                    break
            other = settled(drifted(best, other))
            lines.append({k: other[k] - best[k] for k in places})
            best = settled(best)
        if height(best) > height(state) + 2 * max(tolerance, 1e-12 * abs(height(state))):
            return best
    return state


def _require_spread(name: str, new: Any, first: Any, variance: float) -> None:
    """Rounding is near once it has moved 20 digits, from its start and from the data's scale."""
    sizes = [np.abs(_plain(array)) for array in (new, first)]
    new, first = (size.max(-1) if size.ndim > 1 else size for size in sizes)
    low, high = np.minimum(first, variance), np.maximum(first, max(variance, 1 / variance))
    if not np.all((1e-20 * low < new) & (new < 1e20 * high)):
        raise ValueError(f"{name} has collapsed, or the data's scales differ by over 10 digits")


def _fitted_by(
    step: Callable[..., tuple[Sequence[Any], Any]], state: Sequence[Any], spreads: dict[str, int],
    places: Sequence[int], data: Sequence[Any], tolerance: float, most_steps: int,
) -> tuple[Sequence[Any], dict[str, Any]]:  # fmt: skip
    """The last state, and the report. In it, `spreads` are variances and `places` are unbounded."""
    history: list[float] = []
    variance = min(float(np.nanvar(_plain(array))) or 1.0 for array in data)
    first, is_done, is_shown, since, wait = state, False, sys.stderr.isatty(), 0, 20
    while not is_done and len(history) < most_steps:
        earlier, (state, evidence) = state, step(*state)
        first = first if history else state
        history.append(float(_plain(evidence)))
        gains = np.diff(history[since:][-3:])
        if len(gains) == 2:  # what is still to come, if the gains go on shrinking as they did
            rate = min(gains[1] / gains[0], 1 - 1e-6) if gains[0] > 0 else 0
            is_done = bool(gains[1] <= tolerance * (1 - rate))
        if is_done or len(history) - since == wait:
            before = state
            if places:
                count = min(len(places), 4) * (is_done or wait > 20)
                state = _extended(step, state, earlier, places, count, tolerance)
            for place in spreads.values():
                state = _rescaled(step, state, place)
            if state is before:
                wait *= 4
            else:
                is_done, since, wait = False, len(history), 10
        for name, place in spreads.items():
            _require_spread(name, state[place], first[place], variance)
        if is_shown:
            print(f"\rstep {len(history)}: {history[-1]:.10g}  ", end="", file=sys.stderr)
    if is_shown:
        print(file=sys.stderr)
    if not is_done:
        warnings.warn(f"fit has not converged in {most_steps} steps", RuntimeWarning, stacklevel=3)
    return state, {"log_evidence": np.array(history), "converged": is_done}


def _converged(
    sweep: Callable[..., Sequence[Any]], bound: Callable[..., Any], state: Sequence[Any],
    places: Sequence[int], is_same: Callable[..., bool],
) -> Sequence[Any]:  # fmt: skip
    """A mean field's fixed point. The means in `places` crawl where they explain the same data."""

    def step(*point: Any) -> tuple[Sequence[Any], Any]:
        following = sweep(*point)
        return following, bound(*following)

    due = 200
    for turn in range(20_000):
        before, state = state, sweep(*state)
        is_done = all(map(is_same, before, state))
        if places[1:] and (is_done or turn == due):
            moved = _extended(step, state, before, places, min(len(places), 4), 1e-9)
            is_done, due = is_done and moved is state, 4 * turn if moved is state else turn + 50
            state = moved
        if is_done:
            return state
    warnings.warn("the factors have not converged in 20,000 sweeps", RuntimeWarning, stacklevel=4)
    return state
