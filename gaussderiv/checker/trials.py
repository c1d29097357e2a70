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
    return max(usual, 32) if any(map(_signs_matter, claim.formulas)) else usual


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
    """Random trials. Some outgrow the claim's numeric sizes, and later ones its numbers."""
    fixed = max(map(_largest_size, claim.formulas))
    reach = 2.0 ** min(max(map(number_bits, claim.formulas)) + 3, 60)
    for seed in range(count):
        sizes = [
            max(size, blocks + (size + 1) % 4 + 1) if blocks else size
            for size, blocks in zip(draw_sizes(list(names), seed), names.values(), strict=True)
        ]
        sizes = [size + (fixed - 2) * (seed % 4 == 3 and fixed > 2) for size in sizes]
        scale = (4, 30, reach, 1 / reach)[seed % 4] if 8 <= seed < 32 else 1
        yield _trial(claim, seed, names, sizes, structures, scale=scale)


@per_node
def _largest_size(expr: Expr) -> int:
    own = [size.data[0] for size in expr.shape if isinstance(size, ex.Num)]
    return max([*(n for n in own if n <= LARGE), *map(_largest_size, expr.args)], default=1)


@per_node
def number_bits(expr: Expr) -> int:
    """About how many bits the written numbers of a product or a power come to."""
    if isinstance(expr, ex.Num):
        return int(max(part.bit_length() for part in expr.data)) - 1
    inner = [number_bits(child) for child in expr.args if not expr.is_variable]
    if isinstance(expr, ex.Pow | ex.HadamardPower) and isinstance(expr.exponent, ex.Num):
        return min(max(inner[0], 1) * max(abs(int(expr.exponent.value)), 1), 10**6)
    return min(sum(inner) if isinstance(expr, ex.Mul) else max(inner, default=0), 10**6)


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
    scale: float = 1,
) -> Trial:
    assigned = tuple(zip(names, sizes, strict=True))
    return Trial(seed, assigned, claim.given, tuple(structures.items()), whole_numbers, scale)
