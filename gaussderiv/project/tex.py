"""Compiles a note with the user's TeX, into a scratch folder and without shell escape."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gaussderiv.errors import InputError

_ENGINES = ("pdflatex", "lualatex", "xelatex")
_SECONDS = 300
_JOB = "gaussderiv-note"
_INSTALL = (
    "install TeX Live, MacTeX or MiKTeX; on Debian or Ubuntu: apt-get install "
    "texlive-latex-base lmodern, "
    "and for Japanese also texlive-luatex texlive-lang-japanese"
)


@dataclass(frozen=True)
class Compiled:
    pdf: bytes
    warnings: list[str]  # overfull lines, undefined references and missing characters


def require_engine(engine: str) -> str:
    if engine not in _ENGINES:
        raise InputError(f"the TeX engine must be one of {', '.join(_ENGINES)}, not {engine!r}")
    program = shutil.which(engine)
    if program is None:
        raise InputError(f"--pdf needs {engine}; {_INSTALL}")
    return program


def _first_error(log: str, name: str, source: str) -> str:
    found = re.search(rf"^(?:.*[/\\])?{_JOB}\.tex:(\d+): (.*)|^(?:! |\S+:\d+: )(.*)", log, re.M)
    if found is None:
        return f"TeX failed on {name}: {log[-300:]}"
    message = found[2] or found[3]
    advice = f"\n  {_INSTALL}" if "not found" in message else ""
    advice += "\n  for Japanese text, build with --lang ja" * ("Unicode character" in message)
    if not found[1]:
        return f"TeX failed on {name}: {message}{advice}"
    line = "".join(source.splitlines()[int(found[1]) - 1 : int(found[1])]).strip()
    return f"TeX failed at {name}:{found[1]}: {message}\n  {line[:200]}{advice}"


def compile_pdf(
    name: str, source: str, pictures: Mapping[str, bytes], engine: str, home: Path
) -> Compiled:
    """TeX runs in `home`, where the files that a preamble inputs are."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command = [
            require_engine(engine), "-no-shell-escape", "-interaction=nonstopmode",
            "-halt-on-error", "-file-line-error", f"-output-directory={scratch}", f"{_JOB}.tex",
        ]  # fmt: skip
        inputs = os.pathsep.join([scratch, ".", str(Path.cwd()), os.environ.get("TEXINPUTS", "")])
        environment = os.environ | {"max_print_line": "1000", "TEXINPUTS": inputs}
        (folder / f"{_JOB}.tex").write_text(source, encoding="utf-8")
        for file, content in pictures.items():
            (folder / file).write_bytes(content)
        for _ in range(2):
            try:
                run = subprocess.run(
                    command,
                    cwd=home,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_SECONDS,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                raise InputError(f"TeX did not finish {name} in {_SECONDS} s") from None
            output = run.stdout.decode(errors="replace")
            if run.returncode or not (folder / f"{_JOB}.pdf").exists():
                raise InputError(_first_error(output, name, source))
        log = (folder / f"{_JOB}.log").read_text(encoding="utf-8", errors="replace")
        warnings = re.findall(
            r"^(?:Overfull \\hbox.*|Missing character.*|LaTeX Warning: (?:Reference|Label `).*)",
            log,
            re.M,
        )
        return Compiled((folder / f"{_JOB}.pdf").read_bytes(), warnings)
