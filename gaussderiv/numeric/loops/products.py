"""Sums of products."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace

from gaussderiv.numeric import numpy_printer
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.loops.entries import Rule, along, kron, mapped
from gaussderiv.numeric.loops.nests import ONE, Nests, Place, Value, broadcast, lazy
from gaussderiv.numeric.operations import Primitive


def aligned(first: Value, second: Value, rank: int) -> tuple[Value, Value]:
    """Both with all member axes, given that each has `rank` ordinary ones."""
    axes = max(len(first.lengths), len(second.lengths))
    left, right = (
        v.with_axes(len(v.lengths) - rank, axes - len(v.lengths)) for v in (first, second)
    )
    return left, right


def column(vector: Value) -> Value:
    return vector.with_axes(len(vector.lengths), 1)


def uncolumn(matrix: Value) -> Value:
    return matrix.viewed(matrix.lengths[:-1], lambda place: [*place, "0"])


def _by_tiles(nests: Nests, lengths: Sequence[str], left: Value, right: Value) -> Value:
    """Six rows by eight columns at a time, in registers. At the edge, the last row repeats.

    A masked store is slow on many processors, so all eight are stored. Those past a row's end
    land on entries that are written later, or on the spare ones.
    """
    *front, height, width = lengths
    result = nests.empty(lengths, "product")
    nests.empty(["7"], "spare")
    nests.count(*result.lengths, left.lengths[-1])
    right = right if right.offset else nests.copy(right, "rows")
    assert right.offset
    assert result.offset
    with (
        nests.nest(front) as p,
        nests.loop(f"({width} - 1) // 8 * 8", "-1", "-8") as j,
        nests.loop("0", height, "6") as i,
    ):
        rows, rest = {f"_total_{r}": f"_row_{r}" for r in range(6)}, f"{width} - {j}"
        for r, (total, row) in enumerate(rows.items()):
            nests.line(f"{total}, {row} = _eight_zeros(), _min({i} + {r}, {height} - 1)")
        with nests.loop(left.lengths[-1]) as k:
            nests.line(f"_eight = _load_eight(_work, {right.offset([*p, k, j])}, {rest})")
            for total, row in rows.items():
                factor = left.at([*p, f"({row} + 0)", k])
                nests.line(f"{total} = _eight_added({total}, {factor}, _eight)")
        for total, row in rows.items():
            nests.line(f"_store_eight({total}, _work, {result.offset([*p, row, j])}, 8)")
    return result


def _over_lanes(
    nests: Nests, result: Value, left: Value, right: Value, is_symmetric: bool
) -> Value:
    """Two rows by two columns in one pass over the data, which halves the reading."""
    *front, height, width = result.lengths
    nests.count(*result.lengths)
    with (
        nests.nest(front) as p,
        nests.loop("0", height, "2") as i,
        nests.loop("0", f"{i} + 1" if is_symmetric else width, "2") as j,
    ):
        nests.line(f"_row, _col = _min({i} + 1, {height} - 1), _min({j} + 1, {width} - 1)")
        places = itertools.product((i, "_row"), (j, "_col"))
        cells = {f"_sum_{k}": place for k, place in enumerate(places)}
        nests.line(f"{' = '.join(cells)} = 0.0")
        with nests.loop(left.lengths[-1]) as k:
            for total, (row, col) in cells.items():
                factors = f"{left.at([*p, row, k])}, {right.at([*p, k, col])}"
                nests.line(f"{total} = _added_in_any_order({total}, {factors})")
        for total, place in cells.items():
            mirrors = [place, *[place[::-1]] * is_symmetric]
            nests.line(" = ".join([*[result.at([*p, *each]) for each in mirrors], total]))
    return replace(result, is_symmetric=is_symmetric)


def product(nests: Nests, left: Value, right: Value, is_symmetric: bool = False) -> Value:
    left, right = aligned(nests.stored(left), nests.stored(right), 2)
    front, inner = broadcast(left.lengths[:-2], right.lengths[:-2]), left.lengths[-1:]

    def step(total: str, p: Place, k: Place) -> str:
        factors = left.at([*p[:-1], *k]), right.at([*p[:-2], *k, p[-1]])
        return f"{nests.adder(inner)}({total}, {factors[0]}, {factors[1]})"

    lengths = [*front, left.lengths[-2], right.lengths[-1]]
    if ONE in lengths[-2:] or not nests.lanes.keys().isdisjoint(lengths):
        return nests.reduced(lengths, inner, "0.0", step, "product")
    if inner[0] in nests.lanes:
        return _over_lanes(nests, nests.empty(lengths, "product"), left, right, is_symmetric)
    return _by_tiles(nests, lengths, left, right)


def _product(nests: Nests, op: ops.Product, left: Value, right: Value) -> Value:
    if op.operands[0].rank == 1:  # each member's vector times a shared matrix
        left, right = right.transposed, left
    return (
        product(nests, left, right, op.is_symmetric)
        if op.rank == 2
        else uncolumn(product(nests, left, column(right)))
    )


def gram(nests: Nests, matrix: Value) -> Value:
    """Each entry below the diagonal is computed, and copied to its mirror image."""
    matrix = nests.stored(matrix)
    *front, inner, size = matrix.lengths
    result = nests.empty([*front, size, size], "gram")
    nests.count(*front, size, size, inner)
    with nests.outside(front) as (start, lanes), nests.loop(size) as i, nests.loop(f"{i} + 1") as j:

        def step(total: str, p: Place, k: Place) -> str:
            factors = ", ".join(matrix.at([*p, *k, col]) for col in (i, j))
            return f"{nests.adder([inner])}({total}, {factors})"

        def entry(p: Place) -> str:
            return result.at([*p, i, j])

        nests.accumulate(start, lanes, entry, lambda _: "0.0", [[inner]], step)
        nests.each(start, lanes, lambda p: f"{result.at([*p, j, i])} = {entry(p)}")
    return result


def dot(nests: Nests, left: Value, right: Value, axes: int = 1) -> Value:
    if left is right or left.lengths != right.lengths:
        left, right = (
            [nests.stored(left)] * 2 if left is right else map(nests.stored, (left, right))
        )
    lengths = broadcast(left.lengths, right.lengths)
    over = lengths[-axes:]

    def step(total: str, p: Place, k: Place) -> str:
        return f"{nests.adder(over)}({total}, {left.at([*p, *k])}, {right.at([*p, *k])})"

    return nests.reduced(lengths[:-axes], over, "0.0", step, "dot")


def _norm(nests: Nests, vector: Value) -> Value:
    """Scaled by the largest entry, so that no square is out of range."""
    vector = nests.stored(vector)
    top = along(nests, "max", mapped(nests, "np.abs({})".format, vector), [-1])
    nests.require(top.lengths, lambda place: f"math.isfinite({top.at(place)})")
    scale = mapped(nests, "_scalar_one_for_zero({})".format, column(top))
    scaled = mapped(nests, functools.partial(numpy_printer.binary, "divide"), vector, scale)
    return mapped(nests, "({} * np.sqrt({}))".format, top, dot(nests, scaled, scaled))


def _differences(nests: Nests, left: Value, right: Value, *scales: Value) -> list[Value]:
    """left − right, times each of the scales, and then as it is."""
    minus, times = (functools.partial(numpy_printer.binary, o) for o in ("subtract", "multiply"))
    difference = mapped(nests, minus, left, right)
    return [*[mapped(nests, times, scale, difference) for scale in scales], difference, difference]


def _squared_distance(nests: Nests, *operands: Value) -> Value:
    first, second, *_ = _differences(nests, *operands)
    return dot(nests, first, lazy(second.lengths, second.at))


def _others(sign: str, neutral: str, nests: Nests, vector: Value) -> Value:
    vector = nests.stored(vector)

    def step(total: str, p: Place, k: Place) -> str:
        return f"({total} {sign} ({neutral} if {k[0]} == {p[-1]} else {vector.at([*p[:-1], *k])}))"

    return nests.reduced(vector.lengths, vector.lengths[-1:], neutral, step, "others")


PRIMITIVES: dict[Primitive, Rule] = {
    Primitive.DISTANCE: lambda nests, *operands: _norm(nests, _differences(nests, *operands)[0]),
    Primitive.GRAM: gram,
    Primitive.KRON_TIMES: lambda nests, *m: product(nests, kron(nests, *m[:2]), m[2]),
    Primitive.NORM: _norm,
    Primitive.OTHER_PRODUCTS: functools.partial(_others, "*", "1.0"),
    Primitive.OTHER_SUMS: functools.partial(_others, "+", "0.0"),
    Primitive.SQUARED_DISTANCE: _squared_distance,
    Primitive.THREE_PRODUCT: lambda nests, *m: product(nests, m[0], product(nests, *m[1:])),
}
RULES: dict[type, Rule] = {
    ops.Dot: lambda nests, op, left, right: dot(nests, left, right, op.operands[0].rank - op.rank),
    ops.Product: _product,
}
