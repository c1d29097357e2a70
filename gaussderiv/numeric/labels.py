"""A label picks by indicators: f(z) runs as the sum over k of [z = k] f(k)."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Expr
from gaussderiv.numeric.special import Special


def _is_entered(node: Expr) -> bool:
    return ex.is_open(node) or isinstance(node, ex.Named)


def _opened(term: Expr, index: Expr | None) -> Expr:
    for label in ex.picking_labels(term):
        if index is None or index in label.free:
            term = ex.by_indicator(term, label)
    return term


def _with_open_terms(node: Expr) -> Expr:
    """As a whole, so that what depends only on k is computed once for each k."""
    if not isinstance(node, ex.OverIndex):
        return node
    return node.rebuild([_opened(node.operand, node.index), *node.args[1:]])


def _sealed(node: Expr) -> Expr:
    """An indicator that tidying cannot turn back into a pick."""
    if not any(map(ex.outcomes_of, node.args[1:])):
        return node
    if isinstance(node, ex.SingleEntry) and node.is_column:
        k = ex.fresh_index(node)
        return ex.Stack(Special("delta", node.place[0], k), k, node.rows)
    if isinstance(node, ex.SingleEntry):
        units = [
            ex.SingleEntry(n, ex.ONE, k, ex.ONE)
            for n, k in zip(node.shape, node.place, strict=True)
        ]
        return _sealed(units[0]) @ _sealed(units[1]).T
    is_indicator = isinstance(node, ex.Entry) and isinstance(node.operand, ex.Eye)
    return Special("delta", *node.args[1:]) if is_indicator else node


def without_picks(formula: Expr) -> Expr:
    if not any(map(ex.outcomes_of, ex.nodes(formula))):
        return formula
    if isinstance(formula, ex.Members):
        return formula.rebuild([without_picks(formula.operand), *formula.args[1:]])
    formula = ex.bottom_up(
        formula, lambda n: n.definition if isinstance(n, op.Categorical) else n, _is_entered
    )
    opened = _opened(ex.bottom_up(formula, _with_open_terms, _is_entered), None)
    return ex.bottom_up(opened, _sealed, _is_entered)
