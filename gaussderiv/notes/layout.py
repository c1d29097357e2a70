"""Lays a note out: what is displayed, what goes to a footnote, and what is only cited."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError
from gaussderiv.explaining.plain import with_constant
from gaussderiv.explaining.reasons import conditions_of, convention_of, reason_of
from gaussderiv.explaining.wording import Prose, Wording
from gaussderiv.expressions import Claim, Expr
from gaussderiv.expressions.printing import LatexPrinter
from gaussderiv.expressions.printing.latex import BREAKS, unbroken
from gaussderiv.kernel import Step, continues
from gaussderiv.notes.assumptions import Directives, densities_in, describe_symbols
from gaussderiv.notes.document import (
    Block,
    Document,
    Equation,
    Footnote,
    Heading,
    Paragraph,
    Picture,
    Row,
    Span,
    Spans,
)
from gaussderiv.notes.notes import Display, Figure, Notes, Section, Text
from gaussderiv.notes.prose import ProseReader
from gaussderiv.notes.settings import Settings
from gaussderiv.rules import results, rewriting
from gaussderiv.syntax import Scope, read_formula

_LONGEST_INLINE = 10  # the weight of definitions that go into the sentence


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[A-Za-z0-9]+", text))[:48].strip("-") or "equation"


def _defines(derivation: Derivation) -> bool:
    """Whether the chain itself says what its left side stands for."""
    is_defined = derivation.steps and derivation.steps[0].is_by(
        rewriting.definition, results.instance
    )
    return isinstance(derivation.start, ex.Named) and bool(is_defined)


def picture_file(note: str, figure: str) -> str:
    return f"{note}-{figure}.png"


class Layout:
    """One document. `name` keeps its labels apart from those of other notes."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        words: Wording,
        printers: Mapping[bool, LatexPrinter],
        scope: Scope,
    ) -> None:
        self.name, self.settings, self.words = name, settings, words.in_notation(settings.notation)
        self.printers, self.printer, self.scope = printers, printers[False], scope
        self.prose = ProseReader(
            lambda text: unbroken(self.printer(read_formula(text, self.scope).value))
        )
        self.blocks: list[Block] = []
        self.directives = Directives()
        self.cited: dict[Derivation, Span] = {}
        self.introduced: set[object] = set()
        self.meanings: dict[str, Expr] = {}
        self.anchors: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        self.is_terse = False  # formulas only, as on a formula sheet

    def math(self, expr: Expr) -> str:
        return self.prose.hold(Span("math", unbroken(self.printer(expr))))

    def spans(self, prose: Prose) -> Spans:
        return self.prose.spans(self.words.translated(prose))

    def add(self, item: Section | Text | Display | Figure) -> None:
        try:
            match item:
                case Section(title):
                    self.blocks.append(Heading(self.spans(title)))
                case Text(prose):
                    paragraphs = re.split(r"\n\s*\n", self.words.translated(prose))
                    self.blocks += [
                        Paragraph(self.prose.spans(text)) for text in paragraphs if text.strip()
                    ]
                case Figure(name, caption):
                    self.counts["figure"] += 1
                    self.blocks.append(
                        Picture(
                            picture_file(self.name, name),
                            self.spans(caption),
                            self.counts["figure"],
                        )
                    )
                case Display():
                    self.display(item)
        except InputError as error:
            raise InputError(f"{item.place}{error}") from None

    def say(self, blocks: list[Block], sentence: str) -> None:
        """Adds a sentence to the paragraph that leads to the next display."""
        spans = () if self.is_terse else self.prose.spans(sentence)
        if spans and blocks and isinstance(last := blocks[-1], Paragraph):
            gap = (Span("text", self.words("space")),) * bool(self.words("space"))
            blocks[-1] = replace(last, text=(*last.text, *gap, *spans))
        elif spans:
            blocks.append(
                Paragraph(spans, continues=bool(blocks) and isinstance(blocks[-1], Equation))
            )

    def first_time(self, things: Iterable[Any]) -> list[Any]:
        new = [thing for thing in dict.fromkeys(things) if thing not in self.introduced]
        self.introduced.update(new)
        return new

    def display(self, item: Display) -> None:
        self.printer = self.printers[item.decimals]
        formulas = [formula for derivation in item.derivations for formula in derivation.formulas]
        if symbols := [s for s in ex.symbols_in(*formulas) if self.meanings.get(s.name) is not s]:
            self.meanings |= {symbol.name: symbol for symbol in symbols}
            self.say(self.blocks, describe_symbols(symbols, self.words, self.math))
        entrywise = [n for n in ex.nodes(*formulas) if isinstance(n, op.Entrywise) and n.is_marked]
        if self.first_time("entrywise" for _ in entrywise):
            self.say(self.blocks, self.words("entrywise"))
        changes = [n.function.name for n in ex.nodes(*formulas) if isinstance(n, op.Frechet)]
        for name in self.first_time(changes):
            self.say(self.blocks, self.words("frechet", name=name))
        if densities := self.first_time(reversed(densities_in(formulas))):
            self.say(self.blocks, self.laws(densities))
        for derivation in item.derivations:
            if self.first_time([convention_of(derivation, self.words, lambda _: "")]):
                self.say(self.blocks, convention_of(derivation, self.words, self.math))
        self.introduced.update(d.start for d in item.derivations if _defines(d))
        footnotes: list[tuple[Derivation, Footnote]] = []
        for k, derivation in enumerate(item.derivations):
            if k == 1:
                self.say(self.blocks, self.words("parameters"))
            label = item.label and (
                item.label if k == 0 else f"{item.label}-{_slug(str(derivation.start))}"
            )
            self.chain(derivation, self.blocks, footnotes, "", label)
        self.footnotes(footnotes)
        self.printer = self.printers[False]

    def laws(self, densities: Sequence[Expr]) -> str:
        laws = []
        for density in densities:
            x, mean, covariance = (unbroken(self.printer(part)) for part in density.args)
            laws.append(
                self.prose.hold(Span("math", rf"{x} \sim \mathcal{{N}}({mean}, {covariance})"))
            )
        is_linked = any(ex.depends(a, b.operand) for a, b in itertools.permutations(densities, 2))
        return self.words(
            "random" if is_linked or not laws[1:] else "independent", laws=self.words.listed(laws)
        )

    def footnotes(self, waiting: Sequence[tuple[Derivation, Footnote]]) -> None:
        for derivation, footnote in waiting:
            self.blocks.append(footnote)
            nested: list[tuple[Derivation, Footnote]] = []
            self.chain(
                derivation, footnote.blocks, nested, f"{footnote.anchor.rpartition('note-')[2]}."
            )
            self.footnotes(nested)

    def anchor(self, wanted: str) -> str:
        self.anchors[wanted] += 1
        suffix = f"-{self.anchors[wanted]}" if self.anchors[wanted] > 1 else ""
        return f"{self.name}:{wanted}{suffix}"

    def chain(
        self, derivation: Derivation, blocks: list[Block],
        waiting: list[tuple[Derivation, Footnote]],
        prefix: str, label: str | None = None,
    ) -> None:  # fmt: skip
        """`prefix` is the number of the footnote that the chain is in, if it is in one."""
        detail = self.settings.detail
        earlier = (
            [p for p in derivation.preliminaries if p not in self.cited]
            if detail != "result"
            else []
        )
        for preliminary in earlier:
            self.chain(preliminary, blocks, waiting, prefix)
        if earlier:
            self.say(blocks, self.words("therefore"))
        lines = self.lines(derivation, waiting, prefix, earlier[-1:])
        rows = [row for _, row in lines] or [Row("", "", self.printer(derivation.start))]
        formulas = [formula for claim, _ in lines for formula in claim.formulas] or [
            derivation.start
        ]
        directives = self.directives.before(
            formulas, derivation.claim.relation.variables, derivation.given
        )
        equation = Equation(tuple(rows), directives)
        if not prefix and not self.is_terse:
            self.counts["equation"] += 1
            anchor = self.anchor(label or _slug(str(derivation.claim.left)))
            equation = replace(equation, anchor=anchor, number=self.counts["equation"])
            self.cited[derivation] = Span("equation", str(equation.number), anchor)
        blocks.append(equation)
        self.remarks(derivation, formulas, blocks)

    def lines(
        self,
        derivation: Derivation,
        waiting: list[tuple[Derivation, Footnote]],
        prefix: str,
        above: Sequence[Derivation],
    ) -> list[tuple[Claim, Row]]:
        """A chain that goes on from one shown earlier starts from that one's result."""
        steps = derivation.steps

        def row(claim: Claim, reason: Spans, goes_on: bool, is_loose: bool) -> tuple[Claim, Row]:
            relation = r"\propto" if claim.relation.kind == "proportional" else "="
            right = self.printer(claim.right) + rf" {BREAKS[0]}+ \text{{const}}" * is_loose
            return claim, Row("" if goes_on else self.printer(claim.left), relation, right, reason)

        if self.settings.detail == "result":
            return (
                [row(derivation.claim, (), False, derivation.claim.relation.kind == "constant")]
                if steps
                else []
            )
        loose = with_constant(steps)
        heads = [
            d
            for d in self.cited
            if d.steps and d.steps == steps[: len(d.steps)] and d.steps != steps
        ]
        head = max(heads, key=lambda d: len(d.steps), default=None)
        lines = []
        if head:
            reason = self.prose.spans(
                self.words("as-before", place=self.prose.hold(self.cited[head]))
            )
            lines.append(row(head.claim, reason, False, loose[len(head.steps) - 1]))
        for k in range(len(head.steps) if head else 0, len(steps)):
            claim = steps[k].claim
            is_definition = (
                isinstance(claim.left, ex.Named)
                and steps[k].rule == rewriting.definition.name
                and not k
            )
            reason = () if is_definition else self.reason(steps[k], waiting, prefix, above)
            lines.append(row(claim, reason, k > 0 and continues(steps[k - 1], steps[k]), loose[k]))
        return lines

    def remarks(
        self, derivation: Derivation, formulas: Sequence[Expr], blocks: list[Block]
    ) -> None:
        """Defines the names that are new, and states the conditions."""
        self.introduced.update([derivation.start] if _defines(derivation) else [])
        last = derivation.steps[-1].claim if derivation.steps else None
        if last and isinstance(last.right, ex.Named) and last.right.operand is last.left:
            self.introduced.add(last.right)
        names = ex.visible(ex.Named, *formulas)
        for name in names:
            names += [
                n
                for n in ex.visible(ex.Named, name.operand)
                if n not in names and name not in self.introduced
            ]
        new = self.first_time(names)
        if (
            new
            and not self.is_terse
            and sum(name.operand.weight for name in new) <= _LONGEST_INLINE
        ):
            short = [
                Span("math", unbroken(f"{self.printer(n)} := {self.printer(n.operand)}"))
                for n in new
            ]
            self.say(
                blocks,
                self.words(
                    "where-inline", definitions=self.words.listed([*map(self.prose.hold, short)])
                ),
            )
        elif new:
            self.say(blocks, self.words("where"))
            blocks.append(
                Equation(tuple(Row(self.printer(n), ":=", self.printer(n.operand)) for n in new))
            )
        relation = derivation.claim.relation
        if relation.variables and self.first_time([relation]):
            variables = self.words.listed([self.math(variable) for variable in relation.variables])
            self.say(blocks, self.words(relation.kind, variables=variables))
        self.say(
            blocks, conditions_of(self.first_time(derivation.conditions), self.words, self.math)
        )
        is_solution = bool(derivation.supposed)
        for symbol, value in (
            ()
            if is_solution or derivation.claim.left in dict(derivation.given)
            else derivation.given
        ):
            equation = Span("math", unbroken(f"{self.printer(symbol)} = {self.printer(value)}"))
            blocks.append(
                Paragraph(
                    self.prose.spans(self.words("only-if", condition=self.prose.hold(equation))),
                    continues=True,
                )
            )

    def reason(
        self,
        step: Step,
        waiting: list[tuple[Derivation, Footnote]],
        prefix: str,
        above: Sequence[Derivation],
    ) -> Spans:
        places = []
        for support in step.support:
            if (
                support not in self.cited
                and self.settings.detail == "full"
                and support not in above
            ):
                self.counts[f"note {prefix}"] += 1
                number = f"{prefix}{self.counts[f'note {prefix}']}"
                footnote = Footnote(
                    self.words("footnote", number=number), f"{self.name}:note-{number}"
                )
                self.cited[support] = Span("footnote", footnote.mark, footnote.anchor)
                waiting.append((support, footnote))
            places += [self.prose.hold(self.cited[support])] if support in self.cited else []
        return self.prose.spans(reason_of(step, self.words, self.math, places))


def printers_for(settings: Settings) -> dict[bool, LatexPrinter]:
    """By whether they print decimals. Documents that share them print each formula once."""
    return {flag: LatexPrinter(settings.notation, flag) for flag in (False, True)}


def scope_of(notes: Notes) -> Scope:
    """For formulas in prose. Where a name has two meanings, the first one holds."""
    formulas = [formula for derivation in notes.derivations for formula in derivation.formulas]
    return Scope.of(*formulas[::-1])


def lay_out(
    layout: Layout, title: Prose, items: Iterable[Section | Text | Display | Figure]
) -> Document:
    for item in items:
        layout.add(item)
    return Document(layout.spans(title), layout.blocks)
