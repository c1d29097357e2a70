"""Chooses the trials that a claim must pass.

The first eight have small sizes and entries near 1, which settles a claim between analytic
functions. The next ones vary the scale, for kinks, and later ones lean to one sign, for narrow
domains.
"""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.checker.point import Point
from gaussderiv.checker.sampling import Trial, draw_sizes
from gaussderiv.checker.values import MOST_ENTRIES, CannotEvaluate, Undefined
from gaussderiv.expressions import Claim, Expr, per_node

LARGE = 12  # a numeric size above this is tried as a name first: true for all n is true for it
_USUAL_POWER = 4  # the usual trials reach past it
_EMPTY = frozenset[Expr]()


@per_node
def _size_leaves(expr: Expr) -> frozenset[Expr]:
    """Named sizes, parts of splits, and large numeric sizes."""
    sizes = [*expr.shape, *(expr.args[-1:] if isinstance(expr, ex.Family | ex.OverIndex) else ())]
    own: list[Expr] = [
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
    fixed = max(map(_largest_count, claim.formulas))
    reach = 2.0 ** min(max(map(number_bits, claim.formulas)) + 3, 60)
    for seed in range(count):
        growth = max(fixed - 2, 0) if seed % 4 == 3 else 0
        sizes = [
            growth + _splittable(size, blocks)
            for size, blocks in zip(draw_sizes(list(names), seed), names.values(), strict=True)
        ]
        scale = (4, 30, reach, 1 / reach)[seed % 4] if 8 <= seed < 32 else 1
        yield _trial(claim, seed, names, sizes, structures, scale=scale)


def _splittable(size: int, blocks: int) -> int:
    """Leaves room for blocks of unequal sizes."""
    return max(size, blocks + 1 + (size + 1) % 4) if blocks else size


def in_order(trial: Trial, claim: Claim) -> Trial:
    """With stand-ins for large numeric sizes that compare as those do, singly and added up."""
    sizes = dict(trial.sizes)
    real = [max(map(_largest_count, claim.formulas))]
    small = list(real)
    for size in sorted((s for s in sizes if isinstance(s, ex.Num)), key=lambda s: s.value):
        exceeded = sum(small) if size.value > sum(real) and len(real) <= 4 else small[-1]
        sizes[size] = max(exceeded + 1, 3)
        real.append(int(size.value))
        small.append(sizes[size])
    return replace(trial, sizes=tuple(sizes.items()))


def fitting(drawn: Iterable[Trial], claim: Claim) -> Iterator[Trial]:
    """Where products of sizes make a matrix too large, the largest sizes shrink until it fits.

    Not in a claim with numbers that its sizes must outgrow.
    """
    shapes = {
        n.shape for n in ex.nodes(*claim.formulas) if any(isinstance(s, ex.Mul) for s in n.shape)
    }
    can_shrink = shapes and max(map(_largest_count, claim.formulas)) <= 2

    def is_too_large(trial: Trial) -> bool:
        point = Point(trial, 0)
        sizes = ([s for s in shape if isinstance(s, ex.Mul | ex.Size)] for shape in shapes)
        with contextlib.suppress(CannotEvaluate, Undefined):
            return any(math.prod(map(point.size, each)) > MOST_ENTRIES for each in sizes)
        return False

    for trial in drawn:
        while can_shrink and is_too_large(trial) and (top := max(n for _, n in trial.sizes)) > 3:
            sizes = [(s, n - (n == top and isinstance(s, ex.Size))) for s, n in trial.sizes]
            if tuple(sizes) == trial.sizes:
                break
            trial = replace(trial, sizes=tuple(sizes))
        yield trial


def at_size(trial: Trial, names: Mapping[Expr, int], size: int) -> Trial:
    """With every named size at the given one, unless it is split."""
    sizes = [(s, n if names[s] or isinstance(s, ex.Num) else size) for s, n in trial.sizes]
    return replace(trial, sizes=tuple(sizes))


@per_node
def _largest_count(expr: Expr) -> int:
    """The largest small number that a named size should exceed: a size, an index or a power."""
    counts = list(expr.shape)
    if isinstance(expr, ex.Entry | ex.Member) or (isinstance(expr, ex.Pow) and not expr.is_scalar):
        counts += [n for n in expr.args[1:] if isinstance(n, ex.Num) and n.value > _USUAL_POWER]
    elif isinstance(expr, ex.Add) and any(isinstance(term, ex.Size) for term in expr.args):
        counts += expr.args
    own = [abs(int(n.value)) for n in counts if isinstance(n, ex.Num)]
    return max([*(n for n in own if n <= LARGE), *map(_largest_count, expr.args)], default=1)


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
                max(blocks, 1, top - 1 if seed % 2 and size % 2 else top)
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
