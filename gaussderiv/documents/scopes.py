"""How long a meaning lasts: examples end, letters are used again, and suppositions lapse."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from gaussderiv import expressions as ex
from gaussderiv.documents.context import Context, Meaning
from gaussderiv.documents.items import Item, letters_in
from gaussderiv.documents.prose import EXAMPLE, Words
from gaussderiv.documents.suppositions import Supposition, supposing
from gaussderiv.expressions import Claim, Expr


@dataclass
class MeaningsInScope:
    context: Context
    at_end_of_example: Callable[[], None] = lambda: None
    lead: Words = field(default_factory=Words)  # the prose since the last display
    section: int = 0
    suppositions: list[Supposition] = field(default_factory=list)
    defined_in: dict[str, int] = field(default_factory=dict)  # each name's section
    reused: set[str] = field(default_factory=set)  # letters that the prose has introduced again
    # Each meaning that a failed line may have replaced: the old one, the new one and that line.
    rivals: list[tuple[Expr, Expr, int]] = field(default_factory=list)
    _example_level: int | None = None  # of the heading of an example
    _example_environments: int = 0
    _before_example: dict[str, tuple[Meaning, int]] = field(default_factory=dict)
    _heard: int = 0  # how many sentences of the lead have been taken in

    def read(self, text: str) -> None:
        recent = Words(self.lead.text[-20:] + text)
        if recent.has_new_paragraph:
            self._lapse("sentence", "paragraph")
        elif Words(text).sentences[1:]:
            self._lapse("sentence")
        self.lead = Words(self.lead.text + text)

    def _lapse(self, *spans: str) -> None:
        self.suppositions = [each for each in self.suppositions if each.lasts not in spans]

    def take_in(self, line: int, is_complete: bool = True) -> None:
        """Acts on the sentences of the lead, before mathematics that they may bear on."""
        sentences = self.lead.sentences
        for sentence in sentences[self._heard :]:
            if sentence.closes_example:
                self._end_example()
            self.context.customs.update(dict.fromkeys(sentence.customs, line))
            for name in sentence.unbound:
                self._set_free(name, line)
            self.reused.update(
                name
                for name in sentence.reintroduced
                if self.defined_in.get(name, 0) < self.section or "now" in sentence.text.lower()
            )
            self.suppositions = self.with_properties(self.suppositions, sentence, line)
        self._heard = len(sentences) - (not is_complete)

    def with_properties(
        self, known: Sequence[Supposition], words: Words, line: int, at_hand: Sequence[Expr] = ()
    ) -> list[Supposition]:
        """The suppositions, as these words change them."""
        found = list(known)
        for said in words.properties():
            named = (self.context.lookup(name) for name in said.names)
            subjects = [s for s in named if isinstance(s, ex.Symbol | ex.Named)] or (
                [] if said.names else [s for s in at_hand if isinstance(s, ex.Symbol)]
            )
            if said.kind == "centred":  # of a random variable, it speaks of the mean
                means = [
                    law.args[1] for x, law in self.context.laws.items() if x in subjects or at_hand
                ]
                found += [
                    Supposition(line, Claim(m, ex.ZERO), kind=said.kind) for m in means if m.free
                ]
            if said.is_denied:
                found = [s for s in found if s.kind != said.kind or s.leaves.isdisjoint(subjects)]
            else:
                found += supposing(said.kind, subjects, line)
        return found

    def _set_free(self, name: str, line: int) -> None:
        """After "for any A", neither a definition of A nor a supposition about it goes on."""
        value = self.context.lookup(name)
        self.suppositions = [s for s in self.suppositions if value not in s.leaves]
        is_defined = isinstance(value, ex.Named) or name in self.context.functions
        if is_defined and name not in self.context.declared:
            self.context.define(name, f"the text before line {line} takes it to be anything")

    def after_display(self) -> None:
        self.lead, self._heard = Words(), 0

    def heading(self, title: str, level: int) -> None:
        self.after_display()
        self.section += 1
        if EXAMPLE.search(title):
            self._example_level = min(level, self._example_level or level)
        elif self._example_level is None or level <= self._example_level:
            self._example_level = None
            self._end_example()
        self._lapse("sentence", "paragraph", "section")

    def environment(self, name: str, is_opening: bool) -> None:
        if EXAMPLE.search(name):
            self._example_environments += 1 if is_opening else -1
            if not is_opening:
                self._end_example()

    def declared(self, names: Iterable[str]) -> None:
        """A comment overrides all that the text has said of these."""
        for name in names:
            self._before_example.pop(name, None)
            self.reused.discard(name)
            self.defined_in[name] = self.section
            self.suppositions = [s for s in self.suppositions if name not in map(str, s.leaves)]

    @property
    def is_in_example(self) -> bool:
        is_marked = self._example_level is not None or self._example_environments > 0
        return is_marked or self.lead.opens_example

    def will_define(self, name: str, body: Sequence[Item], line: int) -> None:
        """A definition belongs to an example if the text says so, or if it is all numbers."""
        letters = letters_in(body)
        if self.is_in_example or not letters or not letters.isdisjoint(self._before_example):
            self._before_example.setdefault(name, (self.context.meaning(name), line))
        else:
            self._before_example.pop(name, None)
        self.defined_in[name] = self.section

    def _end_example(self) -> None:
        self.at_end_of_example()
        for name, (meaning, line) in self._before_example.items():
            ended = f"it belongs to the example of line {line}"
            self.context.restore(
                name, replace(meaning, broken=ended) if meaning.is_none else meaning
            )
        self._before_example.clear()
