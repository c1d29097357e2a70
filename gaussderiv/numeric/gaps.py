"""The change of eigenvectors or singular vectors divides by the gaps between their values.

Where values repeat, a derivative that exists is the limit of those nearby. So such a formula runs
with repeated values moved slightly apart, which leaves about half of the digits.
"""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Expr
from gaussderiv.numeric.special import Special


def _divided_by_gaps(expr: Expr) -> list[Expr]:
    divisors = [
        node.operand
        for node in ex.nodes(expr)
        if isinstance(node, ex.HadamardPower) and node.exponent is ex.MINUS_ONE and node.is_square
    ]
    return [node for node in ex.nodes(*divisors) if isinstance(node, op.Eigvalsh | op.Svdvals)]


def with_values_apart(expr: Expr) -> Expr:
    apart = {values: Special("separated", values) for values in _divided_by_gaps(expr)}
    return (
        ex.transform(expr, apart.get, lambda node: ex.is_open(node) or isinstance(node, ex.Named))
        if apart
        else expr
    )
