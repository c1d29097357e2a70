"""Products that need no matrix, and values that the written formula cannot give in float64."""

import inspect

import numpy as np
import pytest
from reference import Reference
from scipy import special

import gaussderiv as gd
from gaussderiv.numeric import inputs_of

LET = (
    "A, B: matrix(n, N); M: matrix(n, n); S: symmetric(n); x: vector(n); v: vector(N); t: scalar; "
    "E = expm(M)"
)
x, t = gd.declare("x: vector(n); t: scalar")


def compiled(text, by=None):
    formula = gd.parse(text, LET)
    return gd.lambdify(inputs_of([formula]), formula if by is None else gd.grad(formula, by))


@pytest.mark.parametrize(
    ("text", "never"),
    [
        ("sum(A, axis=0) + mean(B, axis=0)", "ones"),
        ("ones(n)' A B' + (A ones(N))'", "ones"),
        ("A - 2 x ones(N)'", "ones"),
        ("(ones(n) v') .* A ./ (x ones(N)')", "ones"),
        ("x ones(N)' - ones(n) v'", "ones"),
        ("(x ones(N)')' .* (x ones(N)')' / t", "_matmul"),
        ("x ones(n)' + eye(n)", "_matmul"),
        ("commutation(n, N) vec(A)", "equal"),
        ("commutation(n, N)' kron(M, v v') commutation(n, N)", "equal"),
        ("duplication(n)' kron(M, M) duplication(n)", "equal"),
        ("vech(S)' duplication(n)'", "equal"),
        ("commutation(n, n) + duplication(n) duplication(n)'", "_matmul"),
        ("log(softmax(A, axis=0)) + log(softmax(B, axis=1))", "np.log("),
        ("logdet(E) + det(expm(S))", "expm"),
        ("inv(E) x", "_lu"),
    ],
)
def test_a_cheaper_form_has_the_same_value(text, never):
    formula, function, point = gd.parse(text, LET), compiled(text), Reference(0)
    assert never not in inspect.getsource(function).split('"""')[2]
    values = [point(symbol).squeeze() for symbol in inputs_of([formula])]
    sizes = [6] * (len(inspect.signature(function).parameters) - len(values))
    if not values:
        sizes = [3]
    expected = point(formula).squeeze()
    np.testing.assert_allclose(function(*values, *sizes), expected, atol=1e-12)
    if values:
        found = function(*[np.stack([value] * 2) for value in values], *sizes)
        np.testing.assert_allclose(found, [expected] * 2, atol=1e-12)


def test_the_logarithm_of_a_softmax_along_an_axis():
    assert compiled("log(softmax(A, axis=1))")([[0, 1000]]).tolist() == [[-1000, 0]]
    assert compiled("log(softmax(A, axis=0))")([[0], [1000]]).tolist() == [[-1000], [0]]


def test_the_left_tail_of_the_gaussian():
    u = np.array([-40.0, -3, 0, 5])
    ratio = np.sqrt(2 / np.pi) / special.erfcx(-u / np.sqrt(2))
    for found, expected in [
        (compiled("log(normal_cdf(x))")(u), special.log_ndtr(u)),
        (compiled("log(1 - normal_cdf(t))")(-u), special.log_ndtr(u)),
        (compiled("normal(t, 0, 1) / normal_cdf(t)")(u), ratio),
        (compiled("log(normal_cdf(t))", t)(u), ratio),
        (compiled("sum(log(normal_cdf(x)))", x)(u), ratio),
        (compiled("sum(log(normal_cdf(M x)))", x)(np.eye(4), u), ratio),
        (compiled("sum(log(normal_cdf(x[i])), i, n)", x)(u), ratio),
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_step_of_0_makes_any_product_0():
    assert compiled("sum(sqrt(relu(x)))", x)([-1, 4]).tolist() == [0, 0.25]
    assert compiled("sum(sqrt(relu(M x)))", x)(np.eye(2), [-1, 4]).tolist() == [0, 0.25]
    assert compiled("sqrt(relu(t))", t)([-1, 4]).tolist() == [0, 0.25]
    assert compiled("diag(step(x)) sqrt(x)")([-1, 4]).tolist() == [0, 2]
    assert compiled("step(x)' sqrt(x)")([-1, 4]) == 2
    assert compiled("sum(step(x[i]) sqrt(M[:, i]), i, n)")([-1, 4], [[-1, 9]] * 2).tolist() == [
        3,
        3,
    ]
    assert np.isnan(compiled("step(t) x")(np.nan, [1, np.inf])).all()


def test_the_gradient_of_a_product_at_zeros():
    points = [[2, 0, 3], [0, 0, 3], [2, 5, 3]]
    assert compiled("prod(x)", x)(points).tolist() == [[0, 6, 0], [0, 0, 0], [15, 6, 10]]
    assert compiled("prod(1 - x)", x)([1, 3]).tolist() == [2, 0]
    assert compiled("prod(M x)", x)(np.eye(2), [0, 3]).tolist() == [3, 0]
    assert compiled("prod(x)^2", x)([0, 3]).tolist() == [0, 0]
