"""Goes back over the lines that the declarations do not settle, once all the text is known."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gaussderiv.documents import policy
from gaussderiv.documents.claims import Outcome, unchecked
from gaussderiv.documents.conventions import Conventions
from gaussderiv.documents.inferred import solving
from gaussderiv.documents.inferred.assumptions import assumptions_of, places_used
from gaussderiv.documents.inferred.chains import Sign
from gaussderiv.documents.inferred.letters import density_named
from gaussderiv.documents.inferred.lines import Examination, Line, Version, examine
from gaussderiv.documents.inferred.names import (
    Written,
    is_probability,
    keys_in,
    lone_name,
    written_in,
)
from gaussderiv.documents.inferred.record import Equation, Record, Span
from gaussderiv.documents.inferred.rewriting import holding_by_facts
from gaussderiv.documents.inferred.shapes import NoFit
from gaussderiv.documents.inferred.unknowns import definition_of
from gaussderiv.documents.inferred.wording import as_written, plain
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.notation import DENOMINATOR, ROWS, TRANSPOSED
from gaussderiv.documents.operators import is_derivative
from gaussderiv.findings import Cause, Finding, Findings, Mention, Progress

_MOST_PREMISES = 3


@dataclass(frozen=True)
class Pending:
    """A sign, and what the first pass made of it."""

    sign: Sign
    position: int  # of its finding, or of the next one
    mention: int  # the position of its entry among the definitions, if it is one
    is_definition: bool


@dataclass(frozen=True)
class _InConventions:
    line: Line

    def outcome(self, conventions: frozenset[str] = frozenset()) -> Outcome:
        return _outcome(examine(self.line, conventions))


def _outcome(found: Examination) -> Outcome:
    if not found.versions:
        items = spelling([item for side in found.line.sides for item in side])
        may_fit = "∂" in items and any(isinstance(error, NoFit) for error in found.errors)
        return Outcome(conventions_met={ROWS, DENOMINATOR, TRANSPOSED} if may_fit else set())
    last = found.versions[-1]
    met = last.choices.conventions_met
    return Outcome(last.claim, last.verdict, conventions_met=met, is_inferred=True)


class Inference:
    def __init__(self, record: Record, findings: Findings, conventions: Conventions) -> None:
        self.record, self.findings, self.conventions = record, findings, conventions
        self.equations: set[Sign] = set()  # no identities, or at least not shown to be
        self.variables: dict[int, Sequence[Written]] = {}  # of each section's latest function
        self.inserted: dict[int, float] = {}  # where the findings for former definitions belong
        self.dropped: set[int] = set()  # claims that turned out to be definitions
        self.restated: set[int] = set()  # and the reverse

    def run(self, pending: Sequence[Pending], progress: Progress) -> None:
        """A chain at a time, since a line's neighbours bear on its verdict."""
        done = 0
        for _, signs in itertools.groupby(pending, key=lambda each: each.sign.chain):
            for each, found in [(each, self._examined(each)) for each in signs]:
                if found is not None:
                    self._rule(each, found)
                progress(each.sign.place.file, done := done + 1, len(pending))

    def finish(self) -> None:
        """Puts the findings in the document's order."""
        claims = self.findings.claims
        kept = [k for k in range(len(claims)) if k not in self.dropped]
        claims[:] = [claims[k] for k in sorted(kept, key=lambda k: self.inserted.get(k, k))]
        mentions = self.findings.definitions
        mentions[:] = [mention for k, mention in enumerate(mentions) if k not in self.restated]

    def _varying(self, sign: Sign) -> Sequence[Written]:
        """By a comment, by the function on the left, by the prose, or by the function before."""
        head = sign.chain.head
        if sign.variables or sign.context.varying:
            names = {name.key: name for name in written_in([*sign.left, *sign.right])}
            return [names[key] for key in sign.variables if key in names]
        if head and head.variables:
            self.variables[sign.section] = head.variables
        elif said := self.record.variables.latest(None, sign.moment):
            return [said.name]
        return self.variables.get(sign.section, ())

    def _line(self, sign: Sign) -> Line:
        varying = self._varying(sign)
        right, kind = sign.right, sign.kind
        if (named := lone_name(sign.constant[1:])) and kind == "constant":  # "+ C, where C = …"
            known = definition_of(named, None, self.record, sign.moment)
            if known and known.time > sign.time:
                right, kind = (*right, *sign.constant), "equal"
        return Line(
            (sign.left, right), kind, self.record, sign.moment, sign.context, varying,
            sign.chain.definition,
        )  # fmt: skip

    def _examined(self, pending: Pending) -> Examination | None:
        sign, chain = pending.sign, pending.sign.chain
        line = self._line(sign)
        old = None if pending.is_definition else self.findings.claims[pending.position]
        if old and old.verdict != "unchecked":
            return None
        if sign.item.text == ":=" and pending.is_definition:
            return None
        if (old and old.claim) or self._is_first_definition(sign):
            found = self._by_rules_of_probability(sign, line) if not old else None
            found = found or Examination(line, [], [])
        else:
            found = examine(line)
        if not found.holding and (old or found.versions or found.errors):
            found = holding_by_facts(line, chain.signs[0].time) or found
        if version := found.holding:
            self.record.confirmed.update(dict.fromkeys(version.survey.used, sign.time))
        else:
            self.equations.add(sign)
        is_constraint = len(chain.signs) == 1 or not keys_in(sign.right)
        if is_constraint and not (found.holding or chain.definition or sign.named):
            keys = keys_in([*sign.left, *sign.right])
            self.record.equations.add(sign.section, Equation(sign.place, sign.time, Span(), keys))
        return found

    def _by_rules_of_probability(self, sign: Sign, line: Line) -> Examination | None:
        """p(x | y) = p(y | x) p(x) / p(y) looks like a definition, and is an identity."""
        head, right = sign.chain.head, written_in(sign.right)
        if head and density_named(head.name):  # its formula defines it only if it is not ours
            return found if (found := examine(line)).holding else None
        if not (head and is_probability(head.name) and any(map(is_probability, right))):
            return None
        found = examine(line)
        is_closed = keys_in(sign.right) <= keys_in(sign.left)
        return found if found.holding or is_closed else None

    def _is_first_definition(self, sign: Sign) -> bool:
        head = sign.chain.head if sign.is_first else None
        if sign.named is not None:
            return True
        if head is None or head.name.key in keys_in(sign.right):
            return False
        block = self.record.partitions.latest(head.name.key, sign.moment)
        if block and block.time <= sign.time and head.name.is_capital:
            return False
        known = definition_of(head.name, head.arguments, self.record, sign.moment)
        return known is None or known.time > sign.time

    def _premises(self, sign: Sign) -> Iterator[tuple[Sign, Items, Items]]:
        """The equations of this display and the one before, the latest first."""
        before = sign.chain.before if sign.is_first and sign.kind == "equal" else None
        is_stationary = sign.lead.seeks_optimum or spelling(sign.right) == "0"
        for _ in range(_MOST_PREMISES):
            if not (before and before.signs and before.display >= sign.chain.display - 1):
                return
            last = before.signs[-1]
            if last.section == sign.section and last.kind == "equal" and last.item.text == "=":
                if spelling(before.first) == "0":
                    yield last, before.first, last.right
                elif last in self.equations:
                    yield last, last.left, last.right
                is_slope = any(map(is_derivative, before.first[:1])) and keys_in(last.right)
                if is_slope and is_stationary and not any(map(is_derivative, sign.left)):
                    yield last, last.right, (Item("digit", "0", last.item.token),)
            before = before.before

    def _steps(self, sign: Sign, line: Line) -> Iterator[tuple[Sign, solving.Move | None]]:
        """From each equation that has all of the line's names."""
        for before, *premise in self._premises(sign):
            known, head, sides = keys_in([*premise[0], *premise[1]]), sign.chain.head, line.sides
            if head and head.name.key not in known and not head.arguments:  # ŵ solves for w
                power = [item for item in sides[0] if spelling([item]) in ("^{2}", "^{-1}")]
                sides = ((replace(head.name.letter, accents=()), *power), sides[1])
            is_new = spelling(premise[0]) != spelling(sides[0])
            if is_new and keys_in([*sides[0], *sides[1]]) <= known:
                yield before, solving.step_from(premise, replace(line, sides=sides), before)

    def _rule(self, pending: Pending, found: Examination) -> None:
        sign = pending.sign
        old = None if pending.is_definition else self.findings.claims[pending.position]
        steps = [] if found.holding else list(self._steps(sign, found.line))
        moves = [move for _, move in steps if move]
        step = next((move for move in moves if move.proof), next(iter(moves), None))
        ruled = policy.rule_on_inferred(sign, found, step)
        is_solution = any(s.chain is sign.chain.before and not s.chain.head for s, _ in steps)
        if ruled is None and is_solution and sign.chain.head and not sign.chain.head.arguments:
            reason = "it was not shown to follow from the equation before it"
            ruled = unchecked(sign.place, reason, cause=Cause.UNEXPLAINED), None
        if ruled is None:  # a definition
            if old and not old.claim and not self._has_declared(sign):
                self.dropped.add(pending.position)
                name = sign.named or written_in(sign.chain.first)[0]
                self.findings.definitions.append(Mention(sign.place, name.key))
            return
        finding, version = ruled
        is_all_declared = self._has_declared(sign) and not any(
            v.typed.symbols for v in found.versions
        )
        is_step = step is not None and version is step.version
        self.record.unsettled.update([sign.place] * (finding.verdict == "unchecked"))
        if old and (old.claim or is_all_declared) and finding.verdict != "holds" and not is_step:
            return  # the first pass has said why
        if not old and finding.verdict == "unchecked" and self._has_declared(sign):
            return  # among declared names, it stays the definition that the first pass made
        if version:
            finding = _explained(finding, version)
        self.record.doubted.update(
            [sign.place] * bool(finding.repairs or finding.verdict == "refuted")
        )
        position = pending.position
        if pending.is_definition:
            self.restated.add(pending.mention)
            position = len(self.findings.claims)
            self.inserted[position] = pending.position - 0.5
        self.findings.claims[position : position + 1] = [finding]
        if found.versions or found.errors:
            self.conventions.observe(
                _InConventions(found.line), _outcome(found), position, sign.place.line
            )

    def _has_declared(self, sign: Sign) -> bool:
        names = sign.context.scope.names
        return any(key.partition("_")[0] in names for key in keys_in([*sign.left, *sign.right]))


def _explained(finding: Finding, version: Version) -> Finding:
    assert finding.place is not None
    assumed = tuple(assumptions_of(version, finding.place))
    return replace(
        finding, assumed=assumed, uses=places_used(version), claim=plain(finding.claim),
        counterexample=plain(finding.counterexample),
        repairs=tuple(replace(r, message=as_written(r.message, version)) for r in finding.repairs),
    )  # fmt: skip
