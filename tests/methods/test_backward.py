import json

import numpy as np
import pytest
from reference import Reference

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv.explaining.plain import definitions_in

NETWORK = (
    "x: vector(n); W: matrix(m, n); b: vector(m); V: matrix(k, m); t: vector(k); "
    "a = W x + b; h = relu(a); z = V h; L = logsumexp(z) - t' z"
)
ATTENTION = (
    "X: matrix(n, d); A, B, C: matrix(d, d); G: matrix(n, d); Q = X A; K = X B; V = X C; "
    "S = Q K' / sqrt(d); P = softmax(S, axis=1); Y = X + P V; L = tr(G' Y)"
)
LAYER_NORM = (
    "x, g, w: vector(n); e: positive; r = x - mean(x); s = sqrt(r' r / n + e); h = r / s; "
    "y = w .* h; L = g' y"
)
KERNEL = (
    "X: matrix(N, D); y: vector(N); l, s: positive; K[i, j] = exp(-norm(X[i, :] - X[j, :])^2 / l); "
    "C = K + s eye(N); L = log(normal(y, 0, C))"
)


def backward(let, variable, **how):
    return gd.gradient(gd.parse("L", let), gd.parse(variable, let), **how)


def adjoints(derivation):
    return {n.name: str(n.operand) for n in definitions_in(derivation) if n.name.endswith("_bar")}


def test_each_layer_has_one_adjoint_from_the_one_before():
    derivation = backward(NETWORK, "W")
    assert adjoints(derivation) == {
        "z_bar": "softmax(z) - t",
        "h_bar": "V.T @ z_bar",
        "a_bar": "hadamard(step(a), h_bar)",
    }
    assert str(derivation.result) == "a_bar @ x.T"


@pytest.mark.parametrize(
    ("let", "variable"),
    [
        (NETWORK, "b"),
        (ATTENTION, "X"),
        (ATTENTION, "B"),
        (LAYER_NORM, "x"),
        (KERNEL, "X"),
        (KERNEL, "l"),
    ],
)
def test_the_backward_pass_agrees_with_finite_differences(let, variable):
    derivation, at = backward(let, variable, method="backward"), Reference(3)
    assert adjoints(derivation)
    np.testing.assert_allclose(at(derivation.result), at(derivation.start), rtol=1e-5, atol=1e-7)


def test_the_author_s_names_survive_and_a_difference_of_rows_stays_whole():
    assert adjoints(backward(LAYER_NORM, "x"))["r_bar"] == "h_bar / s + s_bar * r / (s * n)"
    result = str(backward(KERNEL, "X").result)
    assert "K[i, j]" in result
    assert "(X[i, :] - X[j, :])" in result


def test_one_formula_is_given_on_request_or_where_it_is_much_shorter():
    assert not adjoints(backward(NETWORK, "W", method="differential"))
    gain = (
        "P: spd(n); R: spd(m); H: matrix(m, n); S = H P H' + R; K = P H' inv(S); L = tr(P - K H P)"
    )
    assert str(backward(gain, "R").result) == "K.T @ K"
    assert adjoints(backward(gain, "R", method="backward"))


def test_a_deep_network_costs_a_few_steps_a_layer():
    layers = [f"W{k}: matrix(n, n); h{k} = tanh(W{k} h{k - 1}) + h{k - 1}" for k in range(1, 13)]
    derivation = backward("; ".join(["h0: vector(n)", *layers, "L = h12' h12"]), "h0")
    assert len(adjoints(derivation)) == 12
    assert all(
        n.operand.weight < 20 for n in ex.nodes(derivation.result) if isinstance(n, ex.Named)
    )


def test_several_variables_share_their_adjoints(cli):
    arguments = "diff", "L", "--let", NETWORK, "--wrt", "W", "--wrt", "b", "--wrt", "V"
    answers = json.loads(cli(*arguments, "--json").out)
    assert [answer["result"] for answer in answers] == ["a_bar @ x.T", "a_bar", "z_bar @ h.T"]
    assert cli(*arguments).out.count("∂/∂z [L]") == 1
    module = {}
    exec(cli(*arguments, "--code").out, module)
    given = {"x": [1.0], "W": [[2.0]], "b": [1.0], "V": [[1.0], [0.0]], "t": [1.0, 0.0]}
    error = 1 / (1 + np.exp(-3)) - 1
    by_W, by_b, by_V = module["derivative"](**given)
    assert [by_W.item(), by_b.item(), *by_V.ravel()] == pytest.approx(
        [error, error, 3 * error, -3 * error]
    )
