"""Integrates a Gaussian variable out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.checker import judge
from gaussderiv.derivation import Derivation
from gaussderiv.expressions import Claim, Expr, Operand
from gaussderiv.expressions import language as fn
from gaussderiv.methods.naming import unused_name
from gaussderiv.methods.quadratics import quadratic, written_out
from gaussderiv.methods.squares import (
    Gaussian,
    completed,
    definiteness,
    recognised,
    require_positive,
    require_whole_space,
    up_to,
    varying,
)
from gaussderiv.rules import (
    gaussians,
    rewriting,
)


def _own_mean(density: Expr, variable: Expr) -> Expr | None:
    """The variable's mean in the factor that is its own density."""
    for factor in ex.nodes(density):
        if isinstance(factor, ex.Normal) and not ex.depends(factor.mean, variable):
            if factor.operand is variable:
                return factor.mean
            if isinstance(variable, ex.Block) and factor.operand is variable.operand:
                return STRUCTURED.tidy(ex.Block(*variable.data, factor.mean))
    return None


def _integrated(density: Expr, variable: Expr, kept: Sequence[Expr], precision: str) -> Derivation:
    require_positive(density)
    require_whole_space(variable)
    variables = [variable, *kept] if kept else []
    needs = (
        definiteness(quadratic(written_out(fn.log(density), [variable])[0], variable), density)
        if isinstance(variable, ex.Symbol)
        else ()
    )
    exponent, form, square, rest = completed(
        fn.log(density),
        variable,
        variables,
        _own_mean(density, variable),
        precision,
        f"{variable}_hat",
    )
    if kept and rest is not ex.ZERO:
        rest = ex.Named(unused_name("g", density), rest)
        exponent = exponent.then(square + rest, rewriting.name)
    relation = up_to("proportional", kept)
    outside = [fn.exp(rest)] if rest is not ex.ZERO else []
    chain = Derivation(ex.Integral(density, variable), preliminaries=(exponent,), conditions=needs)
    line = ex.mul(*outside, ex.Integral(fn.exp(square), variable))
    chain = chain.then(line, rewriting.substitute, support=[exponent], relation=relation)
    mass = STRUCTURED.tidy(
        (ex.TWO * fn.pi) ** (variable.rows / 2) * ex.Det(form.precision) ** -ex.HALF
    )
    factors = varying(ex.factors_of(mass), kept)
    dropped = [rewriting.drop_constants] if kept else []
    return chain.then(
        ex.mul(*factors, *outside), gaussians.gaussian_integral, *dropped, relation=relation
    )


def integrate(density: Operand, variable: Expr, precision: str = "Lambda") -> Derivation:
    """The exact integral over a vector, of a positive formula whose log is quadratic in it."""
    expr, variable = fn.require_occurs(density, variable)
    return _integrated(expr, variable, [], precision)


def marginal(
    density: Operand, variable: Expr, over: Expr, mean: str = "m", covariance: str = "S",
    precision: str = "Lambda",
) -> Gaussian:  # fmt: skip
    """The Gaussian in `variable` that is left when `over` is integrated out."""
    expr, variable = fn.require_occurs(density, variable)
    fn.require_occurs(expr, over)
    chain = _integrated(expr, over, [variable], precision)
    exponent = al.expand_logarithms(fn.log(chain.result))
    head = Derivation(chain.start, preliminaries=(chain,))
    found = recognised(head, exponent, variable, expr, mean, covariance, precision, None)
    normal = found.density.result
    if not judge(Claim(chain.start, normal), 1).holds:
        return found  # not a joint density, so only proportional
    exact = replace(found.density, steps=())
    rules = gaussians.recognise, gaussians.normalised
    return replace(found, density=exact.then(normal, *rules, support=exact.preliminaries))
