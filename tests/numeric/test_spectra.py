"""Code for matrix functions, spectra and norms, where eigenvalues repeat or the rank drops."""

import inspect
import math

import numpy as np
import pytest
from reference import Reference
from scipy import linalg

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv.numeric import inputs_of

LET = (
    "S: spd(n); X, B: matrix(n, n); W: matrix(m, n); x: vector(n); a: vector(m); p: positive; "
    "Ss: spd(n)[N]; k: size"
)
S, X, B, W, x, a, p, Ss, k = gd.declare(LET)
RANDOM = np.random.default_rng(0)
TURN = np.linalg.qr(RANDOM.normal(size=(3, 3)))[0]


def compiled(formula):
    function = gd.lambdify(inputs_of([formula]), formula)
    return lambda **values: function(*map(values.get, inspect.signature(function).parameters))


@pytest.mark.parametrize("values", [(1, 1, 1), (2, 2, 5), (2, 2 + 1e-13, 5)])
@pytest.mark.parametrize(
    ("text", "variable"),
    [
        ("tr(B logm(S))", S), ("tr(B sqrtm(S))", S), ("tr(B S**p)", S), ("tr(B S**p)", p),
        ("logsumexp(eigvalsh(S))", S), ("sum(tanh(eigvalsh(S)))", S), ("sum(svdvals(X))", X),
        ("sum(exp(svdvals(X)))", X), ("tr(B logm(X))", X), ("tr(B sqrtm(X))", X),
        ("tr(B powm(X, p))", X), ("tr(B pinv(X))", X),
    ],
)  # fmt: skip
def test_gradients_at_repeated_eigenvalues(text, variable, values):
    formula, matrix = gd.parse(text, LET), TURN * values @ TURN.T
    matrix = np.eye(3) if len({*values}) == 1 else (matrix + matrix.T) / 2
    at = Reference(0, fixed={S: matrix, X: matrix})
    found = compiled(gd.gradient(formula, variable).result)(
        S=matrix, X=matrix, B=at(B), p=at(p).item()
    )
    np.testing.assert_allclose(found, at(ex.Derivative(formula, variable)).squeeze(), atol=1e-6)


@pytest.mark.parametrize(
    "formula",
    [
        *(gd.parse(text, LET) for text in (
            "logm(S) B", "logm(X)", "sqrtm(X)", "S**p", "powm(X, p)", "X**k", "pinv(W) a", "adj(X)",
            "sqrtm(x x')", "pinv(x)",
            "triu(W)", "sylvester(S, S, B)", "sylvester(X, S, B)", "eigvecsh(S)",
            "eigvalsh(S)[1]", "svdvals(W)", "svdleft(W)", "sqrtm(W' W)", "norm(x, p)", "norm(W, 1)",
            "logm_frechet(S, B)", "logm_frechet(X, B)", "powm_frechet(S, B, p)", "hardmax(x)",
            "sum(X**(i - 1) B, i, k)", "sum(logm(Ss[i]) + sylvester(Ss[i], S, B), i, N)",
            "sum(tr(Ss[i]**p) eigvalsh(Ss[i]), i, N)", "sum(1 + svdvals(W))",
        )),
        gd.norm(W, math.inf), gd.norm(W, "nuc"), gd.norm(W, 2),
    ],
    ids=str,
)  # fmt: skip
def test_a_batch_gives_what_its_rows_do(formula):
    def draw(*shape):
        return RANDOM.normal(size=(5, *shape))

    roots = draw(7, 3, 3)
    spd = roots @ roots.mT + np.eye(3)
    batch = {
        "S": spd[:, 0], "Ss": spd[:, 1:], "X": 4 * np.eye(3) + draw(3, 3) / 2, "B": draw(3, 3),
        "W": draw(2, 3), "x": draw(3), "a": draw(2), "p": 1 + draw() ** 2,
    }  # fmt: skip
    function = compiled(formula)
    rows = [function(k=3, **{name: value[r] for name, value in batch.items()}) for r in range(5)]
    np.testing.assert_allclose(function(k=3, **batch), rows, atol=1e-9)


@pytest.mark.parametrize("order", [1, 2, 3, 1.5, "inf", math.inf, "fro", "nuc"])
def test_norms_and_their_gradients_are_numpys(order):
    for letter in [x] * (order not in ("fro", "nuc")) + [W] * (order not in (3, 1.5)):
        at, formula = Reference(3), gd.norm(letter, order)
        given = {letter.name: at(letter).squeeze()}
        wanted = np.linalg.norm(*given.values(), math.inf if order == "inf" else order)
        assert compiled(formula)(**given) == pytest.approx(wanted)
        slope = compiled(gd.gradient(formula, letter).result)(**given)
        np.testing.assert_allclose(slope, at(ex.Derivative(formula, letter)).squeeze(), atol=1e-5)


@pytest.mark.parametrize(("letter", "order"), [(W, 3), (x, 0), (x, "max"), (x.T, 1), (x, x)])
def test_an_order_that_does_not_fit_is_refused(letter, order):
    with pytest.raises(gd.InputError):
        gd.norm(letter, order)


@pytest.mark.parametrize("shape", [(5, 3), (3, 5)])
def test_a_low_rank_and_small_singular_values(shape):
    left, _, right = linalg.svd(RANDOM.normal(size=shape), full_matrices=False)
    matrix = left * [1, 1e-7, 0] @ right
    np.testing.assert_allclose(compiled(gd.pinv(W))(W=matrix), linalg.pinv(matrix), rtol=1e-6)
    slope = compiled(gd.gradient(gd.norm(W, "nuc"), W).result)
    np.testing.assert_allclose(slope(W=matrix), left[:, :2] @ right[:2], atol=1e-6)
    assert not slope(W=np.zeros(shape)).any()


@pytest.mark.parametrize("text", ["logm(S)", "sqrtm(S)", "logm(X)", "sqrtm(X)", "powm(X, p)"])
def test_a_negative_eigenvalue_is_refused(text):
    matrix = np.diag([1.0, -1.0])
    with pytest.raises(ValueError, match=r"definite|real"):
        compiled(gd.parse(text, LET))(S=matrix, X=matrix, p=0.5)
