"""What is known of a Gaussian that is seen through a linear map and noise, as lemmas to cite."""

from __future__ import annotations

from dataclasses import dataclass

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Chain, Rewritten
from gaussderiv.operators import language as fn
from gaussderiv.rules import gaussians
from gaussderiv.rules.rewriting import up_to
from gaussderiv.rules.rule import rule

_MODEL = "x, m: vector(n); y, b: vector(k); A: matrix(k, n); P: spd(n); R: spd(k)"
_PRIOR, _SEEN = "normal(x, m, P)", "normal(y, A @ x + b, R)"


@dataclass(frozen=True)
class Observation:
    """The density `seen`, whose mean minus its point is `slope` times the prior's variable + …."""

    prior: op.Normal
    seen: op.Normal
    slope: Expr

    @staticmethod
    def of(prior: op.Normal, seen: Expr) -> Observation | None:
        x = prior.operand
        if not isinstance(seen, op.Normal) or ex.depends(seen.covariance, x):
            return None
        gap = ex.unfold(seen.mean - seen.operand, lambda name: ex.depends(name, x))
        terms = [term for term in ex.terms_of(al.expand_in(gap, x)) if ex.depends(term, x)]
        if not terms or any(al.degree(term, x) != 1 for term in terms):
            return None
        return Observation(prior, seen, al.factor(al.matrix_of(STRUCTURED.add(*terms), x)))

    def at_mean(self, formula: Expr) -> Expr:
        x = self.prior.operand
        opened = ex.unfold(formula, lambda name: ex.depends(name, x))
        return al.respell(STRUCTURED.tidy(ex.substitute(opened, {x: self.prior.mean})), opened)

    @property
    def spread(self) -> Expr:
        """What the prior adds to the covariance."""
        return STRUCTURED.tidy(self.slope @ self.prior.covariance @ self.slope.T)

    @property
    def evidence(self) -> op.Normal:
        covariance = STRUCTURED.add(STRUCTURED.tidy(self.seen.covariance), self.spread)
        return op.Normal(*map(self.at_mean, self.seen.args[:2]), covariance)

    @property
    def residual(self) -> Expr:
        return STRUCTURED.subtract(self.evidence.operand, self.evidence.mean)


def split_off(density: Expr, variable: Expr) -> tuple[list[Expr], op.Normal, list[Expr]] | None:
    """The constant factors, the variable's own density, and the other factors."""
    opened = ex.unfold(density, lambda name: ex.is_positive(name) and ex.depends(name, variable))
    factors = ex.factors_of(ex.mul(opened))
    moving = [factor for factor in factors if ex.depends(factor, variable)]
    for own in moving:
        is_own = isinstance(own, op.Normal) and own.operand is variable
        if (
            is_own
            and isinstance(own, op.Normal)
            and not any(ex.depends(p, variable) for p in own.args[1:])
        ):
            moving.remove(own)
            return [f for f in factors if not ex.depends(f, variable)], own, moving
    return None


def observation_in(density: Expr, variable: Expr) -> Observation | None:
    parts = split_off(density, variable) if isinstance(variable, ex.Symbol) else None
    return Observation.of(parts[1], *parts[2]) if parts and len(parts[2]) == 1 else None


@rule("total-probability", f"integral({_PRIOR}, x) = 1", _MODEL, presupposes_structure=True)
def total_probability(node: Expr) -> Expr | None:
    parts = split_off(*node.args) if isinstance(node, ex.Integral) else None
    return ex.mul(*parts[0]) if parts and not parts[2] else None


@rule(
    "as-expectation", f"integral({_PRIOR} * x, x) = expect(x, {_PRIOR})", _MODEL,
    presupposes_structure=True,
)  # fmt: skip
def as_expectation(node: Expr) -> Expr | None:
    parts = split_off(*node.args) if isinstance(node, ex.Integral) else None
    return ex.Expectation(ex.mul(*parts[0], *parts[2]), parts[1]) if parts and parts[2] else None


@rule(
    "linear-marginal", f"integral({_PRIOR} * {_SEEN}, x) = normal(y, A @ m + b, R + A @ P @ A.T)",
    _MODEL, "PRML 2.115", presupposes_structure=True,
)  # fmt: skip
def linear_marginal(node: Expr) -> Expr | None:
    found = observation_in(*node.args) if isinstance(node, ex.Integral) else None
    parts = found and split_off(*node.args)
    return ex.mul(*parts[0], found.evidence) if found and parts else None


@rule("linear-posterior", reference="PRML 2.116", reach="method", presupposes_structure=True)
def linear_posterior(
    expr: Expr, variable: Expr, mean: str, covariance: str, gain: str = "", innovation: str = ""
) -> Rewritten | None:
    """In precisions; or, given names for them, with a gain and the observation's covariance."""
    if (found := observation_in(expr, variable)) is None:
        return None
    prior, slope, tidy = found.prior, found.slope, STRUCTURED.tidy
    if gain:
        total = ex.Named(innovation, found.evidence.covariance)
        weight = ex.Named(gain, tidy(prior.covariance @ slope.T @ fn.inv(total)))
        spread = ex.Named(covariance, tidy(prior.covariance - weight @ total @ weight.T))
        centre = prior.mean + weight @ found.residual
    else:
        pull = tidy(slope.T @ fn.inv(found.seen.covariance))
        spread = ex.Named(covariance, tidy(fn.inv(fn.inv(prior.covariance) + pull @ slope)))
        centre = prior.mean + spread @ pull @ found.residual
        if isinstance(ex.factors_of(slope)[-1], ex.Eye) and not ex.is_zero(prior.mean):
            # Two measurements of one thing stand alike.
            seen = STRUCTURED.add(*ex.terms_of(found.residual), tidy(slope @ prior.mean))
            centre = spread @ (fn.inv(prior.covariance) @ prior.mean + pull @ seen)
    posterior = op.Normal(variable, ex.Named(mean, al.respell(tidy(centre))), spread)
    return Rewritten(posterior, up_to("proportional", [variable]))


@rule("at-the-peak", reach="method", presupposes_structure=True)
def at_the_peak(expr: Expr, posterior: Chain) -> Expr | None:
    """What is proportional to a Gaussian has its height at the mean times the Gaussian's width."""
    gaussian, (density, variable) = posterior.result, expr.args
    if not (isinstance(gaussian, op.Normal) and (posterior.start, gaussian.operand) == expr.args):
        return None
    height = ex.unfold(density, lambda name: ex.depends(name, variable))
    width = (2 * fn.pi) ** (variable.rows / 2) * op.Det(gaussian.covariance) ** ex.HALF
    return ex.mul(width, gaussians.density(ex.substitute(height, {variable: gaussian.mean})))


@rule(
    "expected-log-density",
    f"expect(log({_SEEN}), {_PRIOR}) = log(normal(y, A @ m + b, R)) - tr(inv(R) @ A @ P @ A.T) / 2",
    _MODEL, presupposes_structure=True,
)  # fmt: skip
def expected_log_density(node: Expr) -> Expr | None:
    match node:
        case ex.Expectation(op.Log(seen), op.Normal() as prior) if found := Observation.of(
            prior, seen
        ):
            noise = found.seen.covariance
            at_mean = op.Normal(*found.evidence.args[:2], noise)
            height: Expr = op.Log(at_mean)
            if ex.is_zero(found.residual):
                height = STRUCTURED.tidy(gaussians.log_density(height))
            return height - STRUCTURED.tidy(op.Trace(fn.inv(noise) @ found.spread) / 2)
    return None


@rule("regroup", reach="method")
def regroup(expr: Expr, *densities: op.Normal) -> Expr | None:
    """A formula that is linear in the variables, by their deviations from their means."""
    letters = {al.placeholder(d.operand, k): d for k, d in enumerate(densities)}
    opened = ex.unfold(expr, lambda name: any(ex.depends(name, d.operand) for d in densities))
    centred = ex.substitute(opened, {d.operand: u + d.mean for u, d in letters.items()})
    terms = ex.terms_of(al.expand_in(centred, *letters))
    degrees = [[d for u in letters if (d := al.degree(term, u)) != 0] for term in terms]
    if any(found not in ([], [1]) for found in degrees):
        return None
    zero = ex.zero_like(expr.shape)
    parts = [al.simplify(STRUCTURED.add(zero, *[t for t in terms if t.free.isdisjoint(letters)]))]
    for u, density in letters.items():
        own = STRUCTURED.add(zero, *[t for t in terms if u in t.free])
        deviation = STRUCTURED.tidy(density.operand - density.mean)
        slope = al.respell(al.factor(al.matrix_of(own, u)))
        parts.append(al.respell(STRUCTURED.mul(slope, deviation), op.Total(deviation)))
    first, *others = [part for part in parts if not ex.is_zero(part)] or [zero]
    lead = [first] if first is not parts[0] and others else ex.terms_of(first)
    return ex.Add(*lead, *others) if others else first  # no bracket is opened
