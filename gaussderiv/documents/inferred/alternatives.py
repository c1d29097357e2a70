"""The other typings and readings that the text allows. They never make a line hold."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.documents.claims import judged
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.inferred.lines import Line, Version
from gaussderiv.documents.inferred.survey import Plan
from gaussderiv.documents.inferred.unknowns import definition_of
from gaussderiv.documents.suppositions import Supposition, resting_on, supposing
from gaussderiv.documents.units import in_other_units
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.findings import Wanted
from gaussderiv.operators import Normal

_MOST_READINGS = 8
_OFTEN_ORTHOGONAL = ("U", "V", "Q")
_SPREADS: dict[str, Callable[[Expr], Expr]] = {
    "a precision": lambda spread: spread**-1,
    "a standard deviation": lambda spread: spread**2,
}


@dataclass(frozen=True)
class Alternative:
    words: str  # what follows "it holds if"
    declarations: tuple[Wanted, ...] = ()


def is_restricted(version: Version) -> bool:
    """Whether it leaves out a definition, an equation or a property that the text gives."""
    survey = version.survey
    names = [unknown.name for unknown in survey.unknowns.values() if not unknown.is_hidden]
    said = [survey.record.trait(name, "restriction", survey.moment) for name in names]
    keys = {name.key for name in names}
    pairs = (
        pair
        for chain in ex.nodes(*version.claim.formulas)
        if isinstance(chain, ex.MatMul)
        for pair in itertools.pairwise(chain.args)
    )
    if any(a is b.T and str(b)[0] in _OFTEN_ORTHOGONAL for a, b in pairs):
        return True  # UᵀU may be I
    folded = [
        definition_of(name, None, survey.record, survey.moment)
        for name in names
        if name.key not in survey.moving
    ]
    if any(found and not found.uses.isdisjoint(keys) for found in folded):
        return True
    return any(said) or any(
        equation.keys <= keys and equation.keys
        for equation in survey.record.equations_before(survey.moment)
    )


def _open_matrices(version: Version) -> list[Expr]:
    """The square ones of which the text says nothing that rules a structure out."""
    return [
        symbol
        for key, symbol in version.typed.symbols.items()
        if symbol.is_square and not symbol.is_scalar
        if not any(trait.value == "general" for trait in version.typed.traits[key])
    ]


def _structures(version: Version) -> Iterator[tuple[str, list[Expr]]]:
    square, right = _open_matrices(version), version.claim.right
    # Whoever writes both A and Aᵀ in a result does not take them for one.
    transposed = {node.operand for node in ex.visible(ex.Transpose, right)}
    plain = {
        child
        for node in ex.nodes(right)
        if not isinstance(node, ex.Transpose)
        for child in node.args
    }
    general = [s for s in square if ex.structure_of(s) == "general" and s not in transposed & plain]
    yield from (("symmetric", [symbol]) for symbol in general[:4])
    yield from (("symmetric", general), ("spd", general))
    scalars = [s for s in version.typed.symbols.values() if s.is_scalar]
    yield "positive", [s for s in scalars if ex.structure_of(s) == "general"]
    survey = version.survey
    rotations = [s for s in square if survey.unknowns[s.name].name.letter.text in _OFTEN_ORTHOGONAL]
    yield "orthogonal", [s for s in rotations if ex.structure_of(s) == "general"]
    for symbol in square:
        said = survey.record.trait(survey.unknowns[symbol.name].name, "restriction", survey.moment)
        is_alone = any(
            e.keys == {symbol.name} for e in survey.record.equations_before(survey.moment)
        )
        if is_alone or said:
            yield from (("orthogonal", [symbol]), ("diagonal", [symbol]))


def _restrictions(version: Version) -> Iterator[Supposition]:
    """Properties such as "idempotent", which no kind of symbol has."""
    survey = version.survey
    for key, symbol in version.typed.symbols.items():
        said = survey.record.trait(survey.unknowns[key].name, "restriction", survey.moment)
        if said and isinstance(symbol, ex.Symbol) and not symbol.parameters:
            yield from supposing(said.value, [symbol], said.place.line)


def _with_spread(formula: Expr, change: Callable[[Expr], Expr]) -> Expr:
    def changed(node: Expr) -> Expr:
        return Normal(*node.args[:2], change(node.args[2])) if isinstance(node, Normal) else node

    return ex.bottom_up(ex.unfold(formula), changed)


def _as_labels(version: Version) -> Iterator[tuple[str, Claim]]:
    """y, or a member of a set, may take only two values."""
    survey = version.survey
    for key, symbol in version.typed.symbols.items():
        name = survey.unknowns[key].name
        may_be_label = name.stem == "y" or survey.record.trait(name, "restriction", survey.moment)
        if may_be_label and symbol.shape == ex.ONE.shape and key not in survey.moving:
            for function, values in (("step", "0 or 1"), ("sign", "±1")):
                yield f"{name.key} is {values}", _passed_through(function, symbol, version.claim)


def _passed_through(function: str, symbol: Expr, claim: Claim) -> Claim:
    def changed(node: Expr) -> Expr:
        is_use = ex.base_of(node) is symbol and not isinstance(node, ex.Family)
        return ex.FUNCTIONS[function](node) if is_use else node

    left, right = (
        ex.bottom_up(ex.unfold(side), changed, lambda node: not node.is_variable)
        for side in (claim.left, claim.right)
    )
    return replace(claim, left=left, right=right)


def _holds(claim: Claim, structures: dict[Expr, str]) -> bool:
    return judge(claim, 1, structures).holds and judge(claim, 4, structures).holds


def rescuing(line: Line, version: Version) -> Alternative | None:
    """One under which the line would hold."""
    claim = version.claim
    has_normal = any(isinstance(node, Normal) for node in ex.nodes(*claim.formulas))
    for structure, symbols in _structures(version):
        if symbols and _holds(claim, dict.fromkeys(symbols, structure)):
            names = " and ".join(symbol.name for symbol in symbols)
            words = f"{names} {'are' if symbols[1:] else 'is'} {structure}"
            return Alternative(
                words, tuple(Wanted(s.name, structure, str(s.rows)) for s in symbols)
            )
    if supposed := resting_on(claim, list(_restrictions(version))):
        return Alternative(f"what line {supposed.line} says is used")
    for words, change in _SPREADS.items() if has_normal else ():
        with contextlib.suppress(InputError):
            left, right = (_with_spread(side, change) for side in (claim.left, claim.right))
            if judged(replace(claim, left=left, right=right)).holds:
                return Alternative(f"𝒩 has {words} in its last place")
    with contextlib.suppress(InputError):
        for words, other in itertools.chain(in_other_units(claim), _as_labels(version)):
            if _holds(other, {}):
                return Alternative(words)
    for tie in version.ties()[:6]:
        with contextlib.suppress(InputError):
            if _holds(version.with_values(tie), {}):
                return Alternative(f"{next(iter(tie))} is one of its sizes")
    for variable in ex.symbols_in(claim.left) if claim.relation.kind != "equal" else ():
        with contextlib.suppress(InputError):
            if judged(
                replace(claim, relation=replace(claim.relation, variables=(variable,)))
            ).holds:
                return Alternative(f"its variable is {variable}; say so with `gaussderiv: vary`")
    return _other_reading(line, version)


def holds_with_rows(line: Line, plan: Plan) -> bool:
    with contextlib.suppress(InputError):
        return line.again(plan, Choices(), leaning="rows").verdict.holds
    return False


def _other_reading(line: Line, version: Version) -> Alternative | None:
    plan, usual = version.survey.plan, version.choices
    with contextlib.suppress(InputError):
        scalars = line.again(plan, Choices(usual.unusual), leaning="scalars")
        if scalars.claim != version.claim and scalars.verdict.holds:
            names = [k for k, s in version.typed.symbols.items() if not s.is_scalar]
            changed = [k for k in names if scalars.typed.symbols.get(k, ex.ZERO).is_scalar]
            words = f"{' and '.join(changed)} {'are scalars' if changed[1:] else 'is a scalar'}"
            return Alternative(words, tuple(Wanted(key, "scalar") for key in changed))
    if holds_with_rows(line, plan):
        return Alternative("its vectors are rows")
    places = [(ambiguity, (k,)) for k, ambiguity in enumerate(usual.met[:_MOST_READINGS])]
    everywhere = [(a, tuple(k for k, b in enumerate(usual.met) if b == a)) for a, _ in places]
    for ambiguity, changed_at in dict.fromkeys([*places, *everywhere]):
        with contextlib.suppress(InputError):
            if line.again(plan, Choices(usual.unusual ^ {*changed_at})).verdict.holds:
                return Alternative(ambiguity.other)
    return None
