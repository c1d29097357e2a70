"""Gives each script its own imports, as if it ran in a process of its own."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Collection, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from gaussderiv.failures import is_script


class _WithoutBytecode(SourceFileLoader):
    """A .pyc misses an edit that keeps the file's size, made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _is_authors(spec: ModuleSpec | None) -> bool:
    if spec is None or spec.origin:
        return spec is not None and is_script(str(spec.origin))
    return any(is_script(f"{part}/__init__.py") for part in spec.submodule_search_locations or ())


def _take_out(packages: Collection[str]) -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}


class Imports:
    """The author's modules that one script has imported. Libraries are shared."""

    def __init__(self, script: Path) -> None:
        folder = script.parent.absolute()
        self.path, self.cwd = [str(folder), *sys.path], Path.cwd()
        self.modules: dict[str, ModuleType] = {}
        self.packages = {
            file.stem
            for file in folder.iterdir()
            if _is_authors(getattr(sys.modules.get(file.stem), "__spec__", None))
        }

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None and name.partition(".")[0] not in self.packages:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or not _is_authors(spec):
            return None
        self.packages.add(name.partition(".")[0])
        spec.loader = _WithoutBytecode(name, spec.origin) if spec.origin else None
        return spec

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        hidden, path = _take_out(self.packages), sys.path[:]
        sys.modules.update(self.modules)
        sys.path[:] = self.path
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        importlib.invalidate_caches()
        with contextlib.chdir(self.cwd):
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self.modules, self.cwd = _take_out(self.packages), Path.cwd()
                self.path, sys.path[:] = sys.path[:], path
                sys.modules.update(hidden)
