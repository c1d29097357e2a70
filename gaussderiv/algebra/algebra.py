"""The tidy form, and the operations that keep formulas in it.

A tidy formula has its scalars in front, transposes on single factors, like terms collected and
inverses cancelled. No bracket is multiplied out, and the author's order stays.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import identities, keys, powers, products, sums, transposes
from gaussderiv.expressions import Expr


class Algebra:
    """Operations on tidy formulas. With `structured`, they use declared symmetry and triangles."""

    def __init__(self, structured: bool) -> None:
        self.structured = structured

    def _remembered(self, compute: Callable[[Algebra, Expr], Expr], expr: Expr) -> Expr:
        slot = (compute, self.structured)
        result: Expr | None = expr.memo.get(slot)
        if result is None:
            result = expr.memo[slot] = compute(self, expr)
        return result

    def tidy(self, expr: Expr) -> Expr:
        return self._remembered(identities.tidy, expr)

    def transposed(self, expr: Expr) -> Expr:
        return expr if expr.is_scalar else self._remembered(transposes.transposed, expr)

    def key(self, expr: Expr) -> Expr:
        """The same node for formulas that differ only in order, or in where signs are put."""
        return self._remembered(keys.key, expr)

    def monic(self, expr: Expr) -> tuple[Fraction, Expr]:
        """The key, split into a number and the rest."""
        key = self.key(expr)
        if isinstance(key, ex.Num):
            return key.value, ex.ONE
        if isinstance(key, ex.Mul) and isinstance(key.operand, ex.Num):
            return key.operand.value, key.args[1]
        return ex.ONE.value, key

    def is_symmetric(self, expr: Expr) -> bool:
        tidy = self.tidy(expr)
        return expr.is_square and self.key(self.transposed(tidy)) is self.key(tidy)

    def add(self, *terms: Expr) -> Expr:
        return sums.add(self, terms)

    def mul(self, *factors: Expr) -> Expr:
        return products.mul(self, factors)

    def hadamard(self, *factors: Expr) -> Expr:
        return products.hadamard(self, factors)

    def power(self, base: Expr, exponent: Expr) -> Expr:
        """Of a scalar, or entry by entry."""
        return powers.power(self, base, exponent)

    def negated(self, expr: Expr) -> Expr:
        return self.mul(ex.MINUS_ONE, expr)

    def opposite(self, expr: Expr) -> Expr:
        """Negated term by term, with no minus in front of a bracket."""
        return self.add(*map(self.negated, ex.terms_of(expr)))

    def subtract(self, left: Expr, right: Expr) -> Expr:
        return self.add(left, *map(self.negated, ex.terms_of(right)))

    def inverse(self, expr: Expr) -> Expr:
        return self.tidy(ex.power(expr, ex.MINUS_ONE))

    def inner(self, left: Expr, right: Expr) -> Expr:
        """tr(leftᵀ right)."""
        return self.tidy(op.Trace(self.mul(self.transposed(left), right)))


STRUCTURED = Algebra(structured=True)
PLAIN = Algebra(structured=False)
