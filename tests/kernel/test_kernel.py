import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy
from reference import Reference

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.explaining import to_data
from gaussderiv.kernel import Line
from gaussderiv.rules import rewriting, traces, updates

LET = (
    "A, X, B: matrix(n, n); S: spd(n); W: diagonal(n); a, b, x: vector(n); t: scalar; p: positive; "
    "z: vector(n)[N]; n: split(u, v); C = A + t * B"
)


def of(text):
    return gd.parse(text, LET)


def reasons(derivation):
    return [step["reason"] for step in to_data(derivation)["steps"]]


def test_a_rule_that_changes_nothing_is_not_among_the_reasons():
    line = Line(of("tr(A B)")).by(updates.woodbury).by(traces.cyclic_trace).by(rewriting.cancel)
    assert gd.derive(line.start).then(line).steps[0].rule == "cyclic-trace"


@pytest.mark.parametrize(
    ("formula", "variable", "said", "unsaid"),
    [
        ("a' (A .* X) b", "X", "tr(Aᵀ (B ∘ C)) = tr((B ∘ A)ᵀ C)", "transpose"),
        ("tr(X A)", "X", "the trace is cyclic", "transpose"),
        ("tr(A X')", "X", "a trace is that of the transpose", "cyclic"),
        ("a' diag(X)", "X", "aᵀ diag(B) = tr(diag(a) B)", "cyclic"),
        ("x' a", "x", "a scalar is its own transpose", "trace"),
        ("a .* x", "x", "a ∘ b = diag(a) b", "trace"),
        ("sin(vec(B))' kron(X, A) sin(vec(A))", "X", "adjoint of kron", "∘"),
        ("tr(B expm(X))", "X", "tr(Aᵀ expm_frechet(B, C)) = tr(expm_frechet(B, Aᵀ) C)", "∘"),
    ],
)
def test_each_identity_that_moves_a_differential_is_named(formula, variable, said, unsaid):
    moved = reasons(gd.gradient(of(formula), of(variable)))[1]
    assert said in moved
    assert unsaid not in moved


@pytest.mark.parametrize(
    "formula",
    ["a .* x", "diag(A diag(x) B)", "vec(x a')", "(A .* (x a')) b", "kron(A x, a)", "kron(a, A x)"],
)
def test_the_identities_shown_for_a_jacobian_hold(formula):
    steps = [step for chain in gd.gradient(of(formula), of("x")).walk() for step in chain.steps]
    shown = [reason.identity for step in steps for reason in step.rules if reason.identity]
    assert shown
    assert all(judge(identity).holds for identity in shown)


@pytest.mark.parametrize(
    ("start", "end", "needs"),
    [
        ("abs(tr(S))", "tr(S)", {"S": "spd"}),
        ("abs(det(S))", "det(S)", {"S": "spd"}),
        ("S' a", "S a", {"S": "symmetric"}),
        ("W' a", "W a", {"W": "symmetric"}),
        ("W a", "diag(W) .* a", {"W": "diagonal"}),
        ("sqrt(p^2)", "p", {"p": "positive"}),
        ("tr(S A) p", "p tr(A S)", {}),
    ],
)
def test_a_step_names_the_weakest_property_that_suffices(start, end, needs):
    (step,) = gd.derive(of(start)).state(of(end), "because").steps
    assert {str(symbol): kind for symbol, kind in step.structure.items()} == needs


def test_conditions_follow_a_result_into_a_special_case_even_if_it_is_only_cited():
    solution = gd.solve(of("A x - a"), of("x"))
    special = gd.instance(solution, {of("A"): of("B + X")}, cite="elsewhere")
    assert [str(condition.formula) for condition in special.conditions] == ["B + X"]
    assert special.given


@pytest.mark.parametrize(
    "formula",
    [
        "t + 2^t", "hadamard_power(exp(x), t)", "sum(z[i]' x t, i, N)", "tr(C)",
        "A[1, 2] + x_u' x_u",
        "grad(tr(A X) t, X)", "expect(x' A x, normal(x, a, S))", "block([[A, B], [t X, S]])",
    ],
)  # fmt: skip
def test_a_value_moves_with_just_the_symbols_that_it_calls_free(formula):
    """The checker reuses values by `free`, so another evaluator must vouch for it."""
    node, at = of(formula), Reference(1)
    for symbol in map(of, ["A", "B", "S", "a", "b", "x", "t", "p"]):
        moves = not np.allclose(at.at(symbol, 1.5 * at(symbol))(node), at(node))
        assert symbol in node.free or not moves
        assert moves or symbol not in node.free or "grad" in formula


def test_a_derivation_and_its_function_work_in_another_process():
    derivation = gd.stationary(of("(x - a)' S (x - a) + p x' x"), of("x"))
    function = gd.lambdify([of("S"), of("a"), of("p")], derivation)
    script = (
        "import pickle, sys, gaussderiv as gd; d, f = pickle.load(sys.stdin.buffer)\n"
        "print(d.simplify()); print(d in set(d.walk()), f([[1.0]], [4.0], 1.0).round(9))"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps((derivation, function)),
        capture_output=True, check=True, env=os.environ | {"PYTHONUTF8": "1"},
    )  # fmt: skip
    assert run.stdout.decode().splitlines() == [
        *str(derivation.simplify()).splitlines(),
        "True [2.]",
    ]


@pytest.mark.parametrize("show", [sympy.latex, sympy.pretty, sympy.sstr, sympy.srepr])
def test_sympy_prints_a_formula(show):
    assert "A" in show(of("tr(A X)"))


@pytest.mark.parametrize(
    "call",
    [
        sympy.simplify, sympy.expand, sympy.cse, sympy.sympify, sympy.exp, sympy.factor, sympy.N,
        sympy.count_ops, lambda f: sympy.diff(f, sympy.Symbol("t")),
        lambda f: sympy.solve(f, sympy.Symbol("t")),
    ],
)  # fmt: skip
def test_sympy_says_how_to_convert_a_formula_that_it_cannot_work_on(call):
    formula = of("t^2 + 2 t")
    assert not isinstance(formula, sympy.Basic)
    with pytest.raises((TypeError, ValueError), match="to_sympy"):
        call(formula)
    assert isinstance(gd.from_sympy(sympy.factor(gd.to_sympy(formula))), ex.Mul)
