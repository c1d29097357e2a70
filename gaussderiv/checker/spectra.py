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
reference(op.Svdvals, decompositions.svdvals)
reference(op.SvdLeft, decompositions.svdleft)
reference(op.SvdRight, decompositions.svdright)
reference(op.PNorm, _p_norm)
reference(op.OneNorm, lambda a: _largest_row_sum(a.transpose()))
reference(op.InfNorm, _largest_row_sum)
reference(op.SpectralNorm, lambda a: decompositions.svdvals(a)[0, 0])
reference(op.NuclearNorm, lambda a: total(decompositions.svdvals(a).entries()))
reference(op.Hardmax, _hardmax)
evaluates(op.MinSize)(lambda node, at: arb(min(map(at.size, node.args))))
