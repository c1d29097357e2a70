"""Reads typed formulas and claims."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.syntax import ambiguities
from gaussderiv.syntax.inference import Reading, elaborate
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


def _meant(tree: Tree, scope: Scope) -> Reading:
    """The reading of one formula or of a claim's sides, unless it may not be what was meant."""
    ambiguities.refuse_glued_names(tree, scope)

    def vetted(reading: Reading) -> Reading:
        sides = reading.value if isinstance(reading.value, list) else [reading.value]
        ambiguities.refuse_doubtful_shapes(tree, reading, sides)
        ambiguities.refuse_matrix_functions(reading, sides, scope)
        return reading

    first = elaborate(tree, scope)
    try:
        return vetted(first)
    except InputError:
        with contextlib.suppress(InputError):  # y * log(p) is plain once both are scalars
            second = vetted(elaborate(tree, scope, all_scalars=True))
            if all(symbol.is_scalar for symbol in second.assumed):
                return second
        raise


def read_formula(text: str, scope: Scope) -> Reading:
    with pointing_into(text):
        tree = TreeBuilder(text, scope).build(parse(text, "formula", scope))
        return _meant(Apply(ex.as_expr, (tree,), 0), scope)


def read_declared(text: str, scope: Scope) -> Expr:
    """A formula in which every name is known. It may be a family."""
    with pointing_into(text):
        tree = TreeBuilder(text, scope).build(parse(text, "formula", scope))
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
        parts = TreeBuilder(text, scope).build(parse(text, "claim", scope))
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

        reading = ambiguities.with_named_size(_meant(Apply(compare, sides, 0), scope))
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
