"""What users get from a model."""

from __future__ import annotations

import functools
import unicodedata
from pathlib import Path
from types import ModuleType
from typing import Any

from pylatexenc.latex2text import LatexNodes2Text

from gaussderiv.derivation import Derivation
from gaussderiv.explaining import to_data, to_terminal
from gaussderiv.explaining.wording import wording_for
from gaussderiv.files import read_text
from gaussderiv.inference.note import note_of
from gaussderiv.inference.plans import Plan
from gaussderiv.inference.reading import read_model
from gaussderiv.notes import Notes
from gaussderiv.notes.notes import Display, Section


class Inference:
    """A model's derivation. It prints as text, and has a note and code."""

    def __init__(self, text: str, source: str = "") -> None:
        self.plan = Plan(read_model(text, source))
        self.title = self.plan.model.title or Path(source).stem or "A model"

    @functools.cached_property
    def notes(self) -> Notes:
        """For a script to add to. Its module is the model's."""
        notes = note_of(self.plan, self.title)
        notes.module = self.code
        return notes

    @property
    def derivations(self) -> list[Derivation]:
        return [
            d for item in self.notes.items if isinstance(item, Display) for d in item.derivations
        ]

    def code(self, target: str = "numpy", header: str = "") -> str:
        """The source of a standalone module."""
        from gaussderiv.inference.code import module_source  # NumPy and SciPy load only here

        _ = self.notes  # which checks each step
        return module_source(self.plan, target, self.title, header)

    def functions(self, target: str = "numpy") -> ModuleType:
        """The same module, loaded."""
        from gaussderiv import numeric

        return numeric.load(self.code(target), target)

    def as_data(self) -> dict[str, Any]:
        parts = [to_data(derivation) for derivation in self.derivations]
        plan = self.plan
        return {
            "title": self.title,
            "result": str(plan.evidence) if not plan.chain else str(plan.chain.forward.kept[0]),
            "posterior": {law.variable.base.name: str(law.density) for law in plan.conditionals},
            "updates": {str(u.parameter.body): str(u.solution.result) for u in plan.updates()},
            "definitions": {
                name: value for part in parts for name, value in part["definitions"].items()
            },
            "assumed": "",
            "steps": [step for part in parts for step in part["steps"]],
        }

    def __repr__(self) -> str:
        blocks, words, shown = [self.title], wording_for("en"), set[str]()
        for item in self.notes.items:
            if isinstance(item, Section):
                title = LatexNodes2Text().latex_to_text(words.translated(item.title))
                blocks.append(f"{unicodedata.normalize('NFKC', title)}\n{'-' * len(title)}")
            elif isinstance(item, Display):
                lines = to_terminal(*item.derivations).splitlines()
                fresh = [line for line in lines if line not in shown]
                shown.update(line for line in lines if line.startswith("where "))
                blocks.append("\n".join(fresh).strip())
        count = sum(len(chain.steps) for chain in self.notes.derivations)
        return "\n\n".join([*blocks, f"Each of the {count} steps was checked at random points."])


def infer(model: str | Path) -> Inference:
    """Derives the algorithm for a model, given as text or as the `Path` of its file."""
    return Inference(read_text(model), str(model)) if isinstance(model, Path) else Inference(model)
