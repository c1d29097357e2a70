"""The functions of the formula language, the same in typed text and in scripts."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TypeVar

from gaussderiv.errors import InputError
from gaussderiv.expressions import calculus, operators
from gaussderiv.expressions.core import (
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    Hadamard,
    HadamardPower,
    Operand,
    ShapeError,
    as_expr,
    describe,
    mul,
    power,
    require_equal,
)
from gaussderiv.expressions.sizes import as_size
from gaussderiv.expressions.symbols import Entry, Family, Index, Member, Named, Pi
from gaussderiv.expressions.traversal import depends, nodes, symbols_in

FUNCTIONS: dict[str, Callable[..., Expr]] = {}
Function = TypeVar("Function", bound=Callable[..., Expr])


def _function(function: Function) -> Function:
    FUNCTIONS[function.__name__] = function
    return function


def _unary(name: str, build: Callable[[Expr], Expr], meaning: str) -> Callable[[Operand], Expr]:
    def function(operand: Operand) -> Expr:
        return build(as_expr(operand))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = meaning
    return _function(function)


def _elementwise(name: str) -> Callable[[Operand], Expr]:
    return _unary(name, lambda u: operators.Elementwise(name, u), f"{name}, entry by entry.")


def _diag(operand: Expr) -> Expr:
    if operand.is_scalar:
        return operand
    return (operators.DiagonalMatrix if operand.is_column else operators.DiagonalOf)(operand)


pi: Expr = Pi()
tr = _unary("tr", operators.Trace, "The trace.")
det = _unary("det", operators.Det, "The determinant.")
logdet = _unary("logdet", operators.LogDet, "log |det A|.")
inv = _unary("inv", lambda operand: power(operand, MINUS_ONE), "The inverse.")
norm = _unary("norm", operators.Norm, "The 2-norm or the Frobenius norm.")
diag = _unary("diag", _diag, "A matrix from a vector, or the vector on a matrix's diagonal.")
tril = _unary("tril", operators.Tril, "The lower triangle, with the diagonal.")
vec = _unary("vec", operators.Vec, "The columns, stacked.")
softmax = _unary("softmax", operators.Softmax, "exp(x) / sum(exp(x)).")
logsumexp = _unary("logsumexp", operators.LogSumExp, "log(sum(exp(x))).")
exp, log, sqrt, sin, cos, tanh, sigmoid, loggamma, digamma, trigamma, abs, sign = map(
    _elementwise, operators.ELEMENTWISE
)


for _name, _meaning in operators.MATRIX_FUNCTIONS.items():
    _unary(_name, functools.partial(operators.MatrixFunction, _name), _meaning)


def as_index(value: Operand | str) -> Expr:
    return Index(value) if isinstance(value, str) else as_expr(value)


def subscript(target: Expr, *keys: Operand | str) -> Expr:
    """x[i] is a member of a family or an entry of a vector; A[i, j] is an entry."""
    indices = [as_index(key) for key in keys]
    if isinstance(target, Family) and len(indices) == 1:
        return Member(target, *indices)
    target = as_expr(target)
    if len(indices) == 1 and target.is_column:
        return Entry(target, *indices, ONE)
    if len(indices) == 2 and not target.is_scalar:
        return Entry(target, *indices)
    raise ShapeError(f"a {describe(target)} cannot take {len(indices)} indices")


def index_bounds(expr: Expr, index: Expr) -> list[Expr]:
    """The sizes that a free index runs over."""
    bounds: list[Expr] = []
    for node in nodes(expr, enter=lambda node: index in node.free):
        if isinstance(node, Member) and node.index is index:
            bounds.append(node.operand.args[1])
        elif isinstance(node, Entry | operators.SingleEntry):
            shape = node.operand.shape if isinstance(node, Entry) else node.shape
            bounds += [size for size, k in zip(shape, node.args[-2:], strict=True) if k is index]
    return bounds


@_function
def kron(left: Operand, right: Operand) -> Expr:
    """The Kronecker product."""
    return operators.Kron(as_expr(left), as_expr(right))


@_function
def unvec(vector: Operand, rows: Operand | str, cols: Operand | str) -> Expr:
    """The matrix whose stacked columns are the vector."""
    return operators.Unvec(as_expr(vector), as_size(rows), as_size(cols))


@_function
def hadamard(first: Operand, *others: Operand) -> Expr:
    """The product entry by entry."""
    factors = [as_expr(factor) for factor in (first, *others)]
    is_plain = not others or all(factor.is_scalar for factor in factors)
    return mul(*factors) if is_plain else Hadamard(*factors)


@_function
def hadamard_power(base: Operand, exponent: Operand) -> Expr:
    """The power entry by entry."""
    return HadamardPower(as_expr(base), as_expr(exponent))


@_function
def block(grid: Sequence[Sequence[Operand]]) -> Expr:
    """block([[A, B], [C, E]]). A plain 0 is the zero block that fits."""
    if not isinstance(grid, list | tuple) or not all(isinstance(r, list | tuple) for r in grid):
        raise InputError("block takes a list of rows, as in block([[A, B], [C, E]])")
    cells = [[as_expr(cell) for cell in row] for row in grid]

    def fitted(row: list[Expr], k: int) -> Expr:
        column = [other[k] for other in cells if k < len(other)]
        rows = next((cell.rows for cell in row if cell is not ZERO), ONE)
        cols = next((cell.cols for cell in column if cell is not ZERO), ONE)
        return zeros(rows, cols) if row[k] is ZERO else row[k]

    return operators.block_matrix([[fitted(row, k) for k in range(len(row))] for row in cells])


@_function
def eye(size: Operand | str) -> Expr:
    """The identity matrix."""
    rows = as_size(size)
    return ONE if rows is ONE else operators.Eye(rows)


@_function
def ones(rows: Operand | str, cols: Operand | str = 1) -> Expr:
    """A vector or matrix of ones."""
    matrix = operators.Ones(as_size(rows), as_size(cols))
    return ONE if matrix.is_scalar else matrix


@_function
def zeros(rows: Operand | str, cols: Operand | str = 1) -> Expr:
    """A vector or matrix of zeros."""
    matrix = operators.Zeros(as_size(rows), as_size(cols))
    return ZERO if matrix.is_scalar else matrix


@_function
def single_entry(
    rows: Operand | str, cols: Operand | str, i: Operand | str, j: Operand | str
) -> Expr:
    """The matrix J^{ij}, with a 1 at (i, j) and 0 elsewhere."""
    return operators.SingleEntry(as_size(rows), as_size(cols), as_index(i), as_index(j))


@_function
def sum(term: Operand, index: Expr | str | None = None, count: Operand | str | None = None) -> Expr:
    """sum(A) adds the entries; sum(term, i, N) adds the terms for i = 1 … N."""
    if index is None:
        return operators.Total(as_expr(term))
    if count is None:
        raise InputError("a sum over an index needs its count, as in sum(term, i, N)")
    total = calculus.Sum(as_expr(term), as_index(index), as_size(count))
    for bound in index_bounds(total.operand, total.index):
        require_equal(
            bound,
            total.count,
            lambda b=bound: f"{index} runs to {count}, but indexes a size {b}",  # type: ignore[misc]
        )
    return total


@_function
def normal(x: Operand, mean: Operand, covariance: Operand) -> Expr:
    """The Gaussian density. The mean may be a plain 0."""
    point, centre = as_expr(x), as_expr(mean)
    centre = zeros(*point.shape) if centre is ZERO else centre
    return operators.Normal(point, centre, as_expr(covariance))


def require_occurs(formula: Operand, variable: Operand) -> tuple[Expr, Expr]:
    expr, moved = as_expr(formula), variable if isinstance(variable, Expr) else as_expr(variable)
    calculus.require_variable(moved)
    if not depends(expr, moved):
        names = ", ".join(symbol.name for symbol in symbols_in(expr))
        advice = f"use one of its symbols: {names}" if names else "it has no symbols"
        raise InputError(f"the formula does not contain {moved}; {advice}")
    return expr, moved


@_function
def grad(formula: Operand, variable: Operand) -> Expr:
    """The gradient, the Jacobian, or the derivative by a scalar, not yet worked out."""
    return calculus.Derivative(*require_occurs(formula, variable))


@_function
def tied_grad(formula: Operand, variable: Operand) -> Expr:
    """The gradient by a symmetric matrix, with X_ji tied to X_ij."""
    return calculus.TiedDerivative(*require_occurs(formula, variable))


@_function
def differential(formula: Operand, variable: Operand) -> Expr:
    """The first-order change of the formula when X changes by dX."""
    expr, moved = require_occurs(formula, variable)
    return calculus.Direction(moved) if expr is moved else calculus.Differential(expr, moved)


@_function
def expect(formula: Operand, density: Expr, *others: Expr) -> Expr:
    """expect(f, normal(x, mu, Sigma), …). A density may depend on the others' variables."""
    result = as_expr(formula)
    waiting = [calculus.Expectation(ONE, as_expr(each)) for each in (density, *others)]
    while waiting:
        inner = [
            e for e in waiting
            if not any(_involves(o.density, e.variable) for o in waiting if o is not e)
        ]  # fmt: skip
        if not inner or len(set(waiting)) < len(waiting):
            names = ", ".join(str(each.variable) for each in waiting)
            raise InputError(f"the densities of {names} repeat or depend on each other in a circle")
        waiting.remove(inner[-1])
        result = calculus.Expectation(result, inner[-1].density)
    return result


def _involves(density: Expr, variable: Expr) -> bool:
    """Members with different indices are different variables."""
    return (
        variable in nodes(density) if isinstance(variable, Member) else depends(density, variable)
    )


@_function
def integral(formula: Operand, variable: Operand) -> Expr:
    """The integral over all values of a scalar or a vector."""
    return calculus.Integral(*require_occurs(formula, variable))


def define(name: str, formula: Operand) -> Expr:
    """A name for a formula, like `name = formula` in a declaration."""
    if not name.isidentifier():
        raise InputError(f"{name!r} is not a name; use letters, digits and underscores")
    return Named(name, as_expr(formula))
