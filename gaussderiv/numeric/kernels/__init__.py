"""The helpers of generated modules. Each module gets a copy of the source of those it uses."""

from __future__ import annotations

import ast
import functools
import keyword
from dataclasses import dataclass
from importlib import resources

_KERNEL_FILES = (
    "arguments", "products", "triangular", "general", "ranges", "distances", "rows", "selections",
    "spectra",
)  # fmt: skip
_IMPORTS = {
    "math": ("math", None),
    "Callable": ("collections.abc", "Callable"),
    "Sequence": ("collections.abc", "Sequence"),
    "NamedTuple": ("typing", "NamedTuple"),
    "np": ("numpy as np", None),
    "ArrayLike": ("numpy.typing", "ArrayLike"),
    "NDArray": ("numpy.typing", "NDArray"),
    "linalg": ("scipy", "linalg"),
    "special": ("scipy", "special"),
    "blas": ("scipy.linalg", "blas"),
    "issymmetric": ("scipy.linalg", "issymmetric"),
    "lapack": ("scipy.linalg", "lapack"),
    "cdist": ("scipy.spatial.distance", "cdist"),
}


@dataclass(frozen=True)
class Kernel:
    source: str
    uses: frozenset[str]
    is_constant: bool


def _names_in(tree: ast.AST) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


@functools.cache
def kernels() -> dict[str, Kernel]:
    found = {}
    for file in _KERNEL_FILES:
        text = resources.files(__package__).joinpath(f"{file}.py").read_text("utf-8")
        lines = text.splitlines()
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                found[name] = Kernel(source, _names_in(node), isinstance(node, ast.Assign))
    return found


def is_reserved(name: str) -> bool:
    """Whether a generated function needs the name for something else."""
    return (
        keyword.iskeyword(name)
        or name in _IMPORTS
        or name in kernels()
        or name in ("batch", "len", "range", "slice", "sum", "int", "tuple", "float", "zip")
    )


def support_for(code: str) -> tuple[list[list[str]], list[Kernel]]:
    """The groups of import lines, and the kernels, that the code needs."""
    needed = list(_names_in(ast.parse(code)))
    for name in needed:
        needed += kernels()[name].uses.difference(needed) if name in kernels() else ()
    modules: dict[str, list[str]] = {}
    for name, (module, member) in _IMPORTS.items():
        if name in needed:
            modules.setdefault(module, []).extend([member] if member else [])
    groups: dict[bool, list[str]] = {}
    for module, members in modules.items():
        line = f"from {module} import {', '.join(members)}" if members else f"import {module}"
        groups.setdefault(module.startswith(("numpy", "scipy")), []).append(line)
    return list(groups.values()), [kernel for name, kernel in kernels().items() if name in needed]
