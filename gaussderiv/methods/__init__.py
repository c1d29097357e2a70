"""Methods choose rules and make chains. None of them knows which problem it is working on."""

from gaussderiv.methods.entries import tied
from gaussderiv.methods.expectations import covariance
from gaussderiv.methods.gradient import expectation, gradient, simplify, worked_out
from gaussderiv.methods.instances import instance
from gaussderiv.methods.integrals import integrate, marginal
from gaussderiv.methods.lemmas import centred
from gaussderiv.methods.partitions import (
    block_determinant,
    block_inverse,
    equate,
    partition,
    read_block,
)
from gaussderiv.methods.solving import solve, stationary
from gaussderiv.methods.squares import Gaussian, complete_square, condition

__all__ = [
    "Gaussian",
    "block_determinant",
    "block_inverse",
    "centred",
    "complete_square",
    "condition",
    "covariance",
    "equate",
    "expectation",
    "gradient",
    "instance",
    "integrate",
    "marginal",
    "partition",
    "read_block",
    "simplify",
    "solve",
    "stationary",
    "tied",
    "worked_out",
]  # fmt: skip
