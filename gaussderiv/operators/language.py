"""The functions of the formula language, the same in typed text and in scripts.

Each record adds its own. Here are those of the core's terms, and short names for the engine.
"""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError
from gaussderiv.expressions import FUNCTIONS, Expr, Operand, as_expr

Function = TypeVar("Function", bound=Callable[..., Expr])

pi: Expr = ex.Pi()
eye, ones, zeros, single_entry = (FUNCTIONS[n] for n in ("eye", "ones", "zeros", "single_entry"))
tr, det, norm, diag, tril = (FUNCTIONS[n] for n in ("tr", "det", "norm", "diag", "tril"))
exp, log, sqrt, abs, sigmoid = (FUNCTIONS[n] for n in ("exp", "log", "sqrt", "abs", "sigmoid"))
loggamma, kron, normal = (FUNCTIONS[n] for n in ("loggamma", "kron", "normal"))


def _function(function: Function) -> Function:
    FUNCTIONS[function.__name__] = function
    return function


def aliases() -> dict[str, str]:
    """The other spellings of functions."""
    changes = {f"D{n.removesuffix('_frechet')}": n for n in FUNCTIONS if n.endswith("_frechet")}
    return {"inverse": "inv", **changes} | {
        a: record.name for record in ex.OPERATORS for a in record.aliases
    }


def record_of(name: str) -> type[ex.Operator] | None:
    return next((record for record in ex.OPERATORS if record.name == name), None)


def is_also_of_matrices(name: str) -> bool:
    """Whether a book means by this function of a square matrix another than ours."""
    return getattr(record_of(name), "is_also_of_matrices", False)


def takes(function: Callable[..., Expr], count: int, *keywords: str) -> bool:
    """Whether the function can be called with so many arguments, and with these keywords."""
    try:
        inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


@_function
def inv(operand: Operand) -> Expr:
    """The inverse."""
    return ex.power(as_expr(operand), ex.MINUS_ONE)


@_function
def hadamard(first: Operand, *others: Operand) -> Expr:
    """The product entry by entry."""
    factors = [as_expr(factor) for factor in (first, *others)]
    is_plain = not others or all(factor.is_scalar for factor in factors)
    return ex.mul(*factors) if is_plain else ex.Hadamard(*factors)


@_function
def hadamard_power(base: Operand, exponent: Operand) -> Expr:
    """The power entry by entry."""
    return ex.HadamardPower(as_expr(base), as_expr(exponent))


@_function
def block(grid: Sequence[Sequence[Operand]]) -> Expr:
    """block([[A, B], [C, E]]). A plain 0 is the zero block that fits."""
    if not isinstance(grid, list | tuple) or not all(isinstance(r, list | tuple) for r in grid):
        raise InputError("block takes a list of rows, as in block([[A, B], [C, E]])")
    cells = [[as_expr(cell) for cell in row] for row in grid]

    def fitted(row: list[Expr], k: int) -> Expr:
        column = [other[k] for other in cells if k < len(other)]
        rows = next((cell.rows for cell in row if cell is not ex.ZERO), ex.ONE)
        cols = next((cell.cols for cell in column if cell is not ex.ZERO), ex.ONE)
        return zeros(rows, cols) if row[k] is ex.ZERO else row[k]

    return ex.block_matrix([[fitted(row, k) for k in range(len(row))] for row in cells])


def _over(
    kind: type[ex.OverIndex], term: Operand, index: Expr | str, count: Operand | str | None
) -> Expr:
    if count is None:
        raise InputError(f"an index needs its count, as in {kind.name}(term, i, N)")
    if isinstance(index, ex.Label):
        raise InputError(f"{index} is a label; sum over an index of another name")
    node = kind(as_expr(term), ex.as_index(index), ex.as_size(count))
    if ex.Size(node.index.name) in node.count.free:
        raise InputError(f"{index} cannot be both an index and its own count")
    if ex.INFINITY in node.count.free and (kind is not ex.Sum or node.count is not ex.INFINITY):
        raise InputError("only a sum runs to inf")
    length, spare = ex.shift_of(node.count)
    for shift, bound in ex.index_uses(node.operand, node.index):
        whole, extra = ex.shift_of(bound)
        if shift < 0 or whole is not length or spare + shift > extra:
            used = ex.as_index(node.index + shift)
            message = f"{index} runs from 1 to {node.count}, but {used} indexes a size {bound}"
            raise ex.ShapeError(message, None if shift else (bound, node.count))
    return node


def _axis(axis: Operand) -> int:
    chosen = as_expr(axis)
    if chosen not in (ex.ZERO, ex.ONE, ex.MINUS_ONE):
        raise InputError(f"an axis is 0 or 1, not {chosen}")
    return int(chosen is not ex.ZERO)


def _is_whole(matrix: Expr, axis: Operand | None) -> bool:
    """Whether all entries lie along the axis. The last axis of a vector is its only one."""
    return axis is None or (
        matrix.cols is ex.ONE and as_expr(axis) is not ex.ONE and _axis(axis) >= 0
    )


@_function
def sum(
    term: Operand, index: Expr | str | None = None, count: Operand | str | None = None,
    last: Operand | str | None = None, *, axis: Operand | None = None,
) -> Expr:  # fmt: skip
    """sum(A) adds the entries, or along an axis. sum(term, i, N) adds the terms for i = 1 … N,
    and sum(term, i, 2, N) those for i = 2 … N. With inf for N, it is a series.
    """
    if index is not None and last is not None:
        first, letter = ex.as_index(count or 0), ex.as_index(index)
        if not (isinstance(first, ex.Num) and ex.is_whole(first)):
            raise InputError(f"a sum starts at a whole number, not at {first}")
        shift = first.value - 1
        term = ex.substitute(as_expr(term), {letter: ex.as_index(letter + shift)})
        count = ex.as_size(last) - shift if shift and ex.as_size(last) is not ex.INFINITY else last
    if index is not None:
        return _over(ex.Sum, term, index, count)
    matrix = as_expr(term)
    return (
        op.Total(matrix) if _is_whole(matrix, axis) else op.summed_along(matrix, _axis(axis or 0))
    )


@_function
def mean(operand: Operand, *, axis: Operand | None = None) -> Expr:
    """The mean of the entries, or along an axis."""
    matrix = as_expr(operand)
    count = ex.mul(*matrix.shape) if _is_whole(matrix, axis) else matrix.shape[_axis(axis or 0)]
    return sum(matrix, axis=axis) / count


def _along(record: type[op.Along], operand: Operand, axis: Operand | None) -> Expr:
    matrix = as_expr(operand)
    if not _is_whole(matrix, axis):
        return record(_axis(axis or 0), matrix)
    if matrix.is_row:
        result = record.of_vector(matrix.T)
        return result if result.is_scalar else result.T
    if matrix.cols is not ex.ONE:
        name = record.of_vector.name
        message = f"{name} of a {ex.describe(matrix)} needs axis=0 or axis=1"
        raise ex.ShapeError(message)
    return record.of_vector(matrix)


@_function
def softmax(operand: Operand, *, axis: Operand | None = None) -> Expr:
    """exp(x) / sum(exp(x)), of a vector or along an axis."""
    return _along(op.SoftmaxAlong, operand, axis)


@_function
def logsumexp(operand: Operand, *, axis: Operand | None = None) -> Expr:
    """log(sum(exp(x))), of a vector or along an axis."""
    return _along(op.LogSumExpAlong, operand, axis)


for _record in (op.SoftmaxAlong, op.LogSumExpAlong):
    for _number, _word in enumerate(("col", "row")):
        FUNCTIONS[_word + _record.of_vector.name] = functools.partial(_along, _record, axis=_number)


@_function
def entries(
    term: Operand, i: Expr | str, rows: Operand | str, j: Expr | str | None = None,
    cols: Operand | str | None = None,
) -> Expr:  # fmt: skip
    """The vector or matrix with these entries, for i = 1 … rows and j = 1 … cols."""
    if j is not None and ex.as_index(j) is ex.as_index(i):
        raise InputError(f"the rows and the columns cannot share the index {i}")
    return _over(ex.Stack, term if j is None else _over(ex.Stack, term, j, cols).T, i, rows)


@_function
def prod(
    term: Operand, index: Expr | str | None = None, count: Operand | str | None = None
) -> Expr:
    """prod(x) multiplies the entries; prod(term, i, N) the scalar terms for i = 1 … N."""
    factors = as_expr(term) if index is None else _over(ex.Stack, term, index, count)
    match factors:
        case ex.Stack(ex.Entry(vector, i), own) if i is own and own not in vector.free:
            return op.Product(vector if vector.is_column else factors)
    return op.Product(factors)


@_function
def at(formula: Operand, variable: Expr, value: Operand, *others: Operand) -> Expr:
    """at(f, x, a, …): the formula where x is a. A derivative in it is taken first."""
    pairs = [*map(as_expr, (variable, value, *others))]
    if len(pairs) % 2:
        raise InputError("at(…) takes a formula, and then each symbol with its value")
    values = ex.At(ex.ONE, *pairs).values
    moving = {symbol for symbol in values if values[symbol] is not symbol}
    # A name stands for its formula at the symbols' own values.
    return ex.substitute(ex.unfold(as_expr(formula), lambda name: bool(name.free & moving)), values)


def require_occurs(formula: Operand, variable: Operand) -> tuple[Expr, Expr]:
    expr, moved = as_expr(formula), variable if isinstance(variable, Expr) else as_expr(variable)
    ex.require_variable(moved, may_be_name=True)
    if not ex.depends(expr, moved):
        names = ", ".join(symbol.name for symbol in ex.symbols_in(expr))
        advice = f"use one of its symbols: {names}" if names else "it has no symbols"
        raise InputError(f"the formula does not contain {moved}; {advice}")
    return expr, moved


@_function
def grad(formula: Operand, variable: Operand) -> Expr:
    """The gradient, the Jacobian, or the derivative by a scalar, not yet worked out."""
    return ex.Derivative(*require_occurs(formula, variable))


@_function
def jacobian(formula: Operand, variable: Operand) -> Expr:
    """∂vec F / ∂(vec X)ᵀ, and by vech X for a symmetric X."""
    return ex.Jacobian(*require_occurs(formula, variable))


@_function
def hessian(formula: Operand, variable: Operand) -> Expr:
    """The second derivatives of a scalar by vec X, and by vech X for a symmetric X."""
    expr, moved = require_occurs(formula, variable)
    if not expr.is_scalar:
        raise InputError(f"a Hessian is that of a scalar, not of a {ex.describe(expr)}")
    second = ex.Jacobian(ex.Derivative(expr, moved), moved)
    if moved.cols is ex.ONE:
        return ex.Derivative(*second.args)
    return op.Duplication.of(moved.rows).T @ second if second.is_by_half else second


@_function
def taylor(formula: Operand, variable: Operand, about: Operand, order: Operand = 2) -> Expr:
    """The Taylor polynomial about a point, of order 1 or 2."""
    expr, moved = require_occurs(formula, variable)
    if as_expr(order) not in (ex.ONE, ex.TWO):
        raise InputError("a Taylor polynomial has the order 1 or 2")
    centre = ex.zero_like(moved.shape) if as_expr(about) is ex.ZERO else as_expr(about)
    shift, value, is_linear = moved - centre, at(expr, moved, centre), as_expr(order) is ex.ONE
    if not ex.has_derivative(expr, moved) or not (
        is_linear or (expr.is_scalar and moved.cols is ex.ONE)
    ):
        # Along the line from the point, no derivative needs more than two axes.
        taken = {node.name for node in ex.nodes(expr, centre) if node.is_variable}
        s = ex.symbol(
            next(name for k in itertools.count() if (name := "s" + "_0" * k) not in taken)
        )
        along = grad(at(expr, moved, centre + s * shift), s)
        return (
            value + at(along, s, 0)
            if is_linear
            else value + at(along, s, 0) + at(ex.Derivative(along, s), s, 0) / 2
        )
    slope = at(grad(expr, moved), moved, centre)
    if expr.is_scalar and not moved.is_scalar:
        linear = slope.T @ shift if moved.is_column else op.Trace(slope.T @ shift)
    else:
        linear = slope @ shift
    if is_linear:
        return value + linear
    bend = at(hessian(expr, moved), moved, centre)
    return value + linear + ex.mul(shift if shift.is_scalar else shift.T, bend, shift) / 2


@_function
def tied_grad(formula: Operand, variable: Operand) -> Expr:
    """The gradient by a symmetric matrix, with X_ji tied to X_ij."""
    return ex.TiedDerivative(*require_occurs(formula, variable))


@_function
def differential(formula: Operand, variable: Operand) -> Expr:
    """The first-order change of the formula when X changes by dX."""
    expr, moved = require_occurs(formula, variable)
    return ex.Direction(moved) if expr is moved else ex.Differential(expr, moved)


def _is_draw(density: Expr) -> bool:
    point = density.operand if isinstance(density, ex.Density) else None
    return isinstance(point, ex.Member) and isinstance(point.index, ex.Index)


def _summed_families(*formulas: Expr) -> set[Expr]:
    binders = [node for node in ex.nodes(*formulas) if isinstance(node, ex.OverIndex)]
    return {
        node.operand
        for binder in binders
        for node in ex.nodes(binder.operand)
        if isinstance(node, ex.Member) and binder.index in node.index.free
    }


def _averaging(density: Expr, keys: list[Expr]) -> ex.Average:
    """Where the formula sums over a family, the density of x[i] is that of each member."""
    if _is_draw(density) and (member := density.operand).args[1] in keys:
        density = prod(density, member.args[1], member.operand.args[1])
    is_product = isinstance(density, op.Product) and isinstance(density.operand, ex.Stack)
    return (ex.OverDraws if is_product else ex.Expectation)(ex.ONE, density)


@_function
def expect(formula: Operand, density: Expr, *others: Expr) -> Expr:
    """expect(f, normal(x, mu, Sigma), …). A density may depend on the others' variables."""
    result = as_expr(formula)
    densities = [*map(as_expr, (density, *others))]
    summed = _summed_families(result, *densities)
    keys = [d.operand.args[1] for d in densities if _is_draw(d) and d.operand.operand in summed]
    waiting = [_averaging(each, keys) for each in densities]
    while waiting:
        inner = [
            e for e in waiting
            if not any(_involves(o.density, e.variable) for o in waiting if o is not e)
        ]  # fmt: skip
        if not inner or len(set(waiting)) < len(waiting):
            names = ", ".join(str(each.variable) for each in waiting)
            raise InputError(f"the densities of {names} repeat or depend on each other in a circle")
        waiting.remove(inner[-1])
        result = inner[-1].rebuild([result, inner[-1].args[1]])
    return result


@_function
def entropy(density: Expr) -> Expr:
    """entropy(gamma(x, a, b)), not yet worked out."""
    return -expect(log(density), density)


@_function
def kl(first: Expr, second: Expr) -> Expr:
    """The Kullback–Leibler divergence of two densities of one variable, not yet worked out."""
    are_densities = isinstance(first, ex.Density) and isinstance(second, ex.Density)
    if not are_densities or second.operand is not first.operand:
        raise InputError(
            "kl takes two densities of one variable, as in kl(beta(p, a, b), beta(p, 1, 1))"
        )
    return expect(log(first) - log(second), first)


def gamma(operand: Operand, *parameters: Operand) -> Expr:
    """The gamma function, or gamma(x, shape, rate), the density."""
    return FUNCTIONS["gamma_density" if parameters else "gamma"](operand, *parameters)


# These names are symbols or other functions, unless they have several arguments.
ALSO_DENSITIES = {"gamma": gamma, "beta": FUNCTIONS["beta_density"]}


def _involves(density: Expr, variable: Expr) -> bool:
    """Members with different indices are different variables."""
    return (
        variable in ex.nodes(density)
        if isinstance(variable, ex.Member)
        else ex.depends(density, variable)
    )


@_function
def integral(formula: Operand, variable: Operand) -> Expr:
    """The integral over all values of a scalar or a vector."""
    return ex.Integral(*require_occurs(formula, variable))


def define(name: str, formula: Operand) -> Expr:
    """A name for a formula, like `name = formula` in a declaration."""
    if not name.isidentifier():
        raise InputError(f"{name!r} is not a name; use letters, digits and underscores")
    return ex.Named(name, as_expr(formula))
