"""The general method: take d, move into trace form, and read off the derivative."""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation, derive
from gaussderiv.expressions import Expr
from gaussderiv.expressions import language as fn
from gaussderiv.methods.passes import work_out
from gaussderiv.rules import (
    Rule,
    derivatives,
    gradients,
    traces,
)


def _clean(expr: Expr) -> Expr:
    return al.broadcast(STRUCTURED.tidy(expr))


def projected(gradient: Expr, variable: Expr) -> tuple[Expr, list[Rule]]:
    """The part of a gradient that has the variable's structure."""
    structure = ex.structure_of(variable)
    if structure in ("symmetric", "spd") and not STRUCTURED.is_symmetric(gradient):
        mirrored = STRUCTURED.add(gradient, *map(STRUCTURED.transposed, ex.terms_of(gradient)))
        return STRUCTURED.mul(ex.HALF, mirrored), [gradients.project_symmetric]
    if structure == "lower" and not variable.is_scalar:
        return STRUCTURED.tidy(ex.Tril(gradient)), [gradients.project_lower]
    if structure == "diagonal":
        return STRUCTURED.tidy(fn.diag(fn.diag(gradient))), [gradients.project_diagonal]
    return gradient, []


def by_differentials(formula: Expr, variable: Expr) -> Derivation:
    """The derivative, or the differential where the derivative would be no matrix."""
    if variable.is_scalar:
        chain = derive(ex.Derivative(formula, variable))
        return (
            chain.then(ex.ONE, derivatives.linearity)
            if formula is variable
            else work_out(chain, _clean)
        )
    direction = ex.Direction(variable)
    chain = derive(ex.Differential(formula, variable))
    chain = (
        chain.then(direction, derivatives.linearity)
        if formula is variable
        else work_out(chain, _clean)
    )
    if not ex.has_derivative(formula, variable):
        return chain
    form = STRUCTURED.tidy(chain.result)
    if formula.is_scalar:
        matrix = al.coefficient(form, direction)
        paired = ex.mul(STRUCTURED.transposed(matrix), direction)
        line = paired if variable.is_column else _trace(paired)
        chain = chain.then(
            al.broadcast(line), gradients.move_right if variable.is_column else traces.trace_form
        )
        matrix, projection = projected(matrix, variable)
        rules = [gradients.read_gradient, *projection]
    else:
        matrix, rules = al.matrix_of(form, direction), [gradients.read_jacobian]
        chain = chain.then(al.broadcast(ex.mul(matrix, direction)), gradients.move_right)
    return Derivation(ex.Derivative(formula, variable), preliminaries=(chain,)).then(
        al.broadcast(matrix), *rules
    )


def _trace(product: Expr) -> Expr:
    term = al.split(product)
    return ex.mul(
        term.scale, ex.Trace(ex.mul(*[f for f in term.chain if not isinstance(f, ex.Eye)]))
    )
