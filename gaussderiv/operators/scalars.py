"""What SymPy knows of a function of one number: its slope, its symmetry and its plain values."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.stock import from_sympy

_U = sympy.Symbol("u", real=True)


@functools.cache
def slope_of(function: Any) -> Expr | None:
    """As a formula in one scalar, if the language has the functions for it."""
    try:
        return from_sympy(function(_U, evaluate=False).fdiff())
    except InputError:
        return None


@functools.cache
def parity_of(function: Any) -> Expr | None:
    """1 for an even function, and −1 for an odd one."""
    if not isinstance(function, type):
        return None
    return {function(_U): ex.ONE, -function(_U): ex.MINUS_ONE}.get(function(-_U))


@functools.cache
def value_of(function: Any, number: int) -> Expr | None:
    """Where it is rational."""
    value = function(sympy.Integer(number))
    return from_sympy(value) if value.is_Rational else None


def lifted(
    formula: Expr, operand: Expr, unit: Expr, node_of: Callable[[Expr, list[Expr]], Expr]
) -> Expr:
    """The formula in one scalar, with a matrix in its place and `unit` in place of 1.

    `node_of` gives the matrix form of a product, a power or a function.
    """

    def lift(node: Expr) -> Expr:
        if not node.free:
            return node
        if isinstance(node, ex.Symbol):
            return operand
        if isinstance(node, ex.Add):
            return ex.Add(*[lift(term) if term.free else term * unit for term in node.args])
        parts = [lift(child) for child in node.args if child.free or not isinstance(node, ex.Mul)]
        if not isinstance(node, ex.Mul):
            return node_of(node, parts)
        numbers = [factor for factor in node.args if not factor.free]
        return ex.mul(*numbers, node_of(node, parts) if parts[1:] else parts[0])

    return lift(formula) if formula.free else formula * unit
