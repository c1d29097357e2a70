"""Holds a hand-written NumPy function against a formula."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gaussderiv.api import parse, scope_from
from gaussderiv.checker import samples
from gaussderiv.errors import InputError, Refuted
from gaussderiv.expressions import Expr
from gaussderiv.notes.notes import Formula, formula_of
from gaussderiv.numeric import agrees, inputs_of, python_name
from gaussderiv.syntax import Scope

_POINTS = 8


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


def assert_matches(
    function: Callable[..., Any],
    formula: Formula | str | Sequence[Formula | str],
    arguments: Sequence[Expr | str] | None = None,
    *,
    let: str | Iterable[str | Expr] = "",
    tolerance: float = 1e-8,
) -> None:
    """Fails unless the function returns the formula's value, or a tuple for several formulas.

    It gets 1-D arrays for vectors, at several sizes. Without `arguments`, its parameters are
    matched to symbols by name. `tolerance` is relative to the largest entry.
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
    for sample in sorted(
        samples(inputs, formulas, _POINTS), key=lambda s: sum(map(np.size, s.inputs))
    ):
        values = [np.array(value) if isinstance(value, list) else value for value in sample.inputs]
        try:
            found = function(*values)
        except Exception as error:
            error.add_note(
                "called with the shapes "
                f"{dict(zip(map(str, inputs), map(np.shape, values), strict=True))}"
            )
            raise
        results = list(found) if is_tuple else [found]
        if len(results) != len(formulas):
            raise Refuted(
                f"the function returns {len(results)} results for {len(formulas)} formulas"
            )
        for result, expected, source in zip(results, sample.outputs, formulas, strict=True):
            if not agrees(result, expected, tolerance):
                with np.printoptions(precision=10):
                    point = "".join(
                        f"\n  {python_name(s)} = {np.array(v).tolist()}"
                        for s, v in zip(inputs, sample.inputs, strict=True)
                    )
                    raise Refuted(
                        f"{getattr(function, '__name__', 'the function')} differs from "
                        f"{source} at{point}\n"
                        "the function gives, with shape "
                        f"{np.shape(result)},\n{np.asarray(result)}\n"
                        f"the formula gives, with shape {np.shape(expected)},\n{np.array(expected)}"
                    )
