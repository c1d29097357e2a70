"""A generated function's parameters, and the lines that check them and find the sizes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.language import index_bounds
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.code import Code, variable
from gaussderiv.numeric.library import is_reserved
from gaussderiv.syntax import Scope

_CHECKS = {
    "symmetric": "_symmetric", "spd": "_symmetric", "positive": "_positive", "lower": "_lower",
    "diagonal": "_diagonal", "orthogonal": "_orthogonal",
}  # fmt: skip
_WORDS = {"spd": "symmetric positive definite", "lower": "lower triangular", "general": ""}


def is_input(node: Expr) -> bool:
    """Whether a caller must supply its value: this includes dX, and dK/dθ for an unknown K."""
    if isinstance(node, ex.Derivative):
        inner = node.operand
        is_unknown = isinstance(inner, ex.Symbol) and node.variable in inner.parameters
        return is_unknown or (isinstance(inner, ex.Derivative) and is_input(inner))
    return isinstance(node, ex.Symbol | ex.Family | ex.Direction)


def inputs_of(formulas: Sequence[Expr], given: Sequence[Expr] = ()) -> list[Expr]:
    """What the formulas need besides the given inputs, in order of appearance."""
    found = ex.nodes(*formulas, enter=lambda node: not is_input(node) and node not in given)
    return [node for node in found if is_input(node) and node not in given]


def python_name(node: Expr) -> str:
    if isinstance(node, ex.Derivative):
        return f"d{python_name(node.operand)}_d{node.variable}"
    if isinstance(node, ex.Direction):
        return f"d{python_name(node.operand)}"
    name = re.sub(r"\W+", "_", str(node)).strip("_") or "blank"
    return f"{name}_" if is_reserved(name) else name


def axes_of(node: Expr) -> list[Expr]:
    members = [node.count] if isinstance(node, ex.Family) else []
    return [*members, *(size for size in node.shape if size is not ex.ONE)]


def shape_text(node: Expr) -> str:
    return f"({', '.join(['...', *map(str, axes_of(node))])})"


class Signature:
    """Sizes come from the arrays' shapes. One that no array shows becomes a parameter."""

    def __init__(self, inputs: Sequence[Expr], outputs: Sequence[Expr]) -> None:
        self.arrays = [node for node in inputs if not isinstance(node, ex.Size | ex.Index)]
        self.known = {node: variable(python_name(node), ops.rank_of(node)) for node in self.arrays}
        self.block_indices: dict[tuple[ex.Cut, Expr], Code] = {}
        self.size_lines: dict[str, str] = {}
        leaves = frozenset[Expr]().union(*[node.free for node in (*inputs, *outputs)])
        shown = {size for node in self.arrays for size in axes_of(node)}
        mentioned = [
            n
            for n in ex.nodes(*inputs, *outputs)
            if n in leaves and isinstance(n, ex.Size | ex.Index)
        ]
        self.numbers = [n for n in mentioned if n in inputs or n not in shown]
        self.inputs = [*inputs, *(n for n in self.numbers if n not in inputs)]
        self.splits = Scope.of(*inputs, *outputs).splits
        self.lines = [self._number(node) for node in self.numbers]
        # Matrices first, so that a wrong vector is blamed and not the matrix beside it.
        for node in sorted(
            self.arrays, key=lambda n: (not all(map(_is_simple, axes_of(n))), -len(axes_of(n)))
        ):
            self.lines += self._array(node)
        for whole, labels in self.splits.items():
            self.lines += self._split(whole, labels)
        for index in self.numbers:
            bounds = [size for output in outputs for size in index_bounds(output, index)]
            for size in dict.fromkeys(map(self._size_text, bounds)):
                self.lines.append(f'_below({python_name(index)}, "{index}", {size})')
        batches = ", ".join(
            f"{python_name(n)}={python_name(n)}.shape{_leading(n)}" for n in self.arrays
        )
        self.batch_line = f"_batch({batches})"
        names = [*self.parameters, *self.size_lines.values()]
        if clashes := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"two different things are both called {clashes[0]}")

    @property
    def parameters(self) -> list[str]:
        return [*map(python_name, self.inputs), *self.block_parameters]

    @property
    def block_parameters(self) -> list[str]:
        return [
            self._block_name(whole, label)
            for whole, labels in self.splits.items()
            for label in labels[1:]
        ]

    def _block_name(self, whole: Expr, label: str) -> str:
        is_plain = label.isidentifier() and len(self.splits) == 1 and not is_reserved(label)
        return (
            label
            if is_plain and label not in map(python_name, self.inputs)
            else f"{whole}_{label}_indices".lstrip("0123456789")
        )

    def _number(self, node: Expr) -> str:
        name = python_name(node)
        self.known[node] = variable(name, is_number=True)
        return f'{name} = _whole({name}, "{node}", {int(isinstance(node, ex.Size))})'

    def _learn(self, size: Expr, value: str) -> str:
        self.known[size] = variable(python_name(size), is_number=True)
        line = f"{python_name(size)} = {value}"
        self.size_lines[line] = python_name(size)
        return line

    def _size_text(self, size: Expr) -> str:
        if size in self.known:
            return self.known[size].template
        if isinstance(size, ex.Add | ex.Mul) and "None" not in (
            parts := [self._size_text(a) for a in size.args]
        ):
            return (" + " if isinstance(size, ex.Add) else " * ").join(parts)
        return str(size) if isinstance(size, ex.Num) else "None"

    def _array(self, node: Expr) -> list[str]:
        name, axes = python_name(node), axes_of(node)
        shape = ", ".join(map(self._size_text, axes)) + "," * (len(axes) == 1)
        structure = ex.structure_of(node)
        if structure in ex.SQUARE_STRUCTURES and not ops.rank_of(node):
            structure = "positive" if structure in ("spd", "lower") else "general"
        check = _CHECKS.get(
            structure, "_square" if node.is_square and not node.is_scalar else "_array"
        )
        lines = [f'{name} = {check}({name}, "{name}", ({shape}))']
        repeated = len({*axes}) < len(axes) - (node.is_square and not node.is_scalar)
        for k, size in enumerate(axes):
            if size not in self.known and isinstance(size, ex.Size | ex.Part):
                lines.append(self._learn(size, f"{name}.shape[{k - len(axes)}]"))
        if repeated and "None" in shape:
            lines.append(f'_array({name}, "{name}", ({", ".join(map(self._size_text, axes))}))')
        return lines

    def _split(self, whole: Expr, labels: tuple[str, ...]) -> list[str]:
        lines, total = [], self._size_text(whole)
        names = [self._block_name(whole, label) for label in labels]
        rows = [f"{name}_rows" for name in names]
        parts = [ex.part(labels, k, whole) for k in range(len(labels))]
        for k in range(1, len(labels)):
            count = self._size_text(parts[k])
            if count == "None" and len(labels) == 2 and parts[0] in self.known:
                count = f"{total} - {self._size_text(parts[0])}"
            lines.append(f'{rows[k]} = _indices({names[k]}, "{names[k]}", {total}, {count})')
        lines.append(
            f'{rows[0]} = _remaining({total}, "{" and ".join(names[1:])}", {", ".join(rows[1:])})'
        )
        for k, part in enumerate(parts):
            self.block_indices[(labels, k), whole] = variable(rows[k], is_number=True)
            if part not in self.known and part is not ex.ONE:
                lines.append(self._learn(part, f"len({rows[k]})"))
        return lines

    def declaration(self) -> list[str]:
        typed = [
            f"{python_name(n)}: {'int' if n in self.numbers else 'ArrayLike'}" for n in self.inputs
        ]
        return [*typed, *(f"{name}: ArrayLike | None = None" for name in self.block_parameters)]

    def documentation(self) -> list[str]:
        lines = []
        for node in self.inputs:
            if node in self.numbers:
                lines.append(
                    f"{python_name(node)}: "
                    f"{'an index, from 0' if isinstance(node, ex.Index) else 'a size'}"
                )
            else:
                words = _WORDS.get(ex.structure_of(node), ex.structure_of(node))
                lines.append(
                    f"{python_name(node)}: {shape_text(node)}{', ' + words if words else ''}"
                )
        return lines + [
            f"{name}: the indices of that block, from 0; by default the last ones"
            for name in self.block_parameters
        ]


def _is_simple(size: Expr) -> bool:
    return not isinstance(size, ex.Add | ex.Mul)


def _leading(node: Expr) -> str:
    return f"[:{-len(axes_of(node))}]" if axes_of(node) else ""
