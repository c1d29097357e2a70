"""Spells a formula the way that its author did, and the way that a book would."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import ones_like, split


def groups_in(originals: Sequence[Expr]) -> dict[Expr, Expr]:
    """The author's sums, by their keys. A density's x − μ is one of them."""
    sums = [node for node in ex.visible(ex.Add, *originals) if node not in originals]
    residuals = [node.args[0] - node.args[1] for node in ex.visible(op.Normal, *originals)]
    tidy = [STRUCTURED.tidy(node) for node in (*sums, *residuals)]
    return {STRUCTURED.monic(node)[1]: node for node in reversed(tidy) if isinstance(node, ex.Add)}


def respell(expr: Expr, *originals: Expr) -> Expr:
    """For reading: the author's sums in their order, no leading minus in a bracket, 1 − v."""
    groups = groups_in(originals)

    def change(node: Expr) -> Expr:
        if isinstance(node, ex.Mul | ex.MatMul | ex.Transpose | ex.Hadamard | ex.OverIndex):
            return STRUCTURED.tidy(node)
        if not isinstance(node, ex.Add):
            return node
        scale, key = STRUCTURED.monic(node)
        if key in groups and abs(scale) == abs(STRUCTURED.monic(groups[key])[0]):
            return ex.mul(ex.number(scale / STRUCTURED.monic(groups[key])[0]), groups[key])
        first = next((term for term in node.args if split(term).coefficient > 0), node.operand)
        return ex.Add(first, *[term for term in node.args if term is not first])

    result = STRUCTURED.tidy(ex.bottom_up(expr, change))
    match result:
        case ex.Mul((ex.MINUS_ONE, ex.Add((_, second)) as pair)) if (
            split(second).coefficient < 0 and STRUCTURED.monic(pair)[1] not in groups
        ):
            result = ex.Add(-second, -pair.operand)
    return broadcast(result)


def broadcast(expr: Expr) -> Expr:
    """1 − v in place of ones(n) − v."""

    def change(node: Expr) -> Expr:
        if not (isinstance(node, ex.Add) and node.is_column):
            return node
        is_constant = [split(term).chain == (ones_like(node.shape),) for term in node.args]
        if all(is_constant):
            return node
        pairs = zip(node.args, is_constant, strict=True)
        return ex.Add(
            *[split(t).scale if flat and not split(t).scalars else t for t, flat in pairs]
        )

    return ex.bottom_up(expr, change)
