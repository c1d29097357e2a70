"""Products keep the order that lets a large offset in the data cancel."""

import numpy as np
import pytest

import gaussderiv as gd
from gaussderiv.numeric import inputs_of

LET = (
    "x: vector({n}); X: matrix({n}, {d}); D: matrix({m}, {n}); S: spd({m}); w: vector({d}); "
    "B: matrix({d}, k); r = D x; Z = D X; Y = Z'; H = 2 D X; "
    "C = eye({n}) - ones({n}, {n}) / {n}; E = C X"
)
D, S = np.diff(np.eye(4), axis=0), np.eye(3) + 0.3
B, w = np.array([[1.0], [-1.0]]), np.array([0.3, 0.7])
STEPS, TABLE = np.array([0, 1, 3, 4]), np.array([[0, 1], [1, 5], [3, 2], [4, 0]])
OFFSET = 1.7e15
x, X = OFFSET + STEPS, OFFSET + TABLE
r, Z, E = D @ STEPS, D @ TABLE, TABLE - TABLE.mean(0)
VALUES = {"x": x, "X": X, "D": D, "S": S, "w": w, "B": B}


@pytest.mark.parametrize("sizes", ["ndm", "423", "n2m"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("grad(norm(X B)^2, B)", [[30], [-38]]),
        ("grad(norm(D X)^2, D)", 2 * Z @ X.T),
        ("(D x)' S (D x)", r @ S @ r),
        ("r' S r", r @ S @ r),
        ("(D X)' S (D X)", Z.T @ S @ Z),
        ("(D X)' inv(S) (D X)", Z.T @ np.linalg.solve(S, Z)),
        ("tr((D X)' S (D X))", np.trace(Z.T @ S @ Z)),
        ("diag((D X)' S (D X))", np.diag(Z.T @ S @ Z)),
        ("grad(tr((D X)' S (D X)), X)", 2 * D.T @ S @ Z),
        ("grad(norm(D x)^2, x)", 2 * D.T @ r),
        ("norm(Z w)^2", np.sum((Z @ w) ** 2)),
        ("grad(norm(Z w)^2, w)", 2 * Z.T @ Z @ w),
        ("grad(norm(Z w), w)", Z.T @ Z @ w / np.linalg.norm(Z @ w)),
        ("grad(norm(E w)^2, w)", 2 * E.T @ E @ w),
        ("Y' w", Z @ w),
        ("H w", 2 * Z @ w),
    ],
)
def test_the_offset_cancels(text, expected, sizes):
    formula = gd.parse(text, LET.format(**dict(zip("ndm", sizes, strict=True))))
    inputs = inputs_of([formula])
    found = gd.lambdify(inputs, formula)(*[VALUES[symbol.name] for symbol in inputs])
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_a_trace_is_not_rotated_into_a_gram_matrix():
    formula = gd.parse("tr(X' K X)", "X: matrix(n, d); K: symmetric(n)")
    found = gd.lambdify(inputs_of([formula]), formula)(X=1.7e9 + TABLE, K=D.T @ D)
    assert found == pytest.approx(np.sum(Z * Z))


def test_a_scatter_matrix_does_not_replace_a_product():
    let = "x: vector(n)[N]; D: matrix(m, n)"
    formulas = [gd.parse(f"sum({term}, i, N)", let) for term in ("(D x[i])' D x[i]", "x[i] x[i]'")]
    assert gd.lambdify(gd.declare(let), formulas)([x], D)[0] == r @ r
