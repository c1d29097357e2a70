"""The lowering knows no target, and a new operator needs only the methods of `code`."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from random_formulas import Formulas
from scipy import linalg, special

import gaussderiv as gd
from gaussderiv import numeric
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.arrays import sizes_of
from gaussderiv.numeric.functions import lower_function
from gaussderiv.numeric.kernels import kernels
from gaussderiv.numeric.numpy_printer import SPELLINGS

FILES = sorted(Path(numeric.__file__).parent.glob("*.py"))
A, E, As, x, t, i = gd.declare(
    "A, E: matrix(n, n); As: matrix(n, n)[N]; x: vector(n); t: scalar; i: index"
)
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "file", [f for f in FILES if not f.stem.endswith("_printer")], ids=lambda file: file.stem
)
def test_only_a_printer_has_numpy_text(file):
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


def compiled(formula):
    return gd.lambdify(numeric.inputs_of([formula]), formula)


@pytest.mark.parametrize("operand", [t, x, A])
@pytest.mark.parametrize(
    ("function", "expected"),
    [(gd.erf, special.erf), (gd.relu, lambda u: u * (u > 0)), (gd.step, lambda u: u > 0)],
)
def test_a_function_of_each_entry_takes_a_batch(operand, function, expected):
    values = RANDOM.normal(size=(2, 3, 3))
    np.testing.assert_array_equal(compiled(function(operand))(values), expected(values))


def test_a_function_of_a_matrix_takes_a_batch():
    stack = RANDOM.normal(size=(2, 4, 3, 3))
    expected = np.array([[linalg.expm(matrix) for matrix in row] for row in stack])
    np.testing.assert_allclose(compiled(gd.expm(A))(stack[0, 0]), expected[0, 0])
    np.testing.assert_allclose(compiled(gd.expm(A))(stack), expected)
    np.testing.assert_allclose(compiled(gd.expm(t))(stack), np.exp(stack))
    of_family = compiled(gd.sum(gd.expm(As[i]), i, "N"))
    np.testing.assert_allclose(of_family(stack), expected.sum(1))


@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_the_frechet_derivative_is_accurate_in_a_direction_of_any_size(scale):
    stack, direction = RANDOM.normal(size=(4, 3, 3)), RANDOM.normal(size=(3, 3))
    expected = scale * np.array([linalg.expm_frechet(m, direction)[1] for m in stack])
    found = compiled(gd.expm_frechet(A, E))(stack, scale * direction)
    np.testing.assert_allclose(found, expected, rtol=1e-10)
    of_family = compiled(gd.sum(gd.expm_frechet(As[i], E), i, "N"))
    np.testing.assert_allclose(of_family(stack, scale * direction), expected.sum(0), rtol=1e-10)
    of_scalars = compiled(gd.expm_frechet(t, gd.tr(E)))(0.5, [[scale]])
    assert of_scalars.shape == ()
    np.testing.assert_allclose(of_scalars, scale * np.exp(0.5))
