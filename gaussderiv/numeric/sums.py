"""Sums and stacks over an index, which becomes an axis. The outermost goes in blocks.

A sum is a matrix product where its term allows, and sums over the same index share one pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.chains import width
from gaussderiv.numeric.operations import Operation, Routine
from gaussderiv.numeric.picks import picked
from gaussderiv.numeric.scopes import Axis, Scope
from gaussderiv.numeric.signature import python_name
from gaussderiv.numeric.special import LogSum, is_gate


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


def _stacked(inner: Scope, term: Expr) -> Operation:
    """The term for each value of the innermost index."""
    value, (index, count, _) = inner(term), inner.axes[-1]
    if value.depth < len(inner.axes):
        ones = ops.Filled((inner(count),), (count,), "ones", kind="ones")
        value = arrays.entrywise("multiply", value, picked(inner, ones, index), hint="repeated")
    return ops.Stacked((value,), (count, *value.sizes))


def _sides(inner: Scope, term: Expr) -> tuple[Expr, Expr]:
    """Two factors of the term, so that its sum is their matrix product."""
    parts = ex.split(term)
    if (start := ex.outer_split(parts.chain)) is not None:
        return ex.mul(parts.scale, *parts.chain[:start]), ex.mul(*parts.chain[start:])
    if len(parts.chain) == 1 and ex.ONE in term.shape:
        return parts.chain[0], parts.scale
    if term.is_scalar and inner.axes[1:]:  # by whether they depend on the next index out
        near = [f for f in ex.factors_of(term) if inner.axes[-2].bound in f.free]
        return ex.mul(*near), ex.mul(*[f for f in ex.factors_of(term) if f not in near])
    return term, ex.ONE


def _reduced(inner: Scope, node: ex.OverIndex) -> Operation:
    """Over the innermost member axis. An outer product for each member is never built."""
    left, right = _sides(inner, node.operand)
    is_gated = any(map(is_gate, ex.factors_of(node.operand)))
    if type(node) is ex.Sum and node.index in left.free & right.free and not is_gated:
        hint = "weighted_total" if right.is_scalar else "scatter"
        if inner(left) is inner(right) and not right.is_scalar:
            return arrays.gram(_stacked(inner, left), hint)
        columns = arrays.transposed(_stacked(inner, left))
        total = arrays.product(columns, _stacked(inner, right), hint)
        if isinstance(total, ops.Product) and total.rank == 2:
            return replace(total, is_symmetric=STRUCTURED.is_symmetric(node.operand))
        return total
    terms = _stacked(inner, node.operand)
    if isinstance(node, ex.Stack):
        return arrays.squeezed(terms)
    routine = Routine("special", "logsumexp") if isinstance(node, LogSum) else arrays.SUM
    return arrays.reduced(routine, terms, [-terms.rank], "total")


def _in_blocks(lower: Scope, index: Expr, count: Expr) -> tuple[Scope, ops.Variable]:
    rows = ops.Variable((), name=f"{python_name(index)}_", holds="slice")
    return lower.along(Axis(index, count, rows)), rows


def _tabulated(lower: Scope, term: Expr, index: Expr, count: Expr) -> Operation:
    """The term, of any shape, for each value of the index."""
    inner, rows = _in_blocks(lower, index, count)
    body = ops.Body("block_entries", (rows,), (_stacked(inner, term),))
    table = ops.StackRows((width(inner), lower.context.batch, lower(count)), body=body)
    return ops.Part((table,), body.results[0].sizes, "entries", position=0)


def _has_index(node: Expr) -> bool:
    return any(isinstance(leaf, ex.Index) for leaf in node.free)


def _can_join(lower: Scope, first: ex.OverIndex, other: ex.Sum) -> bool:
    """Sums share a pass when they run over the same members and wait for no other sum."""
    inside = [n for n in ex.nodes(first.operand, other.operand) if type(n) is ex.Sum]
    return (
        (type(other), *other.args[1:]) == (type(first), *first.args[1:])
        and STRUCTURED.key(other) not in lower.totals
        and len({lower.context.stepped.isdisjoint(total.free) for total in (first, other)}) == 1
        and not (_has_index(first) or _has_index(other))
        and all(_has_index(total) or STRUCTURED.key(total) in lower.totals for total in inside)
    )


def _one_pass(lower: Scope, first: ex.OverIndex) -> None:
    others = [total for total in lower.context.sums if _can_join(lower, first, total)]
    totals = {STRUCTURED.key(total): total for total in (first, *others)}
    inner, rows = _in_blocks(lower, first.index, first.count)
    body = ops.Body("block_sums", (rows,), tuple(_reduced(inner, t) for t in totals.values()))
    combine = Routine("array", "logaddexp" if isinstance(first, LogSum) else "add")
    operands = width(inner), lower.context.batch, lower(first.count)
    sums = ops.SumRows(operands, body=body, combine=combine)
    for k, (key, result) in enumerate(zip(totals, body.results, strict=True)):
        lower.totals[key] = ops.Part((sums,), result.sizes, result.hint, position=k)


def members(lower: Scope, node: ex.Members) -> Operation:
    """All at once where they are sums over data, so that the data go in blocks."""
    sums = [n for n in ex.nodes(node.operand) if type(n) is ex.Sum and node.index in n.free]
    if any(node.count not in total.count.free and _is_of_data(total) for total in sums):
        return _stacked(lower.along(Axis(node.index, node.count)), node.operand)
    return _tabulated(lower, *node.args)


def _is_of_data(total: ex.Sum) -> bool:
    """Whether its index picks a member, and not only an entry of one."""
    picks = [node for node in ex.nodes(total.operand) if isinstance(node, ex.Member)]
    return any(total.index in pick.index.free for pick in picks)


def _pass_for_all(lower: Scope, node: ex.OverIndex) -> Operation:
    inner, rows = _in_blocks(lower, node.index, node.count)
    value = _reduced(inner, node)
    body = ops.Body(
        "block_sums", (rows,), (ops.Stacked((value,), (lower.axes[0].size, *value.sizes)),)
    )
    operands = width(inner), lower.context.batch, lower(node.count)
    sums = ops.SumRows(operands, body=body, combine=Routine("array", "add"))
    return ops.Unstacked(
        (ops.Part((sums,), body.results[0].sizes, "totals", position=0),), value.sizes
    )


def over_index(lower: Scope, node: ex.OverIndex) -> Operation:
    if len(lower.axes) == 1 and not lower.axes[0].rows and type(node) is ex.Sum:
        return _pass_for_all(lower, node)
    if (
        lower.axes[1:] and lower.axes[0].rows and len(lower.indices_in(node)) == 1
    ):  # it can have blocks of its own
        index, count, _ = lower.axes[-1]
        return picked(lower, _tabulated(lower.home(count), node, index, count), index)
    if lower.axes:
        return _reduced(lower.along(Axis(node.index, node.count)), node)
    if isinstance(node, ex.Stack):
        return arrays.squeezed(_tabulated(lower, *node.args))
    if STRUCTURED.key(node) not in lower.totals:
        _one_pass(lower, node)
    return lower.totals[STRUCTURED.key(node)]
