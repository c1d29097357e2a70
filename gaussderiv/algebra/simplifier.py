"""Chooses the shortest of a few forms, and spells it the way the author did.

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
from gaussderiv.algebra.expansion import expand
from gaussderiv.algebra.factoring import factor
from gaussderiv.algebra.logistic import in_one_sigmoid, recognise_functions
from gaussderiv.algebra.matching import reduce_by, replace
from gaussderiv.algebra.partitions import inverse_in_blocks
from gaussderiv.algebra.regrouping import multiplies_out, regrouped, written_sums
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import ones_like, split

_MOST_EXPANDED = 48  # terms; factoring takes time in their square
_MOST_WEIGHT = 300  # heavier formulas are factored, but not multiplied out
_MOST_UNFOLDINGS = 2  # levels of names; what lies deeper seldom cancels
_MOST_REDUCED = 12  # terms, or names; each is matched against the whole formula


def _groups(originals: Sequence[Expr]) -> dict[Expr, Expr]:
    """The author's sums, by their keys. A density's x − μ is one of them."""
    sums = [node for node in ex.visible(ex.Add, *originals) if node not in originals]
    residuals = [node.args[0] - node.args[1] for node in ex.visible(op.Normal, *originals)]
    tidy = [STRUCTURED.tidy(node) for node in (*sums, *residuals)]
    return {STRUCTURED.monic(node)[1]: node for node in reversed(tidy) if isinstance(node, ex.Add)}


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


def _with_norms(expr: Expr) -> Expr:
    """‖x‖² for the squares of all its numbered entries."""
    for vector in dict.fromkeys(entry.operand for entry in ex.visible(ex.Entry, expr)):
        if vector.is_column and isinstance(vector.rows, ex.Num) and vector.rows.value < expr.weight:
            squares = [vector[k + 1] ** 2 for k in range(int(vector.rows.value))]
            expr = replace(expr, ex.add(*squares), op.Norm(vector) ** 2)
    return expr


def _on_the_circle(expr: Expr) -> Expr:
    """sin² u + cos² u is 1."""
    for sine in ex.visible(op.Sin, expr):
        squares = [op.raised(f, ex.TWO) for f in (sine, op.Cos(sine.operand))]
        expr = STRUCTURED.tidy(replace(expr, ex.add(*squares), ones_like(sine.shape)))
    return expr


def _recognised(expr: Expr) -> Expr:
    def change(node: Expr) -> Expr:
        return recognise_functions(STRUCTURED.tidy(node))

    def enter(node: Expr) -> bool:
        return ex.is_open(node) and not isinstance(node, ex.OfVariable | ex.Constant)

    return ex.bottom_up(_on_the_circle(_with_norms(STRUCTURED.tidy(expr))), change, enter)


def _scale_inside_inverse(expr: Expr) -> Expr:
    """(I + A / s)⁻¹ / s is (s I + A)⁻¹."""
    term = split(expr)
    for k, matrix in enumerate(term.chain) if term.scalars else ():
        if isinstance(matrix, ex.Inverse) and isinstance(matrix.operand, ex.Add):
            over = STRUCTURED.inverse(ex.mul(*term.scalars))
            inside = STRUCTURED.add(*[STRUCTURED.mul(over, t) for t in matrix.operand.args])
            chain = (*term.chain[:k], ex.Inverse(inside), *term.chain[k + 1 :])
            expr = _lightest([expr, STRUCTURED.mul(ex.number(term.coefficient), *chain)])
    return expr


def fold(expr: Expr, names: Iterable[ex.Named]) -> Expr:
    """Puts names back where their definitions appear."""
    for name in names:
        for form in dict.fromkeys([name.operand, _recognised(name.operand)]):
            if form.weight > 1:
                expr = STRUCTURED.tidy(replace(expr, form, name))
    return expr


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
            return node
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
        ranked = sorted(candidates, key=cost)
        return next(c for c in ranked if c is candidates[0] or not multiplies_out(inner, c, kept))

    return visit(expr)


def respell(expr: Expr, *originals: Expr) -> Expr:
    """For reading: the author's sums in their order, no leading minus in a bracket, 1 − v."""
    groups = _groups(originals)

    def change(node: Expr) -> Expr:
        if isinstance(node, ex.Mul | ex.MatMul | ex.Transpose | ex.Hadamard | ex.OverIndex):
            return STRUCTURED.tidy(node)
        if not isinstance(node, ex.Add):
            return node
        scale, key = STRUCTURED.monic(node)
        if key in groups and abs(scale) == abs(STRUCTURED.monic(groups[key])[0]):
            return ex.mul(ex.number(scale / STRUCTURED.monic(groups[key])[0]), groups[key])
        first = next((term for term in node.args if split(term).coefficient > 0), node.operand)
        return ex.Add(first, *[term for term in node.args if term is not first])

    result = STRUCTURED.tidy(ex.bottom_up(expr, change))
    match result:
        case ex.Mul((ex.MINUS_ONE, ex.Add((_, second)) as pair)) if (
            split(second).coefficient < 0 and STRUCTURED.monic(pair)[1] not in groups
        ):
            result = ex.Add(-second, -pair.operand)
    return broadcast(result)


def broadcast(expr: Expr) -> Expr:
    """1 − v in place of ones(n) − v."""

    def change(node: Expr) -> Expr:
        if not (isinstance(node, ex.Add) and node.is_column):
            return node
        is_constant = [split(term).chain == (ones_like(node.shape),) for term in node.args]
        if all(is_constant):
            return node
        pairs = zip(node.args, is_constant, strict=True)
        return ex.Add(
            *[split(t).scale if flat and not split(t).scalars else t for t, flat in pairs]
        )

    return ex.bottom_up(expr, change)


def _with_brackets(expr: Expr, sums: Sequence[Expr]) -> Expr:
    tidy = STRUCTURED.tidy(expr)
    new = ex.bottom_up(tidy, lambda n: regrouped(n, sums) if isinstance(n, ex.Add) else n)
    return expr if new is tidy else broadcast(new)


def simplify(expr: Expr, *originals: Expr) -> Expr:
    """An equal formula that is as short as a bounded search can make it.

    The sums and names in `originals` are kept whole unless opening them makes it shorter.
    Where the formula is derived from them, and is not one of them, no sum is multiplied out.
    """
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
    kept = [] if expr in originals else written_sums(originals)
    candidates = []
    for form in dict.fromkeys(forms):
        plain = _recognised(form)
        for start in dict.fromkeys([fold(plain, names), plain, in_one_sigmoid(plain)]):
            shortest = _shortest(start, _groups([*originals, *_complements(start)]), kept)
            candidates.append(fold(_recognised(shortest), names))
    return _with_brackets(respell(_lightest(candidates), *originals), kept)
