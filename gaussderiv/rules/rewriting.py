"""General algebra, and the use of definitions and earlier results."""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.rules.rule import reason, rule

_SQUARE = "A, B, C: matrix(n, n)"

stated = reason("stated")
substitute = reason("substitute")
instance = reason("instance")
name = reason("name")
condition = reason("condition")
set_to_zero = reason("set-to-zero")
multiply_through = reason("multiply-through")
collect = reason("collect")
collect_powers = reason("collect-powers")
solve = reason("solve")
divide = reason("divide")
root = reason("root")
constraint = reason("constraint")
lagrange = reason("lagrange")
drop_constants = reason("drop-constants")


@rule("tidy", "A @ inv(A) @ B + 0 * C + B = 2 * B", _SQUARE, is_global=True)
def tidy(expr: Expr) -> Expr:
    return al.respell(STRUCTURED.tidy(expr), expr)


@rule("simplify", is_global=True)
def simplify(expr: Expr) -> Expr:
    return al.simplify(expr, expr)


@rule("expand", "A @ (B + C) = A @ B + A @ C", _SQUARE, is_global=True)
def expand(expr: Expr) -> Expr:
    return al.respell(al.expand(expr))


@rule("factor", "A @ B + A @ C = A @ (B + C)", _SQUARE, is_global=True)
def factor(expr: Expr) -> Expr:
    tidied = STRUCTURED.tidy(expr)
    factored = al.factor(tidied)
    return al.respell(al.factor(tidied, insist=True) if factored is tidied else factored, expr)


@rule("definition")
def definition(node: Expr) -> Expr | None:
    return node.operand if isinstance(node, ex.Named) else None


@rule(
    "logarithms", "log(a * b**c) = log(a) + c * log(b)", "a, b: positive; c: scalar", is_global=True
)
def logarithms(expr: Expr) -> Expr:
    return al.expand_logarithms(expr)


@rule("symmetry", "S.T = S", "S: symmetric(n)")
def symmetry(node: Expr) -> Expr | None:
    is_needless = isinstance(node, ex.Transpose) and STRUCTURED.is_symmetric(node.operand)
    return node.operand if is_needless else None
