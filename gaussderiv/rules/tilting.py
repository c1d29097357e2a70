"""Expectations of exponentials: a Gaussian times the exp of a quadratic is another Gaussian."""

from __future__ import annotations

from typing import cast

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.rules.moments import GAUSSIAN, UNDER, Centred, linear_expectation
from gaussderiv.rules.pairing import in_entries
from gaussderiv.rules.rule import rule


def exponentials(formula: Expr, variable: Expr) -> list[Expr]:
    return [node for node in ex.visible(op.Exp, formula) if ex.depends(node, variable)]


def _taken_out(term: Expr, density: Expr) -> Expr:
    """The expectation of one term, with its exponentials as scalar factors."""
    found = exponentials(term, density.operand)
    if not found:
        return ex.Expectation(term, density) if ex.depends(term, density.operand) else term
    if term.linear_in == (0,) and not any(ex.depends(c, density.operand) for c in term.args[1:]):
        return term.rebuild([ex.Expectation(term.operand, density), *term.args[1:]])
    for total in reversed(ex.visible(ex.OverIndex, term)):  # the outermost first
        if exponentials(total, density.operand):
            index = ex.fresh_index(term, density, prefer=total.index)
            body = ex.substitute(total.operand, {total.index: index})
            unit = ex.SingleEntry(total.count, ex.ONE, index, ex.ONE)
            body = body if isinstance(total, ex.Sum) else unit @ body
            return _summed(term, total, body, index, total.count, density)
    for node in found:
        if not node.is_scalar:
            if not node.is_column:
                raise Stuck(f"{node} is the exponential of neither a scalar nor a vector")
            index = ex.fresh_index(term, density)
            unit = ex.SingleEntry(node.rows, ex.ONE, index, ex.ONE)
            body = op.Exp(unit.T @ node.operand) * unit
            return _summed(term, node, body, index, node.rows, density)
    return ex.Expectation(term, density)


def _summed(term: Expr, part: Expr, body: Expr, index: Expr, count: Expr, density: Expr) -> Expr:
    """The part is the sum of the bodies. Its first occurrence as a factor is opened."""
    slot = al.placeholder(part, "s")
    marked = ex.transform(term, {part: slot}.get)
    if not al.degree(marked, slot):
        raise Stuck(f"{term} is not a polynomial in {part}")
    separate, (first, *others) = al.distinguish(marked, slot)
    opened = ex.substitute(separate, {first: body, **dict.fromkeys(others, part)})
    return ex.Sum(term_by_term(ex.Expectation(in_entries(opened), density)), index, count)


def _in_one_exponential(node: Expr) -> Expr:
    base, power = al.as_power(node)
    return op.Exp(power * base.operand) if isinstance(base, op.Exp) else node


def _multiplied_out(expr: ex.Expectation) -> Expr:
    merged = ex.bottom_up(STRUCTURED.tidy(expr.operand), _in_one_exponential)
    return al.multiplied_out(merged, lambda node: bool(exponentials(node, expr.variable)))


def term_by_term(expr: ex.Expectation) -> Expr:
    """A sum of expectations, in which each exponential is a scalar factor."""
    taken = [_taken_out(term, expr.density) for term in ex.terms_of(_multiplied_out(expr))]
    return expr if isinstance(taken[0], ex.Expectation) and not taken[1:] else ex.add(*taken)


spread = linear_expectation.also(term_by_term)


def _factored(expr: ex.Expectation) -> tuple[Expr, Expr]:
    """The exponent, and the factor in front of the exponential."""
    exponents: list[Expr] = [ex.ZERO]
    rest = []
    for factor in ex.factors_of(_multiplied_out(expr)):
        merged = _in_one_exponential(factor)
        if isinstance(merged, op.Exp) and ex.depends(merged, expr.variable):
            exponents.append(merged.operand)
        else:
            rest.append(factor)
    centred = Centred.about([cast(op.Normal, expr.density)])
    for term in centred.terms(ex.mul(*rest)):
        centred.degrees(term)  # refuses what is no polynomial
    return ex.add(*exponents), ex.mul(*rest)


def _under(polynomial: Expr, variable: Expr, mean: Expr, covariance: Expr) -> Expr:
    density = op.Normal(variable, STRUCTURED.tidy(mean), covariance)
    return ex.Expectation(polynomial, density) if ex.depends(polynomial, variable) else polynomial


@rule(
    "shifted-mean",
    f"expect(exp(h.T @ x) * x, {UNDER})"
    " = exp(h.T @ mu + h.T @ Sigma @ h / 2) * expect(x, normal(x, mu + Sigma @ h, Sigma))",
    GAUSSIAN, reach="method", presupposes_structure=True,
)  # fmt: skip
def shifted_mean(expr: ex.Expectation) -> Expr | None:
    (exponent, polynomial), (x, mean, covariance) = _factored(expr), expr.density.args
    u = al.placeholder(x, "u")
    terms = ex.terms_of(al.expand_in(ex.substitute(exponent, {x: u}), u))
    if any(al.degree(term, u) not in (0, 1) or ex.depends(term, x) for term in terms):
        return None
    slope = al.coefficient(STRUCTURED.add(*terms), u)
    level = in_entries(ex.substitute(exponent, {x: mean}) + slope.T @ covariance @ slope / 2)
    scale = STRUCTURED.tidy(op.Exp(level))
    return scale * _under(polynomial, x, mean + covariance @ slope, covariance)


def tilted_precision(expr: ex.Expectation) -> Expr:
    """The expectation is finite where this is positive definite."""
    form = al.quadratic(_factored(expr)[0], expr.variable)
    return STRUCTURED.tidy(expr.density.args[2] ** -1 + form.precision)


@rule(
    "tilted-gaussian",
    "expect(exp(-x.T @ P @ x / 2) * x @ x.T, normal(x, 0, Sigma))"
    " = expect(x @ x.T, normal(x, 0, inv(inv(Sigma) + P))) / sqrt(det(eye(D) + Sigma @ P))",
    GAUSSIAN, reach="method", presupposes_structure=True,
)  # fmt: skip
def tilted_gaussian(expr: ex.Expectation) -> Expr:
    (exponent, polynomial), (x, mean, covariance) = _factored(expr), expr.density.args
    form, tilted = al.quadratic(exponent, x, mean), STRUCTURED.inverse(tilted_precision(expr))
    height = op.Exp(form.constant + form.slope.T @ tilted @ form.slope / 2)
    for centre in al.natural_centres(exponent, x) if ex.is_definite(form.precision) else ():
        if ex.is_zero((peak := al.quadratic(exponent, x, centre)).slope):
            gap, both = mean - centre, covariance + form.precision**-1
            height = op.Exp(peak.constant - gap.T @ both**-1 @ gap / 2)
    width = op.Sqrt(op.Det(ex.Eye.of(x.rows) + covariance @ form.precision))
    scale = STRUCTURED.tidy(height / width)
    return _under(polynomial, x, mean + tilted @ form.slope, tilted) * scale
