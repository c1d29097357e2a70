"""Each distribution's record, in formulas and in code, against SciPy."""

import pickle

import numpy as np
import pytest
from scipy import stats

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.syntax import Scope

LET = (
    "t, a, b: positive; X, W: spd(2); p, q: fraction; w: probabilities(3); c: positive(3); "
    "z: label(3); y: binary; k: count; x, m: vector(2)"
)
W = np.array([[2, 0.3], [0.3, 1]])
AT = {
    "t": 1.3, "a": 6.5, "b": 1.7, "X": np.array([[1, -0.2], [-0.2, 3]]), "W": W, "p": 0.3, "q": 0.6,
    "w": np.array([0.2, 0.5, 0.3]), "c": np.array([1.5, 2, 4]), "z": 1, "y": 1, "k": 4,
    "x": np.array([0.5, -1]), "m": np.array([1.0, 2]),
}  # fmt: skip
PEERS = {
    "gamma(t, a, b)": stats.gamma(6.5, scale=1 / 1.7),
    "inverse_gamma(t, a, b)": stats.invgamma(6.5, scale=1.7),
    "wishart(X, W, a)": stats.wishart(6.5, W),
    "inverse_wishart(X, W, a)": stats.invwishart(6.5, W),
    "beta(p, a, b)": stats.beta(6.5, 1.7),
    "dirichlet(w, c)": stats.dirichlet(AT["c"]),
    "categorical(z, w)": stats.rv_discrete(values=([0, 1, 2], AT["w"])),
    "bernoulli(y, q)": stats.bernoulli(0.6),
    "poisson(k, b)": stats.poisson(1.7),
    "student_t(x, m, W, a)": stats.multivariate_t(AT["m"], W, df=6.5),
}
every_density = pytest.mark.parametrize("text", PEERS)


def value_of(formula):
    inputs = ex.symbols_in(formula)
    return gd.lambdify(inputs, formula)(*[AT[symbol.name] for symbol in inputs])


def worked_out(text):
    return value_of(gd.simplify(text, let=LET).result)


def test_every_record_has_a_peer():
    records = {record for record in ex.OPERATORS if issubclass(record, op.Distribution)}
    assert {type(gd.parse(text, LET)) for text in PEERS} == records


@every_density
def test_the_density(text):
    node, peer = gd.parse(text, LET), PEERS[text]
    expected = (getattr(peer, "logpmf", None) or peer.logpdf)(AT[node.operand.name])
    assert value_of(gd.log(node)) == pytest.approx(expected)
    assert value_of(node) == pytest.approx(np.exp(expected))
    assert gd.check(f"log({text}) = {node.log_density}", let=LET).status == "holds"
    assert gd.parse(str(node), Scope.of(node).names.values()) is node
    assert pickle.loads(pickle.dumps(node)) is node


@pytest.mark.parametrize("text", [text for text in PEERS if "categorical" not in text])
def test_the_mean(text):
    peer = PEERS[text]
    expected = AT["m"] if "student" in text else peer.mean()
    assert worked_out(f"expect({gd.parse(text, LET).operand}, {text})") == pytest.approx(expected)


@pytest.mark.parametrize(
    "text", [t for t in PEERS if not t.startswith(("poisson", "student", "inverse_w"))]
)
def test_the_entropy(text):
    assert worked_out(f"entropy({text})") == pytest.approx(PEERS[text].entropy())


def test_the_inverse_wisharts_entropy_against_draws():
    peer = PEERS["inverse_wishart(X, W, a)"]
    draws = np.moveaxis(peer.rvs(4000, random_state=0), 0, -1)
    found = worked_out("entropy(inverse_wishart(X, W, a))")
    assert found == pytest.approx(-peer.logpdf(draws).mean(), abs=0.15)


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        ("gamma(t, a, b)", "gamma(t, 2, 3)", stats.gamma(2, scale=1 / 3)),
        ("gamma(t, a, b)", "inverse_gamma(t, 2, 3)", stats.invgamma(2, scale=3)),
        ("beta(p, a, b)", "beta(p, 2, 3)", stats.beta(2, 3)),
    ],
)
def test_a_divergence_against_quadrature(first, second, other):
    peer = PEERS[first]
    expected = peer.expect(lambda u: peer.logpdf(u) - other.logpdf(u))
    assert worked_out(f"kl({first}, {second})") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("expect(log(t), gamma(t, a, b)) = digamma(a) - log(b)", "holds"),
        ("expect(log(t), gamma(t, a, b)) = log(a / b)", "refuted"),
        ("expect(X, wishart(X, W, a + 1)) = (a + 1) W", "holds"),
        ("expect(X, wishart(X, W, a + 1)) = W / (a + 1)", "refuted"),
        ("expect(c[z], categorical(z, w)) = w' c", "holds"),
        ("c[z] = c[1]", "refuted"),
        ("grad(log(poisson(k, b)), b) = k / b - 1", "holds"),
    ],
)
def test_claims(claim, status):
    assert gd.check(claim, let=LET).status == status


def test_the_divergence_of_two_poissons():
    let = "x: count; a, b: positive"
    found = gd.simplify("kl(poisson(x, a), poisson(x, b))", let=let).result
    gd.assert_identity(f"{found} = a log(a / b) + b - a", let=let)
    with pytest.raises(gd.Refuted):
        gd.assert_identity("expect(x^2, poisson(x, a)) = a^2", let=let)
    gd.assert_identity("expect(x^2, poisson(x, a)) = a^2 + a", let=let)


@pytest.mark.parametrize(
    ("formula", "variable", "book"),
    [
        ("log(poisson(y, a))", "a", "y / a - 1"),
        ("log(bernoulli(h, sigmoid(w' x)))", "w", "(h - sigmoid(w.T @ x)) * x"),
        ("gamma(t, a, c)", "c", "gamma(t, a, c) * (a / c - t)"),
        ("log(normal(x, w, S) / normal(x, v, S))", "x", "inv(S) @ (w - v)"),
    ],
)
def test_the_gradient_of_a_density(formula, variable, book):
    let = "y: count; h: binary; t, a, c: positive; v, w, x: vector(n); S: spd(n)"
    found = gd.gradient(formula, variable, let=let).result
    gd.assert_identity(found, book, let=let)
    assert found.weight <= gd.parse(book, let).weight
