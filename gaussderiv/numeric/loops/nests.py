"""Values, their memory, and the loops that fill it."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gaussderiv.numeric.python_writer import Names, Text

Place = Sequence[str]
Entry = Callable[[Place], str]
ONE = "1"


class Unsupported(Exception):
    """An operation that is left to LAPACK or SciPy."""


@dataclass(frozen=True)
class Value:
    """Its axes are the batch, the members and the ordinary ones. One of length 1 broadcasts."""

    lengths: tuple[str, ...]
    entry: Entry
    is_cheap: bool = True  # to read more than once
    memory: str = ""  # an array of its own, with the axes in order
    offset: Entry | None = None  # of an entry in the call's one array, if it is laid out there
    is_symmetric: bool = False  # to the last bit

    def at(self, place: Place) -> Text:
        pairs = zip(place, self.lengths, strict=True)
        return Text(self.entry(["0" if length == ONE else k for k, length in pairs]))

    def viewed(self, lengths: Iterable[str], source: Callable[[Place], Place]) -> Value:
        return Value(tuple(lengths), lambda place: self.at(source(place)), self.is_cheap)

    def with_axes(self, position: int, count: int) -> Value:
        if not count:
            return self
        lengths = (*self.lengths[:position], *[ONE] * count, *self.lengths[position:])
        return self.viewed(lengths, lambda p: [*p[:position], *p[position + count :]])

    @property
    def transposed(self) -> Value:
        return self if self.is_symmetric else self.viewed(_swapped(self.lengths), _swapped)

    @property
    def text(self) -> Text:
        """Of a single number."""
        return self.at(self.lengths)


def _swapped(axes: Place) -> Place:
    return (*axes[:-2], axes[-1], axes[-2])


def constant(text: str) -> Value:
    return Value((ONE,), lambda _: text)


def broadcast(*shapes: Sequence[str]) -> tuple[str, ...]:
    axes = zip(*shapes, strict=True)
    return tuple(next((n for n in lengths if n != ONE), ONE) for lengths in axes)


def times(*lengths: str) -> str:
    return " * ".join(n if n.isidentifier() else f"({n})" for n in lengths if n != ONE) or ONE


def indexed(array: str, place: Place) -> str:
    """Numba would test an index that is a sum for being negative, and then not use vectors."""
    return f"{array}[{', '.join(k if k.isidentifier() else f'_at({k})' for k in place)}]"


class Nests:
    """The lines of one function."""

    def __init__(self, names: Names) -> None:
        self.fresh, self.lines = names.fresh, list[str]()
        self.lanes: dict[str, str] = {}  # the capacity for each length that counts lanes
        self.lengths: dict[str, None] = {}  # of all other loops
        self.volumes: dict[tuple[str, ...], None] = {}  # of the nests that add up
        self.preamble = list[str]()  # what needs only the sizes
        self.end = "0"  # of the memory that has been given out
        self._indent = 0
        self._letters = [names.fresh(letter) for letter in "ijklpqrstuvw"]

    def line(self, text: str) -> None:
        self.lines.append("    " * self._indent + text)

    @contextlib.contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.lines.append("    " * self._indent + header)
        self._indent += 1
        yield
        self._indent -= 1

    @contextlib.contextmanager
    def loop(self, *bounds: str) -> Iterator[str]:
        if bounds == (ONE,):
            yield "0"
            return
        letter = self._letters.pop(0) if self._letters else self.fresh("i")
        with self.block(f"for {letter} in range({', '.join(bounds)}):"):
            yield letter
        self._letters.insert(0, letter)

    def order(self, lengths: Sequence[str]) -> list[int]:
        """The axes as they are stored and looped over: lanes last, and the batch's very last."""
        ranks = {lane: len(self.lanes) - k for k, lane in enumerate(self.lanes)}
        axes = [axis for axis, length in enumerate(lengths) if length != ONE]
        return sorted(axes, key=lambda axis: ranks.get(lengths[axis], 0))

    @contextlib.contextmanager
    def nest(self, lengths: Sequence[str], order: Sequence[int] | None = None) -> Iterator[Place]:
        place = ["0"] * len(lengths)
        with contextlib.ExitStack() as stack:
            for axis in self.order(lengths) if order is None else order:
                self.lengths[lengths[axis]] = None
                place[axis] = stack.enter_context(self.loop(lengths[axis]))
            yield place

    @contextlib.contextmanager
    def outside(self, lengths: Sequence[str]) -> Iterator[tuple[Place, Sequence[str]]]:
        """Loops over all but the lanes. Gives the place so far, and the lengths that are left."""
        with self.nest([ONE if n in self.lanes else n for n in lengths]) as place:
            yield place, [n if n in self.lanes else ONE for n in lengths]

    def each(self, start: Place, lanes: Sequence[str], statement: Entry) -> None:
        """A statement in the loop over the lanes."""
        with self.nest(lanes) as place:
            self.line(statement([k if k != "0" else s for k, s in zip(place, start, strict=True)]))

    def empty(self, lengths: Sequence[str], hint: str) -> Value:
        """A stretch of the one array that a call works in. Its name stands for its start."""
        name, axes = self.fresh(hint), self.order(lengths)
        if not axes:
            self.preamble.append(f"{name} = 0.0")
            return Value(tuple(lengths), lambda _: name)
        shape = [self.lanes.get(lengths[axis], lengths[axis]) for axis in axes]
        self.preamble.append(f"{name} = {self.end}")
        self.end = f"{name} + {times(*shape)}"

        def offset(place: Place) -> str:
            steps = [times(place[axis], *shape[k + 1 :]) for k, axis in enumerate(axes)]
            return " + ".join([name, *steps])

        return Value(tuple(lengths), lambda place: f"_work[_at({offset(place)})]", offset=offset)

    def array(self, lengths: Sequence[str], hint: str, is_whole: bool = False) -> Value:
        """Memory of its own, for a result or for indices."""
        name, axes = self.fresh(hint), self.order(lengths)
        shape = "".join(f"{self.lanes.get(lengths[axis], lengths[axis])}, " for axis in axes)
        self.preamble.append(f"{name} = np.empty(({shape.strip()}){', np.intp' * is_whole})")
        is_plain = not any(length in self.lanes for length in lengths)
        return Value(
            tuple(lengths),
            lambda place: indexed(name, [place[axis] for axis in axes]),
            memory=name * is_plain,
        )

    def assign(self, target: Value, value: Value, lanes_first: bool = False) -> Value:
        """With `lanes_first`, memory that the caller laid out is walked in its own order."""
        order = sorted(self.order(target.lengths)) if lanes_first else None
        with self.nest(target.lengths, order) as place:
            self.line(f"{target.at(place)} = {value.at(place)}")
        return target

    def copy(self, value: Value, hint: str = "term", lanes_first: bool = False) -> Value:
        target = replace(self.empty(value.lengths, hint), is_symmetric=value.is_symmetric)
        return self.assign(target, value, lanes_first)

    def stored(self, value: Value, hint: str = "term") -> Value:
        return value if value.is_cheap else self.copy(value, hint)

    def accumulate(
        self, start: Place, lanes: Sequence[str], target: Entry, first: Entry,
        ranges: Sequence[Sequence[str]], step: Callable[[str, Place, Place], str],
        finish: Callable[[str, Place], str] | None = None,
    ) -> None:  # fmt: skip
        """target = finish(total), where total = step(total) from `first` on, over the ranges."""
        has_lanes = any(length != ONE for length in lanes)
        total: Entry = target if has_lanes else lambda _: "_total"
        self.each(start, lanes, lambda p: f"{total(p)} = {first(p)}")
        if has_lanes and len(ranges) == 1 and ranges[0][0] not in (ONE, *self.lanes):
            self._by_fours(start, lanes, total, step, *["0", *ranges[0]][-2:])
        else:
            with contextlib.ExitStack() as stack:
                inner = ["0"] * len(ranges)
                for axis in sorted(range(len(ranges)), key=lambda k: ranges[k][0] in self.lanes):
                    inner[axis] = stack.enter_context(self.loop(*ranges[axis]))
                self.each(start, lanes, lambda p: f"{total(p)} = {step(total(p), p, inner)}")
        if finish or not has_lanes:
            done = finish or (lambda text, _: text)
            self.each(start, lanes, lambda p: f"{target(p)} = {done(total(p), p)}")

    def _by_fours(
        self, start: Place, lanes: Sequence[str], total: Entry,
        step: Callable[[str, Place, Place], str], low: str, high: str,
    ) -> None:  # fmt: skip
        """With lanes, the totals are in memory. Each is read and written once for four terms."""

        def steps(place: Place, *inner: str) -> str:
            text = total(place)
            for k in inner:
                text = step(text, place, [k])
            return f"{total(place)} = {text}"

        with self.loop(low, f"{high} - 3", "4") as k:
            self.each(start, lanes, lambda p: steps(p, k, *[f"({k} + {j})" for j in (1, 2, 3)]))
        with self.loop(f"{high} - ({high} - ({low})) % 4", high) as k:
            self.each(start, lanes, lambda p: steps(p, k))

    def count(self, *lengths: str) -> None:
        """Notes the work of a nest, for the choice between loops and BLAS."""
        plain = sorted(length for length in lengths if length not in self.lanes)
        self.lengths |= dict.fromkeys(plain)
        self.volumes[tuple(plain)] = None

    def reduced(
        self, lengths: Sequence[str], over: Sequence[str], first: str,
        step: Callable[[str, Place, Place], str], hint: str,
    ) -> Value:  # fmt: skip
        result = self.empty(lengths, hint)
        self.count(*lengths, *over)
        with self.outside(lengths) as (start, lanes):
            self.accumulate(start, lanes, result.at, lambda _: first, [[n] for n in over], step)
        return result

    def adder(self, over: Iterable[str]) -> str:
        """Only a sum over lanes may be reordered, which lets it use vector instructions."""
        return "_added_in_any_order" if any(n in self.lanes for n in over) else "_added"

    def require(self, lengths: Sequence[str], condition: Entry) -> None:
        with self.nest(lengths) as place:
            self.line(f"_is_fine &= {condition(place)}")


def lazy(lengths: Sequence[str], entry: Entry) -> Value:
    return Value(tuple(lengths), entry, is_cheap=False)


def costly(value: Value) -> Value:
    return replace(value, is_cheap=False, memory="")


def edges(lengths: Iterable[str]) -> list[str]:
    """Where each of several stretches starts, and where the last one ends."""
    return ["0", *itertools.accumulate(lengths, lambda start, length: f"({start} + {length})")]
