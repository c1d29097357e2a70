"""From a differential to a derivative, and the table of gradients by a vector."""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.expressions import language as fn
from gaussderiv.rules.rule import reason, rule

_FORM = "x, a: vector(n); B: matrix(n, n); S: symmetric(n); L: lower(n); W: diagonal(n)"

read_gradient = reason("read-gradient")
read_jacobian = reason("read-jacobian")
move_right = reason("move-right")
constant = reason("constant")
project_symmetric = reason("project-symmetric", "grad(tr(B.T @ S), S) = (B + B.T) / 2", _FORM)
project_lower = reason("project-lower", "grad(tr(B.T @ L), L) = tril(B)", _FORM)
project_diagonal = reason("project-diagonal", "grad(tr(B.T @ W), W) = diag(diag(B))", _FORM)
tied_direction = reason(
    "tied-direction",
    "tied_grad(a.T @ S @ a, S[i, j]) = tr(a @ a.T @ (single_entry(n, n, i, j)"
    " + single_entry(n, n, j, i) - eye(n)[i, j] * single_entry(n, n, i, j)))",
    _FORM,
)


@rule("linear-form", "grad(x.T @ a, x) = a", _FORM, "PRML C.19")
def linear_form(node: Expr) -> Expr | None:
    if not (isinstance(node, ex.Derivative) and node.operand.is_scalar and node.variable.is_column):
        return None
    form, x = PLAIN.tidy(node.operand), node.variable
    return al.coefficient(form, x, algebra=STRUCTURED) if al.degree(form, x) == 1 else None


@rule("transposed-derivative")
def transposed_derivative(node: Expr) -> Expr | None:
    if isinstance(node, ex.Derivative) and node.operand.is_scalar and node.variable.is_column:
        return ex.Derivative(node.operand, node.variable.T).T
    return None


@rule(
    "quadratic-trace",
    "grad(tr(X @ B @ X.T), X) = X @ (B + B.T)",
    f"{_FORM}; X: matrix(m, n)",
    "PRML C.27",
)
def quadratic_trace(node: Expr) -> Expr | None:
    match node:
        case ex.Derivative(ex.Trace(ex.MatMul((first, *middle, last))), variable):
            moved = variable.operand if isinstance(variable, ex.Transpose) else variable
            is_sandwich = first is variable and PLAIN.transposed(first) is last
            if is_sandwich and ex.structure_of(moved) in ("general", "positive"):
                inner = ex.mul(*middle) if middle else fn.eye(first.cols)
                return None if ex.depends(inner, moved) else first @ ex.Add(inner, inner.T)
    return None
