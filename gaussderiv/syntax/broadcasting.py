"""NumPy's broadcasting of a vector against a matrix.

An array with one axis and one with a single column are both columns here, and NumPy repeats them
in different directions. So the reader counts the axes of each value.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax.inference import LIKELY_SCALARS, USUAL_SCALARS, Doubtful, is_unknown
from gaussderiv.syntax.products import has_usual_scalar

_NEW_AXES = {"(:, None)": 1, "(None, :)": 0, "None": 0}
_PRODUCTS = ("dot", "matmul", "mm", "mv", "solve")
_ENTRYWISE = (
    "power", "pow", "square", "multiply", "divide", "logaddexp", "log1p", "expm1", "log2", "log10",
    "gammaln", "gelu", "silu", "clip", "maximum", "minimum", "atan2",
)  # fmt: skip
_OF_ALL_ENTRIES = ("sum", "mean", "amax", "amin", "norm", "logsumexp", "prod", "len")


def new_axis(node: ast.Subscript) -> int | None:
    """The axis that v[:, None] or v[None, :] adds."""
    keys = ast.unparse(node.slice).replace("np.newaxis", "None")
    return _NEW_AXES.get(keys, _NEW_AXES.get(f"({keys})"))


def keeps_axis(call: ast.Call) -> bool:
    return any(ast.unparse(each) in ("keepdims=True", "keepdim=True") for each in call.keywords)


def with_axis(axis: int) -> Callable[[Expr], Expr]:
    def shaped(vector: Expr) -> Expr:
        if vector.cols is not ex.ONE:
            raise InputError("only an array with one axis can be given another")
        return vector if axis or vector.is_scalar else vector.T

    return shaped


def adds_an_axis(node: ast.expr) -> bool:
    """Whether v[:, None] or keepdims stands anywhere in it."""
    return any(
        new_axis(part) is not None if isinstance(part, ast.Subscript) else keeps_axis(part)
        for part in ast.walk(node)
        if isinstance(part, ast.Subscript | ast.Call)
    )


def plain_axes(value: Expr) -> int:
    """Of an array that nothing has given another axis."""
    return 0 if value.is_scalar else 1 if value.is_column else 2


def after_product(axes: Sequence[int]) -> int:
    return sum(axes) - 2 if min(axes) else max(axes)


def flat(value: Expr, axes: int) -> Expr:
    """To NumPy, x.T is x."""
    if axes == 1 and value.is_row:
        return value.operand if isinstance(value, ex.Transpose) else value.T
    return value


def called(
    name: str, function: Callable[..., Expr], keeps: bool, arrays: Sequence[Any],
    axes: Sequence[int], axis: Expr | None = None,
) -> tuple[Expr, int]:  # fmt: skip
    """The function's value, and how many axes NumPy gives it."""
    if name in _PRODUCTS:
        return function(*arrays), after_product(axes)
    if name == "transpose":
        return function(*arrays), axes[0]
    arrays = [flat(a, n) if isinstance(a, Expr) else a for a, n in zip(arrays, axes, strict=True)]
    most, record = max(axes, default=0), fn.record_of(name)
    is_entrywise = name in _ENTRYWISE or (record is not None and bool(record.is_entrywise))
    if (is_entrywise or name == "kron") and {1, 2} <= {*axes}:
        raise InputError(f"{name} is read for arrays of one shape; only + - * / are broadcast")
    if name in ("tril", "triu") and most == 1:
        raise InputError(f"{name} is read for an array with two axes")
    if axis is not None:
        axis = ex.number(most - 1) if axis is ex.MINUS_ONE and most else axis
        if most == 1 and axis is ex.ONE:
            raise InputError(f"{arrays[0]} has only the axis 0")
        value = function(*arrays, axis=axis)
        if name.endswith("softmax"):
            return value, most
        if keeps and most == 2:
            return with_axis(int(axis is ex.ONE))(flat(value, 1)), 2
        return value, most if keeps else max(most - 1, 0)
    value = function(*arrays)
    if keeps or is_entrywise:
        return value, most
    is_thin = any(n == 2 and ex.ONE in a.shape for a, n in zip(arrays, axes, strict=True))
    if is_thin and name not in _OF_ALL_ENTRIES:
        raise InputError(f"{name} is not read for an array with two axes and one row or column")
    return value, len(arrays) if name in ("ones", "zeros", "outer") else plain_axes(value)


def _as_row(vector: Expr, matrix: Expr, is_product: bool) -> Expr:
    """An undeclared symbol may be a scalar instead, or have a second axis."""
    if is_unknown(vector.rows) and vector.rows is not matrix.cols:
        scalars = ("eps", *(LIKELY_SCALARS if is_product else USUAL_SCALARS))
        if has_usual_scalar(vector, among=scalars):
            raise InputError(f"{vector} is not known to be a vector; declare it")
        if is_product:
            raise Doubtful(
                "a vector beside a matrix may scale its rows or its columns; write v[:, None] or "
                "v[None, :], and for a scalar declare it"
            )
    return vector.T


def combined(
    operation: Callable[[Expr, Expr], Expr], node: ast.BinOp, axes: Sequence[int], *pair: Expr
) -> Expr:
    """An operation on entries, with a row or a column repeated to fit the other operand."""
    sides, is_quotient = [*pair], isinstance(node.op, ast.Div)
    is_product = is_quotient or isinstance(node.op, ast.Mult)
    is_column = [count == 2 for count in axes]
    if any(side.is_scalar for side in sides):
        sides = [
            s.T if s.is_column and n < max(axes) else s for s, n in zip(pair, axes, strict=True)
        ]
        shape = max(sides, key=lambda side: not side.is_scalar).shape
        fill = ex.ONE if is_product or shape[1] is ex.ONE else ex.ones_like(shape)
        return operation(*[s * fill if s.is_scalar and fill is not ex.ONE else s for s in sides])
    if max(axes) == 1 and pair[0].is_row != pair[1].is_row:
        raise InputError("x + y.T and its like depend on the arrays' axes; write y or y[None, :]")
    for k, other in ((0, 1), (1, 0)):
        is_wider = pair[other].cols is not ex.ONE or is_column[other]
        if pair[k].is_column and not is_column[k] and is_wider:
            sides[k] = _as_row(pair[k], pair[other], is_product)
    for k in (1, 0) if is_product else ():
        matrix, line = sides[1 - k], sides[k]
        if ex.ONE in line.shape and ex.ONE not in matrix.shape and (k or not is_quotient):
            scales = (
                line
                if line.is_column
                else line.operand
                if isinstance(line, ex.Transpose)
                else line.T
            )
            scaling = fn.diag(1 / scales if is_quotient else scales)
            return scaling @ matrix if line.is_column else matrix @ scaling

    def repeated(own: Expr, other: Expr) -> Expr:
        if own.is_row and not other.is_row:
            return fn.ones(other.rows) @ own
        return own @ fn.ones(other.cols).T if own.is_column and not other.is_column else own

    return operation(repeated(*sides), repeated(*sides[::-1]))
