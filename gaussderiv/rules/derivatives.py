"""The rules of differentiation.

Each is written once, for an operator d, which is a differential, a derivative by a scalar or an
entry, or (between scalars) a gradient. None of them uses symmetry.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN
from gaussderiv.expressions import Expr
from gaussderiv.expressions import language as fn
from gaussderiv.rules import gaussians
from gaussderiv.rules.rule import Rule, applied, rule

D = Callable[[Expr], Expr]
_M = "X, Y: matrix(n, n); t: scalar; A = X + t * Y; B = X @ Y * t"
_V = "x, y: vector(n); t: scalar; u = x + t * y; s = 1 + t**2"
_BY_OPERAND: dict[type, list[Rule]] = {}
LINEAR_RULES: set[Rule] = set()  # these only move d inwards, so they share a line with others

# f′(u) for each function that acts entry by entry.
SLOPES: dict[str, D] = {
    "exp": fn.exp,
    "log": lambda u: _entrywise_power(u, ex.MINUS_ONE),
    "sqrt": lambda u: _entrywise_power(u, -ex.HALF) / 2,
    "sin": fn.cos,
    "cos": lambda u: -fn.sin(u),
    "tanh": lambda u: _one_minus(_entrywise_power(fn.tanh(u), ex.TWO)),
    "sigmoid": lambda u: _times(fn.sigmoid(u), _one_minus(fn.sigmoid(u))),
    "loggamma": fn.digamma,
    "digamma": fn.trigamma,
    "abs": fn.sign,
    "sign": lambda u: al.zero_like(u.shape),
}


def _cholesky_differential(factor: Expr, change: Expr) -> Expr:
    inner = fn.inv(factor) @ (change + change.T) @ fn.inv(factor).T / 2
    return factor @ (fn.tril(inner) - fn.diag(fn.diag(inner)) / 2)


# The differential of F = f(A), from F and dA.
DIFFERENTIALS: dict[str, Callable[[Expr, Expr], Expr]] = {"chol": _cholesky_differential}


def _entrywise_power(base: Expr, exponent: Expr) -> Expr:
    return ex.power(base, exponent) if base.is_scalar else ex.HadamardPower(base, exponent)


def _one_minus(expr: Expr) -> Expr:
    return al.ones_like(expr.shape) - expr


def _times(slope: Expr, change: Expr) -> Expr:
    return ex.mul(slope, change) if slope.is_scalar else ex.Hadamard(slope, change)


def is_pending(node: Expr) -> bool:
    """Whether the node is a derivative that rules could work out."""
    if not isinstance(node, ex.Derivative | ex.Differential):
        return False
    function = node.operand
    while isinstance(function, ex.Derivative) and function.variable.is_scalar:
        function = function.operand
    return not (isinstance(function, ex.Symbol) and node.variable in function.parameters)


def _operator(node: ex.OfVariable) -> D:
    def d(operand: Expr) -> Expr:
        if operand is node.variable:
            return (
                ex.Direction(operand) if isinstance(node, ex.Differential) else fn.eye(operand.rows)
            )
        pending = type(node)(operand, node.variable)
        return pending if ex.depends(operand, node.variable) else al.zero_like(pending.shape)

    return d


def _differentiates(
    *kinds: type, name: str, statement: str, given: str, reference: str = "", linear: bool = False
) -> Callable[[Callable[[Any, D, Expr], Expr | None]], Rule]:
    def declare(function: Callable[[Any, D, Expr], Expr | None]) -> Rule:
        def rewrite(node: Expr) -> Expr | None:
            if not (is_pending(node) and isinstance(node, ex.OfVariable)):
                return None
            operand = node.operand
            if isinstance(node, ex.Derivative) and not node.variable.is_scalar:
                inputs = [a for a in operand.args if ex.depends(a, node.variable)]
                is_through_scalars = all(a.is_scalar for a in (operand, *inputs))
                if not (is_through_scalars or isinstance(operand, ex.Normal)):
                    return None
            return (
                function(operand, _operator(node), node.variable)
                if isinstance(operand, kinds)
                else None
            )

        declared = rule(name, statement, given, reference)(rewrite)
        for kind in kinds:
            _BY_OPERAND.setdefault(kind, []).append(declared)
        if linear:
            LINEAR_RULES.add(declared)
        return declared

    return declare


def rules_for(operand: Expr) -> list[Rule]:
    return _BY_OPERAND.get(type(operand), [])


def _moving(node: Expr, variable: Expr) -> list[int]:
    return [k for k, child in enumerate(node.args) if ex.depends(child, variable)]


def _with_d(node: Expr, place: int, d: D) -> Expr:
    children = [d(child) if k == place else child for k, child in enumerate(node.args)]
    if isinstance(node, ex.Trace | ex.Total) and node.operand.is_scalar:
        return children[0]
    return node.rebuild(children)


@_differentiates(
    ex.Add, ex.Mul, ex.MatMul, ex.Hadamard, ex.Kron, ex.BlockMatrix, ex.Transpose, ex.Total, ex.Sum,
    ex.DiagonalMatrix, ex.DiagonalOf, ex.Tril, ex.Vec, ex.Unvec, ex.Entry, ex.Block,
    name="linearity",
    statement="grad(2 * A + B.T + X, t) = 2 * grad(A, t) + grad(B, t).T", given=_M,
    linear=True,
)  # fmt: skip
def linearity(node: Expr, d: D, variable: Expr) -> Expr | None:
    moving = _moving(node, variable)
    match node:
        case ex.Add(terms):
            spread = [
                terms[k] * al.ones_like(node.shape) if terms[k].shape != node.shape else terms[k]
                for k in moving
            ]
            return ex.add(*map(d, spread))
        case ex.BlockMatrix():
            return node.rebuild([d(cell) for cell in node.args])
        case ex.Sum(term, index, count):
            fresh = ex.fresh_index(node, variable, prefer=index)
            return ex.Sum(d(ex.substitute(term, {index: fresh})), fresh, count)
        case ex.Transpose(operand) if operand.is_scalar:
            return d(operand)
        case ex.Block(whole) if isinstance(variable, ex.Block) and whole is variable.operand:
            return ex.Transpose(d(variable)) if node is variable.mirror else _with_d(node, 0, d)
    return _with_d(node, moving[0], d) if len(moving) == 1 else None


@_differentiates(
    ex.Trace,
    name="trace-power",
    statement="grad(tr(A**5), t) = 5 * tr(A**4 @ grad(A, t))",
    given=_M,
)
def trace_power(node: Expr, d: D, variable: Expr) -> Expr | None:
    match node.operand:
        case ex.Pow(base, ex.Num(count)) if count > 1 and not base.is_scalar:
            return ex.number(count) * ex.Trace(base ** (count - 1) @ d(base))
    return None


@_differentiates(
    ex.Trace,
    name="trace-derivative",
    statement="grad(tr(A), t) = tr(grad(A, t))",
    given=_M,
    linear=True,
)
def trace_derivative(node: Expr, d: D, variable: Expr) -> Expr:
    return _with_d(node, 0, d)


@_differentiates(ex.Named, name="through-definition", statement="grad(A, t) = Y", given=_M)
def through_definition(node: Expr, d: D, variable: Expr) -> Expr:
    return d(node.operand)


@_differentiates(
    ex.Mul, ex.MatMul, ex.Hadamard, ex.Kron,
    name="product-rule", statement="grad(A @ B, t) = grad(A, t) @ B + A @ grad(B, t)", given=_M,
    reference="PRML C.20",
)  # fmt: skip
def product_rule(node: Expr, d: D, variable: Expr) -> Expr:
    return ex.add(*[_with_d(node, place, d) for place in _moving(node, variable)])


@_differentiates(
    ex.Inverse, name="inverse-derivative", given=_M, reference="PRML C.21",
    statement="grad(inv(A), t) = -inv(A) @ grad(A, t) @ inv(A)",
)  # fmt: skip
def inverse_derivative(node: Expr, d: D, variable: Expr) -> Expr:
    return ex.mul(ex.MINUS_ONE, node, d(node.operand), node)


@_differentiates(
    ex.LogDet, ex.Elementwise, name="logdet-derivative", given=_M, reference="PRML C.22",
    statement="grad(logdet(A), t) = tr(inv(A) @ grad(A, t))",
)  # fmt: skip
def logdet_derivative(node: Expr, d: D, variable: Expr) -> Expr | None:
    match node:
        case ex.LogDet(matrix) | ex.Elementwise("log", ex.Det(matrix)):
            if (
                matrix.is_scalar
                or ex.has_derivative(matrix, variable)
                or _is_differential(d, variable)
            ):
                return _traced(ex.mul(fn.inv(matrix), d(matrix)), matrix)
    return None


def _is_differential(d: D, variable: Expr) -> bool:
    return isinstance(d(variable), ex.Direction)


def _traced(product: Expr, matrix: Expr) -> Expr:
    return product if matrix.is_scalar else ex.Trace(product)


@_differentiates(
    ex.Det, name="det-derivative", given=_M,
    statement="grad(det(A), t) = det(A) * tr(inv(A) @ grad(A, t))",
)  # fmt: skip
def det_derivative(node: Expr, d: D, variable: Expr) -> Expr:
    matrix = node.operand
    return ex.mul(node, _traced(ex.mul(fn.inv(matrix), d(matrix)), matrix))


@_differentiates(
    ex.Normal,
    ex.Pow,
    name="through-logarithm",
    statement="grad(normal(t, 0, 1), t) = normal(t, 0, 1) * grad(log(normal(t, 0, 1)), t)",
    given=_V,
)
def through_logarithm(node: Expr, d: D, variable: Expr) -> Expr | None:
    is_power_of_det = isinstance(node.operand, ex.Det) and al.is_positive(node)
    return ex.mul(node, d(fn.log(node))) if isinstance(node, ex.Normal) or is_power_of_det else None


@_differentiates(
    ex.Elementwise, name="log-density-derivative", reference="PRML B.37",
    statement="grad(log(normal(x, y, s * eye(n))), x) = grad(-(x - y).T @ (x - y) / (2 * s), x)",
    given=_V,
)  # fmt: skip
def log_density_derivative(node: Expr, d: D, variable: Expr) -> Expr | None:
    written_out = (
        applied(gaussians.log_density, node) if isinstance(node.operand, ex.Normal) else node
    )
    return None if written_out is node else d(written_out)


@_differentiates(
    ex.Elementwise, name="log-power", statement="grad(log(s**3), t) = 3 * grad(log(s), t)", given=_V
)
def log_power(node: Expr, d: D, variable: Expr) -> Expr | None:
    match node:
        case ex.Elementwise("log", ex.Pow(base, exponent)) if node.is_scalar and al.is_positive(
            base
        ):
            return d(ex.mul(exponent, fn.log(base)))
    return None


@_differentiates(
    ex.Elementwise,
    name="log-softmax",
    statement="grad(log(softmax(u)), t) = grad(u - logsumexp(u), t)",
    given=_V,
)
def log_softmax(node: Expr, d: D, variable: Expr) -> Expr | None:
    match ex.unfold(node, lambda name: isinstance(name.operand, ex.Softmax)):
        case ex.Elementwise("log", ex.Softmax(u)):
            return d(u - ex.LogSumExp(u))
        case ex.Elementwise("log", ex.Entry(ex.Softmax(u), i, j)):
            return d(ex.Entry(u, i, j) - ex.LogSumExp(u))
    return None


@_differentiates(
    ex.Pow, name="matrix-power", given=_M,
    statement="grad(A**2, t) = grad(A, t) @ A + A @ grad(A, t)",
)  # fmt: skip
def matrix_power(node: ex.Pow, d: D, variable: Expr) -> Expr | None:
    if node.is_scalar:
        return None
    count = abs(node.exponent.data[0])
    base = node.operand if node.exponent.data[0] > 0 else ex.Inverse(node.operand)
    powers = [[ex.power(base, ex.number(k))] if k else [] for k in range(count)]
    terms = [ex.mul(*powers[k], d(base), *powers[-1 - k]) for k in range(count)]
    return ex.add(*terms) if terms else al.zero_like(node.shape)


@_differentiates(
    ex.Pow, ex.Norm, name="norm-derivative", given=_V,
    statement="grad(norm(u)**2, t) = 2 * u.T @ grad(u, t)",
)  # fmt: skip
def norm_derivative(node: Expr, d: D, variable: Expr) -> Expr | None:
    norm, exponent = al.as_power(node)
    if not isinstance(norm, ex.Norm) or ex.depends(exponent, variable):
        return None
    u = norm.operand
    if not (
        ex.has_derivative(u, variable) and (u.is_scalar or variable.is_scalar)
    ) and not _is_differential(d, variable):
        return None
    inner = ex.mul(u if u.is_scalar else u.T, d(u))
    scale = PLAIN.tidy(exponent * norm ** (exponent - 2))
    return ex.mul(scale, inner if u.cols is ex.ONE else ex.Trace(inner))


@_differentiates(
    ex.Pow,
    ex.HadamardPower,
    name="power-rule",
    statement="grad(s**3, t) = 3 * s**2 * grad(s, t)",
    given=_V,
)
def power_rule(node: Expr, d: D, variable: Expr) -> Expr:
    base, exponent = node.args
    terms = []
    if ex.depends(base, variable):
        lowered = _entrywise_power(base, PLAIN.tidy(exponent - 1))
        terms.append(ex.mul(exponent, _times(lowered, d(base))))
    if ex.depends(exponent, variable):
        terms.append(ex.mul(_times(node, fn.log(base)), d(exponent)))
    return ex.add(*terms)


@_differentiates(
    ex.Elementwise, name="known-derivative", statement="grad(sin(t), t) = cos(t)", given=_V
)
def known_derivative(node: ex.Elementwise, d: D, variable: Expr) -> Expr | None:
    if node.operand is not variable or node.name not in SLOPES:
        return None
    return _times(SLOPES[node.name](variable), d(variable))


@_differentiates(
    ex.Elementwise, name="chain-rule", statement="grad(exp(s), t) = exp(s) * grad(s, t)", given=_V
)
def chain_rule(node: ex.Elementwise, d: D, variable: Expr) -> Expr | None:
    return _times(SLOPES[node.name](node.operand), d(node.operand)) if node.name in SLOPES else None


@_differentiates(ex.MatrixFunction, name="function-derivative", statement="", given="")
def function_derivative(node: ex.MatrixFunction, d: D, variable: Expr) -> Expr | None:
    return DIFFERENTIALS[node.name](node, d(node.operand)) if node.name in DIFFERENTIALS else None


@_differentiates(
    ex.LogSumExp, name="logsumexp-derivative", given=_V,
    statement="grad(logsumexp(u), t) = softmax(u).T @ grad(u, t)",
)  # fmt: skip
def logsumexp_derivative(node: Expr, d: D, variable: Expr) -> Expr:
    return ex.mul(ex.Softmax(node.operand).T, d(node.operand))


@_differentiates(
    ex.Softmax, name="softmax-derivative", given=_V,
    statement="grad(softmax(u), t) = (diag(softmax(u)) - softmax(u) @ softmax(u).T) @ grad(u, t)",
)  # fmt: skip
def softmax_derivative(node: Expr, d: D, variable: Expr) -> Expr:
    return ex.mul(fn.diag(node) - node @ node.T, d(node.operand))


@_differentiates(
    ex.Symbol, ex.Member, ex.Block, name="single-entry", given="X: matrix(m, n)",
    statement="grad(X, X[i, j]) = single_entry(m, n, i, j)",
)  # fmt: skip
def single_entry(node: Expr, d: D, variable: Expr) -> Expr | None:
    if not (isinstance(variable, ex.Entry) and variable.operand is node):
        return None
    return ex.mul(d(variable), ex.SingleEntry(*node.shape, variable.i, variable.j))


@_differentiates(
    ex.Symbol, ex.Member, name="one-part-moves", given="x: vector(D); D: split(a, b)",
    statement="differential(x, x_a) = block([[differential(x_a, x_a)], [zeros(D_b, 1)]])",
    linear=True,
)  # fmt: skip
def one_part_moves(node: Expr, d: D, variable: Expr) -> Expr | None:
    inner = variable.operand if isinstance(variable, ex.Entry) else variable
    if isinstance(inner, ex.Block) and inner.operand is node:
        change = al.embedded(inner, d(inner))
        is_mirrored = inner is variable and inner.cuts[0] != inner.cuts[1]
        if is_mirrored and ex.structure_of(node) in ("symmetric", "spd"):
            return change + change.T
        return change
    if isinstance(inner, ex.Member) and isinstance(node, ex.Member) and inner is not node:
        same = ex.Entry(ex.Eye(node.operand.args[1]), node.index, inner.index)
        return ex.mul(same, d(inner))
    return None


# A block's own entry comes before the general rule for blocks.
_BY_OPERAND[ex.Block].reverse()
