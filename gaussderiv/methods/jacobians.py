"""Jacobians of small models entry by entry, and those by a matrix in Kronecker form."""

from __future__ import annotations

import math

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.derivation import Derivation, derive
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Premise
from gaussderiv.methods.differentials import CLEAN
from gaussderiv.methods.passes import one_line, work_out
from gaussderiv.rules import derivatives, gradients, rewriting

_MOST_WRITTEN_OUT = 12  # rows or columns, as many as fit a page


def is_in_entries(formula: Expr, vector: Expr) -> bool:
    """Whether it is a small model that is written in numbered entries."""
    sizes = formula.rows, vector.rows
    is_small = all(isinstance(n, ex.Num) and n.value <= _MOST_WRITTEN_OUT for n in sizes)
    if not (
        is_small and vector.is_column and formula.cols is ex.ONE and isinstance(vector, ex.Symbol)
    ):
        return False
    entries = [node for node in ex.nodes(formula) if isinstance(node, ex.Entry)]
    return any(ex.is_whole(entry.i) and ex.depends(entry, vector) for entry in entries)


def by_small_entries(formula: Expr, vector: Expr) -> Derivation:
    chain = derive(ex.Derivative(formula, vector)).by(gradients.entry_by_entry)
    line = one_line(chain.result, math.inf).hushing(
        derivatives.own_derivative, derivatives.single_entry
    )
    return work_out(chain.then(line.by(rewriting.cancel)), CLEAN)


def in_kronecker_form(jacobian: ex.Jacobian) -> Derivation:
    change = ex.Differential(*jacobian.args)
    chain = work_out(derive(change if change.cols is ex.ONE else op.Vec(change)), CLEAN)
    chain = chain.by(gradients.vectorise, jacobian)
    whole = Derivation(jacobian, preliminaries=(chain,))
    return whole.by(gradients.read_kronecker, Premise(chain, is_cited=False))
