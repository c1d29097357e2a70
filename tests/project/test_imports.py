import os
import py_compile
import sys
from pathlib import Path

import pytest

SCRIPT = """
from gaussderiv import Notes
%s
notes = Notes(TITLE)

@notes.figure("plot", "A plot.")
def draw(axes, functions):
    import late
    from pathlib import Path
    %s
    Path(__file__).with_suffix(".drawn").write_text(late.TITLE + " " + TITLE)
"""
LAYOUTS = {
    "module": ("from model import TITLE", {"model.py": "TITLE = '%s'"}),
    "package": (
        "from model import TITLE",
        {"model/__init__.py": "from .inner import TITLE", "model/inner.py": "TITLE = '%s'"},
    ),
    "namespace": ("from model.inner import TITLE", {"model/inner.py": "TITLE = '%s'"}),
    "indirect": (
        "from helper import TITLE",
        {"helper.py": "from model import TITLE", "model.py": "TITLE = '%s'"},
    ),
    "own path": (
        "import os, sys; sys.path.append(os.path.dirname(__file__) + '/lib')\n"
        "from model import TITLE",
        {"lib/model.py": "TITLE = '%s'"},
    ),
}


def chapter(name, title, layout="module"):
    line, modules = LAYOUTS[layout]
    files = {**modules, "late.py": "TITLE = '%s'"}
    for path, text in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_text(text.replace("%s", title))
    Path(name, f"{name}.py").write_text(SCRIPT % (line, line.splitlines()[-1]))
    return f"{name}/{name}.py"


def titles(name):
    heading = Path(f"output/notes/{name}.md").read_text().splitlines()[1]
    return {heading.removeprefix("# "), *Path(name, f"{name}.drawn").read_text().split()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_script_gets_its_own_modules(cli, layout):
    scripts, path = [chapter("one", "First", layout), chapter("two", "Second", layout)], sys.path[:]
    assert cli("build", *scripts).status == 0
    assert (titles("one"), titles("two")) == ({"First"}, {"Second"})
    assert cli("verify", *reversed(scripts)).status == 0
    assert ("model" in sys.modules, sys.path) == (False, path)


def test_a_second_build_sees_an_edit_that_bytecode_hides(cli):
    script = chapter("one", "Before")
    cli("build", script)
    py_compile.compile("one/model.py")
    stamp = os.stat("one/model.py").st_mtime_ns
    chapter("one", "Behind")
    os.utime("one/model.py", ns=(stamp, stamp))
    assert cli("verify", script).status == 1
    assert (cli("build", script).status, titles("one")) == (0, {"Behind"})


def test_a_module_of_the_calling_program_is_neither_used_nor_lost(cli, monkeypatch):
    chapter("host", "Host")
    monkeypatch.syspath_prepend("host")
    theirs = __import__("model")
    status = cli("build", chapter("one", "First")).status
    assert (status, titles("one"), sys.modules.pop("model")) == (0, {"First"}, theirs)


def test_a_figure_sees_the_modules_as_its_script_left_them(cli):
    script = Path(chapter("one", "First"))
    script.write_text(script.read_text() + "import late; late.TITLE = 'Set'")
    assert (cli("build", script).status, titles("one")) == (0, {"First", "Set"})


def test_a_script_does_not_get_a_module_that_only_another_has(cli):
    scripts = [chapter("one", "First"), chapter("two", "Second")]
    Path("two/model.py").unlink()
    assert "two.py:3: ModuleNotFoundError" in cli("build", *scripts).err
