"""Bound indices become axes: against the reference, with a batch, in blocks, and at an offset."""

import inspect
import random
import tracemalloc

import numpy as np
import pytest
from reference import Reference

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv.numeric import inputs_of
from gaussderiv.numeric.signature import axes_of

LET = (
    "X, Z: matrix(N, n); W: matrix(N, N); A: matrix(n, n); S: spd(n); v: vector(N); w: vector(n); "
    "t: scalar; x: vector(n)[N]; mu: vector(n)[n]; C: spd(n)[n]; B: matrix(n, n)[N]; "
    "p: positive[n]; G[i, j] = exp(-norm(X[i, :] - X[j, :]))"
)
D = "(X[i, :] - Z[j, :])"
DISTANCES = [
    f"entries({term}, i, N, j, N)"
    for term in (
        f"norm{D}", f"norm{D}^2", f"norm({D} .* w')^2", f"norm({D} ./ w')", f"norm({D} / t)^2",
        f"{D} diag(w) {D}'", f"{D} inv(S) {D}'", "sum(w[k] (X[i, k] - Z[j, k])^2, k, n)",
    )
]  # fmt: skip
FORMULAS = [
    *DISTANCES,
    f"entries(sum(W[i, j] * {D}, j, N), i, N)",
    f"sum(sum(W[j, i] * {D}' {D}, j, N), i, N)",
    f"sum(sum(G[i, j] * norm{D}, j, N), i, N)",
    "sum(norm(X[:, j]), j, n)",
    "sum(logsumexp((X[i, :] @ A).T), i, N)",
    "sum(log(sum(p[k] * normal(x[i], mu[k], C[k]), k, n)), i, N)",
    "entries(sum(normal(x[i], mu[k], S) / sum(normal(x[i], mu[j], S), j, n) x[i]', i, N), k, n)",
    "log(sum(exp(v[i]), i, N))",
    "entries(1 / (i + j - 1), i, n, j, N)",
    "entries(t, i, n, j, N)",
    "entries(sin(1 - W[i, j]) + norm(ones(n) - B[j] x[i]), i, N, j, N)",
    "entries(w', i, N)",
    "entries(X[i, :], i, N)",
    "entries(sum(X[i, k] Z[j, k], k, n), i, N, j, N)",
    "entries(tr(inv(B[i] + 3 A) B[j]) + logdet(C[1] + x[i] x[j]' x[j] x[i]'), i, N, j, N)",
    "sum(sum(W[i, j] inv(B[j]) x[i] + inv(A) x[j] v[i], j, N), i, N)",
    "sum(sum(sin(single_entry(N, n, i, j) w + v), j, n), i, N)",
]
# Each factor has places for indices: a and b run to N, and c and d to n.
FACTORS = [
    "W[{a}, {b}]", "v[{a}]", "X[{a}, {c}]", "A[{c}, {d}]", "x[{a}][{c}]", "B[{a}][{c}, {d}]",
    "eye(N)[{a}, {b}]", "{a}", "{c}", "t", "p[{c}]", "softmax(x[{a}])[{c}]", "G[{a}, {b}]",
    "(W[{a}, :] X)[1, {c}]", "norm(x[{a}] - Z[{b}, :]')", "X[{a}, :] A[:, {c}]",
    "x[{a}]' inv(C[{c}]) mu[{d}]", "X[{a}, :] B[{b}][:, {c}]", "(x[{a}] x[{b}]')[{c}, {d}]",
]  # fmt: skip


def random_term(rng, bound, levels):
    def factor():
        places = {
            place: rng.choice([index for index in bound if bound[index] == size] or ["2"])
            for place, size in zip("abcd", "NNnn", strict=True)
        }
        return f"({rng.choice(FACTORS).format(**places)})"

    last = factor()
    if levels:
        index, size = rng.choice("ijkl"), rng.choice("Nn")
        last = f"sum({random_term(rng, bound | {index: size}, levels - 1)}, {index}, {size})"
    form = rng.choice(["{} * {}", "sin({} - {})", "log(exp({} / 9) + exp({} / 9))"])
    return form.format(factor(), last)


def random_formula(seed):
    rng = random.Random(seed)
    bound = {index: rng.choice("Nn") for index in "ij"[: seed % 3]}
    term = random_term(rng, bound, 3 - len(bound) - seed % 2)
    ranges = "".join(f", {index}, {size}" for index, size in bound.items())
    return f"entries({term}{ranges})" if bound else term


def compiled(text, let=LET):
    formula = gd.parse(text, let)
    return formula, gd.lambdify(inputs_of([formula]), formula)


def arguments(formula, function, point):
    def value(node):
        if not isinstance(node, ex.Family):
            return point(node)
        return np.array([point(node[k + 1]) for k in range(point.count(node.count))])

    values = {
        node.name: value(node).reshape([*map(point.count, axes_of(node))])
        for node in inputs_of([formula])
    }
    sizes = inspect.signature(function).parameters.keys() - values
    return values, {name: point.count(ex.Size(name)) for name in sizes}


@pytest.mark.parametrize("text", [*FORMULAS, *map(random_formula, range(30))])
def test_any_term_in_blocks_and_with_a_batch(text):
    formula, function = compiled(text)
    point = Reference(1)
    values, sizes = arguments(formula, function, point)
    expected = point(formula).squeeze()
    for length in (100, 4, 1):
        function.func.__globals__["_block_length"] = lambda width, length=length: length
        np.testing.assert_allclose(function(**values, **sizes), expected, rtol=1e-9, atol=1e-11)
        for name, value in values.items():
            other = function(**values | {name: 1.01 * value}, **sizes)
            at_once = function(**values | {name: np.stack([value, 1.01 * value])}, **sizes)
            np.testing.assert_allclose(at_once, [expected, other], rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("text", FORMULAS[:14])
def test_the_paths_for_many_rows(text):
    formula, function = compiled(text)
    point = Reference(2, fixed={ex.Size("N"): np.array([[40]])})
    values, sizes = arguments(formula, function, point)
    found = function(**values, **sizes)
    function.func.__globals__["_block_length"] = lambda width: 1
    np.testing.assert_allclose(found, function(**values, **sizes), rtol=1e-10)


@pytest.mark.parametrize("text", DISTANCES)
def test_an_offset_does_not_change_a_distance(text):
    formula, function = compiled(text)
    values, _ = arguments(formula, function, Reference(3))
    far = {name: values[name] + 1e9 for name in "XZ"}
    near = {name: far[name] - 1e9 for name in "XZ"}
    np.testing.assert_allclose(function(**values | far), function(**values | near), rtol=1e-14)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_distance_whose_square_is_out_of_range(scale):
    points = scale * np.array([[0, 0], [3, 4]])
    np.testing.assert_allclose(compiled(DISTANCES[0])[1](points, points)[0], [0, 5 * scale])


@pytest.mark.parametrize(
    "text",
    [
        "sum(sum(eye(N)[i, j] + tanh(v[i] - v[j]), j, N), i, N)",
        "entries(sum(tanh(v[i] * sum(tanh(v[j] - v[k]), k, N)), j, N), i, N)",
    ],
)
def test_memory_is_bounded(text):
    function, v = compiled(text)[1], np.linspace(0, 1, 2500)
    tracemalloc.start()
    function(v)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < v.nbytes * len(v) / 2


def test_a_free_index_is_passed_from_0_and_counts_from_1():
    assert compiled("i * v[i]")[1]([5, 6], i=1) == 12
