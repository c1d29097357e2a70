"""Special cases of earlier results."""

from __future__ import annotations

from collections.abc import Mapping

from gaussderiv import expressions as ex
from gaussderiv.checker import needed_structure
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import InputError, Refuted
from gaussderiv.expressions import Expr, Operand
from gaussderiv.kernel import Premise
from gaussderiv.operators import language as fn
from gaussderiv.rules import (
    results,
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

    premise = Premise(result, tuple(mapping.items()), is_cited=not cite)
    try:
        chain = derive(results.specialised(claim.left, premise)).by(results.instance, premise, cite)
    except Refuted:
        for symbol, kind in needed_structure(claim).items():
            if symbol in mapping and ex.structure_of(mapping[symbol]) != kind:
                raise InputError(
                    f"the result needs {symbol} to be {kind}, and fails for {mapping[symbol]}; "
                    "declare that so, or derive this case itself"
                ) from None
        raise
    return chain.polished(chain.line.by(rewriting.cancel).by(rewriting.respell, chain.result))
