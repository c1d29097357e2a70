"""Writes sums and matrices over an index as matrix formulas.

For a column or a scalar uᵢ, `rows` builds the matrix U whose i-th row is uᵢᵀ, by following the
formula: the rows of A uᵢ are U Aᵀ, those of f(uᵢ) are f(U), and so on. A sum is then a product,
as Σᵢ sᵢ uᵢ vᵢᵀ = Uᵀ diag(s) V. Inner indices go first, while the outer ones are constants.
A difference between two indices' rows would need a third axis. It is not multiplied out, since
its terms may cancel, so what holds it stays in entries.
"""

from __future__ import annotations

from collections.abc import Iterable

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED as algebra
from gaussderiv.algebra.expansion import expand
from gaussderiv.algebra.recognising import with_entries_of
from gaussderiv.expressions import Expr


class _NeedsThirdAxis(Exception):
    pass


def _indices(node: Expr) -> set[Expr]:
    return {leaf for leaf in node.free if isinstance(leaf, ex.Index)}


def _pairs_off(total: Expr) -> bool:
    """Whether a sum sets one index's values against another's."""
    own = [*filter(None, map(_indices, total.args))]
    is_apart = any(first.isdisjoint(second) for first in own for second in own)
    return is_apart or (not total.is_scalar and len(_indices(total)) > 1)


class _Over:
    def __init__(self, index: Expr, count: Expr) -> None:
        self.index, self.count, self.ones = index, count, ex.ones_like((count, ex.ONE))

    def in_entries(self, u: Expr) -> Expr:
        return ex.Stack(algebra.transposed(u), self.index, self.count)

    def rows(self, u: Expr) -> Expr:
        if self.index not in u.free:
            return algebra.mul(self.ones, algebra.transposed(u))
        try:
            return algebra.tidy(self._rows(u))
        except _NeedsThirdAxis:
            if u.is_scalar or isinstance(u, ex.Stack):
                return self.in_entries(u)
            raise

    def _rows(self, u: Expr) -> Expr:
        index = self.index
        match u:
            case ex.Entry(whole, i, j) if index not in whole.free:
                if i is j:
                    return op.DiagonalOf(whole) if whole.is_square else self.in_entries(u)
                line = ex.column_of(whole, j) if i is index else ex.row_of(whole, i).T
                return whole if whole.is_column else line
            case ex.Entry(whole, i) if whole.is_column and i is not index:
                return ex.column_of(self.rows(whole), i)
            case ex.Slice(whole, i) | ex.Transpose(ex.Slice(whole, i)) if index not in whole.free:
                return whole.T if isinstance(u, ex.Slice) else whole
            case ex.SingleEntry():
                return ex.Eye(self.count) if u.place[0] is index else self.in_entries(u)
            case ex.Add(terms) if not _pairs_off(u):
                return ex.Add(*map(self.rows, terms))
            case ex.Hadamard(factors):
                return ex.Hadamard(*map(self.rows, factors))
            case ex.Mul():
                term = ex.split(u)
                if not term.chain:
                    return algebra.hadamard(*map(self.rows, u.args))
                return algebra.tidy(op.DiagonalMatrix(self.rows(term.scale))) @ self.rows(
                    ex.mul(*term.chain)
                )
            case ex.MatMul(chain):
                return self._of_chain(chain)
            case ex.Pow(base, power) | ex.HadamardPower(base, power) if index not in power.free:
                inner = self.rows(base)
                is_whole = isinstance(inner, ex.Stack)
                return (
                    self.in_entries(u)
                    if is_whole and u.is_scalar
                    else ex.HadamardPower(inner, power)
                )
            case op.Entrywise(operand):
                return u.rebuild([self.rows(operand)])
            case op.Normal(point) if point.is_scalar:
                return self.rows(algebra.tidy(u.definition))
            case op.OfPair():
                return u.rebuild([*map(self.rows, u.pair)])
            case op.Total(vector) | op.LogSumExp(vector) | op.Softmax(vector) if vector.is_column:
                return ex.FUNCTIONS[u.name](self.rows(vector), axis=1)
            case op.Norm(vector) if ex.ONE in vector.shape:
                matrix = self.rows(vector if vector.cols is ex.ONE else algebra.transposed(vector))
                return op.Sqrt(op.DiagonalOf(matrix @ matrix.T))
        raise _NeedsThirdAxis

    def _of_chain(self, chain: tuple[Expr, ...]) -> Expr:
        """Only its last factor, a column, and its first, if that is a row, may have the index."""
        first, *middle, last = chain
        moves_first = self.index in first.free
        if any(self.index in factor.free for factor in middle) or (
            moves_first and not first.is_row
        ):
            raise _NeedsThirdAxis
        if not moves_first:
            return self.rows(last) @ ex.mul(first, *middle).T
        left = ex.mul(self.rows(algebra.transposed(first)), *middle)
        return op.DiagonalOf(left @ self.rows(last).T) if self.index in last.free else left @ last

    def total(self, body: Expr) -> Expr:
        term = ex.split(body)
        chain, weights = term.chain, self.rows(term.scale)
        if not chain:
            return algebra.tidy(op.Total(weights))
        start = ex.outer_split(chain) or (len(chain) if body.is_column else 0)
        left, right = ex.mul(*chain[:start]), algebra.transposed(ex.mul(*chain[start:]))
        if left.cols is not ex.ONE or right.cols is not ex.ONE:
            raise _NeedsThirdAxis
        return algebra.tidy(self.rows(left).T @ op.DiagonalMatrix(weights) @ self.rows(right))

    def summed(self, body: Expr) -> Expr:
        total = algebra.tidy(ex.Sum(body, self.index, self.count))
        if self.index not in body.free:
            return total
        try:
            return self.total(body)
        except _NeedsThirdAxis:
            term, unit = ex.split(body), ex.SingleEntry(self.count, ex.ONE, self.index, ex.ONE)
        if term.chain[0] is unit:
            return algebra.tidy(
                ex.Stack(ex.mul(term.scale, *term.chain[1:]), self.index, self.count)
            )
        if term.chain[-1] is unit.T:
            return algebra.transposed(self.summed(algebra.transposed(body)))
        if len(term.chain) == 1 and isinstance(inner := term.chain[0], ex.Stack):
            # The sum goes inside, and takes the inner index's name.
            swap = {self.index: inner.index, inner.index: self.index}
            row = ex.substitute(ex.mul(term.scale, inner.operand), swap)
            return algebra.tidy(
                ex.Stack(ex.Sum(row, inner.index, self.count), self.index, inner.count)
            )
        return total


def _has_unit(node: Expr) -> bool:
    return any(isinstance(part, ex.SingleEntry) for part in ex.nodes(node, enter=ex.is_open))


def _as_outer_product(node: Expr) -> Expr | None:
    match node:
        case op.DiagonalMatrix(ex.MatMul((ex.SingleEntry() as unit, ex.Ones()))):
            row = ex.SingleEntry(unit.rows, ex.ONE, unit.place[0], ex.ONE)
            return row @ row.T
    if not (isinstance(node, ex.SingleEntry) and ex.ONE not in node.shape):
        return None
    left, right = (
        ex.SingleEntry(n, ex.ONE, k, ex.ONE) for n, k in zip(node.shape, node.place, strict=True)
    )
    return left @ right.T


def _picks_from_matrices(node: Expr) -> bool:
    if not isinstance(node, ex.OverIndex) or node.count is ex.ONE:
        return False
    parts = ex.nodes(node.operand, enter=lambda part: not isinstance(part, ex.SingleEntry))
    members = [part for part in parts if isinstance(part, ex.Member)]
    counted = ex.nodes(node.operand, enter=lambda part: not ex.picks_of(part))
    if node.is_scalar and node.index in counted:  # as in Σ k aₖ, which reads best as a sum
        return False
    is_whole = {*ex.index_uses(node.operand, node.index)} == {(0, node.count)}
    return is_whole and not any(node.index in member.free for member in members)


def _without_index(node: Expr) -> Expr:
    if not _picks_from_matrices(node):
        return node
    body, over = algebra.tidy(node.operand), _Over(*node.args[1:])
    if isinstance(node, ex.Sum):
        opened = expand(ex.transform(body, _as_outer_product), opens=_has_unit)
        return algebra.add(*map(over.summed, ex.terms_of(opened)))
    try:
        return over.rows(algebra.transposed(body))
    except _NeedsThirdAxis:
        return node


def _in_order(node: Expr) -> Expr:
    """i before j, in a difference and in a symmetric matrix's entry."""
    match node:
        case ex.Entry(whole, i, j) if str(i) > str(j) and whole.is_square:
            return ex.Entry(whole, j, i) if algebra.is_symmetric(whole) else node
        case ex.Add((first, ex.Mul((ex.MINUS_ONE, second)))) if _indices(first) and _indices(
            second
        ):
            is_reversed = min(map(str, _indices(first))) > max(map(str, _indices(second)))
            return -ex.Add(second, -first) if is_reversed else node
    return node


def vectorised(expr: Expr, names: Iterable[ex.Named] = ()) -> Expr:
    """Indices that pick members of a family stay."""
    if not any(map(_picks_from_matrices, ex.visible(ex.OverIndex, expr))):
        return expr
    result = algebra.tidy(expr)
    for name in names:
        result = with_entries_of(result, name)
    result = algebra.tidy(ex.bottom_up(ex.bottom_up(result, _without_index), _in_order))
    return expr if result is algebra.tidy(expr) else result
