"""Keeps the author's brackets in a result, since their terms may cancel.

2 s − m − b loses the digits that s, m and b share, and (s − m) + (s − b) does not.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from gaussderiv import expressions as ex
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.powers import as_power
from gaussderiv.expressions import Expr

_MOST_LEFT = Fraction(1, 100)  # of a term, beside the brackets; more would swamp their digits


def _amounts(total: Expr) -> dict[Expr, Fraction]:
    return {key: amount for amount, key in map(STRUCTURED.monic, total.args)}


def written_sums(originals: Sequence[Expr]) -> list[Expr]:
    """The sums inside the formulas, as far as each runs without a bracket, and their starts."""
    found = []
    for node in ex.nodes(*originals):
        terms = [*map(STRUCTURED.tidy, node.args)] if isinstance(node, ex.Add) else []
        for count in {2, len(terms)} if terms and node not in originals else ():
            if not any(isinstance(ex.factors_of(term)[-1], ex.Add) for term in terms[:count]):
                total = STRUCTURED.add(*terms[:count])
                found += [total, STRUCTURED.transposed(total)]
    sums = [total for total in dict.fromkeys(found) if isinstance(total, ex.Add)]
    return sorted(sums, key=lambda total: -len(total.args))


def _bases(term: Expr) -> set[Expr]:
    """The keys of the factors, without numbers, powers and transposes."""
    if isinstance(term, ex.Mul | ex.MatMul | ex.Hadamard | ex.Transpose):
        return set[Expr]().union(*map(_bases, term.args))
    return set() if isinstance(term, ex.Num | ex.Ones) else {STRUCTURED.key(as_power(term)[0])}


def multiplies_out(before: Expr, after: Expr, sums: Sequence[Expr]) -> bool:
    """Whether a new sum has the terms of a given one apart, and in products with other factors."""

    def is_scattered(part: Expr, total: Expr) -> bool:
        pieces = [*filter(None, map(_bases, part.args))]
        others = [_bases(t) for t in total.args if STRUCTURED.monic(t)[1] not in _amounts(part)]
        is_present = all(any(piece <= _bases(term) for term in total.args) for piece in pieces)
        return is_present and any(piece <= other for piece in pieces for other in others)

    old = {STRUCTURED.monic(total)[1] for total in (*ex.visible(ex.Add, before), *sums)}
    new = [total for total in ex.visible(ex.Add, after) if STRUCTURED.monic(total)[1] not in old]
    return any(is_scattered(part, total) for total in new for part in sums)


def regrouped(total: Expr, sums: Iterable[Expr]) -> Expr:
    """A flat sum as multiples of the given sums, and the terms that none of them has."""
    before = _amounts(total)
    fitting = [part for part in sums if _amounts(part).keys() <= before.keys()]
    uses = Counter(key for part in fitting for key in _amounts(part))
    left, brackets = dict(before), {key: list[Expr]() for key in before}
    for part in fitting:
        amounts = _amounts(part)
        if all(left[key] for key in amounts):
            shares = [(uses[key], left[key] / amount) for key, amount in amounts.items()]
            multiple = min(shares, key=lambda share: (share[0], abs(share[1])))[1]
            left |= {key: left[key] - multiple * amount for key, amount in amounts.items()}
            brackets[min(amounts, key=[*before].index)].append(ex.number(multiple) * part)
        uses.subtract(amounts.keys())
    is_swamped = any(
        n != before[key] and abs(n / before[key]) > _MOST_LEFT for key, n in left.items()
    )
    is_pair = len(total.args) == 2 and all(abs(amount) == 1 for amount in before.values())
    if left == before or is_swamped or is_pair or len(before) < len(total.args):
        return total
    terms = []
    for term, key in zip(total.args, before, strict=True):
        terms += brackets[key] + [ex.number(left[key] / before[key]) * term] * bool(left[key])
    return ex.Add(*ex.terms_of(terms[0]), *terms[1:]) if terms[1:] else terms[0]
