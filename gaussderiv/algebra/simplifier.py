"""Chooses the shortest of a few forms.

No order of rewrites is best for all formulas, so it tries a few starts: the formula as it is, with
its names opened, and with its block inverses written out. From the leaves upwards, each sum is
then factored as it stands and again after multiplying out, and the cheapest stays. The cost is
about the number of symbols in print, with a discount for the sums that the author wrote.
Each bound below caps the work, and gives up only brevity.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.commutative import over_common_denominator
from gaussderiv.algebra.determinants import with_factors_apart
from gaussderiv.algebra.expansion import expand, expand_logarithms
from gaussderiv.algebra.factoring import factor
from gaussderiv.algebra.logistic import in_exponentials, in_one_sigmoid
from gaussderiv.algebra.matching import reduce_by
from gaussderiv.algebra.partitions import diagonal_blocks, inverse_in_blocks
from gaussderiv.algebra.powers import as_power
from gaussderiv.algebra.recognising import fold, recognised
from gaussderiv.algebra.regrouping import multiplies_out, regrouped, written_sums
from gaussderiv.algebra.spelling import broadcast, groups_in, respell
from gaussderiv.algebra.squares import with_differences_of_squares
from gaussderiv.algebra.updates import as_update
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import ones_like, split

_MOST_EXPANDED = 48  # terms; factoring takes time in their square
_MOST_WEIGHT = 300  # heavier formulas are factored, but not multiplied out
_MOST_UNFOLDINGS = 2  # levels of names; what lies deeper seldom cancels
_MOST_UPDATES = 3  # inverses of sums; each costs a whole search
_MOST_REDUCED = 12  # terms, or names; each is matched against the whole formula


def _complements(expr: Expr) -> list[Expr]:
    """Formulas that hold each 1 − u, which reads better whole."""
    sums = ex.visible(ex.Add, expr)
    return [op.Total(s) for s in sums if s.operand is ones_like(s.shape) and not s.args[2:]]


def _cancel_inverses(expr: Expr) -> Expr:
    """Uses (A + B)⁻¹A + (A + B)⁻¹B = I."""
    if len(ex.terms_of(expr)) > _MOST_REDUCED:
        return expr
    for inverse in ex.visible(ex.Inverse, expr):
        if isinstance(inverse.operand, ex.Add):
            for side in (1, -1):
                products = [
                    STRUCTURED.mul(*(inverse, term)[::side]) for term in inverse.operand.args
                ]
                expr = reduce_by(expr, ex.add(*products, -ex.Eye(inverse.rows)))
    return expr


def _fractions(total: Expr) -> int:
    powers = [as_power(scalar)[1] for term in ex.terms_of(total) for scalar in split(term).scalars]
    return sum(split(power).coefficient < 0 for power in powers)


def _scale_inside_inverse(expr: Expr) -> Expr:
    """(I + A / s)⁻¹ / s is (s I + A)⁻¹."""
    term = split(expr)
    can_divide = term.scalars and all(map(ex.is_invertible, term.scalars))
    for k, matrix in enumerate(term.chain) if can_divide else ():
        if isinstance(matrix, ex.Inverse) and isinstance(matrix.operand, ex.Add):
            over = STRUCTURED.inverse(ex.mul(*term.scalars))
            inside = STRUCTURED.add(*[STRUCTURED.mul(over, t) for t in matrix.operand.args])
            chain = (*term.chain[:k], ex.Inverse(inside), *term.chain[k + 1 :])
            if _fractions(inside) <= _fractions(matrix.operand):
                expr = _lightest([expr, STRUCTURED.mul(ex.number(term.coefficient), *chain)])
    return expr


def _divisors(expr: Expr) -> set[Expr]:
    """The keys of what must be invertible for the formula to be defined, and may not be."""
    powers = map(as_power, ex.nodes(expr))
    bases = [base for base, exponent in powers if split(exponent).coefficient < 0]
    bases += [node.operand for node in ex.nodes(expr) if isinstance(node, ex.Inverse)]
    return set[Expr]().union(*map(_may_be_singular, bases))


def _may_be_singular(matrix: Expr) -> set[Expr]:
    term = split(STRUCTURED.tidy(matrix))
    factors = [as_power(factor)[0] for factor in (*term.scalars, *term.chain)]
    doubtful = [factor for factor in factors if not ex.is_invertible(factor)]
    return {STRUCTURED.monic(g)[1] for f in doubtful for g in (f, STRUCTURED.transposed(f))}


def _keeps_domain(before: Expr, after: Expr, inverted: Iterable[Expr]) -> bool:
    """Whether the matrices that were inverted on the way have cancelled, or are invertible."""
    doubtful = set[Expr]().union(*map(_may_be_singular, inverted))
    return not doubtful or doubtful & _divisors(after) <= _divisors(before)


def new_pivots(before: Expr, after: Expr) -> list[Expr]:
    """The blocks that the shorter form inverts, and that the formula left free to be singular."""
    pivots = diagonal_blocks(STRUCTURED.tidy(before))
    return [pivot for pivot in pivots if not _keeps_domain(before, after, [pivot])]


def _lightest(candidates: Iterable[Expr]) -> Expr:
    return min(candidates, key=lambda candidate: candidate.weight)


def _shortest(expr: Expr, groups: dict[Expr, Expr], kept: Sequence[Expr]) -> Expr:
    def is_group(node: Expr) -> bool:
        return isinstance(node, ex.Add) and STRUCTURED.monic(node)[1] in groups

    @functools.cache
    def cost(node: Expr) -> int:
        """The weight, but the author's sums are cheap and an identity left by factoring is dear."""
        if is_group(node):
            return min(node.weight, 2 + node.weight // 4)
        if isinstance(node, ex.Eye):
            return node.weight + 2
        inner = [child for child in node.args if child.weight > 1] if ex.is_open(node) else []
        is_plain = isinstance(node, ex.Constant | ex.Member | ex.Block | ex.Direction | ex.Part)
        return node.weight + (0 if is_plain else sum(cost(child) - child.weight for child in inner))

    @functools.cache
    def visit(node: Expr) -> Expr:
        if not node.args or not ex.is_open(node) or isinstance(node, ex.OfVariable | ex.Constant):
            return node
        if is_group(node) and node is not expr:
            return node if kept else _lightest([node, factor(node)])
        inner = STRUCTURED.tidy(ex.with_children(node, map(visit, node.args)))
        inner = _scale_inside_inverse(over_common_denominator(inner, kept))
        if isinstance(inner, ex.Mul) and not inner.is_scalar:
            term = split(inner)
            inner = STRUCTURED.mul(over_common_denominator(term.scale, kept), *term.chain)
        candidates = [factor(inner, cost=cost)]
        is_whole_term = node is expr or isinstance(inner, ex.Add | ex.Hadamard)
        if is_whole_term and inner.weight <= _MOST_WEIGHT:
            gently = expand(inner, opens=lambda part: not is_group(part), most=_MOST_EXPANDED)
            fully = expand(gently, most=_MOST_EXPANDED) if node is expr else gently
            for opened in dict.fromkeys([gently, fully]):
                if len(ex.terms_of(opened)) <= _MOST_EXPANDED:
                    candidates.append(factor(_cancel_inverses(opened), cost=cost))
                if opened.is_scalar and opened is not inner:
                    candidates.append(over_common_denominator(opened, kept))
        ranked = sorted(candidates, key=cost)
        return next(c for c in ranked if c is candidates[0] or not multiplies_out(inner, c, kept))

    return visit(expr)


def _with_brackets(expr: Expr, sums: Sequence[Expr]) -> Expr:
    tidy = STRUCTURED.tidy(expr)
    new = ex.bottom_up(tidy, lambda n: regrouped(n, sums) if isinstance(n, ex.Add) else n)
    return expr if new is tidy else broadcast(new)


def _unshadowed(expr: Expr) -> Expr:
    """No sum runs over an index that is free beside it."""

    def change(node: Expr) -> Expr:
        if not (isinstance(node, ex.OverIndex) and node.index in expr.free):
            return node
        index = ex.fresh_index(*ex.nodes(expr), prefer=ex.Index("j"))
        return node.rebuild([ex.substitute(node.operand, {node.index: index}), index, node.count])

    return ex.bottom_up(expr, change) if any(isinstance(s, ex.Index) for s in expr.free) else expr


def simplify(expr: Expr, *originals: Expr) -> Expr:
    """An equal formula that is as short as a bounded search can make it.

    The sums and names in `originals` are kept whole unless opening them makes it shorter.
    Where the formula is derived from them, and is not one of them, no sum is multiplied out.
    """
    return _searched(expr, originals, [] if expr in originals else written_sums(originals))


def _searched(expr: Expr, originals: Sequence[Expr], kept: Sequence[Expr]) -> Expr:
    tidy = STRUCTURED.tidy(expr)
    names = [node for node in ex.nodes(expr, *originals) if isinstance(node, ex.Named)]
    forms = [tidy]
    if tidy.weight <= _MOST_WEIGHT:
        for _ in range(_MOST_UNFOLDINGS):
            opened = ex.transform(
                forms[-1], lambda n: n.operand if isinstance(n, ex.Named) else None
            )
            forms += [STRUCTURED.tidy(opened)] if opened.weight <= _MOST_WEIGHT else []
        for pivot in (1, 0):
            forms.append(
                STRUCTURED.tidy(
                    ex.transform(tidy, functools.partial(inverse_in_blocks, pivot=pivot))
                )
            )
    names = names if tidy.weight <= _MOST_WEIGHT and len(names) <= _MOST_REDUCED else []
    candidates = []
    for form in dict.fromkeys(forms):
        plain = recognised(form)
        for start in dict.fromkeys([fold(plain, names), plain, in_one_sigmoid(plain)]):
            shortest = _shortest(start, groups_in([*originals, *_complements(start)]), kept)
            candidates.append(fold(recognised(shortest), names))
    return _with_brackets(respell(_unshadowed(_lightest(candidates)), *originals), kept)


def simplify_further(expr: Expr, *originals: Expr) -> Expr:
    """Also from products taken apart, and from each Woodbury form and determinant lemma."""
    best = simplify(expr, *originals)
    if best.weight > _MOST_WEIGHT:
        return best
    apart = expand_logarithms(STRUCTURED.tidy(best))
    starts, inverted = (
        [apart, with_factors_apart(apart), expand_logarithms(in_exponentials(apart))],
        list[Expr](),
    )
    starts.append(with_differences_of_squares(apart))
    determinants = [*ex.visible(op.Det, best), *ex.visible(op.LogDet, best)]
    for node in (*ex.visible(ex.Inverse, best)[:_MOST_UPDATES], *determinants[:_MOST_UPDATES]):
        if update := as_update(node.operand):
            value = update.determinant(type(node)) if node in determinants else update.inverse
            starts.append(ex.substitute(best, {node: value}))
            inverted += [update.base, update.core]
    kept = [] if expr in originals else written_sums(originals)
    others = [
        _searched(s, originals, kept)
        for s in dict.fromkeys(starts)
        if s is not STRUCTURED.tidy(best)
    ]
    other = _lightest(others or [best])  # its terms may meet only once they are short
    others += [_searched(other, originals, kept)] if others else []
    allowed = [best, *(each for each in others if _keeps_domain(best, each, inverted))]
    return min(allowed, key=lambda form: (form.weight, len(ex.visible(op.LogDet, form))))
