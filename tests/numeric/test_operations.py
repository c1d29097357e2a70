"""The lowering knows no target, and a new operator needs only the methods of `code`."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from random_formulas import Formulas
from scipy import linalg, special

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv import numeric
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.arrays import sizes_of
from gaussderiv.numeric.code import Code
from gaussderiv.numeric.functions import lower_function
from gaussderiv.numeric.kernels import kernels
from gaussderiv.numeric.lowering import LOWERERS
from gaussderiv.numeric.numpy_printer import SPELLINGS, module_source

FILES = sorted(Path(numeric.__file__).parent.glob("*.py"))
A, E, As, x, t, i = gd.declare(
    "A, E: matrix(n, n); As: matrix(n, n)[N]; x: vector(n); t: scalar; i: index"
)
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "file", [f for f in FILES if f.stem != "numpy_printer"], ids=lambda file: file.stem
)
def test_only_the_printer_has_numpy_text(file):
    helpers = "|".join(name for name in kernels() if name.startswith("_"))
    target = re.compile(rf"\bnp\.|\bspecial\.|\blinalg\.|scipy|\.mT\b|\b({helpers})\b")
    tree = ast.parse(file.read_text("utf-8"))
    constants = [str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    assert not [text for text in constants if target.search(text)]


def test_the_printer_spells_every_operation():
    kinds = {k for k in vars(ops).values() if isinstance(k, type) and issubclass(k, ops.Operation)}
    assert kinds - {ops.Operation, ops.View, ops.Repeated} == set(SPELLINGS)


def test_an_operation_has_the_sizes_of_its_formula():
    for formula in (Formulas(seed).any() for seed in range(60)):
        function = numeric.Function("f", tuple(numeric.inputs_of([formula])), (formula,))
        assert lower_function(function).schedule.main.results[0].sizes == sizes_of(formula)


class New(ex.Operator):
    name = "new"

    def infer_shape(self):
        return self.operand.shape


@pytest.fixture
def compiled(monkeypatch):
    """Code for a formula with an operator that the checker does not know."""

    def build(formula, lowered):
        monkeypatch.setitem(LOWERERS, New, lambda lower, node: lowered(Code(lower), *node.args))
        function = numeric.Function("f", tuple(numeric.inputs_of([formula])), (formula,))
        return numeric.load(module_source([lower_function(function)], "", "")).f

    return build


@pytest.mark.parametrize("operand", [t, x, A])
@pytest.mark.parametrize(
    ("lowered", "expected"),
    [
        (lambda code, u: code.call("special", "erf", u), special.erf),
        (lambda code, u: code.call("array", "maximum", u, ex.ZERO), lambda u: u * (u > 0)),
        (lambda code, u: code.call("array", "heaviside", u, ex.ZERO), lambda u: 1.0 * (u > 0)),
    ],
)
def test_a_new_function_of_each_entry(compiled, operand, lowered, expected):
    values = RANDOM.normal(size=(2, 3, 3))
    np.testing.assert_array_equal(compiled(New(operand), lowered)(values), expected(values))


def exponential(code, matrix):
    return code.call("linalg", "expm", matrix)


def slope(code, matrix, direction):
    return code.frechet("linalg", "expm", matrix, direction)


def test_a_new_function_of_a_matrix(compiled):
    stack = RANDOM.normal(size=(2, 4, 3, 3))
    expected = np.array([[linalg.expm(matrix) for matrix in row] for row in stack])
    np.testing.assert_allclose(compiled(New(A), exponential)(stack[0, 0]), expected[0, 0])
    np.testing.assert_allclose(compiled(New(A), exponential)(stack), expected)
    np.testing.assert_allclose(compiled(New(t), exponential)(stack), np.exp(stack))
    of_family = compiled(gd.sum(New(As[i]), i, "N"), exponential)
    np.testing.assert_allclose(of_family(stack), expected.sum(1))


@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_the_frechet_derivative_is_accurate_in_a_direction_of_any_size(compiled, scale):
    stack, direction = RANDOM.normal(size=(4, 3, 3)), RANDOM.normal(size=(3, 3))
    expected = scale * np.array([linalg.expm_frechet(m, direction)[1] for m in stack])
    found = compiled(New(A, E), slope)(stack, scale * direction)
    np.testing.assert_allclose(found, expected, rtol=1e-10)
    of_family = compiled(gd.sum(New(As[i], E), i, "N"), slope)
    np.testing.assert_allclose(of_family(stack, scale * direction), expected.sum(0), rtol=1e-10)
    of_scalars = compiled(New(t, gd.tr(E)), slope)(0.5, [[scale]])
    assert of_scalars.shape == ()
    np.testing.assert_allclose(of_scalars, scale * np.exp(0.5))
