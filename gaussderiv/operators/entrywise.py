"""Functions of a number, which act on a matrix entry by entry."""

from __future__ import annotations

from typing import Any, ClassVar

import sympy
from sympy.printing.latex import accepted_latex_functions

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import POWER, PRODUCT
from gaussderiv.operators import scalars


def times(*factors: Expr) -> Expr:
    """Entry by entry."""
    return ex.mul(*factors) if factors[0].is_scalar else ex.Hadamard(*factors)


def raised(base: Expr, exponent: Expr) -> Expr:
    """Entry by entry."""
    return ex.power(base, exponent) if base.is_scalar else ex.HadamardPower(base, exponent)


def _node_of(node: Expr, parts: list[Expr]) -> Expr:
    if isinstance(node, ex.Mul):
        return times(*parts)
    return raised(*parts) if isinstance(node, ex.Pow) else type(node)(*parts)


class Entrywise(Operator):
    """`stock` is SymPy's function, which gives the slope, the symmetry and the plain values."""

    roles, transposes, stays_beside = ("value",), "commute", True
    is_entrywise = True
    routine: ClassVar[tuple[str, str] | None] = None  # by default, the array library's of its name
    has_kink: ClassVar[bool] = False  # or a jump, where its operand is 0
    needs_positive: ClassVar[bool] = False
    is_also_of_matrices: ClassVar[bool] = False  # a book means the matrix function by its name

    def infer_shape(self) -> Shape:
        return self.operand.shape

    @property
    def kink(self) -> Expr | None:
        return self.operand if self.has_kink else None

    @property
    def domain(self) -> Expr | None:
        return self.operand if self.needs_positive else None

    def tidied(self, algebra: Tidying) -> Expr | None:
        u, one = self.operand, ex.ones_like(self.shape)
        if u.is_row:
            return algebra.transposed(algebra.tidy(type(self)(algebra.transposed(u))))
        is_plain = u is one or ex.is_zero(u)
        if is_plain and (value := scalars.value_of(self.stock, int(u is one))) is not None:
            return algebra.mul(value, one)
        if ex.split(u).coefficient < 0 and (sign := scalars.parity_of(self.stock)):
            return algebra.mul(sign, algebra.tidy(type(self)(algebra.negated(u))))
        return None

    @property
    def slope(self) -> Expr | None:
        formula, one = scalars.slope_of(self.stock), ex.ones_like(self.shape)
        return formula and scalars.lifted(formula, self.operand, one, _node_of)

    def differential(self, d: Change) -> Expr | None:
        return (slope := self.slope) and times(slope, d(self.operand))

    @property
    def is_marked(self) -> bool:
        """Whether a reader would take it for the matrix function, without a mark."""
        return self.is_also_of_matrices and self.is_square and not self.is_scalar

    def command(self, printer: Any) -> str:
        known = [n for n in (self.name, *self.aliases) if n in (*accepted_latex_functions, "exp")]
        return f"\\{known[0]}" if known else rf"\operatorname{{{self.name}}}"

    def latex(self, printer: Any) -> Printed:
        name = self.command(printer) + r"^{\circ}" * self.is_marked
        return name + printer.bracket(printer(self.operand)), POWER

    def unicode(self, printer: Any) -> Printed | None:
        return printer.call(f"{self.name}.", self.args) if self.is_marked else None

    def lowered(self, code: Any) -> Any:
        return code.call(*self.routine or ("array", self.name), self.operand)


class Exp(Entrywise):
    """The exponential, entry by entry."""

    name, stock, always, is_also_of_matrices = "exp", sympy.exp, ("positive",), True

    @property
    def logarithm(self) -> Expr:
        return self.operand

    def tidied(self, algebra: Tidying) -> Expr | None:
        return self.operand.operand if isinstance(self.operand, Log) else super().tidied(algebra)


class Log(Entrywise):
    """The natural logarithm, entry by entry."""

    name, aliases, stock = "log", ("ln",), sympy.log
    needs_positive = is_also_of_matrices = True

    def tidied(self, algebra: Tidying) -> Expr | None:
        return (isinstance(u := self.operand, Operator) and u.logarithm) or super().tidied(algebra)

    @property
    def reaches_right(self) -> bool:
        is_letter = isinstance(self.operand, ex.Symbol | ex.Named | ex.Member | ex.Pi)
        is_compact = getattr(self.operand, "is_compact", False)
        is_compact = is_compact or self.operand in (ex.TWO, 2 * ex.Pi())
        return (is_letter or is_compact) and not self.is_marked

    def command(self, printer: Any) -> str:
        return f"\\{printer.notation.log}"

    def latex(self, printer: Any) -> Printed:
        if self.reaches_right:
            return f"{self.command(printer)} {printer(self.operand)}", PRODUCT
        return super().latex(printer)


class Sqrt(Entrywise):
    """The square root, entry by entry."""

    name, stock, always = "sqrt", staticmethod(sympy.sqrt), ("nonnegative",)
    has_kink = needs_positive = is_also_of_matrices = True

    def has(self, fact: Fact) -> bool:
        return super().has(fact) or (fact == "positive" and ex.is_positive(self.operand))

    def tidied(self, algebra: Tidying) -> Expr:
        return algebra.power(self.operand, ex.HALF)

    @property
    def slope(self) -> Expr:
        return raised(self.operand, -ex.HALF) / 2

    def latex(self, printer: Any) -> Printed:
        if self.is_marked:
            return f"{printer(self.operand, POWER + 1)}^{{\\circ 1/2}}", POWER
        return rf"\sqrt{{{printer.whole(self.operand)}}}", POWER


class Sigmoid(Entrywise):
    """1 / (1 + exp(−u)), entry by entry."""

    name, aliases, always, saturates = "sigmoid", ("sigm", "logistic"), ("positive",), True
    routine = "special", "expit"
    stock = staticmethod(lambda u: 1 / (1 + sympy.exp(-u)))

    @property
    def slope(self) -> Expr:
        return times(self, ex.ones_like(self.shape) - self)


class Softplus(Entrywise):
    """log(1 + exp(u)), entry by entry."""

    name, always, saturates = "softplus", ("positive",), True
    stock = staticmethod(lambda u: sympy.log(1 + sympy.exp(u)))

    @property
    def slope(self) -> Expr:
        return Sigmoid(self.operand)

    def lowered(self, code: Any) -> Any:
        return code.call("array", "logaddexp", ex.ZERO, self.operand)


class Abs(Entrywise):
    """The absolute value, entry by entry."""

    name, stock, has_kink, always = "abs", sympy.Abs, True, ("nonnegative",)

    def tidied(self, algebra: Tidying) -> Expr | None:
        return self.operand if ex.is_nonnegative(self.operand) else super().tidied(algebra)


class _Jump(Entrywise):
    """Flat on both sides of 0, and 1 above it."""

    has_kink = True

    def tidied(self, algebra: Tidying) -> Expr | None:
        return ex.ones_like(self.shape) if ex.is_positive(self.operand) else super().tidied(algebra)

    @property
    def slope(self) -> Expr:
        return ex.zero_like(self.shape)


class Sign(_Jump):
    """−1, 0 or 1, entry by entry."""

    name, aliases, stock = "sign", ("sgn",), sympy.sign


class UnitStep(_Jump):
    """1 where an entry is above 0, and else 0."""

    name, aliases, always = "step", ("heaviside",), ("nonnegative",)
    stock = staticmethod(lambda u: sympy.Heaviside(u, 0))

    def lowered(self, code: Any) -> Any:
        return code.call("array", "heaviside", self.operand, ex.ZERO)


class Relu(Entrywise):
    """max(u, 0), entry by entry."""

    name, aliases, has_kink, always = "relu", ("ReLU",), True, ("nonnegative",)
    stock = staticmethod(lambda u: sympy.Max(u, 0))

    @property
    def slope(self) -> Expr:
        return UnitStep(self.operand)

    def lowered(self, code: Any) -> Any:
        return code.call("array", "maximum", self.operand, ex.ZERO)
