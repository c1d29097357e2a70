"""Prints operations as NumPy and SciPy. Names with an underscore are those in `kernels`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gaussderiv.numeric import operations as ops
from gaussderiv.numeric import python_writer as py
from gaussderiv.numeric.arrays import SUM
from gaussderiv.numeric.functions import Program
from gaussderiv.numeric.operations import Check, Operation, Primitive
from gaussderiv.numeric.python_writer import Text, called, listed
from gaussderiv.numeric.special import label

_LIBRARIES = {"array": "np", "special": "special", "linalg": "linalg"}
_SIGNS = {
    "add": ("+", py.SUM), "subtract": ("-", py.SUM), "multiply": ("*", py.PRODUCT),
    "divide": ("/", py.PRODUCT), "power": ("**", py.POWER),
}  # fmt: skip
_PICKS = {"all": ":", "new": "None", "first": "0", "at": "{}", "before": ":{}", "from": "{}:"}
# Every other primitive is the kernel of its name, and so is every check.
_PRIMITIVES = {
    Primitive.CONCATENATE: "np.concatenate([{all}])",
    Primitive.COPY: "{first}.copy()",
    Primitive.DELTA: "np.float64(np.equal({all}))",
    Primitive.FLOAT: "np.float64({all})",
    Primitive.INVERTED: "_inverted({all}).copy()",
    Primitive.MATRIX_POWER: "np.linalg.matrix_power({all})",
    Primitive.MIN_SIZE: "_min({all})",
    Primitive.RANGE: "np.arange({all}, dtype=float)",
    Primitive.TRIANGLE: "{first}.matrix",
}
_OF_LOW_RANK = {
    Primitive.CHOLESKY_INVERSE: "_low_rank_inverse({all})",
    Primitive.LOGDET: "_low_rank_logdet({all})",
}
_WITHOUT_SHAPE = (
    Check.SEMIDEFINITE, Check.RECIPROCALS, Check.LABELS,
    Check.WHOLE, Check.INSIDE, Check.INDICES, Check.REMAINING,
)  # fmt: skip


def _routine(routine: ops.Routine) -> str:
    if routine.name == "logsumexp":  # SciPy's takes several times as long
        return "_logsumexp"
    return f"{_LIBRARIES[routine.library]}.{routine.name}"


def _quoted(subject: str) -> str:
    return f'"{py.escaped([subject])[0]}"'


def _number(op: ops.Number) -> str:
    text = "math.pi" if op.value == math.pi else str(op.value).replace("/", " / ")
    return Text(text, py.PRODUCT if "/" in text else py.UNARY if text[0] == "-" else py.ATOM)


def _filled(op: ops.Filled, *sizes: Text) -> str:
    return called(f"np.{op.kind}", sizes[0] if len(sizes) == 1 else called("", *sizes))


def _index(op: ops.Index, array: Text, *places: Text) -> str:
    return array.bound() + listed(["...", *(_PICKS[pick] for pick in op.picks)]).format(*places)


def _take(op: ops.Take, array: Text, indices: Text) -> str:
    is_single = op.rank < op.operands[0].rank
    return called(f"{array.bound()}.take", indices + "[0]" * is_single, op.axis)


def _is_of_given_rows(op: Operation) -> bool:
    """Whether it takes vectors or pairs, one of which may be laid out as the caller had it."""
    sources = [o.operands[0] if isinstance(o, ops.Each) else o for o in op.operands]
    are_vectors = op.rank == 1 and all(source.sizes == op.sizes for source in sources)
    are_pairs = op.depth > 1 and not any(source.is_number for source in sources)
    return (are_vectors or are_pairs) and any(isinstance(source, ops.View) for source in sources)


def _arithmetic(op: ops.Arithmetic, *operands: Text) -> str:
    if op.operator == "negate":
        return Text(f"-{operands[0].bound(py.PRODUCT)}", py.PRODUCT)
    if op.operator == "log":
        return called("math.log", *operands)
    if op.operator == "subtract" and _is_of_given_rows(op):
        return called("_minus", *operands)
    return binary(op.operator, *operands)


def binary(operator: str, left: Text, right: Text) -> Text:
    sign, level = _SIGNS[operator]
    return Text(f"{left.bound(level + (level == py.POWER))} {sign} {right.bound(level + 1)}", level)


def _call(op: ops.Call, *operands: Text) -> str:
    axis = ["axis=-1"] if op.routine.acts_on == "vector" else []
    return called(_routine(op.routine), *operands, *axis)


def _reduce(op: ops.Reduce, array: Text) -> str:
    axes = op.axes if op.axes[1:] else op.axes[0]
    if op.routine == SUM and axes == -2:  # BLAS adds up rows faster
        return called("_total", array)
    if op.routine.library == "array" and hasattr(np.ndarray, op.routine.name):  # a quicker call
        return called(f"{array.bound()}.{op.routine.name}", axes)
    return called(_routine(op.routine), array, f"axis={axes}")


def is_of_low_rank(op: Operation) -> bool:
    return isinstance(op.operands[0], ops.Factor) and op.operands[0].kind == "low_rank"


def _apply(op: ops.Apply, *operands: Text) -> str:
    table = _OF_LOW_RANK if is_of_low_rank(op) else _PRIMITIVES
    template = table.get(op.primitive, f"_{op.primitive.name.lower()}({{all}})")
    return template.format(first=operands[0].bound(), all=", ".join(operands))


def _dot(op: ops.Dot, left: Text, right: Text) -> str:
    if op.rank:
        return called("np.einsum", '"...ij,...ij->...i"', left, right)
    return called("_inner" if op.operands[0].rank == 2 else "_dot", left, right)


def _assemble(op: ops.Assemble, *cells: Text) -> str:
    rows = (cells[k : k + op.blocks_in_row] for k in range(0, len(cells), op.blocks_in_row))
    return called("_assemble", listed(map(listed, rows)))


def _factor(op: ops.Factor, *operands: Text) -> str:
    if op.kind == "triangular":
        return called("_Triangle", *operands)
    return called(
        f"_{op.kind}" + "_around" * (len(operands) > 2), *operands, _quoted(label(op.matrix))
    )


def _solve(op: ops.Solve, factor: Text, right: Text) -> str:
    source = op.operands[0]
    is_lu = isinstance(source, ops.Factor) and source.kind == "lu"
    kernel = "_solve" if is_lu else "_whiten_low_rank" if is_of_low_rank(op) else "_solve_lower"
    is_triangle = kernel == "_solve_lower"
    flags = ["transposed=True"] * op.transposed + ["reuse=True"] * op.may_overwrite * is_triangle
    if op.rank == 2:
        return called(kernel, factor, right, *flags)
    if op.depth > source.depth:  # the members are the columns
        return called(kernel, factor, f"{right.bound()}.mT", *flags) + ".mT"
    if not is_triangle:
        return called(kernel, factor, f"{right.bound()}[..., :, None]", *flags) + "[..., 0]"
    return called("_whiten", factor, right, *flags)


def _map_rows(op: ops.MapRows, body: str, width: Text, batch: Text, *arrays: Text) -> str:
    ranked = [f"({text}, {o.rank})" for text, o in zip(arrays, op.operands[2:], strict=True)]
    count, ranks = len(op.body.parameters), [result.rank for result in op.body.results]
    rows, shared = listed(ranked[:count]), listed(ranked[count:])
    return called("_map_rows", body, rows, shared, batch, ranks, width)


def _sum_rows(op: ops.SumRows, *operands: str) -> str:
    combine = [] if op.combine.name == "add" else [_routine(op.combine)]
    return called("_sum_rows", *operands, *combine)


def _scan(op: ops.Scan, body: str, batch: Text, *arrays: Text) -> str:
    ranked = [f"({text}, {o.rank})" for text, o in zip(arrays, op.operands[1:], strict=True)]
    ranks = [result.rank for result in op.body.results[op.carried :][: op.kept]]
    states, sequences = listed(ranked[: op.carried]), listed(ranked[op.carried :])
    return called("_scan", body, batch, states, sequences, ranks, *["backward=True"] * op.backward)


def _require(op: ops.Require, value: Text, *rest: str) -> str:
    if op.check not in _WITHOUT_SHAPE:
        rest = (f"({rest[0]},)" if len(rest) == 1 else called("", *rest),)
    return called(f"_{op.check.name.lower()}", value, _quoted(op.subject), *rest)


def _batch(op: ops.Batch, *names: Text) -> str:
    leading = [f"[:{-array.rank}]" if array.rank else "" for array in op.operands]
    return called("_batch", *map("{0}={0}.shape{1}".format, names, leading))


SPELLINGS: dict[type, Callable[..., str]] = {
    ops.Variable: lambda op: op.name,
    ops.Transposed: lambda op, matrix: f"{matrix.bound()}.mT",
    ops.Diagonal: lambda op, matrix: f"{matrix.bound()}.diagonal(0, -2, -1)",
    ops.Reshaped: lambda op, *operands: called("_unvec" if op.rank == 2 else "_vec", *operands),
    ops.Each: lambda op, value: called("_each", value, op.rank, *[op.count] * (op.count > 1)),
    ops.Stacked: lambda op, value: value,
    ops.Unstacked: lambda op, value: value,
    ops.Matched: lambda op, value: called("_matched", value, op.rank, op.depth - op.level),
    ops.Index: _index,
    ops.Take: _take,
    ops.Number: _number,
    ops.Filled: _filled,
    ops.Arithmetic: _arithmetic,
    ops.Tiled: lambda op, thin, ones: Text(f"{thin.bound()} * {ones}", py.PRODUCT),
    ops.Call: _call,
    ops.Reduce: _reduce,
    ops.Apply: _apply,
    ops.Product: lambda op, a, b: called(
        "_matmul" if op.operands[1].rank == 2 else "_matvec", a, b
    ),
    ops.Dot: _dot,
    ops.Assemble: _assemble,
    ops.Factor: _factor,
    ops.Solve: _solve,
    ops.SignAndLogDet: lambda op, source: called(
        "_slogdet" if isinstance(op.operands[0], ops.Factor) else "np.linalg.slogdet", source
    ),
    ops.Part: lambda op, results: f"{results}[{op.position}]",
    ops.MapRows: _map_rows,
    ops.Scan: _scan,
    ops.SumRows: _sum_rows,
    ops.StackRows: lambda op, *operands: called("_stack_rows", *operands, op.body.results[0].rank),
    ops.Require: _require,
    ops.Length: lambda op, a: f"len({a})" if op.operands[0].is_number else f"{a}.shape[{op.axis}]",
    ops.Batch: _batch,
}


def definitions(program: Program) -> list[dict[str, Any]]:
    return [py.definition(program, py.Writer(program, SPELLINGS).lines())]
