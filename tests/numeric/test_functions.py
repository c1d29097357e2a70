"""Generated functions can be sent to another process, and keep their results' conditions."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv import numeric
from gaussderiv.project.outputs import module_source

p, c, x, y = gd.declare("p: positive; c: scalar; x, y: vector(n)")


def test_a_function_runs_in_a_fresh_process():
    sent = pickle.dumps(gd.lambdify([x, y], x.T @ y))
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([1, 2], y=[3, 4]))"
    run = subprocess.run(
        [sys.executable, "-c", script], input=sent, capture_output=True, check=True
    )
    assert float(run.stdout) == 11


def test_a_function_can_be_inspected_before_and_after_pickling():
    function = gd.lambdify([x, y], x.T @ y)
    for each in (function, pickle.loads(pickle.dumps(function))):
        assert list(inspect.signature(each).parameters) == ["x", "y"]
        assert inspect.getsource(each).startswith("def function(")
        assert each.__name__ == "function"
        assert "x.T @ y" in each.__doc__


def exported(symbols, result):
    notes = gd.Notes("A solution")
    notes.export("solution", symbols, result)
    return numeric.load(module_source(notes, "mine")).solution


@pytest.mark.parametrize("compiled", [gd.lambdify, exported])
def test_a_positive_solution_is_never_negative(compiled):
    solution = compiled([c], gd.solve(p - c, p))
    assert solution([2, 0]).tolist() == [2, 0]
    for bad in (-1, [1, -1], np.nan):
        with pytest.raises(ValueError, match="c must be positive"):
            solution(bad)


def test_the_cross_check_keeps_to_a_condition_that_few_points_meet():
    conditions = (ex.Condition("positive", x - y), ex.Condition("positive", c - 1))
    source = numeric.generate([numeric.Function("f", (x, y, c), (c * x,), conditions=conditions)])
    function = numeric.load(source).f
    assert function([2, 3], [1, 1], 2).tolist() == [4, 6]
    with pytest.raises(ValueError, match="x - y must be positive"):
        function([2, 3], [1, 4], 2)


def test_a_condition_on_what_is_no_argument_is_left_to_the_caller():
    function = numeric.Function("f", (x,), (-x,), conditions=(ex.Condition("positive", c),))
    assert numeric.load(numeric.generate([function])).f([1]) == [-1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ones(n, n) + eye(n) + x x'", [[3, 3], [3, 6]]),
        ("log(1 + sqrt(2)) * x", np.log(1 + 2**0.5) * np.array([1, 2])),
    ],
)
def test_plain_numbers_meet_arrays(text, expected):
    np.testing.assert_allclose(gd.lambdify([x], gd.parse(text, [x]))([1, 2]), expected)


def test_only_the_blocks_of_a_split_in_their_order_go_back_to_their_places():
    (v,) = gd.declare("v: vector(D)")
    for text, expected in (("v_a], [v_b", [5, 6, 7]), ("v_b], [v_a", [6, 5, 7])):
        formula = gd.parse(f"block([[{text}]])", "v: vector(D); D: split(a, b)")
        assert gd.lambdify([v], formula)([5, 6, 7], b=[1]).tolist() == expected
