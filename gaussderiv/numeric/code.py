"""Lowered code as a graph of Python expressions, and its printing as statements."""

from __future__ import annotations

import builtins
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gaussderiv.numeric.library import is_reserved

SUM, PRODUCT, UNARY, POWER, ATOM = range(5)
_LONGEST_INLINE = 58
_LONGEST_NAME = 24
_SLOT = re.compile(r"\{(\d+)(?::(\d))?\}")


@dataclass(eq=False)
class Code:
    """`template` has slots {0} or {0:precedence} for the operands, and {reuse} for a flag
    that lets the call overwrite the last one.

    Vectors have one axis and matrices two, after any batch axes. Where `per_member`, one more
    axis before those runs over the members of a family.
    """

    template: str
    operands: tuple[Code, ...] = ()
    precedence: int = ATOM
    rank: int = 0
    hint: str = ""  # a name for it
    is_named: bool = False  # the author's name, so it gets a line of its own
    per_member: bool = False
    is_number: bool = False  # a Python number, with no batch axes
    is_fresh: bool = True  # shares no memory with an argument
    inputs: frozenset[Code] = frozenset()
    body: Body | None = None

    def __post_init__(self) -> None:
        self.inputs = self.inputs.union(*[operand.inputs for operand in self.operands])


@dataclass(eq=False)
class Body:
    """An inner function, which takes the place {body} in the template of the code that calls it."""

    name: str
    parameters: tuple[Code, ...]
    results: tuple[Code, ...]


def variable(name: str, rank: int = 0, **flags: bool) -> Code:
    code = Code(name, rank=rank, hint=name, is_fresh=False, **flags)  # type: ignore[arg-type]
    code.inputs = frozenset([code])
    return code


def calling(template: str, body: Body, *operands: Code) -> Code:
    outer = frozenset[Code]().union(*[r.inputs for r in body.results]) - set(body.parameters)
    return Code(template, operands, hint=f"{body.name}_results", inputs=outer, body=body)


class Writer:
    """Gives a line to each value that is used twice, is long, or is needed by an inner function."""

    def __init__(self, results: Sequence[Code], taken: Iterable[str]) -> None:
        self.taken = set(taken)
        self.uses: Counter[Code] = Counter()
        self.text: dict[Code, tuple[str, int]] = {}
        self.unpacked: dict[Code, dict[int, Code]] = {}
        self.scopes: list[tuple[frozenset[Code], list[str]]] = [(frozenset(), [])]
        for result in results:
            self.count(result)

    def count(self, code: Code) -> None:
        self.uses[code] += 1
        if self.uses[code] == 1:
            if code.operands and code.operands[0].body and code.template.startswith("{0}["):
                self.unpacked.setdefault(code.operands[0], {})[int(code.template[4:-1])] = code
            for operand in (*code.operands, *(code.body.results if code.body else ())):
                self.count(operand)

    def fresh_name(self, hint: str) -> str:
        stem = hint if hint.isidentifier() and len(hint) <= _LONGEST_NAME else "term"
        numbered = (f"{stem}_{k}" for k in itertools.count(2))
        name = next(
            n for n in itertools.chain([stem], numbered)
            if n not in self.taken and not is_reserved(n) and not hasattr(builtins, n)
        )  # fmt: skip
        self.taken.add(name)
        return name

    def home(self, code: Code) -> int:
        """The outermost function in which the value can be computed."""
        return max(k for k, (own, _) in enumerate(self.scopes) if k == 0 or own & code.inputs)

    def write(self, code: Code, at_least: int = SUM, user: int | None = None) -> str:
        if code not in self.text:
            self.text[code] = self.define(code, len(self.scopes) - 1 if user is None else user)
        text, precedence = self.text[code]
        return text if precedence >= at_least else f"({text})"

    def define(self, code: Code, user: int) -> tuple[str, int]:
        if not code.operands and not code.body:
            return code.template, code.precedence
        home = self.home(code)
        texts = [self.write(operand, user=home) for operand in code.operands]
        if code in self.text:  # it was unpacked from its inner function's results
            return self.text[code]
        while len(self.filled(code)) > _LONGEST_INLINE + 6 and not code.body:
            inline = [
                o
                for o, text in zip(code.operands, texts, strict=True)
                if not text.isidentifier() and o.operands
            ]
            if not inline:
                break
            longest = max(inline, key=lambda operand: len(self.text[operand][0]))
            self.text[longest] = self.assign(longest, self.text[longest][0], home)
            texts = [self.write(operand) for operand in code.operands]
        text = self.filled(code)
        if code.body:
            return self.call(code, code.body, text, home)
        is_view = not code.is_fresh and len(text) < 30
        is_needed = self.uses[code] > 1 or home < user
        if code.is_named or (is_needed and not is_view):
            return self.assign(code, text, home)
        return text, code.precedence

    def filled(self, code: Code) -> str:
        text = _SLOT.sub(
            lambda slot: self.write(code.operands[int(slot[1])], int(slot[2] or SUM)), code.template
        )
        is_spare = "{reuse}" in text and self.is_spare(code.operands[-1], self.home(code))
        return text.replace("{reuse}", ", reuse=True" * is_spare)

    def is_spare(self, code: Code, home: int) -> bool:
        """Whether nothing else needs the value's memory."""
        if self.uses[code] > 1 or self.home(code) != home or not code.operands:
            return False
        return code.is_fresh or self.is_spare(code.operands[0], home)

    def assign(self, code: Code, text: str, home: int) -> tuple[str, int]:
        name = self.fresh_name(code.hint)
        self.scopes[home][1].append(f"{name} = {text}")
        return name, ATOM

    def returned(self, results: Sequence[Code], room: int) -> list[str]:
        """What the innermost function returns. Results that do not fit on one line get names."""
        texts = [self.write(result) for result in results]
        if len(", ".join(texts)) <= room:
            return texts
        return [
            text if text.isidentifier() else self.assign(result, text, len(self.scopes) - 1)[0]
            for result, text in zip(results, texts, strict=True)
        ]

    def call(self, code: Code, body: Body, text: str, home: int) -> tuple[str, int]:
        inner_scopes, self.scopes = self.scopes[home + 1 :], self.scopes[: home + 1]
        self.scopes.append((frozenset(body.parameters), []))
        returned = self.returned(body.results, _LONGEST_INLINE + 20)
        _, lines = self.scopes.pop()
        self.scopes += inner_scopes
        name = self.fresh_name(body.name)
        parameters = ", ".join(
            f"{p.template}: {'int' if p.is_number else 'Array'}" for p in body.parameters
        )
        lines.append(
            f"return {', '.join(returned)}" if returned[1:] else f"return ({returned[0]},)"
        )
        header = f"def {name}({parameters}) -> tuple[Array, ...]:"
        targets = []
        for k in range(len(body.results)):
            part = self.unpacked.get(code, {}).get(k)
            targets.append("_" if part is None else self.fresh_name(part.hint))
            self.text.update({} if part is None else {part: (targets[-1], ATOM)})
        left = ", ".join(targets) if targets[1:] else f"({targets[0]},)"
        statement = f"{left} = {text.replace('{body}', name)}"
        self.scopes[home][1].extend(
            ["", header, *["    " + line if line else "" for line in lines], "", statement]
        )
        return "", ATOM

    @property
    def lines(self) -> list[str]:
        return self.scopes[0][1]
