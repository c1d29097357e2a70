"""Reads a document from its first file to its last."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gaussderiv.documents import conditionals, defining, includes
from gaussderiv.documents.displays import Piece, pieces
from gaussderiv.documents.macros import Expander, Macro, Project
from gaussderiv.documents.sources import is_tex
from gaussderiv.documents.standard import PRELUDE
from gaussderiv.documents.tokens import latex

_COMMANDS = {
    "\\" + name: command
    for names, command in (defining.COMMANDS | includes.COMMANDS).items()
    for name in names.split()
}


@functools.cache
def _prelude() -> dict[str, Macro]:
    tex = Expander(Project(Path()), _COMMANDS, conditionals.expandable)
    tex.stream.push(latex(PRELUDE))
    while tex.next(in_math=False):
        pass
    return tex.macros


def new_expander(project: Project) -> Expander:
    return Expander(project, _COMMANDS, conditionals.expandable, macros=dict(_prelude()))


@dataclass(frozen=True)
class Document:
    path: Path
    preamble_of: Path | None = None  # the root of a chapter that the root does not include
    text: str | None = None  # if it was pasted; the path then only names its format

    def expander(self, named: dict[Path, Path]) -> Expander:
        tex = new_expander(Project((self.preamble_of or self.path).parent, named, self.text))
        tex.has_groups = is_tex(self.path)
        return tex

    def pieces(self, tex: Expander, macros: Sequence[Path]) -> Iterator[Piece]:
        for file in [*macros, *filter(None, [self.preamble_of])]:
            tex.project.is_preamble_only = file is self.preamble_of
            includes.open_file(tex, file, like=".tex")
            yield from (piece for piece in pieces(tex) if piece.kind == "directive")
            tex.project.open.clear()
        tex.project.is_preamble_only, tex.project.has_class = False, bool(self.preamble_of)
        includes.open_file(tex, self.path)
        yield from pieces(tex)
