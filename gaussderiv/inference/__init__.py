"""From a model to its algorithm.

There is one mechanism. Take the log joint density, keep the terms with one variable, and collect
what multiplies each statistic of its family: that is its conditional, and what is left is the log
density of the rest. Doing so for one variable after the other gives the posterior and the evidence.
Taking expectations first gives a mean-field update, or the objective of EM's M-step. A chain is the
same for one general step.
"""

from gaussderiv.inference.results import Inference, infer

__all__ = ["Inference", "infer"]
