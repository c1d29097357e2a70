"""Functions from square matrices to square matrices."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import sympy

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Change, Expr, Fact, Operator, Printed, Shape, Tidying
from gaussderiv.expressions.core import ATOM, POWER, require_same_shape, require_square
from gaussderiv.operators import scalars
from gaussderiv.operators.arrangements import DiagonalMatrix, Kron, Tril
from gaussderiv.operators.reductions import Det


class OfMatrix(Operator):
    def infer_shape(self) -> Shape:
        require_square(self.operand, self.name)
        return self.operand.shape


class Chol(OfMatrix):
    """The lower Cholesky factor of the symmetric part."""

    name = "chol"

    @property
    def kink(self) -> Expr:
        return self.operand

    def differential(self, d: Change) -> Expr:
        inverse, change = ex.power(self, ex.MINUS_ONE), d(self.operand)
        inner = inverse @ (change + change.T) @ inverse.T / 2
        return self @ (Tril(inner) - DiagonalMatrix.of(DiagonalMatrix.of(inner)) / 2)

    def lowered(self, code: Any) -> Any:
        return code.cholesky(self.operand)


def sum_of_changes(*products: Sequence[Expr]) -> Expr:
    """Without the products that have a factor of 0."""
    kept = [p for p in products if not any(ex.is_zero(ex.factors_of(f)[-1]) for f in p)]
    return ex.add(*[ex.mul(*factors) for factors in kept or products])


def commute(algebra: Tidying, *matrices: Expr) -> bool:
    """Whether all are functions of one matrix."""

    def sources(node: Expr) -> set[Expr]:
        match node:
            case _ if node.is_scalar or isinstance(node, ex.Eye):
                return set()
            case ex.Inverse(inner) | ex.Pow(inner) | MatrixFunction(inner):
                return sources(inner)
            case ex.Transpose(inner):
                return set(map(algebra.transposed, sources(inner)))
            case ex.Add(parts) | ex.Mul(parts) | ex.MatMul(parts):
                found = set[Expr]().union(*map(sources, parts))
                return found if len(found) < 2 else {node}
        return {node}

    return len({algebra.monic(s)[1] for matrix in matrices for s in sources(matrix)}) < 2


class MatrixFunction(OfMatrix):
    """The principal value of `scalar`, SymPy's function of a number, in a square matrix.

    Its differential is the Fréchet derivative, which the language gets as NAME_frechet(A, E).
    Its code is the routine of its name in the linear algebra library.
    """

    transposes = "commute"
    scalar: Any = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            ex.FUNCTIONS[f"{cls.name}_frechet"] = functools.partial(_frechet, cls.name)

    def tidied(self, algebra: Tidying) -> Expr | None:
        is_unit = self.operand is ex.Eye.of(self.rows)
        is_plain = is_unit or ex.is_zero(self.operand)
        value = scalars.value_of(self.scalar, int(is_unit)) if is_plain else None
        return value and algebra.mul(value, ex.Eye.of(self.rows))

    @property
    def slope(self) -> Expr | None:
        """f′(A), if the language has the matrix functions for it."""
        known = {r.scalar: r for r in ex.OPERATORS if issubclass(r, MatrixFunction)}
        formula = scalars.slope_of(self.scalar)
        if formula is None or any(f.stock not in known for f in ex.visible(Operator, formula)):
            return None

        def node_of(node: Expr, parts: list[Expr]) -> Expr:
            if isinstance(node, ex.Pow):
                return ex.power(*parts)
            return known[node.stock](*parts) if isinstance(node, Operator) else node.rebuild(parts)

        return scalars.lifted(formula, self.operand, ex.Eye.of(self.rows), node_of)

    def differential(self, d: Change) -> Expr:
        return Frechet(self.name, self.operand, d(self.operand))

    def routine(self, code: Any, matrix: Any, shape: Shape) -> Any:
        """The code for any matrix in place of the operand."""
        return code.call("linalg", self.name, matrix)

    def lowered(self, code: Any) -> Any:
        return self.routine(code, self.operand, self.shape)

    def lowered_change(self, code: Any, direction: Expr) -> Any:
        return code.frechet(functools.partial(self.routine, code), self.operand, direction)


class Frechet(Operator):
    """Frechet(name, A, E): the change of that matrix function, to first order, as A moves by E.

    Any further arguments of the function come last.
    """

    fields, roles, linear_in, transposes = 1, ("matrix", "matrix", "scalar"), (1,), "commute"

    @property
    def function(self) -> MatrixFunction:
        (name,) = self.data
        call = ex.FUNCTIONS[name](self.operand, *self.args[2:])
        assert isinstance(call, MatrixFunction)
        return call

    @property
    def direction(self) -> Expr:
        return self.args[1]

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.function.name}_frechet"

    def infer_shape(self) -> Shape:
        require_same_shape(self.function, self.direction, "take as matrix and direction")
        return self.operand.shape

    def latex(self, printer: Any) -> Printed:
        printed: Printed = printer.call(rf"\operatorname{{D{self.function.name}}}", self.args)
        return printed

    def tidied(self, algebra: Tidying) -> Expr | None:
        """In a direction that commutes with A, the rule for numbers holds."""
        slope = self.function.slope if commute(algebra, *self.args) else None
        return slope and algebra.tidy(self.direction @ slope)

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr:
        turned = algebra.transposed(self.operand)
        return algebra.tidy(self.rebuild([turned, weight, *self.args[2:]]))

    def vectorised(self) -> Expr:
        """The divided difference at Aᵀ ⊗ I and I ⊗ A, which is a corner of a block's function."""
        unit = ex.Eye.of(self.rows)
        left, right = Kron(self.operand.T, unit), Kron(unit, self.operand)
        one, zero = ex.Eye.of(left.rows), ex.zero_like(left.shape)
        whole = self.function.rebuild(
            [ex.block_matrix([[left, one], [zero, right]]), *self.args[2:]]
        )
        return ex.block_matrix([[one, zero]]) @ whole @ ex.block_matrix([[zero], [one]])

    def lowered(self, code: Any) -> Any:
        return self.function.lowered_change(code, self.direction)


def _frechet(name: str, matrix: ex.Operand, direction: ex.Operand, *rest: ex.Operand) -> Expr:
    if len(rest) != len(inspect.signature(ex.FUNCTIONS[name]).parameters) - 1:
        raise InputError(f"{name}_frechet cannot take {2 + len(rest)} arguments")
    return Frechet(name, *map(ex.as_expr, (matrix, direction, *rest)))


class Expm(MatrixFunction):
    """The matrix exponential."""

    name, scalar, always = "expm", sympy.exp, ("invertible",)

    def has(self, fact: Fact) -> bool:
        is_symmetric = ex.structure_of(self.operand) in ex.SYMMETRIC_STRUCTURES
        return super().has(fact) or (fact == "definite" and is_symmetric)

    def tidied(self, algebra: Tidying) -> Expr | None:
        return self.operand.operand if isinstance(self.operand, Logm) else super().tidied(algebra)


class _Branching(MatrixFunction):
    """It has no real value at a negative eigenvalue."""

    @property
    def kink(self) -> Expr | None:
        return None if ex.is_definite(self.operand) else Det(self.operand)

    def routine(self, code: Any, matrix: Any, shape: Shape) -> Any:
        return code.primitive(self.name, shape, matrix, *self.args[1:])


class Logm(_Branching):
    """The principal logarithm of a matrix."""

    name, scalar = "logm", sympy.log

    def tidied(self, algebra: Tidying) -> Expr | None:
        if isinstance(self.operand, Expm) and algebra.is_symmetric(self.operand.operand):
            return self.operand.operand
        return super().tidied(algebra)

    def lowered(self, code: Any) -> Any:
        if not code.is_symmetric(self.operand):
            return super().lowered(code)
        return code.primitive("eigen_logm", self.shape, *code.eigh(self.operand))

    def lowered_change(self, code: Any, direction: Expr) -> Any:
        if not code.is_symmetric(self.operand):
            return super().lowered_change(code, direction)
        parts = code.eigh(self.operand)
        return code.primitive("eigen_frechet", self.shape, *parts, direction, ex.ZERO)


class MatrixPower(_Branching):
    """A principal power. One whose exponent is a whole number, written out, is the core's."""

    @property
    def exponent(self) -> Expr:
        return self.args[1] if self.args[1:] else ex.HALF

    def has(self, fact: Fact) -> bool:
        needs = {
            "definite": ex.is_definite,
            "semidefinite": ex.is_semidefinite,
            "invertible": ex.is_invertible,
        }
        return fact in needs and needs[fact](self.operand)

    @property
    def slope(self) -> Expr:
        if self.exponent is ex.HALF:
            return ex.power(self, ex.MINUS_ONE) / 2
        return self.exponent * Powm(self.operand, self.exponent - 1)

    @property
    def is_plain(self) -> bool:
        """Whether a raised exponent can only mean this."""
        return ex.has_power(self.operand, self.exponent)

    @property
    def inverted(self) -> Expr | None:
        return Powm(self.operand, -self.exponent) if self.is_plain else None

    def latex(self, printer: Any) -> Printed:
        raised: Printed = printer.raised(self.operand, printer.script(self.exponent))
        return raised if self.is_plain else super().latex(printer)

    def unicode(self, printer: Any) -> Printed:
        exponent = {ex.HALF: "½", -ex.HALF: "−½"}.get(self.exponent)
        return f"{printer(self.operand, ATOM)}^{exponent or printer(self.exponent, ATOM)}", POWER

    def lowered(self, code: Any) -> Any:
        if ex.is_integer(self.exponent) or not code.is_symmetric(self.operand):
            return super().lowered(code)
        chain = ex.chain_of(self.operand)
        if (
            len(chain) % 2 == 0
            and ex.is_semidefinite(self.operand)
            and ex.is_positive(self.exponent)
        ):
            # Of XᵀX, from X, whose small singular values the product would lose.
            _, values, vectors = code.svd(ex.mul(*chain[len(chain) // 2 :]))
            return code.primitive("eigen_powm", self.shape, values, vectors, 2 * self.exponent)
        return code.primitive("eigen_powm", self.shape, *code.eigh(self.operand), self.exponent)


class Sqrtm(MatrixPower):
    """The principal square root of a matrix."""

    name, scalar = "sqrtm", staticmethod(sympy.sqrt)

    def differential(self, d: Change) -> Expr:
        return ex.FUNCTIONS["sylvester"](self, self, d(self.operand))


class Powm(MatrixPower):
    """powm(A, p): A**p, for any matrix that has a principal power."""

    name, roles = "powm", ("matrix", "scalar")

    def infer_shape(self) -> Shape:
        ex.Pow(ex.TWO, self.exponent)  # the same demands on the exponent
        return super().infer_shape()

    def routine(self, code: Any, matrix: Any, shape: Shape) -> Any:
        if ex.is_integer(self.exponent):
            return code.whole_power(matrix, self.exponent)
        return super().routine(code, matrix, shape)

    def tidied(self, algebra: Tidying) -> Expr | None:
        base, exponent = self.args
        if base.is_scalar or ex.is_whole(exponent):
            return algebra.tidy(ex.power(base, exponent))
        if exponent in (ex.HALF, -ex.HALF):
            return algebra.tidy(Sqrtm(base) ** (2 * exponent))
        return base if isinstance(base, ex.Eye) else None

    def differential(self, d: Change) -> Expr:
        (base, count), change = self.args, d(self.operand)
        if isinstance(count, ex.Size):
            i = ex.fresh_index(self, change)
            return ex.Sum(Powm(base, i - 1) @ change @ Powm(base, count - i), i, count)
        if count is -ex.HALF:
            return -self @ Sqrtm(base).differential(d) @ self
        by_exponent = [self, Logm(base), d(count)]
        by_base = change if ex.is_zero(change) else Frechet(self.name, base, change, count)
        return sum_of_changes([by_base], by_exponent)

    def text(self, printer: Any) -> Printed:
        raised = f"{printer(self.operand, ATOM)}**{printer(self.exponent, ATOM)}"
        return (raised, POWER) if self.is_plain else super().text(printer)

    def lowered_change(self, code: Any, direction: Expr) -> Any:
        if not ex.is_definite(self.operand):
            return super().lowered_change(code, direction)
        parts, p = code.eigh(self.operand), self.exponent
        return code.primitive("eigen_frechet", self.shape, *parts, p * direction, p)
