"""Powers of scalars, and powers entry by entry, which follow the same laws."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import is_whole, is_zero, ones_like


def as_power(expr: Expr) -> tuple[Expr, Expr]:
    if isinstance(expr, ex.HadamardPower) or (isinstance(expr, ex.Pow) and expr.is_scalar):
        return expr.operand, expr.exponent
    return expr, ex.ONE


def _raised(base: Expr, exponent: Expr) -> Expr:
    if base.is_scalar or exponent is ex.ONE:
        return ex.power(base, exponent)
    return ex.HadamardPower(base, exponent)


def _root(value: Fraction, exponent: Fraction) -> Expr | None:
    """The power of a number, where it is rational."""
    if value < 0 or max(value.numerator, value.denominator) > 2**50:
        return None
    top, bottom = (round(part ** (1 / exponent.denominator)) for part in value.as_integer_ratio())
    if exponent.denominator > 64 or Fraction(top, bottom) ** exponent.denominator != value:
        return None
    return ex.power(ex.number(Fraction(top, bottom)), ex.number(exponent.numerator))


def power(algebra: Tidying, base: Expr, exponent: Expr) -> Expr:
    if exponent is ex.ZERO or base is ex.ONE or isinstance(base, ex.Ones):
        return ones_like(base.shape)
    if exponent is ex.ONE:
        return base
    if base.is_row:
        return algebra.transposed(power(algebra, algebra.transposed(base), exponent))
    if isinstance(base, ex.Num) and isinstance(exponent, ex.Num):
        root = _root(base.value, exponent.value)
        return ex.power(base, exponent) if root is None else root
    inner, inner_exponent = as_power(base)
    if inner is not base and (is_whole(exponent) or ex.is_nonnegative(inner)):
        return power(algebra, inner, algebra.mul(inner_exponent, exponent))
    if isinstance(base, ex.Mul | ex.Hadamard) and is_whole(exponent):
        combine = algebra.mul if isinstance(base, ex.Mul) else algebra.hadamard
        return combine(*[power(algebra, factor, exponent) for factor in base.args])
    return _raised(base, exponent)


def _without_signs(factors: Sequence[Expr]) -> list[Expr]:
    """sign(u) |u| is u, and sign(u) / |u| is 1 / u."""
    found = list(factors)
    for sign in (f for f in factors if isinstance(f, op.Sign)):
        size = op.Abs(sign.operand)
        for k, (base, exponent) in enumerate(map(as_power, found)):
            if base is size and is_whole(exponent) and exponent.data[0] % 2 and sign in found:
                found[k] = _raised(sign.operand, exponent)
                found.remove(sign)
                break
    return found


def merge_powers(algebra: Tidying, factors: Sequence[Expr]) -> list[Expr]:
    """Each base once, where it first stood. Numbers that come loose are among the results."""
    merged: dict[object, tuple[Expr, Expr]] = {}
    numbers = []
    for factor in _without_signs(factors):
        base, exponent = as_power(factor)
        if isinstance(base, op.Exp):
            slot: object = ("exp", algebra.monic(base.operand)[1])
        elif isinstance(base, ex.Num):
            slot = base
        else:
            slot = algebra.monic(base)[1]
        if slot in merged:
            first, so_far = merged[slot]
            if isinstance(slot, tuple) and algebra.key(first) is not algebra.key(base):
                total = algebra.add(
                    algebra.mul(so_far, first.operand), algebra.mul(exponent, base.operand)
                )
                merged[slot] = op.Exp(total), ex.ZERO if is_zero(total) else ex.ONE
                continue
            ratio = (
                ex.number(algebra.monic(base)[0] / algebra.monic(first)[0])
                if not is_zero(base)
                else ex.ONE
            )
            if ratio is ex.ONE or is_whole(exponent):
                numbers += [] if ratio is ex.ONE else [ex.power(ratio, exponent)]
                merged[slot] = first, algebra.add(so_far, exponent)
                continue
            slot = len(merged)
        merged[slot] = base, exponent
    return [*numbers, *[power(algebra, base, exponent) for base, exponent in merged.values()]]
