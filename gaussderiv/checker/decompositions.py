"""Values that have no closed form, by iterations that repeated eigenvalues do not upset.

An iteration runs on midpoints, since balls would grow at each turn. Its result gets a radius that
is an estimate: the operand's relative radius and the rounding, times a wide margin.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable

from flint import acb_mat, arb, arb_mat, ctx

from gaussderiv.checker.values import (
    Undefined,
    Value,
    finite,
    identity,
    inverse,
    largest,
    like,
    tabulate,
    total,
)

_MARGIN = 2**20
_MOST_TURNS = 80  # a root of 2**100 takes 50 to come near, and each further turn doubles the digits
_LEADING = 1e-6  # the first entry above this fixes a unit vector's sign


def _noise(matrix: Value) -> Value:
    """The share of the largest entry that cannot be told from 0."""
    radius, scale = max(finite(entry).rad() for entry in matrix.entries()), largest(matrix)
    share = (radius / scale if radius > 0 else arb(0)) + arb(2) ** -ctx.prec
    if not share < arb(2) ** (-ctx.prec // 2):
        raise Undefined
    return (share * _MARGIN).mid()


def _widened(result: Value, operand: Value) -> Value:
    error = arb(0, _noise(operand) * largest(result))
    return like(result, [entry + error for entry in result.entries()])


def _scaled(vectors: Value, weights: list[Value]) -> Value:
    return tabulate(vectors.nrows(), len(weights), lambda i, j: vectors[i, j] * weights[j])


def eigh(matrix: Value) -> tuple[list[Value], Value]:
    """Of the symmetric part, ascending, by Jacobi's rotations. What is lost in the noise is 0."""
    matrix = (matrix + matrix.transpose()) / 2
    size, floor = matrix.nrows(), _noise(matrix) * largest(matrix)
    unit, negligible = identity(size), floor / _MARGIN
    rest, vectors = matrix.mid(), unit
    pairs = list(itertools.combinations(range(size), 2))
    while any(abs(rest[pair]) > negligible for pair in pairs):
        for i, j in (pair for pair in pairs if abs(rest[pair]) > negligible):
            ratio = ((rest[j, j] - rest[i, i]) / (2 * rest[i, j])).mid()
            tangent = (-1 if ratio < 0 else 1) / (abs(ratio) + (ratio * ratio + 1).sqrt())
            cosine, turn = (tangent * tangent + 1).rsqrt(), arb_mat(unit)
            turn[i, i] = turn[j, j] = cosine
            turn[i, j], turn[j, i] = tangent * cosine, -tangent * cosine
            rest, vectors = (turn.transpose() * rest * turn).mid(), vectors * turn
            rest[i, j] = rest[j, i] = 0
    order = sorted(range(size), key=lambda k: rest[k, k])
    values = [arb(rest[k, k], floor) if abs(rest[k, k]) > floor else arb(0) for k in order]
    return values, _widened(tabulate(size, size, lambda i, j: vectors[i, order[j]].mid()), matrix)


def _oriented(values: list[Value], vectors: Value, count: int) -> Value:
    """The first columns, each with a positive first entry. A repeated value fixes no vector."""
    if any(a.overlaps(b) for a, b in itertools.pairwise(values[: count + 1])):
        raise Undefined
    columns = vectors.transpose().tolist()[:count]
    return _scaled(vectors, [next(u for u in c if abs(u) > _LEADING).sgn() for c in columns])


def eigvecsh(matrix: Value) -> Value:
    return _oriented(*eigh(matrix), matrix.nrows())


def eig(matrix: Value) -> tuple[Value, Value]:
    """Ascending values and unit vectors. A lone value whose ball meets the real line is real."""
    with ctx.workprec(53):
        rough = [*map(complex, acb_mat(matrix).eig(algorithm="approx"))]
    if any(abs(value.imag) > 1e-9 * abs(value) for value in rough):  # this only saves time
        raise Undefined
    try:
        values, vectors = acb_mat(matrix).eig(right=True)
    except ValueError:
        raise Undefined from None
    if not all(value.imag.contains(0) for value in values):
        raise Undefined
    order, columns = sorted(range(len(values)), key=lambda k: values[k].real.mid()), []
    for column in (vectors.transpose().tolist()[k] for k in order):
        longest = max(column, key=lambda u: abs(u).mid())
        real = [(u / longest).real for u in column]
        columns.append([u / total([v * v for v in real]).sqrt() for u in real])
    ascending = [values[k].real for k in order]
    oriented = _oriented(ascending, arb_mat(columns).transpose(), len(order))
    return arb_mat(len(order), 1, ascending), oriented


def _singular(matrix: Value) -> tuple[list[Value], Value]:
    """A value and a right vector for each column, descending."""
    squares, vectors = eigh(-matrix.transpose() * matrix)
    return [finite((-square).sqrt()) for square in squares], vectors


def svdvals(matrix: Value) -> Value:
    tall = matrix if matrix.nrows() >= matrix.ncols() else matrix.transpose()
    return arb_mat(tall.ncols(), 1, _singular(tall)[0])


def svdright(matrix: Value) -> Value:
    return _oriented(*_singular(matrix), min(matrix.nrows(), matrix.ncols()))


def svdleft(matrix: Value) -> Value:
    return _scaled(matrix * svdright(matrix), [finite(1 / u) for u in svdvals(matrix).entries()])


def _of_symmetric(function: Callable[[Value], Value], matrix: Value) -> Value:
    values, vectors = eigh(matrix)
    return _scaled(vectors, [finite(function(value)) for value in values]) * vectors.transpose()


def pinv(matrix: Value) -> Value:
    if matrix.nrows() < matrix.ncols():
        return pinv(matrix.transpose()).transpose()
    if all(entry.contains(0) for entry in matrix.entries()):
        return arb_mat(matrix.ncols(), matrix.nrows())
    gram = matrix.transpose() * matrix
    if gram.det().contains(0):
        return _of_symmetric(lambda u: u if u.is_zero() else 1 / u, gram) * matrix.transpose()
    return inverse(gram) * matrix.transpose()


def _has_negative_eigenvalue(matrix: Value) -> bool:
    """Clearly so. This only saves an iteration that would not settle."""
    with ctx.workprec(53):
        values = [*map(complex, acb_mat(matrix).eig(algorithm="approx"))]
    margin = 1e-9 * max(map(abs, values))
    return any(value.real < -margin and abs(value.imag) < margin for value in values)


def _root(matrix: Value) -> Value:
    """By Denman and Beavers. With a negative eigenvalue it never settles."""
    root, reciprocal = matrix.mid(), identity(matrix.nrows())
    enough = arb(2) ** (-ctx.prec // 2 - 16)  # the error is the square of the last step
    for _ in range(_MOST_TURNS if matrix.det() > 0 and not _has_negative_eigenvalue(matrix) else 0):
        step = (inverse(reciprocal) - root) / 2
        root, reciprocal = (root + step).mid(), ((reciprocal + inverse(root)) / 2).mid()
        if largest(step) < enough * largest(root):
            return root
    raise Undefined


def _is_symmetric(matrix: Value) -> bool:
    return bool(matrix.overlaps(matrix.transpose()))


def sqrtm(matrix: Value) -> Value:
    if _is_symmetric(matrix) and matrix.det().contains(0):
        return _of_symmetric(arb.sqrt, matrix)
    return _widened(_root(matrix), matrix)


def logm(matrix: Value) -> Value:
    """Roots bring the matrix near I, where the series of 2 artanh((A − I) / (A + I)) is quick."""
    if _is_symmetric(matrix):
        return _of_symmetric(arb.log, matrix)
    near, unit, scale = matrix, identity(matrix.nrows()), 2
    while not largest(near - unit) * matrix.nrows() < 0.5:
        near, scale = _root(near), 2 * scale
    series = term = ((near - unit) * inverse(near + unit)).mid()
    square = term * term
    for odd in range(3, 2 * ctx.prec // 3, 2):  # the ratio's norm is below 1/3
        term = (term * square).mid()
        series += term / odd
    return _widened(series * scale, matrix)


def powm(matrix: Value, power: Value) -> Value:
    exponent = power[0, 0]
    if exponent.is_integer():
        whole = int(exponent.unique_fmpz())
        return (matrix if whole >= 0 else inverse(matrix)) ** abs(whole)
    if _is_symmetric(matrix):
        return _of_symmetric(lambda u: u**exponent, matrix)
    return (logm(matrix) * exponent).exp()
