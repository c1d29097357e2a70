"""The comments that tell `gaussderiv check` what the symbols are."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.syntax import Scope, write_declarations


def densities_in(formulas: Sequence[Expr]) -> list[Expr]:
    return list(dict.fromkeys(n.density for n in ex.nodes(*formulas) if isinstance(n, ex.Average)))


class Directives:
    """Declares only what changed since the display before."""

    def __init__(self) -> None:
        self.declared, self.is_on = Scope(), True

    def before(
        self, formulas: Sequence[Expr], varying: Sequence[Expr] = (), given: ex.Given = ()
    ) -> tuple[str, ...]:
        if not self.is_on:
            return ("skip",)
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
        lines += [
            f"{d.operand} ~ {str(d).replace(f'{d.operand}, ', '', 1)}"
            for d in densities_in(formulas)
        ]
        lines += [f"given {symbol} = {value}" for symbol, value in given]
        variables = dict.fromkeys([*varying, *moved])
        return (*lines, *([f"vary {', '.join(map(str, variables))}"] if variables else []))
