"""Bars, angles, and the functions of MATLAB and NumPy that are short for formulas of ours."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr, Role
from gaussderiv.expressions.core import require_same_shape
from gaussderiv.operators import language
from gaussderiv.syntax.inference import Ambiguous, Doubtful, is_unknown
from gaussderiv.syntax.tree import Apply, Name, Tree, with_role

GREEK_FUNCTIONS = ("sigma", "phi", "psi", "gamma", "zeta", "Gamma")
ORDERS = {
    **dict.fromkeys(("F", "Fro", "fro"), "fro"),
    **dict.fromkeys(("∞", "inf", "Inf", "infty"), "inf"),
    **dict.fromkeys(("*", "nuc"), "nuc"),
}
_ORDER = re.compile("[0-9.]+|[pq]")
_TAKE_SCALARS_TOO = (
    "grad", "differential", "integral", "expect", "inv", "at", "jacobian", "hessian", "log1p",
    "expm1", "log2", "log10", "gelu", "silu", "clip",
)  # fmt: skip


def inner(left: Expr, right: Expr) -> Expr:
    require_same_shape(left, right, "take the inner product of")
    return left.T @ right if left.cols is ex.ONE else language.tr(left.T @ right)


def _vectors(*operands: Expr) -> Sequence[Expr]:
    if not all(operand.cols is ex.ONE for operand in operands):
        raise InputError("this needs two column vectors; for matrices write A @ B or tr(A.T @ B)")
    return operands


def dot(left: Expr, right: Expr) -> Expr:
    return inner(*_vectors(left, right))


def outer(left: Expr, right: Expr) -> Expr:
    _vectors(left, right)
    return left @ right.T


def solve(matrix: Expr, right: Expr) -> Expr:
    return language.inv(matrix) @ right


FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "transpose": lambda matrix: ex.Transpose(matrix),
    "dot": dot,
    "outer": outer,
    "solve": solve,
    "log1p": lambda operand: language.log(1 + operand),
    "expm1": lambda u: language.exp(u) - ex.ones_like(u.shape),
    "log2": lambda u: language.log(u) / language.log(2),
    "log10": lambda u: language.log(u) / language.log(10),
    "gammaln": language.loggamma,
    "gelu": lambda u: language.hadamard(u, ex.FUNCTIONS["normal_cdf"](u)),
    "silu": lambda u: language.hadamard(u, language.sigmoid(u)),
    "clip": lambda u, low, high: ex.FUNCTIONS["minimum"](ex.FUNCTIONS["maximum"](u, low), high),
    "log_softmax": lambda u, *, axis=None: language.log(language.softmax(u, axis=axis)),
    "cumsum": lambda u: language.tril(language.ones(u.rows, u.rows)) @ _vectors(u)[0],
}
# Without a bracket right after them, these are symbols.
ALSO_SYMBOLS = (
    "gamma",
    "step",
    "mean",
    "at",
    "max",
    "min",
    "adj",
    "dot",
    "outer",
    "solve",
    "rank",
    "clip",
)


REDUCTIONS = ("sum", "mean", "max", "min", "maximum", "minimum", "prod", "norm")


def reduced(name: str, function: Callable[[Expr], Expr], operand: Expr) -> Expr:
    """Reducing a number does nothing, so in sum(sqrt(sum(X))) MATLAB's column sums were meant."""
    for node in ex.nodes(operand, enter=ex.is_open) if operand.is_scalar else ():
        is_reduction = isinstance(node, op.Total | op.Largest | op.Smallest)
        if is_reduction and ex.ONE not in node.operand.shape:
            raise Doubtful(
                f"{node} takes all entries, which leaves {name}(…) nothing to do; to go down each "
                "column, as MATLAB does, give it axis=0"
            )
    return function(operand)


def exponential(base: Expr, exponent: Expr) -> Expr:
    """2.^x"""
    return base**exponent if exponent.is_scalar else language.exp(language.log(base) * exponent)


def function_names() -> set[str]:
    return {*ex.FUNCTIONS, *language.aliases(), *FUNCTIONS}


def call(function: Callable[..., Expr], keywords: Sequence[str], *values: Any) -> Expr:
    """The last values are those of the keywords."""
    count = len(values) - len(keywords)
    return function(*values[:count], **dict(zip(keywords, values[count:], strict=True)))


def mark_arguments(name: str, arguments: Sequence[Tree]) -> None:
    """Says what an undeclared name is as an argument of this function."""
    record = language.record_of(name)
    roles: Sequence[Role] = record.roles if record else ()
    if name in ("norm", "hadamard_power"):
        roles = ("matrix", "scalar")
    elif name in ("sum", "prod", "entries") and arguments[1:]:
        roles = ("value", "index", "size", "index" if name == "entries" else "size", "size")
    elif not roles and name not in _TAKE_SCALARS_TOO:
        roles = ["matrix" for _ in arguments]
    for argument, role in zip(arguments, roles, strict=False):
        with_role(argument, role)


def may_be_square(matrix: Expr) -> bool:
    is_open = any(map(is_unknown, matrix.shape))
    return ex.ONE not in matrix.shape and (matrix.is_square or is_open)


def barred(inside: Tree, at: int, is_raised: bool = False) -> Tree:
    """|t| is a magnitude and |A| a determinant. A vector's bars are a norm only under a power."""

    def build(value: Expr) -> Expr:
        if value.is_column and not is_raised:
            raise InputError("single bars around a vector may be ||x||, or abs(x) entry by entry")
        if value.is_scalar:
            return language.abs(value)
        return language.norm(value) if value.is_column else language.det(value)

    is_capital = isinstance(inside, Name) and inside.text[0].isupper()
    return Apply(build, (with_role(inside, "matrix") if is_capital else inside,), at)


def normed(
    inside: Tree, mark: str, order: Tree | None, at: int, doubts: list[str] | None = None
) -> Tree:
    """‖x‖ with the subscript `mark`. If that is a formula, `order` is it: a number, or a weight.

    Authors differ on ‖A‖₁, so it is read only where there are `doubts` to add to.
    """

    def build(value: Expr, given: Expr | None = None) -> Expr:
        is_vector, named = ex.ONE in value.shape, ORDERS.get(mark)
        if named == "fro" or (is_vector and mark in ("", "2")):
            return language.norm(value)
        if given is not None and value.is_column and may_be_square(given):
            return language.sqrt(value.T @ given @ value)
        if mark and not named and not (given is not None and _ORDER.fullmatch(mark)):
            raise InputError(f"the norm with the subscript {mark} is not read")
        if not is_vector and doubts is not None and mark in ("1", "2", "∞", "*"):
            doubts.append(f"the norm {mark} of a matrix may not be NumPy's")
        elif not is_vector and mark != "2" and named != "nuc":
            raise Ambiguous(
                f"this norm of the matrix {value} has several meanings; mark it _F, _2 (spectral) "
                "or _*, or type sum(abs(A)), or norm(A, 1) or norm(A, inf) for NumPy's"
            )
        return ex.FUNCTIONS["norm"](value.T if value.is_row else value, named or given)

    given = [] if order is None else [with_role(order, "scalar" if mark.islower() else "matrix")]
    return Apply(build, (with_role(inside, "matrix"), *given), at)


def applied(formula: Expr, parameters: Sequence[Expr], *values: Expr) -> Expr:
    """An unknown function or a definition with arguments, at its own or at others."""
    pairs = zip(parameters, map(ex.as_expr, values), strict=True)
    is_own = values == tuple(parameters) or not isinstance(formula, ex.Named)
    return language.at(formula if is_own else formula.operand, *itertools.chain(*pairs))
