"""Derivatives of any formula, by a choice of method."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr, Operand
from gaussderiv.kernel import Line
from gaussderiv.methods import expectations, lemmas
from gaussderiv.methods.backward import by_backward_pass, by_layers, is_layered
from gaussderiv.methods.differentials import CLEAN, by_differentials
from gaussderiv.methods.entries import by_entries, by_entry, tied
from gaussderiv.methods.expectations import is_open_expectation
from gaussderiv.methods.footnoted import by_expansion, with_footnotes
from gaussderiv.methods.integrals import integrate
from gaussderiv.methods.jacobians import by_small_entries, in_kronecker_form, is_in_entries
from gaussderiv.methods.naming import with_repeats_named
from gaussderiv.methods.passes import work_out
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    Rule,
    derivatives,
    gaussians,
    gradients,
    linear_gaussian,
    results,
    rewriting,
)

METHODS = ("differential", "backward", "single-entry", "expand")
_MUCH_SHORTER = 0.5  # then a formula is tidied before it is differentiated
_WORTH_REGROUPING = 0.75  # a smaller saving does not pay for breaking up the author's terms


def _is_unfinished(node: Expr) -> bool:
    is_jacobian = isinstance(node, ex.Jacobian) and not ex.parameters_of(node)
    is_other = isinstance(
        node, ex.TiedDerivative | ex.Integral | ex.OverDraws
    ) or is_open_expectation(node)
    return derivatives.is_pending(node) or is_jacobian or is_other


def _is_derivative(node: Expr) -> bool:
    return _is_unfinished(node) and not isinstance(node, ex.Average)


def _finish(node: Expr, names: Sequence[Expr]) -> Derivation:
    if isinstance(node, ex.Average):
        known = Line(node).by(linear_gaussian.expected_log_density)
        return lemmas.cited(known) if known.reasons else expectation(node)
    if isinstance(node, ex.Differential):
        return _after_inner_parts(
            node, names, lambda n: _shortened(work_out(derive(n), CLEAN), n.operand)
        )
    if isinstance(node, ex.Jacobian | ex.Integral):
        return _after_inner_parts(node, names, lambda n: _jacobian_or_integral(n, names))
    return _gradient(
        node.operand, node.args[1], "differential", isinstance(node, ex.TiedDerivative), names
    )


def expectation(formula: Operand, *densities: Expr) -> Derivation:
    """Works out E[formula] under the densities, or every expect(…) in the formula."""
    start = fn.expect(formula, *densities) if densities else ex.as_expr(formula)
    outermost = ex.nodes(start, enter=lambda node: not _is_derivative(node))
    inner = [_finish(node, ()) for node in outermost if _is_derivative(node)]
    if not inner or any(ex.visible(ex.Expectation, chain.start) for chain in inner):
        return expectations.expectation(start)
    line = _inserted(start, inner)
    chain = Derivation(start, preliminaries=tuple(inner)).then(line)
    return chain.followed_by(expectations.expectation(line.formula))


def _jacobian_or_integral(node: Expr, names: Sequence[Expr]) -> Derivation:
    formula, variable = node.args
    if not ex.depends(formula, variable) and isinstance(node, ex.Jacobian):
        return derive(node).by(gradients.constant)
    if isinstance(node, ex.Jacobian):
        return _shortened(in_kronecker_form(node), formula, *names)
    return _shortened(integrate(formula, variable), formula, *names, how=rewriting.shorten_further)


def _shortened(chain: Derivation, *originals: Expr, how: Rule = rewriting.shorten) -> Derivation:
    chain = chain.by(gradients.as_matrices, *originals)
    chain = chain.polished(chain.line.by(how, *originals))
    again = chain.line.by(gradients.as_matrices, *originals)  # where factors had to cancel first
    return chain.then(again) if 4 * again.formula.weight < 3 * chain.result.weight else chain


def _after_inner_parts(
    node: Expr, names: Sequence[Expr], method: Callable[[Expr], Derivation]
) -> Derivation:
    """The method on an operator, once the operators inside it are worked out."""
    inner = [*_finished_parts(node.operand, names).values()]
    if not inner:
        return method(node)
    line = _inserted(node, inner)
    outer = method(line.formula)
    chain = Derivation(node, preliminaries=(*inner, *outer.preliminaries))
    return chain.then(line).followed_by(outer)


def _inserted(formula: Expr, parts: Iterable[Derivation]) -> Line:
    """A definition that holds such a part is opened, so that its name keeps one meaning."""
    line = Line(formula).by(rewriting.unfold, lambda name: any(map(_is_unfinished, ex.nodes(name))))
    return line.by(results.insert, *parts)


def _finished_parts(formula: Expr, names: Sequence[Expr] = ()) -> dict[Expr, Derivation]:
    outermost = ex.nodes(formula, enter=lambda node: not _is_unfinished(node))
    return {node: _finish(node, names) for node in outermost if _is_unfinished(node)}


def worked_out(formula: Expr) -> Expr:
    """The formula with each derivative, expectation and integral in it derived and checked."""
    result: Expr = results.insert(formula, *_finished_parts(formula).values())
    for node in ex.nodes(result):
        is_series = isinstance(node, ex.Sum) and node.count is ex.INFINITY
        if is_series or isinstance(node, ex.Average | op.Eigvals | op.Eigvecs):
            raise Stuck(f"{node} has no closed form, so there is no code for it")
    return result


def _with_densities_cancelled(chain: Derivation) -> Derivation:
    """Logarithms of Gaussians are written out where their constants then cancel."""
    if not ex.visible(op.Normal, ex.unfold(chain.result))[1:] or _is_unfinished(chain.result):
        return chain
    line = chain.line.by(rewriting.unfold, lambda name: bool(ex.visible(op.Normal, name.operand)))
    line = line.by(rewriting.logarithms).by(gaussians.log_density).by(rewriting.flatten)
    is_plain = not any(isinstance(node, op.Normal | ex.Pi) for node in ex.nodes(line.formula))
    return chain.then(line) if is_plain and not _finished_parts(chain.result) else chain


def simplify(formula: Operand, names: Sequence[Expr] = ()) -> Derivation:
    """Works out every derivative, expectation and integral, and ends in the shortest form found."""
    chain = derive(formula).needing(*_ranges(ex.as_expr(formula)))
    if isinstance(chain.start, ex.Named) and _finished_parts(chain.start):
        chain = chain.by(rewriting.definition)
    chain = _with_densities_cancelled(chain)
    start = chain.result
    usable = [name for name in names if name.free <= start.free]
    parts = _finished_parts(start, usable)
    if chain.start in parts:
        return with_repeats_named(parts[start]).needing(*chain.needs)
    chain = replace(chain, preliminaries=tuple(parts.values())).then(
        _inserted(start, parts.values())
    )
    shorter = _shortened(chain, start, *usable, how=rewriting.shorten_further)
    is_worth_it = shorter.result.weight <= _WORTH_REGROUPING * STRUCTURED.tidy(chain.result).weight
    if parts and isinstance(start, ex.Add) and not is_worth_it:
        return chain.amended(chain.line.by(rewriting.cancel).by(rewriting.respell, start))
    return shorter


def gradient(
    formula: Operand | Derivation,
    variable: Operand,
    method: str | None = None,
    convention: Literal["symmetric", "tied"] = "symmetric",
    names: Sequence[Expr] = (),
) -> Derivation:
    """Derives a gradient, a Jacobian or a derivative by a scalar; for matrices, the differential.

    The methods "backward", "single-entry" and "expand" (for a vector) work on scalar formulas.
    The default is "backward" where the variable acts through nested names, and else "differential".
    The result may use the definitions in `names`, besides the formula's own.
    """
    if method not in (*METHODS, None):
        raise InputError(f"unknown method {method!r}; use one of {', '.join(METHODS)}")
    if convention not in ("symmetric", "tied"):
        raise InputError(f"unknown convention {convention!r}; use symmetric or tied")
    expr, moved = fn.require_occurs(
        formula.result if isinstance(formula, Derivation) else formula, variable
    )
    is_plain = convention != "tied" and not any(map(_is_unfinished, ex.nodes(expr)))
    may_go_backward = method is None and is_plain and is_layered(expr, moved)
    method = method or "differential"
    if convention == "tied":
        ex.TiedDerivative(expr, moved)  # refuses what the convention does not cover
    if method != "differential" and not expr.is_scalar:
        raise InputError(f"the method {method!r} is for a scalar, not a {ex.describe(expr)}")
    if method == "expand" and not moved.is_column:
        raise InputError(f"the method 'expand' is for a vector, and {moved} is not one")
    usable = [name for name in names if name.free <= expr.free]
    derived = functools.partial(_gradient, expr, moved, method, convention == "tied", usable)
    chain = with_repeats_named(
        by_layers(expr, moved, derived, _direct) if may_go_backward else derived()
    )
    return chain.needing(*_ranges(expr))


def _ranges(formula: Expr) -> list[ex.Condition]:
    return [ex.Condition("positive", count) for count in ex.partial_counts(formula)]


def _direct(formula: Expr, variable: Expr, names: tuple[Expr, ...]) -> Derivation:
    return _gradient(formula, variable, "differential", False, names)


@rewriting.definition.also
def _by_a_row(derivative: Expr) -> Expr:
    plain = ex.Derivative(derivative.operand, derivative.args[1].operand)
    return plain.T if derivative.operand.is_scalar else plain


def _gradient(
    formula: Expr, variable: Expr, method: str, is_tied: bool, names: Sequence[Expr] = ()
) -> Derivation:
    if isinstance(variable, ex.Transpose):
        plain = _gradient(formula, variable.operand, method, False, names)
        row = Derivation(ex.Derivative(formula, variable), preliminaries=(plain,)).by(_by_a_row)
        return row.then(row.line.by(results.insert, plain).by(rewriting.cancel))
    if is_tied:
        if isinstance(variable, ex.Entry):
            raise Stuck("the tied derivative is derived by the whole matrix, not by one entry")
        chain = tied(_gradient(formula, variable, method, False, names))
        name = next(node for node in ex.visible(ex.Named, chain.result))
        line = chain.line.within(Line(name).by(rewriting.definition))
        return chain.then(line.by(rewriting.cancel).by(rewriting.respell, formula))
    for node in (node for node in ex.nodes(formula) if isinstance(node, ex.Differential)):
        raise Stuck(f"the differential {node} cannot be differentiated again; use grad(…)")
    operator = ex.Derivative if ex.has_derivative(formula, variable) else ex.Differential
    if any(map(_is_unfinished, ex.nodes(formula))):
        return _after_inner_parts(
            operator(formula, variable),
            names,
            lambda n: _gradient(n.operand, variable, method, False, names),
        )
    if not ex.depends(formula, variable):
        return derive(operator(formula, variable)).by(gradients.constant)
    if isinstance(variable, ex.Entry) and formula.is_scalar and variable not in ex.nodes(formula):
        chain = by_entry(formula, variable)
        return _shortened(chain, formula) if ex.visible(ex.SingleEntry, chain.result) else chain
    shorter = Line(formula).by(rewriting.cancel)
    if (
        method == "differential"
        and isinstance(variable, ex.Symbol)
        and shorter.formula.weight <= _MUCH_SHORTER * formula.weight
    ):
        line = Line(operator(formula, variable)).within(shorter)
        rest = _gradient(shorter.formula, variable, method, False, names)
        return Derivation(line.start, preliminaries=rest.preliminaries).then(line).followed_by(rest)
    if method == "backward":
        return by_backward_pass(formula, variable, _direct)
    if method == "differential" and is_in_entries(formula, variable):
        chain = by_small_entries(formula, variable)
    elif method == "differential" or variable.is_scalar:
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
    return _shortened(chain, formula, *names)
