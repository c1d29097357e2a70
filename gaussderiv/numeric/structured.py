"""Matrices that are cheaper to apply than to build: a diagonal plus thin products.

(I − K H) x runs as x − K (H x). That is no multiplying out of a difference of data: one term is a
product, so the entries of the bracket would have been rounded as well.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr, per_node
from gaussderiv.numeric.brackets import added
from gaussderiv.numeric.special import BRACKET, Special, is_fixed


class LowRank(NamedTuple):
    """The diagonal matrix, plus scale · root · middle · rootᵀ for each of the other terms."""

    diagonal: Expr
    terms: tuple[ex.Term, ...]


def opened(node: Expr) -> Expr:
    return opened(node.operand) if isinstance(node, ex.Named) and not is_fixed(node) else node


def _parts(term: Expr) -> ex.Term:
    """A term, seen through its names."""
    outer = ex.split(opened(term))
    if len(outer.chain) != 1 or opened(outer.chain[0]) is outer.chain[0]:
        return outer
    inner = _parts(outer.chain[0])
    return ex.Term(
        outer.coefficient * inner.coefficient, outer.scalars + inner.scalars, inner.chain
    )


def _is_diagonal(matrix: Expr) -> bool:
    return ex.triangle(matrix) == "diagonal"


def _has_waist(chain: Sequence[Expr]) -> bool:
    """Whether it passes through a size that neither of its ends has."""
    ends = chain[0].rows, chain[-1].cols
    return any(factor.rows not in ends for factor in chain[1:])


def full_middle(term: ex.Term) -> Expr | None:
    """The P of W P Wᵀ, unless it is diagonal or an inverse, whose roots are at hand."""
    half, is_odd = divmod(len(term.chain), 2)
    middle = opened(term.chain[half])
    is_full = is_odd and not (_is_diagonal(middle) or isinstance(middle, ex.Inverse))
    return term.chain[half] if is_full else None


def _is_thin_square(term: ex.Term) -> bool:
    is_square = ex.is_semidefinite(ex.mul(*term.chain)) and ex.is_nonnegative(term.scale)
    return _has_waist(term.chain) and is_square


@per_node
def low_rank(matrix: Expr) -> LowRank | None:
    total = opened(matrix)
    if not isinstance(total, ex.Add) or matrix.is_scalar or not ex.is_semidefinite(total):
        return None
    diagonals = [term for term in total.args if _is_diagonal(term)]
    terms = tuple(_parts(term) for term in total.args if term not in diagonals)
    is_low = diagonals and terms and all(map(_is_thin_square, terms))
    is_low = is_low and not (terms[1:] and any(map(full_middle, terms)))
    return LowRank(added(*diagonals), terms) if is_low else None


def is_low_rank_inverse(factor: Expr) -> bool:
    inverse = opened(factor)
    return isinstance(inverse, ex.Inverse) and low_rank(inverse.operand) is not None


def _is_implicit(term: Expr) -> bool:
    chain = [opened(factor) for factor in _parts(term).chain]
    are_ones = [isinstance(f.operand if isinstance(f, ex.Transpose) else f, ex.Ones) for f in chain]
    if any(are_ones):  # a product with ones is exact, and may be a term of a difference of data
        return all(are_ones)
    is_applied = any(map(is_low_rank_inverse, chain)) or all(isinstance(f, op.Kron) for f in chain)
    return is_applied or _has_waist(chain)


def _implicit_terms(factor: Expr) -> list[Expr] | None:
    total = opened(factor)
    if not isinstance(total, ex.Add) or not total.is_square or total.is_scalar:
        return None
    diagonals = [term for term in total.args if _is_diagonal(term)]
    others = [term for term in total.args if term not in diagonals]
    # Products can cancel each other exactly, unless each has a solve in it or none is subtracted.
    are_solves = all(any(map(is_low_rank_inverse, _parts(term).chain)) for term in others)
    is_safe = are_solves or not others[1:] or all(map(ex.is_semidefinite, others))
    if not (others and is_safe and all(map(_is_implicit, others))):
        return None
    return [added(*diagonals)] * bool(diagonals) + others


def _terms_times(terms: Sequence[Expr], thin: Expr) -> list[Expr]:
    """Beside one outer product, the diagonal is formed as written, since it may cancel."""
    outer = ex.split(terms[-1])
    if len(terms) != 2 or not _is_diagonal(terms[0]) or not (k := ex.outer_split(outer.chain)):
        return [STRUCTURED.mul(term, thin) for term in terms]
    u = (
        _unit(outer.chain[:k])
        if outer.scale is ex.ONE
        else ex.Named(BRACKET, ex.mul(outer.scale, *outer.chain[:k]))
    )
    v = _unit([STRUCTURED.transposed(factor) for factor in reversed(outer.chain[k:])])
    diagonal = ex.Named(BRACKET, ex.Add(op.DiagonalOf(terms[0]), ex.Hadamard(u, v)))
    scaled = ex.mul(op.DiagonalMatrix(v), thin)
    others = Special("other_sums", scaled) if thin.is_column else Special("other_sums", scaled.T).T
    return [ex.mul(op.DiagonalMatrix(diagonal), thin), ex.mul(op.DiagonalMatrix(u), others)]


def _unit(chain: Sequence[Expr]) -> Expr:
    return ex.Named(BRACKET, ex.mul(*chain)) if chain[1:] else chain[0]


def _whole(term: Expr) -> Expr:
    parts = _parts(term)
    return ex.mul(parts.scale, *parts.chain)


def applied(product: ex.MatMul) -> Expr:
    """Each such bracket is applied, term by term, to the thin matrix or the vector beside it."""
    chain = product.args
    for k in reversed(range(len(chain))):
        if terms := _implicit_terms(chain[k]):
            size, terms = chain[k].rows, [*map(_whole, terms)]
            stop = next((j + 1 for j in range(k + 1, len(chain)) if chain[j].cols is not size), 0)
            start = next((j for j in reversed(range(k)) if chain[j].rows is not size), k)
            if stop and (chain[stop - 1].is_column or start == k or not chain[start].is_row):
                thin, start = _unit(chain[k + 1 : stop]), k
                parts = _terms_times(terms, thin)
            elif start < k:
                thin, stop = _unit(chain[start:k]), k + 1
                flipped = _terms_times([*map(STRUCTURED.transposed, terms)], thin.T)
                parts = [ex.Named(BRACKET, part).T for part in flipped]
            else:
                continue
            rest = ex.mul(*chain[:start], ex.Named(BRACKET, added(*parts)), *chain[stop:])
            return applied(rest) if isinstance(rest, ex.MatMul) else rest
    return product
