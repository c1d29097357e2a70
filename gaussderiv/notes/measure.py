"""Estimates the width of our own LaTeX in ems, from Computer Modern's metrics, erring wide."""

from __future__ import annotations

import functools
import re
import unicodedata

from gaussderiv.notes.document import Spans

_TOKEN = re.compile(r"\\begin\{\w+\}|\\end\{\w+\}|\\[A-Za-z]+|\\.|[^\s\ue000-\ue0ff]")
_WIDTHS = {
    "+": 1.23, "-": 1.23, "=": 1.34, ",": 0.45, "(": 0.39,
    ")": 0.39, "[": 0.28, "]": 0.28, "|": 0.28,
    r"\,": 0.17, r"\quad": 1.0, r"\qquad": 2.0, r"\mid": 0.84, r"\circ": 0.95, r"\times": 1.23,
    r"\otimes": 1.23, r"\propto": 1.34, r"\sim": 1.34,
    r"\lvert": 0.28, r"\rvert": 0.28, r"\lVert": 0.5,
    r"\rVert": 0.5, r"\sum": 1.8, r"\int": 1.2, r"\ln": 1.17,
    r"\log": 1.62, r"\exp": 1.7, r"\det": 1.56,
    r"\sin": 1.4, r"\cos": 1.5, r"\tanh": 2.2, r"\partial": 0.6, r"\bigl": 0.08, r"\bigr": 0.08,
    r"\biggl": 0.36, r"\biggr": 0.36, r"\left": 0.6,
    r"\right": 0.6, r"\sqrt": 1.0, r"\operatorname": 0.17,
    **dict.fromkeys("ijl", 0.4), **dict.fromkeys("mw", 0.85), **dict.fromkeys("MW", 1.1), "I": 0.5,
    **dict.fromkeys([r"\mathbf", r"\boldsymbol"], 0.07), r"\mathcal": 0.2, r"\boxed": 0.7,
    **dict.fromkeys([r"\mathsf", r"\mathrm", r"\mathit",
    r"\mathbb", r"\text", r"\hat", r"\bar", r"\tilde"], 0.0),
}  # fmt: skip
_SCRIPT = 0.74


def _glyph(token: str) -> float:
    if token in _WIDTHS:
        return _WIDTHS[token]
    letter = token.lstrip("\\")[:1] or " "
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.82 if letter.isupper() else 0.62 if token[1:] else 0.54


def _atom(tokens: list[str], in_script: bool) -> float:
    """Consumes one token or group from the end of the reversed list."""
    token = tokens.pop() if tokens else ""
    if token == "{":
        return _run(tokens, ("}",), in_script)[0]
    if token == r"\frac":
        return max(_atom(tokens, in_script), _atom(tokens, in_script)) + 0.24
    if token.startswith(r"\begin"):
        return _matrix(tokens, token)
    if token == r"\sum":
        while tokens[-1:] in (["_"], ["^"]):
            tokens.pop()
            _atom(tokens, True)
    return 0.8 if in_script and token in ("+", "-", "=") else _glyph(token)


def _run(tokens: list[str], ends: tuple[str, ...], in_script: bool) -> tuple[float, str]:
    total = script = 0.0
    while tokens:
        if tokens[-1] in ends:
            return total, tokens.pop()
        if tokens[-1] in ("^", "_"):
            tokens.pop()
            size = _SCRIPT * _atom(tokens, True) + 0.05
            total, script = total + max(size - script, 0), size  # stacked scripts overlap
        else:
            total, script = total + _atom(tokens, in_script), 0.0
    return total, ""


def _matrix(tokens: list[str], opening: str) -> float:
    closing, is_small = opening.replace("begin", "end"), "small" in opening
    columns: dict[int, float] = {}
    column, end = 0, "&"
    while end in ("&", "\\\\"):
        size, end = _run(tokens, ("&", "\\\\", closing), is_small)
        columns[column] = max(columns.get(column, 0), size)
        column = column + 1 if end == "&" else 0
    if is_small:
        return _SCRIPT * sum(columns.values()) + 0.3 * len(columns) + 0.2
    return sum(columns.values()) + len(columns) - 1 + 1.8


@functools.lru_cache(maxsize=1 << 14)
def width(latex: str) -> float:
    return _run(_TOKEN.findall(latex)[::-1], (), False)[0]


def text_width(spans: Spans) -> float:
    def of_text(text: str) -> float:
        return (
            0.49 * len(text) if text.isascii() else sum(0.5 if c.isascii() else 1.0 for c in text)
        )

    return sum(
        width(s.value) if s.kind == "math" else of_text(s.value) + (s.kind == "equation") * 1.5
        for s in spans
    )
