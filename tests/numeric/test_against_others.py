"""The catalogue's functions against code that others wrote."""

import conditional_gaussian
import gaussian_derivatives as gaussian
import gaussian_process
import kalman_update
import kl_divergence
import linear_gaussian
import maximum_likelihood
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pykalman import KalmanFilter
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def spd(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T / size + np.eye(size)


def slope(function, at, along):
    return (function(at + 1e-6 * along) - function(at - 1e-6 * along)) / 2e-6


@pytest.mark.parametrize(("count", "size"), [(5, 1), (9_000, 3), (700, 20), (1_200, 300)])
def test_densities_and_likelihoods(rng, count, size):
    x, mu, Sigma = rng.normal(size=(count, size)), rng.normal(size=size), spd(rng, size)
    expected = stats.multivariate_normal.logpdf(x, mu, Sigma)
    assert_allclose(gaussian.logpdf(x, mu, Sigma), expected)
    assert_allclose(gaussian.pdf(x, mu, Sigma), np.exp(expected))
    value, by_mu, by_sigma = maximum_likelihood.loglik_and_grad(x, mu, Sigma)
    solved = np.linalg.solve(Sigma, (x - mu).T)
    assert_allclose(value, expected.sum())
    assert_allclose(by_mu, solved.sum(1))
    assert_allclose(gaussian.logpdf_grad_mu(x, mu, Sigma), solved.T, atol=1e-12)
    assert_allclose(by_sigma, (solved @ solved.T - count * np.linalg.inv(Sigma)) / 2, atol=1e-8)
    assert_allclose(maximum_likelihood.fit(x)[1], np.atleast_2d(np.cov(x.T, bias=True)), atol=1e-12)


@pytest.mark.parametrize("name", ["pdf", "logpdf"])
def test_gradients_by_finite_differences(rng, name):
    x, mu, Sigma, v, V = *rng.normal(size=(2, 3)), spd(rng, 3), rng.normal(size=3), spd(rng, 3)
    theirs = getattr(stats.multivariate_normal, name)
    by_mu, by_sigma = (getattr(gaussian, f"{name}_grad_{p}")(x, mu, Sigma) for p in ("mu", "sigma"))
    assert_allclose(by_mu @ v, slope(lambda m: theirs(x, m, Sigma), mu, v), rtol=1e-6)
    assert_allclose((by_sigma * V).sum(), slope(lambda s: theirs(x, mu, s), Sigma, V), rtol=1e-6)


def test_the_conditional_by_quadrature(rng):
    mu, Sigma = rng.normal(size=3), spd(rng, 3)
    joint = stats.multivariate_normal(mu, Sigma).pdf
    moments = [
        integrate.quad(lambda t, k=k: t**k * joint([0.2, t, -1]), -30, 30)[0] for k in range(3)
    ]
    mean, cov = conditional_gaussian.conditional([-1, 0.2], mu, Sigma, b=[2, 0])
    assert_allclose(mean, [moments[1] / moments[0]])
    assert_allclose(cov, [[moments[2] / moments[0] - mean[0] ** 2]])


def test_kl_and_entropy(rng):
    mu0, Sigma0, mu1, Sigma1 = rng.normal(size=2), spd(rng, 2), rng.normal(size=2), spd(rng, 2)
    p, q = stats.multivariate_normal(mu0, Sigma0), stats.multivariate_normal(mu1, Sigma1)
    grid = np.dstack(np.mgrid[-20:20:0.1, -20:20:0.1])
    expected = (p.pdf(grid) * (p.logpdf(grid) - q.logpdf(grid))).sum() * 0.01
    assert_allclose(kl_divergence.kl(mu0, Sigma0, mu1, Sigma1), expected)
    assert_allclose(kl_divergence.entropy(Sigma0), p.entropy())
    L, V = np.linalg.cholesky(Sigma0), np.tril(spd(rng, 2))
    expected = slope(lambda f: kl_divergence.kl(mu0, f @ f.T, mu1, Sigma1), L, V)
    assert_allclose((kl_divergence.kl_grad_cholesky(mu0, L, mu1, Sigma1) * V).sum(), expected, 1e-6)


def test_the_gaussian_process(rng):
    inputs, y, kernel = rng.normal(size=(303, 2)), rng.normal(size=300), RBF(0.8)
    theirs = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(inputs[3:], y)
    K, by_theta = kernel(inputs[3:], eval_gradient=True)
    K += 0.1 * np.eye(300)
    evidence, (expected_slope,) = theirs.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    value, by_k = gaussian_process.evidence_and_grad(y, K)
    assert_allclose([value, (by_k * by_theta[..., 0]).sum()], [evidence, expected_slope])
    assert_allclose(gaussian_process.evidence_grad_theta(y, K, by_theta[..., 0]), expected_slope)
    joint = kernel(inputs)
    joint[3:, 3:] = K
    for ours, expected in zip(
        gaussian_process.predict(y, joint), theirs.predict(inputs[:3], return_cov=True), strict=True
    ):
        assert_allclose(ours, expected, atol=1e-10)


def test_the_m_step_leaves_a_converged_mixture_in_place(rng):
    x = rng.normal(size=(300, 2)) + 3 * (rng.random((300, 1)) < 0.4)
    mixture = GaussianMixture(2, tol=1e-14, reg_covar=0, max_iter=2_000, random_state=0).fit(x)
    responsibilities = mixture.predict_proba(x).T
    means, covariances = maximum_likelihood.weighted_fit(x, responsibilities)
    assert_allclose(means, mixture.means_, atol=1e-5)
    assert_allclose(covariances, mixture.covariances_, atol=1e-5)
    assert_allclose(
        maximum_likelihood.mixing_weights(responsibilities.sum(1)), mixture.weights_, atol=1e-5
    )


def test_the_kalman_update(rng):
    m, P, y, H, R = (
        rng.normal(size=4),
        spd(rng, 4),
        rng.normal(size=2),
        rng.normal(size=(2, 4)),
        spd(rng, 2),
    )
    theirs = KalmanFilter(np.eye(4), H, np.zeros((4, 4)), R).filter_update(m, P, y)
    posterior = linear_gaussian.posterior(y, H, np.zeros(2), np.linalg.inv(R), m, np.linalg.inv(P))
    for ours in (kalman_update.update(m, P, y, H, R), posterior):
        assert_allclose(ours[0], theirs[0])
        assert_allclose(ours[1], theirs[1])


def test_regression_and_the_maximum(rng):
    Phi, t = rng.normal(size=(30, 3)), rng.normal(size=30)
    assert_allclose(
        linear_gaussian.regression(t, Phi, 2, 4)[0],
        Ridge(0.5, fit_intercept=False).fit(Phi, t).coef_,
    )
    best = optimize.minimize(
        lambda mu: -stats.multivariate_normal.logpdf(Phi, mu).sum(), np.zeros(3)
    )
    assert_allclose(maximum_likelihood.fit(Phi)[0], best.x, atol=1e-5)
