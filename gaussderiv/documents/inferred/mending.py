"""The repairs that the checker's do not reach: of a misfit, and within a definition."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.checker import edits, judge
from gaussderiv.documents.cursor import Cursor
from gaussderiv.documents.inferred.lines import Line, Version
from gaussderiv.documents.inferred.names import TRANSPOSES, is_name, take_written
from gaussderiv.documents.inferred.record import Definition
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import is_sign
from gaussderiv.errors import InputError

_MOST_TRIED = 24


def _toggled(items: Items) -> Iterator[tuple[Items, str]]:
    """With one factor transposed, or with one transpose dropped."""
    cursor = Cursor(items)
    while (item := cursor.peek()) is not None:
        is_named = is_name(item)
        start = cursor.position
        rest = cursor.items[start:]
        name = take_written(cursor, True) if is_named else cursor.take()
        before, after = cursor.items[:start], cursor.items[cursor.position :]
        own = name.items if not isinstance(name, Item) else (name,)
        words = "the bracket" if isinstance(name, Item) else name.key
        if item.kind == "^" and spelling(item.parts[0]) in TRANSPOSES:
            yield (*before, *after), "drop a transpose"
        elif (is_named or is_sign(item, ")", "]")) and spelling(after[:1])[2:-1] not in TRANSPOSES:
            if after and (is_name(after[0]) or is_sign(after[0], "(")):
                mark = Item("^", "^", item.token, ((Item("sign", "⊤", item.token),),))
                yield (*before, *own, mark, *after), f"transpose {words}"
        for k, part in enumerate(item.parts if item.kind in ("frac", "group", "sqrt") else ()):
            for changed, how in _toggled(part):
                parts = (*item.parts[:k], changed, *item.parts[k + 1 :])
                yield (*before, replace(item, parts=parts), *rest[1:]), how


def with_transpose_mended(line: Line) -> tuple[Version, str] | None:
    left, right = line.sides
    candidates = itertools.chain(
        (((left, side), f"{how} on the right") for side, how in _toggled(right)),
        (((side, right), f"{how} on the left") for side, how in _toggled(left)),
    )
    for sides, how in itertools.islice(candidates, _MOST_TRIED):
        version = replace(line, sides=sides).at_first_sight()
        if version and version.verdict.holds and not version.choices.doubts:
            return version, f"it holds if you {how}"
    return None


def with_definition_mended(version: Version) -> tuple[Definition, str] | None:
    """A definition in which one small change makes the line hold, and that change."""
    used = {each.name.key: each for each in version.survey.used if isinstance(each, Definition)}
    names = [n for n in ex.nodes(*version.claim.formulas) if isinstance(n, ex.Named)]
    for named in [name for name in names if name.name in used][:3]:
        for edit in itertools.islice(edits(named.operand), 2 * _MOST_TRIED):
            with contextlib.suppress(InputError):
                claim = version.with_values({named: ex.Named(named.name, edit.result)})
                if judge(claim, 1).holds and judge(claim).holds:
                    return used[named.name], edit.description
    return None
