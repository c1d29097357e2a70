"""What the names of one line are, as far as the whole line shows it.

Whether x_i is a label or a member depends on a sum elsewhere in the line. So a line is read
again until its survey stops growing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from gaussderiv.documents.inferred.names import Written
from gaussderiv.documents.inferred.record import Definition, Equation, Moment, Record, Said
from gaussderiv.documents.items import Items
from gaussderiv.expressions import Expr, Index

OUTCOMES = Index("ω"), Index("ω′")  # of what is given or independent, and of all the rest


@dataclass
class Unknown:
    """A symbol, a family or a function of a line."""

    name: Written
    is_family: bool = False
    is_function: bool = False
    is_unread: bool = False  # it stands for a part such as p(y | x)
    is_hidden: bool = False  # a weight or a point of a made-up distribution
    declared: Expr | None = None  # by a comment, which leaves open only whether it is random
    like: str = ""  # the unknown whose shape it has
    # What its uses show: "array", "vector", "matrix", "bold", "applied", "scalar" or "positive".
    signs: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Plan:
    """Which of the document's facts a reading uses. What holds with some holds with all."""

    unfolded: frozenset[Definition] = frozenset()
    takes_first_body: bool = False  # of a definition's chain, and not the last
    uses_blocks: bool = True
    has_joint: bool = False  # its probabilities obey the sum and product rules
    holds_slopes: bool = False  # the derivative of a name that is not unfolded is an unknown
    independent: Equation | None = None  # what says so of two random variables
    patience: int = 2_500  # how many nodes the search for shapes may build
    is_gaussian: bool = False  # expectations and integrals are worked out, and not merely linear


@dataclass
class Survey:
    record: Record
    moment: Moment
    plan: Plan
    varying: Sequence[Written] = ()  # what "+ const", "∝" and a bare ∇ speak of
    gradients_by: Sequence[Written] = ()  # the parameter of its first density under a bare ∇
    indices: set[str] = field(default_factory=set)
    indexed: set[str] = field(default_factory=set)  # stems that carry one of them
    bare: set[str] = field(default_factory=set)  # names that stand as values, and not as functions
    called: set[str] = field(default_factory=set)
    moving: dict[str, Written] = field(default_factory=dict)  # what a derivative or ∫ is by
    differentials: dict[str, Written] = field(default_factory=dict)
    substituted: dict[str, Written] = field(default_factory=dict)  # parameters of functions
    implied: dict[str, set[str]] = field(default_factory=dict)  # the A of dA/dx depends on x
    summed: dict[str, Written] = field(default_factory=dict)  # or integrated, over all values
    events: dict[str, Items] = field(default_factory=dict)  # such as Z = z, for each of those
    densities: dict[str, Items] = field(default_factory=dict)  # the first arguments of each
    gaussian: dict[str, Written] = field(default_factory=dict)
    averaged: set[str] = field(default_factory=set)  # within an expectation
    unaveraged: set[str] = field(default_factory=set)
    random: set[str] = field(default_factory=set)  # as the line itself shows
    measures: dict[str, frozenset[str]] = field(default_factory=dict)  # with the names given
    # Of the latest pass only:
    unknowns: dict[str, Unknown] = field(default_factory=dict)
    varied: set[str] = field(default_factory=set)  # all that were taken to be random
    used: list[Said] = field(default_factory=list)
    has_slope: bool = False  # of a name
    depth_of_means: int = 0
    is_vectorial: bool = False
    has_integral: bool = False
    picks_entries: bool | None = None

    @property
    def has_tower(self) -> bool:
        """Whether it has plain expectations, and conditional ones with one condition."""
        return len(self.measures) == 2 and "" in self.measures and any(self.measures.values())

    @property
    def outcomes(self) -> tuple[Expr, ...]:
        return OUTCOMES if self.has_tower or self.plan.independent else OUTCOMES[1:]

    @property
    def given(self) -> frozenset[str]:
        return frozenset[str]().union(*self.measures.values() if self.has_tower else ())

    @property
    def size(self) -> int:
        """Of all that could change how a name is read."""
        parts = [self.indices, self.moving, self.differentials, self.measures, self.called]
        parts += [self.substituted, self.events]
        counted = [*parts, self.indexed, self.bare, self.averaged, self.unaveraged, self.random]
        return sum(map(len, counted)) if any(parts) or self.indexed else 0

    def start_pass(self) -> None:
        self.varied = set()
        self.unknowns, self.used, self.depth_of_means, self.picks_entries = {}, [], 0, None
