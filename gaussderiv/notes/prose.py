"""Splits an author's text into literal text and mathematics."""

from __future__ import annotations

import re
from collections.abc import Callable

from gaussderiv.notes.document import Span, Spans

# As in Pandoc, a price such as $5 opens no formula, and \$ is a dollar sign.
_PIECES = re.compile(
    r"\$`(?P<formula>[^`]+)`\$"
    r"|\$\$(?P<doubled>.+?)\$\$"
    r"|\$(?P<math>[^\s$](?:(?:\\.|[^$\\])*?)(?<!\s)|\\(?:\\.|[^$\\])+?(?<!\s))\$(?![0-9])"
    r"|\\(?P<dollar>\$)"
    r"|\x00(?P<ready>[0-9]+)\x00",
    re.S,
)


class ProseReader:
    """`hold` hides a finished span inside a string, so that it can go through a phrase."""

    def __init__(self, typeset: Callable[[str], str]) -> None:
        self.typeset = typeset
        self.held: list[Span] = []

    def hold(self, span: Span) -> str:
        self.held.append(span)
        return f"\x00{len(self.held) - 1}\x00"

    def spans(self, text: str) -> Spans:
        text = " ".join(text.split())
        found, position = [], 0
        for match in _PIECES.finditer(text):
            found.append(Span("text", text[position : match.start()]))
            if match["ready"]:
                found.append(self.held[int(match["ready"])])
            elif match["dollar"]:
                found.append(Span("text", "$"))
            else:
                found.append(
                    Span(
                        "math",
                        match["math"]
                        or (match["doubled"] or "").strip()
                        or self.typeset(match["formula"] or ""),
                    )
                )
            position = match.end()
        found.append(Span("text", text[position:]))
        return _joined([span for span in found if span.value])


def _joined(spans: list[Span]) -> Spans:
    """Formulas that touch become one, since Markdown would read `$$` between them."""
    joined: list[Span] = []
    for span in spans:
        if joined and joined[-1].kind == span.kind == "math":
            joined[-1] = Span("math", f"{joined[-1].value} {span.value}")
        else:
            joined.append(span)
    return tuple(joined)
