"""Equations that are not claims: definitions of symbols and functions, and distributions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.documents import operators, symbols
from gaussderiv.documents.claims import first_reading
from gaussderiv.documents.context import Callee, Context, Unreadable, arguments_of, name_of
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.formulas import FormulaReader
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import is_sign
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.expressions import language as fn
from gaussderiv.syntax.tree import Name


@dataclass(frozen=True)
class Head:
    """A side that is one symbol, or one function with its arguments, perhaps under a logarithm."""

    name: str
    arguments: Items | None
    is_logarithm: bool
    is_new: bool

    def __str__(self) -> str:
        return self.name if self.arguments is None else f"{self.name}({spelling(self.arguments)})"


def _reader(items: Sequence[Item], context: Context) -> FormulaReader:
    return FormulaReader(items, context, Choices())


def _is_new_symbol(side: Sequence[Item], name: str, context: Context) -> bool:
    if name in context.broken or context.lookup(name) in context.tentative:
        return True
    try:
        tree = _reader(side, context).whole()
    except InputError:
        return False
    return isinstance(tree, Name) and tree.role == "value"


def head_of(side: Sequence[Item], context: Context) -> Head | None:
    try:
        return _head_of(side, context)
    except Unreadable:
        return None


def _head_of(side: Sequence[Item], context: Context) -> Head | None:
    reader = _reader(side, context)
    if reader.phrase() is not None:
        return None
    letter = reader.take()
    is_logarithm = operators.function_name(letter) == "log"
    if is_logarithm:
        if reader.at_kind("group") or reader.at_sign("(", "["):
            inside = reader.bracketed()
            reader = _reader([*inside, *reader.items[reader.position :]], context)
        letter = reader.take()
    if letter.kind not in ("letter", "word") or operators.function_name(letter):
        return None
    name = name_of(letter, *symbols.take_name(reader, letter))
    arguments = reader.bracketed() if reader.at_sign("(", "[") else None
    if reader.peek() is not None or (is_logarithm and arguments is None):
        return None
    if arguments is None:
        return Head(name, None, False, _is_new_symbol(side, name, context))
    parts = arguments_of(arguments)[0]
    if len(parts) == 1 and context.lookup(name) is not None:
        return None  # a product
    callees = context.functions.get(name, {})
    known = callees.get(spelling(arguments))
    has_operators = any(is_sign(item, "+", "-") for item in arguments)
    is_new = isinstance(known.body, str) if known else not callees or name in symbols.PROBABILITIES
    is_standard = (
        name in operators.STANDARD or (name == "E" and is_sign(side[-1], "]")) or name == "d"
    )
    return Head(name, arguments, is_logarithm, is_new and not has_operators and not is_standard)


def symbol_in(items: Items, context: Context) -> Expr | None:
    try:
        value = first_reading(items, context)
    except InputError:
        return None
    return value if isinstance(value, ex.Symbol | ex.Block | ex.Named) else None


def varying_in(head: Head, context: Context) -> tuple[Expr, ...]:
    """For p(x | y), that is x."""
    parts, before = arguments_of(head.arguments or ())
    found = [symbol_in(part, context) for part in parts[:before]]
    return tuple(
        v
        for v in found
        if v is not None
        and isinstance(ex.base_of(v), ex.Symbol)
        and ex.structure_of(v) != "orthogonal"
    )


def can_define(head: Head, other: Sequence[Item], context: Context, is_on_left: bool) -> bool:
    """With a plain "=". 𝒩 is defined only from the left, by a formula, with plain arguments."""
    if head.name not in operators.GAUSSIANS or head.arguments is None:
        return head.is_new and (is_on_left or head.name not in context.broken)
    is_plain = all(len(part) <= 2 for part in arguments_of(head.arguments)[0])
    is_formula = head_of(other, context) is None and "Ncal" not in spelling(other)
    return head.is_new and is_on_left and is_plain and is_formula and not head.is_logarithm


def define(head: Head, side: Sequence[Item], context: Context, obstacle: str = "") -> str:
    """Returns a note for the summary: why the definition cannot be used, if it cannot."""
    body: Expr | str = obstacle
    if not obstacle:
        try:
            body = first_reading(side, context)
        except InputError as error:
            body = str(error)
    if head.arguments is None:
        context.define(head.name, body)
        return body if isinstance(body, str) else ""
    note = body if isinstance(body, str) else ""
    if isinstance(body, Expr):
        body = fn.exp(body) if head.is_logarithm else body
        if (usual := _usual_density(head, context)) is not None and body.is_scalar:
            is_usual = judge(Claim(usual, body)).holds
            body, note = (
                (usual, "") if is_usual else (body, "this is not the usual Gaussian density")
            )
    parameters = tuple(symbol_in(part, context) for part in arguments_of(head.arguments)[0])
    callees = context.functions.setdefault(head.name, {})
    callees.pop(spelling(head.arguments), None)
    callees[spelling(head.arguments)] = Callee(parameters, body)
    return note


def is_broken(head: Head, context: Context) -> bool:
    """Whether its definition cannot be used. If so, it is forgotten."""
    if head.arguments is None:
        return context.broken.pop(head.name, None) is not None
    callees = context.functions[head.name]
    is_unusable = isinstance(callees[spelling(head.arguments)].body, str)
    if is_unusable:
        del callees[spelling(head.arguments)]
        context.functions = {name: known for name, known in context.functions.items() if known}
    return is_unusable


def _usual_density(head: Head, context: Context) -> Expr | None:
    parts = arguments_of(head.arguments or ())[0]
    try:
        return (
            fn.normal(*[first_reading(part, context) for part in parts])
            if head.name in operators.GAUSSIANS and len(parts) == 3
            else None
        )
    except InputError:
        return None


def note_distribution(left: Sequence[Item], right: Sequence[Item], context: Context) -> None:
    """x ∼ 𝒩(μ, Σ). With a label, as in P: x ∼ …, it also gives p(x) its meaning."""
    label = left[0].text.lower() if len(left) > 2 and is_sign(left[1], ":") else None
    density = operators.density_of(
        _reader([], context), tuple(left[2:] if label else left), tuple(right)
    )
    if density is None:
        return
    if label:
        context.labelled_laws[label] = density
        if context.lookup(label) is None:
            context.functions.setdefault(label, {})[str(density.operand)] = Callee(
                (density.operand,), density
            )
    else:
        context.laws[density.operand] = density
