"""reStructuredText, by its indentation: docutils keeps no columns and rejects Sphinx's markup."""

from __future__ import annotations

import re
from itertools import takewhile

from gaussderiv.documents.pages import CODE_DIRECTIVES, OPTION, Page
from gaussderiv.documents.tokens import DIRECTIVE, Mark, Source, Token

_LEAD = re.compile(r"\s*(?:(?:[-*+•]|\(?(?:\d+|#|[A-Za-z])[.)]|:[^:`]+:(?= +\.\. ))\s+)*")
_EXPLICIT = re.compile(r"\.\.(?:\s+|$)(?:(?:\w+:)?(?P<name>[\w.+-]+) ?::(?!\S)|(?P<note>\[\S+\]))?")
_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1{2,}\s*")


def _width(text: str) -> int:
    return len(text.expandtabs())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _block(page: Page, first: int, stop: int, indent: int) -> range:
    """The line, and those after it that are indented further."""

    def is_inside(k: int) -> bool:
        line = page.lines[k].expandtabs()
        return not line[: indent + 1].strip()

    return range(first, first + 1 + sum(1 for _ in takewhile(is_inside, range(first + 1, stop))))


def _equations(page: Page, lines: range) -> None:
    """A blank line parts two of them, except inside an environment."""
    first, depth = lines.start, 0
    for k in [*lines, lines.stop]:
        line = page.lines[k] if k in lines else ""
        depth += line.count(r"\begin{") - line.count(r"\end{")
        if not line.strip() and (depth <= 0 or k == lines.stop):
            if "".join(page.lines[first:k]).strip():
                page.latex(range(first, k), is_math=True)
            first = k + 1


def _directive(page: Page, lines: range, name: str) -> None:
    argument = page.lines[lines.start].strip()
    head = takewhile(lambda k: page.lines[k].strip(), lines[1:])
    options = {k: found[1] for k in head if (found := OPTION.match(page.lines[k]))}
    page.hide(options)
    if name == "math" and {"nowrap", "no-wrap"}.isdisjoint(options.values()):
        _equations(page, lines)
    elif name == "math" or (name == "raw" and "latex" in argument):
        page.hide(() if name == "math" else lines[:1])
        page.latex(lines, is_math=False)
    elif name == "include":
        page.include(lines.start, argument, options.values())
        page.hide(lines)
    elif name in CODE_DIRECTIVES and (name, argument) != ("raw", "html"):
        page.hide(lines)
    else:
        page.directive(lines, name, is_text=name == "raw")


def _explicit(page: Page, lines: range, markup: re.Match[str]) -> None:
    """A directive, a footnote or a comment."""
    is_empty = not "".join(page.lines[lines.start : lines.start + 2]).strip(". \t")
    page.hide_start(lines.start, markup.end())
    if markup["name"] and markup["name"] != "gaussderiv":
        _directive(page, lines, markup["name"].lower())
    elif not markup["note"] and not is_empty:
        text = "gaussderiv:" * bool(markup["name"]) + " ".join(page.lines[k] for k in lines)
        if found := DIRECTIVE.match(text):
            offset = page.start(lines.start) + markup.start()
            page.added.append((offset, [Token("%" + found[1].strip(), page.source, offset)]))
        page.hide(lines)


def read(page: Page, lines: range) -> None:
    styles: dict[tuple[str, bool], int] = {}  # of titles, with their levels
    for k in lines:
        line = page.lines[k]
        above, below = (page.lines[j] if j in lines else "" for j in (k - 1, k + 1))
        lead = found[0] if (found := _LEAD.match(line)) else ""
        if not line.strip():
            continue
        if markup := _EXPLICIT.match(line, len(lead)):
            _explicit(page, block := _block(page, k, lines.stop, _width(lead)), markup)
            while markup := _EXPLICIT.match(page.lines[k], _indent(page.lines[k])):  # its content
                below_it = (page.lines[j].expandtabs() for j in block[1:] if page.lines[j].strip())
                block = _block(page, k, block.stop, min(map(_indent, below_it), default=0))
                _explicit(page, block, markup)
        elif re.search(r"[ |]\.\. math::", line):
            page.mark(
                k, Mark("unfollowed", "a math directive in a table or a sentence is not read")
            )
        elif _ADORNMENT.fullmatch(below) and not _ADORNMENT.fullmatch(line):
            has_overline = above.strip() == below.strip()
            level = styles.setdefault((below[0], has_overline), len(styles) + 1)
            page.mark(k, Mark("heading", line.strip(), level))
            page.hide(range(k - has_overline, k + 2))
        elif line.rstrip().endswith("::") and not below.strip():
            page.hide(_block(page, k, lines.stop, _width(lead))[1:])
        elif line.startswith(">>> ", len(lead)):
            page.hide(takewhile(lambda j: page.lines[j].strip(), range(k, lines.stop)))


def tokens(source: Source) -> list[Token]:
    page = Page(source)
    read(page, range(len(page.lines)))
    return page.tokens()
