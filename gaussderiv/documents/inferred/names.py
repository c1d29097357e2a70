"""Names as they are written: a letter with the scripts that are no power or transpose."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gaussderiv.documents.context import Unreadable, arguments_of
from gaussderiv.documents.cursor import Cursor
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.operators import built_in
from gaussderiv.documents.statements import is_sign
from gaussderiv.documents.symbols import PROBABILITIES

USUAL_INDICES = frozenset("ijklmnpqrst")
TRANSPOSES = ("T", "⊤")
MOMENTS = re.compile(r"\\?(E|EE|Exp|E_bb|V|V_bb|c?[cC]ov|[vV]ar)")
_MARKS = ("*", "+", "-", "∘", "⊥", "†")
_LABEL = re.compile(r"\([^()]*\)|new|old|ML|MLE|MAP|[a-z]\|.*")


@dataclass(frozen=True)
class Written:
    letter: Item
    subscript: Items = ()
    label: Items = ()  # a superscript or a prime

    @cached_property
    def stem(self) -> str:
        if self.letter.kind == "unknown":
            return spelling([self.letter])
        return "_".join([self.letter.text, *self.letter.accents])

    @cached_property
    def key(self) -> str:
        """The same for two names that look the same but for their fonts."""
        return self.pattern(())

    def pattern(self, indices: Collection[str]) -> str:
        """The key, with a dot for each of these indices."""
        below, above = (spelled_without(script, indices) for script in (self.subscript, self.label))
        below = below if below.isalnum() or len(below) < 2 else f"({below})"
        return self.stem + f"_{below}" * bool(below) + ("^" * (above not in "'") + above)

    @property
    def items(self) -> Items:
        scripts = zip("_^", (self.subscript, self.label), strict=True)
        token = self.letter.token
        return (self.letter, *(Item(k, k, token, (script,)) for k, script in scripts if script))

    @property
    def is_capital(self) -> bool:
        inner = self.letter.parts[0][0] if self.letter.parts and self.letter.parts[0] else None
        return (inner or self.letter).text.lstrip("\\")[:1].isupper()

    @property
    def is_marked(self) -> bool:
        """x̄, x̂ and x* stand for something, even if the text does not say what."""
        return bool({*self.letter.accents} & {"bar", "hat", "tilde"}) or spelling(self.label) == "*"

    @property
    def script_letters(self) -> list[str]:
        return list(letters_of([*self.label, *self.subscript]))

    @property
    def block_labels(self) -> tuple[str, str] | None:
        """The a and b of Σ_ab."""
        parts = [item for item in self.subscript if not is_sign(item, ",")]
        is_pair = len(parts) == 2 and all(i.kind != "sign" or i.text == "*" for i in parts)
        return (parts[0].text, parts[1].text) if is_pair and not parts[1].parts else None


def letters_of(items: Sequence[Item]) -> Iterator[str]:
    """In order, and with repeats."""
    for item in items:
        if item.kind == "letter":
            yield item.text
        for part in item.parts:
            yield from letters_of(part)


def with_letters(items: Sequence[Item], new: Mapping[str, Items]) -> Items:
    return tuple(
        changed
        for item in items
        for changed in (
            new[item.text]
            if item.kind in ("letter", "digit") and item.text in new and not item.accents
            else [replace(item, parts=tuple(with_letters(part, new) for part in item.parts))]
        )
    )


def spelled_without(items: Sequence[Item], indices: Collection[str]) -> str:
    if not (items and indices):
        return spelling(items)
    dot = (Item("sign", "•", items[0].token),)
    return spelling(with_letters(items, dict.fromkeys(indices, dot)))


def content(items: Sequence[Item]) -> Items:
    return tuple(Cursor(items).items)


def is_name(item: Item | None) -> bool:
    if item is None or item.kind not in ("letter", "word", "unknown"):
        return False
    if item.kind == "unknown":  # a macro by itself, or an accent or a font on one letter
        inside = [i for part in item.parts for i in part if i.kind not in ("_", "^")]
        return not is_dots(item) and len(inside) < 2 and not any(i.parts for i in inside)
    return not built_in(item)


def is_probability(name: Written) -> bool:
    return name.stem in (*PROBABILITIES, "P_bb", "Prob")


def is_dots(item: Item) -> bool:
    return "dots" in item.text or item.text in ("…", "⋯", "⋮")


def _is_label(letter: Item, script: Items) -> bool:
    text = spelling(script)
    if letter.text == "e" and not letter.is_bold:
        return False
    is_word = len(script) == 1 and script[0].kind in ("word", "remark")
    is_block = len(text) == 2 and text.isdigit() and letter.text[0].isupper() and "0" not in text
    is_step = letter.is_bold and letter.text[0].islower() and text[:1].islower() and text != "t"
    return is_word or is_block or is_step or text in _MARKS or bool(_LABEL.fullmatch(text))


def take_written(cursor: Cursor, primes_transpose: bool) -> Written:
    """Leaves a power or a transpose for the cursor, even if it stood before the subscript."""
    letter, items = cursor.take(), cursor.items
    k = cursor.position
    if cursor.at_sign("'") and getattr(cursor.peek(1), "kind", "") == "_":
        items[k], items[k + 1] = items[k + 1], items[k]
    subscript, following = content(cursor.script("_") or ()), cursor.peek()
    if following is not None and following.kind == "^":
        script = content(following.parts[0])
        if _is_label(letter, script):
            cursor.take()
            return Written(letter, subscript, script)
        if re.fullmatch(r"(\(.*\)|\*)[T⊤]", spelling(script)):  # x^{(i)T}
            items[cursor.position] = replace(following, parts=(script[-1:],))
            return Written(letter, subscript, script[:-1])
        if spelling(script) == "'":
            following = items[cursor.position] = script[0]
    is_called = cursor.at_sign("(", "'", ahead=1)
    if following and is_sign(following, "'") and not (primes_transpose or is_called):
        return Written(letter, subscript, (cursor.take(),))
    return Written(letter, subscript)


def uses_in(
    items: Sequence[Item], primes_transpose: bool = True, in_scripts: bool = False
) -> Iterator[tuple[Written, Items | None]]:
    """Each name, with the bracket after it."""
    cursor = Cursor(items)
    while (item := cursor.peek()) is not None:
        if is_name(item):
            name = take_written(cursor, primes_transpose)
            yield name, bracket_ahead(cursor)
            parts: Sequence[Items] = (name.subscript, name.label) if in_scripts else ()
        else:
            is_transpose = item.kind == "^" and spelling(item.parts[0]).lstrip("-") in TRANSPOSES
            is_left_out = is_transpose or (item.kind == "_" and not in_scripts)
            parts = () if is_left_out else item.parts
            cursor.take()
        for part in parts:
            yield from uses_in(part, primes_transpose, in_scripts)


def written_in(items: Sequence[Item], in_scripts: bool = False) -> list[Written]:
    return [name for name, _ in uses_in(items, in_scripts=in_scripts)]


def keys_in(items: Sequence[Item]) -> frozenset[str]:
    return frozenset(name.key for name in written_in(items)) - {"I"}


def lone_name(items: Sequence[Item], primes_transpose: bool = False) -> Written | None:
    cursor = Cursor(items)
    name = take_written(cursor, primes_transpose) if is_name(cursor.peek()) else None
    return name if cursor.peek() is None else None


def names_listed(items: Sequence[Item]) -> list[Written]:
    """Those of a list's entries that are names."""
    return [name for part in arguments_of(items)[0] if (name := lone_name(part))]


def bracket_ahead(cursor: Cursor) -> Items | None:
    try:
        inside = cursor.peek_bracketed()
    except Unreadable:
        return None
    return None if inside is None else content(inside)
