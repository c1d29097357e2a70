"""Named rules, one file a family."""

from gaussderiv.rules import (
    blocks,
    derivatives,
    gaussians,
    gradients,
    linear_gaussian,
    moments,
    results,
    rewriting,
    stein,
    tilting,
    traces,
    updates,
)
from gaussderiv.rules.rule import RULES, Rule, rule_named

__all__ = [
    "RULES",
    "Rule",
    "blocks",
    "derivatives",
    "gaussians",
    "gradients",
    "linear_gaussian",
    "moments",
    "results",
    "rewriting",
    "rule_named",
    "stein",
    "tilting",
    "traces",
    "updates",
]  # fmt: skip
