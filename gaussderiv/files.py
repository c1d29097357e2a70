"""Reads a user's text file."""

import tomllib
from pathlib import Path
from typing import Any

from gaussderiv import limits
from gaussderiv.errors import InputError


def read_text(path: Path) -> str:
    try:
        limits.require(path.stat().st_size, limits.FILE_BYTES, f"the size of {path} in bytes")
        if not path.is_file():
            raise InputError(f"{path} is not a file")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        advice = (
            "; put LaTeX in single quotes" if "'\\'" in str(error) or "hex" in str(error) else ""
        )
        raise InputError(f"{path}: {error}{advice}") from None
