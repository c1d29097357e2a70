"""Circular and hyperbolic functions."""

from __future__ import annotations

import sympy

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.operators.entrywise import Entrywise, raised


class Sin(Entrywise):
    """The sine, entry by entry."""

    name, stock, is_also_of_matrices = "sin", sympy.sin, True


class Cos(Entrywise):
    """The cosine, entry by entry."""

    name, stock, is_also_of_matrices = "cos", sympy.cos, True


class Tanh(Entrywise):
    """The hyperbolic tangent, entry by entry."""

    name, stock, saturates = "tanh", sympy.tanh, True


class Tan(Entrywise):
    """The tangent, entry by entry."""

    name, stock = "tan", sympy.tan

    @property
    def kink(self) -> Expr:
        return Cos(self.operand)


class _OfRatio(Entrywise):
    @property
    def kink(self) -> Expr:
        return ex.ones_like(self.shape) - raised(self.operand, ex.TWO)

    domain = kink


class Asin(_OfRatio):
    """The arc sine, entry by entry."""

    name, aliases, stock = "asin", ("arcsin",), sympy.asin


class Acos(_OfRatio):
    """The arc cosine, entry by entry."""

    name, aliases, stock = "acos", ("arccos",), sympy.acos


class Atan(Entrywise):
    """The arc tangent, entry by entry."""

    name, aliases, stock = "atan", ("arctan",), sympy.atan

    @property
    def kink(self) -> Expr | None:
        """It jumps by π where its operand has a pole."""
        powers = [n for n in ex.nodes(self.operand) if isinstance(n, ex.Pow | ex.HadamardPower)]
        below = [n.operand for n in powers if n.operand.free and not ex.is_positive(n.args[1])]
        return (
            ex.mul(*[u if u.is_scalar else ex.Entry(u, ex.ONE, ex.ONE) for u in below])
            if below
            else None
        )


class Sinh(Entrywise):
    """The hyperbolic sine, entry by entry."""

    name, stock, is_also_of_matrices = "sinh", sympy.sinh, True


class Cosh(Entrywise):
    """The hyperbolic cosine, entry by entry."""

    name, stock, always, is_also_of_matrices = "cosh", sympy.cosh, ("positive",), True
