"""A short main chain of product and chain rules, with the matrix work in footnotes."""

from __future__ import annotations

import functools
from collections.abc import Callable

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Line
from gaussderiv.methods.entries import by_entries
from gaussderiv.methods.passes import first_rule, one_line, pending
from gaussderiv.methods.search import searched
from gaussderiv.rules import (
    gaussians,
    gradients,
    results,
    rewriting,
    traces,
)

Inner = Callable[[Expr, Expr], Derivation]
_BY_TABLE = (
    gradients.linear_form, gradients.quadratic_trace, traces.scalar_as_trace,
    gradients.transposed_derivative, traces.cyclic_trace,
)  # fmt: skip


def _is_determinant(formula: Expr) -> bool:
    is_wrapped = isinstance(formula, ex.Pow | op.Log)
    return is_wrapped and isinstance(formula.operand, op.Det | op.Norm)


@functools.lru_cache(maxsize=256)
def with_footnotes(formula: Expr, variable: Expr, inner: Inner) -> Derivation:
    start = ex.Derivative(formula, variable)
    if _is_determinant(formula) or first_rule(start) is None:
        return inner(formula, variable)
    chain = derive(start)
    densities = [factor for factor in ex.factors_of(formula) if isinstance(factor, op.Normal)]
    chain = chain.then(chain.line.within(*[Line(each).by(gaussians.density) for each in densities]))
    chain = chain.then(one_line(chain.result, stop=_is_determinant).by(rewriting.cancel_plainly))
    notes = [with_footnotes(node.operand, variable, inner) for node in pending(chain.result)]
    chain = chain.then(chain.line.by(results.insert, *notes).by(rewriting.cancel))
    return chain.by(gaussians.fold_density, *densities)


def by_expansion(formula: Expr, vector: Expr) -> Derivation:
    """Multiplies a polynomial of degree 1 or 2 out, and differentiates term by term."""
    opened = Line(formula).by(
        rewriting.multiply_out, STRUCTURED, lambda part: ex.depends(part, vector)
    )
    terms = [term for term in ex.terms_of(opened.formula) if ex.depends(term, vector)]
    if any(al.degree(term, vector) not in (1, 2) for term in terms):
        raise Stuck(
            f"the method 'expand' needs a polynomial of degree 2 at most in {vector}, and "
            f"{formula} is not one"
        )
    chain = derive(ex.Derivative(formula, vector))
    if opened.formula is formula and not isinstance(formula, ex.Add | ex.Mul):
        return _monomial(formula, vector)
    chain = chain.then(chain.line.within(opened))
    line = one_line(chain.result, 0)
    notes = [_monomial(node.operand, vector) for node in pending(line.formula)]
    line = line.by(results.insert, *notes).hushing(results.insert).by(rewriting.cancel)
    chain = chain.then(line)
    return chain.polished(chain.line.by(rewriting.shorten, formula))


def _monomial(term: Expr, vector: Expr) -> Derivation:
    """By the table of gradients if it can be brought into a form that is there, else by entries."""
    chain = searched(derive(ex.Derivative(term, vector)), _BY_TABLE, lambda line: not pending(line))
    if chain is None:
        return with_footnotes(term, vector, by_entries)
    return chain.by(rewriting.cancel)
