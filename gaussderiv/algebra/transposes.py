"""The transpose of a tidy formula."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import ones_like, split

_MOST_OPENED = 30  # the weight of a sum whose names are opened at each transposition


def pushed(algebra: Tidying, expr: Expr) -> Expr | None:
    """The transpose moved one level down, for the operations that it commutes with."""
    match expr:
        case ex.Add(terms) if expr.is_column and any(term.is_scalar for term in terms):
            filled = [t * ones_like(expr.shape) if t.is_scalar else t for t in terms]
            return ex.Add(*map(algebra.transposed, filled))
        case ex.Add() | ex.Hadamard() | ex.Operator(transposes="commute"):
            return type(expr)(*expr.data, *map(algebra.transposed, expr.args))
        case ex.Inverse() | ex.Pow() | ex.HadamardPower() | ex.Sum():
            return type(expr)(*expr.data, algebra.transposed(expr.operand), *expr.args[1:])
    return None


def transposed(algebra: Tidying, expr: Expr) -> Expr:
    match expr:
        case ex.Transpose(operand):
            return operand
        case ex.Mul() | ex.MatMul():
            term = split(expr)
            return ex.mul(term.scale, *map(algebra.transposed, reversed(term.chain)))
        case ex.Operator() if expr.has("diagonal"):
            return expr
        case ex.Zeros():
            return ex.Zeros(expr.cols, expr.rows)
        case ex.Ones():
            return ones_like((expr.cols, expr.rows))
        case ex.BlockMatrix(grid):
            columns = zip(*grid, strict=True)
            return ex.block_matrix([[algebra.transposed(cell) for cell in c] for c in columns])
        case ex.Block(whole) if algebra.structured and algebra.is_symmetric(whole):
            return expr.mirror
    inside = pushed(algebra, expr)
    if inside is None:
        return expr if _is_symmetric_atom(algebra, expr) else ex.Transpose(expr)
    if expr.is_square and algebra.key(inside) is algebra.key(expr):
        return expr
    if isinstance(expr, ex.Inverse) and _is_symmetric_by_definitions(algebra, expr.operand):
        return expr
    keeps_shape = isinstance(expr, ex.Add) and (expr.is_row or inside.weight <= expr.weight)
    has_several = isinstance(expr, ex.Operator) and len(expr.args) > 1
    return inside if keeps_shape or has_several or isinstance(expr, ex.Pow) else ex.Transpose(expr)


def _is_symmetric_by_definitions(algebra: Tidying, matrix: Expr) -> bool:
    """As P − G A P is, where G is a gain."""
    if not (algebra.structured and isinstance(matrix, ex.Add) and matrix.weight < _MOST_OPENED):
        return False
    opened = ex.transform(matrix, lambda node: node.operand if isinstance(node, ex.Named) else None)
    return opened is not matrix and algebra.is_symmetric(opened)


def _is_symmetric_atom(algebra: Tidying, expr: Expr) -> bool:
    if isinstance(expr, ex.Named | ex.At | ex.Average):
        return algebra.is_symmetric(expr.operand)
    if isinstance(expr, op.Toeplitz):
        return True
    if isinstance(expr, ex.Stack):
        term, *ranges = expr.grid
        if not (expr.is_square and ranges[2:]):
            return False
        swapped = ex.substitute(term, {ranges[0]: ranges[2], ranges[2]: ranges[0]})
        return algebra.key(algebra.tidy(swapped)) is algebra.key(algebra.tidy(term))
    if isinstance(expr, ex.Derivative) and ex.parameters_of(expr):
        inner, variable = expr.args
        if not variable.is_scalar:  # a Hessian, or a gradient by a symmetric matrix
            is_second = isinstance(inner, ex.Derivative) and inner.variable is variable
            expr = variable if inner.is_scalar else expr
            if is_second and inner.operand.is_scalar:
                return True
        else:
            expr = inner
    declared = ex.structure_of(expr.operand if isinstance(expr, ex.Direction) else expr)
    return algebra.structured and declared in ex.SYMMETRIC_STRUCTURES
