"""What the signs between factors and terms mean, in typed text and in LaTeX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import name_parts
from gaussderiv.operators import language
from gaussderiv.syntax import spellings
from gaussderiv.syntax.inference import (
    SCALAR_CAPITALS,
    SURE_SCALARS,
    USUAL_SCALARS,
    USUAL_VECTORS,
    Ambiguous,
    Doubtful,
)
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.tree import Name, Tree, with_role


def product(left: Expr, right: Expr) -> Expr:
    """Juxtaposition: the matrix product, or a scalar multiple."""
    return left @ right


def dotted(left: Expr, right: Expr) -> Expr:
    """Between two vectors, a dot is the inner product."""
    return left.T @ right if left.is_column and right.is_column else left @ right


def has_usual_scalar(*formulas: Expr, among: Sequence[str] = USUAL_SCALARS) -> bool:
    """Whether one of their vectors has a name that is mostly a scalar's."""
    return any(s.is_column and name_parts(s.name).base in among for s in ex.symbols_in(*formulas))


def crossed(left: Expr, right: Expr) -> Expr:
    if left.is_column and right.is_column:
        raise (InputError if has_usual_scalar(left, right) else Doubtful)(
            "× between vectors may be the cross product, which is not in the language; for the "
            "inner product write a' b, and for a multiple declare the scalar"
        )
    return left @ right


def before_factor(left: Expr, right: Expr) -> Expr:
    if right.is_row:
        raise InputError(f"only {right} stands under the slash; bracket the whole divisor")
    return left / right


def after_logarithm(left: Expr, right: Expr) -> Expr:
    if right.is_scalar:
        raise InputError(f"{right} may stand inside the logarithm; write log(a * b) or log(a) * b")
    return left @ right


def by_entries(left: Expr, right: Expr) -> Expr:
    if left.is_scalar or right.is_scalar:
        return left * right
    return ex.Hadamard(*(left.args if isinstance(left, ex.Hadamard) else (left,)), right)


def circled(left: Expr, right: Expr) -> Expr:
    if isinstance(left, ex.MatMul) and left.is_scalar and not right.is_scalar:
        raise Doubtful("∘ may take a number or its last factor; write (a' b) c, or a' (b ∘ c)")
    return by_entries(left, right)


def star_beside_at(left: Expr, right: Expr) -> Expr:
    if not (left.is_scalar or right.is_scalar):
        raise InputError(
            f"* between a {ex.describe(left)} and a {ex.describe(right)} is ambiguous in a formula "
            "that uses @; write @ for the matrix product or hadamard(…) for entry by entry"
        )
    return left * right


OPERATIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    **dict.fromkeys("*@", product),
    **dict.fromkeys("·⋅", dotted),
    "×": crossed,
    ".*": by_entries,
    **dict.fromkeys("∘⊙", circled),
    "/": lambda left, right: left / right,
    "./": lambda left, right: by_entries(left, ex.HadamardPower(right, ex.MINUS_ONE)),
    "⊗": language.kron,
    "\\": spellings.solve,
}


def fold(steps: list[tuple[Callable[[Expr, Expr], Expr], int]], *operands: Expr) -> Expr:
    """Applies operations from left to right. An error points at the operation's own place."""
    result = operands[0]
    for (operation, at), operand in zip(steps, operands[1:], strict=True):
        try:
            result = operation(result, operand)
        except InputError as error:
            error.at = at
            raise
    return result


def signed_sum(signs: list[tuple[bool, int]], *terms: Expr) -> Expr:
    """A flat sum in one go. `signs` has, for each later term, whether it is negated and where."""
    signed = [-t if negated else t for (negated, _), t in zip(signs, terms[1:], strict=True)]
    try:
        return ex.Add(*ex.terms_of(ex.as_expr(terms[0])), *map(ex.as_expr, signed))
    except ex.ShapeError:
        return fold([(Expr.__add__, at) for _, at in signs], terms[0], *signed)


def mark_applied(left: Tree, right: Tree, is_transposed: bool, scope: Scope) -> None:
    """A scalar is written in front of a matrix, so the x of A x and of a' x is none."""
    known = scope.lookup(left.text) if isinstance(left, Name) else left
    if isinstance(left, Name) and known is None:
        is_matrix = left.text[0].isupper() and left.text not in ("N", "I")
    else:
        is_matrix = isinstance(known, Expr) and not known.is_scalar
    scalars = SURE_SCALARS if is_transposed else USUAL_SCALARS
    if isinstance(right, Name) and (is_transposed or is_matrix) and right.text not in scalars:
        with_role(right, "matrix")


def after_divisor(
    factor: Tree, doubtful: Literal["scalar", "letter", "norm"]
) -> Callable[[Expr, Expr], Expr]:
    """In a/2s^2 the s may be under the slash; in 1/2 x and in D/2 log(2 pi) it is not.

    In doubt is any scalar, a scalar letter, or only a norm or a root that follows another.
    """
    if isinstance(factor, Name) and (doubtful == "scalar" or factor.text in ("n", "m", "N")):
        is_small = factor.text[0].islower() and factor.text[0] not in (*USUAL_VECTORS, "y")
        with_role(factor, "scalar" if is_small or factor.text in SCALAR_CAPITALS else "value")

    def multiply(left: Expr, right: Expr) -> Expr:
        base = right.operand if isinstance(right, ex.Pow) else right
        is_letter = base.is_variable or isinstance(base, ex.Pi | ex.Named)
        divisors = [f.operand for f in ex.factors_of(left) if isinstance(f, ex.Pow)]
        is_repeated = isinstance(base, op.Norm | op.Abs | op.Sqrt) and any(
            type(base) is type(divisor) for divisor in divisors
        )
        is_doubtful = doubtful == "scalar" or (doubtful == "letter" and is_letter) or is_repeated
        if right.is_scalar and is_doubtful:
            raise Ambiguous(
                f"{right} may stand under the slash; write a / (b * {right}) or (a / b) * {right}"
            )
        return left @ right

    return multiply
