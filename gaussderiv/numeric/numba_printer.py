"""Prints a function for Numba: loops, NumPy's function for what they leave, and two ways in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gaussderiv.numeric import numpy_printer
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric import python_writer as py
from gaussderiv.numeric.functions import Program
from gaussderiv.numeric.loops import Unsupported, Variant, loops_for, row_arguments
from gaussderiv.numeric.python_writer import called, listed, tupled

_DOCS: dict[Variant, str] = {
    "one": "One problem.",
    "rows": "Many rows that share their matrices.",
    "stack": "Many problems, side by side.",
}


def _private(name: str, parameters: Sequence[str], doc: str, body: Sequence[str]) -> dict[str, Any]:
    return {"name": name, "parameters": parameters, "returns": "Any", "doc": [doc], "body": body}


def _ranks(program: Program) -> list[int | str]:
    signature = program.signature
    ranks = [
        "size" if n in signature.numbers else signature.known[n].rank for n in signature.inputs
    ]
    return [*ranks, *["rows"] * len(signature.blocks)]


def _sources(program: Program) -> list[list[int]]:
    """For each result, the places of the arguments whose batch axes it has."""
    signature = program.signature
    arrays = {
        k: signature.known[n] for k, n in enumerate(signature.inputs) if n in signature.arrays
    }
    found = []
    for position, result in enumerate(program.schedule.main.results):
        used = ops.reachable([result])
        is_spread = not position or any(isinstance(op, ops.MapRows | ops.Scan) for op in used)
        found.append([k for k, array in arrays.items() if is_spread or array in used])
    return found


def _quick_path(program: Program, loops: str) -> list[str]:
    """For one problem in plain arrays, with as little Python as possible."""
    ranked = [*zip(program.signature.parameters, _ranks(program), strict=True)]
    arrays = [(name, rank) for name, rank in ranked if isinstance(rank, int) and rank]
    tests = [" is ".join([*[f"_type({name})" for name, _ in arrays], "np.ndarray"])] * bool(arrays)
    tests += [f"{name}.ndim == {rank}" for name, rank in arrays]
    plain = {0: "_is({}, float)", "size": "_type({}) is int", "rows": "{} is None"}
    tests += [plain[rank].format(name) for name, rank in ranked if rank in plain]
    arguments = ["_DEFAULT_ROWS" if rank == "rows" else name for name, rank in ranked]
    results = program.schedule.main.results
    parts = [
        f"_found[{k}]" if r.rank else f"np.float64(_found[{k}])" for k, r in enumerate(results)
    ]
    is_ready = results[1:] and all(result.rank for result in results)
    return [
        "if (",
        *[f"    {'and ' * bool(k)}{test}" for k, test in enumerate(tests or ["True"])],
        "):",
        "    try:",
        f"        if _found := {called(f'{loops}.one', *arguments)}:",
        f"            return {'_found' if is_ready else ', '.join(parts)}",
        f"        return {called(f'{loops}.in_numpy', *program.signature.parameters)}",
        "    except TypeError:  # not float64",
        "        pass",
        f"return {called(loops, *program.signature.parameters)}",
    ]


def _in_njit(program: Program, loops: str | None, in_numpy: str) -> dict[str, Any]:
    """What a user's compiled function calls."""
    name, signature, ranks = program.function.name, program.signature, _ranks(program)
    parameters = [f"{p}=None" if p in signature.blocks else p for p in signature.parameters]
    results = program.schedule.main.results
    names = [f"_result_{k}" for k in range(len(results))]
    forms = {
        0: "np.float64({})",
        "size": "{}",
        "rows": "_DEFAULT_ROWS if {0} is None else np.asarray({0})",
    }
    arguments = [
        forms.get(rank, "np.asarray({}, np.float64)").format(parameter)
        for parameter, rank in zip(signature.parameters, ranks, strict=True)
    ]
    kinds = [
        f"float64{listed([*':' * (r.rank - 1), '::1'])}" if r.rank else "float64" for r in results
    ]
    typed = ", ".join(f'{result}="{kind}"' for result, kind in zip(names, kinds, strict=True))
    laid_out = [
        f'np.array({n}, order="C")' if r.rank else f"float({n})"
        for n, r in zip(names, results, strict=True)
    ]
    quick = [
        f"    _found = {called('_one', *arguments)}",
        "    if _found is not None:",
        f"        {tupled(names)} = _found",
        f"        return {', '.join(names)}",
    ]
    body = [
        f"_require_one({name!r}, {listed(signature.parameters)}, {ranks})",
        *[f'_one = {loops}.compiled("one")'] * bool(loops),
        "",
        f"def _call({', '.join(parameters)}):",
        *quick * bool(loops),
        f"    with numba.objmode({typed}):",
        f"        {', '.join(names)} = {called(in_numpy, *signature.parameters)}",
        f"        {', '.join(names)} = {', '.join(laid_out)}",
        f"    return {', '.join(names)}",
        "",
        "return _call",
    ]
    return _private(f"_{name}_in_njit", parameters, "For a call from compiled code.", body)


def definitions(program: Program) -> list[dict[str, Any]]:
    name, signature = program.function.name, program.signature
    (in_numpy,) = numpy_printer.definitions(program)
    rows = [
        k for k, n in enumerate(signature.inputs) if signature.known[n] in row_arguments(program)
    ]
    wanted = [v for v in _DOCS if {"one": True, "rows": rows, "stack": signature.arrays}[v]]
    register = f"overload({name})(_{name}_in_njit)"
    try:
        variants = [
            _private(f"_{name}_{v}", signature.parameters, _DOCS[v], loops_for(program, v))
            for v in wanted
        ]
    except Unsupported:
        return [in_numpy, _in_njit(program, None, name) | {"closing": [register]}]
    loops, general = f"_{name}_loops", f"_{name}_in_numpy"
    chosen = [f"{variant}=_{name}_{variant}" for variant in wanted]
    table = called("_Loops", _ranks(program), rows, _sources(program), general, *chosen)
    return [
        py.definition(program, _quick_path(program, loops)),
        in_numpy
        | {"name": general, "doc": ["For large matrices, and input that needs a closer look."]},
        *variants,
        _in_njit(program, loops, general) | {"closing": [f"{loops} = {table}", register]},
    ]
