"""The nodes that have a name: symbols, definitions, families, indices and blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from gaussderiv.errors import InputError
from gaussderiv.expressions.core import (
    ONE,
    SCALAR,
    ZERO,
    Expr,
    Num,
    Operand,
    Shape,
    ShapeError,
    add,
    as_expr,
    describe,
    number,
    require_equal,
    terms_of,
)
from gaussderiv.expressions.sizes import as_size, part

SQUARE_STRUCTURES = ("symmetric", "spd", "diagonal", "lower", "orthogonal")
POSITIVE_STRUCTURES = ("positive", "fraction", "probabilities")
ENTRY_STRUCTURES = ("positive", "fraction", "count", "binary")  # they speak of each entry alone
SYMMETRIC_STRUCTURES = ("symmetric", "spd", "diagonal")

# The labels of a split and the position of one block in it; None takes the whole axis.
Cut: TypeAlias = "tuple[tuple[str, ...], int] | None"


class Pi(Expr):
    """The number π."""


class Symbol(Expr):
    """Symbol(name, structure, rows, cols, *parameters).

    `structure` is "general", "probabilities", or one of ENTRY_STRUCTURES or SQUARE_STRUCTURES.
    With parameters, it is an unknown smooth function of those symbols.
    """

    fields = 2
    is_variable = True

    @property
    def name(self) -> str:
        return str(self.data[0])

    @property
    def structure(self) -> str:
        return str(self.data[1])

    @property
    def parameters(self) -> tuple[Expr, ...]:
        return self.args[2:]

    def infer_shape(self) -> Shape:
        return self.args[0], self.args[1]

    def infer_weight(self) -> int:
        return 1

    def __call__(self, *arguments: Operand) -> Expr:
        """An unknown function, at other arguments than its own."""
        from gaussderiv.expressions.calculus import at

        if len(arguments) != len(self.parameters):
            raise InputError(f"{self.name} takes {len(self.parameters)} arguments")
        return at(self, dict(zip(self.parameters, map(as_expr, arguments), strict=True)))

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return Symbol(*self.data, as_size(args[0]), as_size(args[1]), *args[2:])


class Label(Symbol):
    """Label(name, "label", 1, 1, count): one of 1 … count, which can stand as an index."""

    @property
    def parameters(self) -> tuple[Expr, ...]:
        return ()

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return Label(*self.data, *map(as_size, args))


def renamed(symbol: Expr, name: str) -> Expr:
    """Another symbol of the same kind and shape."""
    return type(symbol)(name, *symbol.data[1:], *symbol.args)


def outcomes_of(node: Expr) -> Expr | None:
    """How many values a label has, or a member of a family of labels."""
    while isinstance(node, Member | Family):
        node = node.operand
    return node.args[2] if isinstance(node, Label) else None


class Named(Expr):
    """Named(name, formula): a definition. It prints as its name, and derivatives see through it."""

    fields = 1
    __match_args__ = ("operand",)

    @property
    def name(self) -> str:
        return str(self.data[0])

    def infer_shape(self) -> Shape:
        return self.operand.shape

    def infer_weight(self) -> int:
        return 1


class Index(Expr):
    """Counts from 1. Outside a sum it stands for every value that fits."""

    fields = 1
    is_variable = True

    @property
    def name(self) -> str:
        return str(self.data[0])


class Family(Expr):
    """Family(symbol, count): the members x[1] … x[count], each declared like the symbol."""

    is_variable = True
    is_family = True

    @property
    def name(self) -> str:
        return str(self.operand.data[0])

    @property
    def structure(self) -> str:
        return str(self.operand.data[1])

    @property
    def count(self) -> Expr:
        return self.args[1]

    def infer_shape(self) -> Shape:
        return self.operand.shape

    def infer_free(self) -> frozenset[Expr]:
        return super().infer_free() - {self.operand}

    def infer_weight(self) -> int:
        return 1


def shift_of(index: Expr) -> tuple[Expr, int]:
    """t − 1 is t and −1."""
    terms = [term for part in terms_of(index) for term in terms_of(part)]
    whole = [term for term in terms if isinstance(term, Num) and term.value.denominator == 1]
    rest = [term for term in terms if term not in whole]
    return add(*rest or [ZERO]), int(sum(term.value for term in whole))


class Indexed(Expr):
    """Its first child is picked from, by the others."""

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return type(self)(*self.data, args[0], *map(as_index, args[1:]))


def _is_from_the_end(index: Expr, bound: Expr) -> bool:
    letter, shift = shift_of(index)
    return letter is bound and shift <= 0


def require_index(index: Expr, bound: Expr) -> None:
    if isinstance(index, Num) and index.value.denominator == 1:
        if index.value < 1 or (isinstance(bound, Num) and index.value > bound.value):
            raise InputError(f"the index {index} is outside 1 … {bound}")
    elif count := outcomes_of(index):
        require_equal(count, bound, lambda: f"{index} runs to {count}, and picks from {bound}")
    elif not isinstance(shift_of(index)[0], Index) and not _is_from_the_end(index, bound):
        raise InputError(f"an index is a letter as in i or t - 1, or a whole number, not {index}")


class Member(Indexed):
    """Member(family, index)."""

    __match_args__ = ("operand", "index")

    @property
    def index(self) -> Expr:
        return self.args[1]

    def infer_shape(self) -> Shape:
        require_index(self.index, self.operand.args[1])
        return self.operand.shape

    def infer_weight(self) -> int:
        return 2


class Entry(Indexed):
    """Entry(matrix, i, j). For a vector, j is 1."""

    linear_in = (0,)
    __match_args__ = ("operand", "i", "j")

    @property
    def i(self) -> Expr:
        return self.args[1]

    @property
    def j(self) -> Expr:
        return self.args[2]

    def infer_shape(self) -> Shape:
        require_index(self.i, self.operand.rows)
        require_index(self.j, self.operand.cols)
        return SCALAR


class Slice(Indexed):
    """Slice(axis, matrix, index): the row (axis 0) or the column (axis 1) with that index."""

    fields, linear_in = 1, (0,)
    __match_args__ = ("operand", "index")

    @property
    def axis(self) -> int:
        return int(self.data[0])

    @property
    def index(self) -> Expr:
        return self.args[1]

    def infer_shape(self) -> Shape:
        require_index(self.index, self.operand.shape[self.axis])
        return (self.operand.rows, ONE) if self.axis else (ONE, self.operand.cols)


def row_of(matrix: Expr, index: Expr) -> Expr:
    return Entry(matrix, index, ONE) if matrix.cols is ONE else Slice(0, matrix, index)


def column_of(matrix: Expr, index: Expr) -> Expr:
    return Entry(matrix, ONE, index) if matrix.rows is ONE else Slice(1, matrix, index)


class Block(Expr):
    """Block(row cut, column cut, whole), such as Sigma_ab or x_a."""

    fields, linear_in = 2, (0,)
    __match_args__ = ("operand",)

    @property
    def cuts(self) -> tuple[Cut, Cut]:
        return self.data[0], self.data[1]

    @property
    def label(self) -> str:
        return "".join(cut[0][cut[1]] for cut in self.cuts if cut)

    @property
    def mirror(self) -> Block:
        """The block across the diagonal."""
        return Block(self.data[1], self.data[0], self.operand)

    def infer_shape(self) -> Shape:
        rows, cols = (
            part(*cut, size) if cut else size
            for cut, size in zip(self.cuts, self.operand.shape, strict=True)
        )
        return rows, cols

    def infer_weight(self) -> int:
        """A block that has no name of its own is awkward to write."""
        return self.operand.weight + 12 * (not isinstance(self.operand, Symbol | Named))


def symbol(name: str, rows: Expr = ONE, cols: Expr = ONE, structure: str = "general") -> Symbol:
    if structure in SQUARE_STRUCTURES:
        require_equal(rows, cols, lambda: f"{name} must be square to be {structure}")
    return Symbol(name, structure, rows, cols)


def base_of(variable: Expr) -> Expr:
    """The symbol or family that a block, an entry or a member belongs to."""
    while isinstance(variable, Block | Entry | Member):
        variable = variable.operand
    return variable


def structure_of(variable: Expr) -> str:
    """What a symbol, a member or a block was declared to be."""
    match variable:
        case Symbol() | Family():
            return variable.structure
        case Member(family):
            return structure_of(family)
        case Entry(whole) if structure_of(whole) in ENTRY_STRUCTURES[1:]:
            return structure_of(whole)
        case Block(whole):
            structure = structure_of(whole)
            structure = "positive" if structure == "probabilities" else structure
            on_diagonal = variable.cuts[0] == variable.cuts[1]
            if structure in ENTRY_STRUCTURES or (on_diagonal and structure != "orthogonal"):
                return structure
    return "general"


def as_index(value: Operand | str) -> Expr:
    letter, shift = shift_of(Index(value) if isinstance(value, str) else as_expr(value))
    return letter if not shift else number(shift) if letter is ZERO else letter + shift


def subscript(target: Expr, *keys: Operand | str | slice) -> Expr:
    """x[i] is a member of a family or an entry of a vector; A[i, j] is an entry, A[i, :] a row."""
    plain = [key for key in keys if not isinstance(key, slice)]
    if len(plain) < len(keys):
        if len(keys) != 2 or slice(None) not in keys or not plain:
            raise InputError("a slice is a whole row, as in X[i, :], or a column, as in X[:, j]")
        return (column_of if keys[0] == slice(None) else row_of)(
            as_expr(target), as_index(plain[0])
        )
    indices = [as_index(key) for key in plain]
    if isinstance(target, Family) and len(indices) == 1:
        return Member(target, *indices)
    target = as_expr(target)
    if len(indices) == 1 and target.is_column:
        return Entry(target, *indices, ONE)
    if len(indices) == 2 and not target.is_scalar:
        return Entry(target, *indices)
    if len(indices) == 1 and not target.is_scalar:
        row = f"{target}[{indices[0]}, :]"
        raise ShapeError(f"a {describe(target)} takes two indices; for a row, write {row}")
    raise ShapeError(f"a {describe(target)} cannot take {len(indices)} indices")
