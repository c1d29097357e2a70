"""Keys: one spelling for tidy formulas that are equal by order, sign or the trace's symmetries.

A key is a number times a rest that has no number in front. Keys are compared, never shown.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.transposes import pushed
from gaussderiv.expressions import Expr, Tidying
from gaussderiv.expressions.terms import is_whole, is_zero, spread


def _scaled(coefficient: Fraction, rest: Expr) -> Expr:
    if rest is ex.ONE:
        return ex.number(coefficient)
    return rest if coefficient == 1 else ex.Mul(ex.number(coefficient), rest)


def _digest(expr: Expr) -> int:
    return expr.digest


def _monic_all(algebra: Tidying, factors: Iterable[Expr]) -> tuple[Fraction, list[Expr]]:
    product, rests = ex.ONE.value, []
    for factor in factors:
        coefficient, rest = algebra.monic(factor)
        if coefficient != 1:
            product *= coefficient
        if rest is not ex.ONE:
            rests.append(rest)
    return product, rests


def _closed_chain(algebra: Tidying, chain: Sequence[Expr], rotate: bool) -> tuple[Fraction, Expr]:
    """The first among the spellings of a scalar chain, or of a chain inside a trace."""
    spellings = []
    for factors in (chain, [algebra.transposed(factor) for factor in reversed(chain)]):
        coefficient, rests = _monic_all(algebra, spread(factors))
        for start in range(len(rests) if rotate else 1):
            spellings.append((coefficient, rests[start:] + rests[:start]))
    coefficient, best = min(spellings, key=lambda spelling: list(map(_digest, spelling[1])))
    return coefficient, ex.MatMul(*best)


def key(algebra: Tidying, expr: Expr) -> Expr:
    match expr:
        case ex.Mul(factors) | ex.Hadamard(factors):
            coefficient, rests = _monic_all(algebra, factors)
            rests.sort(key=_digest)
            return _scaled(coefficient, type(expr)(*rests) if rests[1:] else [*rests, ex.ONE][0])
        case ex.MatMul(chain) if expr.is_scalar:
            return _scaled(*_closed_chain(algebra, chain, rotate=False))
        case ex.MatMul(chain):
            coefficient, rests = _monic_all(algebra, chain)
            if any(isinstance(f, op.MatrixFunction) for f in chain) and op.commute(algebra, *chain):
                rests.sort(key=_digest)
            return _scaled(coefficient, ex.MatMul(*rests))
        case ex.Add(terms):
            pairs = sorted(map(algebra.monic, terms), key=lambda pair: pair[1].digest)
            lead = pairs[0][0] or ex.ONE.value
            return _scaled(lead, ex.Add(*[_scaled(c / lead, rest) for c, rest in pairs]))
        case ex.Transpose(operand) if (inside := pushed(algebra, operand)) is not None:
            return algebra.key(inside)
        case ex.Transpose(op.Sylvester() as solution):
            a, b, c = map(algebra.transposed, solution.args)
            return algebra.key(op.Sylvester(b, a, c))
        case ex.Inverse(operand):
            coefficient, rest = algebra.monic(operand)
            return _scaled(1 / (coefficient or ex.ONE.value), ex.Inverse(rest))
        case ex.Pow(base, power) | ex.HadamardPower(base, power) if (
            is_whole(power) and abs(power.data[0]) < 32 and not is_zero(base)
        ):
            coefficient, rest = algebra.monic(base)
            return _scaled(coefficient ** int(power.data[0]), type(expr)(rest, power))
        case op.Trace(operand):
            coefficient, rest = _closed_chain(algebra, ex.chain_of(operand), rotate=True)
            return _scaled(coefficient, op.Trace(rest))
        case ex.Operator(operand, transposes="vanish") if not expr.linear_in:
            spellings = algebra.key(operand), algebra.key(algebra.transposed(operand))
            return type(expr)(min(spellings, key=_digest))
        case op.Norm(operand):
            coefficient, rest = algebra.monic(operand)
            return _scaled(abs(coefficient), op.Norm(rest))
        case ex.Entry(ex.Named(ex.Stack()) as whole, i, j) if i.digest > j.digest:
            return (
                ex.Entry(whole, j, i)
                if algebra.structured and algebra.is_symmetric(whole)
                else expr
            )
        case ex.OverIndex(term, index, count):
            standard = ex.Index(f"#{term.depth}")
            coefficient, rest = algebra.monic(ex.substitute(term, {index: standard}))
            return _scaled(coefficient, type(expr)(rest, standard, count))
        case ex.Operator() if expr.operands:
            coefficient, children = ex.ONE.value, [*map(algebra.key, expr.operands)]
            for place in expr.linear_in:
                scale, children[place] = algebra.monic(expr.args[place])
                coefficient *= scale
            sizes = expr.args[len(children) :]
            return _scaled(coefficient, type(expr)(*expr.data, *children, *sizes))
        case ex.Pow() | ex.HadamardPower() | ex.BlockMatrix() | ex.At():
            return type(expr)(*expr.data, *map(algebra.key, expr.args))
    return expr
