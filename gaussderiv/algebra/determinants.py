"""Takes determinants and roots of products apart, so that their factors can cancel."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.powers import as_power
from gaussderiv.expressions import Expr


def of_factors(kind: type[Expr], factors: tuple[Expr, ...]) -> Expr:
    """The determinant of a product, or its logarithm, from those of square factors."""
    return (ex.mul if kind is op.Det else ex.add)(*map(kind, factors))


def _apart(node: Expr) -> Expr:
    base, exponent = as_power(node)
    if base is not node and isinstance(base, ex.Mul) and all(map(ex.is_positive, base.args)):
        return ex.mul(*[factor**exponent for factor in base.args]) if node.is_scalar else node
    if not isinstance(node, op.Det | op.LogDet):
        return node
    kind, matrix = type(node), node.operand

    def raised(part: Expr, power: Expr) -> Expr:
        return _apart(kind(part)) ** power if kind is op.Det else power * _apart(kind(part))

    match matrix:
        case ex.Mul() if not matrix.is_scalar:
            term = ex.split(matrix)
            rest = raised(ex.mul(*term.chain), ex.ONE)
            scale = raised(term.scale, matrix.rows)
            return scale * rest if kind is op.Det else scale + rest
        case ex.MatMul(chain) if all(factor.is_square for factor in chain):
            return of_factors(kind, chain)
        case op.Kron(left) if left.is_square:
            pair = [raised(own, other.rows) for own, other in (matrix.args, matrix.args[::-1])]
            return (ex.mul if kind is op.Det else ex.add)(*pair)
    return ex.ZERO if kind is op.LogDet and ex.structure_of(matrix) == "orthogonal" else node


def with_factors_apart(expr: Expr) -> Expr:
    for _ in range(3):  # a product, its factors, and the roots that they then stand under
        expr = STRUCTURED.tidy(ex.bottom_up(expr, _apart))
    return expr
