"""From a log joint density to the law of one variable, and Bayes's rule."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED, Quadratic
from gaussderiv.algebra.plates import Plated, localised, terms_with, total_of
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Rewritten
from gaussderiv.operators import language as fn
from gaussderiv.rules import gaussians, statistics
from gaussderiv.rules.linear_gaussian import Observation
from gaussderiv.rules.rewriting import up_to
from gaussderiv.rules.rule import rule


@rule("own-terms", reach="method", presupposes_structure=True)
def own_terms(expr: Expr, variable: Plated) -> Rewritten:
    local, _ = localised(expr.operand if isinstance(expr, ex.Named) else expr, variable)
    return Rewritten(local, up_to("constant", [variable.body]))


@statistics.write_densities.also
def written_for(expr: Expr, variable: Expr) -> Rewritten:
    """Without what is constant in the variable."""
    written = statistics.write_densities(expr, variable)
    local = terms_with(written, ex.base_of(variable))
    return Rewritten(statistics.spread(local), up_to("constant", [variable]))


@gaussians.collect_powers.also
def as_quadratic(expr: Expr, form: Quadratic) -> Rewritten:
    x = form.variable
    linear = STRUCTURED.mul(STRUCTURED.transposed(x), form.slope)
    line = total_of([gaussians.half_square(x, form.precision), linear])
    return Rewritten(line, up_to("constant", [x]))


@rule("collect-statistics", reach="method", presupposes_structure=True)
def in_statistics(expr: Expr, variable: Expr, pairs: Sequence[tuple[Expr, Expr]]) -> Rewritten:
    terms = [statistics.paired(weight, each) for weight, each in pairs if not ex.is_zero(weight)]
    return Rewritten(total_of(terms), up_to("constant", [variable]))


@rule("recognise-family", reach="method", presupposes_structure=True)
def recognise(expr: Expr, density: Expr) -> Rewritten:
    return Rewritten(op.Log(density), up_to("constant", [density.operand]))


@recognise.also
def recognise_outcomes(expr: Expr, density: Expr) -> Rewritten:
    return Rewritten(op.Log(density), up_to("constant", [density.operand]), [normalise.reason])


@rule("normalise", reach="method", presupposes_structure=True)
def normalise(expr: Expr, label: Expr) -> Expr:
    """Entry k of the softmax of some logarithms is that weight's share."""
    logarithms = ex.unfold(expr.operand).operand
    assert isinstance(logarithms, ex.Stack)

    def weight(index: Expr) -> Expr:
        terms = ex.terms_of(ex.substitute(logarithms.operand, {logarithms.index: index}))
        factors = [term.operand for term in terms]
        return ex.mul(*[f.definition if isinstance(f, op.Categorical) else f for f in factors])

    j = ex.fresh_index(*ex.nodes(expr), label, prefer=ex.Index("j"))
    return weight(label) / ex.Sum(weight(j), j, logarithms.count)


@rule("variable-cancels", reach="method", presupposes_structure=True)
def variable_cancels(expr: Expr, remainder: Expr) -> Expr:
    return remainder


@rule("bayes-gaussian", reference="PRML 2.115, 2.116", reach="method", presupposes_structure=True)
def bayes_gaussian(expr: Expr, names: Sequence[str]) -> Expr | None:
    """The names are those of the evidence's mean and covariance, the gain, and the posterior's.

    The covariance is in Joseph's form, a sum of two semidefinite terms.
    """
    prior, seen = expr.args
    if not isinstance(prior, op.Normal) or (found := Observation.of(prior, seen)) is None:
        return None
    tidy, point = STRUCTURED.tidy, found.evidence.operand
    centre, total = map(ex.Named, names[:2], found.evidence.args[1:])
    gain = ex.Named(names[2], tidy(prior.covariance @ found.slope.T @ fn.inv(total)))
    rest = fn.eye(prior.operand.rows) - tidy(gain @ found.slope)
    parts = (rest, prior.covariance), (gain, found.seen.covariance)
    spread = ex.add(*[ex.mul(a, b, a if a.is_scalar else a.T) for a, b in parts])
    parameters = map(ex.Named, names[3:], (prior.mean + gain @ (point - centre), spread))
    return op.Normal(point, centre, total) * op.Normal(prior.operand, *parameters)


@rule("bayes-scale", reference="PRML 2.161", reach="method", presupposes_structure=True)
def bayes_scale(expr: Expr) -> Expr | None:
    """A Gaussian times the law of its scale is a Student's t times that scale's posterior."""
    prior, seen = expr.args
    if not (isinstance(prior, op.Distribution) and prior.mixing and isinstance(seen, op.Normal)):
        return None
    scale, (freedom, point) = prior.operand, prior.mixing
    unit = STRUCTURED.inverse(prior.statistics[1])
    terms = ex.terms_of(al.expand_in(op.in_statistics(seen.covariance), scale))
    rest = STRUCTURED.add(*[STRUCTURED.mul(term, prior.statistics[1]) for term in terms])
    parts = ex.split(al.factor(rest))
    is_multiple = scale.is_scalar or all(isinstance(f, ex.Eye) for f in parts.chain)
    if scale in seen.mean.free | rest.free or not is_multiple:
        return None
    plain = parts.scale if not scale.is_scalar else al.respell(al.factor(rest))
    gaussian = op.Normal(seen.operand, seen.mean, ex.mul(plain, unit))
    weights, _ = statistics.linear_parts(op.Log(prior) + op.Log(gaussian), scale, prior.statistics)
    posterior = [al.simplify(value) for value in prior.parameters_for(*weights)]
    spread = STRUCTURED.tidy(op.in_statistics(ex.substitute(gaussian.covariance, {scale: point})))
    student = op.StudentT(seen.operand, seen.mean, spread, STRUCTURED.tidy(freedom))
    return student * prior.rebuild([scale, *posterior])


@rule("bayes-labels", reach="method", presupposes_structure=True)
def bayes_labels(expr: Expr, names: Sequence[str]) -> Expr:
    """The names are those of the total and of the posterior probabilities."""
    prior = expr.operand
    assert isinstance(prior, op.Categorical)
    k = ex.fresh_index(*ex.nodes(expr), prefer=ex.Index("k"))
    factors = [f.definition if isinstance(f, op.Categorical) else f for f in expr.args]
    weight = ex.substitute(ex.mul(*factors), {prior.operand: k})
    total = ex.Named(names[0], ex.Sum(weight, k, prior.outcomes))
    shares = ex.Named(names[1], ex.Stack(weight / total, k, prior.outcomes))
    return total * op.Categorical(prior.operand, shares)
