"""The operators that make one number of a matrix, and softmax, which is the gradient of one."""

from __future__ import annotations

from typing import Any

from sympy.matrices import expressions as stock

from gaussderiv import expressions as ex
from gaussderiv.expressions import Change, Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import ATOM, POWER, PRODUCT, require_square
from gaussderiv.operators.arrangements import (
    DiagonalMatrix,
    DiagonalOf,
    Kron,
    Vec,
    has_positive_diagonal,
)
from gaussderiv.operators.entrywise import Abs, Exp, Log, Sign, Sqrt


def _traced(product: Expr) -> Expr:
    return product if product.is_scalar else Trace(product)


class _OfSquare(Operator):
    transposes = "vanish"

    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return ex.SCALAR


class Trace(_OfSquare):
    """The trace."""

    name, aliases, stock = "tr", ("trace", "Tr", "Trace"), stock.Trace
    linear_in, stays_beside = (0,), True

    def has(self, fact: Fact) -> bool:
        return fact == "positive" and has_positive_diagonal(self.operand)

    def tidied(self, algebra: Tidying) -> Expr | None:
        match matrix := self.operand:
            case ex.Eye():
                return matrix.rows
            case DiagonalMatrix(vector):
                return algebra.tidy(Total(vector))
            case Kron() if matrix.operand.is_square:
                return algebra.tidy(ex.mul(*map(Trace, matrix.args)))
            case ex.MatMul(chain):
                if (start := ex.outer_split(chain)) is not None:
                    return algebra.mul(*chain[start:], *chain[:start])
                for start in (1, len(chain) - 1):
                    rotated = algebra.mul(*chain[start:], *chain[:start])
                    if rotated.weight < matrix.weight:
                        return algebra.tidy(Trace(rotated))
        return None

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.mul(weight, ex.Eye.of(self.operand.rows))

    def latex(self, printer: Any) -> Printed:
        operand = printer.bracket(printer.sized(self.operand))
        return rf"\operatorname{{{printer.notation.trace}}}{operand}", POWER

    def lowered(self, code: Any) -> Any:
        return code.trace(self.operand)


class Total(Operator):
    """The sum of the entries."""

    name, linear_in, transposes = "sum", (0,), "vanish"

    def has(self, fact: Fact) -> bool:
        return fact == "positive" and ex.is_positive(self.operand)

    def tidied(self, algebra: Tidying) -> Expr | None:
        match matrix := self.operand:
            case ex.Ones():
                return algebra.mul(*map(algebra.tidy, matrix.shape))
            case Softmax():
                return ex.ONE
            case ex.MatMul((*rest, ex.Ones() as ones)) if ones.is_column:
                return algebra.tidy(Total(ex.mul(*rest)))
            case Vec(inner) | DiagonalMatrix(inner):
                return algebra.tidy(Total(inner))
            case DiagonalOf(inner):
                return algebra.tidy(Trace(inner))
        return None

    @property
    def definition(self) -> Expr:
        return _traced(ex.Ones.of(self.operand.cols, self.operand.rows) @ self.operand)

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        return algebra.mul(weight, ex.ones_like(self.operand.shape))

    def lowered(self, code: Any) -> Any:
        return code.reduce("array", "sum", self.operand)


class Det(_OfSquare):
    """The determinant."""

    name, aliases, stock, is_compact = "det", ("Det",), stock.Determinant, True

    def has(self, fact: Fact) -> bool:
        return fact == "positive" and has_positive_diagonal(self.operand)

    @property
    def logarithm(self) -> Expr | None:
        return LogDet(self.operand) if ex.is_positive(self) else None

    def tidied(self, algebra: Tidying) -> Expr | None:
        match matrix := self.operand:
            case ex.Eye():
                return ex.ONE
            case ex.Mul((*_, ex.Eye())) if ex.is_positive(scale := ex.split(matrix).scale):
                return algebra.tidy(scale**matrix.rows)
            case ex.Inverse(inner):
                return algebra.inverse(algebra.tidy(Det(inner)))
        return matrix if matrix.is_scalar else None

    def differential(self, d: Change) -> Expr:
        return self * LogDet(self.operand).differential(d)

    def latex(self, printer: Any) -> Printed:
        if printer.notation.determinant == "det" or self.operand.is_scalar:
            return r"\det" + printer.bracket(printer.sized(self.operand)), POWER
        return printer.bracket(printer.sized(self.operand), r"\lvert", r"\rvert"), ATOM

    def unicode(self, printer: Any) -> Printed:
        return f"|{printer(self.operand)}|", ATOM

    def lowered(self, code: Any) -> Any:
        return code.det(self.operand)


class LogDet(_OfSquare):
    """log |det A|."""

    name, reference, reaches_right = "logdet", "PRML C.22", True

    @property
    def kink(self) -> Expr:
        return Det(self.operand)

    def tidied(self, algebra: Tidying) -> Expr | None:
        match matrix := self.operand:
            case ex.Eye():
                return ex.ZERO
            case ex.Mul((*_, ex.Eye())) if ex.is_positive(scale := ex.split(matrix).scale):
                return algebra.tidy(matrix.rows * Log(scale))
            case ex.Inverse(inner):
                return algebra.negated(algebra.tidy(LogDet(inner)))
        return algebra.tidy(Log(matrix)) if matrix.is_scalar and ex.is_positive(matrix) else None

    @property
    def definition(self) -> Expr:
        return Log(Abs(Det(self.operand)))

    def differential(self, d: Change) -> Expr:
        product = ex.mul(ex.power(self.operand, ex.MINUS_ONE), d(self.operand))
        return product if self.operand.is_scalar else Trace(product)

    def latex(self, printer: Any) -> Printed:
        inside = printer(Det(self.operand))
        if not ex.is_positive(Det(self.operand)):
            inside = r"\det" + printer.bracket(printer.sized(self.operand))
            inside = printer.bracket(inside, r"\lvert", r"\rvert")
        return f"\\{printer.notation.log} {inside}", PRODUCT

    def lowered(self, code: Any) -> Any:
        return code.logdet(self.operand)


class Norm(Operator):
    """The 2-norm or the Frobenius norm."""

    name, always = "norm", ("nonnegative",)

    @property
    def kink(self) -> Expr:
        return self.operand

    def inner(self, other: Expr) -> Expr:
        u = self.operand
        product = ex.mul(u if u.is_scalar else u.T, other)
        return product if u.cols is ex.ONE else Trace(product)

    @property
    def definition(self) -> Expr:
        return Sqrt(self.inner(self.operand))

    def differential(self, d: Change) -> Expr:
        if self.operand.is_scalar:
            return Sign(self.operand) * d(self.operand)
        return ex.power(self, ex.MINUS_ONE) * self.inner(d(self.operand))

    def latex(self, printer: Any) -> Printed:
        mark = "" if self.operand.cols is ex.ONE else "_{F}"
        return printer.bracket(printer(self.operand), r"\lVert", r"\rVert") + mark, ATOM

    def unicode(self, printer: Any) -> Printed:
        return f"‖{printer(self.operand)}‖", ATOM

    def lowered(self, code: Any) -> Any:
        return code.norm(self.operand)


class LogSumExp(Operator):
    """log(sum(exp(x)))."""

    name, aliases = "logsumexp", ("LSE", "lse")

    def infer_shape(self) -> Shape:
        ex.require_column(self.operand, self.name)
        return ex.SCALAR

    @property
    def definition(self) -> Expr:
        return Log(Total(Exp(self.operand)))

    def differential(self, d: Change) -> Expr:
        return ex.mul(Softmax(self.operand).T, d(self.operand))

    def lowered(self, code: Any) -> Any:
        return code.reduce("special", "logsumexp", self.operand)


class Softmax(Operator):
    """exp(x) / sum(exp(x))."""

    name, always = "softmax", ("positive",)

    def infer_shape(self) -> Shape:
        ex.require_column(self.operand, self.name)
        return self.operand.shape

    @property
    def definition(self) -> Expr:
        return Exp(self.operand) / Total(Exp(self.operand))

    def differential(self, d: Change) -> Expr:
        return ex.mul(DiagonalMatrix.of(self) - self @ self.T, d(self.operand))

    def lowered(self, code: Any) -> Any:
        if self.is_scalar:
            return code.of(ex.ONE)
        return code.call("special", "softmax", self.operand, acts_on="vector")
