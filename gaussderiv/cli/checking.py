"""The work of `gaussderiv check`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from gaussderiv.api import scope_from
from gaussderiv.checker import judge
from gaussderiv.findings import Findings, finding
from gaussderiv.reading import read_claims
from gaussderiv.syntax import write_assumed

_LOOKS_LIKE_FILE = re.compile(r"[^=∝]*\.[A-Za-z]{2,8}")


def check_all(
    subjects: Sequence[str], let: Sequence[str], macros: Sequence[Path], wrt: str | None
) -> Findings:
    scope, findings = scope_from(let), Findings()
    files = [s for s in subjects if os.path.exists(s) or _LOOKS_LIKE_FILE.fullmatch(s)]
    for subject in subjects:
        if files and subject is files[0]:
            from gaussderiv.documents import check_files

            check_files(list(map(Path, files)), scope, macros, findings, show_progress)
        elif subject not in files:
            claims, reading = read_claims(subject, scope, wrt)
            findings.claims += [finding(claim, judge(claim)) for claim in claims]
            assumed = write_assumed(reading.assumed)
            findings.assumed = "; ".join(filter(None, [findings.assumed, assumed]))
    return findings


def show_progress(file: str, done: int, total: int) -> None:
    """On a terminal only, in one line that the next call replaces."""
    if sys.stderr.isatty():
        line = f"{Path(file).name}: {done} of {total}" if done < total else ""
        click.echo(f"\r\x1b[K{line}", err=True, nl=False)
