"""The operations that a formula is lowered to. They know no target; a printer spells them.

A vector, whether a row or a column, has one axis and a matrix has two. Batch axes may stand before
those, and no operation names them. Between the two groups, a value has one member axis for each
bound index, outermost first, down to its `depth`. Such an axis has length 1, or is missing at the
front, where the value does not depend on that index.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal, TypeAlias, dataclass_transform

from gaussderiv.expressions import Expr

Library: TypeAlias = Literal["array", "special", "linalg"]
Extent: TypeAlias = Literal["entries", "vector", "matrix"]
Operator: TypeAlias = Literal["add", "subtract", "multiply", "divide", "power", "negate", "log"]
Pick: TypeAlias = Literal["all", "new", "first", "at", "before", "from"]
Hint: TypeAlias = "str | tuple[str | Operation, ...]"


@dataclass(frozen=True)
class Routine:
    """A function of the target's libraries: of each entry, along the last axis, or of a matrix."""

    library: Library
    name: str
    acts_on: Extent = "entries"


class Primitive(enum.Enum):
    """What each target implements for itself. L is a triangular or a Cholesky `Factor`."""

    ADDED_AT = (
        "the sums of the entries that a list of indices sends to each of n places, on an axis"
    )
    ADJUGATE = "det(A) inv(A) B"
    BALANCE = "the power of 2 that brings the second matrix to the size of the first, or at most 1"
    CAPPED_EXP = "exp(u), but finite"
    CHOLESKY_INVERSE = "inv(L Lᵀ)"
    COMMUTATION = "the column of the 1 in each row of the commutation matrix of these two sizes"
    CONCATENATE = "lists of indices, one after the other"
    COPY = "the same value in memory of its own"
    DELTA = "1 where two indices are equal, and 0 elsewhere"
    DIAG = "the matrix with this diagonal"
    DISTANCE = "norm(u − v), or norm(s ∘ (u − v))"
    DIVIDE_OR_ZERO = "u / norm(u) from u and its norm, or 0 at 0"
    ONE_FOR_ZERO = "the value, with 1 in place of 0"
    DUPLICATION = "the same for the duplication matrix of this size"
    FLOAT = "a plain number as an array"
    GATED = "s u, which is 0 where s is, whatever u is there"
    GRAM = "Aᵀ A, exactly symmetric"
    INVERSE_DIAGONAL = "the diagonal of the inverse, from a low-rank `Factor`"
    INVERTED = "inv(L)"
    KRON = "kron(A, B)"
    KRON_TIMES = "kron(A, B) C"
    LOGDET = "log det(L Lᵀ)"
    LOG_ABS = "log |u|, which is −∞ at 0"
    LOG_SIGMOID = "log sigmoid(u)"
    MATRIX_POWER = "A to a whole power"
    MIN_SIZE = "the smaller of two sizes"
    NORM = "the length of a vector, even where its square is out of range"
    OTHER_PRODUCTS = "for each entry of a vector, the product of all the others"
    OTHER_SUMS = "for each entry along the last axis, the sum of all the others"
    PLUS_DIAG = "A + diag(v), where a v of length 1 stands for a multiple of the identity"
    RANGE = "0 … n − 1"
    SEPARATED = "sorted values, with those that repeat moved slightly apart"
    SPREAD = "a value with all the axes of a batch, given those and its rank"
    SQUARED_DISTANCE = "the sum of (u − v)², times up to two more vectors"
    SYMMETRIZED = "(A + Aᵀ) / 2"
    THREE_PRODUCT = "A B C, in the order that their sizes make cheaper"
    TIMES_EXP = "w exp(u), even where exp(u) alone overflows"
    TRIANGLE = "L as a matrix"
    TRIANGLE_SIZE = "n (n + 1) / 2, as a whole number"

    # These take and give only matrices. Those named EIGEN take each A as the results of EIGH.
    EIGH = "the ascending eigenvalues of the symmetric part, and their vectors"
    EIGEN_FRECHET = "the change of A^p / p as A moves by E, or for p = 0 that of logm(A)"
    EIGEN_LOGM = "logm(A)"
    EIGEN_POWM = "A^p"
    EIGEN_SYLVESTER = "sylvester(A, B, C)"
    HARDMAX = "1 at the first of a column's largest entries, and else 0"
    LOGM = "the principal logarithm"
    PINV = "the Moore–Penrose inverse"
    POWM = "the principal power"
    P_NORM = "the p-norm of a column"
    SQRTM = "the principal square root"
    SVD = "U, the descending singular values, and V"
    SYLVESTER = "the X for which A X + X B = C"
    WHOLE_POWERS = "A to a power that is known to be whole"


class Check(enum.Enum):
    """What `Require` asks of its first operand. It gives that value, unless another is stated."""

    ARRAY = "real numbers, with last axes as long as the other operands say; None is any length"
    SQUARE = "as ARRAY, and square"
    SYMMETRIC = "as SQUARE, and symmetric within rounding; gives it exactly so"
    LOWER = "as SQUARE, and lower triangular with a positive diagonal"
    DIAGONAL = "as SQUARE, and diagonal"
    ORTHOGONAL = "as SQUARE, and orthogonal"
    POSITIVE = "as ARRAY, with no negative entry"
    FRACTION = "as ARRAY, from 0 to 1"
    PROBABILITIES = "as POSITIVE, and adding up to 1 along the last axis"
    COUNT = "as POSITIVE, and whole"
    BINARY = "as ARRAY, and 0 or 1"
    LABELS = "whole numbers from 0, and below the second operand; gives nothing"
    SEMIDEFINITE = "no negative eigenvalue; gives nothing"
    RECIPROCALS = "a finite diagonal with no 0; gives its reciprocals"
    WHOLE = "a whole number, from the second operand on"
    INSIDE = "a position from 0 on, and below the second operand; gives nothing"
    INDICES = "a block's indices, given the whole size and the block's; by default the last ones"
    REMAINING = "a size that the other blocks' indices do not fill; gives those left over"


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """Its result is fresh memory, unless it is a `View`. Its options are named fields."""

    operands: tuple[Operation, ...]
    sizes: tuple[Expr, ...] = ()  # of the axes, as the formula has them
    hint: Hint = ""  # words for a name, where an operation stands for its own name

    def __init_subclass__(cls) -> None:
        if cls.__annotations__:
            dataclass(frozen=True, eq=False, repr=False, kw_only=True)(cls)

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @cached_property
    def depth(self) -> int:
        """The number of its member axes."""
        deepest = max((operand.depth for operand in self.operands), default=0)
        if isinstance(self, Each):
            return deepest + self.count
        return deepest + isinstance(self, Unstacked) - isinstance(self, Stacked)

    @cached_property
    def is_number(self) -> bool:
        """Whether it is a plain number or a list of indices, which have no batch axes."""
        if isinstance(self, Apply):
            return self.primitive in (Primitive.MIN_SIZE, Primitive.TRIANGLE_SIZE)
        if isinstance(self, Arithmetic):
            return all(operand.is_number for operand in self.operands)
        return isinstance(self, Number) or (isinstance(self, Variable) and self.holds == "number")


class View(Operation):
    """Its memory may be that of its first operand, or the caller's if it has none."""


class Variable(View):
    """An argument, a size, or a parameter of an inner function."""

    name: str
    holds: Literal["array", "number", "slice"] = "array"


class Transposed(View):
    """Of a matrix."""


class Diagonal(View):
    """Of a matrix. It cannot be written to."""


class Reshaped(View):
    """A matrix's stacked columns, or the matrix from those and its two sizes."""


class Each(View):
    """A value with more member axes, of length 1, to line it up with a deeper one."""

    count: int


class Stacked(View):
    """The last member axis as the first ordinary one."""


class Unstacked(View):
    """The first ordinary axis as one more member axis."""


class Matched(View):
    """Along the first ordinary axis, the entry at each place of a member axis that it has."""

    level: int  # which member axis, counted from 1


class Index(View):
    """One pick for each of the last axes. "at", "before" and "from" each use one more operand."""

    picks: tuple[Pick, ...]


class Take(Operation):
    """The entries at a list of indices. An axis of length 1 is dropped."""

    axis: int


class Number(Operation):
    value: Fraction | float | None


class Filled(Operation):
    """Its operands are its sizes; an identity has only one."""

    kind: Literal["eye", "ones", "zeros"]


class Arithmetic(Operation):
    """Entry by entry. Only a positive plain number has its "log" here."""

    operator: Operator


class Tiled(Operation):
    """A column or a row, times a row or a column of ones."""


class Call(Operation):
    routine: Routine


class Reduce(Operation):
    routine: Routine
    axes: tuple[int, ...]


class Apply(Operation):
    primitive: Primitive


class Product(Operation):
    """A matrix times a matrix or a vector, or each member's vector times a shared matrix."""

    is_symmetric: bool = False  # so that one triangle would do


class Dot(Operation):
    """The sum of the entrywise product, over the last axes that the result lacks."""


class Assemble(Operation):
    """A matrix from its blocks, row by row."""

    blocks_in_row: int


class Factor(Operation):
    """A matrix made ready for solves. It is refused if it cannot be factorised.

    For "low_rank" the operands are d, W and perhaps P, and the matrix is diag(d) + W P Wᵀ. It
    stands for some L with that product L Lᵀ, which need not be triangular.
    """

    kind: Literal["triangular", "cholesky", "low_rank", "lu"]
    matrix: Expr


class Solve(Operation):
    """inv(F) B or inv(F)ᵀ B. F is the triangle of a `Factor`, or the whole matrix for "lu"."""

    transposed: bool = False
    may_overwrite: bool = False  # B


class SignAndLogDet(Operation):
    """Two results, of a matrix or of its "lu" `Factor`."""


class Part(Operation):
    """One of several results."""

    position: int


@dataclass(frozen=True, eq=False)
class Body:
    name: str
    parameters: tuple[Variable, ...]
    results: tuple[Operation, ...]


class Repeated(Operation):
    """Runs an inner function many times."""

    body: Body

    @property
    def count(self) -> int:
        """Of its results."""
        return self.kept if isinstance(self, Scan) else len(self.body.results)


class MapRows(Repeated):
    """Over blocks of a batch. Operands: a row's width, the batch, the rows, the other arguments."""


class SumRows(Repeated):
    """Combines the results for slices of 0 … count − 1. Operands: a row's width, batch, count."""

    combine: Routine


class StackRows(Repeated):
    """As `SumRows`, but the results are joined along their first axis."""


class Scan(Repeated):
    """A recurrence. Operands: the batch, the first states, and sequences with a row for each step.

    The inner function takes the states and the rows. It gives the next states, then the values that
    are kept for every step, and then any that are only checked.
    """

    carried: int
    kept: int
    backward: bool


class Require(Operation):
    """Refuses a value that fails the check."""

    check: Check
    subject: str  # its name in the message


class Length(Operation):
    axis: int


class Batch(Operation):
    """The batch axes of all arguments. Refuses those that do not broadcast."""


def reachable(roots: Iterable[Operation]) -> set[Operation]:
    found, waiting = set[Operation](), list(roots)
    while waiting:
        if (op := waiting.pop()) not in found:
            found.add(op)
            waiting += [*op.operands, *(op.body.results if isinstance(op, Repeated) else ())]
    return found
