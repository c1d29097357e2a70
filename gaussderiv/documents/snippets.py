"""Reads a formula that stands in a string, such as a comment."""

from __future__ import annotations

from pathlib import Path

from gaussderiv.documents.displays import pieces
from gaussderiv.documents.items import Items, read_items
from gaussderiv.documents.macros import Expander
from gaussderiv.documents.tokens import Source, tokenize


def items_of(latex: str, expander: Expander | None = None) -> Items:
    """With the macros that the expander has now."""
    own, source = Expander(Path()), Source("LaTeX", f"$${latex}$$")
    own.macros = expander.macros if expander else {}
    own.stream.push(list(tokenize(source.text, source)))
    return read_items([token for piece in pieces(own) for token in piece.tokens])
