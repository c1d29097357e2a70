"""A generated function's parameters, what must be checked of them, and the sizes they show."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.kernels import is_reserved
from gaussderiv.numeric.operations import Check, Operation, Variable
from gaussderiv.syntax import Scope

_CHECKS = {
    "symmetric": Check.SYMMETRIC, "spd": Check.SYMMETRIC, "positive": Check.POSITIVE,
    "lower": Check.LOWER, "diagonal": Check.DIAGONAL, "orthogonal": Check.ORTHOGONAL,
    "fraction": Check.FRACTION, "probabilities": Check.PROBABILITIES, "count": Check.COUNT,
    "binary": Check.BINARY,
}  # fmt: skip
_SIGNS = {"+": "plus", "-": "minus", "/": "over", "**": "to"}
STEPS = ex.Size("steps")  # of a recurrence
_ANY = arrays.number(None)  # a size that is not known yet


def is_unknown(node: Expr) -> bool:
    """Whether it is the value of an unknown function, or of one of its derivatives."""
    return bool(ex.parameters_of(node.operand if isinstance(node, ex.At) else node))


def is_input(node: Expr) -> bool:
    """Whether a caller must supply its value: this includes dX, and dK/dθ for an unknown K."""
    return is_unknown(node) or isinstance(node, ex.Symbol | ex.Family | ex.Direction)


def inputs_of(formulas: Sequence[Expr], given: Sequence[Expr] = ()) -> list[Expr]:
    """What the formulas need besides the given inputs, in order of appearance."""
    found = ex.nodes(*formulas, enter=lambda node: not is_input(node) and node not in given)
    return [node for node in found if is_input(node) and node not in given]


def _in_words(value: Expr) -> str:
    """A @ x - b as A_x_minus_b, so that different places have different names."""
    text = re.sub(r"\*\*|[-+/]", lambda sign: f" {_SIGNS[sign[0]]} ", str(value))
    return "_".join(re.findall(r"\w+", text))


def _differentiated(node: Expr) -> tuple[Expr, list[str]]:
    """The function under all derivatives, and dx for each of them, innermost first."""
    if not isinstance(node, ex.Derivative | ex.Jacobian):
        return node, []
    function, variables = _differentiated(node.operand)
    return function, [*variables, f"d{node.variable}"]


def python_name(node: Expr) -> str:
    if isinstance(node, ex.Derivative | ex.Jacobian):
        function, variables = _differentiated(node)
        order = str(len(variables)) if variables[1:] else ""
        by = variables[0] + order if len({*variables}) == 1 else "_".join(variables)
        return f"d{order}{python_name(function)}_{by}"
    if isinstance(node, ex.At):
        return "_".join([python_name(node.operand), "at", *map(_in_words, node.values.values())])
    if isinstance(node, ex.Direction):
        return f"d{python_name(node.operand)}"
    name = (
        re.sub(r"\W+", "_", node.name if isinstance(node, ex.Symbol) else str(node)).strip("_")
        or "blank"
    )
    return f"{name}_" if is_reserved(name) else name


def axes_of(node: Expr) -> tuple[Expr, ...]:
    return (
        *([node.count] if isinstance(node, ex.Family | ex.Members) else []),
        *arrays.sizes_of(node),
    )


def _checking_order(node: Expr) -> tuple[bool, int]:
    """Plain sizes first. Then matrices, so that a wrong vector is blamed and not its matrix."""
    return any(isinstance(size, ex.Add | ex.Mul) for size in axes_of(node)), -len(axes_of(node))


def check_of(node: Expr) -> Check:
    structure = ex.structure_of(node)
    if structure in ex.SQUARE_STRUCTURES and node.is_scalar:
        structure = "positive" if structure in ("spd", "lower") else "general"
    return _CHECKS.get(structure, Check.SQUARE if _is_square(node) else Check.ARRAY)


def _is_square(node: Expr) -> bool:
    return node.is_square and not node.is_scalar


class Signature:
    """Sizes come from the arrays' shapes. One that no array shows becomes a parameter."""

    def __init__(
        self,
        inputs: Sequence[Expr],
        outputs: Sequence[Expr],
        over: Sequence[Expr] = (),
        trusted: Sequence[Expr] = (),
    ) -> None:
        self.over = over  # these have a row for each step
        self.arrays = [node for node in inputs if not isinstance(node, ex.Size | ex.Index)]
        self.known = {
            n: Variable((), (STEPS,) * (n in over) + axes_of(n), name=python_name(n))
            for n in self.arrays
        }
        self.indices: dict[tuple[ex.Cut, Expr], Variable] = {}
        self.steps: dict[Operation, Variable | None] = {}  # in order, each with what it sets
        leaves = frozenset[Expr]().union(*[node.free for node in (*inputs, *outputs)])
        shown = {size for node in self.arrays for size in axes_of(node)}
        mentioned = [n for n in ex.nodes(*inputs, *outputs) if isinstance(n, ex.Size | ex.Index)]
        self.numbers = [n for n in mentioned if n in leaves and (n in inputs or n not in shown)]
        self.inputs = [*inputs, *(n for n in self.numbers if n not in inputs)]
        self.splits = Scope.of(*inputs, *outputs).splits
        self.blocks = [self._block_name(w, k) for w, keys in self.splits.items() for k in keys[1:]]
        for node in self.numbers:
            value, least = self._number(node), arrays.number(int(isinstance(node, ex.Size)))
            self.require(Check.WHOLE, str(node), value, least, sets=value)
        for array in sorted(self.arrays, key=_checking_order):
            self._array(array, Check.ARRAY if array in trusted else check_of(array))
        for whole, labels in self.splits.items():
            self._split(whole, labels)
        for array in self.arrays:
            if count := ex.outcomes_of(array):
                given = self.known[array]
                self.require(Check.LABELS, given.name, given, self._size(count))
        self.batch = Variable((), name="batch", holds="number")
        self.steps[ops.Batch(tuple(self.known[node] for node in self.arrays))] = self.batch
        sizes = [node for node in self.known if node not in self.inputs]
        self.names = [*map(python_name, (*self.inputs, *sizes)), *self.blocks]
        if clashes := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"two different things are both called {clashes[0]}")

    @property
    def parameters(self) -> list[str]:
        return [*map(python_name, self.inputs), *self.blocks]

    def require(
        self, check: Check, subject: str, *operands: Operation, sets: Variable | None = None
    ) -> None:
        self.steps[ops.Require(operands, check=check, subject=subject)] = sets

    def determines(self, formula: Expr) -> bool:
        """Whether the arguments are enough to compute it."""
        numbers = {n for n in formula.free if isinstance(n, ex.Size | ex.Index)}
        is_split_alike = Scope.of(formula).splits.items() <= self.splits.items()
        return is_split_alike and numbers <= {*self.known} and not inputs_of([formula], self.inputs)

    def _block_name(self, whole: Expr, label: str) -> str:
        is_plain = label.isidentifier() and len(self.splits) == 1 and not is_reserved(label)
        if is_plain and label not in map(python_name, self.inputs):
            return label
        return "_".join([str(whole), label, "indices"]).lstrip("0123456789")

    def _number(self, node: Expr) -> Variable:
        self.known[node] = Variable((), name=python_name(node), holds="number")
        return self.known[node]

    def _learn(self, size: Expr, array: Operation, axis: int) -> None:
        if size not in self.known and isinstance(size, ex.Size | ex.Part):
            self.steps[ops.Length((array,), axis=axis)] = self._number(size)

    def _size(self, size: Expr) -> Operation:
        if isinstance(size, ex.Add | ex.Mul) and _ANY not in (
            parts := [*map(self._size, size.args)]
        ):
            operator: ops.Operator = "add" if isinstance(size, ex.Add) else "multiply"
            return functools.reduce(functools.partial(arrays.entrywise, operator), parts)
        return arrays.number(size.value) if isinstance(size, ex.Num) else self.known.get(size, _ANY)

    def _array(self, node: Expr, check: Check) -> None:
        value = self.known[node]
        lengths = [*map(self._size, value.sizes)]
        self.require(check, value.name, value, *lengths, sets=value)
        for axis, size in enumerate(value.sizes, -value.rank):
            self._learn(size, value, axis)
        if (
            len({*value.sizes}) < value.rank - _is_square(node) and _ANY in lengths
        ):  # a size is twice
            self.require(Check.ARRAY, value.name, value, *map(self._size, value.sizes))

    def _split(self, whole: Expr, labels: tuple[str, ...]) -> None:
        names = [self._block_name(whole, label) for label in labels]
        parts = [ex.part(labels, k, whole) for k in range(len(labels))]
        rows = [
            Variable((), (part,), name=f"{name}_rows", holds="number")
            for name, part in zip(names, parts, strict=True)
        ]
        for k in range(1, len(labels)):
            chosen, count = Variable((), name=names[k]), self._size(parts[k])
            if count is _ANY and len(labels) == 2 and parts[0] in self.known:
                count = arrays.entrywise("subtract", self._size(whole), self._size(parts[0]))
            self.require(Check.INDICES, names[k], chosen, self._size(whole), count, sets=rows[k])
        others = " and ".join(names[1:])
        self.require(Check.REMAINING, others, self._size(whole), *rows[1:], sets=rows[0])
        for k, part in enumerate(parts):
            self.indices[(labels, k), whole] = rows[k]
            self._learn(part, rows[k], -1)
