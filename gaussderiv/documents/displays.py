"""Finds the displayed mathematics, the inline mathematics and the directives in a document."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gaussderiv.documents.macros import Expander
from gaussderiv.documents.tokens import Token, spelled

DISPLAYS = frozenset(
    [
        "equation",
        "align",
        "alignat",
        "flalign",
        "gather",
        "multline",
        "eqnarray",
        "displaymath",
        "dmath",
        "IEEEeqnarray",
    ]
)
ALIGNMENTS = frozenset(["aligned", "alignedat", "split", "gathered", "multlined", "subequations"])
_JOINTS = ("+", "-", r"\times", r"\cdot")
_SPACING = (
    " ",
    "&",
    "~",
    r"\quad",
    r"\qquad",
    r"\par",
    r"\nonumber",
    r"\begin equation",
    r"\begin align",
)
_CLOSING = {"$$": "$$", r"\[": r"\]", "$": "$", r"\(": r"\)"}


@dataclass(frozen=True)
class Piece:
    """A part of a document. Its first token, if it has one, gives its place.

    `text` is what a reader sees of prose or a heading, with a blank line between paragraphs;
    the name of an environment that begins or ends; or the reason why something is unfollowed.
    """

    kind: Literal[
        "display", "inline", "directive", "prose", "heading", "begin", "end", "unfollowed"
    ]
    tokens: list[Token]
    text: str = ""
    level: int = 0  # of a heading; smaller is higher


def _with_name(expander: Expander, token: Token) -> Token:
    """\\begin{name} as one token, without its star."""
    if token.text not in (r"\begin", r"\end"):
        return token._replace(text=token.text.rstrip() if token.text[2:] else token.text)
    return token._replace(text=f"{token.text} {spelled(expander.stream.argument()).rstrip('*')}")


def _math(expander: Expander, closing: str) -> list[Token]:
    """Up to the closing delimiter. A dollar inside braces belongs to a \\text."""
    tokens: list[Token] = []
    depth = 0
    while found := expander.next(in_math=True):
        token = _with_name(expander, found)
        if token.text == "$$" and closing == "$" and depth <= 0:
            expander.stream.push([token._replace(text="$")])
            break
        if token.text == closing and (depth <= 0 or closing != "$"):
            break
        if token.text == r"\end document" or (token.text == r"\par" and closing in ("$", r"\)")):
            break
        is_display = token.text == r"\[" or token.text.removeprefix("\\begin ") in DISPLAYS
        if closing == "$" and is_display:  # the dollar was a stray one
            name = [token._replace(text=text) for text in ("{", token.text[7:], "}")] * bool(
                token.text[7:]
            )
            expander.stream.push([found, *name])
            break
        depth += (token.text == "{") - (token.text == "}")
        tokens.append(token)
    return tokens


def _carries_on(before: Sequence[Token], after: Sequence[Token]) -> bool:
    """Whether one formula is broken across two displays."""
    last, first = ([t.text for t in tokens if t.text not in _SPACING] for tokens in (before, after))
    is_tail = bool(first) and first[0] in _JOINTS and "=" not in first
    return "=" in last and (is_tail or last[-1] in _JOINTS)


def pieces(expander: Expander) -> Iterator[Piece]:
    held: Piece | None = None
    for piece in _pieces(expander):
        if held and held.kind == piece.kind == "display" and _carries_on(held.tokens, piece.tokens):
            held.tokens.extend(piece.tokens)
            continue
        yield from [held] if held else []
        held = piece
    yield from [held] if held else []


def _pieces(expander: Expander) -> Iterator[Piece]:
    while found := expander.next(in_math=False):
        token = _with_name(expander, found)
        command, _, name = token.text.partition(" ")
        if token.text.startswith("%"):
            yield Piece("directive", [token])
        elif command == r"\missing":
            yield Piece("unfollowed", [token], f"the input file {name} was not found")
        elif token.text == r"\end document" and len(expander.open_files) <= 1:
            expander.stream.waiting.clear()
        elif command == r"\begin" and name in DISPLAYS | ALIGNMENTS - {"subequations"}:
            yield Piece("display", [token, *_math(expander, rf"\end {name}")])
        elif token.text in _CLOSING:
            tokens = _math(expander, _CLOSING[token.text])
            has_rows = any(t.text.removeprefix("\\begin ") in DISPLAYS | ALIGNMENTS for t in tokens)
            yield Piece("display" if has_rows or token.text in ("$$", r"\[") else "inline", tokens)
