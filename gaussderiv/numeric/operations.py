"""Builds code for operations on lowered values, with their batch and member axes lined up."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.numeric.code import ATOM, POWER, PRODUCT, SUM, Code


def rank_of(expr: Expr) -> int:
    """A row is stored like a column."""
    return sum(size is not ex.ONE for size in expr.shape)


def literal(text: object, precedence: int = ATOM) -> Code:
    return Code(str(text), precedence=precedence, is_number=True)


def op(template: str, *operands: Code, rank: int, precedence: int = ATOM, hint: str = "") -> Code:
    """An operation whose operands need no lining up."""
    per_member = any(operand.per_member for operand in operands)
    return Code(template, operands, precedence, rank, hint, per_member=per_member)


def view(template: str, code: Code, rank: int, *others: Code, hint: str = "") -> Code:
    return Code(
        template,
        (code, *others),
        ATOM,
        rank,
        hint or code.hint,
        per_member=code.per_member,
        is_fresh=False,
    )


def transposed(code: Code) -> Code:
    if code.rank < 2:
        return code
    return (
        code.operands[0]
        if code.template == "{0:4}.mT"
        else view("{0:4}.mT", code, 2, hint=f"{code.hint}_T")
    )


def as_array(code: Code) -> Code:
    return op("np.float64({0})", code, rank=0) if code.is_number else code


def widened(code: Code, rank: int) -> Code:
    """A scalar, with axes of length 1 so that it scales a vector or a matrix."""
    if code.is_number or code.rank >= rank:
        return code
    return view("{0:4}[..., None]" if rank == 1 else "{0:4}[..., None, None]", code, rank)


def as_matrix(code: Code, is_row: bool = False) -> Code:
    if code.rank == 1:
        return view("{0:4}[..., None, :]" if is_row else "{0:4}[..., :, None]", code, 2)
    return widened(as_array(code), 2)


def as_rank(matrix: Code, expr: Expr) -> Code:
    """Drops the axes of length 1 that the formula does not have."""
    places = ", ".join("0" if size is ex.ONE else ":" for size in expr.shape)
    return matrix if rank_of(expr) == 2 else view(f"{{0:4}}[..., {places}]", matrix, rank_of(expr))


def joint(
    template: str, *operands: Code, rank: int, precedence: int = ATOM, hint: str = ""
) -> Code:
    """An operation that broadcasts its operands' leading axes."""
    if any(operand.per_member for operand in operands):
        operands = tuple(
            o if o.per_member or o.is_number else view(f"_each({{0}}, {o.rank})", o, o.rank)
            for o in operands
        )
    code = op(template, *operands, rank=rank, precedence=precedence, hint=hint)
    code.is_number = all(operand.is_number for operand in operands)
    return code


def entrywise(sign: str, left: Code, right: Code, hint: str = "") -> Code:
    rank = max(left.rank, right.rank)
    level = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER}[sign]
    if sign == "-" and left.rank == right.rank == 1 and not (left.is_fresh and right.is_fresh):
        return joint("_minus({0}, {1})", left, right, rank=1, hint=hint)
    template = f"{{0:{level + (sign == '**')}}} {sign} {{1:{level + 1}}}"
    return joint(
        template, widened(left, rank), widened(right, rank), rank=rank, precedence=level, hint=hint
    )


def negated(code: Code) -> Code:
    return joint(
        f"-{{0:{PRODUCT}}}", code, rank=code.rank, precedence=PRODUCT, hint=f"minus_{code.hint}"
    )


def times_vector(matrix: Code, vector: Code) -> Code:
    hint = f"{matrix.hint}_{vector.hint}"
    if vector.per_member and not matrix.per_member:
        return op("_matmul({0}, {1})", vector, transposed(matrix), rank=1, hint=hint)
    return joint("_matvec({0}, {1})", matrix, vector, rank=1, hint=hint)


def product(left: Code, right: Code, is_outer: bool) -> Code:
    hint = f"{left.hint}_{right.hint}"
    if is_outer:
        return entrywise("*", as_matrix(left), as_matrix(right, is_row=True), "outer")
    if left.rank == right.rank == 1:
        return joint(
            "_dot({0}, {1})", left, right, rank=0, hint="squared_length" if left is right else "dot"
        )
    if left.rank == right.rank:
        return joint("_matmul({0}, {1})", left, right, rank=2, hint=hint)
    return times_vector(left, right) if right.rank == 1 else times_vector(transposed(right), left)


def on_columns(template: str, operator: Code, right: Code, hint: str) -> Code:
    """Applies a kernel on columns to a matrix, a vector or a vector a member."""
    if right.rank == 2:
        return op(template, operator, right, rank=2, hint=hint)
    if right.per_member and not operator.per_member:
        solved = op(template, operator, view("{0:4}.mT", right, 1), rank=1, hint=hint)
        return view("{0:4}.mT", solved, 1)
    solved = op(template, operator, as_matrix(right), rank=2, hint=hint)
    return view("{0:4}[..., 0]", solved, 1)
