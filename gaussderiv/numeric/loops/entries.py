"""Views, rearrangements and functions of each entry. Most only say how to write an entry."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

from gaussderiv.numeric import numpy_printer
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.loops.nests import (
    ONE,
    Nests,
    Place,
    Unsupported,
    Value,
    broadcast,
    costly,
    edges,
    lazy,
    times,
)
from gaussderiv.numeric.operations import Primitive
from gaussderiv.numeric.python_writer import ATOM, POWER, PRODUCT, Text

Rule = Callable[..., Value]
_NUMPYS = """
    abs sign sqrt exp expm1 log log1p sin cos tan sinh cosh tanh maximum minimum logaddexp
""".split()  # noqa: SIM905
_FUNCTIONS = {name: f"np.{name}" for name in _NUMPYS} | {
    **{name: f"math.{name}" for name in ("asin", "acos", "atan", "atan2", "erf", "gamma")},
    **{name: f"_scalar_{name}" for name in ("digamma", "expit", "heaviside", "ndtr")},
    "gammaln": "math.lgamma",
}
_OF_ENTRIES = {
    Primitive.CAPPED_EXP: "np.exp(np.minimum({0}, 709.0))",
    Primitive.COPY: "{0}",
    Primitive.DELTA: "np.float64({0} == {1})",
    Primitive.DIVIDE_OR_ZERO: "({0} / _scalar_one_for_zero({1}))",
    Primitive.FLOAT: "np.float64({0})",
    Primitive.GATED: "_scalar_gated({0}, {1})",
    Primitive.LOG_ABS: "np.log(np.abs({0}))",
    Primitive.LOG_SIGMOID: "(-np.logaddexp(0.0, -{0}))",
    Primitive.MIN_SIZE: "_min({0}, {1})",
    Primitive.ONE_FOR_ZERO: "_scalar_one_for_zero({0})",
    Primitive.TIMES_EXP: "_scalar_times_exp({0}, {1})",
    Primitive.TRIANGLE_SIZE: "({0} * ({0} + 1) // 2)",
}


def mapped(nests: Nests, spell: Callable[..., str], *operands: Value) -> Value:
    """An operand that is broadcast is computed once. A plain number has only the batch axis."""
    axes = max(len(value.lengths) for value in operands)
    values = [value.with_axes(1, axes - len(value.lengths)) for value in operands]
    lengths = broadcast(*[value.lengths for value in values])
    values = [value if value.lengths == lengths else nests.stored(value) for value in values]
    result = lazy(lengths, lambda place: spell(*[value.at(place) for value in values]))
    matrices = [value for value in values if value.lengths[-2:] != (ONE, ONE)]
    return replace(result, is_symmetric=bool(matrices) and all(m.is_symmetric for m in matrices))


def _arithmetic(nests: Nests, op: ops.Arithmetic, *operands: Value) -> Value:
    def spell(*texts: Text) -> str:
        if op.operator == "power":  # or a whole number's negative power would be 0
            return Text(f"np.float64({texts[0]}) ** {texts[1].bound(ATOM)}", POWER)
        if op.operator == "subtract":
            return numpy_printer.binary(op.operator, *texts)
        return numpy_printer.SPELLINGS[ops.Arithmetic](op, *texts)

    return mapped(nests, spell, *operands)


def _call(nests: Nests, op: ops.Call, first: Value, *rest: Value) -> Value:
    name = op.routine.name
    if name in ("tril", "triu"):
        sign = ">=" if name == "tril" else "<="
        return lazy(first.lengths, lambda p: f"({first.at(p)} if {p[-2]} {sign} {p[-1]} else 0.0)")
    if name == "argsort":
        places = nests.array(first.lengths, "places", is_whole=True)
        with nests.nest(first.lengths) as place:
            nests.line(f"{places.at(['0', first.at(place)])} = {place[-1]}")
        return places
    if name in ("softmax", "log_softmax"):
        shifted = nests.stored(_below_top(nests, nests.stored(first), [-1])[0], "shifted")
        powers = nests.stored(mapped(nests, "_exp_up_to_one({})".format, shifted), "powers")
        total = along(nests, "sum", powers, [-1]).with_axes(len(first.lengths) - 1, 1)
        if name == "softmax":
            return mapped(nests, "({} / {})".format, powers, total)
        return mapped(nests, "({} - {})".format, shifted, mapped(nests, "np.log({})".format, total))
    if name not in _FUNCTIONS:
        raise Unsupported(name)
    if name in ("gamma", "gammaln"):  # at their poles, the libraries differ
        first = nests.stored(first)
        nests.require(first.lengths, lambda place: f"{first.at(place)} > 0")

    def spell(*texts: Text) -> str:
        return f"{_FUNCTIONS[name]}({', '.join(texts)})"

    return mapped(nests, spell, first, *rest)


def _below_top(nests: Nests, value: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    top = spread = along(nests, "max", value, axes)
    nests.require(top.lengths, lambda place: f"math.isfinite({top.at(place)})")
    for axis in sorted(axes):
        spread = spread.with_axes(len(value.lengths) + axis, 1)
    return mapped(nests, functools.partial(numpy_printer.binary, "subtract"), value, spread), top


def along(nests: Nests, name: str, value: Value, axes: Sequence[int]) -> Value:
    """A reduction over axes that are counted from the end."""
    if name == "logsumexp":
        shifted, top = _below_top(nests, nests.stored(value), axes)
        total = along(
            nests, "sum", nests.stored(mapped(nests, "_exp_up_to_one({})".format, shifted)), axes
        )
        return mapped(nests, "(np.log({}) + {})".format, total, top)
    count = len(value.lengths)
    kept = [axis for axis in range(count) if axis - count not in axes]
    over = [value.lengths[axis] for axis in axes]
    steps = {
        "sum": ("0.0", nests.adder(over) + "({0}, {1}, 1.0)"),
        "prod": ("1.0", "{0} * ({1})"),
        "max": ("-np.inf", "np.maximum({0}, {1})"),
    }
    if name not in steps:
        raise Unsupported(name)

    def step(total: str, place: Place, inner: Place) -> str:
        pairs = sorted(
            zip([*kept, *[count + axis for axis in axes]], [*place, *inner], strict=True)
        )
        return steps[name][1].format(total, value.at([letter for _, letter in pairs]))

    return nests.reduced([value.lengths[axis] for axis in kept], over, steps[name][0], step, name)


def _index(nests: Nests, op: ops.Index, array: Value, *numbers: Value) -> Value:
    taken = len([pick for pick in op.picks if pick != "new"])
    front, given = len(array.lengths) - taken, iter(numbers)
    lengths, old = list(array.lengths[:front]), iter(array.lengths[front:])
    sources: list[tuple[int | None, str]] = []  # for each old axis: the new one, and an offset
    is_sliced = False
    for pick in op.picks:
        length = ONE if pick == "new" else next(old)
        number = next(given) if pick in ("at", "before", "from") else None
        if number and number.lengths != (ONE,):  # a block of rows, which knows its start
            length, is_sliced = number.lengths[0], True
            sources.append((len(lengths), number.at(["0"])))
        elif pick in ("at", "first"):
            sources.append((None, number.text if number else "0"))
            continue
        elif pick != "new":
            offset = number.text.bound(PRODUCT) if number else ""
            sources.append((len(lengths), offset * (pick == "from")))
            length = {"before": offset, "from": f"({length} - {offset})"}.get(pick, length)
        lengths.append(length)

    def source(place: Place) -> Place:
        parts = [[offset, "" if axis is None else place[axis]] for axis, offset in sources]
        return [*place[:front], *[" + ".join(filter(None, part)) for part in parts]]

    view = array.viewed(lengths, source)
    return costly(view) if is_sliced else view


def _take(nests: Nests, op: ops.Take, array: Value, indices: Value) -> Value:
    axis, array = len(array.lengths) + op.axis, nests.stored(array)
    is_single = op.rank < op.operands[0].rank
    lengths = [
        *array.lengths[:axis],
        *indices.lengths[1:] * (not is_single),
        *array.lengths[axis + 1 :],
    ]

    def source(p: Place) -> Place:
        chosen = indices.at(["0", "0" if is_single else p[axis]])
        return [*p[:axis], chosen, *p[axis + (not is_single) :]]

    return array.viewed(lengths, source)


def _matched(nests: Nests, op: ops.Matched, value: Value) -> Value:
    own, lengths = op.depth + 1, list(value.lengths)
    lengths[op.level] = lengths.pop(own)
    return value.viewed(lengths, lambda p: [*p[:own], p[op.level], *p[own:]])


def _reshaped(nests: Nests, op: ops.Reshaped, value: Value, *sizes: Value) -> Value:
    if sizes:
        rows, cols = (size.text.bound(ATOM) for size in sizes)
        lengths = [*value.lengths[:-1], rows, cols]
        return value.viewed(lengths, lambda p: [*p[:-2], f"({p[-1]}) * {rows} + {p[-2]}"])
    *front, rows, cols = value.lengths
    return value.viewed(
        [*front, f"({times(rows, cols)})"],
        lambda p: [*p[:-1], f"({p[-1]}) % ({rows})", f"({p[-1]}) // ({rows})"],
    )


def _filled(nests: Nests, op: ops.Filled, *sizes: Value) -> Value:
    lengths = [size.text.bound(ATOM) for size in sizes]
    if op.kind == "eye":
        return identity(*lengths)
    return Value((ONE, *lengths), lambda _: "1.0" if op.kind == "ones" else "0.0")


def identity(size: str) -> Value:
    return Value((ONE, size, size), lambda place: f"np.float64({place[1]} == {place[2]})")


def _assemble(nests: Nests, op: ops.Assemble, *cells: Value) -> Value:
    width = op.blocks_in_row
    rows = edges(cell.lengths[-2] for cell in cells[::width])
    cols = edges(cell.lengths[-1] for cell in cells[:width])
    front = broadcast(*[cell.lengths[:-2] for cell in cells])
    whole = nests.empty([*front, rows[-1], cols[-1]], "blocks")
    for k, cell in enumerate(cells):
        with nests.nest([*front, *cell.lengths[-2:]]) as p:
            moved = [*p[:-2], f"{rows[k // width]} + {p[-2]}", f"{cols[k % width]} + {p[-1]}"]
            nests.line(f"{whole.at(moved)} = {cell.at(p)}")
    return whole


def _concatenate(nests: Nests, *lists: Value) -> Value:
    starts = edges(indices.lengths[1] for indices in lists)
    whole = nests.array([ONE, starts[-1]], "order", is_whole=True)
    for start, indices in zip(starts, lists, strict=False):
        with nests.nest(indices.lengths) as place:
            nests.line(f"{whole.at(['0', f'{start} + {place[1]}'])} = {indices.at(place)}")
    return whole


def plus_diagonal(nests: Nests, matrix: Value, diagonal: Value) -> Value:
    diagonal = nests.stored(diagonal)
    lengths = (*broadcast(matrix.lengths[:-2], diagonal.lengths[:-1]), *matrix.lengths[-2:])
    return lazy(
        lengths,
        lambda p: f"({matrix.at(p)} + ({diagonal.at(p[:-1])} if {p[-2]} == {p[-1]} else 0.0))",
    )


def _diag(nests: Nests, vector: Value) -> Value:
    zeros = Value((*vector.lengths, vector.lengths[-1]), lambda _: "0.0")
    return plus_diagonal(nests, zeros, vector)


def kron(nests: Nests, left: Value, right: Value) -> Value:
    left, right = nests.stored(left), nests.stored(right)
    front, sizes = broadcast(left.lengths[:-2], right.lengths[:-2]), right.lengths[-2:]

    def part(value: Value, place: Place, sign: str) -> str:
        inner = [f"({k}) {sign} ({size})" for k, size in zip(place[-2:], sizes, strict=True)]
        return value.at([*place[:-2], *inner]).bound(ATOM)

    products = [times(*pair) for pair in zip(left.lengths[-2:], sizes, strict=True)]
    return lazy([*front, *products], lambda p: f"({part(left, p, '//')} * {part(right, p, '%')})")


def _selection(kernel: str) -> Rule:
    def rule(nests: Nests, *sizes: Value) -> Value:
        texts = [size.text.bound(ATOM) for size in sizes]
        count = times(texts[0], texts[-1])
        return Value((ONE, count), lambda place: f"{kernel}({place[1]}, {', '.join(texts)})")

    return rule


def _added_at(nests: Nests, array: Value, places: Value, axis: Value, count: Value) -> Value:
    k, lengths = len(array.lengths) + int(axis.text), list(array.lengths)
    lengths[k] = count.text.bound(ATOM)
    totals = nests.copy(Value(tuple(lengths), lambda _: "0.0"), "moved")
    with nests.nest(array.lengths) as p:
        place = places.at([*["0"] * (len(places.lengths) - 1), p[k]])
        nests.line(f"{totals.at([*p[:k], place, *p[k + 1 :]])} += {array.at(p)}")
    return totals


def _symmetrized(nests: Nests, matrix: Value) -> Value:
    if matrix.is_symmetric:
        return matrix
    *front, size, _ = matrix.lengths
    mean = replace(nests.empty(matrix.lengths, "symmetric"), is_symmetric=True)
    nests.count(size)

    def both(p: Place) -> str:
        low, high = [*p, i, j], [*p, j, i]
        total = f"{matrix.at(low).bound()} + {matrix.at(high).bound()}"
        return f"{mean.at(low)} = {mean.at(high)} = ({total}) * 0.5"

    with nests.outside(front) as (start, lanes), nests.loop(size) as i, nests.loop(f"{i} + 1") as j:
        nests.each(start, lanes, both)
    return mean


def _of_entries(template: str) -> Rule:
    return lambda nests, *values: mapped(
        nests, lambda *texts: template.format(*[text.bound(ATOM) for text in texts]), *values
    )


PRIMITIVES: dict[Primitive, Rule] = {
    **{primitive: _of_entries(template) for primitive, template in _OF_ENTRIES.items()},
    Primitive.ADDED_AT: _added_at,
    Primitive.COMMUTATION: _selection("_commutation_source"),
    Primitive.CONCATENATE: _concatenate,
    Primitive.DIAG: _diag,
    Primitive.DUPLICATION: _selection("_duplication_source"),
    Primitive.KRON: kron,
    Primitive.PLUS_DIAG: plus_diagonal,
    Primitive.RANGE: lambda _, size: Value(
        (ONE, size.text.bound(ATOM)), lambda place: f"np.float64({place[1]})"
    ),
    Primitive.SPREAD: lambda _, value, batch, rank: value.viewed(
        (*batch.lengths, *value.lengths[1:]), lambda place: place
    ),
    Primitive.SYMMETRIZED: _symmetrized,
}
RULES: dict[type, Rule] = {
    ops.Arithmetic: _arithmetic,
    ops.Assemble: _assemble,
    ops.Call: _call,
    ops.Diagonal: lambda _, op, matrix: matrix.viewed(matrix.lengths[:-1], lambda p: [*p, p[-1]]),
    ops.Each: lambda _, op, value: value.with_axes(len(value.lengths) - op.rank, op.count),
    ops.Filled: _filled,
    ops.Index: _index,
    ops.Matched: _matched,
    ops.Reduce: lambda nests, op, value: along(nests, op.routine.name, value, op.axes),
    ops.Reshaped: _reshaped,
    ops.Stacked: lambda _, op, value: value,
    ops.Take: _take,
    ops.Tiled: lambda nests, op, thin, ones: mapped(nests, lambda text, _: text, thin, ones),
    ops.Transposed: lambda _, op, matrix: matrix.transposed,
    ops.Unstacked: lambda _, op, value: value,
}
