"""Expectations. Under independent Gaussians: centre, multiply out, and take each moment."""

from __future__ import annotations

import functools
import math
from itertools import permutations
from typing import Any, TypeGuard

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.checker import can_be_met, judge
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr, Operand
from gaussderiv.kernel import Line, is_proved
from gaussderiv.methods.opening import written_out
from gaussderiv.methods.squares import require_whole_space
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    draws,
    gradients,
    linear_gaussian,
    moment_forms,
    moments,
    rewriting,
    statistics,
    stein,
    tilting,
)

# About what the checker's nested cubatures evaluate in a few seconds.
_USUAL_SIZE, _MOST_POINTS = 5, 20_000


def is_open_expectation(node: Expr) -> TypeGuard[ex.Expectation]:
    """That of an unknown function, or of its derivative, is an answer as it stands."""
    return isinstance(node, ex.Expectation) and node.variable not in ex.parameters_of(node.operand)


def _innermost(expr: Expr) -> tuple[Expr, Expr, list[Any]] | None:
    """A run of nested expectations with none inside: its outer node, formula and densities."""
    nested = [n for n in ex.nodes(expr) if is_open_expectation(n) or isinstance(n, ex.OverDraws)]
    if not nested:
        return None
    if isinstance(nested[0], ex.OverDraws):
        return nested[0], nested[0].operand, []
    nested = [node for node in nested if isinstance(node, ex.Expectation)]
    outer, densities = nested[0], [nested[0].density]
    while parent := [node for node in nested if node.operand is outer]:
        is_other = not all(isinstance(d, op.Normal) for d in (*densities, parent[0].density))
        if is_other or any(ex.depends(density, parent[0].variable) for density in densities):
            break
        outer, densities = parent[0], [parent[0].density, *densities]
    return outer, nested[0].operand, densities


def _work_out(
    chain: Derivation, outer: Expr, formula: Expr, densities: list[op.Normal]
) -> Derivation:
    if isinstance(outer, ex.OverDraws):
        return chain.then(chain.line.within(Line(outer).by(draws.over_draws)))
    if isinstance(outer, ex.Expectation) and not isinstance(outer.density, op.Normal):
        line = Line(outer).by(statistics.rule_for(outer.density))
        return chain.needing(*statistics.needs_of(outer)).then(chain.line.within(line))
    variables = [density.operand for density in densities]
    for member in (v for v in variables if isinstance(v, ex.Member)):
        if any(isinstance(n, ex.Sum) and member.operand in n.free for n in ex.nodes(formula)):
            raise Stuck(f"an expectation is over named variables, not a sum over {member.operand}")
    for density in densities:
        require_whole_space(density.operand)
        C = density.covariance
        is_symmetric = STRUCTURED.is_symmetric(C) or judge(ex.Claim(C, C.T), 1).holds
        if not is_symmetric:
            raise Stuck(f"the covariance {C} is not symmetric")
        if not (isinstance(C, ex.Inverse) and ex.Condition("definite", C.operand) in chain.needs):
            chain = chain.needing(ex.Condition("definite", C, is_covariance=True))
    opened = written_out(formula, variables)
    first = Line(outer).within(opened)
    blocks = Line(first.formula).by(moments.block_by_block, opened.formula, densities)
    if blocks.reasons:
        lines = [blocks]
    elif stein.functions_of(opened.formula, variables[-1]):
        inner = ex.Expectation(opened.formula, densities[-1])
        lines = [Line(inner).by(stein.stein).inside(first.formula, inner)]
    elif any(tilting.exponentials(opened.formula, variable) for variable in variables):
        inner = ex.Expectation(opened.formula, densities[-1])
        if tilting.exponentials(opened.formula, inner.variable):
            line, needs = _of_exponentials(inner)
            chain, lines = chain.needing(*needs), [line]
        else:
            lines = _of_polynomial(inner, opened.formula, densities[-1:])
        lines = [line.inside(first.formula, inner) for line in lines]
    else:
        lines = _of_polynomial(first.formula, opened.formula, densities)
    whole = chain.result
    if any(isinstance(n, ex.OverIndex) and n.index in outer.free for n in ex.nodes(whole)):
        return chain.then(chain.line.within(functools.reduce(Line.then, lines, first)))
    for line in (first, *lines):
        chain = chain.then(line.inside(whole, outer))
    return chain


def _of_exponentials(expectation: ex.Expectation) -> tuple[Line, list[ex.Condition]]:
    """One move: a sum is taken apart, or one exponential goes into the density."""
    line = Line(expectation).by(tilting.spread)
    if line.reasons:
        return line, []
    if (line := line.by(tilting.shifted_mean)).reasons:
        return line, []
    finite = ex.Condition("definite", tilting.tilted_precision(expectation))
    if not (is_proved(finite) or can_be_met(finite)):
        raise Stuck(
            f"{expectation} diverges: with the exponential, the precision is {finite.formula}, "
            "which is never positive definite"
        )
    return line.by(tilting.tilted_gaussian), [finite]


def _of_polynomial(whole: Expr, formula: Expr, densities: list[op.Normal]) -> list[Line]:
    centred = moments.Centred.about(densities)
    terms = centred.terms(formula)
    highest = [*map(max, zip(*map(centred.degrees, terms), strict=True))]
    sizes = [1 if density.operand.is_scalar else _USUAL_SIZE for density in densities]
    points = [math.comb(2 * n + k // 2, 2 * n) for n, k in zip(sizes, highest, strict=True)]
    if math.prod(points) > _MOST_POINTS:
        raise Stuck(f"the degrees {highest} of {formula} are together too high to check")
    spread = Line(whole).by(moments.linear_expectation, centred, terms)
    values = [_moment(centred, term) for term in terms if any(centred.degrees(term))]
    return [spread, Line(spread.formula).within(*values).by(rewriting.cancel)]


def _moment(centred: moments.Centred, term: Expr) -> Line:
    lines = (Line(centred.expected(term)).by(rule, centred, term) for rule in moments.MOMENTS)
    return next(line for line in lines if line.reasons)


def expectation(formula: Operand, *densities: Expr) -> Derivation:
    """For a formula with no derivative left to take."""
    start = fn.expect(formula, *densities) if densities else ex.as_expr(formula)
    chain = derive(start)
    if isinstance(start, ex.Named):
        chain = chain.by(rewriting.definition)
    if not any(isinstance(node, ex.Average) for node in ex.nodes(start)):
        raise InputError(f"{start} holds no expectation; give a density too")
    while found := _innermost(chain.result):
        before, chain = chain.result, _work_out(chain, *found)
        if chain.result is before:
            raise Stuck(f"{found[0]} cannot be reached; write out the definition around it")
    if ex.visible(ex.SingleEntry, chain.result) or not ex.visible(ex.OverIndex, start):
        chain = chain.by(gradients.as_matrices)
    return chain.polished(chain.line.by(moment_forms.shorten, start))


def covariance(first: Operand, second: Operand, *densities: Expr) -> Derivation:
    """Derives E[(f − Ef)(g − Eg)ᵀ], for vectors or scalars f and g. Without g, it is f."""
    if isinstance(second, op.Normal):
        densities = (second, *densities)
        second = first
    means = {ex.as_expr(f): expectation(f, *densities) for f in dict.fromkeys((first, second))}
    f, g = (ex.Add(ex.as_expr(h), -means[ex.as_expr(h)].result) for h in (first, second))
    if not (f.cols is g.cols is ex.ONE):
        raise InputError("a covariance is between vectors or scalars")
    line = Line(fn.expect(f @ (g if g.is_scalar else g.T), *densities))
    is_independent = not any(ex.depends(a, b.operand) for a, b in permutations(densities, 2))
    if is_independent:  # a linear formula's constant terms then cancel at once
        regrouped = [Line(h).by(linear_gaussian.regroup, *densities) for h in (f, g)]
        line = line.within(*[h for h in regrouped if h.formula.weight < ex.unfold(h.start).weight])
    rest = expectation(line.formula)
    chain = Derivation(line.start, preliminaries=tuple(means.values()))
    return chain.then(line).followed_by(rest)
