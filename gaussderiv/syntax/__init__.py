"""Formulas, claims and declarations from typed text."""

from gaussderiv.syntax.declarations import (
    kind_of,
    read_declarations,
    write_assumed,
    write_declarations,
)
from gaussderiv.syntax.inference import Reading, elaborate
from gaussderiv.syntax.reader import read_claims, read_declared, read_formula
from gaussderiv.syntax.scope import Scope

__all__ = [
    "Reading", "Scope", "elaborate", "kind_of", "read_claims", "read_declarations", "read_declared",
    "read_formula", "write_assumed", "write_declarations",
]  # fmt: skip
