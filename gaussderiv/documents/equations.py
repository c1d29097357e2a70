"""Tells an equation, which restricts its symbols, from an identity with a slip in it."""

from __future__ import annotations

from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.expressions import Claim, Expr


def solved_for(claim: Claim) -> tuple[Expr, Expr] | None:
    """A symbol that stands alone on one side and is absent from the other. That is no identity."""
    for symbol, value in ((claim.left, claim.right), (claim.right, claim.left)):
        if (
            isinstance(ex.base_of(symbol), ex.Symbol | ex.Family)
            and ex.base_of(symbol) not in value.free
        ):
            return symbol, value
    return None


def looks_like_equation(claim: Claim) -> bool:
    """An update x = Ax + b, a root f = 0, a constraint wᵀw = 1, or a balance XᵀXw = Xᵀy."""
    left, right = claim.left, claim.right
    if ex.is_zero(left) or ex.is_zero(right):
        return True
    if isinstance(left, ex.Symbol) and claim.relation.kind == "equal":
        return left in ex.terms_of(right) or _has_own_symbol(claim, right, left)
    if claim.relation.kind != "equal" or any(
        isinstance(node, ex.OfVariable | ex.Expectation) for node in ex.nodes(left, right)
    ):
        return False
    return _has_own_symbol(claim, left, right) and (
        not ex.symbols_in(right) or _has_own_symbol(claim, right, left)
    )


def _has_own_symbol(claim: Claim, side: Expr, other: Expr) -> bool:
    """Whether the side's value changes with a symbol that the other side lacks."""
    own = [s for s in ex.symbols_in(side) if s not in other.free and s.structure != "orthogonal"]
    variables = [ex.Member(s, ex.ONE) if isinstance(s, ex.Family) else s for s in own]
    return bool(own) and (
        judge(replace(claim, relation=ex.Relation("constant", tuple(variables)))).status
        == "refuted"
    )
