"""Derivatives as difference quotients at high precision, so that no rule of calculus is needed."""

from __future__ import annotations

import functools
from collections.abc import Callable

from flint import arb_mat

from gaussderiv import expressions as ex
from gaussderiv.checker.kinks import switches
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.sampling import draw_entries, project
from gaussderiv.checker.values import Undefined, Value, as_matrix, entries, largest, tabulate
from gaussderiv.expressions import Expr, per_node


@per_node
def order(expr: Expr) -> int:
    """How many derivatives are nested. Each one uses up a step's worth of digits."""
    own = isinstance(expr, ex.Derivative | ex.TiedDerivative | ex.Differential | ex.Jacobian)
    return own + max(map(order, expr.args), default=0)


def _slope(formula: Expr, at: Point, moved: Callable[[Value], Point], change: Value) -> Value:
    """It is undefined where the two sides of a kink disagree."""
    slope = (moved(change)(formula) - at(formula)) / at.step
    if at.is_chosen and switches(formula):
        behind = (at(formula) - moved(-change)(formula)) / at.step
        if largest(slope - behind) > at.step.root(4) * (1 + largest(slope)):
            raise Undefined
    return slope


def _along(formula: Expr, at: Point, variable: Expr, change: Value) -> Value:
    return _slope(formula, at, functools.partial(at.varied, variable), change)


def _nudge(rows: int, cols: int, at: Point, *places: tuple[int, int]) -> Value:
    change = arb_mat(rows, cols)
    for place in places:
        change[place] = at.step
    return change


@evaluates(ex.Direction)
def _direction(node: ex.Direction, at: Point) -> Value:
    raw = draw_entries(at.trial, node.digest, *at.shape(node))
    return project(at.structure(node.operand), raw)


def _freed(node: ex.OfVariable, at: Point) -> tuple[Expr, Expr, Point]:
    """The formula and the variable, with a symbol of the same value in place of a defined name."""
    formula, variable = node.args
    if not isinstance(variable, ex.Named):
        return formula, variable, at
    symbol = ex.symbol(f"?{variable.name}", *variable.shape)
    return ex.substitute(formula, {variable: symbol}), symbol, at.moved(symbol, at(variable))


@evaluates(ex.Differential)
def _differential(node: ex.Differential, at: Point) -> Value:
    change = at.matrix(ex.Direction(node.variable)) * at.step
    formula, variable, at = _freed(node, at)
    return _along(formula, at, variable, change)


@evaluates(ex.Jacobian)
def _jacobian(node: ex.Jacobian, at: Point) -> Value:
    formula, variable, at = _freed(node, at)
    rows, cols = at.shape(variable)
    places = [(i, j) for j in range(cols) for i in range(j * node.is_by_half, rows)]
    changes = [_nudge(rows, cols, at, p, p[::-1] if node.is_by_half else p) for p in places]
    slopes = (as_matrix(_along(formula, at, variable, change)) for change in changes)
    return arb_mat([slope.transpose().entries() for slope in slopes]).transpose()


@evaluates(ex.Derivative)
def _derivative(node: ex.Derivative, at: Point) -> Value:
    formula, variable, at = _freed(node, at)
    if isinstance(variable, ex.Transpose):
        plain = at.matrix(ex.Derivative(formula, variable.operand))
        return plain.transpose() if formula.is_scalar else plain
    rows, cols = at.shape(variable)

    def slope(*places: tuple[int, int]) -> Value:
        return _along(formula, at, variable, _nudge(rows, cols, at, *places))

    if variable.is_scalar:
        return slope((0, 0))
    if not formula.is_scalar:
        return arb_mat([entries(slope((k, 0))) for k in range(rows)]).transpose()
    structure = at.structure(variable)
    if structure in ("symmetric", "spd"):
        half = tabulate(rows, cols, lambda i, j: slope((i, j), (j, i)) if i >= j else 0)
        return project(structure, half)
    movable = project(structure, tabulate(rows, cols, lambda i, j: 1))
    return tabulate(rows, cols, lambda i, j: slope((i, j)) if movable[i, j] == 1 else 0)


@evaluates(ex.TiedDerivative)
def _tied_derivative(node: ex.TiedDerivative, at: Point) -> Value:
    formula, variable = node.args
    if isinstance(variable, ex.Entry):
        moved = functools.partial(at.shifted, variable, mirror=True)
        return _slope(formula, at, moved, _nudge(1, 1, at, (0, 0)))
    size = at.size(variable.rows)
    return tabulate(
        size,
        size,
        lambda i, j: _along(formula, at, variable, _nudge(size, size, at, (i, j), (j, i))),
    )
