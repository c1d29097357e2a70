"""Finds the failing lines that look like an identity with a slip. The policy weighs each."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.checker import Repair, repairs
from gaussderiv.documents.equations import solved_for
from gaussderiv.documents.inferred import alternatives, mending, solving
from gaussderiv.documents.inferred.chains import Sign
from gaussderiv.documents.inferred.effort import MOST_TO_MEND, effort
from gaussderiv.documents.inferred.lines import Examination, Line, Version
from gaussderiv.documents.inferred.names import keys_in
from gaussderiv.documents.inferred.record import Definition
from gaussderiv.documents.inferred.shapes import NoFit
from gaussderiv.documents.items import spelling
from gaussderiv.documents.operators import is_derivative
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.findings import Finding, written


def own_symbols(claim: Claim) -> tuple[set[Expr], set[Expr]]:
    left, right = (set[Expr](ex.symbols_in(side)) for side in (claim.left, claim.right))
    return left - right, right - left


def is_balanced(claim: Claim) -> bool:
    """Whether both sides have the same symbols, and a search for a repair is affordable."""
    return effort(claim) <= MOST_TO_MEND and not any(own_symbols(claim))


def _is_long(claim: Claim, least: int = 6) -> bool:
    """AB = BA and Aᵀ = −A are conditions."""
    with contextlib.suppress(InputError):  # a derivative by a defined name cannot be unfolded
        return sum(ex.unfold(side).weight for side in claim.formulas[:2]) > least
    return True


def _may_be_identity(sign: Sign) -> bool:
    if sign.is_conditional and not sign.chain.is_concluded:
        return False
    if any(map(is_derivative, sign.left)):
        return True
    sides = (sign.left, sign.right), (sign.right, sign.left)
    is_fixed_point = any(
        spelling(a) in keys_in(b) and not any(map(is_derivative, b)) for a, b in sides
    )
    return not (is_fixed_point or (sign.lead.supposes and sign.is_first))


def _is_condition(claim: Claim) -> bool:
    """Whether its form says something of its symbols."""
    left, right = claim.left, claim.right
    return bool(
        ex.is_zero(left)
        or ex.is_zero(right)
        or solved_for(claim)
        or own_symbols(claim)[1]
        or {*ex.terms_of(right)} < {*ex.terms_of(left)}  # that the rest vanish
        or right is left.T
        or (claim.relation.kind == "proportional" and not left.is_scalar)  # by some matrix
    )


def _stands_alone(version: Version) -> bool:
    """Whether nothing that is unknown or supposed could be what makes the line true."""
    survey, claim = version.survey, version.claim
    if version.choices.doubts or any(isinstance(said, Definition) for said in survey.used):
        return False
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


def in_step(sign: Sign, step: solving.Move) -> Finding | None:
    """In an equation that should follow from the one before it."""
    claim = step.version.claim
    if not step.has_same_symbols or step.source.chain is not sign.chain.before:
        return None
    is_new = sign.lead.supposes and step.source.chain.display != sign.chain.display
    if is_new or step.version.choices.doubts or ex.visible(ex.Derivative, *claim.formulas):
        return None
    # Short equations, as in a system, are often one change apart by chance.
    is_evident = sign.chain.is_concluded or solved_for(claim) or _is_long(claim, 12)
    if is_evident and (repair := solving.repair_of(step)):
        reason = "it does not follow from the equation before it"
        return Finding("refuted", sign.place, written(claim), reason, repairs=(repair,))
    return None


def _in_reading(sign: Sign, version: Version) -> Finding | None:
    claim, survey = version.claim, version.survey
    has_derivative = bool(ex.visible(ex.Derivative, claim.left))
    if version.choices.decimals or effort(claim) > MOST_TO_MEND or _is_condition(claim):
        return None
    if not (has_derivative or _is_long(claim)):
        return None
    refuted = Finding("refuted", sign.place, written(claim))
    if any(isinstance(leaf, ex.Index) for leaf in claim.left.free ^ claim.right.free):
        hint = mending.with_other_index(claim)  # or else it may be summed over, as Einstein's are
        return replace(refuted, repairs=(hint,)) if hint else None
    hints = mending.hints_for(version)
    if not version.choices.doubts and (blamed := mending.with_definition_mended(version)):
        definition, change = blamed
        is_restated = sign.is_first and sign.chain.definition is not None
        if not (hints or is_restated or repairs(claim, version.verdict)):
            reason = f"line {sign.place.line} fails with this definition of {definition.name.key}"
            hint = Repair(change.kind, f"that line holds if you {change.description} here")
            return replace(refuted, place=definition.place, reason=reason, repairs=(hint,))
        where = f"in the definition of line {definition.place.line}"
        message = f"{'or' if hints else 'it holds'} if you {change.description} {where}"
        hints.append(Repair(change.kind, message))
    is_worked_out = has_derivative and not ex.visible(ex.Derivative, claim.right)
    if not (hints or (is_worked_out and _stands_alone(version))):
        return None
    is_concrete = not (survey.measures or ex.visible(ex.At, *claim.formulas))
    example = str(version.verdict.counterexample) if is_concrete else ""
    return replace(refuted, counterexample=example, repairs=tuple(hints))


def _in_transposes(sign: Sign, line: Line, is_misfit: bool) -> tuple[Finding, Version] | None:
    """A transpose that is missing or spare changes the shapes, so the line is typed again."""
    text = spelling([*sign.left, *sign.right])
    mended = mending.with_transpose_mended(line) if "^{T}" in text or "^{⊤}" in text else None
    if mended is None:
        return None
    version, hint = mended
    has_arrays = not all(node.is_scalar for node in ex.nodes(*version.claim.formulas))
    if not (has_arrays and _is_long(version.claim)) or alternatives.holds_with_rows(
        line, version.survey.plan
    ):
        return None
    reason = "the shapes do not fit" * is_misfit
    return Finding("refuted", sign.place, "", reason, repairs=(hint,)), version


def in_line(
    sign: Sign, found: Examination, failing: Sequence[Version]
) -> tuple[Finding, Version] | None:
    """With the reading that shows it."""
    if not _may_be_identity(sign):
        return None
    for version in failing:
        if slip := _in_reading(sign, version):
            return slip, version
    is_misfit = not found.versions and isinstance(found.errors[0], NoFit)
    is_suspect = is_misfit or any(is_balanced(version.claim) for version in failing[:1])
    return _in_transposes(sign, found.line, is_misfit) if is_suspect else None
