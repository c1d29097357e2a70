"""Reads typed formulas and claims."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.syntax.inference import Reading, elaborate
from gaussderiv.syntax.names import GREEK
from gaussderiv.syntax.parser import TreeBuilder, parse
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.tree import Apply, Name, Tree, names_in

_CONSTANT = "const"


@contextlib.contextmanager
def pointing_into(text: str) -> Iterator[None]:
    """Adds the column, the line and a caret to the message of bad input."""
    try:
        yield
    except InputError as error:
        if error.at is None:
            raise
        start = text.rfind("\n", 0, error.at) + 1
        column = error.at - start
        first = max(0, column - 60)
        excerpt = text[start:].partition("\n")[0][first : column + 40].replace("\t", " ")
        caret = " " * (column - first) + "^"
        error.args, error.at = (f"column {column + 1}: {error}\n  {excerpt}\n  {caret}",), None
        raise


def _refuse_run_together(tree: Tree, scope: Scope) -> None:
    """`Ax` may be one name or a product, so it is not guessed."""
    names = list(names_in(tree))
    known = {name.text for name in names} | set(scope.names)
    for name in names:
        text = name.text
        if scope.lookup(text) is None and text.isalpha() and text not in GREEK and text[1:]:
            mixed_case = len(text) == 2 and not text.islower() and not text.startswith("d")
            if mixed_case or (len(text) <= 4 and all(letter in known for letter in text)):
                raise InputError(
                    f"{text} is not declared; for a derivative write grad(f, {text[1:]})"
                    if text.startswith("d")
                    else f"{text} is not declared; for a product write {' '.join(text)}, "
                    "and for one symbol declare it",
                    name.at,
                )


def read_formula(text: str, scope: Scope) -> Reading:
    with pointing_into(text):
        tree = TreeBuilder(text, scope).build(parse(text, "formula"))
        _refuse_run_together(tree, scope)
        return elaborate(Apply(ex.as_expr, (tree,), 0), scope)


def read_declared(text: str, scope: Scope) -> Expr:
    """A formula in which every name is known. It may be a family."""
    with pointing_into(text):
        tree = TreeBuilder(text, scope).build(parse(text, "formula"))
        return require_declared(tree, scope)


def require_declared(tree: Tree, scope: Scope) -> Expr:
    reading = elaborate(tree, scope)
    for name in names_in(tree):
        if any(symbol.name == name.text for symbol in reading.assumed):
            raise InputError(f"{name.text} is not declared", name.at)
    value: Expr = reading.value
    return value


def _without_constant(side: Tree) -> tuple[Tree, bool]:
    last = side.args[-1] if isinstance(side, Apply) and side.args[1:] else None
    if isinstance(side, Apply) and isinstance(last, Name) and last.text == _CONSTANT:
        return Apply(side.build, (*side.args[:-1], ex.ZERO), side.at), True
    return side, False


def read_claims(text: str, scope: Scope, varying: str | None = None) -> tuple[list[Claim], Reading]:
    """One claim for each relation sign. `varying` is the variable of "∝" and "+ const"."""
    with pointing_into(text):
        parts = TreeBuilder(text, scope).build(parse(text, "claim"))
        sides, constants = zip(*map(_without_constant, parts[::2]), strict=True)
        signs = parts[1::2]

        def compare(*values: Expr) -> list[Expr]:
            for sign, (left, right) in zip(signs, itertools.pairwise(values), strict=True):
                try:
                    Claim(ex.as_expr(left), ex.as_expr(right))
                except InputError as error:
                    error.at = sign.start_pos
                    raise
            return list(values)

        tree = Apply(compare, sides, 0)
        _refuse_run_together(tree, scope)
        reading = elaborate(tree, scope)
    known = Scope(scope.names | {s.name: s for s in reading.assumed}, scope.splits)
    variables = (read_declared(varying, known),) if varying else ()
    claims = []
    for k, (left, right) in enumerate(itertools.pairwise(reading.value)):
        if signs[k] == "∝":
            relation = ex.Relation("proportional", variables)
        elif constants[k] or constants[k + 1]:
            relation = ex.Relation("constant", variables)
        else:
            relation = ex.EQUAL
        claims.append(Claim(left, right, relation))
    return claims, reading
