"""Gaussian expectations, against the forms in tests/cases/moments.txt."""

import re
import time

import pytest
from tables import rows

import gaussderiv as gd
from gaussderiv.api import claims_from
from gaussderiv.checker import judge

LET = (
    "x, y, z, m, h, a, b, c, d: vector(n); A, B, C, F: matrix(n, n); Q: symmetric(n); "
    "S, R: spd(n); w, v: vector(D); W: spd(D); D: split(p, q); t, r: scalar; s: positive"
)
LAWS = {"x": "m, S", "y": "h, R", "z": "0, S", "w": "v, W", "t": "r, s"}


def expected(formula):
    """Under the laws of the variables that it holds."""
    laws = [f"normal({v}, {law})" for v, law in LAWS.items() if re.search(rf"\b{v}(\b|_)", formula)]
    return f"expect({formula}, {', '.join(laws)})"


def derived(formula):
    return gd.expectation(gd.parse(expected(formula), LET))


def status(formula, value):
    return judge(claims_from(f"{expected(formula)} = {value}", None, LET)[0]).status


@pytest.mark.parametrize(("formula", "book"), rows("moments.txt"))
def test_a_moment_is_right_and_about_as_short_as_in_a_book(formula, book):
    found = derived(formula)
    gd.assert_identity(found, book, let=LET)
    assert "expect" not in str(found.result)
    assert found.result.weight <= 1.35 * gd.parse(book, LET).weight + 1


def test_the_exponential_of_a_quadratic_says_where_it_is_finite():
    (condition,) = derived("exp(z' Q z)").conditions
    assert (condition.kind, str(condition.formula)) == ("definite", "inv(S) - 2 * Q")
    assert not derived("exp(-z' R z)").conditions


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("(x' A x)^5", "degree 8 at most"),
        ("(x x')^9", "degree 8 at most"),
        ("(diag(x) + A)^12", "over 256 terms"),
        ("(a' x + b' y)^8", "together too high"),
        ("t^1000", "degree 20 at most"),
        ("exp(t^3)", "not quadratic"),
        ("exp(exp(t))", "not quadratic"),
        ("log(1 + exp(t))", "not a polynomial"),
        ("tanh(exp(x))", "not a polynomial"),
        ("abs(t) exp(t)", "not a polynomial"),
        ("exp(t^2 / s)", "diverges"),
    ],
)
def test_what_is_out_of_reach_is_refused_quickly(formula, message):
    start = time.process_time()
    with pytest.raises(gd.Stuck, match=message):
        derived(formula)
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    ("formula", "value", "verdict"),
    [
        ("(t - r)^30", "6190283353629375 s^15", "holds"),
        ("(a' z)^8", "105 (a' S a)^4", "holds"),
        ("(a' z)^8", "104 (a' S a)^4", "refuted"),
        ("exp(x)", "exp(m)", "refuted"),
        ("exp(a' x) x", "exp(a' m + a' S a / 2) m", "refuted"),
        ("normal(a, x, R)", "normal(a, m, S + R)", "holds"),
        ("exp((t - r)^2 / s)", "1", "unchecked"),
        ("exp(-t^4)", "1", "unchecked"),
        ("exp(abs(t + 50))", "exp(r + 50 + s / 2)", "unchecked"),
        ("abs(t + 50) exp(t)", "(r + s + 50) exp(r + s / 2)", "unchecked"),
        ("1 / (1 + exp(t))", "1 / 2", "unchecked"),
        ("(x' x)^100", "1", "unchecked"),
    ],
)
def test_the_checker_alone(formula, value, verdict):
    assert status(formula, value) == verdict


def test_the_covariance_of_stacked_vectors():
    found = gd.covariance(gd.parse("block([[x], [A x]])", LET), gd.parse("normal(x, m, S)", LET))
    assert str(found.result) == "block([[S, S @ A.T], [A @ S, A @ S @ A.T]])"


def test_an_expectation_within_a_sum():
    total = gd.parse("sum(expect(x[i]^2, normal(x, m, S)), i, n)", LET)
    gd.assert_identity(gd.expectation(total), "tr(S) + m' m", let=LET)
