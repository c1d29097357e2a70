"""NumPy's einsum, as sums over entries."""

from __future__ import annotations

import re

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.core import require_equal
from gaussderiv.operators import language as fn


def contracted(subscripts: str, *arrays: Expr) -> Expr:
    """Without an arrow, the result has the letters that occur once, in alphabetical order."""
    inputs, arrow, kept = subscripts.replace(" ", "").partition("->")
    words = inputs.split(",")
    letters = "".join(words)
    kept = kept if arrow else "".join(sorted(c for c in letters if letters.count(c) == 1))
    if not all(re.fullmatch("[A-Za-z]{0,2}", word) for word in (*words, kept)):
        raise InputError("einsum is read for arrays with two axes at most, and without ...")
    if len(words) != len(arrays) or not {*kept} <= {*letters}:
        raise InputError(f"the subscripts {subscripts!r} do not fit the arrays")
    indices: dict[str, Expr] = {}
    counts: dict[str, Expr] = {}
    for word, array in zip(words, arrays, strict=True):
        if len(word) != sum(size is not ex.ONE for size in array.shape) or array.is_row:
            raise InputError(f"{word!r} does not name the axes of {array}, a {ex.describe(array)}")
        for letter, size in zip(word, array.shape, strict=False):
            require_equal(counts.setdefault(letter, size), size, lambda: "an axis has two sizes")
            indices.setdefault(letter, ex.fresh_index(*arrays, *indices.values()))
    result = ex.mul(
        *[
            ex.subscript(a, *map(indices.__getitem__, word))
            for word, a in zip(words, arrays, strict=True)
        ]
    )
    for letter in reversed([each for each in indices if each not in kept]):
        result = fn.sum(result, indices[letter], counts[letter])
    ranges = [part for letter in kept for part in (indices[letter], counts[letter])]
    return fn.entries(result, *ranges) if kept else result
