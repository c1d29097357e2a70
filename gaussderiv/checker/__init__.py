"""Tests claims at seeded random points in ball arithmetic. It knows no rule of algebra."""

from gaussderiv.checker.counterexample import Counterexample
from gaussderiv.checker.repairs import Repair, edits, repairs, tied
from gaussderiv.checker.samples import Sample, samples
from gaussderiv.checker.verdict import Verdict, judge, needed_structure

__all__ = [
    "Counterexample", "Repair", "Sample", "Verdict", "edits", "judge", "needed_structure",
    "repairs", "samples", "tied",
]  # fmt: skip
