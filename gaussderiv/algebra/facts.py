"""What follows from the declarations. Every answer of True is sound; False means "not known"."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.algebra.terms import is_whole
from gaussderiv.expressions import Expr, per_node


@per_node
def is_positive(expr: Expr) -> bool:
    """Whether every entry is above 0, wherever the formula is defined."""
    match expr:
        case ex.Num(value):
            return value > 0
        case ex.Size() | ex.Part() | ex.Pi() | ex.Normal() | ex.Softmax() | ex.Ones():
            return True
        case ex.Elementwise("exp" | "sigmoid", _):
            return True
        case ex.Add(terms):
            return any(map(is_positive, terms)) and all(map(is_nonnegative, terms))
        case ex.Mul(factors) | ex.MatMul(factors) | ex.Hadamard(factors):
            return all(map(is_positive, factors))
        case ex.Det(matrix) | ex.Trace(matrix) | ex.DiagonalOf(matrix):
            return is_definite(matrix) or ex.structure_of(matrix) == "lower"
        case ex.Pow() if not expr.is_scalar:
            return False
        case ex.Pow() | ex.HadamardPower() | ex.Named() | ex.Transpose() | ex.Total() | ex.Sum():
            return is_positive(expr.operand)
        case ex.Entry() | ex.Elementwise("sqrt", _):
            return is_positive(expr.operand)
    structure = ex.structure_of(expr)
    return structure == "positive" or (expr.is_scalar and structure in ("spd", "lower"))


@per_node
def is_nonnegative(expr: Expr) -> bool:
    match expr:
        case ex.Norm() | ex.Elementwise("abs" | "sqrt", _):
            return True
        case ex.Pow(base, exponent) | ex.HadamardPower(base, exponent) if (
            expr.is_scalar or isinstance(expr, ex.HadamardPower)
        ):
            is_even = is_whole(exponent) and exponent.data[0] % 2 == 0
            return is_even or is_nonnegative(base)
        case ex.Add(parts) | ex.Mul(parts):
            return all(map(is_nonnegative, parts))
        case ex.MatMul() if expr.is_scalar and is_semidefinite(expr):
            return True
        case ex.Named(definition):
            return is_nonnegative(definition)
    return is_positive(expr)


def _are_transposes(left: Expr, right: Expr) -> bool:
    if left is right:
        return is_semidefinite(left) or ex.structure_of(left) in ex.SYMMETRIC_STRUCTURES
    if isinstance(left, ex.Block) and isinstance(right, ex.Block):
        return left.mirror is right and is_semidefinite(left.operand)
    return ex.Transpose(left) is right or ex.Transpose(right) is left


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
        case ex.Eye():
            return True
        case ex.Add(terms):
            return any(map(is_definite, terms)) and all(map(is_semidefinite, terms))
        case ex.Mul() | ex.Kron():
            return all(map(is_definite, expr.args))
        case ex.MatMul(chain):
            return _is_congruence(chain, definite=True)
        case ex.Inverse(matrix):
            return is_semidefinite(matrix)  # and invertible, or the formula is undefined
        case ex.Named() | ex.Transpose() | ex.Pow() | ex.Sum():
            return is_definite(expr.operand)
        case ex.DiagonalMatrix(vector):
            return is_positive(vector)
        case ex.Block(whole):
            return expr.cuts[0] == expr.cuts[1] and is_definite(whole)
    return ex.structure_of(expr) == "spd"


@per_node
def is_semidefinite(expr: Expr) -> bool:
    match expr:
        case ex.MatMul(chain):
            return _is_congruence(chain, definite=False)
        case ex.Add(parts) | ex.Mul(parts) if expr.is_square:
            return all(map(is_semidefinite, parts))
        case ex.Named() | ex.Sum():
            return is_semidefinite(expr.operand)
        case ex.DiagonalMatrix(vector):
            return is_nonnegative(vector)
    return is_nonnegative(expr) if expr.is_scalar else is_definite(expr)


@per_node
def is_invertible(expr: Expr) -> bool:
    match expr:
        case ex.Num(value):
            return value != 0
        case ex.Inverse():
            return True
        case ex.Pow(_, ex.Num(exponent)) if exponent < 0:
            return True
        case ex.Mul(parts) | ex.MatMul(parts) if all(map(is_invertible, parts)):
            return True
        case ex.Named() | ex.Transpose() | ex.Pow() if is_invertible(expr.operand):
            return True
    return is_definite(expr) or ex.structure_of(expr) in ("lower", "orthogonal")


@per_node
def triangle(expr: Expr) -> str | None:
    """ "diagonal", "lower" or "upper", where the other entries are known to be 0."""
    if expr.is_scalar or isinstance(expr, ex.Eye | ex.DiagonalMatrix):
        return "diagonal"
    if not expr.is_square:
        return None
    match expr:
        case ex.Tril():
            return "lower"
        case ex.Transpose(matrix):
            inner = triangle(matrix)
            return {"lower": "upper", "upper": "lower"}.get(inner or "", inner)
        case ex.Inverse() | ex.Pow() | ex.Named() | ex.Direction():
            return triangle(expr.operand)
        case ex.Add(parts) | ex.Mul(parts) | ex.MatMul(parts):
            kinds = set(map(triangle, parts)) - {"diagonal"}
            return kinds.pop() if len(kinds) == 1 else None if kinds else "diagonal"
    structure = ex.structure_of(expr)
    return structure if structure in ("diagonal", "lower") else None
