"""Kinds of input that other libraries get wrong. The values were computed at 50 digits."""

import tracemalloc

import numpy as np
import pytest
from targets import OTHERS, catalogue_module, lambdified

import gaussderiv as gd

SIGMA = [[2, 1], [1, 2]]
ORIGIN = np.zeros(2)
rng = np.random.default_rng(0)
HOMES = {
    "conditional": "conditional_gaussian", "logpdf": "gaussian_derivatives",
    "logpdf_grad_sigma": "gaussian_derivatives", "update": "kalman_update",
    "fit": "maximum_likelihood", "loglik_and_grad": "maximum_likelihood",
}  # fmt: skip


@pytest.fixture(params=["numpy", *OTHERS])
def target(request):
    return request.param


def function_fixture(name):
    return pytest.fixture(name=name)(lambda target: catalogue_module(HOMES[name], target)[name])


globals().update({f"{name}_fixture": function_fixture(name) for name in HOMES})


@pytest.fixture(params=["single", "stacked"])
def function(request, logpdf):
    """The same call, also through the code for stacks of covariances."""

    def stacked(x, mu, Sigma):
        return logpdf(x, mu, np.stack([np.eye(len(Sigma)), Sigma]))[1]

    return logpdf if request.param == "single" else stacked


@pytest.mark.parametrize(
    ("x", "mu", "Sigma", "expected"),
    [
        ([1e3, 1e-3], ORIGIN, np.diag([1e6, 1e-6]), -2.837877066409346),
        ([1e140, 1e-140], ORIGIN, np.diag([1e280, 1e-280]), -2.837877066409346),
        (np.zeros(400), np.zeros(400), 0.01 * np.eye(400), 553.4586239157492),
        ([40, 0], ORIGIN, np.eye(2), -801.8378770664093),
        (np.uint8([1, 2]), np.uint8([3, 3]), SIGMA, -3.3871832107434),
        ([1e9 + 1, 1e9 + 2], [1e9, 1e9], SIGMA, -3.3871832107434),
    ],
)
def test_extreme_values(function, x, mu, Sigma, expected):
    assert function(x, mu, Sigma) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize(
    ("Sigma", "cause"),
    [
        ([[0.8, 0.2], [0.1, 1.4]], "not symmetric"),
        ([[1e-8, 0.9e-8], [-0.9e-8, 1e-8]], "not symmetric"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1, 1], [1, 1]], "singular"),
        ([[0, 0], [0, 1]], "singular"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
        ([[1, np.nan], [0, 1]], "NaN"),
        ([[np.inf, 0], [0, 1]], "infinite"),
        (np.eye(4) * 4 / 3 - 1 / 3, "singular"),
    ],
)
def test_bad_covariances(function, scale, Sigma, cause):
    with pytest.raises(ValueError, match=f"Sigma .*{cause}"):
        function(np.zeros(len(Sigma)), np.zeros(len(Sigma)), scale * np.array(Sigma))


@pytest.mark.parametrize("size", [2, 3, 5, 12, 70])
def test_singularity_and_symmetry_do_not_depend_on_units(size, logpdf):
    for _ in range(40):
        units = 10.0 ** rng.integers(-8, 9, size=(size, 1))
        root, middle = units * rng.normal(size=(size, size + 3)), np.diag(1 + rng.random(size + 3))
        assert np.isfinite(logpdf(0 * units[:, 0], 0 * units[:, 0], root @ middle @ root.T))
        thin = root[:, : size - 1]
        with pytest.raises(ValueError, match="singular"):
            logpdf(units[:, 0], units[:, 0], thin @ thin.T)


@pytest.mark.parametrize(
    "x", [np.zeros((2, 1)), np.zeros(1), 0.0, [1j, 0], ["a", "b"], [[1, 2], [3]]]
)
def test_a_wrong_point_is_never_broadcast(x, logpdf):
    with pytest.raises(ValueError, match=r"^x "):
        logpdf(x, ORIGIN, SIGMA)


@pytest.mark.parametrize("batch", [(), (1,), (0,), (3, 1, 2), (70_000,), (2, 40_000)])
def test_batch_axes_are_kept(batch, logpdf):
    x = rng.normal(size=(*batch, 2))
    values = logpdf(x, ORIGIN, np.eye(2))
    assert values.shape == batch
    np.testing.assert_allclose(values, -np.log(2 * np.pi) - (x**2).sum(-1) / 2)


def test_batches_that_do_not_fit(logpdf):
    with pytest.raises(ValueError, match=r"x \(3,\), mu \(4,\)"):
        logpdf(np.zeros((3, 2)), np.zeros((4, 2)), SIGMA)


def test_the_gradient_is_not_the_tied_one(logpdf_grad_sigma):
    np.testing.assert_allclose(
        logpdf_grad_sigma([1, 2], ORIGIN, SIGMA), [[-1 / 3, 1 / 6], [1 / 6, 1 / 6]]
    )


def test_conditioning_keeps_small_variances(conditional):
    mean, cov = conditional([0, 1e-4], np.zeros(3), [[1, 0, 9e-5], [0, 1e8, 0], [9e-5, 0, 1e-8]])
    assert (mean[0], cov[0, 0]) == pytest.approx((0.9, 0.19))
    u = np.linspace(0, 1, 11)
    kernel = np.exp(-((u[:, None] - u) ** 2) / 2) + 1e-10 * np.eye(11)
    _, cov = conditional(np.zeros(10), np.zeros(11), kernel, b=[k for k in range(11) if k != 5])
    assert cov[0, 0] == pytest.approx(1.9027e-10, rel=1e-3)


@pytest.mark.parametrize("b", [[0, 0], [0, 3], [0], [0.0, 1.0], [True, False]])
def test_bad_lists_of_observed_indices(b, conditional):
    with pytest.raises(ValueError, match=r"^b "):
        conditional([1, 2], np.zeros(3), np.eye(3), b)


def test_the_joseph_form_does_not_cancel(update):
    assert update([0], [[1e8]], [1], [[1]], [[1e-9]])[1][0, 0] == pytest.approx(1e-9)


def test_a_covariance_that_is_not_inverted_may_be_singular_but_not_indefinite(update):
    np.testing.assert_allclose(update(ORIGIN, [[1, 0], [0, 0]], [2], [[1, 1]], [[1]])[0], [1, 0])
    with pytest.raises(ValueError, match="P is not positive semidefinite"):
        update(ORIGIN, [[1, 2], [2, 1]], [2], [[1, 1]], [[1]])


def test_data_far_from_the_origin(fit, loglik_and_grad):
    noise = rng.integers(-(2**20), 2**20, size=(50_000, 2)) / 2**19
    np.testing.assert_allclose(fit(noise + 1e9)[1], np.cov(noise.T, bias=True), atol=1e-9)
    near, far = (loglik_and_grad(noise + shift, ORIGIN + shift, SIGMA) for shift in (0, 1e9))
    for a, b in zip(near, far, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-12)


@pytest.mark.parametrize("size", [2, 40])
def test_any_kind_of_array_is_read_and_none_is_changed(size, logpdf):
    x, Sigma = rng.integers(0, 9, size=(600, size)), np.eye(size, dtype=int) + 1
    expected = logpdf(x * 1.0, np.ones(size), Sigma * 1.0)
    for convert in (
        np.ndarray.tolist,
        np.float32,
        np.float64,
        np.asfortranarray,
        lambda a: np.repeat(a * 1.0, 2, -1)[..., ::2],
    ):
        arguments = [convert(a) for a in (x, np.ones(size), Sigma)]
        for array in arguments:
            if isinstance(array, np.ndarray):
                array.flags.writeable = False
        found = logpdf(*arguments)
        np.testing.assert_allclose(found, expected, rtol=1e4 * np.finfo(found.dtype).eps)
        assert np.array_equal(arguments[0], x)
        assert np.array_equal(arguments[2], Sigma)


@pytest.mark.parametrize("name", ["logpdf", "loglik_and_grad"])
def test_memory_is_a_block_of_rows(name):
    x, function = np.ones((400_000, 20)), catalogue_module(HOMES[name], "numpy")[name]
    tracemalloc.start()
    function(x, np.zeros(20), np.eye(20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum(log(1 + exp(v)))", 1000),
        ("sum(log(sigmoid(v)))", -1000),
        ("sum(log(1 - sigmoid(v)))", -1000),
        ("log(sum(exp(v)))", 1000),
        ("sum(log(softmax(v)))", -2000),
        ("sum(exp(v) / (1 + exp(v)))", 1),
        ("log(sum(normal(v[i], 0, 1), i, n))", -500_000 + np.log(2 / np.pi) / 2),
    ],
)
def test_stable_forms(formula, expected, target):
    function = lambdified(target, gd.declare("v: vector(n)"), gd.parse(formula, "v: vector(n)"))
    assert function([1000, -1000]) == pytest.approx(expected, rel=1e-12)
