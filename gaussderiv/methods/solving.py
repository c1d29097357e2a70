"""Solves an equation for a scalar, a vector or a matrix.

Each line has the same solutions as the one before, under the conditions that the result states.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.checker import judge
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
    if structure in ("count", "binary", "label"):
        raise Stuck(f"{unknown} is a whole number, which solving does not keep; declare it scalar")
    if structure == "fraction":
        return [Condition("positive", STRUCTURED.tidy(part)) for part in (value, 1 - value)]
    if structure == "probabilities" and not judge(ex.Claim(op.Total(value), ex.ONE)).holds:
        raise Stuck(f"the solution {value} does not add up to 1, as {unknown} must")
    if structure in ("positive", "lower", "probabilities"):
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


class _Equation(NamedTuple):
    left: Expr
    right: Expr
    how: dict[str, Any]  # see Equivalence

    def spelt(self, spell: Callable[[Expr], Expr]) -> _Equation:
        how = {key: spell(v) if isinstance(v, Expr) else v for key, v in self.how.items()}
        return _Equation(spell(self.left), spell(self.right), how)


def _linear_steps(formula: Expr, letter: Expr, original: Expr) -> list[_Equation]:
    """From formula = 0 to a value of the letter, or of its power."""
    found = al.isolate(formula, letter)
    side, cleared, sign = found.side, found.cleared, found.sign
    divisors = [f for factor in (side.left, side.right) for f in ex.factors_of(factor)]
    try:
        attainable(Condition("invertible", divisor) for divisor in divisors)
    except Unmet as unmet:
        raise Stuck(f"{unmet}, so {original} = 0 has no unique solution") from None

    def divided(target: Expr) -> Expr:
        return al.simplify(fn.inv(side.left) @ target @ fn.inv(side.right), original)

    ratio, steps = divided(found.target), []
    for centre in al.natural_centres(formula, letter) if side.core is letter else ():
        rest = al.simplify(ex.substitute(-sign * cleared.core, {letter: centre}), original)
        ratio = min(ratio, STRUCTURED.add(centre, divided(rest)), key=lambda form: form.weight)
    if found.transposed:
        steps += [
            _Equation(found.transposed, ex.zero_like(found.transposed.shape), {"transposes": True})
        ]
    if cleared.left.free or cleared.right.free:
        factors = {"left_factor": cleared.left, "right_factor": cleared.right}
        steps += [
            _Equation(al.respell(cleared.core, original), ex.zero_like(cleared.core.shape), factors)
        ]
    else:
        sign = ex.mul(sign, cleared.left, cleared.right)
    left, moving = (
        STRUCTURED.mul(side.left, side.core, side.right),
        {"left_factor": sign, "moves_terms": True},
    )
    if left is side.core:
        return [*steps, _Equation(left, ratio, moving)]
    return [
        *steps,
        _Equation(al.respell(left, original), al.respell(found.target, original), moving),
        _Equation(side.core, ratio, {"left_factor": side.left, "right_factor": side.right}),
    ]


def _steps(formula: Expr, letter: Expr, original: Expr) -> list[_Equation]:
    """Where the letter stands only in one exp or log, that is solved for first."""
    if (found := al.in_one_function(formula, letter)) is None:
        return _linear_steps(formula, letter, original)
    call, outer, stand_in = found
    back = functools.partial(ex.substitute, values={stand_in: call})
    steps = [each.spelt(back) for each in _linear_steps(outer, stand_in, original)]
    if steps[-1].left is not call:
        raise Stuck(f"{original} = 0 is not linear in {call}")
    inverse = "log" if isinstance(call, op.Exp) else "exp"
    value = al.simplify(ex.FUNCTIONS[inverse](steps[-1].right), original)
    steps.append(_Equation(call.operand, value, {"function": inverse}))
    if call.operand is letter:
        return steps
    rest = _steps(call.operand - value, letter, original)
    moved = _Equation(call.operand - value, ex.zero_like(value.shape), {"moves_terms": True})
    return [*steps, *([] if "moves_terms" in rest[0].how else [moved]), *rest]


def _solved(expr: Expr, wanted: Expr, first: Rule, support: Sequence[Derivation]) -> Derivation:
    """For a symbol, a member of a family, an entry, or a power of a positive scalar."""
    unknown, power = _unknown_of(wanted)
    opened = expr
    if isinstance(unknown, ex.Entry):
        opened = ex.bottom_up(expr, lambda node: al.entry_inside(node, through_sums=True))
    letter = unknown if isinstance(unknown, ex.Symbol) else _letter_for(unknown, opened)

    def shown(formula: Expr) -> Expr:
        if isinstance(wanted, ex.Named):
            return ex.transform(formula, {wanted.operand: wanted}.get)
        return ex.substitute(formula, {letter: unknown}) if letter is not unknown else formula

    steps = _steps(ex.substitute(opened, {unknown: letter}), letter, expr)
    core, ratio, _ = steps[-1]
    root = ex.ONE / al.as_power(core)[1]
    if root is not ex.ONE and ex.is_whole(root) and not ex.is_positive(ratio):
        raise Stuck(f"{core} = {ratio} has a solution only if that is positive; declare it so")
    value = ratio if root is ex.ONE else al.simplify(ratio**root, expr)
    if (raised := STRUCTURED.mul(root, power)) is not ex.ONE:
        last = value if power is ex.ONE else al.simplify(ratio**raised, expr)
        steps.append(_Equation(wanted, last, {"power": raised}))
    try:
        formulas = [expr, *(chain.claim.left for chain in support if not chain.given)]
        chain = Derivation(expr, supposed=(_supposition(unknown, value),))
        chain = chain.needing(*_kind_conditions(letter, ratio), *_domain(formulas, unknown, value))
        chain = chain.by(first, *support)
    except Unmet as unmet:
        structure = ex.structure_of(letter)
        kind = "admissible" if structure == "general" else structure
        raise Stuck(f"{expr} = 0 has no {kind} solution: {unmet}") from None
    except Unchecked:
        raise Stuck(f"the equation gives {unknown} = {value}, where it is not defined") from None
    for left, right, how in (step.spelt(shown) for step in steps):
        before = chain.steps[-1].claim
        if (left, right) != (before.left, before.right) or left is unknown:
            chain = chain.equivalent(left, right, **how)
    return chain


def _supposition(unknown: Expr, value: Expr) -> tuple[Expr, Expr]:
    """What is found for the entry x[k] holds for each k."""
    if isinstance(unknown, ex.Entry):
        return unknown.operand, ex.Stack(value, unknown.i, unknown.operand.rows)
    return unknown, value


def _unknown_of(wanted: Expr) -> tuple[Expr, Expr]:
    base, power = al.as_power(wanted.operand if isinstance(wanted, ex.Named) else wanted)
    is_entry = (
        isinstance(base, ex.Entry) and isinstance(base.i, ex.Index) and base.operand.is_column
    )
    whole = base.operand if is_entry else base
    is_plain = isinstance(
        whole, ex.Symbol if is_entry else ex.Symbol | ex.Member
    ) and not ex.parameters_of(whole)
    if not is_plain or (
        base is not wanted and not (base.is_scalar and ex.is_positive(base) and not power.free)
    ):
        raise InputError(
            f"{wanted} cannot be solved for; use a symbol, a member or an entry such as x[k], or a "
            "power of a positive scalar"
        )
    return base, power


def _letter_for(member: Expr, equation: Expr) -> Expr:
    is_positive = isinstance(member, ex.Entry) and ex.is_positive(member)
    structure = "positive" if is_positive else ex.structure_of(member)
    letter = ex.symbol(f"({member})", *member.shape, structure)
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
    if isinstance(unknown, ex.Symbol) and unknown.structure == "probabilities":
        whole = (
            left.operand
            if is_gradient and left is not None
            else getattr(objective, "result", objective)
        )
        return _on_the_simplex(ex.as_expr(whole), unknown, subject_to, multiplier)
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


def _on_the_simplex(
    objective: Expr, shares: Expr, subject_to: Operand | Sequence[Operand] | None, multiplier: str
) -> Derivation:
    """Probabilities are positive numbers under the constraint that they add up to 1."""
    free = ex.symbol(shares.name, *shares.shape, "positive")
    listed = (
        subject_to if isinstance(subject_to, Sequence) else [subject_to] * (subject_to is not None)
    )
    others = [
        each
        for each in map(ex.as_expr, listed)
        if not judge(ex.Claim(each, ex.zero_like(each.shape))).holds
    ]
    formula, *constraints = (ex.substitute(each, {shares: free}) for each in (objective, *others))
    return stationary(formula, free, [op.Total(free) - 1, *constraints], multiplier)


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
                "the constraints depend on each other, or this is an eigenvalue problem"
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
