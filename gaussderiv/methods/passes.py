"""Moves a derivative inwards, one line at a time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.rules import (
    Rule,
    derivatives,
)

_MOST_LINES = 5  # after so many, the rest is done in one line


def pending(expr: Expr) -> list[Expr]:
    """The outermost derivatives that are still to be worked out."""
    found = ex.nodes(
        expr, enter=lambda node: ex.is_open(node) and not isinstance(node, ex.OfVariable)
    )
    return [node for node in found if derivatives.is_pending(node)]


def first_rule(node: Expr) -> tuple[Rule, Expr] | None:
    for rule in derivatives.rules_for(node.operand):
        assert rule.rewrite is not None
        if (result := rule.rewrite(node)) is not None:
            return rule, result
    return None


def one_line(
    expr: Expr, levels: int = 1, stop: Callable[[Expr], bool] = lambda _: False
) -> tuple[Expr, list[Rule]]:
    """Applies linearity freely, and other rules so many levels deep."""
    used: dict[Rule, None] = {}

    @functools.cache
    def visit(node: Expr, left: int) -> Expr:
        if not derivatives.is_pending(node):
            if not ex.is_open(node) or isinstance(node, ex.OfVariable):
                return node
            return ex.with_children(node, [visit(child, left) for child in node.args])
        found = None if stop(node.operand) else first_rule(node)
        cost = 0 if found is None or found[0] in derivatives.LINEAR_RULES else 1
        if found is None or cost > left:
            return node
        used[found[0]] = None
        return visit(found[1], left - cost)

    result = visit(expr, levels)
    main = [rule for rule in used if rule not in derivatives.LINEAR_RULES]
    return result, [
        *main,
        *(
            rule
            for rule in used
            if rule not in main and (not main or rule is not derivatives.linearity)
        ),
    ]


def work_out(chain: Derivation, clean: Callable[[Expr], Expr], merge: bool = True) -> Derivation:
    """Adds lines until no derivative is left. Without `merge`, linearity gets lines of its own."""
    for count in itertools.count():
        waiting = pending(chain.result)
        if not waiting:
            return chain
        line, rules = one_line(chain.result, 0) if not merge else (chain.result, [])
        if not rules:
            line, rules = one_line(chain.result, 1 if count < _MOST_LINES or not merge else 10**6)
        if not rules:
            operand = waiting[0].operand
            what = getattr(operand, "name", type(operand).__name__)
            raise Stuck(f"there is no rule for the derivative of {what}, in {operand}")
        chain = chain.then(clean(line), *rules)
    raise AssertionError
