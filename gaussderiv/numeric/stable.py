"""Rewrites a formula for reading into one for running.

The result is equal to the formula, and in float64 no worse than the formula as written. A first
pass works upwards: it opens the definitions that could hide a stable form, recognises those forms,
and tidies without opening a bracket. A second keeps exponentials in range. Then the definitions
that are still whole get their names back.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr, per_node
from gaussderiv.numeric.absorbing import absorbed, with_unit_rows
from gaussderiv.numeric.brackets import contracted, rebuilt
from gaussderiv.numeric.chains import flipped
from gaussderiv.numeric.exponentials import in_range, reach
from gaussderiv.numeric.gaps import with_values_apart
from gaussderiv.numeric.labels import without_picks
from gaussderiv.numeric.special import BRACKET, PICKS, PINNED, Special, is_fixed
from gaussderiv.numeric.structured import applied
from gaussderiv.operators import language as fn
from gaussderiv.rules import gaussians

_WIDEST_OPENED = 200  # so that nested definitions cannot double a formula at every level


@per_node
def _width(node: Expr) -> int:
    """The number of parts, outside definitions and the operands of functions."""
    is_closed = is_fixed(node) or isinstance(node, ex.Named | op.Entrywise | op.Softmax | op.Det)
    return 1 if is_closed else sum(map(_width, node.args))


def _hides_a_form(definition: Expr) -> bool:
    bases = [al.as_power(factor)[0] for factor in ex.factors_of(definition)]
    is_wanted = reach(definition) or any(isinstance(base, op.Norm | op.Expm) for base in bases)
    return bool(is_wanted) and _width(definition) <= _WIDEST_OPENED


def _complement(node: Expr) -> Expr | None:
    """1 − node, with no subtraction."""
    if isinstance(node, op.Sigmoid | op.NormalCdf):
        return node.rebuild([STRUCTURED.negated(node.operand)])
    if isinstance(node, PICKS) and (inner := _complement(node.operand)):
        return node.rebuild([inner, *node.args[1:]])
    return None


def _difference(first: Expr, second: Expr) -> Expr | None:
    """The sum, if the first term is ±1 and a function has it built in."""
    one = ex.ones_like(first.shape)
    if first is one:
        is_exp = isinstance(taken := -second, op.Exp)
        return -Special("expm1", taken.operand) if is_exp else _complement(taken)
    if first is -one and isinstance(second, op.Exp):
        return Special("expm1", second.operand)
    return -rest if first is -one and (rest := _complement(second)) else None


def _with_pairs(terms: Sequence[Expr]) -> list[Expr]:
    """Each exp(u) − 1 in a longer sum becomes one term."""
    found: list[Expr] = []
    for term in terms:
        is_pair = (
            found and isinstance(found[-1], op.Exp) and -term in (ex.ONE, ex.ones_like(term.shape))
        )
        found.append(ex.Add(found.pop(), term) if is_pair else term)
    return found


def _determinant(node: Expr) -> Expr:
    """From those of the factors."""
    kind, matrix = type(node), node.operand
    if isinstance(matrix, op.Expm):
        trace = op.Trace(matrix.operand)
        parts: list[Expr] = [fn.exp(trace) if kind is op.Det else trace]
    elif isinstance(matrix, ex.MatMul) and all(factor.is_square for factor in matrix.args):
        parts = [kind(factor) for factor in matrix.args]
    elif isinstance(matrix, op.Kron) and matrix.operand.is_square:
        pairs = itertools.permutations(matrix.args)
        parts = [kind(a) ** b.rows if kind is op.Det else b.rows * kind(a) for a, b in pairs]
    else:
        return node
    return STRUCTURED.tidy(ex.mul(*parts) if kind is op.Det else ex.add(*parts))


def _with_norm(node: Expr) -> Expr:
    """A root of uᵀ u, as a power of norm(u)."""
    square, exponent = al.as_power(node)
    while isinstance(square, ex.Named) and not is_fixed(square):
        square = square.operand
    if isinstance(square, ex.MatMul) and square.is_scalar and not ex.is_whole(exponent):
        chain = tuple(ex.spread(square.args))
        if len(chain) % 2 == 0 and chain == flipped(chain):
            length = op.Norm(ex.mul(*chain[len(chain) // 2 :]))
            return STRUCTURED.tidy(length ** (2 * exponent))
    return node


def _recognised(node: Expr) -> Expr:
    match node:
        case op.Det() | op.LogDet():
            return _determinant(node)
        case ex.Inverse(op.Expm() as power):
            return op.Expm(STRUCTURED.negated(power.operand))
        case ex.Add((first, second)):
            return _difference(first, second) or _difference(second, first) or node
        case op.Maximum(op.Log(inner)) if ex.is_nonnegative(inner):  # which has a value at 0
            return Special("maximum", Special("log_abs", inner), node.args[1])
        case ex.MatMul():
            return applied(with_unit_rows(node))
        case ex.Mul() | ex.Hadamard() | ex.Pow() | ex.HadamardPower():
            return absorbed(al.recognise_functions(_with_norm(node)))
    return node


def _renamed(expr: Expr, names: Mapping[Expr, str]) -> Expr:
    @functools.cache
    def visit(node: Expr) -> Expr:
        new = node if is_fixed(node) else ex.with_children(node, map(visit, node.args))
        return ex.Named(names[node], new) if node in names else new

    return visit(expr)


def stable(expr: Expr, pinned: Sequence[Expr] = ()) -> Expr:
    """An equal formula. Each pinned part becomes a definition that is left as it was written."""
    opened: dict[Expr, str] = {}

    @functools.cache
    def visit(node: Expr) -> Expr:
        if isinstance(node, ex.Named):
            return definition(node)
        if node in pinned:
            return ex.Named(PINNED, node)
        if is_fixed(node):
            return STRUCTURED.tidy(node)
        if isinstance(node, op.Normal):
            return fn.exp(visit(gaussians.log_density(fn.log(node))))
        if isinstance(node, op.Distribution):
            return visit(node.definition)
        if isinstance(node, ex.Members):
            return node.rebuild([visit(node.operand), *node.args[1:]])
        if isinstance(node, ex.Add) and node.args[2:]:
            node = ex.Add(*_with_pairs(node.args))
        children = [*map(factor if isinstance(node, ex.MatMul) else visit, node.args)]
        if isinstance(node, ex.Sum):
            return contracted(ex.Sum(*children))
        return _recognised(rebuilt(node, children))

    def factor(node: Expr) -> Expr:
        """A named product stays one factor of a longer one."""
        if isinstance(node, ex.Transpose):
            return STRUCTURED.transposed(factor(node.operand))
        parts = ex.split(inner := visit(node))
        if not isinstance(node, ex.Named) or len(ex.spread(parts.chain)) < 2:
            return inner
        opened.setdefault(inner, node.name)
        return STRUCTURED.mul(parts.scale, ex.Named(BRACKET, ex.mul(*parts.chain)))

    def definition(node: ex.Named) -> Expr:
        if node in pinned or node.operand in pinned:
            return ex.Named(node.name, ex.Named(PINNED, node.operand))
        inner = visit(node.operand)
        if _hides_a_form(inner):
            opened[inner] = node.name
        return inner if inner in opened or inner.weight <= 2 else ex.Named(node.name, inner)

    result = in_range(visit(with_values_apart(without_picks(expr))))
    return _renamed(result, {in_range(inner): name for inner, name in opened.items()})
