import pytest
from random_formulas import LET, Formulas

import gaussderiv as gd
from gaussderiv.syntax import Scope, read_declarations, write_declarations

KNOWN = "x, b: vector(n); A, Sigma, E, S, N: matrix(n, n); lambda, t: scalar"


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("x' A x", "x.T @ A @ x"),
        ("x^T*A^-1*x", "x.T @ inv(A) @ x"),
        ("xᵀΣ⁻¹x − 0.25", "x.T @ inv(Sigma) @ x - 1 / 4"),
        ("A^{-T} b", "inv(A).T @ b"),
        ("A(x - b)' ' ", "A @ (x - b).T.T"),
        ("trace(A^2) + ln(t)", "tr(A**2) + log(t)"),
        ("log det(A)", "log(det(A))"),
        ("x .* b ./ x", "hadamard(x, b) / x"),
        ("2x + 1/2 b", "2 * x + b / 2"),
        ("lambda E S N + I", "lambda * E @ S @ N + eye(n)"),
        ("-t^2 + t**-1", "-t**2 + 1 / t"),
        ("1e-3\u00a0t\t", "t / 1000"),
    ],
)
def test_input_as_people_type_it(typed, canonical):
    assert str(gd.parse(typed, KNOWN)) == canonical


@pytest.mark.parametrize(
    ("typed", "declarations"),
    [
        ("x' A x", "x: vector(n); A: matrix(n, n)"),
        ("tr(A B)", "A: matrix(n, m); B: matrix(m, n)"),
        ("norm(x)^2 lambda", "x: vector(n); lambda: scalar"),
        ("log(1 + exp(w' x + b))", "w, x: vector(n); b: scalar"),
        ("x / norm(x)", "x: vector(n)"),
    ],
)
def test_undeclared_symbols_get_general_shapes(typed, declarations):
    assert "; ".join(write_declarations(Scope.of(gd.parse(typed)))) == declarations


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("A @ A * A", "column 7: .* ambiguous"),
        ("x + A", r"column 3: cannot add x \(n×1\) and A \(n×n\)"),
        ("x' @ Ax", "for a product write A x"),
        ("trce(A)", "did you mean trace"),
        ("inv(A", "not closed"),
        ("|A", "a bar is not closed"),
        ("__import__('os')", "unknown function|unexpected"),
        ("tr(A, A)", "cannot take 2"),
        ("", "empty"),
        ("A**10**10**10", "limit"),
        ("1e999999999", "limit"),
        ("(" * 10_000, "limit"),
        ("-" * 5_000 + "x", "limit"),
        ("x/0", "division by zero"),
    ],
)
def test_bad_input_names_its_cause(typed, message):
    with pytest.raises(gd.InputError, match=message):
        gd.parse(typed, KNOWN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x: vektor(n)", "did you mean vector"),
        ("A: matrix(n)", r"matrix\(m, n\)"),
        ("A: matrix(10000000, 10000000)", "limit"),
        ("C = A + B", "A is not declared"),
        ("D: split(a, a)", "different labels"),
        ("x: vector(0)", "positive whole number"),
    ],
)
def test_bad_declarations(text, message):
    with pytest.raises(gd.InputError, match=message):
        gd.declare(text)


def test_declarations_survive_writing_and_reading():
    text = "t: scalar; K(t): spd(n); z: vector(D)[N]; r: positive(D); D: split(1, 2); C = r_1 r_2'"
    scope, again = Scope(), Scope()
    declared = read_declarations(text, scope)
    read_declarations("; ".join(write_declarations(Scope.of(*declared))), again)
    assert again == scope


@pytest.mark.parametrize("seed", range(0, 120, 20))
def test_random_formulas_survive_printing_and_parsing(seed):
    for formula in (Formulas(seed + k).any() for k in range(20)):
        gd.assert_identity(gd.parse(str(formula).replace("sin(", "sin.("), LET), formula)
