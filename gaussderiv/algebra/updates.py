"""Sees a sum of matrices as X + U C V."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.determinants import of_factors
from gaussderiv.algebra.expansion import expand
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn


@dataclass(frozen=True)
class Update:
    """base + left core right."""

    base: Expr
    left: Expr
    core: Expr
    right: Expr

    @property
    def capacitance(self) -> Expr:
        inverse = STRUCTURED.inverse
        return STRUCTURED.add(
            inverse(self.core), STRUCTURED.mul(self.right, inverse(self.base), self.left)
        )

    @property
    def inverse(self) -> Expr:
        """By the Woodbury identity."""
        outer = STRUCTURED.inverse(self.base)
        inner = min(self.capacitance, expand(self.capacitance), key=lambda form: form.weight)
        correction = STRUCTURED.mul(outer, self.left, STRUCTURED.inverse(inner), self.right, outer)
        return STRUCTURED.subtract(outer, correction)

    def determinant(self, kind: type[Expr]) -> Expr:
        """Or its logarithm, by the determinant lemma."""
        return STRUCTURED.tidy(of_factors(kind, (self.base, self.core, self.capacitance)))


def _core_span(chain: Sequence[Expr]) -> tuple[int, int]:
    """The inverse of a sum if there is one; else the inner size that differs, near the middle."""
    for k, factor in enumerate(chain):
        if isinstance(factor, ex.Inverse) and isinstance(factor.operand, ex.Add):
            return k, k + 1
    spans = [(k, k + 1) for k, factor in enumerate(chain) if factor.is_square]
    spans += [(k, k) for k in range(1, len(chain))]

    def badness(span: tuple[int, int]) -> tuple[bool, int]:
        return chain[span[0]].rows is chain[0].rows, abs(sum(span) - len(chain))

    return min(spans, key=badness)


def as_update(total: Expr) -> Update | None:
    total = STRUCTURED.tidy(total)
    if not isinstance(total, ex.Add) or total.is_scalar or not total.is_square:
        return None
    term = max(reversed(total.args), key=lambda t: len(ex.spread(ex.split(t).chain)))
    chain = ex.spread(ex.split(term).chain)
    start, stop = _core_span(chain)

    def product(factors: Sequence[Expr], size: Expr) -> Expr:
        return STRUCTURED.mul(*factors) if factors else fn.eye(size)

    return Update(
        base=STRUCTURED.add(*[other for other in total.args if other is not term]),
        left=product(chain[:start], total.rows),
        core=STRUCTURED.mul(ex.split(term).scale, product(chain[start:stop], chain[start].rows)),
        right=product(chain[stop:], total.rows),
    )
