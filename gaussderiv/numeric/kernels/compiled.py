"""What loops for Numba call, and what calls them."""

import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any

import numba
import numpy as np

from gaussderiv.numeric.kernels.arguments import Array, Indices, _array

_SAFE_GROWTH = 5e5  # below it, a matrix of up to 64 rows is surely not singular within rounding
_max = max
_type = type
_is = isinstance
_at = np.uintp  # an index that Numba need not test for being negative
_DEFAULT_ROWS = np.zeros(0, np.intp)
_THREADED = 60_000  # entries of a batch, from which a thread saves more than its start costs


@numba.njit(fastmath={"contract"})
def _added(total: float, left: float, right: float) -> float:
    return total + left * right


@numba.njit(fastmath={"contract", "reassoc"})
def _added_in_any_order(total: float, left: float, right: float) -> float:
    return total + left * right


@numba.njit
def _lanes_for(width: int) -> int:
    """As many as keep a few values of that width in the cache. No power of 2, which would alias."""
    return min(max(2048 // width, 4), 16) * 16 + 8


@numba.njit(error_model="numpy")
def _is_close(entry: float, mirror: float, first: float, second: float) -> bool:
    scale = math.sqrt(abs(first)) * math.sqrt(abs(second))
    return abs(entry - mirror) <= 1e-8 * max(scale, min(abs(entry), abs(mirror))) < np.inf


@numba.njit
def _fits_lower(entry: float, row: int, col: int) -> bool:
    return entry == 0 if row < col else math.isfinite(entry) and (row > col or entry > 0)


@numba.njit(fastmath={"contract"}, error_model="numpy")
def _exp_up_to_one(exponent: float) -> float:
    """For an exponent of at most 0. Unlike a call to the C library, this runs in vector lanes."""
    exponent = exponent if exponent > -750.0 else -750.0
    twos = np.floor(exponent * 1.4426950408889634 + 0.5)
    rest = exponent - twos * 6.93147180369123816490e-01 - twos * 1.90821492927058770002e-10
    total = 1.0
    for order in range(13, 0, -1):
        total = 1 + total * (rest * (1 / order))
    raised = np.int64((np.int64(twos) + 1023 + 100) << 52).view(np.float64)
    return total * raised * 2.0**-100


@numba.njit(error_model="numpy")
def _scalar_expit(score: float) -> float:
    return 1 / (1 + math.exp(-score))


@numba.njit
def _scalar_ndtr(score: float) -> float:
    return math.erfc(-score / math.sqrt(2)) / 2


@numba.njit
def _scalar_heaviside(value: float, at_zero: float) -> float:
    return 1.0 if value > 0 else 0.0 if value <= 0 else np.nan


@numba.njit(error_model="numpy")
def _scalar_digamma(value: float) -> float:
    total = 0.0
    if value <= 0:
        is_pole = value == math.floor(value)
        total = (
            -np.inf
            if value == 0
            else np.nan
            if is_pole
            else -math.pi / math.tan(math.pi * (value % 1))
        )
        value = 1 - value
    while value < 16:
        total, value = total - 1 / value, value + 1
    r = 1 / (value * value)
    series = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132))))
    return total + math.log(value) - 0.5 / value - series


@numba.njit
def _scalar_one_for_zero(length: float) -> float:
    return 1.0 if length == 0 else length


@numba.njit
def _scalar_gated(step: float, value: float) -> float:
    return 0.0 if step == 0 else step * value


@numba.njit
def _scalar_times_exp(weight: float, exponent: float) -> float:
    if not exponent >= 709:
        return weight * math.exp(exponent)
    half = math.exp(min(exponent / 2, 709.0))
    return weight * half * half


@numba.njit
def _commutation_source(row: int, rows: int, cols: int) -> int:
    return row % cols * rows + row // cols


@numba.njit
def _duplication_source(row: int, size: int) -> int:
    low, high = min(row // size, row % size), max(row // size, row % size)
    return low * (2 * size - low - 1) // 2 + high


@numba.njit
def _chosen_rows(chosen: Indices, whole: int, count: int) -> Indices:
    """A block's indices, by default the last `count`. None of them if there is a fault."""
    length = len(chosen) or (count if 0 < count < whole else 0)
    rows = np.empty(length, np.intp)
    for k in range(length):
        rows[k] = chosen[k] if len(chosen) else whole - count + k
        if not 0 <= rows[k] < whole or count not in (0, length):
            return rows[:0]
    return rows


@numba.njit
def _other_rows(whole: int, blocks: tuple[Indices, ...]) -> Indices:
    rows, count = np.zeros(whole, np.intp), 0
    for block in blocks:
        for row in block:
            rows[row] += 1
    for row in range(whole):
        if rows[row] > 1:
            return rows[:0]
        if rows[row] == 0:
            rows[count], count = row, count + 1
    return rows[:count]


@numba.njit(error_model="numpy")
def _eliminate(work: Array, order: Indices) -> tuple[float, float]:
    """LU in place, with two spare columns. The sign is 0 unless the matrix is surely regular."""
    size, sign, logarithm = len(order), 1.0, 0.0
    for i in range(size):
        order[i], work[i, size] = i, 0.0
        for j in range(size):
            work[i, size] += abs(work[i, j])
        work[i, size + 1] = work[i, size]  # grows to a bound on the condition number
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            if abs(work[i, k]) / work[i, size] > abs(work[best, k]) / work[best, size]:
                best = i
        for j in range(size + 2):
            work[k, j], work[best, j] = work[best, j], work[k, j]
        order[k], order[best] = order[best], order[k]
        sign *= -1.0 if (best != k) != (work[k, k] < 0) else 1.0
        logarithm += np.log(abs(work[k, k]))
        for i in range(k + 1, size):
            work[i, k] /= work[k, k]
            work[i, size + 1] += abs(work[i, k]) * work[k, size + 1]
            for j in range(k + 1, size):
                work[i, j] -= work[i, k] * work[k, j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            work[i, size + 1] += abs(work[i, j]) * work[j, size + 1]
        work[i, size + 1] /= abs(work[i, i])
        sign *= work[i, size + 1] < 1e11
    return sign, logarithm


class _Loops:
    """Compiles each variant of a function when it is first needed, and chooses among them.

    `ranks` has "size" or "rows" for an argument that is no array of numbers. `sources` has, for
    each result, the arguments whose batch axes it gets.
    """

    def __init__(
        self, ranks: Sequence[Any], vectors: Sequence[int], sources: Sequence[Sequence[int]],
        in_numpy: Callable[..., Any], **variants: Any,
    ) -> None:  # fmt: skip
        self.ranks, self.sources, self.in_numpy, self.variants = ranks, sources, in_numpy, variants
        arrays = [k for k, rank in enumerate(ranks) if isinstance(rank, int)]
        self.batched = {"one": [], "rows": vectors, "stack": arrays}
        self.ready: dict[str, Any] = {}
        self.one: Callable[..., Any] = lambda *arguments: self.compiled("one")(*arguments)

    def compiled(self, variant: str) -> Any:
        """For arrays of any layout, so that no call waits for the compiler a second time."""
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return lambda *_: None
        if variant not in self.ready:
            kinds = {
                "size": numba.intp,
                "rows": numba.types.Array(numba.intp, 1, "A", True),
                0: numba.float64,
            }
            ranks = [r + 1 if k in self.batched[variant] else r for k, r in enumerate(self.ranks)]
            types = tuple(
                kinds.get(r) or numba.types.Array(numba.float64, r, "A", True) for r in ranks
            )
            function = self.variants[variant]
            has_file = __name__ in sys.modules and os.path.isfile(function.__code__.co_filename)
            try:
                done = numba.njit(types, nogil=True, error_model="numpy", cache=has_file)(function)
            except (ImportError, RuntimeError):  # cached under another name, or nowhere to write
                done = numba.njit(types, nogil=True, error_model="numpy")(function)
            self.ready[variant] = done
            self.one = self.ready.get("one", self.one)
        return self.ready[variant]

    def __call__(self, *arguments: Any) -> Any:
        try:
            found = self._in_loops([*map(_converted, arguments, self.ranks)])
        except ValueError:
            found = None
        if found is None:
            return self.in_numpy(*arguments)
        return tuple(found) if found[1:] else found[0]

    def _in_loops(self, values: list[Any]) -> Sequence[Any] | None:
        axes = {k: values[k].shape[: values[k].ndim - self.ranks[k]] for k in self.batched["stack"]}
        given = {k for k, shape in axes.items() if shape}
        if not given:
            found = self.compiled("one")(
                *[v[()] if r == 0 else v for v, r in zip(values, self.ranks, strict=True)]
            )
            return found and [
                np.float64(part) if isinstance(part, float) else part for part in found
            ]
        batch = np.broadcast_shapes(*axes.values())
        count, variant = math.prod(batch), "rows" if given <= {*self.batched["rows"]} else "stack"
        if count == 0 or any(math.prod(axes[k]) not in (1, count) for k in given):
            return None
        for k, shape in axes.items():
            own = values[k].shape[len(shape) :]
            if k in self.batched[variant]:
                flat = values[k].reshape(-1, *own)
                values[k] = flat if len(flat) == count else np.broadcast_to(flat, (count, *own))
            elif not own:
                values[k] = float(values[k])
        parts = self._in_threads(variant, values, count, sum(values[k].size for k in given))
        if any(part is None for part in parts):
            return None
        results = []
        for pieces, sources in zip(zip(*parts, strict=True), self.sources, strict=True):
            if given.isdisjoint(sources):
                results.append(np.array(pieces[0][0] if variant == "stack" else pieces[0])[()])
            else:
                whole = np.concatenate(pieces) if pieces[1:] else pieces[0]
                results.append(whole.reshape(batch + whole.shape[1:]))
        return results

    def _in_threads(self, variant: str, values: list[Any], count: int, work: int) -> list[Any]:
        loops, batched = self.compiled(variant), self.batched[variant]
        threads = min(numba.config.NUMBA_NUM_THREADS, work // _THREADED, count)  # type: ignore[attr-defined]
        if threads < 2:
            return [loops(*values)]

        def share(k: int) -> Any:
            rows = slice(k * count // threads, (k + 1) * count // threads)
            return loops(*[v[rows] if j in batched else v for j, v in enumerate(values)])

        with ThreadPoolExecutor(threads - 1) as pool:
            others = pool.map(share, range(1, threads))
            return [share(0), *others]


def _converted(value: Any, rank: Any) -> Any:
    """Raises ValueError for what only NumPy's checks can judge."""
    if isinstance(rank, int):
        return _array(value, "", (None,) * rank)
    if rank == "size" and isinstance(value, Integral):
        return int(value)
    if rank == "rows" and value is None:
        return _DEFAULT_ROWS
    rows = np.asarray(value)
    if rank == "rows" and rows.ndim == 1 and rows.size and rows.dtype.kind == "i":
        return rows.astype(np.intp)
    raise ValueError


def _require_one(name: str, types: Sequence[Any], ranks: Sequence[Any]) -> None:
    pairs = zip(types, ranks, strict=True)
    if any(getattr(kind, "ndim", 0) > rank for kind, rank in pairs if isinstance(rank, int)):
        raise numba.TypingError(f"in compiled code, {name} takes one problem and no batch")
    for kind, rank in zip(types, ranks, strict=True):
        if rank == "size" and not isinstance(kind, numba.types.Integer):
            raise numba.TypingError(f"{name} takes a size or an index as a whole number")
