"""Every target gives NumPy's numbers."""

import importlib.util
import inspect
import runpy
import subprocess
import sys

import jax
import numba
import numpy as np
import pytest
from exponential_formulas import ExponentialFormulas
from random_formulas import Formulas
from tables import rows
from targets import OTHERS, catalogue_module, lambdified

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv import numeric
from gaussderiv.checker import samples
from gaussderiv.methods import worked_out
from gaussderiv.numeric import inputs_of
from gaussderiv.numeric.modules import _arguments
from gaussderiv.numeric.signature import Signature

GRADIENTS = [row[:3] for row in rows("gradients*.txt")]
rng = np.random.default_rng(0)


def compare(formula, *targets, batches=2):
    inputs = inputs_of([formula])
    signature = Signature(inputs, [formula])
    parts = [ex.part(*cut, whole) for cut, whole in signature.indices if cut]
    point = _arguments(signature, next(samples([*signature.inputs, *parts], [formula])))
    point[: len(inputs)] = map(np.array, point[: len(inputs)])
    points = [point] + [
        [*point[:k], np.stack([point[k], 1.01 * point[k]]), *point[k + 1 :]]
        for k in rng.permutation(len(inputs))[:batches]
        if ex.structure_of(inputs[k]) != "orthogonal"
    ]
    expected = [*map(gd.lambdify(inputs, formula), *zip(*points, strict=True))] if point else []
    for target in targets:
        function = lambdified(target, inputs, formula)
        if target == "jax":
            function = jax.jit(function.__wrapped__, static_argnums=range(len(inputs), len(point)))
        for arguments, wanted in zip(points, expected, strict=False):
            found = function(*[tuple(a) if isinstance(a, list) else a for a in arguments])
            assert np.shape(found) == np.shape(wanted)
            np.testing.assert_allclose(found, wanted, 1e-7, 1e-9 * (1 + np.abs(wanted).max()))


@pytest.mark.parametrize("position", range(len(GRADIENTS)))
def test_the_gradients_of_the_tables(position):
    let, text, variable = GRADIENTS[position]
    formula = gd.parse(text, let.strip("-"))
    gradient = worked_out(
        gd.gradient(formula, gd.parse(variable, [let.strip("-"), formula])).result
    )
    compare(gradient, "torch", "loops")
    compare(gradient, *["jax"] * (position % 3 == 0), *["numba"] * (position % 25 == 0), batches=0)


@pytest.mark.parametrize("seed", range(0, 40, 10))
def test_random_formulas(seed):
    for k, kind in enumerate([Formulas] * 10 + [ExponentialFormulas] * 4):
        compare(kind(seed + k).any(), "torch", "loops", *["jax"] * (k % 5 == 0))


@pytest.mark.parametrize(
    "name", [r.name for r in ex.OPERATORS if issubclass(r, gd.operators.Entrywise)]
)
def test_each_function_of_entries(name):
    (u,) = gd.declare("u: vector(n)")
    values = np.array([-30.5, -2.3, -0.6, 1e-9, 0.4, 0.9, 3, 25])
    with np.errstate(all="ignore"):
        expected = gd.lambdify(u, getattr(gd, name)(u))(values)
    for target in OTHERS:
        function = lambdified(target, u, getattr(gd, name)(u))
        kept = np.isfinite(expected)
        np.testing.assert_allclose(function(values[kept]), expected[kept], rtol=1e-11)


@pytest.mark.parametrize(
    ("count", "size"), [(1, 1), (300, 2), (70_000, 3), (900, 13), (130, 64), (3, 65)]
)
def test_numba_at_every_size(count, size):
    root = rng.normal(size=(count, size, size))
    x, stack = rng.normal(size=(count, size)), root @ root.mT / size + np.eye(size)
    for name, function, arguments in (
        ("gaussian_derivatives", "logpdf", (x, x[0], stack[0])),
        ("gaussian_derivatives", "logpdf", (x, x[::-1], stack)),
        ("gaussian_derivatives", "logpdf", (x[:4, None], x[0], stack[:5])),
        ("maximum_likelihood", "loglik_and_grad", (x, x[0], stack[0])),
    ):
        ours, theirs = (catalogue_module(name, t)[function](*arguments) for t in ("numba", "numpy"))
        for found, expected in zip(*map(jax.tree.leaves, (ours, theirs)), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, strict=True)


def test_a_result_has_the_same_batch_axes_in_numba():
    A, B, x = gd.declare("A, B: matrix(n, n); x: vector(n)")
    formulas, point = [gd.tr(A), B @ B, B @ x], [np.eye(2), np.ones((2, 2)), np.ones(2)]
    for k in range(3):
        batched = [*point[:k], np.stack([point[k]] * 3), *point[k + 1 :]]
        ours, theirs = (lambdified(t, [A, B, x], formulas)(*batched) for t in ("loops", "numpy"))
        for found, expected in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(found, expected, strict=True)


def test_numba_functions_in_a_users_compiled_loop():
    update = catalogue_module("kalman_update", "numba")["update"]
    conditional = catalogue_module("conditional_gaussian", "numba")["conditional"]
    (S,) = gd.declare("S: spd(n)")
    root = gd.lambdify(S, gd.sqrtm(S), target="numba")

    def run(mean, covariance, rows, noise):
        for row in rows:
            mean, covariance = update(mean, covariance, row, np.eye(len(mean)), noise)
        return conditional(mean[:1], mean, root(covariance))[1]

    compiled = numba.njit(run)
    for size in (3, 70):
        point = np.zeros(size), np.eye(size) + 1, rng.normal(size=(4, size)), np.eye(size)
        np.testing.assert_allclose(compiled(*point), run(*point), atol=1e-12)
    with pytest.raises(ValueError, match="R is not positive semidefinite"):
        compiled(*point[:3], -np.eye(70))


def test_build_writes_a_module_for_each_target_and_keeps_it_current(cli, tmp_path):
    assert cli("build", "kl_divergence", *[f"--target={t}" for t in OTHERS]).status == 0
    folder, signatures = tmp_path / "output" / "numeric", []
    for file in folder.glob("*.py"):
        spec = importlib.util.spec_from_file_location(file.stem, file)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        signatures.append(list(inspect.signature(module.kl).parameters))
    assert signatures == signatures[:1] * 4
    file = folder / "kl_divergence_jax.py"
    file.write_text(file.read_text("utf-8").replace("0.5", "0.6"), "utf-8")
    assert "kl_divergence_jax.py: stale" in cli("verify", "kl_divergence").out
    assert cli("build", "kl_divergence", "--force").status == 0
    assert cli("verify", "kl_divergence").status == 0


def test_numba_compiles_only_once(cli, tmp_path):
    (tmp_path / "mine.py").write_text(cli("diff", "x' x", "--wrt", "x", "--target", "numba").out)
    script = "import mine; mine.value([1, 2]); print(len(mine._value_loops.one.stats.cache_hits))"
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs == ["0\n", "1\n"]


def test_a_target_must_be_known_and_go_with_code(cli):
    assert "--target goes with --code" in cli("simplify", "x + x", "--json", "--target", "jax").err
    with pytest.raises(gd.InputError, match="must be one of numpy, torch"):
        gd.lambdify([], 1, target="pytorch")


def test_compiled_products_and_solves_at_the_edges_of_their_tiles():
    A, B, S = gd.declare("A: matrix(m, n); B: matrix(n, k); S: spd(n)")
    function = gd.lambdify([A, B, S], [A @ B, B.T @ S, gd.inv(S) @ B], target="numba")
    function.func.__globals__["_function_loops"].in_numpy = None
    rng = np.random.default_rng(0)
    for m, n, k in rng.integers(1, 19, size=(40, 3)):
        a, b, root = rng.normal(size=(m, n)), rng.normal(size=(n, k)), rng.normal(size=(n, n))
        s = root @ root.T + np.eye(n)
        for found, expected in zip(
            function(a, b, s), [a @ b, b.T @ s, np.linalg.solve(s, b)], strict=True
        ):
            np.testing.assert_allclose(found, expected, atol=1e-11)


@pytest.mark.parametrize("target", ["numpy", "torch", "jax", "loops"])
def test_an_index_outside_its_range_is_refused(target):
    x, i = gd.declare("x: vector(n); i: index")
    function = gd.lambdify([x, i], x[i + 1], target="numba" if target == "loops" else target)
    assert float(function([1.0, 2.0, 3.0], 1)) == 3
    with pytest.raises(ValueError, match="i"):
        function([1.0, 2.0, 3.0], 2)


@pytest.mark.parametrize("target", ["torch", "jax", "numba"])
def test_a_written_module_can_be_imported(target, tmp_path):
    y, W, d = gd.declare("y: vector(n); W: matrix(n, k); d: positive(n)")
    density = gd.log(gd.normal(y, 0, W @ W.T + gd.diag(d)))
    path = tmp_path / "low_rank.py"
    path.write_text(numeric.generate([numeric.Function("f", (y, W, d), (density,))], target=target))
    assert "f" in runpy.run_path(path)


def test_the_compiled_softmax_keeps_its_digits_down_to_underflow():
    (X,) = gd.declare("X: vector(K)[N]")
    function = gd.lambdify([X], gd.entries(gd.softmax(X["i"]).T, "i", "N"), target="numba")
    function.func.__globals__["_function_loops"].in_numpy = None
    low = np.append(-np.random.default_rng(0).uniform(0, 800, 5000), [0, -1e-20, -np.inf])
    found = function(np.stack([low, np.zeros_like(low)], 1))[:, 0]
    np.testing.assert_allclose(found, np.exp(low) / (1 + np.exp(low)), rtol=1e-15, atol=2e-323)
