"""The commands that read another file, or stop reading one."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from gaussderiv import limits
from gaussderiv.documents.macros import Command, Expander, OpenFile
from gaussderiv.documents.sources import read_tokens
from gaussderiv.documents.standard import PACKAGES, PLAIN_PACKAGES
from gaussderiv.documents.tokens import END_OF_FILE, Source, Token, latex, spelled
from gaussderiv.errors import LimitError


def open_file(
    tex: Expander, path: Path, at: Token | None = None, like: str = "", folder: Path | None = None
) -> None:
    """`like` is the suffix of the file that includes it."""
    project, resolved = tex.project, path.resolve()
    if any(file.path.resolve() == resolved for file in project.open):
        raise LimitError(f"{at.place if at else path}: {path} inputs itself")
    limits.require(len(project.read) + 1, limits.INPUT_FILES, "the number of input files")
    outer = project.open[-1] if project.open else None
    file = OpenFile(
        project.named.get(resolved, path),
        folder or (outer.folder if outer else project.folder),
        len(tex.branches),
        at.doubt if at else "",
        resolved in project.named or bool(outer and outer.is_named),
    )
    tokens = read_tokens(file.path, like, project.pasted)
    tex.stream.push([*tokens, Token(END_OF_FILE, Source("", ""), 0)])
    project.open.append(file)
    project.read.append(file)


def _first_file(tex: Expander, paths: Iterable[Path]) -> Path | None:
    paths = paths if tex.project.pasted is None else ()
    return next((Path(os.path.normpath(path)) for path in paths if os.path.isfile(path)), None)


def find(tex: Expander, name: str) -> Path | None:
    project, name = tex.project, name.strip('"')
    folders = [project.folder]
    for file in project.open[-1:]:
        folders = [file.folder, project.folder, file.path.parent]
    return _first_file(tex, [folder / (name + end) for end in (".tex", "") for folder in folders])


def _read(tex: Expander, token: Token, name: str, path: Path | None, like: str = ".tex") -> None:
    if path:
        open_file(tex, path, token, like)
    else:
        cause = "was not found" if tex.project.pasted is None else "is not read from pasted text"
        tex.stream.push([token.unfollowed(f"the input file {name} {cause}")])


def _input(tex: Expander, token: Token) -> None:
    name = tex.name() if tex.stream.peek() == "{" else _bare_name(tex)
    path, only = find(tex, name), tex.project.include_only
    is_left_out = token.text == r"\include" and only is not None and name not in only
    if not is_left_out or (path and path.resolve() in tex.project.named):
        _read(tex, token, name, path)


def _bare_name(tex: Expander) -> str:
    name = []
    while (token := tex.next_expanded()) and token.text[0] not in " \\%}":
        name.append(token)
    tex.stream.push([token] if token else [])
    return spelled(name)


def _import(tex: Expander, token: Token) -> None:
    tex.stream.accept("*")
    project = tex.project
    is_relative = token.text.startswith(r"\sub") and project.open
    folder = (project.open[-1].folder if is_relative else project.folder) / tex.name()
    name = tex.name()
    if path := _first_file(tex, [folder / f"{name}.tex", folder / name]):
        open_file(tex, path, token, ".tex", folder)
    else:
        _read(tex, token, str(folder / name), None)


def _include_page(tex: Expander, token: Token) -> None:
    name, page = spelled(tex.stream.argument()), Path(token.source.name)
    sites = [folder / name for folder in page.parents if os.path.isfile(folder / "mkdocs.yml")]
    path = _first_file(tex, [page.parent / name, tex.project.folder / name.lstrip("/"), *sites])
    _read(tex, token, name, path, page.suffix)


def _include_only(tex: Expander, token: Token) -> None:
    tex.project.include_only = [name.strip() for name in tex.name().split(",")]


def _use_package(tex: Expander, token: Token) -> None:
    tex.stream.optional()
    name, _, others = (part.strip() for part in tex.name().partition(","))
    for other in reversed(others.split(",")[:100] if others else []):
        tex.stream.push([token, token.saying(other)])
    path = find(tex, f"{name}.sty")
    if not path:
        tex.project.has_unread_package |= name not in PLAIN_PACKAGES
        tex.stream.push(latex(PACKAGES.get(name, "")))
    elif all(file.path != path for file in tex.project.read):
        open_file(tex, path, token)


def _document_class(tex: Expander, token: Token) -> None:
    """A second one begins a subfile, of which only the body counts."""
    tex.stream.optional()
    project = tex.project
    project.has_unread_package |= tex.name() not in PLAIN_PACKAGES and not project.has_class
    if project.has_class and project.open and not token.doubt:
        project.open[-1].is_subfile = True
        skipped = tex.stream.until(r"\begin")
        while skipped and spelled(tex.stream.argument()) != "document":
            skipped = tex.stream.until(r"\begin")
    project.has_class |= not token.doubt


def _end_input(tex: Expander, token: Token) -> None:
    """TeX still reads the rest of the line."""
    for file in tex.project.open[-1:]:
        file.doubt = token.doubt
        if not token.doubt and not file.is_ended:
            file.is_ended, line, rest = True, token.where.line, iter(tex.stream.pop, None)
            tex.stream.push([t for t in rest if t.source is token.source and t.where.line <= line])


def end_document(tex: Expander, token: Token) -> None:
    for file in reversed(tex.project.open):
        file.doubt = token.doubt
        if file.is_subfile:
            while not token.doubt and tex.stream.pop():
                pass
            return
    if not token.doubt:
        tex.stream.waiting.clear()


COMMANDS: dict[str, Command] = {
    "input include subfileinclude includestandalone": _input,
    "import subimport inputfrom subinputfrom includefrom subincludefrom": _import,
    "@includepage": _include_page,
    "includeonly": _include_only,
    "usepackage RequirePackage": _use_package,
    "documentclass": _document_class,
    "endinput": _end_input,
}
