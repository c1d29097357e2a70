"""A rule is one declaration. A test holds its rewrite to its statement, symbol for symbol."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Reason, Rewritten

Rewrite: TypeAlias = Callable[..., Expr | Rewritten | None]
# On each outermost node that fits; on the whole formula; or on that, with what a method knows.
Reach: TypeAlias = Literal["node", "whole", "method"]


@dataclass(frozen=True, eq=False)
class Rule:
    """`rewrite` returns None where the rule does not apply. The wording is in templates/wording."""

    reason: Reason
    rewrite: Rewrite
    reach: Reach = "node"
    statement: str = ""  # a claim in the formula language
    conditions: str = ""  # the declarations that it needs
    tidies: bool = False  # the line is tidied afterwards, so that factors cancel

    @property
    def name(self) -> str:
        return self.reason.name

    def __call__(self, formula: Expr, *arguments: Any) -> Any:
        if self.reach == "node":
            return ex.transform(formula, self.rewrite)  # type: ignore[arg-type]
        return self.rewrite(formula, *arguments) or formula

    def also(self, rewrite: Rewrite) -> Rule:
        """Another way to do the same, for methods."""
        return Rule(self.reason, rewrite, "method")

    def quietly(self, rewrite: Rewrite) -> Rule:
        return Rule(replace(self.reason, kind="quiet"), rewrite, "method")

    def at(self, part: Expr) -> Rule:
        """Only within that part, however it is spelt."""
        wanted = STRUCTURED.key(STRUCTURED.tidy(part))

        def within(node: Expr) -> Expr | None:
            is_here = node is part or STRUCTURED.key(STRUCTURED.tidy(node)) is wanted
            return self(node) if is_here else None

        return Rule(self.reason, within)


RULES: dict[str, Rule] = {}


def rule(
    name: str, statement: str = "", conditions: str = "", reference: str = "", *,
    reach: Reach = "node", tidies: bool = False, presupposes_structure: bool = False,
    remark: str = "",
) -> Callable[[Rewrite], Rule]:  # fmt: skip
    def declare(rewrite: Rewrite) -> Rule:
        reason = Reason(name, reference, presupposes_structure=presupposes_structure, remark=remark)
        RULES[name] = Rule(reason, rewrite, reach, statement, conditions, tidies)
        return RULES[name]

    return declare


def rule_named(name: str) -> Rule:
    usable = [known for known, found in RULES.items() if found.reach != "method"]
    if name not in usable:
        near = difflib.get_close_matches(name, usable, n=1)
        advice = f"did you mean {near[0]!r}?" if near else "`gaussderiv rules` lists them"
        raise InputError(f"there is no rule {name!r} to apply; {advice}")
    return RULES[name]
