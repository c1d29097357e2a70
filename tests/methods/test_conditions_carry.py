"""What a result needs is stated, handed on, and tested by its code."""

import numpy as np
import pytest

import gaussderiv as gd
from gaussderiv import exp, normal

x, y, t, s = gd.declare("x, y, t: scalar; s: positive")


@pytest.mark.parametrize(
    "joint",
    [
        normal(x, 0, 1) * normal(y, x, 1) * normal(t, y, 1),
        normal(x, 0, 1) * normal(y, x, 1) * exp(y),
        normal(x, y / 2, 1) * normal(y, x, 1),
        normal(x, 0, 1) * normal(y, x, 1 + y**2),
    ],
)
def test_a_cited_marginal_needs_its_variable_in_one_place(joint):
    with pytest.raises(gd.Stuck, match="not one Gaussian in y"):
        gd.marginal(joint, y, over=x, cite=True)


def test_a_product_of_two_gaussians_is_not_centred():
    with pytest.raises(gd.Stuck, match="not linear"):
        gd.centred(x * y, normal(x, t, s), normal(y, 0, 1))


def test_code_refuses_a_divergent_expectation():
    z, Q, S = gd.declare("z: vector(n); Q: symmetric(n); S: spd(n)")
    value = gd.lambdify([Q, S], gd.expectation(exp(z.T @ Q @ z), normal(z, 0, S)))
    assert value(-np.eye(2), np.eye(2)) == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="definite"):
        value(np.eye(2), np.eye(2))


def test_code_refuses_a_negative_variance():
    posterior = gd.condition(normal(x, 0, t) * normal(y, x, 1), x, cite=True)
    with pytest.raises(ValueError, match="t must be positive"):
        gd.lambdify([t], posterior.covariance)(-2.0)


def test_a_derivation_hands_its_conditions_on():
    moment = gd.expectation(exp(t * x**2), normal(x, 0, s))
    assert moment.conditions
    assert gd.simplify(moment).conditions == moment.conditions
    assert gd.expectation(moment, normal(y, 0, 1)).conditions == moment.conditions


def test_a_mean_that_moves_with_the_variable_is_no_density():
    assert gd.integrate(normal(x, t * x, s), x).conditions


@pytest.mark.parametrize("power", [0.8, 1.5, 3.0])
def test_a_power_of_the_distance_has_a_gradient_despite_the_diagonal(power):
    let = "X: matrix(N, D); p: positive; G: matrix(N, N); "
    let += "K[i, j] = exp(-norm(X[i, :] - X[j, :])^p)"
    X, p, G, *_ = gd.declare(let)
    value = gd.lambdify([X, p, G], gd.parse("tr(G' K)", let))
    slope = gd.lambdify([X, p, G], gd.gradient("tr(G' K)", "X", let=let))
    points, step = np.array([[0, 0], [1, 0], [0, 2.0]]), 1e-6 * np.eye(6).reshape(6, 3, 2)
    rest = power, np.arange(9.0).reshape(3, 3)
    slopes = (value(points + step, *rest) - value(points - step, *rest)) / 2e-6
    np.testing.assert_allclose(slope(points, *rest).ravel(), slopes, atol=1e-7)


@pytest.mark.parametrize("formula", ["W' inv(W W' + t I) W", "t inv(A + t I)"])
def test_a_shorter_form_is_defined_wherever_the_formula_is(formula):
    let = "W: matrix(2, 3); A: matrix(2, 2); t: scalar"
    point = [[1.0, 2, 0], [0, 1, 1]], [[2.0, 1], [0, 1]], 0.0
    before, after = (
        gd.lambdify(["W", "A", "t"], each, let=let)(*point)
        for each in (formula, gd.simplify(formula, let=let))
    )
    np.testing.assert_allclose(after, before)


def test_a_special_case_of_another_kind_is_bad_input():
    v, Y, A = gd.declare("v: vector(n); Y: symmetric(n); A: matrix(n, n)")
    with pytest.raises(gd.InputError, match="needs Y to be symmetric, and fails for A"):
        gd.instance(gd.gradient(v.T @ Y @ v, v), {Y: A})


@pytest.mark.parametrize("exponent", [x**2, x**2 / 2])
def test_a_divergent_expectation_says_so(exponent):
    with pytest.raises(gd.Stuck, match="diverges"):
        gd.expectation(exp(exponent), normal(x, 0, 1))


def test_a_schur_complement_says_that_its_pivot_must_be_invertible():
    slope = gd.gradient("logdet(block([[A, B], [C, E]]))", "A", let="A, B, C, E: matrix(n, n)")
    assert [(c.kind, str(c.formula)) for c in slope.conditions] == [("invertible", "E")]
