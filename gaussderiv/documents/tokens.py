"""TeX's tokens, each with its place in a file."""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream
from pylatexenc.macrospec import LatexContextDb

from gaussderiv.findings import Place

DIRECTIVE = re.compile(r"[\s%]*gaussderiv\s*:(.*)", re.S | re.I)
END_OF_FILE = r"\end of file"
_AT_NAME = re.compile(r"([A-Za-z@]+)[ \t]*")
_ASCII_NAME = re.compile(r"([A-Za-z]+)[ \t]*")
_PLAIN = re.compile(r"[^\\%$\s]+")
_ALLTT = re.compile(r"\\begin ?\{alltt\}.*?(?:\\end ?\{alltt\}|\Z)", re.S)
_SPECIAL = re.compile(r"\s*[%$]")
_VERBATIM = re.compile(
    r"\\(?:[vV]erb\*?|lstinline|mintinline|mint(?=\{\w+\}[|/!])|(?:url|href)(?=\{))"
    r"(?:(?<=line|Verb)\[[^]\n]{0,200}\])?(?:\{\w+\}(?=[{|!+/]))?"
    r"(?:\{(?:[^{}\n]|\{[^{}\n]*\})*\}|([^A-Za-z*\s{}\\]).*?\1)"
    r"|\\begin ?\{((?:[BL]?[vV]erbatim|spverbatim|lstlisting|minted|filecontents|Sinput"
    r"|Soutput|pycode|luacode|CCSXML)\*?)\}(?s:.*?)(?:\\end ?\{\2\}|\Z)"
)


@dataclass(eq=False)
class Source:
    name: str
    text: str
    cell: int = 0

    @functools.cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> tuple[int, int]:
        """The line and the column, from 1."""
        line = bisect.bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def where(self, offset: int) -> Place:
        return Place(self.name, *self.place(offset), self.cell)


class Mark(NamedTuple):
    """A piece that is known before macros are expanded. See `Piece` for the fields."""

    kind: Literal["prose", "heading", "begin", "end", "unfollowed"]
    text: str
    level: int = 0


class Token(NamedTuple):
    """A command with its backslash, one character, a math delimiter, or "%" and a directive."""

    text: str
    source: Source
    offset: int
    depth: int = 0  # of the macro expansion that made it
    doubt: str = ""  # why it may not be typeset as it is read
    mark: Mark | None = None

    @property
    def where(self) -> Place:
        return self.source.where(self.offset)

    @property
    def place(self) -> str:
        return str(self.where)

    def saying(self, text: str) -> Token:
        return Token(text, self.source, self.offset, self.depth, self.doubt)

    def unfollowed(self, reason: str) -> Token:
        return marker(self.source, self.offset, Mark("unfollowed", reason))


def marker(source: Source, offset: int, mark: Mark) -> Token:
    return Token(r"\relax", source, offset, mark=mark)


def tokenize(text: str, source: Source, start: int = 0) -> Iterator[Token]:
    """`text` stands at `start` in the source. Spaces make one token, a blank line is \\par."""
    walker = LatexWalker(text + " ", latex_context=LatexContextDb(), tolerant_parsing=True)
    position, at_is_letter = 0, source.name.endswith((".sty", ".cls"))
    alltt_end = 0
    while position < len(text):
        if position < alltt_end and (literal := _SPECIAL.match(text, position)):
            yield Token(" ", source, start + position)
            position = literal.end()
            continue
        if plain := _PLAIN.match(text, position):  # most of a file, and slow in the walker
            yield from (Token(c, source, k) for k, c in enumerate(plain[0], start + position))
            position = plain.end()
            continue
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
            if token.pos >= alltt_end and (alltt := _ALLTT.match(text, token.pos)):
                alltt_end = alltt.end()
            letters = (_AT_NAME if at_is_letter else _ASCII_NAME).match(text, token.pos + 1)
            name = letters[1] if letters else token.arg[:1]
            if name != token.arg:
                position = letters.end() if letters else token.pos + 2
            at_is_letter = {"makeatletter": True, "makeatother": False}.get(name, at_is_letter)
            yield Token("\\" + (" " if name.isspace() else name), source, here)
        elif not token.arg.isspace():
            yield Token(token.arg, source, here)


@functools.cache
def latex(text: str) -> tuple[Token, ...]:
    """The tokens of our own TeX, in which @ is a letter."""
    return tuple(tokenize(text, Source("gaussderiv.sty", text)))


def spelled(tokens: Iterable[Token]) -> str:
    return "".join(token.text for token in tokens).strip()


class Stream:
    """Tokens to read, with room to put some back in front."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self.waiting = list(tokens)[::-1]
        self.doubt = ""  # why the arguments that are being read may not be typeset
        self.after_arguments = 0  # how many tokens wait behind them

    def push(self, tokens: Sequence[Token]) -> None:
        self.waiting.extend(reversed(tokens))

    def pop(self) -> Token | None:
        """The next token of this file."""
        has_more = self.waiting and self.waiting[-1].text != END_OF_FILE
        return self.waiting.pop() if has_more else None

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
        while token := self.pop():
            tokens.append(token)
            text = token.text
            if (
                depth == 0
                and text == closing[-1]
                and tuple(t.text for t in tokens[-len(closing) :]) == closing
            ):
                return tokens[: -len(closing)]
            depth = max(depth + (text == "{") - (text == "}"), 0)
        return self._unclosed(tokens, "".join(closing))

    def _unclosed(self, tokens: list[Token], closing: str) -> list[Token]:
        if tokens and self.waiting:
            self.push([tokens[0].unfollowed(f"the file ends before the {closing} that this needs")])
        return tokens

    def body(self, environment: str) -> list[Token]:
        """Up to the environment's \\end, which stays."""
        tokens: list[Token] = []
        name = f"{{{environment}}}"
        while token := self.pop():
            if token.text == r"\end" and spelled(self.waiting[: -len(name) - 1 : -1]) == name:
                self.push([token])
                return tokens
            tokens.append(token)
        return self._unclosed(tokens, rf"\end{name}")

    def argument(self) -> list[Token]:
        if self.accept("{"):
            return self.until("}")
        return [token] if (token := self.pop()) else []

    def doubt_arguments(self, doubt: str) -> None:
        """For all that looks like the arguments of the command just read."""
        if self.doubt and len(self.waiting) > self.after_arguments:
            return
        self.doubt, self.after_arguments = doubt, len(self.waiting)
        depth, in_option = 0, False
        for text in (token.text for token in reversed(self.waiting)):
            goes_on = text not in (r"\par", "}") if in_option else text in " *=[{" or text.isdigit()
            if text == END_OF_FILE or not (depth or goes_on):
                return
            depth += (text == "{") - (text == "}")
            in_option = in_option if depth else text == "[" or (in_option and text != "]")
            self.after_arguments -= 1

    def verbatim(self, opening: Token) -> str:
        """Drops the text up to the same character in the line, and returns it."""
        source, start = opening.source, opening.offset + 1
        end = source.text.find(opening.text, start)
        inside = source.text[start:end]
        if opening.depth or end < 0 or "\n" in inside:
            return ""
        is_cut = "%" in inside  # then the rest of the line was taken for a comment
        stop = (source.text.find("\n", end) + 1 or len(source.text)) if is_cut else end + 1
        while self.waiting and self.waiting[-1].source is source and self.waiting[-1].offset < stop:
            self.waiting.pop()
        self.push(list(tokenize(source.text[end + 1 : stop], source, end + 1)))
        return inside

    def optional(self) -> list[Token] | None:
        return self.until("]") if self.accept("[") else None
