"""The rule reference, made from the rules themselves."""

from __future__ import annotations

from gaussderiv.explaining.plain import without_latex
from gaussderiv.explaining.wording import wording_for
from gaussderiv.rules import RULES
from gaussderiv.templating import render


def rule_reference() -> str:
    reasons = {name: without_latex(wording_for("en").reason(RULES[name].reason)) for name in RULES}
    rules = sorted(RULES.values(), key=lambda rule: rule.name)
    return render("rules.md.j2", rules=rules, reasons=reasons)
