"""Lowers a formula to a graph of operations.

The formula to read is not the formula to run. `stable` first rewrites it to one that neither
cancels nor overflows. Each node is then lowered once, in the outermost scope that knows all that
it depends on, so equal parts are shared and what is the same for all rows leaves their loop. A
node need not lower its children: an inverse in a product becomes a solve, a trace skips its last
product, and a sum of outer products becomes one matrix product. `Schedule` orders the graph into
statements, and only a printer knows the target.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr
from gaussderiv.expressions.printing.layout import is_negative, quotient
from gaussderiv.numeric import arrays, chains, factorisations, special
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.arrays import entrywise
from gaussderiv.numeric.code import Code
from gaussderiv.numeric.operations import Operation, Primitive, Routine
from gaussderiv.numeric.picks import delta, picked, position
from gaussderiv.numeric.scopes import Lowerer, Scope
from gaussderiv.numeric.sums import members, over_index

_HIGHEST_WRITTEN_OUT = 4  # above this power, repeated squaring takes fewer products
_ROUTINES = {
    "log_softmax": Routine("special", "log_softmax", "vector"),
    "log_ndtr": Routine("special", "log_ndtr"),
}
LOWERERS: dict[type, Lowerer] = {
    ex.Pi: lambda lower, node: arrays.number(math.pi),
    ex.Transpose: lambda lower, node: arrays.transposed(lower(node.operand)),
    ex.Eye: lambda lower, node: ops.Filled((lower(node.rows),), node.shape, "identity", kind="eye"),
    special.DetSign: lambda lower, node: factorisations.sign(lower, node.operand),
    **dict.fromkeys([ex.Sum, special.LogSum, ex.Stack], over_index),
    ex.Index: lambda lower, node: entrywise("add", position(lower, node), arrays.number(1)),
    ex.Members: members,
    **dict.fromkeys([ex.Inverse, factorisations.Whitener], factorisations.inverse),
    ex.BlockMatrix: lambda lower, node: Code(lower).blocks(node.grid),
}


def _lowers(*kinds: type) -> Callable[[Lowerer], Lowerer]:
    def register(lowerer: Lowerer) -> Lowerer:
        LOWERERS.update(dict.fromkeys(kinds, lowerer))
        return lowerer

    return register


@_lowers(Expr)
def _by_record(lower: Scope, node: Expr) -> Operation:
    value: Operation | None = node.lowered(Code(lower)) if isinstance(node, ex.Operator) else None
    if value is None:
        raise Stuck(f"{node} must be worked out before it can become code")
    return value


@_lowers(special.Special)
def _special(lower: Scope, node: special.Special) -> Operation:
    values = [*map(lower, node.args)]
    if primitive := Primitive.__members__.get(node.name.upper()):
        return ops.Apply(*arrays.broadcast(*values), node.name, primitive=primitive)
    routine = _ROUTINES.get(node.name, Routine("array", node.name))
    return arrays.call(routine, *values, hint=node.name)


@_lowers(special.Largest)
def _largest(lower: Scope, node: special.Largest) -> Operation:
    return arrays.reduced(Routine("array", "max"), lower(node.operand), [-1], "max")


@_lowers(special.Adjugate)
def _adjugate(lower: Scope, node: special.Adjugate) -> Operation:
    matrix, right = (arrays.as_matrix(lower(child)) for child in node.args)
    return arrays.squeezed(arrays.apply(Primitive.ADJUGATE, matrix, right, sizes=node.shape))


@_lowers(ex.Num)
def _number(lower: Scope, node: ex.Num) -> Operation:
    if abs(node.value) > 1e308:
        raise InputError("a number in the formula is too large for float64")
    is_exact = max(abs(node.value.numerator), node.value.denominator) <= 2**53
    return arrays.number(node.value if is_exact else float(node.value))


@_lowers(ex.Named)
def _named(lower: Scope, node: ex.Named) -> Operation:
    value = lower(node.operand)
    if (
        node.name not in (special.PINNED, special.BRACKET)
        and value.operands
        and not value.is_number
    ):
        lower.context.names.setdefault(value, node.name)
    return value


@_lowers(ex.Ones, ex.Zeros)
def _filled(lower: Scope, node: ex.Constant) -> Operation:
    sizes, is_ones = arrays.sizes_of(node), isinstance(node, ex.Ones)
    return ops.Filled(
        tuple(map(lower, sizes)), sizes, node.name, kind="ones" if is_ones else "zeros"
    )


@_lowers(ex.Entry, ex.Slice)
def _picked(lower: Scope, node: ex.Entry | ex.Slice) -> Operation:
    indices: Sequence[Expr | None] = node.args[1:]
    if isinstance(node, ex.Slice):
        indices = (None, node.index) if node.axis else (node.index, None)
    elif isinstance(node.operand, ex.Eye):
        return delta(position(lower, node.i), position(lower, node.j))
    axes = zip(indices, node.operand.shape, strict=True)
    return picked(lower, lower(node.operand), *[k for k, size in axes if size is not ex.ONE])


@_lowers(ex.Member)
def _member(lower: Scope, node: ex.Member) -> Operation:
    value = picked(lower, lower(node.operand), node.index)
    return entrywise("add", value, arrays.number(1)) if ex.outcomes_of(node) else value


@_lowers(ex.TriangleSize)
def _triangle_size(lower: Scope, node: ex.TriangleSize) -> Operation:
    return arrays.apply(Primitive.TRIANGLE_SIZE, lower(node.operand), sizes=(), hint="count")


@_lowers(ex.Block)
def _block(lower: Scope, node: ex.Block) -> Operation:
    value = whole = lower(node.operand)
    axes = [
        axis for axis in zip(node.cuts, node.operand.shape, strict=True) if axis[1] is not ex.ONE
    ]
    for axis, (cut, size) in enumerate(axes, -len(axes)):
        if cut:
            value = arrays.taken(value, lower.context.indices[cut, size], axis, (whole, node.label))
    return value


def _is_diagonal(term: Expr) -> bool:
    chain = ex.split(term).chain
    return len(chain) == 1 and isinstance(chain[0], ex.Eye | op.DiagonalMatrix)


def _plus_diagonal(lower: Scope, total: Operation, term: Expr) -> Operation:
    parts = ex.split(term)
    value = lower(parts.scale if isinstance(parts.chain[0], ex.Eye) else op.DiagonalOf(term))
    diagonal = arrays.widened(arrays.as_array(value), 1)
    return arrays.apply(Primitive.PLUS_DIAG, total, diagonal, hint="shifted")


def _plus(lower: Scope, total: Operation, term: Expr, is_constant: bool) -> Operation:
    is_minus = is_negative(term)
    other = lower(-term if is_minus else term)
    hint: ops.Hint = "constant" if is_constant else "difference" if is_minus else "total"
    if isinstance(total, ops.Variable) and isinstance(other, ops.Variable):
        hint = total, "minus" if is_minus else "plus", other
    value = entrywise("subtract" if is_minus else "add", total, other, hint=hint)
    return lower.additions.setdefault((total, is_minus, other), value)  # as a row or as a column


@_lowers(ex.Add)
def _add(lower: Scope, node: ex.Add) -> Operation:
    """A diagonal term is added to the diagonal alone, and a constant one as a scalar."""
    if node.is_square and not node.is_scalar and (pivot := factorisations.schur_pivot(node)):
        return factorisations.schur_complement(lower, pivot, node.rows)
    full = [term for term in node.args if not _is_diagonal(term)] or list(node.args)
    flat = {term for term in full if ex.split(term).chain == (ex.ones_like(node.shape),)}
    start = node.args.index(full[0])
    terms = [full[0], *node.args[:start], *node.args[start + 1 :]]
    terms = [ex.split(term).scale if term in flat and flat != {*full} else term for term in terms]
    total = lower(terms[0])
    for term in terms[1:]:
        if _is_diagonal(term) and not _is_diagonal(full[0]) and total.rank == 2:
            total = _plus_diagonal(lower, total, term)
        else:
            total = _plus(lower, total, term, node.is_scalar and lower.home(term) is not lower)
    return total


def _times(left: Operation, right: Operation) -> Operation:
    hint = "constant" if right.is_number else ("scaled", right)
    return entrywise("multiply", left, right, hint=hint)


def _multiplied(lower: Scope, number: int, factors: Sequence[Expr]) -> Operation | None:
    flat = [f for each in factors for f in (each.args if isinstance(each, ex.Hadamard) else [each])]
    values = [*map(lower, [ex.number(number)] * (number != 1) + flat)]
    return functools.reduce(_times, values) if values else None


def _without_gate(node: Expr) -> tuple[Expr, Expr] | None:
    """A step among the factors, and the product of the others."""
    for k, factor in enumerate(node.args):
        before, after = node.args[:k], node.args[k + 1 :]
        if special.is_gate(factor):
            rest = before + after
            return factor, node.rebuild(rest) if rest[1:] else rest[0]
        if isinstance(factor, ex.Mul | ex.Hadamard) and (inside := _without_gate(factor)):
            return inside[0], node.rebuild([*before, inside[1], *after])
    return None


@_lowers(ex.Mul, ex.Hadamard)
def _product(lower: Scope, node: Expr) -> Operation:
    if (split := _without_gate(node)) is not None:
        return arrays.gated(*map(lower, split))
    parts = quotient(node)
    top, bottom = parts.coefficient.as_integer_ratio()
    if bottom in (2, 4, 8) and parts.top and abs(top) < 64:  # exact in binary, and one pass fewer
        groups = [[f for f in parts.top if f.is_scalar == wanted] for wanted in (True, False)]
        above = filter(None, [_multiplied(lower, 1, group) for group in groups])
        value, bottom = functools.reduce(_times, above, arrays.number(top / bottom)), 1
    elif top == -1 and (rest := _multiplied(lower, 1, parts.top)):
        value = entrywise("negate", rest, hint=("minus", rest))
    else:
        value = _multiplied(lower, top, parts.top) or arrays.number(1)
    below = _multiplied(lower, bottom, parts.bottom)
    return entrywise("divide", value, below, hint="ratio") if below else value


@_lowers(ex.MatMul)
def _chain(lower: Scope, node: ex.MatMul) -> Operation:
    """A product that is symmetric is made exactly so."""
    chain = chains.factors(lower, node.args)
    value = chains.Planner(lower).product(chain)
    is_gram = isinstance(value, ops.Apply) and value.primitive is Primitive.GRAM
    is_inexact = value.rank == 2 and ex.outer_split(chain) is None and not is_gram
    if is_inexact and chain == chains.flipped(chain):
        return arrays.apply(Primitive.SYMMETRIZED, value, hint="sandwich")
    return value


def _matrix_power(lower: Scope, node: Expr, count: int) -> Operation:
    if 1 < count <= _HIGHEST_WRITTEN_OUT:
        return chains.Planner(lower).product(chains.factors(lower, [node]))
    matrix = lower(node.operand if count >= 0 else ex.Inverse(node.operand))
    return arrays.apply(Primitive.MATRIX_POWER, matrix, arrays.number(abs(count)), hint="power")


@_lowers(ex.Pow, ex.HadamardPower)
def _power(lower: Scope, node: Expr) -> Operation:
    base, exponent = node.args
    if isinstance(node, ex.Pow) and not node.is_scalar and isinstance(exponent, ex.Num):
        return _matrix_power(lower, node, int(exponent.value))
    if isinstance(base, op.Norm) and exponent is ex.TWO:
        base = base.operand
        if base.is_row or base.is_column:
            return arrays.product(lower(base), lower(base))
        if not base.is_scalar:
            return ops.Dot((lower(base), lower(base)), (), "squared_norm")
    if exponent is ex.HALF:
        return arrays.call(Routine("array", "sqrt"), lower(base), hint="root")
    if exponent is ex.MINUS_ONE:
        return entrywise("divide", arrays.number(1), lower(base), hint="reciprocal")
    value = lower(base) if ex.is_whole(exponent) else arrays.as_array(lower(base))
    return entrywise("power", value, lower(exponent), hint="power")
