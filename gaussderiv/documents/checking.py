"""Goes through a document in order, and sorts its relation signs into claims and the rest."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.documents import definitions, densities
from gaussderiv.documents.claims import (
    Misfit,
    Outcome,
    Question,
    read_sides,
    unchecked,
    without_constant,
    without_constants,
)
from gaussderiv.documents.context import Context, Undeclared
from gaussderiv.documents.conventions import Conventions
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.definitions import Head
from gaussderiv.documents.directives import Marks, obey
from gaussderiv.documents.displays import Piece
from gaussderiv.documents.equations import solved_for
from gaussderiv.documents.fonts import Fonts
from gaussderiv.documents.inference import Inference, Pending
from gaussderiv.documents.inferred.chains import Collector, Sign
from gaussderiv.documents.inferred.names import content
from gaussderiv.documents.inline import read_inline
from gaussderiv.documents.items import Item, Items, loose_signs, read_items, spelling
from gaussderiv.documents.policy import Line, rule_on
from gaussderiv.documents.prose import Words
from gaussderiv.documents.scopes import MeaningsInScope
from gaussderiv.documents.snippets import items_of
from gaussderiv.documents.statements import Statement, statements_of
from gaussderiv.documents.suppositions import Supposition
from gaussderiv.documents.tokens import Token
from gaussderiv.documents.typeset import typeset
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.findings import Findings, Mention, Place, Progress, Row, finding
from gaussderiv.syntax import Scope

_MOST_RETRIES = 8
_LONGEST_INLINE = 400  # tokens


class Checker:
    def __init__(self, scope: Scope, findings: Findings, read: Callable[[str], Items]) -> None:
        self.context, self.findings, self.read = Context(scope), findings, read
        self.collector, self.pending = Collector(), list[Pending]()
        self.scope = MeaningsInScope(self.context, self.collector.end_example)
        self.fonts, self.declared = Fonts(), self.context.as_declared()
        self.marks, self.conventions = Marks(), Conventions()
        self.last_side: Sequence[Item] = ()
        self.displays = 0
        # Lines that lacked a name, which a "where …" may yet supply: the display, and a retry.
        self.retries: deque[tuple[int, Callable[[], bool]]] = deque(maxlen=_MOST_RETRIES)
        self.refuted: list[tuple[int, Line, Outcome]] = []  # in the last display, by position

    def piece(self, piece: Piece) -> None:
        try:
            match piece.kind:
                case "directive":
                    self.obey(piece.tokens[0].text[1:], piece.tokens[0], self.marks)
                case "unfollowed":
                    self.findings.claims.append(unchecked(piece.tokens[0].where, piece.text))
                case "prose":
                    self.scope.read(piece.text)
                    self.collector.evidence.text += piece.text.replace("$", " ")
                case "heading":
                    self.look_back()
                    self.scope.heading(piece.text, piece.level)
                    self.collector.heading(piece.text)
                case "begin" | "end":
                    self.scope.environment(piece.text, piece.kind == "begin")
                case "inline":
                    self.inline(piece.tokens)
                case "display" if piece.tokens:
                    self.look_back()
                    self.scope.take_in(piece.tokens[0].where.line)
                    self.display(piece.tokens)
                    self.scope.after_display()
        except LimitError as error:
            raise LimitError(f"{piece.tokens[0].place}: {error}") from None

    def finish(self, files: Collection[str], progress: Progress) -> None:
        """Of a book, only the chapters in these files are examined again."""
        self.look_back()
        self.collector.heading()
        inference = Inference(self.collector.record, self.findings, self.conventions)
        inference.run([each for each in self.pending if each.sign.place.file in files], progress)
        self.conventions.settle(self.findings.claims)
        inference.finish()
        written = {row.place: f"{row.left} {row.sign} {row.right}" for row in self.findings.rows}
        self.findings.claims[:] = [
            replace(claim, written=written.get(claim.place, "")) if claim.place else claim
            for claim in self.findings.claims
        ]

    def inline(self, tokens: Sequence[Token]) -> None:
        if not 0 < len(tokens) < _LONGEST_INLINE:
            return
        with contextlib.suppress(InputError):
            if content(items := read_items(tokens)):
                self.collector.inline(items, self.scope.lead, self.scope.is_in_example)
            if read_inline(items, tokens[0].where.line, self.scope):
                self.retry()

    def obey(self, text: str, token: Token, marks: Marks) -> None:
        try:
            self.scope.declared(obey(text, self.context, marks, self.read))
        except InputError as error:
            raise InputError(f"{token.place}: in this comment: {error}") from None
        self.declared = self.context.as_declared()

    def display(self, tokens: Sequence[Token]) -> None:
        marks, self.marks = self.marks, Marks()
        items = read_items(tokens)
        statements = statements_of(items)
        for item in items:
            if item.kind == "directive":  # its declarations hold for the whole display
                self.obey(item.text, item.token, Marks())
        self.displays += 1
        self.collector.open_display(items, self.scope.lead)
        for sign in loose_signs(tokens)[:1] if not statements and not marks.skip else ():
            self.findings.claims.append(unchecked(sign.where, "this display cannot be read"))
        differentials = definitions.differentials_in(items, self.context)
        for k, statement in enumerate(statements):
            statement.sides = self.fonts.told_apart(statement.sides, self.context)
            if goes_on := not statement.sides[0] and not k:
                statement.sides[0] = list(self.last_side)
            self.collector.open_chain(statement, goes_on)
            self.statement(statement, marks, differentials)
            self.last_side = statement.sides[-1]

    def statement(
        self, statement: Statement, shared: Marks, differentials: tuple[Expr, ...]
    ) -> None:
        context = self.context
        first = definitions.head_of(without_constant(statement.sides[0], context)[0], context)
        natural = definitions.varying_in(first, context) if first else ()
        for k, sign in enumerate(statement.signs):
            marks, place = shared.copy(), sign.token.where
            for directive in statement.directives.get(k, ()):
                self.obey(directive.text, directive.token, marks)
            context.varying = marks.varying or differentials
            (left, loose_left), (right, loose_right) = without_constants(
                statement.sides[k : k + 2], context
            )
            kind: Literal["equal", "constant", "proportional"] = "equal"
            if sign.text == "∝" or loose_left or loose_right:
                kind = "proportional" if sign.text == "∝" else "constant"
            given = tuple((context.given | marks.given).items())
            question = Question(left, right, kind, marks.varying or natural, given, context)
            noted = self.noted(statement, k, marks)
            position, mentions = len(self.findings.claims), len(self.findings.definitions)
            if sign.text == "∼":
                moments = [] if marks.skip else densities.moments_claimed(left, right, context)
                self.findings.claims += [finding(claim, judge(claim), place) for claim in moments]
                densities.note_distribution(left, right, self.scope, place.line)
            elif sign.text == "≠":
                continue
            elif marks.skip:
                self.findings.skipped += 1
            elif self.is_definition(question, sign, is_first=not k):
                self.pending.append(Pending(noted, position, mentions, is_definition=True))
            elif marks.assume:
                self.assume(question, place)
                self.declared = context.as_declared()
                self.collector.restrict([*left, *right], place)
            else:
                self.claim(question, statement, k, first if not k and kind == "equal" else None)
                if self.findings.claims[position:]:
                    self.pending.append(Pending(noted, position, mentions, is_definition=False))

    def noted(self, statement: Statement, k: int, marks: Marks) -> Sign:
        """Notes the sign for the report, and returns it as the second pass needs it."""
        left, right = map(typeset, statement.sides[k : k + 2])
        sign, declared = statement.signs[k], self.declared
        row = Row(sign.token.where, self.displays, left, typeset([sign]), right, is_continued=k > 0)
        self.findings.rows.append(row)
        if marks.varying or marks.given:
            declared = replace(declared, varying=marks.varying, given=declared.given | marks.given)
        noted = self.collector.sign(
            statement, k, self.scope.lead, declared, self.scope.is_in_example
        )
        noted.variables = marks.undeclared_varying
        return noted

    def is_definition(self, question: Question, sign: Item, is_first: bool) -> bool:
        """Makes the definition, if the line is one."""
        context, left, right = self.context, question.left, question.right
        sides = ((left, right), (right, left))[not is_first :]  # a later left had its chance
        candidates = [(head, b) for a, b in sides if (head := definitions.head_of(a, context))]
        chosen = [(h, b) for h, b in candidates if self.can_define(h, b, is_on_left=b is right)]
        if sign.text == ":=":
            chosen = chosen or [(h, b) for h, b in candidates if not h.is_gaussian]
        if question.kind != "equal":
            chosen = [(head, other) for head, other in chosen if not head.is_gaussian]
        if not chosen:
            return False
        head, other = chosen[0]
        is_doubtful = other is left and sign.text != ":="
        if is_doubtful and isinstance(definitions.body_of(other, context), InputError):
            return False  # with neither side known, it may as well be a claim
        self.define(head, other, sign.token.where, is_exact=question.kind == "equal")
        if question.kind == "equal" and (claim := densities.unnormalised(head, other, self.scope)):
            self.findings.claims.append(finding(claim, judge(claim), sign.token.where))
        return True

    def can_define(self, head: Head, other: Sequence[Item], is_on_left: bool) -> bool:
        """With a plain "=". A formula for the Gaussian density is a claim."""
        if head.is_gaussian:
            is_own = densities.has_other_parameters(head, other, self.scope)
            return is_on_left and head.is_new and is_own
        return definitions.can_define(head, other, self.context, is_on_left)

    def define(self, head: Head, side: Sequence[Item], place: Place, is_exact: bool) -> None:
        mentions, position = self.findings.definitions, len(self.findings.definitions)
        mentions.append(Mention(place, str(head)))
        self.scope.will_define(head.name, side, place.line)

        def attempt() -> InputError | None:
            body = definitions.body_of(side, self.context, is_exact)
            definitions.define(head, body, self.context)
            obstacle = body if isinstance(body, InputError) else None
            note = str(obstacle) if isinstance(obstacle, Misfit) else ""
            mentions[position] = replace(mentions[position], note=note)
            return obstacle

        if (obstacle := attempt()) is None:
            self.retry()
        elif isinstance(obstacle, Undeclared):
            self.retries.append((self.displays, lambda: attempt() is None))

    def retry(self) -> None:
        """After a new definition, goes back over this display and the two before it."""
        recent = [entry for entry in self.retries if entry[0] >= self.displays - 2]
        self.retries.clear()
        self.retries.extend(entry for entry in recent if not entry[1]())

    def assume(self, question: Question, place: Place) -> None:
        claim = question.outcome().claim if question.kind == "equal" else None
        note = "it is not solved for one symbol"
        with contextlib.suppress(InputError):
            if claim and (pair := solved_for(claim)):
                Claim(*pair, given=tuple((self.context.given | dict([pair])).items()))
                self.context.given.update([pair])
                note = ""
        if claim is None:
            self.context.unread_assumptions.append(
                (frozenset(self.context.scope.names), place.line)
            )
        elif note:
            self.scope.suppositions.append(Supposition(place.line, claim, lasts="document"))
        text = f"{claim.left} = {claim.right}" if claim else spelling(question.left)
        self.findings.assumptions.append(Mention(place, text, note))

    def claim(self, question: Question, statement: Statement, k: int, head: Head | None) -> None:
        """`head` is the left side, if that is a name which the line might define again."""
        sign, scope, outcome = statement.signs[k], self.scope, question.outcome()
        place, claims, position = sign.token.where, self.findings.claims, len(self.findings.claims)
        if not outcome.holds and self.is_new_meaning(question, outcome, sign, head):
            return
        self.conventions.observe(question, outcome, position, place.line)
        is_conditional = k in statement.conditional or scope.lead.supposes
        said = Words(
            ". ".join(
                [*(s.text for s in scope.lead.last_paragraph.sentences[-2:]), *statement.remarks]
            )
        )
        line = Line(question, place, is_conditional, list(scope.suppositions))

        def rule(outcome: Outcome) -> bool:
            heard = self.having_heard(said, line, outcome)
            ruling = rule_on(heard, outcome, scope)
            claims[position : position + 1] = [ruling.finding]
            if ruling.equation:
                is_explicit = scope.lead.supposes or statement.is_concluded
                supposed = Supposition(place.line, ruling.equation, is_explicit=is_explicit)
                scope.suppositions.append(supposed)
            if ruling.finding.verdict == "refuted" and outcome.claim:
                self.refuted.append((position, heard, outcome))
            return outcome.claim is not None

        if not rule(outcome) and isinstance(outcome.error, Undeclared):
            self.retries.append(
                (
                    self.displays,
                    lambda: (again := question.outcome()).claim is not None and rule(again),
                )
            )

    def having_heard(self, words: Words, line: Line, outcome: Outcome) -> Line:
        """The line with the properties that these words may give its symbols."""
        if outcome.claim is None or outcome.holds:
            return line
        symbols = ex.symbols_in(outcome.claim.left, outcome.claim.right)
        known = line.suppositions
        for sentence in words.sentences:
            known = self.scope.with_properties(known, sentence, line.place.line, symbols)
        return replace(line, suppositions=known)

    def look_back(self) -> None:
        """A display may be followed by its condition, as in "… if A is symmetric"."""
        sentence = next((s for s in self.scope.lead.sentences if s.text), Words())
        for position, line, outcome in self.refuted if sentence.looks_back else ():
            later = [s for s in self.scope.suppositions if s not in line.suppositions]
            line = replace(line, suppositions=[*line.suppositions, *later])
            ruling = rule_on(self.having_heard(sentence, line, outcome), outcome, self.scope)
            self.findings.claims[position] = ruling.finding
        self.refuted = []

    def is_new_meaning(
        self, question: Question, outcome: Outcome, sign: Item, head: Head | None
    ) -> bool:
        """Whether a line that does not hold defines a name again, or the author's own notation."""
        scope, place = self.scope, sign.token.where
        is_marked = sign.text == ":=" and outcome.claim is not None
        if own := definitions.own_function(question.left, self.context, is_marked):
            self.define(own, question.right, place, is_exact=question.kind == "equal")
            return True
        if head is not None and definitions.is_redefinition(head, question, outcome, scope, place):
            reason = (
                f"it does not follow from the earlier {head.name}, and is taken to define it anew"
            )
            self.findings.claims.append(
                unchecked(place, f"{reason}; if so, write :=", outcome.claim)
            )
            self.define(head, question.right, place, is_exact=True)
            return True
        is_notation = (sign.text == ":=" or scope.lead.sets_notation) and head is None
        if is_notation and definitions.define_notation(question, self.context, place.line):
            reason = "it is not the usual meaning, and is taken as your own notation"
            self.findings.claims.append(unchecked(place, reason, outcome.claim))
            return True
        return False


def read_latex(latex: str, scope: Scope, like: Expr) -> Expr:
    """One formula of the same shape as `like`."""
    context = Context(
        scope, varying=tuple(node.operand for node in like.free if isinstance(node, ex.Direction))
    )
    return read_sides([like, items_of(latex)], context, Choices())[1]
