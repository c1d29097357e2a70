"""Factorisations, solves and determinants."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.loops.entries import along, identity, mapped, plus_diagonal
from gaussderiv.numeric.loops.nests import ONE, Nests, Place, Value, broadcast
from gaussderiv.numeric.loops.products import aligned, column, dot, gram, product, uncolumn
from gaussderiv.numeric.operations import Primitive


@dataclass(frozen=True)
class Triangle:
    entries: Value  # only those on and below the diagonal are set
    reciprocals: Value  # of the diagonal

    @property
    def matrix(self) -> Value:
        entries = self.entries
        return Value(entries.lengths, lambda p: f"({entries.at(p)} if {p[-2]} >= {p[-1]} else 0.0)")


@dataclass(frozen=True)
class Pivoted:
    """The rows `order` of the matrix are lower · upperᵀ."""

    lower: Triangle
    upper: Triangle
    order: Value
    sign_and_logdet: tuple[Value, Value]


def _diagonal(matrix: Value) -> Value:
    return matrix.viewed(matrix.lengths[:-1], lambda place: [*place, place[-1]])


def cholesky(nests: Nests, matrix: Value) -> Triangle:
    """Row by row. A matrix that is not definite leaves NaN or infinity in the reciprocals."""
    *front, size, _ = matrix.lengths
    lower, inverse = nests.empty(matrix.lengths, "lower"), nests.empty([*front, size], "pivots")
    nests.count(*front, size, size, size)
    with nests.outside(front) as (start, lanes), nests.loop(size) as i:

        def entry(j: str, finish: Callable[[str, Place], str]) -> None:
            def step(total: str, p: Place, k: Place) -> str:
                return f"_added({total}, -{lower.at([*p, i, *k])}, {lower.at([*p, j, *k])})"

            nests.accumulate(
                start, lanes, lambda p: lower.at([*p, i, j]), lambda p: matrix.at([*p, i, j]),
                [["0", j]], step, finish,
            )  # fmt: skip

        with nests.loop("0", i) as j:
            entry(j, lambda total, p: f"{total} * {inverse.at([*p, j])}")
        entry(i, lambda total, _: f"np.sqrt({total})")
        nests.each(start, lanes, lambda p: f"{inverse.at([*p, i])} = 1 / {lower.at([*p, i, i])}")
    return Triangle(lower, inverse)


def substituted(nests: Nests, lower: Triangle, right: Value, transposed: bool = False) -> Value:
    """inv(L) B or inv(L)ᵀ B."""
    entries, right = aligned(lower.entries, right, 2)
    reciprocals = aligned(column(lower.reciprocals), right, 2)[0]
    front, (size, count) = broadcast(entries.lengths[:-2], right.lengths[:-2]), right.lengths[-2:]
    right = right if right.lengths[:-2] == front else nests.stored(right)
    result = nests.empty([*front, size, count], "solved")
    entries = entries.transposed if transposed else entries
    nests.count(*front, size, size, count)
    rows = (f"{size} - 1", "-1", "-1") if transposed else ("0", size)
    if count != ONE and nests.lanes.keys().isdisjoint(result.lengths):
        nests.assign(result, right)
        assert result.offset
        with nests.nest(front) as at, nests.loop("0", count, "8") as j, nests.loop(*rows) as i:
            own, rest = result.offset([*at, i, j]), f"{count} - {j}"
            nests.line(f"_totals = _load_eight(_work, {own}, {rest})")
            with nests.loop(*([f"{i} + 1", size] if transposed else ["0", i])) as k:
                known = f"_load_eight(_work, {result.offset([*at, k, j])}, {rest})"
                factor = entries.at([*at, i, k]).bound()
                nests.line(f"_totals = _eight_added(_totals, -{factor}, {known})")
            scaled = f"_eight_added(_eight_zeros(), {reciprocals.at([*at, i, j])}, _totals)"
            nests.line(f"_store_eight({scaled}, _work, {own}, {rest})")
        return result
    with nests.loop(*rows) as i, nests.outside([*front, count]) as (start, lanes):

        def row(value: Value, p: Place, k: str = i) -> str:
            return value.at([*p[:-1], k, p[-1]])

        def step(total: str, p: Place, k: Place) -> str:
            return f"_added({total}, -{entries.at([*p[:-1], i, *k]).bound()}, {row(result, p, *k)})"

        nests.accumulate(
            start, lanes, lambda p: row(result, p), lambda p: row(right, p),
            [[f"{i} + 1", size] if transposed else ["0", i]],
            step, lambda total, p: f"{total} * {row(reciprocals, p)}",
        )  # fmt: skip
    return result


def _regular_cholesky(nests: Nests, matrix: Value) -> Triangle:
    """With all signs against it, a solve bounds the inverse of the factor, scaled to unit rows."""
    matrix = nests.stored(matrix)
    factor = cholesky(nests, matrix)
    against = Value(matrix.lengths, lambda place: f"(-np.abs({factor.entries.at(place)}))")
    scales = column(mapped(nests, "np.sqrt({})".format, _diagonal(matrix)))
    bound = substituted(nests, Triangle(against, factor.reciprocals), scales)
    nests.require(bound.lengths, lambda place: f"{bound.at(place)} < _SAFE_GROWTH")
    return factor


def _triangle(nests: Nests, matrix: Value) -> Triangle:
    matrix = nests.stored(matrix)
    reciprocals = mapped(nests, lambda pivot: f"(1 / {pivot.bound()})", _diagonal(matrix))
    return Triangle(matrix, nests.stored(reciprocals, "pivots"))


def _pivoted(nests: Nests, matrix: Value) -> Pivoted:
    """Each matrix has its own pivots, so the lanes go one by one."""
    *front, size, _ = matrix.lengths
    both, order = nests.empty(matrix.lengths, "lu"), nests.array([*front, size], "order", True)
    sign, logdet = nests.empty(front, "sign"), nests.empty(front, "logdet")
    work, places = nests.fresh("work"), nests.fresh("places")
    nests.preamble.append(
        f"{work}, {places} = np.empty(({size}, {size} + 2)), np.empty({size}, np.intp)"
    )
    nests.count(*front, size, size, size)
    with nests.nest(front) as p:
        with nests.nest([size, size]) as (i, j):
            nests.line(f"{work}[{i}, {j}] = {matrix.at([*p, i, j])}")
        nests.line(f"{sign.at(p)}, {logdet.at(p)} = _eliminate({work}, {places})")
        nests.line(f"_is_fine &= {sign.at(p)} != 0")
        with nests.loop(size) as i:
            nests.line(f"{order.at([*p, i])} = {places}[{i}]")
            with nests.loop(size) as j:
                nests.line(f"{both.at([*p, i, j])} = {work}[{i}, {j}]")
    unit = Triangle(both, Value(order.lengths, lambda _: "1.0"))
    return Pivoted(unit, _triangle(nests, both.transposed), order, (sign, logdet))


def _solved(nests: Nests, lu: Pivoted, right: Value, transposed: bool) -> Value:
    order, right = aligned(column(lu.order), nests.stored(right), 2)
    lengths = broadcast(right.lengths, order.lengths)

    def moved(place: Place) -> Place:
        return [*place[:-2], order.at(place), place[-1]]

    if not transposed:
        halfway = substituted(nests, lu.lower, right.viewed(lengths, moved))
        return substituted(nests, lu.upper, halfway, transposed=True)
    solved = substituted(nests, lu.lower, substituted(nests, lu.upper, right), transposed=True)
    result = nests.empty(lengths, "solved")
    with nests.nest(lengths) as place:
        nests.line(f"{result.at(moved(place))} = {solved.at(place)}")
    return result


def _factor(nests: Nests, op: ops.Factor, *operands: Value) -> Triangle | Pivoted:
    if op.kind == "low_rank":
        diagonal, thin, *middle = operands
        if middle:
            square = product(nests, product(nests, thin, middle[0]), thin.transposed, True)
        else:
            square = gram(nests, thin.transposed)
        return _regular_cholesky(nests, plus_diagonal(nests, square, diagonal))
    makers: dict[str, Callable[..., Triangle | Pivoted]] = {
        "triangular": _triangle, "cholesky": _regular_cholesky, "lu": _pivoted,
    }  # fmt: skip
    return makers[op.kind](nests, *operands)


def _solve(nests: Nests, op: ops.Solve, factor: Triangle | Pivoted, right: Value) -> Value:
    right = right if op.rank == 2 else column(right)
    if isinstance(factor, Pivoted):
        solved = _solved(nests, factor, right, op.transposed)
    else:
        solved = substituted(nests, factor, right, op.transposed)
    return solved if op.rank == 2 else uncolumn(solved)


def _inverted(nests: Nests, lower: Triangle) -> Value:
    return substituted(nests, lower, identity(lower.entries.lengths[-1]))


def _logdet(nests: Nests, lower: Triangle) -> Value:
    """One logarithm, of the pivots' product, since a logarithm costs as much as a small solve."""
    pivots = _diagonal(lower.entries)
    root = along(nests, "prod", pivots, [-1])
    result = nests.empty(root.lengths, "logdet")
    with nests.nest(root.lengths) as p:
        nests.line(f"{result.at(p)} = 2 * np.log({root.at(p)})")
        nests.line(f"_is_moderate = {pivots.lengths[-1]} <= 64")
        with nests.loop(pivots.lengths[-1]) as k:  # then no product of up to 64 is out of range
            nests.line(f"_is_moderate &= 2e-5 < {pivots.at([*p, k])} < 5e4")
        with nests.block("if not _is_moderate:"):
            nests.line(f"{result.at(p)} = 0.0")
            with nests.loop(pivots.lengths[-1]) as k:
                nests.line(f"{result.at(p)} += 2 * np.log({pivots.at([*p, k])})")
    return result


def _inverse_diagonal(nests: Nests, lower: Triangle) -> Value:
    columns = _inverted(nests, lower).transposed
    return dot(nests, columns, columns)


PRIMITIVES: dict[Primitive, Callable[..., Value]] = {
    Primitive.CHOLESKY_INVERSE: lambda nests, lower: gram(nests, _inverted(nests, lower)),
    Primitive.INVERSE_DIAGONAL: _inverse_diagonal,
    Primitive.INVERTED: _inverted,
    Primitive.LOGDET: _logdet,
    Primitive.TRIANGLE: lambda _, lower: lower.matrix,
}
RULES: dict[type, Callable[..., Any]] = {
    ops.Factor: _factor,
    ops.SignAndLogDet: lambda nests, op, source: (
        (source if isinstance(source, Pivoted) else _pivoted(nests, source)).sign_and_logdet
    ),
    ops.Solve: _solve,
}
