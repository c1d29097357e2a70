"""Solves an equation for a scalar, a vector or a matrix.

Each line has the same solutions as the one before, under the conditions that the result states.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError, Stuck, Unchecked
from gaussderiv.expressions import Condition, Expr, Operand
from gaussderiv.kernel import Unmet, attainable, is_proved
from gaussderiv.methods.gradient import gradient
from gaussderiv.methods.naming import unused_name
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    Rule,
    results,
    rewriting,
)


def _kind_conditions(unknown: Expr, value: Expr) -> list[Condition]:
    """What makes the value one of the unknown's declared kind."""
    structure = ex.structure_of(unknown)
    if structure in ex.SQUARE_STRUCTURES and not (
        STRUCTURED.is_symmetric(value)
        if structure in ("symmetric", "spd")
        else ex.triangle(value) in ("diagonal", structure) and structure != "orthogonal"
    ):
        raise Stuck(f"the solution {value} is not known to be {structure}, as {unknown} must be")
    if structure in ("positive", "lower"):
        return [Condition("positive", fn.diag(value) if structure == "lower" else value)]
    return [Condition("definite", value)] if structure == "spd" else []


def _domain(formulas: Sequence[Expr], unknown: Expr, value: Expr) -> Iterator[Condition]:
    """A gradient may be defined where its function is not, as 1 / t is beside log(t)."""
    for node in ex.nodes(*formulas):
        base, exponent = al.as_power(node)
        is_divisor = isinstance(node, ex.Inverse) or (
            node.is_scalar and ex.split(exponent).coefficient < 0
        )
        inside = None if ex.is_whole(exponent) else base
        inside = node.domain if isinstance(node, ex.Operator) else inside
        for kind, part in (
            ("positive", inside),
            ("invertible", node.operand if is_divisor else None),
        ):
            if part is not None and unknown in ex.nodes(part):
                condition = Condition(kind, part)  # type: ignore[arg-type]
                if not is_proved(condition):
                    yield replace(
                        condition, formula=STRUCTURED.tidy(ex.substitute(part, {unknown: value}))
                    )


def _solved(expr: Expr, wanted: Expr, first: Rule, support: Sequence[Derivation]) -> Derivation:
    """For a symbol, a member of a family, or a power of a positive scalar."""
    unknown, power = _unknown_of(wanted)
    letter = unknown if isinstance(unknown, ex.Symbol) else _letter_for(unknown, expr)
    found = al.isolate(ex.substitute(expr, {unknown: letter}), letter)

    def shown(formula: Expr) -> Expr:
        if isinstance(wanted, ex.Named):
            return ex.transform(formula, {wanted.operand: wanted}.get)
        return ex.substitute(formula, {letter: unknown}) if letter is not unknown else formula

    side, cleared = found.side, found.cleared
    divisors = [f for factor in (side.left, side.right) for f in ex.factors_of(factor)]
    try:
        attainable(Condition("invertible", divisor) for divisor in divisors)
    except Unmet as unmet:
        raise Stuck(f"{unmet}, so {expr} = 0 has no unique solution") from None
    ratio = al.simplify(fn.inv(side.left) @ found.target @ fn.inv(side.right), expr)
    for centre in al.natural_centres(expr, unknown) if side.core is unknown else ():
        step = fn.inv(side.left) @ al.simplify(
            ex.substitute(-cleared.core, {unknown: centre}), expr
        )
        other = STRUCTURED.add(centre, al.simplify(found.sign * step @ fn.inv(side.right), expr))
        ratio = other if other.weight < ratio.weight else ratio
    root = ex.ONE / al.as_power(side.core)[1]
    if root is not ex.ONE and ex.is_whole(root) and not ex.is_positive(ratio):
        raise Stuck(f"{side.core} = {ratio} has a solution only if that is positive; declare it so")
    value = ratio if root is ex.ONE else al.simplify(ratio**root, expr)
    try:
        formulas = [expr, *(chain.claim.left for chain in support if not chain.given)]
        chain = Derivation(expr, supposed=((unknown, value),))
        chain = chain.needing(*_kind_conditions(unknown, ratio), *_domain(formulas, unknown, value))
        chain = chain.by(first, *support)
    except Unmet as unmet:
        structure = ex.structure_of(unknown)
        kind = "admissible" if structure == "general" else structure
        raise Stuck(f"{expr} = 0 has no {kind} solution: {unmet}") from None
    except Unchecked:
        raise Stuck(f"the equation gives {unknown} = {value}, where it is not defined") from None

    def equation(left: Expr, right: Expr, **how: Any) -> Derivation:
        last, (left, right) = chain.steps[-1].claim, map(shown, (left, right))
        is_repeat = (left, right) == (last.left, last.right) and left is not unknown
        how = {key: shown(part) if isinstance(part, Expr) else part for key, part in how.items()}
        return chain if is_repeat else chain.equivalent(left, right, **how)

    sign = found.sign
    if found.transposed:
        chain = equation(found.transposed, ex.zero_like(found.transposed.shape), transposes=True)
    if cleared.left.free or cleared.right.free:
        core, zero = al.respell(cleared.core, expr), ex.zero_like(cleared.core.shape)
        chain = equation(core, zero, left_factor=cleared.left, right_factor=cleared.right)
    else:
        sign = ex.mul(sign, cleared.left, cleared.right)
    left = STRUCTURED.mul(side.left, side.core, side.right)
    if left is side.core:
        chain = equation(left, ratio, left_factor=sign, moves_terms=True)
    else:
        sides = al.respell(left, expr), al.respell(found.target, expr)
        chain = equation(*sides, left_factor=sign, moves_terms=True)
        chain = equation(side.core, ratio, left_factor=side.left, right_factor=side.right)
    if (raised := STRUCTURED.mul(root, power)) is ex.ONE:
        return chain
    return equation(
        wanted, value if power is ex.ONE else al.simplify(ratio**raised, expr), power=raised
    )


def _unknown_of(wanted: Expr) -> tuple[Expr, Expr]:
    base, power = al.as_power(wanted.operand if isinstance(wanted, ex.Named) else wanted)
    is_plain = isinstance(base, ex.Symbol | ex.Member) and not ex.parameters_of(base)
    if not is_plain or (
        base is not wanted and not (base.is_scalar and ex.is_positive(base) and not power.free)
    ):
        raise InputError(
            f"{wanted} cannot be solved for; use a symbol, a member of a family, or a power of a "
            "positive scalar"
        )
    return base, power


def _letter_for(member: Expr, equation: Expr) -> Expr:
    letter = ex.symbol(f"?{member}", *member.shape, ex.structure_of(member))
    if member.operand in ex.substitute(equation, {member: letter}).free:
        raise Stuck(f"the equation for {member} holds other members of {member.operand}")
    return letter


def solve(formula: Operand, unknown: Expr) -> Derivation:
    """Solves formula = 0. The result holds only at the solution, and says so wherever it goes."""
    expr, _ = fn.require_occurs(formula, _unknown_of(ex.as_expr(unknown))[0])
    return _solved(expr, ex.as_expr(unknown), results.constraint, [])


def stationary(
    objective: Operand | Derivation,
    variable: Expr,
    subject_to: Operand | Sequence[Operand] | None = None,
    multiplier: str = "lambda",
) -> Derivation:
    """Sets the gradient to zero and solves. It is not shown to be a maximum or a minimum.

    `objective` may be the result of gradient(…). `subject_to` is a scalar or vector formula that
    must be 0, or a list of those, and each gets a Lagrange multiplier.
    """
    wanted = ex.as_expr(variable)
    unknown = _unknown_of(wanted)[0]
    left = objective.claim.left if isinstance(objective, Derivation) else None
    is_gradient = isinstance(left, ex.Derivative) and left.variable is unknown
    if isinstance(objective, Derivation) and is_gradient and subject_to is None:
        return _solved(objective.result, wanted, results.set_to_zero, [objective])
    if isinstance(objective, Derivation):
        objective = left.operand if is_gradient and left is not None else objective.result
    formula = ex.as_expr(objective)
    if not formula.is_scalar:
        raise InputError(f"a stationary point is that of a scalar, not of a {ex.describe(formula)}")
    if subject_to is not None:
        listed = subject_to if isinstance(subject_to, Sequence) else [subject_to]
        constraints = [fn.require_occurs(each, unknown)[0] for each in listed]
        return _constrained(formula, unknown, constraints, multiplier)
    slope = gradient(formula, unknown, "differential")
    return replace(stationary(slope, wanted), preliminaries=(slope,))


def _constrained(objective: Expr, variable: Expr, constraints: list[Expr], name: str) -> Derivation:
    """Each constraint in turn gives its multiplier in terms of the later ones."""
    if any(constraint.cols is not ex.ONE for constraint in constraints):
        raise InputError("a constraint is a scalar or a vector formula that must be 0")
    names = [f"{name}_{k + 1}" for k in range(len(constraints))] if constraints[1:] else [name]
    multipliers = {
        ex.symbol(unused_name(own, objective, *constraints), constraint.rows): constraint
        for own, constraint in zip(names, constraints, strict=False)
    }
    penalties = [ex.mul(m if m.is_scalar else m.T, c) for m, c in multipliers.items()]
    name = unused_name("L_cal", objective, *constraints)
    point = stationary(
        ex.Named(name, functools.reduce(Expr.__add__, penalties, objective)), variable
    )
    chain, prices = Derivation(variable).using(point), list[Derivation]()
    for multiplier, constraint in multipliers.items():
        demand = al.simplify(ex.substitute(constraint, {variable: chain.result}))
        if multiplier not in demand.free:
            raise Stuck(
                f"the stationary point {variable} = {chain.result} cannot meet the constraint, so "
                "the multiplier must make the equation singular: an eigenvalue problem"
            )
        prices.append(_solved(demand, multiplier, results.lagrange, [point]))
        chain = chain.then(
            chain.line.by(results.insert, prices[-1]).by(rewriting.shorten, objective)
        )

    def settled(formula: Expr) -> Expr:
        return al.simplify(functools.reduce(results.insert, prices, formula), objective)

    try:
        return replace(chain, preliminaries=(point, *prices)).restating(settled)
    except Unmet as unmet:
        raise Stuck(
            f"no stationary point of {variable}'s kind meets the constraint: {unmet}"
        ) from None
