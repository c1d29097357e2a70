"""Expectations over a family of independent draws."""

import pytest

import gaussderiv as gd

LET = (
    "x, m: vector(D)[N]; mu: vector(D); S: spd(D); u, w: scalar[N]; t, a: positive[N]; "
    "b, s: positive; c: scalar; z: label(K)[N]; p: probabilities(K); v: vector(K); y: binary[N]; "
    "q: fraction; x_bar = sum(x[i], i, N) / N; u_bar = sum(u[i], i, N) / N"
)
DRAWN = "normal(x[i], mu, S)"


@pytest.mark.parametrize(
    ("formula", "density", "value"),
    [
        ("sum(x[i] x[i]', i, N)", DRAWN, "N (S + mu mu')"),
        ("x_bar x_bar'", DRAWN, "S / N + mu mu'"),
        ("sum((x[i] - x_bar) (x[i] - x_bar)', i, N) / N", DRAWN, "(N - 1) / N S"),
        ("norm(x_bar - mu)^2", DRAWN, "tr(S) / N"),
        ("sum((u[i] - u_bar)^2, i, N)", "normal(u[i], c, s)", "(N - 1) s"),
        ("sum(u[i] u[i + 1], i, N - 1)", "normal(u[i], c, s)", "(N - 1) c^2"),
        ("x[j] x_bar'", DRAWN, "S / N + mu mu'"),
        ("x_bar", "prod(normal(x[i], m[i], S), i, N)", "sum(m[i], i, N) / N"),
        ("sum(w[i] u[i], i, N)^2", "normal(u[k], 0, a[k])", "sum(w[i]^2 a[i], i, N)"),
        ("sum(t[i], i, N)", "gamma(t[i], a[i], b)", "sum(a[i], i, N) / b"),
        ("sum(y[i], i, N)^2", "bernoulli(y[i], q)", "N q (1 - q) + N^2 q^2"),
        ("sum(v[z[i]], i, N)", "categorical(z[i], p)", "N v' p"),
        ("sum(x[i] x[i]', i, N)", "normal(x[i], m[i], S), normal(m[i], 0, I)", "N (S + I)"),
    ],
)
def test_the_value_and_a_wrong_one(formula, density, value):
    start = f"expect({formula}, {density})"
    result = gd.simplify(start, let=LET).result
    assert "expect" not in str(result)
    assert gd.check(result, gd.parse(f"0 ({formula}) + {value}", LET)).holds
    assert gd.check(f"{start} = {value}", let=LET).holds
    assert gd.check(f"{start} = 2 ({value})", let=LET).status == "refuted"


def test_it_is_read_back():
    node = gd.parse(f"expect(x_bar, {DRAWN})", LET)
    assert gd.parse(str(node), LET) is node
    assert gd.to_latex(node).startswith(r"\mathbb{E}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("expect(exp(u_bar), normal(u[i], 0, 1))", "no quadratic in its sums"),
        ("expect(u_bar, normal(u[i], u[1], 1))", "must be independent"),
        ("expect(u_bar, prod(normal(c, u[i], 1), i, N))", "one density for each member"),
    ],
)
def test_what_is_refused(text, message):
    with pytest.raises((gd.Stuck, gd.InputError), match=message):
        gd.simplify(text, let=LET)
