"""Gathers logarithms of constants, and takes logarithms out of exponents."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED as algebra
from gaussderiv.algebra.expansion import expand
from gaussderiv.expressions import Expr


def _logarithm_in(term: Expr) -> tuple[Expr, Expr] | None:
    """u and c, for the term c log u with a c that holds only sizes."""
    factors = ex.factors_of(term)
    logs = [f for f in factors if isinstance(f, op.Log | op.LogDet) and f.is_scalar]
    rest = ex.mul(*[factor for factor in factors if factor not in logs])
    if len(logs) != 1 or ex.symbols_in(rest):
        return None
    inside = op.Det(logs[0].operand) if isinstance(logs[0], op.LogDet) else logs[0].operand
    return (inside, rest) if ex.is_positive(inside) else None


def _holds_logarithm(node: Expr) -> bool:
    is_arithmetic = isinstance(node, ex.Add | ex.Mul)
    return isinstance(node, op.Log | op.LogDet) or (
        is_arithmetic and any(map(_holds_logarithm, node.args))
    )


def with_plain_logarithms(node: Expr) -> Expr:
    """For one tidy scalar: c log 2 + c log π is c log 2π, and exp(c log u + v) is uᶜ exp v."""
    if isinstance(node, op.Exp) and node.is_scalar and _holds_logarithm(node.operand):
        terms = {
            t: _logarithm_in(t) for t in ex.terms_of(expand(node.operand, opens=_holds_logarithm))
        }
        powers = [algebra.power(*found) for found in terms.values() if found]
        rest = algebra.add(ex.ZERO, *[term for term, found in terms.items() if not found])
        return algebra.mul(*powers, algebra.tidy(op.Exp(rest))) if powers else node
    if not (isinstance(node, ex.Add) and node.is_scalar and _holds_logarithm(node)):
        return node
    groups: dict[Expr, dict[Expr, Expr]] = {}
    for term in node.args:
        if (found := _logarithm_in(term)) and not found[0].free:
            groups.setdefault(found[1], {})[term] = found[0]
    for scale, group in groups.items():
        if len(group) > 1:
            others = [term for term in node.args if term not in group]
            merged = algebra.mul(scale, op.Log(algebra.mul(*group.values())))
            return with_plain_logarithms(algebra.add(merged, *others))
    return node
