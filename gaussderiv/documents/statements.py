"""Splits a display into chains of sides and relation signs, without the remarks around them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gaussderiv import limits
from gaussderiv.documents.items import Item, Items, spelling

RELATIONS = ("=", ":=", "∝", "∼", "≠")
OPENING, CLOSING = "([⟨", ")]⟩"
_OPERATORS = ("+", "-", "·", "×", "*", "/", "∘", "⊗", "±")
_CONDITION = re.compile(
    r"\b(if|when|whenever|for(?! "
    r"(all|any|every|each)$)|assum\w+|provided|unless|only|iff|given|at|subject|bits?)\b|とき|なら|場合",
    re.I,
)
_CONDITION_OVER_SIGN = re.compile(r"(\\\w+)?\W*[dD]\W*|.*([=!?]|\bset\b|dist|\\to\b).*")
_SEPARATORS = ("and", "where", "with", "so", "hence", "thus", "therefore", "then", "or")


@dataclass
class Statement:
    """sides[k] signs[k] sides[k + 1]. An empty first side goes on from the display before."""

    sides: list[list[Item]] = field(default_factory=lambda: [[]])
    signs: list[Item] = field(default_factory=list)
    conditional: set[int] = field(default_factory=set)  # signs with a condition in words or by ⇒
    directives: dict[int, list[Item]] = field(default_factory=dict)  # by sign
    is_on_new_row: bool = False
    is_concluded: bool = False  # an arrow leads to it
    remarks: list[str] = field(default_factory=list)  # the words beside it


def is_sign(item: Item, *texts: str) -> bool:
    return item.kind == "sign" and item.text in texts


def depths(items: Sequence[Item], start: int = 0) -> list[int]:
    """For each item, how many brackets are open around it."""
    levels, depth = [], start
    for item in items:
        depth = max(depth - is_sign(item, *CLOSING), 0)
        levels.append(depth)
        depth += is_sign(item, *OPENING)
    return levels


def is_sum(items: Sequence[Item]) -> bool:
    levels = zip(items, depths(items), strict=True)
    return any(is_sign(item, "+", "-") and not depth for item, depth in levels)


def _words(items: Sequence[Item]) -> str:
    """A remark as prose, with its letters as inline symbols."""
    return "".join(
        f" ${item.text}$ " if item.kind == "letter" else item.text + " " * (item.kind == "word")
        for item in items
        if item.kind in ("remark", "word", "letter")
    )


def _without_bracketed_remarks(row: list[Item]) -> list[Item]:
    """(∵ …), and a bracket with words in it after a gap, become one remark."""
    levels, kept, k = depths(row), [], 0
    while k < len(row):
        end = k
        if is_sign(row[k], "(", "["):
            end = next((j for j in range(k + 1, len(row)) if levels[j] <= levels[k]), len(row) - 1)
        inside = row[k + 1 : end]
        is_set_off = k > 0 and row[k - 1].kind in ("gap", "tab")
        is_last = all(
            item.kind in ("gap", "tab", "directive") or is_sign(item, ".", ",")
            for item in row[end + 1 : end + 4]
        )
        is_label = (
            is_last
            and all(i.kind in ("digit", "word", "letter") or is_sign(i, ".", "×") for i in inside)
            and k > 1
            and row[k - 2].text not in (*RELATIONS, *_OPERATORS)
        )
        has_words = any(item.kind == "remark" for item in inside) or (
            is_last and any(is_sign(i, *RELATIONS) for i in inside)
        )
        if inside and (is_sign(inside[0], "∵") or (is_set_off and (has_words or is_label))):
            is_condition = any(is_sign(item, *RELATIONS) for item in inside) and not is_sign(
                inside[0], "∵"
            )
            words = _words(inside)
            kept += [
                Item("gap", "", row[k].token),
                Item("remark", "if " * is_condition + words, row[k].token),
            ]
            k = end + 1
        else:
            kept.append(row[k])
            k += 1
    return kept


def _content(row: Sequence[Item]) -> list[Item]:
    return [item for item in row if item.kind not in ("gap", "tab", "directive")]


def _has_relation(items: Sequence[Item]) -> bool:
    return any(
        is_sign(item, *RELATIONS) and not level
        for item, level in zip(items, depths(items), strict=True)
    )


class _Splitter:
    def __init__(self) -> None:
        self.statements = [Statement()]
        self.depth = 0
        self.waiting: list[Item] = []  # directives for the next sign
        self.is_conclusion = False

    @property
    def current(self) -> Statement:
        return self.statements[-1]

    @property
    def is_unfinished(self) -> bool:
        side = self.current.sides[-1]
        return bool(self.depth) or (
            is_sign(side[-1], *_OPERATORS) if side else bool(self.current.signs)
        )

    def separate(self) -> None:
        if self.current.signs or self.current.sides[0]:
            self.statements.append(Statement())
        self.depth = 0

    def goes_on(self, row: list[Item]) -> bool:
        content = list(itertools.dropwhile(lambda item: item.kind == "remark", _content(row)))
        if not content or is_sign(content[0], *RELATIONS):
            return True
        lead = [item.kind for item in row[: row.index(content[0])]]
        has_left_side = _has_relation(content) and "tab" not in lead
        if self.is_unfinished:
            return not (self.depth and has_left_side)
        if is_sign(content[0], *_OPERATORS):
            return not has_left_side
        return "gap" in lead and not _has_relation(content) and "remark" not in lead

    def row(self, row: list[Item]) -> None:
        row = _without_bracketed_remarks(row)
        if not self.goes_on(row):
            self.separate()
            self.is_conclusion = False
            self.current.is_on_new_row = all(item.kind != "remark" for item in row)
        has_math = False
        for k, item in enumerate(row):
            if item.kind == "directive":
                self.directive(item)
            elif item.kind in ("gap", "tab"):
                self.gap(row, k, has_math)
            elif (
                item.kind == "remark"
                or is_sign(item, "∵", "∀")
                or (item.kind == "word" and self._is_aside(row, k))
            ):
                if self.remark(row, k, has_math):
                    for later in row[k:]:
                        self.directive(later) if later.kind == "directive" else None
                    return
            else:
                has_math = self.math(row, k) or has_math

    def _is_aside(self, row: Sequence[Item], k: int) -> bool:
        """A lone word after a gap, such as \\quad\\text{linearity}."""
        word, after = row[k].text.lower(), _content(row[k + 1 : k + 6])
        is_set_off = (
            k > 0
            and row[k - 1].kind in ("gap", "tab")
            and not self.is_unfinished
            and bool(self.current.signs)
        )
        return word in _SEPARATORS or bool(_CONDITION.fullmatch(word)) or (is_set_off and not after)

    def directive(self, item: Item) -> None:
        """At the end of a line it is for that line's signs; on its own line, for the next one."""
        line = item.token.source.place(item.token.offset)[0]
        beside = [
            (statement, k)
            for statement in self.statements[-3:]
            for k, sign in enumerate(statement.signs)
            if sign.token.source.place(sign.token.offset)[0] == line
        ]
        for statement, k in beside:
            statement.directives.setdefault(k, []).append(item)
        self.waiting += [] if beside else [item]

    def gap(self, row: Sequence[Item], k: int, has_math: bool) -> None:
        """Two equations side by side are separate."""
        is_last_gap = k + 1 < len(row) and row[k + 1].kind not in ("gap", "tab")
        if is_last_gap and has_math and self.current.signs and not self.is_unfinished:
            ahead = list(itertools.takewhile(lambda i: i.kind != "remark", row[k + 1 :]))
            is_wide = row[k].text != "~" or row[k - 1].text == "~"
            if (
                is_wide
                and ahead
                and not is_sign(ahead[0], *RELATIONS, *_OPERATORS)
                and _has_relation(ahead)
            ):
                self.separate()

    def remark(self, row: Sequence[Item], k: int, has_math: bool) -> bool:
        """Returns whether the remark takes the rest of the row."""
        item, after = row[k], _content(row[k + 1 :])
        if item.text.strip(" ,").lower() in _SEPARATORS:
            self.separate()
            return False
        if not has_math and not self.is_unfinished:
            is_label = item.text.startswith("(") and item.text.endswith(")")
            if after and is_sign(after[0], *RELATIONS) and not is_label:
                self.separate()
                self.current.sides[-1].append(item)  # words stand for this side
            self.is_conclusion |= bool(_CONDITION.search(item.text))
            self.current.remarks.append(item.text)
            return is_sign(item, "∵")
        is_set_off = (
            row[k - 1].kind in ("gap", "tab")
            or is_sign(row[k - 1], ",", ".")
            or is_sign(item, "∵", "∀")
        )
        if (
            not is_set_off
            and any(other.kind != "remark" and not is_sign(other, ".", ",") for other in after)
        ) or self.is_unfinished:
            self.current.sides[-1].append(item)
            return False
        statement = (
            self.current if self.current.signs or not self.statements[1:] else self.statements[-2]
        )
        statement.remarks.append(_words(row[k:]))
        if _CONDITION.search(
            "".join(other.text for other in row[k:] if other.kind in ("remark", "word"))
        ):
            statement.conditional.add(len(statement.signs) - 1)
        return True

    def _is_range(self, ahead: Sequence[Item]) -> bool:
        """i = 1, …, n is no equation."""
        written = "=".join(map(spelling, self.current.sides))
        goes_on = any(item.kind == "digit" or "dots" in item.text for item in ahead[:1])
        return goes_on and bool(re.fullmatch(r"[a-z]+=\d", written))

    def math(self, row: Sequence[Item], k: int) -> bool:
        item = row[k]
        is_decimal = is_sign(item, ".") and k + 1 < len(row) and row[k + 1].kind == "digit"
        if is_sign(item, "⇒", "∴") or (
            is_sign(item, ",", ";", ".") and not self.depth and not is_decimal
        ):
            if is_sign(item, "⇒"):
                premise = self.current if self.current.signs else self.statements[-2:][0]
                premise.conditional.update(range(len(premise.signs)) if self.current.signs else ())
                self.is_conclusion = True
            if item.text == "," and self._is_range(_content(row[k + 1 : k + 4])):
                self.statements[-1] = Statement()
            ends_row = not [other for other in _content(row[k + 1 :]) if other.kind != "remark"]
            if not ends_row or is_sign(item, "⇒"):  # a chain may go on after its closing comma
                self.separate()
            return False
        if self.current.signs and not self.current.sides[-1] and item.text == "=":
            return True  # the sign that ended the row before is repeated
        if is_sign(item, *RELATIONS) and (not self.depth or (k > 0 and row[k - 1].kind == "tab")):
            position = len(self.current.signs)
            self.current.signs.append(item)
            self.current.sides.append([])
            self.current.directives[position], self.waiting, self.depth = self.waiting, [], 0
            is_marked = any(map(_CONDITION_OVER_SIGN.fullmatch, item.accents))
            self.current.conditional.update([position] * (self.is_conclusion or is_marked))
            self.current.is_concluded = self.is_conclusion
        else:
            self.depth = max(self.depth + is_sign(item, *OPENING) - is_sign(item, *CLOSING), 0)
            self.current.sides[-1].append(item)
        return True


def statements_of(items: Items) -> list[Statement]:
    limits.require(len(items), limits.FORMULA_LENGTH, "the length of a display")
    limits.require(max(depths(items), default=0), limits.NESTING, "the nesting of brackets")
    splitter, row = _Splitter(), list[Item]()
    for item in items:
        if item.kind == "row":
            splitter.row(row)
            row = []
        else:
            row.append(item)
    splitter.row(row)
    statements: list[Statement] = []
    for statement in splitter.statements:
        side = statement.sides[0]
        if statement.signs:
            statements.append(statement)
        elif statements and side and statement.is_on_new_row:
            # A row with no sign of its own most likely goes on with the product above.
            statements[-1].sides[-1] += side
            statements[-1].conditional.add(len(statements[-1].signs) - 1)
    return statements
