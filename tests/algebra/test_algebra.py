import pytest
from random_formulas import Formulas

import gaussderiv as gd
from gaussderiv import algebra as al
from gaussderiv import expressions as ex

LET = (
    "x, mu: vector(n); A, B: matrix(n, n); X: matrix(m, n); S, P: spd(n); Q: orthogonal(n); "
    "L: lower(n); t: scalar; c: positive; C = A + c * eye(n)"
)


@pytest.mark.parametrize(
    ("formula", "simplest"),
    [
        ("inv(S) @ x - inv(S) @ mu", "inv(S) @ (x - mu)"),
        ("A @ S + B @ S.T", "(A + B) @ S"),
        ("inv(A + B) @ A + inv(A + B) @ B", "eye(n)"),
        ("inv(X.T @ X) @ X.T @ X @ x", "x"),
        ("Q.T @ Q @ A + A", "2 * A"),
        ("tr(A @ B) - tr(B.T @ A.T)", "0"),
        ("tr(inv(A) @ B @ A)", "tr(B)"),
        ("(A + c * eye(n)) @ inv(C) @ x", "x"),
        ("x.T @ S @ mu - mu.T @ S @ x", "0"),
        ("tril(L @ L)", "L**2"),
        ("sqrt(t**2)", "sqrt(t**2)"),
        ("sqrt(c**2)", "c"),
        ("(S @ P).T - S @ P", "P @ S - S @ P"),
    ],
)
def test_simplifying(formula, simplest):
    assert str(gd.simplify(gd.parse(formula, LET)).result) == simplest


@pytest.mark.parametrize(
    ("fact", "formula", "expected"),
    [
        (ex.is_definite, "X.T @ X + S", True),
        (ex.is_definite, "L @ S @ L.T", True),
        (ex.is_definite, "X.T @ X", False),
        (ex.is_definite, "S @ P", False),
        (ex.is_definite, "S - P", False),
        (ex.is_invertible, "Q + L", False),
        (ex.is_positive, "det(S) * c + t**2", True),
        (ex.is_positive, "x.T @ S @ x", False),
        (al.STRUCTURED.is_symmetric, "S @ P @ S + A + A.T", True),
        (al.STRUCTURED.is_symmetric, "S @ P", False),
        (al.PLAIN.is_symmetric, "S", False),
    ],
)
def test_facts_are_conservative(fact, formula, expected):
    assert fact(gd.parse(formula, LET)) is expected


@pytest.mark.parametrize("seed", range(0, 120, 20))
def test_no_rewriting_changes_a_value(seed):
    for formula in (Formulas(seed + k).any() for k in range(20)):
        for rewrite in (al.PLAIN.tidy, al.expand, al.simplify):
            gd.assert_identity(rewrite(formula), formula)
