"""A chain as users hold it: it prints itself, and has the moves that a script may make."""

from __future__ import annotations

import functools

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN
from gaussderiv.errors import InputError, Stuck
from gaussderiv.explaining import to_notebook, to_terminal
from gaussderiv.expressions import Expr, Operand
from gaussderiv.kernel import Chain, Line
from gaussderiv.rules import derivatives, results, rewriting, rule_named
from gaussderiv.syntax import Scope, read_declared


class Derivation(Chain):
    """A chain of checked steps. Its methods return a longer chain and leave this one as it is."""

    __str__ = __repr__ = to_terminal
    _repr_latex_ = to_notebook

    @property
    def scope(self) -> Scope:
        return Scope.of(*self.formulas)

    def polished(self, line: Line) -> Derivation:
        """A new step if the line differs by more than order and signs."""
        pivots = al.new_pivots(line.start, line.formula)
        if pivots:
            return self.needing(*[ex.Condition("invertible", each) for each in pivots]).then(line)
        is_respelt = PLAIN.key(PLAIN.tidy(line.formula)) is PLAIN.key(PLAIN.tidy(self.result))
        if not is_respelt or line.formula.weight < self.result.weight - 1:
            return self.then(line)
        return self.amended(line.hushing(rewriting.simplify, rewriting.expand, rewriting.factor))

    def apply(self, rule: str, at: Operand | None = None) -> Derivation:
        """Applies a rule by name, wherever it fits or only in the part `at`."""
        chosen = rule_named(rule)
        line = self.line.by(chosen if at is None else chosen.at(ex.as_expr(at)))
        if line.formula is self.result:
            raise Stuck(f"the rule {rule} does not change {self.result if at is None else at}")
        if chosen.tidies:
            line = line.by(rewriting.cancel).by(rewriting.respell, line.formula)
        return self.then(line)

    def simplify(self) -> Derivation:
        is_opened = isinstance(self.start, ex.Named) and self.steps
        original = self.start.operand if is_opened else self.start
        return self.polished(self.line.by(rewriting.shorten_further, original, self.result))

    def state(self, line: Operand | str, reason: str) -> Derivation:
        """A line of the author's own: a formula, text, or $LaTeX$. It is checked like any other."""
        if isinstance(line, str) and line.strip().startswith("$"):
            from gaussderiv.documents import read_latex  # slow to load

            line = read_latex(line.strip().strip("$"), self.scope, like=self.result)
        elif isinstance(line, str):
            line = read_declared(line, self.scope)
        return self.by(results.stated, ex.as_expr(line), reason)

    def naming(self, *names: Expr) -> Derivation:
        """Writes each name, made with `define`, in place of its formula."""
        for name in names:
            if not isinstance(name, ex.Named):
                raise InputError(f"{name} is not a name; make one with define(…)")
        return self.by(results.name, *names)

    def abbreviated(self, *names: Expr) -> Derivation:
        """The same chain, checked again, with each name in place of its formula in every line.

        A line that opens a definition keeps it open, and a result does not shrink to a bare name.
        """
        if not all(isinstance(name, ex.Named) for name in names):
            raise InputError("an abbreviation is a name made with define(…)")

        opened = {
            step.claim.right: {*ex.visible(ex.Named, step.claim.left)}
            for chain in self.walk()
            for step in chain.steps
            if step.is_by(rewriting.definition, derivatives.through_definition)
        }
        authors = ex.nodes(*names)

        def redefined(node: Expr) -> Expr | None:
            if not isinstance(node, ex.Named) or node in authors:
                return None
            return ex.Named(node.name, short(node.operand))

        @functools.cache
        def short(line: Expr) -> Expr:
            new = ex.transform(line, redefined)
            for name in (name for name in names if name not in opened.get(line, ())):
                folded = al.replace(new, ex.transform(name.operand, redefined), name, PLAIN)
                new = new if folded is name and line is self.result else folded
            return new

        new = self.respelt(short).restating(short)
        return self if self.steps and new.claim.left is new.result else new

    def using(self, *earlier: Derivation, backwards: bool = False) -> Derivation:
        """Substitutes earlier results and cites them. Their conditions come along."""
        return self.by(results.substitute, backwards, *earlier)

    def assuming(self, solution: Derivation) -> Derivation:
        """Shortens the line by the equation that `solution` solved, keeping its unknown."""
        return self.polished(self.line.by(rewriting.multiply_out)).by(results.condition, solution)


def derive(start: Operand) -> Derivation:
    """An empty chain, to go on from with `apply`, `using`, `state` and the like."""
    return Derivation(ex.as_expr(start))
