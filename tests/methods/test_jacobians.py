import json

import numpy as np
import pytest
from scipy import linalg

import gaussderiv as gd
from gaussderiv.checker import judge
from gaussderiv.methods import simplify

LET = (
    "A, X, B: matrix(n, n); S: spd(n); x, m, b: vector(n); h(x): vector(n); f(x): scalar; "
    "p: vector(2)"
)


def of(text):
    return gd.parse(text, LET)


@pytest.mark.parametrize(
    ("formula", "book"),
    [
        ("jacobian(A X B, X)", "kron(B.T, A)"),
        ("jacobian(inv(X), X)", "-kron(inv(X).T, inv(X))"),
        ("jacobian(X .* X, X)", "2 * diag(vec(X))"),
        ("jacobian(X', X)", "commutation(n, n)"),
        ("jacobian(x x', x)", "kron(x, eye(n)) + kron(eye(n), x)"),
        ("jacobian(inv(S), S)", "-kron(inv(S), inv(S)) @ duplication(n)"),
        ("hessian(norm(A X - B)^2, X)", "2 * kron(eye(n), A.T @ A)"),
        ("hessian(logdet(S), S)", "-duplication(n).T @ kron(inv(S), inv(S)) @ duplication(n)"),
        ("hessian(f(A x + b), x)", "A.T @ at(grad(grad(f(x), x), x), x, A @ x + b) @ A"),
        ("hessian(p[1]^2 p[2], p)", "block([[2 * p[2], 2 * p[1]], [2 * p[1], 0]])"),
        ("taylor(h(x), x, m, 1)", "h(m) + at(grad(h(x), x), x, m) @ (x - m)"),
        ("taylor(exp(b' x), x, 0)", "1 + b.T @ x + (b.T @ x)**2 / 2"),
    ],
)
def test_they_come_out_as_a_book_has_them(formula, book):
    result = simplify(of(formula)).result
    gd.assert_identity(result, of(book))
    assert result.weight <= of(book).weight + 1


@pytest.mark.parametrize(
    "formula",
    ["diag(X)", "tril(X)", "X[1, :]", "X / tr(X)", "softmax(X, axis=1)", "diag(X b)", "S X"],
)
def test_each_identity_that_is_shown_holds_and_the_result_runs(formula):
    derivation = simplify(gd.jacobian(of(formula), of("X")))
    reasons = [r for chain in derivation.walk() for step in chain.steps for r in step.rules]
    assert all(judge(reason.identity).holds for reason in reasons if reason.identity)
    function = gd.lambdify([of("X"), of("S"), of("b")], derivation)
    assert function(np.eye(3) + 1, np.eye(3), np.ones(3)).shape[-1] == 9


def test_the_command_works_out_what_a_formula_holds(cli):
    formula = "jacobian(A X, X) vec(B) + vec(expect(x x', normal(x, 0, S)))"
    answer = json.loads(cli("simplify", formula, "--let", LET, "--json").out)
    gd.assert_identity(answer["result"], "vec(A B + S)", let=LET)
    assert "def value(" in cli("simplify", formula, "--let", LET, "--code").out
    assert "No shorter form" in cli("simplify", "A + B").out


def test_an_empty_range_is_a_condition_that_the_code_checks():
    u, c = gd.declare("u: vector(T); c: scalar")
    slope = gd.gradient("sum(c, t, 4, T) + c sum(u)", c, let=[u, c])
    assert "T − 3 to be positive" in str(slope)
    assert gd.lambdify([u], slope)(np.zeros(5)) == 2
    assert gd.lambdify([u], gd.parse("sum(u[t], t, 3, T)", [u]))(np.ones(2)) == 0
    for formula in (slope, gd.parse("sum(u[t], t, 4, T)", [u])):
        with pytest.raises(ValueError, match="T - 3 must be positive"):
            gd.lambdify([u], formula)(np.zeros(2))


@pytest.mark.parametrize("name", ["expm", "sqrtm"])
def test_the_jacobian_of_a_matrix_function_runs_at_repeated_eigenvalues(name):
    (X,) = gd.declare("X: matrix(2, 2)")
    jacobian = gd.lambdify([X], simplify(gd.parse(f"jacobian({name}(X), X)", [X])))
    function, point, step = getattr(linalg, name), np.array([[2.0, 1], [0, 2]]), 1e-6
    moves = step * np.eye(4).reshape(4, 2, 2).mT
    columns = [(function(point + e) - function(point - e)).T.ravel() / (2 * step) for e in moves]
    np.testing.assert_allclose(jacobian(point), np.transpose(columns).real, atol=1e-6)
