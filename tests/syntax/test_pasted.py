import inspect
import json

import numpy as np
import pytest
from scipy import linalg, special
from tables import rows

import gaussderiv as gd

LET = (
    "X: matrix(m, n); A: matrix(n, n); S: symmetric(n); x: vector(n); b: vector(m); s, t: scalar; "
    "h(x): vector(m); f(b): scalar; g(t, s): scalar"
)


@pytest.mark.parametrize(("let", "text", "variable", "meant", "duty"), rows("typed.txt"))
def test_text_is_read_as_meant_or_refused(cli, let, text, variable, meant, duty):
    let = "" if let == "-" else let
    if duty == "must refuse":
        with pytest.raises(gd.InputError) as refusal:
            gd.parse(text, let)
        assert meant in str(refusal.value)
        return
    found = json.loads(cli("diff", text, "--wrt", variable, "--let", let, "--json").out)
    assert gd.check(found["result"], meant, let=[let, found["assumed"]]).holds


@pytest.mark.parametrize(
    "text",
    [
        "entries(X[i, j]^2, i, m, j, n)", "entries(x[i]^2, i, n)", "X[i, :]", "(X A)[:, j]",
        "f(h(A x))", "g(s, t)", "h(x)' b", "X' at(grad(f, b), b, X x)", "jacobian(X A, X)",
        "jacobian(X S, S)", "commutation(m, n) vec(X)", "duplication(n) vech(S)", "prod(x)",
        "maximum(x, 0)", "norm(x, 1)", "pinv(X)", "expm(t A)",
    ],
)  # fmt: skip
def test_our_own_latex_is_read_back(text):
    formula = gd.parse(text, LET)
    assert gd.check(gd.parse(f"${gd.to_latex(formula)}$", LET), formula).holds


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (r"(AB)^\top = B^\top A^\top.", "holds"),
        (r"$(AB)^{-1} = A^{-1} B^{-1}$", "refuted"),
        (r"\nabla_x x^T A x = 2Ax", "refuted"),
        (r"\frac{\partial}{\partial X} \log|X| = X^{-T}", "holds"),
        (r"\|Ax\|^2 &= (Ax)^T Ax \\ &= x^T A^T A x", "holds"),
        (r"\det e^A = e^{\operatorname{tr} A}", "holds"),
        ("e^(A + B) = e^A e^B", "refuted"),
        ("||x + y||^2 = ||x||^2 + 2<x, y> + ||y||^2", "holds"),
        ("np.sum(A * B, axis=0).sum() == np.trace(A.T @ B)", "holds"),
    ],
)
def test_a_claim_is_checked_in_any_spelling(claim, status):
    assert gd.check(claim).status == status


@pytest.mark.parametrize(
    "claim",
    [
        r"$Ax = xA$", r"x^T y \le 1", r"a = b, \quad c = d", r"\frac{\partial y}{\partial x} = a",
        r"A = A^T \quad \text{if A is symmetric}", r"d(\alpha X) = \alpha dX",
    ],
)  # fmt: skip
def test_latex_that_is_no_plain_claim_is_refused(claim):
    with pytest.raises(gd.InputError):
        gd.check(claim)


def test_methods_take_text_and_derivations():
    slope = gd.gradient(r"\|Ax - b\|^2", "x")
    assert str(slope.result) == "2 * A.T @ (A @ x - b)"
    assert gd.solve(slope, "x").result is gd.stationary("||Ax - b||^2", "x").result
    assert gd.check(gd.simplify(slope), gd.derive(slope)).holds
    mean = gd.expectation("x' x", "normal(x, mu, S)", let="x, mu: vector(n); S: spd(n)")
    assert gd.check(mean, "tr(S) + mu' mu").holds
    assert gd.lambdify(["A", "x"], "A x")([[1.0, 2.0]], [3.0, 4.0]).tolist() == [11.0]
    assert "let" in inspect.signature(gd.gradient).parameters
    assert gd.gradient.__doc__


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("np.tanh(X @ A + x)", lambda X, A, x, b: np.tanh(X @ A + x)),
        ("np.exp(A * x)", lambda X, A, x, b: np.exp(A * x)),
        ("np.exp(A / x[:, None])", lambda X, A, x, b: np.exp(A / x[:, None])),
        ("np.exp(x[None, :] / A) + 1", lambda X, A, x, b: np.exp(x[None, :] / A) + 1),
        ("np.exp(b[:, None] - x)", lambda X, A, x, b: np.exp(b[:, None] - x)),
        ("np.exp(x[:, None] * x)", lambda X, A, x, b: np.exp(x[:, None] * x)),
        ("A - A.mean(axis=1)", lambda X, A, x, b: A - A.mean(axis=1)),
        ("A - A.mean(1, keepdims=True)", lambda X, A, x, b: A - A.mean(1, keepdims=True)),
        ("A / A.sum(axis=0, keepdims=True)", lambda X, A, x, b: A / A.sum(0, keepdims=True)),
        (
            "A / np.sqrt(np.linalg.norm(A, axis=-1, keepdims=True) + 1)",
            lambda X, A, x, b: A / np.sqrt(np.linalg.norm(A, axis=-1, keepdims=True) + 1),
        ),
        ("A - A.max(axis=0) + np.min(x)", lambda X, A, x, b: A - A.max(axis=0) + np.min(x)),
        ("X - X.min(axis=1, keepdims=True)", lambda X, A, x, b: X - X.min(1, keepdims=True)),
        ("np.cumsum(np.clip(x, 1.2, 1.6))", lambda X, A, x, b: np.cumsum(np.clip(x, 1.2, 1.6))),
        ("np.expm1(X) + np.log2(X)", lambda X, A, x, b: np.expm1(X) + np.log2(X)),
        ("special.log_softmax(X, axis=1)", lambda X, A, x, b: special.log_softmax(X, axis=1)),
        ("linalg.toeplitz(x, A @ x)", lambda X, A, x, b: linalg.toeplitz(x, A @ x)),
        ("np.linalg.matrix_rank(X.T @ X)", lambda X, A, x, b: 2),
        ("np.einsum('ij,jk->ki', X, A)", lambda X, A, x, b: np.einsum("ij,jk->ki", X, A)),
        ("np.einsum('ba,ac', X, A)", lambda X, A, x, b: np.einsum("ba,ac", X, A)),
        ("np.einsum('i,ij,jj->j', b, X, A)", lambda X, A, x, b: b @ X * np.diag(A)),
    ],
)
def test_pasted_code_agrees_with_numpy(text, expected):
    random = np.random.default_rng(0)
    values = [1 + random.random(shape) for shape in [(2, 3), (3, 3), 3, 2]]
    function = gd.lambdify(["X", "A", "x", "b"], text, let=LET)
    np.testing.assert_allclose(function(*values), expected(*values))


@pytest.mark.parametrize(
    "text",
    [
        "A / np.maximum(np.linalg.norm(A, axis=1, keepdims=True), 0.1)",
        "A / np.clip(A.sum(axis=1, keepdims=True), 0.1, 100)",
        "A - np.square(x[:, None])",
        "A - np.dot(A, x[:, None])",
        "A - np.linalg.solve(A, x[:, None])",
        "A - np.transpose(x[None, :])",
        "A - np.sum(A, keepdims=True) * x",
        "A - np.linalg.norm(x, keepdims=True) * x",
        "A - np.amax(A, 0)",
        "np.mean(x[:, None], axis=-1)",
        "np.sum(x.T @ A, axis=0) * len(x.T)",
        "x[:, None] / x",
        "A - np.outer(x, np.sum(x, keepdims=True))",
        "linalg.toeplitz(x, 1e20 * x)",
    ],
)
def test_axes_are_counted_through_every_call(text):
    random = np.random.default_rng(0)
    values = {"A": 1 + random.random((3, 3)), "x": 1 + random.random(3)}
    function = gd.lambdify(["A", "x"], text, let=LET)
    np.testing.assert_allclose(function(**values), eval(text, {"np": np, "linalg": linalg}, values))


@pytest.mark.parametrize(
    "text",
    [
        "np.maximum(x[:, None], x)",
        "np.inner(x[:, None], x[:, None])",
        "np.diag(x[:, None])",
        "np.kron(x, A)",
        "np.tril(x)",
        "np.exp(x + x.T)",
    ],
)
def test_what_numpy_shapes_otherwise_is_refused(text):
    with pytest.raises(gd.InputError):
        gd.parse(text, LET)


@pytest.mark.parametrize("function", ["cholesky", "eigvalsh"])
def test_numpy_functions_of_one_triangle_need_a_symmetric_matrix(function):
    let = "A: matrix(n, n); S: symmetric(n); s: scalar"
    for matrix in ("A", "A @ S", "S + A", "A + A.T + A", "A - A.T", "np.exp(A)"):
        with pytest.raises(gd.InputError, match="only the lower triangle"):
            gd.parse(f"np.linalg.{function}({matrix})", let)
    for matrix in ("S", "(A + A.T) / 2", "A @ S @ A.T + s * np.eye(n)", "A @ A + A.T @ A.T"):
        assert gd.parse(f"np.linalg.{function}({matrix})", let).rows.name == "n"


@pytest.mark.parametrize(
    ("pasted", "meant", "let"),
    [
        (r"\log\sum_{i=1}^n \exp(x_i)", "log(sum(exp(x[i]), i, n))", "x: vector(n)"),
        (r"\sum_{i,j} A_{ij}^2", "sum(sum(A[i, j]^2, j, m), i, n)", "A: matrix(n, m)"),
        (
            r"\sum_{i=1}^N (y_i - w^T x_i)^2",
            "sum((y[i] - w' x[i])^2, i, N)",
            "y: vector(N); w: vector(D); x: vector(D)[N]",
        ),
        (
            r"\sum_{i=1}^N \|y_i - W x_i\|^2",
            "sum(norm(y[i] - W x[i])^2, i, N)",
            "y: vector(D)[N]; W: matrix(D, K); x: vector(K)[N]",
        ),
        (r"\frac{W x}{\sqrt{d}}", "W x / sqrt(d)", "d: scalar; W: matrix(n, m); x: vector(m)"),
        ("vec(X)' A vec(X)", "vec(X)' A vec(X)", "X: matrix(m, n); A: matrix(m n, m n)"),
        ("np.array([r * np.cos(t), r])", "block([[r cos(t)], [r]])", "r, t: scalar"),
    ],
)
def test_undeclared_symbols_get_the_shapes_that_a_reader_gives(pasted, meant, let):
    assert gd.parse(pasted) is gd.parse(meant, let)


def test_a_constraint_may_be_an_equation():
    found = gd.stationary("x' x", "x", subject_to="sum(x) = 1", let="x: vector(n)")
    assert str(found.result) == "ones(n) / n"


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (r"\sum_{i=1}^n i = \frac{n(n+1)}{2}", "holds"),
        (r"\sum_{t=1}^n r^t = r\frac{1-r^n}{1-r}", "holds"),
        (r"\sum_{k=1}^n k x_k = k \sum_{k=1}^n x_k", "refuted"),
        (r"\sum_{i=1}^n x_i + \frac{y_i}{2} = \sum_{i=1}^n (x_i + \frac{y_i}{2})", "holds"),
        (r"\sum_i (Y_i - X_i)^2 = \sum_i Y_i^2 - 2 \sum_i X_i Y_i + \sum_i X_i^2", "holds"),
        (r"\frac{1}{n}\sum_i (x_i - \mu) = \frac{1}{n}\sum_i x_i - \mu", "holds"),
        (r"\sum_{i,j} A_{ij} x_i x_j = x^T A x", "holds"),
    ],
)
def test_the_reach_and_the_index_of_a_pasted_sum(claim, status):
    assert gd.check(claim).status == status


def test_an_index_that_escapes_its_sum_is_refused():
    with pytest.raises(gd.InputError, match="outside its sum"):
        gd.parse(r"\sum_i a_i + b_i + \sum_j a_j")


@pytest.mark.parametrize(
    ("pasted", "meant", "let"),
    [
        (
            r"\sum_{i=1}^{n-1} (x_{i+1} - x_i)^2",
            "sum((x[i + 1] - x[i])^2, i, n - 1)",
            "x: vector(n)",
        ),
        (r"\sum_{t=2}^T x_t x_{t-1}", "sum(x[t] x[t - 1], t, 2, T)", "x: vector(T)"),
        (r"\sum_i (a_i - a_i^*)^2", "sum((a[i] - a_star[i])^2, i, n)", "a, a_star: vector(n)"),
        (r"\sum_i F_i a_i^2", "sum(F[i] a[i]^2, i, n)", "F, a: vector(n)"),
        (r"\sum_i \sum_j W_{i,j}", "sum(sum(W[i, j], j, m), i, n)", "W: matrix(n, m)"),
        (r"\sum_i w \cdot x_i", "sum(w' x[i], i, n)", "w: vector(D); x: vector(D)[n]"),
        (
            r"\sum_{i=1}^m (w^T x^{(i)} - y^{(i)})^2",
            "sum((w' x[i] - y[i])^2, i, m)",
            "w: vector(D); x: vector(D)[m]; y: scalar[m]",
        ),
    ],
)
def test_shifted_and_marked_indices(pasted, meant, let):
    assert gd.parse(pasted) is gd.parse(meant, let)


@pytest.mark.parametrize(
    "pasted",
    [
        r"\sum_{t=1}^T (x_t - x_{t-1})^2",
        r"\sum_{t=1}^T (x_{t+1} - x_t) - x_{T+1}",
        r"\sum_{n=1}^N (y[n] - a x[n])^2",
        r"\sum_i (y_i - y_i^{\text{true}})^2",
        r"\sum_i (x_i - \bar{x})^2",
    ],
)
def test_what_would_lose_its_index_is_refused(pasted):
    with pytest.raises(gd.InputError):
        gd.parse(pasted)


def test_small_letters_are_the_entries_of_their_capital():
    assert gd.check(r"(AB)_{ij} = \sum_k a_{ik} b_{kj}").holds
    assert not gd.check(r"(AB)_{ij} = \sum_k a_{ik} b_{jk}").holds


def test_an_antiderivative_is_refused():
    with pytest.raises(gd.InputError, match="antiderivative"):
        gd.check(r"\int x e^{-x^2} dx = -\frac12 e^{-x^2}")


@pytest.mark.parametrize(
    ("text", "result"),
    [
        (r"\frac{d}{dx} (x^2)/(x+1)", "x (x + 2) / (x + 1)^2"),
        (r"\frac{\partial}{\partial y^T} (y^T A y)", "y' (A + A')"),
    ],
)
def test_a_pasted_derivative_is_worked_out(text, result):
    let = "x: scalar; y: vector(n); A: matrix(n, n)"
    gd.assert_identity(gd.simplify(text, let=let).result, gd.parse(result, let))


@pytest.mark.parametrize("text", ["3 * 2^t", "t * 2^t", "10^(2 t) / 3", "2 * 3^t / (5 * 7^t)"])
def test_numbers_do_not_run_together_in_print(text):
    formula = gd.parse(text, "t: scalar")
    printed = gd.to_latex(formula)
    assert r"\cdot" in printed
    gd.assert_identity(formula, gd.parse(f"${printed}$", "t: scalar"))
