"""A chain of steps, and where it holds."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from gaussderiv import expressions as ex
from gaussderiv.expressions import Claim, Condition, Expr
from gaussderiv.kernel.lines import Line, Rewriter, composed
from gaussderiv.kernel.steps import Equivalence, Step, attainable, is_proved, require


def continues(before: Step, step: Step) -> bool:
    """Whether a step goes on from the one before, and is not a new equation."""
    return step.claim.left is before.claim.right and step.equivalence is None


def _only_respells(step: Step, spell: Callable[[Expr], Expr]) -> bool:
    is_plain = not (step.demands or step.equivalence) and step.claim.relation == ex.EQUAL
    return is_plain and spell(step.claim.left) is spell(step.claim.right)


@dataclass(frozen=True)
class Chain:
    """Its methods return a longer chain, and leave this one as it is."""

    start: Expr
    steps: tuple[Step, ...] = ()
    preliminaries: tuple[Any, ...] = ()  # shown before it
    supposed: ex.Given = ()
    needs: tuple[Condition, ...] = ()  # besides those of its steps
    restated: tuple[tuple[Condition, Condition], ...] = ()
    is_example: bool = False  # its symbols have nothing to do with those of other chains

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.start, self.steps, self.preliminaries, self.supposed))

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        """Hashes do not outlive a process."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def result(self) -> Expr:
        return self.steps[-1].claim.right if self.steps else self.start

    @property
    def line(self) -> Line:
        return Line(self.result)

    @functools.cached_property
    def given(self) -> ex.Given:
        """It holds where these symbols have these values."""
        pairs = [pair for step in self.steps for pair in step.claim.given]
        return tuple(dict.fromkeys([*self.supposed, *pairs]))

    @functools.cached_property
    def demands(self) -> tuple[Condition, ...]:
        """With those that the declarations prove, since a special case may have others."""
        found = [*self.needs, *(condition for step in self.steps for condition in step.demands)]
        restated = dict(self.restated)
        return tuple(dict.fromkeys(restated.get(condition, condition) for condition in found))

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """One on plain numbers has been met, or the chain would not exist."""
        stronger = [
            c
            for c in self.demands
            if c.kind == "definite" or (c.kind == "positive" and c.formula.is_scalar)
        ]
        implied = {Condition("invertible", c.formula) for c in stronger}
        return tuple(
            c for c in self.demands if c.formula.free and not (is_proved(c) or c in implied)
        )

    @property
    def claim(self) -> Claim:
        """What the last unbroken run of steps shows."""
        left, relation = self.result, ex.EQUAL
        for step, before in zip(self.steps[::-1], (*self.steps[-2::-1], None), strict=False):
            left, relation = step.claim.left, composed(step.claim.relation, relation)
            if before is None or not continues(before, step):
                break
        return Claim(left, self.result, relation, self.given)

    @property
    def formulas(self) -> list[Expr]:
        return [self.start, *(formula for step in self.steps for formula in step.claim.formulas)]

    def walk(self) -> list[Self]:
        """This chain and all that it rests on, each once and after what it needs."""
        found: dict[Self, None] = {}

        def visit(chain: Self) -> None:
            if chain not in found:
                for earlier in (*chain.preliminaries, *(c for s in chain.steps for c in s.support)):
                    visit(earlier)
                found[chain] = None

        visit(self)
        return list(found)

    def then(self, line: Line) -> Self:
        """One more step, unless it would repeat the last line."""
        assert line.start is self.result
        if line.formula is self.result:
            return self
        composed(self.claim.relation, line.relation)
        given = dict.fromkeys([*self.given, *(pair for p in line.premises for pair in p.given)])
        claim = Claim(line.start, line.formula, line.relation, tuple(given))
        step = Step(claim, line.reasons, line.premises, len(self.steps) + 1)
        return replace(self, steps=(*self.steps, step))

    def by(self, rule: Rewriter, *arguments: Any) -> Self:
        return self.then(self.line.by(rule, *arguments))

    def amended(self, line: Line) -> Self:
        """The last step goes on to the end of the line, in place of a new step."""
        assert line.start is self.result
        if line.formula is self.result or not self.steps or line.premises:
            return self.then(line)
        last = self.steps[-1]
        claim, ran = replace(last.claim, right=line.formula), (*last.ran, *line.reasons)
        step = replace(last, claim=claim, ran=tuple(dict.fromkeys(ran)))
        return replace(self, steps=(*self.steps[:-1], step))

    def equivalent(self, left: Expr, right: Expr, **how: Any) -> Self:
        """A new equation with the solutions of the last. See `Equivalence` for `how`."""
        claim = Claim(left, right, given=self.given)
        equivalence = Equivalence(self.steps[-1].claim, **how)
        step = Step(claim, (equivalence.reason(claim),), (), len(self.steps) + 1, equivalence)
        return replace(self, steps=(*self.steps, step))

    def followed_by(self, other: Chain) -> Self:
        assert other.start is self.result
        assert not other.supposed
        return replace(self, steps=(*self.steps, *other.steps), needs=(*self.needs, *other.needs))

    def needing(self, *conditions: Condition) -> Self:
        return replace(self, needs=(*self.needs, *attainable(conditions, self.given)))

    def restating(self, spell: Callable[[Expr], Expr]) -> Self:
        """Its conditions, each of an equal formula."""
        pairs: list[Any] = []
        for old in self.conditions:
            if (new := replace(old, formula=spell(old.formula))) == old:
                continue
            require(Claim(old.formula, new.formula, given=self.given), "a condition")
            pairs.append((old, *attainable([new], self.given)))
        earlier = [(old, dict(pairs).get(new, new)) for old, new in self.restated]
        return replace(self, restated=(*earlier, *pairs))

    def respelt(self, spell: Callable[[Expr], Expr]) -> Self:
        """The same chain and footnotes with every formula spelt anew. Changed lines are checked."""

        def again(step: Step) -> Step:
            claim = replace(step.claim, left=spell(step.claim.left), right=spell(step.claim.right))
            premises = tuple(replace(each, chain=visit(each.chain)) for each in step.premises)
            is_same = (claim, premises) == (step.claim, step.premises)
            return step if is_same else replace(step, claim=claim, premises=premises)

        @functools.cache
        def visit(chain: Self) -> Self:
            moving = [s for s in chain.steps if not _only_respells(s, spell)] or chain.steps
            steps, earlier = tuple(map(again, moving)), tuple(map(visit, chain.preliminaries))
            return replace(chain, start=spell(chain.start), steps=steps, preliminaries=earlier)

        return visit(self)
