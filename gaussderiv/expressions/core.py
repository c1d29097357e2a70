"""The base of all nodes, and the nodes that Python's operators build.

Nodes hold the form that they were written in. They are interned, so equal means identical,
and a shared sub-formula is visited once. Sizes are nodes too. A scalar has the shape 1×1.
They are not SymPy's expressions, which reorder and evaluate as they are built.
"""

from __future__ import annotations

import math
import numbers
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, ClassVar, NoReturn, Self, TypeAlias, cast

import sympy
from sympy.printing.pretty.stringpict import prettyForm

from gaussderiv import limits
from gaussderiv.errors import InputError

Shape: TypeAlias = "tuple[Expr, Expr]"
Operand: TypeAlias = "Expr | int | float | Fraction"
SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly a printed formula binds

_interned: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()
_INTERNING = threading.Lock()


class ShapeError(InputError):
    """Shapes do not fit. `sizes` are the two that would have to be equal, if that is the cause."""

    def __init__(self, message: str, sizes: Shape | None = None) -> None:
        super().__init__(message)
        self.sizes = sizes


class _NotStock(sympy.SympifyError, TypeError):  # type: ignore[misc]
    def __str__(self) -> str:
        return f"{self.expr} is no SymPy expression; pass gaussderiv.to_sympy(formula)"


class Expr:
    """A scalar or a matrix. Subclasses list their plain data first, then their children."""

    fields: ClassVar[int] = 0  # how many leading arguments are plain data
    is_variable: ClassVar[bool] = False
    is_entrywise: ClassVar[bool] = False  # each entry comes from the same entry of the first child
    linear_in: ClassVar[tuple[int, ...]] = ()  # in these children; sums and products do not say
    name: Any  # of those that have one
    args: tuple[Expr, ...] = ()
    data: tuple[Any, ...]
    shape: Shape
    is_scalar: bool
    free: frozenset[Expr]  # the symbols, sizes and indices that the value depends on
    depth: int
    weight: int  # about the number of symbols in print
    digest: int  # orders nodes the same way under every hash seed
    memo: dict[Any, Any]

    __array_ufunc__ = None

    def __new__(cls, *parts: Any) -> Self:
        node: Self | None = _interned.get((cls, parts))
        if node is None:
            node = object.__new__(cls)
            node.data, node.args = parts[: cls.fields], parts[cls.fields :]
            node.memo = {}
            node.shape = node.infer_shape()
            node.is_scalar = isinstance(node, Num) or node.shape == SCALAR
            node.free = node.infer_free()
            node.depth = 1 + max([a.depth for a in node.args], default=0)
            limits.require(node.depth, limits.DEPTH, "the formula's depth")
            node.weight = node.infer_weight()
            label = zlib.crc32(f"{cls.__name__}{node.data}".encode())
            node.digest = hash((label, *[a.digest for a in node.args]))
            with _INTERNING:  # another thread may have made it meanwhile
                node = cast(Self, _interned.setdefault((cls, parts), node))
        return node

    def infer_shape(self) -> Shape:
        return SCALAR

    def infer_free(self) -> frozenset[Expr]:
        own = frozenset([self] if self.is_variable else [])
        return own.union(*[a.free for a in self.args])

    def infer_weight(self) -> int:
        return 1 + sum(a.weight for a in self.args)

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        """The same operation on other children."""
        return type(self)(*self.data, *args)

    @property
    def operand(self) -> Expr:
        return self.args[0]

    @property
    def rows(self) -> Expr:
        return self.shape[0]

    @property
    def cols(self) -> Expr:
        return self.shape[1]

    @property
    def is_column(self) -> bool:
        return self.shape[1] is ONE and not self.is_scalar

    @property
    def is_row(self) -> bool:
        return self.shape[0] is ONE and not self.is_scalar

    @property
    def is_square(self) -> bool:
        return self.shape[0] is self.shape[1]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), (*self.data, *self.args)

    def __repr__(self, printer: object = None) -> str:
        from gaussderiv.expressions.printing import to_text

        return to_text(self)

    __str__ = _sympystr = _sympyrepr = __repr__

    def _latex(self, printer: object = None) -> str:
        from gaussderiv.expressions.printing import to_latex

        return to_latex(self)

    def _pretty(self, printer: object) -> Any:
        from gaussderiv.expressions.printing import to_unicode

        return prettyForm(to_unicode(self))

    def _sympy_(self, *_: object) -> NoReturn:
        """SymPy's operators then leave the work to ours, and its functions say what to do."""
        raise _NotStock(str(self))

    diff, is_commutative = _sympy_, property(_sympy_)  # sympy.hessian and Poly go by these

    def _repr_latex_(self) -> str:
        from gaussderiv.expressions.printing.latex import with_definitions

        return f"$\\displaystyle {with_definitions(self)}$"

    def __add__(self, other: Operand) -> Expr:
        return Add(*terms_of(as_expr(self)), as_expr(other))

    def __radd__(self, other: Operand) -> Expr:
        return as_expr(other) + self

    def __sub__(self, other: Operand) -> Expr:
        return self + -as_expr(other)

    def __rsub__(self, other: Operand) -> Expr:
        return as_expr(other) - self

    def __neg__(self) -> Expr:
        return mul(MINUS_ONE, as_expr(self))

    def __pos__(self) -> Expr:
        return self

    def __mul__(self, other: Operand) -> Expr:
        return Mul.of([as_expr(self), as_expr(other)])

    def __rmul__(self, other: Operand) -> Expr:
        return as_expr(other) * self

    def __matmul__(self, other: Operand) -> Expr:
        return mul(as_expr(self), as_expr(other))

    def __rmatmul__(self, other: Operand) -> Expr:
        return as_expr(other) @ self

    def __truediv__(self, other: Operand) -> Expr:
        top, bottom = as_expr(self), as_expr(other)
        if bottom.is_scalar:
            return mul(top, power(bottom, MINUS_ONE))
        if not (bottom.is_column or bottom.is_row):
            raise ShapeError(f"cannot divide by {_cited(bottom)}; multiply by its inv(…)")
        reciprocal = HadamardPower(bottom, MINUS_ONE)
        return mul(top, reciprocal) if top.is_scalar else Hadamard(top, reciprocal)

    def __rtruediv__(self, other: Operand) -> Expr:
        return as_expr(other) / self

    def __pow__(self, other: Operand) -> Expr:
        return power(as_expr(self), as_expr(other))

    def __rpow__(self, other: Operand) -> Expr:
        return as_expr(other) ** self

    def __iter__(self) -> NoReturn:
        raise TypeError("a formula is not a sequence; for SymPy, pass gaussderiv.to_sympy(formula)")

    def __getitem__(self, key: Any) -> Expr:
        from gaussderiv.expressions.symbols import subscript

        return subscript(self, *(key if isinstance(key, tuple) else (key,)))

    @property
    def T(self) -> Expr:
        return Transpose(as_expr(self))


class Num(Expr):
    """An exact rational number."""

    fields = 2
    __match_args__ = ("value",)
    value: Fraction

    def infer_shape(self) -> Shape:
        limits.require(
            max(part.bit_length() for part in self.data),
            limits.NUMBER_BITS,
            "a number's bit length",
        )
        self.value = Fraction(*self.data)
        return (self, self) if self.data == (1, 1) else SCALAR

    def infer_weight(self) -> int:
        return int(abs(self.data[0]) != 1) + int(self.data[1] != 1)


def number(value: int | Fraction) -> Num:
    return Num(value.numerator, value.denominator)


ONE = number(1)
SCALAR: Shape = (ONE, ONE)
ZERO, MINUS_ONE, TWO, HALF = number(0), number(-1), number(2), number(Fraction(1, 2))


def as_expr(value: object) -> Expr:
    """A node for anything that a user may put in a formula."""
    if isinstance(value, Expr):
        if getattr(value, "is_family", False):
            raise InputError(f"{value} is a family; write one member, such as {value}[i]")
        return value
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return Num(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value):
        simple = Fraction(float(value)).limit_denominator(10**6)
        return number(simple if float(simple) == value else Fraction(repr(float(value))))
    if isinstance(value, sympy.Basic | sympy.MatrixBase):
        from gaussderiv.expressions.stock import from_sympy

        return from_sympy(value)
    advice = {
        bool: "write f = g as f - g",
        tuple: "declare(…) returns a tuple, so write `(x,) = declare(…)`",
        str: "read it with parse(…)",
    }.get(type(value), "use its .result" if hasattr(value, "steps") else "")
    what = repr(value) if isinstance(value, numbers.Real) else f"a {type(value).__name__}"
    raise InputError(f"{what} cannot be part of a formula" + f"; {advice}" * bool(advice))


def _sizes(expr: Expr) -> str:
    return "×".join(f"({size})" if size.weight > 1 else f"{size}" for size in expr.shape)


def describe(expr: Expr) -> str:
    """The shape in words, for messages."""
    kind = "vector" if expr.is_column else "matrix"
    return "scalar" if expr.is_scalar else f"{_sizes(expr)} {kind}"


def _cited(expr: Expr) -> str:
    """A (m×n), for messages. A long formula goes by its shape alone."""
    return f"{expr} ({_sizes(expr)})" if expr.weight <= 8 else f"a {describe(expr)}"


def require_equal(first: Expr, second: Expr, message: Callable[[], str]) -> None:
    if first is not second:
        raise ShapeError(message(), (first, second))


def require_same_shape(first: Expr, second: Expr, action: str) -> None:
    for mine, theirs in zip(first.shape, second.shape, strict=True):
        require_equal(mine, theirs, lambda: f"cannot {action} {_cited(first)} and {_cited(second)}")


def require_square(expr: Expr, name: str) -> None:
    require_equal(*expr.shape, lambda: f"{name} needs a square matrix, not {_cited(expr)}")


class Add(Expr):
    """A sum. A scalar beside vectors is added to each entry."""

    __match_args__ = ("args",)

    def infer_shape(self) -> Shape:
        matrices = [term for term in self.args if not term.is_scalar]
        if not matrices:
            return SCALAR
        first = matrices[0]
        for term in matrices:
            if term.shape != first.shape:
                require_same_shape(first, term, "add")
        if len(matrices) < len(self.args) and not first.is_column:
            rows, cols = first.shape
            raise ShapeError(
                f"cannot add a scalar to {_cited(first)}; "
                f"multiply the scalar by eye({rows}) or ones({rows}, {cols})"
            )
        return first.shape

    def infer_weight(self) -> int:
        return sum(max(term.weight, 1) for term in self.args)

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        groups = [term for term in self.args if isinstance(term, Add)]
        return Add(*args) if groups else add(*args)


class Mul(Expr):
    """Scalars times at most one matrix."""

    __match_args__ = ("args",)

    def infer_shape(self) -> Shape:
        matrices = [factor for factor in self.args if not factor.is_scalar]
        if len(matrices) > 1:
            raise ShapeError(
                f"* stands between {_cited(matrices[0])} and {_cited(matrices[1])}; "
                "write @ for the matrix product or hadamard(…) for entry by entry"
            )
        return matrices[0].shape if matrices else SCALAR

    def infer_weight(self) -> int:
        return sum(factor.weight for factor in self.args)

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return mul(*args)

    @staticmethod
    def of(factors: Iterable[Expr]) -> Expr:
        """A flat product with its numbers multiplied out in front."""
        flat = [f for factor in factors for f in factors_of(factor)]
        rest = [f for f in flat if not isinstance(f, Num)]
        values = [f for f in flat if isinstance(f, Num) and f is not ONE]
        if len(values) > 1:
            values = [number(math.prod([f.value for f in values]))]
        rest = [*values, *rest] if values != [ONE] else rest
        return Mul(*rest) if len(rest) > 1 else rest[0] if rest else ONE


class MatMul(Expr):
    """A chain of matrices, none of them a scalar."""

    __match_args__ = ("args",)

    def infer_shape(self) -> Shape:
        limits.require(len(self.args), limits.FACTORS, "the number of factors in a product")
        for left, right in zip(self.args, self.args[1:], strict=False):
            if left.shape[1] is not right.shape[0]:
                raise ShapeError(
                    f"cannot multiply {_cited(left)} by {_cited(right)}",
                    (left.cols, right.rows),
                )
        return self.args[0].rows, self.args[-1].cols

    def infer_weight(self) -> int:
        return sum(factor.weight for factor in self.args)

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return mul(*args)


class Pow(Expr):
    """A power of a scalar, or a whole power of a square matrix."""

    __match_args__ = ("operand", "exponent")

    @property
    def exponent(self) -> Expr:
        return self.args[1]

    def infer_shape(self) -> Shape:
        base, exponent = self.args
        if not exponent.is_scalar:
            raise ShapeError(f"an exponent must be a scalar, not {_cited(exponent)}")
        if isinstance(exponent, Num):
            limits.require(
                abs(exponent.data[0]) // exponent.data[1], limits.EXPONENT, "an exponent"
            )
        if base.is_column:
            raise ShapeError(f"{_cited(base)} has no power; use hadamard_power(…) or norm(…)")
        if not base.is_scalar:
            require_square(base, "a power")
            if not isinstance(exponent, Num) or exponent.value.denominator != 1:
                raise ShapeError("the power of a matrix must be a whole number, written out")
            limits.require(abs(exponent.data[0]), limits.MATRIX_POWER, "the power of a matrix")
        return base.shape

    def infer_weight(self) -> int:
        return self.operand.weight + self.exponent.weight


class Transpose(Expr):
    __match_args__ = ("operand",)

    def infer_shape(self) -> Shape:
        return self.operand.cols, self.operand.rows

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        became_scalar = args[0].is_scalar and not self.is_scalar
        return args[0] if became_scalar else Transpose(*args)


class Inverse(Expr):
    __match_args__ = ("operand",)

    def infer_shape(self) -> Shape:
        require_square(self.operand, "inv")
        return self.operand.shape

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return power(args[0], MINUS_ONE)


class Hadamard(Expr):
    """The product entry by entry."""

    __match_args__ = ("args",)

    def infer_shape(self) -> Shape:
        for factor in self.args:
            require_same_shape(self.operand, factor, "multiply, entry by entry,")
        return self.operand.shape


class HadamardPower(Expr):
    is_entrywise = True
    __match_args__ = ("operand", "exponent")

    @property
    def exponent(self) -> Expr:
        return self.args[1]

    def infer_shape(self) -> Shape:
        Pow(TWO, self.exponent)  # the same demands on the exponent
        return self.operand.shape


def terms_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if isinstance(expr, Add) else (expr,)


def factors_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if isinstance(expr, Mul) else (expr,)


def chain_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if isinstance(expr, MatMul) else (expr,)


def add(*terms: Expr) -> Expr:
    """A flat sum of one or more terms."""
    flat = [t for term in terms for t in terms_of(term)]
    return Add(*flat) if len(flat) > 1 else flat[0]


def mul(*factors: Expr) -> Expr:
    """A flat product of scalars and matrices. The matrices keep their order."""
    scalars: list[Expr] = []
    chain: list[Expr] = []
    for factor in factors:
        for f in factors_of(factor):
            if f.is_scalar:
                scalars.append(f)
                continue
            chain.extend(chain_of(f))
            if chain[0].shape[0] is ONE and chain[-1].shape[1] is ONE:
                scalars.append(MatMul(*chain))
                chain = []
    if chain:
        scalars.append(MatMul(*chain) if len(chain) > 1 else chain[0])
    return Mul.of(scalars)


def power(base: Expr, exponent: Expr) -> Expr:
    if exponent is ONE:
        return base
    if exponent is MINUS_ONE and not base.is_scalar:
        return Inverse(base)
    if not (
        base.is_scalar or base.is_column or (isinstance(exponent, Num) and exponent.data[1] == 1)
    ):
        from gaussderiv.expressions.facts import principal_power

        return principal_power(base, exponent)
    if isinstance(base, Num) and isinstance(exponent, Num) and exponent.value.denominator == 1:
        if base is ZERO and exponent.value < 0:
            raise InputError("division by zero")
        bits = max(part.bit_length() for part in base.data) - 1
        limits.require(bits * abs(exponent.data[0]), limits.NUMBER_BITS, "a number's bit length")
        return number(base.value**exponent.value.numerator)
    return Pow(base, exponent)
