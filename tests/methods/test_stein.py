"""Gaussian expectations of unknown functions."""

import pytest

import gaussderiv as gd

LET = "x, m: vector(n); S: spd(n); f(x): scalar; h(x): vector(k)"


def E(formula):
    return f"expect({formula}, normal(x, m, S))"


@pytest.mark.parametrize(
    ("formula", "book"),
    [
        (E("f(x) (x - m)"), f"S {E('grad(f(x), x)')}"),
        (E("h(x) (x - m)'"), f"{E('grad(h(x), x)')} S"),
        (E("f(x) (x - m) (x - m)'"), f"{E('f(x)')} S + S {E('hessian(f(x), x)')} S"),
        (f"grad({E('f(x)')}, m)", E("grad(f(x), x)")),
        (f"grad({E('f(x)')}, S)", f"{E('hessian(f(x), x)')} / 2"),
    ],
)
def test_the_results_of_stein_bonnet_and_price(formula, book):
    assert str(gd.simplify(formula, let=LET).result) == str(gd.parse(book, LET))


@pytest.mark.parametrize(
    "claim",
    [
        f"{E('f(x) (x - m)')} = {E('grad(f(x), x)')}",
        f"{E('f(x)')} = f(m) + tr(at(hessian(f(x), x), x, m) S) / 2",
        f"{E('f(x)^2')} = {E('f(x)')}^2",
    ],
)
def test_what_holds_only_for_some_functions_is_refuted(claim):
    assert gd.check(claim, let=LET).status == "refuted"


def test_a_quadrature_rule_is_no_identity():
    rule = "(4 g(0) + g(sqrt(3)) + g(-sqrt(3))) / 6"
    verdict = gd.check(f"expect(g(t), normal(t, 0, 1)) = {rule}", let="t: scalar; g(t): scalar")
    assert verdict.status == "refuted"


def test_what_is_out_of_reach_says_why():
    with pytest.raises(gd.Stuck, match="not linear in the unknown function"):
        gd.simplify(E("f(x)^2"), let=LET)
    with pytest.raises(gd.Stuck, match="no closed form"):
        gd.lambdify(["m", "S"], E("f(x)"), let=LET)
