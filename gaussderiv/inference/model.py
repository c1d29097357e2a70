"""A model: its factors, and what is wanted of it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.plates import Entangled, Plated, Ranges, member_in, total_of
from gaussderiv.expressions import Expr
from gaussderiv.inference.entrywise import by_its_entries


@dataclass(frozen=True)
class Factor:
    """One `~` line. If it `is_later`, its first index starts at 2."""

    density: Expr
    ranges: Ranges
    line: int
    is_later: bool = False

    @property
    def base(self) -> Expr:
        return ex.base_of(self.density.operand)

    @property
    def parents(self) -> list[Expr]:
        return [*ex.symbols_in(*self.density.args[1:])]

    @property
    def term(self) -> Plated:
        """Its logarithm, with every index from 1."""
        if not self.is_later:
            return Plated(op.Log(self.density), self.ranges)
        (t, count), *rest = self.ranges
        shifted = ex.substitute(self.density, {t: ex.as_index(t + 1)})
        return Plated(op.Log(shifted), ((t, ex.as_size(count - 1)), *rest))


@dataclass(frozen=True)
class Model:
    title: str
    factors: tuple[Factor, ...]  # each after its parents
    observed: tuple[Expr, ...]
    fitted: tuple[Expr, ...]
    groups: tuple[tuple[Expr, ...], ...]  # of a mean field
    symbols: tuple[Expr, ...]  # in the order of their declarations
    diagonals: dict[Expr, Expr] = field(default_factory=dict)  # each with a vector for its entries

    def changed(self, symbols: Mapping[Expr, Expr], change: Callable[[Expr], Expr]) -> Model:
        def swapped(old: tuple[Expr, ...]) -> tuple[Expr, ...]:
            return tuple(symbols.get(symbol, symbol) for symbol in old)

        return replace(
            self,
            factors=tuple(replace(each, density=change(each.density)) for each in self.factors),
            observed=swapped(self.observed),
            fitted=swapped(self.fitted),
            groups=tuple(map(swapped, self.groups)),
            symbols=swapped(self.symbols),
        )

    def with_vectors(self, formula: Expr) -> Expr:
        """With each diagonal covariance as diag(…)."""

        def change(node: Expr) -> Expr | None:
            if isinstance(node, ex.Member) and node.operand in self.diagonals:
                return op.DiagonalMatrix(ex.Member(self.diagonals[node.operand], node.index))
            return op.DiagonalMatrix(self.diagonals[node]) if node in self.diagonals else None

        return ex.transform(formula, change, lambda n: ex.is_open(n) or isinstance(n, ex.Named))

    @property
    def hidden(self) -> list[Expr]:
        return [*dict.fromkeys(f.base for f in self.factors if f.base not in self.observed)]

    @property
    def inputs(self) -> list[Expr]:
        """Data and parameters."""
        used = ex.symbols_in(self.log_joint)
        return [symbol for symbol in self.symbols if symbol in used and symbol not in self.hidden]

    def factor_of(self, base: Expr) -> Factor:
        """For a chain, that of the later members."""
        return [factor for factor in self.factors if factor.base is base][-1]

    def variable(self, base: Expr) -> Plated:
        """Gaussian entries that some term joins are inferred as one vector."""
        factor = self.factor_of(base)
        drawn = Plated(factor.density.operand, factor.ranges)
        if isinstance(factor.density, op.Normal) and isinstance(base, ex.Symbol) and base.is_column:
            try:
                for term in (term for term in self.terms if base in term.body.free):
                    member_in(term.body, drawn)
            except Entangled:
                return Plated(base)
        return drawn

    def term_of(self, factor: Factor) -> Plated:
        """A diagonal covariance whose entries are hidden, one by one, is written by its entries."""
        term, density = factor.term, factor.term.body.operand
        drawn = {f.base for f in self.factors if isinstance(f.density.operand, ex.Entry)}
        if (
            isinstance(density, op.Normal)
            and not density.operand.is_scalar
            and ex.triangle(density.covariance) == "diagonal"
            and any(not s.is_scalar for s in density.covariance.free & drawn & {*self.hidden})
        ):
            entries = by_its_entries(density)
            return Plated(op.Log(entries.body), (*term.ranges, *entries.ranges))
        return term

    @functools.cached_property
    def terms(self) -> list[Plated]:
        return [*map(self.term_of, self.factors)]

    @property
    def chains(self) -> list[Expr]:
        return [f.base for f in self.factors if f.is_later and f.base not in self.observed]

    @property
    def log_joint(self) -> Expr:
        return total_of([term.total for term in self.terms])

    @property
    def names(self) -> frozenset[str]:
        nodes = ex.nodes(self.log_joint, *self.symbols, *self.diagonals.values())
        kinds = ex.Symbol | ex.Family | ex.Size | ex.Index
        return frozenset(node.name for node in nodes if isinstance(node, kinds))
