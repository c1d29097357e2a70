"""The nodes that act on a variable: sums over data, derivatives, expectations and integrals."""

from __future__ import annotations

from collections.abc import Mapping

from gaussderiv.errors import InputError
from gaussderiv.expressions.core import (
    ONE,
    Expr,
    Pow,
    Shape,
    ShapeError,
    Transpose,
    describe,
    require_same_shape,
)
from gaussderiv.expressions.operator import Density, require_column
from gaussderiv.expressions.sizes import size_product, triangle_size
from gaussderiv.expressions.symbols import (
    Entry,
    Family,
    Index,
    Member,
    Named,
    Symbol,
    base_of,
    structure_of,
)


def require_variable(variable: Expr, may_be_name: bool = False) -> None:
    """A variable is a symbol, a member of a family, or a block or an entry of either.

    A derivative may be by a defined name too, which then moves while its own formula does not.
    """
    if may_be_name and isinstance(variable, Named):
        return
    base = base_of(variable)
    if isinstance(base, Named):
        inner = sorted(s.name for s in base.free if isinstance(s, Symbol | Family))
        raise InputError(
            f"{base} is defined by a formula, so it cannot vary by itself; "
            f"use {' or '.join(inner) or 'another symbol'}, or declare {base} with a shape"
        )
    if isinstance(variable, Family):
        raise InputError(f"{variable} is a family; use one member, such as {variable}[k]")
    if isinstance(variable, Pow):
        raise InputError(f"{variable} is not a variable; write one letter for it in the formula")
    if not isinstance(base, Symbol | Family):
        raise InputError(f"{variable} is not a variable; use a symbol, a block or an entry")
    if base.structure == "orthogonal" and not isinstance(variable, Entry):
        raise InputError(
            f"{base} is orthogonal, so it cannot move freely; "
            f"declare it as matrix({base.rows}, {base.cols}) for the unconstrained derivative"
        )


class Binder(Expr):
    """Prints as name(children) unless a printer knows better."""


class OfVariable(Binder):
    """An operator with the children (formula, variable)."""

    __match_args__ = ("operand", "variable")

    @property
    def variable(self) -> Expr:
        return self.args[1]


class OverIndex(Binder):
    """An operator with the children (term, index, count)."""

    __match_args__ = ("operand", "index", "count")

    @property
    def index(self) -> Expr:
        return self.args[1]

    @property
    def count(self) -> Expr:
        return self.args[2]

    def infer_shape(self) -> Shape:
        if not isinstance(self.index, Index):
            raise InputError(f"{self.name} runs over an index, and {self.index} is not one")
        return self.operand.shape

    def infer_free(self) -> frozenset[Expr]:
        return super().infer_free() - {self.index}


class Sum(OverIndex):
    name = "sum"


class Stack(OverIndex):
    """The terms, which are scalars or rows, one below the other."""

    name = "entries"

    def infer_shape(self) -> Shape:
        rows, cols = super().infer_shape()
        if rows is not ONE:
            raise ShapeError(
                f"an entry is a scalar or a row, not a {describe(self.operand)}", (rows, ONE)
            )
        return self.count, cols

    @property
    def grid(self) -> tuple[Expr, ...]:
        """(term, i, m), or (term, i, m, j, n) where each row is given by its entries too."""
        match self.operand:
            case Transpose(Stack(term, j, n)) if term.is_scalar:
                return term, *self.args[1:], j, n
        return self.args


class Members(OverIndex):
    """A family by its members, of any shape. It stands only as a whole result of code."""

    name = "members"


class At(Binder):
    """At(formula, symbol, value, …): the formula where the symbols have those values.

    It stands where nothing can be put in: around an unknown function, or a derivative.
    """

    name = "at"
    __match_args__ = ("operand",)

    @property
    def values(self) -> dict[Expr, Expr]:
        return dict(zip(self.args[1::2], self.args[2::2], strict=True))

    def infer_shape(self) -> Shape:
        for symbol, value in self.values.items():
            if not isinstance(symbol, Symbol):
                raise InputError(f"only a symbol can be given a value, and {symbol} is none")
            require_same_shape(symbol, value, f"take as {symbol} and its value")
        return self.operand.shape

    def infer_free(self) -> frozenset[Expr]:
        return (self.operand.free - {*self.values}).union(
            *[value.free for value in self.args[2::2]]
        )

    def infer_weight(self) -> int:
        return self.operand.weight + sum(value.weight for value in self.args[2::2])


def at(formula: Expr, values: Mapping[Expr, Expr]) -> Expr:
    pairs = [(s, v) for s, v in values.items() if s is not v and s in formula.free]
    ordered = sorted(pairs, key=lambda pair: pair[0].name)
    return At(formula, *[part for pair in ordered for part in pair]) if pairs else formula


def parameters_of(node: Expr) -> tuple[Expr, ...]:
    """For an unknown function, and for its derivatives by its own arguments."""
    if isinstance(node, Derivative | Jacobian):
        inner = parameters_of(node.operand)
        return inner if node.variable in inner else ()
    return node.parameters if isinstance(node, Symbol) else ()


class Derivative(OfVariable):
    """A gradient, a Jacobian, or a derivative by a scalar."""

    name = "grad"

    def infer_shape(self) -> Shape:
        formula, variable = self.args
        if isinstance(variable, Transpose):  # ∂/∂xᵀ lays a gradient out as a row
            rows, cols = Derivative(formula, variable.operand).shape
            return (cols, rows) if formula.is_scalar else (rows, cols)
        require_variable(variable, may_be_name=True)
        if not has_derivative(formula, variable):
            raise ShapeError(
                f"the derivative of a {describe(formula)} by a {describe(variable)} is no matrix; "
                f"use jacobian(…, {variable}) or differential(…, {variable})"
            )
        if formula.is_scalar:
            return variable.shape
        return formula.shape if variable.is_scalar else (formula.rows, variable.rows)


def has_derivative(formula: Expr, variable: Expr) -> bool:
    return formula.is_scalar or variable.is_scalar or (formula.is_column and variable.is_column)


class Jacobian(OfVariable):
    """∂vec F / ∂(vec X)ᵀ, and by vech X for a symmetric X."""

    name = "jacobian"

    @property
    def is_by_half(self) -> bool:
        return structure_of(self.variable) in ("symmetric", "spd")

    def infer_shape(self) -> Shape:
        formula, variable = self.args
        require_variable(variable, may_be_name=True)
        if structure_of(variable) in ("lower", "diagonal"):
            raise InputError(f"for a Jacobian, declare {variable} as a matrix or as symmetric")
        inputs = triangle_size(variable.rows) if self.is_by_half else size_product(*variable.shape)
        return size_product(*formula.shape), inputs


class TiedDerivative(OfVariable):
    """The derivative of a scalar by a symmetric matrix, or by its entry, with X_ji tied to X_ij."""

    name = "tied_grad"

    def infer_shape(self) -> Shape:
        formula, variable = self.args
        require_variable(variable)
        matrix = variable.operand if isinstance(variable, Entry) else variable
        if not formula.is_scalar or structure_of(matrix) not in ("symmetric", "spd"):
            raise InputError("the tied convention is for a scalar by a symmetric or spd matrix")
        return variable.shape


class Direction(Expr):
    """dX: any change of the variable that keeps its structure."""

    is_variable = True
    __match_args__ = ("operand",)

    def infer_shape(self) -> Shape:
        require_variable(self.operand, may_be_name=True)
        return self.operand.shape

    def infer_weight(self) -> int:
        return 1


class Differential(OfVariable):
    """The change of the formula, to first order, when the variable changes by its Direction."""

    name = "differential"

    def infer_shape(self) -> Shape:
        return self.operand.shape

    def infer_free(self) -> frozenset[Expr]:
        return super().infer_free() | {Direction(self.variable)}


class Average(Binder):
    """An expectation over one variable, or over a family."""

    name = "expect"

    @property
    def density(self) -> Expr:
        return self.args[1]

    @property
    def variable(self) -> Expr:
        return self.density.operand

    def infer_free(self) -> frozenset[Expr]:
        return super().infer_free() - {self.variable}


class Expectation(Average):
    """Expectation(formula, density), where the density is that of a variable."""

    __match_args__ = ("operand", "density")

    def infer_shape(self) -> Shape:
        if not isinstance(self.density, Density):
            raise InputError(f"an expectation is under a density, not under {self.density}")
        require_variable(self.variable)
        if any(self.variable in parameter.free for parameter in self.density.args[1:]):
            raise InputError(f"{self.variable} cannot occur in its own parameters")
        return self.operand.shape


class OverDraws(Average):
    """OverDraws(formula, the product of the members' densities): an expectation over a family."""

    @property
    def density(self) -> Expr:
        """Of the member at the product's own index."""
        return self.args[1].operand.operand

    @property
    def variable(self) -> Expr:
        return self.density.operand.operand

    def infer_shape(self) -> Shape:
        _, index, count = self.args[1].operand.args
        point = self.density.operand if isinstance(self.density, Density) else None
        if not (
            isinstance(point, Member) and point.index is index and point.operand.args[1] is count
        ):
            raise InputError("the product must have one density for each member of a family")
        if any(self.variable in parameter.free for parameter in self.density.args[1:]):
            raise InputError(f"the draws of {self.variable} must be independent")
        return self.operand.shape


class Integral(OfVariable):
    """The integral over all values of a scalar or vector variable."""

    name = "integral"

    def infer_shape(self) -> Shape:
        require_variable(self.variable)
        require_column(self.variable, "an integral's variable")
        return self.operand.shape

    def infer_free(self) -> frozenset[Expr]:
        return super().infer_free() - {self.variable}
