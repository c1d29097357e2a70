"""Keeps sums in their written groups and order, since their terms can cancel."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric.special import BRACKET


def bracketed(term: Expr) -> Expr:
    """A sum, or a multiple of one, in a form that tidying does not open."""
    factors = ex.factors_of(term)
    if isinstance(factors[-1], ex.Add) and all(isinstance(f, ex.Num) for f in factors[:-1]):
        return ex.mul(*factors[:-1], ex.Named(BRACKET, factors[-1]))
    return term


def added(*terms: Expr) -> Expr:
    """The sum from left to right."""
    terms = tuple(bracketed(term) for term in terms if not ex.is_zero(term) or not term.is_scalar)
    total = STRUCTURED.add(*terms)
    if len(terms) > 2 and len(ex.terms_of(total)) < len(terms):  # like terms would jump the queue
        return functools.reduce(added, terms)
    return total


def rebuilt(node: Expr, children: Iterable[Expr]) -> Expr:
    """The node on other, tidy children."""
    args = tuple(children)
    if isinstance(node, ex.Add):
        return added(*args)
    base, exponent = al.as_power(node)
    is_raised = base is not node and exponent is not ex.MINUS_ONE
    if (
        is_raised
        and isinstance(args[0], ex.Mul | ex.Hadamard)
        and all(a.free for a in args[0].args)
    ):
        args = (ex.Named(BRACKET, args[0]), args[1])  # (x / s)² is in range where x² is not
    return STRUCTURED.tidy(ex.with_children(node, args))


def _is_square(factor: Expr) -> bool:
    if isinstance(factor, ex.MatMul):
        return STRUCTURED.transposed(factor.operand) is factor.args[-1]
    base, exponent = al.as_power(factor)
    return exponent is ex.TWO and isinstance(base, ex.Add)


def _is_contraction(term: Expr, index: Expr) -> bool:
    """Whether its sum is a matrix product: it is an outer product, or a quadratic form."""
    parts = ex.split(term)
    if (start := ex.outer_split(parts.chain)) is not None:
        sides = parts.chain[:start], parts.chain[start:]
        return all(index in ex.mul(*side).free for side in sides)
    return term.is_scalar and any(_is_square(s) for s in parts.scalars if index in s.free)


def _summands(term: Expr, index: Expr) -> list[Expr]:
    """The contractions in a weighted sum, after all other terms as one."""
    *weights, last = ex.factors_of(term)
    if isinstance(last, ex.Named) and last.name == BRACKET:
        last = last.operand
    if not isinstance(last, ex.Add) or index not in last.free:
        return [term]
    parts = [part for summand in last.args for part in _summands(summand, index)]
    loose = [part for part in parts if _is_contraction(part, index)]
    if not loose or (term.is_scalar and sum(index in part.free for part in parts) > 1):
        return [term]
    rest = added(*[part for part in parts if part not in loose])
    return [STRUCTURED.mul(*weights, part) for part in (rest, *loose)]


def contracted(total: ex.Sum) -> Expr:
    """A sum of its own for each contraction. No two brackets are ever multiplied out."""
    terms = _summands(total.operand, total.index)
    return added(*[STRUCTURED.tidy(ex.Sum(term, total.index, total.count)) for term in terms])
