"""Makes a claim of two sides: with the definitions that it needs, and with shapes that fit."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gaussderiv import expressions as ex
from gaussderiv.checker import Verdict
from gaussderiv.documents.claims import judged, moves, relevant
from gaussderiv.documents.context import Context, Unreadable
from gaussderiv.documents.cursor import Choices, Cursor
from gaussderiv.documents.inferred.chains import Head, Relation
from gaussderiv.documents.inferred.effort import MOST_TO_CHECK, effort
from gaussderiv.documents.inferred.names import Written, keys_in, names_listed, uses_in, written_in
from gaussderiv.documents.inferred.reader import OpenReader
from gaussderiv.documents.inferred.record import Definition, Moment, Partition, Record
from gaussderiv.documents.inferred.shapes import Leaning, NoFit, Typed, typed
from gaussderiv.documents.inferred.survey import Plan, Survey
from gaussderiv.documents.inferred.unknowns import definition_of, reach_of
from gaussderiv.documents.items import Items, spelling
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax.tree import Apply

_MOST_UNFOLDED = 10
_MOST_PLANS = 8
_MOST_PASSES = 4
_MOST_WEIGHT = 3_000
_COUNTS = frozenset("nNdDmMkKpq")


class NoVariable(Unreadable):
    """Nothing says what "+ const" or "∝" speaks of."""


@dataclass
class Version:
    """One reading of a line."""

    claim: Claim
    survey: Survey
    typed: Typed
    choices: Choices
    tied: dict[Expr, Expr] = field(default_factory=dict)  # letters that were taken for sizes

    @cached_property
    def verdict(self) -> Verdict:
        if effort(self.claim) > MOST_TO_CHECK:
            return Verdict("unchecked", note="it takes too much work to evaluate")
        return judged(self.claim)

    def with_values(self, values: dict[Expr, Expr]) -> Claim:
        claim = self.claim
        left, right, *variables = (
            ex.substitute(part, values)
            for part in (claim.left, claim.right, *claim.relation.variables)
        )
        return Claim(left, right, replace(claim.relation, variables=(*variables,)), claim.given)

    def ties(self) -> list[dict[Expr, Expr]]:
        """The ways in which a letter such as n may be a size that nothing names."""
        letters = [
            symbol
            for key, symbol in self.typed.symbols.items()
            if key in _COUNTS and symbol.is_scalar and key not in self.survey.moving
        ]
        return [{letter: size} for letter in letters for size in self.typed.open_sizes]


def _optimum(side: Items) -> tuple[int, Items, Items] | None:
    """For argmax_w f: 1, w and f."""
    cursor, word = Cursor(side), ""
    while cursor.at_kind("word", "letter", "unknown", "remark") and len(word) < 6:
        word += re.sub(r"\\.?(?![a-z])|\W", "", cursor.take().text)
        if cursor.at_kind("group"):
            cursor.items[cursor.position : cursor.position + 1] = cursor.items[
                cursor.position
            ].parts[0]
    script = cursor.script("_") if word in ("argmax", "argmin") else None
    rest = tuple(cursor.items[cursor.position :])
    return (1 if word == "argmax" else -1, script, rest) if script else None


def _uphill(sense: int, formula: Expr, variable: Expr) -> Expr:
    """Two functions have the same optima if they rise in the same direction everywhere."""
    slope = ex.Derivative(formula, variable)
    return sense * slope / (fn.abs(slope) if slope.is_scalar else fn.norm(slope))


@dataclass(frozen=True)
class Line:
    sides: tuple[Items, ...]
    kind: Relation
    record: Record
    moment: Moment
    context: Context
    varying: Sequence[Written] = ()
    own: Definition | None = None  # that its chain makes, which cannot vouch for it
    held: frozenset[str] = frozenset()  # names that stand for themselves

    def _definitions(self, items: Items) -> dict[str, Definition | None]:
        found = {}
        for name, arguments in uses_in(items, self.record.primes_transpose):
            known = definition_of(name, arguments, self.record, self.moment)
            if block := self.record.partitions.latest(name.key, self.moment):
                name = block.whole
                known = definition_of(name, None, self.record, self.moment)
            is_usable = known is not self.own and name.key not in self.held
            is_one = known is not None and known.arguments is None
            found[name.key + spelling(() if is_one else arguments or ())] = (
                known if is_usable else None
            )
        return found

    def _unfoldings(self) -> Iterator[frozenset[Definition]]:
        """First the definitions of the names that only one side has, then all of them."""
        sides = [self._definitions(side) for side in (self.sides[0], self.sides[-1])]
        done: list[Definition] = []
        for is_thorough in (False, True):
            while len(done) < _MOST_UNFOLDED:
                keys = sides[0].keys() | sides[1] if is_thorough else sides[0].keys() ^ sides[1]
                open_ = [
                    d for s in sides for k, d in s.items() if k in keys and d and d not in done
                ]
                if not open_:
                    break
                done.append(latest := max(open_, key=lambda definition: definition.time))
                inner = self._definitions(latest.bodies[-1][0])
                inner |= self._definitions(latest.bodies[0][0]) if is_thorough else {}
                for side in (side for side in sides if latest in side.values()):
                    side.update(inner)
                    for key in [key for key, known in side.items() if known in done]:
                        del side[key]
            yield frozenset(done)
        yield frozenset()
        yield from (frozenset(done[:count]) for count in range(1, min(len(done), 4)))

    def versions(self, conventions: frozenset[str] = frozenset()) -> Iterator[Version | InputError]:
        """With more or fewer of the document's facts. The notation has one reading in all."""
        plans = [Plan(unfolded) for unfolded in dict.fromkeys(self._unfoldings())]
        for k, plan in enumerate(plans):
            survey = Survey(self.record, self.moment, plan, self.varying)
            try:
                yield from self._with_sizes(self._first_fit(survey, conventions))
            except LimitError as error:
                yield error
                continue
            except InputError as error:
                yield from (
                    [] if plan.is_gaussian or plan.has_joint or plan.holds_slopes else [error]
                )
                if not (k or survey.used):  # no definition was reached, so none can help
                    del plans[1:]
            if k < 2 or (plan.takes_first_body and len(plans) < _MOST_PLANS):
                plans += [other for other in _variants(survey) if other not in plans]

    def _with_sizes(self, version: Version) -> Iterator[Version]:
        """An identity that stands beside nothing has one of the line's sizes."""
        yield version
        sizes = {
            size for side in version.claim.formulas for size in side.free if type(size) is ex.Size
        }
        for spare in version.typed.spare_sizes:
            others = sorted(sizes - {spare}, key=str)
            for size in others[:3]:
                with contextlib.suppress(InputError):
                    opened = tuple(s for s in version.typed.open_sizes if s is not spare)
                    fitted = replace(version.typed, open_sizes=opened, spare_sizes=())
                    claim = version.with_values({spare: size})
                    yield from self._with_sizes(replace(version, claim=claim, typed=fitted))
        if len(ties := version.ties()) == 1:
            with contextlib.suppress(InputError):
                yield replace(version, claim=version.with_values(ties[0]), tied=ties[0])
        variables = {ex.base_of(node.variable) for node in _derivatives(version.claim)}
        if general := {  # a gradient by Σ is often taken as if Σ were any matrix
            s: ex.symbol(s.name, *s.shape)
            for s in variables
            if isinstance(s, ex.Symbol) and s.structure in ex.SQUARE_STRUCTURES
        }:
            with contextlib.suppress(InputError):
                yield replace(version, claim=version.with_values(dict(general.items())))

    def _first_fit(self, survey: Survey, conventions: frozenset[str]) -> Version:
        """The usual reading, or else one that shapes may choose."""
        usual = Choices(conventions=conventions)
        try:
            return self.version(survey, usual)
        except NoFit:
            for k in [k for k, ambiguity in enumerate(usual.met) if ambiguity.is_by_shape][:3]:
                with contextlib.suppress(InputError):
                    return self.again(survey.plan, Choices(frozenset([k]), conventions))
            raise

    def restates(self, head: Head) -> bool:
        """Whether the right side has only letters that the name's earlier definition reaches."""
        known = definition_of(head.name, head.arguments, self.record, self.moment)
        if known is None or known.section != self.moment.section:
            return keys_in(self.sides[1]) <= keys_in(self.sides[0])
        items = [*(head.arguments or ()), *(item for body, _ in known.bodies for item in body)]
        reach = reach_of(items, self.record, self.moment)
        return all(name.stem in reach for name in written_in(self.sides[1]))

    def at_first_sight(self) -> Version | None:
        """With the likeliest kinds and few changes to them."""
        with contextlib.suppress(InputError):
            plan = Plan(next(self._unfoldings()), patience=300)
            return self.again(plan, Choices())
        return None

    def again(self, plan: Plan, choices: Choices, leaning: Leaning = "") -> Version:
        survey = Survey(self.record, self.moment, plan, self.varying)
        return self.version(survey, choices, leaning)

    def version(self, survey: Survey, choices: Choices, leaning: Leaning = "") -> Version:
        for _ in range(2):
            found = typed(self._tree(survey, choices), survey, self.context.scope, leaning)
            left, right, *variables = found.value
            if not _imply(survey, Claim(left, right)):
                break
        if sum(node.weight for node in ex.visible(ex.Named, left, right)) > _MOST_WEIGHT:
            raise Unreadable("it is too long with its definitions")
        present = [v for v in (*variables, *self.context.varying) if ex.depends(left - right, v)]
        if self.kind != "equal" and not present:
            raise NoVariable("name its variable with the comment `gaussderiv: vary NAME`")
        relation = ex.EQUAL if self.kind == "equal" else ex.Relation(self.kind, tuple(present))
        given = relevant(tuple(self.context.given.items()), left, right)
        claim = Claim(left, right, relation, given)
        still = [node for node in _derivatives(claim) if not moves(node, {})]
        if still and (still == _derivatives(claim) or any(map(_is_of_name, still))):
            raise Unreadable("it is not known how this depends on the derivative's variable")
        return Version(claim, survey, found, choices)

    def _tree(self, survey: Survey, choices: Choices) -> Apply:
        for _ in range(_MOST_PASSES):
            size = survey.size
            survey.start_pass()
            for found in (choices.met, choices.doubts, choices.shape_doubts, choices.decimals):
                found.clear()
            tree = self._read(OpenReader((), self.context, choices, survey, 0))
            if survey.size == size:
                break
        return tree

    def _read(self, reader: OpenReader) -> Apply:
        left, right = map(_optimum, self.sides)
        if left and right and spelling(left[1]) == spelling(right[1]) and names_listed(left[1]):
            reader.choices.doubts.append("two functions may have the same optimum in other ways")
            variable = reader.variable(left[1])
            sides = [
                Apply(_uphill, (ex.number(sense), reader.inner(body), variable), 0)
                for sense, _, body in (left, right)
            ]
            return Apply(_together, tuple(sides), 0)
        varying = self.varying if self.kind != "equal" else ()
        variables = [reader.variable(name.items) for name in varying]
        return Apply(_together, (*map(reader.inner, self.sides), *variables), 0)


def _together(left: Expr, right: Expr, *variables: Expr) -> list[Expr]:
    claim = Claim(ex.as_expr(left), ex.as_expr(right))
    free = [v for v in variables if isinstance(ex.base_of(v), ex.Symbol | ex.Family)]
    return [claim.left, claim.right, *(v for v in free if not isinstance(v, ex.Family))]


def _derivatives(claim: Claim) -> list[ex.Derivative]:
    return [node for node in ex.nodes(claim.left, claim.right) if isinstance(node, ex.Derivative)]


def _is_of_name(derivative: ex.Derivative) -> bool:
    return isinstance(derivative.operand, ex.Symbol | ex.At | ex.Named | ex.Member)


def _imply(survey: Survey, claim: Claim) -> bool:
    """In dA/dx, A is a function of x. Returns whether that is news."""
    derivatives, before = _derivatives(claim), sum(map(len, survey.implied.values()))
    live = {node.variable for node in derivatives if moves(node, {})}
    for node in derivatives:
        if moves(node, {}) or (node.variable in live and not _is_of_name(node)):
            continue
        moved = node.variable.operand if isinstance(node.variable, ex.Transpose) else node.variable
        name = str(getattr(ex.base_of(moved), "name", ""))
        alike = [k for k, v in survey.moving.items() if name.lower().startswith(v.stem.lower())]
        for symbol in ex.symbols_in(node.operand):
            key = symbol.name if symbol.name in survey.unknowns else symbol.name.removesuffix("_•")
            if key in survey.unknowns and survey.unknowns[key].declared:
                continue
            survey.implied.setdefault(key, set()).update([name] if name in alike else alike)
    return sum(map(len, survey.implied.values())) > before


def _variants(survey: Survey) -> Iterator[Plan]:
    plan = survey.plan
    if (survey.has_integral or survey.measures) and not plan.is_gaussian:
        yield replace(plan, is_gaussian=True)
    if survey.has_slope:
        yield from (replace(plan, holds_slopes=True), Plan(holds_slopes=True))
    for said in survey.record.independences.near(None, survey.moment):
        if said.keys <= survey.varied and [*survey.measures] == [""]:
            yield replace(plan, independent=said)
    if survey.densities and not plan.has_joint:
        yield Plan(has_joint=True)
    if any(isinstance(used, Definition) and used.bodies[1:] for used in survey.used):
        yield replace(plan, takes_first_body=True)
    if any(isinstance(used, Partition) for used in survey.used):
        yield replace(plan, uses_blocks=False)


@dataclass
class Examination:
    """`versions` ends with the one that holds, if one does."""

    line: Line
    versions: list[Version]
    errors: list[InputError]

    @property
    def holding(self) -> Version | None:
        return next((version for version in self.versions[-1:] if version.verdict.holds), None)


def examine(line: Line, conventions: frozenset[str] = frozenset()) -> Examination:
    found = Examination(line, [], [])
    for version in line.versions(conventions):
        if isinstance(version, InputError):
            found.errors.append(version)
        elif all(version.claim != other.claim for other in found.versions):
            found.versions.append(version)
            if version.verdict.holds:
                break
    return found
