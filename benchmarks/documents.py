"""Measures `check` on files with no declarations: its verdicts, and what it makes of planted slips.

    python benchmarks/documents.py [--macros FILE] [--rounds N] FILE...

A round plants one slip in the right side of every fifth line that holds, in a copy of each file.
One that still holds is planted again by itself, since it may have matched another.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from gaussderiv.cli.checking import check_all
from gaussderiv.findings import Finding

STRIDE = 5
END_OF_SIDE = re.compile(
    r"[=\n$%]|\\(?:[\\\]]|end|tag|label|q?quad|text|propto|approx|[lg]eq|implies|iff|\w*arrow)"
)
SCRIPT = re.compile(r"_\{[^{}]*\}")
SLIPS = {
    "sign": (r"(?<![{^])[+-]", lambda old: "-" if old == "+" else "+"),
    "factor": (r"(?<![_\d])2(?!\d)", lambda old: "3"),
    "transpose": (r"\^(?:T|\\top|\\intercal|\\mathrm\{T\}|\{(?:T|\\top)\})", lambda old: " "),
    "inverse": (r"\^\{-1\}", lambda old: " "),
}


def planted(text: str, claim: Finding) -> tuple[str, str] | None:
    """The text with a slip that keeps every place as it is, and the slip's kind."""
    lines = text.split("\n")
    line, start = lines[claim.place.line - 1], claim.place.column
    if line[start - 1 : start] != "=":
        return None
    end = next((found.start() for found in END_OF_SIDE.finditer(line, start)), len(line))
    side = SCRIPT.sub(lambda script: "_" * len(script[0]), line[start:end])
    options = [(kind, m) for kind, (old, _) in SLIPS.items() for m in re.finditer(old, side)]
    if not options:
        return None
    kind, found = random.Random(claim.place.line).choice(options)
    new = SLIPS[kind][1](found[0]).ljust(len(found[0]))
    lines[claim.place.line - 1] = line[: start + found.start()] + new + line[start + found.end() :]
    return "\n".join(lines), kind


def plant_round(file: Path, chosen: list[Finding], macros: list[Path]) -> list[tuple[str, str]]:
    """For each slip, the new verdict and a description."""
    text, slips = file.read_text(encoding="utf-8"), {}
    notebook = json.loads(text) if file.suffix == ".ipynb" else None
    for claim in chosen:
        place = claim.place
        cell = notebook["cells"][place.cell - 1] if notebook else None
        if found := planted("".join(cell["source"]) if cell else text, claim):
            slips[place.cell, place.line, place.column] = found[1]
            if cell:
                cell["source"] = found[0]
            else:
                text = found[0]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, file.name)
        copy.write_text(json.dumps(notebook) if notebook else text, encoding="utf-8")
        claims = check_all([str(copy)], [], macros, None).claims if slips else []
    after = {(c.place.cell, c.place.line, c.place.column): c for c in claims}
    results = []
    for at, kind in slips.items():
        claim, slip = after.get(at), f"{file.name}:{at[1]} {kind}"
        if claim is None:
            results.append(("no claim", slip))
        elif claim.verdict == "holds" and len(slips) > 1:
            results += plant_round(file, [claim], macros)
        else:
            results.append((claim.verdict, f"{slip}: {claim.written} | {claim.reason}"))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--macros", type=Path, action="append", default=[])
    parser.add_argument("--rounds", type=int, default=0, choices=range(STRIDE + 1))
    options = parser.parse_args()
    total, slips = Counter[str](), Counter[str]()
    for file in options.files:
        start = time.perf_counter()
        findings = check_all([str(file)], [], options.macros, None)
        counts = Counter(claim.verdict for claim in findings.claims)
        counts["definitions"] = len(findings.definitions)
        print(f"{file.name}: {dict(counts)} in {time.perf_counter() - start:.1f} s")
        total += counts
        holding = [claim for claim in findings.claims if claim.verdict == "holds"]
        for first in range(options.rounds):
            for verdict, slip in plant_round(file, holding[first::STRIDE], options.macros):
                slips[verdict] += 1
                if verdict != "refuted":
                    print(f"  planted, {verdict}: {slip}")
    print(f"all files: {dict(total)}\nplanted slips: {dict(slips)}")


if __name__ == "__main__":
    main()
