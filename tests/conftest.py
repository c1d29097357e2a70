import importlib
import io
import os
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from gaussderiv.cli import main
from gaussderiv.project.scripts import catalogue

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "output" / "numeric"))


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = main([str(argument) for argument in arguments])
        return Run(status, out.getvalue(), err.getvalue())

    return run


@pytest.fixture
def need():
    """Skips a test whose program is missing, except where all must be there."""

    def program(name, path=None):
        found = shutil.which(name) if path is None else path.exists() and path
        if not found:
            (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(f"needs {name}")
        return found

    return program


@pytest.fixture(params=list(catalogue()))
def entry(request):
    """Each bundled script, as a module."""
    return importlib.import_module(f"gaussderiv.derivations.{request.param}")


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
