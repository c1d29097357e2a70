"""Reads the mathematics in an author's documents, and checks it line by line."""

from gaussderiv.documents.checking import read_latex
from gaussderiv.documents.files import check_files, check_text

__all__ = [
    "check_files", "check_text", "read_latex",
]  # fmt: skip
