"""Writes a derivation in the names that its author has defined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation
from gaussderiv.expressions import Expr
from gaussderiv.rules import gaussians, results, rewriting


def definitions_among(values: Iterable[object]) -> list[ex.Named]:
    """Each after the names that it uses, and else the longest first."""
    held = sorted(
        {v: None for v in values if isinstance(v, ex.Named)}, key=lambda n: -n.operand.weight
    )
    return [node for node in ex.nodes(*held) if isinstance(node, ex.Named) and node in held]


def fitting(names: Sequence[ex.Named], derivations: Sequence[Derivation]) -> list[ex.Named]:
    """Not one that has another meaning here, or is differentiated by, derived or introduced."""
    parts = ex.nodes(*(f for d in derivations for chain in d.walk() for f in chain.formulas))
    moved = {node.variable for node in parts if isinstance(node, ex.OfVariable)}
    moved |= {chain.start for chain in derivations}
    for step in (step for chain in derivations for step in chain.steps if step.is_by(results.name)):
        moved |= {*ex.visible(ex.Named, step.claim.right)} - {*ex.nodes(step.claim.left)}
    meanings = {node.name: node for node in parts if isinstance(node, ex.Symbol | ex.Named)}
    return [
        name
        for name in names
        if meanings.get(name.name, name) is name and name not in moved and name.operand.weight > 1
    ]


def ending_in(chain: Derivation, names: Sequence[Expr]) -> Derivation:
    """One more step, where a name shortens the result only after some algebra."""
    usable = [name for name in names if name.free <= chain.result.free and name is not chain.start]
    has_form = any(step.is_by(gaussians.complete_square, results.stated) for step in chain.steps)
    unseen = {*usable} - {*ex.visible(ex.Named, chain.result)}
    if has_form or not unseen or not chain.steps or chain.claim.relation != ex.EQUAL:
        return chain
    line = chain.line.by(rewriting.shorten, chain.result, *usable)
    is_used = not unseen.isdisjoint(ex.visible(ex.Named, line.formula))
    if not is_used or line.formula in usable or line.formula.weight >= chain.result.weight:
        return chain
    return chain.amended(line) if chain.steps[-1].is_by(rewriting.simplify) else chain.then(line)


def with_named_left_sides(chain: Derivation, earlier: Iterable[Derivation]) -> Derivation:
    """The derivative of what Q was shown to be is written as that of Q."""
    names = {
        claim.right: claim.left
        for claim in (each.claim for each in earlier)
        if isinstance(claim.left, ex.Named) and claim.relation == ex.EQUAL and not claim.given
    }
    for left, right in ((step.claim.left, step.claim.right) for step in chain.steps[:1]):
        is_opened = type(left) is type(right) is ex.Derivative and left.args[1] is right.args[1]
        names |= (
            {right.operand: left.operand}
            if is_opened and isinstance(left.operand, ex.Named)
            else {}
        )
    starts = {each.start for each in chain.walk() if isinstance(each.start, ex.OfVariable)}
    short: dict[Expr, Expr] = {
        s: s.rebuild([names[s.operand], s.variable]) for s in starts if s.operand in names
    }
    return chain.respelt(lambda line: short.get(line, line)) if short else chain
