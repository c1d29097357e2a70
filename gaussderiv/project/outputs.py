"""The files that one note turns into."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import replace

from gaussderiv import numeric
from gaussderiv.compiling import source_of
from gaussderiv.explaining.wording import wording_for
from gaussderiv.notes import Notes
from gaussderiv.notes.document import Document
from gaussderiv.notes.formats import to_markdown, to_tex
from gaussderiv.notes.layout import Layout, lay_out, picture_file, printers_for, scope_of
from gaussderiv.notes.notes import Display, Figure, Section
from gaussderiv.notes.settings import Settings
from gaussderiv.project.imports import Imports
from gaussderiv.project.marks import mark, sealed_png
from gaussderiv.project.preamble import expansion_for
from gaussderiv.project.scripts import SHEET, blaming_script
from gaussderiv.syntax import Scope

_SHEET_WIDTH = 300.0  # points at the usual font size; the sheet's is smaller


def suffix(language: str) -> str:
    return "" if language == "en" else f".{language}"


def module_path(name: str, target: str) -> str:
    return f"numeric/{name}{'' if target == 'numpy' else f'_{target}'}.py"


def module_source(notes: Notes, name: str, target: str = "numpy") -> str:
    if notes.module:
        return notes.module(target, mark(module_path(name, target), name))
    title = wording_for("en").translated(notes.title)
    return source_of(notes.exports.values(), target, title, mark(module_path(name, target), name))


def figures_of(notes: Notes, name: str) -> dict[str, Figure]:
    return {picture_file(name, item.name): item for item in notes.items if isinstance(item, Figure)}


def draw(notes: Notes, name: str, source: str, imports: Imports) -> dict[str, bytes]:
    """The figures as PNG files, drawn with the generated functions."""
    pictures = {}
    for file, figure in figures_of(notes, name).items():
        import matplotlib.figure  # slow to import, and most notes have no figure

        canvas = matplotlib.figure.Figure(figsize=(4.6, 3.4), layout="constrained")
        stream, axes, functions = io.BytesIO(), canvas.subplots(), numeric.load(source)
        with imports.active(), blaming_script():
            figure.draw(axes, functions)
            canvas.savefig(stream, format="png", dpi=200, metadata={"Software": None})
        pictures[file] = sealed_png(stream.getvalue(), mark(file, name))
    return pictures


class Renderer:
    """Renders notes in one language. Each returned key is a path within the output folder."""

    def __init__(self, settings: Settings, language: str) -> None:
        self.settings, self.words = settings, wording_for(language, settings.templates)
        self.suffix, self.printers = suffix(language), printers_for(settings)
        self.expanded = expansion_for(settings)

    def _layout(self, name: str, scope: Scope, settings: Settings | None = None) -> Layout:
        return Layout(name, settings or self.settings, self.words, self.printers, scope)

    def document(self, notes: Notes, name: str) -> Document:
        return lay_out(self._layout(name, scope_of(notes)), notes.title, notes.items)

    def _files(
        self, document: Document, name: str, settings: Settings, template: str
    ) -> dict[str, str]:
        tex, markdown = (f"notes/{name}{self.suffix}.{kind}" for kind in ("tex", "md"))
        return {
            tex: to_tex(document, template, settings, self.words, mark(tex, name)),
            markdown: to_markdown(
                self.expanded(document), settings, self.words, mark(markdown, name)
            ),
        }

    def text_files(self, notes: Notes, name: str, document: Document) -> dict[str, str]:
        fragments = {name: document}
        for item in notes.items:
            if isinstance(item, Display) and item.label:
                fragments[f"{name}-{item.label}"] = lay_out(self._layout(name, Scope()), "", [item])
        files = self._files(document, name, self.settings, "note.tex.j2")
        for stem, fragment in fragments.items():
            path = f"notes/fragments/{stem}{self.suffix}.tex"
            files[path] = to_tex(
                self.expanded(fragment),
                "fragment.tex.j2",
                self.settings,
                self.words,
                mark(path, name),
            )
        return files

    def page(self, name: str, document: Document, pictures: Mapping[str, bytes]) -> dict[str, str]:
        from gaussderiv.notes.webpage import to_html

        path = f"notes/{name}{self.suffix}.html"
        return {
            path: to_html(
                self.expanded(document), self.settings, self.words, mark(path, name), pictures
            )
        }

    def sheet(self, catalogue: Mapping[str, Notes]) -> tuple[Document, dict[str, str]]:
        """The labelled results of all notes, on one page."""
        settings = replace(self.settings, detail="result", columns=2, width=_SHEET_WIDTH)
        layout = self._layout(SHEET, Scope(), settings)
        layout.is_terse = True
        items: list[Section | Display] = []
        for notes in (each for each in catalogue.values() if not each.module):
            items += [
                Section(notes.title),
                *(i for i in notes.items if isinstance(i, Display) and i.label),
            ]
        document = lay_out(layout, self.words("sheet"), items)
        return document, self._files(document, SHEET, settings, "sheet.tex.j2")
