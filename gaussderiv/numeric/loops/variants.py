"""One function as loops: for one problem, for many rows that share matrices, or for a stack."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

from gaussderiv.numeric import numpy_printer
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.functions import Program
from gaussderiv.numeric.loops import checks, entries, factors, products
from gaussderiv.numeric.loops.checks import give_up_unless
from gaussderiv.numeric.loops.nests import (
    ONE,
    Nests,
    Unsupported,
    Value,
    constant,
    costly,
    indexed,
    times,
)
from gaussderiv.numeric.operations import Check, Operation
from gaussderiv.numeric.python_writer import Names, Text, tupled
from gaussderiv.numeric.signature import STEPS

Variant: TypeAlias = Literal["one", "rows", "stack"]
_RULES: dict[type, entries.Rule] = (
    entries.RULES | products.RULES | factors.RULES | {ops.Require: checks.require}
)
_PRIMITIVES = entries.PRIMITIVES | products.PRIMITIVES | factors.PRIMITIVES
_SQUARE = (Check.SQUARE, Check.SYMMETRIC, Check.LOWER, Check.DIAGONAL, Check.ORTHOGONAL)
_LONGEST = 64  # beyond this length BLAS wins, even against loops with lanes
_MOST_WORK = 24**3  # and beyond this many products in one nest, against loops without


def row_arguments(program: Program) -> Sequence[Operation]:
    """The vectors of which a batch shares all factorisations."""
    maps = [op for op in program.schedule.home if isinstance(op, ops.MapRows)]
    return maps[0].operands[2:][: len(maps[0].body.parameters)] if maps else ()


class _Function:
    def __init__(self, program: Program, variant: Variant) -> None:
        self.program, self.schedule, self.variant = program, program.schedule, variant
        self.nests = Nests(Names(program))
        self.values: dict[Operation, Any] = {}
        self.counts: set[str] = set()  # of data, which may be of any length
        self.count = ONE if variant == "one" else self.nests.fresh("count")
        self.block = constant("0")  # of the batch

    def lines(self) -> list[str]:
        nests, main = self.nests, self.schedule.main
        nests.line("_is_fine = True")
        self._read_arguments()
        guard = len(nests.lines)
        if self.variant == "stack":
            with self._blocks(self.count, f"_lanes_for({self._width()})") as self.block:
                self._slice_arguments()
                self._run(main)
                results = [self._joined(self.values[r], 0, self.block) for r in main.results]
        else:
            self._run(main)
            results = [self.values[result] for result in main.results]
        names = [self._returned(value) for value in results]
        give_up_unless(nests, "_is_fine")
        nests.line(f"return {tupled(names)}")
        longest = [n for n in nests.lengths if n not in {*self.counts, *nests.lanes, self.count}]
        limit = _LONGEST**3 if nests.lanes else _MOST_WORK
        sides = [[n for n in volume if n in longest] for volume in nests.volumes]
        volumes = dict.fromkeys(v for lengths in sides if "*" in (v := times(*lengths)))
        tests = [f"{n} > {_LONGEST}" for n in longest] + [f"{v} > {limit}" for v in volumes]
        memory = [*nests.preamble, f"_work = np.empty({nests.end})"]
        memory += [] if nests.lanes else ["_keep_loops_plain()"]
        choice = [f"if {' or '.join(tests)}:", "    return None"] * bool(tests)
        return [*nests.lines[:guard], *choice, *memory, *nests.lines[guard:]]

    def _width(self) -> str:
        arrays = [
            self.values[self.program.signature.known[n]] for n in self.program.signature.arrays
        ]
        return " + ".join(times(*value.lengths[1:]) for value in arrays)

    def _read_arguments(self) -> None:
        """The shapes, and the checks that only need those."""
        signature = self.program.signature
        batched = (
            row_arguments(self.program) if self.variant == "rows" else signature.known.values()
        )
        arrays = [signature.known[node] for node in signature.arrays]
        if self.variant != "one":
            first = next(array for array in arrays if array in batched)
            self.nests.line(f"{self.count} = len({first.name})")
        for array in arrays:
            self.values[array] = self._argument(array, self.variant != "one" and array in batched)
        self.values |= {
            signature.known[n]: constant(signature.known[n].name) for n in signature.numbers
        }
        self.values[signature.batch] = Value((self.count,), lambda _: "0")
        for op, target in self.schedule.steps.items():
            if isinstance(op, ops.Batch):
                break
            if isinstance(op, ops.Require) and op.check is Check.LABELS:
                continue
            if isinstance(op, ops.Require) and op.check in checks.OF_VALUES:
                self._fit(op)
            elif isinstance(op, ops.Length):
                self.values[op] = constant(self.values[op.operands[0]].lengths[op.axis])
            else:
                self.values[op] = checks.require(self.nests, op, *map(self._number, op.operands))  # type: ignore[arg-type]
            if target and op in self.values:
                self.values[target] = self.values[op]

    def _argument(self, array: ops.Variable, is_batched: bool) -> Value:
        lengths = [f"{array.name}.shape[{axis + is_batched}]" for axis in range(array.rank)]

        def entry(place: Sequence[str]) -> str:
            used = place[not is_batched :]
            return indexed(array.name, used) if used else array.name

        return Value((self.count if is_batched else ONE, *lengths), entry)

    def _number(self, op: Operation) -> Any:
        """A size or a list of indices, before any loop."""
        if isinstance(op, ops.Variable) and op not in self.values:  # a block's indices, as given
            self.values[op] = Value((ONE,), lambda _: op.name, memory=op.name)
        for operand in () if op in self.values else op.operands:
            self._number(operand)
        return self._value(op)

    def _fit(self, op: ops.Require) -> None:
        """Each length gets a name, or is held to the one that it must have."""
        array, nests = op.operands[0], self.nests
        value, lengths, conditions = self.values[array], list[str](), []
        for size, found, wanted in zip(
            array.sizes, value.lengths[1:], op.operands[1:], strict=True
        ):
            expected: str = self._number(wanted).text.bound()
            if op.check in _SQUARE and len(lengths) == array.rank - 1:
                expected = lengths[-1] if expected == "None" else expected
            if expected == "None":
                expected = nests.fresh(re.sub(r"\W+", "_", f"{size}_"))
                nests.line(f"{expected} = {found}")
                conditions.append(f"{expected} > 0")
            else:
                conditions.append(f"{found} == {expected}")
            self.counts |= {expected} if size is STEPS else set()
            lengths.append(expected)
        give_up_unless(nests, *conditions)
        self.values[array] = replace(value, lengths=(value.lengths[0], *lengths))

    def _slice_arguments(self) -> None:
        for node in self.program.signature.arrays:
            array = self.program.signature.known[node]
            self.values[array] = self._sliced(self.values[array], self.block)
        self.values[self.program.signature.batch] = self.block

    @staticmethod
    def _sliced(value: Value, block: Value, axis: int = 0) -> Value:
        lengths = (*value.lengths[:axis], *block.lengths, *value.lengths[axis + 1 :])
        view = value.viewed(lengths, lambda p: [*p[:axis], block.at(p[axis:][:1]), *p[axis + 1 :]])
        return costly(view)

    @contextlib.contextmanager
    def _blocks(self, count: str, capacity: str) -> Iterator[Value]:
        """A loop over blocks. Its value has the positions of a block's lanes."""
        nests = self.nests
        lanes, start, most = (nests.fresh(name) for name in ("lanes", "start", "most"))
        nests.preamble.append(f"{most} = _max(_min({capacity}, {count}), 1)")
        nests.lanes[lanes] = most
        self.counts.add(count)
        with nests.block(f"for {start} in range(0, {count}, {most}):"):
            nests.line(f"{lanes} = _min({most}, {count} - {start})")
            yield Value((lanes,), lambda p: start if p[0] == "0" else f"{start} + {p[0]}")

    def _joined(self, value: Value, axis: int, block: Value, count: str = "") -> Value:
        """The block's part of a whole, which has `count` entries on that axis."""
        lengths = (*value.lengths[:axis], count or self.count, *value.lengths[axis + 1 :])
        whole = self.nests.array(lengths, "result")
        is_small = len(self.nests.order(lengths)) < 2
        value = value if is_small else self.nests.stored(value)
        self.nests.assign(self._sliced(whole, block, axis), value, lanes_first=not axis)
        return whole

    def _returned(self, value: Value) -> str:
        if not self.nests.order(value.lengths):
            return f"np.float64({value.text})"
        return (
            value.memory
            or self.nests.assign(self.nests.array(value.lengths, "result"), value).memory
        )

    def _run(self, body: ops.Body) -> None:
        for op in self.schedule.order[body]:
            target = self.schedule.steps.get(op)
            if not isinstance(op, ops.Batch):
                value = self._value(op)
                self.values |= {target: value} if target else {}

    def _value(self, op: Operation) -> Any:
        if op not in self.values:
            is_real = (
                isinstance(op, ops.Arithmetic | ops.Call)
                or getattr(op, "primitive", None) is ops.Primitive.FLOAT
            )
            read = self._real if is_real and not op.is_number else self.values.__getitem__
            value = self._made(op, *map(read, op.operands))
            if isinstance(value, Value) and op.is_number:
                value = replace(value, is_cheap=True)
            elif isinstance(value, Value) and op in self.schedule.stored:
                value = self.nests.stored(value, self.schedule.hint(op))
            self.values[op] = value
        return self.values[op]

    def _real(self, op: Operation, is_part: bool = False) -> Any:
        """A product of sizes is taken in floats, where it does not wrap around."""
        if op.is_number and isinstance(op, ops.Arithmetic):
            return replace(
                self._made(op, *[self._real(o, True) for o in op.operands]), is_cheap=True
            )
        return constant(f"np.float64({self.values[op].text})") if is_part else self.values[op]

    def _made(self, op: Operation, *operands: Any) -> Any:
        match op:
            case ops.Number():
                return constant(Text(numpy_printer.SPELLINGS[ops.Number](op)))
            case ops.Part():
                return operands[0][op.position]
            case ops.Apply():
                if op.primitive not in _PRIMITIVES:
                    raise Unsupported(op.primitive.name)
                return _PRIMITIVES[op.primitive](self.nests, *operands)
            case ops.MapRows():
                return self._map_rows(op, *operands)
            case ops.SumRows() | ops.StackRows():
                return self._over_rows(op, *operands)
            case ops.Scan():
                return self._scan(op, *operands)
        return _RULES[type(op)](self.nests, op, *operands)

    def _results(self, body: ops.Body, *arguments: Value) -> list[Value]:
        self.values |= dict(zip(body.parameters, arguments, strict=False))
        self._run(body)
        return [self.values[result] for result in body.results]

    def _map_rows(self, op: ops.MapRows, width: Value, batch: Value, *arrays: Value) -> list[Value]:
        if self.variant != "rows":
            return self._results(op.body, *arrays)
        with self._blocks(self.count, f"_lanes_for(8 * {width.text.bound()})") as block:
            rows = [self._sliced(array, block) for array in arrays[: len(op.body.parameters)]]
            return [self._joined(result, 0, block) for result in self._results(op.body, *rows)]

    def _over_rows(self, op: ops.Repeated, width: Value, batch: Value, count: Value) -> list[Value]:
        nests, length = self.nests, count.text.bound()
        if isinstance(op, ops.SumRows) and op.combine.name != "add":
            raise Unsupported(op.combine.name)
        give_up_unless(nests, f"{length} > 0")
        with self._blocks(length, f"_lanes_for(8 * {width.text.bound()})") as block:
            parts = self._results(op.body, block)
            if isinstance(op, ops.StackRows):
                return [self._joined(parts[0], 1, block, length)]
            totals = [nests.empty(part.lengths, "total") for part in parts]
            for total, part in zip(totals, parts, strict=True):
                with nests.nest(total.lengths) as p:
                    earlier = f"{total.at(p)} if {block.at(['0'])} else 0.0"
                    nests.line(f"{total.at(p)} = {part.at(p).bound()} + ({earlier})")
        return totals

    def _scan(self, op: ops.Scan, batch: Value, *arrays: Value) -> list[Value]:
        nests, steps = self.nests, arrays[-1].lengths[1]
        firsts = arrays[: op.carried]
        states = [nests.assign(nests.empty(first.lengths, "state"), first) for first in firsts]
        with nests.loop(*(f"{steps} - 1", "-1", "-1") if op.backward else ("0", steps)) as t:

            def row(value: Value) -> Value:
                lengths = (value.lengths[0], *value.lengths[2:])
                return value.viewed(lengths, lambda place: [place[0], t, *place[1:]])

            found = self._results(op.body, *states, *map(row, arrays[op.carried :]))
            own = [state.offset for state in states]
            following = [
                value
                if value.offset and value.offset not in own
                else nests.copy(value, "following")
                for value in found[: op.carried]
            ]
            histories = []
            for value in found[op.carried :][: op.kept]:
                histories.append(
                    nests.array([*batch.lengths, steps, *value.lengths[1:]], "history")
                )
                nests.assign(row(histories[-1]), value)
            for state, value in zip(states, following, strict=True):
                nests.assign(state, value)
        return histories


def loops_for(program: Program, variant: Variant) -> list[str]:
    """The body of a function that returns a tuple of the results, or None."""
    return _Function(program, variant).lines()
