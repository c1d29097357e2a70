import inspect
import subprocess
import sys

import numpy as np
import pytest
from exponential_formulas import ExponentialFormulas
from random_formulas import Formulas
from reference import Reference

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker import samples
from gaussderiv.numeric import Function, generate, inputs_of, modules

LET = (
    "x, v: vector(n); A, B: matrix(n, n); S: spd(n); L: lower(n); z: vector(n)[N]; w: vector(n * n)"
)


def compiled(text, let=LET):
    formula = gd.parse(text, let)
    return gd.lambdify(inputs_of([formula]), formula)


@pytest.mark.parametrize(
    ("formula", "once", "never"),
    [
        ("x' inv(S) x + logdet(S) + v' inv(S) x", "_cholesky(", "_inverse"),
        ("logdet(A) * inv(A) x", "_lu(", "np.eye"),
        ("det(A) * inv(A) x", "_adjugate(", "np.eye"),
        ("inv(L L') x", "_Triangle(", "_cholesky"),
        ("A B x", "_matvec(B, x)", "_matmul"),
        ("tr(A B)", "_inner(", "_matmul"),
        ("diag(A B)", "einsum", "_matmul"),
        ("diag(v) A", "* A", "_diag"),
        ("kron(A, B) w", "_kron_times(", "_kron("),
        ("A B + (A B)'", "_matmul(", "_gram"),
        ("sum(inv(S) (z[i] - x) (z[i] - x)', i, N)", "_gram(", "None, :]"),
    ],
)
def test_the_formula_to_run_is_not_the_formula_to_read(formula, once, never):
    body = inspect.getsource(compiled(formula)).split('"""')[2]
    assert body.count(once) == 1
    assert never not in body


def test_a_pinned_formula_keeps_its_form():
    (v,) = gd.declare("v: vector(n)")
    formula = gd.log(1 + gd.exp(v))
    assert "logaddexp" in generate([Function("f", (v,), (formula,))])
    assert "logaddexp" not in generate([Function("f", (v,), (formula,), pinned=(formula,))])


@pytest.mark.parametrize("seed", range(0, 60, 10))
def test_every_argument_of_a_random_formula_takes_a_batch(seed):
    kinds = [Formulas] * 10 + [ExponentialFormulas] * 5
    for formula in (kind(seed + k).any() for k, kind in enumerate(kinds)):
        inputs = inputs_of([formula])
        function = gd.lambdify(inputs, formula)
        values = [np.array(value) for value in next(samples(inputs, [formula])).inputs]
        for k, value in enumerate(values):
            variants = [value, 1.01 * value]
            one_by_one = [function(*values[:k], v, *values[k + 1 :]) for v in variants]
            at_once = function(*values[:k], np.stack(variants), *values[k + 1 :])
            np.testing.assert_allclose(at_once, one_by_one, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("size", [20, 70, 270])
def test_the_paths_for_large_matrices(size):
    point = Reference(0, size)
    for formula in (Formulas(seed).any(2) for seed in range(25)):
        inputs = inputs_of([formula])
        if (
            ex.visible(ex.Family, formula)
            or ex.visible(op.Det, formula)
            or any(s.name == "L" for s in inputs)
        ):
            continue  # at these sizes they overflow, or are singular
        expected = point(formula).squeeze()
        if not np.isfinite(expected).all():
            continue  # the reference takes the logarithm of a density that underflows
        found = gd.lambdify(inputs, formula)(*[point(s).squeeze() for s in inputs])
        np.testing.assert_allclose(found, expected, atol=1e-7 * np.abs(expected).max())


def test_a_stack_of_large_matrices_is_inverted():
    root = np.random.default_rng(0).normal(size=(2, 3, 70, 70))
    stack = root @ root.mT + np.eye(70)
    np.testing.assert_allclose(compiled("inv(S)")(stack), np.linalg.inv(stack), atol=1e-12)


def test_code_that_disagrees_with_the_checker_is_not_written(monkeypatch):
    load = modules.load
    monkeypatch.setattr(modules, "load", lambda source: load(source.replace("x + v", "x - v")))
    with pytest.raises(gd.Refuted, match="does not agree"):
        compiled("x + v")


def test_a_result_never_shares_memory_with_an_argument():
    matrix = np.eye(2)
    assert not any(
        np.shares_memory(compiled(text)(matrix), matrix)
        for text in ("A", "A'", "diag(A)", "vec(A)")
    )


@pytest.mark.parametrize(
    ("text", "argument", "cause"),
    [
        ("inv(A)", [[1, 2], [2, 4]], "A is singular"),
        ("tr(L)", [[1, 1], [0, 1]], "L must be lower"),
        ("tr(A)", [[1, 2]], "A must be square"),
    ],
)
def test_declared_structure_is_checked(text, argument, cause):
    with pytest.raises(ValueError, match=cause):
        compiled(text)(argument)


def test_awkward_names_give_a_clean_module(tmp_path):
    symbols = gd.declare("np, lambda, batch: vector(len); range: matrix(len, len)")
    result = symbols[3] @ (symbols[0] + symbols[1] - symbols[2])
    source = generate([Function("f", symbols, (result,), 'Say """hi""" \\n {0}')], 'A """title"')
    module = modules.load(source)
    assert module.f(np_=[1], lambda_=[2], batch_=[1], range_=[[3]]) == [6]
    assert module.f.__doc__.startswith('Say """hi""" \\n {0}')
    (tmp_path / "module.py").write_text(source, encoding="utf-8")
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", tmp_path], check=True
    )


def test_an_index_past_the_end_is_refused():
    (x,) = gd.declare("x: vector(n)")
    slope = gd.lambdify([x], gd.grad(x["i"], x))
    assert slope([5, 6], 1).tolist() == [0, 1]
    with pytest.raises(ValueError, match="i counts from 0"):
        slope([5, 6], 2)


def test_a_missing_argument_is_named():
    with pytest.raises(gd.InputError, match="needs v"):
        gd.lambdify(gd.declare("x: vector(n)"), gd.parse("x + v", LET))


def test_a_matrix_of_ones_times_ones():
    function = gd.lambdify(["x"], "ones(n, n) ones(n) + x", let="x: vector(n)")
    assert function([1.0, 2.0, 3.0]).tolist() == [4, 5, 6]
