"""Reads typed formulas and claims."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.syntax import ambiguities, numpy_text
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
        error.place = column, str(error)
        error.args, error.at = (f"column {column + 1}: {error}\n  {excerpt}\n  {caret}",), None
        raise


def meant(tree: Tree, scope: Scope) -> Reading:
    """The reading of one formula or of a claim's sides, unless it may not be what was meant."""
    ambiguities.refuse_glued_names(tree, scope)

    def vetted(reading: Reading) -> Reading:
        sides = reading.value if isinstance(reading.value, list) else [reading.value]
        ambiguities.refuse_doubtful_shapes(tree, reading, sides, scope)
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


def _tree(text: str, scope: Scope) -> Tree:
    if numpy_text.is_numpy(text):
        return numpy_text.tree_of(text)
    tree: Tree = TreeBuilder(text, scope).build(parse(text, "formula", scope))
    return tree


def read_formula(text: str, scope: Scope) -> Reading:
    with pointing_into(text):
        return meant(Apply(ex.as_expr, (_tree(text, scope),), 0), scope)


def read_declared(text: str, scope: Scope) -> Expr:
    """A formula in which every name is known. It may be a family."""
    with pointing_into(text):
        return require_declared(_tree(text, scope), scope)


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
        if numpy_text.is_numpy(text):
            sides, signs = numpy_text.sides_of(text)
        else:
            parts = TreeBuilder(text, scope).build(parse(text, "claim", scope))
            sides, signs = parts[::2], [(str(sign), sign.start_pos) for sign in parts[1::2]]
        return claims_of(sides, signs, scope, varying)


def claims_of(
    written: Sequence[Tree], signs: Sequence[tuple[str, int]], scope: Scope, varying: str | None
) -> tuple[list[Claim], Reading]:
    """Each of the `signs` comes with its place."""
    sides, constants = zip(*map(_without_constant, written), strict=True)

    def compare(*values: Expr) -> list[Expr]:
        for (_, at), (left, right) in zip(signs, itertools.pairwise(values), strict=True):
            try:
                Claim(ex.as_expr(left), ex.as_expr(right))
            except InputError as error:
                error.at = at
                raise
        return list(values)

    reading = ambiguities.with_named_size(meant(Apply(compare, sides, 0), scope))
    known = Scope(scope.names | {s.name: s for s in reading.assumed}, scope.splits)
    variables = (read_declared(varying, known),) if varying else ()
    claims = []
    for k, (left, right) in enumerate(itertools.pairwise(reading.value)):
        if signs[k][0] == "∝":
            relation = ex.Relation("proportional", variables)
        elif constants[k] or constants[k + 1]:
            relation = ex.Relation("constant", variables)
        else:
            relation = ex.EQUAL
        claims.append(Claim(left, right, relation))
    return claims, reading
