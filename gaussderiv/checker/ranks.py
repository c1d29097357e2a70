"""A random matrix has full rank, so a claim about ranks is tried at lower ones too."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.sampling import Trial
from gaussderiv.checker.trials import at_size
from gaussderiv.expressions import Claim, Expr

_MOST_SYMBOLS = 4  # all of their subsets are tried
_SPARSE_TRIALS = 120


def _of_rank_one(symbol: Expr) -> Expr | None:
    """Of the symbol's kind, if that has such matrices. A vector has the lower rank 0."""
    structure = ex.structure_of(symbol)
    if ex.ONE in symbol.shape:
        return ex.zero_like(symbol.shape) if structure == "general" else None
    u, v = (ex.symbol(f"{side} of {symbol}", n) for side, n in zip("uv", symbol.shape, strict=True))
    first = ex.SingleEntry(*symbol.shape, ex.ONE, ex.ONE)
    positive = op.Exp(u) @ op.Exp(v).T
    forms = {"general": u @ v.T, "symmetric": u @ u.T, "diagonal": first, "positive": positive}
    return forms.get(structure)


def _showing_rank(claim: Claim) -> list[Expr]:
    """None beside a derivative, which is that at a constant rank."""
    parts = ex.nodes(claim.left, claim.right)
    is_moved = any(isinstance(part, ex.OfVariable) for part in parts)
    return [] if is_moved else [part for part in parts if isinstance(part, op.Rank | op.Pinv)]


def at_lower_ranks(claim: Claim) -> Iterator[Claim]:
    found = ex.symbols_in(*_showing_rank(claim))
    symbols = [s for s in found if isinstance(s, ex.Symbol) and not s.parameters]
    lower = [(s, low) for s in symbols if (low := _of_rank_one(s)) is not None][:_MOST_SYMBOLS]
    for count in range(len(lower) if claim.relation == ex.EQUAL and not claim.given else 0):
        for chosen in itertools.combinations(lower, count + 1):
            yield replace(claim, given=tuple(chosen))


def sparse_trials(claim: Claim, start: Trial, names: Mapping[Expr, int]) -> Iterator[Trial]:
    """Small matrices with many zeros, whose products and sums lose rank too."""
    if _showing_rank(claim) and not claim.given:
        for seed in range(_SPARSE_TRIALS):
            trial = at_size(start, names, 2 + seed % 2)
            yield replace(trial, seed=seed, whole_numbers=True, is_sparse=True)
