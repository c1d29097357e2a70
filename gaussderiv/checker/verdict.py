"""Gives a claim its verdict."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv.checker.comparison import bits_for, compare
from gaussderiv.checker.counterexample import Counterexample, find_counterexample
from gaussderiv.checker.functions import with_integrable_functions
from gaussderiv.checker.kinks import is_analytic, signs_matter, switches
from gaussderiv.checker.outcomes import at_each_outcome, is_discrete
from gaussderiv.checker.ranks import at_lower_ranks, sparse_trials
from gaussderiv.checker.roots import beside_roots
from gaussderiv.checker.sampling import Trial
from gaussderiv.checker.trials import at_size, fitting, in_order, size_names, trials
from gaussderiv.checker.values import CannotEvaluate
from gaussderiv.expressions import Claim, Expr

POINTS = 8
_POINTS_WITH_KINKS = 32
_MOST_TRIALS = 300
_FEW_TRIALS = 6  # where each is dear, as at large sizes


@dataclass(frozen=True)
class Verdict:
    """`note` says why a claim is unchecked, or limits one that holds."""

    status: Literal["holds", "refuted", "unchecked"]
    points: int = 0
    note: str = ""
    witness: tuple[Claim, Trial] | None = field(default=None, repr=False)

    @property
    def holds(self) -> bool:
        return self.status == "holds"

    @property
    def counterexample(self) -> Counterexample | None:
        return find_counterexample(*self.witness) if self.witness else None


def judge(
    claim: Claim, points: int = POINTS, structures: Mapping[Expr, str] | None = None
) -> Verdict:
    """Tests the claim at seeded random points. `structures` replaces declared structure."""
    claim = with_integrable_functions(claim)
    names, structures = size_names(claim, shrink=True), structures or {}
    is_thorough = points >= POINTS
    has_kinks = any(map(signs_matter, claim.formulas)) or (
        is_thorough
        and bool(switches(*claim.formulas) or any(map(is_discrete, ex.symbols_in(*claim.formulas))))
    )
    needed = _POINTS_WITH_KINKS if has_kinks and points > 2 else points
    verdict = _judge(claim, fitting(trials(claim, names, structures, _MOST_TRIALS), claim), needed)
    if any(isinstance(size, ex.Num) for size in names):
        # The stand-ins may have been defined only in another order than that of the real sizes.
        ordered = (in_order(t, claim) for t in trials(claim, names, structures, _FEW_TRIALS))
        if not (verdict.holds and _judge(claim, ordered, 2).holds):
            named = size_names(claim, shrink=False)
            small, *others = trials(claim, named, structures, _FEW_TRIALS)
            beyond = 1 + max(int(size.value) for size in names if isinstance(size, ex.Num))
            verdict = _judge(claim, [small, at_size(small, named, beyond), *others], 2)
            lower = _in_special_cases(claim, [small]) if verdict.holds and is_thorough else None
            return lower or verdict
    if not (verdict.holds and is_thorough):
        return verdict
    starts = list(trials(claim, names, structures, 2))
    equal = [at_size(starts[0], names, 3)] if len(names) > 1 else []
    special = itertools.chain(
        equal,
        beside_roots(switches(*claim.formulas), starts),
        _skewed(claim, names, structures),
        sparse_trials(claim, starts[0], names),
    )
    if witness := _refuting(claim, special):
        return Verdict("refuted", witness=(claim, witness))
    if refutation := _in_special_cases(claim, list(trials(claim, names, structures, _FEW_TRIALS))):
        return refutation
    if names and _refuting(claim, [at_size(starts[0], names, 1)]):
        notes = filter(None, [verdict.note, "it holds for sizes from 2, and fails at size 1"])
        return replace(verdict, note="; ".join(notes))
    return verdict


def _skewed(
    claim: Claim, names: Mapping[Expr, int], structures: Mapping[Expr, str]
) -> Iterator[Trial]:
    """Small definite matrices that are nearly singular, whose products take rare signs."""
    symbols = ex.symbols_in(*switches(*claim.formulas))
    if sum(ex.structure_of(symbol) == "spd" for symbol in symbols) > 1:
        for trial in trials(claim, names, structures, _POINTS_WITH_KINKS):
            yield replace(at_size(trial, names, 2), is_skewed=True)


def _in_special_cases(claim: Claim, candidates: Sequence[Trial]) -> Verdict | None:
    cases = [(case, candidates) for case in at_lower_ranks(claim)]
    for case, own in [*cases, *((case, candidates[:2]) for case in at_each_outcome(claim))]:
        if witness := _refuting(case, (replace(t, given=case.given) for t in own)):
            return Verdict("refuted", witness=(case, witness))
    return None


def _refuting(claim: Claim, candidates: Iterable[Trial]) -> Trial | None:
    with contextlib.suppress(CannotEvaluate):
        for trial in candidates:
            if compare(claim, trial, bits_for(claim)).outcome == "differ":
                return trial
    return None


def _is_series(node: Expr) -> bool:
    return isinstance(node, ex.Sum) and node.count is ex.INFINITY


def _judge(claim: Claim, candidates: Iterable[Trial], needed: int) -> Verdict:
    outcomes: Counter[str] = Counter()
    bits = bits_for(claim)
    for trial in candidates:
        # Now and then with more digits, since a long computation can look undefined.
        extra = 4 if trial.seed % 16 == 15 and not outcomes["agree"] else 1
        try:
            outcome = compare(claim, trial, bits * extra).outcome
        except CannotEvaluate as obstacle:
            return Verdict("unchecked", note=str(obstacle))
        if outcome == "differ":
            return Verdict("refuted", witness=(claim, trial))
        if outcome == "agree":
            bits *= extra
        outcomes[outcome] += 1
        if outcomes["agree"] == needed or outcomes["imprecise"] > needed:
            break
    sides = [side for side in ("left", "right") if outcomes[f"only {side}"]]
    note = f"at some points only the {' or the '.join(sides)} side is defined" if sides else ""
    if outcomes["imprecise"] > needed:
        return Verdict("unchecked", note="it cannot be evaluated precisely enough")
    if outcomes["agree"] < min(needed, 3):
        return Verdict("unchecked", note=note or "too few points were found where it is defined")
    if outcomes.total() > outcomes["agree"] and any(map(_is_series, ex.nodes(*claim.formulas))):
        # Only without kinks does agreement where a series is fast carry over to where it is slow.
        if not is_analytic(*claim.formulas):
            return Verdict("unchecked", note="a kink may lie where the series is too slow to sum")
        note = note and "at some points a side is undefined, or its series is too slow to sum"
    return Verdict("holds", outcomes["agree"], note)


# The properties that each declared one implies, from the weakest.
_WEAKER = {"spd": ["symmetric"], "diagonal": ["symmetric"]}


def needed_structure(claim: Claim) -> dict[Expr, str]:
    """For each symbol whose structure a true claim fails without, the least that suffices."""

    sides = claim.left, claim.right
    moved = {ex.base_of(d.variable) for d in ex.nodes(*sides) if isinstance(d, ex.OfVariable)}

    def fails(symbol: ex.Symbol | ex.Family, structure: str) -> bool:
        is_matrix = symbol.structure in ex.SQUARE_STRUCTURES and not symbol.is_scalar
        if is_matrix and judge(claim, 1, {symbol: structure}).status == "refuted":
            return True
        if isinstance(symbol, ex.Family) or symbol in moved or claim != Claim(*sides):
            return False
        # Other signs are tried only where the declarations allow them.
        weaker: dict[Expr, Expr] = {symbol: ex.Symbol(symbol.name, structure, *symbol.args)}
        left, right = (ex.substitute(side, weaker) for side in sides)
        return bool(switches(left, right)) and judge(Claim(left, right), 4).status == "refuted"

    return {
        symbol: next(
            (s for s in _WEAKER.get(symbol.structure, []) if not fails(symbol, s)), symbol.structure
        )
        for symbol in ex.symbols_in(claim.left, claim.right)
        if symbol.structure != "general" and fails(symbol, "general")
    }
