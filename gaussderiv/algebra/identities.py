"""Tidies one node whose children are tidy. A named operator's record says how."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.chains import matrix_power
from gaussderiv.algebra.partitions import block_of
from gaussderiv.algebra.powers import power
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import is_zero, ones_like, split, zero_like
from gaussderiv.limits import MATRIX_POWER
from gaussderiv.operators.language import eye

Identity = Callable[[Tidying, Any], "Expr | None"]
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


_DERIVATIVES = ex.Derivative | ex.TiedDerivative | ex.Differential | ex.Jacobian


def _identity(*kinds: type) -> Callable[[Identity], Identity]:
    def register(function: Identity) -> Identity:
        _IDENTITIES.update(dict.fromkeys(kinds, function))
        return function

    return register


def tidy(algebra: Tidying, expr: Expr) -> Expr:
    # Nothing changes beneath a derivative: one by a single entry does not keep symmetry.
    if not ex.is_open(expr) or isinstance(expr, _DERIVATIVES):
        return expr
    if isinstance(expr, ex.Constant | ex.Part | ex.Direction):
        node: Expr = expr
    else:
        count = len(expr.operands if isinstance(expr, ex.Operator) else expr.args)
        count -= isinstance(expr, ex.OverIndex)  # sizes have a normal form of their own
        node = type(expr)(*expr.data, *map(algebra.tidy, expr.args[:count]), *expr.args[count:])
    if (outside := _through_linear(algebra, node)) is not None:
        return outside
    if type(node) in _IDENTITIES:
        return _IDENTITIES[type(node)](algebra, node) or node
    if not isinstance(node, ex.Operator):
        return node
    if node.transposes == "vanish" and isinstance(node.operand, ex.Transpose):
        return algebra.tidy(node.rebuild(node.operand.args))
    return node.tidied(algebra) or node


def _through_linear(algebra: Tidying, node: Expr) -> Expr | None:
    """A linear operation takes 0 to 0, and scalars move out of it."""
    if any(is_zero(node.args[place]) for place in node.linear_in):
        return zero_like(node.shape)
    if node.linear_in == (0,) and node.operand.is_scalar:
        return node.operand
    terms = {place: split(node.args[place]) for place in node.linear_in}
    if all(term.scale is ex.ONE for term in terms.values()):
        return None
    bare = [ex.mul(*terms[k].chain) if k in terms else child for k, child in enumerate(node.args)]
    inner = algebra.tidy(type(node)(*node.data, *bare))
    return algebra.mul(*[term.scale for term in terms.values()], inner)


@_identity(ex.Pow)
def _power(algebra: Tidying, node: ex.Pow) -> Expr:
    base, exponent = node.args
    if base.is_scalar:
        return power(algebra, base, exponent)
    if isinstance(base, ex.Pow) and abs(exponent.data[0] * base.exponent.data[0]) > MATRIX_POWER:
        return node
    return matrix_power(algebra, base, exponent.data[0])


@_identity(ex.Inverse)
def _inverse(algebra: Tidying, node: ex.Inverse) -> Expr | None:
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
        case op.DiagonalMatrix(vector):
            return algebra.tidy(op.DiagonalMatrix(power(algebra, vector, ex.MINUS_ONE)))
        case ex.Mul(factors) | ex.MatMul(factors) if all(f.is_square for f in factors):
            return algebra.mul(*map(algebra.inverse, reversed(factors)))
        case op.Kron() if matrix.operand.is_square:
            return algebra.tidy(op.Kron(*map(algebra.inverse, matrix.args)))
    if algebra.structured and ex.structure_of(matrix) == "orthogonal":
        return ex.Transpose(matrix)
    return None


@_identity(ex.Entry)
def _entry(algebra: Tidying, node: ex.Entry) -> Expr | None:
    match node.operand:
        case ex.Ones():
            return ex.ONE
        case ex.Eye() if node.i is node.j:
            return ex.ONE
        case ex.Transpose(inner):
            return algebra.tidy(ex.Entry(inner, node.j, node.i))
        case ex.Slice(whole, index) as line:
            place = (node.i, index) if line.axis else (index, node.j)
            return algebra.tidy(ex.Entry(whole, *place))
        case ex.Stack(term, index):
            row = ex.substitute(term, {index: node.i})
            return algebra.tidy(row if row.is_scalar else ex.Entry(row, ex.ONE, node.j))
        case ex.SingleEntry() | ex.Eye() as unit if all(map(ex.is_whole, node.args[1:])):
            place = unit.place if isinstance(unit, ex.SingleEntry) else (node.j, node.i)
            if all(map(ex.is_whole, place)):
                return ex.number(int(place == (node.i, node.j)))
        case ex.MatMul((*rest, ex.SingleEntry() as unit)) if unit.is_column:
            return algebra.tidy(ex.Entry(ex.mul(*rest), node.i, unit.place[0]))
        case ex.BlockMatrix() as whole if all(cell.is_scalar for cell in whole.args):
            if isinstance(node.i, ex.Num) and isinstance(node.j, ex.Num):
                return whole.grid[int(node.i.value) - 1][int(node.j.value) - 1]
    return None


@_identity(ex.Slice)
def _slice(algebra: Tidying, node: ex.Slice) -> Expr | None:
    match node.operand:
        case _ if node.is_scalar:
            return algebra.tidy((ex.column_of if node.axis else ex.row_of)(*node.args))
        case ex.Transpose(inner):
            return algebra.transposed(algebra.tidy(ex.Slice(1 - node.axis, inner, node.index)))
        case ex.Stack(term, index) if not node.axis:
            return algebra.tidy(ex.substitute(term, {index: node.index}))
        case ex.Ones():
            return ones_like(node.shape)
    return None


@_identity(ex.Stack)
def _stack(algebra: Tidying, node: ex.Stack) -> Expr | None:
    body, index, count = node.args
    term = split(body)
    if is_zero(body) or count is ex.ONE:
        return (
            zero_like(node.shape)
            if is_zero(body)
            else algebra.tidy(ex.substitute(body, {index: count}))
        )
    outside = [ex.number(term.coefficient), *[s for s in term.scalars if index not in s.free]]
    inside = ex.mul(*[s for s in term.scalars if index in s.free], *term.chain)
    if inside is ex.ONE:
        return algebra.mul(*outside, ones_like(node.shape))
    return None if inside is body else algebra.mul(*outside, ex.Stack(inside, index, count))


@_identity(ex.At)
def _at(algebra: Tidying, node: ex.At) -> Expr:
    inside = ex.FUNCTIONS["at"](*node.args)
    return inside if isinstance(inside, ex.At) else algebra.tidy(inside)


@_identity(ex.Sum)
def _sum(algebra: Tidying, node: ex.Sum) -> Expr | None:
    body, index, count = node.args
    if index not in body.free:
        return None if count is ex.INFINITY else algebra.mul(algebra.tidy(count), body)
    term = split(body)
    for scalar in term.scalars:
        if (
            isinstance(scalar, ex.Entry)
            and scalar.operand is ex.Eye(count)
            and index in scalar.args
            and not any(isinstance(k, ex.Add) for k in scalar.args)
        ):
            other = scalar.j if scalar.i is index else scalar.i
            return algebra.tidy(ex.substitute(body, {index: other}))
    entrywise = body if isinstance(body, ex.Hadamard) else ex.mul(*term.chain)
    factors = entrywise.args if isinstance(entrywise, ex.Hadamard) else ()
    if (fixed := [f for f in factors if index not in f.free]) and len(fixed) < len(factors):
        rest = algebra.hadamard(*[factor for factor in factors if factor not in fixed])
        rest = rest if entrywise is body else algebra.mul(term.scale, rest)
        return algebra.hadamard(*fixed, algebra.tidy(ex.Sum(rest, index, count)))
    moving = [k for k, factor in enumerate(term.chain) if index in factor.free]
    first, last = (moving[0], moving[-1] + 1) if moving else (0, 0)
    inside = ex.mul(*[s for s in term.scalars if index in s.free], *term.chain[first:last])
    if inside is body:
        return None
    outside = [ex.number(term.coefficient), *[s for s in term.scalars if index not in s.free]]
    total = algebra.tidy(ex.Sum(inside, index, count))
    return algebra.mul(*outside, *term.chain[:first], total, *term.chain[last:])
