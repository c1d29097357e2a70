import pickle

import numpy as np
import pytest
import sympy

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv.checker.point import EVALUATORS
from gaussderiv.expressions.printing import to_latex, to_unicode
from gaussderiv.numeric.lowering import LOWERERS
from gaussderiv.rules import derivatives

x, mu, Sigma, W = gd.declare("x, mu: vector(D); Sigma: spd(D); W: matrix(D, k)")


def test_nodes_hold_the_form_they_were_written_in():
    assert str((x - mu).T @ gd.inv(Sigma) @ Sigma @ (x - mu) / 2) == (
        "(x - mu).T @ inv(Sigma) @ Sigma @ (x - mu) / 2"
    )
    assert Sigma.T is not Sigma


def test_structure_is_part_of_a_symbol():
    assert gd.declare("Sigma: matrix(D, D)")[0] != Sigma
    assert pickle.loads(pickle.dumps(gd.normal(x, mu, Sigma))) is gd.normal(x, mu, Sigma)


def test_floats_become_simple_fractions():
    assert str(1 / 3 * x + 0.7 * mu) == "x / 3 + 7 * mu / 10"
    assert np.float64(0.5) * x is x / 2


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gd.tr(W), r"square matrix, not W \(D×k\)"),
        (lambda: W @ W, r"W \(D×k\) by W \(D×k\)"),
        (lambda: Sigma + 1, r"eye\(D\) or ones"),
        (lambda: Sigma * Sigma, "write @"),
        (lambda: (-Sigma) ** 0.5, "whole number"),
        (lambda: gd.normal(x, mu, W), "covariance"),
        (lambda: gd.grad(x.T @ x, mu), "does not contain mu"),
        (lambda: x + "mu", "cannot be part"),
    ],
)
def test_ill_formed_formulas_are_refused(build, message):
    with pytest.raises(gd.InputError, match=message):
        build()


def test_a_sums_index_is_not_captured():
    family, index = gd.declare("z: scalar[N]; i: index")
    (t,) = gd.declare("t: scalar")
    total = ex.substitute(gd.sum(t * family[index], index, "N"), {t: family[index]})
    assert str(total) == "sum(z[i] * z[j], j, N)"


def test_stock_sympy_goes_in_and_comes_out():
    n = sympy.Symbol("n")
    A, X = sympy.MatrixSymbol("A", n, n), sympy.MatrixSymbol("X", n, n)
    formula = sympy.log(sympy.Determinant(X)) + sympy.Trace(A * X) + 1
    assert gd.to_sympy(gd.gradient(formula, X).result).doit() == (X.I.T + A.T).doit()


def test_formulas_display_in_a_notebook():
    assert r"\boldsymbol{\Sigma}^{-1}" in gd.inv(Sigma)._repr_latex_()
    assert "product rule" in gd.gradient(x.T @ Sigma @ x, x)._repr_latex_()


EXAMPLES = [
    gd.parse(text, "x: vector(D); S: spd(D); z: vector(D)[N]; D: split(a, b); C = S + S")
    for text in [
        "pi * D_a * tr(S**2 + C) / det(inv(S).T) + logdet(chol(S)) + norm(x) + sum(x) + x[i]",
        "logsumexp(softmax(x) + hadamard(x, hadamard_power(x, 2)) + diag(diag(exp(x))) + ones(D))",
        "unvec(vec(tril(S)), D, D) @ eye(D) + zeros(D, D) + single_entry(D, D, i, j)",
        "kron(block([[x_a], [x_b]]), sum(z[i], i, N))",
        "integral(normal(x, 0, S), x) + expect(x.T @ dx, normal(x, 0, S))",
        "entries(S[i, :] @ x, i, D) + at(grad(x.T @ x, x), x, 2 * x)",
        "jacobian(x.T @ S @ x, S) @ ones(D * (D + 1) / 2)",
        "grad(tr(S), S) + tied_grad(tr(S), S) + differential(inv(S), S)",
        "expect(sum(z[i], i, N), normal(z[i], 0, S))",
    ]
] + [*gd.declare("g: label(K)")]


def node_types(base=ex.Expr):
    """Those that are no named operator."""
    kinds = [k for k in base.__subclasses__() if k.__module__.startswith("gaussderiv.expressions")]
    kinds = [
        kind for kind in kinds if kind not in (ex.Density, ex.Members)
    ]  # only a result of code
    return {leaf for kind in kinds for leaf in node_types(kind)} if kinds else {base}


@pytest.mark.parametrize("kind", sorted(node_types(), key=str))
def test_every_node_has_a_value_a_derivative_printers_and_code(kind):
    node = next(node for node in ex.nodes(*EXAMPLES) if type(node) is kind)
    assert kind in EVALUATORS
    assert all(show(node) for show in (str, to_latex, to_unicode))
    is_leaf = node.is_variable or not node.args or isinstance(node, ex.Constant)
    is_derived_first = isinstance(
        node, ex.OfVariable | ex.Expectation | ex.OverDraws | ex.TriangleSize | ex.At
    )
    assert is_leaf or is_derived_first or derivatives.rules_for(kind)[1:]
    assert node.is_variable or is_derived_first or kind in LOWERERS or node.lowered
