"""The tokens of a LaTeX file, or of the mathematics in Markdown or other prose."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from gaussderiv.documents.tokens import DIRECTIVE, Source, Token, tokenize
from gaussderiv.files import read_text

TEX_SUFFIXES = (".tex", ".sty", ".cls", ".ltx", ".latex", ".def")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".rmd", ".qmd")
_WITHIN_PARAGRAPH = r"(?:(?!\n\s*\n).)"
_PIECES = re.compile(
    r"<!--(?P<comment>.*?)(?:-->|\Z)"
    r"|(?P<line>^[ \t]*%+[ \t]*gaussderiv[ \t]*:[^\n]*)"
    rf"|(?P<display>^[ \t]*\$\$.*?(?:\$\$|\Z)|\$\${_WITHIN_PARAGRAPH}*?\$\$)"
    r"|(?P<bracketed>\\\[(?:(?!(?<!\\)\\\[).)*?\\\]"
    r"|\\begin\{(?P<name>[A-Za-z]+\*?)\}.*?(?:\\end\{(?P=name)\}|\Z))"
    r"|\$`(?P<ticked>[^`]+)`\$"
    r"|(?P<code>(?P<ticks>`+)[^`\n]+(?P=ticks))"
    rf"|(?P<inline>\\\((?:(?!\\\(){_WITHIN_PARAGRAPH})*?\\\)|\$(?:[^$\\\n]|\\.|\n(?!\s*\n))+\$(?!\$(?!\$)))"
    r"|\\[\\$]|\$\$",
    re.S | re.M,
)
_QUOTE_MARKS = re.compile(r"^(?:[ \t]*(?:(?:[-*+]|\d+\.)[ \t]+)?>)+")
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


def _blank(line: str) -> str:
    return " " * len(line)


def _is_inside_display(lines_before: list[str]) -> bool:
    """An indented row after a blank line in an environment is not code."""
    recent = "\n".join(lines_before)
    return recent.count(r"\begin{") + recent.count(r"\[") > recent.count(r"\end{") + recent.count(
        r"\]"
    )


def _masked_markdown(text: str) -> str:
    """The same text in the same places, without code, and with $$ around each math fence."""
    parser = (
        MarkdownIt("commonmark")
        .use(front_matter_plugin)
        .use(dollarmath_plugin, allow_labels=False)
        .disable("inline")
    )
    lines = text.split("\n")
    for token in parser.parse(text):
        span = range(token.map[0], min(token.map[1], len(lines))) if token.map else range(0)
        is_math = token.type == "fence" and token.info.strip() in ("math", "{math}")
        is_code = token.type == "code_block" and not _is_inside_display(
            lines[max(span.start - 60, 0) : span.start]
        )
        if token.type == "blockquote_open":
            for k in span:
                lines[k] = _QUOTE_MARKS.sub(lambda marks: _blank(marks[0]), lines[k])
        elif is_math:
            lines[span.start : span.stop] = [
                _blank(s) if re.match(r"\s*:\w+:", s) else s for s in lines[span.start : span.stop]
            ]
            for k in (span[0], span[-1]):
                lines[k] = "$$".ljust(len(lines[k])) if token.markup in lines[k] else lines[k]
        elif is_code or token.type in ("fence", "front_matter"):
            lines[span.start : span.stop] = map(_blank, lines[span.start : span.stop])
    return re.sub(
        r"(?<![\\\S])\\(\\\[)((?:(?!\\\\\[).)*?)\\(\\\])", r" \1\2 \3", "\n".join(lines), flags=re.S
    )


def _unescaped(math: str) -> str:
    has_rows = r"\begin" in math and "\\\\\\\\" not in math  # then \\ is a row's end

    def replacement(match: re.Match[str]) -> str:
        return match[0] if has_rows and match[0] == "\\\\" else _UNESCAPED[match[0]]

    return _ESCAPES.sub(replacement, math)


def _prose_tokens(source: Source, text: str) -> Iterator[Token]:
    for match in _PIECES.finditer(text):
        if found := DIRECTIVE.match(match["comment"] or match["line"] or ""):
            yield Token("%" + found[1].strip(), source, match.start())
        elif match["ticked"]:
            yield from tokenize(f"$ {match['ticked']} $", source, match.start())
        elif math := match["display"] or match["bracketed"] or match["inline"]:
            yield from tokenize(_unescaped(math), source, match.start())
        yield Token(r"\par", source, match.end())


def read_tokens(path: Path, is_macros: bool = False) -> list[Token]:
    source = Source(str(path), read_text(path))
    suffix = path.suffix.lower()
    if suffix in TEX_SUFFIXES or (is_macros and suffix not in MARKDOWN_SUFFIXES):
        return list(tokenize(source.text, source))
    text = _masked_markdown(source.text) if suffix in MARKDOWN_SUFFIXES else source.text
    return list(_prose_tokens(source, text))
