"""Expands an author's macros, each within its group. TeX itself is never run."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from gaussderiv import limits
from gaussderiv.documents.standard import HEADINGS, HIDES_ARGUMENT, STANDARD
from gaussderiv.documents.tokens import END_OF_FILE, Stream, Token, spelled
from gaussderiv.errors import LimitError

Parameter: TypeAlias = Callable[[Stream, Token], Sequence[Token]]  # reads a call's argument
Command: TypeAlias = Callable[["Expander", Token], None]

_OPENING = {"{": "{", r"\bgroup": "{", r"\begingroup": r"\begingroup"}
_CLOSING = {"}": "{", r"\egroup": "{", r"\endgroup": r"\begingroup"}
_UNDEFINED = (r"\undefined", r"\@undefined")
_MOST_GROUPS = 255  # as in TeX
_INLINE = ("$", r"\(", r"\ensuremath")
_SKIPS_BODY = (r"\@skipbody", r"\comment", r"\verbatim")
_HAS_CELLS = re.compile("tabu|longtable|tblr|array|matrix")
_SHORT_VERB = re.compile(r"\\(?:lst)?(?:(Make|Define)|Delete|Undefine)Short(?:Verb|Inline)")
# Commands that typeset the braces after them, as an argument or as a group.
_TYPESETS = re.compile(
    r"\\(?:[^A-Za-z@].*|end\w*|text\w+|(?!s(?:ave)?box)\w*box|\w*(?:skip|break|indent|size|style)"
    r"|\w*(?:family|series|shape|line|rule|page)|[hv]fill?|(?i:tiny|small|large|huge)|bf|it|em|rm"
    r"|sf|sc|sl|tt|centering|ragged\w+|normalfont|selectfont|(?:un)?boldmath|(?:set|addto)(?:length"
    r"|counter)|multi(?:column|row)|footnotetext|marginpar|sub(?:float|figure)|ensuremath|frame"
    r"|only|uncover|visible|onslide|pause|alert|allowdisplaybreaks|appendix|AtEndDocument)"
)


class Runaway(LimitError):
    """One use of a macro does not come to an end."""


@dataclass(frozen=True)
class Macro:
    body: tuple[Token, ...]
    parameters: tuple[Parameter, ...] = ()
    prefix: tuple[str, ...] = ()  # what a call has before its arguments
    alias: str = ""  # the built-in command that \let made it equal to
    is_certain: bool = True  # that its definition was reached
    doubt: str = ""  # why it may mean something else
    is_long: bool = False  # or otherwise unlike a plain \def

    @property
    def meaning(self) -> str | tuple[int, str]:
        return self.alias or (len(self.parameters), spelled(self.body))


class Group(NamedTuple):
    name: str  # of its environment, or else what opened it
    outer: dict[str, Macro | None]  # the meanings to restore
    doubt: str


class Branch(NamedTuple):
    """Of an open conditional. The doubt may be that of one around it."""

    is_decided: bool
    doubt: str


@dataclass
class OpenFile:
    path: Path
    folder: Path  # where its \input looks first
    branches: int  # how many were open before it
    doubt: str
    is_named: bool  # on the command line, itself or a file that includes it
    is_subfile: bool = False
    is_ended: bool = False  # by \endinput


@dataclass
class Project:
    """The files of one document."""

    folder: Path
    named: dict[Path, Path] = field(default_factory=dict)  # as typed, by their resolved paths
    pasted: str | None = None  # the whole text, if it is in no file; then no file is read
    open: list[OpenFile] = field(default_factory=list)
    read: list[OpenFile] = field(default_factory=list)
    include_only: list[str] | None = None
    is_preamble_only: bool = False  # reading stops at \begin{document}
    has_class: bool = False
    has_unread_package: bool = False


@dataclass
class Expander:
    """`next` returns the next token that is not expanded further."""

    project: Project
    commands: dict[str, Command]
    expandable: Callable[[str], Command | None]
    has_groups: bool = True  # MathJax has none
    macros: dict[str, Macro] = field(default_factory=dict)
    stream: Stream = field(default_factory=lambda: Stream([]))
    groups: list[Group] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    boxes: dict[str, list[Token]] = field(default_factory=dict)
    constructed: Token | None = None  # by the last \csname
    in_math: bool = False
    is_global: bool = False  # the next definition
    is_long: bool = False  # likewise
    hook: list[Token] = field(default_factory=list)  # from \AtBeginDocument
    has_begun: bool = False  # the document's body
    short_verbs: set[str] = field(default_factory=set)  # characters that act as \verb
    produced: int = 0  # by the macro use that is being expanded
    branches_at_call: int = 0  # how many were open before that use
    produced_in_all: int = 0
    nesting: int = 0

    @property
    def doubt(self) -> str:
        """Why TeX may not come to this place."""
        doubt = self.branches[-1].doubt if self.branches else ""
        doubt = doubt or (self.groups[-1].doubt if self.groups else "")
        return doubt or (self.project.open[-1].doubt if self.project.open else "")

    def next(self, in_math: bool) -> Token | None:
        self.in_math = in_math
        while self.stream.waiting:
            first = self.stream.waiting[-1]
            if len(self.stream.waiting) <= self.stream.after_arguments:
                self.stream.doubt = ""
            if not first.depth:
                self.branches_at_call = len(self.branches)
            try:
                if not self.expand_once() and (token := self._execute(self.stream.waiting.pop())):
                    return token
            except Runaway as error:
                if in_math:
                    raise LimitError(f"{first.place}: {error}") from None
                while self.stream.waiting and self.stream.waiting[-1].depth:
                    self.stream.waiting.pop()
                del self.branches[self.branches_at_call :]
                return first.unfollowed(f"{error}, so what it typesets is not read")
        return None

    def _execute(self, token: Token) -> Token | None:
        """The token, unless it is a command for us."""
        text, stream = token.text, self.stream
        # Inline mathematics is never refuted, and what it supposes should not be lost.
        is_exempt = text in _INLINE or (self.in_math and text != r"\begin")
        if doubt := self.doubt or ("" if is_exempt else stream.doubt):
            token = token._replace(doubt=doubt)
        if self.hook and self._ends_preamble(text):
            stream.push([*self.hook, token])
            self.hook = []
            return None
        if text == END_OF_FILE:
            del self.branches[self.project.open.pop().branches :]
            return None
        is_own = self.groups and rf"\end{self.groups[-1].name}" in self.macros
        if text in _SKIPS_BODY and token.doubt and is_own:  # the body may be typeset after all
            self.groups[-1] = self.groups[-1]._replace(doubt=token.doubt)
            return None
        if text in self.commands:
            self.is_long |= text in (r"\long", r"\protected", r"\outer")
            self.is_long |= text.lower().endswith("command") and stream.peek() != "*"
            self.commands[text](self, token)
            return None
        if text in _OPENING:
            self.open_group(_OPENING[text])
        elif text in _CLOSING and self.groups and self.groups[-1].name == _CLOSING[text]:
            self.close_group(_CLOSING[text])
        elif text in ("&", "\\\\") and self.groups and _HAS_CELLS.search(self.groups[-1].name):
            self._restore(self.groups[-1])
        elif text in self.short_verbs and not self.in_math:
            around = "".join(group.name for group in self.groups[-2:])
            if not (around.endswith("{") and _HAS_CELLS.search(around)):  # the columns, as {l|l}
                stream.verbatim(token)
        elif text.startswith("\\") and not self.in_math:
            self._text_command(token)
        self.is_global = self.is_long = False
        return token

    @property
    def _in_preamble(self) -> bool:
        return self.project.has_class and not self.has_begun

    def _ends_preamble(self, text: str) -> bool:
        if text == r"\begin" and self.stream.peek() == "{":
            return spelled(self.stream.waiting[:-11:-1]) == "{document}"
        return text == END_OF_FILE and len(self.project.open) == 1

    def _text_command(self, token: Token) -> None:
        """One that decides what is typeset, or may."""
        name, stream = token.text.partition(" ")[0], self.stream
        if name == r"\AtBeginDocument":
            code = [t._replace(doubt=t.doubt or token.doubt) for t in stream.argument()]
            self.spend(len(code))
            if self._in_preamble:
                self.hook += code
            else:
                stream.push(code)
        elif name in (r"\stop", r"\enddocument") and not self._in_preamble:
            for file in self.project.open:
                file.doubt = f"the document may end at the {name} of {token.place}"
        elif found := _SHORT_VERB.fullmatch(name):
            stream.accept("*")
            stream.optional()
            change = self.short_verbs.add if found[1] else self.short_verbs.discard
            change(spelled(stream.argument())[-1:])
        elif name in (r"\g@addto@macro", r"\appto", r"\gappto"):
            target = spelled(stream.argument())
            if old := self.macros.get(target):
                self.is_global, body = name != r"\appto", (*old.body, *stream.argument())
                self.spend(len(body))
                self.define(target, replace(old, body=body, alias=""), token)
            else:
                stream.doubt_arguments(f"it is added to {target}, which may never be typeset")
        elif name in (r"\title", r"\author") or not (
            name in STANDARD or _TYPESETS.fullmatch(name) or HIDES_ARGUMENT.fullmatch(name)
        ):
            stream.doubt_arguments(f"it is not known whether {name} typesets its argument")

    def expand_once(self) -> bool:
        """Whether the next token could be expanded."""
        text = self.stream.waiting[-1].text if self.stream.waiting else ""
        if text in self.macros:
            self._expand(self.stream.waiting.pop(), self.macros[text])
        elif command := self.expandable(text):
            if self.nesting >= limits.MACRO_DEPTH:
                raise Runaway(f"{text} is nested too deeply")
            self.nesting += 1
            try:
                command(self, self.stream.waiting.pop())
            finally:
                self.nesting -= 1
        else:
            return False
        return True

    def next_expanded(self) -> Token | None:
        while self.expand_once():
            pass
        return self.stream.pop()

    @contextlib.contextmanager
    def reading(self, tokens: Sequence[Token]) -> Iterator[None]:
        """Sets the document aside for these tokens."""
        outer = self.stream, self.branches
        self.stream, self.branches = Stream(tokens), []
        try:
            yield
        finally:
            self.stream, self.branches = outer

    def expanded(self, tokens: Sequence[Token]) -> list[Token]:
        r"""As \edef has them."""
        result: list[Token] = []
        with self.reading(tokens):
            while token := self.next_expanded():
                is_kept = token.text in (r"\noexpand", r"\unexpanded", r"\protect")
                doubt = self.branches[-1].doubt if self.branches else token.doubt
                result += self.stream.argument() if is_kept else [token._replace(doubt=doubt)]
        return result

    def name(self) -> str:
        """The next argument, expanded."""
        return spelled(self.expanded(self.stream.argument()))

    def _expand(self, call: Token, macro: Macro) -> None:
        """The body's tokens take the place of the call; an argument keeps its own."""
        if call.depth >= limits.MACRO_DEPTH:
            raise Runaway(f"the macro {call.text} is recursive")
        for text in macro.prefix:
            self.stream.accept(text)
        arguments = {str(k): read(self.stream, call) for k, read in enumerate(macro.parameters, 1)}
        result: list[Token] = []
        body, depth = iter(macro.body), call.depth + 1
        if macro.doubt and not self.in_math:
            result += self._arguments_in_doubt(macro, arguments, depth)
        self.produced = self.produced if call.depth else 0
        for token in body:
            after = next(body, token).text if token.text == "#" else ""
            if after in arguments:
                result += _passed(arguments[after], depth, macro.doubt)
            else:
                doubt = token.doubt or call.doubt
                result.append(Token(token.text, call.source, call.offset, depth, doubt))
            if self.produced + len(result) > limits.MACRO_TOKENS:
                self.spend(len(result))
                raise Runaway(f"a macro expands to more than {limits.MACRO_TOKENS:,} tokens")
        self.produced += len(result)
        self.spend(len(result))
        self.stream.push(result)

    def _arguments_in_doubt(
        self, macro: Macro, arguments: dict[str, Sequence[Token]], depth: int
    ) -> list[Token]:
        """Those that the macro drops, since its true meaning may typeset them."""
        stream, body = self.stream, spelled(macro.body)
        if not arguments and "#" in body and stream.peek() in tuple('|!+/"'):  # perhaps verbatim
            opening = stream.waiting.pop()
            stream.push([opening.unfollowed(macro.doubt)] * ("=" in stream.verbatim(opening)))
        stream.doubt_arguments(macro.doubt)
        dropped = (t for k, tokens in arguments.items() if f"#{k}" not in body for t in tokens)
        return _passed(dropped, depth, macro.doubt)

    def spend(self, tokens: int) -> None:
        self.produced_in_all += tokens
        limits.require(self.produced_in_all, limits.DOCUMENT_TOKENS, "the expansion of all macros")

    def open_group(self, name: str, doubt: str = "") -> None:
        self.has_begun |= name == "document"
        if name == "lrbox":
            doubt = "it is in an lrbox, which may never be typeset"
        if self.has_groups and len(self.groups) < _MOST_GROUPS:
            around = self.groups[-1].doubt if self.groups else ""
            self.groups.append(Group(name, {}, doubt or around))

    def close_group(self, name: str) -> None:
        """With any that were left open inside it."""
        is_open = any(group.name == name for group in reversed(self.groups))
        while is_open:
            group = self.groups.pop()
            is_open = group.name != name
            self._restore(group)

    def _restore(self, group: Group) -> None:
        while group.outer:
            command, macro = group.outer.popitem()
            self.macros.pop(command, None)
            self.macros.update({command: macro} if macro else {})

    def define(self, name: str, macro: Macro, at: Token) -> None:
        """A change of meaning that TeX may not come to leaves the meaning in doubt."""
        is_global = self.is_global or bool(self.stream.doubt and at.doubt)  # a hook has no group
        macro = replace(macro, is_long=True) if self.is_long else macro
        self.is_global = self.is_long = False
        if not name.startswith("\\") or self._keeps_meaning(name, macro):
            return
        old = self.macros.get(name)
        if at.doubt and (old.meaning != macro.meaning if old else name in STANDARD):
            macro = max(macro, old or macro, key=_reach)
            macro = in_doubt(macro, at, f"the meaning of {name} is not known: {at.doubt}")
        elif at.doubt:
            macro = old or replace(macro, is_certain=False)
        for group in self.groups if is_global else ():
            group.outer.pop(name, None)
        if self.groups and not is_global:
            self.groups[-1].outer.setdefault(name, old)
        self.macros[name] = macro

    def _keeps_meaning(self, name: str, macro: Macro) -> bool:
        """Styles rebuild these from LaTeX's internals, to the same effect for us."""
        is_known = name in self.commands or name == r"\caption" or HIDES_ARGUMENT.fullmatch(name)
        is_internal = is_known and any("@" in token.text for token in macro.body)
        is_fixed = name in HEADINGS or name in (r"\begin", r"\end", r"\AtBeginDocument")
        return bool(is_internal) or is_fixed

    def is_defined(self, name: str) -> bool | None:
        """None if a package or an undecided conditional may have defined it."""
        if macro := self.macros.get(name):
            return macro.alias not in _UNDEFINED if macro.is_certain else None
        if name in STANDARD or name in self.commands or not name[1:2].replace("@", "a").isalpha():
            return True
        is_open = self.project.has_unread_package or self.in_math
        return None if is_open and name not in _UNDEFINED else False


def _passed(argument: Iterable[Token], depth: int, doubt: str) -> list[Token]:
    return [t._replace(depth=max(t.depth, depth), doubt=t.doubt or doubt) for t in argument]


def _reach(macro: Macro) -> tuple[bool, int]:
    """Of two possible meanings, the one that bears on more text is read."""
    return any(token.text in _SKIPS_BODY for token in macro.body), len(macro.body)


def in_doubt(macro: Macro, at: Token, doubt: str) -> Macro:
    body = tuple(token._replace(doubt=doubt) for token in macro.body or [at.saying(r"\relax")])
    return replace(macro, body=body, is_certain=False, doubt=doubt)
