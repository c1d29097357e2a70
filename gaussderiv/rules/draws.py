"""An expectation over independent draws goes inside the sums, to one draw or to a pair."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.rules.rule import rule


def _has_sum(node: Expr, family: Expr) -> bool:
    return any(isinstance(n, ex.OverIndex) and family in n.free for n in ex.nodes(node))


def _as_sum(node: Expr, family: Expr) -> Expr | None:
    """With one of its sums, or of its brackets around a sum, on the outside."""
    match node:
        case ex.Add() | ex.Sum():
            return node
        case ex.Pow(base, ex.TWO) if isinstance(base, op.Norm) and base.operand.is_column:
            return _as_sum(ex.mul(base.operand.T, base.operand), family)
        case ex.Pow(base, ex.TWO):
            return _as_sum(ex.mul(base, base), family)
    is_product = isinstance(node, ex.Mul | ex.MatMul | ex.Hadamard | ex.Transpose)
    for place in range(len(node.args)) if is_product else node.linear_in:

        def around(part: Expr, place: int = place) -> Expr:
            return node.rebuild([*node.args[:place], part, *node.args[place + 1 :]])

        inner = _has_sum(node.args[place], family) and _as_sum(node.args[place], family)
        if isinstance(inner, ex.Add):
            return ex.add(*map(around, inner.args))
        if isinstance(inner, ex.Sum):
            index = ex.fresh_index(node, prefer=inner.index)
            return ex.Sum(
                around(ex.substitute(inner.operand, {inner.index: index})), index, inner.count
            )
    return None


def _of_members(formula: Expr, draws: ex.OverDraws) -> Expr:
    """Two members are independent unless their indices are equal."""
    family = draws.variable
    members = [n for n in ex.nodes(formula) if isinstance(n, ex.Member) and n.operand is family]
    if members[2:]:
        raise Stuck(f"{formula} holds more than two members of {family}")
    first, *others = (ex.density_of(draws, member.index) for member in members)
    if not others:
        return ex.Expectation(formula, first)
    copy = ex.renamed(family.operand, f"{family.name}_tilde")
    if any(symbol.name == copy.name for symbol in ex.symbols_in(draws)):
        raise Stuck(f"the name {copy} is needed for a second draw")
    inner = ex.Expectation(
        ex.substitute(formula, {members[1]: copy}), others[0].rebuild([copy, *others[0].args[1:]])
    )
    apart = ex.Expectation(inner, first)
    if ex.shift_of(members[0].index)[0] is ex.shift_of(members[1].index)[0]:  # as x[t] and x[t + 1]
        return apart
    same = ex.Expectation(ex.substitute(formula, {members[1]: members[0]}), first)
    delta = ex.Entry(ex.Eye(family.args[1]), *[member.index for member in members])
    return apart + delta * (same - apart)


@rule("independent-draws", reach="method", presupposes_structure=True)
def over_draws(draws: ex.OverDraws) -> Expr:
    family = draws.variable

    def averaged(formula: Expr) -> Expr:
        if family not in formula.free:
            return formula
        if isinstance(formula, ex.Add):
            return ex.add(*map(averaged, formula.args))
        if not _has_sum(formula, family):
            factors = ex.factors_of(STRUCTURED.tidy(formula))
            fixed = [f for f in factors if f.is_scalar and family not in f.free]
            moving = [f for f in factors if f not in fixed]
            rest = ex.mul(*moving) if moving else ex.ONE
            return ex.mul(*fixed, _of_members(rest, draws) if family in rest.free else rest)
        if isinstance(formula, ex.Sum):
            index = ex.fresh_index(formula, draws, prefer=formula.index)
            term = ex.substitute(formula.operand, {formula.index: index})
            return ex.Sum(averaged(term), index, formula.count)
        if not (opened := _as_sum(formula, family)):
            raise Stuck(f"{formula} is no quadratic in its sums over {family}")
        return averaged(opened)

    return averaged(ex.unfold(draws.operand, lambda name: family in name.free))
