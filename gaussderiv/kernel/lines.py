"""A formula on its way to being a step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Condition, Expr, Given, Relation


@dataclass(frozen=True)
class Reason:
    """What a rule leaves behind. A quiet one is shown only where no other rule ran."""

    name: str
    reference: str = ""
    kind: Literal["plain", "quiet", "stated"] = "plain"
    presupposes_structure: bool = False  # so that a note need not say "S is symmetric"
    remark: str = ""  # the author's own words, or the operator that it is about
    identity: Claim | None = None  # shown in place of words


class Rewritten(NamedTuple):
    """For a rule that has more to say than the new formula."""

    formula: Expr
    relation: Relation = ex.EQUAL
    reasons: Sequence[Reason] = ()  # in place of the rule's own


class Rewriter(Protocol):
    @property
    def reason(self) -> Reason: ...
    def __call__(self, formula: Expr, *arguments: Any) -> Expr | Rewritten: ...


@dataclass(frozen=True)
class Premise:
    """An earlier chain that a rule used, with `values` in place of its symbols."""

    chain: Any
    values: tuple[tuple[Expr, Expr], ...] = ()
    is_cited: bool = True

    def put(self, formula: Expr) -> Expr:
        return ex.substitute(formula, dict(self.values)) if self.values else formula

    @property
    def given(self) -> Given:
        return tuple((self.put(symbol), self.put(value)) for symbol, value in self.chain.given)

    @property
    def demands(self) -> list[Condition]:
        return [replace(c, formula=self.put(c.formula)) for c in self.chain.demands]


class Line:
    """It begins as `start`, and only a rule can change it."""

    __slots__ = ("formula", "premises", "reasons", "relation", "start")

    def __init__(self, start: Expr) -> None:
        self.start = self.formula = start
        self.reasons: tuple[Reason, ...] = ()
        self.premises: tuple[Premise, ...] = ()
        self.relation = ex.EQUAL

    def _moved(
        self, formula: Expr, reasons: Iterable[Reason], premises: Iterable[Premise], how: Relation
    ) -> Line:
        if formula is self.formula:
            return self
        line = Line(self.start)
        line.formula, line.relation = formula, composed(self.relation, how)
        line.reasons = tuple(dict.fromkeys([*self.reasons, *reasons]))
        line.premises = tuple(dict.fromkeys([*self.premises, *premises]))
        return line

    def by(self, rule: Rewriter, *arguments: Any) -> Line:
        """A rule that changes nothing leaves no trace. Chains among the arguments are premises."""
        result = rule(self.formula, *arguments)
        formula, relation, reasons = Rewritten(result) if isinstance(result, Expr) else result
        chains = [Premise(each) if hasattr(each, "steps") else each for each in arguments]
        premises = [each for each in chains if isinstance(each, Premise)]
        return self._moved(formula, reasons or [rule.reason], premises, relation)

    def then(self, line: Line) -> Line:
        assert line.start is self.formula
        return self._moved(line.formula, line.reasons, line.premises, line.relation)

    def _joined(self, formula: Expr, parts: Sequence[Line]) -> Line:
        assert all(part.relation.kind == "equal" for part in parts)
        reasons = [reason for part in parts for reason in part.reasons]
        return self._moved(formula, reasons, [p for part in parts for p in part.premises], ex.EQUAL)

    def within(self, *parts: Line) -> Line:
        """Each part's formula in place of its start."""
        new = {part.start: part.formula for part in parts}
        return self._joined(ex.transform(self.formula, new.get), parts)

    def inside(self, whole: Expr, place: Expr) -> Line:
        """The same change, where `whole` has that part."""
        start, end = (ex.substitute(whole, {place: part}) for part in (self.start, self.formula))
        return Line(start)._joined(end, [self])

    def in_children(self, children: Sequence[Line]) -> Line:
        """The same, for all the children of the formula and nothing else."""
        assert tuple(child.start for child in children) == self.formula.args
        return self._joined(ex.with_children(self.formula, [c.formula for c in children]), children)

    def hushing(self, *rules: Rewriter) -> Line:
        """A tactic may leave a reason unsaid, but it cannot add one."""
        quiet = {rule.reason: replace(rule.reason, kind="quiet") for rule in rules}
        reasons = [quiet.get(reason, reason) for reason in self.reasons]
        return Line(self.start)._moved(self.formula, reasons, self.premises, self.relation)


def composed(first: Relation, second: Relation) -> Relation:
    if "equal" in (first.kind, second.kind):
        return second if first.kind == "equal" else first
    shared = tuple(variable for variable in first.variables if variable in second.variables)
    if first.kind != second.kind or not shared:
        raise InputError("one chain cannot mix '+ const' and '∝', or their variables")
    return Relation(first.kind, shared)
