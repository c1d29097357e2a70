"""The entry points of the Python API that take text or make callables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.checker import Verdict, judge
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr, Operand, printing, stock
from gaussderiv.failures import failure
from gaussderiv.methods import worked_out
from gaussderiv.notes.notes import Formula, conditions_of, formula_of
from gaussderiv.syntax import (
    Scope,
    read_claims,
    read_declarations,
    read_formula,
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


def simplify(formula: Operand) -> Derivation:
    """A checked chain that ends in the shortest form found."""
    return derive(formula).simplify()


def lambdify(
    symbols: Sequence[Operand] | Expr, expression: Formula | Sequence[Formula]
) -> Callable[..., Any]:
    """A NumPy function of the symbols. For a sequence of formulas, it returns a tuple."""
    from gaussderiv import numeric  # NumPy and SciPy load only when they are needed

    inputs = [
        s if isinstance(s, Expr) else ex.as_expr(s)
        for s in ([symbols] if isinstance(symbols, Expr) else symbols)
    ]
    results = expression if isinstance(expression, Sequence) else [expression]
    outputs, needs = tuple(worked_out(formula_of(r)) for r in results), conditions_of(results)
    function = numeric.Function("function", tuple(inputs), outputs, conditions=needs)
    compiled: Callable[..., Any] = numeric.load(numeric.generate([function])).function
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
