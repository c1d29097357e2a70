import os
import subprocess
import sys
from pathlib import Path

import pytest

from gaussderiv.project import store

SCRIPT = """
from gaussderiv import Notes, declare, gradient

x, A = declare("x: vector(n); A: matrix(n, n)")
notes = Notes("Mine")
slope = notes.show(gradient(x.T @ A @ x, x), label="slope")
notes.export("slope", [x, A], slope)
"""


def contents(folder="output"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def built(cli):
    Path("mine.py").write_text(SCRIPT)
    assert cli("build", "mine.py").status == 0
    return contents()


def test_the_committed_output_is_fresh(cli):
    assert cli("verify", "--out", Path(__file__).parents[2] / "output").status == 0


def test_output_is_the_same_under_any_hash_seed(tmp_path):
    def build(seed):
        folder = tmp_path / seed
        command = [sys.executable, "-m", "gaussderiv", "build", "--out", folder]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True, cwd=tmp_path)
        return {path.relative_to(folder): content for path, content in contents(folder).items()}

    assert build("1") == build("2")


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda: Path("mine.py").write_text(SCRIPT.replace("Mine", "Ours")), "mine.tex: stale"),
        (lambda: Path("output/numeric/mine.py").unlink(), "mine.py: missing"),
        (
            lambda: Path("mine.py").write_text(SCRIPT.replace('l="slope', 'l="other')),
            "mine-slope.tex: orphaned",
        ),
    ],
)
def test_verify_fails_and_a_build_mends_it(cli, built, spoil, problem):
    assert cli("verify", "mine.py").status == 0
    spoil()
    before, run = contents(), cli("verify", "mine.py")
    assert (run.status, contents()) == (1, before)
    assert problem in run.out
    assert [cli(command, "mine.py").status for command in ("build", "verify")] == [0, 0]


def test_verify_covers_the_variants_that_are_there(cli, built):
    cli("build", "mine.py", "--lang", "ja", "--html")
    assert cli("verify", "mine.py").status == 0
    with Path("output/notes/mine.ja.html").open("a") as page:
        page.write("edited")
    assert "mine.ja.html: stale" in cli("verify", "mine.py").out


def test_other_notes_are_orphans_only_when_no_name_is_given(cli, built):
    cli("build")
    assert cli("verify", "kalman_update").status == 0
    assert "mine.md: orphaned" in cli("verify").out


def test_a_file_that_we_did_not_generate_is_never_touched(cli, built):
    Path("output/notes/mine.md").write_text("my own work")
    Path("output/notes/fragments/mine-copy.tex").write_bytes(built[Path("output/notes/mine.tex")])
    before, run = contents(), cli("build", "mine.py")
    assert (run.status, contents()) == (2, before)
    assert "mine.md was not generated" in run.err
    Path("output/notes/mine.md").unlink()
    assert cli("build", "mine.py").status == 0
    assert Path("output/notes/fragments/mine-copy.tex").exists()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("x @ A", 2, "mine.py:8: cannot multiply x (n×1) by A (n×n)"),
        ("1 / 0", 2, "mine.py:8: ZeroDivisionError"),
        ("x +", 2, "mine.py:8: invalid syntax"),
        ("slope.state(2 * A @ x, 'oops')", 1, "mine.py:8: step 3 (stated) is refuted"),
        ("slope.apply('woodbury')", 3, "mine.py:8: the rule woodbury"),
        ("notes.export('f', [x], slope)", 2, "mine.py:8: f needs A"),
        ("raise KeyboardInterrupt", 130, "interrupted"),
    ],
)
def test_a_failed_build_says_why_and_leaves_the_output_whole(cli, built, line, status, message):
    Path("mine.py").write_text(SCRIPT.replace("Mine", "Changed") + line)
    run = cli("build", "mine.py")
    assert (run.status, contents()) == (status, built)
    assert message in run.err


def test_a_failure_while_files_are_swapped_is_rolled_back(cli, built, monkeypatch):
    calls, replace = [], os.replace

    def flaky(source, target):
        calls.append(target)
        if len(calls) == 3:
            raise OSError(28, "No space left on device")
        replace(source, target)

    Path("mine.py").write_text(SCRIPT.replace("Mine", "Changed"))
    monkeypatch.setattr(store.os, "replace", flaky)
    assert (cli("build", "mine.py").status, contents()) == (2, built)


def test_bad_places(cli, built, monkeypatch):
    assert "did you mean kalman_update" in cli("build", "kalman").err
    assert "cannot write to" in cli("build", "mine.py", "--out", "mine.py/inside").err
    monkeypatch.setenv("PATH", "")
    run = cli("build", "mine.py", "--pdf")
    assert run.status == 2
    assert "install TeX Live" in run.err


def test_an_entry_is_copied_out_but_never_over_a_file(cli):
    assert "gaussian_process" in cli("list").out
    assert [cli("copy", "gaussian_process", "gp.py").status for _ in range(2)] == [0, 2]
    assert "must end in .py" in cli("copy", "mixture", "mixture.model").err
    assert cli("build", "gp.py").status == 0
