"""What the author may be taking for granted, and whether a line that fails follows from it."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from gaussderiv import expressions as ex
from gaussderiv.checker import Verdict, follows_from, judge
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.operators import language as fn

_MOST_TRIED = 6  # the latest ones that bear on a line


@dataclass(frozen=True)
class Supposition:
    """An equation, or a narrower kind for one symbol."""

    line: int
    equation: Claim | None = None
    narrowed: tuple[Expr, str] | None = None
    kind: str = ""  # the property that it comes from
    lasts: str = "section"  # or to the end of its "sentence", "paragraph" or "document"
    is_explicit: bool = False  # the text states it of a named symbol, so a line may hold by it

    @property
    def leaves(self) -> frozenset[Expr]:
        if self.equation is None:
            return frozenset(self.narrowed[:1] if self.narrowed else ())
        sides = self.equation.left, self.equation.right
        return frozenset(ex.symbols_in(*sides)) or sides[0].free | sides[1].free


_EQUATIONS: dict[str, Callable[[Expr], tuple[Expr, Expr]]] = {
    "symmetric": lambda a: (a, a.T),
    "skew": lambda a: (a, -a.T),
    "orthogonal": lambda a: (a.T @ a, fn.eye(a.cols)),
    "unit": lambda a: (a.T @ a, ex.ONE),
    "idempotent": lambda a: (a.T @ a, a),
    "centred": lambda a: (a.T @ fn.ones(a.rows), ex.ZERO),
    "simplex": lambda a: (fn.sum(a), ex.ONE),
    "binary": lambda a: (fn.hadamard(a, a), a),
    "diagonal": lambda a: (a, fn.diag(fn.diag(a))),
    "lower": lambda a: (a, fn.tril(a)),
    "upper": lambda a: (a.T, fn.tril(a.T)),
}


def supposing(kind: str, subjects: Sequence[Expr], line: int) -> Iterator[Supposition]:
    """What a property in words comes to, for those of the subjects that can have it."""
    for first, second in itertools.combinations(subjects, 2):
        if kind == "commuting" and first.is_square and first.shape == second.shape:
            yield Supposition(line, Claim(first @ second, second @ first), kind=kind)
        if kind == "orthogonal" and first.is_column and first.shape == second.shape:
            yield Supposition(line, Claim(first.T @ second, ex.ZERO), kind=kind)
    for subject in subjects:
        if kind == "positive" or (kind == "spd" and subject.is_square):
            yield Supposition(line, narrowed=(subject, kind), kind=kind)
        elif kind in _EQUATIONS and (kind == "binary" or not subject.is_scalar):
            with contextlib.suppress(ex.ShapeError):
                yield Supposition(line, Claim(*_EQUATIONS[kind](subject)), kind=kind)


def _follows(claim: Claim, chosen: Sequence[Supposition]) -> bool | None:
    """None where no point was found that meets them."""
    kinds = dict(each.narrowed for each in chosen if each.narrowed)
    equations = [each.equation for each in chosen if each.equation]
    sizes: dict[Expr, Expr] = {e.left: e.right for e in equations if isinstance(e.left, ex.Size)}
    equations = [equation for equation in equations if equation.left not in sizes]
    try:
        claim, *equations = (
            replace(c, left=ex.substitute(c.left, sizes), right=ex.substitute(c.right, sizes))
            for c in (claim, *equations)
        )
        with contextlib.suppress(InputError):  # each is solved for a symbol of its own
            given = (*claim.given, *((e.left, e.right) for e in equations))
            return judge(replace(claim, given=given), structures=kinds).holds
        return follows_from(claim, equations, kinds)
    except InputError:
        return None


def resting_on(claim: Claim, suppositions: Sequence[Supposition]) -> Supposition | None:
    """One under which, alone or with the others, the claim is right or cannot be tested."""
    present = claim.left.free | claim.right.free
    near = [each for each in dict.fromkeys(suppositions) if each.leaves & present][-_MOST_TRIED:]
    for each in reversed(near):
        follows = _follows(claim, [each])
        if follows or (follows is None and each.lasts == "document"):
            return each
    return near[-1] if near[1:] and _follows(claim, near) else None


def holding_under(
    claim: Claim, suppositions: Sequence[Supposition]
) -> tuple[Supposition, Verdict] | None:
    """One that can be met exactly, and under which the claim holds: a symmetry, or a solution."""
    present = claim.left.free | claim.right.free
    for each in [each for each in suppositions if each.leaves & present][::-1][:_MOST_TRIED]:
        if each.equation is None or not isinstance(symbol := each.equation.left, ex.Symbol):
            continue
        with contextlib.suppress(InputError):
            if each.equation.right is symbol.T:
                verdict = judge(claim, structures={symbol: "symmetric"})
            else:
                verdict = judge(replace(claim, given=(*claim.given, (symbol, each.equation.right))))
            if verdict.holds:
                return each, verdict
    return None
