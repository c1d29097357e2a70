"""The reference values of matrix functions, spectra and norms."""

from __future__ import annotations

import functools

from flint import arb, arb_mat

from gaussderiv import operators as op
from gaussderiv.checker import decompositions
from gaussderiv.checker.point import evaluates
from gaussderiv.checker.references import reference
from gaussderiv.checker.values import Undefined, Value, like, tabulate, total


def _adjugate(a: Value) -> Value:
    size = a.nrows()

    def minor(row: int, col: int) -> Value:
        return tabulate(size - 1, size - 1, lambda i, j: a[i + (i >= row), j + (j >= col)]).det()

    return tabulate(size, size, lambda i, j: (-1) ** (i + j) * minor(j, i))


def _sylvester(a: Value, b: Value, c: Value) -> Value:
    """One linear system for all entries, row by row."""
    m, n = c.nrows(), c.ncols()

    def weight(i: int, j: int) -> Value:
        return (a[i // n, j // n] if i % n == j % n else 0) + (
            b[j % n, i % n] if i // n == j // n else 0
        )

    try:
        return like(
            c, tabulate(m * n, m * n, weight).solve(arb_mat(m * n, 1, c.entries())).entries()
        )
    except ZeroDivisionError:
        raise Undefined from None


def _largest_row_sum(a: Value) -> Value:
    return functools.reduce(arb.max, [total([abs(u) for u in row]) for row in a.tolist()])


def _p_norm(x: Value, order: Value) -> Value:
    p = order[0, 0]
    return total([abs(u) ** p for u in x.entries()]) ** (1 / p)


def _rank(a: Value) -> Value:
    """By elimination. What cannot be told from 0 is no pivot."""
    rank = 0
    while usable := [(abs(u).mid(), k) for k, u in enumerate(a.entries()) if not u.contains(0)]:
        i, j = divmod(max(usable)[1], a.ncols())
        rows = a.tolist()
        a = a - arb_mat([[row[j]] for row in rows]) * arb_mat([rows[i]]) / a[i, j]
        rank += 1
    return arb(rank)


def _band_sums(a: Value) -> Value:
    places = [(i, j) for i in range(a.nrows()) for j in range(a.nrows())]
    return tabulate(
        a.nrows(), 1, lambda k, _: total([a[i, j] for i, j in places if abs(i - j) == k])
    )


def _hardmax(x: Value) -> Value:
    first = max(range(x.nrows()), key=lambda k: x[k, 0].mid())
    if not all(x[k, 0] <= x[first, 0] for k in range(x.nrows()) if k != first):
        raise Undefined  # too close to call
    return tabulate(x.nrows(), 1, lambda i, _: int(i == first))


reference(op.Logm, decompositions.logm)
reference(op.Sqrtm, decompositions.sqrtm)
reference(op.Powm, decompositions.powm)
reference(op.Pinv, decompositions.pinv)
reference(op.Adj, _adjugate)
reference(op.Sylvester, _sylvester)
reference(op.Triu, lambda a: tabulate(a.nrows(), a.ncols(), lambda i, j: a[i, j] * int(i <= j)))
reference(op.Eigvalsh, lambda a: arb_mat(a.nrows(), 1, decompositions.eigh(a)[0]))
reference(op.Eigvecsh, decompositions.eigvecsh)
reference(op.Eigvals, lambda a: decompositions.eig(a)[0])
reference(op.Eigvecs, lambda a: decompositions.eig(a)[1])
reference(op.Svdvals, decompositions.svdvals)
reference(op.SvdLeft, decompositions.svdleft)
reference(op.SvdRight, decompositions.svdright)
reference(op.PNorm, _p_norm)
reference(op.OneNorm, lambda a: _largest_row_sum(a.transpose()))
reference(op.InfNorm, _largest_row_sum)
reference(op.SpectralNorm, lambda a: decompositions.svdvals(a)[0, 0])
reference(op.NuclearNorm, lambda a: total(decompositions.svdvals(a).entries()))
reference(op.Rank, _rank)
reference(op.Largest, lambda a: functools.reduce(arb.max, a.entries()))
reference(op.Smallest, lambda a: functools.reduce(arb.min, a.entries()))
reference(op.Toeplitz, lambda c: tabulate(c.nrows(), c.nrows(), lambda i, j: c[abs(i - j), 0]))
reference(op.BandSums, _band_sums)
reference(op.Hardmax, _hardmax)
evaluates(op.MinSize)(lambda node, at: arb(min(map(at.size, node.args))))
