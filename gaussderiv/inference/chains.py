"""Hidden states in a chain: Bayes's rule for one general step, forwards and then backwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.plates import NotConjugate, Plated, keys_of, localised, total_of
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.inference.entrywise import as_one_vector
from gaussderiv.inference.model import Factor, Model
from gaussderiv.inference.names import Definition, Names
from gaussderiv.kernel import require
from gaussderiv.operators import language as fn
from gaussderiv.rules import inference, linear_gaussian, statistics


@dataclass
class Pass:
    """One step of a recursion. Its formulas may pick from families by the index t or t − 1."""

    states: dict[Expr, Expr] = field(default_factory=dict)  # each with its next value
    kept: list[Expr] = field(default_factory=list)  # besides the next values


class Chain:
    """What both kinds of state share. `filtered` and `smoothed` are families of parameters."""

    def __init__(self, model: Model, names: Names, summed: Expr) -> None:
        """`summed` is what the other hidden variables leave of their terms."""
        (self.base,) = model.chains
        self.start, self.move = (factor for factor in model.factors if factor.base is self.base)
        (self.t, self.count), self.names = self.move.ranges[0], names
        self.member, inner = self.move.density.operand, within_steps(model)
        factors = [f for f in model.factors if f.density.free.isdisjoint(inner)]
        factors = [f for f in factors if f.base is not self.base]
        self.emissions = [f for f in factors if self.base in f.parents]
        self.summed, rest = localised(summed, Plated(self.member, self.move.ranges))
        self.others = [f.term.total for f in factors if f not in self.emissions]
        self.others += [rest] * (rest is not ex.ZERO)
        self.before, self.now = self._state("t_minus_1"), self._state("t")
        parents = {parent for factor in model.factors for parent in factor.parents}
        # Data that nothing else depends on may be missing.
        self.seen = {
            f.base: ex.Family(
                ex.Symbol(names.fresh(f"seen_{f.base}"), "binary", *ex.SCALAR), self.count
            )
            for f in self.emissions
            if f.base not in parents
        }
        self.shown: list[tuple[str, Derivation]] = []
        self.tables: list[Definition] = []  # computed for all steps at once
        self.first: list[Expr] = []  # the first filtered parameters, and the log evidence
        self.forward, self.backward = Pass(), Pass()
        self.filtered: list[Expr] = []
        self.smoothed: list[Expr] = []
        self.last: list[Expr] = []  # the last smoothed parameters
        self.backwards: list[Expr] = []  # the parameters of p(z_t | z_t+1), for T − 1 steps

    def _state(self, time: str) -> Expr:
        name, count = self.names.fresh(f"{self.base}_{time}"), ex.outcomes_of(self.base)
        return (
            ex.Label(name, "label", ex.ONE, ex.ONE, count)
            if count
            else ex.symbol(name, *self.member.shape)
        )

    def at(self, shift: int) -> Expr:
        return ex.as_index(self.t + shift)

    def local(self, factor: Factor, is_first: bool = False) -> Plated:
        """The density for one step, with symbols for the states, and any further ranges."""
        if factor.ranges and factor.ranges[0][1] is not self.count:
            raise Stuck(f"{factor.base} must have one member for each member of {self.base}")
        own = {factor.ranges[0][0]: self.t} if factor.ranges else {}
        density = ex.substitute(factor.density, own)
        member = self.member if factor.ranges else ex.substitute(self.member, {self.t: ex.ONE})
        states = {member: self.now}
        if factor is self.move:
            states[ex.substitute(member, {self.t: self.at(-1)})] = self.before
        density = ex.substitute(density, states)
        if self.base in density.free or not (factor.ranges or is_first):
            raise NotConjugate(
                op.Log(factor.density), self.member, "a function of one step's state"
            )
        return Plated(
            ex.substitute(density, {self.t: ex.ONE}) if is_first else density, factor.ranges[1:]
        )

    def emitted(self, is_first: bool) -> list[tuple[Plated, Expr]]:
        """Each density of a step's data, with the weight that is 0 where those are missing."""
        starts = [f for f in self.emissions if keys_of(f.density.operand) == [ex.ONE]]
        time = ex.ONE if is_first else self.t
        summed = ex.substitute(ex.substitute(self.summed, {self.member: self.now}), {self.t: time})
        return [(Plated(op.Exp(summed)), ex.ONE)] * (summed is not ex.ZERO) + [
            (
                self.local(f, is_first),
                ex.Member(self.seen[f.base], time) if f.base in self.seen else ex.ONE,
            )
            for f in self.emissions
            if (not f.is_later if is_first else f not in starts)
        ]

    def symbol(self, name: str, kind: str, shape: ex.Shape) -> Expr:
        kind = "positive" if kind == "spd" and shape == ex.SCALAR else kind
        return ex.Symbol(self.names.fresh(name), kind, *shape)

    def family(self, name: str, kind: str, shape: ex.Shape, fewer: int = 0) -> Expr:
        count = ex.as_size(self.count - fewer) if fewer else self.count
        return ex.Family(self.symbol(name, kind, shape), count)

    def marginal(self, member: Expr) -> Expr:
        raise NotImplementedError

    def given_next(self, member: Expr, following: Expr) -> Expr:
        raise NotImplementedError

    def densities_in(self, formula: Expr) -> list[Expr]:
        members = [
            n for n in ex.nodes(formula) if type(n) is type(self.member) and n.operand is self.base
        ]
        members.sort(key=lambda member: ex.shift_of(member.args[1])[1])
        return [*map(self.given_next, members[:-1], members[1:]), *map(self.marginal, members[-1:])]


def _mixed(weight: Expr, new: Expr, old: Expr) -> Expr:
    return new if weight is ex.ONE else weight * new + (1 - weight) * old


class GaussianChain(Chain):
    def __init__(self, model: Model, names: Names, summed: Expr) -> None:
        super().__init__(model, names, summed)
        self.shapes = {"general": self.now.shape, "spd": (self.now.rows,) * 2}
        earlier, ahead, later = map(self._pair, ("t_minus_1", "t_given_t_minus_1", "hat_t"))
        backward = [names.fresh(name) for name in ("G_t_minus_1", "a_t_minus_1", "B_t_minus_1")]
        joint = op.Normal(self.before, *earlier) * self._normal(self.local(self.move))
        moved = self._bayes("predict", joint, [symbol.name for symbol in ahead] + backward)
        self.filtered = [
            self.family(f"{x}_filtered", *each)
            for x, each in zip("mP", self.shapes.items(), strict=True)
        ]
        self.smoothed = [
            self.family(f"{x}_hat", *each)
            for x, each in zip("mP", self.shapes.items(), strict=True)
        ]
        square = self.shapes["spd"]
        self.backwards = [
            self.family("G", "general", square, 1),
            self.family("B", "spd", square, 1),
        ]
        *state, evidence = self._updated(ahead, is_first=False)
        predicted = dict(zip(ahead, moved[0].args[1:], strict=True))
        following = [ex.substitute(value, predicted) for value in (*state, evidence)]
        self.forward = Pass(dict(zip(earlier, following, strict=False)), following[2:])
        self.first = self._updated(
            self._normal(self.local(self.start, True)).args[1:], is_first=True
        )
        self.last = [ex.Member(family, self.count) for family in self.filtered]
        self._smooth(moved[1], earlier, later)

    def _pair(self, time: str) -> list[Expr]:
        return [
            self.symbol(f"{x}_{time}", *each)
            for x, each in zip("mP", self.shapes.items(), strict=True)
        ]

    def _normal(self, factor: Plated) -> Expr:
        if not isinstance(factor.body, op.Normal):
            raise NotConjugate(op.Log(factor.body), self.member, "that of a Gaussian")
        return as_one_vector(factor) if factor.ranges else factor.body

    def _bayes(self, key: str, joint: Expr, names: Sequence[str]) -> Sequence[Expr]:
        """The evidence and the posterior."""
        chain = derive(joint).by(inference.bayes_gaussian, names)
        if not chain.steps:
            wanted = f"a Gaussian whose mean alone depends on {self.base}, and linearly"
            raise NotConjugate(op.Log(joint.args[1]), self.member, wanted)
        self.shown += [(key, chain)] * bool(key)
        return chain.result.args

    def _updated(self, prior: Sequence[Expr], is_first: bool) -> list[Expr]:
        """The mean, the covariance and the log evidence, after each line of data in turn."""
        state, evidence, emitted = list(prior), [], self.emitted(is_first)
        for position, (factor, weight) in enumerate(emitted, 1):
            time = "1" if is_first else "t"
            time += f"_{position}" * (position < len(emitted))
            letters = [f"{factor.body.operand.operand}_hat", "C", "K", "m", "P"]
            names = [self.names.fresh(f"{letter}_{time}") for letter in letters]
            plain = state if position == 1 else self._pair(f"minus_{time}")
            joint = op.Normal(self.now, *plain) * self._normal(factor)
            seen, posterior = self._bayes("" if is_first else "update", joint, names)
            values = dict(zip(plain, state, strict=True)) if position > 1 else {}
            evidence.append(weight * ex.substitute(op.Log(seen), values))
            pairs = zip(posterior.args[1:], state, strict=True)
            state = [_mixed(weight, ex.substitute(new, values), old) for new, old in pairs]
        return [*state, total_of(evidence)]

    def _smooth(self, backward: Expr, earlier: Sequence[Expr], later: Sequence[Expr]) -> None:
        mean, spread = backward.args[1:]
        given = op.Normal(self.before, mean.operand, spread)
        start = ex.Integral(op.Normal(self.now, *later) * given, self.now)
        chain = derive(start).by(linear_gaussian.linear_marginal)
        self.shown.append(("smooth", chain))
        (gain,) = [name for name in ex.visible(ex.Named, spread.operand) if name.is_square][-1:]
        rows = {s: ex.Member(f, self.at(-1)) for s, f in zip(earlier, self.filtered, strict=True)}
        values = [ex.substitute(value, rows) for value in (*chain.result.args[1:], gain, spread)]
        self.backward = Pass(dict(zip(later, values, strict=False)), values[2:])

    def marginal(self, member: Expr) -> Expr:
        return op.Normal(member, *[ex.Member(family, member.args[1]) for family in self.smoothed])

    def given_next(self, member: Expr, following: Expr) -> Expr:
        here, there = (self.marginal(each).args[1] for each in (member, following))
        gain, spread = (ex.Member(family, member.args[1]) for family in self.backwards)
        return op.Normal(member, here + gain @ (following - there), spread)


def _logarithm(density: Expr) -> Expr:
    return density.operand if isinstance(density, op.Exp) else op.Log(density)


class LabelChain(Chain):
    """The note has probabilities. The code has their logarithms, and is checked to be the same."""

    def __init__(self, model: Model, names: Names, summed: Expr) -> None:
        super().__init__(model, names, summed)
        size = ex.outcomes_of(self.base)
        assert size is not None
        self.size, column, square = size, (size, ex.ONE), (size, size)
        move, emitted = self.local(self.move).body, self.emitted(is_first=False)
        self.j = ex.fresh_index(*ex.nodes(model.log_joint), prefer=ex.Index("j"))
        self.k = ex.fresh_index(*ex.nodes(model.log_joint), self.j, prefer=ex.Index("k"))
        earlier, ahead, later = (
            self.symbol(name, "probabilities", column)
            for name in ("alpha_t_minus_1", "alpha_t_given_t_minus_1", "gamma_t")
        )
        joint = op.Categorical(self.before, earlier) * move
        total, backward = self._bayes("predict-labels", joint, "p_t", "b_t_minus_1")
        fits = [
            f.body if not f.ranges else op.Exp(Plated(op.Log(f.body), f.ranges).total)
            for f, _ in emitted
        ]
        if fits:
            self._bayes(
                "update-labels", ex.mul(op.Categorical(self.now, ahead), *fits), "c_t", "alpha_t"
            )
        self.filtered = [self.family("log_alpha", "general", column)]
        self.smoothed = [self.family("gamma", "probabilities", column)]
        self.backwards = [self.family("b", "positive", square, 1)]
        logarithms = self.symbol("log_alpha_t_minus_1", "general", column)
        pairs = ex.Entry(logarithms, self.j, ex.ONE) + op.Log(
            ex.substitute(move, {self.before: self.j, self.now: self.k})
        )
        table = fn.entries(pairs, self.j, size, self.k, size)
        predicted, shares = fn.logsumexp(table, axis=0), fn.softmax(table, axis=0)
        for code, shown in (
            (op.Exp(predicted)[self.now], total),
            (shares[:, self.now], backward.args[1]),
        ):
            require(
                ex.Claim(ex.substitute(code, {logarithms: op.Log(earlier)}), shown), "logarithms"
            )
        self._forward(logarithms, predicted)
        self.last = [op.Softmax(ex.Member(self.filtered[0], self.count))]
        self._smooth(
            ex.substitute(shares, {logarithms: ex.Member(self.filtered[0], self.at(-1))}), later
        )

    def _bayes(self, key: str, joint: Expr, *names: str) -> Sequence[Expr]:
        chain = derive(joint).by(inference.bayes_labels, [*map(self.names.fresh, names)])
        self.shown.append((key, chain))
        return chain.result.args

    def _scores(self, terms: Sequence[Expr]) -> Expr:
        return ex.Stack(ex.substitute(total_of(terms), {self.now: self.k}), self.k, self.size)

    def _fits(self, is_first: bool) -> list[Expr]:
        return [w * Plated(_logarithm(f.body), f.ranges).total for f, w in self.emitted(is_first)]

    def _forward(self, logarithms: Expr, predicted: Expr) -> None:
        def normalised(scores: Expr) -> list[Expr]:
            return [scores - op.LogSumExp(scores), op.LogSumExp(scores)]

        # For t from 2, so that the table's row t − 1 belongs to step t.
        fits = self.family("log_fit", "general", logarithms.shape, 1)
        later = ex.substitute(self._scores(self._fits(is_first=False)), {self.t: self.at(1)})
        self.tables = [
            Definition(Plated(ex.Member(fits, self.t), ((self.t, fits.args[1]),)), later)
        ]
        state, evidence = normalised(predicted + ex.Member(fits, self.at(-1)))
        self.forward = Pass({logarithms: state}, [evidence])
        start = op.Log(self.local(self.start, True).body)
        self.first = normalised(self._scores([start, *self._fits(is_first=True)]))

    def _smooth(self, shares: Expr, later: Expr) -> None:
        matrix = ex.Symbol("b_t_minus_1", "positive", *shares.shape)
        backward = ex.Entry(matrix, self.before, self.now)
        start = ex.Expectation(backward, op.Categorical(self.now, later))
        self.shown.append(("smooth-labels", derive(start).by(statistics.over_outcomes)))
        require(ex.Claim(self.shown[-1][1].result, (matrix @ later)[self.before]), "the smoother")
        self.backward = Pass({later: shares @ later}, [shares])

    def marginal(self, member: Expr) -> Expr:
        return op.Categorical(member, ex.Member(self.smoothed[0], member.args[1]))

    def given_next(self, member: Expr, following: Expr) -> Expr:
        return op.Categorical(member, ex.Member(self.backwards[0], member.args[1])[:, following])


def within_steps(model: Model) -> list[Expr]:
    """The hidden variables beside the chain."""
    base = model.chains[0]
    own, inner = model.factor_of(base), [other for other in model.hidden if other is not base]
    for other in inner:
        factor = model.factor_of(other)
        is_cause = any(other in f.parents for f in model.factors if f.base is base)
        is_of_a_step = factor.ranges and factor.ranges[0][1] is own.ranges[0][1]
        if factor.is_later or is_cause or not is_of_a_step:
            is_gaussian = all(isinstance(f.density, op.Normal) for f in (own, factor))
            raise Stuck(
                f"beside the chain {base}, a hidden variable must belong to one step's data; "
                f"observe {other}, or drop its ~ line and fit it"
                + f", or make it an entry of the state {base}"
                * is_gaussian
            )
        if not isinstance(own.density, op.Categorical):
            raise Stuck(f"the Gaussian chain {base} must be the only hidden variable")
    if model.groups:
        raise Stuck(f"the chain {base} is inferred exactly; drop the factorize line")
    return inner


def chain_of(model: Model, names: Names, summed: Expr = ex.ZERO) -> Chain:
    density = model.factor_of(model.chains[0]).density
    if not isinstance(density, op.Normal | op.Categorical):
        raise Stuck(f"the states of the chain {model.chains[0]} must be Gaussian or labels")
    return (GaussianChain if isinstance(density, op.Normal) else LabelChain)(model, names, summed)
