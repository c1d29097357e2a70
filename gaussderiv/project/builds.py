"""build and verify: scripts in, a folder of notes and modules out."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.explaining.wording import languages
from gaussderiv.limits import TARGETS
from gaussderiv.notes import Notes
from gaussderiv.notes.document import Document
from gaussderiv.notes.settings import Settings, misspelt_symbols
from gaussderiv.project import marks, store, tex
from gaussderiv.project.outputs import (
    Renderer,
    draw,
    figures_of,
    module_path,
    module_source,
    suffix,
)
from gaussderiv.project.scripts import SHEET, find_scripts, run_script

Progress = Callable[[str], None]


def _language_of(path: str) -> str:
    parts = Path(path).name.split(".")
    return parts[1] if len(parts) == 3 else "en"


def _differs(file: Path, content: str) -> bool:
    return not file.is_file() or marks.bare(file.read_bytes()) != marks.bare(content.encode())


def _claim(owners: dict[str, str], name: str, paths: Iterable[str]) -> None:
    """Each file has one note. Names that differ only in case are one file on macOS and Windows."""
    for path in paths:
        if (owner := owners.setdefault(path.casefold(), name)) != name:
            raise InputError(
                f"{owner} and {name} would write the same file, {path}; "
                f"rename a script, a label or a figure, or delete what is left of {owner}"
            )


def _names_in(built: Iterable[Notes]) -> set[str]:
    formulas = [f for notes in built for chain in notes.derivations for f in chain.formulas]
    return {str(node.name) for node in ex.nodes(*formulas) if hasattr(node, "name")}


def _checked(name: str, notes: Notes) -> str:
    return f"{name}: {sum(len(chain.steps) for chain in notes.derivations)} steps checked"


def _other_modules(
    notes: Notes, name: str, wanted: Sequence[str], present: Mapping[str, str]
) -> dict[str, str]:
    """For the wanted targets, and for those that the folder holds already."""
    return {
        module_path(name, target): module_source(notes, name, target)
        for target in TARGETS[1:]
        if target in wanted or present.get(module_path(name, target)) == name
    }


def build(
    wanted: Sequence[str], folder: Path, settings: Settings, language: str = "en",
    pdf: bool = False, html: bool = False, progress: Progress = lambda _: None,
    force: bool = False, targets: Sequence[str] = (),
) -> list[str]:  # fmt: skip
    """Nothing is written until every step has passed. Returns warnings."""
    scripts, renderer = find_scripts(wanted), Renderer(settings, language)
    engine = renderer.words.tex["engine"]
    if pdf:
        tex.require_engine(engine)
    files: dict[str, str | bytes] = {}
    warnings: list[str] = []
    present = store.generated_files(folder)
    owners = {path.casefold(): note for path, note in present.items() if note not in scripts}

    def add(
        name: str, document: Document, texts: Mapping[str, str], pictures: Mapping[str, bytes]
    ) -> None:
        figures = {f"notes/{file}": content for file, content in pictures.items()}
        _claim(owners, name, [*texts, *figures])
        files.update(texts)
        files.update(figures)
        stem = f"notes/{name}{renderer.suffix}"
        if html or f"{stem}.html" in present:
            files.update(renderer.page(name, document, pictures))
        if (
            not pdf
            and f"{stem}.pdf" in present
            and _differs(folder / f"{stem}.tex", texts[f"{stem}.tex"])
        ):
            warnings.append(f"{stem}.pdf is now out of date; build with --pdf")
        if pdf:
            compiled = tex.compile_pdf(
                f"{Path(stem).name}.tex", texts[f"{stem}.tex"], pictures, engine, settings.folder
            )
            files[f"{stem}.pdf"] = compiled.pdf + f"%{marks.mark(f'{stem}.pdf', name)}\n".encode()
            warnings.extend(f"{stem}.tex: {warning}" for warning in compiled.warnings)

    built = {}
    for name, script in scripts.items():
        notes, imports = run_script(script)
        built[name], source = notes, module_source(notes, name)
        document = renderer.document(notes, name)
        texts = {module_path(name, "numpy"): source, **renderer.text_files(notes, name, document)}
        texts |= _other_modules(notes, name, targets, present)
        add(name, document, texts, draw(notes, name, source, imports))
        progress(_checked(name, notes))
    if not wanted:
        add(SHEET, *renderer.sheet(built), {})
    obsolete = [
        path for path, note in present.items()
        if note in built and path not in files
        and (path.endswith(".png") or ("/fragments/" in path and _language_of(path) == language))
    ]  # fmt: skip
    warnings += misspelt_symbols(settings, _names_in(built.values()))
    return warnings + store.write_all(folder, files, obsolete, force)


def verify(
    wanted: Sequence[str], folder: Path, settings: Settings, progress: Progress = lambda _: None,
    targets: Sequence[str] = (),
) -> list[str]:  # fmt: skip
    """One line for each file that is stale, missing or orphaned."""
    scripts = find_scripts(wanted)
    present = store.generated_files(folder)
    renderers = functools.cache(functools.partial(Renderer, settings))
    expected: dict[str, str | None] = {}  # None where only the file's presence is checked

    def variants(name: str) -> Iterator[tuple[Renderer, bool]]:
        """Each language that the folder holds the note in, and whether it has a web page."""
        paths = [
            path for path, note in present.items() if note == name and not path.endswith(".pdf")
        ]
        for language in sorted(
            {"en", *map(_language_of, paths)} & {*languages(settings.templates)}
        ):
            yield renderers(language), f"notes/{name}{suffix(language)}.html" in paths

    built: dict[str, Notes] = {}
    owners: dict[str, str] = {}
    for name, script in scripts.items():
        notes = built[name] = run_script(script)[0]
        expected[module_path(name, "numpy")] = module_source(notes, name)
        figures = {file: folder / "notes" / file for file in figures_of(notes, name)}
        own: dict[str, str | None] = dict.fromkeys(f"notes/{file}" for file in figures)
        own |= _other_modules(notes, name, targets, present)
        for renderer, has_page in variants(name):
            document = renderer.document(notes, name)
            own |= renderer.text_files(notes, name, document)
            if has_page:  # with the stored figures, whose pixels vary with the machine
                pictures = {
                    f: path.read_bytes() if path.is_file() else b"" for f, path in figures.items()
                }
                own |= renderer.page(name, document, pictures)
        _claim(owners, name, own)
        expected |= own
        progress(_checked(name, notes))
    if not wanted:
        for renderer, has_page in variants(SHEET):
            document, texts = renderer.sheet(built)
            expected |= texts
            expected |= renderer.page(SHEET, document, {}) if has_page else {}
    problems = []
    for path, content in expected.items():
        file = folder / path
        if not file.is_file():
            problems.append(f"{file}: missing")
        elif content is not None and _differs(file, content):
            edit = ", and edited; a build needs --force" * marks.is_edited(file.read_bytes())
            problems.append(f"{file}: stale{edit}")
    ours = (path for path, note in present.items() if not wanted or note in built)
    return problems + [
        f"{folder / p}: orphaned" for p in ours if p not in expected and not p.endswith(".pdf")
    ]
