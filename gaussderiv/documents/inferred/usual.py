"""The definitions that a reader supplies where the document gives none."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from gaussderiv.documents.cursor import Cursor
from gaussderiv.documents.inferred.names import uses_in
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.snippets import items_of
from gaussderiv.documents.statements import is_sign
from gaussderiv.documents.typeset import typeset


def _ranges(items: Sequence[Item]) -> Iterator[tuple[str, str]]:
    """The index and the bound of each sum from 1."""
    cursor = Cursor(items)
    while cursor.peek():
        if is_sign(item := cursor.take(), "∑"):
            lower, upper = (cursor.script(kind) or () for kind in "_^")
            if spelling(lower[1:]) == "=1" and upper:
                yield typeset(lower[:1]), typeset(upper)
        for part in item.parts:
            yield from _ranges(part)


def usual_definitions(
    items: Sequence[Item], customs: Collection[str]
) -> Iterator[tuple[Items, Items]]:
    """x̄ is the mean of the x_i beside it, and σ(z) is the sigmoid where the text names one."""
    uses = list(uses_in(items))
    names = {name.key: name for name, _ in uses}
    for index, count in dict.fromkeys(_ranges(items)):
        for key in list(names):
            if key.endswith("_bar") and (member := names.get(key.removesuffix("bar") + index)):
                total = rf"\sum_{{{index}=1}}^{{{count}}} {typeset(member.items)}"
                yield names.pop(key).items, items_of(rf"\frac{{1}}{{{count}}} {total}")
    calls = [inside for name, inside in uses if name.key == "sigma"]
    if "sigma" in customs and any(calls):
        yield items_of(r"\sigma(\zeta)"), items_of(r"\operatorname{sigmoid}(\zeta)")
