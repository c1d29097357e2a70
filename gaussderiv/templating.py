"""The one strict Jinja environment. A folder of the user's can override any template."""

from __future__ import annotations

import functools
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2

from gaussderiv.errors import InputError

BUNDLED = Path(str(resources.files("gaussderiv.templates")))


def math_font_file() -> Path:
    """STIX Two Math, as the ziamath package installs it. Brackets need a real math font."""
    package = metadata.distribution("ziamath")
    return Path(str(package.locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")))


def search_path(overrides: Path | None) -> list[Path]:
    return [overrides, BUNDLED] if overrides else [BUNDLED]


@functools.cache
def _environment(overrides: Path | None) -> jinja2.Environment:
    # Jinja's usual {{ }}, {% %} and {# #} all occur in LaTeX.
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(search_path(overrides), encoding="utf-8-sig"),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"]),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, overrides: Path | None = None, **values: Any) -> str:
    try:
        return _environment(overrides).get_template(template).render(values)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{error.filename}:{error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, UnicodeDecodeError) as error:
        raise InputError(f"in the template {template}: {error}") from None
