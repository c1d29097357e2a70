"""Tells when a Gaussian that was recognised is a conditional of a joint density."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Claim, Expr


def _factors(density: Expr) -> list[Expr]:
    if isinstance(density, ex.Named | ex.Mul):
        return [factor for part in density.args for factor in _factors(part)]
    return [density]


def _is_joint(factors: list[Expr]) -> bool:
    """Whether they are densities of distinct symbols, each given only earlier ones."""
    if not all(isinstance(f, op.Normal) and isinstance(f.operand, ex.Symbol) for f in factors):
        return False
    for k, last in enumerate(factors):
        rest = factors[:k] + factors[k + 1 :]
        if not any(last.operand in part.free for part in (*rest, *last.args[1:])):
            return _is_joint(rest)
    return not factors


def observed(claim: Claim) -> list[Expr]:
    """The y for which "joint ∝ 𝒩(x | …)" gives p(x | y). Empty for any other claim."""
    factors = _factors(claim.left)
    is_recognised = claim.relation.kind == "proportional" and isinstance(claim.right, op.Normal)
    if not (is_recognised and _is_joint(factors)):
        return []
    variable, points = claim.right.operand, [factor.operand for factor in factors]
    if isinstance(variable, ex.Block) and variable.operand in points and (cut := variable.cuts[0]):
        points.remove(variable.operand)
        points[:0] = [ex.Block((cut[0], k), None, variable.operand) for k in range(len(cut[0]))]
    return [point for point in points if point is not variable] if variable in points else []
