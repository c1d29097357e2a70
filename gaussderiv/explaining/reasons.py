"""Puts a step's reason into words."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.explaining.wording import Wording
from gaussderiv.expressions import Condition, Expr
from gaussderiv.kernel import Chain, Reason, Step


def _as_shown(symbol: Expr, step: Step) -> Expr:
    """A line that shows only Λ = Σ⁻¹ uses the symmetry of Λ."""
    shown = ex.nodes(step.claim.left, step.claim.right, enter=ex.is_open)
    inverses = [n for n in shown if isinstance(n, ex.Named) and n.operand is ex.Inverse(symbol)]
    return symbol if symbol in shown or not inverses else inverses[0]


def _multiplication(step: Step, words: Wording, math: Callable[[Expr], str]) -> str:
    """Says which factor an equation was multiplied by, and on which side."""
    assert step.equivalence is not None
    left, right = step.equivalence.left_factor, step.equivalence.right_factor
    sides = {"scalar" if left.is_scalar else "left": left, "right": right}
    factors = [
        words(f"multiply-{side}", factor=math(STRUCTURED.inverse(STRUCTURED.tidy(factor))))
        for side, factor in sides.items()
        if factor is not ex.ONE and not isinstance(factor, ex.Eye)
    ]
    return words("multiplied", factors=words.listed(factors))


def conditions_of(
    conditions: Sequence[Condition], words: Wording, math: Callable[[Expr], str]
) -> str:
    """The sentence that states what a result needs."""

    def phrase(condition: Condition) -> str:
        is_number = condition.kind == "invertible" and condition.formula.is_scalar
        kind = "nonzero" if is_number else condition.kind
        return words(f"condition-{kind}", formula=math(condition.formula))

    return (
        words("provided", conditions=words.listed([*map(phrase, conditions)])) if conditions else ""
    )


def _in_words(reason: Reason, step: Step, words: Wording, math: Callable[[Expr], str]) -> str:
    if reason.kind == "stated":
        return words.translated(reason.remark)
    if reason.identity:
        return f"{math(reason.identity.left)} = {math(reason.identity.right)}"
    if reason.name in ("multiply-through", "solve"):
        return _multiplication(step, words, math)
    source = words.translated(reason.remark) if reason.name == "instance" else reason.reference
    return (
        words("cited", text=words.reason(reason), source=source) if source else words.reason(reason)
    )


def reason_of(
    step: Step, words: Wording, math: Callable[[Expr], str], footnotes: Sequence[str] = ()
) -> str:
    """`math` marks up a formula for the sentence. `footnotes` are the references to add."""
    parts = [*dict.fromkeys(_in_words(reason, step, words, math) for reason in step.rules)]
    by_structure: dict[str, list[str]] = {}
    for symbol, kind in step.structure.items():
        by_structure.setdefault(kind, []).append(math(_as_shown(symbol, step)))
    for kind, names in by_structure.items():
        parts.append(
            words(
                "are" if names[1:] else "is",
                names=words.listed(names),
                what=words("cholesky" if kind == "lower" else kind),
            )
        )
    reason = words("semicolon").join(filter(None, parts))
    return (
        words("see", reason=reason, places=words("comma").join(footnotes)) if footnotes else reason
    )


def convention_of(derivation: Chain, words: Wording, math: Callable[[Expr], str]) -> str:
    """The sentence that says how the derivative is laid out. Other chains have none."""
    left = derivation.claim.left
    if not isinstance(left, ex.Derivative | ex.TiedDerivative | ex.Differential):
        return ""
    variable = left.variable
    structure = ex.structure_of(variable)
    if isinstance(left, ex.TiedDerivative):
        key = "tied"
    elif isinstance(left, ex.Differential):
        key = "differential"
    elif variable.is_scalar:
        key = "entry" if isinstance(variable, ex.Entry) else "scalar"
    elif not left.operand.is_scalar:
        key = "jacobian"
    elif structure in ex.SQUARE_STRUCTURES:
        key = "symmetric" if structure == "spd" else structure
    else:
        key = "vector" if variable.is_column else "matrix"
    return words(f"convention-{key}", X=math(variable))
