"""Completes the square, and recognises the Gaussian."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED, Quadratic, natural_centres, quadratic
from gaussderiv.algebra.commutative import has_fraction_over_sum, length_of
from gaussderiv.checker import judge
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Stuck
from gaussderiv.explaining import to_notebook, to_terminal
from gaussderiv.expressions import Condition, Expr, Operand
from gaussderiv.kernel import Line, attainable
from gaussderiv.methods import lemmas
from gaussderiv.methods.naming import parameter_names, unused_name
from gaussderiv.methods.opening import written_out
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    blocks,
    gaussians,
    linear_gaussian,
    results,
    rewriting,
    updates,
)
from gaussderiv.rules.rewriting import nonzero_sum, varying
from gaussderiv.syntax import Scope


@dataclass(frozen=True, repr=False)
class Gaussian:
    """A Gaussian that was recognised. `density` ends in it; the others derive its parameters."""

    density: Derivation
    covariance: Derivation
    mean: Derivation

    def __iter__(self) -> Iterator[Derivation]:
        return iter((self.density, self.covariance, self.mean))

    def __repr__(self) -> str:
        return to_terminal(*self)

    def _repr_latex_(self) -> str:
        return to_notebook(*self)


def _in_blocks(chain: Derivation, variable: ex.Block, precision: str) -> Derivation:
    """Names the inverse that has the split size, partitions, and multiplies the blocks out."""
    splits = Scope.of(variable).splits
    inverses = [node for node in ex.visible(ex.Inverse, chain.result) if node.rows in splits]
    for inverse in inverses:
        name = ex.Named(unused_name(precision, chain.result), inverse)
        chain = chain.amended(chain.line.within(Line(inverse).by(results.name, name)))
    chain = chain.by(blocks.partition, splits)
    line = chain.line
    while (further := line.by(blocks.multiply_blocks)) is not line:
        line = further
    return chain.then(line.by(rewriting.flatten))


def collected(
    formula: Expr, variable: Expr, variables: Sequence[Expr], about: Expr | None, precision: str
) -> tuple[Derivation, Quadratic]:
    """Leads to −½ uᵀPu + uᵀh, plus what depends on the other `variables`."""
    line = written_out(formula, [variable, *variables]).by(rewriting.drop_constants, variables)
    chain = derive(formula).then(line)
    outside_blocks = ex.nodes(chain.result, enter=lambda node: not isinstance(node, ex.Block))
    if isinstance(variable, ex.Block) and variable.operand in outside_blocks:
        chain = _in_blocks(chain, variable, precision)
    form = quadratic(chain.result, variable, about)
    line = chain.line.by(gaussians.expand_about, form).by(rewriting.drop_constants, variables)
    old, new = (
        (STRUCTURED.key(STRUCTURED.tidy(f)), _length(f)) for f in (line.start, line.formula)
    )
    chain = chain if old == new else chain.then(line)
    rest = nonzero_sum(varying(ex.terms_of(form.constant), variables))
    form = replace(form, slope=al.respell(al.factor(form.slope), formula), constant=rest)
    line = chain.line.by(gaussians.collect_powers, form)
    return chain.then(line) if _length(line.formula) < _length(line.start) else chain, form


def with_short_precision(form: Quadratic, beside: Expr) -> Quadratic:
    """A number that is a sum of fractions would be nested in others, so it gets a name."""
    term = ex.split(form.precision)
    is_number = all(isinstance(factor, ex.Eye) for factor in term.chain)
    if not (is_number and has_fraction_over_sum(term.scale) and isinstance(term.scale, ex.Add)):
        return form
    name = ex.Named(unused_name("lambda", beside), term.scale)
    return replace(form, precision=ex.mul(name, *term.chain))


def _length(total: Expr) -> int:
    return len(ex.terms_of(total))


def complete_square(
    formula: Operand, variable: Expr, about: Operand | None = None, exact: bool = False,
    names: Sequence[Expr] = (),
) -> Derivation:  # fmt: skip
    """Derives −½ (x − m)ᵀ P (x − m) + const, or with `exact` the constant too.

    With `about`, the formula is first expanded in x − about. The result may use the `names`.
    """
    expr, variable = fn.require_occurs(formula, variable)
    centre = None if about is None else ex.as_expr(about)
    variables = [] if exact else [variable]
    chain, form = collected(expr, variable, variables, centre, "Lambda")
    chain = chain.by(gaussians.complete_square, form, variables)
    return chain.by(_shorten_both, *names) if names else chain


@rewriting.simplify.also
def _shorten_both(expr: Expr, *names: ex.Named) -> Expr:
    """The square stays a square."""
    square, *rest = ex.terms_of(expr)
    parts = [al.fold(square, names), al.simplify(nonzero_sum(rest), *names)]
    return nonzero_sum(map(al.respell, parts))


def centred_exactly(exponent: Expr, variable: Expr) -> Expr | None:
    """A centre about which there is no linear term, if the exponent shows one."""
    for centre in natural_centres(exponent, variable):
        with contextlib.suppress(Stuck):
            if ex.is_zero(quadratic(exponent, variable, centre).slope):
                return centre
    return None


def _is_density(expr: Expr) -> bool:
    if isinstance(expr, ex.Named | ex.Mul):
        return all(map(_is_density, expr.args))
    return isinstance(expr, op.Normal | ex.Num)


def require_positive(density: Expr) -> None:
    if not (density.is_scalar and ex.is_positive(density)):
        raise InputError(f"{density} is not known to be a positive scalar, so it is no density")


def require_whole_space(variable: Expr) -> None:
    is_bounded = ex.structure_of(variable) in ("label", *ex.ENTRY_STRUCTURES)
    if ex.is_positive(variable) or is_bounded:
        kind = "positive" if ex.is_positive(variable) else f"a {ex.structure_of(variable)}"
        raise Stuck(f"{variable} is {kind}, and a Gaussian ranges over the whole space")


def definiteness(form: Quadratic, density: Expr) -> tuple[Condition, ...]:
    """What the precision needs, unless a density of the variable is among the factors."""
    require_whole_space(form.variable)
    normals = [node for node in ex.nodes(density) if isinstance(node, op.Normal)]
    is_proper = any(
        own in (form.variable, ex.base_of(form.variable)) and not ex.depends(other, form.variable)
        for normal in normals
        for own, other in (normal.args[:2], normal.args[1::-1])
    )
    if _is_density(density) and is_proper and all(ex.is_definite(n.covariance) for n in normals):
        return tuple(Condition("definite", n.covariance, is_covariance=True) for n in normals)
    shown = (spell(form.precision) for spell in (ex.as_expr, al.simplify))
    if not (_is_density(density) or any(map(ex.is_semidefinite, shown))):
        raise Stuck(
            f"the integral over {form.variable} diverges unless the precision {form.precision} is "
            "positive definite, which the declarations do not show"
        )
    return attainable([Condition("definite", form.precision)])


def recognised(
    chain: Derivation, exponent: Expr, variable: Expr, source: Expr,
    mean: str, covariance: str, precision: str, about: Expr | None,
    may_be_normalised: bool = False,
) -> Gaussian:  # fmt: skip
    """Goes on from a chain whose last line is proportional to exp(exponent)."""
    centre = (
        centred_exactly(written_out(exponent, [variable]).formula, variable)
        if about is None
        else about
    )
    square, form = collected(exponent, variable, [variable], centre, precision)
    chain = chain.needing(*definiteness(form, source))
    spread = ex.Named(
        unused_name(covariance, square.result, source), STRUCTURED.inverse(form.precision)
    )
    shift = ex.mul(spread, form.slope)
    shifted = [part for part in (form.centre, shift) if not ex.is_zero(STRUCTURED.tidy(part))]
    middle = ex.Named(unused_name(mean, square.result, source), ex.add(*shifted or [form.centre]))
    gaussian = op.Normal(variable, middle, spread)
    earlier = (*chain.preliminaries, square.by(gaussians.square_in_parameters, form, gaussian))
    chain = replace(chain, preliminaries=earlier)
    line = chain.line.by(gaussians.recognise, gaussian, *earlier)
    if may_be_normalised and judge(ex.Claim(line.start, gaussian), 1).holds:
        line = chain.line.by(gaussians.normalised, gaussian, *earlier)
    chain = chain.then(line)
    parameters = _covariance(spread), _mean(middle, spread, square.start)
    return Gaussian(chain, *(each.needing(*chain.demands) for each in parameters))


def _mean(mean: ex.Named, covariance: ex.Named, original: Expr) -> Derivation:
    chain = derive(mean).by(rewriting.definition)
    opened = chain.line.by(rewriting.unfold, lambda name: name is covariance)
    line = opened.by(rewriting.shorten, opened.formula, original)
    return (
        chain.then(line) if opened.reasons and line.formula.weight <= line.start.weight else chain
    )


def _covariance(covariance: ex.Named) -> Derivation:
    chain = derive(covariance).by(rewriting.definition)
    line = chain.line.by(updates.woodbury)
    return (
        chain.then(line).simplify() if line.formula.weight < line.start.weight else _shorter(chain)
    )


def _shorter(chain: Derivation) -> Derivation:
    other = chain.simplify()
    return other if length_of(other.result) < length_of(chain.result) - 1 else chain


def with_parameters(chain: Derivation) -> Gaussian:
    """For a chain that ends in a Gaussian whose parameters have names."""
    _, mean, covariance = ex.factors_of(chain.result)[-1].args
    passing = [density.covariance for density in ex.visible(op.Normal, chain.start)]
    parameters = (
        lemmas.definition_of(name, passing).needing(*chain.demands) for name in (covariance, mean)
    )
    return Gaussian(chain, *parameters)


def condition(
    density: Operand, variable: Expr, mean: str = "m", covariance: str = "S",
    precision: str = "Lambda", about: Operand | None = None, cite: bool = False,
    gain: str = "", innovation: str = "C",
) -> Gaussian:  # fmt: skip
    """The Gaussian in `variable` that a joint density or a product of them is proportional to.

    `mean` and `covariance` name its parameters. `precision` names the inverse covariance of a
    density that has to be partitioned. With `cite`, the linear-Gaussian result is used and not
    derived. So it is with `gain`, which asks for that form and names the gain; `innovation` then
    names the observation's covariance.
    """
    expr, variable = fn.require_occurs(density, variable)
    require_positive(expr)
    mean, covariance = parameter_names(expr, variable, mean, covariance)
    if cite or gain:
        require_whole_space(variable)
        names = [name and unused_name(name, expr) for name in (gain, innovation)]
        line = Line(expr).by(linear_gaussian.linear_posterior, variable, mean, covariance, *names)
        return with_parameters(lemmas.cited(lemmas.require_observation(line, variable)))
    centre = None if about is None else ex.as_expr(about)
    return recognised(
        derive(expr), fn.log(expr), variable, expr, mean, covariance, precision, centre
    )
