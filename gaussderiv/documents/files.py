"""Checks files, each once and as part of its document."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from gaussderiv.documents.checking import Checker
from gaussderiv.documents.reading import Document
from gaussderiv.documents.roots import documents_of
from gaussderiv.documents.snippets import items_of
from gaussderiv.documents.sources import documents_in
from gaussderiv.findings import Finding, Findings, Mention, Progress, Row
from gaussderiv.syntax import Scope

_Entry = TypeVar("_Entry", Finding, Mention, Row)


def _add(known: list[_Entry], found: list[_Entry], files: set[str]) -> None:
    earlier = set(known)  # two documents may share a chapter
    known += [e for e in found if e.place and e.place.file in files and e not in earlier]


def _check(
    document: Document,
    named: dict[Path, Path],
    scope: Scope,
    macros: Sequence[Path],
    findings: Findings,
    progress: Progress,
) -> None:
    """Only what is found in the named files, and in those that they include, is kept."""
    tex, found = document.expander(named), Findings()
    checker = Checker(scope.copy(), found, lambda latex: items_of(latex, tex))
    skipped: dict[str, int] = {}
    for piece in document.pieces(tex, macros):
        before = found.skipped
        checker.piece(piece)
        if found.skipped > before:
            file = piece.tokens[0].source.name
            skipped[file] = skipped.get(file, 0) + found.skipped - before
    files = {str(file.path) for file in tex.project.read if file.is_named}
    checker.finish(files, progress)
    _add(findings.claims, found.claims, files)
    _add(findings.definitions, found.definitions, files)
    _add(findings.assumptions, found.assumptions, files)
    _add(findings.rows, found.rows, files)
    findings.skipped += sum(skipped.get(file, 0) for file in files)


def check_files(
    paths: Sequence[Path],
    scope: Scope,
    macros: Sequence[Path],
    findings: Findings,
    progress: Progress = lambda file, done, total: None,
) -> None:
    """Adds the claims and definitions of these files and folders to the findings."""
    named = {path.resolve(): path for given in paths for path in documents_in(given)}
    for document in documents_of(named, macros):
        _check(document, named, scope, macros, findings, progress)


def check_text(text: str, suffix: str, scope: Scope) -> Findings:
    """For a document that is in no file. It can include none either."""
    path, findings = Path(f"pasted{suffix}"), Findings()
    _check(Document(path, text=text), {path.resolve(): path}, scope, (), findings, lambda *_: None)
    return findings
