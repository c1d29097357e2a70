"""Integrates a Gaussian variable out."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr, Operand
from gaussderiv.kernel import Line
from gaussderiv.methods import lemmas
from gaussderiv.methods.expectations import expectation
from gaussderiv.methods.naming import parameter_names, unused_name
from gaussderiv.methods.opening import written_out
from gaussderiv.methods.squares import (
    Gaussian,
    centred_exactly,
    collected,
    definiteness,
    recognised,
    require_positive,
    require_whole_space,
    with_parameters,
    with_short_precision,
)
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    gaussians,
    inference,
    linear_gaussian,
    results,
    rewriting,
)


def _own_mean(density: Expr, variable: Expr) -> Expr | None:
    """The variable's mean in the factor that is its own density."""
    for factor in ex.nodes(density):
        if isinstance(factor, op.Normal) and not ex.depends(factor.mean, variable):
            if factor.operand is variable:
                return factor.mean
            if isinstance(variable, ex.Block) and factor.operand is variable.operand:
                return STRUCTURED.tidy(ex.Block(*variable.data, factor.mean))
    return (
        centred_exactly(written_out(fn.log(density), [variable]).formula, variable)
        if isinstance(variable, ex.Symbol)
        else None
    )


def _integrated(density: Expr, variable: Expr, kept: Sequence[Expr], precision: str) -> Derivation:
    require_positive(density)
    require_whole_space(variable)
    variables = [variable, *kept] if kept else []
    logarithm = fn.log(density)
    needs: tuple[ex.Condition, ...] = ()
    if isinstance(variable, ex.Symbol):
        needs = definiteness(
            al.quadratic(written_out(logarithm, [variable]).formula, variable), density
        )
    exponent, form = collected(
        logarithm, variable, variables, _own_mean(density, variable), precision
    )
    form = with_short_precision(form, logarithm)
    centre = al.respell(STRUCTURED.add(form.centre, form.shift), form.shift)
    peak = ex.Named(unused_name(f"{variable}_hat", logarithm), centre)
    exponent = exponent.by(
        gaussians.complete_square, form, variables, None if ex.is_zero(form.shift) else peak
    )
    if kept and (rest := ex.terms_of(exponent.result)[1:]):
        exponent = exponent.by(
            results.name_rest, ex.Named(unused_name("g", density), ex.add(*rest))
        )
    chain = Derivation(ex.Integral(density, variable), preliminaries=(exponent,)).needing(*needs)
    chain = chain.by(gaussians.under_integral, exponent, kept)
    line = chain.line.by(gaussians.gaussian_integral, form)
    return chain.then(line.by(rewriting.drop_constant_factors, kept))


def integrate(
    density: Operand, variable: Expr, precision: str = "Lambda", cite: Gaussian | bool = True
) -> Derivation:
    """The exact integral over a vector, of a positive formula whose log is quadratic in it,
    or of a density times what `expectation` takes.

    It cites what is known of Gaussians where that suffices, unless `cite` is False. `cite` may
    also be the result of condition(…) for this formula, whose names the integral then uses.
    """
    expr, variable = fn.require_occurs(density, variable)
    require_whole_space(variable)
    line = Line(ex.Integral(expr, variable))
    if not (expr.is_scalar and ex.is_positive(expr)):
        chain = derive(line.start).then(line.within(Line(expr).by(_with_posterior, variable)))
        chain = chain.by(linear_gaussian.as_expectation)
        if not isinstance(chain.result, ex.Integral):
            return chain.followed_by(expectation(chain.result))
    if isinstance(cite, Gaussian):
        if not (
            line := line.by(linear_gaussian.at_the_peak, cite.density).by(rewriting.cancel)
        ).reasons:
            raise InputError(f"what is cited is not the result of condition({expr}, {variable})")
    elif cite:
        known = line.within(Line(expr).by(_with_plain_factors))
        known = known.by(linear_gaussian.total_probability).by(linear_gaussian.linear_marginal)
        line = line if isinstance(known.formula, ex.Integral) else known
    return lemmas.cited(line) if line.reasons else _integrated(expr, variable, [], precision)


@inference.bayes_gaussian.also
def _with_posterior(product: Expr, variable: Expr) -> Expr | None:
    """Among the factors, a prior times an observation is the evidence times the posterior."""
    parts = linear_gaussian.split_off(product, variable)
    seen = [factor for factor in parts[2] if isinstance(factor, op.Normal)] if parts else []
    if not parts or len(seen) != 1:
        return None
    wanted = ("y_hat", "C", "K", *parameter_names(product, variable, "m", "S"))
    names = [unused_name(name, product) for name in wanted]
    pair = sorted(seen[0].args[:2], key=lambda part: ex.depends(part, variable))
    observed = op.Normal(*pair, seen[0].covariance)
    both = inference.bayes_gaussian.rewrite(ex.Mul(parts[1], observed), names)
    others = [factor for factor in parts[2] if factor is not seen[0]]
    return ex.mul(*parts[0], both, *others) if isinstance(both, Expr) else None


_with_plain_factors = rewriting.logarithms.also(
    lambda density: ex.mul(
        *[
            al.with_plain_logarithms(STRUCTURED.tidy(f)) if isinstance(f, op.Exp) else f
            for f in ex.factors_of(density)
        ]
    )
)


def marginal(
    density: Operand, variable: Expr, over: Expr, mean: str = "m", covariance: str = "S",
    precision: str = "Lambda", cite: bool = False,
) -> Gaussian:  # fmt: skip
    """The Gaussian in `variable` that is left when `over` is integrated out.

    With `cite`, the linear-Gaussian result is used and not derived.
    """
    expr, variable = fn.require_occurs(density, variable)
    fn.require_occurs(expr, over)
    mean, covariance = parameter_names(ex.Integral(expr, over), variable, mean, covariance)
    if cite:
        require_whole_space(over)
        chain = lemmas.named_marginal(ex.Integral(expr, over), mean, covariance)
        *others, gaussian = ex.factors_of(chain.result)
        elsewhere = [*others, *gaussian.args[1:]]
        if gaussian.operand is not variable or any(ex.depends(e, variable) for e in elsewhere):
            raise Stuck(
                f"the linear-Gaussian result gives {ex.unfold(chain.result)}, which is not "
                f"one Gaussian in {variable}; leave out cite=True to derive the marginal"
            )
        return with_parameters(chain)
    chain = _integrated(expr, over, [variable], precision)
    exponent = al.expand_logarithms(fn.log(chain.result))
    head = Derivation(chain.start, preliminaries=(chain,))
    names = mean, covariance, precision
    return recognised(head, exponent, variable, expr, *names, about=None, may_be_normalised=True)
