"""The reference value of each named operator, straight from its definition.

It takes nothing from the operator's record, so a wrong record cannot vouch for itself.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

from flint import arb, arb_mat

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.values import (
    Value,
    cholesky,
    entries,
    finite,
    inverse,
    like,
    tabulate,
    total,
)

_REFERENCES: dict[type, Callable[..., Value]] = {}


def reference(record: type[ex.Operator], value: Callable[..., Value]) -> None:
    """`value` takes each operand as a matrix; for a function entry by entry, it takes a number."""

    def evaluate(node: ex.Operator, at: Point) -> Value:
        if node.is_entrywise:
            return like(at(node.operand), [finite(value(u)) for u in entries(at(node.operand))])
        result = value(*map(at.matrix, node.operands))
        return finite(result) if isinstance(result, arb) else result

    _REFERENCES[record] = value
    evaluates(record)(evaluate)


def _softmax(vector: Value) -> Value:
    weights = [entry.exp() for entry in vector.entries()]
    return like(vector, weights) * finite(1 / total(weights))


def _kron(a: Value, b: Value) -> Value:
    m, n = b.nrows(), b.ncols()
    return tabulate(a.nrows() * m, a.ncols() * n, lambda i, j: a[i // m, j // n] * b[i % m, j % n])


def _normal(x: Value, mean: Value, covariance: Value) -> Value:
    # LU, not Cholesky: a derivative by one entry leaves the symmetric matrices.
    distance = ((x - mean).transpose() * inverse(covariance) * (x - mean))[0, 0]
    return (-distance / 2).exp() / ((2 * arb.pi()) ** x.nrows() * covariance.det()).sqrt()


def _pairwise(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def value(a: Value, b: Value) -> Value:
        larger = max(a, b, key=lambda matrix: len(matrix.entries()))
        pairs = zip(itertools.cycle(a.entries()), itertools.cycle(b.entries()), larger.entries())
        return like(larger, [finite(function(u, v)) for u, v, _ in pairs])

    return value


def _lower_places(size: int) -> list[tuple[int, int]]:
    return [(i, j) for j in range(size) for i in range(j, size)]


reference(op.Exp, arb.exp)
reference(op.Log, arb.log)
reference(op.Sqrt, arb.sqrt)
reference(op.Sin, arb.sin)
reference(op.Cos, arb.cos)
reference(op.Tanh, arb.tanh)
reference(op.Sigmoid, lambda u: 1 / (1 + (-u).exp()))
reference(op.Erf, arb.erf)
reference(op.LogGamma, arb.lgamma)
reference(op.Digamma, arb.digamma)
reference(op.Trigamma, lambda u: arb(2).zeta(u))
reference(op.Abs, abs)
reference(op.Sign, arb.sgn)
reference(op.UnitStep, lambda u: u.sgn() * (u.sgn() + 1) / 2)
reference(op.Relu, lambda u: (u + abs(u)) / 2)
reference(op.Softplus, lambda u: u.exp().log1p())
reference(op.Tan, arb.tan)
reference(op.Asin, arb.asin)
reference(op.Acos, arb.acos)
reference(op.Atan, arb.atan)
reference(op.Sinh, arb.sinh)
reference(op.Cosh, arb.cosh)
reference(op.Gamma, arb.gamma)
reference(op.NormalCdf, lambda u: (-u / arb(2).sqrt()).erfc() / 2)
reference(op.Maximum, _pairwise(lambda u, v: (u + v + abs(u - v)) / 2))
reference(op.Minimum, _pairwise(lambda u, v: (u + v - abs(u - v)) / 2))
reference(op.Atan2, _pairwise(arb.atan2))
reference(op.Product, lambda a: math.prod(a.entries()))
reference(op.Vech, lambda a: arb_mat([[a[place]] for place in _lower_places(a.nrows())]))
reference(op.Trace, arb_mat.trace)
reference(op.Det, arb_mat.det)
reference(op.LogDet, lambda a: abs(a.det()).log())
reference(op.Norm, lambda a: total([u * u for u in a.entries()]).nonnegative_part().sqrt())
reference(op.Total, lambda a: total(a.entries()))
reference(op.LogSumExp, lambda a: total([u.exp() for u in a.entries()]).log())
reference(op.Softmax, _softmax)
reference(op.DiagonalOf, lambda a: tabulate(a.nrows(), 1, lambda i, _: a[i, i]))
reference(
    op.DiagonalMatrix, lambda a: tabulate(a.nrows(), a.nrows(), lambda i, j: a[i, 0] * int(i == j))
)
reference(op.Tril, lambda a: tabulate(a.nrows(), a.ncols(), lambda i, j: a[i, j] * int(i >= j)))
reference(op.Vec, lambda a: arb_mat(a.nrows() * a.ncols(), 1, a.transpose().entries()))
reference(op.Kron, _kron)
reference(op.Chol, cholesky)
reference(op.Expm, arb_mat.exp)
reference(op.Normal, _normal)


@evaluates(op.Unvec)
def _unvec(node: op.Unvec, at: Point) -> Value:
    rows, cols = at.shape(node)
    return arb_mat(cols, rows, at.matrix(node.operand).entries()).transpose()


@evaluates(op.Frechet)
def _frechet(node: op.Frechet, at: Point) -> Value:
    """A power series of [[A, E], [0, A]] has the change in its upper right block."""
    a, e, *rest = node.args
    both = at.matrix(ex.block_matrix([[a, e], [ex.zero_like(a.shape), a]]))
    value, size = _REFERENCES[type(node.function)](both, *map(at.matrix, rest)), at.size(a.rows)
    return tabulate(size, size, lambda i, j: value[i, size + j])


@evaluates(op.SoftmaxAlong, op.LogSumExpAlong)
def _along(node: op.Along, at: Point) -> Value:
    matrix = at.matrix(node.operand)
    lines = (matrix if node.axis else matrix.transpose()).tolist()
    results = arb_mat([entries(_REFERENCES[node.of_vector](arb_mat(len(u), 1, u))) for u in lines])
    return results if node.axis or node.of_vector is op.LogSumExp else results.transpose()


@evaluates(op.Commutation)
def _commutation(node: op.Commutation, at: Point) -> Value:
    m, n = map(at.size, node.args)
    return tabulate(m * n, m * n, lambda new, old: int(divmod(new, n) == divmod(old, m)[::-1]))


@evaluates(op.Duplication)
def _duplication(node: op.Duplication, at: Point) -> Value:
    size = at.size(node.operand)
    places = [{place, place[::-1]} for place in _lower_places(size)]
    return tabulate(size * size, len(places), lambda k, half: int(divmod(k, size) in places[half]))
