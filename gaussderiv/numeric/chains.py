"""Orders a product by cost. Inverses become solves, and shared sub-products are computed once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.code import Code
from gaussderiv.numeric.factorisations import Whitener, kind_of

if TYPE_CHECKING:
    from gaussderiv.numeric.lowering import Lowering

Chain = tuple[Expr, ...]
_NOMINAL_SIZE = 100.0  # for a size that is only known at run time
_NOMINAL_MEMBERS = 1000.0
_LONGEST_SEARCHED = 40


def nominal(size: Expr) -> float:
    match size:
        case ex.Num(value):
            return float(value)
        case ex.Add(terms):
            return sum(map(nominal, terms))
        case ex.Mul(factors):
            return functools.reduce(lambda a, b: a * b, map(nominal, factors))
    return _NOMINAL_SIZE


def _bare(factor: Expr) -> Expr:
    return factor.operand if isinstance(factor, ex.Transpose) else factor


def _is_diagonal(factor: Expr) -> bool:
    return al.triangle(factor) == "diagonal"


def _is_operator(factor: Expr) -> bool:
    """Whether it is applied to its neighbour, and not built."""
    return _is_diagonal(factor) or isinstance(_bare(factor), ex.Inverse | Whitener | ex.Kron)


def flipped(chain: Chain) -> Chain:
    return tuple(STRUCTURED.transposed(factor) for factor in reversed(chain))


class Chains:
    def __init__(self, lowering: Lowering) -> None:
        self.lower = lowering
        self.done: dict[Chain, Code] = {}

    def factors(self, chain: Sequence[Expr]) -> Chain:
        """Low powers written out, and each definite inverse as two triangular solves."""
        found: list[Expr] = []
        has_vector = any(ex.ONE in factor.shape for factor in chain)
        for factor in al.spread(chain):
            if isinstance(factor, ex.Named) and isinstance(factor.operand, ex.Inverse):
                factor = factor.operand
            is_definite = isinstance(factor, ex.Inverse) and kind_of(factor.operand) == "cholesky"
            if is_definite and (has_vector or not self.lower.is_built(factor)):
                found += [ex.Transpose(Whitener(factor.operand)), Whitener(factor.operand)]
            else:
                found.append(factor)
        return tuple(found)

    def is_operator(self, factor: Expr) -> bool:
        is_at_hand = isinstance(factor, ex.Inverse) and kind_of(factor.operand) == "cholesky"
        return _is_operator(factor) and not is_at_hand

    def planner(self) -> Callable[[Chain], tuple[float, int]]:
        """The least cost of a chain, given what is computed already, and where to split it."""

        @functools.cache
        def plan(chain: Chain) -> tuple[float, int]:
            rows, cols = nominal(chain[0].rows), nominal(chain[-1].cols)
            if chain in self.done or flipped(chain) in self.done:
                return 0.0, 0
            if len(chain) == 1:
                return (rows * cols * rows if self.is_operator(chain[0]) else 0.0), 0
            members = _NOMINAL_MEMBERS if any(map(self.lower.varies_by_member, chain)) else 1.0
            options = []
            for k in range(1, len(chain)) if len(chain) <= _LONGEST_SEARCHED else [1]:
                left, right = chain[:k], chain[k:]
                work = rows * nominal(right[0].rows) * cols * members
                applied = next(
                    (s for s in (left, right) if len(s) == 1 and self.is_operator(s[0])), None
                )
                if applied:
                    work *= 1 / nominal(right[0].rows) if _is_diagonal(applied[0]) else 0.5
                    cost = work + plan(right if applied is left else left)[0]
                elif flipped(left) == right:
                    cost = work / 2 + plan(right)[0]
                else:
                    cost = work + plan(left)[0] + plan(right)[0]
                options.append((cost, k))
            return min(options)

        return plan

    def product(self, chain: Chain) -> Code:
        return self._product(chain, self.planner())

    def _product(self, chain: Chain, plan: Callable[[Chain], tuple[float, int]]) -> Code:
        if len(chain) == 1:
            return self.lower(chain[0])
        if chain not in self.done:
            if flipped(chain) in self.done:
                return ops.transposed(self.done[flipped(chain)])
            k = plan(chain)[1]
            self.done[chain] = self._joined(chain[:k], chain[k:], plan)
        return self.done[chain]

    def _joined(
        self, left: Chain, right: Chain, plan: Callable[[Chain], tuple[float, int]]
    ) -> Code:
        is_mirrored = flipped(left) == right
        if len(left) == 1 and self.is_operator(left[0]):
            return self._applied(left[0], self._product(right, plan))
        if len(right) == 1 and self.is_operator(right[0]):
            return ops.transposed(
                self._applied(flipped(right)[0], self._product(flipped(left), plan))
            )
        second = self._product(right, plan)
        if is_mirrored and second.rank == 2:
            return ops.op("_gram({0})", second, rank=2, hint=f"gram_{second.hint}")
        return ops.product(self._product(left, plan), second, is_outer=right[0].rows is ex.ONE)

    def _applied(self, operator: Expr, right: Code) -> Code:
        bare = _bare(operator)
        if _is_diagonal(operator):
            diagonal = self.lower(ex.DiagonalOf(operator))
            return ops.entrywise(
                "*", ops.as_matrix(diagonal) if right.rank == 2 else diagonal, right, "scaled"
            )
        if isinstance(bare, ex.Kron):
            pair = [ops.as_matrix(self.lower(f), f.is_row) for f in bare.args]
            pair = pair if bare is operator else [ops.transposed(f) for f in pair]
            product = ops.joint(
                "_kron_times({0}, {1}, {2})", *pair, ops.as_matrix(right), rank=2, hint="product"
            )
            return product if right.rank == 2 else ops.view("{0:4}[..., 0]", product, 1)
        return self.lower.factorisations(bare).solve(bare, right, transposed=bare is not operator)

    def _halves(self, chains: Iterable[Chain]) -> tuple[Code, Code]:
        """The cheapest A and B with A Bᵀ equal to one of the chains."""
        plan = self.planner()
        pairs = [(chain[:k], flipped(chain[k:])) for chain in chains for k in range(1, len(chain))]

        def cost(pair: tuple[Chain, Chain]) -> float:
            own = nominal(pair[0][0].rows) * nominal(pair[0][-1].cols)
            halves = {
                min(half, flipped(half), key=lambda c: [f.digest for f in c]) for half in pair
            }
            return own + sum(plan(half)[0] for half in halves)

        first, second = min(pairs, key=cost)
        return self._product(first, plan), self._product(second, plan)

    def trace(self, matrix: ex.MatMul) -> Code:
        """Without the last product. Of two factors, an inverse is cheaper built than applied."""
        chain = matrix.args if len(matrix.args) == 2 else self.factors(matrix.args)
        rotations = [chain[k:] + chain[:k] for k in range(len(chain) if len(chain) <= 8 else 1)]
        first, second = self._halves(rotations)
        return ops.joint(
            "_inner({0}, {1})" if first.rank == 2 else "_dot({0}, {1})",
            first,
            second,
            rank=0,
            hint="trace",
        )

    def diagonal(self, matrix: ex.MatMul) -> Code:
        first, second = self._halves([self.factors(matrix.args)])
        if first.rank == 1:
            return ops.entrywise("*", first, second, "diagonal")
        return ops.joint(
            'np.einsum("...ij,...ij->...i", {0}, {1})', first, second, rank=1, hint="diagonal"
        )
