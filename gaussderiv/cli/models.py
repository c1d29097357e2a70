"""The work of `gaussderiv infer`."""

from __future__ import annotations

import json
from pathlib import Path

from gaussderiv.cli.differentiate import Output, fragment_of
from gaussderiv.inference import infer


def answer(file: Path, output: Output) -> str:
    inference = infer(file)
    if output.kind == "code":
        return inference.code(output.target).rstrip()
    if output.kind == "json":
        return json.dumps(inference.as_data(), indent=2, ensure_ascii=False)
    return fragment_of(inference.notes, output.settings) if output.settings else str(inference)
