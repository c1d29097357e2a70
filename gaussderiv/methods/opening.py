"""Opens what hides a variable."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Line
from gaussderiv.rules import gaussians, rewriting


@rewriting.definition.also
def _opened(expr: Expr, variables: Sequence[Expr]) -> Expr:
    def change(node: Expr) -> Expr | None:
        hides = isinstance(node, ex.Named) and any(ex.depends(node, v) for v in variables)
        return (
            _opened(node.operand, variables)
            if hides
            else node
            if isinstance(node, ex.Block)
            else None
        )

    return ex.transform(expr, change)


def written_out(formula: Expr, variables: Sequence[Expr]) -> Line:
    """Without the definitions, logarithms and densities around the variables."""
    line = Line(formula).by(_opened, variables).by(rewriting.logarithms).by(gaussians.log_density)
    line = line.by(rewriting.flatten) if line.reasons else line
    again = line.by(gaussians.log_density)  # in what was a product over data
    return line if again is line else again.by(rewriting.flatten)
