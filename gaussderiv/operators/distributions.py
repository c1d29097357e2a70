"""The distributions other than the Gaussian. Each is one record, with the point in front."""

from __future__ import annotations

from typing import Any, ClassVar, TypeAlias

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Density, Expr, Printed, Shape
from gaussderiv.expressions.core import ATOM, POWER, require_same_shape
from gaussderiv.operators.entrywise import Exp, Log
from gaussderiv.operators.reductions import LogDet, Total, Trace
from gaussderiv.operators.special import Digamma, LogGamma

Moments: TypeAlias = dict[Expr, Expr]


def _inverse(matrix: Expr) -> Expr:
    return ex.power(matrix, ex.MINUS_ONE)


def log_size(matrix: Expr) -> Expr:
    """The logarithm of the determinant, or of a scalar itself."""
    return Log(matrix) if matrix.is_scalar else LogDet(matrix)


def _paired(first: Expr, second: Expr) -> Expr:
    """tr(first second), for symmetric matrices."""
    return first * second if first.is_scalar else Trace(first @ second)


class Distribution(Density):
    """In an exponential family, the log density is linear in the `statistics` of the point."""

    always = ("positive",)
    is_compact = stays_beside = True
    mark: ClassVar[str]  # its name in print
    kinds: ClassVar[tuple[str, ...]]  # of the point, and of each parameter
    letters: ClassVar[tuple[str, ...]]  # that books use for the parameters

    @classmethod
    def word(cls) -> str:
        return cls.name.removesuffix("_density")

    def infer_shape(self) -> Shape:
        for kind, value in zip(self.kinds, self.args, strict=True):
            if kind == "spd":
                ex.require_square(value, self.word())
            elif kind in ("probabilities", "positives", "general"):
                ex.require_column(value, self.word())
            elif not value.is_scalar:
                raise ex.ShapeError(
                    f"{self.word()} needs a scalar there, not a {ex.describe(value)}",
                    (value.rows, ex.ONE),
                )
        if self.kinds[0] in ("spd", "probabilities", "general"):
            require_same_shape(self.args[0], self.args[1], "take as point and parameter")
        return ex.SCALAR

    @property
    def log_density(self) -> Expr:
        """In an exponential family, the terms with the point and then the normaliser."""
        terms = [
            _paired(weight, statistic) if weight.is_square else weight.T @ statistic
            for weight, statistic in zip(self.natural, self.statistics, strict=True)
        ]
        return ex.add(*terms, *[-term for term in ex.terms_of(self.log_normaliser)])

    @property
    def statistics(self) -> tuple[Expr, ...]:
        return ()

    @property
    def natural(self) -> tuple[Expr, ...]:
        """What multiplies each statistic."""
        raise NotImplementedError

    @property
    def log_normaliser(self) -> Expr:
        raise NotImplementedError

    def parameters_for(self, *natural: Expr) -> tuple[Expr, ...]:
        """Those of the member of the family that has these natural parameters."""
        raise NotImplementedError

    @property
    def moments(self) -> Moments:
        """The expectations of the statistics, of the point, and of a few other functions of it."""
        return {}

    @property
    def demands(self) -> Moments:
        """What must be positive for a moment to be finite. The key 1 stands for the density."""
        return {}

    @property
    def mixing(self) -> tuple[Expr, Expr] | None:
        """As the law of a Gaussian's scale, it gives a Student's t: the degrees of freedom, and
        the point at which that Gaussian's covariance is the t's scale."""
        return None

    @property
    def outcomes(self) -> Expr | None:
        """How many values the point can take, if only a few."""
        return None

    @property
    def definition(self) -> Expr:
        return Exp(self.log_density)

    def differential(self, d: Change) -> Expr:
        return self * d(self.log_density)

    def text(self, printer: Any) -> Printed:
        return f"{self.word()}({', '.join(map(printer, self.args))})", ATOM

    def latex(self, printer: Any) -> Printed:
        point, *rest = map(printer, self.args)
        inside = rf"{point} \mid " + f", {printer.may_break}".join(rest)
        return self.latex_mark() + printer.bracket(inside), POWER

    @classmethod
    def latex_mark(cls) -> str:
        return rf"\operatorname{{{cls.mark}}}"

    def unicode(self, printer: Any) -> Printed:
        point, *rest = map(printer, self.args)
        return f"{self.mark}({point} | {', '.join(rest)})", ATOM


class GammaDensity(Distribution):
    """gamma(x, shape, rate)."""

    name, mark, roles, letters = "gamma_density", "Gam", ("scalar",) * 3, ("a", "b")
    kinds = ("positive",) * 3

    @property
    def statistics(self) -> tuple[Expr, ...]:
        return Log(self.operand), self.operand

    @property
    def natural(self) -> tuple[Expr, ...]:
        return self.args[1] - 1, -self.args[2]

    @property
    def log_normaliser(self) -> Expr:
        _, shape, rate = self.args
        return LogGamma(shape) - shape * Log(rate)

    def parameters_for(self, *natural: Expr) -> tuple[Expr, ...]:
        return natural[0] + 1, -natural[1]

    @property
    def moments(self) -> Moments:
        x, shape, rate = self.args
        return {
            Log(x): Digamma(shape) - Log(rate),
            _inverse(x): rate / (shape - 1),
            x: shape / rate,
        }

    @property
    def demands(self) -> Moments:
        return {_inverse(self.operand): self.args[1] - 1}

    @property
    def mixing(self) -> tuple[Expr, Expr]:
        return 2 * self.args[1], self.args[1] / self.args[2]


class InverseGamma(GammaDensity):
    """inverse_gamma(x, shape, scale)."""

    name, mark = "inverse_gamma", "IG"

    @property
    def statistics(self) -> tuple[Expr, ...]:
        return Log(self.operand), _inverse(self.operand)

    @property
    def natural(self) -> tuple[Expr, ...]:
        return -(self.args[1] + 1), -self.args[2]

    def parameters_for(self, *natural: Expr) -> tuple[Expr, ...]:
        return -natural[0] - 1, -natural[1]

    @property
    def moments(self) -> Moments:
        x, shape, scale = self.args
        return {
            Log(x): Log(scale) - Digamma(shape),
            _inverse(x): shape / scale,
            x: scale / (shape - 1),
        }

    @property
    def demands(self) -> Moments:
        return {self.operand: self.args[1] - 1}

    @property
    def mixing(self) -> tuple[Expr, Expr]:
        return 2 * self.args[1], self.args[2] / self.args[1]


class Wishart(Distribution):
    """wishart(X, W, nu), whose mean is nu W."""

    name, mark, roles, letters = "wishart", "Wi", ("matrix", "matrix", "scalar"), ("W", "nu")
    kinds = ("spd", "spd", "positive")

    def _over_halves(self, function: type[Expr]) -> Expr:
        """The sum of the function at (nu + 1 − j) / 2, for j up to the size."""
        x, _, freedom = self.args
        if x.is_scalar:
            return function(freedom / 2)
        j = ex.fresh_index(self, prefer=ex.Index("j"))
        return ex.Sum(function((freedom + 1 - j) / 2), j, x.rows)

    @property
    def _log_constant(self) -> Expr:
        size, freedom = self.operand.rows, self.args[2]
        powers = freedom * size / 2 * Log(ex.TWO) + size * (size - 1) / 4 * Log(ex.Pi())
        return powers + self._over_halves(LogGamma)

    @property
    def statistics(self) -> tuple[Expr, ...]:
        return log_size(self.operand), self.operand

    @property
    def natural(self) -> tuple[Expr, ...]:
        x, scale, freedom = self.args
        return (freedom - x.rows - 1) / 2, -_inverse(scale) / 2

    @property
    def log_normaliser(self) -> Expr:
        return ex.add(self.args[2] / 2 * log_size(self.args[1]), self._log_constant)

    def parameters_for(self, *natural: Expr) -> tuple[Expr, ...]:
        return _inverse(-2 * natural[1]), 2 * natural[0] + self.operand.rows + 1

    @property
    def moments(self) -> Moments:
        x, scale, freedom = self.args
        logarithm = self._over_halves(Digamma) + x.rows * Log(ex.TWO) + log_size(scale)
        inverse = _inverse(scale) / (freedom - x.rows - 1)
        return {log_size(x): logarithm, _inverse(x): inverse, x: freedom * scale}

    @property
    def demands(self) -> Moments:
        spare = self.args[2] - self.operand.rows
        return {ex.ONE: spare + 1, _inverse(self.operand): spare - 1}

    @property
    def mixing(self) -> tuple[Expr, Expr]:
        freedom = self.args[2] - self.operand.rows + 1
        is_inverse = self.statistics[1] is not self.operand
        return freedom, self.args[1] / freedom if is_inverse else freedom * self.args[1]


class InverseWishart(Wishart):
    """inverse_wishart(X, Psi, nu)."""

    name, mark, letters = "inverse_wishart", "IW", ("Psi", "nu")

    @property
    def statistics(self) -> tuple[Expr, ...]:
        return log_size(self.operand), _inverse(self.operand)

    @property
    def natural(self) -> tuple[Expr, ...]:
        x, scale, freedom = self.args
        return -(freedom + x.rows + 1) / 2, -scale / 2

    @property
    def log_normaliser(self) -> Expr:
        return ex.add(-self.args[2] / 2 * log_size(self.args[1]), self._log_constant)

    def parameters_for(self, *natural: Expr) -> tuple[Expr, ...]:
        return -2 * natural[1], -2 * natural[0] - self.operand.rows - 1

    @property
    def moments(self) -> Moments:
        x, scale, freedom = self.args
        logarithm = log_size(scale) - self._over_halves(Digamma) - x.rows * Log(ex.TWO)
        mean = scale / (freedom - x.rows - 1)
        return {log_size(x): logarithm, _inverse(x): freedom * _inverse(scale), x: mean}

    @property
    def demands(self) -> Moments:
        spare = self.args[2] - self.operand.rows
        return {ex.ONE: spare + 1, self.operand: spare - 1}


class BetaDensity(Distribution):
    """beta(p, a, b)."""

    name, mark, roles, letters = "beta_density", "Beta", ("scalar",) * 3, ("a", "b")
    kinds = ("fraction", "positive", "positive")

    @property
    def statistics(self) -> tuple[Expr, ...]:
        return Log(self.operand), Log(1 - self.operand)

    @property
    def natural(self) -> tuple[Expr, ...]:
        return self.args[1] - 1, self.args[2] - 1

    @property
    def log_normaliser(self) -> Expr:
        _, a, b = self.args
        return LogGamma(a) + LogGamma(b) - LogGamma(a + b)

    def parameters_for(self, *natural: Expr) -> tuple[Expr, ...]:
        return natural[0] + 1, natural[1] + 1

    @property
    def moments(self) -> Moments:
        p, a, b = self.args
        logarithms = [Digamma(count) - Digamma(a + b) for count in (a, b)]
        return dict(zip((*self.statistics, p), (*logarithms, a / (a + b)), strict=True))


class Dirichlet(Distribution):
    """dirichlet(w, alpha)."""

    name, mark, roles, letters = "dirichlet", "Dir", ("value",) * 2, ("alpha",)
    kinds = ("probabilities", "positives")

    @property
    def statistics(self) -> tuple[Expr, ...]:
        return (Log(self.operand),)

    @property
    def natural(self) -> tuple[Expr, ...]:
        return (self.args[1] - ex.ones_like(self.operand.shape),)

    @property
    def log_normaliser(self) -> Expr:
        return Total(LogGamma(self.args[1])) - LogGamma(Total(self.args[1]))

    def parameters_for(self, *natural: Expr) -> tuple[Expr, ...]:
        return (natural[0] + ex.ones_like(self.operand.shape),)

    @property
    def moments(self) -> Moments:
        w, counts = self.args
        whole = Digamma(Total(counts)) * ex.ones_like(w.shape)
        return {Log(w): Digamma(counts) - whole, w: counts / Total(counts)}


class Categorical(Distribution):
    """categorical(z, w): the probability w[z] of a label."""

    name, mark, roles, letters = "categorical", "Cat", ("scalar", "value"), ("r",)
    kinds = ("label", "probabilities")

    def infer_shape(self) -> Shape:
        super().infer_shape()
        ex.require_index(self.operand, self.args[1].rows)
        return ex.SCALAR

    @property
    def definition(self) -> Expr:
        return ex.Entry(self.args[1], self.operand, ex.ONE)

    @property
    def log_density(self) -> Expr:
        return Log(self.definition)

    @property
    def outcomes(self) -> Expr:
        return self.args[1].rows


class Bernoulli(Distribution):
    """bernoulli(x, p): the probability of x, which is 0 or 1."""

    name, mark, roles, letters = "bernoulli", "Bern", ("scalar",) * 2, ("r",)
    kinds = ("binary", "fraction")

    @property
    def log_density(self) -> Expr:
        x, p = self.args
        return x * Log(p) + (1 - x) * Log(1 - p)

    @property
    def outcomes(self) -> Expr:
        return ex.TWO


class Poisson(Distribution):
    """poisson(n, rate)."""

    name, mark, roles, letters = "poisson", "Poi", ("scalar",) * 2, ("lambda",)
    kinds = ("count", "positive")

    @property
    def log_density(self) -> Expr:
        count, rate = self.args
        return count * Log(rate) - rate - LogGamma(count + 1)

    @property
    def moments(self) -> Moments:
        return {self.operand: self.args[1]}


class StudentT(Distribution):
    """student_t(x, mean, scale, nu). The scale is like a covariance, so a square for a scalar."""

    name, mark, roles = "student_t", "St", ("value", "value", "value", "scalar")
    kinds, letters = ("general", "general", "spd", "positive"), ("m", "S", "nu")

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        x, mean, *rest = map(ex.as_expr, arguments)
        return cls(x, ex.zero_like(x.shape) if mean is ex.ZERO else mean, *rest)

    def infer_shape(self) -> Shape:
        ex.MatMul(self.args[2], self.operand)  # the scale must fit the point
        return super().infer_shape()

    @property
    def log_density(self) -> Expr:
        x, mean, scale, freedom = self.args
        gap, half = x - mean, (freedom + x.rows) / 2
        distance = ex.mul(gap if gap.is_scalar else gap.T, _inverse(scale), gap)
        constant = LogGamma(half) - LogGamma(freedom / 2) - x.rows / 2 * Log(freedom * ex.Pi())
        return constant - log_size(scale) / 2 - half * Log(1 + distance / freedom)

    @property
    def moments(self) -> Moments:
        return {self.operand: self.args[1]}

    @property
    def demands(self) -> Moments:
        return {self.operand: self.args[3] - 1}
