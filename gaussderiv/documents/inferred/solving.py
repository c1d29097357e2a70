"""Whether an equation follows from the one before it."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gaussderiv import expressions as ex
from gaussderiv.checker import Repair, judge
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.inferred.chains import Sign
from gaussderiv.documents.inferred.lines import Line, Version
from gaussderiv.documents.inferred.mending import small_changes
from gaussderiv.documents.inferred.reader import OpenReader
from gaussderiv.documents.inferred.shapes import typed
from gaussderiv.documents.inferred.survey import Plan, Survey
from gaussderiv.documents.items import Items
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax.tree import Apply

_MOST_MULTIPLIERS = 6


@dataclass(frozen=True)
class Move:
    source: Sign
    premise: Claim
    version: Version  # of the equation that should follow

    @property
    def has_same_symbols(self) -> bool:
        mine, theirs = (
            {*ex.symbols_in(claim.left, claim.right)}
            for claim in (self.version.claim, self.premise)
        )
        return mine <= theirs

    @cached_property
    def proof(self) -> Claim | None:
        return follows(self.premise, self.version.claim) if self.has_same_symbols else None


def _both(*sides: Expr) -> list[Expr]:
    claims = Claim(*map(ex.as_expr, sides[:2])), Claim(*map(ex.as_expr, sides[2:]))  # type: ignore[arg-type]
    return [side for claim in claims for side in (claim.left, claim.right)]


def step_from(premise: Sequence[Items], line: Line, source: Sign) -> Move | None:
    """Both equations, with one shape for each name."""
    survey = Survey(line.record, line.moment, Plan())
    with contextlib.suppress(InputError):
        for _ in range(3):
            survey.start_pass()
            reader = OpenReader((), line.context, choices := Choices(), survey, 0)
            tree = Apply(_both, tuple(map(reader.inner, (*premise, *line.sides))), 0)
        found = typed(tree, survey, line.context.scope)
        before, after = Claim(*found.value[:2]), Claim(*found.value[2:])
        if not any(isinstance(node, ex.Derivative) for node in ex.nodes(*found.value)) or all(
            ex.depends(node.operand, node.variable)
            for node in ex.visible(ex.Derivative, *found.value)
        ):
            survey.used.append(source.said)
            return Move(source, before, Version(after, survey, found, choices))
    return None


def _solved(equation: Claim) -> Iterator[dict[Expr, Expr]]:
    for side, value in ((equation.left, equation.right), (equation.right, equation.left)):
        match side:
            case ex.Symbol() | ex.Member() if ex.base_of(side) not in value.free:
                yield {side: value}
            case ex.Inverse(ex.Symbol() as symbol) if symbol not in value.free:
                yield {symbol: ex.Inverse(value)}
            case ex.Pow(ex.Symbol() as root, ex.TWO) if root.is_scalar and root not in value.free:
                yield {root: value**ex.HALF}


def _is_met(equation: Claim, values: dict[Expr, Expr]) -> bool:
    with contextlib.suppress(InputError):
        left, right = (ex.substitute(side, values) for side in (equation.left, equation.right))
        return judge(Claim(left, right), 3).holds
    return False


def _degree(formula: Expr, symbol: Expr) -> float:
    """As a polynomial, or else −∞."""
    if formula is symbol or not ex.depends(formula, symbol):
        return int(formula is symbol)
    match formula:
        case ex.Mul() | ex.MatMul():
            return sum(_degree(factor, symbol) for factor in formula.args)
        case ex.Add():
            degrees = [_degree(term, symbol) for term in formula.args]
            return max(degrees) if min(degrees) >= 0 else -math.inf
        case ex.Pow(base, ex.Num(power)) if power > 0:
            return _degree(base, symbol) * float(power)
        case ex.Sum() | ex.Transpose():
            return _degree(formula.operand, symbol)
    return -math.inf


def _has_other_roots(premise: Claim, values: dict[Expr, Expr]) -> bool:
    """That x = −a meets x² = a² does not make it follow."""
    ((symbol, value),) = values.items()
    if premise.left.is_scalar and not symbol.is_scalar:
        return True
    if not ex.is_zero(value) and _is_met(premise, {symbol: -value}):
        is_positive = value.is_scalar and judge(Claim(value, fn.abs(value))).holds
        return not (is_positive or ex.structure_of(symbol) in ("positive", "spd"))
    return _degree(premise.left - premise.right, symbol) > 1


def _multipliers(premise: Claim, equation: Claim) -> Iterator[Expr]:
    """The square factors that one of them has at an end of a product."""
    chains = ex.visible(ex.MatMul, premise.left, premise.right, equation.left, equation.right)
    ends = dict.fromkeys(end for chain in chains for end in (chain.args[0], chain.args[-1]))
    for end in itertools.islice((e for e in ends if e.is_square), _MOST_MULTIPLIERS):
        yield from (end, ex.Inverse(end))


def _tests(premise: Claim, equation: Claim) -> Iterator[Claim]:
    """Claims of which any one shows that the equations have the same solutions."""
    solution = next(_solved(equation), {})
    is_ambiguous = bool(solution) and _has_other_roots(premise, solution)
    for solved, other in ((equation, premise), (premise, equation))[is_ambiguous:]:
        for values in _solved(solved):
            if all(ex.depends(other.left - other.right, symbol) for symbol in values):
                with contextlib.suppress(InputError):
                    yield Claim(*(ex.substitute(s, values) for s in (other.left, other.right)))  # type: ignore[arg-type]
                return
    if is_ambiguous:
        return
    before, after = premise.left - premise.right, equation.left - equation.right
    shared = [s for s in ex.symbols_in(after) if s in before.free and isinstance(s, ex.Symbol)]
    # A factor that is free of an unknown leaves its solutions as they are.
    unknowns = [s for s in shared if not s.parameters and s.structure != "orthogonal"]
    unknowns = [s for s in unknowns if not judge(_is_free(after, s), 2).holds][:3]
    changed = [before] if after.is_scalar else [before, before.T]
    for multiplier in _multipliers(premise, equation):
        changed += [multiplier @ before] if multiplier.cols is before.rows else []
        changed += [before @ multiplier] if multiplier.rows is before.cols else []
    for gap, unknown in itertools.product(changed, unknowns):
        if gap.shape == after.shape:
            yield Claim(after, gap, ex.Relation("proportional", (unknown,)))


def _is_free(formula: Expr, symbol: Expr) -> Claim:
    return Claim(formula, ex.ZERO, ex.Relation("constant", (symbol,)))


def follows(premise: Claim, equation: Claim) -> Claim | None:
    """The claim that shows it."""
    tests = _tests(premise, equation)
    return next((test for test in tests if judge(test, 1).holds and judge(test).holds), None)


def _follows_as_special_case(step: Move) -> bool:
    """With its square matrices symmetric, and any y a label ±1."""
    sides = [*step.premise.formulas[:2], *step.version.claim.formulas[:2]]
    special: dict[Expr, Expr] = {
        s: ex.symbol(s.name, *s.shape, "symmetric")
        for s in ex.visible(ex.Symbol, *sides)
        if s.structure == "general" and s.is_square and not (s.is_scalar or s.parameters)
    }
    special |= {
        s: ex.FUNCTIONS["sign"](s)
        for s in ex.visible(ex.Symbol, *sides)
        if s.is_scalar and s.name[0] == "y"
    }
    a, b, c, d = (ex.substitute(side, special) for side in sides)
    return bool(special and follows(Claim(a, b), Claim(c, d)))


def repair_of(step: Move) -> Repair | None:
    """None too if the step may be right as it stands."""
    equation = step.version.claim

    def mends(other: Claim) -> bool:
        """Nobody repeats an equation, so u + v = a and u − v = a are a system."""
        return other != step.premise and follows(step.premise, other) is not None

    is_one_root = any(_is_met(step.premise, values) for values in _solved(equation))
    if is_one_root or _follows_as_special_case(step):
        return None
    for side in ("right", "left"):
        for edit in small_changes(getattr(equation, side)):
            if mends(replace(equation, **{side: edit.result})):  # type: ignore[arg-type]
                return Repair(
                    edit.kind, f"it follows if you {edit.description} on the {side}", side
                )
    flipped = replace(equation, right=-equation.right)
    return Repair("sign", "it follows with the opposite sign") if mends(flipped) else None
