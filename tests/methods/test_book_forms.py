import json
import re

import numpy as np
import pytest
from scipy import stats
from tables import rows

import gaussderiv as gd
from gaussderiv.derivations import (
    bayesian_regression,
    kalman_update,
    lqr,
    ridge_regression,
    rts_smoother,
    sparse_gp,
)

MODEL = "x, m: vector(n); y, b: vector(k); A: matrix(k, n); P: spd(n); R: spd(k)"
JOINT = "normal(x, m, P) normal(y, A x + b, R)"


def length(text):
    return len(re.findall(r"\w+", text))


@pytest.mark.parametrize(("let", "formula", "book"), rows("forms*.txt"))
def test_the_table_of_forms(cli, let, formula, book):
    result = json.loads(cli("simplify", formula, "--let", let, "--json").out)["result"]
    gd.assert_identity(result, book, let=let)
    assert length(result) <= 1.2 * length(book) + 1


@pytest.mark.parametrize(
    ("derivation", "book"),
    [
        (bayesian_regression.predictive.covariance, "1 / beta + phi.T @ S_N @ phi"),
        (rts_smoother.smoothed.covariance, "P + G @ (P_s - P_minus) @ G.T"),
        (rts_smoother.smoothed.mean, "m + G @ (m_s - A @ m)"),
        (sparse_gp.collapsed, "log(normal(y, zeros(D_f, 1), s * eye(D_f) + Q)) - tr(C) / (2 * s)"),
    ],
)
def test_results_are_in_the_book_s_form(derivation, book):
    assert str(derivation.result) == book


def test_a_square_has_no_number_inside_and_a_regrouping_is_found():
    assert str(lqr.square.result).startswith("(u + K @ x).T @ (R + B.T @ P @ B) @ (u + K @ x) + ")
    assert str(kalman_update.error) == "(eye(n) - K @ H) @ (x - m) - K @ v"


def test_the_evidence_agrees_with_scipy():
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(7, 3)), random.normal(size=7)
    inputs = [getattr(bayesian_regression, name) for name in ("t", "Phi", "alpha", "beta")]
    found = gd.lambdify(inputs, bayesian_regression.log_evidence)(targets, features, 2, 5)
    expected = stats.multivariate_normal(cov=np.eye(7) / 5 + features @ features.T / 2)
    assert found == pytest.approx(expected.logpdf(targets))


@pytest.mark.parametrize("how", [{"cite": True}, {"gain": "K"}])
def test_a_cited_posterior_is_one_line_and_the_one_that_is_derived(how):
    cited, derived = (gd.condition(JOINT, "x", let=MODEL, **each) for each in (how, {}))
    assert len(cited.density.walk()) == len(cited.density.steps) == 1
    gd.assert_identity(cited.mean, derived.mean)
    gd.assert_identity(cited.covariance, derived.covariance)


def test_a_lemma_is_not_cited_where_it_does_not_fit():
    with pytest.raises(gd.Stuck, match="mean is linear in x"):
        gd.condition("normal(x, m, P) normal(y, A tanh(x), R)", "x", cite=True, let=MODEL)
    with pytest.raises(gd.Stuck, match="not one Gaussian in b"):
        gd.marginal(JOINT, "b", "x", cite=True, let=MODEL)
    assert gd.integrate(JOINT, "x", cite=False, let=MODEL).preliminaries


def test_a_matrix_that_its_definitions_make_symmetric_is_not_symmetrised():
    let = "P, Q: spd(n); A: matrix(n, n); x: vector(n); G = P A' inv(A P A' + Q)"
    slope = gd.gradient("x' inv(P - G A P) x", "x", let=let)
    assert str(slope.result) == "2 * inv(P - G @ A @ P) @ x"


def test_a_schur_complement_needs_no_condition():
    assert not rts_smoother.smoothed.density.conditions
    doubtful = gd.integrate("normal(x, m, P - A' R A) normal(y, A x, R)", "x", let=MODEL)
    assert doubtful.conditions


def test_scalars_are_centred_too():
    found = gd.centred("2 x + y", "normal(x, a, 1)", "normal(y, b, 1)", let="x, y, a, b: scalar")
    assert str(found.result) == "2 * a + b + 2 * (x - a) + (y - b)"


def test_a_newton_step_starts_from_its_centre():
    let = "x, m, g: vector(n); H: spd(n)"
    step = gd.stationary("g' (x - m) + (x - m)' H (x - m) / 2", "x", let=let)
    assert str(step.result) == "m - inv(H) @ g"


def test_ridge_s_risk_agrees_with_a_simulation():
    random, script = np.random.default_rng(0), ridge_regression
    X, truth = random.normal(size=(6, 2)), np.array([1.0, -2])
    data = X @ truth + 0.5 * random.normal(size=(100_000, 6))
    errors = np.linalg.solve(X.T @ X + 3 * np.eye(2), X.T @ data.T).T - truth
    risk = gd.lambdify([script.X, script.w_0, script.sigma, script.penalty], script.risk)
    assert risk(X, truth, 0.5, 3) == pytest.approx((errors**2).sum(1).mean(), rel=0.01)
