"""What pieces of notation mean, once the shapes of their parts are known."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.documents.context import Unreadable
from gaussderiv.expressions import Expr, index_bounds
from gaussderiv.operators import language as fn
from gaussderiv.syntax.inference import Ambiguous
from gaussderiv.syntax.spellings import may_be_square

# The other conventions that a file may keep to.
ROWS, TRANSPOSED, DENOMINATOR, TIED = (
    "gradients as rows", "gradients by a matrix transposed", "Jacobians transposed", "tied"
)  # fmt: skip


def times(left: Expr, right: Expr, by: Callable[[Expr, Expr], Expr] = Expr.__matmul__) -> Expr:
    """A plain 0 fits any shape."""
    return ex.ZERO if ex.ZERO in (left, right) else by(left, right)


def transposed(base: Expr) -> Expr:
    if isinstance(base, ex.Pi):
        raise Unreadable("π is the number; for a vector, declare pi")
    if (
        isinstance(base, ex.Entry)
        and isinstance(base.operand, ex.Symbol)
        and base.operand.is_column
    ):
        whole = base.operand
        raise Unreadable(
            f"{base} is transposed, so it may be no entry; for samples, declare a family such as "
            f"`{whole}: vector({whole.rows})[N]`"
        )
    return base.T


def power_or_transpose(exponent: Expr, base: Expr) -> Expr:
    """With a declared number T, as in a discount γ^T."""
    is_letter = base.is_scalar and not isinstance(base, ex.MatMul | ex.Mul | ex.Add | ex.Entry)
    return base**exponent if is_letter else transposed(base)


def frobenius(left: Expr, right: Expr) -> Expr:
    if left.is_scalar or left.shape != right.shape:
        raise Unreadable("cannot read : here")
    return fn.tr(left.T @ right)


def total(*terms: Expr) -> Expr:
    """A plain 0 fits any shape."""
    kept = [term for term in terms if term is not ex.ZERO] or [ex.ZERO]
    return ex.Add(*kept) if kept[1:] else kept[0]


def gathered(member: Expr, count: Expr) -> Expr:
    unit = fn.single_entry(count, 1, "i", 1)
    return summed(member * unit if member.is_scalar else member @ unit.T, ex.Index("i"), count)


def divided(top: Expr, bottom: Expr) -> Expr:
    if not bottom.is_scalar and not bottom.is_column:
        raise Unreadable("a division by a matrix can mean several things")
    return top / bottom


def raised(doubts: list[str], base: Expr, exponent: Expr) -> Expr:
    exponent = STRUCTURED.tidy(exponent) if not exponent.free else exponent
    if not base.is_scalar and not (may_be_square(base) and ex.is_whole(exponent)):
        if base.is_square and ex.has_power(base, exponent):
            doubts.append(f"the superscript {exponent} on {base} may be no principal power")
            return base**exponent
        if exponent is ex.MINUS_ONE:
            return ex.Inverse(base)
        raise Unreadable(
            f"the power {exponent} of a {ex.describe(base)} is not in the formula language"
        )
    return base**exponent


def prime(base: Expr) -> Expr:
    """The derivative, for an unknown function of one scalar; else the transpose."""
    parameters = {
        p
        for symbol in ex.symbols_in(base)
        if isinstance(symbol, ex.Symbol)
        for p in symbol.parameters
    }
    if len(parameters) == 1 and all(p.is_scalar for p in parameters):
        return ex.Derivative(base, *parameters)
    if base.is_scalar and not isinstance(base, ex.MatMul):
        raise Unreadable("a prime on a scalar may be a derivative or a new name")
    return transposed(base)


def bars(inside: Expr) -> Expr:
    if inside.is_scalar:
        return fn.abs(inside)
    return fn.norm(inside) if inside.is_column else fn.det(inside)


def power_of_e(exponent: Expr) -> Expr:
    return ex.FUNCTIONS["expm" if may_be_square(exponent) else "exp"](exponent)


def pseudo_inverse(base: Expr) -> Expr:
    if ex.ONE in base.shape:
        raise Unreadable(
            rf"this mark on {base} may be the positive part; for that write \max(0, …)"
        )
    return ex.FUNCTIONS["pinv"](base)


def extreme(name: str, matrix: Expr) -> Expr:
    """λ_min(S), λ_max(S) or σ_max(A)."""
    is_eigenvalue = name.startswith("lambda")
    if is_eigenvalue and not (matrix.is_square and STRUCTURED.is_symmetric(matrix)):
        raise Unreadable(f"{name} is read only of a matrix that is declared or plainly symmetric")
    if not is_eigenvalue:
        return ex.FUNCTIONS["norm"](matrix, 2)
    least = ex.FUNCTIONS["eigvalsh"]
    return least(matrix)[1] if name.endswith("min") else -least(-matrix)[1]


def by_entries(term: Expr, indices: Sequence[Expr]) -> Expr | None:
    """[a_i b_j]_ij is the matrix with those entries, and [X_{i,:}]_i that with those rows."""
    bounds = [index_bounds(term, index) if index in term.free else [] for index in indices]
    most = 2 if term.is_scalar else int(term.is_row)
    if not (all(bounds) and 0 < len(indices) <= most):
        return None
    ranges = [part for i, own in zip(indices, bounds, strict=True) for part in (i, own[0])]
    return ex.FUNCTIONS["entries"](term, *ranges)


def call(name: str, *arguments: Expr) -> Expr:
    if fn.is_also_of_matrices(name) and may_be_square(arguments[0]):
        whole = rf" \operatorname{{{name}m}}" * (f"{name}m" in ex.FUNCTIONS)
        raise Ambiguous(
            f"{name} of a square matrix may be the matrix function{whole}; entry by entry, write "
            + (r"A^{\circ 1/2}" if name == "sqrt" else rf"\{name}^\circ")
        )
    if name in ("softmax", "logsumexp") and ex.ONE not in arguments[0].shape:
        raise Ambiguous(
            f"{name} of a matrix may be by rows or by columns; type {name}(X, axis=1) for rows"
        )
    if name == "diag" and arguments[1:]:
        return fn.diag(fn.block([[argument] for argument in arguments]))
    if not fn.takes(ex.FUNCTIONS[name], len(arguments)):
        raise Unreadable(f"{name} cannot take {len(arguments)} arguments")
    return ex.FUNCTIONS[name](*arguments)


def weights(*arguments: Expr) -> Expr:
    """A softmax of products of rows, A Bᵀ, that weights the rows of the next factor."""
    scores = arguments[0]
    is_of_rows = ex.ONE not in scores.shape and isinstance(ex.split(scores).chain[-1], ex.Transpose)
    if is_of_rows and ex.split(scores).chain[1:] and not arguments[1:]:
        return fn.softmax(scores, axis=1)
    return call("softmax", *arguments)


def family_of(formula: Expr, variable: Expr) -> str | None:
    """The convention that could change this derivative."""
    if isinstance(variable, ex.Transpose):
        return None
    matrix = variable.operand if isinstance(variable, ex.Entry) else variable
    if (
        formula.is_scalar
        and ex.structure_of(matrix) in ("symmetric", "spd")
        and not matrix.is_scalar
    ):
        return TIED
    if variable.is_scalar:
        return None
    return DENOMINATOR if not formula.is_scalar else ROWS if variable.is_column else TRANSPOSED


def derivative(conventions: frozenset[str], met: set[str], formula: Expr, variable: Expr) -> Expr:
    """Adds to `met` the convention that bears on it."""
    inner = variable.args[0] if variable.args else variable
    if isinstance(variable, ex.Inverse) and formula.is_scalar and isinstance(inner, ex.Symbol):
        return -inner.T @ derivative(conventions - {TIED}, set(), formula, inner) @ inner.T
    if isinstance(variable, ex.Pow) and isinstance(inner, ex.Symbol) and inner.is_scalar:
        return ex.Derivative(formula, inner) / ex.Derivative(variable, inner)
    moved = variable.operand if isinstance(variable, ex.Transpose) else variable
    if isinstance(moved, op.Vec | op.Vech) and formula.cols is ex.ONE:
        jacobian = ex.Jacobian(
            formula.operand if isinstance(formula, op.Vec) else formula, moved.operand
        )
        if jacobian.is_by_half != isinstance(moved, op.Vech):
            raise Unreadable("a derivative is read by vech of a symmetric matrix, and else by vec")
        family = family_of(formula, variable)
        met.update([family] if family else [])
        is_gradient = formula.is_scalar and moved is variable
        return jacobian.T if is_gradient != (family in conventions) else jacobian
    if formula.is_row and moved.is_column:
        return derivative(conventions - {DENOMINATOR}, set(), formula.T, moved).T
    if not ex.has_derivative(formula, moved):
        raise Unreadable(
            f"the derivative of a {ex.describe(formula)} by a {ex.describe(moved)} has no "
            "agreed layout"
        )
    family = family_of(formula, variable)
    met.update([family] if family else [])
    if family == TIED and TIED in conventions:
        return ex.TiedDerivative(formula, variable)
    plain = ex.Derivative(formula, variable)
    return plain.T if family in conventions else plain


def differential(variables: Sequence[Expr], formula: Expr) -> Expr:
    moving = [variable for variable in variables if ex.depends(formula, variable)]
    if not moving:
        raise Unreadable(
            f"it is not known what varies in d({formula}); add the comment `gaussderiv: vary NAME`"
        )
    return ex.add(*[fn.differential(formula, variable) for variable in moving])


def summed(term: Expr, index: Expr, count: Expr | None = None) -> Expr:
    if count is None:
        bounds = sorted(index_bounds(term, index), key=lambda size: str(size).startswith("?"))
        if not bounds:
            raise Unreadable(
                f"the sum over {index} has no upper bound, and nothing in it shows one"
            )
        count = bounds[0]
    try:
        return fn.sum(term, index, count)
    except ex.ShapeError as error:
        if any(str(size).startswith("?") for size in error.sizes or ()):
            raise
        raise Unreadable(str(error)) from None


def multiplied(term: Expr, index: Expr, count: Expr | None = None) -> Expr:
    if not term.is_scalar:
        raise Unreadable("a product of matrices over an index is not in the formula language")
    total = summed(fn.log(term), index, count)
    return fn.exp(total) if ex.is_positive(term) else fn.prod(term, *total.args[1:])


def expectation(densities: Sequence[Expr], is_named: bool, formula: Expr) -> Expr:
    """Under the named densities, or else under those of all random variables that it depends on."""
    needed = [density for density in densities if is_named or ex.depends(formula, density.operand)]
    for density in needed:
        needed += [d for d in densities if d not in needed and ex.depends(density, d.operand)]
    if not needed:
        raise Unreadable(
            "the expectation's distribution is not known; add a comment such as `gaussderiv: "
            "x ~ normal(mu, Sigma)`"
        )
    needed.sort(key=lambda density: sum(ex.depends(density, other.operand) for other in needed))
    return fn.expect(formula, *needed)


def covariance(
    densities: Sequence[Expr], is_named: bool, first: Expr, second: Expr | None = None
) -> Expr:
    mean = functools.partial(expectation, densities, is_named)
    other = first if second is None else second
    return mean(first @ other.T) - mean(first) @ mean(other).T
