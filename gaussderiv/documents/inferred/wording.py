"""Puts the formulas of a hint into the author's own notation."""

from __future__ import annotations

import re

from gaussderiv import expressions as ex
from gaussderiv.documents.inferred.lines import Version
from gaussderiv.documents.inferred.record import Definition
from gaussderiv.documents.inferred.survey import Unknown
from gaussderiv.documents.typeset import typeset
from gaussderiv.expressions.printing import Notation, to_latex

_LONGEST = 80  # nodes of a quoted formula
_MARKUP = re.compile(r"\\bigg?[lr]|\\[,!]|_\{(?:,?\\text\{[•ω]′?\})+\}")


def plain(text: str) -> str:
    """Without the marks that tell a family or a function from a symbol of the same letter."""
    text = re.sub(r"(?:the term )?\S*\(.* over .* (on the \w+|here)$", r"one term \1", text)
    return re.sub(r"_•+(?![,|+-])|\^\(•\)|\(·\)|\[ω′?\]", "", text)


def _spelt(key: str, unknown: Unknown) -> str:
    name = unknown.name
    if unknown.is_unread:
        return typeset([name.letter, *name.label])
    return typeset(name.items[:1] if "•" in key else name.items)


def as_written(hint: str, version: Version) -> str:
    survey = version.survey
    names = {key: _spelt(key, each) for key, each in survey.unknowns.items() if not each.is_hidden}
    hidden = survey.unknowns.keys() - names.keys()
    names |= {n.name: n.name for n in ex.nodes(*version.claim.formulas) if isinstance(n, ex.Named)}
    names |= {d.name.key: typeset(d.name.items) for d in survey.used if isinstance(d, Definition)}
    transpose = r"\prime" if survey.record.primes_transpose else "T"
    notation = Notation(transpose, bold=False, trace="tr", log="log", symbols=names)
    parts = {str(n): n for n in ex.nodes(*version.claim.formulas) if n.weight <= _LONGEST}
    quoted = "|".join(re.escape(text) for text in sorted(parts, key=len, reverse=True))

    def written(match: re.Match[str]) -> str:
        part = parts[match[0]]
        shown = ex.nodes(part, enter=lambda node: not isinstance(node, ex.Named))
        if hidden.intersection(str(getattr(node, "name", "")).removesuffix("_•") for node in shown):
            return "…"  # it has made-up points or weights
        return " ".join(_MARKUP.sub("", to_latex(part, notation)).split()).replace(" )", ")")

    hint = re.sub(rf"(?<= )(?:{quoted})(?= (?:[a-z]{{2,}} |here$)|$)", written, hint)
    return plain(hint.replace("the term …", "one term").replace(" …", " one part"))
