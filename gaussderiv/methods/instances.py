"""Special cases of earlier results."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.derivation import Derivation, unproved
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr, Operand
from gaussderiv.expressions import language as fn
from gaussderiv.rules import (
    rewriting,
)


def instance(
    result: Derivation,
    values: Mapping[Expr, Operand | str],
    name: str | None = None,
    cite: str = "",
) -> Derivation:
    """The result with formulas in place of its symbols or sizes, checked again.

    Sizes follow from the shapes of the values. A string renames a definition, and `name` renames
    the result's left side. `cite` names where the result is derived, in place of a footnote.
    """
    claim = result.claim
    mapping = {old: ex.as_expr(new) for old, new in values.items() if not isinstance(new, str)}
    if mapping.keys().isdisjoint(ex.nodes(*claim.formulas)):
        raise InputError(f"the result {claim.right} holds none of the symbols to replace")
    for unknown in mapping.keys() & dict(claim.given):
        if ex.structure_of(mapping[unknown]) != ex.structure_of(unknown):
            raise InputError(
                f"{unknown} was solved for, so only a symbol of its kind can replace it"
            )
    mapping = ex.with_sizes(mapping)
    names = {old: new for old, new in values.items() if isinstance(new, str)}
    names |= {claim.left: name} if name else {}
    if not all(isinstance(old, ex.Named) for old in names):
        raise InputError("only a name made by a definition can be renamed")
    for old in ex.nodes(*claim.formulas):
        if old in names:
            mapping[old] = fn.define(names[old], ex.substitute(old.operand, mapping))

    def put(expr: Expr) -> Expr:
        return ex.bottom_up(ex.substitute(expr, mapping), _resolved)

    variables = tuple(put(variable) for variable in claim.relation.variables)
    chain = Derivation(put(claim.left), given=tuple((put(s), put(v)) for s, v in claim.given))
    needs = unproved((replace(c, formula=put(c.formula)) for c in result.conditions), chain.given)
    chain, cited = replace(chain, conditions=needs), replace(result, given=(), conditions=())
    chain = chain.then(
        put(claim.right),
        rewriting.instance,
        support=[] if cite else [cited],
        remark=cite,
        relation=ex.Relation(claim.relation.kind, variables),
    )
    return chain.polish(al.respell(STRUCTURED.tidy(chain.result), chain.result), rewriting.tidy)


def _resolved(node: Expr) -> Expr:
    is_of_formula = isinstance(node, ex.Block) and ex.is_open(node.operand)
    return STRUCTURED.tidy(node) if is_of_formula else node
