"""Decides whether a file keeps to another layout of derivatives throughout."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

from gaussderiv.checker import Repair
from gaussderiv.documents.claims import Outcome
from gaussderiv.documents.notation import ROWS, TRANSPOSED
from gaussderiv.findings import Finding, written


class Asked(Protocol):
    def outcome(self, conventions: frozenset[str] = ...) -> Outcome: ...


class Conventions:
    """A claim that needs another convention holds unless some other claim needs ours."""

    def __init__(self) -> None:
        self.ours: dict[str, int] = {}  # for each convention, a line that holds only without it
        self.pending: list[tuple[int, frozenset[str], Outcome]] = []
        self.untried: list[tuple[Asked, str, int]] = []  # until some line needs that convention

    def _try(self, question: Asked, other: str, line: int) -> None:
        if other not in self.ours and not question.outcome(frozenset([other])).holds:
            self.ours[other] = line

    def observe(self, question: Asked, outcome: Outcome, position: int, line: int) -> None:
        met = sorted(outcome.conventions_met)
        if outcome.holds:
            for other in met:
                if outcome.is_inferred:
                    self.untried.append((question, other, line))
                else:  # now, while its declarations are in force
                    self._try(question, other, line)
            return
        for chosen in dict.fromkeys([*(frozenset([other]) for other in met), frozenset(met)]):
            if chosen and (attempt := question.outcome(chosen)).holds:
                self.pending.append((position, chosen, attempt))
                return

    def settle(self, findings: list[Finding]) -> None:
        wanted = {other for _, chosen, _ in self.pending for other in chosen}
        for question, other, line in (each for each in self.untried if each[1] in wanted):
            self._try(question, other, line)
        wanted -= {*self.ours}
        # Alone, a transposed gradient by a square matrix is the commonest slip of all.
        oblong = [
            outcome
            for _, chosen, outcome in self.pending
            if TRANSPOSED in chosen and outcome.claim and not outcome.claim.left.is_square
        ]
        is_evident = len(oblong) > 1 or any(not outcome.is_inferred for outcome in oblong)
        kept = wanted if ROWS in wanted or is_evident else wanted - {TRANSPOSED}
        for position, chosen, outcome in self.pending:
            old, name = findings[position], ", ".join(sorted(chosen))
            if chosen <= kept and outcome.claim and outcome.verdict:
                findings[position] = Finding(
                    "holds",
                    old.place,
                    written(outcome.claim),
                    convention=name,
                    points=outcome.verdict.points,
                )
            else:
                lines = [
                    f", which line {self.ours[other]} does not use"
                    for other in sorted(chosen)
                    if other in self.ours
                ]
                hint = f'it holds in the convention "{name}"{lines[0] if lines else ""}'
                findings[position] = replace(
                    old,
                    repairs=(
                        *[r for r in old.repairs if r.kind != "convention"],
                        Repair("convention", hint),
                    ),
                )
