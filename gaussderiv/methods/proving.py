"""Drops a condition of definiteness where an equal formula shows that it holds."""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.algebra.updates import as_update
from gaussderiv.derivation import Derivation
from gaussderiv.expressions import Expr

_MOST_WEIGHT = 120


def _as_definite(node: Expr) -> Expr:
    """A Schur complement is the inverse of a definite sum, by the Woodbury identity."""
    if not isinstance(node, ex.Add) or ex.is_semidefinite(node) or node.weight > _MOST_WEIGHT:
        return node
    update = as_update(node)
    if not update or not ex.is_definite(update.base):
        return node
    inverse = STRUCTURED.tidy(update.inverse)
    return ex.Inverse(inverse) if ex.is_definite(inverse) else node


@ex.per_node
def _evident(formula: Expr) -> Expr:
    def change(node: Expr) -> Expr:
        if isinstance(node, ex.Named):
            return node if ex.is_definite(node) else _evident(node.operand)
        return node if ex.ONE in node.shape else _as_definite(STRUCTURED.tidy(node))

    if formula.weight > _MOST_WEIGHT or formula.is_scalar or not formula.is_square:
        return formula
    found = ex.bottom_up(formula, change)
    if not ex.is_definite(found) and found.weight <= _MOST_WEIGHT:
        found = ex.bottom_up(al.simplify(ex.unfold(formula)), change)
    return found if ex.is_definite(found) else formula


def without_evident_conditions(chain: Derivation) -> Derivation:
    doubtful = any(
        c.kind != "positive" and _evident(c.formula) is not c.formula for c in chain.conditions
    )
    return chain.restating(_evident) if doubtful else chain
