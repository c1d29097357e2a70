"""What a reading took for granted, and where each part of that came from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeGuard

from gaussderiv import expressions as ex
from gaussderiv.documents.inferred.lines import Version
from gaussderiv.documents.inferred.record import Definition, Said, Trait
from gaussderiv.documents.inferred.wording import plain
from gaussderiv.documents.typeset import typeset
from gaussderiv.findings import Assumption, Basis, Place
from gaussderiv.syntax import kind_of


def assumptions_of(version: Version, place: Place) -> Iterator[Assumption]:
    survey, typed = version.survey, version.typed
    for usual in dict.fromkeys(filter(_is_usual, survey.used)):
        yield Assumption(usual.name.key, typeset(usual.bodies[0][0]), "letter", place, False)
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
            is_random = key in survey.varied or key in survey.gaussian
            kind = f"{'random' if is_random else 'constant'} {kind}"
        structure = ex.structure_of(symbol)
        basis: Basis = "font" if "bold" in unknown.signs else "formula"
        if structure != "general" and any(t.value == structure for t in typed.traits[key]):
            basis = "letter"
        source = stated[-1].place if stated else place
        is_structure = structure in ex.SQUARE_STRUCTURES
        if any(trait.value == "columns" for trait in stated) and ex.ONE not in symbol.shape:
            kind, is_structure = f"{kind} with orthonormal columns", True
        yield Assumption(plain(key), kind, "text" if stated else basis, source, is_structure)


def places_used(version: Version) -> tuple[Place, ...]:
    """Of the definitions, partitions and distributions."""
    stated = (s for s in version.survey.used if not (isinstance(s, Trait) or _is_usual(s)))
    return tuple(dict.fromkeys(said.place for said in stated))


def _is_usual(said: Said) -> TypeGuard[Definition]:
    return isinstance(said, Definition) and said.is_usual
