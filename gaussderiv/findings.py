"""What checking found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, TypeAlias

from gaussderiv.checker import Repair, Verdict, repairs
from gaussderiv.expressions import Claim


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    column: int
    cell: int = 0  # of a notebook, from 1; the line then counts from the cell's start

    def __str__(self) -> str:
        cell = f":cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}:{self.line}:{self.column}"


Progress: TypeAlias = Callable[[str, int, int], None]  # a file, and its signs done and in all
# What an inferred declaration rests on, from the strongest. A comment overrides them all.
Basis: TypeAlias = Literal["text", "font", "letter", "formula"]


@dataclass(frozen=True)
class Assumption:
    name: str
    kind: str
    basis: Basis
    place: Place
    is_structure: bool = False  # more than a shape, such as symmetry


@dataclass(frozen=True)
class Wanted:
    """A declaration under which a line would hold. Equal sizes in one line have one name."""

    name: str
    kind: str
    size: str = ""


class Cause(StrEnum):
    """Why a claim is unchecked."""

    OTHER = ""
    NEEDS_DECLARATION = "declaration"
    UNEXPLAINED = "unexplained"
    EQUATION = "equation"
    UNKNOWN_PARTS = "unknown parts"
    SHAPES = "shapes"
    VARIABLE = "variable"
    NOTATION = "notation"
    MACRO = "macro"


@dataclass(frozen=True)
class Finding:
    """The verdict on one relation sign. A typed claim has no place."""

    verdict: str
    place: Place | None = None
    claim: str = ""
    reason: str = ""
    counterexample: str = ""
    repairs: tuple[Repair, ...] = ()
    convention: str = ""
    points: int = 0
    cause: Cause = Cause.OTHER
    assumed: tuple[Assumption, ...] = ()
    uses: tuple[Place, ...] = ()  # of the definitions and equations that it rests on
    written: str = ""  # in the author's notation
    wanted: tuple[Wanted, ...] = ()


@dataclass(frozen=True)
class Mention:
    """A definition, an assumption, or a file that was not found."""

    place: Place
    text: str
    note: str = ""


@dataclass(frozen=True)
class Row:
    """A relation sign of a display with its sides, in LaTeX."""

    place: Place
    display: int
    left: str
    sign: str
    right: str
    is_continued: bool = False  # its left side is the right one of the row before


@dataclass
class Findings:
    claims: list[Finding] = field(default_factory=list)
    definitions: list[Mention] = field(default_factory=list)
    assumptions: list[Mention] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    skipped: int = 0
    assumed: str = ""  # the shapes given to undeclared symbols of typed claims


def written(claim: Claim) -> str:
    if claim.left.weight + claim.right.weight > 2_000:
        return "(too long to quote)"
    sign = "∝" if claim.relation.kind == "proportional" else "="
    return f"{claim.left} {sign} {claim.right}" + " + const" * (claim.relation.kind == "constant")


def finding(claim: Claim, verdict: Verdict, place: Place | None = None) -> Finding:
    example = verdict.counterexample
    hints = tuple(repairs(claim, verdict))
    return Finding(
        verdict.status,
        place,
        written(claim),
        verdict.note,
        str(example or ""),
        hints,
        points=verdict.points,
    )
