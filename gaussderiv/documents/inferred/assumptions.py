"""What a reading took for granted, and where each part of that came from."""

from __future__ import annotations

from collections.abc import Iterator

from gaussderiv import expressions as ex
from gaussderiv.documents.inferred.lines import Version
from gaussderiv.documents.inferred.record import Trait
from gaussderiv.findings import Assumption, Basis, Place
from gaussderiv.syntax import kind_of


def assumptions_of(version: Version, place: Place) -> Iterator[Assumption]:
    survey, typed = version.survey, version.typed
    for key, symbol in typed.symbols.items():
        unknown, stated = survey.unknowns[key], [t for t in typed.traits[key] if t.is_stated]
        if unknown.is_hidden:
            continue
        kind = kind_of(symbol)
        if symbol in version.tied:
            kind = f"the size {version.tied[symbol]}"
        elif unknown.is_unread or unknown.is_function or key in survey.implied:
            kind = f"any {kind} {'value' if unknown.is_unread else 'function'}"
        elif key in survey.averaged:
            is_random = key in survey.random or key in survey.gaussian
            kind = f"{'random' if is_random else 'constant'} {kind}"
        is_plain = ex.structure_of(symbol) == "general"
        basis: Basis = "font" if "bold" in unknown.signs and is_plain else "formula"
        if stated:
            yield Assumption(key, kind, "text", stated[-1].place)
        else:
            yield Assumption(
                key, kind, basis if is_plain or not typed.traits[key] else "letter", place
            )


def places_used(version: Version) -> tuple[Place, ...]:
    """Of the definitions, partitions and distributions."""
    return tuple(dict.fromkeys(s.place for s in version.survey.used if not isinstance(s, Trait)))
