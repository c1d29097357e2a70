"""Roots, logarithms and Sylvester equations of general matrices, which need no Schur form."""

from collections.abc import Sequence

import jax.numpy as xp

from gaussderiv.numeric.kernels.traced.algebra import _lu, _solve
from gaussderiv.numeric.kernels.traced.arguments import _checked, _eps, _identity
from gaussderiv.numeric.kernels.traced.for_jax import (
    Array,
    _constant,
    _expm,
    _gesv,
    _inv,
    _like,
    _loop,
)
from gaussderiv.numeric.kernels.traced.portable import _finite, _kron, _unvec, _vec


def _geometric_mean(matrix: Array) -> Array:
    """Of the eigenvalues' magnitudes."""
    return xp.exp(xp.linalg.slogdet(_constant(matrix))[1] / matrix.shape[-1])[..., None, None]


def _root(matrix: Array) -> tuple[Array, Array]:
    """By Denman and Beavers's iteration, scaled by determinants. Also whether it has converged."""

    def step(pair: Sequence[Array], _: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        scale = (_geometric_mean(pair[0]) * _geometric_mean(pair[1])) ** -0.5
        root, inverse = scale * pair[0], scale * pair[1]
        return [(root + _inv(inverse)) / 2, (inverse + _inv(root)) / 2], []

    unit = _identity(matrix.shape[-1], matrix) + xp.zeros_like(matrix)
    (root, _), _ = _loop(step, [matrix, unit], [xp.arange(32)], False)
    error, size = (xp.amax(xp.abs(m), (-2, -1)) for m in (root @ root - matrix, matrix))
    return root, (error <= _eps(matrix) ** 0.5 * size).all()


def _sqrtm(matrix: Array) -> Array:
    root, is_fine = _root(_finite(matrix, "the matrix in a root"))
    return _checked(root, is_fine, "the matrix is singular, or has no real principal root")


def _logm(matrix: Array) -> Array:
    """Four roots bring the matrix near I, where Gauss-Legendre quadrature gives the logarithm."""

    def step(roots: Sequence[Array], _: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        root, is_fine = _root(roots[0])
        return [root], [is_fine]

    scale = _geometric_mean(_finite(matrix, "the matrix in a logarithm or a power"))
    (root,), (is_fine,) = _loop(step, [matrix / scale], [xp.arange(4)], False)
    unit, k = _identity(matrix.shape[-1], matrix), xp.arange(1, 32, **_like(matrix))
    recurrence = xp.diag(k / xp.sqrt(4 * k * k - 1), 1)
    nodes, vectors = xp.linalg.eigh(recurrence + recurrence.mT)
    change = (root - unit)[..., None, :, :]
    between = unit + (nodes[:, None, None] + 1) / 2 * change
    terms = vectors[0, :, None, None] ** 2 * _gesv(between, xp.broadcast_to(change, between.shape))
    logarithm = 16 * terms.sum(-3) + xp.log(scale) * unit
    return _checked(logarithm, is_fine, "the matrix has no real principal logarithm or power")


def _powm(matrix: Array, exponent: Array) -> Array:
    return _expm(exponent * _logm(matrix))


def _whole_powers(matrix: Array, counts: Array) -> Array:
    """By repeated squaring, for counts below 2**24."""
    unit = _identity(matrix.shape[-1], matrix)

    def step(now: Sequence[Array], _: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        power, square, left = now
        needed = xp.where(left > 1, square, unit)
        return [power @ xp.where(left % 2 == 1, square, unit), needed @ needed, left // 2], []

    inverse = _solve(_lu(xp.where(counts < 0, matrix, unit), "the matrix in a power"), unit)
    base = xp.where(counts < 0, inverse, matrix)
    start = [unit + xp.zeros_like(base), base, xp.abs(_constant(counts))]
    power: Array = _loop(step, start, [xp.arange(24)], False)[0][0]
    return power


def _sylvester(a: Array, b: Array, constant: Array) -> Array:
    rows, cols = constant.shape[-2:]
    whole = _kron(_identity(cols, a), a) + _kron(b.mT, _identity(rows, a))
    stacked = _solve(_lu(whole, "the Sylvester equation"), _vec(constant)[..., None])
    solution: Array = _unvec(stacked[..., 0], rows, cols)
    return solution
