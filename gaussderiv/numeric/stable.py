"""Rewrites a formula for reading into one for running: stable, and with sums that contract."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.expressions import language as fn
from gaussderiv.rules import applied, gaussians

PINNED = "?pinned"


class Special(Expr):
    """Special(code, *operands): a NumPy or SciPy function that has no name in formulas."""

    fields = 1

    def infer_shape(self) -> ex.Shape:
        return self.operand.shape


def _one_plus(expr: Expr) -> Expr | None:
    """u, for a sum 1 + u."""
    one = al.ones_like(expr.shape)
    if isinstance(expr, ex.Add) and one in expr.args:
        return ex.add(*[term for term in expr.args if term is not one])
    return None


def _is_exp(node: Expr) -> bool:
    return isinstance(node, ex.Elementwise) and node.name == "exp"


def _is_exponential(expr: Expr) -> bool:
    """Positive, and liable to overflow or underflow."""
    if isinstance(expr, ex.Add | ex.Sum):
        return all(map(_is_exponential, expr.args if isinstance(expr, ex.Add) else expr.args[:1]))
    is_scaled = expr.is_scalar and any(map(_is_exp, ex.factors_of(expr)))
    return _is_exp(expr) or (is_scaled and al.is_positive(expr))


def _shifted(node: Expr, shift: Expr) -> Expr | None:
    """node · exp(shift), with the shift inside the node's own exponentials."""
    if _is_exp(node) and node.is_scalar:
        return fn.exp(node.operand + shift)
    if isinstance(node, ex.Add):
        terms = [_shifted(term, shift) for term in node.args]
        pairs = zip(node.args, terms, strict=True)
        return ex.add(*[new or fn.exp(shift) * old for old, new in pairs]) if any(terms) else None
    if isinstance(node, ex.Mul | ex.MatMul | ex.Transpose) or type(node) is ex.Sum:
        for k, child in enumerate(node.args):
            if (new := _shifted(child, shift)) is not None:
                return node.rebuild([*node.args[:k], new, *node.args[k + 1 :]])
    return None


def _normalised(product: Expr) -> Expr:
    """Weights over their sum, as a mixture's responsibilities, are formed from logarithms."""
    for factor in ex.factors_of(product):
        base, exponent = al.as_power(factor)
        is_total = base.is_scalar and isinstance(base, ex.Add | ex.Sum) and _is_exponential(base)
        if is_total and exponent is ex.MINUS_ONE and (logarithm := _logarithm(base)):
            rest = ex.mul(*[other for other in product.args if other is not factor])
            return _shifted(rest, -ex.Named("log_total", logarithm)) or product
    return product


def _logarithm(operand: Expr) -> Expr | None:
    match operand:
        case ex.Elementwise("sigmoid", u):
            return Special("special.log_expit({0})", u)
        case ex.Softmax(u):
            return Special("special.log_softmax({0}, axis=-1)", u)
        case ex.Total(ex.Elementwise("exp", u)) if u.is_column:
            return ex.LogSumExp(u)
        case ex.Sum(term, index, count) if _is_exponential(term):
            return LogSum(stable(al.expand_logarithms(fn.log(term))), index, count)
        case ex.Add((first, *rest)) if all(map(_is_exponential, operand.args)):
            logs = [stable(fn.log(part)) for part in (first, ex.add(*rest))]
            return Special("np.logaddexp({0}, {1})", *logs)
    match _one_plus(operand):
        case ex.Elementwise("exp", u):
            return Special("np.logaddexp(0.0, {0})", u)
        case Expr() as u:
            return Special("np.log1p({0})", u)
    return None


class LogSum(ex.Sum):
    """The logarithm of the sum of the terms' exponentials."""


def _contractions(term: Expr, index: Expr, count: Expr) -> Expr:
    """A sum for each product. A difference of vectors stays whole, since its parts could cancel."""

    def opens(part: Expr) -> bool:
        return index in part.free and not (isinstance(part, ex.Add) and part.is_column)

    terms = ex.terms_of(al.expand(term, opens=opens)) if opens(term) else (term,)
    return STRUCTURED.tidy(ex.add(*[ex.Sum(t, index, count) for t in terms]))


def _stable_node(node: Expr) -> Expr:
    match node:
        case ex.Normal():
            return fn.exp(stable(applied(gaussians.log_density, fn.log(node))))
        case ex.Elementwise("log", operand) if operand.free:
            opened = STRUCTURED.tidy(al.expand_logarithms(node))
            if opened is not node:
                return stable(opened)
            return _logarithm(operand) or node
        case ex.Det(ex.MatMul(chain)) | ex.LogDet(ex.MatMul(chain)) if all(
            f.is_square for f in chain
        ):
            parts = [STRUCTURED.tidy(type(node)(factor)) for factor in chain]
            return STRUCTURED.mul(*parts) if isinstance(node, ex.Det) else STRUCTURED.add(*parts)
        case ex.Det(ex.Kron() as product) | ex.LogDet(ex.Kron() as product) if (
            product.operand.is_square
        ):
            (a, n), (b, m) = (
                (type(node)(f), g.rows) for f, g in itertools.permutations(product.args)
            )
            return a**n * b**m if isinstance(node, ex.Det) else n * a + m * b
        case ex.Pow(ex.Det(matrix), exponent) if al.is_positive(node.operand):
            return fn.exp(exponent * ex.LogDet(matrix))
        case ex.Add((first, second)):
            one = al.ones_like(node.shape)
            if (
                isinstance(rest := _one_plus(node), Expr)
                and isinstance(-rest, ex.Elementwise)
                and (-rest).name == "sigmoid"
            ):
                return fn.sigmoid(STRUCTURED.negated((-rest).operand))
            if second is -one and _is_exp(first):
                return Special("np.expm1({0})", first.operand)
        case ex.Mul() | ex.Hadamard():
            return (
                _normalised(al.recognise_functions(node))
                if isinstance(node, ex.Mul)
                else al.recognise_functions(node)
            )
        case ex.Sum(term, index, count) if type(node) is ex.Sum:
            return _contractions(term, index, count)
    return node


def stable(expr: Expr, pinned: Sequence[Expr] = ()) -> Expr:
    """An equal formula. Each pinned part becomes a definition that is left as it was written."""

    @functools.cache
    def visit(node: Expr) -> Expr:
        if isinstance(node, ex.Named):
            is_pinned = node.operand in pinned or node in pinned
            if is_pinned:
                return node
            inner = visit(STRUCTURED.tidy(node.operand))
            is_light = inner.weight <= 2 or _is_exponential(inner)
            return inner if is_light else ex.Named(node.name, inner)
        if not ex.is_open(node) or isinstance(node, ex.OfVariable | ex.Constant):
            return node
        changed = ex.with_children(node, map(visit, node.args))
        return _stable_node(STRUCTURED.tidy(changed))

    def guard(node: Expr) -> Expr | None:
        return ex.Named(PINNED, node) if node in pinned and not isinstance(node, ex.Named) else None

    guarded = ex.transform(
        expr, guard, enter=lambda node: not node.is_variable and node not in pinned
    )
    return STRUCTURED.tidy(visit(STRUCTURED.tidy(guarded)))
