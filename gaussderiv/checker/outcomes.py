"""A claim about a few yes-or-no symbols, or small counts, is tried at each of their values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.expressions import Claim, Expr

_MOST_CASES = 256
_VALUES = {"binary": 2, "count": 3}  # from 0


def is_discrete(symbol: Expr) -> bool:
    return ex.structure_of(symbol) in ("label", *_VALUES)


def at_each_outcome(claim: Claim) -> Iterator[Claim]:
    """A vector has all its entries at one value."""
    taken = {*dict(claim.given), *claim.relation.variables}
    symbols = [
        symbol
        for symbol in ex.symbols_in(claim.left, claim.right)
        if type(symbol) is ex.Symbol and symbol.structure in _VALUES and symbol not in taken
    ]
    counts = [_VALUES[symbol.structure] for symbol in symbols]
    while math.prod(counts) > _MOST_CASES:
        counts.pop()
    for values in itertools.product(*map(range, counts)) if counts else ():
        pairs = zip(symbols, values, strict=False)
        own = [(symbol, value * ex.ones_like(symbol.shape)) for symbol, value in pairs]
        yield replace(claim, given=(*claim.given, *own))
