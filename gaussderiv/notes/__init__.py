"""Derivations to notes: LaTeX, Markdown, HTML and plain text, all through one printer."""

from gaussderiv.notes.notes import Notes
from gaussderiv.notes.plain import to_data, to_notebook, to_terminal

__all__ = [
    "Notes", "to_data", "to_notebook", "to_terminal",
]  # fmt: skip
