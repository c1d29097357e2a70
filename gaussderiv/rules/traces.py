"""Traces and entries."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.rules.rule import reason, rule

_ENTRY = "A: matrix(m, n)"

trace_form = reason(
    "trace-form", "tr(A @ X @ B) = tr((A.T @ B.T).T @ X)", "A, X, B: matrix(n, n)", "PRML C.9"
)
transposed_entry = reason("transposed-entry", "A[i, j] = A.T[j, i]", _ENTRY)
reassemble = reason("reassemble")


@rule("scalar-as-trace", "x.T @ A @ x = tr(x.T @ A @ x)", "x: vector(n); A: matrix(n, n)")
def scalar_as_trace(node: Expr) -> Expr | None:
    return ex.Trace(node) if isinstance(node, ex.MatMul) and node.is_scalar else None


@rule("cyclic-trace", "tr(A @ B) = tr(B @ A)", "A: matrix(m, n); B: matrix(n, m)", "PRML C.9")
def cyclic_trace(node: Expr) -> Expr | None:
    match node:
        case ex.Trace(ex.MatMul((first, *rest))):
            return ex.Trace(ex.MatMul(*rest, first))
    return None


@rule("trace-entry", "tr(A @ single_entry(n, m, i, j)) = A[j, i]", _ENTRY)
def trace_entry(node: Expr) -> Expr | None:
    match node:
        case ex.Trace(ex.MatMul((*rest, ex.SingleEntry() as unit))):
            return ex.Entry(ex.mul(*rest), unit.args[3], unit.args[2])
        case ex.Trace(ex.SingleEntry() as unit):
            return ex.Entry(ex.Eye(unit.rows), unit.args[3], unit.args[2])
    return None


@rule("write-out", "A = block([[A[1, 1], A[1, 2]], [A[2, 1], A[2, 2]]])", "A: matrix(2, 2)")
def write_out(node: Expr) -> Expr | None:
    if not isinstance(node, ex.Symbol | ex.SingleEntry) or node.is_scalar:
        return None
    if not all(isinstance(size, ex.Num) and size.value <= 6 for size in node.shape):
        return None

    def entry(i: Expr, j: Expr) -> Expr:
        if isinstance(node, ex.SingleEntry) and all(isinstance(k, ex.Num) for k in node.args):
            return ex.number(int(node.args[2:] == (i, j)))
        return ex.Entry(node, i, j)

    rows, cols = ([ex.number(k + 1) for k in range(size.data[0])] for size in node.shape)
    return ex.block_matrix([[entry(i, j) for j in cols] for i in rows])
