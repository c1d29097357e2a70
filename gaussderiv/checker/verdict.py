"""Gives a claim its verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv.checker.comparison import bits_for, compare
from gaussderiv.checker.counterexample import Counterexample, find_counterexample
from gaussderiv.checker.sampling import Trial
from gaussderiv.checker.trials import points_needed, size_names, trials
from gaussderiv.checker.values import CannotEvaluate
from gaussderiv.expressions import Claim, Expr

POINTS = 8
_MOST_TRIALS = 300


@dataclass(frozen=True)
class Verdict:
    """`note` says why a claim is unchecked, or where one that holds has only one side defined."""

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
    names = size_names(claim, shrink=True)
    verdict = _judge(claim, names, points, structures or {})
    if not verdict.holds and any(isinstance(size, ex.Num) for size in names):
        return _judge(claim, size_names(claim, shrink=False), 2, structures or {})
    return verdict


def _judge(
    claim: Claim, names: Mapping[Expr, int], points: int, structures: Mapping[Expr, str]
) -> Verdict:
    needed = points_needed(claim, points) if points > 2 else points
    outcomes: Counter[str] = Counter()
    bits = bits_for(claim)
    for trial in trials(claim, names, structures, _MOST_TRIALS):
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
    if outcomes["agree"] < min(points, 3):
        return Verdict("unchecked", note=note or "too few points were found where it is defined")
    return Verdict("holds", outcomes["agree"], note)


def needed_structure(claim: Claim) -> list[ex.Symbol | ex.Family]:
    """The symbols whose declared structure a true claim fails without."""
    return [
        symbol
        for symbol in ex.symbols_in(claim.left, claim.right)
        if symbol.structure in ex.SQUARE_STRUCTURES
        and not symbol.is_scalar
        and judge(claim, 1, {symbol: "general"}).status == "refuted"
    ]
