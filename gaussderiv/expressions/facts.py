"""What follows from the declarations. Every answer of True is sound; False means "not known"."""

from __future__ import annotations

from gaussderiv.expressions.calculus import At, Direction, Stack, Sum
from gaussderiv.expressions.core import (
    HALF,
    Add,
    Expr,
    Hadamard,
    HadamardPower,
    Inverse,
    MatMul,
    Mul,
    Num,
    Pow,
    ShapeError,
    Transpose,
    require_square,
)
from gaussderiv.expressions.operator import FUNCTIONS, Operator
from gaussderiv.expressions.sizes import Part, Size, TriangleSize
from gaussderiv.expressions.symbols import (
    POSITIVE_STRUCTURES,
    SYMMETRIC_STRUCTURES,
    Block,
    Entry,
    Index,
    Named,
    Pi,
    Slice,
    structure_of,
)
from gaussderiv.expressions.terms import is_whole
from gaussderiv.expressions.traversal import per_node


def _is_fraction(expr: Expr) -> bool:
    if isinstance(expr, Named | Mul):
        return all(map(_is_fraction, expr.args))
    return structure_of(expr) == "fraction" and expr.is_scalar


@per_node
def is_positive(expr: Expr) -> bool:
    """Whether every entry is above 0, wherever the formula is defined."""
    match expr:
        case Num(value):
            return value > 0
        case Size() | Part() | TriangleSize() | Pi():
            return True
        case Operator():
            return expr.has("positive")
        case Add((Num(1), Mul((Num(-1), *factors)))) if all(map(_is_fraction, factors)):
            return True
        case Add(terms):
            return any(map(is_positive, terms)) and all(map(is_nonnegative, terms))
        case Mul(factors) | MatMul(factors) | Hadamard(factors):
            return all(map(is_positive, factors))
        case Pow() if not expr.is_scalar:
            return False
        case Pow() | HadamardPower() | Named() | Transpose() | Sum() | Entry():
            return is_positive(expr.operand)
        case Stack() | Slice() | At():
            return is_positive(expr.operand)
    structure = structure_of(expr)
    return structure in POSITIVE_STRUCTURES or (expr.is_scalar and structure in ("spd", "lower"))


@per_node
def is_nonnegative(expr: Expr) -> bool:
    match expr:
        case Operator() if expr.has("nonnegative"):
            return True
        case Pow(base, exponent) | HadamardPower(base, exponent) if expr.is_scalar or isinstance(
            expr, HadamardPower
        ):
            is_even = is_whole(exponent) and exponent.data[0] % 2 == 0
            return is_even or is_nonnegative(base)
        case Add((Num(1), Mul((Num(-1), share)))) if structure_of(share) in ("binary", "fraction"):
            return True
        case Add(parts) | Mul(parts):
            return all(map(is_nonnegative, parts))
        case MatMul() if expr.is_scalar and is_semidefinite(expr):
            return True
        case Named(definition):
            return is_nonnegative(definition)
        case Sum(term):
            return is_nonnegative(term)
    return is_positive(expr) or structure_of(expr) in ("count", "binary")


def is_integer(expr: Expr) -> bool:
    """Whether it is built of whole numbers, sizes and indices."""
    if isinstance(expr, Add | Mul | Named):
        return all(map(is_integer, expr.args))
    return is_whole(expr) or isinstance(expr, Size | Part | Index)


def has_power(matrix: Expr, exponent: Expr) -> bool:
    return is_integer(exponent) or is_semidefinite(matrix)


def principal_power(matrix: Expr, exponent: Expr) -> Expr:
    require_square(matrix, "a power")
    if not has_power(matrix, exponent):
        raise ShapeError(
            "the power of a matrix must be a whole number; declare the exponent as a size or the "
            "matrix as spd, or write powm(A, p) for the principal power"
        )
    return FUNCTIONS["sqrtm"](matrix) if exponent is HALF else FUNCTIONS["powm"](matrix, exponent)


def _are_transposes(left: Expr, right: Expr) -> bool:
    if left is right:
        return is_semidefinite(left) or structure_of(left) in SYMMETRIC_STRUCTURES
    if isinstance(left, Block) and isinstance(right, Block):
        return left.mirror is right and is_semidefinite(left.operand)
    return Transpose(left) is right or Transpose(right) is left


def _is_congruence(chain: tuple[Expr, ...], definite: bool) -> bool:
    """Whether the chain is B M Bᵀ with M (semi)definite, and B invertible where that matters."""
    half = len(chain) // 2
    mirrored = all(_are_transposes(chain[k], chain[-1 - k]) for k in range(half))
    if not mirrored or (definite and not all(map(is_invertible, chain[:half]))):
        return False
    return len(chain) % 2 == 0 or (is_definite if definite else is_semidefinite)(chain[half])


@per_node
def is_definite(expr: Expr) -> bool:
    """Symmetric and positive definite."""
    if expr.is_scalar:
        return is_positive(expr)
    match expr:
        case Operator():
            return expr.has("definite")
        case Add(terms):
            return any(map(is_definite, terms)) and all(map(is_semidefinite, terms))
        case Mul():
            return all(map(is_definite, expr.args))
        case MatMul(chain):
            return _is_congruence(chain, definite=True)
        case Inverse(matrix):
            return is_semidefinite(matrix)  # and invertible, or the formula is undefined
        case Named() | Transpose() | Pow() | Sum() | At():
            return is_definite(expr.operand)
        case Block(whole):
            return expr.cuts[0] == expr.cuts[1] and is_definite(whole)
    return structure_of(expr) == "spd"


@per_node
def is_semidefinite(expr: Expr) -> bool:
    match expr:
        case MatMul(chain):
            return _is_congruence(chain, definite=False)
        case Add(parts) | Mul(parts) if expr.is_square and not expr.is_scalar:
            return all(map(is_semidefinite, parts))
        case Named() | Sum():
            return is_semidefinite(expr.operand)
        case Operator() if expr.has("semidefinite"):
            return True
    return is_nonnegative(expr) if expr.is_scalar else is_definite(expr)


def is_plainly_symmetric(expr: Expr) -> bool:
    """By its form alone, with no algebra."""
    match expr:
        case _ if expr.is_scalar or is_semidefinite(expr):
            return True
        case Add(terms):
            return all(
                is_plainly_symmetric(term) or terms.count(term) == terms.count(_flipped(term))
                for term in terms
            )
        case MatMul(chain):
            half = len(chain) // 2
            mirrored = all(_are_transposes(chain[k], chain[-1 - k]) for k in range(half))
            return mirrored and all(map(is_plainly_symmetric, chain[half : len(chain) - half]))
        case Mul() | Hadamard():
            return all(map(is_plainly_symmetric, expr.args))
        case _ if expr.is_entrywise or isinstance(expr, Named | Transpose | Inverse | Pow | Sum):
            return is_plainly_symmetric(expr.operand)
    return structure_of(expr) in SYMMETRIC_STRUCTURES or triangle(expr) == "diagonal"


def _flipped(expr: Expr) -> Expr:
    if isinstance(expr, Mul | MatMul) and not expr.is_scalar:
        parts = expr.args if isinstance(expr, Mul) else expr.args[::-1]
        return expr.rebuild([part if part.is_scalar else _flipped(part) for part in parts])
    return expr.operand if isinstance(expr, Transpose) else Transpose(expr)


@per_node
def is_invertible(expr: Expr) -> bool:
    match expr:
        case Num(value):
            return value != 0
        case Inverse():
            return True
        case Operator() if expr.has("invertible"):
            return True
        case Pow(_, Num(exponent)) if exponent < 0:
            return True
        case Mul(parts) | MatMul(parts) if all(map(is_invertible, parts)):
            return True
        case Named() | Transpose() | Pow() if is_invertible(expr.operand):
            return True
    return is_definite(expr) or structure_of(expr) in ("lower", "orthogonal")


@per_node
def triangle(expr: Expr) -> str | None:
    """ "diagonal", "lower" or "upper", where the other entries are known to be 0."""
    if expr.is_scalar:
        return "diagonal"
    if not expr.is_square:
        return None
    match expr:
        case Operator():
            return "diagonal" if expr.has("diagonal") else "lower" if expr.has("lower") else None
        case Transpose(matrix):
            inner = triangle(matrix)
            return {"lower": "upper", "upper": "lower"}.get(inner or "", inner)
        case Direction(Named()):
            return None
        case Inverse() | Pow() | Named() | Direction():
            return triangle(expr.operand)
        case Add(parts) | Mul(parts) | MatMul(parts):
            kinds = set(map(triangle, parts)) - {"diagonal"}
            return kinds.pop() if len(kinds) == 1 else None if kinds else "diagonal"
    structure = structure_of(expr)
    return structure if structure in ("diagonal", "lower") else None
