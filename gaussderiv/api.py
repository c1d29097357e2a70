"""The entry points of the Python API that take text or make callables."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.checker import Verdict, judge
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr, Operand, printing, stock
from gaussderiv.failures import failure
from gaussderiv.methods import Gaussian
from gaussderiv.methods.proving import without_evident_conditions
from gaussderiv.notes.notes import Formula, export_of, formula_of
from gaussderiv.reading import read_claims, read_formula
from gaussderiv.syntax import Scope, read_declarations

_FORMULAS = re.compile(r"(?!.*\bstr\b).*\b(Expr|Operand|Formula)\b")  # a str has its own meaning
_LET = inspect.Parameter(
    "let", inspect.Parameter.KEYWORD_ONLY, default="", annotation="str | Iterable[str | Expr]"
)


def scope_from(let: str | Iterable[str | Expr]) -> Scope:
    """From declarations, or from symbols and formulas that were made earlier."""
    scope = Scope()
    for item in [let] if isinstance(let, str | Expr) else let:
        if isinstance(item, str):
            read_declarations(item, scope)
        else:
            earlier = Scope.of(item)
            scope.names |= earlier.names
            scope.splits |= earlier.splits
    return scope


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {change(key): change(item) for key, item in value.items()}
    is_many = isinstance(value, list | tuple)
    return type(value)(_mapped(change, item) for item in value) if is_many else change(value)


def _read_together(values: Sequence[Any], let: str | Iterable[str | Expr]) -> dict[str, Expr]:
    """The texts among the values, which share their symbols with each other and the formulas."""
    texts = [value for value in values if isinstance(value, str)]
    if not texts:
        return {}
    formulas = [f for v in values for f in (v.formulas if isinstance(v, Derivation) else [v])]
    declared = [let] if isinstance(let, str | Expr) else let
    scope = scope_from([*(f for f in formulas if isinstance(f, Expr)), *declared])
    read = {}
    for text in sorted(texts, key=str.isidentifier):  # a bare name shows no shape
        known = scope.lookup(text)  # which may be a family
        read[text] = read_formula(text, scope).value if known is None else known
        scope.names |= Scope.of(read[text]).names
    return read


def _with_conditions(result: Any, arguments: Iterable[Any]) -> Any:
    """What is derived from a derivation's result needs what that one needs."""
    needs = [need for each in arguments if isinstance(each, Derivation) for need in each.demands]

    def finished(chain: Derivation) -> Derivation:
        return without_evident_conditions(chain.needing(*needs) if needs else chain)

    if isinstance(result, Gaussian):
        return Gaussian(*map(finished, result))
    return finished(result) if isinstance(result, Derivation) else result


def _as_difference(constraint: Any) -> Any:
    if isinstance(constraint, str) and re.search("[<>!]=|[≤≥≠]", constraint):
        raise InputError(f"a constraint must be an equation, and {constraint} is none")
    sides = re.split(r"(?<!axis)(?<!ord)==?", constraint) if isinstance(constraint, str) else []
    return f"{sides[0]} - ({sides[1]})" if len(sides) == 2 else constraint


@functools.cache
def accepting_text(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with text and derivations allowed wherever it is annotated to take formulas."""
    signature = inspect.signature(function)
    kinds = {p.name: str(p.annotation) for p in signature.parameters.values()}
    kinds = {name: kind for name, kind in kinds.items() if _FORMULAS.match(kind)}
    if not kinds or "let" in signature.parameters:
        return function

    @functools.wraps(function)
    def wrapper(*arguments: Any, let: str | Iterable[str | Expr] = "", **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        given = {name: value for name, value in bound.arguments.items() if name in kinds}
        if "subject_to" in given:
            given["subject_to"] = _mapped(_as_difference, given["subject_to"])
        read = _read_together([*_leaves([*given.values()])], let)

        def formula(kind: str, value: Any) -> Any:
            is_plain = isinstance(value, Derivation) and not re.search("Derivation|Formula", kind)
            return (
                read[value] if isinstance(value, str) else formula_of(value) if is_plain else value
            )

        for name, value in given.items():
            bound.arguments[name] = _mapped(functools.partial(formula, kinds[name]), value)
        if "names" in kinds and "names" not in given and let:
            declared = scope_from(let).names.values()
            bound.arguments["names"] = [each for each in declared if isinstance(each, ex.Named)]
        return _with_conditions(function(*bound.args, **bound.kwargs), _leaves([*given.values()]))

    wrapper.__signature__ = signature.replace(parameters=[*signature.parameters.values(), _LET])  # type: ignore[attr-defined]
    return wrapper


def declare(text: str) -> tuple[Expr, ...]:
    """The declared symbols and definitions, in order. A bare name such as x_a or D is returned
    too.
    """
    return tuple(read_declarations(text, Scope()))


def parse(text: str, let: str | Iterable[str | Expr] = "") -> Expr:
    """Reads a formula. Undeclared symbols get the most general shapes that fit."""
    formula: Expr = read_formula(text, scope_from(let)).value
    return formula


def substitute(formula: Formula, values: Mapping[Expr, Formula]) -> Expr:
    """The formula with others in place of its symbols. This is no step, so nothing is claimed."""
    mapping = {old: formula_of(new) for old, new in values.items()}
    for old, new in mapping.items():
        if old.shape != new.shape:
            raise InputError(f"{old} is a {ex.describe(old)}, and {new} is a {ex.describe(new)}")
    return ex.substitute(formula_of(formula), mapping)


def to_latex(formula: Formula) -> str:
    return printing.to_latex(formula_of(formula))


def to_sympy(formula: Formula) -> Any:
    """The stock SymPy form. Definitions are written out, and declared structure is lost."""
    return stock.to_sympy(formula_of(formula))


def lambdify(
    symbols: Sequence[Operand] | Expr, expression: Formula | Sequence[Formula], *,
    target: str = "numpy", pin: Sequence[Formula] = (), over: Sequence[Expr] = (),
    carry: Mapping[Expr, Formula] | None = None, backward: bool = False,
) -> Callable[..., Any]:  # fmt: skip
    """A function of the symbols. For a sequence of formulas, it returns a tuple.

    The target is numpy, torch, jax or numba. The other options are those of `Notes.export`.
    """
    from gaussderiv import compiling, numeric  # NumPy and SciPy load only when they are needed

    inputs = [symbols] if isinstance(symbols, Expr) else symbols
    results = expression if isinstance(expression, Sequence) else [expression]
    export = export_of("function", inputs, results, "", pin, over, carry, backward)
    source = compiling.source_of([replace(export, place="")], target)
    compiled: Callable[..., Any] = numeric.load(source, target).function
    return compiled


def claims_from(
    left: Formula | str, right: Formula | str | None, let: str | Iterable[str | Expr]
) -> list[Claim]:
    if isinstance(left, str) and right is None:
        return read_claims(left, scope_from(let))[0]
    if isinstance(left, sympy.Equality) and right is None:
        left, right = left.args
    if right is None:
        raise InputError("give a claim as text, or give both of its sides")
    known = [
        *([let] if isinstance(let, str) else let),
        *(formula_of(s) for s in (left, right) if not isinstance(s, str)),
    ]
    first, second = (
        parse(s, known) if isinstance(s, str) else formula_of(s) for s in (left, right)
    )
    return [Claim(first, second)]


def check(
    left: Formula | str, right: Formula | str | None = None, *, let: str | Iterable[str | Expr] = ""
) -> Verdict:
    """The verdict on "left = right", or on two formulas. For a chain of signs, the worst one."""
    verdicts = [judge(claim) for claim in claims_from(left, right, let)]
    return max(
        verdicts, key=lambda verdict: ("holds", "unchecked", "refuted").index(verdict.status)
    )


def assert_identity(
    left: Formula | str, right: Formula | str | None = None, *, let: str | Iterable[str | Expr] = ""
) -> None:
    """Fails, with a counterexample and a likely repair, unless the claim holds."""
    __tracebackhide__ = True
    for claim in claims_from(left, right, let):
        if not (verdict := judge(claim)).holds:
            raise failure(claim, verdict, "the claim")
