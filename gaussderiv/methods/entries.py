"""The single-entry method: differentiate by one entry, then put the entries together."""

from __future__ import annotations

import functools

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions import language as fn
from gaussderiv.methods.differentials import projected
from gaussderiv.methods.naming import unused_name
from gaussderiv.methods.passes import work_out
from gaussderiv.rules import (
    applied,
    gradients,
    rewriting,
    traces,
)


@functools.cache
def trace_illustration() -> Derivation:
    """Tr(A J¹²) = A₂₁, for a 2×2 matrix."""
    matrix = ex.symbol("A", ex.TWO, ex.TWO)
    chain = derive(ex.Trace(matrix @ fn.single_entry(2, 2, 1, 2)))
    return chain.apply("write-out").apply("multiply-blocks").apply("block-trace")


def _signs_in_front(expr: Expr) -> Expr:
    def change(node: Expr) -> Expr:
        if isinstance(node, ex.Trace) and isinstance(node.operand, ex.Mul):
            term = al.split(node.operand)
            return ex.mul(term.scale, ex.Trace(ex.mul(*term.chain))) if term.chain else node
        return node

    return ex.bottom_up(expr, change, lambda n: ex.is_open(n) and not isinstance(n, ex.OfVariable))


def _indices(formula: Expr, matrix: Expr) -> tuple[Expr, Expr]:
    i = ex.fresh_index(formula, matrix)
    return i, ex.ONE if matrix.is_column else ex.fresh_index(formula, matrix, i)


def by_entry(formula: Expr, entry: ex.Entry) -> tuple[Derivation, Expr]:
    """The derivative of a scalar by one entry, and the matrix whose entry that is."""
    matrix, i, j = entry.args
    chain = derive(ex.Derivative(formula, entry))
    if isinstance(formula, ex.MatMul):
        chain = chain.apply("scalar-as-trace").apply("cyclic-trace")
    chain = work_out(chain, _signs_in_front, merge=False)
    unit = ex.SingleEntry(*matrix.shape, i, j)
    gradient = al.coefficient(PLAIN.tidy(chain.result), unit, algebra=PLAIN)
    if al.is_zero(gradient):
        return chain.then(ex.ZERO, rewriting.tidy), gradient
    term = al.split(PLAIN.transposed(gradient))
    line = ex.mul(term.scale, ex.Trace(ex.mul(*term.chain, unit)))
    is_rotation = any(
        sorted(ex.chain_of(trace.operand), key=id) == sorted((*term.chain, unit), key=id)
        for trace in ex.visible(ex.Trace, chain.result)
    )
    chain = chain.then(line, traces.cyclic_trace if is_rotation else traces.trace_form)
    chain = chain.then(
        applied(traces.trace_entry, line), traces.trace_entry, support=[trace_illustration()]
    )
    upright = STRUCTURED.transposed(STRUCTURED.tidy(ex.mul(*term.chain)))
    chain = chain.then(ex.mul(term.scale, ex.Entry(upright, i, j)), traces.transposed_entry)
    return chain, STRUCTURED.mul(STRUCTURED.tidy(term.scale), upright)


def by_entries(formula: Expr, matrix: Expr) -> Derivation:
    chain, gradient = by_entry(formula, ex.Entry(matrix, *_indices(formula, matrix)))
    gradient, projection = projected(gradient, matrix)
    whole = Derivation(ex.Derivative(formula, matrix), preliminaries=(chain,))
    return whole.then(al.respell(gradient, formula), traces.reassemble, *projection)


def tied(gradient: Derivation) -> Derivation:
    """From a gradient G by a symmetric matrix, the derivative with X_ji tied to X_ij."""
    derivative = gradient.claim.left
    if not isinstance(derivative, ex.Derivative):
        raise InputError("tied(…) takes the result of gradient(…)")
    formula, matrix = derivative.args
    whole = ex.TiedDerivative(formula, matrix)
    name = ex.Named(unused_name("G", derivative), gradient.result)
    i, j = _indices(formula, matrix)
    units = [ex.SingleEntry(*matrix.shape, *place) for place in ((i, j), (j, i))]
    delta = ex.Entry(ex.Eye(matrix.rows), i, j)
    both = ex.Trace(name @ (units[0] + units[1] - delta * units[0]))
    chain = derive(ex.TiedDerivative(formula, ex.Entry(matrix, i, j)))
    chain = chain.then(both, gradients.tied_direction, support=[gradient])
    entries = applied(traces.trace_entry, al.expand(both))
    chain = chain.then(entries, traces.trace_entry, support=[trace_illustration()])
    upright = ex.substitute(entries, {ex.Entry(name, j, i): ex.Entry(name, i, j)})
    chain = chain.then(STRUCTURED.tidy(upright), traces.transposed_entry)

    def assembled(term: Expr) -> Expr:
        parts = al.split(term)
        return ex.mul(
            ex.number(parts.coefficient), fn.hadamard(*[e.operand for e in parts.scalars])
        )

    result = STRUCTURED.tidy(ex.add(*map(assembled, ex.terms_of(chain.result))))
    return Derivation(whole, preliminaries=(chain,)).then(result, traces.reassemble)
