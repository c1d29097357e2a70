"""The tokens of a file, in the format that its suffix names."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from gaussderiv.documents import notebooks, restructuredtext
from gaussderiv.documents.pages import Page, blank
from gaussderiv.documents.tokens import Mark, Source, Token, marker, tokenize
from gaussderiv.errors import InputError
from gaussderiv.files import read_text

_CHUNK = re.compile(r"^[ \t]*<<.*>>=.*(?s:.*?)(?:^[ \t]*@(?!\S)|\Z)", re.M)
_NOT_SOURCES = ("node_modules", "site-packages", "_build", "_site")
_PROSE_SUFFIXES = (".txt", ".html", ".htm")


def _tex(source: Source) -> list[Token]:
    return list(tokenize(source.text, source))


def _sweave(source: Source) -> list[Token]:
    return list(tokenize(_CHUNK.sub(lambda chunk: blank(chunk[0]), source.text), source))


def _markdown(source: Source) -> list[Token]:
    from gaussderiv.documents import markdown  # its parser is slow to import

    return markdown.tokens(source)


def _prose(source: Source) -> list[Token]:
    return Page(source).tokens()


def _notebook(source: Source) -> list[Token]:
    tokens = []
    for cell, suffix in notebooks.cells(source):
        tokens += [*_READERS.get(suffix, _prose)(cell), marker(cell, 0, Mark("prose", "\n\n"))]
    return tokens


_READERS: dict[str, Callable[[Source], list[Token]]] = {
    **dict.fromkeys((".tex", ".sty", ".cls", ".ltx", ".latex", ".def"), _tex),
    **dict.fromkeys((".rnw", ".snw"), _sweave),
    **dict.fromkeys((".md", ".markdown", ".mdx", ".rmd", ".qmd"), _markdown),
    ".rst": restructuredtext.tokens,
    ".ipynb": _notebook,
}


def documents_in(path: Path) -> list[Path]:
    """A file, or the documents below a folder. Hidden and installed ones are left out."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, below, files in os.walk(path):
        below[:] = sorted(name for name in below if name[0] != "." and name not in _NOT_SOURCES)
        found += [Path(folder, name) for name in sorted(files) if name[0] != "."]
    return [f for f in found if f.suffix.lower() in _READERS.keys() - {".sty", ".cls", ".def"}]


def is_tex(path: Path) -> bool:
    return _READERS.get(path.suffix.lower()) in (_tex, _sweave)


def read_tokens(path: Path, like: str = "", text: str | None = None) -> list[Token]:
    """An included file whose suffix says nothing is in the format of the suffix `like`."""
    suffix = path.suffix.lower()
    reader = _READERS.get(suffix) or _READERS.get(like.lower())
    if text is not None:
        return (reader or _prose)(Source(str(path), text))
    if reader or suffix in _PROSE_SUFFIXES or not path.is_file():
        return (reader or _prose)(Source(str(path), read_text(path)))
    source = Source(str(path), "")
    with contextlib.suppress(InputError):  # it may well be no text
        source = Source(str(path), read_text(path))
    reason = f"the format of {path.name} is not known, so only MathJax's delimiters are read in it"
    return [marker(source, 0, Mark("unfollowed", reason)), *_prose(source)]
