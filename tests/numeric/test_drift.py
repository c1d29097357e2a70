import math

import numpy as np
import pytest
from scipy import special, stats

import gaussderiv as gd

LET = "s: scalar; x, y: vector(n); A: matrix(n, n); S: spd(n); L: lower(n)"
SHRUNK = "S - S inv(S + eye(n)) S"


def huber(threshold):
    return lambda x: special.huber(threshold, x).sum()


def zeroing(x):
    x[:] = 0
    return x


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (lambda x: np.clip(x, -1, 1), "x"),
        (lambda x: np.clip(x, -1, 1).astype(np.float32), "x"),
        (lambda s: max(s, -50), "s"),
        (lambda s: min(s, 50), "s"),
        *[(huber(threshold), "x' x / 2") for threshold in (0.1, 1, 1.345, 10, 1000)],
        (lambda x: x + 1j, "x"),
        (lambda x: x * np.nan, "x"),
        (lambda x: np.where(x > 5, np.nan, x), "x"),
        (lambda x: np.where(abs(x) < 1e-3, 0, x), "x"),
        (lambda s: np.array([1e10, 2 * s]), "block([[10000000000], [s]])"),
        (lambda x: x[:20].sum(), "sum(x)"),
        (lambda x: (1.01 * x).astype(np.float32), "x"),
        (lambda x: x + 1e-6, "x"),
        (lambda x: np.clip(special.expit(x), 1e-7, 1), "sigmoid(x)"),
        (zeroing, "x"),
        (lambda S: np.eye(len(S)) - np.linalg.inv(S.clip(-1e4, 1e4) + np.eye(len(S))), SHRUNK),
    ],
)
def test_a_wrong_function_fails(function, formula):
    with pytest.raises(gd.Refuted, match="differs from"):
        gd.assert_matches(function, formula, let=LET)


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (lambda A, x: np.float32(A) @ np.float32(x), "A x"),
        (lambda A, x: np.linalg.inv(np.float32(A)) @ np.float32(x), "inv(A) x"),
        (lambda x: float(special.logsumexp(np.float32(x))), "logsumexp(x)"),
        (lambda x: np.log(1 - special.expit(np.float32(x))), "log(1 - sigmoid(x))"),
        (lambda A, x: np.log(1 - special.expit(A @ x)), "log(1 - sigmoid(A x))"),
        (lambda x: np.exp(x) / np.exp(x).sum(), "softmax(x)"),
        (lambda x: np.exp(x) / (1 + np.exp(x)) ** 2, "grad(sum(sigmoid(x)), x)"),
        (lambda s: 1 - math.tanh(s) ** 2, "grad(tanh(s), s)"),
        (lambda s: math.log(1 + math.exp(s)), "log(1 + exp(s))"),
        (lambda s: 1 - math.cos(s), "2 sin(s / 2)^2"),
        (lambda A: np.linalg.inv(A) @ A, "eye(n) + A - A"),
        (lambda L: np.linalg.inv(L @ L.T), "inv(L L')"),
        (lambda S: np.log(np.linalg.det(S)), "logdet(S)"),
        (lambda x, y, S: stats.multivariate_normal(y, S).pdf(x), "normal(x, y, S)"),
        (lambda x, y: x @ x - 2 * x @ y + y @ y, "norm(x - y)^2"),
        (np.errstate(all="ignore")(lambda x: np.exp(x) / np.exp(x).sum()), "softmax(x)"),
        (lambda S: S - S @ np.linalg.solve(S + np.eye(len(S)), S), SHRUNK),
        (lambda x: x + 0j, "x"),
        (lambda x: np.multiply(x, 2, out=x), "2 x"),
    ],
)
def test_a_right_function_passes(function, formula):
    gd.assert_matches(function, formula, let=LET)


def test_symbols_are_inferred_and_shapes_are_compared():
    gd.assert_matches(lambda A, x: (A + A.T) @ x, "grad(x' A x, x)")
    with pytest.raises(gd.Refuted, match="differs from grad"):
        gd.assert_matches(lambda A, x: 2 * A @ x, "grad(x' A x, x)")
    with pytest.raises(gd.Refuted, match="shape"):
        gd.assert_matches(lambda x: x[:, None], "x", let=LET)


def test_a_tolerance_is_relative_to_the_largest_entry():
    def jittered(S):
        return np.linalg.inv(S + 1e-6 * np.eye(len(S)))

    gd.assert_matches(jittered, "inv(S)", let=LET, tolerance=1e-4)
    with pytest.raises(gd.Refuted, match="set `tolerance`"):
        gd.assert_matches(jittered, "inv(S)", let=LET)
    with pytest.raises(gd.Refuted):
        gd.assert_matches(lambda x: np.float32(x), "x", let=LET, tolerance=1e-12)
