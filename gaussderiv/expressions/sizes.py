"""Sizes: names, the parts of a split, and their sums and products in one normal form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from gaussderiv import limits
from gaussderiv.errors import InputError
from gaussderiv.expressions.core import (
    ONE,
    Add,
    Expr,
    Mul,
    Num,
    Pow,
    add,
    as_expr,
    factors_of,
    mul,
    number,
    terms_of,
)


class Size(Expr):
    """A named number of rows, columns or members."""

    fields = 1
    is_variable = True

    @property
    def name(self) -> str:
        return str(self.data[0])


INFINITY = Size("inf")  # the count of a series


class Part(Expr):
    """The size of one block: Part(labels, position, whole)."""

    fields = 2
    is_variable = True

    @property
    def name(self) -> str:
        return f"{self.operand}_{self.data[0][self.data[1]]}"

    def infer_weight(self) -> int:
        return 1

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return part(self.data[0], self.data[1], args[0])


class TriangleSize(Expr):
    """n (n + 1) / 2, the number of entries in a triangle."""

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return triangle_size(args[0])

    @property
    def written(self) -> Expr:
        return self.operand * (self.operand + 1) / 2


def triangle_size(side: Expr) -> Expr:
    return (
        number(side.value * (side.value + 1) / 2) if isinstance(side, Num) else TriangleSize(side)
    )


def part(labels: tuple[str, ...], position: int, whole: Expr) -> Expr:
    if isinstance(whole, Num) and whole.value <= len(labels):
        if whole.value < len(labels):
            raise InputError(f"a size of {whole} cannot be split into {len(labels)} blocks")
        return ONE
    return Part(labels, position, whole)


def as_size(value: object) -> Expr:
    """A size from a name, a whole number, or sums and products of those."""
    size = Size(value) if isinstance(value, str) else as_expr(value)
    match size:
        case Size() | Part() | TriangleSize():
            return size
        case Mul((_, side, _)) if size is TriangleSize(side).written:
            return triangle_size(as_size(side))
        case _ if getattr(size, "is_size", False):
            return size
        case Num(amount) if amount.denominator == 1 and amount >= 1:
            limits.require(amount.numerator, limits.SIZE, "a size")
            return size
        case Pow(side, Num(count)) if count in (2, 3, 4):
            return size_product(*[as_size(side)] * int(count))
        case Add(terms):
            is_less = [isinstance(t, Num) and t.value < 0 and t.value % 1 == 0 for t in terms]
            if size.free or not any(is_less):
                return size_sum(
                    *[t if less else as_size(t) for t, less in zip(terms, is_less, strict=True)]
                )
            return as_size(number(sum(term.value for term in terms if isinstance(term, Num))))
        case Mul(factors):
            return size_product(*map(as_size, factors))
    raise InputError(f"a size is a name or a positive whole number, not {size}")


def size_sum(*sizes: Expr) -> Expr:
    counts: Counter[Expr] = Counter()
    for term in (t for size in sizes for t in terms_of(size)):
        first, *rest = factors_of(term)
        if isinstance(first, Num):
            counts[mul(*rest)] += int(first.value)
        else:
            counts[term] += 1
    for piece in [size for size in counts if isinstance(size, Part)]:
        labels = piece.data[0]
        siblings = [Part(labels, k, piece.operand) for k in range(len(labels))]
        complete = min(counts[sibling] for sibling in siblings)
        counts.subtract(dict.fromkeys(siblings, complete))
        if isinstance(piece.operand, Num):
            counts[ONE] += complete * int(piece.operand.value)
        else:
            counts[piece.operand] += complete
    ordered = sorted(filter(counts.get, counts), key=lambda size: (size is ONE, str(size)))
    return add(*[mul(number(counts[size]), size) for size in ordered])


def size_product(*sizes: Expr) -> Expr:
    terms: list[Expr] = [ONE]
    for size in sizes:
        terms = [
            mul(*sorted([*factors_of(left), *factors_of(right)], key=str))
            for left in terms
            for right in terms_of(size)
        ]
        limits.require(len(terms), limits.NESTING, "the number of terms in a size")
    return size_sum(*terms)
