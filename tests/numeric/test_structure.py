"""A diagonal plus a low rank, a projection or a Kronecker product is not built."""

import tracemalloc

import flint
import numpy as np
import pytest
from scipy import stats
from targets import lambdified

import gaussderiv as gd
from gaussderiv.numeric import inputs_of

LET = (
    "y, u, v: vector(D); W, U: matrix(D, k); d: positive(D); s: positive; P: spd(k); "
    "B: matrix(D, r); c: positive(k); Q = W inv(P) W'; p = softmax(u); J = diag(p) - p p'"
)
DENSITY = "log(normal(y, 0, W W' + diag(d)))"
BOUND = "log(normal(y, 0, Q + s I)) - tr(diag(d) - Q) / (2 s)"
AROUND = "log(normal(y, 0, W P W' + s I))"
FORMULAS = [
    DENSITY, f"grad({DENSITY}, W)", f"grad({DENSITY}, d)", f"grad({DENSITY}, y)",
    BOUND, f"grad({BOUND}, W)", f"grad({BOUND}, s)", f"grad({BOUND}, P)",
    "y' (I - u u') y", "jacobian(softmax(u), u) v", "J v", "v' J B", "(I - ones(D, D) / D) B",
    "(I - W inv(W' W) W') B", "W U' B", "W U' W", "inv(s I + u u' + W diag(c) W') B",
    AROUND, f"grad({AROUND}, P)", f"grad({AROUND}, W)", "logdet(I + u u')", "tr(inv(W W' + s I))",
]  # fmt: skip


def point(size, rank=3, seed=0):
    rng = np.random.default_rng(seed)
    values = {name: rng.normal(size=size) for name in "yuv"}
    values |= {name: rng.normal(size=(size, rank)) for name in "WUB"}
    return values | {
        "d": rng.random(size) + 0.1, "s": 0.3, "P": np.eye(rank) + 0.5, "c": rng.random(rank),
    }  # fmt: skip


def called(text, target="numpy"):
    formula = gd.simplify(text, let=LET).result if "(" in text else gd.parse(text, LET)
    inputs = inputs_of([formula])
    function = lambdified(target, inputs, formula)
    return lambda values: function(*[values[str(symbol)] for symbol in inputs])


@pytest.mark.parametrize("text", FORMULAS)
def test_memory_is_in_proportion_to_the_input(text):
    function, values = called(text), point(3_000)
    tracemalloc.start()
    function(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * values["W"].nbytes


@pytest.mark.parametrize("text", [*FORMULAS, "inv(W W' + diag(d))"])
def test_large_sizes_agree_with_the_whole_matrix(text, monkeypatch):
    values, ours = point(110), [called(text, target) for target in ("numpy", "torch")]
    monkeypatch.setattr("gaussderiv.numeric.stable.applied", lambda product: product)
    for module in ("factorisations", "code", "structured"):
        monkeypatch.setattr(f"gaussderiv.numeric.{module}.low_rank", lambda matrix: None)
    expected = called(text)(values)
    for function in ours:
        np.testing.assert_allclose(function(values), expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("target", ["numpy", "torch", "jax"])
def test_each_argument_takes_a_batch(target):
    function, values = called(f"grad({DENSITY}, d)", target), point(100)
    for name in "yWd":
        pair = [values[name], values[name][::-1].copy()]
        expected = [function(values | {name: value}) for value in pair]
        np.testing.assert_allclose(function(values | {name: np.stack(pair)}), expected, atol=1e-10)


def exact(values):
    """The log density and its gradient by y, at 300 bits."""
    with flint.ctx.workprec(300):
        W, y = flint.arb_mat(values["W"].tolist()), flint.arb_mat(values["y"][:, None].tolist())
        matrix = W * W.transpose() + flint.arb_mat(np.diag(values["d"]).tolist())
        solved = matrix.solve(y)
        value = (y.transpose() * solved)[0, 0] + matrix.det().log() + y.nrows() * np.log(2 * np.pi)
        return -float(value) / 2, -np.array(solved.entries(), float)


@pytest.mark.parametrize(
    ("count", "small"), [(1, 0), (3, 0), (2, 1e-14), (3, 1e-200), (10, 1e-8), (100, 1e-9)]
)
def test_a_small_diagonal_costs_no_more_digits_than_in_the_whole_matrix(count, small):
    values = point(100)
    values["d"][np.random.default_rng(1).permutation(100)[:count]] = small
    values["y"] = values["W"] @ [1, 2, 3] + np.sqrt(values["d"]) * values["u"]
    matrix = values["W"] @ values["W"].T + np.diag(values["d"])
    value, gradient = exact(values)
    dense = stats.multivariate_normal(
        cov=stats.Covariance.from_cholesky(np.linalg.cholesky(matrix))
    )
    allowed = 10 * abs(dense.logpdf(values["y"]) - value) + 1e-12
    assert abs(called(DENSITY)(values) - value) <= allowed
    allowed = 10 * np.abs(np.linalg.solve(matrix, -values["y"]) - gradient).max() + 1e-12
    assert np.abs(called(f"grad({DENSITY}, y)")(values) - gradient).max() <= allowed


@pytest.mark.parametrize("size", [10, 200])
def test_a_singular_sum_is_refused_at_any_size(size):
    values = point(size)
    values["d"][:4] = 0
    with pytest.raises(ValueError, match="singular"):
        called(DENSITY)(values)


def test_a_kronecker_covariance_is_not_built():
    y, A, B = gd.declare("y: vector(m * n); A: spd(m); B: spd(n)")
    density = gd.log(gd.normal(y, 0, gd.kron(A, B)))
    function = gd.lambdify([y, A, B], [density, gd.gradient(density, y)])
    tracemalloc.start()
    value, _ = function(np.zeros(10_000), np.eye(100), np.eye(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == pytest.approx(-5_000 * np.log(2 * np.pi))
    assert peak < 4e6


@pytest.mark.parametrize("target", ["numpy", "torch", "jax", "numba"])
@pytest.mark.parametrize("size", [5, 120])
def test_a_singular_middle(target, size):
    values = point(size) | {"P": np.diag([0, 1, 0]) + np.outer([1, 2, 0], [1, 2, 0])}
    whole = values["W"] @ values["P"] @ values["W"].T + values["s"] * np.eye(size)
    expected = stats.multivariate_normal.logpdf(values["y"], cov=whole)
    assert called(AROUND, target)(values) == pytest.approx(expected, rel=1e-10)
