"""Finds one formula inside another, whatever the brackets, and puts a third in its place."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.algebra.algebra import STRUCTURED, Algebra
from gaussderiv.algebra.expansion import expand
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import split, spread


def _in_chain(algebra: Algebra, node: Expr, old: Expr, new: Expr) -> Expr | None:
    chain, wanted = spread(node.args), spread(split(old).chain)
    keys = [algebra.key(factor) for factor in wanted]
    for start in range(len(chain) - len(wanted) + 1) if wanted else ():
        if [algebra.key(factor) for factor in chain[start : start + len(wanted)]] == keys:
            rest = chain[start + len(wanted) :]
            tail = _in_chain(algebra, ex.MatMul(*rest), old, new) if rest else None
            scale = algebra.inverse(split(old).scale)
            return ex.mul(*chain[:start], scale, new, *(rest if tail is None else [tail]))
    return None


def _in_sum(algebra: Algebra, node: Expr, old: Expr, new: Expr) -> Expr | None:
    present = {algebra.monic(term)[1]: term for term in node.args}
    wanted = [algebra.monic(term) for term in old.args]
    if not all(rest in present for _, rest in wanted):
        return None
    found = [present[rest] for _, rest in wanted]
    ratios = {algebra.monic(term)[0] / c for term, (c, _) in zip(found, wanted, strict=True)}
    if len(ratios) > 1:
        return None
    first = next(term for term in node.args if term in found)
    merged = ex.mul(ex.number(ratios.pop()), new)
    return ex.add(*[merged if t is first else t for t in node.args if t is first or t not in found])


def _in_scalars(algebra: Algebra, node: Expr, old: Expr, new: Expr) -> Expr | None:
    """Divides by a product of scalars, if all its factors are there."""
    present = {algebra.key(scalar) for scalar in split(node).scalars}
    if not all(algebra.key(scalar) in present for scalar in split(old).scalars):
        return None
    return algebra.mul(new, algebra.mul(node, algebra.inverse(old)))


def _in_power(algebra: Algebra, node: Expr, old: Expr, new: Expr) -> Expr | None:
    """u^(−1/2) is a whole power of u^(1/2)."""
    if algebra.key(node.operand) is not algebra.key(old.operand) or ex.is_whole(old.args[1]):
        return None
    times = algebra.mul(node.args[1], algebra.inverse(old.args[1]))
    return type(node)(new, times) if ex.is_whole(times) else None


def replace(expr: Expr, old: Expr, new: Expr, algebra: Algebra = STRUCTURED) -> Expr:
    """Also where `old` is transposed, scaled, or only some of a product's factors or a sum's
    terms.
    """
    tidy = algebra.tidy(old)
    pairs = [(tidy, new)]
    if not old.is_scalar and algebra.transposed(tidy) is not tidy:
        pairs.append((algebra.transposed(tidy), ex.Transpose(new)))

    def change(node: Expr) -> Expr | None:
        if node is old:
            return new
        for pattern, value in pairs:
            if not pattern.free <= node.free or isinstance(node, ex.Num):
                continue
            (scale, rest), (wanted_scale, wanted) = algebra.monic(node), algebra.monic(pattern)
            if rest is wanted and wanted_scale:
                return ex.mul(ex.number(scale / wanted_scale), value)
            result = None
            if isinstance(node, ex.MatMul) and len(spread(split(pattern).chain)) > 1:
                result = _in_chain(algebra, node, pattern, value)
            elif isinstance(node, ex.Add) and isinstance(pattern, ex.Add):
                result = _in_sum(algebra, node, pattern, value)
            elif isinstance(node, ex.Mul) and isinstance(pattern, ex.Mul) and pattern.is_scalar:
                result = _in_scalars(algebra, node, pattern, value)
            elif isinstance(node, ex.Pow | ex.HadamardPower) and type(node) is type(pattern):
                result = _in_power(algebra, node, pattern, value)
            if result is not None:
                return (
                    ex.with_children(result, [visit(child) for child in result.args])
                    if ex.is_open(result) and result is not value
                    else result
                )
        return None

    def visit(node: Expr) -> Expr:
        return ex.transform(node, lambda inner: inner if inner is new else change(inner))

    return visit(expr)


def reduce_by(expr: Expr, relation: Expr, algebra: Algebra = STRUCTURED) -> Expr:
    """Uses relation = 0, times any factors on either side, to shorten a multiplied-out sum."""
    terms = ex.terms_of(relation)
    for _ in range(len(ex.terms_of(expr))):
        candidates = []
        for term in terms:
            others = [algebra.negated(other) for other in terms if other is not term]
            if not others or isinstance(split(term).chain[:1] and split(term).chain[0], ex.Eye):
                continue
            for target in ex.terms_of(expr):
                changed = replace(target, term, ex.add(*others), algebra)
                if changed is not target:
                    opened = expand(changed, algebra)
                    candidates.append(
                        algebra.add(*[opened if t is target else t for t in ex.terms_of(expr)])
                    )
        best = min(candidates, key=lambda candidate: candidate.weight, default=expr)
        if best.weight >= expr.weight:
            break
        expr = best
    return expr
