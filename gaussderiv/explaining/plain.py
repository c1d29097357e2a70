"""One derivation on its own: for a terminal, for Jupyter, and as data."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.explaining.reasons import conditions_of, convention_of, reason_of
from gaussderiv.explaining.wording import wording_for
from gaussderiv.expressions import Expr
from gaussderiv.expressions.printing import to_latex, to_text, to_unicode
from gaussderiv.kernel import Chain, Step, continues

_RELATIONS = {"equal": "=", "constant": "=", "proportional": "∝"}
_WIDTH = 100


def without_latex(text: str) -> str:
    """The little LaTeX that the wording holds, as Unicode."""
    for old, new in (
        (r"^{\mathsf{T}}", "ᵀ"),
        (r"\operatorname", ""),
        (r"\mathrm", ""),
        (r"\mathbf", ""),
        (r"\,", " "),
        ("^{ij}", "ⁱʲ"),
        ("_{ji}", "ⱼᵢ"),
        ("_{ij}", "ᵢⱼ"),
        (r"\times", "×"),
    ):
        text = text.replace(old, new)
    return re.sub(r"[${}]", "", text)


def plain_reason(step: Step) -> str:
    stated = [reason.remark for reason in step.rules if reason.kind == "stated"]
    return stated[0] if stated else without_latex(reason_of(step, wording_for("en"), to_unicode))


def plain_convention(derivation: Chain) -> str:
    return without_latex(convention_of(derivation, wording_for("en"), to_unicode))


def with_constant(steps: Sequence[Step]) -> list[bool]:
    """For each line, whether it ends in "+ const"."""
    return list(
        itertools.accumulate(
            (s.claim.relation.kind == "constant" for s in steps), lambda a, b: a or b
        )
    )


def definitions_in(derivation: Chain) -> list[ex.Named]:
    """One for each name. A footnote may have its own, of symbols that stand for names."""
    chains = derivation.walk()[::-1]
    formulas = [
        derivation.start,
        derivation.result,
        *(f for chain in chains for f in chain.formulas),
    ]
    names = [node for node in ex.nodes(*formulas) if isinstance(node, ex.Named)]
    first = {name.name: name for name in reversed(names)}
    return [name for name in names if first[name.name] is name]


def adjoint_of(chain: Chain) -> ex.Named | None:
    """The name that a derivative gets in its last step, which is shown in place of that step."""
    if not (chain.steps[1:] and isinstance(chain.claim.left, ex.Derivative)):
        return None
    name, last = chain.result, chain.steps[-1].claim
    return name if isinstance(name, ex.Named) and name.operand is last.left else None


def _lines(chain: Chain, show: Callable[[Expr], str]) -> Iterator[tuple[Step, str, bool]]:
    """Each step, its left side if it starts an equation, and whether it ends in "+ const"."""
    adjoint, loose = adjoint_of(chain), with_constant(chain.steps)
    for k, step in enumerate(chain.steps[: -1 if adjoint else None]):
        left = "" if k and continues(chain.steps[k - 1], step) else show(step.claim.left)
        is_named = adjoint and step.claim.left is chain.claim.left
        yield step, f"{show(chain.result)} := {left}" if is_named and left else left, loose[k]


def _chains(derivations: Sequence[Chain]) -> list[Chain]:
    return [*dict.fromkeys(chain for each in derivations for chain in each.walk())]


def _names(derivations: Sequence[Chain]) -> list[ex.Named]:
    """Those that no line defines."""
    adjoints = [adjoint_of(chain) for chain in _chains(derivations)]
    names = dict.fromkeys(name for each in derivations for name in definitions_in(each))
    return [name for name in names if name not in adjoints]


def _needs(derivations: Sequence[Chain], show: Callable[[Expr], str]) -> str:
    conditions = [*dict.fromkeys(c for each in derivations for c in each.conditions)]
    return conditions_of(conditions, wording_for("en"), show)


def to_terminal(*derivations: Chain) -> str:
    blocks = []
    for chain in _chains(derivations):
        lines = [] if chain.steps else [to_unicode(chain.start)]
        lines += ["For example, with any 2×2 matrix A:"] * chain.is_example
        for step, left, loose in _lines(chain, to_unicode):
            lines += [left] * bool(left)
            line = (
                f"  {_RELATIONS[step.claim.relation.kind]} "
                f"{to_unicode(step.claim.right)}{' + const' * loose}"
            )
            reason = f"[{plain_reason(step)}]"
            fits = max(len(line), 48) + len(reason) + 2 <= _WIDTH
            lines.append(
                f"{line:<48}  {reason}"
                if fits
                else f"{line}\n{reason:>{min(_WIDTH, 50 + len(reason))}}"
            )
        blocks.append("\n".join(lines))
    where = [f"where {to_unicode(n)} = {to_unicode(n.operand)}" for n in _names(derivations)]
    given = dict.fromkeys(pair for each in derivations for pair in each.given)
    where += [f"given {to_unicode(symbol)} = {to_unicode(value)}" for symbol, value in given]
    where.append(_needs(derivations, to_unicode))
    return "\n\n".join([*blocks, "\n".join(where)]).strip()


def to_notebook(*derivations: Chain) -> str:
    rows = []
    for chain in _chains(derivations):
        rows += [] if chain.steps else [f"& {to_latex(chain.start)}"]
        for step, left, loose in _lines(chain, to_latex):
            rows += [f"& {left}"] * bool(left)
            sign = r"\propto" if step.claim.relation.kind == "proportional" else "="
            reason = re.sub(r"[\\{}$%&#_^~]", " ", plain_reason(step))
            constant = r" + \text{const}" * loose
            rows.append(
                rf"&\quad {sign} {to_latex(step.claim.right)}{constant} && \text{{{reason}}}"
            )
    rows += [rf"& {to_latex(n)} := {to_latex(n.operand)}" for n in _names(derivations)]
    if needs := _needs(derivations, lambda formula: f"${to_latex(formula)}$"):
        rows.append(rf"& \text{{{needs}}}")
    return "$$\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}$$"


def to_data(derivation: Chain) -> dict[str, Any]:
    """Formulas are in the canonical spelling."""
    steps = [step for chain in derivation.walk() for step in chain.steps]
    return {
        "result": to_text(derivation.result),
        "latex": to_latex(derivation.result),
        "convention": plain_convention(derivation),
        "definitions": {name.name: to_text(name.operand) for name in definitions_in(derivation)},
        "steps": [
            {
                "left": to_text(step.claim.left),
                "right": to_text(step.claim.right),
                "rule": step.rule,
                "reason": plain_reason(step),
                "verdict": step.verdict.status,
                "points": step.verdict.points,
            }
            for step in steps
        ],
    }
