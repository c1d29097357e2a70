"""Collects a document's relation signs in chains, and the definitions that they make."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from gaussderiv.documents.claims import without_constants
from gaussderiv.documents.context import Context, arguments_of
from gaussderiv.documents.cursor import Cursor
from gaussderiv.documents.inferred.evidence import Evidence
from gaussderiv.documents.inferred.names import (
    MOMENTS,
    Written,
    bracket_ahead,
    content,
    is_name,
    keys_in,
    lone_name,
    take_written,
)
from gaussderiv.documents.inferred.record import (
    Definition,
    Equation,
    Moment,
    Partition,
    Record,
    Said,
    Span,
    index_pattern,
)
from gaussderiv.documents.inferred.usual import usual_definitions
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.operators import GAUSSIANS, built_in
from gaussderiv.documents.prose import Words
from gaussderiv.documents.statements import Statement, is_sign, is_sum, statements_of
from gaussderiv.findings import Place

Relation: TypeAlias = Literal["equal", "constant", "proportional"]
_FORMS: dict[str, Literal["inverse", "square"]] = {"^{-1}": "inverse", "^{2}": "square"}


@dataclass(frozen=True)
class Head:
    """A side that could be the left one of a definition."""

    name: Written
    arguments: Items | None
    form: Literal["plain", "log", "inverse", "square"]

    @property
    def variables(self) -> list[Written]:
        """For p(x | y), that is x."""
        parts, before = arguments_of(self.arguments or ())
        return [name for part in parts[:before] if (name := lone_name(part))]


def head_of(side: Sequence[Item], primes_transpose: bool) -> Head | None:
    cursor = Cursor(side)
    first = cursor.peek()
    is_logarithm = first is not None and built_in(first) == "log"
    if is_logarithm:
        cursor.take()
        if cursor.at_kind("group") or bracket_ahead(cursor):
            cursor = Cursor([*cursor.bracketed(), *cursor.items[cursor.position :]])
    if not is_name(cursor.peek()):
        return None
    name = take_written(cursor, primes_transpose)
    power = _FORMS.get(spelling(cursor.items[cursor.position :]))
    arguments = bracket_ahead(cursor)
    if arguments is not None:
        cursor.bracketed()
        is_operator = MOMENTS.fullmatch(name.stem) and name.stem not in ("E", "V")
        is_call = cursor.items[-1].token.text == ")" and all(
            map(lone_name, arguments_of(arguments)[0])
        )
        is_moment = is_operator or (name.stem in ("E", "V") and not is_call)
        is_product = is_sum(arguments) and len(arguments_of(arguments)[0]) == 1
        if is_moment or is_product or name.stem in (*GAUSSIANS, *["d"] * (len(arguments) == 1)):
            return None
    if (cursor.peek() and (is_logarithm or not power)) or (name.stem == "I" and not arguments):
        return None
    return Head(name, arguments, "log" if is_logarithm else power or "plain")


@dataclass(eq=False)
class Chain:
    first: Items
    head: Head | None
    display: int
    is_concluded: bool  # by an arrow from the chain before
    before: Chain | None
    signs: list[Sign] = field(default_factory=list)
    definition: Definition | None = None


@dataclass(eq=False)
class Sign:
    """One relation sign of a display."""

    chain: Chain
    item: Item
    left: Items
    right: Items
    kind: Relation
    time: int
    section: int
    lead: Words
    context: Context  # with what the comments have declared, and nothing else
    is_conditional: bool
    horizon: int = 0
    variables: tuple[str, ...] = ()  # undeclared ones, that a comment says vary
    named: Written | None = None  # the name on its right that it introduces, or splits in blocks
    constant: Items = ()  # the "+ C" that was taken off its right side

    @property
    def place(self) -> Place:
        return self.item.token.where

    @property
    def moment(self) -> Moment:
        return Moment(self.time, self.horizon, self.section)

    @property
    def said(self) -> Said:
        return Said(self.place, self.time, Span())

    @property
    def is_first(self) -> bool:
        return self is self.chain.signs[0]


class Collector:
    def __init__(self) -> None:
        self.record = Record()
        self.evidence = Evidence(self.record)
        self.chain: Chain | None = None
        self.example, self.displays = Span(), 0
        self.waiting: list[Sign] = []  # for a "where …"
        self.spans: dict[str, list[Span]] = {}  # of each name's definitions

    def _tick(self) -> int:
        self.evidence.now += 1
        return self.evidence.now

    def close_passage(self) -> None:
        for name in self.evidence.close_passage():
            for span in self.spans.pop(name.key, ()):
                span.end = min(span.end or self.evidence.now, self.evidence.now)

    def end_example(self) -> None:
        self.example.end, self.example = self._tick(), Span()

    def heading(self, title: str = "") -> None:
        self.close_passage()
        self._reach_back()
        self.waiting = []
        self._tick()
        self.evidence.heading(title)

    def _reach_back(self) -> None:
        for sign in self.waiting:
            sign.horizon = self.evidence.now

    def open_display(self, items: Items, lead: Words) -> None:
        """A display after "where" explains the one before, as the words before it do."""
        self.close_passage()
        self._reach_back()
        self.waiting = self.waiting[-40:] if lead.explains else []
        self.displays += 1
        self.record.displays.append(self._tick())
        self.evidence.formula(items)

    def inline(self, items: Items, lead: Words, is_example: bool) -> None:
        self._tick()
        self.evidence.inline(content(items))
        for statement in statements_of(items):
            sign, (left, right) = statement.signs[0], map(content, statement.sides[:2])
            if sign.text in ("=", ":="):
                span = self.evidence.section if lead.has_if else self._span(is_example)
                place = sign.token.where
                self.evidence.equation(left, right, place)
                self._take_fact(left, right, place, span)
                # "At μ = μ₀" and "for A = T" are special cases, and define nothing.
                is_case = lone_name(left) and lone_name(
                    right[is_sign(right[0], "-") :] if right else ()
                )
                if is_case or not (
                    self._partition(left, right, place)
                    or self._define(left, right, place, span)
                    or self._define_on_right(left, right, place, span)
                ):
                    self.restrict([*left, *right], place)

    def restrict(self, items: Sequence[Item], place: Place) -> None:
        """An equation that is no identity may be what later lines with its names rest on."""
        equation = Equation(place, self.evidence.now, Span(), keys_in(items))
        self.record.equations.add(self.evidence.sections, equation)

    def _span(self, is_example: bool) -> Span:
        return self.example if is_example else Span()

    def open_chain(self, statement: Statement, goes_on: bool) -> None:
        if not (goes_on and self.chain):
            first = content(statement.sides[0])
            head = head_of(first, self.record.primes_transpose)
            self.chain = Chain(first, head, self.displays, statement.is_concluded, self.chain)

    def sign(
        self, statement: Statement, k: int, lead: Words, context: Context, is_example: bool
    ) -> Sign:
        assert self.chain is not None
        chain, item = self.chain, statement.signs[k]
        (left, loose_left), (right, loose_right) = without_constants(
            [content(side) for side in statement.sides[k : k + 2]], context
        )
        kind: Relation = "constant" if loose_left or loose_right else "equal"
        sign = Sign(
            chain, item, tuple(left), tuple(right), "proportional" if item.text == "∝" else kind,
            self._tick(), self.evidence.sections, lead, context, k in statement.conditional,
        )  # fmt: skip
        sign.constant = content(statement.sides[k + 1])[len(right) :] if not loose_left else ()
        chain.signs.append(sign)
        self.waiting.append(sign)
        self._tick()
        if item.text == "=":
            self.evidence.equation(sign.left, sign.right, sign.place)
        if all(each.item.text in ("=", ":=") for each in chain.signs):
            self._take_definition(sign, self._span(is_example), loose_right)
            if all(each.kind == "equal" for each in chain.signs):
                self._take_fact(chain.first, sign.right, sign.place, self._span(is_example))
        self._take_usual(sign)
        return sign

    def _take_fact(self, left: Items, right: Items, place: Place, span: Span) -> None:
        """A name by itself is defined, or has a value in some special case."""
        named = head_of(left if keys_in(left) else right, self.record.primes_transpose)
        if named is None or MOMENTS.fullmatch(named.name.stem):
            self.record.state(
                left, right, Said(place, self.evidence.now, span), self.evidence.sections
            )

    def _take_usual(self, sign: Sign) -> None:
        """They serve this sign alone, so that the document may still give its own."""
        for left, body in usual_definitions([*sign.left, *sign.right], self.evidence.customs):
            head = head_of(left, primes_transpose=False)
            assert head is not None
            known = self.record.definitions.near(head.name.key, self.evidence.moment)
            if all(bool(each.arguments) != bool(head.arguments) for each in known):
                made = Definition(
                    sign.place, sign.time, Span(sign.time + 1), self.evidence.sections, head.name,
                    head.arguments, "plain", [(body, False)], is_usual=True,
                )  # fmt: skip
                self.record.definitions.add(head.name.key, made)

    def _take_definition(self, sign: Sign, span: Span, is_loose: bool) -> None:
        chain = sign.chain
        if self._partition(chain.first, sign.right, sign.place):
            sign.named = lone_name(chain.first)
        elif sign.is_first:
            before = chain.before.signs[-1:] if chain.before and not chain.before.head else []
            known = keys_in([item for each in before for item in (*each.left, *each.right)])
            is_solution = keys_in(sign.right) <= known
            chain.definition = self._define(
                sign.left, sign.right, sign.place, span, is_loose, is_solution
            )
        elif chain.definition and keys_in(sign.right) - {chain.definition.name.key}:
            chain.definition.bodies.append((sign.right, is_loose))
        middle = None if sign.is_first else head_of(sign.left, self.record.primes_transpose)
        if middle and middle.name.key not in self.spans and sign.kind == "equal":
            self._define(sign.left, sign.right, sign.place, span)  # the f of y = f(x) = …
        if sign.kind == "equal" and not (sign.is_first and chain.head):
            made = self._define_on_right(sign.left, sign.right, sign.place, span)
            sign.named = made.name if made else sign.named

    def _define(
        self, left: Items, right: Items, place: Place, span: Span, is_loose: bool = False,
        is_solution: bool = False,
    ) -> Definition | None:  # fmt: skip
        head = head_of(left, self.record.primes_transpose)
        if head is None:
            return None
        uses = keys_in(right)
        is_circular = head.name.key in uses and head.arguments is None
        is_value = not uses and not any(item.kind == "matrix" for item in right)
        if is_circular or is_value:
            return None
        return self._add(head, (right, is_loose), place, span, is_solution)

    def _define_on_right(
        self, left: Items, right: Items, place: Place, span: Span
    ) -> Definition | None:
        head = head_of(right, self.record.primes_transpose)
        if head is None or head.name.key in self.spans or head.name.key in keys_in(left):
            return None
        return self._add(head, (left, False), place, span) if keys_in(left) else None

    def _add(
        self, head: Head, body: tuple[Items, bool], place: Place, span: Span,
        is_solution: bool = False,
    ) -> Definition:  # fmt: skip
        key, now = head.name.key, self.evidence.now
        made = Definition(
            place,
            now,
            span,
            self.evidence.sections,
            head.name,
            head.arguments,
            head.form,
            [body],
            is_solution,
        )
        self.spans.setdefault(key, [])
        if span is not self.example and span is not self.evidence.section:
            self.spans[key].append(span)
        self.record.definitions.add(key, made)
        if head.arguments is not None:
            self.record.functions.add(key)
            self.record.definitions.add((key, spelling(head.arguments)), made)
        elif head.name.subscript or head.name.label:
            self.record.definitions.add(index_pattern(head.name), made)
        return made

    def _partition(self, left: Items, right: Items, place: Place) -> bool:
        """Σ = [Σ_aa Σ_ab; Σ_ba Σ_bb] names the blocks of Σ."""
        whole = lone_name(left)
        matrices = [item for item in right if item.kind == "matrix"]
        if whole is None or len(matrices) != 1 or len(right) not in (1, 3):
            return False
        grid = [
            [lone_name([i for i in cell.parts[0] if not is_sign(i, ".", ",")]) for cell in row]
            for row in matrices[0].parts
        ]
        cells = [(r, c, name) for r, row in enumerate(grid) for c, name in enumerate(row) if name]
        is_square = all(len(row) == len(grid) for row in grid)
        if len(cells) != len(grid) ** (1 + is_square) or len(grid) < 2:
            return False
        if not all(name.stem == whole.stem and name.subscript for _, _, name in cells):
            return False
        labels = tuple(name.subscript[0].text for _, c, name in cells if c == 0)
        if len({*labels}) < len(labels):
            return False
        self.record.matrix_splits.update([labels] * (is_square and whole.is_capital))
        for r, c, name in cells:
            cuts = ((labels, r), (labels, c) if is_square else None)
            self.record.partitions.add(
                name.key, Partition(place, self.evidence.now, Span(), whole, cuts)
            )
        return is_square and whole.is_capital
