"""Checks a file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from gaussderiv.documents.checking import Checker
from gaussderiv.documents.displays import pieces
from gaussderiv.documents.macros import Expander
from gaussderiv.documents.snippets import items_of
from gaussderiv.findings import Findings
from gaussderiv.syntax import Scope


def check_file(path: Path, scope: Scope, macros: Sequence[Path], findings: Findings) -> None:
    """Adds the file's claims and definitions to the findings."""
    expander = Expander(path.parent)
    checker = Checker(scope.copy(), findings, lambda latex: items_of(latex, expander))
    for file in macros:
        expander.open(file, is_macros=True)
        for piece in pieces(expander):
            if piece.kind == "directive":
                checker.piece(piece)
    expander.open(path)
    for piece in pieces(expander):
        checker.piece(piece)
    checker.finish()
