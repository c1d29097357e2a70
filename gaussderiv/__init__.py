"""Matrix-calculus and Gaussian formulas: derived step by step, checked, typeset and compiled.

Names load on first use, so that the command line starts without SymPy.
"""

import importlib
from importlib.util import find_spec
from types import FunctionType
from typing import Any

_NAMES = {
    "api": "assert_identity check declare lambdify parse substitute to_latex to_sympy",
    "derivation": "Derivation derive",
    "drift": "assert_matches",
    "errors": "InputError Refuted Stuck Unchecked",
    "operators.language": "define pi",
    "expressions.stock": "from_sympy",
    "methods": (
        "block_determinant block_inverse centred complete_square condition covariance equate "
        "expectation gradient instance integrate marginal partition read_block simplify solve "
        "stationary tied "
    ),
    "inference": "infer",
    "notes": "Notes",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name in _HOMES:
        value = getattr(importlib.import_module(f"gaussderiv.{_HOMES[name]}"), name)
        if not isinstance(value, FunctionType):
            return value
        return importlib.import_module("gaussderiv.api").accepting_text(value)
    if name == "__all__" or not (name.startswith("_") or find_spec(f"gaussderiv.{name}")):
        language = importlib.import_module("gaussderiv.operators.language")
        functions = language.FUNCTIONS | language.ALSO_DENSITIES
        if name == "__all__" or name in functions:
            return functions.get(name, sorted([*_HOMES, *functions]))
    raise AttributeError(f"module 'gaussderiv' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
