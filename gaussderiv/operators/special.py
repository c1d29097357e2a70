"""The error function, the gamma function, and their kin."""

from __future__ import annotations

from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr, Fact, Printed
from gaussderiv.operators.densities import Normal
from gaussderiv.operators.entrywise import Entrywise, Exp, Log, raised


class Erf(Entrywise):
    """The error function, entry by entry."""

    name, stock, routine, saturates = "erf", sympy.erf, ("special", "erf"), True


class LogGamma(Entrywise):
    """The logarithm of the gamma function, entry by entry."""

    name, stock, needs_positive = "loggamma", sympy.loggamma, True
    routine = "special", "gammaln"

    @property
    def reaches_right(self) -> bool:
        return Log(Gamma(self.operand)).reaches_right

    def latex(self, printer: Any) -> Printed:
        printed: Printed = printer.ranked(Log(Gamma(self.operand)))
        return printed


class Digamma(Entrywise):
    """The slope of loggamma, entry by entry."""

    name, stock, routine = "digamma", sympy.digamma, ("special", "digamma")


class Trigamma(Entrywise):
    """The slope of digamma, entry by entry."""

    name, stock = "trigamma", sympy.trigamma

    def lowered(self, code: Any) -> Any:
        return code.call("special", "polygamma", ex.ONE, self.operand)


class Gamma(Entrywise):
    """The gamma function, entry by entry."""

    name, stock, routine = "gamma", sympy.gamma, ("special", "gamma")
    is_compact = True

    def has(self, fact: Fact) -> bool:
        return fact == "positive" and ex.is_positive(self.operand)

    @property
    def logarithm(self) -> Expr | None:
        return LogGamma(self.operand) if ex.is_positive(self) else None

    def command(self, printer: Any) -> str:
        return r"\Gamma"


class NormalCdf(Entrywise):
    """Φ, the standard Gaussian's distribution function, entry by entry."""

    name, aliases, always, routine = "normal_cdf", ("ndtr",), ("positive",), ("special", "ndtr")
    stock = staticmethod(lambda u: (1 + sympy.erf(u / sympy.sqrt(2))) / 2)
    saturates = True

    @property
    def slope(self) -> Expr:
        if self.is_scalar:
            return Normal(self.operand, ex.ZERO, ex.ONE)
        return Exp(-raised(self.operand, ex.TWO) / 2) / (2 * ex.Pi()) ** ex.HALF

    def command(self, printer: Any) -> str:
        return r"\Phi"
