"""The general method: take d, move into trace form, and read off the derivative."""

from __future__ import annotations

import functools

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation, derive
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Premise
from gaussderiv.methods.passes import work_out
from gaussderiv.rules import gradients, rewriting

CLEAN = (rewriting.cancel, rewriting.broadcast)


@rewriting.tidy.quietly
def _in_named_entries(expr: Expr, formula: Expr) -> Expr:
    """An entry's formula that the chain rule brought out gets its name back."""
    names = [name for name in ex.nodes(formula) if isinstance(name, ex.Named)]
    return functools.reduce(al.with_entries_of, names, expr)


def by_differentials(formula: Expr, variable: Expr) -> Derivation:
    """The derivative, or the differential where the derivative would be no matrix."""
    if variable.is_scalar:
        return work_out(derive(ex.Derivative(formula, variable)), CLEAN)
    chain = work_out(derive(ex.Differential(formula, variable)), CLEAN)
    chain = chain.amended(chain.line.by(_in_named_entries, formula))
    if not ex.has_derivative(formula, variable):
        return chain
    move = gradients.move_right if variable.is_column else gradients.trace_form
    chain = chain.then(chain.line.by(move, ex.Direction(variable)).by(rewriting.broadcast))
    whole = Derivation(ex.Derivative(formula, variable), preliminaries=(chain,))
    read = gradients.read_gradient if formula.is_scalar else gradients.read_jacobian
    line = whole.line.by(read, Premise(chain, is_cited=False))
    return whole.then(gradients.projected(line, variable).by(rewriting.broadcast))
