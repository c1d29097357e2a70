"""Runs of factors that a pseudo-inverse, an adjugate or a decomposition makes shorter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.powers import as_power
from gaussderiv.expressions import Expr, Tidying

_RELATED = op.Pinv | op.Adj | op.Eigvecsh | op.SvdLeft | op.SvdRight


def _of_matrix(weights: Expr, values: Expr, matrix: Expr) -> Expr | None:
    """f(matrix), if the weights are f of its eigenvalues."""
    if weights is values:
        return matrix
    identity = ex.Eye(matrix.rows)
    if weights.is_scalar or isinstance(weights, ex.Ones):
        return weights * identity if weights.is_scalar else identity
    found = [_of_matrix(child, values, matrix) for child in weights.args]
    if len(parts := [*filter(None, found)]) < len(found):
        return None
    match weights:
        case ex.Add():
            return ex.add(*parts)
        case ex.Mul() | ex.Hadamard():
            return ex.mul(*parts)
        case ex.HadamardPower(_, exponent):
            return op.Powm(parts[0], exponent)
        case op.Exp() | op.Log():
            return (op.Expm if isinstance(weights, op.Exp) else op.Logm)(parts[0])
        case op.Softmax(scores):
            return op.Expm(parts[0] - op.LogSumExp(scores) * identity)
    return None


def _relations(
    algebra: Tidying, node: Expr, diagonals: Sequence[Expr]
) -> Iterator[tuple[Sequence[Expr], Expr]]:
    """Products with this node, and what they come to. Their transposes are implied."""
    a, a_t, node_t = node.operand, algebra.transposed(node.operand), algebra.transposed(node)
    if isinstance(node, op.Pinv):
        yield from [((a, node, a), a), ((node, a, node), node), ((a_t, a, node), a_t)]
        yield from [((node, a, a_t), a_t), ((node, node_t, a_t), node), ((a_t, node_t, node), node)]
        if node_t is not node:  # both projections are symmetric
            yield from [((node_t, a_t), a @ node), ((a_t, node_t), node @ a)]
        return
    if isinstance(node, op.Adj):
        yield from [(run, op.Det(a) * ex.Eye(a.rows)) for run in ((a, node), (node, a))]
        return
    yield (node_t, node), ex.Eye.of(node.cols)
    if node.is_square:
        yield (node, node_t), ex.Eye(node.rows)
    if isinstance(node, op.SvdLeft):
        yield (node, op.SvdRight(a).T), a @ op.Pinv(op.Sqrtm(a_t @ a))
    for middle in diagonals:
        weights = middle.operand
        base, p = as_power(weights)
        if isinstance(weights, ex.SingleEntry) and weights.rows is node.cols:
            yield (node, middle), node @ weights @ weights.T
        elif isinstance(node, op.Eigvecsh):
            whole = a if algebra.is_symmetric(a) else (a + a_t) / 2
            if function := _of_matrix(weights, op.Eigvalsh(a), whole):
                yield (node, middle, node_t), function
        elif isinstance(node, op.SvdLeft) and base is op.Svdvals(a) and isinstance(p, ex.Num):
            run = node, middle, op.SvdRight(a).T
            if p is ex.MINUS_ONE or p.value >= 1:
                yield run, a @ op.Powm(a_t @ a, (p - 1) / 2) if p.value > 0 else op.Pinv(a).T


def shortened(algebra: Tidying, chain: list[Expr]) -> list[Expr]:
    """The chain with the first such run replaced."""
    bare = (factor.operand if isinstance(factor, ex.Transpose) else factor for factor in chain)
    diagonals = [factor for factor in chain if isinstance(factor, op.DiagonalMatrix)]
    for node in dict.fromkeys(f for f in bare if isinstance(f, _RELATED) and chain[1:]):
        for factors, value in _relations(algebra, node, diagonals):
            if not isinstance(product := ex.mul(*factors), ex.MatMul):
                continue
            turned = algebra.transposed(product)
            for old, new in [(product, value), *[(turned, value.T)] * (turned is not value)]:
                run = [*ex.chain_of(old)]
                for k in range(len(chain) - len(run) + 1):
                    if chain[k : k + len(run)] == run:
                        return [*chain[:k], algebra.tidy(new), *chain[k + len(run) :]]
    return chain
