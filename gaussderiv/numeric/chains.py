"""Orders a product, mostly by cost. Inverses become solves, and sub-products are shared."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.factorisations import Whitener, kind_of, solve
from gaussderiv.numeric.operations import Operation, Primitive
from gaussderiv.numeric.scopes import Scope
from gaussderiv.numeric.special import BRACKET, is_gate
from gaussderiv.numeric.structured import is_low_rank_inverse

Chain = tuple[Expr, ...]
_SELECTIONS = op.Commutation | op.Duplication
_APPLIED = ex.Inverse | Whitener | op.Kron | _SELECTIONS
_NOMINAL_SIZE = 100.0  # for a size known only at run time: large, so the order of growth decides
_NOMINAL_MEMBERS = 1000.0  # data usually outnumber dimensions, so shared work is done first
_LONGEST_SEARCHED = 40  # the search is cubic in a chain's length
_LONGEST_ROTATED = 8  # and each rotation of a trace is searched again


def nominal(size: Expr) -> float:
    match size:
        case ex.Num(value):
            return float(value)
        case ex.Add(terms):
            return sum(map(nominal, terms))
        case ex.Mul(factors):
            return math.prod(map(nominal, factors))
    return _NOMINAL_SIZE


def _bare(factor: Expr) -> Expr:
    return factor.operand if isinstance(factor, ex.Transpose) else factor


def _is_diagonal(factor: Expr) -> bool:
    return ex.triangle(factor) == "diagonal"


def _is_definite_inverse(factor: Expr) -> bool:
    return isinstance(factor, ex.Inverse) and kind_of(factor.operand) == "cholesky"


def _is_operator(chain: Chain) -> bool:
    """Whether it is one factor that is applied to its neighbour, and not built."""
    if len(chain) > 1 or _is_definite_inverse(chain[0]):  # which `factors` left, as it is at hand
        return False
    return _is_diagonal(chain[0]) or isinstance(_bare(chain[0]), _APPLIED)


def _operator_among(left: Chain, right: Chain) -> Chain | None:
    """Of two operators one must be built, and indexing is the cheapest to apply."""
    is_selection = len(right) == 1 and isinstance(_bare(right[0]), _SELECTIONS)
    return right if is_selection else next(filter(_is_operator, (left, right)), None)


def flipped(chain: Chain) -> Chain:
    return tuple(STRUCTURED.transposed(factor) for factor in reversed(chain))


def _wing(chain: Chain, has_vector: bool) -> Chain:
    """As one factor. Beside a vector, only up to that vector, so that no matrices multiply."""
    ends = (k + 1 for k, factor in enumerate(chain) if factor.is_column)
    end = next(ends, 0) if has_vector else len(chain)
    return (ex.Named(BRACKET, ex.mul(*chain[:end])), *chain[end:]) if end > 1 else chain


def _with_wings(chain: Chain, has_vector: bool) -> Chain:
    """A Xᵀ M X B as (A Xᵀ) M (X B), since Xᵀ M X would square what cancels in X B."""
    mirrors = flipped(chain)[::-1]
    places = [k for k, factor in enumerate(chain) if ex.ONE not in factor.shape]
    pairs = [(i, j) for i, j in itertools.combinations(places, 2) if chain[i] is mirrors[j]]
    if not pairs:
        return chain
    i, j = min(pairs, key=lambda pair: (pair[1] - pair[0], abs(sum(pair) + 1 - len(chain))))
    left = flipped(_wing(flipped(chain[: i + 1]), has_vector))
    return *left, *chain[i + 1 : j], *_wing(chain[j:], has_vector)


def factors(lower: Scope, chain: Sequence[Expr]) -> Chain:
    """Low powers written out, and each definite inverse as two triangular solves."""
    found: list[Expr] = []
    has_vector = any(ex.ONE in factor.shape for factor in chain)
    for factor in _with_wings(tuple(ex.spread(chain)), has_vector):
        if isinstance(factor, ex.Named) and isinstance(factor.operand, ex.Inverse):
            factor = factor.operand
        is_built = factor in lower.context.outside_products and not is_low_rank_inverse(factor)
        if _is_definite_inverse(factor) and (has_vector or not is_built):
            found += [ex.Transpose(Whitener(factor.operand)), Whitener(factor.operand)]
        elif isinstance(factor, ex.Ones) and not factor.is_column:
            found += [ex.Ones(factor.rows, ex.ONE), ex.Transpose(ex.Ones(factor.cols, ex.ONE))]
        else:
            found.append(factor)
    return tuple(found)


class Planner:
    """Makes one product, trace or diagonal. What its scope has computed already costs nothing."""

    def __init__(self, lower: Scope) -> None:
        self.lower, self.done = lower, lower.products
        self.plan = functools.cache(self._plan)

    def _plan(self, chain: Chain) -> tuple[float, int]:
        """The least cost of a chain, and where to split it."""
        rows, cols = nominal(chain[0].rows), nominal(chain[-1].cols)
        if chain in self.done or flipped(chain) in self.done:
            return 0.0, 0
        if len(chain) == 1:
            return (rows * cols * rows if _is_operator(chain) else 0.0), 0
        members = _NOMINAL_MEMBERS ** len(self.lower.indices_in(*chain))
        options = []
        for k in range(1, len(chain)) if len(chain) <= _LONGEST_SEARCHED else [1]:
            left, right = chain[:k], chain[k:]
            work = rows * nominal(right[0].rows) * cols * members
            if applied := _operator_among(left, right):
                is_sparse = _is_diagonal(applied[0]) or isinstance(_bare(applied[0]), _SELECTIONS)
                work *= 1 / nominal(right[0].rows) if is_sparse else 0.5
                cost = work + self.plan(right if applied is left else left)[0]
            elif flipped(left) == right:
                cost = work / 2 + self.plan(right)[0]
            else:
                cost = work + self.plan(left)[0] + self.plan(right)[0]
            options.append((cost, k))
        return min(options)

    def product(self, chain: Chain) -> Operation:
        if len(chain) == 1:
            return self.lower(chain[0])
        if chain not in self.done:
            if flipped(chain) in self.done:
                return arrays.transposed(self.done[flipped(chain)])
            k = self.plan(chain)[1]
            self.done[chain] = self._by_sizes(chain) or self._joined(chain[:k], chain[k:])
        return self.done[chain]

    def _by_sizes(self, chain: Chain) -> Operation | None:
        """U Vᵀ B, where only the sizes can tell whether U Vᵀ is large and of low rank."""
        pairs = [*itertools.pairwise(chain)]
        is_plain = len(chain) == 3 and not any(
            _is_operator((f,)) or ex.ONE in f.shape for f in chain
        )
        is_fresh = not any(pair in self.done or flipped(pair) in self.done for pair in pairs)
        if is_plain and is_fresh and any(a.rows is b.cols is not a.cols for a, b in pairs):
            sizes = chain[0].rows, chain[-1].cols
            matrices = map(self.lower, chain)
            return arrays.apply(Primitive.THREE_PRODUCT, *matrices, sizes=sizes, hint="product")
        return None

    def _joined(self, left: Chain, right: Chain) -> Operation:
        if (applied := _operator_among(left, right)) is left:
            return self._applied(left[0], self.product(right))
        if applied:
            return arrays.transposed(self._applied(flipped(right)[0], self.product(flipped(left))))
        second = self.product(right)
        for gate, rest in ((left, right), (right, left)):
            if len(gate) == 1 and is_gate(gate[0]) and left[0].rows is right[-1].cols is ex.ONE:
                terms = arrays.gated(self.product(gate), self.product(rest))
                return arrays.reduced(arrays.SUM, terms, [-1], "dot")
        if flipped(left) == right and second.rank == 2:
            return arrays.gram(second, ("gram", second))
        join = arrays.outer if right[0].rows is ex.ONE else arrays.product
        return join(self.product(left), second)

    def _applied(self, operator: Expr, right: Operation) -> Operation:
        bare = _bare(operator)
        if _is_diagonal(operator):
            diagonal = self.lower(op.DiagonalOf(operator))
            scales = arrays.as_matrix(diagonal) if right.rank == 2 else diagonal
            if isinstance(operator, op.DiagonalMatrix) and is_gate(operator.operand):
                return arrays.gated(scales, right)
            return arrays.entrywise("multiply", scales, right, hint="scaled")
        if isinstance(bare, _SELECTIONS):
            sources = arrays.selected(bare.name, *map(self.lower, bare.args), rows=bare.rows)
            if bare is operator:
                return arrays.taken(right, sources, -right.rank, "moved")
            axis, shape = arrays.number(-right.rank), (operator.rows, *right.sizes[1:])
            operands = right, sources, axis, self.lower(operator.rows)
            return arrays.apply(Primitive.ADDED_AT, *operands, sizes=shape, hint="moved")
        if isinstance(bare, op.Kron):
            pair = [arrays.as_matrix(self.lower(f), f.is_row) for f in bare.args]
            pair = pair if bare is operator else [arrays.transposed(f) for f in pair]
            right = arrays.as_matrix(right)
            sizes = operator.rows, right.sizes[1]
            product = arrays.apply(Primitive.KRON_TIMES, *pair, right, sizes=sizes, hint="product")
            return arrays.squeezed(product)
        return solve(self.lower, bare, right, transposed=bare is not operator)

    def _halves(self, chains: Iterable[Chain]) -> list[Operation]:
        """The cheapest A and B with A Bᵀ equal to one of the chains."""
        pairs = [(chain[:k], flipped(chain[k:])) for chain in chains for k in range(1, len(chain))]

        def cost(pair: tuple[Chain, Chain]) -> float:
            own = nominal(pair[0][0].rows) * nominal(pair[0][-1].cols)
            halves = {min(c, flipped(c), key=lambda c: [f.digest for f in c]) for c in pair}
            return own + sum(self.plan(half)[0] for half in halves)

        return [self.product(half) for half in min(pairs, key=cost)]

    def trace(self, matrix: ex.MatMul) -> Operation:
        """Without the last product. Of two factors, an inverse is cheaper built than applied."""
        chain = matrix.args if len(matrix.args) == 2 else factors(self.lower, matrix.args)
        would_square = chain[:1] == flipped(chain[-1:])
        starts = range(1 if would_square or len(chain) > _LONGEST_ROTATED else len(chain))
        halves = self._halves(chain[k:] + chain[:k] for k in starts)
        return ops.Dot(arrays.aligned(*halves), (), "trace")

    def diagonal(self, matrix: ex.MatMul) -> Operation:
        halves = self._halves([factors(self.lower, matrix.args)])
        if halves[0].rank == 1:
            return arrays.entrywise("multiply", *halves, hint="diagonal")
        return ops.Dot(arrays.aligned(*halves), (matrix.rows,), "diagonal")


def _row_sizes(lower: Scope) -> Iterator[tuple[Expr, ...]]:
    for node in lower.lowered:
        counts = [axis.size for axis in lower.axes if axis.bound in node.free and not axis.rows]
        blocked = [axis.bound for axis in lower.axes if axis.rows]
        is_column = isinstance(node, ex.Slice) and node.axis == 1  # a block of them is scattered
        if not blocked or (blocked[0] in node.free and not is_column):
            yield *counts, *node.shape
    for inner in lower.nested.values():
        yield from _row_sizes(inner)


def width(lower: Scope) -> Operation:
    """How many numbers the largest value in an inner function has for each row."""
    largest = max(
        _row_sizes(lower), key=lambda s: (math.prod(map(nominal, s)), len(s)), default=ex.SCALAR
    )
    return lower(ex.size_product(*largest))
