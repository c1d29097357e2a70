"""Reads the gradient off a scalar that is linear in one of its parts.

Write the scalar as tr(Wᵀ F), with the weight W = 1 at first. If F is a linear operation L on a
child C, then tr(Wᵀ L(C)) = tr(L*(W)ᵀ C), where L* is its adjoint. So the weight can be handed down
from each node to its children, parents first and added up where paths meet, until it reaches the
part. That is reverse-mode differentiation, done on formulas. Each handing down is an identity,
and they are written down as `Moves`, which become the step's reasons.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeAlias

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import PLAIN, STRUCTURED, Algebra
from gaussderiv.algebra.expansion import expand
from gaussderiv.algebra.partitions import part_sizes
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import zero_like
from gaussderiv.operators.language import eye

# An identity in letters of its own; a name for a common one; or an operator whose adjoint ran.
Move: TypeAlias = (
    ex.Claim
    | Literal["cycle", "as-trace", "transpose", "flip", "blocks", "definition"]
    | ex.Operator
)
Moves: TypeAlias = list[Move]


def only_holder(node: Expr, holds: Callable[[Expr], bool]) -> int:
    places = [k for k, child in enumerate(node.args) if holds(child)]
    if len(places) != 1:
        raise Stuck(f"{node} is not linear")
    return places[0]


def holder_of(part: Expr) -> Callable[[Expr], bool]:
    """A test for whether a formula contains the part."""
    if part.is_variable:
        return lambda node: part in node.free
    return lambda node: part in ex.nodes(node)


def selector(sizes: Sequence[Expr], position: int) -> Expr:
    """The column of blocks with an identity at one position."""
    width = sizes[position]
    cells = [
        eye(size) if k == position else zero_like((size, width)) for k, size in enumerate(sizes)
    ]
    return ex.block_matrix([[cell] for cell in cells]) if cells[1:] else cells[0]


def _cut(sizes: Sequence[Expr], position: int) -> tuple[bool, ex.Cut]:
    """Whether the sizes are those of a declared split, or are one whole; and the cut."""
    size = sizes[position]
    if isinstance(size, ex.Part) and list(sizes) == part_sizes(size.data, size.operand):
        return True, (size.data[0], position)
    return len(sizes) == 1, None


def embedded(block: ex.Block, value: Expr) -> Expr:
    """A matrix of the whole's shape, with the value in the block and 0 elsewhere."""
    rows, cols = map(part_sizes, block.cuts, block.operand.shape)
    place = tuple(cut[1] if cut else 0 for cut in block.cuts)
    return ex.block_matrix(
        [
            [value if (i, j) == place else zero_like((m, n)) for j, n in enumerate(cols)]
            for i, m in enumerate(rows)
        ]
    )


def _cells(algebra: Algebra, node: ex.BlockMatrix, weight: Expr) -> Iterator[tuple[Expr, Expr]]:
    rows, cols = [row[0].rows for row in node.grid], [cell.cols for cell in node.grid[0]]
    for i, row in enumerate(node.grid):
        for j, cell in enumerate(row):
            (rows_named, row_cut), (cols_named, col_cut) = _cut(rows, i), _cut(cols, j)
            if rows_named and cols_named and (row_cut or col_cut):
                yield cell, algebra.tidy(ex.Block(row_cut, col_cut, weight))
            else:
                yield (
                    cell,
                    algebra.mul(algebra.transposed(selector(rows, i)), weight, selector(cols, j)),
                )


def _passed_down(
    algebra: Algebra, node: Expr, weight: Expr, holds: Callable[[Expr], bool]
) -> list[tuple[Expr, Expr]]:
    """For tr(weightᵀ node), the weight that each child is paired with."""
    tidy, transposed = algebra.tidy, algebra.transposed
    if isinstance(node, ex.Add):
        return [(term, weight) for term in node.args]
    if isinstance(node, ex.BlockMatrix):
        return list(_cells(algebra, node, weight))
    place = only_holder(node, holds)
    child, before, after = node.args[place], node.args[:place], node.args[place + 1 :]
    match node:
        case ex.Mul() if child.shape == node.shape:
            share = algebra.mul(*before, *after, weight)
        case ex.Mul():
            share = algebra.inner(weight, algebra.mul(*before, *after))
        case ex.MatMul():
            share = algebra.mul(
                *map(transposed, before[::-1]), weight, *map(transposed, after[::-1])
            )
        case ex.Hadamard():
            share = algebra.hadamard(*before, *after, weight)
        case ex.Named():
            return [(tidy(child), weight)]
        case ex.Transpose():
            share = transposed(weight)
        case ex.Entry(_, i, j):
            share = algebra.mul(weight, ex.SingleEntry(*child.shape, i, j))
        case ex.Slice(_, index):
            unit = ex.SingleEntry(child.shape[node.axis], ex.ONE, index, ex.ONE)
            share = algebra.mul(weight, unit.T) if node.axis else algebra.mul(unit, weight)
        case ex.Block():
            share = embedded(node, weight)
        case ex.Operator() if place in node.linear_in:
            terms = ex.terms_of(expand(weight, algebra)) if node.needs_terms else [weight]
            shares = [node.adjoint(term, place, algebra) for term in terms]
            if None in shares:
                raise Stuck(f"{node.name} has no adjoint, so nothing can be moved out of {node}")
            share = algebra.add(*filter(None, shares))
        case _:
            raise Stuck(f"{node} is not linear")
    return [(child, share)]


def letter(position: int, like: Expr) -> Expr:
    """A symbol of the same shape, for stating an identity."""
    if like.is_row:
        return letter(position, ex.Transpose(like)).T
    return ex.symbol(("abcefg" if like.cols is ex.ONE else "ABCEFG")[position], *like.shape)


def paired(left: Expr, right: Expr) -> Expr:
    """tr(leftᵀ right), as a book writes it."""
    term = ex.split(ex.mul(PLAIN.transposed(left), right))
    chain = [factor for factor in term.chain if not isinstance(factor, ex.Eye)]
    return ex.mul(term.scale, *[op.Trace(ex.mul(*chain))] if chain else [])


def _identity(node: Expr, place: int) -> Move:
    """The adjoint of this kind of node, worked out for a weight and operands that are letters."""
    is_weighted = not node.is_scalar
    if isinstance(node, ex.Hadamard):
        node, place = ex.Hadamard(node, node), 1
    count = (
        len(node.operands) if isinstance(node, ex.Operator) else 1 + isinstance(node, ex.Hadamard)
    )
    letters = [letter(k + is_weighted, child) for k, child in enumerate(node.args[:count])]
    general = type(node)(*node.data, *letters, *node.args[count:])
    weight = letter(0, node) if is_weighted else ex.ONE
    try:
        ((child, share),) = _passed_down(PLAIN, general, weight, lambda n: n is letters[place])
    except Stuck:
        assert isinstance(node, ex.Operator)
        return node
    return ex.Claim(paired(weight, general), paired(share, child))


def _moves(node: Expr, holds: Callable[[Expr], bool]) -> Moves:
    """What handing the weight down takes, beyond linearity."""
    if isinstance(node, ex.Add | ex.Mul | op.Trace):
        return []
    if isinstance(node, ex.Block | ex.BlockMatrix | ex.Named):
        return ["definition" if isinstance(node, ex.Named) else "blocks"]
    if isinstance(node, ex.Transpose):
        return ["flip" if ex.ONE in node.shape else "transpose"]
    place = only_holder(node, holds)
    if not isinstance(node, ex.MatMul):
        return [_identity(node, place)]
    if node.args[place].is_row and node.is_scalar:
        return []  # it is flipped next
    if place == len(node.args) - 1:
        return []
    return ["as-trace", "cycle"] if node.cols is ex.ONE else ["cycle"]


def coefficient(
    form: Expr, part: Expr, weight: Expr = ex.ONE, algebra: Algebra = STRUCTURED,
    moves: Moves | None = None,
) -> Expr:  # fmt: skip
    """G such that tr(weightᵀ form) = tr(Gᵀ part), for a tidy form that is linear in the part."""
    holds = holder_of(part)
    order = ex.nodes(form, enter=lambda node: node is not part and holds(node))
    shares: dict[Expr, list[Expr]] = {form: [weight]}
    found = []
    while shares:
        node = next((n for n in reversed(order) if n in shares), None) or next(iter(shares))
        total = algebra.add(*shares.pop(node))
        if node is part:
            found.append(total)
        elif isinstance(node, ex.OverIndex):
            index = ex.fresh_index(node, total, part, prefer=node.index)
            term = ex.substitute(node.operand, {node.index: index})
            own = algebra.tidy(ex.row_of(total, index)) if isinstance(node, ex.Stack) else total
            inside = coefficient(term, part, own, algebra, moves)
            found.append(algebra.tidy(ex.Sum(inside, index, node.count)))
        elif holds(node):
            for child, share in reversed(_passed_down(algebra, node, total, holds)):
                if holds(child):
                    shares.setdefault(child, []).insert(0, share)
            if moves is not None:
                moves += _moves(node, holds)
    return algebra.add(*found) if found else zero_like(part.shape)
