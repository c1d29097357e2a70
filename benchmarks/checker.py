"""Counts the slips that the checker misses, and the true steps that it refutes."""

import importlib
import sys
from collections import Counter
from pathlib import Path

from timing import header, row

import gaussderiv as gd
from gaussderiv.project.scripts import catalogue

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from corruption import corrupt
from random_formulas import Formulas

FORMULAS = 3_000


def report(name, derivations, failures):
    counts, missed = corrupt(derivations)
    outcomes = Counter()
    for (_, outcome), count in counts.items():
        outcomes[outcome] += count
    cells = [sum(len(derivation.steps) for derivation in derivations), failures[gd.Refuted]]
    cells += [
        outcomes.total(),
        *(outcomes[o] for o in ("refuted", "unchecked", "unchanged", "missed")),
    ]
    row(name, *(f"{cell:,}" for cell in cells))
    for line, slip in missed:
        print(f"missed: {line}  ->  {slip}", file=sys.stderr)


header(
    "Steps of",
    "Steps",
    "Of those, refuted",
    "Slips",
    "Refuted",
    "Unchecked",
    "Same value",
    "Missed",
)
modules = (importlib.import_module(f"gaussderiv.derivations.{name}") for name in catalogue())
report(
    "the catalogue", [chain for module in modules for chain in module.notes.derivations], Counter()
)

derivations, failures = [], Counter()
for seed in range(FORMULAS):
    try:
        derivations += gd.gradient(*Formulas(seed).with_variable()).walk()
    except (gd.Refuted, gd.Stuck, gd.Unchecked) as error:
        failures[type(error)] += 1
        print(f"seed {seed}: {error}", file=sys.stderr)
report(f"{FORMULAS:,} random derivatives", derivations, failures)
print(
    f"\nNot derived: {failures[gd.Stuck]} stuck, {failures[gd.Unchecked]} with an unchecked step."
)
