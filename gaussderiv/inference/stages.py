"""Generated functions for the parts of a model's algorithm, and the lines that call them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import numeric
from gaussderiv import operators as op
from gaussderiv.expressions import Expr
from gaussderiv.inference.chains import Chain, Pass
from gaussderiv.inference.names import Definition
from gaussderiv.kernel import require
from gaussderiv.numeric import python_name
from gaussderiv.numeric.python_writer import called
from gaussderiv.numeric.signature import Signature

_FLOOR = ex.number(-(10**30))  # for the logarithm of 0, so that a weight of 0 cancels it


def _floored(node: Expr) -> Expr:
    if not isinstance(node, op.Log):
        return node
    inside = node.operand.operand if isinstance(node.operand, op.Categorical) else node.operand
    symbols = ex.symbols_in(node)
    may_vanish = any(ex.structure_of(symbol) in ("probabilities", "fraction") for symbol in symbols)
    is_rate = isinstance(ex.base_of(inside), ex.Symbol | ex.Family) and ex.is_positive(inside)
    return op.Maximum(node, _FLOOR) if may_vanish or is_rate else node


def _running(formula: Expr) -> Expr:
    """With its densities written out, so that a multiple of I or a diagonal is never built."""
    if isinstance(formula, ex.Members):
        return formula.rebuild([_running(formula.operand), *formula.args[1:]])
    written = op.in_statistics(formula)
    if written is not formula:
        require(ex.Claim(formula, written), "writing the densities out")
    return ex.bottom_up(written, _floored)


def _is_inverted_sum(value: Expr) -> bool:
    is_full = not value.is_scalar and ex.triangle(value) != "diagonal"
    return is_full and isinstance(value, ex.Inverse) and isinstance(value.operand, ex.Add)


def names_of(symbols: Sequence[Expr]) -> str:
    return ", ".join(map(python_name, symbols))


class Stages:
    def __init__(self, spell: Callable[[Expr], Expr], given: Sequence[Expr]) -> None:
        self.spell, self.given = spell, given
        self.functions: dict[str, numeric.Function] = {}

    def call(
        self, name: str, outputs: Sequence[Expr], doc: str, conditions: Sequence[ex.Condition] = (),
        inputs: Sequence[Expr] = (), recurrence: numeric.Recurrence | None = None,
        arguments: Mapping[Expr, str] | None = None,
    ) -> str:  # fmt: skip
        """An argument is the variable of its own name, unless `arguments` has another."""
        outputs = tuple(_running(self.spell(output)) for output in outputs)
        if recurrence:
            recurrence = replace(
                recurrence, updates=tuple(_running(self.spell(u)) for u in recurrence.updates)
            )
        formulas = outputs + (recurrence.updates if recurrence else ())
        needed = (*inputs, *numeric.inputs_of(formulas, inputs))
        function = numeric.Function(name, needed, outputs, doc, (), tuple(conditions), recurrence)
        made = [s for s in needed if ex.structure_of(s) == "probabilities" and s not in self.given]
        function = replace(function, trusted=tuple(made))
        while self.functions.setdefault(function.name, function) != function:
            function = replace(function, name=f"{function.name}_2")
        signature = Signature(needed, formulas, recurrence.over if recurrence else ())
        texts = [(arguments or {}).get(node) or python_name(node) for node in signature.inputs]
        return called(function.name, *texts)

    def lines(self, definitions: Sequence[Definition]) -> list[str]:
        """Definitions that do not need each other share a function."""
        groups: list[list[Definition]] = []
        for definition in definitions:
            if not groups or any(
                other.member.base in definition.value.free for other in groups[-1]
            ):
                groups.append([])
            groups[-1].append(definition)
        lines = []
        for group in groups:
            lines.append(f"{names_of([d.member.base for d in group])} = {self.computed(group)}")
            inverted = [python_name(d.member.base) for d in group if _is_inverted_sum(d.value)]
            lines += [f"{name} = _determined({name}, {name!r})" for name in inverted]
        return lines

    def computed(self, group: Sequence[Definition], verb: str = "compute") -> str:
        names = [python_name(definition.member.base) for definition in group]
        needs = [condition for definition in group for condition in definition.conditions]
        doc = f"Gives {', '.join(names)}."
        return self.call(f"{verb}_{'_'.join(names)}", [d.whole for d in group], doc, needs)

    def scan(
        self,
        name: str,
        chain: Chain,
        step: Pass,
        starts: Sequence[str],
        outputs: Sequence[Expr],
        backward: bool = False,
    ) -> str:
        """For t from 2. Each family that the step picks from gives it one row at a time."""
        rows: dict[Expr, str] = {}
        count = str(chain.count) if isinstance(chain.count, ex.Num) else python_name(chain.count)

        def row(node: Expr) -> Expr | None:
            is_pick = isinstance(node, ex.Member | ex.Entry | ex.Slice) and not getattr(
                node, "axis", 0
            )
            whole = node.operand if is_pick else node
            if not (is_pick and isinstance(whole, ex.Symbol | ex.Family)):
                return None
            letter, shift = ex.shift_of(node.args[1])
            if letter is not chain.t:
                return None
            template = (
                whole.operand
                if isinstance(whole, ex.Family)
                else ex.symbol(
                    "row",
                    whole.cols,
                    ex.ONE,
                    whole.structure if whole.structure in ex.ENTRY_STRUCTURES else "general",
                )
            )
            symbol = ex.renamed(template, f"{whole.name}_{'before' if shift else 'now'}")
            rows[symbol] = f"{python_name(whole)}[{f': {count} - 1' if shift else '1:'}]"
            if isinstance(node, ex.Entry) and not symbol.is_scalar:
                return ex.Entry(symbol, ex.transform(node.j, row), ex.ONE)
            return symbol.T if isinstance(node, ex.Slice) else symbol

        def by_row(formula: Expr) -> Expr:
            formula = ex.transform(
                formula, row, lambda node: ex.is_open(node) or isinstance(node, ex.Named)
            )
            if chain.t in formula.free:  # as a number
                step = ex.symbol(f"{chain.t}_now", structure="positive")
                steps = ex.Stack(chain.t + 1, chain.t, ex.as_size(chain.count - 1))
                rows[step] = self.call("later_steps", [steps], "The numbers of the steps, from 2.")
                return ex.substitute(formula, {chain.t: step})
            return formula

        kept, updates = [*map(by_row, outputs)], tuple(map(by_row, step.states.values()))
        recurrence = numeric.Recurrence(tuple(rows), tuple(step.states), updates, backward)
        arguments = rows | dict(zip(step.states, starts, strict=True))
        doc = f"The steps from t = 2, {'backwards' if backward else 'forwards'}."
        return self.call(name, kept, doc, (), tuple(step.states), recurrence, arguments)
