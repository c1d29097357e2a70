"""Solves an equation for a scalar, a vector or a matrix.

Each line has the same solutions as the one before, under the conditions that the result states.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError, Stuck, Unchecked
from gaussderiv.expressions import Condition, Expr, Operand
from gaussderiv.kernel import Unmet, unproved
from gaussderiv.methods.gradient import gradient
from gaussderiv.methods.naming import unused_name
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    Rule,
    results,
    rewriting,
)


@dataclass(frozen=True)
class _Factored:
    """A formula as `left` times `core` times `right`."""

    core: Expr
    left: Expr = ex.ONE
    right: Expr = ex.ONE

    def within(self, outer: _Factored) -> _Factored:
        """For an `outer` whose core is this product."""
        left, right = STRUCTURED.mul(outer.left, self.left), STRUCTURED.mul(self.right, outer.right)
        return _Factored(self.core, left, right)


def _without_outer_factors(expr: Expr) -> _Factored:
    """Sets aside the factors that cannot make a product vanish."""
    term = ex.split(al.factor(expr))
    chain, start, stop = term.chain, 0, len(term.chain)
    while stop - start > 1 and ex.is_invertible(chain[start]):
        start += 1
    while stop - start > 1 and ex.is_invertible(chain[stop - 1]):
        stop -= 1
    kept = [scalar for scalar in term.scalars if not ex.is_invertible(scalar)]
    core = STRUCTURED.mul(*kept, *chain[start:stop])
    outside = [ex.number(term.coefficient), *(s for s in term.scalars if s not in kept)]
    if core is ex.ONE:
        raise Stuck(f"{expr} = 0 has no solution")
    return _Factored(core, ex.mul(*outside, *chain[:start]), ex.mul(*chain[stop:]))


def _multiples(expr: Expr, unknown: Expr) -> Iterator[_Factored]:
    """The equation times the unknown, to clear its inverse."""
    yield _Factored(expr)
    if unknown.is_column and expr.shape == unknown.shape:
        yield _Factored(ex.Hadamard(unknown, expr), ex.Inverse(fn.diag(unknown)))
    elif unknown.is_square and expr.shape == unknown.shape:
        inverse = fn.inv(unknown)
        yield _Factored(unknown @ expr, left=inverse)
        yield _Factored(expr @ unknown, right=inverse)
        yield _Factored(unknown @ expr @ unknown, inverse, inverse)


def _made_linear(expr: Expr, unknown: Expr) -> _Factored:
    for multiple in _multiples(expr, unknown):
        opened = al.expand_in(multiple.core, unknown)
        if {al.degree(term, unknown) for term in ex.terms_of(opened)} in ({0, 1}, {1}):
            return _without_outer_factors(opened).within(multiple)
    raise Stuck(f"{expr} = 0 is not linear in {unknown}, even after multiplying by it")


def _sides(matrix: Expr, unknown: Expr) -> tuple[Expr, Expr]:
    """A and B, for a sum of terms that is A X B."""
    lefts, rights, scales = [], [], []
    for term in ex.terms_of(matrix):
        chain = ex.split(term).chain
        if unknown not in chain:
            raise Stuck(f"{unknown} cannot be isolated in the term {term}")
        place = chain.index(unknown)
        lefts.append(STRUCTURED.mul(fn.eye(term.rows), *chain[:place]))
        rights.append(STRUCTURED.mul(*chain[place + 1 :], fn.eye(term.cols)))
        scales.append(ex.split(term).scale)
    if len(set(map(STRUCTURED.key, rights))) == 1:
        return al.factor(STRUCTURED.add(*map(STRUCTURED.mul, scales, lefts))), rights[0]
    if len(set(map(STRUCTURED.key, lefts))) == 1:
        return lefts[0], al.factor(STRUCTURED.add(*map(STRUCTURED.mul, scales, rights)))
    raise Stuck(f"{unknown} has different factors on both sides in {matrix}: a Sylvester equation")


def _by_power(expr: Expr, unknown: Expr) -> dict[Fraction, Expr]:
    """The coefficient of each power of a scalar unknown."""
    terms: dict[Fraction, list[Expr]] = {}
    for term in ex.terms_of(al.expand_in(expr, unknown)):
        exponent = next(
            (e for b, e in map(al.as_power, ex.split(term).scalars) if b is unknown), ex.ZERO
        )
        rest = STRUCTURED.tidy(term / unknown**exponent)
        if unknown in rest.free or not isinstance(exponent, ex.Num) or not expr.is_scalar:
            raise Stuck(f"{unknown} cannot be isolated in the term {term}")
        terms.setdefault(exponent.value, []).append(rest)
    return {power: STRUCTURED.add(*parts) for power, parts in terms.items()}


def _with_one_power(expr: Expr, unknown: Expr) -> _Factored:
    """An equation in two powers of the unknown, divided by the lower one."""
    powers = _by_power(expr, unknown)
    lowest = Fraction(0) if list(powers) == [1] else min(powers)
    gap = max(powers) - lowest
    if len({*powers, lowest}) != 2 or (gap != 1 and not ex.is_positive(unknown)):
        raise Stuck(f"{expr} = 0 is not linear in {unknown}, or in a power of a positive {unknown}")
    if not lowest:
        return _Factored(expr)
    terms = [rest * unknown ** ex.number(power - lowest) for power, rest in powers.items()]
    return _Factored(STRUCTURED.tidy(ex.add(*terms)), ex.power(unknown, ex.number(lowest)))


def _collected(expr: Expr, unknown: Expr) -> tuple[_Factored, Expr, Expr]:
    """The side with the unknown or its power as the core, the other side, and the sign used."""
    terms = ex.terms_of(al.expand_in(expr, unknown))
    sign = ex.number(
        -1 if ex.split(next(t for t in terms if unknown in t.free)).coefficient < 0 else 1
    )
    linear = STRUCTURED.add(*[STRUCTURED.mul(sign, t) for t in terms if unknown in t.free])
    constants = [STRUCTURED.mul(-sign, term) for term in terms if unknown not in term.free]
    if unknown.is_scalar:
        ((power, scale),) = _by_power(linear, unknown).items()
        side = _Factored(ex.power(unknown, ex.number(power)), scale)
    elif unknown.is_column and expr.cols is ex.ONE:
        side = _Factored(unknown, al.factor(al.matrix_of(linear, unknown)))
    else:
        side = _Factored(unknown, *_sides(linear, unknown))
    for factor in (side.left, side.right):
        if not factor.is_square:
            raise Stuck(f"{unknown} is multiplied by {factor}, which is not square")
    return side, al.factor(STRUCTURED.add(*constants or [ex.zero_like(expr.shape)])), sign


def _kind_conditions(unknown: ex.Symbol, value: Expr) -> list[Condition]:
    """What makes the value one of the unknown's declared kind."""
    structure = unknown.structure
    if structure in ex.SQUARE_STRUCTURES and not (
        STRUCTURED.is_symmetric(value)
        if structure in ("symmetric", "spd")
        else ex.triangle(value) in ("diagonal", structure) and structure != "orthogonal"
    ):
        raise Stuck(f"the solution {value} is not known to be {structure}, as {unknown} must be")
    if structure in ("positive", "lower"):
        return [Condition("positive", fn.diag(value) if structure == "lower" else value)]
    return [Condition("definite", value)] if structure == "spd" else []


def _domain(objectives: Sequence[Expr], unknown: Expr, value: Expr) -> Iterator[Condition]:
    """A gradient may be defined where its function is not, as 1 / t is beside log(t)."""
    for node in ex.nodes(*objectives, enter=lambda node: unknown in node.free):
        base, exponent = al.as_power(node)
        inside = None if ex.is_whole(exponent) else base
        inside = node.domain if isinstance(node, ex.Operator) else inside
        if inside is not None and unknown in inside.free and not ex.is_positive(inside):
            yield Condition("positive", STRUCTURED.tidy(ex.substitute(inside, {unknown: value})))


def _solved(expr: Expr, unknown: Expr, first: Rule, support: Sequence[Derivation]) -> Derivation:
    if not isinstance(unknown, ex.Symbol):
        raise InputError(f"{unknown} is not a plain symbol, so it cannot be solved for")
    plain = STRUCTURED.tidy(ex.unfold(expr, lambda name: unknown in name.free))
    if unknown not in plain.free:
        raise Stuck(f"{expr} = 0 does not contain {unknown}, so it singles out no point")
    outer = _without_outer_factors(plain)
    cleared = (_with_one_power if unknown.is_scalar else _made_linear)(outer.core, unknown)
    cleared = cleared.within(outer)
    side, target, sign = _collected(cleared.core, unknown)
    divisors = [f for factor in (side.left, side.right) for f in ex.factors_of(factor)]
    try:
        unproved(Condition("invertible", divisor) for divisor in divisors)
    except Unmet as unmet:
        raise Stuck(f"{unmet}, so {expr} = 0 has no unique solution") from None
    ratio = al.simplify(fn.inv(side.left) @ target @ fn.inv(side.right), expr)
    root = ex.ONE / al.as_power(side.core)[1]
    if root is not ex.ONE and ex.is_whole(root) and not ex.is_positive(ratio):
        raise Stuck(f"{side.core} = {ratio} has a solution only if that is positive; declare it so")
    value = ratio if root is ex.ONE else al.simplify(ratio**root, expr)
    try:
        objectives = [chain.claim.left for chain in support if not chain.given]
        chain = Derivation(expr, supposed=((unknown, value),))
        chain = chain.needing(
            *_kind_conditions(unknown, ratio), *_domain(objectives, unknown, value)
        )
        chain = chain.by(first, *support)
    except Unmet as unmet:
        kind = "admissible" if unknown.structure == "general" else unknown.structure
        raise Stuck(f"{expr} = 0 has no {kind} solution: {unmet}") from None
    except Unchecked:
        raise Stuck(f"the equation gives {unknown} = {value}, where it is not defined") from None

    def equation(left: Expr, right: Expr, **how: Expr | bool) -> Derivation:
        last = chain.steps[-1].claim
        is_repeat = (left, right) == (last.left, last.right) and left is not unknown
        return chain if is_repeat else chain.equivalent(left, right, **how)

    if cleared.left.free or cleared.right.free:
        core, zero = al.respell(cleared.core, expr), ex.zero_like(cleared.core.shape)
        chain = equation(core, zero, left_factor=cleared.left, right_factor=cleared.right)
    else:
        sign = ex.mul(sign, cleared.left, cleared.right)
    left = STRUCTURED.mul(side.left, side.core, side.right)
    if left is side.core:
        chain = equation(left, ratio, left_factor=sign, moves_terms=True)
    else:
        sides = al.respell(left, expr), al.respell(target, expr)
        chain = equation(*sides, left_factor=sign, moves_terms=True)
        chain = equation(side.core, ratio, left_factor=side.left, right_factor=side.right)
    return chain if root is ex.ONE else equation(unknown, value, power=root)


def solve(formula: Operand, unknown: Expr) -> Derivation:
    """Solves formula = 0. The result holds only at the solution, and says so wherever it goes."""
    return _solved(*fn.require_occurs(formula, unknown), results.constraint, [])


def stationary(
    objective: Operand | Derivation,
    variable: Expr,
    subject_to: Operand | None = None,
    multiplier: str = "lambda",
) -> Derivation:
    """Sets the gradient to zero and solves. It is not shown to be a maximum or a minimum.

    `objective` may be the result of gradient(…). `subject_to` is a scalar or vector formula that
    must be 0, and it gets a Lagrange multiplier.
    """
    left = objective.claim.left if isinstance(objective, Derivation) else None
    is_gradient = isinstance(left, ex.Derivative) and left.variable is variable
    if isinstance(objective, Derivation) and is_gradient and subject_to is None:
        return _solved(objective.result, variable, results.set_to_zero, [objective])
    if isinstance(objective, Derivation):
        objective = left.operand if is_gradient and left is not None else objective.result
    formula = ex.as_expr(objective)
    if not formula.is_scalar:
        raise InputError(f"a stationary point is that of a scalar, not of a {ex.describe(formula)}")
    if subject_to is not None:
        return _constrained(
            formula, variable, fn.require_occurs(subject_to, variable)[0], multiplier
        )
    slope = gradient(formula, variable)
    return replace(stationary(slope, variable), preliminaries=(slope,))


def _constrained(objective: Expr, variable: Expr, constraint: Expr, name: str) -> Derivation:
    if constraint.cols is not ex.ONE:
        raise InputError("a constraint is a scalar or a vector formula that must be 0")
    multiplier = ex.symbol(unused_name(name, objective, constraint), constraint.rows)
    penalty = ex.mul(multiplier if multiplier.is_scalar else multiplier.T, constraint)
    lagrangian = ex.Named(unused_name("L_cal", objective, constraint), objective + penalty)
    point = stationary(lagrangian, variable)
    demand = al.simplify(ex.substitute(constraint, {variable: point.result}))
    if multiplier not in demand.free:
        raise Stuck(
            f"the stationary point {variable} = {point.result} cannot meet the constraint, so the "
            "multiplier must make the equation singular: an eigenvalue problem"
        )
    price = _solved(demand, multiplier, results.lagrange, [point])
    chain = Derivation(variable, preliminaries=(point, price)).using(point)
    chain = chain.then(chain.line.by(results.insert, price).by(rewriting.shorten, objective))
    try:
        return chain.restating(
            lambda formula: al.simplify(results.insert(formula, price), objective)
        )
    except Unmet as unmet:
        raise Stuck(
            f"no stationary point of {variable}'s kind meets the constraint: {unmet}"
        ) from None
