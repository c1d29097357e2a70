"""Moves a derivative inwards, one line at a time."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Container, Sequence

from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Line
from gaussderiv.rules import Rule, derivatives

_MOST_LINES = 5  # as many as a textbook shows; the rest is done in one line


def pending(expr: Expr) -> list[Expr]:
    """The outermost derivatives that are still to be worked out."""
    found = ex.nodes(
        expr, enter=lambda node: ex.is_open(node) and not isinstance(node, ex.OfVariable)
    )
    return [node for node in found if derivatives.is_pending(node)]


def first_rule(node: Expr, shared: Container[Expr] = ()) -> tuple[Rule, Line] | None:
    kind: type = type(node.operand)
    for rule in [derivatives.shared_tie] if node.operand in shared else derivatives.rules_for(kind):
        if (line := Line(node).by(rule.also(rule.rewrite))).formula is not node:
            return rule, line
    return None


def one_line(
    expr: Expr,
    levels: float = 1,
    stop: Callable[[Expr], bool] = lambda _: False,
    shared: Container[Expr] = (),
) -> Line:
    """Applies linearity freely, and other rules so many levels deep. `shared` ties count half."""

    @functools.cache
    def visit(node: Expr, left: float) -> Line:
        if not derivatives.is_pending(node):
            if not (node.free and ex.is_open(node)) or isinstance(node, ex.OfVariable):
                return Line(node)
            return Line(node).in_children([visit(child, left) for child in node.args])
        found = None if stop(node.operand) else first_rule(node, shared)
        cost = 0 if found is None or found[0] in derivatives.LINEAR_RULES else 1
        if found is None or cost > left:
            return Line(node)
        return found[1].then(visit(found[1].formula, left - cost))

    line = visit(expr, levels)
    is_linear = {*line.reasons} <= {rule.reason for rule in derivatives.LINEAR_RULES}
    return line if is_linear else line.hushing(derivatives.linearity)


def work_out(chain: Derivation, clean: Sequence[Rule], merge: bool = True) -> Derivation:
    """Adds lines until no derivative is left. Without `merge`, linearity gets lines of its own."""
    shared = derivatives.meeting_kinks(chain.result)
    for count in itertools.count():
        waiting = pending(chain.result)
        if not waiting:
            return chain
        line = chain.line if merge else one_line(chain.result, 0)
        if not line.reasons:
            line = one_line(
                chain.result, 1 if count < _MOST_LINES or not merge else math.inf, shared=shared
            )
        if not line.reasons:
            operand = waiting[0].operand
            what = getattr(operand, "name", type(operand).__name__)
            raise Stuck(f"there is no rule for the derivative of {what}, in {operand}")
        chain = chain.then(functools.reduce(Line.by, clean, line))
    raise AssertionError
