"""Reads a formula that stands in a string, such as a comment."""

from __future__ import annotations

from pathlib import Path

from gaussderiv.documents.displays import pieces
from gaussderiv.documents.items import Items, read_items
from gaussderiv.documents.macros import Expander, Project
from gaussderiv.documents.reading import new_expander
from gaussderiv.documents.tokens import Source, tokenize
from gaussderiv.errors import InputError


def items_of(latex: str, expander: Expander | None = None) -> Items:
    """With the macros that the expander has now."""
    own, source = new_expander(Project(Path(), pasted=latex)), Source("LaTeX", f"$${latex}$$")
    own.macros = expander.macros if expander else own.macros
    own.stream.push(list(tokenize(source.text, source)))
    found = [piece for piece in pieces(own) if piece.kind != "prose"]
    for piece in found:
        if piece.kind == "unfollowed":
            raise InputError(piece.text)
    return read_items([token for piece in found for token in piece.tokens])
