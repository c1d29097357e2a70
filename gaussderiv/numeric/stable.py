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
    """Special(function, operand): a NumPy or SciPy function that has no name in formulas."""

    fields = 1

    def infer_shape(self) -> ex.Shape:
        return self.operand.shape


def _one_plus(expr: Expr) -> Expr | None:
    """u, for a sum 1 + u."""
    one = al.ones_like(expr.shape)
    if isinstance(expr, ex.Add) and one in expr.args:
        return ex.add(*[term for term in expr.args if term is not one])
    return None


def _logarithm(operand: Expr) -> Expr | None:
    match operand:
        case ex.Elementwise("sigmoid", u):
            return Special("special.log_expit({})", u)
        case ex.Softmax(u):
            return Special("special.log_softmax({}, axis=-1)", u)
        case ex.Total(ex.Elementwise("exp", u)) if u.is_column:
            return ex.LogSumExp(u)
        case ex.Sum(term, index, count) if al.is_positive(term) and ex.visible(
            ex.Elementwise, term
        ):
            return LogSum(stable(al.expand_logarithms(fn.log(term))), index, count)
    match _one_plus(operand):
        case ex.Elementwise("exp", u):
            return Special("np.logaddexp(0.0, {})", u)
        case Expr() as u:
            return Special("np.log1p({})", u)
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
            if second is -one and isinstance(first, ex.Elementwise) and first.name == "exp":
                return Special("np.expm1({})", first.operand)
        case ex.Mul() | ex.Hadamard():
            return al.recognise_functions(node)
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
            is_light = inner.weight <= 2 or (node.is_scalar and isinstance(node.operand, ex.Normal))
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
