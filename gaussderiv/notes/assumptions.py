"""The sentences that say what the symbols are, and the comments that say so to a machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gaussderiv import expressions as ex
from gaussderiv.explaining.wording import Wording
from gaussderiv.expressions import Expr
from gaussderiv.syntax import (
    Scope,
    kind_of,
    write_declarations,
)


def densities_in(formulas: Sequence[Expr]) -> list[Expr]:
    return list(
        dict.fromkeys(n.density for n in ex.nodes(*formulas) if isinstance(n, ex.Expectation))
    )


def describe_symbols(
    symbols: Sequence[ex.Symbol | ex.Family], words: Wording, math: Callable[[Expr], str]
) -> str:
    groups: dict[object, list[ex.Symbol | ex.Family]] = {}
    for symbol in symbols:
        groups.setdefault((kind_of(symbol), symbol.args[2:]), []).append(symbol)
    clauses = []
    for group in groups.values():
        first = group[0]
        names = [
            math(ex.Member(s, ex.Index("i")) if isinstance(s, ex.Family) else s) for s in group
        ]
        shape = "scalar" if first.is_scalar else "vector" if first.is_column else "matrix"
        quality = (
            "" if first.structure == "general" else words("quality", what=words(first.structure))
        )
        clause = words(
            f"{shape}-{'many' if names[1:] else 'one'}",
            names=words.listed(names), quality=quality,
            rows=math(first.rows), cols=math(first.cols),
        )  # fmt: skip
        if isinstance(first, ex.Family):
            clause = words("family", clause=clause, count=math(first.count))
        elif first.parameters:
            clause = words(
                "function", clause=clause, parameters=words.listed([*map(math, first.parameters)])
            )
        clauses.append(clause)
    return words("assumptions", clauses=words("clauses").join(clauses))


class Directives:
    """Declares only what changed since the display before."""

    def __init__(self) -> None:
        self.declared = Scope()

    def before(
        self, formulas: Sequence[Expr], varying: Sequence[Expr] = (), given: ex.Given = ()
    ) -> tuple[str, ...]:
        needed = Scope.of(*formulas)
        changed = Scope(
            {n: v for n, v in needed.names.items() if self.declared.names.get(n) is not v},
            {
                s: labels
                for s, labels in needed.splits.items()
                if self.declared.splits.get(s) != labels
            },
        )
        reused = [
            n
            for n, v in changed.names.items()
            if isinstance(v, ex.Size) and n in self.declared.names
        ]
        self.declared = Scope(
            self.declared.names | changed.names, self.declared.splits | changed.splits
        )
        statements = [*(f"{name}: size" for name in reused), *write_declarations(changed)]
        moved = [
            n.variable if isinstance(n, ex.Differential) else n.operand
            for n in ex.nodes(*formulas)
            if isinstance(n, ex.Differential | ex.Direction)
        ]
        lines = ["; ".join(statements)] if statements else []
        lines += [f"{d.operand} ~ normal({d.args[1]}, {d.args[2]})" for d in densities_in(formulas)]
        lines += [f"given {symbol} = {value}" for symbol, value in given]
        variables = dict.fromkeys([*varying, *moved])
        return (*lines, *([f"vary {', '.join(map(str, variables))}"] if variables else []))
