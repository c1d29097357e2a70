"""The Gaussian density, the square in its exponent, and its integral."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN, STRUCTURED, Quadratic
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Chain, Rewritten
from gaussderiv.operators import language as fn
from gaussderiv.rules import results, rewriting
from gaussderiv.rules.rewriting import nonzero_sum, up_to, varying
from gaussderiv.rules.rule import rule

_GAUSSIAN = "x, mu, h: vector(D); Sigma, P: spd(D); A: matrix(D, D)"
_UNDER = "normal(x, mu, Sigma)"


def half_square(deviation: Expr, precision: Expr) -> Expr:
    """−½ rᵀ P r."""
    return PLAIN.mul(-ex.HALF, PLAIN.transposed(deviation), precision, deviation)


def _parts(node: op.Normal) -> tuple[Expr, Expr, Expr]:
    """The size, the covariance and the exponent. No symmetry is used."""
    x, mean, covariance = map(PLAIN.tidy, node.args)
    return x.rows, covariance, half_square(PLAIN.subtract(x, mean), PLAIN.inverse(covariance))


@rule(
    "density",
    f"{_UNDER} = exp(-(x - mu).T @ inv(Sigma) @ (x - mu) / 2) / ((2 * pi)**(D / 2) * "
    "sqrt(det(Sigma)))",
    _GAUSSIAN,
    "PRML B.37",
)
def density(node: Expr) -> Expr | None:
    if not isinstance(node, op.Normal):
        return None
    size, covariance, exponent = _parts(node)
    return PLAIN.tidy(
        (ex.TWO * fn.pi) ** (-size / 2) * op.Det(covariance) ** -ex.HALF * fn.exp(exponent)
    )


@rule(
    "log-density",
    f"log({_UNDER})"
    " = -D * log(2 * pi) / 2 - logdet(Sigma) / 2 - (x - mu).T @ inv(Sigma) @ (x - mu) / 2",
    _GAUSSIAN,
    "PRML B.37",
)
def log_density(node: Expr) -> Expr | None:
    match node:
        case op.Log(op.Normal() as gaussian):
            size, covariance, exponent = _parts(gaussian)
            scale = fn.log(covariance) if covariance.is_scalar else op.LogDet(covariance)
            return ex.add(-size / 2 * fn.log(2 * fn.pi), PLAIN.tidy(-scale / 2), exponent)
    return None


@rule("fold-density", reach="method")
def fold_density(expr: Expr, *densities: Expr) -> Expr:
    for each in densities:
        expr = STRUCTURED.tidy(al.replace(expr, density(each), each))
    return expr


@rewriting.expand.also
def expand_about(expr: Expr, form: Quadratic) -> Expr:
    return nonzero_sum(form.terms)


@rule("collect-powers", reach="method")
def collect_powers(expr: Expr, form: Quadratic) -> Expr:
    u = form.deviation
    linear = STRUCTURED.mul(STRUCTURED.transposed(u), form.slope)
    return nonzero_sum([half_square(u, form.precision), linear, form.constant])


@rule(
    "complete-square",
    "-x.T @ P @ x / 2 + x.T @ h"
    " = -(x - inv(P) @ h).T @ P @ (x - inv(P) @ h) / 2 + h.T @ inv(P) @ h / 2",
    _GAUSSIAN, "PRML 2.71", reach="method",
)  # fmt: skip
def complete_square(
    expr: Expr, form: Quadratic, variables: Sequence[Expr], peak: Expr | None = None
) -> Rewritten:
    """The square comes first. What depends on none of the `variables` is dropped."""
    deviation = form.variable - peak if peak else STRUCTURED.subtract(form.deviation, form.shift)
    gain = STRUCTURED.mul(ex.HALF, STRUCTURED.transposed(STRUCTURED.tidy(form.slope)), form.shift)
    rest = varying([*ex.terms_of(form.constant), gain], variables)
    relation = ex.EQUAL if ex.is_zero(gain) or gain in rest else up_to("constant", variables)
    rest = min(rest, [*ex.terms_of(STRUCTURED.add(*rest, ex.ZERO))], key=len)
    return Rewritten(nonzero_sum([half_square(deviation, form.precision), *rest]), relation)


@complete_square.also
def square_in_parameters(expr: Expr, form: Quadratic, gaussian: op.Normal) -> Rewritten:
    """With no linear term there is nothing to complete, and only the names are new."""
    line = half_square(form.variable - gaussian.mean, fn.inv(gaussian.covariance))
    if ex.is_zero(form.slope):
        return Rewritten(line, reasons=[results.name.reason])
    return Rewritten(line, up_to("constant", [form.variable]))


@rule("recognise", reach="method", presupposes_structure=True)
def recognise(expr: Expr, gaussian: op.Normal, *earlier: Chain) -> Rewritten | None:
    """The last of the earlier chains ends in the Gaussian's exponent."""
    exponent = half_square(gaussian.operand - gaussian.mean, fn.inv(gaussian.covariance))
    is_shown = earlier[-1].result is exponent
    return Rewritten(gaussian, up_to("proportional", [gaussian.operand])) if is_shown else None


@rule("normalised", reach="method")
def normalised(expr: Expr, gaussian: op.Normal, *earlier: Chain) -> Rewritten | None:
    """A density that is proportional to a Gaussian is that Gaussian."""
    is_recognised = recognise.rewrite(expr, gaussian, *earlier)
    return (
        Rewritten(gaussian, reasons=[recognise.reason, normalised.reason])
        if is_recognised
        else None
    )


@results.substitute.also
def under_integral(expr: Expr, exponent: Chain, kept: Sequence[Expr]) -> Rewritten:
    """The integrand from its logarithm, of which only the first term holds the variable."""
    square, *rest = ex.terms_of(exponent.result)
    outside = [fn.exp(ex.add(*rest))] if rest else []
    line = ex.mul(*outside, ex.Integral(fn.exp(square), expr.args[1]))
    return Rewritten(line, up_to("proportional", kept))


@rule(
    "gaussian-integral",
    "integral(exp(-(x - mu).T @ P @ (x - mu) / 2), x) = (2 * pi)**(D / 2) / sqrt(det(P))",
    _GAUSSIAN, reach="method", presupposes_structure=True,
)  # fmt: skip
def gaussian_integral(expr: Expr, form: Quadratic) -> Expr:
    scale = (ex.TWO * fn.pi) ** (form.variable.rows / 2) * op.Det(form.precision) ** -ex.HALF
    *outside, _ = ex.factors_of(expr)
    return ex.mul(STRUCTURED.tidy(scale), *outside)
