"""Expands the preamble's macros, for the formats that have no preamble."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import is_dataclass, replace
from typing import Any

from gaussderiv.documents.macros import Project
from gaussderiv.documents.reading import new_expander
from gaussderiv.documents.tokens import Source, tokenize
from gaussderiv.notes.document import Document, Row, Span
from gaussderiv.notes.settings import Settings

# What macros commonly use, in terms that every format knows.
_PORTABLE = r"""\let\ifmmode\iftrue \def\ensuremath#1{#1} \def\xspace{} \def\protect{} \def\relax{}
    \let\bm\boldsymbol \let\mathds\mathbb \let\mathbbm\mathbb \let\mbox\text
"""
_BARE_ARGUMENT = re.compile(
    r"(\\(?:(?:wide)?(?:hat|tilde)|bar|d?dot|vec|overline|sqrt)) *(\\[A-Za-z]+)(?![A-Za-z{\[])"
)
_NEEDS_TEX = re.compile(r"\\(?:if(?!f\b)|csname|expandafter|[A-Za-z]*@)")


def _expansion(settings: Settings) -> Callable[[str], str]:
    expander = new_expander(Project(settings.folder))

    def read(text: str, in_math: bool) -> list[str] | None:
        """None where there is nothing to expand."""
        tokens = list(tokenize(text, Source("preamble", text)))
        expander.stream.push(tokens)
        found = [token.text for token in iter(lambda: expander.next(in_math), None)]
        return None if found == [token.text for token in tokens] else found

    read(_PORTABLE + settings.preamble, in_math=False)
    return functools.cache(lambda latex: _spelled(latex, read(_braced(latex), in_math=True)))


def _braced(latex: str) -> str:
    """An accent covers the whole of a macro that follows it."""
    return _BARE_ARGUMENT.sub(r"\1{\2}", latex)


def _spelled(written: str, tokens: list[str] | None) -> str:
    """A formula that only TeX can expand stays as written."""
    if tokens is None or any(map(_NEEDS_TEX.match, tokens)):
        return written
    joined = re.sub(r"(\\[A-Za-z]+) ?\0(?=[^\W\d_])", r"\1 ", "\0".join(tokens))
    return re.sub(r"(?<=[A-Za-z]) \0|\0", "", joined)


def _respelt(part: Any, expand: Callable[[str], str]) -> Any:
    """A document or a part of one, with every formula changed."""
    match part:
        case Span("math", latex):
            return Span("math", expand(latex).strip())
        case Row(left, relation, right, reason, is_result):
            return Row(expand(left), relation, expand(right), _respelt(reason, expand), is_result)
        case tuple() | list():
            return type(part)(_respelt(inner, expand) for inner in part)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{key: _respelt(inner, expand) for key, inner in vars(part).items()})
    return part


def expansion_for(settings: Settings) -> Callable[[Document], Document]:
    if not settings.preamble:
        return lambda document: document
    return functools.partial(_respelt, expand=_expansion(settings))
