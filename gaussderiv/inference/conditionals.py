"""The law of one variable given the others, and the log density that is left without it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.algebra.plates import NotConjugate, Plated, keys_of, localised, member_in, total_of
from gaussderiv.algebra.quadratics import with_slopes_gathered
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.inference.kinds import kinds_of
from gaussderiv.inference.model import Model
from gaussderiv.inference.names import Definition, Names
from gaussderiv.kernel import Line, require
from gaussderiv.operators import language as fn
from gaussderiv.rules import inference, statistics

_MOST_ORDERS = 200  # of elimination that are tried; a model seldom has more than five variables


@dataclass(frozen=True)
class Conditional:
    """The formulas are in the symbols that `definitions` give values. Nothing is checked yet."""

    variable: Plated
    before: Expr
    density: Expr
    after: Expr  # the log density that is left
    definitions: tuple[Definition, ...]
    named: Expr  # the density, with names in place of those symbols
    remainder: Expr  # of one member, with those names
    collect: Callable[[Derivation], Derivation]

    def recognition(self, name: str) -> Derivation:
        """From the whole log density, under that name, to the variable's own."""
        chain = self.collect(
            derive(ex.Named(name, self.before)).by(inference.own_terms, self.variable)
        )
        is_finite = getattr(self.named, "outcomes", None)
        return chain.by(
            inference.recognise_outcomes if is_finite else inference.recognise, self.named
        )

    def marginal(self) -> Derivation:
        local, rest = localised(self.before, self.variable)
        whole = Plated(local, self.variable.ranges).total + rest
        require(ex.Claim(self.before, whole), "sorting the terms")
        return derive(local - op.Log(self.named)).by(inference.variable_cancels, self.remainder)

    def densities_in(self, formula: Expr) -> list[Expr]:
        if self.variable.base not in formula.free:
            return []
        keys = keys_of(member_in(formula, self.variable))
        return [ex.substitute(self.density, dict(zip(self.variable.indices, keys, strict=True)))]


def _neat(parameter: Expr) -> Expr:
    if isinstance(parameter, ex.Inverse):
        return ex.Inverse(_neat(parameter.operand))
    return al.respell(statistics.spread(parameter))


def _neat_inverse(product: Expr) -> Expr:
    """(κ Λ)⁻¹ stays, and (κ Σ⁻¹)⁻¹ is Σ / κ."""
    has_inverse = any(al.as_power(f)[1] is ex.MINUS_ONE for f in ex.factors_of(product))
    return op.in_statistics(fn.inv(product)) if has_inverse else fn.inv(product)


class _Recognition:
    """Each method gives the density, the remainder, and the steps that collect the statistics."""

    def __init__(
        self, local: Expr, variable: Plated, prior: Expr, hidden: Sequence[Expr], names: Names
    ) -> None:
        self.local, self.variable, self.prior = local, variable, prior
        self.x, self.hidden, self.names = variable.body, frozenset(hidden), names

    def named(self, place: int, letter: str, kind: str, value: Expr) -> Expr:
        """After the prior's own parameter, as m_N after m_0, if it is a plain symbol."""
        if not self.hidden.isdisjoint(value.free):
            return value
        own = self.prior.args[place] if place else None
        letter = own.name if isinstance(own, ex.Symbol) else letter
        return self.names.named(letter, kind, value, self.variable)

    def _covariance(self, precision: Expr) -> Expr:
        """A hidden scale stays outside the name."""
        shared = set.intersection(*[{*ex.split(term).scalars} for term in ex.terms_of(precision)])
        for scale in sorted((s for s in shared if not self.hidden.isdisjoint(s.free)), key=str):
            terms = [STRUCTURED.tidy(term / scale) for term in ex.terms_of(precision)]
            precision = ex.mul(scale, ex.add(*terms)) if terms[1:] else precision
        parts = ex.split(precision)
        factors = [*parts.scalars, *[ex.mul(*parts.chain)] * bool(parts.chain)]
        scales = [factor for factor in factors if not self.hidden.isdisjoint(factor.free)]
        rest = ex.mul(ex.number(parts.coefficient), *[f for f in factors if f not in scales])
        if scales and rest.is_scalar:
            own = [s for s in ex.symbols_in(self.prior.args[2]) if s not in self.hidden]
            letter = own[0].name if len(own) == 1 and own[0].is_scalar else "kappa"
            weight = self.named(0, letter, "positive", rest) if rest.free else rest
            return _neat_inverse(ex.mul(weight, *scales))
        spread = self.named(
            2, "S" if not self.x.is_scalar else "v", "spd", STRUCTURED.inverse(rest)
        )
        return ex.mul(spread, _neat_inverse(ex.mul(*scales))) if scales else spread

    def gaussian(self) -> tuple[Expr, Expr, Callable[[Derivation], Derivation]]:
        x, letter = self.x, al.placeholder(self.x, "x")
        written = ex.substitute(statistics.write_densities(self.local, x), {x: letter})
        for term in ex.terms_of(al.expand_in(written, letter)):
            if al.degree(term, letter) not in (0, 1, 2):
                raise NotConjugate(ex.substitute(term, {letter: x}), x, f"quadratic in {x}")
        form = al.quadratic(with_slopes_gathered(written, letter), letter)
        precision, slope = (
            al.respell(al.factor(al.vectorised(f))) for f in (form.precision, form.slope)
        )
        covariance = self._covariance(precision)
        mean = STRUCTURED.mul(op.in_statistics(covariance), slope)
        if not self.hidden.isdisjoint(mean.free):
            mean = min(mean, al.factor(al.expand_in(mean, *self.hidden)), key=self._hiding)
        mean = self._affine(mean) or self.named(1, "m", "general", al.respell(mean))
        width = x.rows / 2 * op.Log(2 * fn.pi) + op.in_statistics(op.log_size(covariance)) / 2
        collected = al.Quadratic(x, form.centre, (), precision, slope, ex.ZERO)
        return (
            op.Normal(x, mean, covariance),
            ex.substitute(self.local, {x: mean}) + statistics.spread(width),
            lambda chain: chain.by(inference.written_for, x).by(inference.as_quadratic, collected),
        )

    def _affine(self, mean: Expr) -> Expr | None:
        """m + G z with names, for a mean whose sums over the data hold hidden variables z."""
        held = [symbol for symbol in ex.symbols_in(mean) if symbol in self.hidden]
        is_summed = any(not self.hidden.isdisjoint(s.free) for s in ex.visible(ex.Sum, mean))
        picked = [node.operand for node in ex.visible(ex.Entry, mean)]
        is_whole = all(isinstance(z, ex.Symbol) and z.cols is ex.ONE for z in held)
        if not (is_summed and is_whole and self.hidden.isdisjoint(picked)):
            return None
        terms = ex.terms_of(al.expand_in(mean, *held))
        degrees = [[d for z in held if (d := al.degree(term, z)) != 0] for term in terms]
        if any(found not in ([], [1]) for found in degrees):
            return None
        start = STRUCTURED.tidy(ex.substitute(mean, {z: ex.zero_like(z.shape) for z in held}))
        parts = [] if ex.is_zero(start) else [self.named(1, "m", "general", al.respell(start))]
        for z in held:
            own = STRUCTURED.add(*[term for term in terms if z in term.free])
            slope = al.factor(al.matrix_of(STRUCTURED.negated(own), z))
            value = al.respell(STRUCTURED.transposed(slope) if slope.is_row else slope)
            gain = self.named(0, "g" if value.cols is ex.ONE else "G", "general", value)
            parts.append(-ex.mul(gain.T if slope.is_row else gain, z))
        return ex.add(*parts)

    def _hiding(self, formula: Expr) -> tuple[int, int]:
        return len(self.hidden & formula.free), formula.weight

    def conjugate(self) -> tuple[Expr, Expr, Callable[[Derivation], Derivation]]:
        prior, x = self.prior, self.x
        if not isinstance(prior, op.Distribution) or not prior.statistics:
            raise NotConjugate(op.Log(prior), x, "that of a family which its data can keep")
        weights, rest = statistics.linear_parts(self.local, x, prior.statistics)
        values = [*map(_neat, prior.parameters_for(*weights))]
        described = zip(prior.letters, kinds_of(prior)[1:], values, strict=True)
        density = prior.rebuild([x, *[self.named(k, *each) for k, each in enumerate(described, 1)]])
        assert isinstance(density, op.Distribution)
        pairs = [*zip(map(al.respell, weights), prior.statistics, strict=True)]
        return (
            density,
            total_of([al.respell(statistics.spread(rest)), density.log_normaliser]),
            lambda chain: chain.by(inference.written_for, x).by(inference.in_statistics, x, pairs),
        )

    def finite(self) -> tuple[Expr, Expr, Callable[[Derivation], Derivation]]:
        x, count = self.x, ex.outcomes_of(self.x)
        if count is None:
            yes, no = (
                STRUCTURED.tidy(op.in_statistics(ex.substitute(self.local, {x: value})))
                for value in (ex.ONE, ex.ZERO)
            )
            odds = self.named(0, "rho", "general", yes - no)
            chance = self.named(0, "r", "fraction", op.Sigmoid(odds))
            both = op.LogSumExp(ex.block_matrix([[yes], [no]]))
            return op.Bernoulli(x, chance), both, lambda chain: chain
        k = ex.fresh_index(*ex.nodes(self.local), x, prefer=ex.Index("k"))
        scores = self.named(
            0, "rho", "general", ex.Stack(ex.substitute(self.local, {x: k}), k, count)
        )
        shares = self.named(0, "r", "probabilities", op.Softmax(scores))
        return op.Categorical(x, shares), op.LogSumExp(scores), lambda chain: chain


def conditional(
    model: Model, formula: Expr, base: Expr, others: Sequence[Expr], names: Names
) -> Conditional:
    """`others` are the hidden variables that the law may still depend on."""
    variable, prior = model.variable(base), model.factor_of(base).density
    local, rest = localised(formula, variable)
    known = set(names.definitions)
    recognition = _Recognition(local, variable, prior, others, names)
    if isinstance(prior, op.Normal):
        density, remainder, collect = recognition.gaussian()
    else:
        is_finite = getattr(prior, "outcomes", None)
        density, remainder, collect = recognition.finite() if is_finite else recognition.conjugate()
    after = total_of([rest, Plated(names.in_symbols(remainder), variable.ranges).total])
    definitions = tuple(each for name, each in names.definitions.items() if name not in known)
    return Conditional(
        variable,
        formula,
        names.in_symbols(density),
        after,
        definitions,
        density,
        remainder,
        collect,
    )


def eliminated(
    model: Model, formula: Expr, hidden: Sequence[Expr], names: Names, given: Sequence[Expr] = ()
) -> list[Conditional]:
    """One variable after the other, children first unless only another order stays conjugate.

    Those that are `given` stay hidden.
    """
    failures: list[Stuck] = []

    def search(formula: Expr, left: Sequence[Expr], used: Names) -> tuple[list[Conditional], Names]:
        for base in reversed(left) if len(failures) < _MOST_ORDERS else ():
            others, own = [other for other in left if other is not base], used.copy()
            try:
                first = conditional(model, formula, base, [*others, *given], own)
                rest, own = search(first.after, others, own)
            except Stuck as failure:
                failures.append(failure)
            else:
                return [first, *rest], own
        if left:
            raise failures[0]
        return [], used

    found, used = search(formula, hidden, names)
    names.taken = used.taken
    return found


def shares_of(law: Conditional) -> Derivation | None:
    """A label's probabilities, as the books write them."""
    shares = law.named.args[1]
    if not (isinstance(law.named, op.Categorical) and isinstance(shares, ex.Named)):
        return None
    term, k, _ = ex.unfold(shares).operand.args
    if not all(isinstance(part, op.Log) for part in ex.terms_of(term)):
        return None
    line: Line = derive(ex.Entry(shares, k, ex.ONE)).line.by(inference.normalise, k)
    return derive(line.start).then(line)
