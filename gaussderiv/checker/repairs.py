"""Looks for a small change that makes a refuted claim hold."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, TypeAlias

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.comparison import bits_for, compare
from gaussderiv.checker.outcomes import is_discrete
from gaussderiv.checker.values import entries, precision
from gaussderiv.checker.verdict import Verdict, judge
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.expressions.printing import to_text

_MOST_EDITS = 250
_MOST_WEIGHT = 400


RepairKind: TypeAlias = Literal[
    "sign", "factor", "count", "power", "transpose", "spare transpose", "order", "inverse", "index",
    "symbol", "structure", "convention", "reading",
]  # fmt: skip


_SCALINGS: tuple[tuple[RepairKind, str, Expr], ...] = (
    ("sign", "change the sign of", ex.MINUS_ONE),
    ("factor", "double", ex.TWO),
    ("factor", "halve", ex.HALF),
)


@dataclass(frozen=True)
class Repair:
    """The kind "count" is a factor that is a size."""

    kind: RepairKind
    message: str
    side: str = ""  # left or right, where it changes a part of one
    scales_side: bool = False


@dataclass(frozen=True)
class Edit:
    kind: RepairKind
    description: str
    result: Expr


def _local_edits(node: Expr) -> Iterator[tuple[RepairKind, str, Callable[[], Expr]]]:
    if isinstance(node, ex.Transpose):
        yield "transpose", f"drop the transpose of {to_text(node)}", lambda: node.operand
    elif node.is_square and not node.is_scalar:
        yield "transpose", f"transpose {to_text(node)}", lambda: ex.Transpose(node)
    if isinstance(node, ex.Inverse):
        yield "inverse", f"drop the inverse of {to_text(node)}", lambda: node.operand
    elif node.is_square and isinstance(node, ex.Symbol | ex.Named | ex.Block | ex.Add):
        yield "inverse", f"invert {to_text(node)}", lambda: ex.power(node, ex.MINUS_ONE)
    for k, child in enumerate(node.args):
        before, after = node.args[:k], node.args[k + 1 :]
        if isinstance(node, ex.Add):
            for kind, words, factor in _SCALINGS:
                changed = (*before, ex.mul(factor, child), *after)
                yield kind, f"{words} the term {to_text(child)}", lambda c=changed: ex.Add(*c)  # type: ignore[misc]
        if isinstance(node, ex.MatMul | op.Kron) and after:
            swapped = (*before, after[0], child, *after[1:])
            words = f"swap {to_text(child)} and {to_text(after[0])}"
            yield "order", words, lambda s=swapped: node.rebuild(s)  # type: ignore[misc]


def edits(expr: Expr) -> Iterator[Edit]:
    """Every well-shaped formula one slip away: a sign, a factor, a transpose, an order, an
    inverse.
    """
    for kind, description, build in _local_edits(expr):
        try:
            result = build()
        except InputError:
            continue
        if result.shape == expr.shape:
            yield Edit(kind, description, result)
    if not ex.is_open(expr) or isinstance(expr, ex.Constant | ex.Block | ex.Direction | ex.Member):
        return
    for k, child in enumerate(expr.args[:1] if isinstance(expr, ex.OfVariable) else expr.args):
        for edit in edits(child):
            try:
                result = expr.rebuild((*expr.args[:k], edit.result, *expr.args[k + 1 :]))
            except InputError:
                continue
            yield replace(edit, result=result)


def _holds(claim: Claim, structures: dict[Expr, str] | None = None) -> bool:
    return judge(claim, 1, structures).holds and judge(claim, structures=structures).holds


def tied(claim: Claim) -> Claim:
    """The claim with its gradients by symmetric matrices read in the tied convention."""

    def retie(node: Expr) -> Expr:
        if isinstance(node, ex.Derivative) and node.operand.is_scalar:
            variable = node.variable
            matrix = variable.operand if isinstance(variable, ex.Entry) else variable
            if ex.structure_of(matrix) in ("symmetric", "spd"):
                return ex.TiedDerivative(*node.args)
        return node

    return replace(
        claim, left=ex.bottom_up(claim.left, retie), right=ex.bottom_up(claim.right, retie)
    )


def _constant_factor(claim: Claim, verdict: Verdict) -> Iterator[Repair]:
    if verdict.witness is None or claim.relation.kind == "proportional":
        return
    found = compare(claim, verdict.witness[1], bits_for(claim))
    if found.outcome != "differ":
        return
    pairs = zip(entries(found.left), entries(found.right), strict=True)
    left, right = max(pairs, key=lambda pair: pair[1].abs_upper())
    ratio = left / right
    if not ratio.is_finite() or not 1e-3 < abs(float(ratio)) < 1e3:
        return
    sizes = [leaf for f in claim.formulas for leaf in ex.nodes(f) if isinstance(leaf, ex.Size)]
    simple = ex.number(Fraction(float(ratio)).limit_denominator(64))
    factors: list[Expr] = [simple, *sizes, *[ex.ONE / size for size in sizes]]
    for factor in dict.fromkeys(factors):
        if _holds(replace(claim, right=ex.mul(factor, claim.right))):
            if factor is ex.MINUS_ONE:
                yield Repair("sign", "it holds with the opposite sign", scales_side=True)
            else:
                message = f"it holds if the right side is multiplied by {factor}"
                yield Repair("count" if factor.free else "factor", message, scales_side=True)
            return


def _with_structure(claim: Claim) -> Iterator[Repair]:
    square = [
        symbol
        for symbol in ex.symbols_in(claim.left, claim.right)
        if symbol.structure == "general" and symbol.is_square and not symbol.is_scalar
    ]
    groups = [[symbol] for symbol in square[:8]] + ([square] if len(square) > 1 else [])
    for group in groups:
        if _holds(claim, dict.fromkeys(group, "symmetric")):
            names = " and ".join(symbol.name for symbol in group)
            yield Repair("structure", f"true if {names} {'are' if group[1:] else 'is'} symmetric")
            return


def _with_edit(claim: Claim) -> Iterator[Repair]:
    if claim.left.weight + claim.right.weight > _MOST_WEIGHT:
        return
    candidates = itertools.chain(
        ((edit, "right", replace(claim, right=edit.result)) for edit in edits(claim.right)),
        ((edit, "left", replace(claim, left=edit.result)) for edit in edits(claim.left)),
    )
    is_whole = any(map(is_discrete, ex.symbols_in(claim.left, claim.right)))
    for edit, side, edited in itertools.islice(candidates, _MOST_EDITS):
        # To invert a count only makes the claim undefined at 0.
        if not (edit.kind == "inverse" and is_whole) and _holds(edited):
            yield Repair(edit.kind, f"it holds if you {edit.description} on the {side}", side)
            return


def _with_other_symbol(claim: Claim) -> Iterator[Repair]:
    left, right = (ex.visible(ex.Symbol, side)[:8] for side in (claim.left, claim.right))
    for old, new in itertools.product(right, left):
        if old not in left and new not in right and old.shape == new.shape:
            with contextlib.suppress(InputError):
                if _holds(replace(claim, right=ex.substitute(claim.right, {old: new}))):
                    yield Repair("symbol", f"it holds with {new} in place of {old} on the right")
                    return


@precision()
def repairs(claim: Claim, verdict: Verdict) -> list[Repair]:
    """Each repair returned has passed the checker."""
    if verdict.status != "refuted":
        return []
    if tied(claim) != claim and _holds(tied(claim)):
        return [Repair("convention", "it holds in the tied convention, 2G − diag(G): tied_grad(…)")]
    edited = list(_constant_factor(claim, verdict)) or list(_with_edit(claim))
    return [*(edited or _with_other_symbol(claim)), *_with_structure(claim)]
