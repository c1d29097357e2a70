"""Expectations of polynomials under independent Gaussians, by pairing off factors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Reason, Rewritten
from gaussderiv.operators import language as fn
from gaussderiv.rules.rule import rule

_MOST_DEGREE = 5  # the sixth would have 15 pairings, and more points than the checker spends
_GAUSSIAN = "x, mu, h: vector(D); Sigma, P: spd(D); A: matrix(D, D)"
_UNDER = "normal(x, mu, Sigma)"


@dataclass(frozen=True)
class Centred:
    """Each density's variable is its mean plus a placeholder, its deviation."""

    densities: dict[Expr, op.Normal]

    @staticmethod
    def about(densities: Sequence[op.Normal]) -> Centred:
        return Centred({al.placeholder(d.operand, f"u{k}"): d for k, d in enumerate(densities)})

    def shown(self, term: Expr) -> Expr:
        back = {u: STRUCTURED.tidy(d.operand - d.mean) for u, d in self.densities.items()}
        return ex.substitute(term, back)

    def expected(self, term: Expr) -> Expr:
        """Without its number."""
        bare = ex.mul(ex.number(1 / ex.split(term).coefficient), term)
        return fn.expect(self.shown(bare), *self.densities.values())

    def degrees(self, term: Expr) -> list[int]:
        found = [al.degree(term, u) for u in self.densities]
        variables = [density.operand for density in self.densities.values()]
        is_hidden = None in found or any(ex.depends(term, variable) for variable in variables)
        if is_hidden or sum(filter(None, found)) > _MOST_DEGREE:
            names = ", ".join(map(str, variables))
            what = f"a polynomial of degree {_MOST_DEGREE} at most in {names}"
            raise Stuck(f"{self.shown(term)} is not {what}")
        return [count or 0 for count in found]

    def terms(self, formula: Expr) -> tuple[Expr, ...]:
        centred = ex.substitute(formula, {d.operand: u + d.mean for u, d in self.densities.items()})
        return ex.terms_of(al.expand_in(centred, *self.densities))


def _contract(term: Expr, first: Expr, second: Expr, covariance: Expr) -> Expr:
    """The expectation over one pair of factors, which are copies of one centred variable."""
    if isinstance(term, ex.Add):
        return STRUCTURED.add(*[_contract(t, first, second, covariance) for t in term.args])
    parts = ex.split(term)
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
                    rest, STRUCTURED.tidy(op.Trace(al.matrix_of(slope, other) @ covariance))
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


@rule(
    "linear-expectation",
    f"expect(A @ x, {_UNDER}) = expect(A @ (x - mu), {_UNDER}) + A @ mu", _GAUSSIAN, reach="method",
)  # fmt: skip
def linear_expectation(expr: Expr, centred: Centred, terms: Sequence[Expr]) -> Rewritten:
    def expected(term: Expr) -> Expr:
        number = ex.number(ex.split(term).coefficient)
        return ex.mul(number, centred.expected(term)) if any(centred.degrees(term)) else term

    is_shifted = any(not ex.is_zero(density.mean) for density in centred.densities.values())
    reasons = [*[Reason("centre")] * is_shifted, linear_expectation.reason]
    return Rewritten(ex.add(*map(expected, terms)), reasons=reasons)


@rule("odd-moment", f"expect(x - mu, {_UNDER}) = 0", _GAUSSIAN, reach="method")
def odd_moment(expr: Expr, centred: Centred, term: Expr) -> Expr | None:
    degrees = [count for count in centred.degrees(term) if count]
    return ex.zero_like(expr.shape) if len(degrees) == 1 and degrees[0] % 2 else None


@rule(
    "independence", f"expect((x - mu) @ h.T, {_UNDER}, normal(h, 0, P)) = 0", _GAUSSIAN,
    reach="method",
)  # fmt: skip
def independence(expr: Expr, centred: Centred, term: Expr) -> Expr | None:
    degrees = [count for count in centred.degrees(term) if count]
    return ex.zero_like(expr.shape) if degrees[1:] and any(n % 2 for n in degrees) else None


def _paired_off(centred: Centred, term: Expr) -> Expr:
    bare = value = ex.mul(ex.number(1 / ex.split(term).coefficient), term)
    try:
        for deviation, density in centred.densities.items():
            covariance = STRUCTURED.tidy(density.covariance)
            separate = [al.distinguish(t, deviation) for t in ex.terms_of(value)]
            value = STRUCTURED.add(
                *[_pairings(STRUCTURED.tidy(t), c, covariance) for t, c in separate]
            )
    except Stuck as obstacle:
        raise Stuck(
            f"the expectation of {centred.shown(bare)} is not derived: {obstacle}"
        ) from None
    return value


@rule(
    "second-moment", f"expect((x - mu) @ (x - mu).T, {_UNDER}) = Sigma", _GAUSSIAN,
    reach="method", presupposes_structure=True,
)  # fmt: skip
def second_moment(expr: Expr, centred: Centred, term: Expr) -> Expr | None:
    return _paired_off(centred, term) if [*filter(None, centred.degrees(term))] == [2] else None


@rule(
    "isserlis",
    "expect((x.T @ P @ x)**2, normal(x, 0, Sigma))"
    " = tr(P @ Sigma)**2 + 2 * tr(P @ Sigma @ P @ Sigma)",
    _GAUSSIAN, reach="method", presupposes_structure=True,
)  # fmt: skip
def isserlis(expr: Expr, centred: Centred, term: Expr) -> Expr | None:
    degrees = centred.degrees(term)
    is_even = not any(count % 2 for count in degrees)
    return _paired_off(centred, term) if is_even and sum(degrees) > 2 else None


MOMENTS = (odd_moment, independence, second_moment, isserlis)  # exactly one fits each term
