"""Reads the mathematics in an author's LaTeX or Markdown, and checks it line by line."""

from gaussderiv.documents.checking import read_latex
from gaussderiv.documents.files import check_file

__all__ = [
    "check_file", "read_latex",
]  # fmt: skip
