"""The parts of the page, and the texts that its buttons copy. This runs in a worker."""

from __future__ import annotations

import contextlib
import functools
import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv.api import scope_from
from gaussderiv.checker import judge
from gaussderiv.cli.differentiate import Output, Question, fragment_of, laid_out, notes_of
from gaussderiv.cli.marked_page import marked_values
from gaussderiv.cli.reports import details
from gaussderiv.cli.serving.forms import EXAMPLES, Form, Reply
from gaussderiv.derivation import Derivation
from gaussderiv.documents import check_text
from gaussderiv.errors import InputError, Refuted, Stuck, Unchecked
from gaussderiv.expressions import Claim, Expr
from gaussderiv.expressions.printing import LatexPrinter
from gaussderiv.expressions.printing.latex import with_definitions
from gaussderiv.findings import finding
from gaussderiv.inference import Inference
from gaussderiv.inference.note import law_of
from gaussderiv.inference.reading import read_model
from gaussderiv.notes import Notes
from gaussderiv.notes.document import Document, Equation, Paragraph, Row, Span
from gaussderiv.notes.settings import Settings
from gaussderiv.notes.webpage import html_values
from gaussderiv.reading import read_claims
from gaussderiv.syntax import Reading
from gaussderiv.syntax.declarations import kind_of
from gaussderiv.templating import render

_VARIABLE = re.compile(r"(?:[^\s,;\[]|\[[^]]*\]?)+")  # a comma within brackets parts nothing
_TARGETS = dict(zip(limits.TARGETS, ("NumPy", "PyTorch", "JAX", "Numba"), strict=True))


class _Fault(Exception):
    """Bad input in one field of the form."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@contextlib.contextmanager
def _in(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _Fault(field, str(error)) from None


def _html(template: str, document: Document, **values: Any) -> str:
    return render(f"page/{template}.html.j2", **html_values(document), **values)


def _choices(symbol: Expr) -> list[str]:
    """What an undeclared symbol might be, with the assumed kind first."""
    rows, cols = (str(size) if size is not ex.ONE else "n" for size in symbol.shape)
    kinds = ["scalar", "positive", f"vector({rows})", f"positive({rows})"]
    kinds += [f"matrix({rows}, {cols if symbol.cols is not ex.ONE else 'p'})"]
    kinds += [f"matrix({cols}, {cols})", *[f"{kind}({cols})" for kind in ex.SQUARE_STRUCTURES]]
    count = f"[{symbol.count}]" if isinstance(symbol, ex.Family) else ""
    return [*dict.fromkeys([kind_of(symbol), *[kind + count for kind in kinds]])]


def _reading(rows: Sequence[Row], assumed: Iterable[Expr]) -> str:
    shapes = {symbol.name: _choices(symbol) for symbol in assumed}
    return _html("reading", Document((), [Equation(tuple(rows))]), shapes=shapes)


def _row(claim: Claim) -> Row:
    latex, kind = LatexPrinter(), claim.relation.kind
    right = latex(claim.right) + r" + \text{const}" * (kind == "constant")
    return Row(latex(claim.left), r"\propto" if kind == "proportional" else "=", right)


class _Formula:
    def __init__(self, form: Form) -> None:
        with _in("let"):
            scope_from(form.let)
        with _in("text"):
            self.form, self.question = form, Question.read(form.text.strip(), [form.let])
        self.wrt = _VARIABLE.findall(form.wrt)

    def reading(self) -> str:
        formula = Row("", "", LatexPrinter()(self.question.formula))
        return _reading([formula], self.question.undeclared)

    @functools.cached_property
    def derivations(self) -> list[Derivation]:
        with _in("wrt" if self.wrt else "text"):
            return self.question.gradients(self.wrt) if self.wrt else [self.question.simplified()]

    def answer(self) -> str:
        latex, shown = LatexPrinter(), [each.result for each in self.derivations]
        names = [node for node in ex.nodes(*shown) if isinstance(node, ex.Named)]
        rows = [replace(_row(each.claim), is_result=True) for each in self.derivations]
        rows += [Row(latex(name), ":=", latex(name.operand)) for name in reversed(names)]
        steps = laid_out(notes_of(self.derivations), Settings())
        return _html(
            "derivation", steps, results=[Equation((row,)) for row in rows], form=self.form,
            is_shortest=not any(each.steps for each in self.derivations), targets=_TARGETS,
        )  # fmt: skip

    def copy(self, part: str) -> str:
        if part == "result":
            return "\n".join(with_definitions(each.result) for each in self.derivations)
        output = Output("latex", Settings(), "") if part == "latex" else Output("code", None, part)
        return self.question.answer(self.derivations, output, is_diff=bool(self.wrt))


class _Claims:
    def __init__(self, form: Form) -> None:
        with _in("let"):
            scope = scope_from(form.let)
        stem = form.wrt.strip().partition("[")[0]
        with _in("text" if stem in f"{form.text} {form.let}" else "wrt"):
            if re.search(r"[=∝].*[^-+*/=&\\\s]\s*\n\s*[^-+*/=∝&\s].*[=∝]", form.text):
                raise InputError("give one claim; to go on with it, begin the next line with =")
            found: tuple[list[Claim], Reading] = read_claims(
                form.text.strip(), scope, form.wrt.strip() or None
            )
        self.claims, self.assumed = found[0], found[1].assumed

    def reading(self) -> str:
        return _reading([*map(_row, self.claims)], self.assumed)

    def answer(self) -> str:
        found = [finding(claim, judge(claim)) for claim in self.claims]
        return render("page/verdicts.html.j2", findings=found, details=details)


class _Document:
    def __init__(self, form: Form) -> None:
        with _in("let"):
            self.form, self.scope = form, scope_from(form.let)

    def reading(self) -> str:
        return ""

    def answer(self) -> str:
        with _in("text"):
            findings = check_text(self.form.text, f".{self.form.format}", self.scope)
        return render("page/document.html.j2", **marked_values(findings))


class _Model:
    def __init__(self, form: Form) -> None:
        with _in("text"):
            self.form, self.model = form, read_model(form.text)

    def reading(self) -> str:
        laws = [Paragraph((Span("math", law_of(f.density)),)) for f in self.model.factors]
        return _html("reading", Document((), laws), shapes={})

    @functools.cached_property
    def inference(self) -> Inference:
        return Inference(self.form.text)

    def answer(self) -> str:
        notes: Notes = self.inference.notes
        steps = laid_out(notes, Settings())
        return _html(
            "derivation", steps, results=[], form=self.form, is_shortest=False, targets=_TARGETS
        )

    def copy(self, part: str) -> str:
        if part in limits.TARGETS:
            return self.inference.code(part)
        return fragment_of(self.inference.notes, Settings())


_Subject = _Formula | _Claims | _Document | _Model
_SUBJECTS: dict[str, type[_Subject]] = {
    "derive": _Formula, "claim": _Claims, "document": _Document, "model": _Model,
}  # fmt: skip


@functools.lru_cache(maxsize=8)  # a button goes on from the derivation that is shown
def _subject(form: Form) -> _Subject:
    return _SUBJECTS[form.view](form)


def _body(part: str, form: Form) -> str:
    if not form.text.strip():
        return ""
    subject = _subject(form)
    if part in ("reading", "answer"):
        return subject.reading() if part == "reading" else subject.answer()
    if not isinstance(subject, _Formula | _Model):
        raise InputError("a check has nothing to copy")
    return subject.copy(part)


def reply(part: str, form: Form) -> Reply:
    try:
        return Reply(_body(part, form))
    except (_Fault, InputError, Refuted, Stuck, Unchecked) as error:
        message = "cannot derive: " * isinstance(error, Stuck) + str(error)
        field = error.field if isinstance(error, _Fault) else ""
    except Exception as error:
        traceback.print_exc()
        message, field = f"a fault in gaussderiv, whose terminal has the details: {error!r}", ""
    is_html = part in ("reading", "answer")
    return Reply(
        render("page/fault.html.j2", message=message, field=field) if is_html else message, True
    )


def warm_up() -> None:
    """Loads what the first requests would wait for."""
    for form in {form.view: form for form in reversed(EXAMPLES.values())}.values():
        reply("answer", form)
