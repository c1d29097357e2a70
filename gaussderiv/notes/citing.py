"""Replaces a long derivation by one line, where it is a special case of an earlier one."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.checker import judge
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Refuted, Stuck, Unchecked
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Premise
from gaussderiv.methods import condition, marginal
from gaussderiv.methods.proving import without_evident_conditions
from gaussderiv.methods.squares import with_parameters
from gaussderiv.rules import results, rewriting
from gaussderiv.rules.linear_gaussian import observation_in

Shown = tuple[Derivation, ...]  # one chain, or the three of a Gaussian
_WORTH_CITING = 3  # steps


def essence(chain: Derivation) -> object:
    """The same for chains that show the same, whatever they name and however they get there."""
    claim = chain.claim
    moved = {n.variable for n in ex.nodes(*claim.formulas) if isinstance(n, ex.OfVariable)}
    if any(isinstance(variable, ex.Named) for variable in moved) or not chain.steps:
        return claim
    sides = (STRUCTURED.tidy(ex.unfold(side)) for side in (claim.left, claim.right))
    return *map(STRUCTURED.key, sides), claim.relation, isinstance(claim.right, ex.Named)


def _parameters(old: Shown, new: Shown, values: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """The new Gaussian's names, for the old one's results at the new values."""
    own = [*ex.nodes(old[0].start), old[1].start]
    for earlier, later in zip(old[1:], new[1:], strict=True):
        value = ex.substitute(ex.unfold(earlier.result, lambda name: name not in own), values)
        values = values | {earlier.start: ex.Named(later.start.name, STRUCTURED.tidy(value))}
    return values


def _special_case(old: Shown, new: Shown) -> Shown | None:
    known, wanted = old[0].claim, new[0].claim
    pairs = [
        (known.left, wanted.left),
        *([(known.right.operand, wanted.right.operand)] if new[1:] else []),
    ]
    values = al.matched(*pairs) or {}
    is_same = all(symbol is value for symbol, value in values.items())
    if is_same or known.given or wanted.given or known.relation.kind != wanted.relation.kind:
        return None
    values = ex.with_sizes(values)
    premise = Premise(old[0], tuple((_parameters(old, new, values) if new[1:] else values).items()))
    chain = derive(results.specialised(known.left, premise))
    line = chain.line.by(results.instance, premise, "")
    if new[1:]:
        return tuple(with_parameters(without_evident_conditions(chain.then(line))))
    own = ex.nodes(wanted.left)
    line = line.by(rewriting.unfold, lambda name: name not in own).hushing(rewriting.definition)
    chain = chain.then(line.by(rewriting.cancel).by(rewriting.respell, wanted.right))
    is_worked_out = isinstance(wanted.left, ex.OfVariable | ex.Expectation)
    if is_worked_out and essence(chain) != essence(new[0]):
        chain = chain.by(rewriting.shorten, wanted.left, wanted.right)
    return (chain,) if essence(chain) == essence(new[0]) else None


def _by_lemma(shown: Shown) -> Shown:
    """A Gaussian again, from what is known of a linear observation."""
    left, gaussian = shown[0].start, shown[0].result
    mean, covariance = (parameter.name for parameter in gaussian.args[1:])
    if isinstance(left, ex.Integral):
        found = marginal(left.operand, gaussian.operand, left.variable, mean, covariance, cite=True)
    else:
        found = condition(left, gaussian.operand, mean, covariance, cite=True)
    return tuple(found)


def _same_lemma(old: Shown, new: Shown) -> Shown | None:
    """Once a note has derived a linear-Gaussian result, the like of it is known."""
    if not new[1:] or _joint(old[0]) is _joint(new[0]):
        return None
    return _by_lemma(new) if any(map(_is_of_observation, old[0].walk())) else None


def _joint(chain: Derivation) -> Expr:
    return chain.start.operand if isinstance(chain.start, ex.Integral) else chain.start


def _is_of_observation(chain: Derivation) -> bool:
    variable = (
        chain.start.variable
        if isinstance(chain.start, ex.Integral)
        else chain.result.args[0]
        if isinstance(chain.result, op.Normal)
        else None
    )
    return bool(variable and observation_in(_joint(chain), variable))


def in_gain_form(shown: Shown, held: Sequence[ex.Named]) -> Shown:
    """A posterior in the form that has a gain, where the author has defined that gain."""
    joint, gaussian = shown[0].start, shown[0].result
    found = observation_in(joint, gaussian.operand) if shown[1:] else None
    if not found or {*held} & {*ex.nodes(joint)} == {*held}:
        return shown
    spread = found.evidence.covariance
    gain = found.prior.covariance @ found.slope.T @ spread**-1

    def name_of(value: Expr) -> str:
        alike = (name for name in held if name.shape == value.shape and name.free == value.free)
        return next((name.name for name in alike if judge(ex.Claim(name, value), 2).holds), "")

    if not (letter := name_of(gain)) or letter in {
        n.name for n in ex.visible(ex.Named, shown[1].result)
    }:
        return shown
    mean, covariance = (parameter.name for parameter in gaussian.args[1:])
    names = {"gain": letter, "innovation": name_of(spread) or "C"}
    return tuple(condition(joint, gaussian.operand, mean, covariance, **names))  # type: ignore[arg-type]


def by_earlier_result(new: Shown, earlier: Iterable[Shown]) -> Shown:
    """It ends in the same result, or for a Gaussian in equal parameters of the same names."""
    if sum(len(chain.steps) for chain in new[0].walk()) >= _WORTH_CITING:
        alike = [old for old in earlier if len(old) == len(new)]
        for way, old in itertools.product((_special_case, _same_lemma), alike):
            # A value may fit a symbol's place and still break the result, as a general matrix may.
            with contextlib.suppress(InputError, Stuck, Refuted, Unchecked):
                if found := way(old, new):
                    return found
    return new
