"""Each method on problems outside the catalogue, and on one that it cannot do."""

import pytest

import gaussderiv as gd
from gaussderiv import eye, inv, normal
from gaussderiv.derivations import conditional_gaussian as article
from gaussderiv.derivations import kalman_update as kalman

LET = (
    "z, m: vector(k); x, mu, y: vector(D); W: matrix(D, k); s, alpha: positive; P, Q: spd(k); "
    "F: matrix(k, k); Sigma, R: spd(D); A, B: symmetric(D); t: scalar; d: scalar[N]"
)
z, m, x, mu, y, W, s, alpha, P, Q, F, Sigma, R, A, B, t, d = gd.declare(LET)
PPCA = normal(z, 0, eye("k")) * normal(x, W @ z + mu, s * eye("D"))


def is_shown(derivation, expected):
    """The result is right, and about as short as the expected form."""
    gd.assert_identity(derivation, expected, let=LET)
    return derivation.result.weight <= 1.5 * gd.parse(expected, LET).weight + 2


def test_the_second_article():
    assert str(article.found.mean.result) == "mu_a - inv(Lambda_aa) @ Lambda_ab @ (x_b - mu_b)"
    assert str(article.mean.result) == "mu_a + Sigma_ab @ inv(Sigma_bb) @ (x_b - mu_b)"
    assert str(article.cov.result) == "Sigma_aa - Sigma_ab @ inv(Sigma_bb) @ Sigma_ba"
    results = [str(chain.result) for chain in article.notes.derivations]
    assert {"3 / 20 + 7 * x_b / 10", "51 / 100"} <= set(results)


def test_the_other_block_and_the_other_pivot():
    x_2, corner, precision = gd.declare(
        "x, mu: vector(D); Sigma: spd(D); D: split(1, 2); Lambda = inv(Sigma); x_2, "
        "Sigma_11, Lambda_22"
    )[-3:]
    found = gd.condition(normal(x, mu, Sigma), x_2)
    inverse = gd.block_inverse(Sigma, pivot=corner)
    result = (
        found.covariance.using(gd.read_block(inverse, precision)).simplify().apply("definition")
    )
    assert str(result.result) == "Sigma_22 - Sigma_21 @ inv(Sigma_11) @ Sigma_12"


def test_the_posterior_and_evidence_of_probabilistic_pca():
    posterior = gd.condition(PPCA, z)
    assert is_shown(posterior.covariance, "inv(I + W' W / s)")
    assert is_shown(posterior.mean, "inv(s I + W' W) W' (x - mu)")
    evidence = gd.marginal(PPCA, x, over=z)
    assert is_shown(evidence.covariance, "W W' + s I")
    assert evidence.density.claim.relation.kind == "equal"


def test_the_exact_integral_and_the_exact_square():
    exponent = -z.T @ P @ z / 2 + m.T @ z
    assert is_shown(
        gd.integrate(gd.exp(exponent), z), "(2 pi)^(k / 2) exp(m' inv(P) m / 2) / sqrt(det(P))"
    )
    assert gd.complete_square(exponent, z, exact=True).claim.relation.kind == "equal"
    assert gd.complete_square(exponent, z).claim.relation.kind == "constant"


def test_moments_of_linear_and_quadratic_forms():
    law = normal(x, mu, Sigma)
    assert is_shown(gd.expectation(x.T @ A @ x, law), "mu' A mu + tr(A Sigma)")
    assert is_shown(gd.expectation(x @ x.T, law), "mu mu' + Sigma")
    assert is_shown(gd.covariance(W.T @ x + z, x, law, normal(z, m, P)), "W' Sigma")
    both = "2 tr(A Sigma B Sigma) + 4 mu' A Sigma B mu"
    assert is_shown(gd.covariance(x.T @ A @ x, x.T @ B @ x, law), both)
    assert is_shown(gd.expectation(x @ x.T, normal(z, 0, P), normal(x, W @ z, R)), "R + W P W'")


def test_stationary_points():
    ridge = gd.norm(y - W @ z) ** 2 + alpha * gd.norm(z) ** 2
    assert is_shown(gd.stationary(ridge, z), "inv(W' W + alpha I) W' y")
    (G,) = gd.declare("G: matrix(k, k)")
    error = (eye("k") - G @ F) @ P @ (eye("k") - G @ F).T + G @ Q @ G.T
    assert is_shown(gd.stationary(gd.tr(error), G), "P F' inv(F P F' + Q)")
    likelihood = gd.sum(gd.log(normal(d["i"], t, s**2)), "i", "N")
    assert is_shown(gd.stationary(likelihood, s), "sqrt(sum((d[i] - t)^2, i, N) / N)")
    assert is_shown(
        gd.stationary(x.T @ Sigma @ x, x, subject_to=y.T @ x - 1),
        "inv(Sigma) y / (y' inv(Sigma) y)",
    )


def test_a_condition_travels_with_its_result():
    assert dict(kalman.short.given) == {kalman.K: kalman.gain.result}
    assert gd.derive(gd.tr(kalman.joseph.result)).using(kalman.short).given == kalman.short.given
    assert not gd.check(kalman.joseph, kalman.short).holds


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gd.complete_square((x.T @ x) ** 2, x), "not quadratic in x"),
        (lambda: gd.complete_square(y.T @ x, x), "no term of degree 2"),
        (lambda: gd.condition(gd.exp(x.T @ A @ x), x), "diverges unless"),
        (
            lambda: gd.marginal(normal(x, 0, gd.exp(t) * Sigma) * normal(t, 0, 1), x, over=t),
            "not quadratic in t",
        ),
        (lambda: gd.expectation(gd.tanh(y.T @ x), normal(x, mu, Sigma)), "not a polynomial"),
        (lambda: gd.stationary(gd.logsumexp(W @ z), z), "not linear in z"),
        (lambda: gd.solve(P @ F + F @ Q - eye("k"), F), "Sylvester"),
        (lambda: gd.gradient(gd.logsumexp(x), x, "expand"), "polynomial of degree 2"),
        (lambda: gd.derive(inv(P)).using(gd.simplify(W + W)), "does not occur"),
    ],
)
def test_a_method_says_what_stopped_it(attempt, message):
    with pytest.raises(gd.Stuck, match=message):
        attempt()


def test_a_pivot_must_be_on_the_diagonal():
    with pytest.raises(gd.InputError, match="diagonal block"):
        gd.block_inverse(gd.block([[Sigma, W], [W.T, P]]), pivot=W)


def test_a_moment_under_a_product_of_two_densities_of_the_variable():
    x, a, b, A, B = gd.declare("x, a, b: vector(n); A, B: spd(n)")
    moment = gd.integrate(x * gd.normal(x, a, A) * gd.normal(x, b, B), x).result
    gd.assert_identity(moment, gd.normal(a, b, A + B) * (a + A @ gd.inv(A + B) @ (b - a)))


def test_a_marginal_with_a_tilt():
    z, w, a, c, s, r = gd.declare("z, w, a, c: scalar; s, r: positive")
    found = gd.marginal(gd.normal(z, a, s) * gd.normal(w, z, r) * gd.exp(c * z), w, over=z)
    gd.assert_identity(found.mean.result, a + c * s)
