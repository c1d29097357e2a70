"""One step, which cannot be made without passing the checker."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from gaussderiv import expressions as ex
from gaussderiv.checker import Verdict, can_be_met, judge, needed_structure
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Claim, Condition, Expr
from gaussderiv.failures import failure, script_place
from gaussderiv.kernel.lines import Premise, Reason, Rewriter

POINTS = 4  # for a step that a rule made; an author's own line gets the checker's full number
_IS_KNOWN = {"invertible": ex.is_invertible, "positive": ex.is_positive, "definite": ex.is_definite}


class Unmet(Stuck):
    """A condition that no point meets."""

    def __init__(self, condition: Condition) -> None:
        super().__init__(f"{condition.formula} is never {condition.kind}")
        self.condition = condition


def is_proved(condition: Condition) -> bool:
    """Whether it follows from the declarations."""
    return _IS_KNOWN[condition.kind](condition.formula)


def attainable(conditions: Iterable[Condition], given: ex.Given = ()) -> tuple[Condition, ...]:
    """The same conditions, once each has been met somewhere."""
    distinct = tuple(dict.fromkeys(conditions))
    for condition in distinct:
        if not (is_proved(condition) or can_be_met(condition, given)):
            raise Unmet(condition)
    return distinct


def require(claim: Claim, what: str, is_stated: bool = False) -> Verdict:
    verdict = judge(claim) if is_stated else judge(claim, POINTS)
    if not verdict.holds:
        raise failure(claim, verdict, script_place() + what)
    return verdict


@dataclass(frozen=True)
class Equivalence:
    """Why the equation l = r has the same solutions as the earlier one, l₀ = r₀.

    Either each earlier side is the new one between two invertible factors; or terms were moved,
    and l₀ − r₀ is l − r times a constant; or both sides are positive, and raised to the `power`;
    or both were transposed; or both went into the `function` exp, or being positive, into log.
    """

    earlier: Claim
    left_factor: Expr = ex.ONE
    right_factor: Expr = ex.ONE
    moves_terms: bool = False
    power: Expr = ex.ONE
    transposes: bool = False
    function: Literal["exp", "log", ""] = ""

    @property
    def factors(self) -> list[Expr]:
        return [*ex.factors_of(self.left_factor), *ex.factors_of(self.right_factor)]

    def demands(self, equation: Claim) -> tuple[list[Claim], list[Condition]]:
        """Identities, which hold away from the solution too, and conditions."""
        sides = [(self.earlier.left, equation.left), (self.earlier.right, equation.right)]
        if self.power is not ex.ONE:
            raised = [Claim(new, old**self.power) for old, new in sides]
            return raised, [Condition("positive", old) for old, _ in sides]
        if self.function:
            mapped = [Claim(new, ex.FUNCTIONS[self.function](old)) for old, new in sides]
            return mapped, [
                Condition("positive", old) for old, _ in sides if self.function == "log"
            ]
        if self.transposes:
            return [Claim(new, old.T) for old, new in sides], []
        if self.moves_terms:
            assert not any(factor.free for factor in self.factors)
            sides = [(sides[0][0] - sides[1][0], sides[0][1] - sides[1][1])]
        scaled = [
            Claim(old, ex.mul(self.left_factor, new, self.right_factor)) for old, new in sides
        ]
        return scaled, [Condition("invertible", factor) for factor in self.factors]

    def reason(self, equation: Claim) -> Reason:
        """It follows from what is demanded."""
        if self.power is not ex.ONE:
            name = "raise-sides" if ex.is_whole(self.power) else "root"
        elif self.function:
            name = f"{self.function}-sides"
        elif self.moves_terms or self.transposes:
            name = "collect" if self.moves_terms else "transpose-sides"
        elif ex.is_zero(equation.right) and not isinstance(equation.left, ex.Symbol):
            name = "multiply-through"
        else:
            is_number = all(f.is_scalar or isinstance(f, ex.Eye) for f in self.factors)
            name = "divide" if is_number else "solve"
        return Reason(name, presupposes_structure=True)


@dataclass(frozen=True)
class Step:
    """One line, with all that `ran` to make it."""

    claim: Claim
    ran: tuple[Reason, ...]
    premises: tuple[Premise, ...] = ()
    number: int = field(default=1, compare=False)
    equivalence: Equivalence | None = None
    demands: tuple[Condition, ...] = field(init=False, compare=False, default=())
    verdict: Verdict = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        identities, needs = self.equivalence.demands(self.claim) if self.equivalence else ([], [])
        needs += [c for premise in self.premises if premise.values for c in premise.demands]
        inherited = [c for premise in self.premises if not premise.values for c in premise.demands]
        object.__setattr__(self, "demands", (*inherited, *attainable(needs, self.claim.given)))
        is_stated = any(reason.kind == "stated" for reason in self.ran)
        for claim in (*identities, self.claim):
            verdict = require(claim, f"step {self.number} ({self.rule})", is_stated)
        object.__setattr__(self, "verdict", verdict)

    @property
    def rules(self) -> tuple[Reason, ...]:
        """The reasons to show."""
        return tuple(reason for reason in self.ran if reason.kind != "quiet") or self.ran[:1]

    @property
    def rule(self) -> str:
        return ", ".join(dict.fromkeys(reason.name for reason in self.rules))

    def is_by(self, *rules: Rewriter) -> bool:
        return any(reason.name == rule.reason.name for reason in self.rules for rule in rules)

    @property
    def support(self) -> list[Any]:
        """The chains that it cites or sends to a footnote."""
        return [*dict.fromkeys(premise.chain for premise in self.premises if premise.is_cited)]

    @functools.cached_property
    def structure(self) -> dict[Expr, str]:
        """The weakest property of each symbol that this line needs. The checker finds them."""
        is_said = self.support or any(reason.presupposes_structure for reason in self.ran)
        return {} if is_said else needed_structure(self.claim)
