"""Looks for the small change that makes a line hold, in the line or in a definition."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from gaussderiv import expressions as ex
from gaussderiv.checker import Edit, Repair, RepairKind, edits, judge, repairs
from gaussderiv.documents.cursor import Choices, Cursor
from gaussderiv.documents.inferred.alternatives import is_restricted
from gaussderiv.documents.inferred.binders import AVERAGED
from gaussderiv.documents.inferred.effort import MOST_TO_MEND, effort
from gaussderiv.documents.inferred.lines import Line, Version
from gaussderiv.documents.inferred.names import TRANSPOSES, is_name, is_probability, take_written
from gaussderiv.documents.inferred.record import Definition
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import is_sign
from gaussderiv.documents.typeset import typeset
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr

_MOST_TRIED = 24


class _Toggle(NamedTuple):
    rank: int  # a vector in front of a product is the likeliest to lack its transpose
    items: Items
    words: str
    kind: RepairKind = "transpose"


def _toggled(items: Items) -> Iterator[_Toggle]:
    """With one factor transposed, or with one transpose dropped."""
    cursor = Cursor(items)
    while (item := cursor.peek()) is not None:
        start, name = cursor.position, take_written(cursor, True) if is_name(item) else None
        own = name.items if name else (cursor.take(),)
        before, after = cursor.items[:start], cursor.items[cursor.position :]
        is_before_factor = bool(after) and (is_name(after[0]) or is_sign(after[0], "("))
        if item.kind == "^" and spelling(item.parts[0]) in TRANSPOSES:
            words = f"drop the transpose after {typeset(before[-3:])}"
            yield _Toggle(1, (*before, *after), words, "spare transpose")
        elif is_before_factor and (
            not (is_probability(name) and is_sign(after[0], "("))
            if name
            else is_sign(item, ")", "]")
        ):
            mark = Item("^", "^", item.token, ((Item("sign", "⊤", item.token),),))
            what = typeset(own) if name else f"the bracket that ends in {typeset(before[-3:])}"
            rank = 2 * bool(name and name.is_capital)
            yield _Toggle(rank, (*before, *own, mark, *after), f"transpose {what}")
        for k, part in enumerate(item.parts if item.kind in ("frac", "group", "sqrt", "^") else ()):
            for inner in _toggled(part):
                changed = replace(item, parts=(*item.parts[:k], inner.items, *item.parts[k + 1 :]))
                yield inner._replace(items=(*before, changed, *after))


def with_transpose_mended(line: Line) -> tuple[Version, Repair] | None:
    left, right = line.sides
    candidates = [(each, (left, each.items), "right") for each in _toggled(right)]
    candidates += [(each, (each.items, right), "left") for each in _toggled(left)]
    for toggle, sides, side in sorted(candidates, key=lambda each: each[0].rank)[:_MOST_TRIED]:
        version = replace(line, sides=sides).at_first_sight()
        if version and version.verdict.holds and not version.choices.doubts:
            return version, Repair(
                toggle.kind, f"it holds if you {toggle.words} on the {side}", side
            )
    return None


def _other_numbers(formula: Expr) -> Iterator[Edit]:
    """With one power, one number or the sign of one block changed."""
    match formula:
        case ex.Pow(base, ex.Num(power)) if power.denominator == 1:
            for other in (power - 1, power + 1):
                words = f"raise {base} to {other} in place of {power}"
                yield from [Edit("power", words, base ** ex.number(other))] if other else []
        case ex.Symbol() if formula.is_scalar:
            yield Edit("power", f"square {formula}", formula**2)
        case ex.BlockMatrix():
            for k, cell in enumerate(formula.args):
                cells = (*formula.args[:k], -cell, *formula.args[k + 1 :])
                yield Edit("sign", f"change the sign of the block {cell}", formula.rebuild(cells))
        case ex.Mul((ex.Num(value), *rest)):
            sizes = {abs(value) * 2, abs(value) / 2, Fraction(1), Fraction(2), Fraction(1, 2)}
            for other in sorted(sizes - {abs(value)}):
                words = f"put {other} for the factor {abs(value)} of {ex.mul(*rest)}"
                yield Edit(
                    "factor", words, ex.mul(ex.number(other if value > 0 else -other), *rest)
                )
    is_closed = not ex.is_open(formula) or isinstance(formula, ex.Constant | ex.Indexed | ex.Block)
    count = 1 if isinstance(formula, ex.Binder) else len(formula.args)
    for k, child in enumerate(() if is_closed else formula.args[:count]):
        for edit in _other_numbers(child):
            children = (*formula.args[:k], edit.result, *formula.args[k + 1 :])
            with contextlib.suppress(InputError):
                yield replace(edit, result=formula.rebuild(children))


def _holds(claim: Claim) -> bool:
    return judge(claim, 1).holds and judge(claim).holds


def small_changes(formula: Expr) -> Iterator[Edit]:
    for changes in (edits(formula), _other_numbers(formula)):
        yield from itertools.islice(changes, 2 * _MOST_TRIED)


def _change_within(version: Version, named: ex.Named) -> Edit | None:
    for edit in small_changes(named.operand):
        with contextlib.suppress(InputError):
            if _holds(version.with_values({named: ex.Named(named.name, edit.result)})):
                return edit
    return None


def hiding_slip(line: Line, holding: Version) -> Repair | None:
    """For a line that holds by definitions: the sign or factor that would make it hold without.

    Then they make a term vanish, and may well be those of some special case.
    """
    if not any(isinstance(each, Definition) for each in holding.survey.used):
        return None
    with contextlib.suppress(InputError):
        plain = line.again(replace(holding.survey.plan, unfolded=frozenset()), Choices())
        claim = plain.claim
        is_closed = {*ex.symbols_in(claim.right)} <= {*ex.symbols_in(claim.left)}
        if is_closed and effort(claim) <= MOST_TO_MEND and not ex.is_zero(claim.right):
            found = repairs(claim, plain.verdict)
            return next((r for r in found if r.kind in ("sign", "factor", "count")), None)
    return None


def with_other_index(claim: Claim) -> Repair | None:
    """Where each side has one free index of its own."""
    wanted, written = (
        [leaf for leaf in side.free - other.free if isinstance(leaf, ex.Index)]
        for side, other in ((claim.left, claim.right), (claim.right, claim.left))
    )
    if len(wanted) == len(written) == 1:
        right = ex.substitute(claim.right, {written[0]: wanted[0]})
        if right is not claim.left and _holds(replace(claim, right=right)):
            message = f"it holds with {wanted[0]} in place of {written[0]} on the right"
            return Repair("index", message, "right")
    return None


def hints_for(version: Version) -> list[Repair]:
    """Small changes to the line itself that make it hold."""
    claim = version.claim
    kinds = ["symbol", "structure", "convention"]  # these are as likely another meaning
    if not ex.visible(ex.Derivative, claim.left) and is_restricted(version):
        kinds.append("transpose")  # what the reading leaves out may make a product symmetric
    if found := [each for each in repairs(claim, version.verdict) if each.kind not in kinds]:
        return found
    for edit in itertools.islice(_other_numbers(claim.right), 3 * _MOST_TRIED):
        if edit.result.shape == claim.right.shape and _holds(replace(claim, right=edit.result)):
            return [Repair(edit.kind, f"it holds if you {edit.description} on the right", "right")]
    means = [
        n for n in ex.nodes(claim.right) if isinstance(n, ex.Named) and n.name.startswith(AVERAGED)
    ]
    for named in [mean for mean in means if mean not in ex.nodes(claim.left)][:3]:
        if change := _change_within(version, named):
            message = f"it holds if you {change.description} within the expectation on the right"
            return [Repair(change.kind, message, "right")]
    return []


def with_definition_mended(version: Version) -> tuple[Definition, Edit] | None:
    """A definition in which one small change makes the line hold, and that change."""
    used = {
        d.name.key: d for d in version.survey.used if isinstance(d, Definition) and not d.is_usual
    }
    names = [n for n in ex.nodes(*version.claim.formulas) if isinstance(n, ex.Named)]
    for named in [name for name in names if name.name in used][:3]:
        if change := _change_within(version, named):
            return used[named.name], change
    return None
