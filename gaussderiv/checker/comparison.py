"""Compares the two sides of a claim at one trial, with as many digits as that takes."""

from __future__ import annotations

import contextlib
import functools
import graphlib
import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from flint import arb

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker import draws, evaluators, references, spectra  # noqa: F401  (they register)
from gaussderiv.checker.differences import order
from gaussderiv.checker.point import Point
from gaussderiv.checker.sampling import Trial, draw_entries, impose, project
from gaussderiv.checker.trials import number_bits
from gaussderiv.checker.values import CannotEvaluate, Undefined, Value, entries, largest, precision
from gaussderiv.expressions import Claim, Expr, per_node

BITS = 192  # sides must agree to all but SLACK of these: 43 decimal digits
SLACK = 48
MOST_BITS = 40_000
_DOUBLINGS = 3
_MOST_KEPT_VALUES = 20_000

Outcome = Literal["agree", "differ", "undefined", "only left", "only right", "imprecise"]


@dataclass(frozen=True)
class Comparison:
    outcome: Outcome
    point: Point | None = None  # where the sides differ
    left: Value = None
    right: Value = None


@functools.lru_cache(maxsize=96)
def _kept_point(trial: Trial, bits: int, working_bits: int) -> Point:
    return Point(trial, bits)


@contextlib.contextmanager
def point_for(trial: Trial, bits: int, nested: int) -> Iterator[Point]:
    """A point and the precision for it. The lines of one chain share their values through it."""
    working_bits = bits * (max(nested, 1) + 1) + 64
    with precision(working_bits):
        point = _kept_point(trial, bits, working_bits)
        if len(point.values) > _MOST_KEPT_VALUES:
            point = Point(trial, bits)
            _kept_point.cache_clear()
        point.work = 0
        yield point


def _bits_outside_functions(expr: Expr) -> int:
    factors = (f for term in ex.terms_of(expr) for f in ex.factors_of(term))
    return max((number_bits(factor) for factor in factors if not factor.free), default=0)


@per_node
def _spread(expr: Expr) -> int:
    """How many bits the numbers in a formula can put between its terms."""
    is_exponential = isinstance(expr, op.Exp | op.Tanh | op.Sigmoid)
    own = (
        4 << min(_bits_outside_functions(expr.operand), 12) if is_exponential else number_bits(expr)
    )
    return max([own, *(_spread(child) for child in expr.args if not expr.is_variable)])


def bits_for(claim: Claim) -> int:
    spread = max(map(_spread, claim.formulas))
    return min(BITS + 128 * (spread // 64), MOST_BITS // 2)


def _by_member(given: ex.Given, moving: set[Expr]) -> list[tuple[Expr, Expr]]:
    """The symbols whose values vary with an index, such as mu_k, each after those that it needs."""
    symbols: dict[Expr, Expr] = {s: value for s, value in given if isinstance(s, ex.Symbol)}
    order = graphlib.TopologicalSorter(
        {s: value.free & symbols.keys() for s, value in symbols.items()}
    )
    pairs = []
    for symbol in order.static_order():
        if not symbols[symbol].free.isdisjoint(moving):
            moving.add(symbol)
            pairs.append((symbol, symbols[symbol]))
    return pairs


def index_points(claim: Claim, point: Point) -> list[Point]:
    """Free indices all equal, then different, then in the opposite order."""
    indices = sorted(
        {leaf for f in claim.formulas for leaf in f.free if isinstance(leaf, ex.Index)}, key=str
    )
    if not indices:
        return [point]
    uses = [[use for f in claim.formulas for use in ex.index_uses(f, index)] for index in indices]
    skipped = [max([0, *(-shift for shift, _ in own)]) for own in uses]
    lasts = [min((point.size(size) - shift for shift, size in own), default=3) for own in uses]
    bounds = [last - skip for last, skip in zip(lasts, skipped, strict=True)]
    if min(bounds) < 1:
        raise Undefined
    start = random.Random(point.trial.seed).randrange(60)
    choices = {
        tuple((start % min(bounds) + shift * k) % bound + 1 for k, bound in enumerate(bounds))
        for shift in (0, 1, -1)
    } | {tuple(bounds), (1, *bounds[1:]), (*bounds[:-1], 1)}
    if 2 < len(indices) <= 5:  # every way to pair them off
        choices.update(itertools.product(*[range(1, min(bound, 2) + 1) for bound in bounds]))
    points = []
    for choice in sorted(choices):
        placed = point
        for index, value, skip in zip(indices, choice, skipped, strict=True):
            placed = placed.moved(index, arb(value + skip))
        for symbol, formula in _by_member(claim.given, {*indices}):
            placed = placed.moved(symbol, placed(formula))
        points.append(placed)
    return points


def _elsewhere(claim: Claim, point: Point) -> Point:
    """The point with only the relation's variables changed, and their structure kept."""
    for variable in claim.relation.variables:
        raw = draw_entries(point.trial, ~variable.digest, *point.shape(variable))
        structure, whole = point.structure(variable), ex.structure_of(ex.base_of(variable))
        if isinstance(variable, ex.Symbol | ex.Member) or whole in (
            "general",
            *ex.ENTRY_STRUCTURES,
        ):
            value = point.imposed(variable, raw)
            if whole == "positive" and isinstance(variable, ex.Entry):
                value = impose(whole, raw, point.trial)
            change = value - point.matrix(variable)
        else:  # a part of a structured matrix cannot be drawn alone
            change = project(structure, raw) * (1 if point.trial.whole_numbers else arb(0.125))
        point = point.varied(variable, change)
    return point


def _sides(claim: Claim, point: Point) -> tuple[Value, Value]:
    """Two values that are equal if the claim holds."""
    left, right = point(claim.left), point(claim.right)
    if claim.relation.kind == "equal":
        return left, right
    other = _elsewhere(claim, point)
    if claim.relation.kind == "constant":
        return left - other(claim.left), right - other(claim.right)
    here, there = entries(left), entries(right)
    if all(u.is_zero() for u in here) != all(u.is_zero() for u in there):
        return left, right  # a factor of 0 is no constant of proportion
    k = max(range(len(there)), key=lambda k: there[k].abs_upper())
    return other(claim.left) * there[k], other(claim.right) * here[k]


def _defined(side: Expr, point: Point) -> bool:
    try:
        point(side)
    except Undefined:
        return False
    return True


def _gap(claim: Claim, trial: Trial, bits: int) -> tuple[Comparison, Value]:
    """The outcome at one precision, where "differ" is only a suspicion, and the difference.

    Of the choices of indices, it is the worst, since rounding alone can make another suspect.
    """
    nested = max(map(order, claim.formulas))
    suspects: list[tuple[Value, Comparison, Value]] = []
    with point_for(trial, bits, nested) as root:
        try:
            points = index_points(claim, root)
        except Undefined:
            return Comparison("undefined"), None
        for point in points:
            try:
                left, right = _sides(claim, point)
                difference = left - right
            except Undefined:
                if suspects:
                    continue
                defined = _defined(claim.left, point), _defined(claim.right, point)
                outcomes: dict[tuple[bool, bool], Outcome] = {
                    (True, False): "only left",
                    (False, True): "only right",
                }
                return Comparison(outcomes.get(defined, "undefined")), None
            except ValueError as mismatch:  # only when a large size was replaced by a small one
                raise CannotEvaluate("its sizes are too large to evaluate") from mismatch
            gap = largest(difference)
            close = gap.is_finite() and gap <= largest(left) * arb(2) ** (SLACK - bits)
            # Without a derivative, the balls are rigorous and any difference counts.
            if not close or (not nested and not all(u.contains(0) for u in entries(difference))):
                size = gap.upper() if gap.is_finite() else arb("inf")
                suspects.append((size, Comparison("differ", point, left, right), difference))
    return max(suspects, key=lambda each: each[0])[1:] if suspects else (Comparison("agree"), None)


@precision()
def compare(claim: Claim, trial: Trial, bits: int) -> Comparison:
    """A real difference stays as precision grows; rounding and truncation errors shrink."""
    comparison, before = _gap(claim, trial, bits)
    for _ in range(_DOUBLINGS):
        if comparison.outcome != "differ" or 2 * bits > MOST_BITS:
            break
        comparison, after = _gap(claim, trial, 2 * bits)
        if comparison.outcome != "differ":
            break
        pairs = zip(entries(before), entries(after), strict=True)
        if any(abs(new - old) * 1000 < abs(new) for old, new in pairs):
            return comparison
        if largest(after) < min(largest(before), arb(1)) * arb(2) ** (SLACK - bits):
            return Comparison("agree")
        before, bits = after, 2 * bits
    return Comparison("imprecise") if comparison.outcome == "differ" else comparison
