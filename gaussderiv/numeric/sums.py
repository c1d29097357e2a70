"""Sums over data: matrix products over blocks of members, all in one pass where possible."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.code import Body, Code, calling, variable
from gaussderiv.numeric.special import LogSum

if TYPE_CHECKING:
    from gaussderiv.numeric.lowering import Lowering


def with_shared_scatter(outputs: Sequence[Expr]) -> list[Expr]:
    """Σ aᵢᵀ M bᵢ becomes tr(M Σ bᵢ aᵢᵀ) wherever that matrix is needed anyway."""
    needed = {STRUCTURED.key(node): node for node in ex.nodes(*outputs) if type(node) is ex.Sum}

    def change(node: Expr) -> Expr | None:
        if type(node) is not ex.Sum or not node.is_scalar:
            return None
        for scalar in al.split(node.operand).scalars:
            if isinstance(scalar, ex.MatMul):
                first, *middle, last = scalar.args
                weight = STRUCTURED.tidy(node.operand / scalar)
                scatter = ex.Sum(ex.mul(weight, last, first), *node.args[1:])
                if STRUCTURED.key(scatter) in needed and not any(
                    node.index in m.free for m in middle
                ):
                    return ex.Trace(ex.mul(*middle, needed[STRUCTURED.key(scatter)]))
        return None

    return [ex.transform(output, change) for output in outputs]


def _only_picks_members(total: ex.Sum) -> bool:
    users = ex.nodes(total.operand, enter=lambda node: total.index in node.free)
    direct = [node for node in users if total.index in node.args and total.index in node.free]
    return bool(direct) and all(isinstance(node, ex.Member) for node in direct)


def _reduced(term: Expr, inner: Lowering) -> Code:
    """The sum over a block's members. An outer product for each member is never built."""
    parts = al.split(term)
    start = al.outer_split(parts.chain)
    if start is None:
        if len(parts.chain) == 1 and parts.scale is not ex.ONE and ops.rank_of(term) == 1:
            weights, rows = inner(parts.scale), inner(parts.chain[0])
            if weights.per_member and rows.per_member:
                return ops.op(
                    "_matvec({0:4}.mT, {1})", rows, weights, rank=1, hint="weighted_total"
                )
        code = inner(term)
        template = "_total({0})" if code.rank == 1 else f"{{0:4}}.sum({-code.rank - 1})"
        return ops.op(template, code, rank=code.rank, hint="total")
    left, right = (
        inner(ex.mul(parts.scale, *parts.chain[:start])),
        inner(ex.mul(*parts.chain[start:])),
    )
    if left is right:
        return ops.op("_gram({0})", left, rank=2, hint="scatter")
    if not (left.per_member and right.per_member):
        return ops.op("{0:4}.sum(-3)", inner(term), rank=2, hint="total")
    return ops.op("_matmul({0:4}.mT, {1})", left, right, rank=2, hint="scatter")


class Sums:
    def __init__(self, lowering: Lowering, outputs: Sequence[Expr]) -> None:
        self.lower = lowering
        self.all = [node for node in ex.nodes(*outputs) if isinstance(node, ex.Sum)]
        self.done: dict[Expr, Code] = {}

    def total(self, node: ex.Sum) -> Code:
        is_nested = self.lower.varies_by_member(node)
        if is_nested or not _only_picks_members(node) or isinstance(node, LogSum):
            return self._looped(node)
        if STRUCTURED.key(node) not in self.done:
            self._one_pass([node, *filter(functools.partial(self._can_join, node), self.all)])
        return self.done[STRUCTURED.key(node)]

    def _can_join(self, first: ex.Sum, other: ex.Sum) -> bool:
        """Sums share a pass when they run over the same members and hold no unfinished sum."""

        def is_ready(total: ex.Sum) -> bool:
            inside = [n for n in ex.nodes(total.operand) if type(n) is ex.Sum]
            return all(STRUCTURED.key(n) in self.done for n in inside)

        is_closed = not any(isinstance(leaf, ex.Index) for leaf in other.free | first.free)
        return (
            type(other) is ex.Sum
            and other.args[1:] == first.args[1:]
            and STRUCTURED.key(other) not in self.done
            and is_closed
            and _only_picks_members(other)
            and is_ready(other)
            and is_ready(first)
        )

    def _one_pass(self, candidates: Sequence[ex.Sum]) -> None:
        totals = {STRUCTURED.key(total): total for total in candidates}
        index = candidates[0].index
        members = [
            node for node in ex.nodes(*[total.operand for total in totals.values()])
            if isinstance(node, ex.Member) and node.index is index
        ]  # fmt: skip
        families = [self.lower(member.operand) for member in members]
        blocks = [
            variable(f"{f.template}_rows", ops.rank_of(m), per_member=True)
            for f, m in zip(families, members, strict=True)
        ]
        inner = self.lower.within(index, dict(zip(members, blocks, strict=True)), per_member=True)
        results = tuple(_reduced(total.operand, inner) for total in totals.values())
        ranked = ", ".join(f"({{{k}}}, {block.rank})" for k, block in enumerate(blocks))
        width = inner.width()
        call = calling(
            f"_sum_rows({{body}}, [{ranked}], {{{len(blocks)}}})",
            Body("block_sums", tuple(blocks), results),
            *families,
            width,
        )
        for k, (key, result) in enumerate(zip(totals, results, strict=True)):
            self.done[key] = Code(f"{{0}}[{k}]", (call,), rank=result.rank, hint=result.hint)

    def _looped(self, node: ex.Sum) -> Code:
        """One term at a time: for a sum inside a sum, or over the entries of a matrix."""
        counter = variable(f"{node.index}_", is_number=True)
        term = ops.as_array(self.lower.within(node.index, {node.index: counter})(node.operand))
        combine = "np.logaddexp" if isinstance(node, LogSum) else "np.add"
        call = calling(
            f"_accumulate({{body}}, {{0}}, {combine})",
            Body("term", (counter,), (term,)),
            self.lower(node.count),
        )
        return Code("{0}[0]", (call,), rank=term.rank, hint="total", per_member=term.per_member)
