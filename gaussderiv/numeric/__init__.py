"""Formulas to functions for NumPy, PyTorch, JAX and Numba."""

from gaussderiv.numeric.functions import Function
from gaussderiv.numeric.modules import agrees, generate, load
from gaussderiv.numeric.recurrences import Recurrence
from gaussderiv.numeric.signature import inputs_of, python_name

__all__ = [
    "Function", "Recurrence", "agrees", "generate", "inputs_of", "load", "python_name",
]  # fmt: skip
