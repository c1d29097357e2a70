"""Writes one function: checks, then what all rows share, then the rows in blocks."""

from __future__ import annotations

import builtins
import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.code import Body, Code, Writer, calling, variable
from gaussderiv.numeric.library import is_reserved
from gaussderiv.numeric.lowering import Lowering
from gaussderiv.numeric.signature import Signature, axes_of, inputs_of, python_name, shape_text
from gaussderiv.numeric.stable import stable
from gaussderiv.numeric.sums import with_shared_scatter
from gaussderiv.syntax import to_text

LINE_LENGTH = 100
_MOST_QUOTED = 400  # the weight of a formula in a docstring


@dataclass(frozen=True)
class Function:
    """What to generate. A `pinned` part of a formula is computed in the form that it has."""

    name: str
    inputs: tuple[Expr, ...]
    outputs: tuple[Expr, ...]
    doc: str = ""
    pinned: tuple[Expr, ...] = ()

    def __post_init__(self) -> None:
        if (
            not self.name.isidentifier()
            or self.name.startswith("_")
            or is_reserved(self.name)
            or hasattr(builtins, self.name)
        ):
            raise InputError(f"{self.name!r} cannot be the name of a generated function")
        for node in self.inputs:
            if not (inputs_of([node]) == [node] or isinstance(node, ex.Size | ex.Index | ex.Block)):
                raise InputError(
                    f"{node} cannot be an argument; use a declared symbol, a block or a size"
                )
        if missing := inputs_of(self.outputs, self.inputs):
            raise InputError(
                f"{self.name} needs {', '.join(map(str, missing))} among its arguments"
            )


@dataclass(frozen=True)
class Written:
    name: str
    parameters: list[str]
    returns: str
    doc: list[str]
    body: list[str]
    signature: Signature


def _row_arguments(signature: Signature, outputs: Sequence[Expr]) -> list[Expr]:
    """The vectors that only feed cheap work, so that a large batch of them can go in blocks."""
    costly = [
        node for node in ex.nodes(*outputs)
        if isinstance(node, ex.Inverse | ex.Det | ex.LogDet | ex.Sum)
    ]  # fmt: skip
    return [
        node for node in signature.arrays
        if ops.rank_of(node) == 1 and not isinstance(node, ex.Family)
        and any(node in ex.nodes(output) for output in outputs)
        and not any(ex.base_of(node) in other.free for other in costly)
        and isinstance(ex.base_of(node), ex.Symbol)
    ]  # fmt: skip


def _ranked(nodes: Sequence[Expr]) -> str:
    return f"[{', '.join(f'({python_name(node)}, {len(axes_of(node))})' for node in nodes)}]"


def _results(signature: Signature, lower: Lowering, outputs: Sequence[Expr]) -> list[Code]:
    rows = _row_arguments(signature, outputs)
    leaves = {ex.base_of(node) for node in rows}
    by_row = list(dict.fromkeys(output for output in outputs if output.free & leaves))
    mapped: dict[Expr, Code] = {}
    if by_row:
        blocks = {node: variable(python_name(node), 1) for node in rows}
        inner = lower.within(leaves, blocks)
        results = tuple(_owned(map(inner, by_row)))
        shared = [node for node in signature.arrays if node not in rows]
        ranks = [result.rank for result in results]
        template = f"_map_rows({{body}}, {_ranked(rows)}, {_ranked(shared)}, batch, {ranks}, {{0}})"
        call = calling(template, Body("of_rows", tuple(blocks.values()), results), inner.width())
        for k, output in enumerate(by_row):
            hint = (
                output.name
                if isinstance(output, ex.Named) and output.name.isidentifier()
                else "result"
            )
            mapped[output] = Code(f"{{0}}[{k}]", (call,), rank=ranks[k], hint=hint)
    codes = list(_owned(mapped.get(output) or lower(output) for output in outputs))
    if outputs[0] not in mapped and not all(
        node in ex.nodes(outputs[0]) for node in signature.arrays
    ):
        codes[0] = ops.op(
            f"_spread({{0}}, batch, {codes[0].rank})", codes[0], rank=codes[0].rank, hint="result"
        )
    return codes


def _owned(results: Iterable[Code]) -> Iterator[Code]:
    """A result never shares memory with an argument, or with another result."""
    taken = set()
    for code in results:
        source = code
        while not source.is_fresh and source.operands and "diagonal" not in source.template:
            source = source.operands[0]
        is_own = code.is_number or (source.is_fresh and source not in taken)
        taken.add(source)
        copy = ops.op("{0:4}.copy()", code, rank=code.rank, hint="result")
        yield ops.as_array(code) if is_own else copy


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


def _documentation(function: Function, signature: Signature) -> list[str]:
    def quoted(label: str, formula: Expr) -> list[str]:
        text = to_text(formula) if formula.weight <= _MOST_QUOTED else "(too long to quote)"
        return textwrap.wrap(
            f"{label}{text}", 88, initial_indent="    ", subsequent_indent="        "
        )

    summary = textwrap.wrap(function.doc, 88) or [f"Computes {function.name}."]
    lines = [*summary, "", "Leading axes (...) are a batch.", "", "Args:"]
    lines += [f"    {line}" for line in signature.documentation()]
    lines += ["", "Returns:"]
    for output in function.outputs:
        lines += quoted(f"{shape_text(output)}: ", output)
    names = [node for node in ex.nodes(*function.outputs) if isinstance(node, ex.Named)]
    lines += ["", "Where:"] if names else []
    for name in names:
        lines += quoted(f"{name} = ", name.operand)
    return escaped(lines)


def escaped(lines: Iterable[str]) -> list[str]:
    """Lines that are safe inside a docstring, and that it gives back unchanged."""
    safe = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return ["".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in safe]


def write_function(function: Function) -> Written:
    signature = Signature(function.inputs, function.outputs)
    outputs = with_shared_scatter([stable(output, function.pinned) for output in function.outputs])
    lower = Lowering(signature.known, outputs)
    lower.block_indices.update(signature.block_indices)
    results = _results(signature, lower, outputs)
    taken = [
        function.name,
        *signature.parameters,
        *(code.template for code in (*signature.known.values(), *signature.block_indices.values())),
    ]
    writer = Writer(results, taken)
    returned = writer.returned(results, LINE_LENGTH - 12)
    computation = [*writer.lines, f"return {', '.join(returned)}"]
    unfactored = [
        f'_semidefinite({python_name(node)}, "{python_name(node)}")'
        for node in signature.arrays
        if ex.structure_of(node) == "spd"
        and not node.is_scalar
        and node not in lower.own_factorisations.factored
    ]
    batch = (
        "batch = " if any("batch" in line for line in computation) else ""
    ) + signature.batch_line
    body = [*signature.lines, batch, *unfactored, *computation]
    for line, name in reversed(signature.size_lines.items()):
        if (
            sum(len(re.findall(rf"\b{name}\b", re.sub('"[^"]*"', "", other))) for other in body)
            == 1
        ):
            body.remove(line)
    body = [line for k, line in enumerate(body) if line or body[k - 1]]
    return Written(
        function.name,
        signature.declaration(),
        f"tuple[{', '.join(['Array'] * len(results))}]" if results[1:] else "Array",
        _documentation(function, signature),
        [piece for line in body for piece in wrapped(line)],
        signature,
    )
