"""The checks, as screens: what they pass, NumPy's checks pass too."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.loops.entries import along, mapped
from gaussderiv.numeric.loops.factors import cholesky
from gaussderiv.numeric.loops.nests import ONE, Nests, Place, Value, lazy
from gaussderiv.numeric.loops.products import gram
from gaussderiv.numeric.operations import Check


def give_up_unless(nests: Nests, *conditions: str) -> None:
    if conditions:
        with nests.block(f"if not ({' and '.join(conditions)}):"):
            nests.line("return None")


def _symmetric(nests: Nests, matrix: Value) -> Value:
    """The mean with its transpose. In a batch the pass reads each matrix once, in its own order."""
    *front, size, _ = matrix.lengths
    mean = nests.empty(matrix.lengths, "symmetric")
    with (
        nests.nest(front, range(len(front))) as p,
        nests.loop(size) as i,
        nests.loop(f"{i} + 1") as j,
    ):
        nests.line(f"_entry, _mirror = {matrix.at([*p, i, j])}, {matrix.at([*p, j, i])}")
        with nests.block("if _entry != _mirror:"):
            variances = ", ".join(matrix.at([*p, k, k]) for k in (i, j))
            nests.line(f"_is_fine &= _is_close(_entry, _mirror, {variances})")
            nests.line("_entry = _entry / 2 + _mirror / 2")
        nests.line(f"{mean.at([*p, i, j])} = {mean.at([*p, j, i])} = _entry")
    return replace(mean, is_symmetric=True)


def _semidefinite(nests: Nests, matrix: Value) -> Value:
    def lifted(p: Place) -> str:
        entry = matrix.at(p).bound()
        return f"({entry} * (1 + 1e-9) + 1e-300 if {p[-2]} == {p[-1]} else {entry})"

    matrix = nests.stored(matrix)
    pivots = cholesky(nests, lazy(matrix.lengths, lifted)).reciprocals
    nests.require(pivots.lengths, lambda place: f"0 < {pivots.at(place)} < np.inf")
    return matrix


def _of_entries(condition: str) -> Callable[[Nests, Value], Value]:
    def check(nests: Nests, value: Value) -> Value:
        value = nests.stored(value)
        nests.require(value.lengths, lambda p: condition.format(value.at(p).bound(), *p[-2:]))
        return value

    return check


def _orthogonal(nests: Nests, matrix: Value) -> Value:
    matrix = nests.stored(matrix)
    _of_entries("np.abs({0} - ({1} == {2})) < 1e-7")(nests, gram(nests, matrix.transposed))
    return matrix


def _probabilities(nests: Nests, vector: Value) -> Value:
    vector = _of_entries("{0} >= 0")(nests, vector)
    _of_entries("np.abs({0} - 1) < 1e-7")(nests, along(nests, "sum", vector, [-1]))
    return vector


def _reciprocals(nests: Nests, diagonal: Value) -> Value:
    diagonal = _of_entries("0 < np.abs({0}) < np.inf")(nests, diagonal)
    return mapped(nests, lambda entry: f"(1 / {entry.bound()})", diagonal)


OF_VALUES: dict[Check, Callable[[Nests, Value], Value]] = {
    Check.ARRAY: lambda _, value: value,
    Check.SQUARE: lambda _, value: value,
    Check.SYMMETRIC: _symmetric,
    Check.LOWER: _of_entries("_fits_lower({0}, {1}, {2})"),
    Check.DIAGONAL: _of_entries("{0} == 0 or {1} == {2}"),
    Check.ORTHOGONAL: _orthogonal,
    Check.POSITIVE: _of_entries("{0} >= 0"),
    Check.FRACTION: _of_entries("0 <= {0} <= 1"),
    Check.PROBABILITIES: _probabilities,
    Check.COUNT: _of_entries("0 <= {0} < np.inf and {0} % 1 == 0"),
    Check.BINARY: _of_entries("{0} == 0 or {0} == 1"),
    Check.SEMIDEFINITE: _semidefinite,
    Check.RECIPROCALS: _reciprocals,
}


def require(nests: Nests, op: ops.Require, value: Value, *numbers: Value) -> Value:
    """Shapes are checked where the arguments are read."""
    if op.check in OF_VALUES:
        return OF_VALUES[op.check](nests, value)
    if op.check is Check.LABELS:
        return _of_entries(f"0 <= {{0}} < {numbers[0].text} and {{0}} % 1 == 0")(nests, value)
    if op.check in (Check.WHOLE, Check.INSIDE):
        bound = numbers[0].text
        give_up_unless(
            nests,
            f"{value.text} >= {bound}"
            if op.check is Check.WHOLE
            else f"0 <= {value.text} < {bound}",
        )
        return value
    name, length = nests.fresh("rows"), nests.fresh("length")
    if op.check is Check.INDICES:
        count = "0" if numbers[1].text == "None" else numbers[1].text
        nests.line(f"{name} = _chosen_rows({value.memory}, {numbers[0].text}, {count})")
    else:
        taken = "".join(f"{block.memory}, " for block in numbers)
        nests.line(f"{name} = _other_rows({value.text}, ({taken}))")
    nests.line(f"{length} = len({name})")
    give_up_unless(nests, f"{length} > 0")
    return Value((ONE, length), lambda place: f"{name}[{place[1]}]", memory=name)
