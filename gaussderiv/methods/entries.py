"""The single-entry method: differentiate by one entry, then put the entries together."""

from __future__ import annotations

import functools

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Line, Premise
from gaussderiv.methods.naming import unused_name
from gaussderiv.methods.passes import work_out
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    gradients,
    rewriting,
    traces,
)


@functools.cache
def trace_illustration() -> Derivation:
    """Tr(A J¹²) = A₂₁, for a 2×2 matrix."""
    matrix = ex.symbol("A", ex.TWO, ex.TWO)
    chain = Derivation(op.Trace(matrix @ fn.single_entry(2, 2, 1, 2)), is_example=True)
    return chain.apply("write-out").apply("multiply-blocks").apply("block-trace")


@rewriting.tidy.quietly
def _signs_in_front(expr: Expr) -> Expr:
    def change(node: Expr) -> Expr:
        if isinstance(node, op.Trace) and isinstance(node.operand, ex.Mul):
            term = ex.split(node.operand)
            return ex.mul(term.scale, op.Trace(ex.mul(*term.chain))) if term.chain else node
        return node

    return ex.bottom_up(expr, change, lambda n: ex.is_open(n) and not isinstance(n, ex.OfVariable))


def _indices(formula: Expr, matrix: Expr) -> tuple[Expr, Expr]:
    i = ex.fresh_index(formula, matrix)
    return i, ex.ONE if matrix.is_column else ex.fresh_index(formula, matrix, i)


def _read_entries(line: Line, i: Expr, j: Expr) -> Line:
    """Each entry (j, i) as the entry (i, j) of the transpose."""
    swapped = [entry for entry in ex.visible(ex.Entry, line.formula) if entry.args[1:] == (j, i)]
    return line.within(*[Line(entry).by(traces.transposed_entry) for entry in swapped])


_trace_entry = traces.trace_entry.also(lambda line, illustration: traces.trace_entry(line))


def by_entry(formula: Expr, entry: ex.Entry) -> Derivation:
    """The derivative of a scalar by one entry, as that entry of a matrix."""
    matrix, i, j = entry.args
    chain = derive(ex.Derivative(formula, entry))
    if isinstance(formula, ex.MatMul):
        chain = chain.by(traces.scalar_as_trace).by(traces.cyclic_trace)
    chain = work_out(chain, [_signs_in_front], merge=False)
    chain = chain.by(gradients.trace_form, ex.SingleEntry(*matrix.shape, i, j), PLAIN)
    if chain.result is ex.ZERO:
        return chain
    trace = Line(ex.factors_of(chain.result)[-1]).by(_trace_entry, trace_illustration())
    chain = chain.then(chain.line.within(trace))
    return chain.then(chain.line.within(Line(trace.formula).by(traces.transposed_entry)))


def by_entries(formula: Expr, matrix: Expr) -> Derivation:
    chain = by_entry(formula, ex.Entry(matrix, *_indices(formula, matrix)))
    whole = Derivation(ex.Derivative(formula, matrix), preliminaries=(chain,))
    line = whole.line.by(gradients.reassemble, Premise(chain, is_cited=False))
    return whole.then(gradients.projected(line, matrix).by(rewriting.respell, formula))


def tied(gradient: Derivation) -> Derivation:
    """From a gradient G by a symmetric matrix, the derivative with X_ji tied to X_ij."""
    derivative = gradient.claim.left
    if not isinstance(derivative, ex.Derivative):
        raise InputError("tied(…) takes the result of gradient(…)")
    formula, matrix = derivative.args
    whole = ex.TiedDerivative(formula, matrix)
    i, j = _indices(formula, matrix)
    chain = derive(ex.TiedDerivative(formula, ex.Entry(matrix, i, j)))
    chain = chain.by(gradients.tied_direction, gradient, unused_name("G", derivative))
    line = chain.line.by(rewriting.multiply_out).hushing(rewriting.expand)
    chain = chain.then(line.by(_trace_entry, trace_illustration()))
    chain = chain.then(_read_entries(chain.line, i, j).by(rewriting.cancel))
    return Derivation(whole, preliminaries=(chain,)).by(
        gradients.reassemble, Premise(chain, is_cited=False)
    )
