"""What a build may replace. format-1.zip holds a script and its output, with no checksums."""

import codecs
import shutil
import subprocess
from pathlib import Path

import matplotlib.image
import pytest

ROOT = Path(__file__).parents[2]
TEXTS = ["notes/mine.tex", "notes/mine.md", "notes/fragments/mine-slope.tex", "numeric/mine.py"]


def snapshot(folder="output"):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def change(path, old, new):
    Path(path).write_bytes(Path(path).read_bytes().replace(old.encode(), new.encode()))


def append(path):
    with Path("output", path).open("ab") as stream:
        stream.write(b"mine\n" * 500)


@pytest.fixture
def old(cli):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"))
    return snapshot()


@pytest.fixture
def script(old):
    shutil.rmtree("output")
    return Path("mine.py").read_text()


@pytest.mark.parametrize(
    "path", [*TEXTS, "notes/mine.html", "notes/mine-plot.png", "notes/mine.pdf"]
)
def test_an_edited_file_stays_until_it_is_forced(cli, script, need, path):
    flags = ["--html"] + ["--pdf"] * bool(path.endswith("pdf") and need("pdflatex"))
    assert [cli("build", "mine.py", *flags).err for _ in range(2)] == ["", ""]
    append(path)
    before, run = snapshot(), cli("build", "mine.py", *flags)
    assert (run.status, snapshot()) == (2, before)
    assert f"{Path('output', path)} has been edited" in run.err
    assert "--force" in run.err
    assert cli("build", "mine.py", "--force", *flags).status == 0
    assert b"mine\nmine\n" not in snapshot()[path]
    assert cli("verify", "mine.py").status == 0


@pytest.mark.parametrize("path", ["notes/fragments/mine-slope.tex", "notes/mine-plot.png"])
def test_an_edited_obsolete_file_stays_until_it_is_forced(cli, script, path):
    cli("build", "mine.py")
    append(path)
    change("mine.py", 'label="slope"', 'label="other"')
    change("mine.py", '"plot"', '"other"')
    assert (cli("build", "mine.py").status, path in snapshot()) == (2, True)
    assert (cli("build", "mine.py", "--force").status, path in snapshot()) == (0, False)


def test_verify_tells_an_edit_and_force_spares_a_foreign_file(cli, script):
    cli("build", "mine.py")
    append("notes/mine.md")
    assert "mine.md: stale, and edited" in cli("verify", "mine.py").out
    Path("output/notes/mine.md").write_text("my own work")
    assert cli("build", "mine.py", "--force").status == 2
    assert snapshot()["notes/mine.md"] == b"my own work"


def test_line_endings_and_a_byte_order_mark_are_no_edit(cli, script):
    cli("build", "mine.py", "--html")
    for path in (Path("output", name) for name in [*TEXTS, "notes/mine.html"]):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("verify", "mine.py").status == 0
    change("mine.py", "Mine", "Ours")
    run = cli("build", "mine.py")
    assert (run.status, run.err) == (0, "")


def test_a_marked_figure_is_a_valid_picture_under_any_name(cli, script):
    Path("café.py").write_text(script)
    assert [cli("build", "café.py").status for _ in range(2)] == [0, 0]
    assert matplotlib.image.imread("output/notes/café-plot.png").shape[:2] == (680, 920)


def with_current_wording(cli):
    """The old mark, above today's text."""
    cli("build", "mine.py", "--out", "fresh")
    old, new = (Path(folder, "notes/fragments/mine-slope.tex") for folder in ("output", "fresh"))
    lines = [path.read_bytes().splitlines(keepends=True) for path in (old, new)]
    old.write_bytes(b"".join([lines[0][0], *lines[1][1:]]))


def test_a_file_of_format_1_is_stale_only_if_its_text_is(cli, old):
    assert "mine-slope.tex: stale\n" in cli("verify", "mine.py").out
    with_current_wording(cli)
    assert "mine-slope.tex" not in cli("verify", "mine.py").out
    append("notes/fragments/mine-slope.tex")
    assert "mine-slope.tex: stale\n" in cli("verify", "mine.py").out


def test_format_1_rebuilds_and_loses_nothing(cli, old):
    append("notes/mine.md")
    with_current_wording(cli)
    change("mine.py", '"plot"', '"other"')
    before, run = snapshot(), cli("build", "mine.py")
    kept = snapshot("output/previous-1")
    assert (run.status, "previous-1" in run.err) == (0, True)
    assert {"notes/mine.md", "notes/mine-plot.png"} <= kept.keys()
    assert kept.items() <= before.items()
    assert "notes/fragments/mine-slope.tex" not in kept
    assert (cli("verify", "mine.py").status, cli("build", "mine.py").err) == (0, "")
    Path("output/notes/mine.md").write_bytes(old["notes/mine.md"] + b"again")
    assert "previous-2" in cli("build", "mine.py").err
    assert snapshot("output/previous-1") == kept


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("s", "g", "p"), ("s-g", "h", "p")),
        (("s-g", "h", "p"), ("s", "g", "p")),
        (("s", "G", "p"), ("s-g", "h", "p")),
        (("s", "g", "a-b"), ("s-a", "g", "b")),
        (("s", "g", "p"), ("S", "h", "q")),
    ],
)
def test_two_notes_never_share_a_file(cli, script, first, second):
    scripts = []
    for folder, (name, label, figure) in {"a": first, "b": second}.items():
        Path(folder).mkdir()
        scripts.append(Path(folder, f"{name}.py"))
        scripts[-1].write_text(script.replace('l="slope', f'l="{label}').replace("plot", figure))
    for command in ("build", "verify"):
        assert "would write the same file" in cli(command, *scripts).err
    assert not Path("output").exists()
    assert cli("build", scripts[0]).status == 0
    before, run = snapshot(), cli("build", scripts[1], "--force")
    assert (run.status, snapshot()) == (2, before)


def test_a_name_that_one_note_gives_up_can_go_to_another(cli, script):
    cli("build", "mine.py")
    change("mine.py", 'label="slope"', 'label="Other"')
    Path("mine-slope.py").write_text(script)
    assert [cli(do, "mine-slope.py", "mine.py").status for do in ("build", "verify")] == [0, 0]


@pytest.mark.parametrize("name", ["formula_sheet.py", "Formula Sheet.py"])
def test_the_name_of_the_sheet_is_taken(cli, script, name):
    Path(name).write_text(script)
    assert "same files as the formula sheet" in cli("build", name).err


def test_the_repository_holds_no_symbolic_link(need):
    need("a git checkout", ROOT / ".git")
    index = subprocess.check_output([need("git"), "ls-files", "--stage"], cwd=ROOT, text=True)
    assert [line for line in index.splitlines() if line.startswith("120000")] == []
