"""Prose with MathJax's delimiters: what a markup language leaves once its code is hidden."""

from __future__ import annotations

import html
import re
from collections import deque
from collections.abc import Iterable, Iterator

from gaussderiv.documents.standard import names
from gaussderiv.documents.tokens import DIRECTIVE, Mark, Source, Token, marker, tokenize

# The directives of Sphinx, MyST and R Markdown whose content is code, and those where it is text.
CODE_DIRECTIVES = names(
    """code code-block code-cell sourcecode literalinclude parsed-literal doctest testcode testsetup
    testoutput ipython jupyter-execute plot mermaid graphviz dot tikz toctree raw r python julia
    bash sh sql stan rcpp ojs js css cat comment verbatim"""
)
TEXT_DIRECTIVES = names(
    """admonition attention caution danger error hint important note tip warning seealso topic
    sidebar margin container compound epigraph figure table list-table dropdown toggle card grid
    grid-item grid-item-card tab tabs tab-set tab-item div theorem lemma corollary proposition
    conjecture definition example exercise solution proof remark algorithm axiom assumption
    property observation criterion hypothesis block asis function class method module attribute
    data versionadded versionchanged deprecated glossary exercise-start solution-start"""
)
OPTION = re.compile(r"\s*:([\w-]+):(?!`)")
_WITHIN_PARAGRAPH = r"(?:(?!\n\s*\n).)"
_START = re.compile(r"[<$\\`%{]|:math:|^[ \t]*(?:\$\$|%)", re.M)
_PIECES = re.compile(
    r"(?:<!--|\{/\*|\{%-? *(?:comment|highlight)[^%]*%\}|\{\{[<%] *highlight\b)(?P<comment>.*?)"
    r"(?:-->|\*/\s*\}|\{(?:%-? *end|\{[<%] */ *)(?:comment|highlight)[ %>-]*\}+|(?P<unclosed>\Z))"
    r"|(?P<line>^[ \t]*%+[ \t]*gaussderiv[ \t]*:[^\n]*)"
    r"|<script type=.math/tex(?P<mode>; *mode=display)?.>(?P<script>.*?)(?:</script>|\Z)"
    r"|<(?P<tag>pre|code|script|style|textarea)\b[^<>]*>(?:(?!<(?P=tag)\b).)*?</(?P=tag)>"
    r"|<h(?P<level>[1-6])\b[^<>]*>(?P<title>[^<$\\]*)"
    r"|(?P<foreign><math\b[^<>]*display=.block|\{(?:\{<|%) *(?:katex|math) +display)"
    rf"|(?P<display>^[ \t]*\$\$.*?(?:\$\$|\Z)|\$\${_WITHIN_PARAGRAPH}*?\$\$)"
    r"|(?P<bracketed>\\\[(?:(?!(?<!\\)\\\[).)*?\\\]"
    r"|\\begin\{(?P<name>[A-Za-z]+\*?)\}.*?(?:\\end\{(?P=name)\}|\Z))"
    r"|(?:\$|:math:|\{math\})`(?P<ticked>[^`]+)`\$?"
    r"|(?P<ticks>(?<!`)`++)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)"
    rf"|(?P<inline>\\\((?:(?!\\\(){_WITHIN_PARAGRAPH})*?\\\)"
    r"|\$(?:[^$\\\n`]|\\.|\n(?!\s*\n))+\$(?!\$(?!\$)))"
    r"|\\[\\$`]|\$\$",
    re.S | re.M,
)
_MARKUP = re.compile(
    r"<[^<>\n]*>|\[\^[^][\n]*\]:?|\{#[^{}\n]*\}|\]\([^()\n]*\)|^[ \t]*\([\w:.-]+\)[ \t]*$"
    r"|[*\[\]]|\b_+|_+\b",
    re.M,
)
_WORD = re.compile(r"[^\W\d]")
_MAY_BE_INLINE = "this $$ may be inline mathematics; give it a line of its own, or use single $"
# What Markdown needs escaped inside mathematics; each replacement keeps the length.
_ESCAPES = re.compile(r"\\\\\\\\|\\[_*]|\\\\(?=[{},;!|]|[A-Za-z]{2})|&(?:amp|lt|gt);")
_UNESCAPED = {
    "\\\\\\\\": "\\\\  ",
    r"\_": " _",
    r"\*": " *",
    "\\\\": " \\",
    "&amp;": "&    ",
    "&lt;": "<   ",
    "&gt;": ">   ",
}


def _unescaped(math: str) -> str:
    has_rows = r"\begin" in math and "\\\\\\\\" not in math  # then \\ is a row's end

    def replacement(match: re.Match[str]) -> str:
        return match[0] if has_rows and match[0] == "\\\\" else _UNESCAPED[match[0]]

    return _ESCAPES.sub(replacement, math)


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _plain(markup: str) -> str:
    return html.unescape(_MARKUP.sub("", markup))


def _beside(match: re.Match[str]) -> tuple[str, str]:
    """The text before and after a short $$…$$, in its line or table cell."""
    text, (start, end) = match.string, match.span()
    if not match["display"] or re.search(r"\n|\\begin|\\tag|\\\\|&", match[0]):
        return "", ""
    before = re.split(r"[\n|]|\$\$", text[max(start - 200, 0) : start])[-1]
    return _plain(before), _plain(re.split(r"[\n|]|\$\$|<!--", text[end : end + 200])[0])


def _is_in_sentence(match: re.Match[str]) -> bool:
    return all(map(_WORD.search, _beside(match)))


class Page:
    """A markup reader hides lines and adds tokens. Every character keeps its place."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.lines = source.text.split("\n")
        self.not_prose: set[int] = set()  # lines that are hidden, unless a display runs into them
        self.doubts: dict[int, str] = {}  # by line
        self.added: list[tuple[int, list[Token]]] = []  # by offset
        self.has_inline_dollars = False  # $$ may be inline, as in kramdown

    def start(self, line: int) -> int:
        starts = self.source.line_starts
        return starts[line] if line < len(starts) else len(self.source.text)

    def hide(self, lines: Iterable[int]) -> None:
        for k in lines:
            self.hide_start(k, None)

    def hide_start(self, line: int, columns: int | None) -> None:
        hidden = blank(self.lines[line][:columns])
        self.lines[line] = hidden + self.lines[line][len(hidden) :]

    def mark(self, line: int, mark: Mark) -> None:
        self.added.append((self.start(line), [marker(self.source, self.start(line), mark)]))

    def directive(self, lines: range, name: str, is_text: bool = False) -> None:
        """One that holds text, or may."""
        self.mark(lines.start, Mark("begin", name))
        end = self.start(lines.stop) - 1
        self.added.insert(0, (end, [marker(self.source, end, Mark("end", name))]))
        if not is_text and name not in TEXT_DIRECTIVES:
            doubt = f"it is not known whether the directive {name} shows its content"
            self.doubts |= dict.fromkeys(lines, doubt)

    def latex(self, lines: range, is_math: bool) -> None:
        at = Token(r"\par", self.source, self.start(lines.start))
        text = "\n".join(self.lines[lines.start : lines.stop])
        tokens = list(tokenize(text, self.source, at.offset))
        if is_math and not text.lstrip().startswith(("$$", r"\[")):
            tokens = [at.saying(r"\["), *tokens, at.saying(r"\]")]
        self.added.append((at.offset, tokens))
        self.hide(lines)

    def include(self, line: int, name: str, options: Iterable[str]) -> None:
        at, options = Token(r"\@includepage", self.source, self.start(line)), set(options)
        if options & {"literal", "code"} or name.startswith("<"):
            return
        is_partial = any(option.startswith(("start-", "end-")) for option in options)
        doubt = f"only a part of {name} is included" * is_partial
        self.added.append((at.offset, [at._replace(doubt=doubt), at.saying(name)]))

    def _matches(self, text: str, shown: str) -> Iterator[re.Match[str]]:
        position = 0
        while start := _START.search(shown, position):
            match = _PIECES.match(text, start.start())
            position = match.end() if match else start.start() + 1
            yield from [match] if match else []

    def _tokens_of(self, match: re.Match[str], is_kramdown: bool) -> Iterable[Token]:
        source, at = self.source, Token("", self.source, match.start())
        if match["unclosed"] is not None:
            return [at.unfollowed("this is never closed, so the rest of the file is not read")]
        if found := DIRECTIVE.match(match["comment"] or match["line"] or ""):
            return [at.saying("%" + found[1].strip())]
        if match["level"]:
            return [marker(source, at.offset, Mark("heading", match["title"], int(match["level"])))]
        if match["foreign"]:
            return [at.unfollowed("mathematics in MathML or in a template's tag is not read")]
        if group := "ticked" if match["ticked"] else "script" if match["script"] else "":
            left, right = (r"\[", r"\]") if match["mode"] else (r"\(", r"\)")
            inside = tokenize(match[group], source, match.start(group))
            return [at.saying(left), *inside, at.saying(right)]
        math = match["display"] or match["bracketed"] or match["inline"] or ""
        tokens = list(tokenize(_unescaped(math), source, at.offset))
        before, after = _beside(match) if self.has_inline_dollars else ("", "")
        if _WORD.search(before) and _WORD.search(after):
            return [token.saying("$") if token.text == "$$" else token for token in tokens]
        if _WORD.search(before + after) and (is_kramdown or after.strip() in (".", ",")):
            return [token._replace(doubt=_MAY_BE_INLINE) for token in tokens]
        return tokens

    def _in_order(self) -> Iterator[Token]:
        text = "\n".join(self.lines)
        shown = "\n".join(blank(s) if k in self.not_prose else s for k, s in enumerate(self.lines))
        matches = list(self._matches(text, shown))
        is_kramdown = any(map(_is_in_sentence, matches))
        added, position = deque(sorted(self.added, key=lambda entry: entry[0])), 0
        for match in [*matches, None]:
            start = match.start() if match else len(text)
            while added and added[0][0] <= start:
                offset, tokens = added.popleft()
                yield marker(self.source, position, Mark("prose", _plain(shown[position:offset])))
                yield from tokens
                position = max(position, offset)
            yield marker(self.source, position, Mark("prose", _plain(shown[position:start])))
            if match:
                yield from self._tokens_of(match, is_kramdown)
                position = match.end()
                while match["comment"] and added and added[0][0] < position - 1:
                    added.popleft()

    def tokens(self) -> list[Token]:
        if not self.doubts:
            return list(self._in_order())
        return [
            token._replace(doubt=token.doubt or self.doubts.get(token.where.line - 1, ""))
            for token in self._in_order()
        ]
