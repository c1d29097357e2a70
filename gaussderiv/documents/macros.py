"""Expands an author's macros, each within its group. TeX itself is never run."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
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


class Runaway(LimitError):
    """One use of a macro does not come to an end."""


@dataclass(frozen=True)
class Macro:
    body: tuple[Token, ...]
    parameters: tuple[Parameter, ...] = ()
    prefix: tuple[str, ...] = ()  # what a call has before its arguments
    alias: str = ""  # the built-in command that \let made it equal to
    is_certain: bool = True  # that its definition was reached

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
        if doubt := self.doubt:
            token = token._replace(doubt=doubt)
        text = token.text
        if text == END_OF_FILE:
            del self.branches[self.project.open.pop().branches :]
            return None
        if text in self.commands:
            self.commands[text](self, token)
            return None
        if text in _OPENING:
            self.open_group(_OPENING[text])
        elif text in _CLOSING and self.groups and self.groups[-1].name == _CLOSING[text]:
            self.close_group(_CLOSING[text])
        self.is_global = False
        return token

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
        self.produced = self.produced if call.depth else 0
        for token in body:
            after = next(body, token).text if token.text == "#" else ""
            if after in arguments:
                result += [t._replace(depth=max(t.depth, depth)) for t in arguments[after]]
            else:
                doubt = token.doubt or call.doubt
                result.append(Token(token.text, call.source, call.offset, depth, doubt))
            if self.produced + len(result) > limits.MACRO_TOKENS:
                self.spend(len(result))
                raise Runaway(f"a macro expands to more than {limits.MACRO_TOKENS:,} tokens")
        self.produced += len(result)
        self.spend(len(result))
        self.stream.push(result)

    def spend(self, tokens: int) -> None:
        self.produced_in_all += tokens
        limits.require(self.produced_in_all, limits.DOCUMENT_TOKENS, "the expansion of all macros")

    def open_group(self, name: str, doubt: str = "") -> None:
        if self.has_groups and len(self.groups) < _MOST_GROUPS:
            around = self.groups[-1].doubt if self.groups else ""
            self.groups.append(Group(name, {}, doubt or around))

    def close_group(self, name: str) -> None:
        """With any that were left open inside it."""
        is_open = any(group.name == name for group in reversed(self.groups))
        while is_open:
            group = self.groups.pop()
            is_open = group.name != name
            for command, macro in group.outer.items():
                self.macros.pop(command, None)
                self.macros.update({command: macro} if macro else {})

    def define(self, name: str, macro: Macro, at: Token) -> None:
        """A change of meaning that TeX may not come to leaves the meaning in doubt."""
        is_global, self.is_global = self.is_global, False
        if not name.startswith("\\") or self._keeps_meaning(name, macro):
            return
        old = self.macros.get(name)
        if at.doubt and (old.meaning != macro.meaning if old else name in STANDARD):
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
        return bool(is_internal) or name in HEADINGS or name in (r"\begin", r"\end")

    def is_defined(self, name: str) -> bool | None:
        """None if a package or an undecided conditional may have defined it."""
        if macro := self.macros.get(name):
            return macro.alias not in _UNDEFINED if macro.is_certain else None
        if name in STANDARD or name in self.commands or not name[1:2].replace("@", "a").isalpha():
            return True
        is_open = self.project.has_unread_package or self.in_math
        return None if is_open and name not in _UNDEFINED else False


def in_doubt(macro: Macro, at: Token, doubt: str) -> Macro:
    body = tuple(token._replace(doubt=doubt) for token in macro.body or [at.saying(r"\relax")])
    return replace(macro, body=body, is_certain=False)
