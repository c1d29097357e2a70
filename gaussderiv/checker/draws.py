"""An expectation over all members of a family."""

from __future__ import annotations

import math

from flint import arb_mat

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.cubature import standard_mean
from gaussderiv.checker.degrees import Degrees
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.values import CannotEvaluate, Value, cholesky
from gaussderiv.expressions import Expr


def _of_gaussians(node: ex.OverDraws, densities: list[Expr], at: Point) -> Value:
    """One cubature for all draws together."""
    degree, size = Degrees(at, node.variable).of(node.operand), at.size(densities[0].operand.rows)
    if degree == math.inf:
        raise CannotEvaluate(f"only a polynomial in the draws of {node.variable} is averaged")
    laws = [(at.matrix(d.args[1]), cholesky(at.matrix(d.args[2]))) for d in densities]

    def value(z: Value) -> Value:
        parts = [arb_mat(size, 1, z.entries()[k * size :][:size]) for k in range(len(laws))]
        members = [mean + lower * part for (mean, lower), part in zip(laws, parts, strict=True)]
        return at.moved(node.variable, members)(node.operand)

    return standard_mean(value, size * len(laws), int(degree))


def _member_by_member(node: ex.OverDraws, densities: list[Expr], at: Point) -> Value:
    """With its sums written out, and a symbol for each member."""
    family, own = node.variable, node.variable.operand
    letters = [ex.renamed(own, f"?{own.name}{k}") for k in range(len(densities))]

    def written_out(part: Expr) -> Expr | None:
        if isinstance(part, ex.Member) and part.operand is family:
            return letters[at.position(part.index, len(letters))]
        if isinstance(part, ex.OverIndex) and family in part.free:
            if type(part) is not ex.Sum:
                raise CannotEvaluate(f"only sums over the draws of {family} are averaged")
            values = map(ex.number, range(1, at.size(part.count) + 1))
            terms = [ex.substitute(part.operand, {part.index: value}) for value in values]
            return ex.add(*[ex.transform(term, written_out) for term in terms])
        return None

    formula = ex.transform(ex.unfold(node.operand), written_out)
    if family in formula.free:
        raise CannotEvaluate(f"a draw of {family} is out of reach")
    for letter, density in zip(letters, densities, strict=True):
        formula = ex.Expectation(formula, density.rebuild([letter, *density.args[1:]]))
    return at(formula)


@evaluates(ex.OverDraws)
def _over_draws(node: ex.OverDraws, at: Point) -> Value:
    densities = [
        ex.density_of(node, ex.number(k + 1)) for k in range(at.size(node.variable.args[1]))
    ]
    is_gaussian = isinstance(densities[0], op.Normal)
    return (_of_gaussians if is_gaussian else _member_by_member)(node, densities, at)
