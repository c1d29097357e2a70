"""Writes a_1 b_1 + ⋯ + a_n b_n as a sum over an index, and lists with dots as vectors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gaussderiv.documents.inferred.names import content, is_dots, letters_of, with_letters
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import depths, is_sign


def _general(first: Items, last: Items, index: Item, bounds: list[Items]) -> Items | None:
    """The term of which both are instances. What stands for the index in the last is a bound."""
    if len(first) != len(last):
        return None
    general = []
    for mine, theirs in zip(first, last, strict=True):
        if spelling([mine]) == spelling([theirs]):
            general.append(mine)
        elif mine.text == "1" and theirs.kind == "letter":
            bounds.append((theirs,))
            general.append(index)
        elif mine.parts and (mine.kind, len(mine.parts)) == (theirs.kind, len(theirs.parts)):
            pairs = zip(mine.parts, theirs.parts, strict=True)
            parts = [_general(content(a), content(b), index, bounds) for a, b in pairs]
            if None in parts:
                return None
            general.append(replace(mine, parts=tuple(part or () for part in parts)))
        else:
            return None
    return tuple(general)


def pattern_of(parts: Sequence[Items]) -> tuple[Items, Item, Items] | None:
    """For t_1, [t_2, …], dots, t_n: the general term, its index and the bound."""
    if len(parts) < 3 or not parts[0] or not (parts[-2] and all(map(is_dots, parts[-2]))):
        return None
    taken, bounds = {*letters_of([*parts[0], *parts[-1]])}, list[Items]()
    free = next((letter for letter in "ijklrs" if letter not in taken), "")
    index = Item("letter", free, parts[0][0].token)
    term = _general(parts[0], parts[-1], index, bounds)
    if not (term and free) or len({*map(spelling, bounds)}) != 1:
        return None
    for number, part in enumerate(parts[1:-2], 2):
        digit = (Item("digit", str(number), index.token),)
        if spelling(with_letters(term, {free: digit})) != spelling(part):
            return None
    return term, index, bounds[0]


def _over(sign: str, term: Items, index: Item, bound: Items) -> list[Item]:
    token = index.token
    start = (index, Item("sign", "=", token), Item("digit", "1", token))
    scripts = [Item("_", "_", token, (start,)), Item("^", "^", token, (bound,))]
    inside = (Item("sign", sign, token), *scripts, Item("group", "", token, (term,)))
    return [Item("group", "", token, (inside,))]


def _product(items: Items) -> Items:
    factors = tuple(item for item in items if not is_sign(item, "·", "×"))
    k = next((k for k, item in enumerate(factors) if is_dots(item)), 0)
    last = factors[k + 1 :]
    if not (k and last) or k % len(last):
        return items
    parts = [factors[start : start + len(last)] for start in range(0, k, len(last))]
    found = pattern_of([*parts, factors[k : k + 1], last])
    return tuple(_over("∏", *found)) if found else items


def without_dots(items: Sequence[Item]) -> Sequence[Item]:
    """Dots within brackets wait until those are read."""
    if not any(map(is_dots, items)):
        return items
    terms: list[Items] = [()]
    for item, depth in zip(content(items), depths(content(items)), strict=True):
        if is_sign(item, "+") and not depth:
            terms.append(())
        else:
            terms[-1] += (item,)
    done: list[Items] = []
    for term in map(_product, terms):
        done.append(term)
        for start in range(max(len(done) - 5, 0), len(done) - 2):
            is_signed = any(is_sign(i, "-") and not d for i, d in zip(term, depths(term)))  # noqa: B905
            if not is_signed and (found := pattern_of(done[start:])):
                done[start:] = [tuple(_over("∑", *found))]
                break
    plus = Item("sign", "+", items[0].token)
    return [item for k, term in enumerate(done) for item in (plus,) * bool(k) + term]
