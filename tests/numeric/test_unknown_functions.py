"""An unknown function's value and derivatives are arguments."""

import inspect

import numpy as np
import pytest

import gaussderiv as gd
from gaussderiv.methods import worked_out
from gaussderiv.numeric import inputs_of

LET = (
    "x: vector(n); u, b, y: vector(m); A: matrix(m, n); R: spd(m); s, t: scalar; z: vector(m)[N]; "
    "h(x): vector(m); f(u): scalar; g(s, t): scalar"
)


def compiled(text):
    formula = worked_out(gd.parse(text, LET))
    return gd.lambdify(inputs_of([formula]), formula)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (
            "grad((y - h(x))' inv(R) (y - h(x)), x)",
            ["h: (..., m), h(x)", "dh_dx: (..., m, n), the Jacobian of h(x) by x"],
        ),
        (
            "grad(f(A x + b) - f(A x - b), x)",
            [
                "df_du_at_A_x_plus_b: (..., m), the gradient of f(u) by u at u = A @ x + b",
                "df_du_at_A_x_minus_b: (..., m), the gradient of f(u) by u at u = A @ x - b",
            ],
        ),
        ("grad(grad(f(u)^2, u), u)", ["d2f_du2: (..., m, m), the Hessian of f(u) by u"]),
        (
            "grad(grad(g, s), t)",
            ["d2g_ds_dt: (...), the derivative of the derivative of g(s, t) by s by t"],
        ),
        (
            "jacobian(grad(h(x), x), x)",
            ["d2h_dx2: (..., m*n, n), the Jacobian of vec of the Jacobian of h(x) by x by x"],
        ),
    ],
)
def test_the_docstring_says_what_each_argument_is(text, lines):
    documented = inspect.getdoc(compiled(text)).replace(" * ", "*")
    assert all(f"    {line}\n" in documented for line in lines), documented


def test_the_values_take_a_batch():
    slope, rng = compiled("grad(norm(y - h(x))^2, x)"), np.random.default_rng(0)
    y, h, jacobian = rng.normal(size=3), rng.normal(size=(5, 3)), rng.normal(size=(5, 3, 2))
    expected = 2 * np.einsum("bij,bi->bj", jacobian, h - y)
    np.testing.assert_allclose(slope(y=y, h=h, dh_dx=jacobian), expected)


def test_one_value_cannot_stand_for_each_member():
    with pytest.raises(gd.InputError, match="cannot vary with i"):
        compiled("sum(f(z[i]), i, N)")
