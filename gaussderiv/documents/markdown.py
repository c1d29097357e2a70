"""Markdown, with the containers of its dialects."""

from __future__ import annotations

import functools
import re
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token as Block
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from gaussderiv import limits
from gaussderiv.documents import restructuredtext
from gaussderiv.documents.pages import CODE_DIRECTIVES, OPTION, Page, blank
from gaussderiv.documents.tokens import DIRECTIVE, Mark, Source, Token

_QUOTE_MARKS = re.compile(r"^(?:[ \t]*(?:(?:[-*+]|\d+\.)[ \t]+)?>)+")
_DIRECTIVE = re.compile(r"\s*\{(?:\w+:)?(=?\w[\w-]*)[^}]*\}\s*(.*)")
_DIV = re.compile(r":{3,}\s*(?:\{[ .#]*(?:\w+:)?)?([\w-]*)")
_YAML = re.compile(r"(?:\s*#.*\n)*\s*[\w-]+ *:")  # or else text between two rules
_INCLUDE = re.compile(  # of Quarto, and of MkDocs
    r"(?<!`)\{\{< include +\"?([^\s\"]+)\"? +>\}\}|^\s*-+8<-+(?:\s+[\"'](.+)[\"'])?\s*$"
)
_COMMENT_MARK = re.compile("<!--|-->")
_LINK_OR_LABEL = re.compile(r"^( *\[[^]^\n]+\]:.*)|\$\$(?:(?!\$\$|-->).)*$", re.M)
_QUARTO_KINDS = {
    "thm": "theorem", "lem": "lemma", "cor": "corollary", "prp": "proposition", "def": "definition",
    "exm": "example", "exr": "exercise", "sol": "solution", "rem": "remark",
}  # fmt: skip


def _div_line(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A ::: around text. Pandoc nests fences of one length, which the plugin does not."""
    found = _DIV.match(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line])
    if not found or found[1] in CODE_DIRECTIVES | {"math", "include"} or state.is_code_block(line):
        return False
    if not silent:
        block = state.push("div", "", 0)
        block.map, block.info, state.line = [line, line + 1], found[1], line + 1
        block.content = state.src[found.end() : state.eMarks[line]]
    return True


@functools.cache
def _parser() -> MarkdownIt:
    options = {"maxNesting": limits.NESTING, "inline_definitions": True}
    parser = MarkdownIt("commonmark", options).disable("inline")
    parser.use(front_matter_plugin).use(admon_plugin).use(deflist_plugin).use(colon_fence_plugin)
    parser.use(dollarmath_plugin, allow_labels=False).use(footnote_plugin, move_to_end=False)
    parser.block.ruler.before("colon_fence", "div", _div_line, {"alt": ["paragraph", "list"]})
    return parser


def _options(content: list[str]) -> list[str]:
    """A name for each line of a directive's options, which may be YAML between dashes."""
    if content[:1] == ["---"] and "---" in content[1:]:
        return [line.partition(":")[0] for line in content[: content.index("---", 1) + 1]]
    return [option[1] for option in takewhile(bool, map(OPTION.match, content)) if option]


class _Reader:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.divs: list[tuple[str, str]] = []  # each with why it may not be shown

    def read(self, text: str, first: int, depth: int = 0) -> None:
        """`text` stands at the line `first`, without the indentation of its container."""
        limits.require(depth, limits.NESTING, "the nesting of directives")
        blocks = _parser().parse(text)
        for k, block in enumerate(blocks):
            start, stop = block.map or (0, 0)
            lines = range(first + start, min(first + stop, len(self.page.lines)))
            if self.divs and (doubt := self.divs[-1][1]):
                self.page.doubts |= dict.fromkeys(lines, doubt)
            if block.type == "inline":
                self.paragraph(lines)
            if block.type in ("fence", "colon_fence"):
                self.fence(block, lines, depth)
            elif block.type == "heading_open":
                self.heading(int(block.tag[1:]), blocks[k + 1].content, lines)
            elif block.type == "code_block" and self.is_text(blocks[k - 1]):
                self.read(block.content, lines.start, depth + 1)
            elif lines:
                self.block(block, lines)

    def is_text(self, before: Block) -> bool:
        """MDX has no indented code, and blank lines do not end an admonition of MkDocs."""
        return before.type == "admonition_close" or self.page.source.name.endswith(".mdx")

    def block(self, block: Block, lines: range) -> None:
        page = self.page
        if block.type == "blockquote_open":
            for k in lines:
                page.lines[k] = _QUOTE_MARKS.sub(lambda marks: blank(marks[0]), page.lines[k])
        elif block.type == "code_block":
            page.not_prose.update(lines)
        elif block.type == "definition" or (
            block.type == "front_matter" and _YAML.match(block.content)
        ):
            page.hide(lines)
        elif block.type == "admonition_open":
            page.directive(lines, block.meta["tag"], is_text=True)
            page.hide(lines[:1])
        elif block.type == "div":
            self.div(block, lines.start)
        elif block.type == "inline" and block.content.startswith("%"):  # MyST's comments
            comments = (k for k in lines if page.lines[k].lstrip().startswith("%"))
            page.hide(k for k in comments if not DIRECTIVE.match(page.lines[k]))

    def paragraph(self, lines: range) -> None:
        """Only for Pandoc does a comment that begins in it go on beyond it."""
        page, text = self.page, "\n".join(self.page.lines[lines.start : lines.stop])
        for k in lines:
            for found in _INCLUDE.finditer(page.lines[k]):
                if name := found[1] or found[2]:
                    page.include(k, name, ())
                else:
                    page.mark(k, Mark("unfollowed", "a list of snippets is not read"))
        closed, mark, rest = text.rpartition("-->")
        if "<!--" in re.sub("`[^`]*`", "", rest):
            text = closed + mark + rest.replace("<!--", "    ")
            page.lines[lines.start : lines.stop] = text.split("\n")
            end = _COMMENT_MARK.search(page.source.text, page.start(lines.stop))
            if end and end[0] == "-->":
                inside = range(lines.start, page.source.place(end.start())[0])
                page.doubts |= dict.fromkeys(inside, "it may be in a comment")

    def heading(self, level: int, title: str, lines: range) -> None:
        """A lone = or - in a display underlines nothing."""
        if len(lines) == 1 or not re.search(r"\$\$|\\\[|\\begin", title):
            self.page.mark(lines.start, Mark("heading", title, level))
            self.page.not_prose.update(() if re.search(r"[$\\<]", title) else lines)

    def div(self, block: Block, line: int) -> None:
        if block.info:
            name = _QUARTO_KINDS.get(block.info.partition("-")[0], block.info)
            doubt = self.divs[-1][1] if self.divs else ""
            if found := re.search("content-(?:hidden|visible)", self.page.lines[line]):
                doubt = f"it is in a {found[0]} block, which may not be shown"
            self.divs.append((name, doubt))
            self.page.mark(line, Mark("begin", name))
        elif self.divs:
            self.page.mark(line, Mark("end", self.divs.pop()[0]))
        self.page.hide(() if "$" in block.content else [line])

    def fence(self, block: Block, lines: range, depth: int) -> None:
        page, found = self.page, _DIRECTIVE.match(block.info)
        name, argument = (found[1].lower(), found[2]) if found else (block.info.strip(), "")
        content = block.content.split("\n")[:-1]
        options = _options(content) if found or name == "math" else []
        body = lines[1 + len(options) : 1 + len(content)]
        page.hide(k for k in lines[1:] if k not in body)
        is_inline = name == "math" and argument
        page.hide_start(lines.start, page.lines[lines.start].find("}") + 1 if is_inline else None)
        if name in ("math", "=latex", "=tex") or (name, argument) == ("raw", "latex"):
            page.latex(lines, is_math=name == "math")
        elif not found or name in CODE_DIRECTIVES or name.startswith("="):
            page.hide(() if name == "=html" else body)
        elif name == "include":
            page.include(lines.start, argument.strip(), options)
        elif name == "eval-rst":
            restructuredtext.read(page, body)
        else:
            page.directive(lines, name)
            self.read("\n".join([*content[len(options) :], ""]), body.start, depth + 1)


def tokens(source: Source) -> list[Token]:
    page = Page(source)
    page.has_inline_dollars = source.name.lower().endswith((".md", ".markdown"))
    # For the parser, a tab of MkDocs is an admonition, and no label follows a closing $$.
    outline = re.sub(r'^([ \t]*)===[+!]? "', r'\1!!! tab "', source.text, flags=re.M)
    outline = _LINK_OR_LABEL.sub(lambda found: found[1] or "$$", outline)
    _Reader(page).read(outline + "\n", 0)
    text = "\n".join(page.lines)
    escaped_brackets = r"(?<![\\\S])\\(\\\[)((?:(?!\\\\\[).)*?)\\(\\\])"
    page.lines = re.sub(escaped_brackets, r" \1\2 \3", text, flags=re.S).split("\n")
    return page.tokens()
