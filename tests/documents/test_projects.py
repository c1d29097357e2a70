"""Documents of several files, the pre-commit hook, and the log on GitHub."""

import json
import re
from pathlib import Path

import pytest
from marked import LET, write

ROOT = Path(__file__).parents[2]
MAIN = r"""\documentclass{book} \newcommand\T{^\top}
% gaussderiv: A, B: matrix(n, n)
\begin{document} \[ AB = BA \] CHAPTERS \end{document}
"""
SLIP = r"\[ (AB)\T = A\T B\T \]" + "\n"
SUBFILE = rf"\documentclass[../main]{{subfiles}}\begin{{document}}{SLIP}\end{{document}}"


def verdicts(cli, *names):
    claims = json.loads(cli("check", *names, "--json").out)["claims"]
    return [(Path(claim["file"]).as_posix(), claim["verdict"]) for claim in claims]


def test_each_chapter_is_read_once_and_in_its_context(cli):
    write("paper/main.tex", MAIN.replace("CHAPTERS", r"\input{a} \include{z}"))
    write("paper/a.tex", rf"{SLIP} \input{{b}}")
    for name in "bz":
        write(f"paper/{name}.tex", SLIP)
    write("paper/old.tex", SLIP)
    assert verdicts(cli, *sorted(Path("paper").glob("*.tex"))) == [
        *((f"paper/{name}.tex", "refuted") for name in ("main", "a", "b", "z")),
        ("paper/old.tex", "unchecked"),
    ]
    assert verdicts(cli, "paper/a.tex") == [("paper/a.tex", "refuted"), ("paper/b.tex", "refuted")]


@pytest.mark.parametrize(
    ("root", "chapters", "chapter"),
    [
        ("main.tex", r"\input{ch/one}", SLIP),
        ("thesis.tex", r"\includeonly{other} \include{ch/one}", SLIP),
        ("far/main.tex", r"\input{../ch/one}", "% !TEX root = ../far/main.tex\n" + SLIP),
        ("main.tex", "", "% !TeX root = ../main.tex\n" + SLIP),
        ("main.tex", r"\subfile{ch/one}", SUBFILE),
        ("main.tex", "", SUBFILE),
    ],
)
def test_the_hook_catches_a_slip_in_a_chapter_alone(cli, monkeypatch, root, chapters, chapter):
    write(root, MAIN.replace("CHAPTERS", chapters))
    write("ch/one.tex", chapter)
    Path("broken.tex").write_bytes(b"\\documentclass{book} \xff")
    assert cli("check", "--allow-unchecked", "ch/one.tex").status == 1
    assert verdicts(cli, "ch/one.tex") == [("ch/one.tex", "refuted")]
    monkeypatch.chdir("ch")
    assert verdicts(cli, "one.tex") == [("one.tex", "refuted")]


def test_a_chapter_that_two_documents_share_is_reported_once(cli):
    for name in ("long.tex", "short.tex"):
        write(name, MAIN.replace("CHAPTERS", r"\input{one}"))
    write("one.tex", SLIP)
    files = [file for file, _ in verdicts(cli, "long.tex", "one.tex", "short.tex")]
    assert files == ["long.tex", "one.tex", "short.tex"]


def test_files_that_input_each_other_are_refused(cli):
    write("a.tex", "\\input{b}\n--- b.tex\n\\input{a}")
    assert "inputs itself" in cli("check", "a.tex", "b.tex").err


def test_the_hook_takes_each_format():
    pattern = re.search(r"files: (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1]
    names = ["a.tex", "a.md", "a.Rmd", "a.qmd", "a.Rnw", "a.rst", "a.ipynb", "a.py"]
    assert [name for name in names if not re.search(pattern, name)] == ["a.py"]


def test_on_github_every_finding_is_in_the_log_and_none_is_a_command(cli):
    write("a.tex", "\\[LIVE\\]\n" * 11 + r"\input{##[error]x ::error::y}")
    lines = cli("check", "a.tex", "--let", LET, "--github").out.splitlines()
    annotations, log = lines[:12], "\n".join(lines[12:])
    assert all(line.startswith(("::error file=", "::warning file=")) for line in annotations)
    assert len(re.findall(r"^a\.tex:\d+:\d+: ", log, re.M)) == 12
    assert "::" not in log
    assert "##[" not in log
