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
_DATA = ("X", "Y", "Z", "N", "R", "T")  # with an index, these capitals are mostly numbers
_MOST_STEMS = 4
_MOST_GUESSES = 100


def _unused(letters: str, latex: str, scope: Scope) -> Iterator[Expr]:
    taken = {*re.findall("[A-Za-z]", re.sub(r"\\[A-Za-z]+", "", latex)), *scope.names}
    names = itertools.chain(letters, (f"{letters[0]}{k}" for k in itertools.count(1)))
    return (ex.Size(name) for name in names if name not in taken)


def _choices(
    subscripts: Mapping[str, str], counts: dict[str, Expr], fresh: Iterator[Expr],
    widths: Sequence[Expr],
) -> list[list[Expr]]:  # fmt: skip
    choices: list[list[Expr]] = []
    for stem, indices in subscripts.items():
        rows, *cols = [counts.get(i) or counts.setdefault(i, next(fresh)) for i in indices]
        is_entry = cols or stem[0].islower() or stem in _DATA
        whole = [ex.symbol(stem, rows, [*cols, ex.ONE][0])] if is_entry else []
        members = [ex.symbol(stem, n, n if stem[0].isupper() else ex.ONE) for n in widths]
        choices.append([*whole, *[ex.Family(member, rows) for member in members if not cols]])
    return choices


def guesses(subscripts: Mapping[str, str], latex: str, scope: Scope) -> Iterator[list[Expr]]:
    """Symbols for the stems. Entries come before members, and own sizes before a shared one."""
    counts: dict[str, Expr] = {index: ex.Size(count) for index, count in _LIMIT.findall(latex)}
    bound = {index for own in subscripts.values() for index in own}
    loose = {*re.findall("[nN]", re.sub(r"\\(operatorname\{\w*|[A-Za-z]+)", "", latex))} - bound
    if not counts and len(loose) == len(bound) == 1 and not scope.lookup(*loose):  # as in 1/n Σᵢ
        counts[bound.pop()] = ex.Size(loose.pop())
    fresh = _unused("nmpq", latex, scope)
    declared = [s.rows for s in scope.names.values() if isinstance(s, ex.Symbol) and s.is_column]
    widths = [*itertools.islice(_unused("DKML", latex, scope), 2), *declared[:1]]
    first = _choices(subscripts, counts, fresh, widths)
    square = _choices(subscripts, dict.fromkeys(counts, next(iter(counts.values()))), fresh, widths)

    def rank(symbols: Sequence[Expr]) -> tuple[int, int]:
        own = [symbol.rows for symbol in symbols if isinstance(symbol, ex.Family)]
        return len(own), -len({*own})

    for choices in [first, *[square] * (square != first)] if len(first) <= _MOST_STEMS else ():
        yield from map(list, sorted(itertools.product(*choices), key=rank)[:_MOST_GUESSES])


def _is_odd(node: Expr, guessed: Sequence[Expr]) -> bool:
    match node:
        case ex.Transpose(operand) | op.Norm(operand) | op.Trace(operand) | op.Det(operand):
            return operand.is_scalar and not operand.free.isdisjoint(guessed)
        case ex.Add(terms) if not node.is_scalar:
            return any(term.is_scalar for term in terms)
        case ex.Mul(factors) if not node.is_scalar:
            wholes = [f.operand for f in factors if isinstance(f, ex.Entry)]
            return any(w in guessed and w.is_column and w.name in _DATA for w in wholes)
    return isinstance(node, ex.Sum) and node.is_row


def is_plausible(formulas: Sequence[Expr], guessed: Sequence[Expr]) -> bool:
    """Nobody transposes a number, takes its norm or adds it to a vector, nor sums up rows.

    Beside a matrix, a capital is a matrix too.
    """
    return not any(_is_odd(node, guessed) for node in ex.nodes(*formulas))
