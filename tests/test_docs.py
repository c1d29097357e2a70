"""Runs the manual's examples, page by page and in order."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import gaussderiv as gd

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def fences(page):
    return [t for t in MarkdownIt().parse(page.read_text(encoding="utf-8")) if t.type == "fence"]


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if {"python", "console", "toml"} & {f.info for f in fences(p)}],
    ids=lambda p: p.name,
)
def test_the_examples_run(cli, page, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "output", raising=False)
    for fence in fences(page):
        if named := re.match(r"[#%] (\w+\.(py|tex))\n", fence.content):
            Path(named[1]).write_text(fence.content, encoding="utf-8")
        elif fence.info == "python":
            Path("example.py").write_text(fence.content, encoding="utf-8")
            for name, value in runpy.run_path("example.py").items():
                if name.startswith("test_"):
                    value()
        elif fence.info == "toml":
            Path("example.toml").write_text(fence.content, encoding="utf-8")
            assert cli("build", "kalman_update", "--config", "example.toml").status == 0
        elif fence.info == "console":
            for command, shown in re.findall(
                r"^\$ gaussderiv (.*)\n((?:[^$].*\n|\n)*)", fence.content, re.M
            ):
                out = cli(*shlex.split(command)).out
                assert all(line in out for line in shown.splitlines()), out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!http)([^)#\s]+)[^)\s]*\)", re.sub(r"`[^`]*`", "", page.read_text(encoding="utf-8"))
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_model_is_the_one_in_its_picture():
    (shown,) = [fence.content for fence in fences(ROOT / "README.md") if fence.info == "text"]
    assert shown.partition("\n")[2] in (ROOT / "derivations/mixture.py").read_text(encoding="utf-8")


def test_the_version_is_the_installed_one(cli):
    assert gd.__version__ in cli("--version").out
