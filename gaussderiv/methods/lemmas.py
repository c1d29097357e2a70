"""Gaussian results in one line, by citing what is known of a linear observation."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Condition, Expr, Operand
from gaussderiv.kernel import Line
from gaussderiv.rules import linear_gaussian, results, rewriting


def cited(line: Line) -> Derivation:
    """Each density that a lemma uses must be a proper one."""
    densities = [node for node in ex.nodes(line.start) if isinstance(node, op.Normal)]
    needs = [Condition("definite", density.covariance, is_covariance=True) for density in densities]
    return derive(line.start).needing(*needs).then(line)


def require_observation(line: Line, variable: Expr) -> Line:
    if not line.reasons:
        raise Stuck(
            f"to cite the linear-Gaussian result, give a density of {variable} times one density "
            f"whose mean is linear in {variable}"
        )
    return line


def definition_of(name: Expr, passing: Sequence[Expr] = ()) -> Derivation:
    """The `passing` names are opened where their terms then join others."""
    chain = derive(name).by(rewriting.definition)
    opened = chain.line.by(rewriting.unfold, lambda inner: inner in passing).by(rewriting.cancel)
    joined = opened.by(rewriting.factor)
    is_joined = len(ex.terms_of(joined.formula)) < len(ex.terms_of(opened.formula))
    if is_joined and not {*passing}.isdisjoint(ex.terms_of(chain.result)):
        return chain.then(joined)
    line = chain.line.by(rewriting.shorten, chain.result)
    return chain.then(line) if line.formula.weight < chain.result.weight else chain


def named_marginal(integral: Expr, mean: str, covariance: str) -> Derivation:
    """It ends in a Gaussian whose parameters have those names."""
    line = require_observation(Line(integral).by(linear_gaussian.linear_marginal), integral.args[1])
    gaussian = ex.factors_of(line.formula)[-1]
    parameters = [Line(gaussian.operand)]
    for name, value in zip((mean, covariance), gaussian.args[1:], strict=True):
        parameters.append(Line(value).by(results.name_whole, ex.Named(name, value)))
    return cited(line.within(Line(gaussian).in_children(parameters)).hushing(results.name))


def centred(formula: Operand, *densities: Expr) -> Derivation:
    """A formula that is linear in Gaussian variables, by their deviations from their means."""
    chain = derive(formula)
    for density in (each for each in densities if not isinstance(each, op.Normal)):
        raise InputError(f"{density} is no normal(…)")
    if linear_gaussian.regroup.rewrite(chain.start, *densities) is None:
        raise Stuck(f"{formula} is not linear in {', '.join(str(d.operand) for d in densities)}")
    return chain.by(linear_gaussian.regroup, *densities)
