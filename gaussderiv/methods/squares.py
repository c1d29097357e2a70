"""Completes the square, and recognises the Gaussian."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation, derive, unproved
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Condition, Expr, Operand
from gaussderiv.expressions import language as fn
from gaussderiv.methods.naming import unused_name
from gaussderiv.methods.partitions import partitioned
from gaussderiv.methods.quadratics import Quadratic, natural_centres, quadratic, written_out
from gaussderiv.rules import (
    applied,
    blocks,
    gaussians,
    rewriting,
    updates,
)
from gaussderiv.syntax import Scope


@dataclass(frozen=True)
class Gaussian:
    """A Gaussian that was recognised. `density` ends in it; the others derive its parameters."""

    density: Derivation
    covariance: Derivation
    mean: Derivation

    def __iter__(self) -> Iterator[Derivation]:
        return iter((self.density, self.covariance, self.mean))


def up_to(kind: Literal["constant", "proportional"], variables: Sequence[Expr]) -> ex.Relation:
    return ex.Relation(kind, tuple(variables)) if variables else ex.EQUAL


def varying(parts: Iterable[Expr], variables: Sequence[Expr]) -> list[Expr]:
    """The terms or factors that are not constant. With no variables, nothing is dropped."""
    return [p for p in parts if not variables or any(ex.depends(p, v) for v in variables)]


def _sum(terms: Iterable[Expr]) -> Expr:
    return ex.add(*[term for term in terms if not al.is_zero(term)] or [ex.ZERO])


def _in_blocks(chain: Derivation, variable: ex.Block, precision: str) -> Derivation:
    """Names the inverse that has the split size, partitions, and multiplies the blocks out."""
    splits = Scope.of(variable).splits
    inverses = [node for node in ex.visible(ex.Inverse, chain.result) if node.rows in splits]
    for inverse in inverses:
        name = ex.Named(unused_name(precision, chain.result), inverse)
        chain = chain.amend(ex.substitute(chain.result, {inverse: name}), rewriting.name)
    line = partitioned(chain.result, splits)
    chain = chain.then(line, blocks.partition)
    while (further := applied(blocks.multiply_blocks, line)) is not line:
        line = further
    return chain.then(al.flattened(line), blocks.multiply_blocks)


def collected(
    formula: Expr, variable: Expr, variables: Sequence[Expr], about: Expr | None, precision: str
) -> tuple[Derivation, Quadratic]:
    """Leads to −½ uᵀPu + uᵀh, plus what depends on the other `variables`."""
    relation = up_to("constant", variables)
    plain, rules = written_out(formula, [variable, *variables])
    kept = _sum(varying(ex.terms_of(plain), variables))
    dropped = [rewriting.drop_constants] if kept is not plain else []
    chain = derive(formula).then(kept, *rules, *dropped, relation=relation if dropped else ex.EQUAL)
    outside_blocks = ex.nodes(kept, enter=lambda node: not isinstance(node, ex.Block))
    if isinstance(variable, ex.Block) and variable.operand in outside_blocks:
        chain = _in_blocks(chain, variable, precision)
    form = quadratic(chain.result, variable, about)
    terms = varying(form.terms, variables)
    dropped = [rewriting.drop_constants] if len(terms) < len(form.terms) else []
    if STRUCTURED.key(STRUCTURED.tidy(_sum(terms))) is not STRUCTURED.key(
        STRUCTURED.tidy(chain.result)
    ) or len(terms) != len(ex.terms_of(chain.result)):
        chain = chain.then(
            _sum(terms), rewriting.expand, *dropped, relation=relation if dropped else ex.EQUAL
        )
    rest = _sum(varying(ex.terms_of(form.constant), variables))
    form = replace(form, slope=al.respell(al.factor(form.slope), formula), constant=rest)
    u = form.deviation
    linear = STRUCTURED.mul(STRUCTURED.transposed(u), form.slope)
    line = _sum([gaussians.half_square(u, form.precision), linear, rest])
    if len(ex.terms_of(line)) < len(ex.terms_of(chain.result)):
        chain = chain.then(line, rewriting.collect_powers)
    return chain, form


def complete_square(
    formula: Operand, variable: Expr, about: Operand | None = None, exact: bool = False
) -> Derivation:
    """Derives −½ (x − m)ᵀ P (x − m) + const, or with `exact` the constant too.

    With `about`, the formula is first expanded in x − about.
    """
    expr, variable = fn.require_occurs(formula, variable)
    centre = None if about is None else ex.as_expr(about)
    return completed(expr, variable, [] if exact else [variable], centre)[0]


def completed(
    formula: Expr,
    variable: Expr,
    variables: Sequence[Expr],
    about: Expr | None,
    precision: str = "Lambda",
    peak: str = "",
) -> tuple[Derivation, Quadratic, Expr, Expr]:
    """The chain, the quadratic form, the square, and the rest. `peak` names the square's centre."""
    chain, form = collected(formula, variable, variables, about, precision)
    shift = STRUCTURED.mul(STRUCTURED.inverse(form.precision), STRUCTURED.tidy(form.slope))
    deviation = STRUCTURED.subtract(form.deviation, shift)
    if peak and not al.is_zero(shift):
        deviation = variable - ex.Named(
            unused_name(peak, formula), al.respell(STRUCTURED.add(form.centre, shift), shift)
        )
    square = gaussians.half_square(deviation, form.precision)
    gain = STRUCTURED.mul(ex.HALF, STRUCTURED.transposed(STRUCTURED.tidy(form.slope)), shift)
    rest = _sum(varying([*ex.terms_of(form.constant), gain], variables))
    relation = (
        ex.EQUAL if al.is_zero(gain) or gain in ex.terms_of(rest) else up_to("constant", variables)
    )
    return (
        chain.then(_sum([square, rest]), gaussians.complete_square, relation=relation),
        form,
        square,
        rest,
    )


def _centred_exactly(exponent: Expr, variable: Expr) -> Expr | None:
    """A centre about which there is no linear term, if the exponent shows one."""
    for centre in natural_centres(exponent, variable):
        with contextlib.suppress(Stuck):
            if al.is_zero(quadratic(exponent, variable, centre).slope):
                return centre
    return None


def _is_density(expr: Expr) -> bool:
    if isinstance(expr, ex.Named | ex.Mul):
        return all(map(_is_density, expr.args))
    return isinstance(expr, ex.Normal | ex.Num)


def require_positive(density: Expr) -> None:
    if not (density.is_scalar and al.is_positive(density)):
        raise InputError(f"{density} is not known to be a positive scalar, so it is no density")


def require_whole_space(variable: Expr) -> None:
    if al.is_positive(variable):
        raise Stuck(f"{variable} is positive, and a Gaussian ranges over the whole space")


def definiteness(form: Quadratic, density: Expr) -> tuple[Condition, ...]:
    """What the precision needs, unless a density of the variable is among the factors."""
    require_whole_space(form.variable)
    normals = [node for node in ex.nodes(density) if isinstance(node, ex.Normal)]
    is_proper = any({form.variable, ex.base_of(form.variable)} & {*n.args[:2]} for n in normals)
    if _is_density(density) and is_proper and all(al.is_definite(n.covariance) for n in normals):
        return ()
    if not (_is_density(density) or al.is_semidefinite(form.precision)):
        raise Stuck(f"the precision {form.precision} is not known to be positive definite")
    return unproved([Condition("definite", form.precision)])


def recognised(
    chain: Derivation, exponent: Expr, variable: Expr, source: Expr,
    mean: str, covariance: str, precision: str, about: Expr | None,
) -> Gaussian:  # fmt: skip
    """Goes on from a chain whose last line is proportional to exp(exponent)."""
    centre = (
        _centred_exactly(written_out(exponent, [variable])[0], variable) if about is None else about
    )
    square, form = collected(exponent, variable, [variable], centre, precision)
    chain = replace(chain, conditions=(*chain.conditions, *definiteness(form, source)))
    spread = ex.Named(
        unused_name(covariance, square.result, source), STRUCTURED.inverse(form.precision)
    )
    shift = ex.mul(spread, form.slope)
    shifted = [part for part in (form.centre, shift) if not al.is_zero(STRUCTURED.tidy(part))]
    middle = ex.Named(unused_name(mean, square.result, source), ex.add(*shifted or [form.centre]))
    line = gaussians.half_square(variable - middle, fn.inv(spread))
    is_exact = al.is_zero(form.slope)
    square = square.then(
        line,
        rewriting.name if is_exact else gaussians.complete_square,
        relation=ex.EQUAL if is_exact else up_to("constant", [variable]),
    )
    chain = replace(chain, preliminaries=(*chain.preliminaries, square)).then(
        ex.Normal(variable, middle, spread),
        gaussians.recognise,
        support=[*chain.preliminaries, square],
        relation=up_to("proportional", [variable]),
    )
    parameters = _covariance(spread), _mean(middle, spread, square.start)
    return Gaussian(chain, *(replace(each, conditions=chain.conditions) for each in parameters))


def _mean(mean: ex.Named, covariance: ex.Named, original: Expr) -> Derivation:
    chain = derive(mean).then(mean.operand, rewriting.definition)
    opened = ex.unfold(mean.operand, lambda name: name is covariance)
    shorter = al.simplify(opened, opened, original)
    if shorter.weight > mean.operand.weight or opened is mean.operand:
        return chain
    return chain.then(shorter, rewriting.definition, rewriting.simplify)


def _covariance(covariance: ex.Named) -> Derivation:
    chain = derive(covariance).then(covariance.operand, rewriting.definition)
    other = applied(updates.woodbury, covariance.operand)
    return (
        chain.then(other, updates.woodbury).simplify()
        if other.weight < covariance.operand.weight
        else chain
    )


def condition(
    density: Operand, variable: Expr, mean: str = "m", covariance: str = "S",
    precision: str = "Lambda", about: Operand | None = None,
) -> Gaussian:  # fmt: skip
    """The Gaussian in `variable` that a joint density or a product of them is proportional to.

    `mean` and `covariance` name its parameters. `precision` names the inverse covariance of a
    density that has to be partitioned.
    """
    expr, variable = fn.require_occurs(density, variable)
    require_positive(expr)
    centre = None if about is None else ex.as_expr(about)
    return recognised(
        derive(expr), fn.log(expr), variable, expr, mean, covariance, precision, centre
    )
