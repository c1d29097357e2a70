"""Equations that are not claims: definitions of symbols and functions, and distributions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv.documents import operators, symbols
from gaussderiv.documents.claims import Misfit, Outcome, Question, first_reading
from gaussderiv.documents.context import (
    Callee,
    Context,
    Undeclared,
    Unreadable,
    Unusable,
    arguments_of,
    name_of,
)
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.formulas import FormulaReader
from gaussderiv.documents.items import Item, Items, letters_in, spelling
from gaussderiv.documents.scopes import MeaningsInScope
from gaussderiv.documents.statements import is_sign
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Expr
from gaussderiv.findings import Place
from gaussderiv.operators import language as fn
from gaussderiv.syntax.tree import Name

_OFTEN_OWN = ("lse", "LSE", "logistic", "relu", "ReLU", "softplus", "step", "heaviside")


@dataclass(frozen=True)
class Head:
    """A side that is one symbol, or one function with its arguments, perhaps under a logarithm."""

    name: str
    arguments: Items | None
    is_logarithm: bool
    is_new: bool

    @property
    def is_gaussian(self) -> bool:
        """Whether it is written as the density is: a plain N needs its bar."""
        parts, before = arguments_of(self.arguments or ())
        is_marked = self.name != "N" or before < len(parts)
        return self.name in operators.GAUSSIANS and len(parts) == 3 and is_marked

    def __str__(self) -> str:
        return self.name if self.arguments is None else f"{self.name}({spelling(self.arguments)})"


def _reader(items: Sequence[Item], context: Context) -> FormulaReader:
    return FormulaReader(items, context, Choices())


def _is_new_symbol(side: Sequence[Item], name: str, context: Context) -> bool:
    if name in context.broken or name in context.tentative:
        return True
    if name.endswith("_plus"):  # P⁺ = … is no claim about a pseudo-inverse
        return context.lookup(name) is None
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
    is_logarithm = operators.function_name(letter, context) == "log"
    if is_logarithm:
        if reader.at_kind("group") or reader.at_sign("(", "["):
            inside = reader.bracketed()
            reader = _reader([*inside, *reader.items[reader.position :]], context)
        letter = reader.take()
    if letter.kind not in ("letter", "word") or operators.function_name(letter, context):
        return None
    name = name_of(letter, *symbols.take_name(reader, letter))
    arguments = reader.bracketed() if reader.at_sign("(", "[") else None
    if reader.peek() is not None or (is_logarithm and arguments is None):
        return None
    if arguments is None:
        return Head(name, None, False, _is_new_symbol(side, name, context))
    parts = arguments_of(arguments)[0]
    if len(parts) == 1 and (value := context.lookup(name)) is not None:
        is_function = len(arguments) == 1 and arguments[0].kind == "letter" and not value.args[2:]
        return Head(name, arguments, is_logarithm, False) if is_function else None  # or a product
    callees = context.functions.get(name, {})
    known = callees.get(spelling(arguments))
    has_operators = any(is_sign(item, "+", "-") for item in arguments)
    is_new = isinstance(known.body, str) if known else not callees or name in symbols.PROBABILITIES
    is_new = is_new or name in context.tentative
    is_new = is_new and symbols.partial_derivative(name, context) is None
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


def own_function(side: Sequence[Item], context: Context, is_marked: bool) -> Head | None:
    """A built-in function of plain symbols, which a line that does not hold gives a new meaning.

    Unless the line `is_marked` as a definition, it must be one that authors often take for theirs.
    """
    items = _reader(side, context).items
    inside = tuple(items[2:-1])
    if spelling([*items[1:2], *items[-1:]]) != "()" or not operators.function_name(
        items[0], context
    ):
        return None
    parts = arguments_of(inside)[0]
    is_plain = all(p and p[0].kind == "letter" and all(i.kind == "_" for i in p[1:]) for p in parts)
    is_own = is_plain and (is_marked or items[0].text in _OFTEN_OWN)
    return Head(items[0].text, inside, False, True) if is_own else None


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


def differentials_in(items: Items, context: Context) -> tuple[Expr, ...]:
    """The symbols that stand right after a d."""
    found = []
    for k, item in enumerate(items[:-1]):
        if item.kind == "letter" and item.text == "d" and items[k + 1].kind == "letter":
            name = [items[k + 1], *[i for i in items[k + 2 : k + 3] if i.kind == "_"]]
            found.append(symbol_in(tuple(name), context))
    symbols_ = (s for s in found if isinstance(s, ex.Symbol) and s.structure != "orthogonal")
    return tuple(dict.fromkeys(symbols_))


def can_define(head: Head, other: Sequence[Item], context: Context, is_on_left: bool) -> bool:
    is_circular = head.name not in symbols.PROBABILITIES and head.name in letters_in(other)
    if head.arguments is not None and is_circular:
        return False
    return head.is_new and (is_on_left or head.name not in context.broken)


def body_of(side: Sequence[Item], context: Context, is_exact: bool = True) -> Expr | InputError:
    """What a definition gives its name, or why it cannot be used."""
    try:
        return (
            first_reading(side, context)
            if is_exact
            else Unreadable("it is given only up to a constant")
        )
    except LimitError:
        raise
    except InputError as error:
        return error


def define(head: Head, body: Expr | InputError, context: Context) -> None:
    if isinstance(body, Expr):
        own = {item.text for item in head.arguments or ()} | {*head.name.partition("_")[2]}
        loose = [str(i) for i in body.free if isinstance(i, ex.Index) and i.name not in own]
        body = Unreadable(f"its index {min(loose)} is free") if loose else body
    value = (
        body if isinstance(body, Expr) else body.cause if isinstance(body, Unusable) else str(body)
    )
    if head.arguments is None:
        context.define(head.name, value)
        return
    value = fn.exp(value) if head.is_logarithm and isinstance(value, Expr) else value
    parameters = tuple(symbol_in(part, context) for part in arguments_of(head.arguments)[0])
    earlier = context.functions.get(head.name, {}) if head.name in symbols.PROBABILITIES else {}
    others = {key: callee for key, callee in earlier.items() if key != spelling(head.arguments)}
    context.forget(head.name)
    context.functions[head.name] = others | {spelling(head.arguments): Callee(parameters, value)}


def is_defined(head: Head, context: Context) -> bool:
    """Whether the text has defined the name, in a form that this head could replace."""
    if head.arguments is None:
        is_named = isinstance(context.lookup(head.name), ex.Named)
        return (is_named and head.name not in context.declared) or head.name in context.functions
    parts = arguments_of(head.arguments)[0]
    is_plain = all(isinstance(symbol_in(part, context), ex.Symbol | ex.Block) for part in parts)
    is_known = head.name in context.functions or context.lookup(head.name) is not None
    return is_known and is_plain and not head.is_gaussian


def is_redefinition(
    head: Head, question: Question, outcome: Outcome, scope: MeaningsInScope, place: Place
) -> bool:
    """For a line that does not hold. It restates its name, perhaps with a slip, unless it has
    symbols of its own, stands in another section, or the text starts anew.
    """
    context, claim = question.context, outcome.claim
    if not is_defined(head, context):
        return False
    is_elsewhere = scope.defined_in.get(head.name, scope.section) < scope.section
    was_no_function = head.arguments is not None and head.name not in context.functions
    if scope.lead.starts_anew or was_no_function or isinstance(outcome.error, Undeclared):
        return True
    if claim is None:
        reason = f"line {place.line} may give {head.name} a new meaning"
        context.doubts.update({} if isinstance(outcome.error, Misfit) else {head.name: reason})
        return is_elsewhere
    old, new = (set(ex.symbols_in(side)) for side in (claim.left, claim.right))
    if is_elsewhere or new - old or not new:
        return True
    scope.rivals.append((claim.left, claim.right, place.line))
    return False


def define_notation(question: Question, context: Context, line: int) -> bool:
    """Gives a left side such as ‖r‖_W its meaning. Its sign then has no usual one."""
    left = tuple(item for item in question.left if item.kind not in ("gap", "tab"))
    signs = [
        item.text for item in left if is_sign(item, "‖", "|", "⟨", "∘", "⊗", "·", "×", "*", ":")
    ]
    body = body_of(question.right, context)
    if not signs or question.kind != "equal":
        return False
    context.own_signs[signs[0]] = line
    if isinstance(body, Expr):
        context.phrases.setdefault(left[0].text, []).insert(0, (left, body))
    return True
