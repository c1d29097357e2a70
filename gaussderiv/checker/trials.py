"""Chooses the trials that a claim must pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from gaussderiv import expressions as ex
from gaussderiv.checker.sampling import Trial, draw_sizes
from gaussderiv.expressions import Claim, Expr, per_node

LARGE = 12  # a numeric size above this is tried as a name first: true for all n is true for it
_EMPTY = frozenset[Expr]()


@per_node
def _signs_matter(expr: Expr) -> bool:
    """Whether the formula can be one analytic function here and another one there."""
    match expr:
        case ex.Symbol() if expr.structure == "orthogonal":
            return True
        case ex.Elementwise("abs", _):
            return True
        case ex.Elementwise("sqrt", base) | ex.Norm(base):
            return (
                _may_vanish(base)
                if isinstance(expr, ex.Elementwise)
                else _signs_matter(base) or base.is_scalar
            )
        case ex.Pow(base, exponent) | ex.HadamardPower(base, exponent) if not (
            isinstance(exponent, ex.Num) and exponent.value.denominator == 1
        ):
            return _may_vanish(base)
    return any(map(_signs_matter, expr.args))


def _may_vanish(base: Expr) -> bool:
    of_spd = isinstance(base, ex.Det) and ex.structure_of(base.operand) == "spd"
    return bool(base.free) and not of_spd and ex.structure_of(base) != "positive"


def points_needed(claim: Claim, usual: int) -> int:
    return max(usual, 24) if any(map(_signs_matter, claim.formulas)) else usual


@per_node
def _size_leaves(expr: Expr) -> frozenset[Expr]:
    """Named sizes, parts of splits, and large numeric sizes."""
    sizes = [*expr.shape, *(expr.args[-1:] if isinstance(expr, ex.Family | ex.Sum) else ())]
    own = [
        s for s in sizes if isinstance(s, ex.Part) or (isinstance(s, ex.Num) and s.data[0] > LARGE)
    ]
    if isinstance(expr, ex.Size | ex.Part):
        own.append(expr)
    return _EMPTY.union(own, *map(_size_leaves, expr.args))


def size_names(claim: Claim, shrink: bool) -> dict[Expr, int]:
    """The sizes to draw, each with the number of blocks that it is split into."""
    leaves = _EMPTY.union(*map(_size_leaves, claim.formulas))
    blocks = Counter({p.operand: len(p.data[0]) for p in leaves if isinstance(p, ex.Part)})
    names = [s for s in leaves if isinstance(s, ex.Size) or (shrink and isinstance(s, ex.Num))]
    return {size: blocks[size] for size in sorted(names, key=lambda size: str(size.data))}


def trials(
    claim: Claim, names: Mapping[Expr, int], structures: Mapping[Expr, str], count: int
) -> Iterator[Trial]:
    """Random trials. Later ones use larger values, to cross more changes of sign."""
    for seed in range(count):
        sizes = [
            max(size, blocks + (size + 1) % 4 + 1) if blocks else size
            for size, blocks in zip(draw_sizes(list(names), seed), names.values(), strict=True)
        ]
        scale = (1, 1, 4, 30)[seed % 4] if 8 <= seed < 32 else 1
        yield _trial(claim, seed, names, sizes, structures, scale=scale)


def small_trials(
    claim: Claim, names: Mapping[Expr, int], structures: Mapping[Expr, str]
) -> Iterator[Trial]:
    """Trials that a reader can repeat by hand, smallest first."""
    for top in (1, 2, 3):
        for seed in range(8 * top):
            drawn = draw_sizes(list(names), seed)
            sizes = [
                max(blocks, top - (top > 1 and seed % 2 == 1 and size % 2 == 1))
                for size, blocks in zip(drawn, names.values(), strict=True)
            ]
            yield _trial(claim, seed, names, sizes, structures, whole_numbers=True)


def _trial(
    claim: Claim,
    seed: int,
    names: Mapping[Expr, int],
    sizes: Sequence[int],
    structures: Mapping[Expr, str],
    whole_numbers: bool = False,
    scale: int = 1,
) -> Trial:
    assigned = tuple(zip(names, sizes, strict=True))
    return Trial(seed, assigned, claim.given, tuple(structures.items()), whole_numbers, scale)
