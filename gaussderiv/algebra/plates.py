"""Finds what a sum over data has to do with one member of a family."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from gaussderiv import expressions as ex
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr

Ranges: TypeAlias = tuple[tuple[Expr, Expr], ...]  # each index with its count, outermost first


class NotConjugate(Stuck):
    """A term has the variable in a form that its family cannot take."""

    def __init__(self, term: Expr, variable: Expr, wanted: str) -> None:
        super().__init__(f"the term {term} is not {wanted}")
        self.variable = variable


class Entangled(NotConjugate):
    """A term joins members or entries that are inferred one at a time."""


class Plated(NamedTuple):
    """A term for each value of some indices, or a variable's member for each."""

    body: Expr
    ranges: Ranges = ()

    @property
    def total(self) -> Expr:
        formula = self.body
        for index, count in reversed(self.ranges):
            formula = ex.Sum(formula, index, count)
        return formula

    @property
    def indices(self) -> list[Expr]:
        return [index for index, _ in self.ranges]

    @property
    def base(self) -> Expr:
        return ex.base_of(self.body)


def total_of(terms: Sequence[Expr]) -> Expr:
    return ex.add(*[term for term in terms if not ex.is_zero(term)] or [ex.ZERO])


def _terms(formula: Expr, base: Expr, ranges: Ranges, scale: Expr) -> Iterator[Plated]:
    """Sums are opened only around the symbol."""
    holders = [child for child in formula.args if base in child.free]
    if isinstance(formula, ex.Add) and holders:
        for term in formula.args:
            yield from _terms(term, base, ranges, scale)
    elif isinstance(formula, ex.Sum) and holders:
        index = ex.fresh_index(scale, formula, *[i for i, _ in ranges], prefer=formula.index)
        term = ex.substitute(formula.operand, {formula.index: index})
        yield from _terms(term, base, (*ranges, (index, formula.count)), scale)
    elif isinstance(formula, ex.Mul) and len(holders) == 1:
        others = [factor for factor in formula.args if factor is not holders[0]]
        yield from _terms(holders[0], base, ranges, ex.mul(scale, *others))
    else:
        yield Plated(ex.mul(scale, formula), ranges)


def occurs_only_in(formula: Expr, base: Expr, picks: Sequence[Expr]) -> bool:
    return base not in ex.nodes(formula, enter=lambda node: node not in picks)


def terms_with(formula: Expr, base: Expr) -> Expr:
    return total_of([t.total for t in _terms(formula, base, (), ex.ONE) if base in t.body.free])


def member_in(formula: Expr, variable: Plated) -> Expr:
    """The one member of the variable that the formula holds."""
    base = variable.base
    if not variable.ranges:
        return base
    picks = [n for n in ex.nodes(formula) if type(n) is type(variable.body) and n.operand is base]
    is_alone = len(picks) == 1 and occurs_only_in(formula, base, picks)
    if not (is_alone and picks[0].free <= formula.free):
        raise Entangled(formula, variable.body, f"a function of a single member of {base}")
    return picks[0]


def keys_of(member: Expr) -> list[Expr]:
    """Its indices, without the 1 that a vector's entry has for a column."""
    is_of_vector = isinstance(member, ex.Entry) and member.operand.is_column
    return [] if isinstance(member, ex.Symbol) else list(member.args[1 : 2 if is_of_vector else 3])


def _at_member(term: Plated, variable: Plated) -> Expr:
    body, ranges = term
    for label in ex.picking_labels(body, variable.base) if variable.ranges else ():
        opened = ex.by_indicator(body, label)
        index = ex.fresh_index(*ex.nodes(body), *[i for i, _ in ranges], prefer=opened.index)
        body = ex.substitute(opened.operand, {opened.index: index})
        ranges = (*ranges, (index, opened.count))
    keys, counts = keys_of(member_in(body, variable)), dict(ranges)
    if len({*keys}) < len(keys) or [*map(counts.get, keys)] != [n for _, n in variable.ranges]:
        raise NotConjugate(body, variable.body, f"the same for each member of {variable.base}")
    renamed = dict(zip(keys, variable.indices, strict=True))
    for index in (index for index in counts if index not in keys):
        renamed[index] = ex.fresh_index(*variable.indices, *renamed.values(), prefer=index)
    rest = tuple((renamed[index], count) for index, count in ranges if index not in keys)
    return Plated(ex.substitute(body, renamed), rest).total


def localised(formula: Expr, variable: Plated) -> tuple[Expr, Expr]:
    """The formula is the first part, summed over the variable's members, plus the second."""
    terms = list(_terms(formula, variable.base, (), ex.ONE))
    own = [_at_member(term, variable) for term in terms if variable.base in term.body.free]
    rest = [term.total for term in terms if variable.base not in term.body.free]
    return total_of(own), total_of(rest)
