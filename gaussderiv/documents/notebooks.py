"""The cells of a Jupyter notebook that are typeset."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from gaussderiv.documents.tokens import Source
from gaussderiv.errors import InputError

_SUFFIXES = {"latex": ".tex", "markdown": ".md", "restructuredtext": ".rst", "html": ".html"}


def _language(cell: dict[str, Any], text: str) -> str:
    if cell["cell_type"] == "raw":
        metadata = cell.get("metadata", {})
        return str(metadata.get("raw_mimetype") or metadata.get("format")).rpartition("/")[2]
    magic = re.match(r"\s*%%(\w+)", text)
    return magic[1] if cell["cell_type"] == "code" and magic else str(cell["cell_type"])


def cells(notebook: Source) -> Iterator[tuple[Source, str]]:
    """Each with the suffix of its format."""
    try:
        for number, cell in enumerate(json.loads(notebook.text)["cells"], 1):
            text = re.sub(r"\r\n?", "\n", "".join(cell["source"]))
            if suffix := _SUFFIXES.get(_language(cell, text)):
                yield Source(notebook.name, text.encode(errors="replace").decode(), number), suffix
    except json.JSONDecodeError as error:
        raise InputError(f"{notebook.where(error.pos)}: this is not JSON: {error.msg}") from None
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError(f"{notebook.name} is not a Jupyter notebook of format 4") from None
