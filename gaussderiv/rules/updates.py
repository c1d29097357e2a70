"""Inverses and determinants of X + U C V. Each rule holds where its inverses exist."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.algebra.updates import as_update
from gaussderiv.expressions import Expr
from gaussderiv.rules.rule import rule

_UPDATE = "A: matrix(n, n); U: matrix(n, k); C: matrix(k, k); V: matrix(k, n)"


@rule(
    "woodbury",
    "inv(A + U @ C @ V) = inv(A) - inv(A) @ U @ inv(inv(C) + V @ inv(A) @ U) @ V @ inv(A)",
    _UPDATE,
    "PRML C.7",
    tidies=True,
)
def woodbury(node: Expr) -> Expr | None:
    update = as_update(node.operand) if isinstance(node, ex.Inverse) else None
    return al.respell(update.inverse) if update else None


@rule(
    "woodbury-backwards",
    "inv(A) - inv(A) @ U @ inv(inv(C) + V @ inv(A) @ U) @ V @ inv(A) = inv(A + U @ C @ V)",
    _UPDATE,
    "PRML C.7",
    tidies=True,
)
def woodbury_backwards(node: Expr) -> Expr | None:
    update = as_update(node) if isinstance(node, ex.Add) else None
    result = STRUCTURED.inverse(STRUCTURED.tidy(al.respell(update.inverse))) if update else node
    return result if result.weight < node.weight else None


def _pushed_right(chain: Sequence[Expr]) -> Expr | None:
    for k, factor in enumerate(chain):
        update = as_update(factor.operand) if isinstance(factor, ex.Inverse) else None
        wanted = ex.split(update.left).chain if update else ()
        if update and wanted and tuple(chain[k + 1 : k + 1 + len(wanted)]) == wanted:
            inverse = STRUCTURED.inverse
            moved = (
                inverse(update.base),
                update.left,
                inverse(update.capacitance),
                inverse(update.core),
            )
            return STRUCTURED.mul(*chain[:k], *moved, *chain[k + 1 + len(wanted) :])
    return None


@rule(
    "push-through",
    "inv(A + U @ C @ V) @ U @ C = inv(A) @ U @ inv(inv(C) + V @ inv(A) @ U)",
    _UPDATE,
    "PRML C.5",
    tidies=True,
)
def push_through(node: Expr) -> Expr | None:
    """Moves a factor through an inverse, from whichever side it stands on."""
    if not isinstance(node, ex.MatMul):
        return None
    if (result := _pushed_right(node.args)) is not None:
        return result

    def flipped(factor: Expr) -> Expr:
        tidy = STRUCTURED.tidy(factor)
        if isinstance(tidy, ex.Inverse) and isinstance(tidy.operand, ex.Add):
            return ex.Inverse(STRUCTURED.add(*map(STRUCTURED.transposed, tidy.operand.args)))
        return STRUCTURED.transposed(tidy)

    result = _pushed_right([flipped(factor) for factor in reversed(node.args)])
    if result is None:
        return None
    term = ex.split(result)
    return STRUCTURED.mul(term.scale, *map(flipped, reversed(term.chain)))


@rule(
    "determinant-lemma",
    "det(A + U @ C @ V) = det(A) * det(C) * det(inv(C) + V @ inv(A) @ U)",
    _UPDATE,
    tidies=True,
)
def determinant_lemma(node: Expr) -> Expr | None:
    """Applied to the determinant on the right, it leads back to the one on the left."""
    update = as_update(node.operand) if isinstance(node, op.Det | op.LogDet) else None
    return update.determinant(type(node)) if update else None
