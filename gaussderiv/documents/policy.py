"""Which verdict a line gets. One that fails is refuted unless it has an excuse of its own.

No excuse makes a line hold; it leaves it unchecked, with the comment that would settle it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from gaussderiv import expressions as ex
from gaussderiv.checker import Repair, judge, samples
from gaussderiv.documents.claims import Outcome, Question, unchecked, with_unknown_variable
from gaussderiv.documents.equations import looks_like_equation, solved_for
from gaussderiv.documents.inferred import alternatives, mending, slips, solving
from gaussderiv.documents.inferred.chains import Sign
from gaussderiv.documents.inferred.lines import Examination, NoVariable, Version
from gaussderiv.documents.inferred.lines import Line as InferredLine
from gaussderiv.documents.inferred.names import MOMENTS
from gaussderiv.documents.inferred.record import Definition
from gaussderiv.documents.inferred.shapes import NoFit
from gaussderiv.documents.items import letters_in, macros_in, spelling
from gaussderiv.documents.scopes import MeaningsInScope
from gaussderiv.documents.suppositions import Supposition, holding_under, resting_on
from gaussderiv.documents.units import in_other_units
from gaussderiv.errors import InputError, Unchecked
from gaussderiv.expressions import Claim, Expr
from gaussderiv.findings import Cause, Finding, Place, finding, written
from gaussderiv.operators import language as fn

_ASSUME = "if it is an assumption, mark it with the comment `gaussderiv: assume`"
_UNEXPLAINED = "it fails as it was read, but may rest on something unsaid"


@dataclass(frozen=True)
class Line:
    """A relation sign, with what is said around it."""

    question: Question
    place: Place
    is_conditional: bool  # by a condition in words, an arrow or a "suppose"
    suppositions: Sequence[Supposition]


@dataclass(frozen=True)
class Ruling:
    finding: Finding
    equation: Claim | None = None  # if the line may restrict its symbols from here on


def rule_on(line: Line, outcome: Outcome, scope: MeaningsInScope) -> Ruling:
    claim, verdict, place = outcome.claim, outcome.verdict, line.place
    if claim is None or verdict is None:
        return Ruling(_without_claim(line, outcome, scope))
    if verdict.status != "refuted":
        return Ruling(finding(claim, verdict, place))
    if line.question.kind != "equal" and not line.question.variables:
        return Ruling(with_unknown_variable(claim, line.question.kind, place))
    equation = claim if claim.relation.kind == "equal" else None
    if rounded := _as_rounded(claim, outcome.decimals, place):
        return Ruling(rounded)
    if supposed := holding_under(claim, [s for s in line.suppositions if s.is_explicit]):
        note = f"under what line {supposed[0].line} supposes"
        return Ruling(Finding("holds", place, written(claim), note, points=supposed[1].points))
    if line.is_conditional:
        reason = "it does not hold in general, and may be supposed or have a condition"
        return Ruling(unchecked(place, f"{reason}; {_ASSUME}", claim), equation)
    if excuse := next(_excuses(claim, line, outcome, scope), None):
        return Ruling(unchecked(place, excuse, claim), equation if solved_for(claim) else None)
    found = finding(claim, verdict, place)
    if outcome.odd:
        other = Repair("reading", f"it holds if {outcome.odd.other}")
        return Ruling(replace(found, repairs=(*found.repairs, other)))
    has_names = bool(
        letters_in([*line.question.left, *line.question.right]) & scope.defined_in.keys()
    )
    if not (found.repairs or scope.context.declared) and has_names:
        return Ruling(unchecked(place, _UNEXPLAINED, claim, Cause.UNEXPLAINED))
    if not found.repairs and looks_like_equation(claim):
        reason = f"it looks like an equation to solve, a constraint or an update; {_ASSUME}"
        return Ruling(unchecked(place, reason, claim), equation)
    return Ruling(found)


def _without_claim(line: Line, outcome: Outcome, scope: MeaningsInScope) -> Finding:
    """Shapes that do not fit refute a line, unless a letter may have another shape here."""
    question, place = line.question, line.place
    misfit = question.misfit(outcome)
    if misfit is None:
        return unchecked(place, str(outcome.error))
    if outcome.odd:
        return unchecked(place, f"it holds only if {outcome.odd.other}; add brackets")
    if reused := sorted(letters_in([*question.left, *question.right]) & scope.reused):
        return unchecked(
            place, f"{misfit}, but the text gives {reused[0]} a new meaning; declare it"
        )
    is_declared = bool(scope.context.declared) and spelling(question.left) != "I"
    if misfit.may_be_special_case or line.is_conditional or not is_declared:
        return unchecked(place, f"{misfit}; if it is a special case, declare that")
    return Finding("refuted", place, reason=f"the shapes do not fit: {misfit}")


def _excuses(claim: Claim, line: Line, outcome: Outcome, scope: MeaningsInScope) -> Iterator[str]:
    """Why a claim that fails at random points may still be right."""
    yield from outcome.doubts
    if outcome.odd and not outcome.is_odd_ruled_out:
        yield f"it holds only if {outcome.odd.other}; add brackets"
    if pair := solved_for(claim):
        yield f"it gives the declared symbol {pair[0]} a value; {_ASSUME}"
    for words, other in in_other_units(claim):
        if judge(other, 4).holds or _as_rounded(other, outcome.decimals, line.place):
            yield f"it holds if {words}"
    if fn.pi in claim.formulas or 1 - fn.pi in ex.nodes(*claim.formulas):
        yield "π may be a symbol here; declare it"
    if (at := scope.context.customs.get("modulus")) and not (claim.left.free or claim.right.free):
        yield f"the text before line {at} may count modulo some number"
    if _holds_summed(claim):
        yield "it holds only if a repeated index is summed over; write the sum"
    for old, new, at in scope.rivals[-4:]:
        is_used = at != line.place.line and old in ex.nodes(claim.left, claim.right)
        if is_used and _holds_with(claim, old, new):
            yield f"it holds only if line {at} is a new definition; write that one with :="
    if supposition := resting_on(claim, line.suppositions):
        advice = "declare that, or use the comment `gaussderiv: assume`"
        yield f"it may rest on what line {supposition.line} supposes; {advice}"
    for names, at in scope.context.unread_assumptions:
        if names.intersection(map(str, claim.left.free | claim.right.free)):
            yield f"it may rest on the assumption of line {at}, which cannot be read"


def _holds_with(claim: Claim, old: Expr, new: Expr) -> bool:
    with contextlib.suppress(InputError):
        left, right = (ex.substitute(side, {old: new}) for side in (claim.left, claim.right))
        return judge(replace(claim, left=left, right=right)).holds
    return False


def _holds_summed(claim: Claim) -> bool:
    """In Einstein's convention, an index that stands on one side only is summed over."""

    def summed(side: Expr, other: Expr) -> Expr:
        terms = []
        for term in ex.terms_of(side):
            for index in sorted(term.free - other.free, key=str):
                if isinstance(index, ex.Index) and (bounds := ex.index_bounds(term, index))[1:]:
                    term = ex.Sum(term, index, bounds[0])
            terms.append(term)
        return ex.Add(*terms) if terms[1:] else terms[0]

    left, right = summed(claim.left, claim.right), summed(claim.right, claim.left)
    is_changed = (left, right) != (claim.left, claim.right)
    return is_changed and judge(replace(claim, left=left, right=right)).holds


def _numbers(value: object) -> list[float]:
    return [n for part in value for n in _numbers(part)] if isinstance(value, list) else [value]  # type: ignore[list-item]


def _as_rounded(claim: Claim, decimals: Sequence[Decimal], place: Place) -> Finding | None:
    """A number rounded as shown holds. Rounded numbers within a formula leave it unchecked."""
    is_numeric = not (claim.left.free or claim.right.free)
    if not decimals and is_numeric and isinstance(claim.right, ex.Num) and claim.right.value > 99:
        decimals = [Decimal(int(claim.right.value))]
    if not decimals:
        return None
    try:
        points = [map(_numbers, s.outputs) for s in samples([], claim.formulas[:2], 3, claim.given)]
    except Unchecked:
        return None
    pairs = [pair for left, right in points for pair in zip(left, right, strict=True)]
    gap, size = max(abs(a - b) for a, b in pairs), max(abs(b) for _, b in pairs)
    unit = max(10.0 ** int(number.as_tuple().exponent) for number in decimals)
    digits = max(len(number.as_tuple().digits) for number in decimals)
    shown = [n for side in claim.formulas[:2] for n in (side.args or [side])]
    if (
        is_numeric
        and digits > 1
        and gap <= unit / 2 < 0.5
        and any(isinstance(node, ex.Num) for node in shown)
    ):
        return Finding("holds", place, written(claim), "to the digits shown", points=1)
    is_close = gap <= (
        max(0.99, len(decimals) / 2) * unit
        if is_numeric
        else 2 * size * 10.0 ** (1 - digits) * (digits > 2)
    )
    reason = "the sides agree only to about the digits shown"
    return unchecked(place, reason, claim) if is_close else None


# Lines whose shapes were inferred. They are refuted only with signs that an identity was meant.


def rule_on_inferred(
    sign: Sign, found: Examination, step: solving.Move | None
) -> tuple[Finding, Version | None] | None:
    """The finding with the reading that it is about, or None for a definition."""
    place = sign.place
    if (version := found.holding) and (hint := mending.hiding_slip(found.line, version)):
        reason = "it holds only by definitions that make one of its terms vanish"
        left = unchecked(place, reason, version.claim, Cause.NOTATION)
        return replace(
            left, repairs=(replace(hint, message=f"without them, {hint.message}"),)
        ), version
    if version and _is_vacuous(sign, version):
        reason = "with the definitions in force, both of its sides are 0"
        return unchecked(place, reason, version.claim, Cause.NOTATION), version
    if version:
        note, points = version.verdict.note, version.verdict.points
        return Finding("holds", place, written(version.claim), note, points=points), version
    if step and step.proof:
        points = judge(step.proof).points
        return Finding("holds", place, written(step.version.claim), points=points), step.version
    if step and (slip := slips.in_step(sign, step)):
        return _weighed(slip, sign, step.version), step.version
    if not (found.versions or found.errors):
        return None
    failing = [version for version in found.versions if version.verdict.status == "refuted"]
    if sign.is_first and sign.chain.definition and _defines_anew(sign, found.line, failing):
        alike = [version for version in failing if not any(slips.own_symbols(version.claim))]
        if not alike or sign.item.text == ":=":
            return None
        reason = (
            "it differs from the earlier definition, and is taken as a new one; if so, write :="
        )
        return unchecked(place, reason, alike[0].claim, Cause.UNEXPLAINED), alike[0]
    slip, version = slips.in_line(sign, found, failing) or (None, None)
    if slip and version:
        return _unless_rescued(_weighed(slip, sign, version), version, found.line, failing)
    if macros := [m for m in macros_in([*sign.left, *sign.right]) if not MOMENTS.fullmatch(m)]:
        reason = f"{macros[0]} is not known; if it is a macro, give its file with --macros"
        return unchecked(place, reason, cause=Cause.MACRO), None
    if failing:
        left, is_balanced = _without_intent(sign, failing[0]), slips.is_balanced(failing[0].claim)
        return _unless_rescued(left, failing[0], found.line, failing[:1] if is_balanced else ())
    if found.versions:
        return unchecked(place, found.versions[0].verdict.note, cause=Cause.NOTATION), None
    causes: dict[type, Cause] = {NoFit: Cause.SHAPES, NoVariable: Cause.VARIABLE}
    error = found.errors[0]
    return unchecked(place, str(error), cause=causes.get(type(error), Cause.NOTATION)), None


def _is_vacuous(sign: Sign, version: Version) -> bool:
    """0 = 0 shows nothing, unless the author says that it is 0."""
    sides = [sign.chain.first, *(other.right for other in sign.chain.signs)]
    claim, is_said = version.claim, any(spelling(side[:1]) == "0" for side in sides)
    if is_said or not version.survey.used:
        return False
    return judge(Claim(claim.left, ex.ZERO, given=claim.given), 1).holds


def _defines_anew(sign: Sign, line: InferredLine, failing: Sequence[Version]) -> bool:
    """A name that is given again is restated, unless the line has symbols of its own."""
    if sign.lead.starts_anew or sign.item.text == ":=":
        return True
    is_restated = sign.chain.head is not None and line.restates(sign.chain.head)
    return not is_restated and all(slips.own_symbols(version.claim)[1] for version in failing)


def _doubts(slip: Finding, sign: Sign, version: Version) -> Iterator[str]:
    """A wrong sign or index tells by itself. A factor, a transpose, an order or an inverse is
    also how a convention or an unstated property looks, so the reading must be beyond doubt.
    """
    survey, record = version.survey, version.survey.record
    head = sign.chain.head if sign.is_first else None
    # Authors use a letter anew without saying so.
    for said in (each for each in survey.used if isinstance(each, Definition)):
        is_given_again = head and head.name.key == said.name.key and not sign.lead.goes_on
        if is_given_again or record.may_have_lapsed(said, survey.moment):
            yield f"it fails if {said.name.key} is still as line {said.place.line} defines it"
    if spelling(sign.chain.signs[-1].right) == "0" and any(r.scales_side for r in slip.repairs):
        yield "it is off by a factor, which may have been cancelled since it is set to 0"
    if any(repair.kind in ("sign", "index") for repair in slip.repairs):
        return
    yield from version.choices.doubts
    if sign.is_first and sign.chain.definition:
        yield "it differs from the earlier definition, and may be a new one; if so, write :="
    # A spare transpose is how a row or a small matrix looks, and a count how a longer sum does.
    if any(repair.kind in ("spare transpose", "count") for repair in slip.repairs[:1]):
        yield "it fails, but a shape or the reach of a sum may have been misread"
    earlier = sign.chain.signs[: sign.chain.signs.index(sign)][-1:]
    is_of_left = any(repair.side == "left" for repair in slip.repairs[:1])
    is_given = not earlier and slips.is_balanced(version.claim)
    if (is_of_left and not is_given) or any(each.place in record.unsettled for each in earlier):
        yield "it fails, but its left side may have been misread"


def _weighed(slip: Finding, sign: Sign, version: Version) -> Finding:
    """The refutation, or else an unchecked line that shows its repair all the same."""
    if (doubt := next(_doubts(slip, sign, version), None)) is None:
        return slip
    left = unchecked(sign.place, doubt, version.claim, Cause.UNEXPLAINED)
    return replace(left, repairs=slip.repairs if slip.place == sign.place else ())


def _unless_rescued(
    slip: Finding, version: Version, line: InferredLine, failing: Sequence[Version]
) -> tuple[Finding, Version]:
    """A refutation needs the line to fail under every typing that the text allows."""
    for other in failing:
        if excuse := alternatives.rescuing(line, other):
            assert slip.place is not None
            cause = Cause.NEEDS_DECLARATION if excuse.declarations else Cause.NOTATION
            left = unchecked(slip.place, f"it holds if {excuse.words}", other.claim, cause)
            return replace(left, wanted=excuse.declarations), other
    return slip, version


def _without_intent(sign: Sign, version: Version) -> Finding:
    claim, unknowns = version.claim, version.survey.unknowns.values()
    has_unknown = any(u.is_unread or u.is_function for u in unknowns) or version.survey.implied
    if has_unknown or any(unknown.is_hidden for unknown in unknowns):
        reason = "it does not hold for every function, density or distribution"
        if version.choices.doubts and not (has_unknown or version.survey.measures):
            reason = version.choices.doubts[0]
        return unchecked(sign.place, reason, claim, Cause.UNKNOWN_PARTS)
    if any(slips.own_symbols(claim)) or ex.is_zero(claim.left) or ex.is_zero(claim.right):
        reason = "it is an equation or a model, or rests on a fact that was not read"
        return unchecked(sign.place, reason, claim, Cause.EQUATION)
    return unchecked(sign.place, _UNEXPLAINED, claim, Cause.UNEXPLAINED)
