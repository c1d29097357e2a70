"""The record of a named operator, which is all that the rest of gaussderiv knows about it.

Declaring a subclass with a `name` adds it to the formula language. Its value is not here but in
the checker, so that a wrong record cannot vouch for itself.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from inspect import Parameter, Signature
from typing import Any, ClassVar, Literal, Protocol, TypeAlias

from gaussderiv.expressions.core import ATOM, ONE, Expr, Operand, ShapeError, as_expr, describe

Fact: TypeAlias = Literal[
    "positive", "nonnegative", "definite", "semidefinite", "invertible", "diagonal", "lower"
]
Role: TypeAlias = Literal["value", "matrix", "scalar", "size", "index", "identity", "ones", "zeros"]
Change: TypeAlias = Callable[[Expr], Expr]  # d, which takes a formula to its change
Printed: TypeAlias = tuple[str, int]  # the text, and how tightly it binds

OPERATORS: list[type[Operator]] = []
FUNCTIONS: dict[str, Callable[..., Expr]] = {}  # the formula language, typed and in scripts


class Tidying(Protocol):
    """Operations that keep tidy formulas tidy. With `structured`, they use declared structure."""

    structured: bool

    def tidy(self, expr: Expr) -> Expr: ...
    def transposed(self, expr: Expr) -> Expr: ...
    def key(self, expr: Expr) -> Expr: ...
    def monic(self, expr: Expr) -> tuple[Fraction, Expr]: ...
    def is_symmetric(self, expr: Expr) -> bool: ...
    def add(self, *terms: Expr) -> Expr: ...
    def mul(self, *factors: Expr) -> Expr: ...
    def hadamard(self, *factors: Expr) -> Expr: ...
    def power(self, base: Expr, exponent: Expr) -> Expr: ...
    def negated(self, expr: Expr) -> Expr: ...
    def inverse(self, expr: Expr) -> Expr: ...
    def inner(self, left: Expr, right: Expr) -> Expr: ...


class Operator(Expr):
    """Every part but the name has a default that is safe: it claims nothing."""

    __match_args__: ClassVar[tuple[str, ...]] = ("operand",)

    # Reading. `roles` says for each argument what an undeclared name in that place is.
    name: str
    aliases: ClassVar[tuple[str, ...]] = ()
    roles: ClassVar[tuple[Role, ...]] = ("matrix",)
    optional: ClassVar[int] = 0  # how many of the last arguments may be left out

    def __init_subclass__(cls) -> None:
        if isinstance(vars(cls).get("name"), str):
            OPERATORS.append(cls)
            FUNCTIONS.setdefault(cls.name, _function(cls))

    @classmethod
    def of(cls, *arguments: Any) -> Expr:
        """From what a user passes."""
        return cls(*map(as_expr, arguments))

    @property
    def operands(self) -> tuple[Expr, ...]:
        """The children that are formulas, and not sizes or indices."""
        return self.args[: sum(role not in ("size", "index") for role in self.roles)]

    # Shape and linearity are `infer_shape` and `linear_in`, as for every node. An operator that
    # is linear in its one operand must leave a scalar as it is.

    # Smoothness and domain
    @property
    def kink(self) -> Expr | None:
        """The part at whose roots it has a kink or a jump."""
        return None

    saturates: ClassVar[bool] = False  # far from 0 it is a simpler function, to many digits

    @property
    def domain(self) -> Expr | None:
        """The part that must be positive."""
        return None

    # Facts
    always: ClassVar[tuple[Fact, ...]] = ()
    transposes: ClassVar[Literal["commute", "vanish", None]] = None  # f(Aᵀ) is f(A)ᵀ, or f(A)

    def has(self, fact: Fact) -> bool:
        """True must be sound; False means "not known"."""
        return fact in self.always

    def tidied(self, algebra: Tidying) -> Expr | None:
        """A simpler formula, where the operands, which are tidy, allow one."""
        return None

    @property
    def definition(self) -> Expr | None:
        """The same in other operators."""
        return None

    @property
    def logarithm(self) -> Expr | None:
        """Where that is simpler than the operator itself."""
        return None

    # Calculus. A linear operator needs no differential, and any other no adjoint.
    reference: ClassVar[str] = ""  # where a book states its differential
    needs_terms: ClassVar[bool] = False  # whether the adjoint takes one product at a time

    def differential(self, d: Change) -> Expr | None:
        return None

    def adjoint(self, weight: Expr, place: int, algebra: Tidying) -> Expr | None:
        """H such that tr(weightᵀ self) = tr(Hᵀ operand), for the operand in that place."""
        return None

    def vectorised(self) -> Expr | None:
        """M such that vec(self) = M vec(operand), for the one operand in which it is linear."""
        return None

    # Notation. The printer is called with a formula, and has `call` and `bracket`.
    is_compact: ClassVar[bool] = False  # short enough to follow ln, or to stand above ∂x
    stays_beside: ClassVar[bool] = False  # it is not set on top of a fraction

    @property
    def reaches_right(self) -> bool:
        """Whether a factor printed after it would seem to be part of its operand."""
        return False

    @property
    def options(self) -> dict[str, object]:
        """The keyword arguments of its canonical spelling."""
        return {}

    def text(self, printer: Any) -> Printed:
        options = [f"{key}={value!r}" for key, value in self.options.items()]
        return f"{self.name}({', '.join([*map(printer, self.args), *options])})", ATOM

    @property
    def inverted(self) -> Expr | None:
        """What to show for its inverse, in place of a raised −1."""
        return None

    def latex(self, printer: Any) -> Printed:
        printed: Printed = printer.call(rf"\operatorname{{{self.name}}}", self.args)
        return printed

    def unicode(self, printer: Any) -> Printed | None:
        """For a terminal, if not the canonical spelling."""
        return None

    # Code. The methods of `code` are those of `numeric.code.Code`.
    def lowered(self, code: Any) -> Any:
        return self.definition and code.of(self.definition)

    # SymPy's own class for it, or a function that builds the same.
    stock: ClassVar[Any] = None


class Density(Operator):
    """Its first child is the point, and the others are parameters."""


def _function(record: type[Operator]) -> Callable[..., Expr]:
    required = len(record.roles) - record.optional
    defaults = [Parameter.empty] * required + [1] * record.optional
    signature = Signature([
        Parameter(f"{role}{k + 1}", Parameter.POSITIONAL_ONLY, default=defaults[k])
        for k, role in enumerate(record.roles)
    ])  # fmt: skip

    def function(*arguments: Operand | str) -> Expr:
        return record.of(*signature.bind(*arguments).args)

    function.__name__ = function.__qualname__ = record.name
    function.__doc__, function.__signature__ = record.__doc__, signature  # type: ignore[attr-defined]
    return function


def require_column(expr: Expr, name: str) -> None:
    if expr.cols is not ONE:
        raise ShapeError(f"{name} needs a vector, not a {describe(expr)}")
