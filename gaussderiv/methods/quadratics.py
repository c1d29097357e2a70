"""Takes a quadratic function of a vector apart."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr
from gaussderiv.rules import (
    Rule,
    applied,
    gaussians,
    rewriting,
)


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


def written_out(formula: Expr, variables: Sequence[Expr]) -> tuple[Expr, list[Rule]]:
    """Opens the definitions, logarithms and densities that hide the variables."""

    def hides(node: Expr) -> bool:
        return any(ex.depends(node, variable) for variable in variables)

    def opened(expr: Expr) -> Expr:
        return ex.transform(
            expr,
            lambda node: (
                node
                if isinstance(node, ex.Block)
                else opened(node.operand)
                if isinstance(node, ex.Named) and hides(node)
                else None
            ),
        )

    stages = [formula, opened(formula)]
    stages.append(applied(rewriting.logarithms, stages[-1]))
    stages.append(applied(gaussians.log_density, stages[-1]))
    rules = (rewriting.definition, rewriting.logarithms, gaussians.log_density)
    used = [
        rule
        for rule, (old, new) in zip(rules, itertools.pairwise(stages), strict=True)
        if old is not new
    ]
    if not used:
        return formula, []
    return al.flattened(stages[-1]), used


def quadratic(formula: Expr, variable: Expr, centre: Expr | None = None) -> Quadratic:
    if not formula.is_scalar or variable.cols is not ex.ONE:
        raise InputError("a square is completed in a scalar formula, for a vector or a scalar")
    origin = al.zero_like(variable.shape) if centre is None else STRUCTURED.tidy(centre)
    u = al.placeholder(variable, "u")
    back = {u: STRUCTURED.subtract(variable, origin)}
    terms = ex.terms_of(al.expand_in(ex.substitute(formula, {variable: u + origin}), u))
    by_degree: list[list[Expr]] = [[ex.ZERO], [ex.ZERO], []]
    for term in terms:
        degree = al.degree(term, u)
        if degree is None or degree > 2 or ex.depends(term, variable):
            raise Stuck(f"the term {ex.substitute(term, back)} is not quadratic in {variable}")
        by_degree[degree].append(term)
    halves = []
    for term in by_degree[2]:
        bilinear, (left, right) = al.distinguish(term, u)
        matrix = al.matrix_of(al.coefficient(STRUCTURED.tidy(bilinear), left), right)
        halves += [STRUCTURED.negated(matrix), STRUCTURED.negated(STRUCTURED.transposed(matrix))]
    if not halves or al.is_zero(precision := STRUCTURED.add(*halves)):
        raise Stuck(f"{formula} has no term of degree 2 in {variable}")
    ordered = [*by_degree[2], *by_degree[1][1:], *by_degree[0][1:]]
    return Quadratic(
        variable,
        origin,
        tuple(ex.substitute(term, back) for term in ordered),
        precision,
        al.coefficient(STRUCTURED.add(*by_degree[1]), u),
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
