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


DATA = "x: vector(D)[N]; mu: vector(D)[K]; w: probabilities(K); S: spd(D); z: label(K)[N]; "
SHARES = "g[i, k] = w[k] normal(x[i], mu[k], S) / sum(w[j] normal(x[i], mu[j], S), j, K)"


@pytest.mark.parametrize(
    ("formula", "let", "book"),
    [
        ("grad(sum(log(1 + exp(X w))), w)", "", "X.T @ sigmoid(X @ w)"),
        ("grad(sum(relu(1 - X w).^2), w)", "", "-2 * X.T @ relu(1 - X @ w)"),
        ("grad(sum(log(cosh(x))), x)", "x: vector(n)", "tanh(x)"),
        ("(m / s + y / t) / (1 / s + 1 / t)", "m, y, s, t: positive", "(m * t + s * y) / (s + t)"),
        ("sqrt(a) sqrt(b) x", "a, b: positive; x: vector(n); c = a b", "sqrt(c) * x"),
        (
            "grad(-sum(t[n] log(y[n]) + (1 - t[n]) log(1 - y[n]), n, N), w)",
            "x: vector(M)[N]; t: scalar[N]; w: vector(M); y[n] = sigmoid(w' x[n])",
            "sum((y[n] - t[n]) * x[n], n, N)",
        ),
        (
            "grad(sum(log(sum(w[k] normal(x[i], mu[k], S), k, K)), i, N), mu[k])",
            DATA + SHARES,
            "inv(S) @ sum(g[i, k] * (x[i] - mu[k]), i, N)",
        ),
    ],
)
def test_functions_fractions_and_names_by_entries(formula, let, book):
    assert str(gd.simplify(formula, let=let).result) == book


def test_the_centres_of_k_means():
    found = gd.stationary("sum(norm(x[i] - mu[z[i]])^2, i, N)", "mu[k]", let=DATA).result
    assert str(found) == "sum(eye(K)[z[i], k] * x[i], i, N) / sum(eye(K)[z[i], k], i, N)"


def test_a_posterior_from_a_product_over_data():
    joint = "normal(mu, 0, 1) prod(normal(x[n], mu, 1), n, N)"
    assert (
        str(gd.condition(joint, "mu", let="mu: scalar; x: scalar[N]").covariance.result)
        == "1 / (1 + N)"
    )


def test_a_smoother_with_no_steering_uses_the_authors_gain():
    x, z, m, m_s, A, P, P_s, Q, _ahead, _gain = gd.declare(
        "x, z, m, m_s: vector(n); A: matrix(n, n); P, P_s, Q: spd(n); "
        "C = A P A' + Q; G = P A' inv(C)"
    )
    notes = gd.Notes("")
    back = notes.show(gd.condition(gd.normal(x, m, P) * gd.normal(z, A @ x, Q), x))
    notes.show(gd.marginal(back.density.result * gd.normal(z, m_s, P_s), x, over=z))
    assert str(notes.items[-1].derivations[1].result) == "P + G @ (P_s - C) @ G.T"


def test_a_posterior_mean_as_a_ratio_of_integrals():
    let = "x, a: vector(n); A: spd(n); B: spd(m); y: vector(m); H: matrix(m, n)"
    joint = "normal(x, a, A) normal(y, H x, B)"
    found = gd.simplify(f"integral(x {joint}, x) / integral({joint}, x)", let=let).result
    gd.assert_identity(found, "a + A H' inv(B + H A H') (y - H a)", let=let)


@pytest.mark.parametrize("formula", ["taylor(logdet(X), X, A, 2)", "taylor(inv(A + t X), t, 0, 2)"])
def test_a_taylor_polynomial_with_matrices_needs_no_kronecker_product(formula):
    assert "kron" not in str(gd.simplify(formula, let="X, A: spd(n); t: scalar").result)


def test_a_diffusion_step_has_no_fraction_in_a_fraction():
    x0, x, y, a, b = gd.declare("x_0, x, y: vector(D); a, b: fraction")
    unit = gd.eye("D")
    prior = gd.normal(x, gd.sqrt(b) * x0, (1 - b) * unit)
    joint = prior * gd.normal(y, gd.sqrt(a) * x, (1 - a) * unit)
    assert str(gd.marginal(joint, y, over=x).covariance.result) == "(1 - a * b) * eye(D)"
    posterior = gd.condition(joint, x).covariance.result
    assert str(posterior) == "(1 - b) * (1 - a) * eye(D) / (1 - b * a)"
