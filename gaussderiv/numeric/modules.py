"""Generated modules. The callables in memory and the file come from the same source."""

from __future__ import annotations

import itertools
import linecache
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from gaussderiv import expressions as ex
from gaussderiv.checker import Sample, samples
from gaussderiv.checker.trials import LARGE
from gaussderiv.errors import InputError, Refuted
from gaussderiv.expressions import Expr
from gaussderiv.numeric.functions import LINE_LENGTH, Function, Written, escaped, write_function
from gaussderiv.numeric.library import support_for
from gaussderiv.numeric.signature import axes_of
from gaussderiv.templating import render

_SAMPLES = 4
_TOLERANCE = 1e-7


def _source(functions: Sequence[Written], title: str, header: str) -> str:
    definitions = render("functions.py.j2", functions=functions, line_length=LINE_LENGTH)
    imports, kernels = support_for(definitions)
    return render(
        "module.py.j2",
        header=header,
        title=escaped(textwrap.wrap(title, 88) or ["Generated functions."]),
        imports=imports,
        constants=[kernel.source for kernel in kernels if kernel.is_constant],
        definitions=definitions.strip(),
        kernels=[kernel.source for kernel in kernels if not kernel.is_constant],
    )


def load(source: str) -> ModuleType:
    """Runs generated source. Tracebacks and inspect.getsource show its lines."""
    filename = f"<gaussderiv {hash(source):x}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    module = ModuleType("generated")
    exec(compile(source, filename, "exec"), module.__dict__)
    return module


def agrees(found: Any, expected: Any, tolerance: float) -> bool:
    """Relative to the largest entry, with room for rounding where the true value is 0."""
    found, expected = np.asarray(found, dtype=float), np.asarray(expected)
    scale = np.abs(expected).max()
    return found.shape == expected.shape and bool(
        np.abs(found - expected).max() <= tolerance * (scale if scale > 1e-30 else 1)
    )


def _cross_check(function: Function, written: Written, compiled: Callable[..., Any]) -> None:
    """A wrong function fails nearly everywhere; a right one can lose digits at a rare point."""
    signature = written.signature
    parts = [
        ex.part(labels, k, whole)
        for whole, labels in signature.splits.items()
        for k in range(len(labels))
    ]

    def passes(sample: Sample) -> bool:
        count = len(signature.inputs)
        values = [
            v - 1 if isinstance(n, ex.Index) else v
            for n, v in zip(signature.inputs, sample.inputs, strict=False)
        ]
        values = [
            np.reshape(v, -1) if n.is_row else v
            for n, v in zip(signature.inputs, values, strict=True)
        ]
        sizes = iter(sample.inputs[count:])
        for labels in signature.splits.values():
            ends = list(itertools.accumulate(int(next(sizes)) for _ in labels))
            values += [list(range(*pair)) for pair in itertools.pairwise(ends)]
        try:
            with np.errstate(all="ignore"):
                found = compiled(*values)
        except ValueError:
            return False
        pairs = zip(
            found if function.outputs[1:] else [found],
            sample.outputs,
            function.outputs,
            strict=True,
        )
        return all(agrees(a, np.reshape(b, -1) if o.is_row else b, _TOLERANCE) for a, b, o in pairs)

    outcomes = []
    for sample in samples([*signature.inputs, *parts], function.outputs, 3 * _SAMPLES):
        outcomes.append(passes(sample))
        if outcomes.count(True) >= max(_SAMPLES - 1, len(outcomes) / 2):
            return
    if 2 * outcomes.count(True) < len(outcomes):
        raise Refuted(f"the code for {function.name} does not agree with its formula in float64")


def _with_small_sizes(function: Function) -> Function:
    """The same function with names for its large numeric sizes, which the checker can draw."""
    sizes = {s for node in ex.nodes(*function.inputs, *function.outputs) for s in axes_of(node)}
    names: dict[Expr, Expr] = {
        s: ex.Size(f"size_{s}") for s in sizes if isinstance(s, ex.Num) and s.value > LARGE
    }
    if not names:
        return function
    try:
        inputs, outputs = (
            tuple(ex.substitute(e, names) for e in side)
            for side in (function.inputs, function.outputs)
        )
    except InputError:
        return function
    return replace(function, inputs=inputs, outputs=outputs)


def generate(functions: Sequence[Function], title: str = "", header: str = "") -> str:
    """The source of a standalone module, after each function has been held against the checker."""
    written = [write_function(function) for function in functions]
    source = _source(written, title, header)
    small = [_with_small_sizes(function) for function in functions]
    if small != list(functions):
        written = [write_function(function) for function in small]
    module = load(source if small == list(functions) else _source(written, title, header))
    for function, text in zip(small, written, strict=True):
        _cross_check(function, text, getattr(module, function.name))
    return source
