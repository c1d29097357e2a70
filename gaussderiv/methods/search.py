"""Finds the shortest way to a goal by some rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gaussderiv.derivation import Derivation
from gaussderiv.expressions import Expr
from gaussderiv.rules import Rule

_MOST_STEPS = 4  # a footnote's length; the paths number the rules to this power at most


def searched(
    chain: Derivation, rules: Sequence[Rule], is_goal: Callable[[Expr], bool]
) -> Derivation | None:
    """Breadth first. Only the path that is found gets checked."""
    paths: dict[Expr, list[Rule]] = {chain.result: []}
    waiting = [chain.result]
    for formula in waiting:
        if is_goal(formula):
            for rule in paths[formula]:
                chain = chain.by(rule)
            return chain
        for rule in rules if len(paths[formula]) < _MOST_STEPS else ():
            if (new := rule(formula)) not in paths:
                paths[new] = [*paths[formula], rule]
                waiting.append(new)
    return None
