"""Lays a scheduled function out as Python. A printer's table spells each single operation."""

from __future__ import annotations

import builtins
import itertools
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.expressions.printing import to_text
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.functions import Program
from gaussderiv.numeric.kernels import is_reserved
from gaussderiv.numeric.operations import Operation
from gaussderiv.numeric.signature import STEPS, axes_of, is_unknown, python_name

SUM, PRODUCT, UNARY, POWER, ATOM = range(5)
LINE_LENGTH = 100
_LONGEST_INLINE = 64  # leaves room on the line for two indents and a name
_LONGEST_NAME = 24  # a longer one only repeats its expression
_MOST_QUOTED = 400  # the weight of a formula in a docstring: about a screenful
_WORDS = {
    "spd": "symmetric positive definite",
    "lower": "lower triangular",
    "label": "labels from 0",
    "general": "",
}


class Text(str):
    """An expression, with how tightly it binds."""

    level: int

    def __new__(cls, text: str, level: int = ATOM) -> Text:
        self = super().__new__(cls, text)
        self.level = text.level if isinstance(text, Text) else level
        return self

    def bound(self, level: int = ATOM) -> str:
        return self if self.level >= level else f"({self})"


def called(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(str, arguments))})"


def listed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


class Names:
    """Gives out names that a function does not use yet."""

    def __init__(self, program: Program) -> None:
        variables = [*program.schedule.home, *program.signature.indices.values()]
        self.taken = {program.function.name, *program.signature.names}
        self.taken |= {op.name for op in variables if isinstance(op, ops.Variable)}

    def fresh(self, hint: str) -> str:
        stem = hint if hint.isidentifier() and len(hint) <= _LONGEST_NAME else "term"
        name = next(
            n for n in itertools.chain([stem], (f"{stem}_{k}" for k in itertools.count(2)))
            if n not in self.taken and not is_reserved(n) and not hasattr(builtins, n)
        )  # fmt: skip
        self.taken.add(name)
        return name


class Writer:
    """Besides what the schedule stores, it gives a line to each part of a long expression."""

    def __init__(self, program: Program, spellings: Mapping[type, Callable[..., str]]) -> None:
        self.schedule, self.spellings = program.schedule, spellings
        self.names = Names(program)
        self.text: dict[Operation, Text] = {}

    def lines(self) -> list[str]:
        lines = self.opening() + self._body(self.schedule.main)
        lines = [line for k, line in enumerate(lines) if line or lines[k - 1]]
        return [piece for line in lines for piece in wrapped(line)]

    def opening(self) -> list[str]:
        return []

    def step(self, op: Operation, target: str | None) -> str:
        """One of the statements that the signature asks for."""
        return f"{target} = {self.text[op]}" if target else self.text[op]

    def closing(self, results: Sequence[str]) -> list[str]:
        return [f"return {', '.join(results)}"]

    def _spelled(self, op: Operation, *inner: str) -> Text:
        operands = [self.text[operand] for operand in op.operands]
        return Text(self.spellings[type(op)](self.schedule.with_reuse(op), *inner, *operands))

    def assigned(self, op: Operation) -> str:
        text, self.text[op] = self.text[op], Text(self.names.fresh(self.schedule.hint(op)))
        return f"{self.text[op]} = {text}"

    def statements(self, op: Operation) -> list[str]:
        lines, home = [], self.schedule.home
        inline = [o for o in op.operands if o.operands and home[o] is home[op]]
        self.text[op] = self._spelled(op)
        while len(self.text[op]) > _LONGEST_INLINE:
            if not (inline := [o for o in inline if not self.text[o].isidentifier()]):
                break
            lines.append(self.assigned(max(inline, key=lambda o: len(self.text[o]))))
            self.text[op] = self._spelled(op)
        if op in self.schedule.steps:
            target = self.schedule.steps[op]
            lines.append(self.step(op, target.name if target else None))
        elif op in self.schedule.stored:
            lines.append(self.assigned(op))
        return lines

    def _body(self, body: ops.Body) -> list[str]:
        lines, is_main = [], body is self.schedule.main
        for op in self.schedule.order[body]:
            if isinstance(op, ops.Repeated):
                lines += self._inner_function(op)
            elif op not in self.text:  # or it was unpacked from an inner function's results
                lines += self.statements(op)
        room = LINE_LENGTH - (12 if is_main else 22)
        if len(", ".join(self.text[result] for result in body.results)) > room:
            lines += [self.assigned(r) for r in body.results if not self.text[r].isidentifier()]
        results = [self.text[result] for result in body.results]
        return lines + (self.closing(results) if is_main else [f"return {tupled(results)}"])

    def _inner_function(self, op: ops.Repeated) -> list[str]:
        lines = ["    " + line if line else "" for line in self._body(op.body)]
        name, targets = self.names.fresh(op.body.name), ["_"] * op.count
        for part in self.schedule.parts(op):
            targets[part.position] = self.names.fresh(self.schedule.hint(part))
            self.text[part] = Text(targets[part.position])
        parameters = [f"{p.name}: {p.holds.replace('array', 'Array')}" for p in op.body.parameters]
        header = f"def {name}({', '.join(parameters)}) -> tuple[Array, ...]:"
        return ["", header, *lines, "", f"{tupled(targets)} = {self._spelled(op, name)}"]


def tupled(items: Sequence[str]) -> str:
    return ", ".join(items) if items[1:] else f"({items[0]},)"


def wrapped(line: str, indent: int = 4) -> list[str]:
    """Breaks a long call inside its outer brackets."""
    if indent + len(line) <= LINE_LENGTH:
        return [line]
    margin = " " * (len(line) - len(line.lstrip()))
    call = re.fullmatch(r"((?:.*? = |\s*)[\w.]+\()(.*)(\))", line)
    if call is None or not _is_balanced(call[2]):
        call = re.fullmatch(r"(.*? = |\s*return |\s*def \w+\()(.*?)(\) -> .*|)", line)
        if call is None:
            return [line]
    opening, closing = (call[1], call[3]) if call[3] else (call[1] + "(", ")")
    pieces = re.findall(r'(?:"[^"]*"|\S)+', call[2])
    lines = [margin + "    " + pieces[0]]
    for piece in pieces[1:]:
        fits = indent + len(lines[-1]) + len(piece) < LINE_LENGTH
        lines[-1:] = [f"{lines[-1]} {piece}"] if fits else [lines[-1], margin + "    " + piece]
    return [opening, *lines, margin + closing]


def _is_balanced(text: str) -> bool:
    return min(itertools.accumulate((c == "(") - (c == ")") for c in text), default=0) >= 0


def _shape_text(node: Expr, by_step: bool, is_batched: bool = True) -> str:
    axes = ["..."] * is_batched + [str(STEPS)] * by_step + [*map(str, axes_of(node))]
    return f"({', '.join(axes)})"


def _meaning(node: Expr) -> str:
    """Of an unknown function's value or derivative."""
    if isinstance(node, ex.At):
        places = ", ".join(f"{symbol} = {value}" for symbol, value in node.values.items())
        return f"{_meaning(node.operand)} at {places}"
    if not isinstance(node, ex.Derivative | ex.Jacobian):
        return f"{python_name(node)}({', '.join(map(str, ex.parameters_of(node)))})"
    inner, by = node.operand, node.variable
    kind = "derivative" if by.is_scalar else "gradient" if inner.is_scalar else "Jacobian"
    is_second = isinstance(inner, ex.Derivative) and inner.variable is by
    if is_second and (by.is_scalar or inner.operand.is_scalar):
        kind, inner = "second derivative" if by.is_scalar else "Hessian", inner.operand
    of_matrix, by_matrix = (kind == "Jacobian" and not e.is_column for e in (inner, by))
    stacked = "vech" if ex.structure_of(by) in ex.SYMMETRIC_STRUCTURES else "vec"
    return (
        f"the {kind} of {'vec of ' * of_matrix}{_meaning(inner)} by {f'{stacked} ' * by_matrix}{by}"
    )


def described(node: Expr, by_step: bool = False, is_batched: bool = True) -> str:
    if isinstance(node, ex.Size | ex.Index):
        return "an index, from 0" if isinstance(node, ex.Index) else "a size"
    words = _WORDS.get(ex.structure_of(node), ex.structure_of(node))
    meaning = _meaning(node) if is_unknown(node) else ""
    return ", ".join(filter(None, [_shape_text(node, by_step, is_batched), words, meaning]))


def _item(text: str) -> list[str]:
    return textwrap.wrap(text, 88, initial_indent=" " * 4, subsequent_indent=" " * 8)


def _quoted(label: str, formula: Expr) -> list[str]:
    text = to_text(formula) if formula.weight <= _MOST_QUOTED else "(too long to quote)"
    return _item(label + text)


def _documentation(program: Program) -> list[str]:
    function, signature = program.function, program.signature
    summary = textwrap.wrap(function.doc, 88) or [f"Computes {function.name}."]
    lines = [*summary, "", "Leading axes (...) are a batch.", "", "Args:"]
    for node in signature.inputs:
        lines += _item(f"{python_name(node)}: {described(node, node in signature.over)}")
    for name in signature.blocks:
        lines.append(f"    {name}: the indices of that block, from 0; by default the last ones")
    names = [node for node in ex.nodes(*function.outputs) if isinstance(node, ex.Named)]
    scan = function.recurrence
    sections = {
        "Returns:": [_quoted(f"{_shape_text(o, bool(scan))}: ", o) for o in function.outputs],
        f"After each step, from the {'last' if scan and scan.backward else 'first'} row on:": [
            _quoted(f"{state} = ", update)
            for state, update in (zip(scan.states, scan.updates, strict=True) if scan else ())
        ],
        "Requires:": [_quoted("0 <= ", formula) for formula in program.positives]
        + [_quoted("positive definite: ", matrix) for matrix in program.definites],
        "Where:": [_quoted(f"{name} = ", name.operand) for name in names],
    }
    for title, entries in sections.items():
        lines += ["", title, *itertools.chain(*entries)] if entries else []
    return escaped(lines)


def definition(program: Program, body: Sequence[str]) -> dict[str, Any]:
    """A public function, for the template."""
    signature, count = program.signature, len(program.function.outputs)
    types = {node: "int" if node in signature.numbers else "ArrayLike" for node in signature.inputs}
    parameters = [f"{python_name(node)}: {kind}" for node, kind in types.items()]
    return {
        "name": program.function.name,
        "parameters": parameters + [f"{b}: ArrayLike | None = None" for b in signature.blocks],
        "returns": f"tuple{listed(['Array'] * count)}" if count > 1 else "Array",
        "doc": _documentation(program),
        "body": body,
    }


def escaped(lines: Iterable[str]) -> list[str]:
    """Lines that are safe inside a docstring, and that it gives back unchanged."""
    safe = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return ["".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in safe]
