"""Names the long cells of a block matrix that is too wide for the page."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection

from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation
from gaussderiv.expressions import Expr
from gaussderiv.notes.lines import is_too_wide

_LETTERS = "BCFGJMUVWZ"
_LONGEST_KEPT = 4  # a cell's weight


class Cells:
    """A cell keeps its name throughout a note. `taken` are the names that the note uses."""

    def __init__(self, latex: Callable[[Expr], str], ems: float, taken: Collection[str]) -> None:
        self.latex, self.ems = latex, ems
        stems = {name.partition("_")[0] for name in taken}
        letters = itertools.chain(_LETTERS, (f"B{k}" for k in itertools.count(1)))
        self.letters = (letter for letter in letters if letter not in stems)
        self.names: dict[Expr, Expr] = {}

    def _narrowed(self, node: Expr) -> Expr | None:
        if not isinstance(node, ex.BlockMatrix) or not is_too_wide(self.latex(node), self.ems):
            return None
        letter = functools.cache(lambda: next(self.letters))

        def short(cell: Expr, *place: int) -> Expr:
            if isinstance(cell, ex.Derivative):  # the cells of a row share its formula
                return cell.rebuild([short(cell.operand, place[0]), cell.variable])
            if cell.weight > _LONGEST_KEPT and cell not in self.names:
                self.names[cell] = ex.Named("_".join([letter(), *map(str, place)]), cell)
            return self.names.get(cell, cell)

        rows = enumerate(node.grid, 1)
        return ex.block_matrix([[short(c, i, j) for j, c in enumerate(row, 1)] for i, row in rows])

    def fitted(self, chain: Derivation) -> Derivation:
        if not ex.visible(ex.BlockMatrix, *(f for each in chain.walk() for f in each.formulas)):
            return chain
        return chain.respelt(functools.cache(lambda line: ex.transform(line, self._narrowed)))
