"""What a document says of its names, and from when to when each thing is in force.

Time counts relation signs. A "where …" reaches back to the display before it.
"""

from __future__ import annotations

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Literal, TypeAlias, TypeVar

from gaussderiv.documents.inferred.names import MOMENTS, USUAL_INDICES, Written, keys_in
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.findings import Place

Aspect: TypeAlias = Literal["kind", "structure", "chance", "restriction"]
_MOST_LOOKED_AT = 6
_REMEMBERED = 5  # displays


@dataclass(frozen=True)
class Moment:
    time: int
    horizon: int  # what is said up to here may still explain the line
    section: int


@dataclass
class Span:
    """How long an example or a section lasts."""

    end: int | None = None


@dataclass(frozen=True, eq=False)
class Said:
    place: Place
    time: int
    span: Span


@dataclass(frozen=True, eq=False)
class Trait(Said):
    """Such as "matrix", "spd", "random" or "zero mean"."""

    value: str
    sizes: tuple[str, ...] = ()
    is_stated: bool = True  # and not merely shown by a font or a transpose


@dataclass(frozen=True, eq=False)
class Definition(Said):
    """`form` is what stands alone on the left: the name, its logarithm, inverse or square."""

    section: int
    name: Written
    arguments: Items | None
    form: Literal["plain", "log", "inverse", "square"]
    bodies: list[tuple[Items, bool]]  # the sides of its chain, and whether each has "+ const"
    is_solution: bool = False  # of the equation before it, which it therefore cannot explain
    is_usual: bool = False  # the document does not state it

    @cached_property
    def uses(self) -> frozenset[str]:
        return frozenset().union(*(keys_in(body) for body, _ in self.bodies[:1] + self.bodies[-1:]))


@dataclass(frozen=True, eq=False)
class Partition(Said):
    """A name such as Σ_ab is this block of Σ."""

    whole: Written
    cuts: tuple[tuple[tuple[str, ...], int] | None, ...]


@dataclass(frozen=True, eq=False)
class Law(Said):
    """A Gaussian distribution."""

    mean: Items
    covariance: Items


@dataclass(frozen=True, eq=False)
class Variable(Said):
    """The text takes something as a function of this name."""

    name: Written


@dataclass(frozen=True, eq=False)
class Equation(Said):
    """It is no identity, so later lines with all its names may rest on it. Or an independence."""

    keys: frozenset[str]


@dataclass(frozen=True, eq=False)
class Fact(Said):
    """An equation with more than a name on its left, such as E[x] = μ or Av = λv."""

    section: int
    right: Items
    is_moment: bool  # a "where …" may then state it afterwards


def looks_of(items: Sequence[Item]) -> str:
    """The same for E[x] and 𝔼(x)."""
    text = spelling(items).replace("[", "(").replace("]", ")").replace("⊤", "T")
    return re.sub("[cC]ov|[vV]ar|Vbb", "Var", text.replace("Ebb", "E"))


Entry = TypeVar("Entry", bound=Said)


def _reaches_back(entry: Said, at: Moment) -> bool:
    is_local = isinstance(entry, Definition) and (entry.is_solution or entry.is_usual)
    return at.time + 1 < entry.time <= at.horizon and not is_local


class Timeline(Generic[Entry]):
    def __init__(self) -> None:
        self.entries: dict[object, list[Entry]] = defaultdict(list)

    def add(self, key: object, entry: Entry) -> None:
        bisect.insort(self.entries[key], entry, key=lambda each: each.time)

    def near(self, key: object, at: Moment) -> list[Entry]:
        """Those in force, the latest first, and then the one that follows closely."""
        entries = self.entries.get(key, [])
        count = bisect.bisect_right(entries, at.time, key=lambda each: each.time)
        before = entries[max(count - _MOST_LOOKED_AT, 0) : count][::-1]
        return [
            *(e for e in before if e.span.end is None or at.time < e.span.end),
            *(e for e in entries[count : count + 1] if _reaches_back(e, at)),
        ]

    def latest(self, key: object, at: Moment) -> Entry | None:
        return next(iter(self.near(key, at)), None)


def index_pattern(name: Written) -> str:
    """What γ_c shares with γ_k and γ_1."""
    return name.pattern([item.text for item in counters_of(name)])


def counters_of(name: Written) -> list[Item]:
    scripts = [*name.label, *name.subscript]
    return [i for i in scripts if i.kind == "letter" or (i.kind == "digit" and len(scripts) == 1)]


def kin_of(name: Written) -> str:
    """What P_k shares with P_{k+1} and P_{k|k-1}."""
    is_counted = not name.block_labels and (
        not USUAL_INDICES.isdisjoint(name.script_letters)
        or [item.kind for item in name.subscript] == ["digit"]
    )
    return f"{name.stem}_•" if is_counted else name.key


@dataclass
class Record:
    traits: Timeline[Trait] = field(default_factory=Timeline)
    definitions: Timeline[Definition] = field(default_factory=Timeline)
    facts: Timeline[Fact] = field(default_factory=Timeline)  # by the looks of their left sides
    fact_lengths: dict[str, set[int]] = field(default_factory=dict)  # by their first item
    unsettled: set[Place] = field(default_factory=set)  # lines that are unchecked
    doubted: set[Place] = field(default_factory=set)  # lines that have a repair
    independences: Timeline[Equation] = field(default_factory=Timeline)
    partitions: Timeline[Partition] = field(default_factory=Timeline)
    laws: Timeline[Law] = field(default_factory=Timeline)
    equations: Timeline[Equation] = field(default_factory=Timeline)  # by section
    variables: Timeline[Variable] = field(default_factory=Timeline)
    displays: list[int] = field(default_factory=list)  # the time of each
    confirmed: dict[Said, int] = field(default_factory=dict)  # when a line last held by it
    always: Span = field(default_factory=Span)
    functions: set[str] = field(default_factory=set)  # names that were defined with arguments
    matrix_splits: set[tuple[str, ...]] = field(default_factory=set)  # labels of blocks
    transposes: Counter[str] = field(default_factory=Counter)  # by how they are marked

    @property
    def primes_transpose(self) -> bool:
        return self.transposes["'"] > self.transposes["T"]

    def equations_before(self, at: Moment) -> list[Equation]:
        entries = self.equations.entries.get(at.section, [])
        count = bisect.bisect_right(entries, at.horizon, key=lambda each: each.time)
        return [e for e in entries[max(count - 30, 0) : count] if e.time != at.time]

    def may_have_lapsed(self, definition: Definition, at: Moment) -> bool:
        """Whether it has lain unused for some displays."""
        since = max(definition.time, self.confirmed.get(definition, 0))
        first, last = (bisect.bisect(self.displays, time) for time in (since, at.time))
        return last - first > _REMEMBERED

    def state(self, left: Items, right: Items, said: Said, section: int) -> None:
        left, right = (left, right) if keys_in(left) else (right, left)
        if right and keys_in(left) and looks_of(left) not in looks_of(right):
            is_moment = bool(MOMENTS.fullmatch(looks_of(left[:1])))
            fact = Fact(said.place, said.time, said.span, section, right, is_moment)
            self.facts.add(looks_of(left), fact)
            self.fact_lengths.setdefault(looks_of(left[:1]), set()).add(len(left))

    def note(self, name: Written, aspect: Aspect, trait: Trait) -> None:
        for key in {name.key, kin_of(name)}:
            self.traits.add((key, aspect, trait.is_stated), trait)

    def trait(self, name: Written, aspect: Aspect, at: Moment) -> Trait | None:
        """A statement outranks a font."""
        keys = [(k, aspect, stated) for stated in (True, False) for k in (name.key, kin_of(name))]
        return next(filter(None, (self.traits.latest(key, at) for key in keys)), None)
