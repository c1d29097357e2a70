"""Formulas as polynomials in one variable."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.algebra.adjoints import holder_of
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import is_whole


def degree(term: Expr, variable: Expr) -> int | None:
    """How often the variable is a factor of a multiplied-out term; None if it is not a monomial."""
    holds = holder_of(variable)

    def count(node: Expr) -> int | None:
        if node is variable or not holds(node):
            return int(node is variable)
        if isinstance(node, ex.Pow | ex.HadamardPower):
            inner = count(node.operand)
            is_natural = is_whole(node.exponent) and node.exponent.data[0] > 0
            return inner * node.exponent.data[0] if inner is not None and is_natural else None
        is_product = isinstance(
            node, ex.Mul | ex.MatMul | ex.Hadamard | ex.Transpose | ex.OverIndex
        )
        fixed = [child for k, child in enumerate(node.args) if k not in node.linear_in]
        if not is_product and any(map(holds, fixed)):
            return None
        counts = [count(child) for child in node.args]
        return None if None in counts else sum(filter(None, counts))

    return count(term)


def placeholder(like: Expr, label: object) -> Expr:
    """A symbol of the same shape that no user can have declared."""
    return ex.Symbol(f"?{label}", "general", *like.shape)


def distinguish(term: Expr, variable: Expr) -> tuple[Expr, list[Expr]]:
    """The monomial with a separate placeholder for each time that the symbol is a factor."""
    copies: list[Expr] = []

    def visit(node: Expr) -> Expr:
        if node is variable:
            copies.append(placeholder(variable, f"{variable.name}{len(copies)}"))
            return copies[-1]
        if variable not in node.free:
            return node
        if isinstance(node, ex.Pow | ex.HadamardPower):
            factors = [visit(node.operand) for _ in range(node.exponent.data[0])]
            return ex.mul(*factors) if isinstance(node, ex.Pow) else ex.Hadamard(*factors)
        return node.rebuild([visit(child) for child in node.args])

    return visit(term), copies
