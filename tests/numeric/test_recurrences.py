import jax
import numpy as np
import pytest
import torch
from targets import OTHERS, lambdified

import gaussderiv as gd

m, P, y, A, Q, H, R, a, b, c, z, i = gd.declare(
    "m: vector(n); P: spd(n); y: vector(k); A: matrix(n, n); Q: spd(n); H: matrix(k, n); "
    "R: spd(k); a, b: scalar; c: positive; z: scalar[N]; i: index"
)
S = gd.define("S", H @ P @ H.T + R)
K = gd.define("K", P @ H.T @ gd.inv(S))
MEAN, COV = m + K @ (y - H @ m), P - K @ H @ P
STEP = [m, P, y, A, Q, H, R], [MEAN, COV, gd.log(gd.normal(y, H @ m, S))]
CARRY = {m: A @ MEAN, P: A @ COV @ A.T + Q}
rng = np.random.default_rng(0)
POINT = [
    rng.normal(size=3), np.eye(3), rng.normal(size=(7, 2)), rng.normal(size=(3, 3)) / 2,
    np.eye(3) + 0.3, rng.normal(size=(2, 3)), np.eye(2) + 0.1,
]  # fmt: skip
EVERY = ["numpy", "torch", "jax", "loops"]


def by_hand(mean, cov, rows, A, Q, H, R):
    step, kept = gd.lambdify(*STEP), []
    for row in rows:
        kept.append(step(mean, cov, row, A, Q, H, R))
        mean, cov = A @ kept[-1][0], A @ kept[-1][1] @ A.T + Q
    return [np.stack(history) for history in zip(*kept, strict=True)]


@pytest.mark.parametrize("target", [*EVERY, "numba"])
def test_a_filter(target):
    found = lambdified(target, *STEP, over=[y], carry=CARRY)(*POINT)
    for ours, expected in zip(found, by_hand(*POINT), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-10)


@pytest.mark.parametrize("target", EVERY)
def test_any_argument_takes_a_batch(target):
    function = lambdified(target, *STEP, over=[y], carry=CARRY)
    for k in (0, 2, 4):
        points = [[*POINT[:k], scale * POINT[k], *POINT[k + 1 :]] for scale in (1, 2)]
        found = function(*POINT[:k], np.stack([point[k] for point in points]), *POINT[k + 1 :])
        for ours, *expected in zip(found, *[by_hand(*point) for point in points], strict=True):
            np.testing.assert_allclose(ours, expected, rtol=1e-10)


@pytest.mark.parametrize("target", EVERY)
def test_states_change_together_and_backwards(target):
    function = lambdified(target, [a, b, c], a, over=[c], carry={a: b, b: a + c}, backward=True)
    np.testing.assert_array_equal(function(0.0, 1.0, [40.0, 30, 20, 10]), [21, 10, 1, 0])


@pytest.mark.parametrize("target", EVERY)
def test_sums_inside_and_outside_a_step_stay_apart(target):
    total = gd.sum(z[i] ** 2, i, "N") + gd.sum(gd.sin(a * z[i]), i, "N")
    found = lambdified(target, [a, z], total, over=[a])([1.0, 2], [1.0, 3])
    np.testing.assert_allclose(found, 10 + np.sin([[1, 3], [2, 6]]).sum(1))


@pytest.mark.parametrize("target", ["numpy", "torch", "numba"])
def test_a_state_stays_what_it_was_declared(target):
    function = lambdified(target, [c, a], gd.abs(c), over=[a], carry={c: c - a})
    with pytest.raises(ValueError, match="the next c must be positive"):
        function(1.0, [0.5, 2, 1])


def test_a_fault_in_one_step_gives_nan_in_jax():
    function = lambdified("jax", [c, a], a, over=[a], carry={c: c - a})
    with pytest.raises(ValueError, match="a step"):
        function(1.0, [0.5, 2, 1])
    assert np.isnan(jax.jit(function.__wrapped__)(1.0, np.array([0.5, 2, 1]))).all()


def test_gradients_go_through_the_steps():
    in_torch, in_jax = (gd.lambdify(*STEP, over=[y], carry=CARRY, target=t) for t in OTHERS[:2])
    expected = torch.func.grad(lambda *p: in_torch(*p)[2].sum(), 3)(*map(torch.tensor, POINT))
    found = jax.jit(jax.grad(lambda *p: in_jax(*p)[2].sum(), 3))(*POINT)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"carry": {a: a}}, "say in `over`"),
        ({"over": [m]}, "among the arguments"),
        ({"over": [a], "carry": {a: b}}, "cannot both"),
        ({"over": [a], "carry": {b: b * gd.ones("n")}}, "cannot go on"),
    ],
)
def test_a_recurrence_that_makes_no_sense(options, message):
    with pytest.raises(gd.InputError, match=message):
        gd.lambdify([a, b], a + b, **options)
