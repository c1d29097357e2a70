"""Reads the matrix off a formula that is linear in one of its parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from gaussderiv import expressions as ex
from gaussderiv.algebra.algebra import STRUCTURED, Algebra
from gaussderiv.algebra.expansion import expand
from gaussderiv.algebra.partitions import part_sizes
from gaussderiv.algebra.terms import (
    ones_like,
    outer_split,
    split,
    zero_like,
)
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.expressions.language import eye


def _only_holder(node: Expr, holds: Callable[[Expr], bool]) -> int:
    places = [k for k, child in enumerate(node.args) if holds(child)]
    if len(places) != 1:
        raise Stuck(f"{node} is not linear")
    return places[0]


def holder_of(part: Expr) -> Callable[[Expr], bool]:
    """A test for whether a formula contains the part."""
    if part.is_variable:
        return lambda node: part in node.free
    return lambda node: part in ex.nodes(node)


def _selector(sizes: Sequence[Expr], position: int) -> Expr:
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
                    algebra.mul(algebra.transposed(_selector(rows, i)), weight, _selector(cols, j)),
                )


def _between_vectors(algebra: Algebra, node: ex.Kron, place: int, u: Expr, v: Expr) -> Expr:
    """With u = vec U and v = vec V, uᵀ(A ⊗ B)v is tr(Uᵀ B V Aᵀ)."""
    a, b = node.args
    left, right = (algebra.tidy(ex.Unvec(w, b.shape[k], a.shape[k])) for k, w in enumerate((u, v)))
    if place == 0:
        return algebra.mul(algebra.transposed(left), b, right)
    return algebra.mul(left, a, algebra.transposed(right))


def _through_kron(algebra: Algebra, node: ex.Kron, place: int, weight: Expr) -> Expr:
    other, shares = node.args[1 - place], []
    for term in ex.terms_of(expand(weight, algebra)):
        scale, chain = split(term).scale, split(term).chain
        match chain:
            case (ex.Eye(),) if other.is_square:
                pair = [eye(factor.rows) for factor in node.args]
            case (ex.Kron() as product,) if product.args[place].shape == node.args[place].shape:
                pair = list(product.args)
            case _ if (start := outer_split(chain)) is not None:
                vectors = ex.mul(*chain[:start]), algebra.transposed(ex.mul(*chain[start:]))
                shares.append(algebra.mul(scale, _between_vectors(algebra, node, place, *vectors)))
                continue
            case _:
                raise Stuck(f"the factors of {node} cannot be separated from {term}")
        shares.append(algebra.mul(scale, algebra.inner(pair[1 - place], other), pair[place]))
    return algebra.add(*shares)


def _passed_down(
    algebra: Algebra, node: Expr, weight: Expr, holds: Callable[[Expr], bool]
) -> list[tuple[Expr, Expr]]:
    """For tr(weightᵀ node), the weight that each child is paired with."""
    tidy, transposed = algebra.tidy, algebra.transposed
    if isinstance(node, ex.Add):
        return [(term, weight) for term in node.args]
    if isinstance(node, ex.BlockMatrix):
        return list(_cells(algebra, node, weight))
    place = _only_holder(node, holds)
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
        case ex.Trace():
            share = algebra.mul(weight, eye(child.rows))
        case ex.Total():
            share = algebra.mul(weight, ones_like(child.shape))
        case ex.DiagonalMatrix():
            share = tidy(ex.DiagonalOf(weight))
        case ex.DiagonalOf():
            share = tidy(ex.DiagonalMatrix(weight))
        case ex.Tril():
            share = tidy(ex.Tril(weight))
        case ex.Vec():
            share = algebra.add(*[tidy(ex.Unvec(t, *child.shape)) for t in ex.terms_of(weight)])
        case ex.Unvec():
            share = tidy(ex.Vec(weight))
        case ex.Entry(_, i, j):
            share = algebra.mul(weight, ex.SingleEntry(*child.shape, i, j))
        case ex.Block():
            share = embedded(node, weight)
        case ex.Kron():
            share = _through_kron(algebra, node, place, weight)
        case _:
            raise Stuck(f"{node} is not linear")
    return [(child, share)]


def coefficient(
    form: Expr, part: Expr, weight: Expr = ex.ONE, algebra: Algebra = STRUCTURED
) -> Expr:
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
        elif isinstance(node, ex.Sum):
            index = ex.fresh_index(node, total, part, prefer=node.index)
            term = ex.substitute(node.operand, {node.index: index})
            found.append(
                algebra.tidy(ex.Sum(coefficient(term, part, total, algebra), index, node.count))
            )
        elif holds(node):
            for child, share in reversed(_passed_down(algebra, node, total, holds)):
                if holds(child):
                    shares.setdefault(child, []).insert(0, share)
    return algebra.add(*found) if found else zero_like(part.shape)


def _column_times(node: Expr, holds: Callable[[Expr], bool]) -> Expr:
    """diag(u) A diag(v) for A ∘ (u vᵀ), so that u and v can be reached."""
    if isinstance(node, ex.Hadamard) and holds(node) and not node.is_column:
        place = _only_holder(node, holds)
        chain = ex.chain_of(node.args[place])
        if (start := outer_split(chain)) is not None:
            rest = STRUCTURED.hadamard(*node.args[:place], *node.args[place + 1 :])
            row = STRUCTURED.transposed(ex.mul(*chain[start:]))
            return ex.mul(ex.DiagonalMatrix(ex.mul(*chain[:start])), rest, ex.DiagonalMatrix(row))
    return node


def matrix_of(form: Expr, vector: Expr) -> Expr:
    """J such that form = J vector, for a tidy column or scalar that is linear in the vector."""
    algebra, holds = STRUCTURED, holder_of(vector)
    if form is vector:
        return eye(vector.rows)
    if not holds(form):
        return zero_like((form.rows, vector.rows))
    if form.is_scalar:
        return algebra.transposed(coefficient(form, vector))

    def of(inner: Expr) -> Expr:
        return matrix_of(inner, vector)

    match form:
        case ex.Add(terms):
            return algebra.add(*map(of, terms))
        case ex.Named(definition):
            return of(algebra.tidy(definition))
        case ex.Sum(term, index, count):
            return algebra.tidy(ex.Sum(of(term), index, count))
        case ex.BlockMatrix(grid):
            return ex.block_matrix([[of(row[0])] for row in grid])
        case ex.Block(whole) if form.cuts[0] and whole.is_column:
            selector = _selector(part_sizes(form.cuts[0], whole.rows), form.cuts[0][1])
            return algebra.mul(algebra.transposed(selector), of(whole))
        case ex.Mul() | ex.MatMul() | ex.Hadamard() | ex.Kron():
            place = _only_holder(form, holds)
            child, others = form.args[place], (*form.args[:place], *form.args[place + 1 :])
            if isinstance(form, ex.Hadamard):
                return algebra.mul(
                    algebra.tidy(ex.DiagonalMatrix(algebra.hadamard(*others))), of(child)
                )
            if isinstance(form, ex.Kron):
                return algebra.tidy(ex.Kron(*[of(c) if c is child else c for c in form.args]))
            if child.cols is ex.ONE:
                return algebra.mul(*others, of(child))
        case ex.DiagonalOf(ex.MatMul(chain)):
            place = _only_holder(form.operand, holds)
            if isinstance(chain[place], ex.DiagonalMatrix):
                right = algebra.transposed(algebra.mul(*chain[place + 1 :]))
                return algebra.mul(
                    algebra.hadamard(algebra.mul(*chain[:place]), right), of(chain[place].operand)
                )
        case ex.Vec(ex.MatMul(chain)) if (start := outer_split(chain)) is not None:
            row, column = ex.mul(*chain[start:]), ex.mul(*chain[:start])
            return of(algebra.tidy(ex.Kron(algebra.transposed(row), column)))
    opened = expand(ex.bottom_up(form, lambda node: _column_times(node, holds)), opens=holds)
    if opened is form:
        raise Stuck(f"{vector} cannot be moved to the right of {form}")
    return of(opened)
