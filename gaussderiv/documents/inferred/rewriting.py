"""Puts an earlier equation's right side where its left side stands in a later line."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from gaussderiv.documents.inferred.lines import Examination, Line, examine
from gaussderiv.documents.inferred.names import content, is_name
from gaussderiv.documents.inferred.record import Fact, Record, looks_of
from gaussderiv.documents.items import Item, Items
from gaussderiv.documents.operators import is_derivative
from gaussderiv.documents.statements import CLOSING, OPENING, depths, is_sign, is_sum

_MOST_ALONE = 2
_REACHING = ("∑", "∏", "∫", "∇", "∂", "/", "∘", "⊗", ":")


def _differentiates(item: Item) -> bool:
    """Whether it acts on what follows."""
    if item.kind == "frac":
        return is_derivative(item) and all(i.kind == "^" for i in content(item.parts[0])[1:])
    return is_derivative(item) or (item.kind == "letter" and item.text == "d")


def _is_unit(before: Items, run: Items, after: Items) -> bool:
    """Whether brackets around the run would change nothing."""
    last = next((item for item in reversed(before) if item.kind not in ("^", "_")), None)
    starts_term = last is None or is_sign(last, *OPENING, ",", "+")
    ends_term = not after or is_sign(after[0], *CLOSING, ",", "+", "-")
    outer = [item for item, depth in zip(run, depths(run), strict=True) if not depth]
    if is_sum(run) or any(is_sign(item, "∘", "⊗", ":", "/") for item in outer):
        return starts_term and ends_term
    is_call = is_name(run[0]) and is_sign(run[-1], *CLOSING) and len(outer) == 3
    reaches = any(i.kind == "word" or is_sign(i, *_REACHING) or _differentiates(i) for i in outer)
    if not (ends_term or is_call) and (
        reaches
        or after[0].kind in ("^", "_", "digit")
        or is_sign(after[0], "'", "!")
        or (is_sign(after[0], *OPENING) and not is_sign(run[-1], *CLOSING))
    ):
        return False
    if last is None or starts_term or is_sign(last, "-", "·", "∑"):
        return True
    is_argument = is_name(last) and is_sign(run[0], *OPENING)
    is_glued = run[0].kind == "digit" and last.kind == "digit"
    return is_sign(last, *CLOSING) or not (last.kind in ("word", "sign") or is_argument or is_glued)


def _rewritten(items: Items, record: Record, choose: Callable[[str], Fact | None]) -> Items:
    """Nothing under a derivative is touched, since an equation may hold at one point only."""
    items, done, k = content(items), list[Item](), 0
    while k < len(items):
        item = items[k]
        for length in sorted(record.fact_lengths.get(looks_of([item]), ()), reverse=True):
            run = items[k : k + length]
            if _is_unit(items[:k], run, items[k + length :]) and (fact := choose(looks_of(run))):
                done.append(Item("group", "", item.token, (fact.right,)))
                k += length
                break
        else:
            if _differentiates(item):
                return (*done, *items[k:])
            if item.kind in ("frac", "group", "sqrt", "matrix") and not is_derivative(item):
                item = replace(item, parts=tuple(_rewritten(p, record, choose) for p in item.parts))
            done.append(item)
            k += 1
    return tuple(done)


def _by_facts(line: Line, since: int) -> Iterator[tuple[Line, list[Fact]]]:
    """With all that apply, and then with some of them alone."""
    own = {*map(looks_of, line.sides)}

    def choose(used: list[Fact], only: Fact | None, looks: str) -> Fact | None:
        for fact in line.record.facts.near(looks, line.moment):
            is_near = fact.section == line.moment.section or looks == looks_of(line.sides[0])
            is_before = fact.time < since or (fact.is_moment and fact.time > line.moment.time + 1)
            if is_near and is_before and only in (None, fact):
                if own == {looks, looks_of(fact.right)} or fact.place in line.record.doubted:
                    return None  # to say it again shows nothing
                used.append(fact)
                return fact
        return None

    def attempt(only: Fact | None) -> tuple[Line, list[Fact]]:
        used = list[Fact]()
        chooser = functools.partial(choose, used, only)
        sides = tuple(_rewritten(side, line.record, chooser) for side in line.sides)
        return replace(line, sides=sides), list(dict.fromkeys(used))

    changed, used = attempt(None)
    yield from [(changed, used)] * bool(used)
    yield from map(attempt, used[:_MOST_ALONE] if used[1:] else ())


def holding_by_facts(line: Line, since: int) -> Examination | None:
    """`since` is when the line's own chain began."""
    for changed, used in _by_facts(line, since):
        if version := (found := examine(changed)).holding:
            version.survey.used += used
            return found
    return None
