"""Which verdict a line gets. One that fails is refuted unless it has an excuse of its own.

No excuse makes a line hold; it leaves it unchecked, with the comment that would settle it.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from gaussderiv import expressions as ex
from gaussderiv.checker import judge, repairs, samples
from gaussderiv.documents.claims import Outcome, Question, unchecked, with_unknown_variable
from gaussderiv.documents.equations import looks_like_equation, solved_for
from gaussderiv.documents.inferred import alternatives, mending, solving
from gaussderiv.documents.inferred.chains import Sign
from gaussderiv.documents.inferred.effort import MOST_TO_MEND, effort
from gaussderiv.documents.inferred.lines import Examination, NoVariable, Version
from gaussderiv.documents.inferred.lines import Line as InferredLine
from gaussderiv.documents.inferred.names import MOMENTS, keys_in
from gaussderiv.documents.inferred.record import Definition
from gaussderiv.documents.inferred.shapes import NoFit
from gaussderiv.documents.items import letters_in, macros_in, spelling
from gaussderiv.documents.operators import is_derivative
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
        return Ruling(replace(found, repairs=(*found.repairs, f"it holds if {outcome.odd.other}")))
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
        return replace(left, repairs=(f"without them, {hint}",)), version
    if version and _is_vacuous(sign, version):
        reason = "with the definitions in force, both of its sides are 0"
        return unchecked(place, reason, version.claim, Cause.NOTATION), version
    if version:
        note, points = version.verdict.note, version.verdict.points
        return Finding("holds", place, written(version.claim), note, points=points), version
    if step and (ruled := _rule_on_step(sign, step)):
        return ruled, step.version
    if not (found.versions or found.errors):
        return None
    failing = [version for version in found.versions if version.verdict.status == "refuted"]
    if sign.is_first and sign.chain.definition and _defines_anew(sign, found.line, failing):
        alike = [version for version in failing if not any(_own_symbols(version.claim))]
        if not alike or sign.item.text == ":=":
            return None
        reason = (
            "it differs from the earlier definition, and is taken as a new one; if so, write :="
        )
        return unchecked(place, reason, alike[0].claim, Cause.UNEXPLAINED), alike[0]
    for version in failing:
        if slip := _slip(sign, version):
            return _unless_rescued(
                _unless_lapsed(slip, sign, version), version, found.line, failing
            )
    is_misfit = not found.versions and isinstance(found.errors[0], NoFit)
    is_cheap = bool(failing) and effort(failing[0].claim) <= MOST_TO_MEND
    is_balanced = is_cheap and not any(_own_symbols(failing[0].claim))
    is_suspect = (is_misfit or is_balanced) and _may_be_identity(sign) and _has_transposes(sign)
    mended = mending.with_transpose_mended(found.line) if is_suspect else None
    is_evident = mended and _is_long(mended[0].claim) and _has_arrays(mended[0])
    if (
        mended
        and is_evident
        and not alternatives.holds_with_rows(found.line, mended[0].survey.plan)
    ):
        reason = "the shapes do not fit" * is_misfit
        slip = Finding("refuted", place, "", reason, repairs=(mended[1],))
        slip = _unless_lapsed(slip, sign, mended[0])
        return _unless_rescued(slip, mended[0], found.line, failing)
    if macros := [m for m in macros_in([*sign.left, *sign.right]) if not MOMENTS.fullmatch(m)]:
        reason = f"{macros[0]} is not known; if it is a macro, give its file with --macros"
        return unchecked(place, reason, cause=Cause.MACRO), None
    if failing:
        left = _without_intent(sign, failing[0])
        return _unless_rescued(left, failing[0], found.line, failing[:1] if is_balanced else ())
    if found.versions:
        return unchecked(place, found.versions[0].verdict.note, cause=Cause.NOTATION), None
    causes: dict[type, Cause] = {NoFit: Cause.SHAPES, NoVariable: Cause.VARIABLE}
    error = found.errors[0]
    return unchecked(place, str(error), cause=causes.get(type(error), Cause.NOTATION)), None


def _is_vacuous(sign: Sign, version: Version) -> bool:
    """0 = 0 shows nothing, unless the author says that it is 0."""
    sides = [sign.chain.first, *(other.right for other in sign.chain.signs)]
    if not version.survey.used or any(spelling(side[:1]) == "0" for side in sides):
        return False
    return _starts_from_zero(version.claim)


def _starts_from_zero(claim: Claim) -> bool:
    return judge(Claim(claim.left, ex.ZERO, given=claim.given), 1).holds


def _defines_anew(sign: Sign, line: InferredLine, failing: Sequence[Version]) -> bool:
    """A name that is given again is restated, unless the line has symbols of its own."""
    if sign.lead.starts_anew or sign.item.text == ":=":
        return True
    is_restated = sign.chain.head is not None and line.restates(sign.chain.head)
    return not is_restated and all(_own_symbols(version.claim)[1] for version in failing)


def _has_transposes(sign: Sign) -> bool:
    return any(mark in spelling([*sign.left, *sign.right]) for mark in ("^{T}", "^{⊤}"))


def _has_arrays(version: Version) -> bool:
    return not all(node.is_scalar for node in ex.nodes(*version.claim.formulas))


def _may_be_identity(sign: Sign) -> bool:
    is_conditional = sign.is_conditional and not sign.chain.is_concluded
    sides = (sign.left, sign.right), (sign.right, sign.left)
    is_fixed_point = any(
        spelling(a) in keys_in(b) and not any(map(is_derivative, b)) for a, b in sides
    )
    return not (is_conditional or is_fixed_point or (sign.lead.supposes and sign.is_first))


def _unless_lapsed(slip: Finding, sign: Sign, version: Version) -> Finding:
    """Authors use a letter anew without saying so. The repair is shown all the same."""
    survey = version.survey
    for used in (said for said in survey.used if isinstance(said, Definition)):
        is_restated = (
            sign.is_first and sign.chain.head and sign.chain.head.name.key == used.name.key
        )
        if survey.record.may_have_lapsed(used, survey.moment) or (
            is_restated and not sign.lead.goes_on
        ):
            reason = f"it fails if {used.name.key} is still as line {used.place.line} defines it"
            left = unchecked(sign.place, reason, version.claim, Cause.UNEXPLAINED)
            return replace(left, repairs=slip.repairs if slip.place == sign.place else ())
    return slip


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


def _rule_on_step(sign: Sign, step: solving.Move) -> Finding | None:
    claim, place = step.version.claim, sign.place
    if step.proof:
        return Finding("holds", place, written(claim), points=judge(step.proof).points)
    if not step.has_same_symbols or step.source.chain is not sign.chain.before:
        return None
    is_new = sign.lead.supposes and step.source.chain.display != sign.chain.display
    is_doubtful = (
        is_new or step.version.choices.doubts or ex.visible(ex.Derivative, *claim.formulas)
    )
    # Short equations, as in a system, are often one change apart by chance.
    is_evident = sign.chain.is_concluded or solved_for(claim) or _is_long(claim, 12)
    if is_evident and not is_doubtful and (repair := solving.repair_of(step)):
        reason = "it does not follow from the equation before it"
        return Finding("refuted", place, written(claim), reason, repairs=(repair,))
    return None


def _own_symbols(claim: Claim) -> tuple[set[Expr], set[Expr]]:
    left, right = (set[Expr](ex.symbols_in(side)) for side in (claim.left, claim.right))
    return left - right, right - left


def _slip(sign: Sign, version: Version) -> Finding | None:
    """The refutation, if the line shows that it is meant as an identity."""
    claim, survey = version.claim, version.survey
    if version.choices.doubts or version.choices.decimals or not _may_be_identity(sign):
        return None
    has_derivative = bool(ex.visible(ex.Derivative, claim.left))
    is_worked_out = has_derivative and _stands_alone(version)
    if not (has_derivative or _is_long(claim)) or effort(claim) > MOST_TO_MEND:
        return None
    if _is_condition(claim) or (_gives_value(sign) and not is_worked_out):
        return None
    if _has_loose_index(claim):
        hint = mending.with_other_index(claim)
        return Finding("refuted", sign.place, written(claim), repairs=(hint,)) if hint else None
    hints = mending.hints_for(version)
    is_concrete = not (survey.measures or ex.visible(ex.At, *claim.formulas))
    refuted = Finding("refuted", sign.place, written(claim))
    is_restated = sign.is_first and sign.chain.definition is not None
    if blamed := mending.with_definition_mended(version):
        definition, change = blamed
        if not (hints or is_restated or repairs(claim, version.verdict)):
            reason = f"line {sign.place.line} fails with this definition of {definition.name.key}"
            hint = f"that line holds if you {change} here"
            return replace(refuted, place=definition.place, reason=reason, repairs=(hint,))
        where = f"in the definition of line {definition.place.line}"
        hints.append(f"{'or' if hints else 'it holds'} if you {change} {where}")
    if hints or (is_worked_out and not (is_restated or _starts_from_zero(claim))):
        example = str(version.verdict.counterexample) if is_concrete else ""
        return replace(refuted, counterexample=example, repairs=tuple(hints))
    return None


def _is_condition(claim: Claim) -> bool:
    """Whether its form says something of its symbols."""
    left, right = claim.left, claim.right
    return bool(
        ex.is_zero(left)
        or ex.is_zero(right)
        or solved_for(claim)
        or _own_symbols(claim)[1]
        or {*ex.terms_of(right)} < {*ex.terms_of(left)}  # that the rest vanish
        or right is left.T
        or (claim.relation.kind == "proportional" and not left.is_scalar)  # by some matrix
    )


def _gives_value(sign: Sign) -> bool:
    """As zᵀz = 1 does, in a line by itself."""
    is_alone = sum(other.item.text != "≠" for other in sign.chain.signs) == 1
    is_word = re.fullmatch(r"-?\w+", spelling(sign.right))
    return is_alone and bool(is_word) and len(keys_in(sign.right)) < 2


def _has_loose_index(claim: Claim) -> bool:
    """One that stands on one side only may be summed over, as Einstein's are."""
    return any(isinstance(leaf, ex.Index) for leaf in claim.left.free ^ claim.right.free)


def _stands_alone(version: Version) -> bool:
    """Whether nothing that is unknown or supposed could be what makes the line true."""
    survey, claim = version.survey, version.claim
    functions = {s.name for s in ex.symbols_in(*claim.formulas) if getattr(s, "parameters", ())}
    has_unknown_parts = any(
        unknown.is_unread
        or (key not in survey.moving and unknown.name.is_marked)
        or (key in functions and key not in survey.varied)
        or (key in survey.varied and bool(unknown.name.subscript or unknown.name.label))
        for key, unknown in survey.unknowns.items()
        if not unknown.is_hidden
    )
    is_sized = not (version.typed.spare_sizes or version.ties() or version.typed.strain > 3)
    is_plain = is_sized and len(survey.varied) < 2 and claim.relation.kind == "equal"
    indices = [leaf for leaf in claim.left.free if isinstance(leaf, ex.Index)]  # perhaps for i ≠ j
    return is_plain and not (
        indices[1:] or has_unknown_parts or alternatives.is_restricted(version)
    )


def _is_long(claim: Claim, least: int = 6) -> bool:
    """AB = BA and Aᵀ = −A are conditions."""
    return sum(ex.unfold(side).weight for side in claim.formulas[:2]) > least


def _without_intent(sign: Sign, version: Version) -> Finding:
    claim, unknowns = version.claim, version.survey.unknowns.values()
    has_unknown = any(u.is_unread or u.is_function for u in unknowns) or version.survey.implied
    if has_unknown or any(unknown.is_hidden for unknown in unknowns):
        reason = "it does not hold for every function, density or distribution"
        if version.choices.doubts and not (has_unknown or version.survey.measures):
            reason = version.choices.doubts[0]
        return unchecked(sign.place, reason, claim, Cause.UNKNOWN_PARTS)
    if any(_own_symbols(claim)) or ex.is_zero(claim.left) or ex.is_zero(claim.right):
        reason = "it is an equation or a model, or rests on a fact that was not read"
        return unchecked(sign.place, reason, claim, Cause.EQUATION)
    return unchecked(sign.place, _UNEXPLAINED, claim, Cause.UNEXPLAINED)
