"""The work of `gaussderiv check`, and its reports."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gaussderiv.api import scope_from
from gaussderiv.checker import judge
from gaussderiv.findings import Finding, Findings, Mention, Place, finding
from gaussderiv.reading import read_claims
from gaussderiv.syntax import write_assumed

_LOOKS_LIKE_FILE = re.compile(r"[^=∝]*\.[A-Za-z]{2,8}")
_WORKFLOW_COMMAND = re.compile(r"(?<=:)(?=:)|(?<=##)(?=\[)")  # a space there breaks one


def check_all(
    subjects: Sequence[str], let: Sequence[str], macros: Sequence[Path], wrt: str | None
) -> Findings:
    scope, findings = scope_from(let), Findings()
    files = [s for s in subjects if os.path.exists(s) or _LOOKS_LIKE_FILE.fullmatch(s)]
    for subject in subjects:
        if files and subject is files[0]:
            from gaussderiv.documents import check_files

            check_files(list(map(Path, files)), scope, macros, findings)
        elif subject not in files:
            claims, reading = read_claims(subject, scope, wrt)
            findings.claims += [finding(claim, judge(claim)) for claim in claims]
            assumed = write_assumed(reading.assumed)
            findings.assumed = "; ".join(filter(None, [findings.assumed, assumed]))
    return findings


def _details(claim: Finding) -> list[str]:
    lines = [claim.reason] if claim.reason and claim.claim else []
    lines += [f"counterexample {claim.counterexample}"] if claim.counterexample else []
    lines += [f"in the convention: {claim.convention}"] if claim.convention else []
    return lines + [f"hint: {repair}" for repair in claim.repairs]


def _is_worth_a_line(claim: Finding) -> bool:
    return claim.verdict != "holds" or claim.place is None or bool(claim.convention or claim.reason)


def _at(place: Place | None) -> str:
    return f"{place}: " if place else ""


def _summary(findings: Findings) -> list[str]:
    def listed(title: str, mentions: Sequence[Mention]) -> list[str]:
        entries = [f"  {_at(m.place)}{m.text}" + f" ({m.note})" * bool(m.note) for m in mentions]
        return [f"{title}:", *entries] if entries else []

    counts = Counter(claim.verdict for claim in findings.claims)
    total = f"{len(findings.claims)} claim{'s' * (len(findings.claims) != 1)}"
    tally = (
        f"{counts['holds']} checked at random points, {counts['refuted']} refuted, "
        f"{counts['unchecked']} unchecked"
    )
    closing = f"{total}: {tally}" if findings.claims else "no claim was found"
    skipped = f"; {findings.skipped} skipped" if findings.skipped else ""
    return [
        *listed("definitions", findings.definitions),
        *listed("assumptions", findings.assumptions),
        closing + skipped,
    ]


def _annotation(claim: Finding) -> str:
    def escaped(text: str, more: str = "") -> str:
        return re.sub(f"[%\r\n{more}]", lambda match: f"%{ord(match[0]):02X}", text)

    level = {"refuted": "error", "unchecked": "warning"}.get(claim.verdict, "notice")
    place, title = claim.place, claim.verdict
    where = f"file={escaped(place.file, ':,')}," if place else ""
    if place and place.cell:  # GitHub counts the lines of the notebook's JSON
        title += f" in cell {place.cell} at line {place.line}"
    elif place:
        where += f"line={place.line},col={place.column},"
    return f"::{level} {where}title={title}::" + escaped(
        "\n".join([claim.claim or claim.reason, *_details(claim)])
    )


def _as_data(entry: Finding | Mention) -> dict[str, Any]:
    fields = asdict(entry)
    place = fields.pop("place") or {"line": 1}
    return {key: value for key, value in (fields | place).items() if value}


def report(findings: Findings, style: str) -> str:
    if style == "json":
        data: dict[str, Any] = {
            name: list(map(_as_data, getattr(findings, name)))
            for name in ("claims", "definitions", "assumptions")
        }
        return json.dumps(
            data | {"skipped": findings.skipped, "assumed": findings.assumed},
            indent=2,
            ensure_ascii=False,
        )
    lines = [f"Assuming {findings.assumed}"] if findings.assumed else []
    shown = list(filter(_is_worth_a_line, findings.claims))
    for claim in shown:
        lines.append(f"{_at(claim.place)}{claim.verdict}: {claim.claim or claim.reason}")
        lines += [f"    {line}" for line in _details(claim)]
    log = "\n".join([*lines, *_summary(findings)])
    if style == "github":  # which shows only ten annotations of a kind
        return "\n".join([*map(_annotation, shown), _WORKFLOW_COMMAND.sub(" ", log)])
    return log
