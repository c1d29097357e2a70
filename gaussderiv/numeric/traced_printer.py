"""Prints operations as PyTorch or JAX. It differs from NumPy's printer where those libraries do.

A constant takes its type and device from `_one`. A check that cannot raise leaves NaN in the value
that it checked, and the last statement spreads that to every result.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gaussderiv.numeric import numpy_printer
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric import python_writer as py
from gaussderiv.numeric.functions import Program, lower_function
from gaussderiv.numeric.kernels import kernels
from gaussderiv.numeric.operations import Check, Operation, Primitive
from gaussderiv.numeric.python_writer import Text, called, listed
from gaussderiv.numeric.signature import python_name

LIBRARIES = {"torch": "torch", "jax": "jnp"}
_PRIMITIVES = {
    Primitive.CONCATENATE: "{xp}.asarray([k for block in ({all},) for k in block])",
    Primitive.COPY: "_copy({all})",
    Primitive.DELTA: "_float({first} == {last}, _one)",
    Primitive.FLOAT: "_float({all}, _one)",
    Primitive.INVERTED: "_inverted({all})",
    Primitive.MATRIX_POWER: "{xp}.linalg.matrix_power({all})",
    Primitive.RANGE: "{xp}.arange({all}, **_like(_one))",
}
_OF_ENTRIES = (
    Primitive.CAPPED_EXP, Primitive.DELTA, Primitive.DIVIDE_OR_ZERO, Primitive.GATED,
    Primitive.LOG_ABS, Primitive.LOG_SIGMOID, Primitive.ONE_FOR_ZERO, Primitive.TIMES_EXP,
)  # fmt: skip
_OF_SHAPES = (Check.ARRAY, Check.SQUARE, Check.WHOLE, Check.INSIDE, Check.INDICES, Check.REMAINING)


def _as_arrays(op: Operation, operands: Sequence[Text]) -> list[Text]:
    pairs = zip(op.operands, operands, strict=True)
    return [Text(called("_float", text, "_one")) if o.is_number else text for o, text in pairs]


def _routine(target: str, routine: ops.Routine) -> str:
    if f"_{routine.name}" in kernels(target):
        return f"_{routine.name}"
    library = LIBRARIES[target] if routine.library == "array" else routine.library
    return f"{library}.{'amax' if routine.name == 'max' else routine.name}"


def _apply(target: str, op: ops.Apply, *operands: Text) -> str:
    texts = _as_arrays(op, operands) if op.primitive in _OF_ENTRIES else operands
    if op.primitive not in _PRIMITIVES or numpy_printer.is_of_low_rank(op):
        return numpy_printer.SPELLINGS[ops.Apply](op, *texts)
    first, last = texts[0].bound(), texts[-1].bound()
    template = _PRIMITIVES[op.primitive]
    return template.format(xp=LIBRARIES[target], all=", ".join(texts), first=first, last=last)


def _may_be_large(op: Operation) -> bool:
    if isinstance(op, ops.Number):
        return abs(float(op.value or 0)) >= 2**31
    return op.is_number and isinstance(op, ops.Arithmetic)


def _arithmetic(op: ops.Arithmetic, *operands: Text) -> str:
    if not op.is_number:  # a product of sizes may be too large for the library's integers
        pairs = zip(op.operands, operands, strict=True)
        operands = tuple(
            Text(called("float", text)) if _may_be_large(o) else text for o, text in pairs
        )
    if op.operator == "subtract":
        return numpy_printer.binary(op.operator, *operands)
    return numpy_printer.SPELLINGS[ops.Arithmetic](op, *operands)


def _spellings(target: str) -> dict[type, Callable[..., str]]:
    xp, routine = LIBRARIES[target], functools.partial(_routine, target)

    def filled(op: ops.Filled, *sizes: Text) -> str:
        shape = sizes[0] if op.kind == "eye" else listed(sizes)
        return called(f"{xp}.{op.kind}", shape, "**_like(_one)")

    def call(op: ops.Call, *operands: Text) -> str:
        axis = [-1] * (op.routine.acts_on == "vector")
        return called(routine(op.routine), *_as_arrays(op, operands), *axis)

    def dot(op: ops.Dot, left: Text, right: Text) -> str:
        is_of_matrices = op.operands[0].rank - op.rank == 2
        product = f"({left.bound(py.PRODUCT)} * {right.bound(py.UNARY)})"
        return f"{product}.sum((-2, -1))" if is_of_matrices else called("_dot", left, right)

    def take(op: ops.Take, array: Text, indices: Text) -> str:
        return called("_take", array, indices + "[0]" * (op.rank < op.operands[0].rank), op.axis)

    return numpy_printer.SPELLINGS | {
        ops.Apply: functools.partial(_apply, target),
        ops.Arithmetic: _arithmetic,
        ops.Call: call,
        ops.Dot: dot,
        ops.Filled: filled,
        ops.Reduce: lambda op, array: called(
            routine(op.routine), array, op.axes if op.axes[1:] else op.axes[0]
        ) if op.routine.name != "prod" else array.bound() + ".prod(-1)" * len(op.axes),
        ops.SignAndLogDet: lambda op, source: called(
            "_slogdet" if isinstance(op.operands[0], ops.Factor) else f"{xp}.linalg.slogdet", source
        ),
        ops.Solve: lambda op, *operands: numpy_printer.SPELLINGS[ops.Solve](
            replace(op, may_overwrite=False), *operands
        ),
        ops.SumRows: lambda op, *operands: called("_sum_rows", *operands, routine(op.combine)),
        ops.Take: take,
    }  # fmt: skip


class _Writer(py.Writer):
    def __init__(self, program: Program, target: str) -> None:
        super().__init__(program, _spellings(target))
        self.program, self.checked = program, list[str]()

    def opening(self) -> list[str]:
        """A derived gradient has the argument's structure already, so it goes past the checks."""
        names = [*map(python_name, self.program.signature.arrays)]
        alike = called("_alike", *map("{0}={0}".format, names))
        known, variables = self.program.signature.known, dict(self.program.function.gradients)
        ranked = listed(f"({known[node].name}, {known[node].rank})" for node in variables)
        return [
            f"{py.tupled(['_one', *names])} = {alike}",
            *[f"_variables = {ranked}"] * bool(variables),
        ]

    def step(self, op: Operation, target: str | None) -> str:
        if isinstance(op, ops.Require) and op.check not in _OF_SHAPES:
            target = target or self.names.fresh("checked")
            self.checked.append(target)
        return super().step(op, target)

    def statements(self, op: Operation) -> list[str]:
        lines = super().statements(op)
        is_factor = isinstance(op, ops.Factor) and op.kind != "triangular"
        is_check = isinstance(op, ops.Require) and op not in self.schedule.steps
        if (is_factor or is_check) and self.schedule.home[op] is self.schedule.main:
            lines += [] if self.text[op].isidentifier() else [self.assigned(op)]
            self.checked.append(called("_witness", self.text[op]) if is_factor else self.text[op])
        return lines

    def closing(self, results: Sequence[str]) -> list[str]:
        function = self.program.function
        if not self.checked and not function.gradients:
            return super().closing(results)
        names = [r if r.isidentifier() else self.names.fresh("result") for r in results]
        lines = [f"{n} = {r}" for n, r in zip(names, results, strict=True) if n != r]
        if self.checked:
            lines.append(f"{py.tupled(names)} = {called('_spoiled', listed(names), *self.checked)}")
        if function.gradients:
            lines.append(f"{names[0]} = {self._with_gradients(names)}")
        return [*lines, *super().closing(names)]

    def _with_gradients(self, results: Sequence[str]) -> str:
        function, signature = self.program.function, self.program.signature
        variables, known = dict(function.gradients), signature.known
        others = [known[node].name for node in signature.arrays if node not in variables]
        if _is_joint(self.program):
            saved = [results[function.outputs.index(formula)] for formula in variables.values()]
            gradients = "lambda *gradients: gradients"
        else:
            saved = [known[node].name for node in signature.arrays]
            call = called(f"_{function.name}_gradients", *signature.parameters)
            gradients = (
                f"lambda {', '.join(saved)}: {call if len(variables) > 1 else listed([call])}"
            )
        return called(
            "_with_gradients", results[0], "_variables", listed(others), gradients, listed(saved)
        )


def _is_joint(program: Program) -> bool:
    """Whether the function returns the gradients anyway."""
    return all(formula in program.function.outputs for _, formula in program.function.gradients)


def definitions(program: Program, target: str) -> list[dict[str, Any]]:
    found = [py.definition(program, _Writer(program, target).lines())]
    if not _is_joint(program):
        function = program.function
        formulas = tuple(formula for _, formula in function.gradients)
        backward = replace(
            function, inputs=tuple(program.signature.inputs), outputs=formulas, gradients=(),
            meanings=(), doc=f"The backward pass of {function.name}.",
        )  # fmt: skip
        (hidden,) = definitions(lower_function(backward), target)
        found.append(hidden | {"name": f"_{function.name}_gradients"})
    return found
