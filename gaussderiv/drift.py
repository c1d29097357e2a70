"""Holds a hand-written NumPy, PyTorch or JAX function against a formula."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.api import parse, scope_from
from gaussderiv.checker import Sample, samples
from gaussderiv.checker.differences import order
from gaussderiv.errors import InputError, Refuted, Unchecked
from gaussderiv.expressions import Expr
from gaussderiv.limits import TARGETS
from gaussderiv.notes.notes import Formula, formula_of
from gaussderiv.numeric import inputs_of, python_name
from gaussderiv.syntax import Scope

_POINTS = 8
_WIDE_SCALES = (10, 1e3, 1e5)
_WIDE_SCALES_OF_EXPONENTIALS = (4, 30)  # beyond these, plain code overflows
_NARROW_SCALE = 1e-3
_DOUBLE, _SINGLE = 1e-8, 3e-4  # the tolerances for float64 and float32


def _parameters(function: Callable[..., Any], scope: Scope) -> Iterator[str]:
    """The function's parameters, up to the first optional one that is no symbol."""
    for name, parameter in inspect.signature(function).parameters.items():
        name = name if scope.lookup(name) is not None else name.removesuffix("_")
        is_unknown = scope.lookup(name) is None or parameter.kind is parameter.KEYWORD_ONLY
        if is_unknown and parameter.default is not parameter.empty:
            return
        yield name


def _symbol(argument: Expr | str, scope: Scope) -> Expr:
    symbol = scope.lookup(argument) if isinstance(argument, str) else argument
    if symbol is None:
        raise InputError(f"the parameter {argument} is no symbol of the formula; list `arguments`")
    return symbol


def _is_exponential(node: Expr) -> bool:
    is_named_so = isinstance(node, op.Exp | op.Sigmoid | op.Tanh)
    return is_named_so or isinstance(node, op.Softmax | op.LogSumExp | op.Normal)


def _nudged(value: Any, kind: type[np.floating[Any]] = np.float32) -> Any:
    """In that type, a few last places away. Equal entries stay equal, and zeros stay."""
    if isinstance(value, int):
        return value
    array = np.array(value)
    return (array * (1 + 8 * float(np.finfo(kind).eps) * np.sin(1e9 * array))).astype(kind)[()]


def _as_array(result: Any) -> Any:
    return np.array(result.detach().cpu().numpy() if hasattr(result, "detach") else result)


def _taking(target: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, called with that library's arrays."""
    if target not in ("torch", "jax"):
        return function
    convert = importlib.import_module("jax.numpy" if target == "jax" else target).asarray

    @functools.wraps(function, updated=())
    def call(*values: Any) -> Any:
        return function(*[v if isinstance(v, int) else convert(np.asarray(v)) for v in values])

    return call


@dataclass(frozen=True)
class _Comparison:
    function: Callable[..., Any]
    inputs: Sequence[Expr]
    formulas: Sequence[Expr]
    is_tuple: bool
    tolerance: float | None

    @property
    def can_overflow(self) -> bool:
        return any(map(_is_exponential, ex.nodes(*self.formulas)))

    def results(self, point: Sequence[Any]) -> list[Any]:
        """The function gets its own arrays, and we keep our own."""
        values = [np.array(value) if isinstance(value, list) else value for value in point]
        values = [
            np.rint(value).astype(int)[()] - 1
            if ex.outcomes_of(symbol)
            else value - 1
            if isinstance(symbol, ex.Index)
            else value
            for symbol, value in zip(self.inputs, values, strict=True)
        ]
        try:
            found = self.function(*values)
        except Exception as error:
            shapes = dict(zip(map(str, self.inputs), map(np.shape, values), strict=True))
            error.add_note(f"called with the shapes {shapes}")
            raise
        results = [_as_array(part) for part in (found if self.is_tuple else [found])]
        if len(results) != len(self.formulas):
            raise Refuted(
                f"the function returns {len(results)} results for {len(self.formulas)} formulas"
            )
        return results

    def can_call(self) -> bool:
        try:
            self.results(next(samples(self.inputs, self.formulas)).inputs)
        except Exception:  # it is reported where no library's arrays will do
            return False
        return True

    def noise(self, sample: Sample, position: int, found: Any) -> Any:
        """How far a result moves with the rounding of float32: this shows the digits at risk."""
        with contextlib.suppress(TypeError, RuntimeError):  # it may insist on float64
            return np.abs(self.results([*map(_nudged, sample.inputs)])[position] - found)
        nudged = [v if isinstance(v, int) else _nudged(v).tolist() for v in sample.inputs]
        return np.abs(self.results(nudged)[position] - found)

    def agrees(self, sample: Sample, position: int, found: Any, is_extreme: bool) -> bool:
        expected = np.array(sample.outputs[position])
        if found.shape != expected.shape:
            return False
        error, size = np.abs(found.astype(complex) - expected), np.abs(expected)
        largest = size.max() if size.max() > 1e-30 else 1.0
        is_single = np.array_equal(found, found.astype(np.complex64))
        tolerance = self.tolerance or (_SINGLE if is_single else _DOUBLE)
        if self.tolerance is not None and not is_extreme:
            return bool(error.max() <= self.tolerance * largest)
        rounding = 1e-5 if is_single else 1e-13
        if is_extreme:
            allowed = max(tolerance, _DOUBLE) ** 0.5 * size + rounding * max(largest, 1)
            allowed += (self.tolerance or 0) ** 0.5 * largest
        else:
            allowed = tolerance * np.where(size > 1e-30, size, largest) + rounding * largest
        if (error <= allowed).all() or np.isnan(error).any():
            return bool((error <= allowed).all())
        try:
            noise = self.noise(sample, position, found)
            if is_extreme:  # large terms that cancel leave their rounding error in any entry
                nearby = self.results([_nudged(value, np.float64) for value in sample.inputs])
                allowed += 10 * np.abs(nearby[position] - found).max()
        except Exception:  # the point is at the edge of what the function accepts
            return is_extreme
        excused = 10 * noise.max() if is_single else noise * (10 if is_extreme else 1e-4)
        if is_extreme:
            is_steady = noise.max() <= 0.01 * np.abs(found).max()
            return not is_steady or bool((error <= allowed + excused).all())
        return bool((error <= allowed + np.fmin(excused, tolerance**0.5 * largest)).all())

    def mismatch(self, sample: Sample, is_extreme: bool = False) -> Refuted | None:
        """At an extreme point, a function may overflow, underflow or lose half of its digits."""
        flags: list[object] = []
        with warnings.catch_warnings(action="ignore"):
            try:
                with np.errstate(all="call", call=lambda kind, _: flags.append(kind)):
                    results = self.results(sample.inputs)
            except (ArithmeticError, ValueError):
                if is_extreme:
                    return None
                raise
            for position, found in enumerate(results):
                values = np.append(found.astype(complex), sample.outputs[position])
                is_lost = ~np.isfinite(values) if self.can_overflow else np.isinf(values)
                if is_extreme and (flags or is_lost.any()):
                    continue
                if not self.agrees(sample, position, found, is_extreme):
                    return self.failure(sample, position, found)
        return None

    def failure(self, sample: Sample, position: int, found: Any) -> Refuted:
        expected = np.array(sample.outputs[position])
        point = "".join(
            f"\n  {python_name(symbol)} = {value}"
            for symbol, value in zip(self.inputs, sample.inputs, strict=True)
        )
        is_close = found.shape == expected.shape and np.allclose(found, expected, _SINGLE, 0)
        with np.printoptions(precision=10):
            return Refuted(
                f"{getattr(self.function, '__name__', 'the function')} differs from "
                f"{self.formulas[position]} at{point}\n"
                f"the function gives, with shape {found.shape},\n{found}\n"
                f"the formula gives, with shape {expected.shape},\n{expected}"
                + "\nif it works with fewer digits on purpose, set `tolerance`"
                * is_close
            )

    def failures(self) -> Iterator[Refuted]:
        """One ordinary point is enough. An extreme one needs a second of its kind."""
        ordinary = samples(self.inputs, self.formulas, _POINTS)
        by_size = sorted(ordinary, key=lambda sample: sum(map(np.size, sample.inputs)))
        yield from filter(None, map(self.mismatch, by_size))
        wide = _WIDE_SCALES_OF_EXPONENTIALS if self.can_overflow else _WIDE_SCALES
        scales = (*wide, *[_NARROW_SCALE] * (self.tolerance is None))
        larger = 8 if any(map(order, self.formulas)) else 32  # derivatives are dear to evaluate
        for count, scale, growth in [*((_POINTS, scale, 0) for scale in scales), (3, 1, larger)]:
            with contextlib.suppress(Unchecked):
                points = samples(self.inputs, self.formulas, count, scale=scale, larger=growth)
                failed = [f for point in points if (f := self.mismatch(point, is_extreme=True))]
                yield from failed[:-1]


def assert_matches(
    function: Callable[..., Any],
    formula: Formula | str | Sequence[Formula | str],
    arguments: Sequence[Expr | str] | None = None,
    *,
    let: str | Iterable[str | Expr] = "",
    tolerance: float | None = None,
    target: str | None = None,
) -> None:
    """Fails unless the function returns the formula's value, or a tuple for several formulas.

    It gets 1-D arrays for vectors, at several sizes and scales. Without `arguments`, its parameters
    are matched to symbols by name. Each entry must be right to the precision of its type, unless
    there is a `tolerance`, which is relative to the largest entry. The arrays are of the `target`
    library: by default NumPy's, or PyTorch's or JAX's if it takes only those.
    """
    __tracebackhide__ = True
    is_tuple = isinstance(formula, list | tuple)
    given: Sequence[Any] = formula if isinstance(formula, list | tuple) else [formula]
    known = [*([let] if isinstance(let, str) else let)]
    known += [argument for argument in arguments or () if not isinstance(argument, str)]
    formulas: list[Expr] = []
    for each in given:
        formulas.append(
            parse(each, [*known, *formulas]) if isinstance(each, str) else formula_of(each)
        )
    scope = scope_from([*known, *formulas])
    inputs = [
        _symbol(a, scope)
        for a in (_parameters(function, scope) if arguments is None else arguments)
    ]
    if missing := [s for s in inputs_of(formulas, inputs) if any(s in f.free for f in formulas)]:
        raise InputError(
            f"the formula depends on {', '.join(map(str, missing))}, which the function does "
            "not take"
        )
    if target not in (None, *TARGETS):
        raise InputError(f"the target must be one of {', '.join(TARGETS)}, not {target!r}")
    loaded = [name for name in ("torch", "jax") if name in sys.modules]
    libraries = [target or getattr(function, "target", "numpy"), *loaded * (not target)]
    comparisons = [
        _Comparison(_taking(library, function), inputs, formulas, is_tuple, tolerance)
        for library in libraries
    ]
    for failure in next(filter(_Comparison.can_call, comparisons), comparisons[0]).failures():
        raise failure
