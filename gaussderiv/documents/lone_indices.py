"""Guesses what an undeclared x_i or A_ij is, in a formula that stands by itself."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Expr
from gaussderiv.syntax import Scope

_LIMIT = re.compile(
    r"_\{\s*([a-z])\s*=\s*1\s*\}\s*\^\s*\{?\s*([A-Za-z])(?![A-Za-z_]*\s*[-+]\s*\w*\})"
)
_MOST_STEMS = 4
_MOST_GUESSES = 100


def _unused(letters: str, latex: str, scope: Scope) -> Iterator[Expr]:
    taken = {*re.findall("[A-Za-z]", re.sub(r"\\[A-Za-z]+", "", latex)), *scope.names}
    names = itertools.chain(letters, (f"{letters[0]}{k}" for k in itertools.count(1)))
    return (ex.Size(name) for name in names if name not in taken)


def guesses(subscripts: Mapping[str, str], latex: str, scope: Scope) -> Iterator[list[Expr]]:
    """Symbols for the stems. Entries come before members, and own sizes before a shared one."""
    counts: dict[str, Expr] = {index: ex.Size(count) for index, count in _LIMIT.findall(latex)}
    fresh = _unused("nmpq", latex, scope)
    declared = [s.rows for s in scope.names.values() if isinstance(s, ex.Symbol) and s.is_column]
    widths = [*itertools.islice(_unused("DKML", latex, scope), 2), *declared[:1]]
    choices: list[list[Expr]] = []
    for stem, indices in subscripts.items():
        rows, *cols = [counts.get(i) or counts.setdefault(i, next(fresh)) for i in indices]
        whole = [ex.symbol(stem, rows, [*cols, ex.ONE][0])] if cols or stem[0].islower() else []
        members = [ex.symbol(stem, n, n if stem[0].isupper() else ex.ONE) for n in widths]
        choices.append([*whole, *[ex.Family(member, rows) for member in members if not cols]])

    def rank(symbols: Sequence[Expr]) -> tuple[int, int]:
        own = [symbol.rows for symbol in symbols if isinstance(symbol, ex.Family)]
        return len(own), -len({*own})

    if len(choices) <= _MOST_STEMS:
        yield from map(list, sorted(itertools.product(*choices), key=rank)[:_MOST_GUESSES])


def _is_odd(node: Expr, guessed: Sequence[Expr]) -> bool:
    match node:
        case ex.Transpose(operand) | op.Norm(operand) | op.Trace(operand):
            return operand.is_scalar and not operand.free.isdisjoint(guessed)
        case ex.Add(terms) if not node.is_scalar:
            return any(term.is_scalar for term in terms)
    return isinstance(node, ex.Sum) and node.is_row


def is_plausible(formulas: Sequence[Expr], guessed: Sequence[Expr]) -> bool:
    """Nobody transposes a number, takes its norm or adds it to a vector, nor sums up rows."""
    return not any(_is_odd(node, guessed) for node in ex.nodes(*formulas))
