"""Densities of any family: their logarithms, their statistics, and expectations under them."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.algebra.plates import NotConjugate
from gaussderiv.expressions import Expr
from gaussderiv.rules.linear_gaussian import Observation
from gaussderiv.rules.rule import Rule, rule


def spread(formula: Expr) -> Expr:
    """Tidy, with each number multiplied into its bracket."""
    return al.flattened(STRUCTURED.tidy(formula))


@rule("write-densities", reach="method")
def write_densities(expr: Expr, *variables: Expr) -> Expr:
    return spread(op.in_statistics(expr, *variables))


def linear_parts(
    formula: Expr, variable: Expr, statistics: Sequence[Expr]
) -> tuple[list[Expr], Expr]:
    """What multiplies each statistic, and the rest."""
    letters = {statistic: al.placeholder(statistic, k) for k, statistic in enumerate(statistics)}
    opened = ex.substitute(op.in_statistics(formula, variable), letters)
    groups: dict[Expr | None, list[Expr]] = {key: [ex.ZERO] for key in (*letters.values(), None)}
    for term in ex.terms_of(al.expand_in(opened, *letters.values())):
        held = [letter for letter in letters.values() if letter in term.free]
        if (
            ex.base_of(variable) in term.free
            or held[1:]
            or (held and al.degree(term, held[0]) != 1)
        ):
            shown = ex.substitute(term, {letter: s for s, letter in letters.items()})
            raise NotConjugate(shown, variable, f"linear in {' and '.join(map(str, statistics))}")
        groups[held[0] if held else None].append(term)
    weights = [
        al.coefficient(total, letter) if letter in (total := STRUCTURED.add(*groups[letter])).free
        else ex.zero_like(letter.shape)
        for letter in letters.values()
    ]  # fmt: skip
    return [*map(al.vectorised, weights)], STRUCTURED.add(*groups[None])


def paired(weight: Expr, statistic: Expr) -> Expr:
    if statistic.is_scalar:
        return weight * statistic
    if statistic.is_column:
        return weight.T @ statistic
    term = ex.split(weight)
    return term.scale * op.Trace(ex.mul(*term.chain, statistic))


@rule("outcomes", reach="method", presupposes_structure=True)
def over_outcomes(expr: Expr) -> Expr | None:
    match expr:
        case ex.Expectation(formula, op.Bernoulli() as density):
            x, p = density.args
            yes, no = (ex.substitute(formula, {x: value}) for value in (ex.ONE, ex.ZERO))
            return STRUCTURED.tidy(p * yes + (1 - p) * no)
        case ex.Expectation(formula, op.Categorical() as density):
            k = ex.fresh_index(*ex.nodes(expr), prefer=ex.Index("k"))
            term = ex.substitute(density.definition * formula, {density.operand: k})
            return ex.Sum(term, k, density.outcomes)
    return None


@rule("moments", reach="method", presupposes_structure=True)
def moments(expr: Expr) -> Expr | None:
    """A formula that is linear in the statistics has the value that it has at their means."""
    if not (isinstance(expr, ex.Expectation) and isinstance(expr.density, op.Distribution)):
        return None
    known, x = expr.density.moments, expr.variable
    letters = {statistic: al.placeholder(statistic, k) for k, statistic in enumerate(known)}
    opened = ex.substitute(op.in_statistics(expr.operand, x), letters)
    for term in ex.terms_of(al.expand_in(opened, *letters.values())):
        degrees = [al.degree(term, letter) for letter in letters.values()]
        if ex.base_of(x) in term.free or None in degrees or sum(filter(None, degrees)) > 1:
            shown = ex.substitute(term, {letter: s for s, letter in letters.items()})
            raise NotConjugate(shown, x, f"linear in {', '.join(map(str, known))}")
    return spread(ex.substitute(opened, {letters[s]: mean for s, mean in known.items()}))


def needs_of(expectation: ex.Expectation) -> list[ex.Condition]:
    """Where the density is proper, and the moments that are used are finite."""
    density = expectation.density
    if not isinstance(density, op.Distribution):
        return []
    letters = {
        statistic: al.placeholder(statistic, k) for k, statistic in enumerate(density.moments)
    }
    opened = ex.substitute(op.in_statistics(expectation.operand, expectation.variable), letters)
    return [
        ex.Condition("positive", STRUCTURED.tidy(formula))
        for statistic, formula in density.demands.items()
        if statistic is ex.ONE or letters[statistic] in opened.free
    ]


def _mean_of_quadratic(formula: Expr, density: op.Normal) -> Expr:
    x = density.operand
    if x not in ex.nodes(formula):
        return formula
    moving = [child for child in formula.args if x in ex.nodes(child)]
    if isinstance(formula, ex.Add) or (isinstance(formula, ex.Mul | ex.Sum) and len(moving) == 1):
        return formula.rebuild([_mean_of_quadratic(child, density) for child in formula.args])
    letter = al.placeholder(x, "x")
    plain, prior = ex.substitute(formula, {x: letter}), op.Normal(letter, *density.args[1:])
    at_mean = al.respell(STRUCTURED.tidy(ex.substitute(formula, {x: density.mean})), formula)
    if isinstance(plain, op.Log) and (seen := Observation.of(prior, plain.operand)):
        precision = op.in_statistics(ex.power(seen.seen.covariance, ex.MINUS_ONE))
        return at_mean - STRUCTURED.tidy(op.Trace(precision @ seen.spread) / 2)
    opened = op.in_statistics(plain, letter)
    degrees = {al.degree(term, letter) for term in ex.terms_of(al.expand_in(opened, letter))}
    if degrees <= {0, 1}:
        return at_mean
    if not (degrees <= {0, 1, 2} and formula.is_scalar):
        raise NotConjugate(formula, x, f"quadratic in {x}")
    precision = al.quadratic(opened, letter).precision
    return at_mean - STRUCTURED.tidy(op.Trace(precision @ density.covariance) / 2)


@rule("mean-of-quadratic", reach="method", presupposes_structure=True)
def mean_of_quadratic(expr: Expr) -> Expr | None:
    if isinstance(expr, ex.Expectation) and isinstance(expr.density, op.Normal):
        return _mean_of_quadratic(expr.operand, expr.density)
    return None


def rule_for(density: Expr) -> Rule:
    if isinstance(density, op.Normal):
        return mean_of_quadratic
    return over_outcomes if getattr(density, "outcomes", None) else moments
