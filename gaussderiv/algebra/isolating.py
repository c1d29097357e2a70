"""Rearranges an equation that is linear in its unknown, in the inverse, or in a power of it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.expansion import expand, expand_in
from gaussderiv.algebra.factoring import factor as factored
from gaussderiv.algebra.jacobians import matrix_of
from gaussderiv.algebra.polynomials import degree
from gaussderiv.algebra.powers import as_power
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn


@dataclass(frozen=True)
class _Factored:
    """A formula as `left` times `core` times `right`."""

    core: Expr
    left: Expr = ex.ONE
    right: Expr = ex.ONE

    def within(self, outer: _Factored) -> _Factored:
        """For an `outer` whose core is this product."""
        left, right = STRUCTURED.mul(outer.left, self.left), STRUCTURED.mul(self.right, outer.right)
        return _Factored(self.core, left, right)


def _without_outer_factors(expr: Expr) -> _Factored:
    """Sets aside the factors that cannot make a product vanish."""
    term = ex.split(factored(expr))
    chain, start, stop = term.chain, 0, len(term.chain)
    while stop - start > 1 and ex.is_invertible(chain[start]):
        start += 1
    while stop - start > 1 and ex.is_invertible(chain[stop - 1]):
        stop -= 1
    kept = [scalar for scalar in term.scalars if not ex.is_invertible(scalar)]
    core = STRUCTURED.mul(*kept, *chain[start:stop])
    outside = [ex.number(term.coefficient), *(s for s in term.scalars if s not in kept)]
    if core is ex.ONE:
        raise Stuck(f"{expr} = 0 has no solution")
    return _Factored(core, ex.mul(*outside, *chain[:start]), ex.mul(*chain[stop:]))


def _without_denominators(expr: Expr, unknown: Expr) -> _Factored:
    """A scalar equation that divides by a sum with the unknown in it, times all its divisors."""
    powers = [as_power(s) for term in ex.terms_of(expr) for s in ex.split(term).scalars]
    divisors: dict[Expr, Expr] = {base: ex.ZERO for base, _ in powers if unknown in base.free}
    for base, exponent in powers:
        if base in divisors and ex.is_whole(exponent) and exponent.data[0] < divisors[base].data[0]:
            divisors[base] = exponent
    over = STRUCTURED.mul(
        *[base**exponent for base, exponent in divisors.items() if exponent is not ex.ZERO]
    )
    if not (expr.is_scalar and ex.visible(ex.Add, over)):
        return _Factored(expr)
    terms = [STRUCTURED.mul(term, STRUCTURED.inverse(over)) for term in ex.terms_of(expr)]
    return _Factored(expand_in(STRUCTURED.add(*terms), unknown), over)


def _multiples(expr: Expr, unknown: Expr) -> Iterator[_Factored]:
    """The equation times the unknown, to clear its inverse."""
    yield _Factored(expr)
    if unknown.is_column and expr.shape == unknown.shape:
        yield _Factored(ex.Hadamard(unknown, expr), inverse := ex.Inverse(fn.diag(unknown)))
        yield _Factored(ex.Hadamard(unknown, unknown, expr), inverse @ inverse)
    elif unknown.is_square and expr.shape == unknown.shape:
        over = fn.inv(unknown)
        yield _Factored(unknown @ expr, left=over)
        yield _Factored(expr @ unknown, right=over)
        yield _Factored(unknown @ expr @ unknown, over, over)
        yield _Factored(unknown @ unknown @ expr, left=over @ over)


def _made_linear(expr: Expr, unknown: Expr) -> _Factored:
    for multiple in _multiples(expr, unknown):
        opened = expand_in(multiple.core, unknown)
        if {degree(term, unknown) for term in ex.terms_of(opened)} in ({0, 1}, {1}):
            return _without_outer_factors(opened).within(multiple)
    raise Stuck(f"{expr} = 0 is not linear in {unknown}, even after multiplying by it")


def _sides(matrix: Expr, unknown: Expr) -> tuple[Expr, Expr]:
    """A and B, for a sum of terms that is A X B."""
    lefts, rights, scales = [], [], []
    for term in ex.terms_of(matrix):
        chain = ex.split(term).chain
        if unknown not in chain:
            raise Stuck(f"{unknown} cannot be isolated in the term {term}")
        place = chain.index(unknown)
        lefts.append(STRUCTURED.mul(fn.eye(term.rows), *chain[:place]))
        rights.append(STRUCTURED.mul(*chain[place + 1 :], fn.eye(term.cols)))
        scales.append(ex.split(term).scale)
    if len(set(map(STRUCTURED.key, rights))) == 1:
        return factored(STRUCTURED.add(*map(STRUCTURED.mul, scales, lefts))), rights[0]
    if len(set(map(STRUCTURED.key, lefts))) == 1:
        return lefts[0], factored(STRUCTURED.add(*map(STRUCTURED.mul, scales, rights)))
    raise Stuck(f"{unknown} has different factors on both sides in {matrix}: a Sylvester equation")


def _by_power(expr: Expr, unknown: Expr) -> dict[Fraction, Expr]:
    """The coefficient of each power of a scalar unknown."""
    terms: dict[Fraction, list[Expr]] = {}
    for term in ex.terms_of(expand_in(expr, unknown)):
        exponent = next(
            (e for b, e in map(as_power, ex.split(term).scalars) if b is unknown), ex.ZERO
        )
        rest = STRUCTURED.tidy(term / unknown**exponent)
        if unknown in rest.free or not isinstance(exponent, ex.Num) or not expr.is_scalar:
            raise Stuck(f"{unknown} cannot be isolated in the term {term}")
        terms.setdefault(exponent.value, []).append(rest)
    return {power: STRUCTURED.add(*parts) for power, parts in terms.items()}


def _with_one_power(expr: Expr, unknown: Expr) -> _Factored:
    """An equation in two powers of the unknown, divided by the lower one."""
    powers = _by_power(expr, unknown)
    lowest = Fraction(0) if list(powers) == [1] else min(powers)
    gap = max(powers) - lowest
    if len({*powers, lowest}) != 2 or (gap != 1 and not ex.is_positive(unknown)):
        raise Stuck(f"{expr} = 0 is not linear in {unknown}, or in a power of a positive {unknown}")
    if not lowest:
        return _Factored(expr)
    terms = [rest * unknown ** ex.number(power - lowest) for power, rest in powers.items()]
    return _Factored(STRUCTURED.tidy(ex.add(*terms)), ex.power(unknown, ex.number(lowest)))


def _collected(expr: Expr, unknown: Expr) -> tuple[_Factored, Expr, Expr]:
    """The side with the unknown or its power as the core, the other side, and the sign used."""
    terms = ex.terms_of(expand_in(expr, unknown))
    sign = ex.number(
        -1 if ex.split(next(t for t in terms if unknown in t.free)).coefficient < 0 else 1
    )
    linear = STRUCTURED.add(*[STRUCTURED.mul(sign, t) for t in terms if unknown in t.free])
    constants = [STRUCTURED.mul(-sign, term) for term in terms if unknown not in term.free]
    if unknown.is_scalar:
        ((power, scale),) = _by_power(linear, unknown).items()
        side = _Factored(ex.power(unknown, ex.number(power)), scale)
    elif unknown.is_column and expr.cols is ex.ONE:
        side = _Factored(unknown, factored(matrix_of(linear, unknown)))
    else:
        side = _Factored(unknown, *_sides(linear, unknown))
    for factor in (side.left, side.right):
        if not factor.is_square:
            raise Stuck(f"{unknown} is multiplied by {factor}, which is not square")
    return side, factored(STRUCTURED.add(*constants or [ex.zero_like(expr.shape)])), sign


@dataclass(frozen=True)
class Isolation:
    """The stages from formula = 0 to core = target, where the core is the unknown or its power."""

    transposed: Expr | None  # the formula's transpose, if the unknown is found there
    cleared: _Factored  # the formula, with a core that is linear
    side: _Factored  # the terms of that core that hold the unknown
    target: Expr
    sign: Expr


def isolate(formula: Expr, unknown: Expr) -> Isolation:
    plain = STRUCTURED.tidy(ex.unfold(formula, lambda name: unknown in name.free))
    if unknown not in plain.free:
        raise Stuck(f"{formula} = 0 does not contain {unknown}, so it singles out no point")
    try:
        return _isolated(plain, unknown, None)
    except Stuck:
        with contextlib.suppress(Stuck):
            if not plain.is_scalar:
                return _isolated(flipped := STRUCTURED.transposed(plain), unknown, flipped)
        raise


def _isolated(plain: Expr, unknown: Expr, transposed: Expr | None) -> Isolation:
    outer = _without_outer_factors(plain)
    outer = _without_denominators(outer.core, unknown).within(outer)
    cleared = (_with_one_power if unknown.is_scalar else _made_linear)(outer.core, unknown)
    cleared = cleared.within(outer)
    return Isolation(transposed, cleared, *_collected(cleared.core, unknown))


def _exponentials_apart(formula: Expr, unknown: Expr) -> Expr:
    """exp(v + c) is exp(c) exp(v), for a column v and a number c that holds a scalar unknown."""

    def change(node: Expr) -> Expr:
        if not (isinstance(node, op.Exp) and unknown.is_scalar and unknown in node.free):
            return node
        terms = ex.terms_of(expand(node.operand))
        own = [t for t in terms if ex.split(t).chain == (ex.ones_like(node.shape),)]
        if any(unknown in term.free and term not in own for term in terms):
            return node
        rest = STRUCTURED.add(ex.zero_like(node.shape), *[t for t in terms if t not in own])
        return op.Exp(STRUCTURED.add(*[ex.split(term).scale for term in own])) * op.Exp(rest)

    return ex.bottom_up(formula, change)


def in_one_function(formula: Expr, unknown: Expr) -> tuple[Expr, Expr, Expr] | None:
    """The exp or log that alone holds the unknown, the formula with a letter for it, and that."""
    plain = STRUCTURED.tidy(ex.unfold(formula, lambda name: unknown in name.free))
    for form in (plain, _exponentials_apart(plain, unknown)):
        for call in reversed(ex.nodes(form)):
            if (
                isinstance(call, op.Exp | op.Log)
                and unknown in call.free
                and call.shape == unknown.shape
            ):
                letter = ex.symbol(f"({call})", *call.shape)
                outer = STRUCTURED.tidy(ex.transform(form, dict[Expr, Expr]({call: letter}).get))
                if unknown not in outer.free and not any(
                    isinstance(s, ex.Index) for s in call.free - formula.free
                ):
                    return call, outer, letter
    return None
