"""One formula as canonical text, as Unicode or as LaTeX. Named operators print themselves."""

from gaussderiv.expressions.printing.latex import LatexPrinter, Notation, to_latex
from gaussderiv.expressions.printing.terminal import to_unicode
from gaussderiv.expressions.printing.text import to_text

__all__ = ["LatexPrinter", "Notation", "to_latex", "to_text", "to_unicode"]
