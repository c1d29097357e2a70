"""A logarithm may be to the base 2 or 10, an angle in degrees, and a share in per cent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.expressions import Claim, Expr
from gaussderiv.operators import language as fn

_UNITS: dict[str, tuple[tuple[str, ...], Callable[[Expr], Expr]]] = {
    "its logarithms are to the base 2": (("log",), lambda log: log / fn.log(ex.TWO)),
    "its logarithms are to the base 10": (("log",), lambda log: log / fn.log(ex.number(10))),
    "its angles are in degrees": (
        ("sin", "cos", "tan"),
        lambda value: value.rebuild((value.operand * fn.pi / 180,)),
    ),
}


def in_other_units(claim: Claim) -> Iterator[tuple[str, Claim]]:
    """What follows "it holds if", and the claim as it is then."""
    if isinstance(claim.right, ex.Num):  # a bare % begins a comment
        yield "its right side is a percentage", replace(claim, left=100 * claim.left)
    has_symbols = bool(claim.left.free)  # then a ln 2 in it is natural
    nodes = [node for node in ex.nodes(claim.left, claim.right) if node.free or not has_symbols]
    for words, (names, change) in _UNITS.items():
        if values := {n: change(n) for n in nodes if getattr(type(n), "name", "") in names}:
            left, right = (ex.substitute(side, values) for side in (claim.left, claim.right))
            yield words, replace(claim, left=left, right=right)
