"""Tests claims at seeded random points in ball arithmetic. It knows no rule of algebra."""

from gaussderiv.checker.conditions import can_be_met
from gaussderiv.checker.counterexample import Counterexample
from gaussderiv.checker.repairs import Edit, Repair, RepairKind, edits, repairs, tied
from gaussderiv.checker.roots import follows_from
from gaussderiv.checker.samples import Sample, samples
from gaussderiv.checker.verdict import Verdict, judge, needed_structure

__all__ = [
    "Counterexample", "Edit", "Repair", "RepairKind", "Sample", "Verdict", "can_be_met", "edits",
    "follows_from", "judge", "needed_structure", "repairs", "samples", "tied",
]  # fmt: skip
