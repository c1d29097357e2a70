"""A scalar and a matrix that have a value together, where they may have none apart.

det(A) inv(A) is the adjugate, u / norm(u) is a unit vector, and exp(u) / sum(exp(u)) is a softmax.
prod(u) / u has the products of all entries but one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr, per_node
from gaussderiv.numeric.brackets import rebuilt
from gaussderiv.numeric.exponentials import reach
from gaussderiv.numeric.special import BRACKET, Adjugate, Special, is_fixed
from gaussderiv.operators import language as fn

# Lets the start of a chain of matrices absorb the scalar, if it can.
Change = Callable[[Sequence[Expr]], "Sequence[Expr] | None"]
_PRODUCTS = ex.Mul | ex.MatMul | ex.Hadamard
_LINEAR = (
    ex.Transpose | op.Trace | op.Total | op.DiagonalOf | op.DiagonalMatrix | op.Tril | ex.Entry
)


def _changed(node: Expr, change: Change) -> Expr | None:
    """The node with one factor changed, among those that it is linear in."""
    chain = ex.spread(ex.chain_of(node))
    for k in range(len(chain)):
        if (tail := change(chain[k:])) is not None:
            return STRUCTURED.mul(*chain[:k], *tail)
    if isinstance(node, ex.Add):
        terms = [new for term in node.args if (new := _changed(term, change)) is not None]
        return rebuilt(node, terms) if len(terms) == len(node.args) else None
    is_bracket = isinstance(node, ex.Named) and node.name == BRACKET
    for k, child in enumerate(
        node.args if is_bracket or isinstance(node, _PRODUCTS | _LINEAR) else ()
    ):
        if (new := _changed(child, change)) is not None:
            return rebuilt(node, [*node.args[:k], new, *node.args[k + 1 :]])
    return None


def _times_determinant(matrix: Expr) -> Change:
    def change(chain: Sequence[Expr]) -> Sequence[Expr] | None:
        if chain[0] is not ex.Inverse(matrix):
            return None
        if chain[-1].is_column:
            return [Adjugate(matrix, ex.mul(*chain[1:]))]
        return [Adjugate(matrix, fn.eye(matrix.rows)), *chain[1:]]

    return change


def _replacing(old: Expr, new: Expr) -> Change:
    length = len(ex.spread(ex.split(old).chain))

    def change(chain: Sequence[Expr]) -> Sequence[Expr] | None:
        for turn in (STRUCTURED.tidy, STRUCTURED.transposed):
            found = STRUCTURED.monic(STRUCTURED.mul(*chain[:length]))
            wanted = STRUCTURED.monic(turn(old))
            if found[1] is wanted[1]:
                return [ex.number(found[0] / wanted[0]), turn(new), *chain[length:]]
        return None

    return change


def _change_for(base: Expr, is_divisor: bool) -> Change | None:
    match base:
        case op.Det(matrix) if not is_divisor and not ex.is_invertible(matrix):
            return _times_determinant(matrix)
        case op.Product(u) if not is_divisor:
            return _replacing(ex.HadamardPower(u, ex.MINUS_ONE), Special("other_products", u))
        case op.Norm(u) if is_divisor:
            return _replacing(u, Special("divide_or_zero", u, base))
        case op.Total(op.Exp(u)) if is_divisor and u.is_column:
            return _replacing(base.operand, op.Softmax(u))
    return None


def _is_slope_of_power(exponent: Expr) -> bool:
    """Whether it is a p − 2 that may be negative, for a positive p."""
    is_settled = ex.is_whole(exponent) or ex.is_positive(exponent)
    return not is_settled and ex.is_positive(STRUCTURED.add(exponent, ex.TWO))


@per_node
def _guarded(scalar: Expr) -> dict[Expr, Expr]:
    """For each u, the scalar with 1 / norm(u) and norm(u)^(p − 2) made finite at u = 0."""
    base, exponent = al.as_power(scalar)
    if isinstance(base, op.Norm) and exponent is ex.MINUS_ONE:
        return {base.operand: Special("divide_or_zero", ex.ONE, base)}
    if isinstance(base, op.Norm) and _is_slope_of_power(exponent):
        return {base.operand: Special("one_for_zero", base) ** exponent}
    if is_fixed(scalar) or not isinstance(scalar, ex.Add | ex.Mul | ex.Named):
        return {}
    vectors = dict.fromkeys(u for part in scalar.args for u in _guarded(part))
    return {u: rebuilt(scalar, [_guarded(p).get(u, p) for p in scalar.args]) for u in vectors}


def with_unit_rows(product: ex.MatMul) -> ex.MatMul:
    """Rows that are divided by their lengths stay 0 where they are 0. So do columns."""
    chain = list(ex.spread(product.args))

    def squares(rows: Expr) -> list[Expr]:
        ones = ex.Ones.of(rows.cols, 1)
        forms = ex.HadamardPower(rows, ex.TWO) @ ones, op.DiagonalOf(rows @ rows.T)
        return [STRUCTURED.key(STRUCTURED.tidy(form)) for form in forms]

    for k, factor in enumerate(chain):
        if not isinstance(factor, op.DiagonalMatrix):
            continue
        beside = [*chain[k + 1 : k + 2], *map(STRUCTURED.transposed, chain[max(k - 1, 0) : k])]
        vector = ex.split(factor.operand).chain[0]
        for part in vector.args if isinstance(vector, ex.Hadamard) else [vector]:
            base, exponent = al.as_power(part)
            if exponent is -ex.HALF and any(STRUCTURED.key(base) in squares(x) for x in beside):
                guarded = ex.HadamardPower(Special("one_for_zero", base), exponent)
                return ex.MatMul(
                    *chain[:k], ex.substitute(factor, {part: guarded}), *chain[k + 1 :]
                )
    return product


def absorbed(product: Expr) -> Expr:
    powers = [al.as_power(factor) for factor in ex.split(product).scalars]
    # In a ratio of determinants, an adjugate would be out of range where the ratio is not.
    is_ratio = any(reach(base) and not ex.is_positive(exponent) for base, exponent in powers)
    for base, exponent in powers:
        is_divisor = not ex.is_positive(exponent)
        change = _change_for(base, is_divisor) if ex.is_whole(exponent) else None
        if change and (is_divisor or not is_ratio):
            rest = STRUCTURED.mul(product, base if is_divisor else STRUCTURED.inverse(base))
            if (changed := _changed(rest, change)) is not None:
                return absorbed(changed)
    for base, exponent in powers:  # each term of a p-norm's gradient has sign(u)
        is_below = isinstance(base, op.PNorm) and not ex.is_positive(exponent)
        if is_below and _changed(
            product, _replacing(op.Sign(base.operand), ex.ones_like(base.operand.shape))
        ):
            guard = {STRUCTURED.power(base, exponent): Special("one_for_zero", base) ** exponent}
            return rebuilt(product, [guard.get(factor, factor) for factor in product.args])
    for scalar in ex.split(product).scalars:  # as in (a / norm(u) + b) u
        is_divisor = al.as_power(scalar)[1] is ex.MINUS_ONE
        for u, guarded in () if is_divisor else _guarded(scalar).items():
            if _changed(product, _replacing(u, u)) is not None:
                return rebuilt(product, [guarded if f is scalar else f for f in product.args])
    return product
