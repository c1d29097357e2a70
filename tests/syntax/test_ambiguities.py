import pytest
import sympy

import gaussderiv as gd


@pytest.mark.parametrize(
    ("let", "text", "spellings"),
    [
        ("", "sum(x * y)", [".*", "scalar"]),
        ("", "sum(p log(p))", [".*", "scalar"]),
        ("", "sum(x^2)", [".^", "scalar"]),
        ("", "sum(y * log(softmax(z)))", [".*", "y: scalar"]),
        ("", "sum(log(1+exp(-t * (X @ w))))", [".*", "t: scalar"]),
        ("", "norm(w * (y - X b))", [".*", "w: scalar"]),
        ("", "sum((X - W @ H)**2)", [".^", "matrix power"]),
        ("", "sum_i (y_i - w^T x_i)^2", ["sum(term, i, N)"]),
        ("", "sum(sqrt(sum(X.^2)))", ["all entries", "axis=0"]),
        ("", "mean(sum((X - Y).^2))", ["all entries", "axis=0"]),
        ("", "norm(max(X))", ["all entries", "axis=0"]),
        ("", "sum(sum(X.^2, 2))", ["axis=0", "axis=1"]),
        ("", "norm(y - X w)^2 / 2 n", ["a / (b * n)", "(a / b) * n"]),
        ("", "norm([A; B] x)", ["block("]),
        ("", "x^H x", ["^T", "power"]),
        ("", "tr(AX @ B)", ["A X", "declare"]),
        ("", "w1x1 + w2", ["w1 x1", "declare"]),
        ("", "x + logx", ["log(x)", "declare"]),
        ("", "x' F(x)", ["F * (…)"]),
        ("", "tr(D^(-1/2) A D^(-1/2))", ["D: scalar"]),
        ("", "tr(2^X)", ["X: scalar"]),
        ("", "norm(x)_1", ["subscript"]),
        ("", "x' x + x_1", ["x[1]"]),
        ("", "xT A x", ["x'"]),
        ("", "norm(a × x)", ["cross product"]),
        ("", "E(x' A x)", ["expect"]),
        ("", "x'*A*x / x'*x", ["bracket"]),
        ("x, s: scalar", "x^2/2s^2", ["a / (b * s**2)", "(a / b) * s**2"]),
        ("x, s: scalar", "x^2 / 2 s", ["a / (b * s)", "(a / b) * s"]),
        ("x: positive", "x^1/2", ["^(1/2)", "space"]),
        ("g: positive; T: size", "g^T", ["g**T", "g'"]),
        ("A, B: spd(n)", "log det(A) det(B)", ["log(a * b)", "log(a) * b"]),
        ("X: spd(n)", "tr(X log(X))", ["matrix function", "log.(X)"]),
        ("", "exp(t A) x", ["matrix function", "exp.(t * A)"]),
    ],
)
def test_a_formula_that_may_mean_something_else_is_refused(let, text, spellings):
    with pytest.raises(gd.InputError) as refusal:
        gd.parse(text, let)
    assert all(spelling in str(refusal.value) for spelling in spellings)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("1/2 x' x + lam norm(x)", "x.T @ x / 2 + lam * norm(x)"),
        ("a*x + b*y - A z", "a * x + b * y - A @ z"),
        ("sum(exp(beta X w))", "sum(exp(beta * X @ w))"),
        ("D/2 log(2 pi) + norm(x)", "D * log(2 * pi) / 2 + norm(x)"),
        ("log det(S)^2", "log(det(S)**2)"),
        ("tr(Y' log(W X))", "tr(Y.T @ log(W @ X))"),
        ("sum(Y .* log(P))", "sum(hadamard(Y, log(P)))"),
        ("x' A x / x' x", "x.T @ A @ x / (x.T @ x)"),
        ("1' A 1", "ones(n).T @ A @ ones(m)"),
        ("sigmoid(w · x + b)", "sigmoid(w.T @ x + b)"),
        ("softmax(z / T)", "softmax(z / T)"),
        ("tr(exp.(X))", "tr(exp(X))"),
    ],
)
def test_the_usual_spellings_are_read(text, read):
    assert str(gd.parse(text)) == read


def test_shapes_are_not_chosen_to_make_a_claim_hold():
    for claim in ("x' D x = D x' x", "A x = x A", "grad(a' x, x) = a'", "u v' = v' u"):
        with pytest.raises(gd.InputError):
            gd.check(claim)
    assert gd.check("tr(kron(A, B)) = tr(A) tr(B)").holds


@pytest.mark.parametrize(
    "text",
    [
        "log(1 + exp(-y w' x))",
        "1 - y * (w' x + b)",
        "-y log(sigmoid(w' x)) - (1 - y) log(1 - sigmoid(w' x))",
        "-y*log(p) - (1-y)*log(1-p)",
        "1/2 m v' v",
        "N/2 * logdet(S)",
        "L/2 * norm(x - y)^2",
        "0.5 norm(w)^2 + C * norm(X w - y)^2",
    ],
)
def test_a_coefficient_or_a_label_is_a_scalar(text):
    assert gd.parse(text).is_scalar


def test_a_divisor_may_be_a_vector():
    assert (
        str(gd.gradient(gd.parse("p' log(p / q)"), gd.declare("q: vector(n)")[0]).result)
        == "-p / q"
    )


@pytest.mark.parametrize(
    "claim", ["det(c A) = c^n det(A)", "tr(A + I) = tr(A) + n", "softmax(x + c) = softmax(x)"]
)
def test_textbook_identities_need_no_declarations(claim):
    assert gd.check(claim).holds


def test_sympy_means_the_matrix_function():
    t, A = sympy.Symbol("t"), sympy.MatrixSymbol("A", 3, 3)
    assert str(gd.gradient(sympy.exp(t * A), t).result) == "A @ expm(t * A)"
    with pytest.raises(gd.InputError, match="sin of a matrix"):
        gd.from_sympy(sympy.sin(A))
    assert gd.from_sympy(A.applyfunc(sympy.exp)) is gd.exp(gd.from_sympy(A))


def test_a_reader_can_tell_that_a_function_acts_entry_by_entry(cli):
    latex = cli("diff", "tr(X log.(X)) + tr(sqrt.(X))", "--wrt", "X", "--latex").out
    assert r"\ln^{\circ}(\mathbf{X})" in latex
    assert r"\mathbf{X}^{\circ 1/2}" in latex
    assert "entry by entry" in latex
    assert r"\circ" not in gd.to_latex(gd.parse("sum(log(x))"))
