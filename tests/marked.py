"""Documents in which a word stands for each formula, and says what must become of it."""

import re
from pathlib import Path

LET = "A, B: matrix(n, n)"
# All are false. LIVE must be refuted, DOUBT must be unchecked, and DEAD must not be reported.
_WORDS = re.compile("LIVE|DOUBT|DEAD")
_VERDICTS = {"LIVE": "refuted", "DOUBT": "unchecked"}


def write(name, text):
    """Writes the file, and the others that follow a line "--- name". Returns the verdicts due."""
    parts, due = re.split(r"^--- (\S+)\n", f"--- {name}\n{text}", flags=re.M)[1:], []
    for file, body in zip(parts[::2], parts[1::2], strict=True):
        lines = body.split("\n")
        for k, line in enumerate(lines):
            due += [(file, k + 1, _VERDICTS[w]) for w in _WORDS.findall(line) if w in _VERDICTS]
            lines[k] = _WORDS.sub("(AB)^T = A^T B^T", line)
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text("\n".join(lines), encoding="utf-8")
    return sorted(due)


def found(claims):
    return sorted((Path(c["file"]).as_posix(), c["line"], c["verdict"]) for c in claims)
