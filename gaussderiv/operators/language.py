"""The functions of the formula language, the same in typed text and in scripts.

Each record adds its own. Here are those of the core's terms, and short names for the engine.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TypeVar

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import FUNCTIONS, Expr, Operand, as_expr
from gaussderiv.expressions.core import require_equal
from gaussderiv.operators import Total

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


def takes(function: Callable[..., Expr], count: int) -> bool:
    """Whether the function can be called with so many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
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


@_function
def sum(term: Operand, index: Expr | str | None = None, count: Operand | str | None = None) -> Expr:
    """sum(A) adds the entries; sum(term, i, N) adds the terms for i = 1 … N."""
    if index is None:
        return Total(as_expr(term))
    if count is None:
        raise InputError("a sum over an index needs its count, as in sum(term, i, N)")
    total = ex.Sum(as_expr(term), ex.as_index(index), ex.as_size(count))
    for bound in ex.index_bounds(total.operand, total.index):
        require_equal(
            bound,
            total.count,
            lambda b=bound: f"{index} runs to {count}, but indexes a size {b}",  # type: ignore[misc]
        )
    return total


def require_occurs(formula: Operand, variable: Operand) -> tuple[Expr, Expr]:
    expr, moved = as_expr(formula), variable if isinstance(variable, Expr) else as_expr(variable)
    ex.require_variable(moved)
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
def tied_grad(formula: Operand, variable: Operand) -> Expr:
    """The gradient by a symmetric matrix, with X_ji tied to X_ij."""
    return ex.TiedDerivative(*require_occurs(formula, variable))


@_function
def differential(formula: Operand, variable: Operand) -> Expr:
    """The first-order change of the formula when X changes by dX."""
    expr, moved = require_occurs(formula, variable)
    return ex.Direction(moved) if expr is moved else ex.Differential(expr, moved)


@_function
def expect(formula: Operand, density: Expr, *others: Expr) -> Expr:
    """expect(f, normal(x, mu, Sigma), …). A density may depend on the others' variables."""
    result = as_expr(formula)
    waiting = [ex.Expectation(ex.ONE, as_expr(each)) for each in (density, *others)]
    while waiting:
        inner = [
            e for e in waiting
            if not any(_involves(o.density, e.variable) for o in waiting if o is not e)
        ]  # fmt: skip
        if not inner or len(set(waiting)) < len(waiting):
            names = ", ".join(str(each.variable) for each in waiting)
            raise InputError(f"the densities of {names} repeat or depend on each other in a circle")
        waiting.remove(inner[-1])
        result = ex.Expectation(result, inner[-1].density)
    return result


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
