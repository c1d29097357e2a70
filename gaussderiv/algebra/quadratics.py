"""Takes a quadratic function of a vector apart."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv.algebra.adjoints import coefficient
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.expansion import expand_in
from gaussderiv.algebra.jacobians import matrix_of
from gaussderiv.algebra.polynomials import degree, distinguish, placeholder
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr


@dataclass(frozen=True)
class Quadratic:
    """−½ uᵀ precision u + uᵀ slope + constant, where u = variable − centre."""

    variable: Expr
    centre: Expr
    terms: tuple[Expr, ...]  # multiplied out in u
    precision: Expr
    slope: Expr
    constant: Expr

    @property
    def deviation(self) -> Expr:
        return STRUCTURED.subtract(self.variable, self.centre)

    @property
    def shift(self) -> Expr:
        """From the centre to the peak."""
        return STRUCTURED.mul(STRUCTURED.inverse(self.precision), STRUCTURED.tidy(self.slope))


def _with_number_outside(total: Expr) -> Expr:
    """Multiples of the identity are one multiple."""
    terms = [*map(ex.split, ex.terms_of(total))]
    if terms[1:] and all(term.chain == (ex.Eye.of(total.rows),) for term in terms):
        return STRUCTURED.mul(STRUCTURED.add(*[term.scale for term in terms]), *terms[0].chain)
    numbers = {ex.split(term).coefficient for term in ex.terms_of(total)}
    shared = ex.number(numbers.pop()) if len(numbers) == 1 else ex.ONE
    return STRUCTURED.mul(shared, STRUCTURED.add(*[term / shared for term in ex.terms_of(total)]))


def quadratic(formula: Expr, variable: Expr, centre: Expr | None = None) -> Quadratic:
    if not formula.is_scalar or variable.cols is not ex.ONE:
        raise InputError("a square is completed in a scalar formula, for a vector or a scalar")
    origin = ex.zero_like(variable.shape) if centre is None else STRUCTURED.tidy(centre)
    u = placeholder(variable, "u")
    back = {u: STRUCTURED.subtract(variable, origin)}
    terms = ex.terms_of(expand_in(ex.substitute(formula, {variable: u + origin}), u))
    by_degree: list[list[Expr]] = [[ex.ZERO], [ex.ZERO], []]
    for term in terms:
        count = degree(term, u)
        if count is None or count > 2 or ex.depends(term, variable):
            raise Stuck(f"the term {ex.substitute(term, back)} is not quadratic in {variable}")
        by_degree[count].append(term)
    halves = []
    for term in by_degree[2]:
        bilinear, (left, right) = distinguish(term, u)
        matrix = matrix_of(coefficient(STRUCTURED.tidy(bilinear), left), right)
        halves += [STRUCTURED.negated(matrix), STRUCTURED.negated(STRUCTURED.transposed(matrix))]
    if not halves or ex.is_zero(precision := STRUCTURED.add(*halves)):
        raise Stuck(f"{formula} has no term of degree 2 in {variable}")
    ordered = [*by_degree[2], *by_degree[1][1:], *by_degree[0][1:]]
    return Quadratic(
        variable,
        origin,
        tuple(ex.substitute(term, back) for term in ordered),
        _with_number_outside(precision),
        coefficient(STRUCTURED.add(*by_degree[1]), u),
        STRUCTURED.add(*by_degree[0]),
    )


def natural_centres(formula: Expr, variable: Expr) -> Iterator[Expr]:
    """Each c for which the formula holds the bracket variable − c, or its negative."""
    for total in ex.visible(ex.Add, formula):
        for sign in (ex.ONE, ex.MINUS_ONE):
            if sign * variable in total.args and total.shape == variable.shape:
                centre = STRUCTURED.subtract(
                    variable, STRUCTURED.tidy(ex.add(*[sign * t for t in total.args]))
                )
                if not ex.depends(centre, variable):
                    yield centre


def with_slopes_gathered(formula: Expr, variable: Expr) -> Expr:
    """A column that is affine in the variable holds it once, so its square keeps the bracket."""

    def change(node: Expr) -> Expr:
        if not (isinstance(node, ex.Add) and node.cols is ex.ONE and variable in node.free):
            return node
        terms = ex.terms_of(expand_in(node, variable))
        own = [term for term in terms if variable in term.free]
        if len(own) < 2 or any(degree(term, variable) != 1 for term in own):
            return node
        slope = STRUCTURED.add(*[matrix_of(term, variable) for term in own])
        return ex.add(*[term for term in terms if term not in own], ex.mul(slope, variable))

    return ex.bottom_up(formula, change)
