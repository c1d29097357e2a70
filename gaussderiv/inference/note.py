"""A model's derivation as a note. Its sentences come from the wording, in every language."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.plates import Plated
from gaussderiv.derivation import Derivation
from gaussderiv.explaining.wording import Prose, languages, wording_for
from gaussderiv.expressions import Expr
from gaussderiv.expressions.printing import to_latex
from gaussderiv.inference.conditionals import Conditional, shares_of
from gaussderiv.inference.model import Factor
from gaussderiv.inference.plans import Plan
from gaussderiv.notes import Notes
from gaussderiv.notes.notes import Display


def _letter(symbol: Expr) -> str:
    return to_latex(
        ex.symbol(symbol.name, *symbol.shape) if isinstance(symbol, ex.Family) else symbol
    )


def _letters(symbols: Sequence[Expr]) -> str:
    return ", ".join(map(_letter, symbols))


def law_of(density: Expr) -> str:
    point, *parameters = map(to_latex, density.args)
    mark = density.latex_mark() if isinstance(density, op.Distribution) else r"\mathcal{N}"
    return rf"{point} \sim {mark}({', '.join(parameters)})"


def _drawn(factor: Factor) -> str:
    firsts = [1 + factor.is_later, 1]
    ranges = [
        rf"{to_latex(i)} = {k}, \dots, {to_latex(n)}"
        for (i, n), k in zip(factor.ranges, firsts, strict=False)
    ]
    return f"${law_of(factor.density)}$" + "".join(f" (${text}$)" for text in ranges)


class _Writer:
    def __init__(self, plan: Plan, title: str) -> None:
        self.plan, self.model, self.notes = plan, plan.model, Notes(title)
        self.data, self.shown = _letters(plan.model.observed), set[Derivation]()
        self.names, self.known = plan.names.copy(), list[Expr]()

    def words(self, key: str, **values: str | Sequence[str]) -> Prose:
        """A list is joined as the language does it."""
        prose = {}
        for language in languages():
            words = wording_for(language)
            texts = {k: v if isinstance(v, str) else words.listed(v) for k, v in values.items()}
            prose[language] = words(f"model-{key}", **texts)
        return prose

    def say(self, key: str, **values: str | Sequence[str]) -> None:
        self.notes.text(self.words(key, **values))

    def section(self, key: str, **values: str) -> None:
        self.notes.section(self.words(key, **values))

    def show(self, derivation: Derivation, label: str | None = None) -> None:
        if derivation not in self.shown:
            self.shown.add(derivation)
            for step in (step for chain in derivation.walk() for step in chain.steps):
                _ = step.structure  # part of checking, so it is not left for rendering
            label = label and "-".join(label.encode("ascii", "ignore").decode().split("_")).strip(
                "-"
            )
            taken = [
                item.label.lower()
                for item in self.notes.items
                if isinstance(item, Display) and item.label
            ]
            label = None if not label or label.lower() in taken else label
            self.notes.items.append(
                Display((derivation,), label, known=tuple(self.known), is_readable=False)
            )

    def expectations(self) -> None:
        for derivation in self.plan.averager.derivations.values():
            self.show(derivation)

    def write(self) -> Notes:
        plan, model = self.plan, self.model
        self.say("factors", laws=[*map(_drawn, model.factors)], data=f"${self.data}$")
        for matrix, vector in model.diagonals.items():
            self.say("diagonal", matrix=f"${_letter(matrix)}$", vector=f"${_letter(vector)}$")
        if plan.chain:
            self.conditionals()
            self.chain()
        elif model.groups:
            self.mean_field()
        elif model.hidden:
            self.exact()
        if model.fitted:
            self.maximisation()
        return self.notes

    def posterior(self, law: Conditional, name: str, sign: str) -> None:
        recognition = law.recognition(name)
        self.known.append(recognition.start)
        self.show(recognition, f"posterior-{law.variable.base.name}")
        self.known += [definition.member.base for definition in law.definitions]
        self.say("law", law=f"${sign} = {to_latex(law.named)}$")
        if isinstance(law.named, op.Categorical) and law.variable.ranges:
            self.say("responsibilities")
        if shares := shares_of(law):
            self.show(shares, "responsibilities" if law.variable.ranges else None)

    def conditionals(self) -> None:
        left = list(self.model.hidden)
        for position, law in enumerate(self.plan.conditionals):
            base, name = law.variable.base, self.names.fresh("ell", law.variable.base.name)
            self.section(
                "e-step" if self.model.fitted else "posterior", variable=f"${_letter(base)}$"
            )
            joint = (
                f"${to_latex(ex.symbol(name))} = \\ln p({_letters([*self.model.observed, *left])})$"
            )
            self.say(
                "next" if position else "joint",
                joint=joint,
                variable=f"${to_latex(law.variable.body)}$",
            )
            left.remove(base)
            given = _letters([*self.model.observed, *[s for s in left if s in law.density.free]])
            self.posterior(law, name, rf"p({to_latex(law.variable.body)} \mid {given})")
            self.say("marginal", variable=f"${to_latex(law.variable.body)}$")
            self.show(law.marginal())

    def exact(self) -> None:
        self.conditionals()
        self.section("evidence")
        self.say(
            "total", evidence=rf"$\ln p({self.data})$", name=f"${to_latex(self.plan.total.start)}$"
        )
        self.show(self.plan.total, "evidence")
        self.prediction()

    def prediction(self) -> None:
        if not (ahead := self.plan.prediction):
            return
        self.section("prediction")
        new = _letters(ahead.model.observed)
        self.say("new-data", law=rf"$p({new} \mid {self.data})$")
        marginals = [law.marginal() for law in ahead.laws]  # the code rests on these
        if not (steps := ahead.of_one_draw()):
            for marginal in marginals:
                self.show(marginal)
            self.say("predictive-total")
            return
        if ahead.model.factors[-1].ranges:
            self.say("one-draw")
        for step in steps:
            self.show(step, "predictive" if step is steps[-1] else None)
        if isinstance(steps[-1].result, ex.Mul):
            self.say("first-factor", law=f"${to_latex(steps[-1].result.operand)}$")

    def mean_field(self) -> None:
        plan = self.plan
        factors = [f"q({_letters([law.variable.base for law in group])})" for group in plan.groups]
        self.say(
            "factorised",
            law=rf"$p({_letters(self.model.hidden)} \mid {self.data}) \approx {' '.join(factors)}$",
        )
        for group, sign, steps in zip(plan.groups, factors, plan.averages, strict=True):
            self.section("factor", factor=f"${sign}$")
            if fresh := [derivation for derivation in steps if derivation not in self.shown]:
                self.say("others")
            for derivation in fresh:
                self.show(derivation)
            for position, law in enumerate(group):
                name, x = (
                    self.names.fresh("ell", law.variable.base.name),
                    to_latex(law.variable.body),
                )
                self.say(
                    "factor-rest" if position else "factor-terms",
                    name=f"${to_latex(ex.symbol(name))}$",
                )
                later = [
                    other.variable.base
                    for other in group
                    if other.variable.base in law.density.args[-1].free | law.density.args[1].free
                ]
                self.posterior(law, name, rf"q({x} \mid {_letters(later)})" if later else f"q({x})")
                if position + 1 < len(group):
                    self.say("marginal", variable=f"${x}$")
                    self.show(law.marginal())
        self.section("bound")
        total = plan.total
        self.say("bound-terms")
        self.expectations()
        self.say(
            "bound-total", name=f"${to_latex(total.start)}$", evidence=rf"$\ln p({self.data})$"
        )

    def chain(self) -> None:
        chain = self.plan.chain
        assert chain is not None
        state, y = _letter(chain.base), _letters([f.base for f in chain.emissions])
        if self.plan.conditionals:
            y = self.data
            self.say("summed")
        laws = {
            "earlier": rf"$p({to_latex(chain.before)} \mid {{{y}}}_{{1:t-1}})$",
            "ahead": rf"$p({to_latex(chain.now)} \mid {{{y}}}_{{1:t-1}})$",
            "filtered": rf"$p({to_latex(chain.now)} \mid {{{y}}}_{{1:t}})$",
            "later": rf"$p({to_latex(chain.now)} \mid {{{y}}}_{{1:{to_latex(chain.count)}}})$",
            "state": f"${state}$",
        }
        said = set()
        for key, derivation in chain.shown:
            if key not in said:
                said.add(key)
                self.section(f"{key}-title")
                self.say(key, **laws)
            self.show(derivation, key.partition("-")[0])

    def maximisation(self) -> None:
        plan, model = self.plan, self.model
        updates = plan.updates()
        name = f"${to_latex(updates[0].objective.start)}$"
        if model.hidden:
            self.section("objective")
            self.say("expected", name=name)
            if plan.chain:
                families = [*plan.chain.smoothed, *plan.chain.backwards]
                self.say(
                    "smoothed",
                    families=[f"${to_latex(ex.Member(f, plan.chain.t))}$" for f in families],
                )
            for derivation in plan.used:
                self.show(derivation)
        else:
            self.say("likelihood", name=name)
        for position, update in enumerate(updates):
            parameter: Plated = update.parameter
            self.section(
                "m-step" if model.hidden else "estimate", variable=f"${_letter(parameter.base)}$"
            )
            if position == 1:
                self.say("in-turn")
            self.known.append(update.objective.start)
            self.show(update.objective)
            self.say("last-line", name=f"${to_latex(update.local)}$")
            letters = [s for s in ex.symbols_in(update.local) if s not in plan.model.symbols]
            lines = ex.nodes(*[f for chain in update.solution.walk() for f in chain.formulas])
            spellings = [
                n for n in lines if isinstance(n, ex.Named) and n.name == update.local.name
            ]
            self.known += [*spellings, *letters]
            self.show(update.solution, f"update-{parameter.base.name}")
            self.known.append(parameter.base)  # its letter stood for a member, or had no constraint
        if plan.chain and plan.chain.seen:
            self.say("gaps")


def note_of(plan: Plan, title: str) -> Notes:
    return _Writer(plan, title).write()
