"""Expectations of polynomials under independent Gaussians, by pairing off factors."""

from __future__ import annotations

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
from gaussderiv.rules.pairing import paired_off
from gaussderiv.rules.rule import rule

# The checker's points grow as a vector's size to the power of half the degree.
_MOST_DEGREE, _MOST_DEGREE_OF_SCALARS = 8, 20
GAUSSIAN = "x, mu, h: vector(D); Sigma, P: spd(D); A: matrix(D, D)"
UNDER = "normal(x, mu, Sigma)"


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
        is_scalar = all(u.is_scalar for u in term.free & {*self.densities})
        most = _MOST_DEGREE_OF_SCALARS if is_scalar else _MOST_DEGREE
        if is_hidden or sum(filter(None, found)) > most:
            names = ", ".join(map(str, variables))
            what = f"a polynomial of degree {most} at most in {names}"
            raise Stuck(f"{STRUCTURED.tidy(self.shown(term))} is not {what}")
        return [count or 0 for count in found]

    def terms(self, formula: Expr) -> tuple[Expr, ...]:
        centred = ex.substitute(formula, {d.operand: u + d.mean for u, d in self.densities.items()})
        return ex.terms_of(
            al.multiplied_out(centred, lambda n: not n.free.isdisjoint(self.densities))
        )


@rule(
    "linear-expectation",
    f"expect(A @ x, {UNDER}) = expect(A @ (x - mu), {UNDER}) + A @ mu", GAUSSIAN, reach="method",
)  # fmt: skip
def linear_expectation(expr: Expr, centred: Centred, terms: Sequence[Expr]) -> Rewritten:
    def expected(term: Expr) -> Expr:
        number = ex.number(ex.split(term).coefficient)
        return ex.mul(number, centred.expected(term)) if any(centred.degrees(term)) else term

    is_shifted = any(not ex.is_zero(density.mean) for density in centred.densities.values())
    reasons = [*[Reason("centre")] * is_shifted, linear_expectation.reason]
    return Rewritten(ex.add(*map(expected, terms)), reasons=reasons)


@linear_expectation.also
def block_by_block(expr: Expr, formula: Expr, densities: Sequence[Expr]) -> Expr | None:
    blocks = al.with_blocks_joined(formula)
    if not isinstance(blocks, ex.BlockMatrix):
        return None
    return blocks.rebuild([fn.expect(cell, *densities) for cell in blocks.args])


@rule("odd-moment", f"expect(x - mu, {UNDER}) = 0", GAUSSIAN, reach="method")
def odd_moment(expr: Expr, centred: Centred, term: Expr) -> Expr | None:
    degrees = [count for count in centred.degrees(term) if count]
    return ex.zero_like(expr.shape) if len(degrees) == 1 and degrees[0] % 2 else None


@rule(
    "independence", f"expect((x - mu) @ h.T, {UNDER}, normal(h, 0, P)) = 0", GAUSSIAN,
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
            terms = ex.terms_of(al.expand_in(value, deviation))
            value = STRUCTURED.add(*[paired_off(t, deviation, covariance) for t in terms])
    except Stuck:
        raise Stuck(f"the factors of {centred.shown(bare)} cannot be paired off") from None
    return value


@rule(
    "second-moment", f"expect((x - mu) @ (x - mu).T, {UNDER}) = Sigma", GAUSSIAN,
    reach="method", presupposes_structure=True,
)  # fmt: skip
def second_moment(expr: Expr, centred: Centred, term: Expr) -> Expr | None:
    return _paired_off(centred, term) if [*filter(None, centred.degrees(term))] == [2] else None


@rule(
    "isserlis",
    "expect((x.T @ P @ x)**2, normal(x, 0, Sigma))"
    " = tr(P @ Sigma)**2 + 2 * tr(P @ Sigma @ P @ Sigma)",
    GAUSSIAN, reach="method", presupposes_structure=True,
)  # fmt: skip
def isserlis(expr: Expr, centred: Centred, term: Expr) -> Expr | None:
    degrees = centred.degrees(term)
    is_even = not any(count % 2 for count in degrees)
    return _paired_off(centred, term) if is_even and sum(degrees) > 2 else None


MOMENTS = (odd_moment, independence, second_moment, isserlis)  # exactly one fits each term
