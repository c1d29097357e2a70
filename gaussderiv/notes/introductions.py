"""What a note says once: what its symbols are, what its notation means, and which names are new."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.explaining.reasons import conditions_of, convention_of
from gaussderiv.explaining.wording import Wording
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Chain
from gaussderiv.notes.assumptions import densities_in
from gaussderiv.syntax import kind_of

_RANGES = {
    "positive": " > 0", "fraction": r" \in (0, 1)", "binary": r" \in \{0, 1\}",
    "count": r" \in \{0, 1, 2, \dots\}",
}  # fmt: skip
_EXPLAINED = ("commutation", "duplication", "vech", "normal_cdf", "eigvalsh")


def _notation(node: Expr) -> tuple[str, str] | None:
    """The phrase that explains how a node is written, and the name to put into it."""
    match node:
        case op.Entrywise() if node.is_marked:
            return "entrywise", ""
        case op.Frechet():
            return "frechet", node.function.name
        case ex.Stack():
            return ("entries" if node.grid[3:] else "stack"), ""
        case ex.Operator() if "axis" in node.options:
            return ("along-rows" if node.options["axis"] else "along-columns"), node.name
        case ex.Operator() if node.name in _EXPLAINED:
            return node.name, ""
    return None


class Introductions:
    """`latex` prints a formula, and `inline` marks LaTeX up for a sentence."""

    def __init__(
        self, words: Wording, latex: Callable[[Expr], str], inline: Callable[[str], str]
    ) -> None:
        self.words, self.latex, self.inline = words, latex, inline
        self.known: set[object] = set()
        self.meanings: dict[str, Expr] = {}

    def math(self, expr: Expr) -> str:
        return self.inline(self.latex(expr))

    def first_time(self, things: Iterable[Any]) -> list[Any]:
        new = [thing for thing in dict.fromkeys(things) if thing not in self.known]
        self.known.update(new)
        return new

    def new_names(self, formulas: Sequence[Expr]) -> list[ex.Named]:
        """Each comes after those that it uses."""
        nodes = ex.nodes(*formulas, enter=lambda node: node not in self.known)
        return [node for node in nodes if isinstance(node, ex.Named) and node not in self.known]

    def symbols(self, formulas: Sequence[Expr]) -> str:
        """One sentence. Symbols of one kind share a clause, and the plain ones come first."""
        binders = [n for n in ex.nodes(*formulas) if isinstance(n, ex.Integral | ex.Average)]
        used = ex.symbols_in(*formulas, *(binder.variable for binder in binders))
        new = [s for s in used if self.meanings.get(s.name) is not s]
        self.meanings |= {symbol.name: symbol for symbol in new}
        groups: dict[object, list[ex.Symbol | ex.Family]] = {}
        for symbol in sorted(
            new, key=lambda s: (bool(ex.parameters_of(s)), s.structure != "general")
        ):
            groups.setdefault((kind_of(symbol), symbol.args[2:]), []).append(symbol)
        picks = [n for n in ex.nodes(*formulas) if isinstance(n, ex.Member)]
        indices = {n.operand.args[1]: n.index for n in picks if isinstance(n.index, ex.Index)}
        clauses = self.words("clauses").join(self._clause(g, indices) for g in groups.values())
        return self.words("assumptions", clauses=clauses) if new else ""

    def _space(self, value: Expr) -> str:
        sizes = r" \times ".join(map(self.latex, value.shape[: 1 if value.is_column else 2]))
        return r"\mathbb{R}" + f"^{{{sizes}}}" * (not value.is_scalar)

    def _clause(self, group: Sequence[ex.Symbol | ex.Family], indices: Mapping[Expr, Expr]) -> str:
        """`indices` has the letter that the formulas use for each count."""
        first, words = group[0], self.words
        index = indices.get(first.args[1], ex.Index("i"))
        shown = [ex.Member(s, index) if isinstance(s, ex.Family) else s for s in group]
        # A function of vectors prints with its arguments.
        names = [
            self.latex(ex.symbol(s.name, *s.shape) if ex.parameters_of(s) else s) for s in shown
        ]
        parameters = first.parameters if isinstance(first, ex.Symbol) else ()
        arguments = words.listed([*map(self.math, parameters)]) if parameters else ""
        quality = "" if first.structure == "general" else words(first.structure)
        what, relation = [quality] * bool(quality), rf" \in {self._space(first)}"
        if parameters:
            domain = r" \times ".join(map(self._space, parameters))
            relation = rf"\colon {domain} \to {self._space(first)}"
            is_bare = all(parameter.is_scalar for parameter in parameters)
            what.append(words("smooth-in" if is_bare else "smooth", parameters=arguments))
        elif count := ex.outcomes_of(first):
            what, relation = [], rf" \in \{{1, \dots, {self.latex(count)}\}}"
        elif first.is_scalar and first.structure in _RANGES:
            what, relation = [], _RANGES[first.structure]
        typed = self.inline(", ".join(names) + relation)
        if what:
            typed = words("are" if names[1:] else "is", names=typed, what=words.listed(what))
        shape = "scalar" if first.is_scalar else "vector" if first.is_column else "matrix"
        clause = words(
            f"{shape}-{'many' if names[1:] else 'one'}", typed=typed,
            names=words.listed([*map(self.inline, names)]),
            quality=quality and words("quality", what=quality),
            rows=self.math(first.rows), cols=self.math(first.cols),
        )  # fmt: skip
        if isinstance(first, ex.Family):
            return words(
                "family", clause=clause, index=self.math(index), count=self.math(first.count)
            )
        return words("function", clause=clause, parameters=arguments) if parameters else clause

    def notation(self, formulas: Sequence[Expr]) -> Iterator[str]:
        nodes = ex.nodes(*formulas)
        rows = [n.operand.operand for n in nodes if isinstance(n, ex.Stack) and n.grid[3:]]
        phrases = (_notation(node) for node in nodes if node not in rows)
        for key, name in self.first_time(filter(None, phrases)):
            yield self.words(key, name=name)

    def _law(self, density: Expr) -> str:
        point, *parameters = map(self.latex, density.args)
        mark = density.latex_mark() if isinstance(density, op.Distribution) else r"\mathcal{N}"
        return rf"{point} \sim {mark}({', '.join(parameters)})"

    def laws(self, formulas: Sequence[Expr]) -> str:
        densities = self.first_time(reversed(densities_in(formulas)))
        laws = [self.inline(self._law(density)) for density in densities]
        is_linked = any(ex.depends(a, b.operand) for a, b in itertools.permutations(densities, 2))
        key = "random" if is_linked or not laws[1:] else "independent"
        return self.words(key, laws=self.words.listed(laws)) if laws else ""

    def convention(self, chain: Chain) -> str:
        is_new = self.first_time([convention_of(chain, self.words, lambda _: "")])
        return convention_of(chain, self.words, self.math) if is_new else ""

    def relation(self, chain: Chain) -> str:
        """What const and ∝ leave out."""
        relation = chain.claim.relation
        if not (relation.variables and self.first_time([("relation", relation.kind)])):
            return ""
        variables = self.words.listed([*map(self.math, relation.variables)])
        return self.words(relation.kind, variables=variables)

    def conditions(self, chain: Chain) -> str:
        return conditions_of(self.first_time(chain.conditions), self.words, self.math)
