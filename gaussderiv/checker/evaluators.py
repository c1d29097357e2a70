"""The value of each algebraic node, straight from its definition."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable

from flint import arb, arb_mat, fmpq

from gaussderiv import expressions as ex
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.sampling import draw_entries, impose
from gaussderiv.checker.values import (
    CannotEvaluate,
    Value,
    cholesky,
    entries,
    finite,
    identity,
    inverse,
    like,
    tabulate,
    total,
)
from gaussderiv.expressions import Expr

_SCALAR_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "exp": arb.exp,
    "log": arb.log,
    "sqrt": arb.sqrt,
    "sin": arb.sin,
    "cos": arb.cos,
    "tanh": arb.tanh,
    "sigmoid": lambda u: 1 / (1 + (-u).exp()),
    "loggamma": arb.lgamma,
    "digamma": arb.digamma,
    "trigamma": lambda u: arb(2).zeta(u),
    "abs": abs,
    "sign": arb.sgn,
}


_MATRIX_FUNCTIONS: dict[str, Callable[[Value], Value]] = {"chol": cholesky}


def _of_matrix(kind: type, function: Callable[[Value], Value]) -> None:
    evaluates(kind)(lambda node, at: function(at.matrix(node.operand)))


def _softmax(vector: Value) -> Value:
    weights = [entry.exp() for entry in vector.entries()]
    return like(vector, weights) * finite(1 / total(weights))


_of_matrix(ex.Transpose, arb_mat.transpose)
_of_matrix(ex.Inverse, inverse)
_of_matrix(ex.Trace, arb_mat.trace)
_of_matrix(ex.Det, arb_mat.det)
_of_matrix(ex.LogDet, lambda a: finite(abs(a.det()).log()))
_of_matrix(ex.Norm, lambda a: total([u * u for u in a.entries()]).nonnegative_part().sqrt())
_of_matrix(ex.Total, lambda a: total(a.entries()))
_of_matrix(ex.LogSumExp, lambda a: finite(total([u.exp() for u in a.entries()]).log()))
_of_matrix(ex.Softmax, _softmax)
_of_matrix(ex.DiagonalOf, lambda a: tabulate(a.nrows(), 1, lambda i, _: a[i, i]))
_of_matrix(
    ex.DiagonalMatrix, lambda a: tabulate(a.nrows(), a.nrows(), lambda i, j: a[i, 0] * int(i == j))
)
_of_matrix(ex.Tril, lambda a: tabulate(a.nrows(), a.ncols(), lambda i, j: a[i, j] * int(i >= j)))
_of_matrix(ex.Vec, lambda a: arb_mat(a.nrows() * a.ncols(), 1, a.transpose().entries()))
evaluates(ex.MatrixFunction)(lambda node, at: _MATRIX_FUNCTIONS[node.name](at.matrix(node.operand)))
evaluates(ex.Pi)(lambda node, at: arb.pi())
evaluates(ex.Num)(lambda node, at: arb(fmpq(*node.data)))
evaluates(ex.Size, ex.Part)(lambda node, at: arb(at.size(node)))
evaluates(ex.Named)(lambda node, at: at(node.operand))
evaluates(ex.Eye)(lambda node, at: identity(at.size(node.rows)))
evaluates(ex.Ones)(
    lambda node, at: tabulate(at.size(node.rows), at.size(node.cols), lambda i, j: 1)
)
evaluates(ex.Zeros)(
    lambda node, at: tabulate(at.size(node.rows), at.size(node.cols), lambda i, j: 0)
)


@evaluates(ex.Symbol)
def _symbol(node: ex.Symbol, at: Point) -> Value:
    given = dict(at.trial.given)
    if node in given:
        return at.root(given[node])
    raw = draw_entries(at.trial, node.digest, *at.shape(node))
    for k, parameter in enumerate(node.parameters, start=1):
        # An unknown function is drawn as a random smooth one.
        first, second = (draw_entries(at.trial, node.digest + s, *at.shape(node)) for s in (k, -k))
        raw += first * (at(parameter) + raw[0, 0]).sin() + second * (at(parameter) / 3).exp()
    return impose(at.structure(node), raw, at.trial)


@evaluates(ex.Family)
def _family(node: ex.Family, at: Point) -> Value:
    tabulate(at.size(node.count), 1, lambda i, j: 0)  # refuses a count too large to draw
    return [
        impose(
            at.structure(node),
            draw_entries(at.trial, node.digest + k, *at.shape(node)),
            at.trial,
        )
        for k in range(at.size(node.count))
    ]


@evaluates(ex.Index)
def _index(node: ex.Index, at: Point) -> Value:
    raise CannotEvaluate(f"the index {node} has no range")


@evaluates(ex.Member)
def _member(node: ex.Member, at: Point) -> Value:
    members = at(node.operand)
    return members[at.position(node.index, len(members))]


@evaluates(ex.Entry)
def _entry(node: ex.Entry, at: Point) -> Value:
    matrix = at.matrix(node.operand)
    return matrix[at.position(node.i, matrix.nrows()), at.position(node.j, matrix.ncols())]


@evaluates(ex.SingleEntry)
def _single_entry(node: ex.SingleEntry, at: Point) -> Value:
    rows, cols = at.shape(node)
    place = at.position(node.args[2], rows), at.position(node.args[3], cols)
    return tabulate(rows, cols, lambda i, j: int((i, j) == place))


@evaluates(ex.Block)
def _block(node: ex.Block, at: Point) -> Value:
    whole = at.matrix(node.operand)
    rows, cols = at.span(node.cuts[0], whole.nrows()), at.span(node.cuts[1], whole.ncols())
    return tabulate(len(rows), len(cols), lambda i, j: whole[rows[i], cols[j]])


@evaluates(ex.BlockMatrix)
def _block_matrix(node: ex.BlockMatrix, at: Point) -> Value:
    bands = ([at.matrix(cell).tolist() for cell in row] for row in node.grid)
    return arb_mat(
        [[u for piece in line for u in piece] for band in bands for line in zip(*band, strict=True)]
    )


@evaluates(ex.Add)
def _add(node: ex.Add, at: Point) -> Value:
    def spread(term: Expr) -> Value:
        if term.is_scalar and not node.is_scalar:
            return tabulate(*at.shape(node), lambda i, j: at(term))
        return at(term)

    return total([spread(term) for term in node.args])


@evaluates(ex.Mul, ex.MatMul)
def _product(node: Expr, at: Point) -> Value:
    return functools.reduce(operator.mul, [at(factor) for factor in node.args])


def _scalar_power(base: Value, exponent: Expr, at: Point) -> Value:
    if isinstance(exponent, ex.Num) and exponent.value.denominator == 1:
        whole = at.size(exponent)
        # A ball around 0 has a square, though arb's general power gives it none.
        if whole >= 0 and base.contains(0):
            return (arb_mat(1, 1, [base]) ** whole)[0, 0]
    return finite(base ** at(exponent))


@evaluates(ex.Pow)
def _power(node: ex.Pow, at: Point) -> Value:
    base = at(node.operand)
    if node.is_scalar:
        return _scalar_power(base, node.exponent, at)
    exponent = at.size(node.exponent)
    return (base if exponent >= 0 else inverse(base)) ** abs(exponent)


@evaluates(ex.HadamardPower)
def _hadamard_power(node: ex.HadamardPower, at: Point) -> Value:
    base = at(node.operand)
    return like(base, [_scalar_power(entry, node.exponent, at) for entry in entries(base)])


@evaluates(ex.Hadamard)
def _hadamard(node: ex.Hadamard, at: Point) -> Value:
    columns = zip(*[entries(at(factor)) for factor in node.args], strict=True)
    return like(at(node.operand), [math.prod(column) for column in columns])


@evaluates(ex.Elementwise)
def _elementwise(node: ex.Elementwise, at: Point) -> Value:
    function, value = _SCALAR_FUNCTIONS[node.name], at(node.operand)
    return like(value, [finite(function(entry)) for entry in entries(value)])


@evaluates(ex.Kron)
def _kron(node: ex.Kron, at: Point) -> Value:
    a, b = map(at.matrix, node.args)
    m, n = b.nrows(), b.ncols()
    return tabulate(a.nrows() * m, a.ncols() * n, lambda i, j: a[i // m, j // n] * b[i % m, j % n])


@evaluates(ex.Unvec)
def _unvec(node: ex.Unvec, at: Point) -> Value:
    rows, cols = at.shape(node)
    return arb_mat(cols, rows, at.matrix(node.operand).entries()).transpose()


@evaluates(ex.Normal)
def _normal(node: ex.Normal, at: Point) -> Value:
    # LU, not Cholesky: a derivative by one entry leaves the symmetric matrices.
    x, mean, covariance = map(at.matrix, node.args)
    r = x - mean
    distance = (r.transpose() * inverse(covariance) * r)[0, 0]
    return finite((-distance / 2).exp() / ((2 * arb.pi()) ** x.nrows() * covariance.det()).sqrt())


@evaluates(ex.Sum)
def _sum(node: ex.Sum, at: Point) -> Value:
    members = range(1, at.size(node.count) + 1)
    return total([at.moved(node.index, arb(k))(node.operand) for k in members])
