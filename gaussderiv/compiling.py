"""What a script or a call exports, as a generated module."""

from __future__ import annotations

from collections.abc import Iterable

from gaussderiv import numeric
from gaussderiv.errors import InputError
from gaussderiv.methods import worked_out
from gaussderiv.notes.notes import Export


def _function(export: Export) -> numeric.Function:
    steps, recurrence = export.steps, None
    if steps:
        updates = tuple(map(worked_out, steps.carry.values()))
        recurrence = numeric.Recurrence(steps.over, tuple(steps.carry), updates, steps.backward)
    try:
        return numeric.Function(
            export.name, export.arguments, tuple(map(worked_out, export.results)), export.doc,
            export.pinned, export.conditions, recurrence, export.meanings,
        )  # fmt: skip
    except InputError as error:
        raise InputError(f"{export.place}{error}") from None


def source_of(exports: Iterable[Export], target: str, title: str = "", header: str = "") -> str:
    return numeric.generate([*map(_function, exports)], title, header, target)
