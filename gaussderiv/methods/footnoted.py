"""A short main chain of product and chain rules, with the matrix work in footnotes."""

from __future__ import annotations

import functools
from collections.abc import Callable

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.methods.entries import by_entries
from gaussderiv.methods.passes import first_rule, one_line, pending
from gaussderiv.rules import (
    applied,
    derivatives,
    gaussians,
    rewriting,
)

Inner = Callable[[Expr, Expr], Derivation]


def _is_determinant(formula: Expr) -> bool:
    is_wrapped = isinstance(formula, ex.Pow) or (
        isinstance(formula, ex.Elementwise) and formula.name == "log"
    )
    return is_wrapped and isinstance(formula.operand, ex.Det | ex.Norm)


@functools.lru_cache(maxsize=256)
def with_footnotes(formula: Expr, variable: Expr, inner: Inner) -> Derivation:
    start = ex.Derivative(formula, variable)
    if _is_determinant(formula) or first_rule(start) is None:
        return inner(formula, variable)
    chain = derive(start)
    densities = (
        []
        if isinstance(formula, ex.Elementwise)
        else [factor for factor in ex.factors_of(formula) if isinstance(factor, ex.Normal)]
    )
    if densities:
        written_out = ex.mul(
            *[
                applied(gaussians.density, f) if f in densities else f
                for f in ex.factors_of(formula)
            ]
        )
        chain = chain.then(ex.Derivative(written_out, variable), gaussians.density)
    line, rules = one_line(chain.result, stop=_is_determinant)
    chain = chain.then(PLAIN.tidy(line), *rules)
    notes = {node: with_footnotes(node.operand, variable, inner) for node in pending(chain.result)}
    line = STRUCTURED.tidy(
        ex.transform(chain.result, lambda n: notes[n].result if n in notes else None)
    )
    chain = chain.then(line, rewriting.substitute, support=notes.values())
    for density in densities:
        line = STRUCTURED.tidy(al.replace(line, applied(gaussians.density, density), density))
    return chain.then(line, gaussians.fold_density)


def by_expansion(formula: Expr, vector: Expr) -> Derivation:
    """Multiplies a polynomial of degree 1 or 2 out, and differentiates term by term."""
    opened = al.expand(formula, opens=lambda node: ex.depends(node, vector))
    terms = [term for term in ex.terms_of(opened) if ex.depends(term, vector)]
    if any(al.degree(term, vector) not in (1, 2) for term in terms):
        raise Stuck(
            f"the method 'expand' needs a polynomial of degree 2 at most in {vector}, and "
            f"{formula} is not one"
        )
    chain = derive(ex.Derivative(formula, vector))
    if opened is formula and not isinstance(opened, ex.Add | ex.Mul):
        return _monomial(formula, vector)
    chain = chain.then(ex.Derivative(opened, vector), rewriting.expand)
    line, _ = one_line(chain.result, 0)
    notes = {node: _monomial(node.operand, vector) for node in pending(line)}
    line = STRUCTURED.tidy(ex.transform(line, lambda n: notes[n].result if n in notes else None))
    chain = chain.then(line, derivatives.linearity, support=notes.values())
    return chain.polish(al.simplify(line, formula), rewriting.factor)


def _monomial(term: Expr, vector: Expr) -> Derivation:
    chain = derive(ex.Derivative(term, vector))
    if al.degree(term, vector) == 1:
        return chain.apply("linear-form")
    if (
        not isinstance(term, ex.MatMul)
        or term.args[0] is not vector.T
        or term.args[-1] is not vector
    ):
        return with_footnotes(term, vector, by_entries)
    chain = chain.apply("scalar-as-trace").apply("transposed-derivative").apply("quadratic-trace")
    return chain.then(STRUCTURED.tidy(chain.result), rewriting.tidy)
