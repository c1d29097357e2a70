"""The findings of `gaussderiv check` as text, as JSON and as GitHub's annotations."""

from __future__ import annotations

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from gaussderiv.findings import Assumption, Cause, Finding, Findings, Mention, Place

_WORKFLOW_COMMAND = re.compile(r"(?<=:)(?=:)|(?<=##)(?=\[)")  # a space there breaks one
_FEW = 6  # entries of a list, which are then given in full
_MOST_PLACES = 10
_MOST_GROUPS = 8
_REPAIRABLE = "one small change would make it hold, but it may be right as it stands"
_BASES = {"font": "by its font", "letter": "by its letter", "formula": "by its use"}


def _line(place: Place) -> str:
    return f"cell {place.cell}:{place.line}" if place.cell else str(place.line)


def _source(assumption: Assumption) -> str:
    return _BASES.get(assumption.basis) or f"line {_line(assumption.place)}"


def _assuming(assumptions: Iterable[Assumption]) -> str:
    return "; ".join(
        dict.fromkeys(
            f"{each.name}: {each.kind}" + f" ({_source(each)})" * (each.basis in ("text", "letter"))
            for each in assumptions
        )
    )


def _title(claim: Finding) -> str:
    """What was read with inferred shapes is quoted as its author wrote it."""
    is_inferred = claim.assumed or not claim.claim
    return (claim.written if is_inferred else "") or claim.claim or claim.reason


def details(claim: Finding) -> list[str]:
    lines = [claim.reason] if claim.reason and claim.reason != _title(claim) else []
    lines += [f"counterexample {claim.counterexample}"] if claim.counterexample else []
    lines += [f"in the convention: {claim.convention}"] if claim.convention else []
    lines += [f"hint: {repair.message}" for repair in claim.repairs]
    used = dict.fromkeys(map(_line, claim.uses))
    lines += [f"using line {', '.join(used)}"] if used else []
    return lines + ([f"assuming {_assuming(claim.assumed)}"] if claim.assumed else [])


def _at(place: Place | None) -> str:
    return f"{place}: " if place else ""


def _entry(claim: Finding) -> list[str]:
    is_other = claim.verdict == "refuted" and claim.written not in ("", _title(claim))
    lines = [f"written: {claim.written}"] * is_other + details(claim)
    return [f"{_at(claim.place)}{claim.verdict}: {_title(claim)}", *(f"    {x}" for x in lines)]


def _places(claims: Sequence[Finding]) -> str:
    places = list(dict.fromkeys((c.place.file, _line(c.place)) for c in claims if c.place))
    files = itertools.groupby(places[:_MOST_PLACES], key=lambda place: place[0])
    listed = "; ".join(f"{file}: {', '.join(line for _, line in own)}" for file, own in files)
    return listed + " …" * (len(places) > _MOST_PLACES)


def _by_cause(claims: Sequence[Finding]) -> Iterator[str]:
    groups: dict[str, list[Finding]] = {}
    for claim in claims:
        is_particular = claim.cause in (Cause.OTHER, Cause.NOTATION, Cause.NEEDS_DECLARATION)
        key = _REPAIRABLE if claim.repairs else claim.reason if is_particular else claim.cause
        groups.setdefault(key, []).append(replace(claim, reason=key) if claim.repairs else claim)
    # Those that the author can do most about come first.
    order = [Cause.UNEXPLAINED, Cause.NEEDS_DECLARATION, Cause.SHAPES]
    ranked = sorted(
        groups.values(),
        key=lambda own: (
            not own[0].repairs,
            order.index(own[0].cause) if own[0].cause in order else 3,
            -len(own),
        ),
    )
    yield "unchecked, by cause (--all lists each):"
    for own in ranked[:_MOST_GROUPS]:
        yield from (f"  {len(own):3}  {own[0].reason}", f"       {_places(own)}")
    if rest := [claim for own in ranked[_MOST_GROUPS:] for claim in own]:
        yield from (f"  {len(rest):3}  other causes", f"       {_places(rest)}")


def _declarations(claims: Sequence[Finding]) -> Iterator[str]:
    """One comment a file. Names that share a size in any line share it in all."""
    for file, own in itertools.groupby(claims, key=lambda c: c.place.file if c.place else ""):
        kinds: dict[str, str] = {}
        groups: list[set[str]] = []
        for claim in own:
            for size in {wanted.size for wanted in claim.wanted}:
                names = {w.name for w in claim.wanted if w.size == size and w.name.isidentifier()}
                joined = names.union(*(group for group in groups if group & names))
                groups = [group for group in groups if not group & names] + [joined]
            kinds |= {w.name: w.kind for w in claim.wanted if w.name not in kinds}
        text = "; ".join(
            f"{name}: {kinds[name]}"
            + f"(n_{min(group)})" * (kinds[name] not in ("scalar", "positive"))
            for group in groups
            for name in sorted(group)
        )
        is_tex = file.lower().endswith((".tex", ".ltx", ".latex", "nw"))
        form = "% {}" if is_tex else ".. {}" if file.endswith(".rst") else "<!-- {} -->"
        if text:
            yield f"if this is what you mean, paste it into {file}:"
            yield "  " + form.format(f"gaussderiv: {text}")


def tally(findings: Findings) -> str:
    counts = Counter(claim.verdict for claim in findings.claims)
    total = f"{len(findings.claims)} claim{'s' * (len(findings.claims) != 1)}"
    verdicts = (
        f"{counts['holds']} checked at random points, {counts['refuted']} refuted, "
        f"{counts['unchecked']} unchecked"
    )
    closing = f"{total}: {verdicts}" if findings.claims else "no claim was found"
    return closing + (f"; {findings.skipped} skipped" if findings.skipped else "")


def _listed(title: str, mentions: Sequence[Mention], is_full: bool) -> list[str]:
    if len(mentions) > _FEW and not is_full:
        names = list(dict.fromkeys(mention.text for mention in mentions))
        return [f"{len(mentions)} {title}: {', '.join(names[:24])}" + " …" * (len(names) > 24)]
    entries = [f"  {_at(m.place)}{m.text}" + f" ({m.note})" * bool(m.note) for m in mentions]
    return [f"{title}:", *entries] if entries else []


def _is_remarkable(claim: Finding) -> bool:
    return claim.verdict != "holds" or claim.place is None or bool(claim.convention or claim.reason)


def _text(findings: Findings, is_full: bool) -> str:
    lines = [f"Assuming {findings.assumed}"] if findings.assumed else []
    placed = [claim for claim in findings.claims if claim.place]
    refuted, left, holding = (
        [claim for claim in placed if claim.verdict == verdict]
        for verdict in ("refuted", "unchecked", "holds")
    )
    noted = holding if is_full else list(filter(_is_remarkable, holding))
    shown = [claim for claim in findings.claims if not claim.place] + refuted
    shown += [claim for own in (left, noted) if is_full or len(own) <= _FEW for claim in own]
    lines += [line for claim in shown for line in _entry(claim)]
    if not is_full:
        lines += _by_cause(left) if len(left) > _FEW else ()
        lines += [f"holding, with a note: {_places(noted)}"] * (len(noted) > _FEW)
        # A structure is what can make a wrong line hold, so it is always shown.
        strong = {a.name: a for claim in holding for a in claim.assumed if a.is_structure}
        listed = _assuming(list(strong.values())[:12]) + " …" * (len(strong) > 12)
        lines += [f"assumed: {listed}"] * bool(strong)
    lines += _declarations(left)
    lines += _listed("definitions", findings.definitions, is_full)
    lines += _listed("assumptions", findings.assumptions, is_full)
    return "\n".join([*lines, tally(findings)])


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
    message = "\n".join([_title(claim), *details(claim)])
    return f"::{level} {where}title={title}::{escaped(message)}"


def _as_data(entry: Finding | Mention) -> dict[str, Any]:
    fields = asdict(entry)
    if isinstance(entry, Finding):
        fields["repairs"] = [repair.message for repair in entry.repairs]
    place = fields.pop("place") or {"line": 1}
    return {key: value for key, value in (fields | place).items() if value}


def report(findings: Findings, style: str, is_full: bool = False) -> str:
    if style == "json":
        data: dict[str, Any] = {
            name: list(map(_as_data, getattr(findings, name)))
            for name in ("claims", "definitions", "assumptions")
        }
        data |= {"skipped": findings.skipped, "assumed": findings.assumed}
        return json.dumps(data, indent=2, ensure_ascii=False)
    if style == "github":  # which shows only ten annotations of a kind
        annotations = map(_annotation, filter(_is_remarkable, findings.claims))
        return "\n".join([*annotations, _WORKFLOW_COMMAND.sub(" ", _text(findings, True))])
    return _text(findings, is_full)
