"""Where a formula can be one analytic function here and another one there."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Expr, per_node

_ORDINARY = 3  # a larger number can carry an operand away from where points are drawn


@per_node
def _keeps_clear_of_zero(expr: Expr) -> bool:
    """Positive, or definite, by its build. This only saves looking for a root that is not there."""
    match expr:
        case ex.Num(value):
            return value > 0
        case ex.Size() | ex.Pi() | ex.Eye() | op.Normal():
            return True
        case op.Exp(_):
            return expr.is_scalar
        case ex.Add() | ex.Mul() | ex.Named() | ex.Inverse() | op.Det():
            return all(map(_keeps_clear_of_zero, expr.args))
        case ex.Pow(base, _):
            return _keeps_clear_of_zero(base)
    structure = ex.structure_of(expr)
    return structure == "spd" or (structure == "positive" and expr.cols is ex.ONE)


def _switch(node: Expr) -> Expr | None:
    match node:
        case ex.Operator(operand, saturates=True):
            numbers = [abs(n.value) for n in ex.nodes(operand) if isinstance(n, ex.Num)]
            return operand if max(numbers, default=0) > _ORDINARY else None
        case ex.Operator():
            return node.kink
        case ex.Pow(_, exponent) | ex.HadamardPower(_, exponent):
            is_whole = isinstance(exponent, ex.Num) and exponent.value.denominator == 1
            return None if is_whole else node.operand
    return None


def switches(*formulas: Expr) -> list[Expr]:
    """The parts at whose roots the formulas have a kink or a jump."""
    parts = ex.nodes(*formulas)
    unsquared = {
        c for p in parts if not (isinstance(p, ex.Pow) and p.exponent is ex.TWO) for c in p.args
    }
    found = dict.fromkeys(_switch(p) for p in parts if p in unsquared or p in formulas)
    return [part for part in found if part and part.free and not _keeps_clear_of_zero(part)]


def is_analytic(*formulas: Expr) -> bool:
    """A power by an index has no kink, though the sign of its base matters."""
    parts = [
        part
        for part in ex.nodes(*formulas)
        if not (isinstance(part, ex.Pow | op.Powm) and ex.is_integer(part.args[1]))
    ]
    return not {*map(_switch, parts)} & {*switches(*formulas)}


@per_node
def signs_matter(expr: Expr) -> bool:
    """Whether points of several signs and scales are needed. Orthogonal matrices are two sets."""
    part = _switch(expr)
    if (
        part
        and part.shape == expr.shape
        and part is expr.operand
        and part.free
        and not _keeps_clear_of_zero(part)
    ):
        return True
    return ex.structure_of(expr) == "orthogonal" or any(map(signs_matter, expr.args))
