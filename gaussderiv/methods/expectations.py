"""Expectations of polynomials under independent Gaussians, by pairing off factors."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.checker import judge
from gaussderiv.derivation import Derivation, derive, unproved
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr, Operand
from gaussderiv.expressions import language as fn
from gaussderiv.methods.quadratics import written_out
from gaussderiv.methods.squares import require_whole_space
from gaussderiv.rules import (
    Rule,
    gaussians,
    rewriting,
)

_MOST_DEGREE = 5


def _innermost(expr: Expr) -> tuple[Expr, Expr, list[Expr]] | None:
    """A run of nested expectations with none inside: its outer node, formula and densities."""
    nested = [node for node in ex.nodes(expr) if isinstance(node, ex.Expectation)]
    if not nested:
        return None
    outer, densities = nested[0], [nested[0].density]
    while parent := [node for node in nested if node.operand is outer]:
        if any(ex.depends(density, parent[0].variable) for density in densities):
            break
        outer, densities = parent[0], [parent[0].density, *densities]
    return outer, nested[0].operand, densities


def _contract(term: Expr, first: Expr, second: Expr, covariance: Expr) -> Expr:
    """The expectation over one pair of factors, which are copies of one centred variable."""
    if isinstance(term, ex.Add):
        return STRUCTURED.add(*[_contract(t, first, second, covariance) for t in term.args])
    parts = al.split(term)
    for one, other in ((first, second), (second, first)):
        for scalar in (s for s in parts.scalars if one in s.free):
            rest = ex.mul(
                ex.number(parts.coefficient),
                *[s for s in parts.scalars if s is not scalar],
                *parts.chain,
            )
            if isinstance(scalar, ex.Sum) and other in scalar.free:
                inner = _contract(scalar.operand, first, second, covariance)
                return STRUCTURED.tidy(ex.mul(rest, ex.Sum(inner, *scalar.args[1:])))
            slope = al.coefficient(scalar, one)
            if other in slope.free:
                return STRUCTURED.mul(
                    rest, STRUCTURED.tidy(ex.Trace(al.matrix_of(slope, other) @ covariance))
                )
            return al.expand_in(
                ex.substitute(rest, {other: covariance @ slope}), *rest.free & _copies(rest)
            )
    for k, pair in enumerate(itertools.pairwise(parts.chain)):
        if pair in ((first, second.T), (second, first.T)):
            return STRUCTURED.mul(parts.scale, *parts.chain[:k], covariance, *parts.chain[k + 2 :])
    raise Stuck("its factors cannot be paired as a linear or a quadratic form")


def _copies(expr: Expr) -> set[Expr]:
    return {leaf for leaf in expr.free if isinstance(leaf, ex.Symbol) and leaf.name.startswith("?")}


def _pairings(term: Expr, copies: Sequence[Expr], covariance: Expr) -> Expr:
    if not copies:
        return term
    first, *rest = copies
    return STRUCTURED.add(*[
        _pairings(
            _contract(term, first, second, covariance),
            [c for c in rest if c is not second],
            covariance,
        )
        for second in rest
    ])  # fmt: skip


def _moment(term: Expr, covariances: Mapping[Expr, Expr]) -> tuple[Expr, Rule]:
    degrees = [al.degree(term, deviation) or 0 for deviation in covariances]
    if any(degree % 2 for degree in degrees):
        is_mixed = sum(map(bool, degrees)) > 1
        return al.zero_like(
            term.shape
        ), gaussians.independence if is_mixed else gaussians.odd_moment
    for deviation, covariance in covariances.items():
        separate = [al.distinguish(t, deviation) for t in ex.terms_of(term)]
        term = STRUCTURED.add(*[_pairings(STRUCTURED.tidy(t), c, covariance) for t, c in separate])
    return term, gaussians.second_moment if sum(degrees) == 2 else gaussians.isserlis


def _work_out(chain: Derivation, outer: Expr, formula: Expr, densities: list[Expr]) -> Derivation:
    def line(value: Expr) -> Expr:
        return ex.substitute(chain.result, {outer: value})

    def under(inner: Expr) -> Expr:
        return fn.expect(inner, *densities)

    variables = [density.operand for density in densities]
    for member in (v for v in variables if isinstance(v, ex.Member)):
        if any(isinstance(n, ex.Sum) and member.operand in n.free for n in ex.nodes(formula)):
            raise Stuck(f"an expectation is over named variables, not a sum over {member.operand}")
    for density in densities:
        require_whole_space(density.operand)
        C = density.args[2]
        is_symmetric = STRUCTURED.is_symmetric(C) or judge(ex.Claim(C, C.T), 1).holds
        if not is_symmetric:
            raise Stuck(f"the covariance {C} is not symmetric")
        unproved([ex.Condition("definite", C)])
    plain, rules = written_out(formula, variables)
    deviations = {al.placeholder(d.operand, f"u{k}"): d for k, d in enumerate(densities)}
    centred = ex.substitute(plain, {d.operand: u + d.mean for u, d in deviations.items()})
    back = {u: STRUCTURED.tidy(d.operand - d.mean) for u, d in deviations.items()}
    terms = ex.terms_of(al.expand_in(centred, *deviations))
    for term in terms:
        degrees = [al.degree(term, u) for u in deviations]
        if (
            None in degrees
            or sum(filter(None, degrees)) > _MOST_DEGREE
            or any(ex.depends(term, v) for v in variables)
        ):
            names = ", ".join(map(str, variables))
            raise Stuck(
                f"{ex.substitute(term, back)} is not a polynomial of degree {_MOST_DEGREE} at "
                f"most in {names}"
            )
    covariances = {u: STRUCTURED.tidy(d.covariance) for u, d in deviations.items()}
    spread, values, moments = [], [], []
    for term in terms:
        if term.free.isdisjoint(deviations):
            spread.append(term)
            values.append(term)
            continue
        number = ex.number(al.split(term).coefficient)
        shown = ex.substitute(ex.mul(ex.ONE / number, term), back)
        spread.append(ex.mul(number, under(shown)))
        try:
            value, rule = _moment(term, covariances)
        except Stuck as obstacle:
            raise Stuck(f"the expectation of {shown} is not derived: {obstacle}") from None
        values.append(value)
        moments.append(rule)
    lines = [line(under(plain)), line(ex.add(*spread)), line(STRUCTURED.add(*values))]
    shifted = [gaussians.centre] if any(not al.is_zero(d.mean) for d in densities) else []
    chain = chain.then(lines[0], *rules).then(lines[1], *shifted, gaussians.linear_expectation)
    return chain.then(lines[2], *moments or [gaussians.linear_expectation])


def expectation(formula: Operand, *densities: Expr) -> Derivation:
    """Works out E[formula] under the densities, or every expect(…) in the formula."""
    start = fn.expect(formula, *densities) if densities else ex.as_expr(formula)
    chain = derive(start)
    if isinstance(start, ex.Named):
        chain = chain.then(start.operand, rewriting.definition)
    if _innermost(start) is None:
        raise InputError(f"{start} holds no expectation; give a density too")
    while found := _innermost(chain.result):
        chain = _work_out(chain, *found)
    return chain.polish(
        al.simplify(
            chain.result,
            *[node.operand for node in ex.nodes(start) if isinstance(node, ex.Expectation)],
        )
    )


def covariance(first: Operand, second: Operand, *densities: Expr) -> Derivation:
    """Derives E[(f − Ef)(g − Eg)ᵀ], for vectors or scalars f and g. Without g, it is f."""
    if isinstance(second, ex.Normal):
        densities = (second, *densities)
        second = first
    means = {ex.as_expr(f): expectation(f, *densities) for f in dict.fromkeys((first, second))}
    f, g = (ex.Add(ex.as_expr(h), -means[ex.as_expr(h)].result) for h in (first, second))
    if not (f.cols is g.cols is ex.ONE):
        raise InputError("a covariance is between vectors or scalars")
    chain = expectation(f @ (g if g.is_scalar else g.T), *densities)
    return replace(chain, preliminaries=tuple(means.values()))
