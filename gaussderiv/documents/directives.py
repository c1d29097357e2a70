"""The comments that begin with `gaussderiv:`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gaussderiv import expressions as ex
from gaussderiv.documents.context import Context
from gaussderiv.documents.items import Items
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.expressions.names import plain_name
from gaussderiv.syntax import read_declared

_COMMAND = re.compile(r"(skip|assume|given|vary|const)(?:\s+(?:in\s+)?([^\s:=,].*))?", re.S)
_PHRASE = re.compile(r"\$(.+)\$\s+means\s+(.+)", re.S)
_LAW = re.compile(r"([^~]+)~\s*(\w+)\s*\((.*)\)", re.S)


@dataclass
class Marks:
    """What comments have said about the next display, or about one sign in it."""

    skip: bool = False
    assume: bool = False
    varying: tuple[Expr, ...] = ()
    undeclared_varying: tuple[str, ...] = ()
    given: dict[Expr, Expr] = field(default_factory=dict)

    def copy(self) -> Marks:
        return replace(self, given=dict(self.given))


def _condition(text: str, context: Context) -> tuple[Expr, Expr]:
    left, equals, right = text.partition("=")
    if not equals:
        raise InputError("write a condition as NAME = formula")
    pair = read_declared(left, context.scope), read_declared(right, context.scope)
    Claim(*pair, given=(pair,))  # refuses what is not solved for one symbol
    return pair


def obey(text: str, context: Context, marks: Marks, read: Callable[[str], Items]) -> list[str]:
    """Returns the names that it declares. `read` turns LaTeX into items, with the macros."""
    declared: list[str] = []
    if phrase := _PHRASE.fullmatch(text):
        items = tuple(item for item in read(phrase[1]) if item.kind != "gap")
        if not items:
            raise InputError("there is nothing between the dollar signs")
        known = context.phrases.setdefault(items[0].text, [])
        known.insert(0, (items, read_declared(phrase[2], context.scope)))
        known.sort(key=lambda entry: -len(entry[0]))
        return declared
    for statement in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        if law := _LAW.fullmatch(statement):
            name = "normal" if law[2] == "N" else law[2]
            density = read_declared(f"{name}({law[1]}, {law[3]})", context.scope)
            ex.Expectation(ex.ONE, density)  # refuses what is not a variable
            context.laws[density.operand] = density
            context.labelled_laws.clear()
        elif not (command := _COMMAND.fullmatch(statement)):
            declared += context.declare(statement)
        elif command[1] == "skip":
            marks.skip = True
        elif command[1] == "assume" and not command[2]:
            marks.assume = True
        elif not command[2]:
            raise InputError(
                f"{command[1]} must be followed by "
                f"{'an equation' if command[1] == 'given' else 'a variable'}"
            )
        elif command[1] in ("assume", "given"):
            (context if command[1] == "assume" else marks).given.update(
                [_condition(command[2], context)]
            )
        else:
            names = [name.strip() for name in re.split(r",(?![^\[]*\])", command[2])]
            plain = [plain_name(name) for name in names if name.isidentifier()]
            marks.undeclared_varying = tuple(n for n in plain if context.scope.lookup(n) is None)
            marks.varying = tuple(
                read_declared(name, context.scope)
                for name in names
                if plain_name(name) not in marks.undeclared_varying
            )
            for variable in marks.varying:
                ex.require_variable(variable, may_be_name=True)
    return declared
