"""Points where a formula is smooth, or has a convention, though its parts are not."""

import numpy as np
import pytest
import targets  # noqa: F401
from scipy import linalg, special

import gaussderiv as gd
from gaussderiv.expressions import Named

TARGETS = pytest.mark.parametrize("target", ["numpy", "torch", "jax", "numba"])


def slope(formula, let, target="numpy"):
    symbols = [s for s in gd.declare(let) if not isinstance(s, Named)]
    function = gd.lambdify(symbols, gd.gradient(formula, symbols[0], let=let), target=target)
    return lambda *values: np.asarray(function(*values))


@pytest.mark.parametrize(
    ("formula", "point", "expected"),
    [
        ("sum(maximum(x, 0) + log(1 + exp(-abs(x))))", [0, 1], [0.5, special.expit(1)]),
        ("sum(minimum(abs(x), 1).^2 / 2 + maximum(abs(x) - 1, 0))", [-1, 1, 1e-20], [-1, 1, 1e-20]),
        ("sum(maximum(x, 0) + minimum(exp(x) - 1, 0))", [0, 2], [1, 1]),
        ("sum(maximum(x, 0))", [0, 2], [0, 1]),
        ("norm(x, 3)", [0, 0], [0, 0]),
    ],
)
def test_kinks_that_meet(formula, point, expected):
    np.testing.assert_allclose(slope(formula, "x: vector(n)")(point), expected)


@TARGETS
def test_a_group_that_is_zero(target):
    rows, expected = np.array([[0.0, 0], [3, 4]]), np.array([[0, 0], [0.6, 0.8]])
    by_rows = slope("2 * np.linalg.norm(X, axis=1).sum()", "X: matrix(m, n)", target)
    np.testing.assert_allclose(by_rows(rows), 2 * expected)
    by_columns = slope("sum(norm(X[:, j]), j, n)", "X: matrix(m, n)", target)
    np.testing.assert_allclose(by_columns(rows.T), expected.T)


@TARGETS
def test_vectors_of_repeated_values(target):
    rng = np.random.default_rng(0)
    B, Q, P = rng.normal(size=(3, 3, 3))
    Q, P = np.linalg.qr(Q)[0], np.linalg.qr(P)[0]
    formula = "tr(B eigvecsh(S) diag(relu(eigvalsh(S))) eigvecsh(S)')"
    clipped = slope(formula, "S: symmetric(n); B: matrix(n, n)", target)
    for matrix in (Q @ np.diag([1.0, 1, 2]) @ Q.T, np.eye(3)):
        np.testing.assert_allclose(clipped((matrix + matrix.T) / 2, B), (B + B.T) / 2, atol=1e-6)
    polar = slope("tr(B svdleft(X) svdright(X)')", "X, B: matrix(n, n)", target)
    X, step = Q @ np.diag([1.0, 1, 2]) @ P, 1e-6 * rng.normal(size=(3, 3))
    change = np.trace(B @ (linalg.polar(X + step)[0] - linalg.polar(X - step)[0])) / 2
    assert np.sum(polar(X, B) * step) == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize("formula", ["np.expm1(x) - x", "-x + np.expm1(x)"])
def test_expm1_in_a_longer_sum(formula):
    (x,) = gd.declare("x: vector(n)")
    assert gd.lambdify([x], gd.parse(formula, [x]))([1e-8])[0] == pytest.approx(5e-17, 1e-6, 0)


def test_cross_entropy_with_labels():
    let = "W: matrix(D, K); X: matrix(N, D); z: label(K)[N]; P = softmax(X W, axis=1)"
    W, X, z = np.arange(6.0).reshape(2, 3) / 5, np.arange(8.0).reshape(4, 2), [2, 0, 1, 1]
    found = slope("-sum(log(P[i, z[i]]), i, N)", let)(W, X, z)
    np.testing.assert_allclose(found, X.T @ (special.softmax(X @ W, 1) - np.eye(3)[z]))


def test_labels_reach_a_function_as_integers_from_0():
    gd.assert_matches(lambda z, u: u[z], "u[z]", let="z: label(K); u: vector(K)")
