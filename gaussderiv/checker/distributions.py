"""The densities other than the Gaussian, and expectations under them.

An expectation over a few outcomes is their weighted sum. Any other is taken only of a formula that
is built linearly from functions of the point whose means are cited here. Tests hold the densities
and those means to SciPy.
"""

from __future__ import annotations

from collections.abc import Callable

from flint import arb

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.degrees import Degrees
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.references import reference
from gaussderiv.checker.series import require_regular, summed
from gaussderiv.checker.values import (
    CannotEvaluate,
    Undefined,
    Value,
    as_matrix,
    entries,
    finite,
    inverse,
    like,
    total,
)
from gaussderiv.expressions import Expr


def _positive(value: Value) -> Value:
    number = as_matrix(value)[0, 0]
    if not number > 0:
        raise Undefined
    return number


def _gamma(x: Value, shape: Value, rate: Value) -> Value:
    x, shape, rate = map(_positive, (x, shape, rate))
    return rate**shape * x ** (shape - 1) * (-rate * x).exp() / shape.gamma()


def _halves(freedom: Value, size: int) -> list[Value]:
    return [_positive((freedom[0, 0] - j) / 2) for j in range(size)]


def _wishart(x: Value, scale: Value, freedom: Value) -> Value:
    size, nu = x.nrows(), freedom[0, 0]
    logarithm = (nu - size - 1) / 2 * x.det().log() - (inverse(scale) * x).trace() / 2
    logarithm -= nu / 2 * (2**size * scale.det()).log() + arb.pi().log() * size * (size - 1) / 4
    return (logarithm - total([half.lgamma() for half in _halves(freedom, size)])).exp()


def _dirichlet(weights: list[Value], counts: list[Value]) -> Value:
    pairs = zip(map(_positive, weights), map(_positive, counts), strict=True)
    return (
        total([(a - 1) * w.log() - a.lgamma() for w, a in pairs]) + total(counts).lgamma()
    ).exp()


def _student(x: Value, mean: Value, scale: Value, freedom: Value) -> Value:
    size, nu = x.nrows(), _positive(freedom)
    distance = ((x - mean).transpose() * inverse(scale) * (x - mean))[0, 0]
    height = ((nu + size) / 2).gamma() / (nu / 2).gamma()
    return (
        height / ((nu * arb.pi()) ** size * scale.det() * (1 + distance / nu) ** (nu + size)).sqrt()
    )


def _bernoulli(x: Value, p: Value) -> Value:
    if not (x[0, 0].is_zero() or (x[0, 0] - 1).is_zero()):
        raise Undefined
    return [_positive(1 - p[0, 0]), _positive(p)][x[0, 0] > 0]


def _poisson(count: Value, rate: Value) -> Value:
    return (count[0, 0] * _positive(rate).log() - rate[0, 0] - (count[0, 0] + 1).lgamma()).exp()


reference(op.GammaDensity, _gamma)
reference(op.InverseGamma, lambda x, a, b: _gamma(inverse(x), a, b) / x[0, 0] ** 2)
reference(op.Wishart, _wishart)
reference(
    op.InverseWishart,
    lambda x, scale, nu: _wishart(inverse(x), inverse(scale), nu) / x.det() ** (x.nrows() + 1),
)
reference(op.BetaDensity, lambda p, a, b: _dirichlet([p[0, 0], 1 - p[0, 0]], [a[0, 0], b[0, 0]]))
reference(op.Dirichlet, lambda w, counts: _dirichlet(w.entries(), counts.entries()))
reference(op.StudentT, _student)
reference(op.Bernoulli, _bernoulli)
reference(op.Poisson, _poisson)
evaluates(op.Categorical)(lambda node, at: at(ex.Entry(node.args[1], node.operand, ex.ONE)))

Means = dict[Expr, Callable[[], Value]]


def _of_wishart(x: Expr, scale: Value, freedom: Value, is_inverse: bool) -> Means:
    size, reciprocal = scale.nrows(), ex.power(x, ex.MINUS_ONE)

    def logarithm() -> Value:
        digammas = total([half.digamma() for half in _halves(freedom, size)])
        return (digammas + (2**size * scale.det()).log()) * (-1 if is_inverse else 1)

    return {
        op.log_size(x): logarithm,
        reciprocal if is_inverse else x: lambda: scale * freedom[0, 0],
        x if is_inverse else reciprocal: lambda: (
            inverse(scale) / _positive(freedom[0, 0] - size - 1)
        ),
    }


def _means(density: Expr, at: Point) -> Means:
    """A gamma distribution is a Wishart of size 1."""
    x, (first, *rest) = density.operand, map(at.matrix, density.args[1:])
    match density:
        case op.GammaDensity():
            return _of_wishart(x, inverse(rest[0] * 2), first * 2, type(density) is op.InverseGamma)
        case op.Wishart():
            is_inverse = type(density) is op.InverseWishart
            return _of_wishart(x, inverse(first) if is_inverse else first, rest[0], is_inverse)
        case op.BetaDensity():
            a, b = _positive(first), _positive(rest[0])
            return {
                op.Log(x): lambda: a.digamma() - (a + b).digamma(),
                op.Log(1 - x): lambda: b.digamma() - (a + b).digamma(),
                x: lambda: a / (a + b),
            }
        case op.Dirichlet():
            whole = total(first.entries())
            logarithms = [_positive(a).digamma() - whole.digamma() for a in first.entries()]
            return {op.Log(x): lambda: like(first, logarithms), x: lambda: first / whole}
        case op.StudentT():
            return {x: lambda: first + first * 0 * _positive(rest[1][0, 0] - 1)}
    return {x: lambda: first}


def expected(node: ex.Expectation, at: Point) -> Value:
    formula, density, x = node.operand, node.density, node.variable

    def weighted(value: int) -> Value:
        point = at.shifted(x, as_matrix(value - at(x)))
        return point(formula) * point(density)

    if isinstance(density, op.Categorical | op.Bernoulli):
        values = (
            range(1, at.size(density.outcomes) + 1)
            if isinstance(density, op.Categorical)
            else (0, 1)
        )
        return total([*map(weighted, values)])
    # The rewriting is not trusted: it must give the same value, here at a random point.
    written = op.in_statistics(formula, x)
    if not all(u.contains(0) for u in entries(at.matrix(written) - at.matrix(formula))):
        raise CannotEvaluate(f"the formula cannot be written in the statistics of {x}")
    means = _means(density, at)
    letters = {s: ex.symbol(f"?{s.digest}", *s.shape) for s in means}
    linear = ex.substitute(written, letters)
    if x in ex.nodes(linear) or Degrees(at, *letters.values()).of(linear) > 1:
        if isinstance(density, op.Poisson) and isinstance(x, ex.Symbol):
            require_regular(formula, x)
            return summed(lambda k: weighted(k - 1))
        raise CannotEvaluate(f"only a formula that is linear in the statistics of {x} is averaged")
    if not isinstance(x, ex.Symbol) and ex.base_of(x) in linear.free:
        raise CannotEvaluate(f"{x} may be one of the other parts of {ex.base_of(x)} in the formula")
    for statistic, letter in letters.items():
        if letter in linear.free:
            mean = as_matrix(means[statistic]())
            at = at.moved(letter, finite(mean[0, 0]) if letter.is_scalar else mean)
    return at(linear)
