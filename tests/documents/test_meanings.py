import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

FILES = [Path(__file__).parents[1] / "cases" / name for name in ("documents.txt", "undeclared.txt")]
FILES.append(Path(__file__).with_name("inferred.txt"))
PARTS = [
    part
    for file in FILES
    for part in re.split(r"^=== (\S+)\n", file.read_text(encoding="utf-8"), flags=re.M)[1:]
]
CASES = dict(zip(PARTS[::2], PARTS[1::2], strict=True))
ALLOWED = {
    "holds": [{"holds"}],
    "refuted": [{"refuted"}],
    "true": [{"holds"}, {"unchecked"}],
    "unchecked": [{"unchecked"}],
    "none": [set()],
    "false": [{"refuted"}, {"unchecked"}],
    "": [set(), {"holds"}, {"unchecked"}, {"holds", "unchecked"}],
}


@pytest.mark.parametrize("name", CASES)
def test_each_line_gets_its_verdict(cli, name):
    lines = [line.partition(" <<") for line in CASES[name].splitlines()]
    Path(name).write_text("\n".join(text for text, _, _ in lines), encoding="utf-8")
    found = defaultdict(set)
    for claim in json.loads(cli("check", name, "--json").out)["claims"]:
        found[claim["line"]].add(claim["verdict"])
    wrong = [(k, found[k]) for k, line in enumerate(lines, 1) if found[k] not in ALLOWED[line[2]]]
    assert not wrong


def test_a_long_chain_of_definitions_is_refused_at_its_place(cli):
    lines = [rf"\[ v_{{{k + 1}}} = A v_{{{k}}} + v_0 \]" for k in range(400)]
    Path("long.tex").write_text("\n".join(lines))
    run = cli("check", "long.tex", "--let", "v_0: vector(n); A: matrix(n, n)")
    assert run.status == 2
    assert re.search(r"long.tex:\d+:\d+: the formula's depth", run.err)
