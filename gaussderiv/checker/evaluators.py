"""The value of each term that is no named operator, straight from its definition."""

from __future__ import annotations

import functools
import math
import operator

from flint import arb, arb_mat, fmpq

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.point import Point, evaluates
from gaussderiv.checker.sampling import Trial, draw_entries
from gaussderiv.checker.series import require_regular, summed
from gaussderiv.checker.values import (
    CannotEvaluate,
    OverZeroLength,
    Value,
    entries,
    finite,
    identity,
    inverse,
    like,
    tabulate,
    total,
)
from gaussderiv.expressions import Expr

evaluates(ex.Transpose)(lambda node, at: at.matrix(node.operand).transpose())
evaluates(ex.Inverse)(lambda node, at: inverse(at.matrix(node.operand)))
evaluates(ex.Pi)(lambda node, at: arb.pi())
evaluates(ex.Num)(lambda node, at: arb(fmpq(*node.data)))
evaluates(ex.Size, ex.Part, ex.TriangleSize)(lambda node, at: arb(at.size(node)))
evaluates(ex.Named)(lambda node, at: at(node.operand))
evaluates(ex.Eye)(lambda node, at: identity(at.size(node.rows)))
evaluates(ex.Ones)(
    lambda node, at: tabulate(at.size(node.rows), at.size(node.cols), lambda i, j: 1)
)
evaluates(ex.Zeros)(
    lambda node, at: tabulate(at.size(node.rows), at.size(node.cols), lambda i, j: 0)
)


@evaluates(ex.Symbol, ex.Label)
def _symbol(node: ex.Symbol, at: Point) -> Value:
    given = dict(at.trial.given)
    if node in given:
        return at.root(given[node])
    raw = draw_entries(at.trial, node.digest, *at.shape(node))
    return at.imposed(node, raw + _smooth(node, at) if node.parameters else raw)


def _smooth(function: ex.Symbol, at: Point) -> Value:
    """A random smooth function of all arguments together: a layer of sines, and an exponential."""
    inputs = [u for parameter in function.parameters for u in entries(at(parameter))]
    (rows, cols), width = at.shape(function), len(inputs) + 3
    plain = Trial(at.trial.seed % 8, ())  # of ordinary scale, wherever the arguments are
    weights = draw_entries(plain, function.digest + 1, width, len(inputs) + 1)
    first, *others = (weights * arb_mat(len(inputs) + 1, 1, [*inputs, 1])).entries()
    layer = arb_mat(width, 1, [(first / 3).exp(), *(u.sin() for u in others)])
    mixed = draw_entries(at.trial, function.digest + 2, rows * cols, width) * layer
    return arb_mat(rows, cols, mixed.entries())


@evaluates(ex.At)
def _at(node: ex.At, at: Point) -> Value:
    point = at
    for symbol, value in node.values.items():
        point = point.moved(symbol, at(value))
        point.is_chosen = True
    return point(node.operand)


@evaluates(ex.Family)
def _family(node: ex.Family, at: Point) -> Value:
    tabulate(at.size(node.count), 1, lambda i, j: 0)  # refuses a count too large to draw
    return [
        at.imposed(node, draw_entries(at.trial, node.digest + k, *at.shape(node)))
        for k in range(at.size(node.count))
    ]


@evaluates(ex.Index)
def _index(node: ex.Index, at: Point) -> Value:
    raise CannotEvaluate(f"the index {node} has no range")


@evaluates(ex.Member)
def _member(node: ex.Member, at: Point) -> Value:
    if (value := dict(at.trial.given).get(node)) is not None:
        return (
            at.root.moved(node.index, at(node.index))(value) if node.index.free else at.root(value)
        )
    members = at(node.operand)
    return members[at.position(node.index, len(members))]


@evaluates(ex.Entry)
def _entry(node: ex.Entry, at: Point) -> Value:
    matrix = at.matrix(node.operand)
    return matrix[at.position(node.i, matrix.nrows()), at.position(node.j, matrix.ncols())]


@evaluates(ex.Slice)
def _slice(node: ex.Slice, at: Point) -> Value:
    matrix = at.matrix(node.operand)
    k = at.position(node.index, at.size(node.operand.shape[node.axis]))
    return tabulate(*at.shape(node), lambda i, j: matrix[i, k] if node.axis else matrix[k, j])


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
    """u / ‖u‖ is 0 at 0, as in the code, so that the diagonal of a distance matrix has a slope."""
    values, is_over_zero = [], False
    for factor in node.args:
        try:
            values.append(at(factor))
        except OverZeroLength:
            is_over_zero = True
    if not is_over_zero:
        return functools.reduce(operator.mul, values)
    if not any(all(u.is_zero() for u in entries(value)) for value in values):
        raise OverZeroLength
    return arb_mat(*at.shape(node))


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
        if isinstance(node.operand, op.Norm) and base.is_zero() and node.exponent is ex.MINUS_ONE:
            raise OverZeroLength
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


@evaluates(ex.Sum)
def _sum(node: ex.Sum, at: Point) -> Value:
    if node.count is ex.INFINITY:
        require_regular(node.operand, node.index)
        return summed(lambda k: at.moved(node.index, arb(k))(node.operand))
    members = range(1, at.size(node.count) + 1)
    return total([at.moved(node.index, arb(k))(node.operand) for k in members])


@evaluates(ex.Stack)
def _stack(node: ex.Stack, at: Point) -> Value:
    members = range(1, at.size(node.count) + 1)
    return arb_mat([entries(at.moved(node.index, arb(k))(node.operand)) for k in members])


@evaluates(ex.Members)
def _members(node: ex.Members, at: Point) -> Value:
    count = at.size(node.count)
    return [at.moved(node.index, arb(k + 1)).matrix(node.operand) for k in range(count)]
