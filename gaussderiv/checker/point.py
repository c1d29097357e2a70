"""A point: values for all symbols, and so for every formula."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

from flint import arb, arb_mat

from gaussderiv import expressions as ex
from gaussderiv.checker.sampling import Trial, impose, split_sizes, whole_numbers
from gaussderiv.checker.values import CannotEvaluate, Undefined, Value, as_matrix
from gaussderiv.expressions import Expr

MOST_WORK = 1_500_000  # evaluations of small nodes for one side of a claim

Evaluator = TypeVar("Evaluator", bound=Callable[..., Value])
EVALUATORS: dict[type, Callable[[Any, Point], Value]] = {}


def evaluates(*kinds: type) -> Callable[[Evaluator], Evaluator]:
    def register(evaluator: Evaluator) -> Evaluator:
        EVALUATORS.update(dict.fromkeys(kinds, evaluator))
        return evaluator

    return register


class Point:
    """Call it with a formula. A point made by `moved` shares its parent's unchanged values."""

    def __init__(self, trial: Trial, bits: int) -> None:
        self.trial = trial
        self.bits = bits
        self.step = arb(2) ** -bits  # of finite differences
        self.sizes = dict(trial.sizes)
        self.values: dict[Expr, Value] = {size: arb(n) for size, n in trial.sizes}
        self.root = self
        self.parent: Point | None = None
        self.leaf: Expr | None = None
        self.work = 0.0
        self.is_chosen = False  # by the formula, so that it may lie exactly on a kink

    def __call__(self, expr: Expr) -> Value:
        value = self.values.get(expr)
        if value is None:
            if self.parent is not None and self.leaf not in expr.free:
                return self.parent(expr)
            if type(expr) not in EVALUATORS:
                raise CannotEvaluate(f"{expr.name} has no reference value")
            value = EVALUATORS[type(expr)](expr, self)
            self._spend(value)
            if expr.is_scalar and isinstance(value, arb_mat):
                value = value[0, 0]
            self.values[expr] = value
        return value

    def _spend(self, value: Value) -> None:
        size = value.nrows() * value.ncols() if isinstance(value, arb_mat) else 0
        self.root.work += 1 + size**1.5 / 100
        if self.root.work > MOST_WORK:
            raise CannotEvaluate("it takes too much work to evaluate")

    def matrix(self, expr: Expr) -> Value:
        """The value as a matrix, to be worked on."""
        value = as_matrix(self(expr))
        self._spend(value)
        return value

    def size(self, size: Expr) -> int:
        if size not in self.sizes:
            self.sizes[size] = self._size(size)
        if self.sizes[size] < 1 and isinstance(size, ex.Add):
            raise Undefined
        return self.sizes[size]

    def _size(self, size: Expr) -> int:
        match size:
            case ex.Num(value):
                return int(value)
            case ex.Add(terms):
                return sum(map(self.size, terms))
            case ex.Mul(factors):
                return math.prod(map(self.size, factors))
            case ex.TriangleSize():
                return math.comb(self.size(size.operand) + 1, 2)
            case ex.Part():
                return len(self.span(size.data, self.size(size.operand)))
            case ex.Operator():
                return int(self(size).unique_fmpz())
        raise CannotEvaluate(f"{size} is not a size")

    def shape(self, expr: Expr) -> tuple[int, int]:
        return self.size(expr.rows), self.size(expr.cols)

    def span(self, cut: ex.Cut, whole: int) -> range:
        """The rows or columns that a cut takes."""
        if cut is None:
            return range(whole)
        labels, position = cut
        if whole < len(labels):
            raise Undefined
        sizes = split_sizes(whole, len(labels), self.trial.seed)
        return range(sum(sizes[:position]), sum(sizes[: position + 1]))

    def position(self, index: Expr, bound: int) -> int:
        """An index, counted from 0."""
        value = int(index.value) if isinstance(index, ex.Num) else int(self(index).unique_fmpz())
        if not 1 <= value <= bound:
            raise Undefined
        return value - 1

    def moved(self, leaf: Expr, value: Value) -> Point:
        """This point with one symbol, family or index changed."""
        child = object.__new__(Point)
        child.__dict__.update(self.__dict__)
        child.parent, child.leaf, child.values = self, leaf, {leaf: value}
        return child

    def shifted(self, variable: Expr, change: Value, mirror: bool = False) -> Point:
        """This point with a matrix added to a symbol, a member, a block or an entry.

        With `mirror`, the block or entry across the diagonal moves too.
        """
        whole = variable.args[0]
        if isinstance(variable, ex.Symbol):
            value = self.matrix(variable) + change
            return self.moved(variable, value[0, 0] if variable.is_scalar else value)
        if isinstance(variable, ex.Member):
            members = list(self(whole))
            members[self.position(variable.index, len(members))] += as_matrix(change)
            return self.moved(whole, members)
        rows, cols = self.shape(whole)
        if isinstance(variable, ex.Block):
            top, left = self.span(variable.cuts[0], rows)[0], self.span(variable.cuts[1], cols)[0]
        else:
            top, left = self.position(variable.args[1], rows), self.position(variable.args[2], cols)
        embedded = arb_mat(rows, cols)
        for i in range(change.nrows()):
            for j in range(change.ncols()):
                embedded[top + i, left + j] = change[i, j]
        if mirror and top != left:
            embedded += embedded.transpose()
        return self.shifted(whole, embedded)

    def structure(self, variable: Expr) -> str:
        """The structure that the variable is drawn with."""
        base = ex.base_of(variable)
        declared = ex.structure_of(variable)
        if declared != ex.structure_of(base):
            return declared
        return dict(self.trial.structures).get(base, declared)

    def imposed(self, variable: Expr, raw: Value) -> Value:
        if count := ex.outcomes_of(variable):
            return whole_numbers(raw, self.size(count), 1)
        return impose(self.structure(variable), raw, self.trial)

    def varied(self, variable: Expr, change: Value) -> Point:
        """Like `shifted`, but a block of a symmetric matrix takes its mirror block along."""
        mirror = isinstance(variable, ex.Block) and (
            ex.structure_of(variable.operand) in ("symmetric", "spd")
        )
        return self.shifted(variable, change, mirror)
