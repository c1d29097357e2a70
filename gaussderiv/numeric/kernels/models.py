"""What the functions of a model share, on any target: their arguments, and their steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gaussderiv.numeric.kernels.arguments import Array, _array, _checked, _diagonal, _eps, _finite
from gaussderiv.numeric.kernels.fitting import _quietly
from gaussderiv.numeric.kernels.products import _plus_diag
from gaussderiv.numeric.kernels.triangular import _cholesky, _logdet


def _alike(**arguments: Any) -> tuple[Any, ...]:
    return None, *[_array(value, name, ())[()] for name, value in arguments.items()]


def _cast(like: Any, /, **arrays: Any) -> tuple[Any, ...]:
    """The arrays in the type of the first."""
    return _alike(**arrays)[1:]


def _single(array: Array, name: str, rank: int) -> Array:
    """A model takes one set of data, and no batch."""
    if array.ndim not in (0, rank):
        raise ValueError(f"{name} must have {rank} axes, not the shape {tuple(array.shape)}")
    return array.reshape((1,) * rank) if array.ndim < rank else array


def _complete(array: Array, name: str, rank: int) -> Array:
    return _finite(_single(array, name, rank), name)


def _with_gaps(array: Array, name: str, rank: int, filler: float) -> tuple[Array, Array]:
    """A row of NaN is missing. Gives the rows with a harmless value there, and 1 where seen."""
    is_nan = np.isnan(array := _single(array, name, rank))
    rows = is_nan.reshape(len(array), -1 if len(array) else 1)
    filled = _finite(np.where(is_nan, filler, array), name)
    fault = f"{name} has a row that is only partly NaN; a missing observation is a whole row"
    filled = _checked(filled, rows == rows[:, :1], fault)
    return filled, np.where(rows[:, 0], 0, np.ones_like(filled.reshape(rows.shape)[:, 0]))


def _variances(matrix: Array, name: str) -> Array:
    diagonal = _diagonal(matrix, name, (None, None)).diagonal(0, -2, -1)
    return _checked(diagonal, diagonal > 0, f"{name} must have a positive diagonal")


def _possible(evidence: Array) -> Array:
    """A logarithm of 0 is held at -1e30, so that a weight of 0 can cancel it."""
    fault = "the data have no probability, or no finite density, at these values"
    return _checked(evidence, (evidence > -1e28) & np.isfinite(evidence), fault)


def _determined(covariance: Array, name: str) -> Array:
    """An inverted sum of squares loses as many digits as its entries are nearly dependent."""
    variances = covariance.diagonal(0, -2, -1)
    try:
        factor = _cholesky(_plus_diag(covariance, -(_eps(covariance) ** 0.75) * variances), name)
    except ValueError as cause:
        raise ValueError(
            f"the posterior covariance {name} is so nearly singular that rounding would spoil the "
            "result: inputs are collinear, or far from 0 for their spread; centre or drop them"
        ) from cause
    checked: Array = covariance + 0 * _logdet(factor).sum()  # NaN where tracing cannot raise
    return checked


def _joined(*parts: Array) -> Array:
    return np.concatenate(parts)


def _updated(name: str, is_spread: bool, update: Callable[[], Array]) -> Array:
    fault = (
        f"the new {name} is singular or undefined: a component has collapsed or has no data left. "
        "Try another start, fewer components, or a prior"
    )
    try:
        with _quietly():
            new = _finite(update(), name)
            if is_spread and new.ndim > 1:
                _cholesky(new, name)
            return _checked(new, new > 0, fault) if is_spread and new.ndim < 2 else new
    except ValueError as cause:
        raise ValueError(fault) from cause


def _of_its_kind(new: Array, name: str, kind: str) -> Array:
    fault = (
        f"the best {name} for these data is not {'positive' if kind == 'positive' else 'in [0, 1]'}"
    )
    return _checked(new, (new >= 0) & ((new <= 1) | (kind == "positive")), fault)


def _has_settled(old: Array, new: Array) -> bool:
    change, size = np.amax(np.abs(new - old)), np.amax(np.abs(new))
    return bool(change <= max(1e-10, 50 * _eps(new)) * size)
