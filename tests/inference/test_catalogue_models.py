"""The catalogue's models against scikit-learn, statsmodels and SciPy."""

import functools
import importlib
import itertools

import numpy as np
import pytest
from scipy import special, stats
from sklearn.decomposition import FactorAnalysis
from sklearn.linear_model import BayesianRidge
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

from gaussderiv import numeric

CENTRES = np.array([[0.0, 0], [6, 1], [1, 7]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@functools.cache
def module(name):
    notes = importlib.import_module(f"gaussderiv.derivations.{name}").notes
    return numeric.load(notes.module("numpy", ""))


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.filterwarnings("ignore:.*converge")
def test_a_step_of_the_mixture(rng):
    x = CENTRES[rng.integers(3, size=200)] + 2 * rng.normal(size=(200, 2))
    w, spreads = [0.2, 0.3, 0.5], np.stack([np.eye(2)] * 3)
    peer = GaussianMixture(
        3, reg_covar=0, max_iter=1, weights_init=w, means_init=CENTRES, precisions_init=spreads
    ).fit(x)
    found = module("mixture").em_step(x, w, CENTRES, spreads)
    for name, value in {"w": peer.weights_, "mu": peer.means_, "Sigma": peer.covariances_}.items():
        close(found[name], value)
    close(module("mixture").log_evidence(x, **found), peer.score_samples(x).sum())


def test_the_variational_mixture(rng):
    x = CENTRES[rng.integers(3, size=150)] + rng.normal(size=(150, 2))
    peer = BayesianGaussianMixture(
        n_components=3, reg_covar=0, tol=1e-12, random_state=0, max_iter=1000,
        weight_concentration_prior_type="dirichlet_distribution", weight_concentration_prior=2,
        mean_prior=[1, 1], mean_precision_prior=0.5, degrees_of_freedom_prior=3,
        covariance_prior=np.eye(2) / 2,
    ).fit(x)  # fmt: skip
    found = module("variational_mixture").posterior_mean(
        x=x, alpha_0=[2] * 3, m_0=[1, 1], W_0=2 * np.eye(2), beta_0=0.5, nu_0=3
    )
    ours, theirs = np.argsort(found["mu"][:, 0]), np.argsort(peer.means_[:, 0])
    for name, value in {"w": peer.weights_, "mu": peer.means_, "Lambda": peer.precisions_}.items():
        close(found[name][ours], value[theirs], 1e-5)


def test_factor_analysis(rng):
    x = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 14)) + rng.normal(size=(500, 14))
    peer = FactorAnalysis(2, tol=1e-9, svd_method="lapack").fit(x)
    found = module("factor_analysis").fit(x, k=2)
    close(found["log_evidence"][-1], peer.score_samples(x).sum())
    close(np.diag(found["Psi"]), peer.noise_variance_, 2e-3)


def test_the_evidence_in_regression(rng):
    design = rng.normal(size=(60, 4))
    t = design @ rng.normal(size=4) + rng.normal(size=60) / 2
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    peer = BayesianRidge(tol=1e-12, fit_intercept=False, **flat).fit(design, t)
    found = module("regression_evidence").fit(t, design, tolerance=1e-12)
    close([found["alpha"], found["beta"]], [peer.lambda_, peer.alpha_], 1e-5)


def test_the_smoother_with_a_missing_row(rng):
    A, H, y = 0.4 * rng.normal(size=(3, 3)), rng.normal(size=(2, 3)), rng.normal(size=(30, 2))
    Q, R, m, P = np.diag([1, 2, 0.5]), np.array([[1, 0.3], [0.3, 2]]), np.ones(3), 2 * np.eye(3)
    y[[0, 7, 29]] = np.nan
    peer = KalmanSmoother(
        2, 3, design=H, transition=A, selection=np.eye(3), state_cov=Q, obs_cov=R, tolerance=0
    )
    peer.bind(y)
    peer.initialize_known(m, P)
    values, smoothed = {"y": y, "m": m, "P": P, "H": H, "A": A, "Q": Q, "R": R}, peer.smooth()
    found = module("state_space").posterior(**values)
    close(module("state_space").log_evidence(**values), smoothed.llf)
    close(found["m_filtered"], smoothed.filtered_state.T)
    close(found["m_hat"], smoothed.smoothed_state.T)
    close(found["P_hat"], smoothed.smoothed_state_cov.T)


def test_the_hidden_markov_model_against_every_path(rng):
    x, w, A = 3 * rng.normal(size=(5, 2)), np.array([0.2, 0.3, 0.5]), rng.dirichlet([2] * 3, 3)
    seen = stats.multivariate_normal(cov=9 * np.eye(2)).logpdf(x[:, None] - CENTRES)
    paths = np.array([*itertools.product(range(3), repeat=5)])
    scores = np.log(w[paths[:, 0]] * A[paths[:, :-1], paths[:, 1:]].prod(1))
    scores += seen[range(5), paths].sum(1)
    values = {"x": x, "w": w, "A": A, "mu": CENTRES, "Sigma": 9 * np.eye(2)}
    close(module("hidden_markov").log_evidence(**values), special.logsumexp(scores))
    shares = np.tensordot(special.softmax(scores), np.eye(3)[paths], 1)
    close(module("hidden_markov").posterior_mean(**values)["s"], shares)


def test_the_normal_wishart_prior_predicts_students_t(rng):
    x, new, count = rng.normal(size=(6, 2)), rng.normal(size=(1, 2)), 6 + 0.5
    scatter = np.eye(2) + 6 * np.cov(x.T, bias=True) + 3 / count * np.outer(x.mean(0), x.mean(0))
    peer = stats.multivariate_t(x.sum(0) / count, (count + 1) / (count * 8) * scatter, df=8)
    prior = {"m_0": [0, 0], "W_0": np.eye(2), "kappa_0": 0.5, "nu_0": 3}
    close(module("normal_wishart").log_predictive(x=x, x_star=new, **prior), peer.logpdf(new[0]))


def test_the_mean_field_lies_just_under_the_evidence(rng):
    x = rng.normal(size=40)
    exact = stats.multivariate_t(np.ones(40), 1.5 * (np.eye(40) + 2), df=4).logpdf(x)
    assert 0 < exact - module("mean_field").elbo(x=x, m_0=1, kappa=0.5, a_0=2, b_0=3) < 0.02
