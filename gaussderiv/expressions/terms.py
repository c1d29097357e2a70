"""A product taken apart: a number, scalar factors, and a chain of matrices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from gaussderiv.expressions.constants import Ones, Zeros
from gaussderiv.expressions.core import (
    ONE,
    SCALAR,
    ZERO,
    Expr,
    Num,
    Pow,
    Shape,
    Transpose,
    chain_of,
    factors_of,
    mul,
    number,
)
from gaussderiv.expressions.traversal import per_node

_LONGEST_SPREAD = 4


@dataclass(frozen=True)
class Term:
    coefficient: Fraction
    scalars: tuple[Expr, ...]
    chain: tuple[Expr, ...]

    @property
    def scale(self) -> Expr:
        """Everything but the chain."""
        return mul(number(self.coefficient), *self.scalars)


@per_node
def split(expr: Expr) -> Term:
    coefficient, scalars = Fraction(1), []
    chain: tuple[Expr, ...] = ()
    for factor in factors_of(expr):
        if isinstance(factor, Num):
            coefficient *= factor.value
        elif factor.is_scalar:
            scalars.append(factor)
        else:
            chain = chain_of(factor)
    return Term(coefficient, tuple(scalars), chain)


def spread(chain: Sequence[Expr]) -> list[Expr]:
    """The chain with its low powers written out, so that single factors can be matched."""
    factors = []
    for factor in chain:
        is_low = (
            isinstance(factor, Pow)
            and isinstance(factor.exponent, Num)
            and 1 < factor.exponent.value <= _LONGEST_SPREAD
        )
        factors += [factor.operand] * factor.args[1].data[0] if is_low else [factor]
    return factors


def is_zero(expr: Expr) -> bool:
    return expr is ZERO or isinstance(expr, Zeros)


def is_whole(expr: Expr) -> bool:
    return isinstance(expr, Num) and expr.data[1] == 1


def zero_like(shape: Shape) -> Expr:
    return ZERO if shape == SCALAR else Zeros(*shape)


def ones_like(shape: Shape) -> Expr:
    if shape[0] is ONE:
        return ONE if shape[1] is ONE else Transpose(Ones(shape[1], ONE))
    return Ones(*shape)


def outer_split(chain: Sequence[Expr]) -> int | None:
    """Where a chain falls into a column times a row, if it does."""
    return next((k for k in range(1, len(chain)) if chain[k].rows is ONE), None)
