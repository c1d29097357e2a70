"""NumPy's broadcasting of a vector against a matrix.

An array with one axis and one with a single column are both columns here, and NumPy repeats them
in different directions. The text tells which one is meant.
"""

from __future__ import annotations

import ast
from collections.abc import Callable

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax.inference import LIKELY_SCALARS, USUAL_SCALARS, Doubtful, is_unknown
from gaussderiv.syntax.products import has_usual_scalar

_NEW_AXES = {"(:, None)": 1, "(None, :)": 0, "None": 0}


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


def has_two_axes(node: ast.expr) -> bool:
    """For a formula whose value is a column."""
    match node:
        case ast.Subscript():
            return new_axis(node) is not None
        case ast.BinOp(left, _, right):
            return has_two_axes(left) or has_two_axes(right)
        case ast.UnaryOp(_, operand) | ast.Attribute(operand, "T"):
            return has_two_axes(operand)
        case ast.Call(function, arguments):
            record = fn.record_of(ast.unparse(function).rpartition(".")[2])
            is_entrywise = record is not None and record.is_entrywise is True
            return keeps_axis(node) or (is_entrywise and any(map(has_two_axes, arguments)))
    return False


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


def combined(operation: Callable[[Expr, Expr], Expr], node: ast.BinOp, *pair: Expr) -> Expr:
    """An operation on entries, with a row or a column repeated to fit the other operand."""
    sides, is_quotient = [*pair], isinstance(node.op, ast.Div)
    is_product = is_quotient or isinstance(node.op, ast.Mult)
    is_column = [has_two_axes(node.left), has_two_axes(node.right)]
    if any(side.is_scalar for side in sides):
        shape = max(sides, key=lambda side: not side.is_scalar).shape
        fill = ex.ONE if is_product or shape[1] is ex.ONE else ex.ones_like(shape)
        return operation(*[s * fill if s.is_scalar and fill is not ex.ONE else s for s in sides])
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
