"""Finds the documents that some files are parts of."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from gaussderiv.documents.reading import Document
from gaussderiv.documents.sources import is_tex
from gaussderiv.errors import InputError
from gaussderiv.files import read_text

_CLASS = re.compile(r"^[^%\n]*\\documentclass", re.M)
_STATED_ROOT = re.compile(
    r"^% *! *TEX +root *= *(.*\S)|^ *\\documentclass *\[([^]\n]+)\] *\{subfiles\}", re.M | re.I
)
_INCLUDES = re.compile(r"\\(?:sub)?(?:input|include(?!graphics)|import|file)|include[:} ]", re.I)
_FOLDERS_UP = 3
_NEIGHBOURS = 200  # that are tried in one folder


def _text(path: Path) -> str:
    """Nothing of a file that cannot be read, which is an error only once it is checked."""
    with contextlib.suppress(InputError):
        return read_text(path)
    return ""


def _stated_root(path: Path, text: str) -> Path | None:
    found = _STATED_ROOT.search(text)
    name = os.path.normpath(path.parent / (found[1] or found[2])) if found else ""
    root = next((Path(n) for n in (name, f"{name}.tex") if found and os.path.isfile(n)), None)
    return root if root and not root.samefile(path) else None


def _neighbours(path: Path) -> Iterator[Path]:
    """The nearest first, and none from outside the repository."""
    for up in range(_FOLDERS_UP + 1):
        folder = Path(os.path.normpath(path.parent.joinpath(*[os.pardir] * up)))
        files = sorted(folder.glob("*.tex"), key=lambda file: (file.stem != "main", file))
        yield from files[:_NEIGHBOURS]
        if os.path.exists(folder / ".git"):
            return


def documents_of(named: dict[Path, Path], macros: Sequence[Path]) -> list[Document]:
    text = functools.cache(_text)

    @functools.cache
    def parts(root: Path) -> set[Path]:
        document = Document(root)
        tex = document.expander(named)
        with contextlib.suppress(InputError):
            deque(document.pieces(tex, macros) if _INCLUDES.search(text(root)) else (), maxlen=0)
        return {file.path.resolve() for file in tex.project.read} - {root.resolve()}

    def document_of(resolved: Path, path: Path) -> Document:
        stated = _stated_root(path, text(path)) if is_tex(path) else None
        is_part = is_tex(path) and not _CLASS.search(text(path))
        nearby = (file for file in _neighbours(path) if _CLASS.search(text(file)))
        others = [other for other in named.values() if other != path]
        whole = [other for other in others if _CLASS.search(text(other))]
        for root in [*whole, *filter(None, [stated]), *(nearby if is_part else ()), *others]:
            if resolved in parts(root):
                return Document(named.get(root.resolve(), root))
        return Document(path, stated)

    found = dict.fromkeys(document_of(*file) for file in named.items())
    roots = [document.path for document in found]
    return [
        document
        for document in found
        if not any(
            document.path.resolve() in parts(root) and root.resolve() not in parts(document.path)
            for root in roots
            if root != document.path
        )
    ]
