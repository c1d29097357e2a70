"""The M-step: each parameter in turn, under its constraint, with the others as they then are."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.algebra.plates import NotConjugate, Plated, keys_of, occurs_only_in
from gaussderiv.derivation import Derivation, derive
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.inference.names import Definition, Names
from gaussderiv.methods import stationary
from gaussderiv.rules import inference, statistics


@dataclass(frozen=True)
class Update:
    objective: Derivation
    local: Expr  # a name for its last line
    solution: Derivation
    definitions: tuple[Definition, ...]  # the parameter's own comes last

    @property
    def parameter(self) -> Plated:
        return self.definitions[-1].member


def _members_of(base: Expr, objective: Expr) -> Plated:
    """A vector or a matrix is a family too, where only its entries occur."""
    picks = [
        n for n in ex.nodes(objective) if isinstance(n, ex.Member | ex.Entry) and n.operand is base
    ]
    if not isinstance(base, ex.Family):
        is_free = ex.structure_of(base) in ("general", *ex.ENTRY_STRUCTURES)
        if not is_free or not occurs_only_in(objective, base, picks):
            return Plated(base)
    counts = [base.count] if isinstance(base, ex.Family) else base.shape[: len(keys_of(picks[0]))]
    indices: list[Expr] = []
    for key in keys_of(picks[0]):
        prefer = key if isinstance(key, ex.Index) else ex.Index("k")
        indices.append(ex.fresh_index(*indices, prefer=prefer))
    return Plated(ex.subscript(base, *indices), tuple(zip(indices, counts, strict=True)))


def _total_probability(node: Expr) -> Expr | None:
    is_total = isinstance(node, op.Total) and node.operand.is_column
    return ex.ONE if is_total and ex.structure_of(node.operand) == "probabilities" else None


def _by_statistics(local: Expr, variable: Plated, names: Names) -> list[tuple[Expr, Expr]]:
    """For a constrained parameter, each statistic with its weight. A long sum gets a name."""
    x, kind = variable.body, ex.structure_of(variable.body)
    if kind == "probabilities" or (kind == "fraction" and x.is_scalar):
        own: list[Expr] = [op.Log(x), *([op.Log(1 - x)] if kind == "fraction" else [])]
        weights, _ = statistics.linear_parts(local, x, own)
        return [
            (names.named("n", "positive", al.respell(w), variable), s)
            for w, s in zip(weights, own, strict=True)
        ]
    for own in ([op.LogDet(x), ex.Inverse(x)], [op.LogDet(x), x]) if kind == "spd" else ():
        with contextlib.suppress(NotConjugate):
            (count, weight), _ = statistics.linear_parts(local, x, own)
            scatter = names.named("S", "spd", al.respell(statistics.spread(-2 * weight)), variable)
            count = STRUCTURED.tidy(ex.transform(count, _total_probability))
            return [(al.factor(count), own[0]), (-scatter / 2, own[1])]
    return []


def _with_named_weights(solution: Derivation, variable: Plated, names: Names) -> Derivation:
    """The total weight of a component is N_k."""
    for total in ex.visible(ex.Sum, solution.result):
        weight = total.operand
        is_weight = (
            isinstance(weight, ex.Entry) and ex.structure_of(weight.operand) == "probabilities"
        )
        if is_weight and variable.ranges and {*variable.indices} <= total.free:
            name = "_".join(["N", *map(str, variable.indices)])
            if name not in names.taken:
                return solution.abbreviated(ex.Named(name, total))
    return solution


def update(objective: ex.Named, base: Expr, names: Names) -> Update:
    if base not in objective.free:
        raise Stuck(f"{base} cannot be fitted, since the expected log likelihood does not hold it")
    variable = _members_of(base, objective.operand)
    x, kind = variable.body, ex.structure_of(base)
    chain = derive(objective).by(inference.own_terms, variable)
    name = "_".join([base.name, *map(str, variable.indices)])
    letter = ex.Symbol(name, "positive" if kind in ex.POSITIVE_STRUCTURES else kind, *x.shape)
    known = set(names.definitions)
    pairs = _by_statistics(chain.result, variable, names)
    chain = chain.by(inference.written_for, x)
    chain = chain.by(inference.in_statistics, x, pairs) if pairs else chain
    local = ex.Named(
        f"{objective.name}_{base.name}", ex.substitute(names.in_symbols(chain.result), {x: letter})
    )
    try:
        constraint = op.Total(letter) - 1 if kind == "probabilities" else None
        multiplier = next((n for n in ("lambda", "eta") if n not in names.taken), "xi")
        solution = stationary(local, letter, constraint, multiplier)
        solution = _with_named_weights(solution, variable, names)
    except Stuck as stuck:
        raise Stuck(f"the M-step for {base} has no closed form: {stuck}") from None
    counts = [each for name, each in names.definitions.items() if name not in known]
    return Update(chain, local, solution, (*counts, Definition(variable, solution.result)))


def in_order(parameters: tuple[Expr, ...]) -> list[Expr]:
    """Locations first, so that each spread is taken about the new ones."""
    return sorted(parameters, key=lambda base: ex.structure_of(base) != "general")
