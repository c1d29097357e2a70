"""Builds operations on lowered values, with their batch and member axes lined up."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from gaussderiv.expressions import ONE, Expr
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.operations import Hint, Operation, Primitive, Routine

SUM = Routine("array", "sum")


def sizes_of(expr: Expr) -> tuple[Expr, ...]:
    return tuple(size for size in expr.shape if size is not ONE)


def number(value: Fraction | float | None) -> Operation:
    return ops.Number((), value=value)


def deepened(value: Operation, depth: int) -> Operation:
    if value.is_number or value.depth >= depth:
        return value
    return ops.Each((value,), value.sizes, count=depth - value.depth)


def aligned(*operands: Operation) -> tuple[Operation, ...]:
    """All with the same member axes."""
    depth = max(operand.depth for operand in operands)
    return tuple(deepened(operand, depth) for operand in operands)


def apply(
    primitive: Primitive, *operands: Operation, sizes: Sequence[Expr] | None = None, hint: Hint = ""
) -> Operation:
    """By default, the result has the sizes of the first operand."""
    sizes = operands[0].sizes if sizes is None else tuple(sizes)
    return ops.Apply(aligned(*operands), sizes, hint or primitive.name.lower(), primitive=primitive)


def transposed(value: Operation) -> Operation:
    if isinstance(value, ops.Transposed):
        return value.operands[0]
    if isinstance(value, ops.Tiled):
        return ops.Tiled(tuple(map(transposed, value.operands)), value.sizes[::-1], value.hint)
    return value if value.rank < 2 else ops.Transposed((value,), value.sizes[::-1], (value, "T"))


def as_array(value: Operation) -> Operation:
    return apply(Primitive.FLOAT, value, hint="constant") if value.is_number else value


def widened(value: Operation, rank: int) -> Operation:
    """A scalar, with axes of length 1 so that it scales a vector or a matrix."""
    if value.is_number or value.rank >= rank:
        return value
    return ops.Index((value,), (ONE,) * rank, picks=("new",) if rank == 1 else ("new", "new"))


def as_matrix(value: Operation, is_row: bool = False) -> Operation:
    if value.rank != 1:
        return widened(as_array(value), 2)
    if is_row:
        return ops.Index((value,), (ONE, *value.sizes), picks=("new", "all"))
    return ops.Index((value,), (*value.sizes, ONE), picks=("all", "new"))


def squeezed(value: Operation) -> Operation:
    """Without the axes of length 1, which a formula does not have."""
    picks = tuple[ops.Pick, ...]("first" if size is ONE else "all" for size in value.sizes)
    sizes = tuple(size for size in value.sizes if size is not ONE)
    return value if sizes == value.sizes else ops.Index((value,), sizes, picks=picks)


def broadcast(*operands: Operation) -> tuple[tuple[Operation, ...], tuple[Expr, ...]]:
    """The operands of an entrywise operation, and the sizes of its result."""
    rank = max(operand.rank for operand in operands)
    operands = aligned(*[widened(operand, rank) for operand in operands])
    axes = zip(*[operand.sizes for operand in operands if operand.rank], strict=True)
    return operands, tuple(next((s for s in sizes if s is not ONE), ONE) for sizes in axes)


def entrywise(operator: ops.Operator, *operands: Operation, hint: Hint = "") -> Operation:
    """A repeated column or row is broadcast, and the result repeated only if it must be."""
    thin = [o.operands[0] if isinstance(o, ops.Tiled) else o for o in operands]
    value = ops.Arithmetic(*broadcast(*thin), hint, operator=operator)
    for operand in operands:
        if isinstance(operand, ops.Tiled) and operand.sizes != value.sizes:
            return ops.Tiled((value, operand.operands[1]), operand.sizes, hint)
    return value


def call(routine: Routine, *operands: Operation, hint: Hint = "") -> Operation:
    if operands[1:] and all(operand.is_number for operand in operands):
        operands = tuple(map(as_array, operands))  # or whole numbers could give a whole number
    return ops.Call(*broadcast(*operands), hint or (routine.name, operands[0]), routine=routine)


def gated(gate: Operation, value: Operation) -> Operation:
    return ops.Apply(*broadcast(gate, value), "gated", primitive=Primitive.GATED)


def reduced(routine: Routine, value: Operation, axes: Sequence[int], hint: Hint) -> Operation:
    sizes = tuple(size for k, size in enumerate(value.sizes, -value.rank) if k not in axes)
    return ops.Reduce((value,), sizes, hint, routine=routine, axes=tuple(axes)) if axes else value


def taken(value: Operation, indices: Operation, axis: int, hint: Hint) -> Operation:
    sizes = list(value.sizes)
    sizes[axis] = indices.sizes[0]
    return ops.Take((value, indices), tuple(s for s in sizes if s is not ONE), hint, axis=axis)


def selected(name: str, *sizes: Operation, rows: Expr) -> Operation:
    """The column of the 1 in each row of a commutation or a duplication matrix."""
    return apply(Primitive[name.upper()], *sizes, sizes=[rows], hint="sources")


def gram(matrix: Operation, hint: Hint) -> Operation:
    return apply(Primitive.GRAM, matrix, sizes=matrix.sizes[1:] * 2, hint=hint)


def _is_ones(value: Operation) -> bool:
    return isinstance(value, ops.Filled) and value.kind == "ones"


def outer(left: Operation, right: Operation) -> Operation:
    if not (left.rank and right.rank):
        return entrywise("multiply", left, right, hint="scaled")
    column, row = as_matrix(left), as_matrix(right, is_row=True)
    if _is_ones(left) or _is_ones(right):
        pair = (row, column) if _is_ones(left) else (column, row)
        return ops.Tiled(pair, left.sizes + right.sizes, "repeated")
    return entrywise("multiply", column, row, hint="outer")


def _unscaled(vector: Operation) -> tuple[Operation, ...]:
    """The vector without a factor that all members share, and then that factor."""
    if isinstance(vector, ops.Arithmetic) and vector.operator in ("multiply", "divide"):
        pair = vector.operands
        for rest, scale in [pair] if vector.operator == "divide" else [pair, pair[::-1]]:
            if isinstance(scale, ops.Each) and not scale.operands[0].depth:
                inverse = entrywise("divide", number(1), scale.operands[0], hint="reciprocal")
                return rest, inverse if vector.operator == "divide" else scale.operands[0]
    return (vector,)


def distance(primitive: Primitive, left: Operation, right: Operation) -> Operation | None:
    """If both are multiples of one difference of pairs of members, that need not be built."""
    (u, *first), (v, *second) = _unscaled(left), _unscaled(right)
    is_difference = isinstance(u, ops.Arithmetic) and u.operator == "subtract"
    if u is v and is_difference and u.depth > 1 and not any(o.is_number for o in u.operands):
        scales = first if primitive is Primitive.DISTANCE else first + second
        return apply(primitive, *u.operands, *scales, sizes=())
    return None


def product(left: Operation, right: Operation, hint: Hint = "") -> Operation:
    for value, ones, axis in ((left, right, -1), (right, left, -right.rank)):
        if _is_ones(ones) and ones.rank == 1:
            return reduced(SUM, value, [axis], "total")
    if left.rank == right.rank == 1:
        dot = ops.Dot(aligned(left, right), (), "squared_length" if left is right else "dot")
        return distance(Primitive.SQUARED_DISTANCE, left, right) or dot
    if left.rank == 1:
        left, right = transposed(right), left
    sizes, hint = (left.sizes[0], *right.sizes[1:]), hint or (left, right)
    if right.rank == right.depth == 1 and not left.depth:
        return ops.Product((right, transposed(left)), sizes, hint)
    return ops.Product(aligned(left, right), sizes, hint)
