"""Finds the pieces of a document: its mathematics, its directives, and the text around them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gaussderiv.documents.includes import end_document
from gaussderiv.documents.macros import Expander
from gaussderiv.documents.standard import HEADINGS, HIDES_ARGUMENT, names
from gaussderiv.documents.tokens import Stream, Token, spelled

DISPLAYS = names(
    "equation align alignat flalign gather multline eqnarray displaymath dmath IEEEeqnarray"
)
ALIGNMENTS = frozenset(["aligned", "alignedat", "split", "gathered", "multlined", "subequations"])
# The environment that each reads like, after its own arguments.
_LIKE = {
    "dmath": "equation", "darray": "align", "empheq": "align", "subeqnarray": "eqnarray",
    "xalignat": "alignat", "xxalignat": "alignat", "numcases": "cases", "subnumcases": "cases",
}  # fmt: skip
_OPENS_DISPLAY = (DISPLAYS | ALIGNMENTS | _LIKE.keys()) - {"subequations"}
_WRAPS_DISPLAY = re.compile(rf"\\\[|\$\$|(?:\\|\{{|csname)(?:{'|'.join([*DISPLAYS, *_LIKE])})")
_SILENT = ("document", "subequations", "dgroup", "linenomath")
_CLOSING = {"$$": "$$", r"\[": r"\]", "$": "$", r"\(": r"\)", r"\begin math": r"\end math"}
_JOINTS = ("+", "-", r"\times", r"\cdot")
_SPACING = (
    " ", "&", "~", r"\quad", r"\qquad", r"\par", r"\nonumber", r"\begin equation", r"\begin align",
)  # fmt: skip
_RELATIONS = names(r"= ＝ ∝ \propto \equiv \triangleq \coloneqq \sim")
_ONLY_IN_MATH = names(r"^ \frac \partial \nabla \sum \int \mathbf \left \det \cdot")
_NAMES_MATH = re.compile(r"eq(?!ue|ui)|math|align|formula")
_OUTSIDE_DISPLAYS = "this formula is in no display that is known"
_WORDS = {r"\par": "\n\n", r"\item": "\n\n", "~": " ", "\\\\": " ", "\\ ": " ", "{": "", "}": ""}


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


def _words(tokens: Iterable[Token]) -> str:
    def seen(token: Token) -> str:
        if token.mark:
            return token.mark.text
        is_escaped = token.text in (r"\%", r"\&", r"\$", r"\#", r"\_")
        return _WORDS.get(token.text, token.text[1:] if is_escaped else token.text.split("\\")[0])

    text = "".join(map(seen, tokens))
    return re.sub(r"\s+", lambda space: "\n\n" if space[0].count("\n") > 1 else " ", text)


class _Finder:
    def __init__(self, tex: Expander) -> None:
        self.tex = tex
        self.prose: list[Token] = []  # since the last piece
        self.theorems: dict[str, str] = {}  # the printed name of each kind

    def next(self, in_math: bool) -> Token | None:
        r"""With \begin{name} as one token, without its star."""
        while token := self.tex.next(in_math):
            if not token.text.startswith("\\") or token.mark:
                return token
            text = token.text.rstrip() if token.text[2:] else token.text
            bare = text[1:].rstrip("*").removeprefix("end")
            if text in (r"\begin", r"\end"):
                token = self.environment(token.saying(text), in_math)
            elif bare in DISPLAYS:
                token = token.saying((r"\end " if text.startswith(r"\end") else r"\begin ") + bare)
            else:
                token = token.saying(text)
            if token and token.text.startswith(r"\end "):
                self.tex.close_group(token.text.removeprefix(r"\end "))
            if token:
                return token
        return None

    def is_own(self, name: str) -> bool:
        is_defined = "\\" + name in self.tex.macros and r"\end" + name in self.tex.macros
        return is_defined and name.rstrip("*") not in DISPLAYS and name != "document"

    def environment(self, token: Token, in_math: bool) -> Token | None:
        name = self.tex.name()
        named = token.saying(f"{token.text} {name.rstrip('*')}")
        if token.text == r"\end" and self.is_own(name):
            self.tex.stream.push([token.saying(r"\end" + name), named])
            return None
        if token.text == r"\end":
            return named
        self.tex.open_group(name.rstrip("*"))
        if self.is_own(name):
            self.tex.stream.push([token.saying("\\" + name)])
            return None if in_math or name.rstrip("*") in _OPENS_DISPLAY else named
        if name == "comment":
            self.tex.stream.body(name)
        return named

    def math(self, opening: Token, closing: str) -> list[Token]:
        r"""Up to the closing delimiter. A dollar inside braces belongs to a \text."""
        tokens: list[Token] = []
        depth, is_inline = 0, closing in ("$", r"\)")
        self.tex.open_group("$")
        while token := self.next(in_math=True):
            if token.mark and token.mark.kind == "unfollowed":
                token = token._replace(doubt=token.mark.text, mark=None)
            if token.text == "$$" and closing == "$" and depth <= 0:
                self.tex.stream.push([token.saying("$")])
                break
            if token.text == closing and (depth <= 0 or closing != "$"):
                break
            is_display = token.text == r"\[" or token.text.removeprefix("\\begin ") in DISPLAYS
            is_over = token.mark or token.text == r"\end document"
            if is_over or (is_inline and token.text == r"\par") or (closing == "$" and is_display):
                self.tex.stream.push([token])
                token = None
                break
            depth += (token.text == "{") - (token.text == "}")
            tokens.append(token)
        self.tex.close_group("$")
        doubt = opening.doubt or ("" if token or is_inline else "this display is never closed")
        return tokens + [opening.saying(" ")._replace(doubt=doubt)] * bool(doubt)

    def display(self, token: Token, name: str) -> list[Token]:
        stream, like, left = self.tex.stream, _LIKE.get(name, name), []
        if name in ("dmath", "darray", "empheq"):
            stream.optional()
        if name == "empheq":
            stream.argument()
        if like == "cases":
            left = [*stream.argument(), token.saying(r"\begin cases")]
        stream.push(left)
        opening = token.saying(r"\begin equation" if left else rf"\begin {like}")
        return [opening, *self.math(token, rf"\end {name}")]

    def boundary(self, token: Token, kind: Literal["begin", "end"], name: str) -> Piece | None:
        macro = self.tex.macros.get("\\" + name)
        if name == "document" and kind == "begin" and not self.tex.project.is_preamble_only:
            self.prose.clear()
        elif name == "document":
            end_document(self.tex, token)
        is_math = name in _OPENS_DISPLAY or (macro and _WRAPS_DISPLAY.search(spelled(macro.body)))
        if is_math or name in _SILENT:
            return None
        return Piece(kind, [token], self.theorems.get(name, name))

    def piece(self, token: Token) -> Piece | None:
        """What begins with this command or delimiter, unless it belongs to the prose."""
        stream, (command, _, name) = self.tex.stream, token.text.partition(" ")
        if token.mark and token.mark.kind != "prose":
            return Piece(token.mark.kind, [token], token.mark.text, token.mark.level)
        if token.text.startswith("%"):
            return Piece("directive", [token])
        if token.text in _CLOSING:
            tokens = self.math(token, _CLOSING[token.text])
            has_rows = any(t.text.removeprefix("\\begin ") in DISPLAYS | ALIGNMENTS for t in tokens)
            return Piece("display" if has_rows or token.text in ("$$", r"\[") else "inline", tokens)
        if command == r"\begin" and name in _OPENS_DISPLAY:
            return Piece("display", self.display(token, name))
        if command in (r"\begin", r"\end"):
            return self.boundary(token, "begin" if command == r"\begin" else "end", name)
        if command in HEADINGS:
            title = _words(self.tex.expanded(_last_argument(stream))).strip()
            return Piece("heading", [token], title, HEADINGS[command])
        if command == r"\ensuremath":
            stream.push([token.saying(r"\("), *stream.argument(), token.saying(r"\)")])
        elif command == r"\newtheorem":
            name, title = (spelled(_last_argument(stream)) for _ in range(2))
            self.theorems[name] = title.lower() if title.isascii() and title.isalpha() else name
        elif HIDES_ARGUMENT.fullmatch(command) and stream.peek() in ("*", "[", "{"):
            _last_argument(stream)
        else:
            self.prose.append(token)
        return None

    def running_text(self, until: Piece | None) -> Iterator[Piece]:
        """A formula in it stands in a display that we do not know."""
        tokens, self.prose = self.prose, []
        if tokens and (text := _words(tokens)):
            yield Piece("prose", tokens[:1], text)
        ended = until.text if until and until.kind == "end" else ""
        signs = _loose_signs(tokens, is_math=bool(_NAMES_MATH.search(ended)))
        if signs and not any(
            "picture" in name for name in [ended, *(g.name for g in self.tex.groups)]
        ):
            yield from (Piece("unfollowed", [sign], _OUTSIDE_DISPLAYS) for sign in signs)

    def pieces(self) -> Iterator[Piece]:
        while token := self.next(in_math=False):
            is_in_package = token.source.name.endswith(".sty") and self.tex.project.open[1:]
            if is_in_package and token.text[:1] != "%":  # it typesets nothing
                continue
            if token.text[:1] not in "\\$%":
                self.prose.append(token)
            elif piece := self.piece(token):
                yield from self.running_text(piece)
                yield from _settled(piece)
        yield from self.running_text(None)


def _loose_signs(prose: list[Token], is_math: bool) -> list[Token]:
    """For each line, an equals sign with mathematics near it."""
    signs = {
        token.where.line: token
        for k, token in enumerate(prose)
        if token.text == "="
        and (is_math or any(t.text in _ONLY_IN_MATH for t in prose[max(k - 30, 0) : k + 30]))
    }
    return list(signs.values())


def _last_argument(stream: Stream) -> list[Token]:
    """After a star and options."""
    stream.accept("*")
    while stream.optional() is not None:
        pass
    return stream.argument()


def _settled(piece: Piece) -> Iterator[Piece]:
    """Mathematics that may not be typeset as it is read is not checked."""
    doubt = next((token.doubt for token in piece.tokens if token.doubt), "")
    if not doubt or piece.kind not in ("display", "inline"):
        yield piece
    elif piece.kind == "display":
        for sign in [token for token in piece.tokens if token.text in _RELATIONS][:1]:
            yield Piece("unfollowed", [sign], doubt)
        yield Piece("display", [piece.tokens[0].saying(" ")])  # the one that a comment was for


def _carries_on(before: Sequence[Token], after: Sequence[Token]) -> bool:
    """Whether one formula is broken across two displays."""
    first = [token.text for token in after if token.text not in _SPACING]
    last = next((token.text for token in reversed(before) if token.text not in _SPACING), "")
    is_tail = bool(first) and first[0] in _JOINTS and "=" not in first
    return (is_tail or last in _JOINTS) and any(token.text == "=" for token in before)


def pieces(tex: Expander) -> Iterator[Piece]:
    held: list[Piece] = []  # a display, and the prose after it
    for piece in _Finder(tex).pieces():
        if held and piece.kind == "prose":
            held.append(piece)
        elif held and piece.kind == "display" and _carries_on(held[0].tokens, piece.tokens):
            held[0].tokens.extend(piece.tokens)
        else:
            yield from held
            held = [piece] if piece.kind == "display" else []
            yield from [] if held else [piece]
    yield from held
