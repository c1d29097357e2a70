"""Ball-arithmetic values: an `arb` for a scalar and an `arb_mat` for everything else."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from flint import arb, arb_mat, ctx

Value: TypeAlias = Any
MOST_ENTRIES = 40_000
_FLINT = threading.RLock()


class Undefined(Exception):
    """The formula has no value at this point."""


class OverZeroLength(Undefined):
    """A division by the norm of a vector that is exactly 0."""


class CannotEvaluate(Exception):
    """The checker cannot evaluate the formula at any point."""


@contextlib.contextmanager
def precision(bits: int = 53) -> Iterator[None]:
    """python-flint has one precision for the whole process, so threads take turns."""
    with _FLINT, ctx.workprec(bits):
        yield


def as_matrix(value: Value) -> Value:
    return value if isinstance(value, arb_mat) else arb_mat(1, 1, [value])


def entries(value: Value) -> list[Value]:
    return list(value.entries()) if isinstance(value, arb_mat) else [value]


def like(value: Value, new_entries: list[Value]) -> Value:
    if isinstance(value, arb_mat):
        return arb_mat(value.nrows(), value.ncols(), new_entries)
    return new_entries[0]


def tabulate(rows: int, cols: int, entry: Callable[[int, int], Value]) -> Value:
    if rows * cols > MOST_ENTRIES:
        raise CannotEvaluate(f"a {rows}×{cols} matrix is too large to evaluate")
    return arb_mat(rows, cols, [entry(i, j) for i in range(rows) for j in range(cols)])


def identity(size: int) -> Value:
    return tabulate(size, size, lambda i, j: int(i == j))


def finite(value: Value) -> Value:
    if not value.is_finite():
        raise Undefined
    return value


def inverse(matrix: Value) -> Value:
    try:
        return matrix.inv()
    except ZeroDivisionError:
        raise Undefined from None


def largest(value: Value) -> Value:
    """An upper bound on the entries' magnitudes."""
    return max(entry.abs_upper() for entry in entries(value))


def total(values: list[Value]) -> Value:
    return sum(values[1:], values[0]) if values else arb(0)


def cholesky(covariance: Value) -> Value:
    """Of the symmetric part, so that one entry can move alone."""
    size = covariance.nrows()
    lower = arb_mat(size, size)
    for i in range(size):
        for j in range(i + 1):
            rest = (covariance[i, j] + covariance[j, i]) / 2
            rest -= total([lower[i, k] * lower[j, k] for k in range(j)])
            lower[i, j] = finite(rest.sqrt() if i == j else rest / lower[j, j])
    return lower
