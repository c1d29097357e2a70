"""Renders a document as one HTML file, with its font and figures inside."""

from __future__ import annotations

import base64
import functools
import re
from collections.abc import Mapping
from typing import Any

import math_core
from markupsafe import Markup, escape

from gaussderiv.errors import InputError
from gaussderiv.explaining.wording import Wording
from gaussderiv.notes.document import Document, Footnote, Span, Spans
from gaussderiv.notes.formats import for_github, html_id
from gaussderiv.notes.lines import broken
from gaussderiv.notes.measure import width
from gaussderiv.notes.settings import Settings
from gaussderiv.templating import math_font_file, render

_PHONE_EMS = 17.0  # a formula comes in pieces of this width, which the browser wraps
_BEFORE_PUNCTUATION = re.compile(r"<math(?:(?!</math>).)*</math>[.,;:。、]")
# Common in an author's macros, and unknown to the converter.
_NEAREST = {
    "pmb": r"\boldsymbol{#1}", "smash": "{#1}", "mathnormal": "{#1}", "textnormal": r"\text{#1}",
    "hbox": r"\text{#1}", "nicefrac": "{#1}/{#2}", "nolimits": "",
}  # fmt: skip
_STYLED_OPERATOR = re.compile(r"\\operatorname\*?\{[^{}]*\\[A-Za-z]")  # it takes plain names only


@functools.cache
def math_font() -> Markup:
    return Markup(base64.b64encode(math_font_file().read_bytes()).decode())


def to_html(
    document: Document,
    settings: Settings,
    words: Wording,
    header: str,
    pictures: Mapping[str, bytes],
) -> str:
    return render(
        "note.html.j2", settings.templates, words=words, header=header, font=math_font(),
        picture=lambda file: base64.b64encode(pictures[file]).decode(), **html_values(document),
    )  # fmt: skip


def html_values(document: Document) -> dict[str, Any]:
    """What the macros of blocks.html.j2 need."""
    converter = math_core.LatexToMathML(macros=_NEAREST, fancy_error=False)

    @functools.cache
    def mathml(latex: str) -> Markup:
        latex = for_github(latex) if _STYLED_OPERATOR.search(latex) else latex
        try:
            return Markup(converter.convert_with_local_state(latex, displaystyle=False))
        except math_core.LatexError as error:
            raise InputError(f"${latex}$ cannot be set in HTML: {error}") from None

    def span(piece: Span) -> Markup:
        if piece.kind in ("text", "math"):
            return mathml(piece.value) if piece.kind == "math" else escape(piece.value)
        label = f"({piece.value})" if piece.kind == "equation" else piece.value
        return Markup('<a href="#{}">{}</a>').format(html_id(piece.anchor), label)

    def text(spans: Spans) -> Markup:
        """Punctuation stays on the line of the formula before it."""
        joined = Markup().join(map(span, spans))
        return Markup(_BEFORE_PUNCTUATION.sub(r'<span class="whole">\g<0></span>', str(joined)))

    def pieces(latex: str) -> list[Markup]:
        texts = [text.removeprefix(r"\times ") for text in broken(latex, _PHONE_EMS, shrink=False)]
        # MathML counts text as space, so a sign before nothing but text would lose its spacing.
        texts = [text.replace(r"\text{const}", r"\mathrm{const}") for text in texts]
        # Chromium shrinks a sized bracket that carries a script, so the script gets its own base.
        texts = [
            re.sub(r"(\\big+r(?:\\[a-zA-Z]+|.))(?=[_^])", r"\1\\vphantom{\1}", text)
            for text in texts
        ]
        return [mathml(rf"\displaystyle {'{}' * bool(k)}{text}") for k, text in enumerate(texts)]

    footnotes = {block.anchor: block for block in document.blocks if isinstance(block, Footnote)}
    return {
        "document": document, "text": text, "pieces": pieces, "id": html_id, "width": width,
        "plain": lambda spans: "".join(piece.value for piece in spans),
        "cited": lambda spans: [footnotes[s.anchor] for s in spans if s.kind == "footnote"],
    }  # fmt: skip
