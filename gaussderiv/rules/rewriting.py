"""General algebra."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Rewritten
from gaussderiv.rules.rule import rule

_SQUARE = "A, B, C: matrix(n, n)"


@rule("tidy", "A @ inv(A) @ B + 0 * C + B = 2 * B", _SQUARE, reach="whole")
def tidy(expr: Expr) -> Expr:
    return al.respell(STRUCTURED.tidy(expr), expr)


cancel = tidy.quietly(STRUCTURED.tidy)
cancel_plainly = tidy.quietly(PLAIN.tidy)  # with no use of symmetry
respell = tidy.quietly(al.respell)
broadcast = tidy.quietly(al.broadcast)
flatten = tidy.quietly(al.flattened)


@rule("simplify", reach="whole")
def simplify(expr: Expr) -> Expr:
    return al.simplify_further(expr, expr)


shorten = simplify.also(al.simplify)
shorten_further = simplify.also(al.simplify_further)


@rule("expand", "A @ (B + C) = A @ B + A @ C", _SQUARE, reach="whole")
def expand(expr: Expr) -> Expr:
    return al.respell(al.expand(expr))


multiply_out = expand.also(al.expand)


@rule("factor", "A @ B + A @ C = A @ (B + C)", _SQUARE, reach="whole")
def factor(expr: Expr) -> Expr:
    tidied = STRUCTURED.tidy(expr)
    factored = al.factor(tidied)
    return al.respell(al.factor(tidied, insist=True) if factored is tidied else factored, expr)


@rule("definition")
def definition(node: Expr) -> Expr | None:
    return node.operand if isinstance(node, ex.Named) else None


unfold = definition.also(ex.unfold)


@rule(
    "logarithms", "log(a * b**c) = log(a) + c * log(b)", "a, b: positive; c: scalar", reach="whole"
)
def logarithms(expr: Expr) -> Expr:
    return al.expand_logarithms(expr)


@rule("symmetry", "S.T = S", "S: symmetric(n)", presupposes_structure=True)
def symmetry(node: Expr) -> Expr | None:
    is_needless = isinstance(node, ex.Transpose) and STRUCTURED.is_symmetric(node.operand)
    return node.operand if is_needless else None


def up_to(kind: Literal["constant", "proportional"], variables: Sequence[Expr]) -> ex.Relation:
    return ex.Relation(kind, tuple(variables)) if variables else ex.EQUAL


def varying(parts: Iterable[Expr], variables: Sequence[Expr]) -> list[Expr]:
    """The terms or factors that are not constant. With no variables, nothing is dropped."""
    return [p for p in parts if not variables or any(ex.depends(p, v) for v in variables)]


def nonzero_sum(terms: Iterable[Expr]) -> Expr:
    return ex.add(*[term for term in terms if not ex.is_zero(term)] or [ex.ZERO])


@rule("drop-constants", reach="method")
def drop_constants(expr: Expr, variables: Sequence[Expr]) -> Rewritten:
    kept = nonzero_sum(varying(ex.terms_of(expr), variables))
    return Rewritten(kept, up_to("constant", variables))


@drop_constants.also
def drop_constant_factors(expr: Expr, variables: Sequence[Expr]) -> Rewritten:
    kept = ex.mul(*varying(ex.factors_of(expr), variables))
    return Rewritten(kept, up_to("proportional", variables))
