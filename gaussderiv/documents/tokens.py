"""TeX's tokens, each with its place in a file."""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream
from pylatexenc.macrospec import LatexContextDb

from gaussderiv.findings import Place

DIRECTIVE = re.compile(r"[\s%]*gaussderiv\s*:(.*)", re.S | re.I)
_AT_NAME = re.compile(r"[A-Za-z@]+")
_ASCII_NAME = re.compile(r"[A-Za-z]+")
_VERBATIM = re.compile(
    r"\\verb\*?([^A-Za-z*\s]).*?\1|\\(?:url|href|lstinline)\{[^}\n]*\}"
    r"|\\begin\{(verbatim\*?|Verbatim|lstlisting|minted|comment)\}(?s:.*?)(?:\\end\{\2\}|\Z)"
)


@dataclass(eq=False)
class Source:
    name: str
    text: str

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> tuple[int, int]:
        """The line and the column, from 1."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


class Token(NamedTuple):
    """A command with its backslash, one character, a math delimiter, or "%" and a directive."""

    text: str
    source: Source
    offset: int
    depth: int = 0  # of the macro expansion that made it

    @property
    def where(self) -> Place:
        return Place(self.source.name, *self.source.place(self.offset))

    @property
    def place(self) -> str:
        return "{}:{}:{}".format(self.source.name, *self.source.place(self.offset))


def tokenize(text: str, source: Source, start: int = 0) -> Iterator[Token]:
    """`text` stands at `start` in the source. Spaces make one token, a blank line is \\par."""
    walker = LatexWalker(text + " ", latex_context=LatexContextDb(), tolerant_parsing=True)
    position, at_is_letter = 0, source.name.endswith((".sty", ".cls"))
    while position < len(text):
        try:
            token = walker.get_token(position, environments=False)
        except LatexWalkerEndOfStream:
            return
        here, position = start + token.pos, token.pos + token.len
        if token.pre_space or (token.tok == "char" and token.arg.isspace()):
            is_blank = (token.pre_space + token.arg).count("\n") > 1 and token.tok != "comment"
            yield Token(r"\par" if is_blank else " ", source, here)
        if token.tok == "comment":
            if found := DIRECTIVE.match(token.arg):
                yield Token("%" + found[1].strip(), source, here)
        elif token.tok == "macro" and (skipped := _VERBATIM.match(text, token.pos)):
            position = skipped.end()
        elif token.tok == "macro":
            letters = (_AT_NAME if at_is_letter else _ASCII_NAME).match(text, token.pos + 1)
            name = letters[0] if letters else token.arg[:1]
            position = position if name == token.arg else token.pos + 1 + len(name)
            at_is_letter = {"makeatletter": True, "makeatother": False}.get(name, at_is_letter)
            yield Token("\\" + (" " if name.isspace() else name), source, here)
        elif not token.arg.isspace():
            yield Token(token.arg, source, here)


def spelled(tokens: Iterable[Token]) -> str:
    return "".join(token.text for token in tokens).strip()


class Stream:
    """Tokens to read, with room to put some back in front."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self.waiting = list(tokens)[::-1]

    def push(self, tokens: Sequence[Token]) -> None:
        self.waiting.extend(reversed(tokens))

    def peek(self) -> str:
        """The next token's text after any spaces, which it drops."""
        while self.waiting and self.waiting[-1].text == " ":
            self.waiting.pop()
        return self.waiting[-1].text if self.waiting else ""

    def accept(self, text: str) -> bool:
        found = self.peek() == text
        if found:
            self.waiting.pop()
        return found

    def until(self, *closing: str) -> list[Token]:
        """Up to a run of tokens that stands outside braces. The run is dropped."""
        tokens: list[Token] = []
        depth = 0
        while self.waiting:
            tokens.append(self.waiting.pop())
            text = tokens[-1].text
            if (
                depth == 0
                and text == closing[-1]
                and tuple(t.text for t in tokens[-len(closing) :]) == closing
            ):
                return tokens[: -len(closing)]
            depth = max(depth + (text == "{") - (text == "}"), 0)
        return tokens

    def argument(self) -> list[Token]:
        if self.accept("{"):
            return self.until("}")
        return [self.waiting.pop()] if self.waiting else []

    def optional(self) -> list[Token] | None:
        return self.until("]") if self.accept("[") else None
