"""Chooses the kind of inference that a model asks for, and puts its parts together."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.plates import Entangled, NotConjugate, Plated, total_of
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.inference.chains import Chain, chain_of, within_steps
from gaussderiv.inference.conditionals import Conditional, eliminated
from gaussderiv.inference.expectations import Averager, Law, own_mean
from gaussderiv.inference.kinds import redeclared
from gaussderiv.inference.maximising import Update, in_order, update
from gaussderiv.inference.model import Model
from gaussderiv.inference.names import Definition, Names, declared
from gaussderiv.inference.predicting import Prediction, prediction_of
from gaussderiv.rules import rewriting, statistics


class Plan:
    """`groups` has one list of laws for an exact posterior, or one for each mean-field factor."""

    def __init__(self, model: Model) -> None:
        self.model, self.averager = model, Averager()
        counts = [count for f in model.factors if f.base in model.observed for _, count in f.ranges]
        counts += [base.rows for base in model.observed]
        self.size = next((count for count in counts if isinstance(count, ex.Size)), None)
        self.names = Names(model.names, [str(self.size)] * bool(self.size))
        self.terms = model.terms
        self.chain: Chain | None = None
        self.averages: list[list[Derivation]] = []  # for each factor of a mean field
        self.used: list[Derivation] = []  # the expectations in the M-step's objective
        self.copies: dict[Expr, Expr] = {}
        self.groups: list[list[Conditional]] = []
        try:
            if model.chains:
                self.chain = self._chain()
            elif model.groups:
                self.groups = self._mean_field()
            else:
                self.groups = [
                    self._frozen(eliminated(model, model.log_joint, model.hidden, self.names))
                ]
        except Entangled as fault:
            raise Stuck(
                f"{ex.base_of(fault.variable)} is inferred member by member, but {fault}\n"
                "declare Gaussian numbers as a vector, and a matrix's rows as a family, as in "
                "y[i, j] ~ normal(w[j]' x[i], s)"
            ) from None
        except NotConjugate as fault:
            raise Stuck(
                f"{ex.base_of(fault.variable)} is not conjugate: {fault}{self._advice()}"
            ) from None

    def _chain(self) -> Chain:
        """Other hidden variables of a step are summed out first."""
        model, inner = self.model, within_steps(self.model)
        if not inner:
            return chain_of(model, self.names)
        terms = [term.total for term in self.terms if not term.body.free.isdisjoint(inner)]
        laws = eliminated(model, total_of(terms), inner, self.names, model.chains)
        self.groups = [self._frozen(laws)]
        return chain_of(model, self.names, laws[-1].after)

    def _advice(self) -> str:
        hidden = self.model.hidden
        if self.model.chains or not hidden[1:]:
            return ""
        try:
            for base in hidden:
                eliminated(self.model, self.model.log_joint, [base], self.names.copy())
        except Stuck:
            return ""
        return f"\nthe line `factorize {'; '.join(map(str, hidden))}` would give an approximation"

    def _frozen(self, laws: list[Conditional]) -> list[Conditional]:
        """The E-step's law keeps the old value of a fitted symbol that has no name around it."""
        kept = [s for s in self.model.fitted if any(s in law.density.free for law in laws)]
        old = {s: redeclared(s, ex.structure_of(s), self.names.fresh(f"{s}_old")) for s in kept}
        self.copies = old
        return [replace(law, density=ex.substitute(law.density, old)) for law in laws]

    @property
    def kept(self) -> list[tuple[Expr, Plated]]:
        """Each member of those symbols, and that of its copy."""
        pairs = []
        for old, new in self.copies.items():
            ranges = ((ex.Index("k"), old.count),) if isinstance(old, ex.Family) else ()
            members = [s[ranges[0][0]] if ranges else s for s in (old, new)]
            pairs.append((members[0], Plated(members[1], ranges)))
        return pairs

    def _mean_field(self) -> list[list[Conditional]]:
        """A factor has the form of its conditional, so that is found before any expectation."""
        model = self.model
        listed = [base for group in model.groups for base in group]
        groups = [*model.groups, *[(base,) for base in model.hidden if base not in listed]]
        ordered = [[base for base in model.hidden if base in group] for group in groups]
        ordered.sort(key=lambda group: any(self.is_local(base) for base in group))
        unused, forms = [], []
        for group in ordered:
            unused.append(self.names.copy())
            forms.append(eliminated(model, model.log_joint, group, self.names))
        updates = []
        for group, own, names in zip(ordered, forms, unused, strict=True):
            others = [law for form in forms if form is not own for law in form]
            terms = [term for term in self.terms if not term.body.free.isdisjoint(group)]
            updates.append(eliminated(model, self.averager.total(terms, others), group, names))
            self.averages.append(self.averager.taken())
            for first, second in zip(own, updates[-1], strict=True):
                if first.density is not second.density or not first.density.free.isdisjoint(
                    model.fitted
                ):
                    raise Stuck(
                        f"the factor for {first.variable.base} has no fixed form; "
                        f"give each of {', '.join(map(str, group))} its own"
                    )
        return updates

    def is_local(self, base: Expr) -> bool:
        """Whether it has one member for each row of the data."""
        return any(count is self.size for _, count in self.model.variable(base).ranges)

    @property
    def conditionals(self) -> list[Conditional]:
        return [law for group in self.groups for law in group]

    @property
    def laws(self) -> Sequence[Law]:
        return [*self.conditionals, self.chain] if self.chain else self.conditionals

    @functools.cached_property
    def total(self) -> Derivation:
        """The evidence or the bound, with its densities written out and its constants collected."""
        name = ex.Named(
            self.names.fresh("F_cal" if self.model.groups else f"ell_{self.model.observed[0]}"),
            self.evidence,
        )
        line = derive(name).line.by(rewriting.definition).by(statistics.write_densities)
        return derive(name).then(line.by(rewriting.respell))

    @functools.cached_property
    def evidence(self) -> Expr:
        """For a chain, only the terms without its states. For a mean field, the bound."""
        if self.chain:
            return total_of(self.chain.others)
        if not self.model.groups:
            return self.conditionals[-1].after if self.conditionals else self.model.log_joint
        own = [Plated(op.Log(law.density), law.variable.ranges) for law in self.conditionals]
        return self.expected(self.terms) - self.expected(own)

    def expected(self, terms: Sequence[Plated]) -> Expr:
        try:
            return self.averager.total(terms, self.laws)
        except NotConjugate as fault:
            raise Stuck(
                f"the expectation over {fault.variable} has no closed form: {fault}"
            ) from None

    @functools.cached_property
    def means(self) -> dict[Expr, Definition]:
        found = {}
        for position, law in enumerate(self.conditionals):
            value, needs = own_mean(law.density)
            self.averager.taken()
            value = self.averager.mean(value, self.laws[position + 1 :])
            needs += tuple(
                condition
                for derivation in self.averager.taken()
                for condition in derivation.conditions
            )
            member = declared(
                self.names.fresh(f"{law.variable.base}_mean"),
                "general",
                value.shape,
                law.variable.ranges,
            )
            if member is None:
                raise Stuck(f"{law.variable.base} has two indices, so its mean is no matrix")
            found[law.variable.base] = Definition(member, value, needs)
        return found

    def updates(self, with_gaps: bool = False) -> list[Update]:
        """With gaps, each row of a chain's data has the weight 0 where it is missing."""
        terms, seen = [], self.chain.seen if self.chain and with_gaps else {}
        self.averager.taken()
        for factor, term in zip(self.model.factors, self.terms, strict=True):
            if not factor.density.free.isdisjoint(self.model.fitted):
                mean, point = self.expected([Plated(term.body)]), term.body.operand.operand
                weight = (
                    ex.Member(seen[factor.base], point.args[1]) if factor.base in seen else ex.ONE
                )
                terms.append(Plated(weight * mean, term.ranges).total)
        self.used = self.averager.taken()
        objective = ex.Named(self.objective_name, total_of(terms))
        names = self.names.copy()
        return [self._update(objective, base, names) for base in in_order(self.model.fitted)]

    @functools.cached_property
    def objective_name(self) -> str:
        return self.names.fresh("Q_cal" if self.model.hidden else "ell")

    def _update(self, objective: ex.Named, base: Expr, names: Names) -> Update:
        if base in self.model.diagonals:
            objective = ex.Named(objective.name, self.model.with_vectors(objective.operand))
            base = self.model.diagonals[base]
        try:
            return update(objective, base, names)
        except NotConjugate as fault:
            raise Stuck(f"the M-step for {base} has no closed form: {fault}") from None

    @functools.cached_property
    def prediction(self) -> Prediction | None:
        if self.model.groups or self.chain or self.size is None:
            return None
        return prediction_of(self.model, self.conditionals, self.size, self.names)
