"""Shrinks a refutation until a reader can try it by hand."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from flint import arb_mat

from gaussderiv import expressions as ex
from gaussderiv.checker.comparison import Comparison, bits_for, compare
from gaussderiv.checker.sampling import Trial
from gaussderiv.checker.trials import size_names, small_trials
from gaussderiv.checker.values import CannotEvaluate, Value, entries, largest, precision
from gaussderiv.expressions import Claim

_MOST_DIGITS = 1_300
_MOST_SHOWN_ENTRIES = 64


@dataclass(frozen=True)
class Counterexample:
    values: dict[str, str]
    left: str
    right: str

    def __str__(self) -> str:
        values = ", ".join(f"{name} = {value}" for name, value in self.values.items())
        return (
            f"{'at ' + values + ': ' if values else ''}left is {self.left}, right is {self.right}"
        )


@precision()
def find_counterexample(claim: Claim, refuting: Trial) -> Counterexample:
    names, bits = size_names(claim, shrink=False), bits_for(claim)
    is_large = names != size_names(claim, shrink=True)
    small = () if is_large else small_trials(claim, names, dict(refuting.structures))
    for trial, digits in itertools.chain(
        zip(small, itertools.repeat(bits)), [(refuting, bits), (refuting, 4 * bits)]
    ):
        try:
            comparison = compare(claim, trial, digits)
        except CannotEvaluate:
            continue
        if comparison.outcome == "differ":
            break
    return _describe(claim, comparison)


def _describe(claim: Claim, comparison: Comparison) -> Counterexample:
    point = comparison.point
    assert point is not None
    leaves = frozenset[ex.Expr]().union(*[formula.free for formula in claim.formulas])
    shown = [leaf for leaf in ex.nodes(*claim.formulas) if leaf in leaves]
    shown += sorted(leaves.difference(shown), key=str)
    shown.sort(key=lambda leaf: not isinstance(leaf, ex.Size | ex.Part))
    values = {str(leaf): show(point(leaf)) for leaf in shown}
    digits = 4
    left, right = comparison.left, comparison.right
    while digits < _MOST_DIGITS and show(left, digits) == show(right, digits):
        if len(entries(left)) > _MOST_SHOWN_ENTRIES:
            pairs = zip(entries(left), entries(right), strict=True)
            left, right = max(pairs, key=lambda pair: largest(pair[0] - pair[1]))
            values["the entry that differs most"] = "compared"
        else:
            digits += digits // 2
    if claim.relation.variables:
        changed = ", ".join(map(str, claim.relation.variables))
        how = "their falls" if claim.relation.kind == "constant" else "cross-multiplied"
        return Counterexample(
            values, show(left, digits), f"{show(right, digits)} ({how}, as {changed} changes)"
        )
    return Counterexample(values, show(left, digits), show(right, digits))


def show(value: Value, digits: int = 4) -> str:
    if len(value if isinstance(value, list) else entries(value)) > _MOST_SHOWN_ENTRIES:
        return "(large)"
    if isinstance(value, list):
        members = (m[0, 0] if m.nrows() * m.ncols() == 1 else m for m in value)
        return f"({', '.join(show(member, digits) for member in members)})"
    noise = largest(value) * 1e-40 if digits < 30 else 0

    def number(entry: Value) -> str:
        if entry.contains(0) or abs(entry) < noise:
            return "0"
        mantissa, e, exponent = entry.mid().str(digits, radius=False).partition("e")
        return str(
            (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + e + exponent
        )

    if not isinstance(value, arb_mat):
        return number(value)
    if value.ncols() == 1:
        return f"[{', '.join(map(number, value.entries()))}]"
    rows = (f"[{', '.join(map(number, row))}]" for row in value.tolist())
    return f"[{', '.join(rows)}]"
