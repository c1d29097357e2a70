"""Recognises sigmoid, softmax and tanh in quotients of exponentials."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED as algebra
from gaussderiv.algebra.commutative import over_common_denominator
from gaussderiv.algebra.powers import as_power, power
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import is_whole, ones_like, split


def _exponent_of(node: Expr) -> Expr | None:
    return node.operand if isinstance(node, op.Exp) else None


def _combined(*factors: Expr) -> Expr:
    return (algebra.mul if factors[-1].is_scalar else algebra.hadamard)(*factors)


def _softmax(node: Expr, base: Expr) -> Expr | None:
    """exp(x) / sum(exp(x))."""
    term = split(node)
    u = _exponent_of(base.operand) if isinstance(base, op.Total) else None
    if u is None or not u.is_column or base.operand not in term.chain:
        return None
    k = term.chain.index(base.operand)
    return algebra.mul(term.scale, base, *term.chain[:k], op.Softmax(u), *term.chain[k + 1 :])


def _quotient(node: Expr, factors: tuple[Expr, ...], base: Expr) -> Expr | None:
    """Takes one factor 1 / base into a sigmoid or a tanh."""
    if not isinstance(base, ex.Add) or len(base.args) != 2:
        return None
    for first, second in (base.args, base.args[::-1]):
        u, v = _exponent_of(first), _exponent_of(second)
        if u is not None and second is ones_like(base.shape):
            if any(as_power(factor)[0] is first for factor in factors):
                over = power(algebra, first, ex.MINUS_ONE)
                return _combined(node, base, over, op.Sigmoid(u))
            return _combined(node, base, op.Sigmoid(algebra.opposite(u)))
        if u is not None and v is not None and algebra.key(algebra.opposite(u)) is algebra.key(v):
            wanted = algebra.key(algebra.subtract(first, second))
            for top in (factor for factor in factors if algebra.key(factor) is wanted):
                over = power(algebra, top, ex.MINUS_ONE)
                return _combined(node, base, over, op.Tanh(u))
    return None


def recognise_functions(node: Expr) -> Expr:
    """For one tidy product or reciprocal."""
    factors = node.args if isinstance(node, ex.Mul | ex.Hadamard) else (node,)
    for base, exponent in map(as_power, factors):
        if is_whole(exponent) and -8 < exponent.data[0] < 0:
            result = _softmax(node, base) or _quotient(node, factors, base)
            if result is not None:
                return recognise_functions(result)
    return node


def in_one_sigmoid(expr: Expr) -> Expr:
    """Writes sigmoid(−u) and exp(±u) in terms of sigmoid(u), where that occurs, so they can
    cancel.
    """
    functions = ex.visible(op.Entrywise, expr)
    sigmoids = [node for node in functions if isinstance(node, op.Sigmoid)]
    sigmoids.sort(key=lambda node: -split(ex.terms_of(node.operand)[0]).coefficient)
    swaps: dict[Expr, Expr] = {}
    for sigmoid in (node for node in sigmoids if node not in swaps):
        rest, u = algebra.subtract(ones_like(sigmoid.shape), sigmoid), sigmoid.operand
        forms = {
            ("sigmoid", algebra.key(algebra.opposite(u))): rest,
            ("exp", algebra.key(u)): _combined(sigmoid, power(algebra, rest, ex.MINUS_ONE)),
            ("exp", algebra.key(algebra.opposite(u))): _combined(
                rest, power(algebra, sigmoid, ex.MINUS_ONE)
            ),
        }
        keys = {node: (node.name, algebra.key(node.operand)) for node in functions}
        swaps |= {node: forms[key] for node, key in keys.items() if key in forms}
    return algebra.tidy(ex.transform(expr, swaps.get))


def in_exponentials(expr: Expr) -> Expr:
    """Each sigmoid of a scalar written out, so that odds and logarithms can cancel."""

    def opened(node: Expr) -> Expr | None:
        is_sigmoid = isinstance(node, op.Sigmoid) and node.is_scalar
        return 1 / (1 + op.Exp(-node.operand)) if is_sigmoid else None

    def cancelled(node: Expr) -> Expr:
        return over_common_denominator(algebra.tidy(node)) if node.is_scalar else node

    written_out = ex.transform(expr, opened)
    return expr if written_out is expr else algebra.tidy(ex.bottom_up(written_out, cancelled))
