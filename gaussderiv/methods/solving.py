"""Solves an equation for a scalar, a vector or a matrix. Each line is checked at the solution."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError, Stuck, Unchecked
from gaussderiv.expressions import Expr, Operand
from gaussderiv.expressions import language as fn
from gaussderiv.methods.gradient import gradient
from gaussderiv.methods.naming import unused_name
from gaussderiv.rules import (
    Rule,
    rewriting,
)


def _without_outer_factors(expr: Expr) -> Expr:
    """Drops the factors that cannot make a product vanish."""
    term = al.split(al.factor(expr))
    chain = list(term.chain)
    while len(chain) > 1 and al.is_invertible(chain[0]):
        chain.pop(0)
    while len(chain) > 1 and al.is_invertible(chain[-1]):
        chain.pop()
    rest = STRUCTURED.mul(*[s for s in term.scalars if not al.is_invertible(s)], *chain)
    return rest if rest is not ex.ONE else expr


def _multiples(expr: Expr, unknown: Expr) -> Iterator[Expr]:
    """The equation times the unknown, to clear its inverse."""
    yield expr
    if unknown.is_column and expr.shape == unknown.shape:
        yield ex.Hadamard(unknown, expr)
    elif unknown.is_square and expr.shape == unknown.shape:
        yield from (unknown @ expr, expr @ unknown, unknown @ expr @ unknown)


def _sides(matrix: Expr, unknown: Expr) -> tuple[Expr, Expr]:
    """A and B, for a sum of terms that is A X B."""
    lefts, rights, scales = [], [], []
    for term in ex.terms_of(matrix):
        chain = al.split(term).chain
        if unknown not in chain:
            raise Stuck(f"{unknown} cannot be isolated in the term {term}")
        place = chain.index(unknown)
        lefts.append(STRUCTURED.mul(fn.eye(term.rows), *chain[:place]))
        rights.append(STRUCTURED.mul(*chain[place + 1 :], fn.eye(term.cols)))
        scales.append(al.split(term).scale)
    if len(set(map(STRUCTURED.key, rights))) == 1:
        return al.factor(STRUCTURED.add(*map(STRUCTURED.mul, scales, lefts))), rights[0]
    if len(set(map(STRUCTURED.key, lefts))) == 1:
        return lefts[0], al.factor(STRUCTURED.add(*map(STRUCTURED.mul, scales, rights)))
    raise Stuck(f"{unknown} has different factors on both sides in {matrix}: a Sylvester equation")


def _isolate_scalar(expr: Expr, unknown: Expr) -> tuple[Expr, Expr, Expr]:
    """For an equation with two powers of the unknown: its two sides, and the solution."""
    by_power: dict[Fraction, list[Expr]] = {}
    for term in ex.terms_of(al.expand_in(expr, unknown)):
        exponent = next(
            (e for b, e in map(al.as_power, al.split(term).scalars) if b is unknown), ex.ZERO
        )
        rest = STRUCTURED.tidy(term / unknown**exponent)
        if unknown in rest.free or not isinstance(exponent, ex.Num) or not expr.is_scalar:
            raise Stuck(f"{unknown} cannot be isolated in the term {term}")
        by_power.setdefault(exponent.value, []).append(rest)
    if len(by_power) == 1 and max(by_power) == 1:
        by_power[Fraction(0)] = [ex.ZERO]
    gap = max(by_power) - min(by_power)
    if len(by_power) != 2 or (gap != 1 and not al.is_positive(unknown)):
        raise Stuck(f"{expr} = 0 is not linear in {unknown}, or in a power of a positive {unknown}")
    high, low = (STRUCTURED.add(*by_power[pick(by_power)]) for pick in (max, min))
    if al.split(ex.terms_of(high)[0]).coefficient < 0:
        high = STRUCTURED.opposite(high)
    else:
        low = STRUCTURED.opposite(low)
    power = ex.number(gap)
    return STRUCTURED.tidy(high * unknown**power), low, (low / high) ** (1 / power)


def _isolate(expr: Expr, unknown: Expr) -> tuple[Expr, Expr, Expr]:
    terms = ex.terms_of(expr)
    linear = [term for term in terms if unknown in term.free]
    constant = [term for term in terms if unknown not in term.free] or [al.zero_like(expr.shape)]
    if al.split(linear[0]).coefficient < 0:
        linear = [STRUCTURED.negated(term) for term in linear]
    else:
        constant = [STRUCTURED.negated(term) for term in constant]
    if unknown.is_column and expr.cols is ex.ONE:
        left, right = al.factor(al.matrix_of(STRUCTURED.add(*linear), unknown)), ex.ONE
    else:
        left, right = _sides(STRUCTURED.add(*linear), unknown)
    for side in (left, right):
        if not side.is_square:
            raise Stuck(f"{unknown} is multiplied by {side}, which is not square")
    target = al.factor(STRUCTURED.add(*constant))
    return STRUCTURED.mul(left, unknown, right), target, fn.inv(left) @ target @ fn.inv(right)


def _solved(expr: Expr, unknown: Expr, first: Rule, support: Sequence[Derivation]) -> Derivation:
    if not isinstance(unknown, ex.Symbol):
        raise InputError(f"{unknown} is not a plain symbol, so it cannot be solved for")
    plain = STRUCTURED.tidy(ex.unfold(expr, lambda name: unknown in name.free))
    if unknown not in plain.free:
        raise Stuck(f"{expr} = 0 does not contain {unknown}, so it singles out no point")
    cleared = _without_outer_factors(plain)
    if unknown.is_scalar:
        left, right, value = _isolate_scalar(cleared, unknown)
    else:
        opened = (al.expand_in(multiple, unknown) for multiple in _multiples(cleared, unknown))
        linear = [
            e for e in opened if {al.degree(t, unknown) for t in ex.terms_of(e)} in ({0, 1}, {1})
        ]
        if not linear:
            raise Stuck(f"{expr} = 0 is not linear in {unknown} or in its inverse")
        cleared = _without_outer_factors(linear[0])
        left, right, value = _isolate(al.expand_in(cleared, unknown), unknown)
    value = al.simplify(value, expr)
    structure = unknown.structure
    if structure in ex.SQUARE_STRUCTURES and not (
        STRUCTURED.is_symmetric(value)
        if structure in ("symmetric", "spd")
        else al.triangle(value) in ("diagonal", structure)
    ):
        raise Stuck(f"the solution {value} is not known to be {structure}, as {unknown} must be")
    zero = al.zero_like(expr.shape)
    try:
        chain = Derivation(expr, given=((unknown, value),)).then(
            zero, first, support=support, left=expr
        )
    except Unchecked:
        raise Stuck(f"the equation gives {unknown} = {value}, where it is not defined") from None
    if STRUCTURED.monic(al.expand(cleared))[1] is not STRUCTURED.monic(al.expand(plain))[1]:
        chain = chain.then(
            al.zero_like(cleared.shape), rewriting.multiply_through, left=al.respell(cleared, expr)
        )
    if left is unknown:
        return chain.then(value, rewriting.collect, left=unknown)
    chain = chain.then(al.respell(right, expr), rewriting.collect, left=al.respell(left, expr))
    has_inverse = any(node not in ex.nodes(left, right) for node in ex.visible(ex.Inverse, value))
    return chain.then(value, rewriting.solve if has_inverse else rewriting.divide, left=unknown)


def solve(formula: Operand, unknown: Expr) -> Derivation:
    """Solves formula = 0. The result holds only at the solution, and says so wherever it goes."""
    return _solved(*fn.require_occurs(formula, unknown), rewriting.constraint, [])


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
        return _solved(objective.result, variable, rewriting.set_to_zero, [objective])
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
    price = _solved(demand, multiplier, rewriting.lagrange, [point])
    chain = Derivation(variable, preliminaries=(point, price)).using(point)
    line = al.simplify(ex.substitute(point.result, {multiplier: price.result}), objective)
    return chain.then(line, rewriting.substitute, rewriting.simplify, support=[price])
