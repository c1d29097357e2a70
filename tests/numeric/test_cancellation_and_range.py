"""Generated code neither cancels nor overflows where there is a value to be had."""

import itertools
import math

import numpy as np
import pytest

import gaussderiv as gd
from gaussderiv.numeric import load

LET = (
    "x, y: scalar[N]; s, m, b: scalar; v: positive; z: vector(n)[N]; w, a, mu: vector(n); "
    "t: vector(k); X: matrix(k, n); A, B: matrix(n, n); M: matrix(n, n)[N]; pi_: positive[N]; "
    "p = sigmoid(X w); q = softmax(w); e = exp(w); Z = sum(e); d = det(A); r = norm(w); "
    "f = normal(s, m, v); g = 1 / (1 + exp(-s)); h = 1 - g; gap = s - m; fit = X w"
)
FAR = 1e8
STEPS = FAR + np.arange(3.0)
TINY, EYE, RANK_ONE = 0.01 * np.eye(500), np.eye(2), [[1, 2], [2, 4]]
SLOPE = math.e / (1 + math.e) ** 2  # of the sigmoid at 1
CURVE = SLOPE * math.tanh(0.5)
SIGNS = np.array([[1, -1], [-1, 1]])

DIFFERENCES = [
    ("sum((x[i] - m)^2, i, N) / N", {"x": STEPS, "m": FAR + 1}, 2 / 3),
    ("sum((x[i] + m)^2, i, N)", {"x": STEPS, "m": -FAR - 1}, 2),
    (
        "sum(x[i] - m + s, i, N)",
        {"x": STEPS, "m": FAR + 1, "s": 1e-12},
        pytest.approx(0, abs=4e-12),
    ),
    ("b + (s - m)", {"b": 1e-12, "s": FAR, "m": FAR}, 1e-12),
    ("b + gap", {"b": 1e-12, "s": FAR, "m": FAR}, 1e-12),
    ("s - 100000000 - 0.001", {"s": FAR}, -0.001),
    ("((s - m) / v)^2", {"s": 3e200, "m": 1e200, "v": 1e200}, 4),
    (
        "sum(log(normal(x[i], m, v)), i, N)",
        {"x": 1.7e9 + np.tile([-1, 1], 500), "m": 1.7e9, "v": 1},
        -500 * (math.log(2 * math.pi) + 1),
    ),
    ("sum((y[i] - w' z[i])^2, i, N)", {"y": STEPS, "w": [1], "z": [[FAR]] * 3}, 5),
    ("sum(norm(M[i] - A)^2, i, N)", {"M": [FAR + EYE] * 3, "A": FAR + 0 * EYE}, 6),
    ("sum((z[i]' - w') (z[i] - w), i, N)", {"z": STEPS[:, None], "w": [FAR]}, 5),
    ("tr(A - B)", {"A": np.diag([1e16, 1]), "B": np.diag([1e16, 0])}, 1),
    ("A - v * eye(n) - B", {"A": 1e16 * EYE, "v": 1e16, "B": EYE}, -EYE),
    ("grad(sum((x[i] - m)^2, i, N), m)", {"x": [1e16, 1e16 + 2], "m": 1e16}, -4),
    ("grad((s - m)^2 + (s - b)^2, s)", {"s": 1e16, "m": 1e16 - 2, "b": 1e16}, 4),
    ("grad(b s + (s - m)^2 / 2, s)", {"b": 1e-12, "s": FAR, "m": FAR}, 1e-12),
    ("grad((s - m)^2 / (1 + (s - m)^2), s)", {"s": FAR + 1, "m": FAR}, 0.5),
    ("grad(grad(log(1 + (s - m)^2 / v), s), s)", {"s": FAR, "m": FAR, "v": 1}, 2),
    ("grad(grad(log(1 + gap^2), s), s)", {"s": FAR, "m": FAR}, 2),
    ("grad(1 / (1 + (s - 100000000)^2), s)", {"s": FAR + 1}, -0.5),
]
NAMES = [
    ("log(1 - p)", {"X": [[1]], "w": [40]}, [-40]),
    ("log(p)", {"X": [[-800], [40]] * 200, "w": [1]}, [-800, -math.exp(-40)] * 200),
    ("log(1 - p[1])", {"X": [[1]], "w": [800]}, -800),
    ("log(h)", {"s": 800}, -800),
    ("log(q)", {"w": [800, 0]}, [0, -800]),
    ("log(q[2])", {"w": [800, 0]}, -800),
    ("log(a' q)", {"a": [0, 1], "w": [2000, 0]}, -2000),
    ("log(e / Z)", {"w": [800, 0]}, [0, -800]),
    ("log(d)", {"A": TINY}, 500 * math.log(0.01)),
    ("log(f)", {"s": 100, "m": 0, "v": 1}, -5000 - math.log(2 * math.pi) / 2),
    ("log(r^2)", {"w": [1e200, 0]}, 400 * math.log(10)),
    ("w / r", {"w": [0, 0]}, [0, 0]),
    (
        "hadamard(t / p - (1 - t) / (1 - p), p, 1 - p)",
        {"t": [0, 1], "X": EYE, "w": [800, -800]},
        [-1, 1],
    ),
    ("grad(t' log(p) + (1 - t)' log(1 - p), w)", {"t": [0], "X": [[1]], "w": [800]}, [-1]),
    ("grad(sum(log(1 - p[i]), i, k), w)", {"X": [[1]], "w": [800]}, [-1]),
    ("grad(log(q[2]), w)", {"w": [800, 0]}, [-1, 1]),
    ("grad(log(q), w)", {"w": [800, 0]}, [[0, 0], [-1, 1]]),
    ("grad(log(f), s)", {"s": 100, "m": 0, "v": 1}, -100),
    ("grad(log(abs(d)), A)", {"A": TINY}, 100 * np.eye(500)),
]
EXPONENTIALS = [
    ("grad(1 / (1 + exp(-s)), s)", {"s": [-800, 800, 1]}, [0, 0, SLOPE]),
    ("grad(grad(g, s), s)", {"s": [-800, 800, -1]}, [0, 0, CURVE]),
    ("grad(grad(log(1 + exp(s)), s), s)", {"s": [-40, 800]}, [math.exp(-40), 0]),
    ("(exp(2 s) - 1) / (exp(2 s) + 1)", {"s": [-800, 1e-20, 800]}, [-1, 1e-20, 1]),
    ("grad((exp(s) - exp(-s)) / (exp(s) + exp(-s)), s)", {"s": [-800, 0]}, [0, 1]),
    ("grad(exp(s) / (exp(s) + exp(m)), s)", {"s": [401, -899], "m": [400, -900]}, [SLOPE] * 2),
    ("exp(s)^3 / (exp(s) + exp(m))^3", {"s": 300, "m": 300}, 1 / 8),
    ("sqrt(1 + exp(s))", {"s": 800}, math.exp(400)),
    ("grad(a' exp(w) / sum(exp(w)), w)", {"a": [1, 0], "w": [901, 900]}, SLOPE * SIGNS[0]),
    ("grad(grad(a' e / Z, w), w)", {"a": [1, 0], "w": [400, 401]}, CURVE * SIGNS),
    (
        "grad(grad(log(sum(exp(s x[i]), i, N)), s), s)",
        {"s": 1, "x": [900, 901]},
        pytest.approx(SLOPE),
    ),
    (
        "grad(log(sum(pi_[i] normal(s, x[i], 1), i, N)), s)",
        {"s": 0, "x": [0, 100], "pi_": [0, 1]},
        100,
    ),
    ("grad(log(a' softmax(w)), w)", {"w": [0, 800, 1], "a": [1, 0, 0]}, [1, -1, 0]),
    ("grad(log(a' exp(w)), w)", {"w": [1, 1, 1e4], "a": [1, 1, 0]}, [0.5, 0.5, 0]),
    ("b exp(s) / (1 + exp(m))", {"b": [0, 1], "s": 1e4, "m": 0}, [0, math.inf]),
    ("1 - exp(w)", {"w": [-1e-20, 0]}, [1e-20, 0]),
    ("log(1 - exp(s))", {"s": -40}, -math.exp(-40)),
    ("grad(log(1 - exp(-exp(s))), s)", {"s": [-35, -40, 40]}, [1, 1, 0]),
    ("exp(X) ones(n) / (exp(X) a)", {"X": [[400, 400], [-400, -400]], "a": [1, 0]}, [2, 2]),
    (
        "grad(t' (exp(X) a / (exp(X) ones(n))), X)",
        {"X": [[401, 400], [-899, -900]], "a": [1, 0], "t": [1, -1]},
        SLOPE * SIGNS,
    ),
]
DETERMINANTS_AND_NORMS = [
    ("log(abs(det(A)))", {"A": TINY}, 500 * math.log(0.01)),
    ("log(det(A)^2)", {"A": TINY}, 1000 * math.log(0.01)),
    ("log(det(A) det(B))", {"A": TINY, "B": -TINY}, 1000 * math.log(0.01)),
    ("log(det(A) / det(B))", {"A": 2 * TINY, "B": TINY}, 500 * math.log(2)),
    ("det(A) / det(B)", {"A": TINY, "B": -TINY}, 1),
    ("det(A B)", {"A": TINY, "B": 100 * np.eye(500)}, pytest.approx(1)),
    ("abs(det(A))^(1 / n)", {"A": TINY}, 0.01),
    ("grad(det(A), A)", {"A": RANK_ONE}, [[4, -2], [-2, 1]]),
    (
        "grad(d, A)",
        {"A": [[[0, 1], [0, 0]], [[1, 2], [3, 4]]]},
        pytest.approx(np.array([[[0, 0], [-1, 0]], [[4, -3], [-2, 1]]])),
    ),
    ("grad(det(A B), A)", {"A": RANK_ONE, "B": 2 * EYE}, [[16, -8], [-8, 4]]),
    ("grad(det(A + s B), s)", {"A": RANK_ONE, "s": 0, "B": EYE}, 5),
    ("grad(det(A + w a'), w)", {"A": RANK_ONE, "w": [0, 0], "a": [1, 0]}, [4, -2]),
    ("norm(w)", {"w": [[3e200, 4e200], [3e-200, 4e-200], [0, 0]]}, [5e200, 5e-200, 0]),
    ("norm(A)", {"A": [[3e200, 0], [0, 4e200]]}, 5e200),
    ("grad(norm(w), w)", {"w": [3e-200, 4e-200]}, [0.6, 0.8]),
    ("grad(grad(norm(w), w), w)", {"w": [1e200, 0]}, [[0, 0], [0, 1e-200]]),
    ("grad(norm(X w - t), w)", {"X": EYE, "w": [1, 2], "t": [1, 2]}, [0, 0]),
    ("grad(norm(X w), X)", {"X": EYE, "w": [0, 0]}, 0 * EYE),
    ("grad(norm(A - B), B)", {"A": EYE, "B": EYE}, 0 * EYE),
    ("grad(sum(norm(z[i] - w), i, N), w)", {"z": [[0, 0], [3, 4]], "w": [0, 0]}, [-0.6, -0.8]),
    ("grad(norm(w - a)^2 + s r + b r^2, w)", {"w": [0, 0], "a": [1, 2], "s": 1, "b": 1}, [-2, -4]),
    ("grad(norm(w) + norm(w)^2, w)", {"w": [[0, 0], [3, 4]]}, [[0, 0], [6.6, 8.8]]),
    ("grad((1 + r + r^2 / 3) exp(-r), w)", {"w": [0, 0]}, [0, 0]),
    ("grad(sqrt(w' w), w)", {"w": [[0, 0], [3e200, 4e200]]}, [[0, 0], [0.6, 0.8]]),
    ("grad(sqrt((X w)' X w), w)", {"X": EYE, "w": [0, 0]}, [0, 0]),
    ("X' fit / norm(fit)", {"X": EYE, "w": [0, 0]}, [0, 0]),
]
OTHER_FUNCTIONS = [
    ("log(v / pi_[1])", {"v": 2.0**50 + 1, "pi_": [2.0**50]}, 2.0**-50),
    ("grad(erf(s), s)", {"s": [-math.inf, 0, 1e200]}, [0, 2 / math.sqrt(math.pi), 0]),
    ("grad(relu(s)^2, s)", {"s": np.float32([-math.inf, 0, 2.0**127])}, [0, 0, 2.0**128]),
    ("expm_frechet(s, m)", {"s": [0, 705], "m": 2}, [2, 2 * math.exp(705)]),
    ("grad(tr(expm(A)), A)", {"A": [0 * EYE, 705 * EYE]}, [EYE, math.exp(705) * EYE]),
    ("expm_frechet(A, B)", {"A": 705 * EYE, "B": [EYE, 0 * EYE]}, [math.exp(705) * EYE, 0 * EYE]),
]


def value(formula, arguments):
    formulas = [gd.parse(text, LET) for text in formula] if isinstance(formula, list) else None
    symbols = gd.declare(f"{LET}; {'; '.join(arguments)}")[-len(arguments) :]
    return gd.lambdify(symbols, formulas or gd.parse(formula, LET))(*arguments.values())


@pytest.mark.parametrize(
    ("formula", "arguments", "expected"),
    [*DIFFERENCES, *NAMES, *EXPONENTIALS, *DETERMINANTS_AND_NORMS, *OTHER_FUNCTIONS],
)
def test_the_value_is_right(formula, arguments, expected):
    with np.errstate(over="ignore"):
        found = value(formula, arguments)
    if isinstance(expected, int | float | list | np.ndarray):
        np.testing.assert_allclose(found, expected, rtol=1e-11)
    else:
        assert found == expected


def test_the_code_of_diff_keeps_its_differences(cli):
    run = cli("diff", "sum((x[i] - m)^2, i, N)", "--wrt", "m", "--let", LET, "--code")
    module = load(run.out)
    assert module.value(x=STEPS, m=FAR + 1) == 2
    assert module.derivative(x=[1e16, 1e16 + 2], m=1e16) == -4


@pytest.mark.parametrize(
    ("objective", "variable", "arguments", "expected"),
    [
        ("sum(log(normal(x[i], m, v)), i, N)", "v", {"x": STEPS, "m": FAR + 1}, 2 / 3),
        ("sum((y[i] - x[i] - b)^2, i, N)", "b", {"x": [1e16] * 2, "y": [1e16, 1e16 + 2]}, 1),
        (
            "sum((y[i] - b - s (x[i] - m))^2, i, N)",
            "s",
            {"x": STEPS, "y": 2 * STEPS, "m": FAR + 1, "b": 2 * FAR},
            2,
        ),
    ],
)
def test_stationary_points_keep_their_differences(objective, variable, arguments, expected):
    point = gd.stationary(gd.parse(objective, LET), gd.parse(variable, LET))
    assert value(str(point.result), arguments) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "step", ["{0} * (1 - {0})", "sigmoid({0}) / (1 + {0}^2)", "log(1 + exp({0})) * {0}"]
)
def test_nested_definitions_stay_small(step):
    levels = [f"u{k + 1} = {step.format(f'u{k}')}" for k in range(40)]
    s, *_, last = gd.declare("; ".join(["s: scalar; u0 = sigmoid(s)", *levels]))
    expected = gd.lambdify(s, gd.sigmoid(s))(0.5)
    once = gd.lambdify(s, gd.parse(step.format("s"), [s]))
    for _ in levels:
        expected = once(expected)
    assert gd.lambdify(s, last)(0.5) == pytest.approx(expected)


@pytest.mark.parametrize("nest", [lambda a: a, lambda a: [a, a], lambda a: ([a], [[1, 2]]), list])
def test_masked_entries_are_refused_at_any_depth(nest):
    assert np.all(value("sum(w)", {"w": nest(np.ma.array([1.0, 2.0]))}) == 3)
    with pytest.raises(ValueError, match="w has masked entries"):
        value("sum(w)", {"w": nest(np.ma.array([1.0, 2.0], mask=[False, True]))})


@pytest.mark.parametrize("batch", [(), (3,)])
def test_results_are_separate_arrays(batch):
    formulas = ["A B", "A B", "(A B)'", "vec(A B)", "A w", "A w", "(A w)'", "sum(z[i], i, N)"]
    shapes = {"A": (2, 2), "B": (2, 2), "w": (2,), "z": (1, 2)}
    arguments = {name: np.ones((*batch, *shape)) for name, shape in shapes.items()}
    arrays = [*value([*formulas, formulas[-1]], arguments), *arguments.values()]
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations(arrays, 2))
