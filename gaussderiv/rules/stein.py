"""Gaussian expectations of an unknown function: Stein's lemma, and how they move with the law."""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.rules.moments import GAUSSIAN, UNDER, Centred
from gaussderiv.rules.rule import rule


def functions_of(formula: Expr, variable: Expr) -> list[Expr]:
    """The unknown functions of the variable, and their derivatives."""
    parts = ex.nodes(
        formula, enter=lambda n: not (ex.parameters_of(n) or isinstance(n, ex.Expectation | ex.At))
    )
    return [part for part in parts if variable in ex.parameters_of(part)]


def _in_place_of(function: Expr, value: Expr, formula: Expr) -> Expr:
    def enter(node: Expr) -> bool:
        return ex.is_open(node) and not isinstance(node, ex.Expectation | ex.At)

    return ex.transform(formula, {function: value}.get, enter)


def _degree_beside(function: Expr, expr: ex.Expectation) -> int:
    """Of the polynomial that multiplies the function."""
    letter = ex.symbol("?f", *function.shape)
    centred = Centred.about([expr.density])  # type: ignore[list-item]
    terms = centred.terms(_in_place_of(function, letter, expr.operand))
    opened = [t for term in terms for t in ex.terms_of(al.expand_in(term, letter))]
    if any(al.degree(term, letter) not in (0, 1) for term in opened):
        raise Stuck(f"{expr.operand} is not linear in the unknown function {function}")
    return max((sum(centred.degrees(t)) for t in opened if letter in t.free), default=0)


@rule(
    "stein",
    f"expect(f * (x - mu), {UNDER}) = expect((expect(f, {UNDER})"
    f" + expect(grad(f, x), {UNDER}).T @ (x - mu)) * (x - mu), {UNDER})",
    f"{GAUSSIAN}; f(x): scalar", reach="method", presupposes_structure=True,
)  # fmt: skip
def stein(expr: ex.Expectation) -> Expr:
    """Beside a polynomial, a function acts as its projection onto those of the same degree."""
    (x, mean, covariance), deviation = expr.density.args, expr.variable - expr.density.args[1]
    function, *others = functions_of(expr.operand, x)
    if others:
        raise Stuck(f"{expr.operand} holds several unknown functions; take one at a time")
    degree, shift = _degree_beside(function, expr), x if ex.is_zero(mean) else deviation
    most = 2 if function.is_scalar else int(ex.has_derivative(function, x))
    if degree > most:
        raise Stuck(f"Stein's lemma takes {function} times a polynomial of degree {most} at most")
    terms: list[Expr] = [ex.Expectation(function, expr.density)]
    if degree:
        slope = ex.Expectation(ex.Derivative(function, x), expr.density)
        terms.append((slope.T if function.is_scalar and x.is_column else slope) @ shift)
    if degree > 1:
        bend = ex.Expectation(ex.Derivative(slope.operand, x), expr.density)
        form = STRUCTURED.tidy(shift.T @ bend @ shift) - STRUCTURED.tidy(
            op.Trace(bend @ covariance)
        )
        terms.append(form / 2)
    return expr.rebuild([_in_place_of(function, ex.add(*terms), expr.operand), expr.density])
