"""Breaks the rows of a display into lines that fit a width."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gaussderiv.expressions.printing.latex import BREAKS, unbroken
from gaussderiv.notes.document import Equation, Spans
from gaussderiv.notes.measure import text_width, width

_MARK = re.compile(f"([{BREAKS}])")
_REASON_SCALE = 0.86  # \footnotesize
_RELATION = 1.5
_INDENT = 2.3  # of a continuation line, with its sign
_NUMBER = 2.6
_GAP = 1.5  # between a formula and its reason
_BOX = 0.7
_NARROWEST = 7.0  # column of reasons


@dataclass(frozen=True)
class Line:
    """`left & right` in an align. A line with a reason and no formula holds only the reason."""

    left: str
    right: str
    reason: Spans = ()
    is_wrapped: bool = False  # the reason needs more than one line
    is_last: bool = False
    room: float = 0.0  # for the reason: in ems, and once chosen as a share of the width


def _shrunk(piece: str, room: float) -> str:
    """A block matrix that is too wide for any line is set small."""
    if width(piece) <= room:
        return piece
    return piece.replace(r"\begin{pmatrix}", r"\left(\begin{smallmatrix}").replace(
        r"\end{pmatrix}", r"\end{smallmatrix}\right)"
    )


def is_too_wide(matrix: str, ems: float) -> bool:
    """Even when it is set small, on a line of its own."""
    return width(_shrunk(matrix, 0)) > 0.97 * ems - _INDENT - _RELATION


@functools.lru_cache(maxsize=4096)
def broken(latex: str, room: float, shrink: bool = True) -> tuple[str, ...]:
    """Few lines, broken before a top-level + where possible. A break in a product shows a ×."""
    parts = _MARK.split(latex)
    pieces = [_shrunk(piece, room - _INDENT) if shrink else piece for piece in parts[::2]]
    levels = [0, *map(BREAKS.index, parts[1::2])]
    ends = [0.0, *itertools.accumulate(map(width, pieces))]
    if ends[-1] <= room:
        return ("".join(pieces),)
    best: list[tuple[float, int]] = [(0.0, 0)]
    for stop in range(1, len(pieces) + 1):
        options: list[tuple[float, int]] = []
        for start in reversed(range(stop)):
            used = ends[stop] - ends[start] + (1 + 1.3 * (levels[start] % 2)) * bool(start)
            if used > room and options:
                break
            ugliness = 4 + 2 * levels[start] + 2 * (levels[start] % 2) + ((room - used) / room) ** 2
            options.append((best[start][0] + ugliness, start))
        best.append(min(options))
    lines, stop = [], len(pieces)
    while stop:
        start = best[stop][1]
        lines.append(r"\times " * (levels[start] % 2) + "".join(pieces[start:stop]).strip())
        stop = start
    return tuple(reversed(lines))


def _aligned(equation: Equation, ems: float, beside: bool) -> list[Line]:
    """With `beside`, left sides stand in a column of their own; else each has its own line."""
    margin = max(width(row.left) for row in equation.rows) if beside else 1.0
    lines = []
    is_system = all(row.left for row in equation.rows)
    for row in equation.rows:
        lead = "" if beside else r"\quad "
        is_boxed = row.is_result and margin + _RELATION + width(row.right) + _BOX <= ems
        right = rf"\boxed{{{unbroken(row.right)}}}" if is_boxed else row.right
        whole = unbroken(f"{row.left} {row.relation} {right}")
        if not beside and is_system and width(whole) <= ems:
            lines.append(Line("", whole, row.reason))
            continue
        if row.left and not beside:
            first, *rest = broken(row.left, ems - 1)
            lines += [Line("", first), *(Line("", rf"\quad {{}} {text}") for text in rest)]
        first, *rest = broken(right, ems - margin - _RELATION)
        lines.append(
            Line(unbroken(row.left) if beside else "", f"{lead}{row.relation} {first}".strip())
        )
        lines += [Line("", rf"{lead}\quad {{}} {text}") for text in rest]
        lines[-1] = replace(lines[-1], reason=row.reason)
    return lines


def lines_of(equation: Equation, ems: float, inline_reasons: bool = True) -> list[Line]:
    """With `inline_reasons`, one that does not fit beside its line gets the next line."""
    ems *= 0.97
    choices = [_aligned(equation, ems, beside=False)]
    if max(width(row.left) for row in equation.rows) <= 0.45 * ems:
        choices.insert(0, _aligned(equation, ems, beside=True))
    if inline_reasons:
        end = ems - _NUMBER
        choices = [
            _with_reasons(choice, end, start)
            for choice in choices
            for start in range(round(0.4 * ems), max(round(end - _NARROWEST), round(0.4 * ems)) + 1)
        ]
    lines = min(choices, key=lambda choice: sum(map(_ugliness, choice)))
    lines = [replace(line, room=line.room / ems) for line in lines]
    return [*lines[:-1], replace(lines[-1], is_last=True)]


def _ugliness(line: Line) -> float:
    needed = _REASON_SCALE * text_width(line.reason)
    wraps = math.ceil(needed / line.room) - 1 if line.room > 0 else 0
    return (2.5 if r"\quad {}" in line.right else 1.0) + 0.25 * wraps**2


def _with_reasons(lines: Sequence[Line], ems: float, start: float) -> list[Line]:
    """Reasons form a column from `start` to `ems`. That of a longer line starts under it."""
    margin, placed = max(width(line.left) for line in lines), []
    for line in lines:
        needed = _REASON_SCALE * text_width(line.reason)
        if not needed:
            placed.append(line)
        elif margin + width(line.right) + _GAP <= start and needed <= 2.7 * (ems - start):
            placed.append(replace(line, room=ems - start))
        else:
            room = ems - margin - _INDENT - _GAP
            placed += [replace(line, reason=()), Line("", "", line.reason, needed > ems, room=room)]
    return placed
