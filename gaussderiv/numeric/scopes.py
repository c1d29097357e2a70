"""What has been lowered so far, in a function and in each inner function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.numeric.arrays import entrywise, number
from gaussderiv.numeric.operations import Operation

Lowerer = Callable[["Scope", Any], Operation]
BlockIndices = Mapping[tuple[ex.Cut, Expr], Operation]


class Axis(NamedTuple):
    """A bound index. The outermost takes a slice of its values at a time, and the others all."""

    bound: Expr
    size: Expr
    rows: Operation | None = None


class Context:
    """What all scopes of one function share."""

    def __init__(
        self,
        lowerers: Mapping[type, Lowerer],
        outputs: Sequence[Expr],
        indices: BlockIndices,
        batch: Operation,
        stepped: frozenset[Expr],
    ) -> None:
        self.stepped = stepped  # what changes from one step of a recurrence to the next
        self.lowerers, self.indices, self.batch = lowerers, indices, batch
        self.names: dict[Operation, str] = {}  # each of these gets a statement of its own
        nodes = ex.nodes(*outputs)
        self.sums = [node for node in nodes if type(node) is ex.Sum]
        self.inverted = {node.operand for node in nodes if isinstance(node, ex.Inverse)}
        users = [node for node in nodes if not isinstance(node, ex.MatMul | ex.Pow | ex.Named)]
        self.outside_products = {*outputs, *(child for node in users for child in node.args)}


class Scope:
    """Call it with a formula to get its operation."""

    def __init__(self, context: Context, known: Mapping[Expr, Operation]) -> None:
        self.context, self.arguments = context, known
        self.lowered = {node: known[node] for node in known if not isinstance(node, ex.Index)}
        self.parent: Scope | None = None
        self.leaves = frozenset[Expr]()  # what changes from one run of it to the next
        self.axes: tuple[Axis, ...] = ()
        self.nested: dict[Axis, Scope] = {}
        self.products: dict[tuple[Expr, ...], Operation] = {}
        self.additions: dict[tuple[Operation, bool, Operation], Operation] = {}
        self.totals: dict[Expr, Operation] = {}
        self.factors: dict[tuple[Lowerer, Expr], Operation] = {}

    def within(self, leaves: Iterable[Expr], known: Mapping[Expr, Operation]) -> Scope:
        inner = Scope(self.context, known)
        inner.parent, inner.leaves = self, frozenset(leaves)
        inner.arguments = {**self.arguments, **known}
        return inner

    def along(self, axis: Axis) -> Scope:
        """The scope in which values have one more member axis."""
        if axis not in self.nested:
            self.nested[axis] = self.within([axis.bound], {})
            self.nested[axis].axes = (*self.axes, axis)
        return self.nested[axis]

    def home(self, expr: Expr) -> Scope:
        """The outermost scope that knows all that the formula depends on."""
        return self.parent.home(expr) if self.parent and self.leaves.isdisjoint(expr.free) else self

    def __call__(self, expr: Expr) -> Operation:
        home = self.home(expr)
        if expr in self.arguments and not isinstance(expr, ex.Index):
            if home.axes:
                raise InputError(
                    f"code takes {expr} as one argument, so it cannot vary with "
                    f"{home.axes[-1].bound}; declare a family of its values instead"
                )
            value = self.arguments[expr]  # a label counts from 1 in a formula
            return entrywise("add", value, number(1)) if isinstance(expr, ex.Label) else value
        if expr not in home.lowered:
            kinds = (kind for kind in type(expr).__mro__ if kind in self.context.lowerers)
            home.lowered[expr] = self.context.lowerers[next(kinds)](home, expr)
        return home.lowered[expr]

    def indices_in(self, *formulas: Expr) -> set[Expr]:
        """The bound indices that they depend on."""
        return {axis.bound for axis in self.axes if any(axis.bound in f.free for f in formulas)}


def once_per_matrix(make: Lowerer) -> Lowerer:
    @functools.wraps(make)
    def shared(lower: Scope, matrix: Expr) -> Operation:
        home = lower.home(matrix)
        if (make, matrix) not in home.factors:
            home.factors[make, matrix] = make(home, matrix)
        return home.factors[make, matrix]

    return shared
