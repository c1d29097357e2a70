"""Traces and entries."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.rules.rule import rule

_ENTRY = "A: matrix(m, n)"


@rule("transposed-entry", "A[i, j] = A.T[j, i]", _ENTRY, reach="method")
def transposed_entry(node: Expr) -> Expr:
    matrix, i, j = node.args
    return ex.Entry(STRUCTURED.transposed(STRUCTURED.tidy(matrix)), j, i)


@rule("transposed-trace", "tr(A @ B) = tr(B.T @ A.T)", "A: matrix(m, n); B: matrix(n, m)")
def transposed_trace(node: Expr) -> Expr | None:
    return (
        op.Trace(PLAIN.transposed(PLAIN.tidy(node.operand))) if isinstance(node, op.Trace) else None
    )


@rule("transposed-scalar", "x.T @ A @ y = y.T @ A.T @ x", "x, y: vector(n); A: matrix(n, n)")
def transposed_scalar(node: Expr) -> Expr | None:
    if not (isinstance(node, ex.MatMul) and node.is_scalar):
        return None
    return ex.mul(*[PLAIN.transposed(PLAIN.tidy(factor)) for factor in reversed(node.args)])


@rule("scalar-as-trace", "x.T @ A @ x = tr(x.T @ A @ x)", "x: vector(n); A: matrix(n, n)")
def scalar_as_trace(node: Expr) -> Expr | None:
    return op.Trace(node) if isinstance(node, ex.MatMul) and node.is_scalar else None


@rule("cyclic-trace", "tr(A @ B) = tr(B @ A)", "A: matrix(m, n); B: matrix(n, m)", "PRML C.9")
def cyclic_trace(node: Expr) -> Expr | None:
    match node:
        case op.Trace(ex.MatMul((first, *rest))):
            return op.Trace(ex.MatMul(*rest, first))
    return None


@rule("trace-entry", "tr(A @ single_entry(n, m, i, j)) = A[j, i]", _ENTRY)
def trace_entry(node: Expr) -> Expr | None:
    match node:
        case op.Trace(ex.MatMul((*rest, ex.SingleEntry() as unit))):
            return ex.Entry(ex.mul(*rest), *unit.place[::-1])
        case op.Trace(ex.SingleEntry() as unit):
            return ex.Entry(ex.Eye(unit.rows), *unit.place[::-1])
    return None


@rule("write-out", "A = block([[A[1, 1], A[1, 2]], [A[2, 1], A[2, 2]]])", "A: matrix(2, 2)")
def write_out(node: Expr) -> Expr | None:
    if not isinstance(node, ex.Symbol | ex.SingleEntry) or node.is_scalar:
        return None
    if not all(isinstance(size, ex.Num) and size.value <= 6 for size in node.shape):
        return None

    def entry(i: Expr, j: Expr) -> Expr:
        if isinstance(node, ex.SingleEntry) and all(isinstance(k, ex.Num) for k in node.args):
            return ex.number(int(node.place == (i, j)))
        return ex.Entry(node, i, j)

    rows, cols = ([ex.number(k + 1) for k in range(size.data[0])] for size in node.shape)
    return ex.block_matrix([[entry(i, j) for j in cols] for i in rows])
