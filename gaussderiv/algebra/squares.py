"""uᵀ M u − vᵀ M v is (u − v)ᵀ M (u + v), for a symmetric M."""

from __future__ import annotations

import itertools

from gaussderiv import expressions as ex
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.expansion import expand
from gaussderiv.expressions import Expr


def _as_square(term: Expr) -> tuple[Expr, Expr] | None:
    """c M and u, for the term c uᵀ M u."""
    for form in (factor for factor in ex.factors_of(term) if isinstance(factor, ex.MatMul)):
        first, *middle, last = form.args
        rest = [factor for factor in ex.factors_of(term) if factor is not form]
        weight = STRUCTURED.mul(*rest, *middle, ex.Eye.of(last.rows))
        if first is STRUCTURED.transposed(last) and STRUCTURED.is_symmetric(weight):
            return weight, last
    return None


def _factored(node: Expr) -> Expr:
    is_sum = isinstance(node, ex.Add) and node.is_scalar
    squares = {term: found for term in node.args if is_sum and (found := _as_square(term))}
    for (one, (weight, u)), (other, (opposite, v)) in itertools.combinations(squares.items(), 2):
        if weight is STRUCTURED.negated(opposite):
            product = STRUCTURED.tidy(expand(u - v).T @ weight @ expand(u + v))
            return STRUCTURED.add(product, *[t for t in node.args if t not in (one, other)])
    return node


def with_differences_of_squares(expr: Expr) -> Expr:
    return STRUCTURED.tidy(ex.bottom_up(expr, _factored))
