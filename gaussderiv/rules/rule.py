"""A rule is one declaration. Its statement is tested, and the rule reference is made from it."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr

Rewrite = Callable[[Any], "Expr | None"]


@dataclass(frozen=True, eq=False)
class Rule:
    """`rewrite` returns None where the rule does not apply. The wording is in templates/wording."""

    name: str
    statement: str = ""  # a claim in the formula language
    conditions: str = ""  # the declarations that it needs
    reference: str = ""
    rewrite: Rewrite | None = None
    is_global: bool = False  # works on a whole formula, not on one node
    tidies: bool = False  # the line is tidied afterwards, so that factors cancel


RULES: dict[str, Rule] = {}


def reason(name: str, statement: str = "", conditions: str = "", reference: str = "") -> Rule:
    """A rule that only a method can apply, because it needs more than the formula."""
    RULES[name] = Rule(name, statement, conditions, reference)
    return RULES[name]


def rule(
    name: str,
    statement: str = "",
    conditions: str = "",
    reference: str = "",
    is_global: bool = False,
    tidies: bool = False,
) -> Callable[[Rewrite], Rule]:
    def declare(rewrite: Rewrite) -> Rule:
        RULES[name] = Rule(name, statement, conditions, reference, rewrite, is_global, tidies)
        return RULES[name]

    return declare


def rule_named(name: str) -> Rule:
    usable = [known for known, found in RULES.items() if found.rewrite]
    if name not in usable:
        near = difflib.get_close_matches(name, usable, n=1)
        advice = f"did you mean {near[0]!r}?" if near else "`gaussderiv rules` lists them"
        raise InputError(f"there is no rule {name!r} to apply; {advice}")
    return RULES[name]


def applied(chosen: Rule, expr: Expr, at: Expr | None = None) -> Expr:
    """The rule applied at every outermost place where it fits, or only within `at`."""
    rewrite = chosen.rewrite
    assert rewrite is not None
    if at is not None:
        found = STRUCTURED.key(STRUCTURED.tidy(at))

        def within(node: Expr) -> Expr | None:
            is_here = node is at or STRUCTURED.key(STRUCTURED.tidy(node)) is found
            return applied(chosen, node) if is_here else None

        return ex.transform(expr, within)
    if chosen.is_global:
        result = rewrite(expr)
        return expr if result is None else result
    return ex.transform(expr, rewrite)
