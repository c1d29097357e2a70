"""Reads a formula or a claim in LaTeX that stands by itself, and infers shapes as for typed text.

It has its usual reading or none, and a doubt that a document would note is a refusal.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from gaussderiv import expressions as ex
from gaussderiv.documents.context import Context
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.formulas import FormulaReader
from gaussderiv.documents.items import Item, Items
from gaussderiv.documents.lone_indices import guesses, intercepts, is_plausible
from gaussderiv.documents.snippets import items_of
from gaussderiv.documents.statements import is_sign, statements_of
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.expressions.names import GREEK, MARKS, name_parts
from gaussderiv.operators import language
from gaussderiv.syntax import Reading, Scope
from gaussderiv.syntax.ambiguities import ACRONYM
from gaussderiv.syntax.parser import require_modest
from gaussderiv.syntax.reader import claims_of, meant
from gaussderiv.syntax.tree import Apply, Tree, names_in

_Value = TypeVar("_Value")
_FENCE = re.compile(r"(?:\$\$?|\\[\[(])(.*?)(?:\$\$?|\\[\])])[.,]?", re.S)
_STAR = r"\}?\^\{?(?:\*|\\ast|\\star)\}?"
_STARRED_FACTOR = re.compile(rf"([A-Z]){_STAR}\s*(?:[A-Za-z(]|\\math)|[A-Z]\s*([A-Z]){_STAR}")
_NO_PRODUCT = re.compile(
    r"(_|\\(operatorname\*?|text\w*|math(rm|sf|it|tt)|mbox|begin|end|label|tag))\s*\{[^{}]*\}"
    r"|\\rm\b[^}]*|\\[A-Za-z]+"
)


def _items(latex: str, scope: Scope) -> Items:
    require_modest(latex)
    fenced = _FENCE.fullmatch(latex.strip())
    latex = fenced[1] if fenced else latex
    if "$" in latex:
        raise InputError("give one formula, with or without $ at both ends")
    for word in re.findall("[A-Za-z]{2,}", _NO_PRODUCT.sub(" ", latex)):
        is_function = language.record_of(language.aliases().get(word, word)) or word == "inv"
        is_word = re.search("[a-z]{3}", word) and not {*word} <= {*scope.names, *"abcwxyz"}
        is_word = is_word or (ACRONYM.fullmatch(word) and not {*word} <= {*scope.names})
        if word in GREEK or word in scope.names or (is_word and not is_function):
            spelt = f"\\{word}" if word in GREEK else rf"\mathrm{{{word}}}"
            raise InputError(
                f"in LaTeX, {word} is a product of letters; for one name write {spelt}, and for "
                "the product put spaces between them"
            )
    for left, right in _STARRED_FACTOR.findall(latex):
        if latex.count(letter := left or right) > 1 and not scope.lookup(f"{letter}_star"):
            raise InputError(
                f"{letter}^* may be the adjoint; for that write {letter}^T, and for another matrix "
                f"declare {letter}_star"
            )
    items = list(items_of(latex))
    while items and (is_sign(items[-1], ".", ",") or items[-1].kind == "gap" or not items[-1].text):
        items.pop()
    return tuple(items)


def _indices(tree: Tree) -> set[str]:
    if isinstance(tree, Apply):
        return {index for argument in tree.args for index in _indices(argument)}
    return {tree.name} if isinstance(tree, ex.Index) else set()


def _flat_subscripts(trees: Sequence[Tree]) -> dict[str, str]:
    """Each stem with its indices. An undeclared x_i would be the same in every term of a sum."""
    indices = {index for tree in trees for index in _indices(tree)}
    found, names = {}, [name.text for tree in trees for name in names_in(tree)]
    for name in names:
        parts = name_parts(name)
        words = [word for word in parts.subscripts if word not in MARKS]
        letters = "".join(word for word in words if len(word) < 3 or {*word} <= {*"ijkl"})
        if indices & {*letters}:
            is_shifted = words[1:] and len(words) < len(parts.subscripts) and letters[-1].isdigit()
            marks = [] if is_shifted else [word for word in parts.subscripts if word in MARKS]
            stem = "_".join([parts.base, *parts.accents, *marks])
            is_of_matrix = letters[1:] and not is_shifted and stem.upper() in names  # a_ij, of A
            found[stem.upper() if is_of_matrix else stem] = letters[: 1 if is_shifted else 3]
    return found


def _read(
    latex: str, sides: Sequence[Sequence[Item]], scope: Scope,
    finish: Callable[[list[Tree], Scope], tuple[_Value, Reading]],
) -> tuple[_Value, Reading]:  # fmt: skip
    def trees_in(own: Scope) -> tuple[list[Tree], Choices]:
        context, choices = Context(own, infers=True), Choices()
        return [FormulaReader(side, context, choices).whole() for side in sides], choices

    def reading_in(own: Scope, guessed: Sequence[Expr]) -> tuple[_Value, Reading] | None:
        trees, choices = trees_in(own)
        value, reading = finish(trees, own)
        formulas = reading.value if isinstance(reading.value, list) else [reading.value]
        _refuse_doubts(reading, formulas, choices)
        is_meant = not guessed or (
            not _flat_subscripts(trees) and is_plausible(formulas, guessed, reading.assumed)
        )
        return (value, replace(reading, assumed=(*guessed, *reading.assumed))) if is_meant else None

    flat = _flat_subscripts(trees_in(scope)[0])
    if not flat and (found := reading_in(scope, ())):
        return found
    is_free = {"pi": not re.search(r"\\pi\b(?!\}?_)", latex) and "pi" not in scope.names}
    is_open = all(is_free.get(stem, scope.lookup(stem) is None) for stem in flat)
    readings = []
    for guessed in guesses(flat, latex, scope) if is_open else ():
        own = scope.copy()
        guessed += intercepts(guessed, latex)
        own.names |= Scope.of(*guessed).names | {symbol.name: symbol for symbol in guessed}
        with contextlib.suppress(InputError):
            if found := reading_in(own, guessed):
                if sides[1:] or found[1].value.is_scalar:  # a formula is most likely an objective
                    return found
                readings.append(found)
    if readings:
        return readings[0]
    raise InputError(
        f"the indexed symbols {', '.join(flat)} could not be given shapes under which every index "
        "stays in range, from 1; declare each, as in x: vector(D)[N]; y: scalar[N]; "
        "A: matrix(m, n), and define a mean, as in x_bar = mean(x)"
    )


def _refuse_doubts(reading: Reading, formulas: Sequence[Expr], choices: Choices) -> None:
    if choices.doubts:
        raise InputError(f"this LaTeX may mean something else: {choices.doubts[0]}")
    for own, other in itertools.permutations(formulas, 2):
        for variable in (integral.variable for integral in ex.visible(ex.Integral, own)):
            if variable in other.free - own.free:
                raise InputError(
                    f"{variable} stands on the other side too; an integral is over the whole "
                    "space, so check an antiderivative by its derivative"
                )
    for node in ex.nodes(*formulas):
        if isinstance(node, ex.Add) and not node.is_scalar:
            moved = {d.variable for d in ex.visible(ex.Derivative, node)}
            if any(term.is_scalar and not moved.isdisjoint(term.free) for term in node.args):
                raise InputError("a derivative takes one term; put a sum after it in brackets")
        if isinstance(node, ex.Derivative) and not node.operand.free.isdisjoint(reading.assumed):
            is_row = isinstance(node.variable, ex.Transpose)
            language.require_occurs(
                node.operand, node.variable.operand if is_row else node.variable
            )


def read_formula(latex: str, scope: Scope) -> Reading:
    def finish(trees: list[Tree], own: Scope) -> tuple[None, Reading]:
        return None, meant(Apply(ex.as_expr, (trees[0],), 0), own)

    reading = _read(latex, [_items(latex, scope)], scope, finish)[1]
    is_derivative = any(isinstance(node, ex.OfVariable) for node in ex.nodes(reading.value))
    outside = [*reading.assumed, *(() if is_derivative else reading.value.free)]
    names = {leaf.name for leaf in outside if isinstance(leaf, ex.Index | ex.Symbol)}
    for letter in sorted(names & {*re.findall(r"\\sum\s*_\{?\s*([a-z])", latex)}):
        raise InputError(f"{letter} stands outside its sum too; put the sum's term in brackets")
    return reading


def read_claims(latex: str, scope: Scope, varying: str | None) -> tuple[list[Claim], Reading]:
    items = _items(latex, scope)
    statements = statements_of(items)
    signs = [(sign.text, 0) for statement in statements for sign in statement.signs]
    if len(statements) != 1 or any(sign not in ("=", "∝") for sign, _ in signs):
        raise InputError("a claim is one chain of sides with '=' or '∝' between them")
    kept = {id(item) for side in (*statements[0].sides, statements[0].signs) for item in side}
    if any(id(item) not in kept and item.kind not in ("gap", "tab", "row") for item in items):
        raise InputError("cannot read what stands beside the claim; put it in a file to check it")
    return _read(
        latex, statements[0].sides, scope, lambda trees, own: claims_of(trees, signs, own, varying)
    )
