"""The rules of differentiation.

Each is written once, for an operator d, which is a differential, a derivative by a scalar or an
entry, or (between scalars) a gradient. None of them uses symmetry.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN
from gaussderiv.expressions import Change, Expr
from gaussderiv.operators import language as fn
from gaussderiv.rules import gaussians
from gaussderiv.rules.rule import Rule, rule

_M = "X, Y: matrix(n, n); t: scalar; A = X + t * Y; B = X @ Y * t"
_V = "x, y: vector(n); t: scalar; u = x + t * y; s = 1 + t**2"
_KINDS: dict[Rule, tuple[type, ...]] = {}


def is_pending(node: Expr) -> bool:
    """Whether the node is a derivative that rules could work out."""
    return isinstance(node, ex.Derivative | ex.Differential) and not ex.parameters_of(node)


def _is_gradient(node: ex.OfVariable) -> bool:
    return isinstance(node, ex.Derivative) and not node.variable.is_scalar


def _operator(node: ex.OfVariable) -> Change:
    def d(operand: Expr) -> Expr:
        if _is_gradient(node) and not operand.is_scalar:
            raise ex.ShapeError("a gradient passes only through scalars")
        if operand is node.variable:
            return (
                ex.Direction(operand) if isinstance(node, ex.Differential) else fn.eye(operand.rows)
            )
        pending = type(node)(operand, node.variable)
        return pending if ex.depends(operand, node.variable) else ex.zero_like(pending.shape)

    return d


def _differentiates(
    *kinds: type, name: str, statement: str, given: str, reference: str = "", remark: str = ""
) -> Callable[[Callable[[Any, Change, Expr], Expr | None]], Rule]:
    def declare(function: Callable[[Any, Change, Expr], Expr | None]) -> Rule:
        def rewrite(node: Expr) -> Expr | None:
            if not (
                is_pending(node)
                and isinstance(node, ex.OfVariable)
                and isinstance(node.operand, kinds)
            ):
                return None
            if not _is_gradient(node):
                return function(node.operand, _operator(node), node.variable)
            with contextlib.suppress(ex.ShapeError):
                return (
                    function(node.operand, _operator(node), node.variable)
                    if node.operand.is_scalar
                    else None
                )
            return None

        declared = rule(name, statement, given, reference, remark=remark)(rewrite)
        _KINDS[declared] = kinds
        return declared

    return declare


def _moving(node: Expr, variable: Expr) -> list[int]:
    return [k for k, child in enumerate(node.args) if ex.depends(child, variable)]


def _is_linear_in(node: Expr, places: list[int]) -> bool:
    return not isinstance(node, ex.Operator) or {*places} <= {*node.linear_in}


def _with_d(node: Expr, place: int, d: Change) -> Expr:
    children = [d(child) if k == place else child for k, child in enumerate(node.args)]
    if node.linear_in == (0,) and node.operand.is_scalar:
        return children[0]
    return node.rebuild(children)


@_differentiates(
    ex.Add, ex.Mul, ex.MatMul, ex.Hadamard, ex.BlockMatrix, ex.Transpose, ex.OverIndex, ex.Entry,
    ex.Slice, ex.Block, ex.Operator,
    name="linearity",
    statement="grad(2 * A + B.T + X, t) = grad(2 * A, t) + grad(B.T, t)", given=_M,
)  # fmt: skip
def linearity(node: Expr, d: Change, variable: Expr) -> Expr | None:
    moving = _moving(node, variable)
    match node:
        case ex.Add(terms):
            spread = [
                terms[k] * ex.ones_like(node.shape) if terms[k].shape != node.shape else terms[k]
                for k in moving
            ]
            return ex.add(*map(d, spread))
        case ex.BlockMatrix():
            return node.rebuild([d(cell) for cell in node.args])
        case ex.OverIndex(term, index, count):
            fresh = ex.fresh_index(node, variable, prefer=index)
            return type(node)(d(ex.substitute(term, {index: fresh})), fresh, count)
        case ex.Transpose(operand) if operand.is_scalar:
            return d(operand)
        case ex.Block(whole) if isinstance(variable, ex.Block) and whole is variable.operand:
            return ex.Transpose(d(variable)) if node is variable.mirror else _with_d(node, 0, d)
    return _with_d(node, moving[0], d) if len(moving) == 1 and _is_linear_in(node, moving) else None


@_differentiates(
    op.Trace,
    name="trace-power",
    statement="grad(tr(A**5), t) = 5 * tr(A**4 @ grad(A, t))",
    given=_M,
)
def trace_power(node: Expr, d: Change, variable: Expr) -> Expr | None:
    match node.operand:
        case ex.Pow(base, ex.Num(count)) if count > 1 and not base.is_scalar:
            return ex.number(count) * op.Trace(base ** (count - 1) @ d(base))
    return None


@_differentiates(
    op.Trace, name="trace-function", given=_M,
    statement="grad(tr(logm(A)), t) = tr(inv(A) @ grad(A, t))",
)  # fmt: skip
def trace_function(node: Expr, d: Change, variable: Expr) -> Expr | None:
    def by_slope(term: Expr) -> Expr | None:
        *scale, call = ex.factors_of(term)
        if not isinstance(call, op.MatrixFunction) or not (slope := call.slope):
            return None
        is_fixed = not any(ex.depends(part, variable) for part in (*scale, *call.args[1:]))
        return ex.mul(*scale, slope, d(call.operand)) if is_fixed else None

    terms = [term for term in ex.terms_of(node.operand) if ex.depends(term, variable)]
    if not any(map(by_slope, terms)):
        return None
    return op.Trace(ex.add(*[by_slope(term) or d(term) for term in terms]))


@_differentiates(
    op.Trace,
    name="trace-derivative",
    statement="grad(tr(A), t) = tr(grad(A, t))",
    given=_M,
)
def trace_derivative(node: Expr, d: Change, variable: Expr) -> Expr:
    return _with_d(node, 0, d)


@_differentiates(
    ex.Named, name="through-definition", statement="grad(A, t) = grad(X + t * Y, t)", given=_M
)
def through_definition(node: Expr, d: Change, variable: Expr) -> Expr:
    return d(node.operand)


@_differentiates(
    ex.Mul, ex.MatMul, ex.Hadamard, ex.Operator,
    name="product-rule", statement="grad(A @ B, t) = grad(A, t) @ B + A @ grad(B, t)", given=_M,
    reference="PRML C.20",
)  # fmt: skip
def product_rule(node: Expr, d: Change, variable: Expr) -> Expr | None:
    moving = _moving(node, variable)
    return ex.add(*[_with_d(node, k, d) for k in moving]) if _is_linear_in(node, moving) else None


@_differentiates(
    ex.Inverse, name="inverse-derivative", given=_M, reference="PRML C.21",
    statement="grad(inv(A), t) = -inv(A) @ grad(A, t) @ inv(A)",
)  # fmt: skip
def inverse_derivative(node: Expr, d: Change, variable: Expr) -> Expr:
    return ex.mul(ex.MINUS_ONE, node, d(node.operand), node)


@_differentiates(
    op.LogDet, op.Log, name="logdet-derivative", given=_M, reference=op.LogDet.reference,
    statement="grad(logdet(A), t) = tr(inv(A) @ grad(A, t))",
)  # fmt: skip
def logdet_derivative(node: Expr, d: Change, variable: Expr) -> Expr | None:
    match node:
        case op.LogDet(matrix) | op.Log(op.Det(matrix)):
            return op.LogDet(matrix).differential(d)
    return None


@_differentiates(
    ex.Density, ex.Pow, name="through-logarithm", given=_V,
    statement="grad(normal(t, 0, 1), t) = normal(t, 0, 1) * grad(log(normal(t, 0, 1)), t)",
)  # fmt: skip
def through_logarithm(node: Expr, d: Change, variable: Expr) -> Expr | None:
    is_power_of_det = isinstance(node.operand, op.Det) and ex.is_positive(node)
    return (
        ex.mul(node, d(fn.log(node))) if isinstance(node, ex.Density) or is_power_of_det else None
    )


@_differentiates(
    op.Log, name="log-density-derivative", reference="PRML B.37",
    statement="grad(log(normal(x, y, s * eye(n))), x)"
    " = grad(-n * log(2 * pi) / 2 - n * log(s) / 2 - (x - y).T @ (x - y) / (2 * s), x)",
    given=_V,
)  # fmt: skip
def log_density_derivative(node: Expr, d: Change, variable: Expr) -> Expr | None:
    written_out = gaussians.log_density(node) if isinstance(node.operand, op.Normal) else node
    return None if written_out is node else d(written_out)


@_differentiates(
    op.Log, name="log-law-derivative", given="y: count; s: positive",
    statement="grad(log(poisson(y, s)), s) = grad(y * log(s) - s - loggamma(y + 1), s)",
)  # fmt: skip
def log_law_derivative(node: Expr, d: Change, variable: Expr) -> Expr | None:
    return d(node.operand.log_density) if isinstance(node.operand, op.Distribution) else None


@_differentiates(
    op.Log, name="log-product", given=_V,
    statement="grad(log(normal(t, 0, 1) / s), t) = grad(log(normal(t, 0, 1)) - log(s), t)",
)  # fmt: skip
def log_product(node: Expr, d: Change, variable: Expr) -> Expr | None:
    """Of positive factors with a density among them."""
    powers = [al.as_power(factor) for factor in ex.factors_of(node.operand)]
    has_density = any(isinstance(base, ex.Density) for base, _ in powers)
    if not (powers[1:] and has_density and all(ex.is_positive(base) for base, _ in powers)):
        return None
    return d(ex.add(*[ex.mul(exponent, fn.log(base)) for base, exponent in powers]))


def _is_extreme(node: Expr) -> bool:
    return isinstance(node, op.Maximum | op.Minimum)


def meeting_kinks(formula: Expr) -> set[Expr]:
    """Each maximum or minimum whose tie may fall on another kink, so that the whole is smooth."""
    kinked = [n for n in ex.nodes(formula) if _is_extreme(n) or isinstance(n, op.Abs)]

    def may_meet(first: Expr, second: Expr) -> bool:
        is_nested = first in ex.nodes(second) or second in ex.nodes(first)
        return first.free == second.free and not is_nested

    found = [n for n in kinked if _is_extreme(n) and any(may_meet(n, other) for other in kinked)]
    return {
        form
        for node in found
        for form in ex.nodes(node, al.STRUCTURED.tidy(node))
        if _is_extreme(form) or isinstance(form, op.Relu)
    }


@_differentiates(
    op.OfPair, op.Relu, name="shared-tie", given=_V,
    statement="grad(maximum(s, 2), t) = (1 + sign(s - 2)) / 2 * grad(s, t)",
)  # fmt: skip
def shared_tie(node: Expr, d: Change, variable: Expr) -> Expr:
    pair = op.Maximum(node.operand, ex.ZERO) if isinstance(node, op.Relu) else node
    assert isinstance(pair, op.OfPair)
    return pair.differential(d, shares_ties=True)


@_differentiates(
    op.Log, name="log-power", statement="grad(log(s**3), t) = grad(3 * log(s), t)", given=_V
)
def log_power(node: Expr, d: Change, variable: Expr) -> Expr | None:
    match node:
        case op.Log(ex.Pow(base, exponent)) if node.is_scalar and ex.is_positive(base):
            return d(ex.mul(exponent, fn.log(base)))
    return None


@_differentiates(
    op.Log,
    name="log-softmax",
    statement="grad(log(softmax(u)), t) = grad(u - logsumexp(u), t)",
    given=_V,
)
def log_softmax(node: Expr, d: Change, variable: Expr) -> Expr | None:
    def is_softmax(name: ex.Named) -> bool:
        return name is not variable and isinstance(name.operand, op.Softmax | op.SoftmaxAlong)

    match ex.unfold(node, is_softmax):
        case op.Log(op.SoftmaxAlong() as weights):
            return d(weights.logarithm)
        case op.Log(op.Softmax(u)):
            return d(u - op.LogSumExp(u))
        case op.Log(ex.Entry(op.Softmax(u), i, j)):
            return d(ex.Entry(u, i, j) - op.LogSumExp(u))
    return None


@_differentiates(
    ex.Pow, name="matrix-power", given=_M,
    statement="grad(A**2, t) = grad(A, t) @ A + A @ grad(A, t)",
)  # fmt: skip
def matrix_power(node: ex.Pow, d: Change, variable: Expr) -> Expr | None:
    if node.is_scalar:
        return None
    count = abs(node.exponent.data[0])
    base = node.operand if node.exponent.data[0] > 0 else ex.Inverse(node.operand)
    powers = [[ex.power(base, ex.number(k))] if k else [] for k in range(count)]
    terms = [ex.mul(*powers[k], d(base), *powers[-1 - k]) for k in range(count)]
    return ex.add(*terms) if terms else ex.zero_like(node.shape)


@_differentiates(
    ex.Pow, op.Norm, name="norm-derivative", given=_V,
    statement="grad(norm(u)**2, t) = 2 * u.T @ grad(u, t)",
)  # fmt: skip
def norm_derivative(node: Expr, d: Change, variable: Expr) -> Expr | None:
    norm, exponent = al.as_power(node)
    if not isinstance(norm, op.Norm) or exponent not in (ex.ONE, ex.TWO):
        return None
    return norm.differential(d) if norm is node else 2 * norm.inner(d(norm.operand))


@_differentiates(
    ex.Pow,
    ex.HadamardPower,
    name="power-rule",
    statement="grad(s**3, t) = 3 * s**2 * grad(s, t)",
    given=_V,
)
def power_rule(node: Expr, d: Change, variable: Expr) -> Expr | None:
    base, exponent = node.args
    if ex.depends(exponent, variable):
        return None
    return ex.mul(exponent, op.times(op.raised(base, PLAIN.tidy(exponent - 1)), d(base)))


@_differentiates(
    ex.Pow, ex.HadamardPower, name="exponent-derivative", given=_V,
    statement="grad(3**s, t) = 3**s * log(3) * grad(s, t)",
)  # fmt: skip
def exponent_derivative(node: Expr, d: Change, variable: Expr) -> Expr | None:
    base, exponent = node.args
    if not ex.depends(exponent, variable):
        return None
    terms = [ex.mul(op.times(node, fn.log(base)), d(exponent))]
    if ex.depends(base, variable):
        terms.insert(
            0, ex.mul(exponent, op.times(op.raised(base, PLAIN.tidy(exponent - 1)), d(base)))
        )
    return ex.add(*terms)


@_differentiates(Expr, name="own-derivative", statement="grad(t, t) = 1", given=_V)
def own_derivative(node: Expr, d: Change, variable: Expr) -> Expr | None:
    return d(node) if node is variable else None


def _by_record(node: ex.Operator, d: Change, variable: Expr) -> Expr | None:
    return node.differential(d)


@_differentiates(
    op.Entrywise, name="known-derivative", statement="grad(sin(t), t) = cos(t)", given=_V
)
def known_derivative(node: op.Entrywise, d: Change, variable: Expr) -> Expr | None:
    return node.differential(d) if node.operand is variable else None


chain_rule = _differentiates(
    op.Entrywise,
    op.OfPair,
    name="chain-rule",
    statement="grad(exp(s), t) = exp(s) * grad(s, t)",
    given=_V,
)(_by_record)
function_derivative = _differentiates(
    op.OfMatrix, name="function-derivative", given=_M,
    statement="grad(expm(A), t) = expm_frechet(A, grad(A, t))",
)(_by_record)  # fmt: skip


@_differentiates(
    ex.Symbol, ex.Member, ex.Block, name="single-entry", given="X: matrix(m, n)",
    statement="grad(X, X[i, j]) = single_entry(m, n, i, j)",
)  # fmt: skip
def single_entry(node: Expr, d: Change, variable: Expr) -> Expr | None:
    if not (isinstance(variable, ex.Entry) and variable.operand is node):
        return None
    return ex.mul(d(variable), ex.SingleEntry(*node.shape, variable.i, variable.j))


@_differentiates(
    ex.Symbol, ex.Member, name="one-part-moves", given="x: vector(D); D: split(a, b)",
    statement="differential(x, x_a) = block([[differential(x_a, x_a)], [zeros(D_b, 1)]])",
)  # fmt: skip
def one_part_moves(node: Expr, d: Change, variable: Expr) -> Expr | None:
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


def _first_order(function: Expr, parameter: Expr, values: dict[Expr, Expr], change: Expr) -> Expr:
    """What that change of one argument does to the function."""
    if not ex.has_derivative(function, parameter):
        stacked = op.Vech if ex.Jacobian(function, parameter).is_by_half else op.Vec
        product = ex.mul(ex.at(ex.Jacobian(function, parameter), values), stacked(change))
        return op.Unvec(product, *function.shape)
    slope = ex.at(ex.Derivative(function, parameter), values)
    if parameter.is_scalar or not function.is_scalar:
        return ex.mul(slope, change)
    return slope.T @ change if parameter.is_column else op.Trace(slope.T @ change)


@_differentiates(
    ex.Symbol, ex.Derivative, ex.Jacobian, ex.At, name="function-chain-rule",
    statement="grad(f(u), t) = at(grad(f, x), x, u).T @ grad(u, t)", given=f"{_V}; f(x): scalar",
)  # fmt: skip
def function_chain_rule(node: Expr, d: Change, variable: Expr) -> Expr | None:
    function, values = (node.operand, node.values) if isinstance(node, ex.At) else (node, {})
    if values and not ex.parameters_of(function):
        return d(fn.at(*node.args))
    moving = [p for p in ex.parameters_of(function) if ex.depends(values.get(p, p), variable)]
    terms = [_first_order(function, p, values, d(values.get(p, p))) for p in moving]
    return ex.add(*terms) if terms else None


@_differentiates(
    ex.Expectation, name="bonnet-price",
    statement="grad(expect(f, normal(x, t * y, s * eye(n))), t)"
    " = expect(grad(f, x), normal(x, t * y, s * eye(n))).T @ grad(t * y, t)"
    " + tr(expect(hessian(f, x), normal(x, t * y, s * eye(n))) @ grad(s * eye(n), t)) / 2",
    given=f"{_V}; f(x): scalar",
)  # fmt: skip
def bonnet_price(node: ex.Expectation, d: Change, variable: Expr) -> Expr | None:
    """Of an unknown function, through the mean and the covariance."""
    function, (x, mean, covariance) = node.operand, node.density.args
    is_direct = any(p is not x and ex.depends(p, variable) for p in ex.parameters_of(function))
    moves_spread = ex.depends(covariance, variable)
    if is_direct or not (function.is_scalar or (function.is_column and not moves_spread)):
        return None
    slope, terms = ex.Expectation(ex.Derivative(function, x), node.density), []
    if ex.depends(mean, variable):
        terms.append((slope.T if function.is_scalar and x.is_column else slope) @ d(mean))
    if moves_spread:
        bend = ex.Expectation(ex.Derivative(slope.operand, x), node.density)
        terms.append(op.Trace(bend @ d(covariance)) / 2)
    return ex.add(*terms) if terms else None


# The first that fits is taken, so the particular comes before the general.
_BY_PRIORITY = (
    own_derivative, single_entry, one_part_moves, function_chain_rule, trace_power,
    trace_function, trace_derivative, linearity, through_definition, product_rule,
    inverse_derivative,
    logdet_derivative, through_logarithm, log_density_derivative, log_law_derivative,
    log_product, log_power, log_softmax,
    matrix_power, norm_derivative, power_rule, exponent_derivative, known_derivative, chain_rule,
    function_derivative, bonnet_price,
)  # fmt: skip
LINEAR_RULES = (linearity, trace_derivative, one_part_moves)  # they share a line with others


def _own_rule(record: type[ex.Operator]) -> Rule:
    """Its statement is what the record makes of a letter, a matrix if it takes one."""
    size, statement, given = ex.Size("n"), "", ""
    name = getattr(record, "of_vector", record).name
    letters = {ex.symbol("x", size): "vector(n)", ex.symbol("X", size, size): "matrix(n, n)"}
    for letter in letters if len(record.roles) == 1 and not record.fields else ():
        with contextlib.suppress(ex.ShapeError):
            change = record(letter).differential(ex.Direction)
            statement = f"{ex.Differential(record(letter), letter)} = {change}"
            given = f"{letter}: {letters[letter]}"
    return _differentiates(
        record, name=f"{'axis-' * record.fields}{name}-derivative", statement=statement,
        given=given, reference=record.reference, remark=name,
    )(_by_record)  # fmt: skip


@functools.cache
def rules_for(kind: type) -> list[Rule]:
    """An operator with a differential gets a rule of its own, unless one above is for it."""
    rules = [each for each in _BY_PRIORITY if issubclass(kind, _KINDS[each])]
    is_covered = any({ex.Operator, Expr}.isdisjoint(_KINDS[each]) for each in rules)
    has_own = issubclass(kind, ex.Operator) and kind.differential is not ex.Operator.differential
    return [*rules, _own_rule(kind)] if has_own and not is_covered else rules


for _record in list[type]([*ex.OPERATORS, *op.Along.__subclasses__()]):
    rules_for(_record)
