"""Independent Gaussian entries are one Gaussian with a diagonal covariance, and the reverse."""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.algebra.plates import Plated
from gaussderiv.expressions import Expr
from gaussderiv.kernel import require


def _require_same(whole: Expr, entries: Plated) -> None:
    total = Plated(op.Log(entries.body), entries.ranges).total
    require(ex.Claim(op.Log(whole), total), "a Gaussian by its entries")


def as_one_vector(entries: Plated) -> Expr:
    """For a scalar Gaussian with one range."""
    ((j, count),) = entries.ranges
    point, mean, variances = (
        STRUCTURED.tidy(al.vectorised(ex.Stack(part, j, count))) for part in entries.body.args
    )
    whole = op.Normal(point, mean, STRUCTURED.tidy(op.DiagonalMatrix(variances)))
    _require_same(whole, entries)
    return whole


def by_its_entries(whole: op.Normal) -> Plated:
    """For a diagonal covariance."""
    j = ex.fresh_index(*ex.nodes(whole), prefer=ex.Index("j"))
    variances = al.simplify(op.DiagonalMatrix.of(whole.covariance))
    parts = [
        al.entry_inside(STRUCTURED.tidy(part[j]), through_sums=True)
        for part in (whole.operand, whole.mean, variances)
    ]
    entries = Plated(op.Normal(*parts), ((j, whole.operand.rows),))
    _require_same(whole, entries)
    return entries
