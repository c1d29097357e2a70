"""Matrix-calculus and Gaussian formulas: derived step by step, checked, typeset and compiled.

Names load on first use, so that the command line starts without SymPy.
"""

import importlib
from typing import Any

_NAMES = {
    "api": "assert_identity check declare lambdify parse simplify substitute",
    "derivation": "Derivation derive",
    "drift": "assert_matches",
    "errors": "InputError Refuted Stuck Unchecked",
    "expressions.language": (
        "abs block cos define det diag differential digamma exp expect eye grad hadamard "
        "hadamard_power integral inv kron log logdet loggamma logsumexp norm normal ones pi "
        "sigmoid sin single_entry softmax sqrt sum tanh tied_grad tr trigamma tril unvec vec "
        "zeros "
    ),
    "expressions.stock": "from_sympy to_sympy",
    "methods": (
        "block_determinant block_inverse complete_square condition covariance equate "
        "expectation gradient instance integrate marginal partition read_block solve "
        "stationary tied "
    ),
    "notes": "Notes",
    "syntax": "to_latex",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gaussderiv' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gaussderiv.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
