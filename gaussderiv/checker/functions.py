"""Gives an unknown function a form whose Gaussian expectations are exact.

It becomes a sum of exponentials of linear forms. Their number is one more size, and their
directions and weights are random. Such sums come as close as one likes to any smooth function.
"""

from __future__ import annotations

from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Claim, Expr

_TERMS, _INDEX = ex.Size("terms"), ex.Index("term")


def _exponentials(function: ex.Symbol) -> Expr:
    def drawn(label: str, like: Expr) -> Expr:
        member = ex.symbol(f"{label} of {function.name}", *like.shape)
        return ex.Member(ex.Family(member, _TERMS), _INDEX)

    forms = [op.Total(ex.Hadamard(drawn(p.name, p), p)) for p in function.parameters]
    return ex.Sum(op.Exp(ex.add(*forms) / 3) * drawn("weight", function), _INDEX, _TERMS)


def with_integrable_functions(claim: Claim) -> Claim:
    """Only functions of a variable that is integrated over, and with no declared structure."""
    averages = [n for n in ex.nodes(claim.left, claim.right) if isinstance(n, ex.Expectation)]
    forms: dict[Expr, Expr] = {
        node: _exponentials(node)
        for average in averages
        for node in ex.nodes(average.operand)
        if isinstance(node, ex.Symbol) and average.variable in node.parameters
        if node.structure == "general"
    }
    if not forms or claim.given:
        return claim
    left, right = (ex.transform(s, forms.get, lambda _: True) for s in (claim.left, claim.right))
    return replace(claim, left=left, right=right)
