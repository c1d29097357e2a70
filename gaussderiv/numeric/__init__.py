"""Formulas to NumPy functions."""

from gaussderiv.numeric.functions import Function
from gaussderiv.numeric.modules import agrees, generate, load
from gaussderiv.numeric.signature import inputs_of, python_name

__all__ = [
    "Function", "agrees", "generate", "inputs_of", "load", "python_name",
]  # fmt: skip
