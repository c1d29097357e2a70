"""The helpers of generated modules. Each module gets a copy of the source of those it uses.

The files of this folder are NumPy's. Some of their kernels use only what all array libraries have,
so PyTorch and JAX take those too, under their own library's name, and the rest from `traced`.
"""

from __future__ import annotations

import ast
import functools
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import resources

_NUMPY = (
    "arguments", "products", "triangular", "general", "low_rank", "ranges", "distances", "rows",
    "recurrences", "selections", "spectra", "models", "fitting", "climbing",
)  # fmt: skip
_TRACED = ("traced/arguments", "traced/algebra", "traced/ranges", "traced/roots", "traced/repeats")
_PORTABLE = """
    Shape _min _fitted _square _finite _whole _inside _symmetrized _kron _vec _unvec _kron_times
    _assemble _three_product _other_sums _reciprocals _divide_or_zero _one_for_zero _each _matched
    _triangle_size _by_step _decomposable _if_distinct _pinv _exprel _leading_signs _eigh _svd
    _separated _eigenvalues _eigen_logm _eigen_powm _eigen_frechet _eigen_sylvester _p_norm
    _DENSE_SIZE _LowRank _low_rank _whiten_rest _whiten_low_rank _low_rank_logdet
    _head_columns _low_rank_inverse _inverse_diagonal _fraction _probabilities _count _binary
    _labels _single _complete _with_gaps _variances _possible _joined _updated _of_its_kind
    _has_settled _determined _low_rank_around
""".split()  # noqa: SIM905
_LIBRARY = {"numpy": "np", "numba": "np", "torch": "torch", "jax": "jnp"}
_STANDARD = {
    "math": ("math", None),
    "os": ("os", None),
    "sys": ("sys", None),
    "warnings": ("warnings", None),
    "Callable": ("collections.abc", "Callable"),
    "Sequence": ("collections.abc", "Sequence"),
    "ThreadPoolExecutor": ("concurrent.futures", "ThreadPoolExecutor"),
    "_suppress": ("contextlib", "suppress as _suppress"),
    "_cache": ("functools", "cache as _cache"),
    "Integral": ("numbers", "Integral"),
    "Real": ("numbers", "Real"),
    "Any": ("typing", "Any"),
    "NamedTuple": ("typing", "NamedTuple"),
}
_SCIPY = {
    "numba": ("numba", None),
    "np": ("numpy as np", None),
    "overload": ("numba.extending", "overload"),
    "ArrayLike": ("numpy.typing", "ArrayLike"),
    "NDArray": ("numpy.typing", "NDArray"),
    "linalg": ("scipy", "linalg"),
    "special": ("scipy", "special"),
    "blas": ("scipy.linalg", "blas"),
    "issymmetric": ("scipy.linalg", "issymmetric"),
    "lapack": ("scipy.linalg", "lapack"),
    "cdist": ("scipy.spatial.distance", "cdist"),
}
_LLVM = {
    "_ir": ("llvmlite", "ir as _ir"),
    "_extending": ("numba", "extending as _extending"),
    "_cgutils": ("numba.core", "cgutils as _cgutils"),
}
_IMPORTS = {
    "numpy": _SCIPY,
    "numba": _SCIPY | _LLVM,
    "torch": {"np": _SCIPY["np"], "torch": ("torch", None), "special": ("torch", "special")},
    "jax": {
        "jax": ("jax", None),
        "jnp": ("jax.numpy as jnp", None),
        "np": _SCIPY["np"],
        "linalg": ("jax.scipy", "linalg"),
        "special": ("jax.scipy", "special"),
    },
}
_BUILT_IN = ("batch", "len", "range", "slice", "sum", "int", "tuple", "float", "zip")


@dataclass(frozen=True)
class Kernel:
    source: str
    uses: frozenset[str]
    is_constant: bool


def _names_in(tree: ast.AST) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


def _read(*files: str) -> Iterator[tuple[str, Kernel]]:
    for file in files:
        text = resources.files(__package__).joinpath(f"{file}.py").read_text("utf-8")
        lines = text.splitlines()
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                start = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
                source = "\n".join(lines[start - 1 : node.end_lineno])
                source = re.sub(r"  # type: ignore.*", "", source)
                yield name, Kernel(source, _names_in(node), isinstance(node, ast.Assign))


def _renamed(kernel: Kernel, old: str, new: str) -> Kernel:
    uses = frozenset(new if name == old else name for name in kernel.uses)
    return replace(kernel, source=re.sub(rf"\b{old}\.", f"{new}.", kernel.source), uses=uses)


@functools.cache
def kernels(target: str = "numpy") -> dict[str, Kernel]:
    if target == "numpy":
        return dict(_read(*_NUMPY))
    if target == "numba":
        return kernels() | dict(_read("compiled", "vectors"))
    library = _LIBRARY[target]
    return (
        dict(_read(f"traced/for_{target}"))
        | {"_is_masked": kernels()["_is_masked"], **dict(_read("fitting", "climbing"))}
        | {name: _renamed(k, "np", library) for name, k in kernels().items() if name in _PORTABLE}
        | {name: _renamed(kernel, "xp", library) for name, kernel in _read(*_TRACED)}
    )


def is_reserved(name: str) -> bool:
    """Whether a generated function needs the name for something else, on any target."""
    imports = (_STANDARD, *_IMPORTS.values())
    is_taken = name in _BUILT_IN or name in kernels() or any(name in table for table in imports)
    return is_taken or keyword.iskeyword(name)


def _import_lines(table: dict[str, tuple[str, str | None]], needed: list[str]) -> list[str]:
    whole = [module for name, (module, member) in table.items() if name in needed and not member]
    members: dict[str, list[str]] = {}
    for name, (module, member) in table.items():
        if name in needed and member:
            members.setdefault(module, []).append(member)
    froms = [f"from {module} import {', '.join(names)}" for module, names in members.items()]
    return [f"import {module}" for module in whole] + froms


def support_for(code: str, target: str) -> tuple[list[list[str]], list[Kernel]]:
    """The groups of import lines, and the kernels, that the code needs."""
    needed, known = list(_names_in(ast.parse(code))), kernels(target)
    for name in needed:
        needed += known[name].uses.difference(needed) if name in known else ()
    groups = [_import_lines(table, needed) for table in (_STANDARD, _IMPORTS[target])]
    return [*filter(None, groups)], [kernel for name, kernel in known.items() if name in needed]
