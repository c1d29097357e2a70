"""What a document has said so far: declarations, definitions, distributions and assumptions."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from gaussderiv import expressions as ex
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import depths, is_sign
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import MARKS, name_parts
from gaussderiv.syntax import Scope, read_declarations

Key: TypeAlias = tuple[str, tuple[str, ...], str]
_MARK_NAMES = {mark: word for word, mark in MARKS.items()} | {"∣": "given"}


class Unreadable(InputError):
    """The line gets no verdict, for the reason given."""


class Undeclared(Unreadable):
    """The line uses a name that has no meaning yet."""


class Unusable(Unreadable):
    """The line uses a name whose definition cannot be used. `cause` is what first went wrong."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"the definition of {name} cannot be used: {cause}")
        self.cause = cause


@dataclass(frozen=True)
class Callee:
    """A function that the document defined, such as f(x) or p(y | x)."""

    parameters: tuple[Expr | None, ...]  # None where an argument is not a plain symbol
    body: Expr | str  # a string says why it cannot be used


@dataclass(frozen=True)
class Meaning:
    """All that one name stands for, so that it can be put back."""

    value: Expr | None
    callees: dict[str, Callee]
    law: Expr | None
    broken: str | None

    @property
    def is_none(self) -> bool:
        return self.value is None and not self.callees


@dataclass
class Context:
    scope: Scope
    keys: dict[Key, str] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)  # names whose definition was unusable
    declared: set[str] = field(default_factory=set)  # by a comment
    tentative: set[str] = field(default_factory=set)  # defined in prose
    doubts: dict[str, str] = field(default_factory=dict)  # why not to refute a line with the name
    customs: dict[str, int] = field(default_factory=dict)  # notation that the prose puts in doubt
    own_signs: dict[str, int] = field(default_factory=dict)  # given a new meaning at that line
    functions: dict[str, dict[str, Callee]] = field(default_factory=dict)
    laws: dict[Expr, Expr] = field(default_factory=dict)  # each random variable's density
    labelled_laws: dict[str, Expr] = field(default_factory=dict)
    given: dict[Expr, Expr] = field(default_factory=dict)
    # Assumptions that could not be read: the names that each may speak of, and its line.
    unread_assumptions: list[tuple[frozenset[str], int]] = field(default_factory=list)
    infers: bool = False  # a formula by itself, whose undeclared symbols get the shapes that fit
    bound: tuple[Expr, ...] = ()  # the indices of the sums around what is being read
    varying: tuple[Expr, ...] = ()
    phrases: dict[str, list[tuple[Items, Expr]]] = field(default_factory=dict)  # by first item

    def __post_init__(self) -> None:
        self.keys.update({name_parts(name).key: name for name in self.scope.names})
        self.declared.update(self.scope.names)

    def as_declared(self) -> Context:
        """A copy with what the comments have said, and nothing from the text."""
        scope = self.scope.copy()
        scope.names = {name: v for name, v in scope.names.items() if name in self.declared}
        phrases = {first: list(known) for first, known in self.phrases.items()}
        return Context(scope, given=dict(self.given), phrases=phrases)

    def meaning(self, name: str) -> Meaning:
        value = self.scope.names.get(self.keys.get(name_parts(name).key, name))
        law = next((law for x, law in self.laws.items() if str(x) == name), None)
        return Meaning(value, dict(self.functions.get(name, {})), law, self.broken.get(name))

    def restore(self, name: str, meaning: Meaning) -> None:
        name = self.keys.get(name_parts(name).key, name)
        self.forget(name)
        self.scope.names.pop(name, None)
        self.scope.names.update({name: meaning.value} if meaning.value else {})
        self.functions.update({name: meaning.callees} if meaning.callees else {})
        self.laws.update({meaning.law.operand: meaning.law} if meaning.law else {})
        self.broken.update({name: meaning.broken} if meaning.broken else {})

    def declare(self, text: str) -> list[str]:
        """Returns the names that it declares."""
        count, splits = len(self.scope.names), dict(self.scope.splits)
        declared = read_declarations(text, self.scope)
        sizes = itertools.islice(reversed(self.scope.names), len(self.scope.names) - count)
        names = [*sizes, *(value.name for value in declared if not isinstance(value, ex.Block))]
        for name in names:
            self.forget(name)
            self.declared.add(name)
            self.keys[name_parts(name).key] = name
        fresh = {
            name_parts(value.name).key for value in declared if not isinstance(value, ex.Block)
        }
        for key in (
            [key for key in self.keys if key[2] and key not in fresh] if self.scope.splits else ()
        ):
            is_affected = splits != self.scope.splits or (*key[:2], "") in fresh
            whole = self.scope.names.get(self.keys.get((*key[:2], ""), ""))
            if is_affected and whole is not None and self.scope.block(whole, key[2]) is not None:
                del self.keys[key]  # the name now means a block
        return names

    def forget(self, name: str) -> None:
        self.broken.pop(name, None)
        self.broken.pop(f"{name}_prime", None)
        self.functions.pop(name, None)
        self.doubts.pop(name, None)
        self.tentative.discard(name)
        self.unread_assumptions = [pair for pair in self.unread_assumptions if name not in pair[0]]
        for table in (self.given, self.laws):
            for symbol in [symbol for symbol in table if str(symbol) == name]:
                del table[symbol]

    def define(self, name: str, value: Expr | str) -> None:
        name = self.keys.get(name_parts(name).key, name)
        self.forget(name)
        if isinstance(value, str) and isinstance(self.scope.names.get(name), ex.Symbol):
            # What holds for every value of the declared symbol holds for this one.
            self.doubts[name] = str(Unusable(name, value))
            return
        self.declared.discard(name)
        if isinstance(value, str):
            self.broken[name] = value
            self.scope.names.pop(name, None)
        else:
            self.scope.names[name] = ex.Named(name, value)
            self.keys[name_parts(name).key] = name

    def parameters_of(self, name: str) -> tuple[Expr, ...]:
        """Of a declared function."""
        name = self.keys.get(name_parts(name).key, name)
        return self.scope.parameters_of(name) if name in self.scope.names else ()

    @contextlib.contextmanager
    def binding(self, indices: Sequence[Expr]) -> Iterator[None]:
        """Within a sum, its letter is the index even where it stands as a number."""
        outer, self.bound = self.bound, (*self.bound, *indices)
        try:
            yield
        finally:
            self.bound = outer

    def lookup(self, name: str) -> Expr | None:
        """Also finds m1 for m_1, and a block for Sigma_ab."""
        if ex.Index(name) in self.bound:
            return ex.Index(name)
        base, accents, subscript = key = name_parts(name).key
        found = (
            self.scope.lookup(self.keys.get(key, name))
            if key in self.keys or name == "pi"
            else None
        )
        for cut in range(len(subscript)) if found is None else ():
            whole = self.scope.names.get(self.keys.get((base, accents, subscript[:cut]), ""))
            if whole is not None and not isinstance(whole, ex.Family):
                found = self.scope.block(whole, subscript[cut:])
                if found is not None:
                    break
        return found


def name_of(letter: Item, *scripts: Items) -> str:
    """The identifier for a letter with its accents and scripts, as a declaration would spell it."""
    words = [letter.text, *letter.accents]
    for script in scripts:
        previous = None
        for item in script:
            if is_sign(item, ","):
                previous = None
            elif item.kind == "sign" and item.text in _MARK_NAMES:
                words.append(_MARK_NAMES[item.text])
                previous = None
            elif item.kind in ("letter", "digit", "word") and not item.accents:
                joins = previous is not None and len(item.text) == len(previous.text) == 1
                words[-1:] = [words[-1] + item.text] if joins else [words[-1], item.text]
                previous = item
            else:
                raise Unreadable(f"cannot read the script {spelling(script)} of {letter.text}")
    return "_".join(words)


def arguments_of(items: Sequence[Item]) -> tuple[list[Items], int]:
    """The arguments of a call, and how many of them stand before its bar or semicolon."""
    levels = depths(items)
    bars = [k for k, item in enumerate(items) if is_sign(item, "|") and not levels[k]]
    arguments: list[Items] = [()]
    before = 0
    for k, item in enumerate(items):
        is_bar = is_sign(item, "∣", ";") or (len(bars) % 2 == 1 and k == bars[0])
        if not levels[k] and (is_bar or is_sign(item, ",")):
            before = before or (len(arguments) if is_bar else 0)
            arguments.append(())
        else:
            arguments[-1] += (item,)
    return arguments, before or len(arguments)
