"""The use of names, of earlier results, and of equations that are to be solved."""

from __future__ import annotations

from dataclasses import replace

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Chain, Premise, Rewritten
from gaussderiv.rules.rule import rule


@rule("stated", reach="method")
def stated(expr: Expr, line: Expr, remark: str) -> Rewritten:
    return Rewritten(line, reasons=[replace(stated.reason, kind="stated", remark=remark)])


def _replaced(line: Expr, old: Expr, new: Expr) -> Expr:
    shown = ex.visible(ex.Named, line)
    for pattern in (old, ex.unfold(old, lambda name: name not in shown)):
        for target in (line, STRUCTURED.tidy(line)):
            if (result := al.replace(target, pattern, new)) is not target:
                return result
    raise Stuck(f"{old} does not occur in {line}")


@rule("substitute", reach="method")
def substitute(expr: Expr, backwards: bool, *earlier: Chain) -> Expr:
    for claim in (chain.claim for chain in earlier):
        if claim.relation != ex.EQUAL:
            raise InputError("only an equality can be substituted, not a '+ const' or a '∝'")
        old, new = (claim.right, claim.left) if backwards else (claim.left, claim.right)
        expr = _replaced(expr, old, new)
    return ex.with_distinct_indices(expr)


@substitute.also
def insert(expr: Expr, *earlier: Chain) -> Expr:
    """Where each left side stands just as it is."""
    values = {(c.claim.left if c.supposed else c.start): c.result for c in earlier}
    terms = {old: new for old, new in values.items() if not old.is_variable}  # also under a sum
    return ex.transform(ex.substitute(expr, values), terms.get, enter=lambda _: True)


@rule("name", reach="method")
def name(expr: Expr, *names: ex.Named) -> Expr:
    for each in names:
        expr = _replaced(expr, each.operand, each)
    return expr


@name.also
def name_whole(expr: Expr, whole: ex.Named) -> Expr | None:
    return whole if whole.operand is expr else None


@name.also
def name_rest(expr: Expr, rest: ex.Named) -> Expr | None:
    """For all terms but the first."""
    first, *others = ex.terms_of(expr)
    return first + rest if ex.add(*others) is rest.operand else None


def specialised(formula: Expr, premise: Premise) -> Expr:
    def resolved(node: Expr) -> Expr:
        is_of_formula = isinstance(node, ex.Block) and ex.is_open(node.operand)
        return STRUCTURED.tidy(node) if is_of_formula else node

    return ex.bottom_up(premise.put(formula), resolved)


@rule("instance", reach="method")
def instance(expr: Expr, premise: Premise, source: str) -> Rewritten | None:
    claim = premise.chain.claim
    if specialised(claim.left, premise) is not expr:
        return None
    variables = tuple(specialised(variable, premise) for variable in claim.relation.variables)
    relation, reason = ex.Relation(claim.relation.kind, variables), instance.reason
    return Rewritten(specialised(claim.right, premise), relation, [replace(reason, remark=source)])


@rule("same-left-side", reach="method")
def same_left_side(expr: Expr, first: Chain, second: Chain) -> Expr | None:
    left, right = equated(first, second)
    return right if left is expr else None


def equated(first: Chain, second: Chain, place: tuple[int, int] | None = None) -> list[Expr]:
    """Two results for one thing, or their blocks, without the names that it does not have."""
    if first.claim.left is not second.claim.left:
        raise InputError(f"{first.claim.left} and {second.claim.left} are different left sides")
    sides = [first.result, second.result]
    if place:
        grids = [side.grid for side in sides if isinstance(side, ex.BlockMatrix)]
        if len(grids) < 2 or not {*place} <= {1, 2}:
            raise InputError(f"the results have no block {place}")
        sides = [grid[place[0] - 1][place[1] - 1] for grid in grids]
    known = ex.nodes(first.claim.left)
    sides = [ex.unfold(side, lambda name: name not in known) for side in sides]
    return [-side for side in sides] if ex.split(sides[0]).coefficient < 0 else sides


@rule("constraint", reach="method", presupposes_structure=True)
def constraint(expr: Expr) -> Expr:
    """The chain supposes the solution, and the checker finds that the formula is 0 there."""
    return ex.zero_like(expr.shape)


@rule("set-to-zero", reach="method", presupposes_structure=True)
def set_to_zero(expr: Expr, gradient: Chain) -> Expr | None:
    is_gradient = isinstance(gradient.claim.left, ex.Derivative) and gradient.result is expr
    return ex.zero_like(expr.shape) if is_gradient else None


@rule("lagrange", reach="method")
def lagrange(expr: Expr, point: Chain) -> Expr:
    """The constraint at the stationary point, as an equation for the multiplier."""
    return ex.zero_like(expr.shape)


@rule("condition", reach="method")
def condition(expr: Expr, solution: Chain) -> Expr:
    moved = [
        step.claim for step in solution.steps if step.equivalence and step.equivalence.moves_terms
    ]
    if not moved:
        raise InputError("assuming(…) takes the result of stationary(…) or solve(…)")
    reduced = al.reduce_by(expr, al.expand(moved[-1].left - moved[-1].right))
    if reduced is expr:
        raise Stuck(f"{moved[-1].left} = {moved[-1].right} does not shorten {expr}")
    return al.respell(reduced)
