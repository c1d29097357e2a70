"""Takes shapes, structure and randomness from the prose, and from statements such as x ∈ ℝⁿ."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from gaussderiv.documents.context import arguments_of
from gaussderiv.documents.cursor import Cursor
from gaussderiv.documents.inferred.names import (
    TRANSPOSES,
    Written,
    bracket_ahead,
    content,
    is_name,
    lone_name,
    names_listed,
    take_written,
)
from gaussderiv.documents.inferred.record import (
    Aspect,
    Equation,
    Law,
    Moment,
    Record,
    Said,
    Span,
    Trait,
    Variable,
)
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.operators import GAUSSIANS
from gaussderiv.documents.prose import Words
from gaussderiv.documents.snippets import items_of
from gaussderiv.documents.statements import is_sign
from gaussderiv.documents.typeset import typeset
from gaussderiv.findings import Place

_STRUCTURES = ("symmetric", "spd", "orthogonal", "diagonal", "positive")
_OF_COLUMNS = "orthonormal|columns?|reduced|thin"
_MEANS = ("E", "E_bb", r"\E")
_NOUNS: dict[str, tuple[Aspect, str]] = {
    "matri(?:x|ces)|行列(?!式)|矩阵": ("kind", "matrix"),
    "vectors?|ベクトル|向量": ("kind", "vector"),
    "scalars?|real numbers?|スカラー|标量": ("kind", "scalar"),
    "random(?: [a-z]+)?": ("chance", "random"),
    "(?:constant|fixed|deterministic|non-?random)s?(?: [a-z]+)?": ("chance", "constant"),
    "(?<!cross.)(?:covariance|precision)s?(?: matri[a-z]+)?|共分散行列|协方差矩阵": (
        "structure", "spd",
    ),
}  # fmt: skip
_NAMES = r"(?:\$\d+\$(?:, and|,| and|と)? ?)+"
_SIZE = r"(?:\$(?P<size>\d+)\$[- ]?(?:dimensional |次元?)?)?"
_ADJECTIVES = r"(?:(?!(?:of|the|with|and|in|to|by|for|that|from) )[a-z-]+,? ){0,3}?"
_PATTERNS = [
    (re.compile(pattern, re.I), *meaning)
    for noun, meaning in _NOUNS.items()
    for pattern in (
        rf"{_SIZE}{_ADJECTIVES}(?<![a-z-])(?:{noun}),? ?(?P<names>{_NAMES})",
        rf"(?P<names>{_NAMES})(?:is|are|be|denotes?) (?:an? |the )?{_SIZE}{_ADJECTIVES}(?:{noun})"
        r"(?![a-z])",
        rf"(?P<names>{_NAMES})[をはが]{_SIZE}[^$,.，。]{{0,4}}?(?:{noun})",
    )
]
_VARIABLES = re.compile(
    rf"(?:function of|respect to|w\.?r\.?t\.?|independent of|depend\w* on|involv\w+) {_NAMES}", re.I
)
_INDEPENDENT = re.compile(
    rf"{_NAMES}(?:is|are|be) (?:two |mutually )?independent(?: of {_NAMES})?(?! given| cond| of)"
    rf"|(?<!not )(?<!ally )\bindependent (?:random )?[a-z]+s,? {_NAMES}(?! ?given)"
)
_SPACE = re.compile(r"(?:R|Rbb|Rcal|\\R+e?|\\reals?)(?:_\{\+*\})?(?:\^\{(.*)\})?")
_SIGNS = {">": "positive", r"\gt": "positive", r"\succ": "spd", r"\succeq": "spd"}


class Evidence:
    """Listens to a document. `now` is the time from which what it hears is in force."""

    def __init__(self, record: Record) -> None:
        self.record, self.now = record, 0
        self.section, self.section_start, self.sections = Span(), 0, 0
        self.case = Span()  # of what an "if" supposes
        self.customs: set[str] = set()
        self.text = ""  # since the last display, with $k$ for the k-th of the `mentions`
        self.mentions: list[tuple[Items, Place]] = []

    def note(
        self, name: Written, aspect: Aspect, value: str, place: Place, sizes: Sequence[str] = (),
        span: Span | None = None,
    ) -> None:  # fmt: skip
        """A covariance stays one, while other properties last to the end of their section."""
        lasts = aspect in ("kind", "chance") or value == "spd"
        span = span or (Span() if lasts else self.section)
        self.record.note(name, aspect, Trait(place, self.now, span, value, tuple(sizes)))

    def heading(self, title: str) -> None:
        self.customs.update(Words(title).customs)
        self.section.end = self.case.end = self.section_start = self.now
        self.section, self.case, self.sections = Span(), Span(), self.sections + 1

    def inline(self, items: Items) -> None:
        stop = next((k for k, i in enumerate(items) if is_sign(i, "≠", "=", ":=", "∼")), None)
        parts = arguments_of(items[:stop])[0]
        for part in parts if all(map(lone_name, parts)) else [items[:stop]]:
            self.text += f"${len(self.mentions)}$" + ", " * (
                part is not parts[-1] and len(parts) > 1
            )
            self.mentions.append((part, items[0].token.where))
        self.formula(items)

    def _named(self, numbers: Sequence[str]) -> Iterator[tuple[Written, Place]]:
        for items, place in (self.mentions[int(number)] for number in numbers):
            if name := lone_name(items):
                yield name, place

    def close_passage(self) -> list[Written]:
        """Acts on the prose so far, and returns the names that it says may be anything."""
        freed = []
        self.customs.update(Words(self.text).customs)
        for sentence in Words(self.text).sentences:
            if sentence.closes_example:
                self.case.end, self.case = self.now, Span()
            if "$" not in sentence.text:
                continue
            for name, _ in self._named(sentence.renewed):
                self._forget(name)
            for name, place in self._named(sentence.unbound):
                self.note(name, "structure", "general", place)
                freed.append(name)
            self._nouns(sentence.text)
            for match in _VARIABLES.finditer(sentence.text):
                for name, place in self._named(re.findall(r"\d+", match[0])):
                    self.record.variables.add(None, Variable(place, self.now, self.section, name))
            self._properties(sentence)
            for match in _INDEPENDENT.finditer(sentence.text):
                self._independent(match[0], self.case if sentence.has_if else self.section)
        self.text, self.mentions = "", []
        return freed

    def _forget(self, name: Written) -> None:
        """Ends the definition and the structure that earlier sections gave it."""
        defined = self.record.definitions.near(name.key, self.moment)
        for said in (
            *defined,
            *self.record.traits.near((name.key, "structure", True), self.moment),
        ):
            if said.time < self.section_start:
                said.span.end = self.section_start

    def _independent(self, phrase: str, span: Span) -> None:
        """Those in one list are so of each other, and those before "of" of those after it."""
        groups = [list(self._named(re.findall(r"\d+", part))) for part in phrase.split(" of ")]
        pairs = itertools.product(*groups) if groups[1:] else itertools.combinations(groups[0], 2)
        for (first, place), (second, _) in pairs:
            said = Equation(place, self.now, span, frozenset([first.key, second.key]))
            self.record.independences.add(None, said)

    def _properties(self, sentence: Words) -> None:
        span = self.case if sentence.has_if else None
        for said in sentence.properties():
            is_tall = said.kind == "orthogonal" and sentence.mentions(_OF_COLUMNS)
            value = "general" if said.is_denied else "columns" if is_tall else said.kind
            for name, place in self._named(said.names):
                if said.kind in _STRUCTURES and said.is_sure:
                    self.note(name, "structure", value, place, span=span)
                if said.kind not in ("symmetric", "spd", "positive") and not said.is_denied:
                    self.note(name, "restriction", said.kind, place)

    def _nouns(self, sentence: str) -> None:
        for pattern, aspect, value in _PATTERNS:
            for match in pattern.finditer(sentence):
                size = spelling(self.mentions[int(match["size"])][0]) if match["size"] else ""
                sizes = size.split("×") if size and aspect == "kind" else []
                is_column = sizes[1:] == ["1"]
                for name, place in self._named(re.findall(r"\d+", match["names"])):
                    if name.key not in sizes:
                        self.note(name, aspect, "vector" if is_column else value, place, sizes)

    def formula(self, items: Sequence[Item]) -> None:
        """Inline or displayed."""
        cursor = Cursor(items)
        recent: list[Written] = []  # the names in the list that ends here
        while (item := cursor.peek()) is not None:
            if is_name(item):
                name = take_written(cursor, primes_transpose=True)
                self._shown(name, cursor)
                before = cursor.items[: cursor.position - len(name.items)][-1:]
                is_listed = not before or is_sign(before[0], ",") or before[0].kind == "remark"
                recent = [*recent, name] if is_listed else []
                continue
            cursor.take()
            if is_sign(item, "≠", "∼") and recent:
                self._related(recent, item, cursor)
            self._count_transpose(item, cursor)
            recent = recent if is_sign(item, ",") else []
            for part in item.parts if item.kind not in "^_" else ():
                self.formula(part)

    def equation(self, left: Items, right: Items, place: Place) -> None:
        """QᵀQ = I says that Q has orthonormal columns."""
        name = lone_name(left[len(left) // 2 + 1 :])
        is_identity = bool(right) and right[0].text == "I" and lone_name(right) is not None
        if name and name.is_capital and is_identity:
            own, known = spelling(name.items), self.record.trait(name, "structure", self.moment)
            is_gram = spelling(left) in [f"{own}^{{{mark}}}{own}" for mark in TRANSPOSES]
            if is_gram and not (known and known.value == "orthogonal"):
                self.note(name, "structure", "columns", place)

    @property
    def moment(self) -> Moment:
        return Moment(self.now, self.now, 0)

    def _count_transpose(self, item: Item, cursor: Cursor) -> None:
        mark = spelling(item.parts[0]) if item.kind == "^" else item.text
        if mark in TRANSPOSES:
            self.record.transposes["T"] += 1
        elif mark == "'" and is_name(following := cursor.peek()) and following:
            self.record.transposes["'"] += following.text != "d"

    def _shown(self, name: Written, cursor: Cursor) -> None:
        place, following = name.letter.token.where, cursor.peek()
        is_transposed = (
            following and following.kind == "^" and (spelling(following.parts[0]) in TRANSPOSES)
        )
        if is_transposed:
            self.record.note(name, "kind", Trait(place, self.now, self.section, "array", (), False))
        inside = bracket_ahead(cursor) if name.stem in _MEANS else None
        if inside and (averaged := lone_name(arguments_of(inside)[0][0])):
            trait = Trait(place, self.now, self.section, "random", is_stated=False)
            self.record.note(averaged, "chance", trait)
        if name.stem in GAUSSIANS and (inside := bracket_ahead(cursor)):
            *others, last = arguments_of(inside)[0]
            spread = lone_name(last[:-1] if spelling(last[-1:]) == "^{-1}" else last)
            if spread and others:
                self.note(spread, "structure", "spd", place)

    def _related(self, names: Sequence[Written], sign: Item, cursor: Cursor) -> None:
        place, rest = sign.token.where, cursor.items[cursor.position :]
        if sign.text == "∼":
            for name in names:
                self.note(name, "chance", "random", place)
            self._law(names, rest, place)
        elif sign.token.text in _SIGNS and spelling(rest[:2]).rstrip(",.") == "0":
            for name in names:
                self.note(name, "structure", _SIGNS[sign.token.text], place)
        elif sign.token.text in (r"\in", "∈"):
            space = [*rest[:1], *itertools.takewhile(lambda item: item.kind in "^_", rest[1:])]
            match = _SPACE.fullmatch(spelling(space))
            sizes = match[1].split("×") if match and match[1] else []
            kind = ("scalar", "vector", "matrix")[len([s for s in sizes[:2] if s != "1"])]
            for name in names:
                if match and sizes[:1] != ["1"]:
                    self.note(name, "kind", kind, place, sizes)
                elif not match:
                    self.note(name, "restriction", "member", place)

    def _law(self, names: Sequence[Written], items: Sequence[Item], place: Place) -> None:
        cursor = Cursor(items)
        is_gaussian = is_name(cursor.peek()) and take_written(cursor, True).stem in GAUSSIANS
        parts = arguments_of(bracket_ahead(cursor) or ())[0] if is_gaussian else []
        mean, covariance = map(content, parts[-2:]) if parts[1:] else ((), ())
        self.record.laws.add(names[-1].key, Law(place, self.now, Span(), mean, covariance))
        own, said = typeset(names[-1].items), Said(place, self.now, self.section)
        moments = {f"E({own})": mean, rf"\mathrm{{Var}}({own})": covariance} if mean else {}
        moments |= {f"E({own} {own}^T)": covariance} if spelling(mean) == "0" else {}
        for moment, value in moments.items():
            self.record.state(content(items_of(moment)), value, said, self.sections)
        for name in names_listed(mean):
            self.note(name, "chance", "constant", place)
