"""Guesses what an undeclared x_i or A_ij is, in a formula that stands by itself."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import name_parts
from gaussderiv.syntax import Scope

_LIMIT = re.compile(
    r"_\{\s*([a-z])\s*=\s*\d\s*\}\s*\^\s*(?:([A-Za-z])|\{\s*([A-Za-z])\s*(-\s*1)?\s*\})"
)
_IN_A_PRODUCT = r"((w|\\theta|\\beta)\}?\s*\\cdot|\\langle[^,]*,)\s*(\\\w+\{)?STEM\}?[_^]"
_DATA = ("X", "Y", "Z", "N", "R", "T")  # with an index, these capitals are mostly numbers
_MOST_STEMS = 4
_MOST_GUESSES = 100


def _unused(letters: str, latex: str, scope: Scope) -> Iterator[Expr]:
    taken = {*re.findall("[A-Za-z]", re.sub(r"\\[A-Za-z]+", "", latex)), *scope.names}
    names = itertools.chain(letters, (f"{letters[0]}{k}" for k in itertools.count(1)))
    return (ex.Size(name) for name in names if name not in taken)


def _is_of_numbers(symbol: Expr) -> bool:
    return symbol.is_scalar if isinstance(symbol, ex.Family) else symbol.is_column


def _choices(
    subscripts: Mapping[str, str], counts: dict[str, Expr], fresh: Iterator[Expr],
    widths: Sequence[Expr], latex: str,
) -> list[list[Expr]]:  # fmt: skip
    choices: list[list[Expr]] = []
    for stem, indices in subscripts.items():
        rows, *cols = [counts.get(i) or counts.setdefault(i, next(fresh)) for i in indices]
        whole: list[Expr] = [ex.symbol(stem, rows, [*cols, ex.ONE][0])]
        if re.search(_IN_A_PRODUCT.replace("STEM", stem), latex):
            whole = []
        elif re.search(rf"{stem}\}}?\^\{{\(", latex):  # x^{(i)} is a member, even as a number
            whole = [ex.Family(ex.symbol(stem), rows)]
        members = [ex.symbol(stem, n, n if stem[0].isupper() else ex.ONE) for n in widths]
        choices.append([*whole, *[ex.Family(member, rows) for member in members if not cols]])
    return choices


def guesses(subscripts: Mapping[str, str], latex: str, scope: Scope) -> Iterator[list[Expr]]:
    """Symbols for the stems. Entries come before members, and own sizes before a shared one."""
    counts: dict[str, Expr] = {}
    for index, plain, braced, fewer in _LIMIT.findall(latex):
        goes_past = not fewer and re.search(rf"_\{{\s*{index}\s*\+\s*1", latex)
        counts[index] = ex.as_size(ex.Size(plain or braced) + 1 if goes_past else plain or braced)
    bound = {index for own in subscripts.values() for index in own}
    loose = {*re.findall("[nN]", re.sub(r"\\(operatorname\{\w*|[A-Za-z]+)", "", latex))} - bound
    if not counts and len(loose) == len(bound) == 1 and not scope.lookup(*loose):  # as in 1/n Σᵢ
        counts[bound.pop()] = ex.Size(loose.pop())
    fresh = _unused("nmpq", latex, scope)
    declared = [s.rows for s in scope.names.values() if isinstance(s, ex.Symbol) and s.is_column]
    widths = [*itertools.islice(_unused("DKML", latex, scope), 2), *declared[:1]]
    first = _choices(subscripts, counts, fresh, widths, latex)
    square = _choices(
        subscripts, dict.fromkeys(counts, next(iter(counts.values()))), fresh, widths, latex
    )

    def rank(symbols: Sequence[Expr]) -> tuple[int, int, int]:
        own = [s.rows for s in symbols if isinstance(s, ex.Family) and not s.is_scalar]
        numbers = [s for s in symbols if _is_of_numbers(s) and s.name[0].isupper()]
        return sum(s.name not in _DATA for s in numbers), len(own), -len({*own})

    for choices in [first, *[square] * (square != first)] if len(first) <= _MOST_STEMS else ():
        # Two such capitals may be matrices, which do not commute.
        drawn = [list(own) for own in itertools.product(*choices) if rank(own)[0] < 2]
        yield from sorted(drawn, key=rank)[:_MOST_GUESSES]


def intercepts(guessed: Sequence[Expr], latex: str) -> list[Expr]:
    """Beside the entries β_j from 1, β_0 is a number of its own."""
    stems = [s.name for s in guessed if isinstance(s, ex.Symbol) and s.is_column]
    is_shifted = re.search(r"_\{\s*[a-z]\s*-", latex)  # then x_0 is the start of a sequence
    found = [stem for stem in stems if re.search(rf"{stem}\}}?_(0|\{{0\}})", latex)]
    return [] if is_shifted else [ex.symbol(f"{stem}_0") for stem in found]


def _is_odd(node: Expr, guessed: Sequence[Expr]) -> bool:
    match node:
        case ex.Transpose(operand) | op.Norm(operand) | op.Trace(operand) | op.Det(operand):
            is_number = operand.is_scalar and not isinstance(operand, ex.MatMul)
            return is_number and not operand.free.isdisjoint(guessed)
        case ex.Add(terms) if not node.is_scalar:
            return any(term.is_scalar for term in terms)
        case ex.Mul(factors) if not node.is_scalar:
            wholes = [f.operand for f in factors if isinstance(f, ex.Entry)]
            return any(w in guessed and w.is_column and w.name[0].isupper() for w in wholes)
    return isinstance(node, ex.Sum) and node.is_row


def is_plausible(formulas: Sequence[Expr], guessed: Sequence[Expr], others: Sequence[Expr]) -> bool:
    """Nobody transposes a number, takes its norm or adds it to a vector, nor sums up rows.

    Beside a matrix, a capital is a matrix too. And x̄ or x_{T+1} is no symbol apart from x_i.
    """
    stems = {symbol.name for symbol in guessed}
    parts = [name_parts(symbol.name) for symbol in others]
    is_related = any(p.base in stems and (p.subscripts or "bar" in p.accents) for p in parts)
    return not is_related and not any(_is_odd(node, guessed) for node in ex.nodes(*formulas))
