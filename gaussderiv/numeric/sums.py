"""Sums over data: matrix products over blocks of members, all in one pass where possible."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.chains import width
from gaussderiv.numeric.operations import Operation
from gaussderiv.numeric.scopes import Scope
from gaussderiv.numeric.signature import python_name
from gaussderiv.numeric.special import LogSum


def with_shared_scatter(outputs: Sequence[Expr]) -> list[Expr]:
    """Σ aᵢᵀ M bᵢ becomes tr(M Σ bᵢ aᵢᵀ) wherever that sum is needed anyway, if M is one factor."""
    needed = {STRUCTURED.key(node): node for node in ex.nodes(*outputs) if type(node) is ex.Sum}

    def change(node: Expr) -> Expr | None:
        if type(node) is not ex.Sum or not node.is_scalar:
            return None
        for scalar in ex.split(node.operand).scalars:
            if isinstance(scalar, ex.MatMul):
                first, *middle, last = scalar.args
                weight = STRUCTURED.tidy(node.operand / scalar)
                scatter = ex.Sum(ex.mul(weight, last, first), *node.args[1:])
                is_plain = len(middle) < 2 and not any(node.index in m.free for m in middle)
                if is_plain and STRUCTURED.key(scatter) in needed:
                    return op.Trace(ex.mul(*middle, needed[STRUCTURED.key(scatter)]))
        return None

    return [ex.transform(output, change) for output in outputs]


def _only_picks_members(total: ex.Sum) -> bool:
    users = ex.nodes(total.operand, enter=lambda node: total.index in node.free)
    direct = [node for node in users if total.index in node.args and total.index in node.free]
    is_whole = {*ex.index_uses(total.operand, total.index)} == {(0, total.count)}
    return is_whole and all(isinstance(node, ex.Member) for node in direct)


def _reduced(inner: Scope, total: ex.Sum) -> Operation:
    """The sum over a block's members. An outer product for each member is never built."""

    def stacked(value: Operation) -> Operation:
        return ops.Stacked((value,), (total.count, *value.sizes))

    parts = ex.split(total.operand)
    is_weighted = len(parts.chain) == 1 and parts.scale is not ex.ONE and ex.ONE in total.shape
    if (start := ex.outer_split(parts.chain)) is not None:
        left = inner(ex.mul(parts.scale, *parts.chain[:start]))
        right, hint = inner(ex.mul(*parts.chain[start:])), "scatter"
        if left is right:
            return arrays.gram(stacked(left), hint)
    elif is_weighted:
        right, left, hint = inner(parts.scale), inner(parts.chain[0]), "weighted_total"
    if (start is not None or is_weighted) and left.per_member and right.per_member:
        return arrays.product(arrays.transposed(stacked(left)), stacked(right), hint)
    terms = stacked(inner(total.operand))
    return arrays.reduced(arrays.SUM, terms, [-terms.rank], "total")


def _can_join(lower: Scope, first: ex.Sum, other: ex.Sum) -> bool:
    """Sums share a pass when they run over the same members and hold no unfinished sum."""
    inside = [n for n in ex.nodes(first.operand, other.operand) if type(n) is ex.Sum]
    return (
        other.args[1:] == first.args[1:]
        and STRUCTURED.key(other) not in lower.totals
        and not any(isinstance(leaf, ex.Index) for leaf in other.free | first.free)
        and _only_picks_members(other)
        and all(STRUCTURED.key(total) in lower.totals for total in inside)
    )


def _one_pass(lower: Scope, candidates: Sequence[ex.Sum]) -> None:
    totals = {STRUCTURED.key(total): total for total in candidates}
    index = candidates[0].index
    blocks: dict[Expr, ops.Variable] = {}
    for node in ex.nodes(*[total.operand for total in totals.values()]):
        if isinstance(node, ex.Member) and node.index is index:
            stem, sizes = python_name(node.operand), arrays.sizes_of(node)
            blocks[node] = ops.Variable((), sizes, stem, name=f"{stem}_rows", holds="members")
    inner = lower.within([index], blocks, member=index)
    results = tuple(_reduced(inner, total) for total in totals.values())
    body = ops.Body("block_sums", tuple(blocks.values()), results)
    sums = ops.SumRows((width(inner), *[lower(member.operand) for member in blocks]), body=body)
    for k, (key, result) in enumerate(zip(totals, results, strict=True)):
        lower.totals[key] = ops.Part((sums,), result.sizes, result.hint, position=k)


def _looped(lower: Scope, node: ex.Sum) -> Operation:
    """One term at a time: for a sum inside a sum, or over the entries of a matrix."""
    counter = ops.Variable((), name=f"{node.index}_", holds="number")
    term = arrays.as_array(lower.within([node.index], {node.index: counter})(node.operand))
    combine = ops.Routine("array", "logaddexp" if isinstance(node, LogSum) else "add")
    body = ops.Body("term", (counter,), (term,))
    loop = ops.Loop((lower(node.count),), body=body, combine=combine)
    return ops.Part((loop,), term.sizes, "total", position=0)


def summed(lower: Scope, node: ex.Sum) -> Operation:
    if lower.varies_by_member(node) or not _only_picks_members(node) or isinstance(node, LogSum):
        return _looped(lower, node)
    if STRUCTURED.key(node) not in lower.totals:
        _one_pass(lower, [node, *(s for s in lower.context.sums if _can_join(lower, node, s))])
    return lower.totals[STRUCTURED.key(node)]
