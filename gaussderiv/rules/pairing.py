"""The mean of a monomial in a centred Gaussian vector, by pairing its factors off.

Only scalars are paired: aᵀu times f(u) gives f(Σa), and uᵀMu gives tr(MΣ). A matrix F is made the
scalar pᵀFq first, and read off the answer afterwards. So an operator needs only its adjoint.
"""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr


def in_entries(expr: Expr) -> Expr:
    """vᵢ for eᵢᵀv, and Mᵢⱼ for eᵢᵀMeⱼ."""

    def change(node: Expr) -> Expr:
        match node.is_scalar and ex.chain_of(node):
            case (ex.Transpose(ex.SingleEntry() as row), *rest, ex.SingleEntry() as column):
                matrix = ex.mul(*rest) if rest else ex.Eye(row.rows)
                return ex.Entry(matrix, row.place[0], column.place[0])
            case (ex.Transpose(ex.SingleEntry() as row), *rest) if row.is_column:
                return ex.Entry(ex.mul(*rest), row.place[0], ex.ONE)
        return node

    opened = al.expand(expr, opens=lambda part: bool(ex.visible(ex.SingleEntry, part)))
    return STRUCTURED.tidy(ex.bottom_up(opened, change))


def _contract(term: Expr, first: Expr, second: Expr, covariance: Expr) -> Expr:
    """The mean over one pair of factors of a scalar."""
    if isinstance(term, ex.Add):
        return STRUCTURED.add(*[_contract(t, first, second, covariance) for t in term.args])
    factors = ex.factors_of(term)
    own = next((factor for factor in factors if second in factor.free), ex.ZERO)
    rest = ex.mul(*[factor for factor in factors if factor is not own])
    if isinstance(own, ex.Sum):
        index = ex.fresh_index(term, covariance, prefer=own.index)
        inside = STRUCTURED.tidy(rest * ex.substitute(own.operand, {own.index: index}))
        value: Expr = ex.Sum(_contract(inside, first, second, covariance), index, own.count)
    elif first not in own.free:
        value = ex.substitute(rest, {first: covariance @ al.coefficient(own, second)})
    elif isinstance(own, ex.MatMul) and first in own.args[0].free and second in own.args[-1].free:
        row, *middle, column = own.args
        probe = al.placeholder(row.T, "r")
        paired = ex.substitute(column, {second: covariance @ al.coefficient(row @ probe, first)})
        value = rest * op.Trace(ex.mul(*middle, al.matrix_of(STRUCTURED.tidy(paired), probe)))
    else:
        value = rest * op.Trace(al.matrix_of(al.coefficient(own, first), second) @ covariance)
    return STRUCTURED.tidy(value)


def _first_paired(term: Expr, deviation: Expr, covariance: Expr) -> Expr:
    """Its first factor is paired with each of the others in turn."""
    if deviation not in term.free:
        return term
    separate, copies = al.distinguish(term, deviation)
    pairs = [_contract(STRUCTURED.tidy(separate), copies[0], c, covariance) for c in copies[1:]]
    return ex.substitute(ex.add(*pairs), dict.fromkeys(copies, deviation))


def _without_kronecker(node: Expr) -> Expr:
    """abᵀ ⊗ cdᵀ is vec(caᵀ) vec(dbᵀ)ᵀ, in which each vector can be reached."""

    def column_and_row(factor: Expr) -> tuple[Expr, Expr] | None:
        chain = ex.chain_of(factor)
        start = 0 if factor.is_row else len(chain) if factor.is_column else ex.outer_split(chain)
        return None if start is None else (ex.mul(*chain[:start]), ex.mul(*chain[start:]))

    match isinstance(node, op.Kron) and [*map(column_and_row, node.args)]:
        case [(a, b), (c, d)]:
            return STRUCTURED.tidy(op.Vec(c @ a.T) @ op.Vec(d.T @ b).T)
    return node


def _mean(node: Expr, deviation: Expr, covariance: Expr) -> Expr:
    random = [child for child in node.args if deviation in child.free]
    if not random:
        return node
    if len(random) == 1 and not isinstance(node, ex.Pow | ex.HadamardPower):
        return node.rebuild([_mean(child, deviation, covariance) for child in node.args])
    if isinstance(node, ex.Mul) and len(random) < len(node.args):
        fixed = [child for child in node.args if child not in random]
        return ex.mul(*fixed, _mean(ex.mul(*random), deviation, covariance))
    left, right = (
        ex.ONE if size is ex.ONE else al.placeholder(ex.Ones(size, ex.ONE), label)
        for size, label in zip(node.shape, "pq", strict=True)
    )
    value = STRUCTURED.tidy(left.T @ node @ right)
    while deviation in value.free:
        terms = ex.terms_of(al.expand_in(value, deviation))
        value = STRUCTURED.tidy(ex.add(*[_first_paired(t, deviation, covariance) for t in terms]))
    value = value if left is ex.ONE else al.coefficient(value, left)
    return value if right is ex.ONE else al.matrix_of(value, right)


def paired_off(monomial: Expr, deviation: Expr, covariance: Expr) -> Expr:
    """For a tidy monomial of even degree in the deviation."""
    plain = ex.bottom_up(monomial, lambda n: _without_kronecker(n) if deviation in n.free else n)
    return in_entries(_mean(plain, deviation, covariance))
