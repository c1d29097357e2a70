"""Derivations to notes: LaTeX, Markdown and HTML, all through one printer."""

from gaussderiv.notes.notes import Notes

__all__ = ["Notes"]
