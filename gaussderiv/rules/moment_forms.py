"""The forms in which books print moments. The shortest is chosen."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.rules import rewriting

_MOST_TERMS = 48


def _scaled_by_diagonals(node: Expr) -> Expr:
    """diag(u) A diag(v) for A ∘ uvᵀ, as the pairing writes it."""
    for k, chain in enumerate(map(ex.chain_of, node.args)) if isinstance(node, ex.Hadamard) else ():
        if start := ex.outer_split(chain):
            left, right = ex.mul(*chain[:start]), ex.mul(*chain[start:]).T
            rest = STRUCTURED.hadamard(*node.args[:k], *node.args[k + 1 :])
            return op.DiagonalMatrix(left) @ rest @ op.DiagonalMatrix(right)
    return node


def _by_second_moments(expr: Expr, densities: Sequence[Expr], written: Sequence[Expr]) -> Expr:
    """With Σ + μμᵀ kept whole."""
    there: dict[Expr, Expr] = {}
    back: dict[Expr, Expr] = {}
    for k, (_, mean, covariance) in enumerate(density.args for density in densities):
        if isinstance(covariance, ex.Symbol) and not (covariance.is_scalar or ex.is_zero(mean)):
            moment = ex.Symbol(f"?M{k}", "symmetric", *covariance.shape)
            there[covariance], back[moment] = moment - mean @ mean.T, covariance + mean @ mean.T
    changed = ex.transform(
        expr, there.get, lambda n: ex.is_open(n) and (expr.is_scalar or not isinstance(n, op.Trace))
    )
    opened = STRUCTURED.tidy(ex.bottom_up(al.expand_in(changed, *back), _scaled_by_diagonals))
    if len(ex.terms_of(opened)) > len(ex.terms_of(expr)) or changed is expr:
        return expr
    return STRUCTURED.tidy(ex.substitute(al.simplify(opened, *written), back))


def _as_power(node: Expr) -> Expr:
    """tr((AB)³) for tr(ABABAB)."""
    chain = ex.chain_of(node.operand) if isinstance(node, op.Trace) else ()
    for period in range(2, len(chain) // 3 + 1):
        if chain == chain[:period] * (count := len(chain) // period):
            return op.Trace(ex.mul(*chain[:period]) ** count)
    return node


def _by_scalar_factors(expr: Expr, written: Sequence[Expr]) -> Expr:
    """Traces, forms, and products of those are each shortened among themselves."""
    names: dict[Expr, Expr] = {}
    back: dict[Expr, Expr] = {}

    def named(node: Expr) -> Expr | None:
        if not isinstance(node, op.Trace | ex.MatMul):
            return None
        name = names.setdefault(STRUCTURED.key(node), al.placeholder(node, len(names)))
        back.setdefault(name, node)
        return name

    groups: dict[type, list[Expr]] = {ex.Mul: [ex.ZERO], op.Trace: [ex.ZERO], ex.MatMul: [ex.ZERO]}
    for term in ex.terms_of(expr):
        kind = type(ex.mul(*ex.split(term).scalars))
        groups.get(kind, groups[ex.Mul]).append(term)
    products, *others = (STRUCTURED.add(*terms) for terms in groups.values())
    factored = ex.substitute(al.simplify(ex.transform(products, named)), back)
    total = STRUCTURED.add(factored, *[al.simplify(part, *written) for part in others])
    return ex.bottom_up(total, _as_power)


def _partitioned(node: Expr) -> Expr:
    """The factors beside a block matrix are split as it is."""
    cells = [c for whole in node.args if isinstance(whole, ex.BlockMatrix) for c in whole.args]
    parts = [size for cell in cells for size in cell.shape if isinstance(size, ex.Part)]
    splits = {part.operand: part.data[0] for part in parts}

    def split(factor: Expr) -> Expr:
        if isinstance(factor, ex.BlockMatrix) or splits.keys().isdisjoint(factor.shape):
            return factor
        is_block = isinstance(factor, ex.Block)
        whole, cuts = (factor.operand, factor.data) if is_block else (factor, (None, None))
        rows, cols = (
            [(splits[size], k) for k in range(len(splits[size]))] if size in splits else [cut]
            for size, cut in zip(factor.shape, cuts, strict=True)
        )
        return ex.block_matrix([[ex.Block(row, col, whole) for col in cols] for row in rows])

    return ex.mul(*map(split, node.args)) if isinstance(node, ex.MatMul) and splits else node


def _cost(expr: Expr) -> int:
    """A trace or a form within another reads badly, however short it is."""
    closed = [node for node in ex.visible(op.Trace | ex.MatMul, expr) if node.is_scalar]  # type: ignore[arg-type]
    nested = [node for node in closed if {*closed} & {*ex.nodes(*node.args)}]
    return expr.weight + 4 * len(nested)


@rewriting.simplify.also
def shorten(expr: Expr, start: Expr) -> Expr:
    """`start` holds the expectations that were worked out."""
    expectations = [node for node in ex.nodes(start) if isinstance(node, ex.Expectation)]
    written = [node.operand for node in expectations]
    forms = [al.simplify(expr, *written)]
    if ex.visible(ex.BlockMatrix, expr):
        joined = al.with_blocks_joined(ex.bottom_up(expr, _partitioned))
        forms.append(al.simplify(joined, *written))
    if 2 < len(ex.terms_of(expr)) <= _MOST_TERMS:
        gaussians = [node.density for node in expectations if isinstance(node.density, op.Normal)]
        forms.append(_by_second_moments(expr, gaussians, written))
        forms += [_by_scalar_factors(expr, written)] if expr.is_scalar else []
    return min(forms, key=_cost)
