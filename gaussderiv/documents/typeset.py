"""Writes items as LaTeX again: the author's notation, with no macros of their own."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gaussderiv.documents.items import Item
from gaussderiv.expressions.names import LETTERS

_ACCENTS = {"cal": "mathcal", "bb": "mathbb"}
_COMMANDS = {"⊤": r"\top", "∣": r"\mid", "‖": r"\|", "ᵗ": "{}^t", "#": r"\#", "}": ""}
_MARKUP = re.compile(r"[\\{}$&#^_%~]")


def _text(words: str) -> str:
    return rf"\text{{{_MARKUP.sub(' ', words)}}}" if words.strip() else ""


def _letter(item: Item) -> str:
    name, _, font = item.text.partition("_")  # a letter with two meanings has its font appended
    written = f"\\{name}" if name in LETTERS else name
    if item.is_bold or font == "bold":
        written = rf"\{'boldsymbol' if name in LETTERS else 'mathbf'}{{{written}}}"
    for accent in item.accents:
        written = rf"\{_ACCENTS.get(accent, accent)}{{{written}}}"
    return written


def _item(item: Item) -> str:
    parts = [typeset(part) for part in item.parts]
    match item.kind:
        case "letter" | "digit":
            return _letter(item)
        case "word":
            return rf"\operatorname{{{item.text}}}"
        case "sign":
            is_command = re.fullmatch(r"\\(?:[a-zA-Z]+|[{}])", item.token.text)
            is_own = is_command and item.text not in "⟨⟩" and not item.token.depth
            return item.token.text if is_own else _COMMANDS.get(item.text, item.text)
        case "^" | "_":
            return item.kind + (parts[0] if len(parts[0]) == 1 else f"{{{parts[0]}}}")
        case "frac" | "sqrt":
            return f"\\{item.kind}" + "".join(f"{{{part}}}" for part in parts)
        case "group":
            return f"{{{parts[0]}}}"
        case "at":
            return rf"\big|_{{{parts[0]}}}"
        case "matrix":
            rows = (" & ".join(typeset(cell.parts[0]) for cell in row) for row in item.parts)
            return r"\begin{matrix}" + r" \\ ".join(rows) + r"\end{matrix}"
        case "remark":
            return _text(item.text)
        case "unknown" if item.text.startswith("the environment"):
            return rf"\begin{{cases}}{parts[0]}\end{{cases}}"
        case "unknown":
            return item.text.split()[0] + "".join(f"{{{part}}}" for part in parts)
    return ""


def typeset(items: Sequence[Item]) -> str:
    written = ""
    for item in items:
        piece = _item(item)
        is_spaced = item.text in ("+", "-", "=") or written.endswith(("+", "=", " -"))
        is_glued = not piece[:1].isalnum() or not re.search(r"\\[A-Za-z]+$", written)
        written += " " * bool(written and piece and (is_spaced or not is_glued)) + piece
    return written
