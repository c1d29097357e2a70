"""Logarithms and quotients of values that leave the range of float64: exponentials, determinants.

Such a value is taken apart into mantissa · exp(exponent). Products add exponents, and a sum takes
its largest one out, so only the whole quotient is ever exponentiated.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr, per_node
from gaussderiv.numeric.brackets import added, bracketed, rebuilt
from gaussderiv.numeric.special import BRACKET, PICKS, DetSign, Largest, LogSum, Special, is_fixed
from gaussderiv.operators import language as fn

ORDINARY, VANISHING, UNBOUNDED = range(3)
_LINEAR = ex.MatMul | op.Total | op.DiagonalMatrix


class Scaled(NamedTuple):
    mantissa: Expr
    exponent: Expr  # a scalar, or one for each entry


@per_node
def reach(node: Expr) -> int:
    """Whether the value can underflow, or overflow too, while its inputs are ordinary."""
    match node:
        case op.Exp(_) | Special("expm1", _) | op.Det():
            return UNBOUNDED if node.free else ORDINARY
        case op.Sigmoid(_) | op.NormalCdf(_) | op.Softmax() | op.SoftmaxAlong():
            return VANISHING
        case ex.Add(terms):
            return UNBOUNDED if UNBOUNDED in map(reach, terms) else min(map(reach, terms))
        case op.Abs(_) | ex.Sum():
            return reach(node.operand)
        case ex.Named(inner) if node.name == BRACKET:
            return reach(inner)
    base, exponent = al.as_power(node)
    if base is not node:
        return reach(base) and (reach(base) if ex.is_positive(exponent) else UNBOUNDED)
    is_linear = isinstance(node, ex.Mul | ex.Hadamard | PICKS | _LINEAR)
    return max(map(reach, node.args)) if is_linear else ORDINARY


@per_node
def _is_of_matrix(node: Expr) -> bool:
    """Whether it comes from a matrix's exponentials, whose rows may each need their own scale."""
    if isinstance(node, op.Entrywise | op.SoftmaxAlong) and not isinstance(node, op.Abs):
        return bool(reach(node)) and ex.ONE not in node.shape
    return bool(reach(node)) and any(map(_is_of_matrix, node.args))


def _can_return_to_range(node: Expr) -> bool:
    if isinstance(node, ex.MatMul):
        return any(reach(a) + reach(b) > UNBOUNDED for a, b in itertools.pairwise(node.args))
    if isinstance(node, ex.Mul | ex.Hadamard):
        return sum(map(reach, node.args)) > reach(node) == UNBOUNDED
    return reach(node) == UNBOUNDED and not ex.is_whole(al.as_power(node)[1])


def _times(left: Expr, right: Expr) -> Expr:
    is_scaling = left.is_scalar or right.is_scalar
    return STRUCTURED.mul(left, right) if is_scaling else STRUCTURED.hadamard(left, right)


def _is_constant(weight: Expr) -> bool:
    return all(isinstance(leaf, ex.Size) for leaf in weight.free)


def _value(part: Scaled) -> Expr:
    weight, chain = _weight(part), ex.split(part.mantissa).chain
    if _is_constant(weight) or ex.is_zero(part.exponent):
        return _times(part.mantissa, STRUCTURED.tidy(fn.exp(part.exponent)))
    value = Special("times_exp", weight, part.exponent)
    return STRUCTURED.mul(value, *chain) if part.exponent.is_scalar else value


def _height(part: Scaled, weight: Expr) -> Expr:
    """The exponent with the weight's own, so that a term of weight 0 is never the largest."""
    return added(part.exponent, ex.ZERO if _is_constant(weight) else Special("log_abs", weight))


def _lowered(part: Scaled, by: Expr) -> Expr:
    """The value over exp(by)."""
    return _times(part.mantissa, Special("capped_exp", added(part.exponent, -by)))


def _weight(part: Scaled) -> Expr:
    return ex.split(part.mantissa).scale if part.exponent.is_scalar else part.mantissa


def _of_terms(parts: Sequence[Scaled]) -> Scaled:
    if len({part.exponent for part in parts}) == 1:
        return Scaled(added(*[part.mantissa for part in parts]), parts[0].exponent)
    heights = dict.fromkeys(_height(part, _weight(part)) for part in parts)
    top = functools.reduce(lambda a, b: Special("maximum", a, b), heights)
    return Scaled(added(*[_lowered(part, top) for part in parts]), bracketed(top))


def _of_members(total: ex.Sum) -> Scaled:
    part = _scaled(total.operand)
    weights = filter(ex.is_positive, ex.split(part.mantissa).scalars)
    top = _log_total(total, _height(part, ex.mul(*weights)))
    return Scaled(rebuilt(total, [_lowered(part, top), *total.args[1:]]), top)


def _log_total(total: ex.Sum, logarithm: Expr) -> Expr:
    return ex.Named("log_total", LogSum(logarithm, total.index, total.count))


def _evened(part: Scaled, is_added_up: bool = False) -> Scaled:
    """With one exponent for all entries."""
    top = _height(part, part.mantissa) if is_added_up else part.exponent
    while not top.is_scalar:
        top = Largest(top)
    return part if part.exponent.is_scalar else Scaled(_lowered(part, top), top)


def _spread(exponent: Expr, like: Expr) -> Expr:
    """A column or a row of exponents, repeated to fill a matrix."""
    if exponent.is_column:
        return STRUCTURED.mul(exponent, ex.ones_like((ex.ONE, like.cols)))
    return STRUCTURED.mul(fn.ones(like.rows), exponent) if exponent.is_row else exponent


def _by_rows(part: Scaled) -> Scaled:
    """With a column of exponents, one for each row."""
    if part.exponent.cols is ex.ONE:
        return part
    top = Largest(part.exponent)
    return Scaled(_lowered(part, _spread(top, part.mantissa)), top)


def _of_chain(node: ex.MatMul) -> Scaled:
    """A matrix product, with its rows scaled separately."""
    start = ex.outer_split(node.args)
    first = ex.mul(*node.args[: start or 1])
    right = _scaled(ex.mul(*node.args[start or 1 :]))
    if start:
        left = _scaled(first)
    elif isinstance(first, op.DiagonalMatrix):
        diagonal = _scaled(first.operand)
        left = Scaled(rebuilt(first, [diagonal.mantissa]), diagonal.exponent)
    elif (left := _scaled(first)).exponent.is_scalar:
        right = _evened(right)
    else:
        mantissa, exponent = _by_rows(right)
        passed = _spread(STRUCTURED.transposed(exponent), first)
        left = _by_rows(Scaled(left.mantissa, added(left.exponent, passed)))
        right = Scaled(mantissa, ex.ZERO)
    return _of_product(node, [Scaled(m, _spread(exponent, node)) for m, exponent in (left, right)])


def _of_product(node: Expr, parts: Sequence[Scaled]) -> Scaled:
    mantissas, exponents = zip(*parts, strict=True)
    return Scaled(rebuilt(node, mantissas), STRUCTURED.add(*map(bracketed, exponents)))


def _of_function(node: Expr) -> Scaled | None:
    ones = ex.ones_like(node.shape)
    match node:
        case op.Exp(u):
            return Scaled(ones, bracketed(in_range(u)))
        case op.Sigmoid(u):
            return Scaled(ones, Special("log_sigmoid", in_range(u)))
        case op.Softmax(u):
            return Scaled(ones, ex.ZERO if u.is_scalar else Special("log_softmax", in_range(u)))
        case op.SoftmaxAlong() if ex.ONE not in node.shape:
            rows = in_range(node.operand if node.axis else STRUCTURED.transposed(node.operand))
            logarithm = Special("log_softmax", rows)
            return Scaled(ones, logarithm if node.axis else logarithm.T)
        case op.SoftmaxAlong():
            return Scaled(rebuilt(node, [in_range(node.operand)]), ex.ZERO)
        case op.NormalCdf(u):
            return Scaled(ones, Special("log_ndtr", in_range(u)))
        case op.Det(matrix):
            sign = ones if ex.is_positive(node) else DetSign(in_range(matrix))
            return Scaled(sign, op.LogDet(in_range(matrix)))
        case Special("expm1", u):
            top = Special("maximum", in_range(u), ex.ZERO)
            rest = Special("expm1", added(in_range(u), -top))
            return Scaled(added(rest, -Special("expm1", -top)), top)
    return None


@per_node
def _scaled(node: Expr) -> Scaled:
    if not reach(node):
        return Scaled(in_range(node), ex.ZERO)
    if known := _of_function(node):
        return known
    if isinstance(node, ex.Sum):
        return _of_members(node)
    if isinstance(node, ex.MatMul) and node.is_scalar:
        pair = STRUCTURED.transposed(node.operand), ex.mul(*node.args[1:])
        return _scaled(op.Total(ex.Hadamard(*pair)))
    if isinstance(node, ex.MatMul) and _is_of_matrix(node):
        return _of_chain(node)
    if isinstance(node, ex.Add):
        return _of_terms([_scaled(term) for term in node.args])
    if isinstance(node, ex.Mul | ex.Hadamard):
        return _of_product(node, [_scaled(factor) for factor in node.args])
    if isinstance(node, _LINEAR):
        is_added_up = isinstance(node, op.Total)
        return _of_product(node, [_evened(_scaled(child), is_added_up) for child in node.args])
    (mantissa, exponent), others = _scaled(node.operand), [*map(in_range, node.args[1:])]
    if isinstance(node, ex.Pow | ex.HadamardPower):
        exponent = STRUCTURED.mul(others[0], exponent)
    elif isinstance(node, PICKS) and not exponent.is_scalar:
        exponent = rebuilt(node, [exponent, *others])
    is_bracket = isinstance(node, ex.Named)
    return Scaled(mantissa if is_bracket else rebuilt(node, [mantissa, *others]), exponent)


def _beside_one(node: Expr) -> Expr | None:
    """u, for a sum 1 + u in which nothing else can cancel the 1."""
    one = ex.ones_like(node.shape)
    rest = [term for term in ex.terms_of(node) if term is not one]
    if isinstance(node, ex.Add) and one in node.args:
        return added(*rest) if len(rest) == 1 or all(map(ex.is_nonnegative, rest)) else None
    return None


@per_node
def _plain_logarithm(node: Expr) -> Expr:
    base, exponent = al.as_power(node)
    if isinstance(node, ex.Named) and not is_fixed(node):
        inside = _plain_logarithm(node.operand)
        return fn.log(node) if inside is fn.log(node.operand) else inside
    if base is not node and base.free and ex.is_nonnegative(node):
        return STRUCTURED.mul(exponent, _plain_logarithm(STRUCTURED.tidy(fn.abs(base))))
    if node.free and (rest := _beside_one(node)) is not None:
        return Special("log1p", rest)
    return STRUCTURED.tidy(fn.log(node))


def _logarithm(node: Expr) -> Expr:
    if isinstance(negated := -node, Special) and negated.name == "expm1":
        return Special("log1p", -fn.exp(in_range(negated.operand)))  # keeps a small exponential
    if reach(node) and ex.is_positive(node):
        match node:
            case ex.Add(terms) if all(map(ex.is_positive, terms)):
                logarithms = map(_logarithm, terms)
                return functools.reduce(lambda a, b: Special("logaddexp", a, b), logarithms)
            case op.Total(op.Exp(u)) if u.is_column:
                return op.LogSumExp(in_range(u))
            case ex.Sum(term) if term.is_scalar:
                return _log_total(node, _height(_scaled(term), _scaled(term).mantissa))
    if _beside_one(node) is not None:
        return _plain_logarithm(in_range(node))
    mantissa, exponent = _scaled(node)
    return added(_plain_logarithm(mantissa), exponent)


@per_node
def in_range(node: Expr) -> Expr:
    """An equal formula whose parts neither overflow nor underflow before the whole does."""
    match node:
        case _ if is_fixed(node):
            return node
        case op.Log(operand):
            return _logarithm(operand)
        case op.Sign(operand):
            return rebuilt(node, [_scaled(operand).mantissa])
    if _can_return_to_range(node):
        return _value(_scaled(node))
    return rebuilt(node, map(in_range, node.args))
