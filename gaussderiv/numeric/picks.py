"""Entries, rows and members. Where a bound index picks, that axis becomes its member axis."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.operations import Operation, Primitive
from gaussderiv.numeric.scopes import Scope


def _level(lower: Scope, index: Expr | None) -> int:
    """Which member axis the index has, counted from 1, or 0 if it is not bound."""
    return len(lower.home(index).axes) if index else 0


def counted(lower: Scope, size: Expr) -> Operation:
    return arrays.apply(Primitive.RANGE, lower(size), sizes=[size], hint="places")


def position(lower: Scope, index: Expr) -> Operation:
    """A formula counts from 1, and code from 0."""
    letter, shift = ex.shift_of(index)
    if shift and letter is not ex.ZERO:
        return arrays.entrywise("add", position(lower, letter), arrays.number(shift))
    if isinstance(index, ex.Size):
        return arrays.entrywise("add", lower(index), arrays.number(-1))
    if level := _level(lower, index):
        return picked(lower, counted(lower, lower.axes[level - 1].size), index)
    return arrays.number(index.value - 1) if isinstance(index, ex.Num) else lower.arguments[index]


def delta(first: Operation, second: Operation) -> Operation:
    return ops.Apply(*arrays.broadcast(first, second), "delta", primitive=Primitive.DELTA)


def _along_first(lower: Scope, value: Operation, index: Expr) -> Operation:
    assert not ex.outcomes_of(index), "a label picks by indicators"
    level, rest = _level(lower, index), value.sizes[1:]
    whole = tuple[ops.Pick, ...]("all" for _ in rest)
    if not level:
        return ops.Index((value, position(lower, index)), rest, picks=("at", *whole))
    axis = lower.axes[level - 1]
    if value.sizes[0] is not axis.size:  # the index covers a part of the range
        sizes, shift = (axis.size, *rest), ex.shift_of(index)[1]
        value = ops.Index((value, arrays.number(shift)), sizes, picks=("from", *whole))
        value = ops.Index((value, lower(axis.size)), sizes, picks=("before", *whole))
    if axis.rows:
        value = ops.Index((value, axis.rows), value.sizes, picks=("at", *whole))
    if value.depth >= level:
        return ops.Matched((value,), rest, level=level)
    return ops.Unstacked((arrays.deepened(value, level - 1),), rest)


def picked(lower: Scope, value: Operation, *indices: Expr | None) -> Operation:
    """Each index picks along its axis. None, or no index, leaves an axis whole."""
    first, second, *_ = *indices, None, None
    if second and (not first or _level(lower, second) < _level(lower, first)):
        value, first, second = arrays.transposed(value), second, first
    for index in filter(None, (first, second)):
        value = _along_first(lower, value, index)
    return value
