"""One formula from and to text, and one formula to LaTeX."""

from gaussderiv.syntax.declarations import (
    kind_of,
    read_declarations,
    write_assumed,
    write_declarations,
)
from gaussderiv.syntax.inference import Reading, elaborate
from gaussderiv.syntax.latex import LatexPrinter, Notation, to_latex
from gaussderiv.syntax.reader import read_claims, read_declared, read_formula
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.terminal import to_unicode
from gaussderiv.syntax.text import to_text

__all__ = [
    "LatexPrinter", "Notation", "Reading", "Scope", "elaborate", "kind_of", "read_claims",
    "read_declarations", "read_declared", "read_formula", "to_latex", "to_text", "to_unicode",
    "write_assumed", "write_declarations",
]  # fmt: skip
