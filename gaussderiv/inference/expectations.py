"""Expectations under a posterior, one variable at a time. Each is derived once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.plates import Plated, total_of
from gaussderiv.derivation import Derivation, derive
from gaussderiv.expressions import Expr
from gaussderiv.inference.chains import LabelChain
from gaussderiv.rules import statistics


class Law(Protocol):
    def densities_in(self, formula: Expr) -> list[Expr]:
        """Of the members that the formula holds, each before those that it depends on."""


class Averager:
    def __init__(self) -> None:
        self.derivations: dict[Expr, Derivation] = {}
        self.used: list[Derivation] = []

    def taken(self) -> list[Derivation]:
        """Those that were used since the last call."""
        used, self.used = self.used, []
        return [*dict.fromkeys(used)]

    def _under(self, formula: Expr, density: Expr) -> Expr:
        if density.operand not in ex.nodes(formula):
            return formula
        start = ex.Expectation(formula, density)
        if start not in self.derivations:
            chain = derive(start).needing(*statistics.needs_of(start))
            self.derivations[start] = chain.by(statistics.rule_for(density))
        self.used.append(self.derivations[start])
        return self.derivations[start].result

    def mean(self, formula: Expr, laws: Sequence[Law]) -> Expr:
        """Labels go last, so that what they pick is still one member."""
        for of_labels in (False, True):
            for law in laws:
                for density in law.densities_in(formula) if _is_of_labels(law) == of_labels else ():
                    formula = self._under(formula, density)
        return formula

    def total(self, terms: Sequence[Plated], laws: Sequence[Law]) -> Expr:
        return total_of([Plated(self.mean(t.body, laws), t.ranges).total for t in terms])


def _is_of_labels(law: Law) -> bool:
    return isinstance(law, LabelChain) or isinstance(getattr(law, "density", None), op.Categorical)


def own_mean(density: Expr) -> tuple[Expr, tuple[ex.Condition, ...]]:
    """For a label, its probabilities."""
    if isinstance(density, op.Normal | op.Categorical | op.Bernoulli):
        return density.args[1], ()
    chain = derive(ex.Expectation(density.operand, density))
    assert isinstance(chain.start, ex.Expectation)
    return chain.by(statistics.moments).result, tuple(statistics.needs_of(chain.start))
