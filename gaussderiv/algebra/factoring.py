"""Takes common factors out of sums, on either side, where that makes them shorter."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED, Algebra
from gaussderiv.algebra.powers import as_power, power
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import is_whole, split, spread
from gaussderiv.operators.language import eye

_SEARCHED_TERMS = 6  # longer sums take the most promising factor only
_MOST_STEPS = 400  # sums that one search looks at, which keeps it well under a second

# A way to take a factor out of one term: a slot that matching terms share, the weight saved,
# what is left of the term, and how to put the factor back.
Option = tuple[object, int, Callable[[], Expr], Callable[[Expr], Expr]]


def _ends(algebra: Algebra, term: Expr) -> Iterator[Option]:
    parts = split(term)
    scale, chain = parts.scale, spread(parts.chain)
    closed = [s for s in parts.scalars if isinstance(s, ex.MatMul)]
    if not chain and len(closed) == 1:
        scale = ex.mul(ex.number(parts.coefficient), *[s for s in parts.scalars if s not in closed])
        chain = spread(closed[0].args)
    if not chain:
        return
    if parts.chain:
        amount, key = algebra.monic(whole := ex.mul(*chain))
        yield (
            ("whole", key, amount),
            whole.weight + 1,
            lambda: scale,
            lambda s: algebra.mul(s, whole),
        )
    first, last = chain[0], chain[-1]
    if isinstance(first, ex.Eye):
        return
    (left_scale, left_key), (right_scale, right_key) = algebra.monic(first), algebra.monic(last)
    yield (
        ("left", left_key, left_scale),
        first.weight,
        lambda: algebra.mul(scale, *chain[1:] or [eye(first.cols)]),
        lambda rest: algebra.mul(first, rest),
    )
    yield (
        ("right", right_key, right_scale),
        last.weight,
        lambda: algebra.mul(scale, *chain[:-1] or [eye(last.rows)]),
        lambda rest: algebra.mul(rest, last),
    )


def _commuting(algebra: Algebra, term: Expr) -> Iterator[Option]:
    parts = split(term)
    entrywise: Sequence[Expr] = ()
    is_single = len(parts.chain) == 1 and parts.chain[0] is not ex.ones_like(term.shape)
    if is_single and not isinstance(parts.chain[0], ex.Constant | op.DiagonalMatrix):
        entrywise = parts.chain[0].args if isinstance(parts.chain[0], ex.Hadamard) else parts.chain
    for factor in (*parts.scalars, *entrywise):
        base, exponent = as_power(factor)
        if is_whole(exponent):
            exponent = ex.ONE if exponent.data[0] > 0 else ex.MINUS_ONE
        common = power(algebra, base, exponent)
        combine = algebra.mul if factor.is_scalar else algebra.hadamard
        yield (
            ("common", algebra.key(common)),
            common.weight + 1,
            functools.partial(combine, term, power(algebra, common, ex.MINUS_ONE)),
            functools.partial(combine, common),
        )


def _linear(algebra: Algebra, term: Expr) -> Iterator[Option]:
    """tr A + tr B = tr(A + B), and so on."""
    parts = split(term)
    node = ex.mul(*parts.chain) if parts.chain else parts.scalars[-1] if parts.scalars else term
    if isinstance(node, ex.OverIndex) or (isinstance(node, ex.Operator) and node.linear_in == (0,)):
        scale = (
            parts.scale
            if parts.chain
            else ex.mul(ex.number(parts.coefficient), *parts.scalars[:-1])
        )
        if not (isinstance(node, ex.OverIndex) and node.index in scale.free):
            yield (
                (type(node), node.operand.shape, node.args[1:]),
                node.weight - node.operand.weight,
                lambda: algebra.mul(scale, node.operand),
                lambda rest: algebra.tidy(node.rebuild([rest, *node.args[1:]])),
            )


def _common_number(algebra: Algebra, total: Expr) -> Expr:
    coefficients = [split(term).coefficient for term in ex.terms_of(total)]
    lead = coefficients[0]
    if max(coefficients) > 0 and total.operand.weight > min(term.weight for term in total.args):
        lead = abs(lead)  # a minus comes out only where the simplest term then leads
    if any(abs(c) != abs(lead) for c in coefficients):
        lead = min(coefficients, key=abs)
        if any((c / lead).denominator != 1 for c in coefficients):
            return total
        lead = abs(lead) if max(coefficients) > 0 else lead
    if abs(lead) == 1 and max(coefficients) > 0:
        return total
    rest = ex.add(*[ex.mul(ex.number(1 / lead), term) for term in ex.terms_of(total)])
    result = algebra.mul(ex.number(lead), rest)
    return result if result.weight <= total.weight else total


def factor(
    expr: Expr,
    algebra: Algebra = STRUCTURED,
    insist: bool = False,
    cost: Callable[[Expr], int] = lambda node: node.weight,
) -> Expr:
    """The shortest factoring of a tidy sum that a bounded greedy search finds.

    With `insist`, a factor of all terms comes out even if that is no shorter.
    """
    steps = 0

    @functools.cache
    def search(total: Expr) -> Expr:
        nonlocal steps
        if not isinstance(total, ex.Add):
            return total
        steps += 1
        groups: dict[object, dict[Expr, Option]] = {}
        for term in total.args if steps < _MOST_STEPS else ():
            for source in (_ends, _commuting, _linear):
                for option in source(algebra, term):
                    groups.setdefault(option[0], {}).setdefault(term, option)
        shared = [group for group in groups.values() if len(group) > 1]
        shared.sort(key=lambda group: -(len(group) - 1) * next(iter(group.values()))[1])
        best = _common_number(algebra, total)
        for group in shared[: 3 if len(total.args) <= _SEARCHED_TERMS else 1]:
            candidate = extract(total, group)
            is_wanted = insist and best is expr and len(group) == len(total.args)
            best = candidate if is_wanted or cost(candidate) < cost(best) else best
        return best

    def extract(total: Expr, group: dict[Expr, Option]) -> Expr:
        first, (_, _, _, restore) = next(iter(group.items()))
        merged = restore(search(algebra.add(*[option[2]() for option in group.values()])))
        terms = [merged if t is first else t for t in total.args if t is first or t not in group]
        result = algebra.add(*terms)
        return search(result) if len(ex.terms_of(result)) < len(total.args) else result

    return search(expr)
