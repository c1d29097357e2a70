"""Finds and runs derivation scripts. A script is Python, and runs as such."""

from __future__ import annotations

import ast
import contextlib
import difflib
import re
import runpy
import traceback
import unicodedata
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

from gaussderiv.errors import InputError, Refuted, Stuck, Unchecked
from gaussderiv.failures import is_script
from gaussderiv.inference import infer
from gaussderiv.notes import Notes
from gaussderiv.project.imports import Imports

CATALOGUE = Path(str(resources.files("gaussderiv.derivations")))
SHEET = "formula_sheet"


def catalogue() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CATALOGUE.glob("[a-z]*.py"))}


def summary(script: Path) -> str:
    return (ast.get_docstring(ast.parse(script.read_bytes())) or "").partition("\n")[0]


def find_script(wanted: str) -> Path:
    path, bundled = Path(wanted), catalogue()
    if wanted in bundled:
        return bundled[wanted]
    if not path.is_file():
        near = difflib.get_close_matches(path.stem, bundled, n=1)
        advice = f"did you mean {near[0]}?" if near else "`gaussderiv list` names the bundled ones"
        raise InputError(f"there is no script or bundled derivation {wanted}; {advice}")
    if path.suffix.lower() not in (".py", ".model"):
        raise InputError(
            f"{wanted} is not a Python script or a .model file; "
            "to check a document, use `gaussderiv check`"
        )
    return path


def note_name(script: Path) -> str:
    """The script's name, made safe for TeX labels, Markdown links and imports."""
    return re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", script.stem))


def find_scripts(wanted: Sequence[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for script in map(find_script, wanted):
        if note_name(script).casefold() == SHEET:
            raise InputError(f"{script} would write the same files as the formula sheet; rename it")
        if found.setdefault(note_name(script), script).resolve() != script.resolve():
            raise InputError(f"{found[note_name(script)]} and {script} would write the same files")
    return found or catalogue()


@contextlib.contextmanager
def blaming_script() -> Iterator[None]:
    """Turns what goes wrong in a user's code into one message that names its line."""
    try:
        yield
    except (Refuted, Unchecked):
        raise
    except SyntaxError as error:
        place = f"{error.filename}:{error.lineno}" if error.filename else "the script"
        raise InputError(f"{place}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if is_script(frame.filename)
        ]
        place = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
        is_ours = isinstance(error, InputError | Stuck)
        message = f"{place}{error}" if is_ours else f"{place}{type(error).__name__}: {error}"
        raise (Stuck if isinstance(error, Stuck) else InputError)(message) from None


def run_script(script: Path) -> tuple[Notes, Imports]:
    """As with `python script.py`, the script can import the modules beside it."""
    imports = Imports(script)
    if script.suffix.lower() == ".model":
        return infer(script).notes, imports
    with imports.active(), blaming_script():
        names = runpy.run_path(str(script), run_name="__main__")
    found = {id(value): value for value in names.values() if isinstance(value, Notes)}
    if len(found) != 1:
        raise InputError(
            f"{script} must make one Notes(…) at its top level, and it makes {len(found)}"
        )
    return found.popitem()[1], imports
