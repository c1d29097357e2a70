"""Estimates the work of one evaluation, so that no line of a document takes minutes."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.expressions import Claim, Expr, per_node

MOST_TO_CHECK = 12_000
MOST_TO_MEND = 6_000  # a search for a repair evaluates a line some hundred times
_SIZE = 4  # of a usual trial


def _repeats(node: Expr) -> int:
    """How often it evaluates its operand."""
    if isinstance(node, ex.OverIndex):
        return _SIZE
    if isinstance(node, ex.Derivative | ex.Jacobian):
        return int(2 * _SIZE ** sum(size is not ex.ONE for size in node.variable.shape))
    return _SIZE**2 if isinstance(node, ex.Expectation | ex.Integral) else 1


@per_node
def _effort(formula: Expr) -> int:
    parts = ex.nodes(formula, enter=lambda node: _repeats(node) == 1 and not node.is_variable)
    return sum(
        _repeats(node) * _effort(node.operand) if _repeats(node) > 1 else 1 for node in parts
    )


def effort(claim: Claim) -> int:
    return _effort(claim.left) + _effort(claim.right)
