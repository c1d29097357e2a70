"""Steps and chains of steps. A step cannot be made without passing the checker."""

from __future__ import annotations

import functools
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.checker import Verdict, can_be_met, judge, needed_structure, repairs
from gaussderiv.errors import InputError, Refuted, Stuck, Unchecked
from gaussderiv.expressions import Claim, Condition, Expr, Operand
from gaussderiv.rules import Rule, applied, rewriting, rule_named
from gaussderiv.syntax import Scope, read_declared, to_text

POINTS = 4  # for a step that a rule made; an author's own line gets the checker's full number
_PACKAGE = Path(__file__).parent


def script_place() -> str:
    """The line of the user's script that is running, as a prefix for a message."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if is_script(frame.f_code.co_filename):
            return f"{frame.f_code.co_filename}:{line}: "
    return ""


@functools.cache
def is_script(filename: str) -> bool:
    """Whether the file is a user's or a bundled script, and not part of a library."""
    path = Path(filename)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_library = is_installed or any(
        map(path.is_relative_to, [_PACKAGE, Path(sysconfig.get_path("stdlib"))])
    )
    is_bundled = path.parent == _PACKAGE / "derivations"
    return path.suffix.lower() == ".py" and (is_bundled or not is_library)


def failure(claim: Claim, verdict: Verdict, what: str) -> AssertionError:
    """The error for a claim that does not hold."""
    sides = f"\n  left:  {to_text(claim.left)}\n  right: {to_text(claim.right)}"
    if verdict.status == "unchecked":
        return Unchecked(f"{what} cannot be checked: {verdict.note}{sides}")
    hints = "".join(f"\n  hint: {repair.message}" for repair in repairs(claim, verdict))
    return Refuted(f"{what} is refuted{sides}\n  {verdict.counterexample}{hints}")


_IS_KNOWN = {"invertible": al.is_invertible, "positive": al.is_positive, "definite": al.is_definite}


def unproved(conditions: Iterable[Condition], given: ex.Given = ()) -> tuple[Condition, ...]:
    """The conditions that do not follow from the declarations. Each must be met somewhere."""
    left = [c for c in dict.fromkeys(conditions) if not _IS_KNOWN[c.kind](c.formula)]
    for condition in left:
        if not can_be_met(condition, given):
            raise Unmet(condition)
    return tuple(left)


class Unmet(Stuck):
    """A condition that no point meets."""

    def __init__(self, condition: Condition) -> None:
        super().__init__(f"{condition.formula} is never {condition.kind}")
        self.condition = condition


@dataclass(frozen=True)
class Equivalence:
    """Why the equation l = r has the same solutions as the earlier one, l₀ = r₀.

    Either l₀ − r₀ is l − r between two invertible factors, or both sides are positive
    and were raised to the `power`.
    """

    earlier: Claim
    left_factor: Expr = ex.ONE
    right_factor: Expr = ex.ONE
    power: Expr = ex.ONE

    def demands(self, equation: Claim) -> tuple[list[Claim], list[Condition]]:
        """Identities, which hold away from the solution too, and conditions."""
        old, new = (self.earlier.left, self.earlier.right), (equation.left, equation.right)
        if self.power is not ex.ONE:
            raised = [Claim(b, a**self.power) for a, b in zip(old, new, strict=True)]
            return raised, [Condition("positive", side) for side in old]
        scaled = ex.mul(self.left_factor, new[0] - new[1], self.right_factor)
        factors = [f for side in (self.left_factor, self.right_factor) for f in ex.factors_of(side)]
        return [Claim(old[0] - old[1], scaled)], [Condition("invertible", f) for f in factors]


@dataclass(frozen=True)
class Step:
    """One line. `support` holds the derivations that it cites or sends to a footnote."""

    claim: Claim
    rules: tuple[Rule, ...]
    support: tuple[Derivation, ...] = ()
    remark: str = ""  # the author's own reason
    number: int = field(default=1, compare=False)
    equivalence: Equivalence | None = None
    conditions: tuple[Condition, ...] = field(init=False, compare=False, default=())
    verdict: Verdict = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        identities, needs = self.equivalence.demands(self.claim) if self.equivalence else ([], [])
        object.__setattr__(self, "conditions", unproved(needs, self.claim.given))
        for claim in (*identities, self.claim):
            verdict = judge(claim) if rewriting.stated in self.rules else judge(claim, POINTS)
            if not verdict.holds:
                raise failure(claim, verdict, f"{script_place()}step {self.number} ({self.rule})")
        object.__setattr__(self, "verdict", verdict)

    @property
    def rule(self) -> str:
        return ", ".join(rule.name for rule in self.rules)

    @functools.cached_property
    def structure(self) -> list[ex.Symbol | ex.Family]:
        """The symbols whose symmetry or other structure this line uses. The checker finds them."""
        is_direct = not self.support and all(
            rule.name not in _PRESUPPOSE_STRUCTURE for rule in self.rules
        )
        return needed_structure(self.claim) if is_direct else []


# Their own reasons already speak of the structure.
_PRESUPPOSE_STRUCTURE = frozenset({
    "read-gradient", "reassemble", "tied-direction", "second-moment", "isserlis", "recognise",
    "gaussian-integral", "set-to-zero", "multiply-through",
    "collect", "solve", "divide", "root", "symmetry",
})  # fmt: skip


@dataclass(frozen=True)
class Derivation:
    """A chain of checked steps. Its methods return a longer chain and leave this one as it is.

    `preliminaries` are shown before it. It holds where the `given` symbols have their values,
    and under its `conditions`.
    """

    start: Expr
    steps: tuple[Step, ...] = ()
    preliminaries: tuple[Derivation, ...] = ()
    given: ex.Given = ()
    conditions: tuple[Condition, ...] = ()

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.start, self.steps, self.preliminaries, self.given))

    def __hash__(self) -> int:
        return self._hash

    @property
    def result(self) -> Expr:
        return self.steps[-1].claim.right if self.steps else self.start

    @property
    def claim(self) -> Claim:
        """What the last unbroken run of steps shows."""
        left, relation = self.result, ex.EQUAL
        for step, before in zip(self.steps[::-1], (*self.steps[-2::-1], None), strict=False):
            left = step.claim.left
            relation = _composed(step.claim.relation, relation)
            if before is None or not continues(before, step):
                break
        return Claim(left, self.result, relation, self.given)

    def walk(self) -> list[Derivation]:
        """This chain and all that it rests on, each once and after what it needs."""
        found: dict[Derivation, None] = {}

        def visit(derivation: Derivation) -> None:
            if derivation not in found:
                for earlier in (
                    *derivation.preliminaries,
                    *(d for s in derivation.steps for d in s.support),
                ):
                    visit(earlier)
                found[derivation] = None

        visit(self)
        return list(found)

    def then(
        self,
        right: Expr,
        *rules: Rule,
        support: Iterable[Derivation] = (),
        relation: ex.Relation = ex.EQUAL,
        left: Expr | None = None,
        remark: str = "",
        equivalence: Equivalence | None = None,
    ) -> Derivation:
        """One more line, unless it would repeat the last. With `left`, it is a new equation."""
        if right is self.result and left is None:
            return self
        cited = tuple(dict.fromkeys(support))
        given = tuple(dict.fromkeys([*self.given, *(pair for d in cited for pair in d.given)]))
        claim = Claim(self.result if left is None else left, right, relation, given)
        _composed(self.claim.relation if left is None else ex.EQUAL, relation)
        reasons = tuple(dict.fromkeys(rules))
        step = Step(claim, reasons, cited, remark, len(self.steps) + 1, equivalence)
        needs = [c for source in (self, *cited) for c in source.conditions]
        conditions = tuple(dict.fromkeys([*needs, *step.conditions]))
        return replace(self, steps=(*self.steps, step), given=given, conditions=conditions)

    def amend(self, right: Expr, *rules: Rule) -> Derivation:
        """Writes the last line differently, in place of adding one."""
        if right is self.result or not self.steps:
            return self.then(right, *rules or (rewriting.tidy,))
        last = self.steps[-1]
        reasons = tuple(dict.fromkeys([*last.rules, *rules]))
        step = replace(last, claim=replace(last.claim, right=right), rules=reasons)
        return replace(self, steps=(*self.steps[:-1], step))

    def polish(self, right: Expr, reason: Rule = rewriting.simplify) -> Derivation:
        """A new line if `right` differs by more than order and signs."""
        is_respelt = PLAIN.key(PLAIN.tidy(right)) is PLAIN.key(PLAIN.tidy(self.result))
        return (
            self.amend(right)
            if is_respelt and right.weight >= self.result.weight - 1
            else self.then(right, reason)
        )

    def apply(self, rule: str, at: Operand | None = None) -> Derivation:
        """Applies a rule by name, wherever it fits or only in the part `at`."""
        chosen = rule_named(rule)
        result = applied(chosen, self.result, None if at is None else ex.as_expr(at))
        if result is self.result:
            raise Stuck(f"the rule {rule} does not change {self.result if at is None else at}")
        return self.then(
            al.respell(STRUCTURED.tidy(result), result) if chosen.tidies else result, chosen
        )

    def simplify(self) -> Derivation:
        is_opened = isinstance(self.start, ex.Named) and self.steps
        original = self.start.operand if is_opened else self.start
        return self.polish(al.simplify(self.result, original, self.result))

    def state(self, line: Operand | str, reason: str) -> Derivation:
        """A line of the author's own: a formula, text, or $LaTeX$. It is checked like any other."""
        if isinstance(line, str) and line.strip().startswith("$"):
            from gaussderiv.documents import read_latex

            line = read_latex(line.strip().strip("$"), self.scope, like=self.result)
        elif isinstance(line, str):
            line = read_declared(line, self.scope)
        return self.then(ex.as_expr(line), rewriting.stated, remark=reason)

    @property
    def formulas(self) -> list[Expr]:
        return [self.start, *(formula for step in self.steps for formula in step.claim.formulas)]

    @property
    def scope(self) -> Scope:
        return Scope.of(*self.formulas)

    def naming(self, *names: Expr) -> Derivation:
        """Writes each name, made with `define`, in place of its formula."""
        result = self.result
        for name in names:
            if not isinstance(name, ex.Named):
                raise InputError(f"{name} is not a name; make one with define(…)")
            result = _replaced(result, name.operand, name)
        return self.then(result, rewriting.name)

    def abbreviated(self, *names: Expr) -> Derivation:
        """The same chain, checked again, with each name in place of its formula in every line."""
        if not all(isinstance(name, ex.Named) for name in names):
            raise InputError("an abbreviation is a name made with define(…)")

        @functools.cache
        def short(line: Expr) -> Expr:
            for name in names:
                line = al.replace(line, name.operand, name, PLAIN)
            return line

        return self.respelt(short)

    def respelt(self, spell: Callable[[Expr], Expr]) -> Derivation:
        """The same chain and footnotes with every formula spelt anew. Changed lines are checked."""

        def again(step: Step) -> Step:
            claim = replace(step.claim, left=spell(step.claim.left), right=spell(step.claim.right))
            support = tuple(map(visit, step.support))
            is_same = (claim, support) == (step.claim, step.support)
            return step if is_same else replace(step, claim=claim, support=support)

        @functools.cache
        def visit(chain: Derivation) -> Derivation:
            steps, earlier = map(again, chain.steps), map(visit, chain.preliminaries)
            return replace(
                chain, start=spell(chain.start), steps=tuple(steps), preliminaries=tuple(earlier)
            )

        return visit(self)

    def using(self, *results: Derivation, backwards: bool = False) -> Derivation:
        """Substitutes earlier results and cites them. Their conditions come along."""
        line = self.result
        for earlier in results:
            claim = earlier.claim
            if claim.relation != ex.EQUAL:
                raise InputError("only an equality can be substituted, not a '+ const' or a '∝'")
            old, new = (claim.right, claim.left) if backwards else (claim.left, claim.right)
            line = _replaced(line, old, new)
        return self.then(ex.with_distinct_indices(line), rewriting.substitute, support=results)

    def assuming(self, solution: Derivation) -> Derivation:
        """Shortens the line by the equation that `solution` solved, keeping its unknown."""
        equations = [step.claim for step in solution.steps if rewriting.collect in step.rules]
        if not equations:
            raise InputError("assuming(…) takes the result of stationary(…) or solve(…)")
        relation = al.expand(equations[-1].left - equations[-1].right)
        opened = al.expand(self.result)
        reduced = al.reduce_by(opened, relation)
        if reduced is opened:
            raise Stuck(
                f"{equations[-1].left} = {equations[-1].right} does not shorten {self.result}"
            )
        return self.polish(opened, rewriting.expand).then(
            al.respell(reduced), rewriting.condition, support=[solution]
        )

    def __str__(self) -> str:
        from gaussderiv.notes import to_terminal

        return to_terminal(self)

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        from gaussderiv.notes import to_notebook

        return to_notebook(self)


def continues(before: Step, step: Step) -> bool:
    """Whether a step goes on from the one before, and is not a new equation."""
    return step.claim.left is before.claim.right and step.equivalence is None


def _composed(first: ex.Relation, second: ex.Relation) -> ex.Relation:
    if ex.EQUAL in (first, second):
        return second if first == ex.EQUAL else first
    shared = tuple(variable for variable in first.variables if variable in second.variables)
    if first.kind != second.kind or not shared:
        raise InputError("one chain cannot mix '+ const' and '∝', or their variables")
    return ex.Relation(first.kind, shared)


def _replaced(line: Expr, old: Expr, new: Expr) -> Expr:
    shown = ex.visible(ex.Named, line)
    for pattern in (old, ex.unfold(old, lambda name: name not in shown)):
        for target in (line, STRUCTURED.tidy(line)):
            if (result := al.replace(target, pattern, new)) is not target:
                return result
    raise Stuck(f"{old} does not occur in {line}")


def derive(start: Operand) -> Derivation:
    """An empty chain, to go on from with `apply`, `using`, `state` and the like."""
    return Derivation(ex.as_expr(start))
