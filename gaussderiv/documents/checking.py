"""Goes through a document in order, and sorts its relation signs into claims and the rest."""

from __future__ import annotations

import contextlib
import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.documents import definitions
from gaussderiv.documents.claims import (
    Misfit,
    Outcome,
    Question,
    first_reading,
    read_sides,
    unchecked,
    with_unknown_variable,
    without_constant,
)
from gaussderiv.documents.context import Context
from gaussderiv.documents.conventions import Conventions
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.directives import Marks, obey
from gaussderiv.documents.displays import Piece
from gaussderiv.documents.equations import looks_like_equation, solved_for
from gaussderiv.documents.items import Item, Items, loose_signs, read_items, spelling
from gaussderiv.documents.operators import GAUSSIANS
from gaussderiv.documents.snippets import items_of
from gaussderiv.documents.statements import Statement, statements_of
from gaussderiv.documents.tokens import Token
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.findings import Finding, Findings, Mention, Place, finding
from gaussderiv.syntax import Scope

_MOST_RETRIES = 8
_ASSUME = "if it is an assumption, mark it with the comment `gaussderiv: assume`"


class Checker:
    def __init__(self, scope: Scope, findings: Findings, read: Callable[[str], Items]) -> None:
        self.read = read
        self.context, self.findings = Context(scope), findings
        self.marks = Marks()
        self.conventions = Conventions()
        self.last_side: Sequence[Item] = ()
        self.suspected: dict[Expr, tuple[Expr, int]] = {}  # unmarked assumptions, with their lines
        self.speaks_of_symmetry = False  # in a remark of this display
        self.is_solving = False  # the claim before was an equation to solve
        # Lines that lacked a name, which a "where …" may yet supply: the display, and a retry.
        self.retries: deque[tuple[int, Callable[[], bool]]] = deque(maxlen=_MOST_RETRIES)
        self.displays = 0

    def piece(self, piece: Piece) -> None:
        if piece.kind == "directive":
            self.obey(piece.tokens[0].text[1:], piece.tokens[0], self.marks)
        elif piece.kind == "unfollowed":
            self.findings.claims.append(unchecked(piece.tokens[0].where, piece.text))
        elif piece.kind == "display":
            self.display(piece.tokens)
        elif (
            piece.kind == "inline"
            and len(piece.tokens) < 400
            and any(t.text in ("=", r"\sim", r"\triangleq", r"\equiv") for t in piece.tokens)
        ):
            self.inline(piece.tokens)

    def finish(self) -> None:
        self.conventions.settle(self.findings.claims)

    def obey(self, text: str, token: Token, marks: Marks) -> None:
        try:
            obey(text, self.context, marks, self.read)
        except InputError as error:
            raise InputError(f"{token.place}: in this comment: {error}") from None

    def inline(self, tokens: Sequence[Token]) -> None:
        """Prose is not checked, but a later line may use what it defines."""
        try:
            for statement in statements_of(read_items(tokens)):
                (left, right, *_), sign = statement.sides, statement.signs[0]
                head = definitions.head_of(left, self.context)
                if sign.text == "∼":
                    definitions.note_distribution(left, right, self.context)
                elif spelling(left[1:]) == "'" and spelling(right) != left[0].text:
                    self.context.broken[f"{left[0].text}_prime"] = "its prime may be part of a name"
                elif sign.text in ("=", ":=") and head and head.arguments is None:
                    value, symbol = (
                        first_reading(right, self.context),
                        self.context.lookup(head.name),
                    )
                    if isinstance(symbol, ex.Symbol):
                        self.suspected[symbol] = value, sign.token.where.line
                    elif head.is_new and ex.symbols_in(value):
                        self.context.define(head.name, value)
                        self.context.tentative[ex.Named(head.name, value)] = sign.token.where.line
                        self.retry()
        except InputError:
            return

    def display(self, tokens: Sequence[Token]) -> None:
        marks, self.marks = self.marks, Marks()
        try:
            items = read_items(tokens)
            statements = statements_of(items)
        except LimitError as error:
            raise LimitError(f"{tokens[0].place}: {error}") from None
        for item in items:
            if item.kind == "directive":  # its declarations hold for the whole display
                self.obey(item.text, item.token, Marks())
        self.displays += 1
        for sign in loose_signs(tokens)[:1] if not statements and not marks.skip else ():
            self.findings.claims.append(unchecked(sign.where, "this display cannot be read"))
        differentials = self.differentials(items)
        self.speaks_of_symmetry = bool(re.search("ymmetri|対称", spelling(items)))
        for k, statement in enumerate(statements):
            if not statement.sides[0] and not k:
                statement.sides[0] = list(self.last_side)
            self.statement(statement, marks, differentials)
            self.last_side = statement.sides[-1]

    def differentials(self, items: Items) -> tuple[Expr, ...]:
        """The symbols that stand right after a d somewhere in the display."""
        found = []
        for k, item in enumerate(items[:-1]):
            if item.kind == "letter" and item.text == "d" and items[k + 1].kind == "letter":
                name = [items[k + 1], *[i for i in items[k + 2 : k + 3] if i.kind == "_"]]
                found.append(definitions.symbol_in(tuple(name), self.context))
        return tuple(
            dict.fromkeys(
                s for s in found if isinstance(s, ex.Symbol) and s.structure != "orthogonal"
            )
        )

    def statement(
        self, statement: Statement, shared: Marks, differentials: tuple[Expr, ...]
    ) -> None:
        context = self.context
        first = definitions.head_of(without_constant(statement.sides[0], context)[0], context)
        natural = definitions.varying_in(first, context) if first else ()
        for k, sign in enumerate(statement.signs):
            marks = shared.copy()
            for directive in statement.directives.get(k, ()):
                self.obey(directive.text, directive.token, marks)
            context.varying = marks.varying or differentials
            (left, loose_left), (right, loose_right) = (
                without_constant(side, context) for side in statement.sides[k : k + 2]
            )
            kind: Any = (
                "proportional"
                if sign.text == "∝"
                else "constant"
                if loose_left or loose_right
                else "equal"
            )
            if sign.text == "∼":
                definitions.note_distribution(left, right, context)
            elif sign.text == "≠":
                continue
            elif marks.skip:
                self.findings.skipped += 1
            elif not self.is_definition(statement, k, left, right, kind):
                given = tuple((context.given | marks.given).items())
                question = Question(left, right, kind, marks.varying or natural, given, context)
                if marks.assume:
                    self.assume(question, sign.token.where)
                else:
                    self.claim(question, sign.token.where, k in statement.conditional)

    def is_definition(
        self, statement: Statement, k: int, left: Sequence[Item], right: Sequence[Item], kind: str
    ) -> bool:
        sign, context = statement.signs[k], self.context
        sides = ((left, right), (right, left))[k > 0 :]  # a later left side has had its chance
        candidates = [(head, b) for a, b in sides if (head := definitions.head_of(a, context))]
        chosen = [
            (h, b) for h, b in candidates if definitions.can_define(h, b, context, b is right)
        ]
        if sign.text == ":=":
            chosen = chosen or candidates
        if kind != "equal":
            chosen = [(head, other) for head, other in chosen if head.name not in GAUSSIANS]
        if not chosen:
            return False
        head, other = chosen[0]
        obstacle = "" if kind == "equal" else "it is given only up to a constant"
        note = definitions.define(head, other, context, obstacle)
        if other is left and sign.text != ":=" and definitions.is_broken(head, context):
            return False  # with neither side known, it may as well be a claim
        self.findings.definitions.append(Mention(sign.token.where, str(head), note))
        position = len(self.findings.definitions) - 1

        def again() -> bool:
            mention = self.findings.definitions[position]
            self.findings.definitions[position] = replace(
                mention, note=definitions.define(head, other, context)
            )
            return not self.findings.definitions[position].note

        if not note:
            self.retry()
        elif "not declared" in note:
            self.retries.append((self.displays, again))
        return True

    def retry(self) -> None:
        """After a new definition, goes back over this display and the two before it."""
        recent = [entry for entry in self.retries if entry[0] >= self.displays - 2]
        self.retries.clear()
        self.retries.extend(entry for entry in recent if not entry[1]())

    def assume(self, question: Question, place: Place) -> None:
        claim = question.outcome().claim
        pair = solved_for(claim) if claim and question.kind == "equal" else None
        try:
            if pair:
                Claim(*pair, given=tuple((self.context.given | dict([pair])).items()))
                self.context.given.update([pair])
        except InputError:
            pair = None
        if not pair:
            symbols = (
                ex.symbols_in(claim.left, claim.right)
                if claim
                else self.context.scope.names.values()
            )
            self.context.unsolved.append((frozenset(map(str, symbols)), place.line))
        text = f"{claim.left} = {claim.right}" if claim else spelling(question.left)
        self.findings.assumptions.append(
            Mention(place, text, "" if pair else "it is not solved for one symbol")
        )

    def claim(self, question: Question, place: Place, is_conditional: bool) -> None:
        outcome = question.outcome()
        self.conventions.observe(question, outcome, len(self.findings.claims), place.line)
        claims, position = self.findings.claims, len(self.findings.claims)
        claims.append(self.verdict(question, outcome, place, is_conditional))

        def again() -> bool:
            retried = question.outcome()
            if retried.claim is not None:
                claims[position] = self.verdict(question, retried, place, is_conditional)
            return retried.claim is not None

        if outcome.claim is None and "not declared" in claims[position].reason:
            self.retries.append((self.displays, again))

    def verdict(
        self, question: Question, outcome: Outcome, place: Place, is_conditional: bool
    ) -> Finding:
        claim, verdict = outcome.claim, outcome.verdict
        if claim is None or verdict is None:
            misfit = question.misfit(outcome)
            is_doubtful = isinstance(outcome.error, Misfit) and outcome.doubts
            if misfit is None or is_doubtful:
                return unchecked(place, outcome.doubts[0] if is_doubtful else str(outcome.error))
            return Finding("refuted", place, reason=f"the shapes do not fit: {misfit}")
        was_solving, self.is_solving = self.is_solving, False
        if verdict.status != "refuted":
            return finding(claim, verdict, place)
        if question.kind != "equal" and not question.variables:
            return with_unknown_variable(claim, question.kind, place)
        if is_conditional:
            return unchecked(
                place,
                "it does not hold in general, and its condition is not read; declare it or "
                "use `gaussderiv: assume`",
                claim,
            )
        if doubt := (outcome.doubts[0] if outcome.doubts else self.doubt(claim, place)):
            return unchecked(place, doubt, claim)
        found = finding(claim, verdict, place)
        structure = [hint for hint in found.repairs if hint.endswith("symmetric")]
        if structure and self.speaks_of_symmetry:
            return unchecked(place, f"{structure[0]}, as a remark may say; declare that", claim)
        if not found.repairs and (was_solving or looks_like_equation(claim)):
            self.is_solving = True
            return unchecked(
                place,
                f"it looks like an equation to solve, a constraint or an update; {_ASSUME}",
                claim,
            )
        return found

    def doubt(self, claim: Claim, place: Place) -> str:
        """Why a claim that fails at random points may still be right."""
        if pair := solved_for(claim):
            self.suspected[pair[0]] = pair[1], place.line
            return f"it gives the declared symbol {pair[0]} a value; {_ASSUME}"
        present = claim.left.free | claim.right.free
        for symbol, (value, line) in self.suspected.items():
            with contextlib.suppress(InputError):
                if (
                    symbol in present
                    and judge(replace(claim, given=(*claim.given, (symbol, value)))).holds
                ):
                    return (
                        f"it holds only if line {line} is assumed; add the comment "
                        f"`gaussderiv: assume {symbol} = {value}`"
                    )
        for names, line in self.context.unsolved:
            if names.intersection(map(str, present)):
                return (
                    f"it may rest on the assumption of line {line}, which must be solved for "
                    "one symbol"
                )
        return ""


def read_latex(latex: str, scope: Scope, like: Expr) -> Expr:
    """One formula of the same shape as `like`."""
    context = Context(
        scope, varying=tuple(node.operand for node in like.free if isinstance(node, ex.Direction))
    )
    return read_sides([like, items_of(latex)], context, Choices())[1]
