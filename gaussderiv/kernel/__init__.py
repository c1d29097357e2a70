"""Only the kernel makes steps. It knows no rule, no tactic and no format.

A `Line` writes down each rule that changes it, so a step's reasons are the record of what ran.
A `Step` exists only if the checker passes it. A `Chain` works out its conditions from its steps,
so that none can be left behind.
"""

from gaussderiv.kernel.chains import Chain, continues
from gaussderiv.kernel.lines import Line, Premise, Reason, Rewritten
from gaussderiv.kernel.steps import POINTS, Equivalence, Step, Unmet, attainable, is_proved, require

__all__ = [
    "POINTS",
    "Chain",
    "Equivalence",
    "Line",
    "Premise",
    "Reason",
    "Rewritten",
    "Step",
    "Unmet",
    "attainable",
    "continues",
    "is_proved",
    "require",
]  # fmt: skip
