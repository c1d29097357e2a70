"""Lays a note out: what is displayed, what goes to a footnote, and what is only cited."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError
from gaussderiv.explaining.plain import adjoint_of, with_constant
from gaussderiv.explaining.reasons import reason_of
from gaussderiv.explaining.wording import Prose, Wording
from gaussderiv.expressions import Claim, Expr
from gaussderiv.expressions.printing import LatexPrinter
from gaussderiv.expressions.printing.latex import BREAKS, unbroken
from gaussderiv.kernel import Step, continues
from gaussderiv.methods.proving import without_evident_conditions
from gaussderiv.notes.assumptions import Directives
from gaussderiv.notes.cells import Cells
from gaussderiv.notes.citing import essence
from gaussderiv.notes.conditionals import observed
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
from gaussderiv.notes.introductions import Introductions
from gaussderiv.notes.notes import Display, Figure, Notes, Section, Text
from gaussderiv.notes.prose import ProseReader
from gaussderiv.notes.settings import Settings
from gaussderiv.rules import results, rewriting
from gaussderiv.syntax import Scope, read_formula

_LONGEST_INLINE = 10  # the weight of definitions that go into the sentence
Waiting: TypeAlias = list[tuple[Derivation, Footnote]]  # footnotes that are cited, and not yet set


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[A-Za-z0-9]+", text))[:48].strip("-") or "equation"


def _defines(derivation: Derivation) -> bool:
    """Whether the chain itself says what its left side stands for."""
    is_defined = derivation.steps and derivation.steps[0].is_by(
        rewriting.definition, results.instance
    )
    return isinstance(derivation.start, ex.Named) and bool(is_defined)


def _starts(derivation: Derivation) -> Iterator[Expr]:
    for chain in derivation.preliminaries:
        yield from () if chain.is_example else _starts(chain)
    yield derivation.start


def _results(items: Sequence[Section | Text | Display | Figure]) -> list[Display]:
    """In each section, the labelled displays, or else a last one that has several lines."""
    sections: list[list[Display]] = []
    for item in items:
        if isinstance(item, Section):
            sections.append([])
        elif sections and isinstance(item, Display):
            sections[-1].append(item)
    return [
        result
        for shown in sections
        for result in [item for item in shown if item.label]
        or [item for item in shown[-1:] if item.derivations[-1].steps[1:]]
    ]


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
        self.prose = ProseReader(lambda text: self.latex(read_formula(text, self.scope).value))
        self.blocks: list[Block] = []
        self.directives = Directives()
        self.cited: dict[object, Span] = {}  # by the essence of a chain
        self.chains: list[Derivation] = []
        self.introductions = Introductions(self.words, self.latex, self.inline)
        self.cells = Cells(self.latex, settings.ems, scope.names)
        self.results: list[Display] = []
        self.anchors: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        self.is_terse = False  # formulas only, as on a formula sheet

    def latex(self, expr: Expr) -> str:
        return unbroken(self.printer(expr))

    def inline(self, latex: str) -> str:
        return self.prose.hold(Span("math", latex))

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

    def display(self, item: Display) -> None:
        self.printer, self.directives.is_on = self.printers[item.decimals], item.is_readable
        self.introductions.known.update(item.known)
        self.introductions.meanings |= {s.name: s for s in item.known if type(s) is not ex.Named}
        self.introduce(item)
        footnotes: Waiting = []
        for k, derivation in enumerate(map(self.cells.fitted, item.derivations)):
            if k == 1:
                self.say(self.blocks, self.words("parameters"))
            label = item.label and (
                item.label if k == 0 else f"{item.label}-{_slug(str(derivation.start))}"
            )
            earlier = self.preliminaries(derivation, self.blocks, footnotes, "")
            if earlier:
                self.conclude()
            # Of a Gaussian, the parameters are the result.
            is_result = item in self.results and bool(k or not item.derivations[1:])
            self.chain(derivation, self.blocks, footnotes, "", earlier, label, is_result)
        self.footnotes(footnotes)
        self.printer = self.printers[False]

    def conclude(self) -> None:
        """Says "Therefore", unless those were the last words."""
        said = [block.text for block in self.blocks if isinstance(block, Paragraph)]
        if said[-1:] != [self.prose.spans(self.words("therefore"))]:
            self.say(self.blocks, self.words("therefore"))

    def introduce(self, item: Display) -> None:
        """All that comes before a display: its symbols, the author's names, and its notation."""
        introductions, first = self.introductions, item.derivations[0]
        formulas = [formula for derivation in item.derivations for formula in derivation.formulas]
        starts = [*_starts(first)] if self.settings.detail != "result" else [first.start]
        self.say(self.blocks, introductions.symbols([*formulas, *starts]))
        introductions.known.update(d.start for d in item.derivations if _defines(d))
        chains = [chain for derivation in item.derivations for chain in derivation.walk()]
        shown = [formula for chain in chains for formula in chain.formulas]
        shown = [*first.claim.formulas] if self.settings.detail == "result" else shown
        own = ex.nodes(first.start, *item.names)
        if not self.is_terse:
            names = [name for name in introductions.new_names(shown) if name in own]
            self.define(names, self.blocks, "define")
        conventions = map(introductions.convention, item.derivations)
        for sentence in (
            *introductions.notation(shown),
            introductions.laws(formulas),
            *conventions,
        ):
            self.say(self.blocks, sentence)

    def define(self, names: Sequence[ex.Named], blocks: list[Block], phrase: str) -> None:
        """Short definitions go into the sentence."""
        if not self.introductions.first_time(names):
            return
        short = [self.inline(f"{self.latex(n)} := {self.latex(n.operand)}") for n in names]
        sentence = self.words(f"{phrase}-inline", definitions=self.words.listed(short))
        if self.is_terse:
            blocks.append(Paragraph(self.prose.spans(sentence)))
        elif sum(name.operand.weight for name in names) <= _LONGEST_INLINE:
            self.say(blocks, sentence)
        else:
            self.say(blocks, self.words(phrase))
            rows = tuple(Row(self.printer(n), ":=", self.printer(n.operand)) for n in names)
            blocks.append(Equation(rows, self.directives.before(names)))

    def footnotes(self, waiting: Sequence[tuple[Derivation, Footnote]]) -> None:
        for derivation, footnote in waiting:
            self.blocks.append(footnote)
            nested: Waiting = []
            prefix = f"{footnote.anchor.rpartition('note-')[2]}."
            earlier = self.preliminaries(derivation, footnote.blocks, nested, prefix)
            self.chain(derivation, footnote.blocks, nested, prefix, earlier)
            self.footnotes(nested)

    def anchor(self, wanted: str) -> str:
        self.anchors[wanted] += 1
        suffix = f"-{self.anchors[wanted]}" if self.anchors[wanted] > 1 else ""
        return f"{self.name}:{wanted}{suffix}"

    def preliminaries(
        self, derivation: Derivation, blocks: list[Block], waiting: Waiting, prefix: str
    ) -> list[Derivation]:
        """Shows those that the note does not have yet, and returns the last of them."""
        shown = []
        for chain in derivation.preliminaries if self.settings.detail != "result" else ():
            if essence(chain) not in self.cited:
                above = self.preliminaries(chain, blocks, waiting, prefix)
                self.chain(chain, blocks, waiting, prefix, above)
                shown = [chain]
        return shown

    def chain(
        self, derivation: Derivation, blocks: list[Block], waiting: Waiting, prefix: str,
        above: Sequence[Derivation], label: str | None = None, is_result: bool = False,
    ) -> None:  # fmt: skip
        """`prefix` is the number of the footnote that the chain is in, if it is in one."""
        lines = self.lines(derivation, waiting, prefix, above)
        start = derivation.start
        alone = (
            Row(self.printer(start), ":=", self.printer(start.operand))
            if isinstance(start, ex.Named)
            else Row("", "", self.printer(start))
        )
        rows = [row for _, row in lines] or [alone]
        if rows[1:] and lines[-1][0].right is adjoint_of(derivation):
            rows.pop()
            k = max(k for k, row in enumerate(rows) if row.left)
            rows[k] = replace(rows[k], left=f"{self.latex(derivation.result)} := {rows[k].left}")
        rows[-1] = replace(rows[-1], is_result=is_result)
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
            self.chains.append(derivation)
            self.cited[essence(derivation)] = Span("equation", str(equation.number), anchor)
        blocks.append(equation)
        self.remarks(derivation, formulas, blocks)

    def lines(
        self, derivation: Derivation, waiting: Waiting, prefix: str, above: Sequence[Derivation]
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
            for d in self.chains
            if d.steps and d.steps == steps[: len(d.steps)] and d.steps != steps
        ]
        head = max(heads, key=lambda d: len(d.steps), default=None)
        lines = []
        if head:
            reason = self.prose.spans(
                self.words("as-before", place=self.prose.hold(self.cited[essence(head)]))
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
        introductions = self.introductions
        introductions.known.update([derivation.start] if _defines(derivation) else [])
        last = derivation.steps[-1].claim if derivation.steps else None
        if last and isinstance(last.right, ex.Named) and last.right.operand is last.left:
            introductions.known.add(last.right)
        self.define(introductions.new_names(formulas), blocks, "where")
        self.say(blocks, introductions.relation(derivation))
        self.say(blocks, introductions.conditions(without_evident_conditions(derivation)))
        if given := ", ".join(map(self.latex, observed(derivation.claim))):
            gaussian = derivation.result
            p = r"\operatorname{pdf}" if "p" in self.directives.declared.names else "p"
            law = rf"{p}({self.latex(gaussian.operand)} \mid {given}) = {self.latex(gaussian)}"
            self.say(blocks, self.words("conditional", law=self.inline(law)))
        is_solution = bool(derivation.supposed)
        for symbol, value in (
            ()
            if is_solution or derivation.claim.left in dict(derivation.given)
            else derivation.given
        ):
            equation = self.inline(f"{self.latex(symbol)} = {self.latex(value)}")
            text = self.prose.spans(self.words("only-if", condition=equation))
            blocks.append(Paragraph(text, continues=True))

    def reason(
        self, step: Step, waiting: Waiting, prefix: str, above: Sequence[Derivation]
    ) -> Spans:
        places = []
        for support in step.support:
            key = essence(support)
            if key not in self.cited and self.settings.detail == "full" and support not in above:
                self.counts[f"note {prefix}"] += 1
                number = f"{prefix}{self.counts[f'note {prefix}']}"
                footnote = Footnote(
                    self.words("footnote", number=number), f"{self.name}:note-{number}"
                )
                self.chains.append(support)
                self.cited[key] = Span("footnote", footnote.mark, footnote.anchor)
                waiting.append((support, footnote))
            places += [self.prose.hold(self.cited[key])] if key in self.cited else []
        return self.prose.spans(reason_of(step, self.words, self.introductions.math, places))


def printers_for(settings: Settings) -> dict[bool, LatexPrinter]:
    """By whether they print decimals. Documents that share them print each formula once."""
    return {flag: LatexPrinter(settings.notation, flag) for flag in (False, True)}


def scope_of(notes: Notes) -> Scope:
    """For formulas in prose. Where a name has two meanings, the first one holds."""
    formulas = [formula for derivation in notes.derivations for formula in derivation.formulas]
    return Scope.of(*formulas[::-1])


def lay_out(
    layout: Layout, title: Prose, items: Sequence[Section | Text | Display | Figure]
) -> Document:
    layout.results = [] if layout.is_terse else _results(items)
    for item in items:
        layout.add(item)
    return Document(layout.spans(title), layout.blocks)
