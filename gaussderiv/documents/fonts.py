"""Fonts are ignored, until a line shows that a letter means two things: r = ‖𝐫‖."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gaussderiv.documents.context import Context
from gaussderiv.documents.definitions import body_of
from gaussderiv.documents.items import Item
from gaussderiv.expressions import Expr


def _bare_letters(items: Sequence[Item]) -> Iterator[Item]:
    """With a subscript, a plain letter is an entry of the bold one."""
    for item, following in zip(items, [*items[1:], None], strict=False):
        if item.kind == "letter" and not item.accents and getattr(following, "kind", "") != "_":
            yield item
        for part in item.parts if item.kind != "_" else ():
            yield from _bare_letters(part)


class Fonts:
    def __init__(self) -> None:
        self.seen: set[tuple[str, bool]] = set()  # letters, and whether they were bold
        self.twins: set[tuple[str, bool]] = set()  # those that are a symbol of their own

    def told_apart(self, sides: list[list[Item]], context: Context) -> list[list[Item]]:
        self.seen.update((i.text, i.is_bold) for side in sides[1:] for i in _bare_letters(side))
        if len(sides[0]) == 1 and self._is_twin(head := sides[0][0], sides[1], context):
            self.twins.add((head.text, head.is_bold))
        self.seen.update((item.text, item.is_bold) for item in _bare_letters(sides[0]))
        return [list(self._renamed(side)) for side in sides] if self.twins else sides

    def _is_twin(self, head: Item, side: Sequence[Item], context: Context) -> bool:
        """The letter was so far always in the other font, and had another shape."""
        known = context.lookup(head.text)
        if known is None or (head.text, head.is_bold) in self.seen:
            return False
        if (head.text, not head.is_bold) not in self.seen or head.kind != "letter" or head.accents:
            return False
        value = body_of(side, context)
        return isinstance(value, Expr) and value.shape != known.shape

    def _renamed(self, items: Sequence[Item]) -> Iterator[Item]:
        bare = {id(item) for item in _bare_letters(items)}
        for item in items:
            if id(item) in bare and (item.text, item.is_bold) in self.twins:
                yield replace(item, text=f"{item.text}_{'bold' if item.is_bold else 'plain'}")
            elif item.kind == "_":
                yield item
            else:
                yield replace(item, parts=tuple(tuple(self._renamed(p)) for p in item.parts))
