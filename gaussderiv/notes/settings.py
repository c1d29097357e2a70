"""An author's settings, from [tool.gaussderiv] in pyproject.toml or from a TOML file."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gaussderiv.errors import InputError
from gaussderiv.expressions.names import name_parts, plain_name
from gaussderiv.expressions.printing import Notation
from gaussderiv.files import read_toml

DETAILS = ("full", "main", "result")
_POINTS = {"pt": 1.0, "mm": 72.27 / 25.4, "cm": 72.27 / 2.54, "in": 72.27}
_TRANSPOSES = {"T": r"\mathsf{T}", "top": r"\top", "prime": r"\prime"}
_FONT_SIZE = 10.95  # points; lines also fit a smaller font
_KEYS: dict[str, type | tuple[object, ...]] = {
    "transpose": str,
    "bold": bool,
    "trace": ("Tr", "tr"),
    "log": ("ln", "log"),
    "determinant": ("bars", "det"),
    "symbols": dict,
    "preamble": str,
    "templates": str,
    "width": str,
    "columns": (1, 2),
    "detail": DETAILS,
}


@dataclass(frozen=True)
class Settings:
    notation: Notation = field(default_factory=Notation)
    preamble: str = ""
    templates: Path | None = None
    width: float = 160 * _POINTS["mm"]  # of one column, in points
    columns: int = 1
    detail: str = "full"
    folder: Path = Path()  # of the settings file

    @property
    def ems(self) -> float:
        return self.width / _FONT_SIZE


def load_settings(path: Path | None = None) -> Settings:
    """From the given file, or else from the nearest pyproject.toml at or above this folder."""
    if path is None:
        candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
        path = next((file for file in candidates if file.is_file()), None)
        if path is None:
            return Settings()
    document = read_toml(path)
    is_nested = "tool" in document or path.name == "pyproject.toml"
    try:
        tools = document.get("tool", {})
        table = (
            (tools.get("gaussderiv", {}) if isinstance(tools, dict) else None)
            if is_nested
            else document
        )
        if not isinstance(table, dict):
            raise InputError("tool.gaussderiv must be a table")
        return _settings(table, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _check(key: str, value: object) -> None:
    if key not in _KEYS:
        nearest = difflib.get_close_matches(key, _KEYS, n=1, cutoff=0)[0]
        raise InputError(f"unknown key {key!r}; did you mean {nearest!r}?")
    allowed = _KEYS[key]
    if isinstance(allowed, tuple) and value not in allowed:
        raise InputError(f"{key} must be {' or '.join(map(repr, allowed))}, not {value!r}")
    if isinstance(allowed, type) and not isinstance(value, allowed):
        kind = {str: "a string", bool: "true or false", dict: "a table"}[allowed]
        raise InputError(f"{key} must be {kind}, not {value!r}")
    for text in value.values() if isinstance(value, dict) else [value]:
        if isinstance(value, dict) and not isinstance(text, str):
            raise InputError(f"each entry of {key} must be a string of LaTeX, not {text!r}")
        if isinstance(text, str) and re.search(
            "[\b\f]" if key == "preamble" else "[\b\f\t\r\n]", text
        ):
            raise InputError(
                f"a backslash in {key} became a control character; put LaTeX in single quotes"
            )


def _settings(table: Mapping[str, Any], folder: Path) -> Settings:
    for key, value in table.items():
        _check(key, value)
    notation = {key: table[key] for key in Notation.__dataclass_fields__ if key in table}
    if "transpose" in notation:
        mark = notation["transpose"].removeprefix("^")
        notation["transpose"] = _TRANSPOSES.get(mark, mark)
    columns = table.get("columns", 1)
    width = re.fullmatch(
        r"([0-9]+(?:\.[0-9]+)?) *(pt|mm|cm|in)",
        table.get("width", "160mm" if columns == 1 else "85mm"),
    )
    if not width or not 140 <= float(width[1]) * _POINTS[width[2]] <= 1000:
        raise InputError("width must be from 50mm to 350mm, with its unit: pt, mm, cm or in")
    templates = (folder / table["templates"]).resolve() if "templates" in table else None
    if templates and not templates.is_dir():
        raise InputError(f"the folder of templates {templates} does not exist")
    return Settings(
        Notation(**notation), table.get("preamble", ""),
        templates, float(width[1]) * _POINTS[width[2]],
        columns, table.get("detail", "full"), folder.absolute(),
    )  # fmt: skip


def misspelt_symbols(settings: Settings, names: Collection[str]) -> list[str]:
    """A key that names nothing here may serve another note, so only a near miss is reported."""
    keys, known = settings.notation.symbols, {*names, *(name_parts(name).base for name in names)}
    spellings = {name.lower(): name for name in sorted(known - keys.keys())}
    warnings = []
    for key in sorted(keys.keys() - known):
        near = difflib.get_close_matches(plain_name(key).lower(), spellings, n=1, cutoff=0.7)
        is_letter = key.isascii() and len(key) == 1
        if key in _KEYS:
            warnings.append(f"{key} is a setting; put it above the table of symbols")
        elif near and not is_letter and not _are_siblings(key, spellings[near[0]]):
            warnings.append(f"no symbol here is named {key}; did you mean {spellings[near[0]]}?")
    return warnings


def _are_siblings(key: str, name: str) -> bool:
    """Such as mu_0 and mu_1, but not mu_0 and mu0."""
    first, second = name_parts(key), name_parts(name)
    return first.base == second.base and first.key != second.key
