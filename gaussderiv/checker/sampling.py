"""Seeded sizes and values.

Every symbol starts as a matrix of independent numbers, which depend only on the trial and the
symbol. Its declared structure is then imposed by a smooth map, so a matrix has no property but
the declared one, and any change of the raw numbers is again a valid point.
"""

from __future__ import annotations

import functools
import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from flint import arb, arb_mat

from gaussderiv.checker.values import Value, as_matrix, identity, tabulate
from gaussderiv.expressions import Expr, Given

# One row a trial and one column a size name: odd and even, and each pair in both orders.
_SIZES = (
    (3, 2, 4, 5),
    (2, 5, 3, 4),
    (4, 3, 2, 6),
    (5, 4, 6, 3),
    (3, 4, 5, 2),
    (6, 2, 3, 7),
    (2, 7, 4, 3),
    (7, 5, 2, 4),
)
_MOST_COUNT = 13
_SIGNED_TRIALS = 32  # later trials lean to one sign, to reach narrow domains


@dataclass(frozen=True)
class Trial:
    """Everything that decides a point."""

    seed: int
    sizes: tuple[tuple[Expr, int], ...]
    given: Given = ()
    structures: tuple[tuple[Expr, str], ...] = ()  # in place of the declared ones
    whole_numbers: bool = False
    scale: float = 1
    moves: tuple[float, ...] = ()  # how far the raw numbers have gone along seeded directions
    is_sparse: bool = False  # of whole numbers: most are 0
    is_skewed: bool = False  # definite matrices are nearly of rank 1


def draw_sizes(names: Sequence[Expr], seed: int) -> list[int]:
    """Four distinct sizes, and any further ones independently, so that no relation ties them."""
    source = random.Random(seed)
    row = _SIZES[seed] if seed < len(_SIZES) else source.sample(range(2, 8), 4)
    return [*row, *(source.randrange(2, 9) for _ in names[4:])][: len(names)]


def split_sizes(whole: int, count: int, seed: int) -> list[int]:
    """Sizes of blocks, unequal where the whole allows it."""
    sizes = [whole // count] * count
    sizes[seed % count] += whole % count
    if whole % count == 0 and sizes[0] > 1:
        sizes[seed % count] += 1
        sizes[(seed + 1) % count] -= 1
    return sizes


@functools.lru_cache(maxsize=1024)
def _direction(number: int, label: int, rows: int, cols: int) -> Value:
    return draw_entries(Trial(0, ()), hash((number, label)), rows, cols)


def draw_entries(trial: Trial, label: int, rows: int, cols: int) -> Value:
    """A matrix with no structure, the same for the same trial and label."""
    if trial.moves:
        steps = (_direction(k, label, rows, cols) * far for k, far in enumerate(trial.moves))
        return sum(steps, draw_entries(replace(trial, moves=()), label, rows, cols))
    source = random.Random(hash((trial.seed, label)))
    if trial.whole_numbers:
        choices = (-1, 0, 0, 0, 1, 1) if trial.is_sparse else (-1, 0, 1, 1, 2)
        return tabulate(rows, cols, lambda i, j: source.choice(choices))
    low, high = -trial.scale, trial.scale
    if trial.seed >= _SIGNED_TRIALS:
        reach = source.choice((0.1, 1, 1, 10))
        low, high = source.choice(((0, 1), (0, 1), (0, 1), (0, 1), (-1, 1), (-1, 0)))
        low, high = low * reach, high * reach
    return tabulate(rows, cols, lambda i, j: source.uniform(low, high))


def impose(structure: str, raw: Value, trial: Trial) -> Value:
    """A matrix with the structure, as a smooth function of one without it."""
    size = raw.nrows()
    floor = 1 if trial.whole_numbers else arb(min(trial.scale, 1)) ** 2 / 4
    match structure:
        case "positive":
            return arb_mat(size, raw.ncols(), [entry * entry + floor for entry in raw.entries()])
        case "probabilities":
            weights = impose("positive", raw, trial)
            return weights / sum(weights.entries())
        case "fraction":
            odds = impose("positive", raw, trial).entries()
            return arb_mat(size, raw.ncols(), [u / (u + 1) for u in odds])
        case "count" | "binary":
            most = _MOST_COUNT * max(int(min(trial.scale, 1000)), 1)
            return whole_numbers(raw, 2 if structure == "binary" else most)
        case "spd" if trial.is_skewed:
            first = arb_mat(size, 1, raw.entries()[:size])
            return first * first.transpose() + identity(size) * floor / 1000
        case "spd":
            return raw * raw.transpose() + identity(size) * floor
        case "lower":
            return tabulate(size, size, lambda i, j: _lower(raw[i, j], i - j, floor))
        case "symmetric":
            return tabulate(size, size, lambda i, j: raw[max(i, j), min(i, j)])
        case "orthogonal":
            return _orthogonal(raw)
    return project(structure, raw)


def whole_numbers(raw: Value, bound: int, least: int = 0) -> Value:
    """From the later digits of the entries, so of any scale."""
    digits = [zlib.crc32(str(float(entry)).encode()) % bound + least for entry in raw.entries()]
    return arb_mat(raw.nrows(), raw.ncols(), digits)


def _lower(entry: Value, below: int, floor: Value) -> Value:
    return entry if below > 0 else entry * entry + floor if below == 0 else 0


def _orthogonal(raw: Value) -> Value:
    """Reflections in some of the columns, so that both determinants occur."""
    size = raw.nrows()
    result = identity(size)
    for k in range(size - int(raw[0, 0] < 0)):
        column = arb_mat(size, 1, [raw[i, k] for i in range(size)])
        length = (column.transpose() * column)[0, 0]
        if length > 0:
            result -= result * column * column.transpose() * (2 / length)
    return result


def project(structure: str, value: Value) -> Value:
    """The nearest change that keeps the structure."""
    matrix = as_matrix(value)
    size = matrix.nrows()
    match structure:
        case "symmetric" | "spd":
            return (matrix + matrix.transpose()) / 2
        case "lower":
            return tabulate(size, size, lambda i, j: matrix[i, j] if i >= j else 0)
        case "diagonal":
            return tabulate(size, size, lambda i, j: matrix[i, j] if i == j else 0)
    return matrix
