"""Named rules, one file a family."""

from gaussderiv.rules import (
    blocks,
    derivatives,
    gaussians,
    gradients,
    inference,
    linear_gaussian,
    moments,
    results,
    rewriting,
    statistics,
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
    "inference",
    "linear_gaussian",
    "moments",
    "results",
    "rewriting",
    "rule_named",
    "statistics",
    "stein",
    "tilting",
    "traces",
    "updates",
]  # fmt: skip
