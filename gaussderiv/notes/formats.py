"""Renders a document as LaTeX or Markdown. An author's text stays text in both."""

from __future__ import annotations

import re
from dataclasses import replace

from pylatexenc.latexencode import unicode_to_latex

from gaussderiv.explaining.wording import Wording
from gaussderiv.notes.document import Document, Equation, Span, Spans
from gaussderiv.notes.lines import Line, lines_of
from gaussderiv.notes.settings import Settings
from gaussderiv.templating import render

_TEX_SPECIALS = {
    **{c: f"\\{c}" for c in "%&_#${}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}",
    "[": "{[}", "]": "{]}",
}  # fmt: skip
_TEX_TEXT = re.compile(r"""[%&_#${}\\~^<>|"`\[\]]|(?<=[-',])[-',]|[^ -~]""")
_MARKDOWN_SPECIAL = re.compile(
    r"[\\`*_\[\]<>&#|~!$]|^[-+=]|(?<=^[0-9])[.)]|(?<=^[0-9]{2})[.)]|(?<=^[0-9]{4})[.)]"
)
_MARKDOWN_EMS = 42.0
_ARGUMENT = r"\s*(?:\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|(\\[A-Za-z]+|\w))"
# What GitHub refuses or mangles, and a spelling that it renders.
_FOR_GITHUB = {
    rf"\\operatorname{_ARGUMENT}(?=\s*[_^])": r"\\mathop{\\mathrm{\1\2}}\\nolimits",
    rf"\\operatorname\s*\*?{_ARGUMENT}": r"\\mathop{\\mathrm{\1\2}}",
    rf"\\[hv]?phantom{_ARGUMENT}": "{}",
    r"<(?=\S)": "< ",
}


def _tex_text(text: str, is_unicode_engine: bool) -> str:
    def escape(match: re.Match[str]) -> str:
        character = match[0]
        if character in "-',":
            return "{}" + character  # no ligature
        if character in _TEX_SPECIALS or not character.isprintable():
            return _TEX_SPECIALS.get(character, " ")
        is_native = (is_unicode_engine and character > "\u2e7f") or character == "※"
        return (
            character
            if is_native
            else str(
                unicode_to_latex(
                    character, unknown_char_warning=False, replacement_latex_protection="braces-all"
                )
            )
        )

    return _TEX_TEXT.sub(escape, text)


def to_tex(
    document: Document, template: str, settings: Settings, words: Wording, header: str
) -> str:
    is_unicode_engine = words.tex["engine"] != "pdflatex"

    def span(piece: Span) -> str:
        if piece.kind == "math":
            return f"${piece.value}$"
        if piece.kind == "equation":
            return rf"\eqref{{eq:{piece.anchor}}}"
        text = _tex_text(piece.value, is_unicode_engine)
        return text.replace(" ", "~") if piece.kind == "footnote" else text

    return render(
        template, settings.templates, document=document,
        settings=settings, words=words, header=header,
        text=lambda spans: "".join(map(span, spans)),
        plain=lambda text: _tex_text(text, is_unicode_engine),
        lines=lambda equation: lines_of(equation, settings.ems),
    )  # fmt: skip


def html_id(anchor: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", anchor.lower())


def for_github(latex: str) -> str:
    for pattern, spelling in _FOR_GITHUB.items():
        latex = re.sub(pattern, spelling, latex)
    return latex


def _markdown(spans: Spans) -> str:
    def span(piece: Span) -> str:
        if piece.kind == "text":
            return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", piece.value)
        if piece.kind == "math":
            return f"$`{for_github(piece.value)}`$"
        label = f"({piece.value})" if piece.kind == "equation" else piece.value
        return f"[{label}](#{html_id(piece.anchor)})"

    # GitHub opens a formula only after a space or a bracket.
    return re.sub(r"(?<=[^\s(])(?=\$`[^`]+`\$)", " ", "".join(map(span, spans)))


def to_markdown(document: Document, settings: Settings, words: Wording, header: str) -> str:
    def lines(equation: Equation) -> list[Line]:
        found = lines_of(equation, min(settings.ems, _MARKDOWN_EMS) - 2, inline_reasons=False)
        return [replace(x, left=for_github(x.left), right=for_github(x.right)) for x in found]

    return render(
        "note.md.j2", settings.templates, document=document,
        settings=settings, words=words, header=header,
        text=_markdown, id=html_id, letter=lambda k: chr(ord("a") + k % 26) * (k // 26 + 1),
        lines=lines,
    )  # fmt: skip
