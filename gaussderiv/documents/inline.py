"""Mathematics within a sentence. It is not checked, but it may define or suppose something."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.documents import definitions
from gaussderiv.documents.claims import read_sides
from gaussderiv.documents.context import arguments_of
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.items import Item, read_items, spelling
from gaussderiv.documents.scopes import MeaningsInScope
from gaussderiv.documents.statements import is_sign, statements_of
from gaussderiv.documents.suppositions import Supposition, supposing
from gaussderiv.documents.tokens import Token
from gaussderiv.errors import InputError

_LONGEST = 400  # tokens
_POSITIVE = {
    ">": "positive",
    r"\ge": "positive",
    r"\geq": "positive",
    r"\succ": "spd",
    r"\succeq": "spd",
}


def read_inline(tokens: Sequence[Token], scope: MeaningsInScope) -> bool:
    """Adds its symbols to the prose, and returns whether it defined a name."""
    if not 0 < len(tokens) < _LONGEST:
        return False
    with contextlib.suppress(InputError):
        items, line = read_items(tokens), tokens[0].where.line
        stop = next((k for k, item in enumerate(items) if is_sign(item, "≠")), len(items))
        heads = [definitions.head_of(part, scope.context) for part in arguments_of(items[:stop])[0]]
        names = [head.name for head in heads if head]
        is_membership = any(item.token.text in (r"\in", "∈") for item in items[stop : stop + 1])
        scope.read(", ".join(f"${name}$" for name in names) + "$∈$" * is_membership or "$$")
        if spelling(items[stop + 1 :]) == "0" and items[stop].token.text in _POSITIVE:
            symbols = [s for s in map(scope.context.lookup, names) if isinstance(s, ex.Symbol)]
            scope.suppositions += supposing(_POSITIVE[items[stop].token.text], symbols, line)
        statements = statements_of(items)
        return any([_state(s.sides[0], s.signs[0], s.sides[1], scope) for s in statements])  # noqa: C419
    return False


def _state(left: Sequence[Item], sign: Item, right: Sequence[Item], scope: MeaningsInScope) -> bool:
    context, line = scope.context, sign.token.where.line
    scope.take_in(line, is_complete=False)
    if sign.text == "∼":
        definitions.note_distribution(left, right, scope, line)
    elif spelling(left[1:]) == "'" and spelling(right) != left[0].text:
        context.broken[f"{left[0].text}_prime"] = "its prime may be part of a name"
    elif sign.text in ("=", ":="):
        head, claim = definitions.head_of(left, context), None
        with contextlib.suppress(InputError):
            claim = ex.Claim(*read_sides([left, right], context, Choices()))
        is_anew = sign.text == ":=" or scope.lead.sentences[-1].starts_anew
        if head and is_anew and definitions.is_defined(head, context):
            return not (claim and judge(claim).holds) and _define(head, right, scope, line)
        if head and head.is_new and not head.is_gaussian:
            body = definitions.body_of(right, context)
            is_formula = isinstance(body, ex.Expr) and bool(ex.symbols_in(body))
            return is_formula and _define(head, right, scope, line)
        if claim and not judge(claim, 1).holds:
            scope.suppositions.append(Supposition(line, claim, is_passing=scope.lead.has_if))
    return False


def _define(
    head: definitions.Head, side: Sequence[Item], scope: MeaningsInScope, line: int
) -> bool:
    context = scope.context
    scope.will_define(head.name, side, line)
    definitions.define(head, definitions.body_of(side, context), context)
    context.doubts[head.name] = f"it uses {head.name} as defined in the text of line {line}"
    context.tentative.add(head.name)
    return True
