"""Named rules, one file a family."""

from gaussderiv.rules import blocks, derivatives, gaussians, gradients, rewriting, traces, updates
from gaussderiv.rules.rule import RULES, Rule, applied, rule_named

__all__ = [
    "RULES", "Rule", "applied", "blocks", "derivatives", "gaussians", "gradients", "rewriting",
    "rule_named", "traces", "updates",
]  # fmt: skip
