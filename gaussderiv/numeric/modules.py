"""Generated modules. The callables in memory and the file come from the same source."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import inspect
import itertools
import linecache
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
import platformdirs

from gaussderiv import expressions as ex
from gaussderiv.checker import Sample, samples
from gaussderiv.checker.trials import LARGE
from gaussderiv.errors import InputError, Refuted
from gaussderiv.expressions import Expr
from gaussderiv.numeric.functions import Function, Program, lower_function
from gaussderiv.numeric.signature import Signature, axes_of, inputs_of, is_unknown
from gaussderiv.numeric.targets import PRINTERS, module_source
from gaussderiv.operators import language as fn
from gaussderiv.operators.matrix_functions import Chol

_SAMPLES = 4  # one of them may be a point where right code loses its digits
_TOLERANCE = 1e-7  # half of float64's digits, since a random matrix can be ill-conditioned


class _Generated(functools.partial[Any]):
    """A generated function, pickled as its module's source. A call adds no Python frame."""

    source: str
    target: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.source, self.target, self.func.__name__)


@functools.lru_cache(maxsize=64)  # a pool sends its function again with every task
def _unpickled(source: str, target: str, name: str) -> Any:
    return getattr(load(source, target), name)


def _run(source: str, target: str) -> ModuleType:
    """torch.compile looks a module up by its name. Numba caches only for one that has a file."""
    name = f"gaussderiv_{hashlib.sha256(source.encode()).hexdigest()[:24]}"
    if name not in sys.modules:
        module, filename = ModuleType(name), f"<{name}>"
        with contextlib.suppress(OSError):
            filename = _cached(name, source) if target == "numba" else filename
        linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
        exec(compile(source, filename, "exec", dont_inherit=True), module.__dict__)
        if target == "numpy":
            return module
        sys.modules[name] = module
    return sys.modules[name]


def _cached(name: str, source: str) -> str:
    file = platformdirs.user_cache_path("gaussderiv", ensure_exists=True) / f"{name}.py"
    if not file.is_file():
        file.write_bytes(source.encode())
    return str(file)


def load(source: str, target: str = "numpy") -> ModuleType:
    """Runs generated source. Tracebacks and inspect.getsource show its lines."""
    if not importlib.util.find_spec(target):
        raise InputError(f"this target needs {target}; pip install 'gaussderiv[{target}]'")
    run, module = _run(source, target), ModuleType("generated")
    for name, function in vars(run).items():
        if inspect.isfunction(function) and function.__module__ == run.__name__ and name[0] != "_":
            portable = vars(module)[name] = _Generated(function)
            functools.update_wrapper(portable, function)
            portable.source, portable.target = source, target
            if in_njit := getattr(run, f"_{name}_in_njit", None):
                run.overload(portable)(in_njit)
    return module


def agrees(found: Any, expected: Any, tolerance: float) -> bool:
    """Relative to the largest entry, with room for rounding where the true value is 0."""
    found, expected = np.asarray(found, dtype=float), np.asarray(expected)
    scale = np.abs(expected).max()
    return found.shape == expected.shape and bool(
        np.abs(found - expected).max() <= tolerance * (scale if scale > 1e-30 else 1)
    )


def _arguments(signature: Signature, sample: Sample) -> list[Any]:
    """The sample has the inputs, then the sizes of the blocks of each split."""
    drawn = iter(sample.inputs)
    values = [
        value - 1
        if isinstance(node, ex.Index)
        else np.subtract(value, 1)
        if ex.outcomes_of(node)
        else np.ravel(value)
        if node.is_row
        else value
        for node, value in zip(signature.inputs, drawn, strict=False)
    ]
    for labels in signature.splits.values():
        ends = itertools.accumulate(int(next(drawn)) for _ in labels)
        values += [list(range(*pair)) for pair in itertools.pairwise(ends)]
    return values


def _cross_check(program: Program, compiled: Callable[..., Any]) -> None:
    """A wrong function fails nearly everywhere; a right one can lose digits at a rare point."""
    function, signature = program.function, program.signature
    parts = [ex.part(*cut, whole) for cut, whole in signature.indices if cut]
    # A logarithm or a factor has no value, so there is no sample, where a condition is not met.
    formulas = [*function.outputs, *map(fn.log, program.positives), *map(Chol, program.definites)]

    def passes(sample: Sample) -> bool:
        try:
            with np.errstate(all="ignore"):
                found = compiled(*_arguments(signature, sample))
        except ValueError:
            return False
        results = found if function.outputs[1:] else [found]
        return all(
            agrees(results[k], np.ravel(value) if output.is_row else value, _TOLERANCE)
            for k, (output, value) in enumerate(zip(function.outputs, sample.outputs, strict=False))
        )

    outcomes = []
    for sample in samples([*signature.inputs, *parts], formulas, 3 * _SAMPLES):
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
        needs = [replace(c, formula=ex.substitute(c.formula, names)) for c in function.conditions]
    except InputError:
        return function
    return replace(function, inputs=inputs, outputs=outputs, conditions=tuple(needs), meanings=())


def _single_step(function: Function) -> Function:
    return replace(function, outputs=function.formulas, recurrence=None, meanings=())


def _with_gradients(function: Function, module: Sequence[Function]) -> Function:
    """With each gradient of its first output that some function of the module returns."""
    value = [function.outputs[0], *function.meanings[:1]]
    if function.recurrence or not value[0].is_scalar or any(map(is_unknown, function.inputs)):
        return function
    gradients = {
        meaning.variable: formula
        for other in (*module, function)
        for meaning, formula in zip(other.meanings, other.outputs, strict=False)
        if type(meaning) is ex.Derivative and meaning.operand in value
        and isinstance(meaning.variable, ex.Symbol) and meaning.variable in function.inputs
        and formula.free <= frozenset[Expr]().union(*[e.free for e in (*value, *function.inputs)])
        and not inputs_of([formula], function.inputs)
    }  # fmt: skip
    at_hand = {x: formula for x, formula in gradients.items() if formula in function.outputs}
    return replace(function, gradients=tuple((at_hand or gradients).items()))


def generate(
    functions: Sequence[Function],
    title: str = "",
    header: str = "",
    target: str = "numpy",
    front: Sequence[dict[str, Any]] = (),
) -> str:
    """The source of a standalone module, after each function has been held against the checker.

    That is done in NumPy, from the same operations, so no target needs to be installed.
    """
    if target not in PRINTERS:
        raise InputError(f"the target must be one of {', '.join(PRINTERS)}, not {target!r}")
    programs = [lower_function(_with_gradients(function, functions)) for function in functions]
    source = checked = module_source(programs, title, header, target, front)
    tried = [_with_small_sizes(_single_step(f) if f.recurrence else f) for f in functions]
    if tried != list(functions):
        programs = [lower_function(function) for function in tried]
    if tried != list(functions) or target != "numpy":
        checked = module_source(programs, title, header, "numpy")
    module = load(checked)
    for program in programs:
        _cross_check(program, getattr(module, program.function.name))
    return source
