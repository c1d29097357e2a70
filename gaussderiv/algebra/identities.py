"""Tidies one node whose children are tidy. An operator with no entry here stays as it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gaussderiv import expressions as ex
from gaussderiv.algebra import facts
from gaussderiv.algebra.chains import matrix_power
from gaussderiv.algebra.partitions import block_of
from gaussderiv.algebra.powers import power
from gaussderiv.algebra.terms import (
    is_zero,
    ones_like,
    outer_split,
    split,
    zero_like,
)
from gaussderiv.expressions import Expr
from gaussderiv.expressions.language import eye
from gaussderiv.limits import MATRIX_POWER

if TYPE_CHECKING:
    from gaussderiv.algebra.algebra import Algebra


Identity = Callable[["Algebra", Any], "Expr | None"]
_IDENTITIES: dict[type, Identity] = {
    ex.Add: lambda algebra, node: algebra.add(*node.args),
    ex.Mul: lambda algebra, node: algebra.mul(*node.args),
    ex.MatMul: lambda algebra, node: algebra.mul(*node.args),
    ex.Hadamard: lambda algebra, node: algebra.hadamard(*node.args),
    ex.HadamardPower: lambda algebra, node: power(algebra, *node.args),
    ex.Transpose: lambda algebra, node: algebra.transposed(node.operand),
    ex.Block: block_of,
    ex.Ones: lambda algebra, node: ones_like(node.shape),
    ex.Zeros: lambda algebra, node: zero_like(node.shape),
    ex.Eye: lambda algebra, node: eye(node.rows),
}
# Scalars move out of these, and they take 0 to 0.
LINEAR = (
    ex.Trace,
    ex.Total,
    ex.DiagonalMatrix,
    ex.DiagonalOf,
    ex.Tril,
    ex.Vec,
    ex.Unvec,
    ex.Entry,
    ex.Block,
)


def _identity(*kinds: type) -> Callable[[Identity], Identity]:
    def register(function: Identity) -> Identity:
        _IDENTITIES.update(dict.fromkeys(kinds, function))
        return function

    return register


def tidy(algebra: Algebra, expr: Expr) -> Expr:
    # Nothing changes beneath a derivative: one by a single entry does not keep symmetry.
    if not ex.is_open(expr) or isinstance(
        expr, ex.Derivative | ex.TiedDerivative | ex.Differential
    ):
        return expr
    if isinstance(expr, ex.Constant | ex.Part | ex.Direction):
        node = expr
    else:
        node = type(expr)(*expr.data, *map(algebra.tidy, expr.args))
    if isinstance(node, LINEAR):
        term = split(node.operand)
        if is_zero(node.operand):
            return zero_like(node.shape)
        if node.operand.is_scalar:
            return node.operand
        if term.scale is not ex.ONE:
            inner = type(node)(*node.data, ex.mul(*term.chain), *node.args[1:])
            return algebra.mul(term.scale, algebra.tidy(inner))
    result = _IDENTITIES[type(node)](algebra, node) if type(node) in _IDENTITIES else None
    return node if result is None else result


def _triangle(algebra: Algebra, matrix: Expr) -> str | None:
    return facts.triangle(matrix) if algebra.structured else None


@_identity(ex.Pow)
def _power(algebra: Algebra, node: ex.Pow) -> Expr:
    base, exponent = node.args
    if base.is_scalar:
        return power(algebra, base, exponent)
    if isinstance(base, ex.Pow) and abs(exponent.data[0] * base.exponent.data[0]) > MATRIX_POWER:
        return node
    return matrix_power(algebra, base, exponent.data[0])


@_identity(ex.Inverse)
def _inverse(algebra: Algebra, node: ex.Inverse) -> Expr | None:
    match matrix := node.operand:
        case _ if matrix.is_scalar:
            return power(algebra, matrix, ex.MINUS_ONE)
        case ex.Eye():
            return matrix
        case ex.Inverse(inner):
            return inner
        case ex.Transpose(inner):
            return algebra.transposed(algebra.inverse(inner))
        case ex.Pow(base, exponent):
            return matrix_power(algebra, base, -exponent.data[0])
        case ex.DiagonalMatrix(vector):
            return algebra.tidy(ex.DiagonalMatrix(power(algebra, vector, ex.MINUS_ONE)))
        case ex.Mul(factors) | ex.MatMul(factors) if all(f.is_square for f in factors):
            return algebra.mul(*map(algebra.inverse, reversed(factors)))
        case ex.Kron() if matrix.operand.is_square:
            return algebra.tidy(ex.Kron(*map(algebra.inverse, matrix.args)))
    if algebra.structured and ex.structure_of(matrix) == "orthogonal":
        return ex.Transpose(matrix)
    return None


@_identity(ex.Trace)
def _trace(algebra: Algebra, node: ex.Trace) -> Expr | None:
    match matrix := node.operand:
        case ex.Eye():
            return matrix.rows
        case ex.Transpose(inner):
            return algebra.tidy(ex.Trace(inner))
        case ex.DiagonalMatrix(vector):
            return algebra.tidy(ex.Total(vector))
        case ex.Kron() if matrix.operand.is_square:
            return algebra.tidy(ex.mul(*map(ex.Trace, matrix.args)))
        case ex.MatMul(chain):
            if (start := outer_split(chain)) is not None:
                return algebra.mul(*chain[start:], *chain[:start])
            for start in (1, len(chain) - 1):
                rotated = algebra.mul(*chain[start:], *chain[:start])
                if rotated.weight < matrix.weight:
                    return algebra.tidy(ex.Trace(rotated))
    return None


@_identity(ex.Det, ex.LogDet)
def _determinant(algebra: Algebra, node: Expr) -> Expr | None:
    is_log = isinstance(node, ex.LogDet)
    match matrix := node.operand:
        case ex.Eye():
            return ex.ZERO if is_log else ex.ONE
        case ex.Mul((*_, ex.Eye())) if facts.is_positive(scale := split(matrix).scale):
            of_scale = matrix.rows * ex.Elementwise("log", scale) if is_log else scale**matrix.rows
            return algebra.tidy(of_scale)
        case ex.Transpose(inner):
            return algebra.tidy(type(node)(inner))
        case ex.Inverse(inner):
            of_inner = algebra.tidy(type(node)(inner))
            return algebra.negated(of_inner) if is_log else algebra.inverse(of_inner)
    if matrix.is_scalar and not is_log:
        return matrix
    if matrix.is_scalar and facts.is_positive(matrix):
        return algebra.tidy(ex.Elementwise("log", matrix))
    return None


@_identity(ex.Total)
def _total(algebra: Algebra, node: ex.Total) -> Expr | None:
    match matrix := node.operand:
        case ex.Ones():
            return algebra.mul(*map(algebra.tidy, matrix.shape))
        case ex.Softmax():
            return ex.ONE
        case ex.Transpose(inner) | ex.Vec(inner) | ex.DiagonalMatrix(inner):
            return algebra.tidy(ex.Total(inner))
        case ex.DiagonalOf(inner):
            return algebra.tidy(ex.Trace(inner))
    return None


@_identity(ex.DiagonalMatrix)
def _diagonal_matrix(algebra: Algebra, node: ex.DiagonalMatrix) -> Expr | None:
    match node.operand:
        case ex.Ones():
            return ex.Eye(node.rows)
        case ex.DiagonalOf() as inner if _triangle(algebra, inner.operand) == "diagonal":
            return inner.operand
    return None


@_identity(ex.DiagonalOf)
def _diagonal_of(algebra: Algebra, node: ex.DiagonalOf) -> Expr | None:
    def diagonal(*chain: Expr) -> Expr:
        return algebra.tidy(ex.DiagonalOf(ex.mul(*chain)))

    match node.operand:
        case ex.Eye() | ex.Ones():
            return ex.Ones(node.rows, ex.ONE)
        case ex.DiagonalMatrix() as inner:
            return inner.operand
        case ex.Transpose(inner) | ex.Tril(inner):
            return diagonal(inner)
        case ex.Hadamard(factors):
            return algebra.hadamard(*map(diagonal, factors))
        case ex.MatMul(chain) if (start := outer_split(chain)) is not None:
            row = algebra.mul(*chain[start:])
            return algebra.hadamard(algebra.mul(*chain[:start]), algebra.transposed(row))
        case ex.MatMul((ex.DiagonalMatrix(vector), *rest) | (*rest, ex.DiagonalMatrix(vector))):
            return algebra.hadamard(vector, diagonal(*rest))
    return None


@_identity(ex.Tril)
def _tril(algebra: Algebra, node: ex.Tril) -> Expr | None:
    kind = _triangle(algebra, node.operand)
    if kind in ("diagonal", "lower") or isinstance(node.operand, ex.Tril):
        return node.operand
    return None


@_identity(ex.Vec, ex.Unvec)
def _reshape(algebra: Algebra, node: Expr) -> Expr | None:
    inner = node.operand
    if inner.shape == node.shape:
        return inner
    if isinstance(inner, ex.Vec | ex.Unvec) and inner.operand.shape == node.shape:
        return inner.operand
    return ones_like(node.shape) if isinstance(inner, ex.Ones) else None


@_identity(ex.Kron)
def _kron(algebra: Algebra, node: ex.Kron) -> Expr | None:
    left, right = node.args
    if is_zero(left) or is_zero(right):
        return zero_like(node.shape)
    if left.is_scalar or right.is_scalar:
        return algebra.mul(left, right)
    if isinstance(left, ex.Eye) and isinstance(right, ex.Eye):
        return ex.Eye(node.rows)
    matrices = [ex.mul(*split(factor).chain) for factor in node.args]
    if tuple(matrices) == node.args:
        return None
    return algebra.mul(split(left).scale, split(right).scale, algebra.tidy(ex.Kron(*matrices)))


@_identity(ex.Elementwise)
def _elementwise(algebra: Algebra, node: ex.Elementwise) -> Expr | None:
    match node.name, node.operand:
        case _, operand if operand.is_row:
            return algebra.transposed(
                algebra.tidy(ex.Elementwise(node.name, algebra.transposed(operand)))
            )
        case "sqrt", operand:
            return power(algebra, operand, ex.HALF)
        case ("log", ex.Elementwise("exp", inner)) | ("exp", ex.Elementwise("log", inner)):
            return inner
        case "log", ex.Det(matrix) if facts.is_positive(node.operand):
            return ex.LogDet(matrix)
        case "log", operand if operand is ones_like(operand.shape):
            return zero_like(node.shape)
        case "exp", operand if is_zero(operand):
            return ones_like(node.shape)
        case "abs", operand if facts.is_nonnegative(operand):
            return operand
        case "sign", operand if facts.is_positive(operand):
            return ones_like(node.shape)
    return None


@_identity(ex.Entry)
def _entry(algebra: Algebra, node: ex.Entry) -> Expr | None:
    match matrix := node.operand:
        case ex.Ones():
            return ex.ONE
        case ex.Eye() if node.i is node.j:
            return ex.ONE
        case ex.Transpose(inner):
            return algebra.tidy(ex.Entry(inner, node.j, node.i))
    return None if not is_zero(matrix) else ex.ZERO


@_identity(ex.Sum)
def _sum(algebra: Algebra, node: ex.Sum) -> Expr | None:
    body, index, count = node.args
    if index not in body.free:
        return algebra.mul(algebra.tidy(count), body)
    term = split(body)
    for scalar in term.scalars:
        if (
            isinstance(scalar, ex.Entry)
            and scalar.operand is ex.Eye(count)
            and index in scalar.args
        ):
            other = scalar.j if scalar.i is index else scalar.i
            return algebra.tidy(ex.substitute(body, {index: other}))
    moving = [k for k, factor in enumerate(term.chain) if index in factor.free]
    first, last = (moving[0], moving[-1] + 1) if moving else (0, 0)
    inside = ex.mul(*[s for s in term.scalars if index in s.free], *term.chain[first:last])
    if inside is body:
        return None
    outside = [ex.number(term.coefficient), *[s for s in term.scalars if index not in s.free]]
    total = algebra.tidy(ex.Sum(inside, index, count))
    return algebra.mul(*outside, *term.chain[:first], total, *term.chain[last:])
