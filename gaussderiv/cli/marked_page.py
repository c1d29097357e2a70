"""A web page with a document's equations, each marked with its verdict."""

from __future__ import annotations

import functools
import itertools
import re
from dataclasses import dataclass
from typing import Any

import math_core
from markupsafe import Markup

from gaussderiv.cli.reports import details, tally
from gaussderiv.findings import Finding, Findings, Place, Row
from gaussderiv.notes.webpage import math_font
from gaussderiv.templating import render

_COMMAND = re.compile(r"\\[A-Za-z]+")
_TALL = re.compile(r"([(\[|])(\\begin\{matrix\}(?:(?!\\begin).)*?\\end\{matrix\})([)\]|])")
_CONVERTER = math_core.LatexToMathML(fancy_error=False)


@dataclass(frozen=True)
class _Marked:
    row: Row
    verdict: str  # or "definition", or nothing for a sign such as ≈
    notes: list[str]


def _converted(latex: str) -> Markup | None:
    try:
        return Markup(
            _CONVERTER.convert_with_local_state(rf"\displaystyle {latex}", displaystyle=False)
        )
    except math_core.LatexError:
        return None


@functools.cache
def _command(name: str) -> str:
    """One that the converter does not know is shown by its name."""
    is_known = name in (r"\begin", r"\end", r"\big", r"\left", r"\right") or _converted(
        name + "{a}{b}"
    )
    return name if is_known else rf"\operatorname{{{name[1:]}}}"


def _mathml(latex: str) -> Markup:
    known = _COMMAND.sub(lambda match: _command(match[0]), _TALL.sub(r"\\left\1\2\\right\3", latex))
    return _converted(known) or Markup("<code>{}</code>").format(latex)


def _marked(findings: Findings) -> list[_Marked]:
    at: dict[Place | None, list[Finding]] = {}
    for claim in findings.claims:
        at.setdefault(claim.place, []).append(claim)
    defined = {mention.place for mention in findings.definitions}
    shown = {row.place for row in findings.rows}
    others = [Row(place, -1, "", "", "") for place in at if place and place not in shown]
    marked = []
    for row in [*findings.rows, *others]:
        own = at.get(row.place, [])
        verdicts = [v for v in ("refuted", "unchecked", "holds") if v in (c.verdict for c in own)]
        notes = [line for c in own for line in details(c) or [c.reason] * bool(c.reason)]
        marked.append(_Marked(row, [*verdicts, "definition" * (row.place in defined)][0], notes))
    return marked


def marked_page(findings: Findings) -> str:
    return render("check.html.j2", font=math_font(), **marked_values(findings))


def marked_values(findings: Findings) -> dict[str, Any]:
    """What marked.html.j2 needs."""
    marked = _marked(findings)
    files = [
        (file, [list(rows) for _, rows in itertools.groupby(own, key=lambda m: m.row.display)])
        for file, own in itertools.groupby(marked, key=lambda m: m.row.place.file)
    ]
    return {
        "files": files, "tally": tally(findings), "mathml": _mathml, "anchor": _anchor,
        "refuted": [each for each in marked if each.verdict == "refuted"],
    }  # fmt: skip


def _anchor(place: Place) -> str:
    return re.sub(r"\W", "-", str(place))
