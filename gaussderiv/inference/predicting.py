"""The density of new data, where the draws share hidden variables and the posterior is exact."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.inference.conditionals import Conditional, eliminated
from gaussderiv.inference.model import Factor, Model
from gaussderiv.inference.names import Names
from gaussderiv.rules import inference, linear_gaussian


@dataclass(frozen=True)
class Prediction:
    """The same model for new data, with the posterior as its prior."""

    model: Model
    laws: list[Conditional]

    def of_one_draw(self) -> list[Derivation]:
        """Steps to a Gaussian or a Student's t, if that is what one new draw follows."""
        *priors, drawn = self.model.factors
        if any(f.ranges or f.base in self.model.observed for f in priors) or drawn.ranges[1:]:
            return []
        picks = [n for n in ex.visible(ex.Member, drawn.density) if n.operand in self.model.symbols]
        density = ex.substitute(drawn.density, {pick: pick.operand.operand for pick in picks})
        steps: list[Derivation] = []
        for prior in reversed(priors):
            joint = prior.density * density
            if isinstance(prior.density, op.Normal):
                chain = derive(ex.Integral(joint, prior.base)).by(linear_gaussian.linear_marginal)
            else:
                chain = derive(joint).by(inference.bayes_scale)
            if not chain.steps:
                return []
            density, steps = ex.factors_of(chain.result)[0], [*steps, chain]
        return steps


def _is_drawn_by_rows(factor: Factor, size: Expr) -> bool:
    """Whether a draw depends only on its own rows, and not on its position or on all the data."""
    own = {size, *[index for index, count in factor.ranges if count is size]}
    keep_rows = ex.Add | ex.Mul | ex.MatMul | ex.Hadamard | op.Entrywise | op.DiagonalMatrix

    def is_by_rows(node: Expr) -> bool:
        if own.isdisjoint(node.free) or isinstance(node, ex.Eye):
            return True
        if isinstance(node, ex.Symbol | ex.Ones | ex.Zeros):
            return node.cols is not size
        if isinstance(node, ex.Member | ex.Entry | ex.Slice) and node.args[1] in own - {size}:
            return isinstance(node.operand, ex.Symbol | ex.Family) and all(
                map(is_by_rows, node.args[2:])
            )
        if isinstance(node, ex.MatMul) and any(size in part.shape for part in node.args[1:]):
            return False
        is_mixed = any(size in part.shape for part in node.args) and not (
            isinstance(node, keep_rows) and node.rows is size
        )
        return bool(node.args) and not is_mixed and all(map(is_by_rows, node.args))

    return all(map(is_by_rows, factor.density.args))


def prediction_of(
    model: Model, laws: Sequence[Conditional], size: Expr, names: Names
) -> Prediction | None:
    """For more rows of that size."""
    shared = [law for law in laws if size not in law.variable.base.free]
    if not shared:
        return None
    drawn = [f for f in model.factors if size in f.base.free]
    if any(f.is_later or not _is_drawn_by_rows(f, size) for f in drawn):
        return None
    new = ex.Size(names.fresh(f"{size}_star"))
    copies: dict[Expr, Expr] = {}
    for symbol in (s for s in model.symbols if size in s.free):
        resized = ex.substitute(symbol, {size: new})
        inner = resized.operand if isinstance(resized, ex.Family) else resized
        renamed = ex.renamed(inner, names.fresh(f"{symbol}_star"))
        copies[symbol] = resized.rebuild([renamed, new]) if inner is not resized else renamed
    mapping = copies | {size: new}
    priors = [
        Factor(law.density, law.variable.ranges, model.factor_of(law.variable.base).line)
        for law in reversed(shared)
    ]
    if any(prior.density.free & {*model.hidden} & {*copies} for prior in priors):
        return None
    data = [
        replace(
            f,
            density=ex.substitute(f.density, mapping),
            ranges=tuple((i, mapping.get(n, n)) for i, n in f.ranges),
        )
        for f in model.factors
        if f.base in copies
    ]
    observed = tuple(copies[base] for base in model.observed if base in copies)
    ahead = Model("", (*priors, *data), observed, (), (), tuple(copies.values()))
    names.marks, marks = [f"{size}_star"], names.marks
    try:
        return Prediction(ahead, eliminated(ahead, ahead.log_joint, ahead.hidden, names))
    except Stuck:
        return None
    finally:
        names.marks = marks
