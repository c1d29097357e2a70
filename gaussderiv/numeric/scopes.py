"""What has been lowered so far, in a function and in each inner function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric.operations import Operation

Lowerer = Callable[["Scope", Any], Operation]
BlockIndices = Mapping[tuple[ex.Cut, Expr], Operation]


class Context:
    """What all scopes of one function share."""

    def __init__(
        self, lowerers: Mapping[type, Lowerer], outputs: Sequence[Expr], indices: BlockIndices
    ) -> None:
        self.lowerers, self.indices = lowerers, indices
        self.names: dict[Operation, str] = {}  # each of these gets a statement of its own
        nodes = ex.nodes(*outputs)
        self.sums = [node for node in nodes if type(node) is ex.Sum]
        self.inverted = {node.operand for node in nodes if isinstance(node, ex.Inverse)}
        users = [node for node in nodes if not isinstance(node, ex.MatMul | ex.Pow | ex.Named)]
        self.outside_products = {*outputs, *(child for node in users for child in node.args)}


class Scope:
    """Call it with a formula to get its operation."""

    def __init__(self, context: Context, known: Mapping[Expr, Operation]) -> None:
        self.context, self.arguments, self.lowered = context, known, dict(known)
        self.parent: Scope | None = None
        self.leaves = frozenset[Expr]()  # what changes from one run of it to the next
        self.member_index: Expr | None = None
        self.products: dict[tuple[Expr, ...], Operation] = {}
        self.totals: dict[Expr, Operation] = {}
        self.factors: dict[tuple[Lowerer, Expr], Operation] = {}

    def within(
        self, leaves: Iterable[Expr], known: Mapping[Expr, Operation], member: Expr | None = None
    ) -> Scope:
        inner = Scope(self.context, known)
        inner.parent, inner.leaves = self, frozenset(leaves)
        inner.arguments = {**self.arguments, **known}
        inner.member_index = self.member_index if member is None else member
        return inner

    def home(self, expr: Expr) -> Scope:
        """The outermost scope that knows all that the formula depends on."""
        return self.parent.home(expr) if self.parent and self.leaves.isdisjoint(expr.free) else self

    def __call__(self, expr: Expr) -> Operation:
        if isinstance(expr, ex.Index):  # its argument is a position, which counts from 0
            return arrays.entrywise("add", self.arguments[expr], arrays.number(1))
        if expr in self.arguments:
            return self.arguments[expr]
        home = self.home(expr)
        if expr not in home.lowered:
            kinds = (kind for kind in type(expr).__mro__ if kind in self.context.lowerers)
            home.lowered[expr] = self.context.lowerers[next(kinds)](home, expr)
        return home.lowered[expr]

    def varies_by_member(self, expr: Expr) -> bool:
        return self.member_index in expr.free


def once_per_matrix(make: Lowerer) -> Lowerer:
    @functools.wraps(make)
    def shared(lower: Scope, matrix: Expr) -> Operation:
        home = lower.home(matrix)
        if (make, matrix) not in home.factors:
            home.factors[make, matrix] = make(home, matrix)
        return home.factors[make, matrix]

    return shared
