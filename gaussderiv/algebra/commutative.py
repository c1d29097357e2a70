"""Scalars, and vectors under entry-by-entry products, commute: SymPy simplifies those."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.algebra.algebra import STRUCTURED, Algebra
from gaussderiv.algebra.powers import as_power, power
from gaussderiv.algebra.regrouping import multiplies_out
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import is_whole, ones_like

# Factoring a polynomial takes time that is exponential in its variables and degree.
_MOST_WEIGHT = 80
_MOST_ATOMS = 7
_MOST_DEGREE = 6


def has_fraction_over_sum(expr: Expr) -> bool:
    def is_over_sum(node: Expr) -> bool:
        base, exponent = as_power(node)
        return isinstance(base, ex.Add) and is_whole(exponent) and exponent.data[0] < 0

    return any(map(is_over_sum, ex.nodes(expr, enter=_is_arithmetic)))


def length_of(expr: Expr) -> int:
    """The weight, and more for each fraction that stands in a denominator."""

    def divisors(part: Expr) -> list[Expr]:
        powers = map(as_power, ex.nodes(part, enter=_is_arithmetic))
        return [base for base, exponent in powers if ex.split(exponent).coefficient < 0]

    return expr.weight + 2 * sum(len(divisors(base)) for base in divisors(expr))


def _is_arithmetic(node: Expr) -> bool:
    base, exponent = as_power(node)
    is_low_power = base is not node and is_whole(exponent) and abs(exponent.data[0]) <= _MOST_DEGREE
    return is_low_power or isinstance(node, ex.Add | ex.Mul | ex.Hadamard)


def over_common_denominator(expr: Expr, kept: Sequence[Expr] = ()) -> Expr:
    """The formula as one cancelled and factored fraction, if that is shorter.

    The `kept` sums may cancel, but are not multiplied out.
    """
    result = _as_fraction(expr, set())
    if result is expr or not multiplies_out(expr, result, kept):
        return result
    innermost = [total for total in kept if len(ex.visible(ex.Add, total)) == 1]
    return _as_fraction(expr, {STRUCTURED.monic(total)[1] for total in innermost})


def _with_plain_signs(product: Expr) -> Expr:
    """SymPy's −(a − 1) is 1 − a. A difference turns if that makes it or the product positive."""
    term = ex.split(product)
    sign, factors = term.coefficient, [*map(as_power, term.scalars)]
    for is_last_resort in (False, True):
        for k, (base, exponent) in enumerate(factors):
            if isinstance(base, ex.Add) and is_whole(exponent) and not ex.is_positive(base):
                turned = [*map(STRUCTURED.negated, base.args)]
                turned.sort(key=lambda part: ex.split(part).coefficient < 0)
                is_odd, other = exponent.data[0] % 2, ex.add(*turned)
                if (sign < 0 and is_odd) if is_last_resort else ex.is_positive(other):
                    sign, factors[k] = -sign if is_odd else sign, (other, exponent)
    powers = [base**exponent for base, exponent in factors]
    return STRUCTURED.mul(ex.number(sign), *powers, *term.chain)


def _as_fraction(expr: Expr, closed: set[Expr], algebra: Algebra = STRUCTURED) -> Expr:
    if expr.weight > _MOST_WEIGHT or not has_fraction_over_sum(expr):
        return expr
    atoms: dict[Expr, tuple[Any, Expr]] = {}

    def encode(node: Expr) -> Any:
        if isinstance(node, ex.Num):
            return sympy.Rational(node.value)
        if isinstance(node, ex.Ones):
            return sympy.S.One
        if not _is_arithmetic(node) or (
            isinstance(node, ex.Add) and algebra.monic(node)[1] in closed
        ):
            return atoms.setdefault(algebra.key(node), (sympy.Symbol(f"a{len(atoms)}"), node))[0]
        operation = sympy.Add if isinstance(node, ex.Add) else sympy.Mul
        return (sympy.Pow if as_power(node)[0] is not node else operation)(*map(encode, node.args))

    def decode(node: Any) -> Expr:
        if node.is_Rational:
            return ex.Num(node.p, node.q)
        if node.is_Symbol:
            return dict(atoms.values())[node]
        parts = [decode(argument) for argument in node.args]
        if node.is_Pow:
            return power(algebra, *parts)
        matrices = [part for part in parts if not part.is_scalar]
        if node.is_Add:
            filler = ones_like(matrices[0].shape) if matrices else ex.ONE
            return algebra.add(*[algebra.mul(p, filler) if p.is_scalar else p for p in parts])
        scalars = [part for part in parts if part.is_scalar]
        return algebra.mul(*scalars, *([algebra.hadamard(*matrices)] if matrices else []))

    encoded = encode(expr)
    if len(atoms) > _MOST_ATOMS or encoded.has(sympy.zoo, sympy.nan):
        return expr
    result = _with_plain_signs(decode(sympy.factor(encoded)))
    if result.shape != expr.shape:
        result = algebra.mul(result, ones_like(expr.shape))
    return min(expr, result, key=length_of)
