"""Gives one relation sign its verdict, in the usual reading of its two sides.

Where notation is ambiguous, shapes may rule the usual reading out. Whether the line then holds
never chooses between readings.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker import Verdict, judge
from gaussderiv.documents.context import Context, Undeclared, Unreadable
from gaussderiv.documents.cursor import DERIVATIVE_REACH, Ambiguity, Choices
from gaussderiv.documents.formulas import FormulaReader
from gaussderiv.documents.items import Item, letters_in, spelling
from gaussderiv.documents.statements import is_sign
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.findings import Cause, Finding, Place, finding, written
from gaussderiv.syntax import Reading, Scope, elaborate, write_declarations
from gaussderiv.syntax.tree import Apply, names_in

_MOST_READINGS = 24
_TOTAL = Ambiguity("the derivative sees through the assumption")


class Misfit(InputError):
    """The shapes of declared symbols do not fit."""

    def __init__(self, error: ex.ShapeError) -> None:
        super().__init__(str(error))
        kinds = {type(size) for size in error.sizes or () if size is not ex.ONE}
        self.may_be_special_case = kinds == {ex.Size, ex.Num}


def without_constant(side: Sequence[Item], context: Context) -> tuple[Sequence[Item], bool]:
    """The side without its "+ const" or undeclared "+ C", and whether it had one."""
    if (
        len(side) > 2
        and spelling(side[-2:]) in ("+C", "+c")
        and side[-1].text not in context.broken
        and context.lookup(side[-1].text) is None
        and not side[-1].is_bold
    ):
        return side[:-2], True
    for k, item in enumerate(side):
        is_constant = item.kind in ("word", "remark") and item.text.lower().startswith("const")
        if is_constant and (k == 0 or is_sign(side[k - 1], "+", "-")):
            rest = [*side[: max(k - 1, 0)], *side[k + 1 :]]
            return rest or [replace(item, kind="digit", text="0")], True
    return side, False


def without_constants(
    sides: Sequence[Sequence[Item]], context: Context
) -> list[tuple[Sequence[Item], bool]]:
    """A c that has another part in the line is a symbol, as in a(b + c) or ax² + bx + c."""
    cut = [without_constant(side, context) for side in sides]
    letters = letters_in([item for side, _ in cut for item in side])
    taken = letters | ({"c"} if letters >= {*"abx"} else set())
    return [
        (side, False) if spelling(side[-1:]) in taken & {*"cC"} else shorter
        for side, shorter in zip(sides, cut, strict=True)
    ]


def _undeclared(reading: Reading) -> Undeclared:
    names = ", ".join(symbol.name for symbol in reading.assumed)
    guess = "; ".join(
        write_declarations(Scope({symbol.name: symbol for symbol in reading.assumed}))
    )
    guess += "`, or a family such as `x: vector(D)[N]" * any(
        re.search("_[ijkn]$", s.name) for s in reading.assumed
    )
    return Undeclared(
        f"{names} {'are' if reading.assumed[1:] else 'is'} not declared; declare, for "
        f"example, `{guess}`"
    )


def read_sides(
    sides: Sequence[Sequence[Item] | Expr], context: Context, choices: Choices
) -> list[Expr]:
    """The sides as formulas of one shape. A misfit is reported only if all names are declared."""

    def together(*values: Expr) -> list[Expr]:
        claim = Claim(ex.as_expr(values[0]), ex.as_expr(values[-1]))
        return [claim.left, claim.right][: len(values)]

    tree = Apply(
        together,
        tuple(
            s if isinstance(s, Expr) else FormulaReader(s, context, choices).whole() for s in sides
        ),
        0,
    )
    try:
        reading = elaborate(tree, context.scope)
    except ex.ShapeError as error:
        if unknown := [
            name.text
            for name in names_in(tree)
            if name.role in ("value", "matrix", "scalar", "size")
        ]:
            raise Undeclared(
                f"{', '.join(dict.fromkeys(unknown))} must be declared, as in `{unknown[0]}: "
                f"{'matrix(m, n)' if unknown[0][0].isupper() else 'scalar'}`"
            ) from None
        if doubts := [*choices.doubts, *choices.shape_doubts]:
            raise Unreadable(f"{error}, but {doubts[0]}") from None
        raise Misfit(error) from None
    if reading.assumed:
        raise _undeclared(reading)
    loose = {*reading.open_sizes, *(ex.Size(n.text) for n in names_in(tree) if n.role == "size")}
    entries = {node.operand for node in ex.visible(ex.Entry, *reading.value)}
    if any(
        node.free & loose and node not in entries
        for node in ex.visible(ex.Constant, *reading.value)
    ) or loose - {*reading.open_sizes}:
        choices.doubts.append("a size in it is not declared")
    values: list[Expr] = reading.value
    return values


def _choices(conventions: frozenset[str]) -> Iterator[Choices]:
    """The usual reading, then those that differ in one ambiguous place, then in two."""
    yield (usual := Choices(conventions=conventions))
    places = range(len(usual.met))
    others = itertools.chain(itertools.combinations(places, 1), itertools.combinations(places, 2))
    for unusual in itertools.islice(others, _MOST_READINGS):
        yield Choices(frozenset(unusual), conventions)


def first_reading(side: Sequence[Item], context: Context) -> Expr:
    """The first well-shaped reading of one side."""
    errors = []
    for choices in _choices(frozenset()):
        try:
            return read_sides([side], context, choices)[0]
        except InputError as error:
            errors.append(error)
            if isinstance(error, LimitError):
                break
    raise errors[0]


@dataclass
class Outcome:
    """`claim` is None if no reading was well formed. `odd` is a reading that would have held."""

    claim: Claim | None = None
    verdict: Verdict | None = None
    error: InputError | None = None
    doubts: list[str] = field(default_factory=list)
    conventions_met: set[str] = field(default_factory=set)
    decimals: list[Decimal] = field(default_factory=list)
    odd: Ambiguity | None = None
    is_inferred: bool = False  # its shapes are

    @property
    def is_odd_ruled_out(self) -> bool:
        """A derivative that is worked out on the other side reaches to the end of its term."""
        if self.odd is DERIVATIVE_REACH and self.claim:
            sides = self.claim.left, self.claim.right
            return not all(ex.visible(ex.Derivative, side) for side in sides)
        return self.odd is not None and self.odd.is_firm

    @property
    def holds(self) -> bool:
        return self.verdict is not None and self.verdict.holds


@dataclass(frozen=True)
class Question:
    """One relation sign of a document."""

    left: Sequence[Item]
    right: Sequence[Item]
    kind: Literal["equal", "constant", "proportional"]
    variables: tuple[Expr, ...]
    given: ex.Given
    context: Context

    def _claim(self, choices: Choices) -> Claim:
        left, right = read_sides([self.left, self.right], self.context, choices)
        if any(variable in left.free | right.free for variable in choices.integrated):
            choices.doubts.append("its integral may be an antiderivative")
        has_index = any(isinstance(leaf, ex.Index) for leaf in left.free | right.free)
        if has_index and (line := self.context.customs.get("index")):
            choices.doubts.append(f"the text before line {line} sums over repeated indices")
        given = relevant(self.given, left, right)
        left, right = (_through_assumptions(side, dict(given), choices) for side in (left, right))
        relation = (
            ex.Relation(self.kind, self.variables)
            if self.kind != "equal" and self.variables
            else ex.EQUAL
        )
        derivatives = [
            n for n in ex.nodes(left, right) if isinstance(n, ex.Derivative | ex.TiedDerivative)
        ]
        if (
            derivatives
            and not any(moves(node, dict(given)) for node in derivatives)
            and ex.ZERO not in (left, right)
        ):
            formula, variable = derivatives[0].args
            if not isinstance(right, ex.Zeros):
                raise Unreadable(
                    f"as declared, {formula} does not depend on {variable}; define it, or "
                    "declare a function such as `A(t): matrix(n, n)`"
                )
        return Claim(left, right, relation, given)

    def _is_usually_well_formed(self) -> bool:
        """Whether each side can be read by itself in the usual way."""
        with contextlib.suppress(InputError):
            for side in (self.left, self.right):
                read_sides([side], self.context, Choices())
            return True
        return False

    def outcome(self, conventions: frozenset[str] = frozenset()) -> Outcome:
        found = Outcome()
        for choices in _choices(conventions):
            try:
                claim = self._claim(choices)
            except InputError as error:
                if not choices.unusual:
                    found.error = error
                    if isinstance(error, Undeclared | LimitError):
                        break
                continue
            finally:
                found.conventions_met |= choices.conventions_met
            is_by_shape = all(ambiguity.is_by_shape for ambiguity in choices.odd)
            if found.claim is None and (is_by_shape or not self._is_usually_well_formed()):
                found.claim, found.verdict = claim, judged(claim)
                found.doubts, found.decimals = choices.doubts, choices.decimals
                if found.verdict.status != "refuted":
                    break
            elif claim != found.claim and choices.odd and judged(claim).holds:
                found.odd = max(choices.odd, key=lambda ambiguity: ambiguity.is_firm)
                break
        return found

    def misfit(self, outcome: Outcome) -> Misfit | None:
        """An ill-shaped side refutes the claim, even if the other is unreadable."""
        if isinstance(outcome.error, Misfit):
            return outcome.error
        for side in (self.left, self.right):
            try:
                first_reading(side, self.context)
            except InputError as error:
                if isinstance(error, Misfit):
                    return error
        return None


def moves(derivative: ex.OfVariable, given: Mapping[Expr, Expr]) -> bool:
    variable = derivative.variable
    variable = variable.operand if isinstance(variable, ex.Transpose) else variable
    through = [given[symbol] for symbol in given if symbol in derivative.operand.free]
    return any(ex.depends(formula, variable) for formula in (derivative.operand, *through))


def relevant(given: ex.Given, *formulas: Expr) -> ex.Given:
    values, needed = dict(given), list(ex.symbols_in(*formulas))
    for symbol in needed:
        needed += [s for s in ex.symbols_in(values.get(symbol, symbol)) if s not in needed]
    return tuple(pair for pair in given if pair[0] in needed)


def _through_assumptions(side: Expr, given: Mapping[Expr, Expr], choices: Choices) -> Expr:
    """A derivative holds an assumed symbol still, unless nothing else in it moves."""

    def change(node: Expr) -> Expr:
        if not (isinstance(node, ex.Derivative) and moves(node, given)):
            return node
        seen_through = ex.substitute(
            node.operand, {s: v for s, v in given.items() if s is not node.variable}
        )
        is_direct = moves(node, {})
        is_still = seen_through is node.operand or (is_direct and choices.is_usual(_TOTAL))
        return node if is_still else ex.Derivative(seen_through, node.variable)

    return ex.bottom_up(side, change, lambda node: not node.is_variable) if given else side


def judged(claim: Claim) -> Verdict:
    """After a logarithm, authors write ∝ for "equal up to an added constant" too."""
    verdict = judge(claim)
    is_logarithm = isinstance(claim.left, op.Log)
    if not verdict.holds and is_logarithm and claim.relation.kind == "proportional":
        loose = judge(replace(claim, relation=replace(claim.relation, kind="constant")))
        if loose.holds:
            return replace(loose, note='∝ was read as "equal up to an added constant"')
    return verdict


def unchecked(
    place: Place, reason: str, claim: Claim | None = None, cause: Cause = Cause.OTHER
) -> Finding:
    return Finding("unchecked", place, written(claim) if claim else "", reason, cause=cause)


def with_unknown_variable(
    claim: Claim, kind: Literal["constant", "proportional"], place: Place
) -> Finding:
    """ "+ const" or "∝" with no variable named: refuted only if it fails for every variable."""
    shared = [
        s for s in ex.symbols_in(claim.left) if s in claim.right.free and isinstance(s, ex.Symbol)
    ]
    blocks = [
        b for b in ex.visible(ex.Block, claim.left, claim.right) if isinstance(b.operand, ex.Symbol)
    ]
    options = [
        replace(claim, relation=ex.Relation(kind, (v,)))
        for v in (*shared, *blocks)
        if ex.structure_of(v) != "orthogonal"
    ]
    verdicts = [(option, judged(option)) for option in options]
    if verdicts and all(verdict.status == "refuted" for _, verdict in verdicts):
        return finding(*verdicts[0], place)
    good = [str(option.relation.variables[0]) for option, verdict in verdicts if verdict.holds]
    advice = f"it holds as a function of {' or '.join(good)}; " if good else ""
    return unchecked(
        place,
        f"{advice}name its variable with the comment `gaussderiv: vary "
        f"{good[0] if good else 'NAME'}`",
        claim,
    )
