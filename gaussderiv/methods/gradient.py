"""Derivatives of any formula, by a choice of method."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr, Operand
from gaussderiv.kernel import Line
from gaussderiv.methods.differentials import by_differentials
from gaussderiv.methods.entries import by_entries, by_entry, tied
from gaussderiv.methods.expectations import expectation
from gaussderiv.methods.footnoted import by_expansion, with_footnotes
from gaussderiv.methods.naming import with_repeats_named
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    derivatives,
    gradients,
    results,
    rewriting,
)

METHODS = ("differential", "single-entry", "expand")


def _is_unfinished(node: Expr) -> bool:
    return derivatives.is_pending(node) or isinstance(node, ex.TiedDerivative | ex.Expectation)


def _finish(node: Expr, names: Sequence[Expr]) -> Derivation:
    if isinstance(node, ex.Expectation):
        return expectation(node)
    if isinstance(node, ex.Differential):
        raise Stuck(f"the differential {node} cannot be differentiated again; use grad(…)")
    return _gradient(
        node.operand, node.args[1], "differential", isinstance(node, ex.TiedDerivative), names
    )


def _finished_parts(formula: Expr, names: Sequence[Expr] = ()) -> dict[Expr, Derivation]:
    outermost = ex.nodes(formula, enter=lambda node: not _is_unfinished(node))
    return {node: _finish(node, names) for node in outermost if _is_unfinished(node)}


def worked_out(formula: Expr) -> Expr:
    """The formula with each grad(…) and expect(…) in it derived and checked."""
    return ex.substitute(
        formula, {node: chain.result for node, chain in _finished_parts(formula).items()}
    )


def gradient(
    formula: Operand | Derivation,
    variable: Operand,
    method: str = "differential",
    convention: Literal["symmetric", "tied"] = "symmetric",
    names: Sequence[Expr] = (),
) -> Derivation:
    """Derives a gradient, a Jacobian or a derivative by a scalar; for matrices, the differential.

    The methods "single-entry" and "expand" (for a vector) work on scalar formulas.
    The result may use the definitions in `names`, besides the formula's own.
    """
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; use one of {', '.join(METHODS)}")
    if convention not in ("symmetric", "tied"):
        raise InputError(f"unknown convention {convention!r}; use symmetric or tied")
    expr, moved = fn.require_occurs(
        formula.result if isinstance(formula, Derivation) else formula, variable
    )
    if convention == "tied":
        ex.TiedDerivative(expr, moved)  # refuses what the convention does not cover
    if method != "differential" and not expr.is_scalar:
        raise InputError(f"the method {method!r} is for a scalar, not a {ex.describe(expr)}")
    if method == "expand" and not moved.is_column:
        raise InputError(f"the method 'expand' is for a vector, and {moved} is not one")
    usable = [name for name in names if name.free <= expr.free]
    return with_repeats_named(_gradient(expr, moved, method, convention == "tied", usable))


def _gradient(
    formula: Expr, variable: Expr, method: str, is_tied: bool, names: Sequence[Expr] = ()
) -> Derivation:
    if is_tied:
        if isinstance(variable, ex.Entry):
            raise Stuck("the tied derivative is derived by the whole matrix, not by one entry")
        chain = tied(_gradient(formula, variable, method, False, names))
        name = next(node for node in ex.visible(ex.Named, chain.result))
        line = chain.line.within(Line(name).by(rewriting.definition))
        return chain.then(line.by(rewriting.cancel).by(rewriting.respell, formula))
    operator = ex.Derivative if ex.has_derivative(formula, variable) else ex.Differential
    if inner := _finished_parts(formula, names):
        plain = ex.substitute(formula, {node: chain.result for node, chain in inner.items()})
        outer = _gradient(plain, variable, method, False, names)
        chain = Derivation(
            operator(formula, variable), preliminaries=(*inner.values(), *outer.preliminaries)
        )
        return chain.by(results.insert, *inner.values()).followed_by(outer)
    if not ex.depends(formula, variable):
        return derive(operator(formula, variable)).by(gradients.constant)
    if isinstance(variable, ex.Entry) and formula.is_scalar and formula is not variable:
        return by_entry(formula, variable)
    if method == "differential" or variable.is_scalar:
        chain = by_differentials(formula, variable)
    else:
        chain = with_footnotes(
            formula, variable, by_expansion if method == "expand" else by_entries
        )
    if (
        not chain.steps or chain.result is chain.start
    ):  # the derivative of an unknown function is already its own answer
        raise Stuck(
            f"{formula} is an unknown function of {variable}, so there is nothing to derive"
        )
    return chain.polished(chain.line.by(rewriting.shorten, formula, *names))
