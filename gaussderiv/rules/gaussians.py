"""The Gaussian density, its moments and its integral."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN
from gaussderiv.expressions import Expr
from gaussderiv.expressions import language as fn
from gaussderiv.rules.rule import reason, rule

_GAUSSIAN = "x, mu, h: vector(D); Sigma, P: spd(D); A: matrix(D, D)"
_UNDER = "normal(x, mu, Sigma)"

fold_density = reason("fold-density")
complete_square = reason(
    "complete-square",
    "-x.T @ P @ x / 2 + x.T @ h"
    " = -(x - inv(P) @ h).T @ P @ (x - inv(P) @ h) / 2 + h.T @ inv(P) @ h / 2",
    _GAUSSIAN,
    "PRML 2.71",
)
recognise = reason("recognise")
normalised = reason("normalised", f"integral({_UNDER}, x) = 1", _GAUSSIAN)
gaussian_integral = reason(
    "gaussian-integral",
    "integral(exp(-(x - mu).T @ P @ (x - mu) / 2), x) = (2 * pi)**(D / 2) / sqrt(det(P))",
    _GAUSSIAN,
)
centre = reason("centre")
linear_expectation = reason(
    "linear-expectation", f"expect(A @ x + h, {_UNDER}) = A @ expect(x, {_UNDER}) + h", _GAUSSIAN
)
odd_moment = reason("odd-moment", f"expect(x - mu, {_UNDER}) = 0", _GAUSSIAN)
second_moment = reason(
    "second-moment", f"expect((x - mu) @ (x - mu).T, {_UNDER}) = Sigma", _GAUSSIAN
)
independence = reason(
    "independence", f"expect((x - mu) @ h.T, {_UNDER}, normal(h, 0, P)) = 0", _GAUSSIAN
)
isserlis = reason(
    "isserlis",
    "expect((x.T @ P @ x)**2, normal(x, 0, Sigma)) = tr(P @ Sigma)**2 + 2 * tr((P @ Sigma)**2)",
    _GAUSSIAN,
)


def half_square(deviation: Expr, precision: Expr) -> Expr:
    """−½ rᵀ P r."""
    return PLAIN.mul(-ex.HALF, PLAIN.transposed(deviation), precision, deviation)


def _parts(node: ex.Normal) -> tuple[Expr, Expr, Expr]:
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
    if not isinstance(node, ex.Normal):
        return None
    size, covariance, exponent = _parts(node)
    return PLAIN.tidy(
        (ex.TWO * fn.pi) ** (-size / 2) * ex.Det(covariance) ** -ex.HALF * fn.exp(exponent)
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
        case ex.Elementwise("log", ex.Normal() as gaussian):
            size, covariance, exponent = _parts(gaussian)
            scale = fn.log(covariance) if covariance.is_scalar else ex.LogDet(covariance)
            return ex.add(-size / 2 * fn.log(2 * fn.pi), PLAIN.tidy(-scale / 2), exponent)
    return None
