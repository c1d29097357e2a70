"""Mathematics within a sentence. It is not checked, but it may define or suppose something."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.documents import definitions, densities
from gaussderiv.documents.claims import read_sides
from gaussderiv.documents.context import arguments_of
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.scopes import MeaningsInScope
from gaussderiv.documents.statements import is_sign, statements_of
from gaussderiv.documents.suppositions import Supposition, supposing
from gaussderiv.errors import InputError

_RESTRICTS = re.compile(r"[<>]|\\(?:neq?|[lg]eq?|ll|gg|in|to|perp)")
_PREMISE = "let|with|where|since|because|as|for|using|recall|note|take|given"
_POSITIVE = {
    ">": "positive",
    r"\ge": "positive",
    r"\geq": "positive",
    r"\succ": "spd",
    r"\succeq": "spd",
}


def read_inline(items: Items, line: int, scope: MeaningsInScope) -> bool:
    """Adds its symbols to the prose, and returns whether it defined a name."""
    stop = next((k for k, item in enumerate(items) if is_sign(item, "≠")), len(items))
    heads = [definitions.head_of(part, scope.context) for part in arguments_of(items[:stop])[0]]
    names = [head.name for head in heads if head]
    is_membership = any(item.token.text in (r"\in", "∈") for item in items[stop : stop + 1])
    scope.read(", ".join(f"${name}$" for name in names) + "$∈$" * is_membership or "$$")
    is_space = is_membership and spelling(items[stop + 1 :]).startswith(("R", "S"))
    is_sign_of = spelling(items[stop + 1 :]) == "0" and items[stop].token.text in _POSITIVE
    restricts = any(_RESTRICTS.fullmatch(item.token.text) for item in items)
    scope.read(" $?$" * (restricts and not is_space and not is_sign_of))
    if is_sign_of:
        symbols = [s for s in map(scope.context.lookup, names) if isinstance(s, ex.Symbol)]
        scope.suppositions += supposing(_POSITIVE[items[stop].token.text], symbols, line)
    statements = statements_of(items)
    return any([_state(s.sides[0], s.signs[0], s.sides[1], scope) for s in statements])  # noqa: C419


def _state(left: Sequence[Item], sign: Item, right: Sequence[Item], scope: MeaningsInScope) -> bool:
    context, line = scope.context, sign.token.where.line
    scope.take_in(line, is_complete=False)
    if sign.text == "∼":
        densities.note_distribution(left, right, scope, line)
    elif spelling(left[1:]) == "'" and spelling(right) != left[0].text:
        context.broken[f"{left[0].text}_prime"] = "its prime may be part of a name"
    elif sign.text in ("=", ":="):
        head, claim = definitions.head_of(left, context), None
        with contextlib.suppress(InputError):
            first, second = read_sides([left, right], context, Choices())
            claim = ex.Claim(first, second)
        own = definitions.own_function(left, context, sign.text == ":=" and claim is not None)
        if own and not (claim and judge(claim).holds):
            return _define(own, right, scope, line)
        is_anew = sign.text == ":=" or scope.lead.sentences[-1].starts_anew
        if head and is_anew and definitions.is_defined(head, context):
            return not (claim and judge(claim).holds) and _define(head, right, scope, line)
        if head and head.is_new and not head.is_gaussian:
            body = definitions.body_of(right, context)
            is_formula = isinstance(body, ex.Expr) and bool(ex.symbols_in(body))
            return is_formula and _define(head, right, scope, line)
        words = scope.lead.sentences[-1]
        is_premise = words.has_if or words.supposes or words.mentions(_PREMISE)
        if claim and (is_premise or claim.left.is_variable) and not judge(claim, 1).holds:
            is_brief = not (ex.symbols_in(claim.right) or words.starts_anew or words.supposes)
            lasts = "sentence" if is_brief else "paragraph" if words.has_if else "section"
            scope.suppositions.append(Supposition(line, claim, lasts=lasts))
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
