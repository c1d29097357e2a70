"""Models that combine the parts in different ways, against plain references."""

import functools
import inspect
import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import gaussderiv as gd

rng = np.random.default_rng(3)
FOLDER = Path(__file__).parent / "models"
CASES = {}


@functools.cache
def module(name, target="numpy"):
    return gd.infer(FOLDER / f"{name}.model").functions(target)


def case(**values):
    """The reference gives the log evidence, and the posterior means that it knows."""

    def register(reference):
        CASES[reference.__name__] = reference, values
        return reference

    return register


def spd(size, *batch):
    root = rng.normal(size=(*batch, size, size))
    return root @ root.mT / size + np.eye(size) / 2


def gaussian(x, mean, covariance):
    return stats.multivariate_normal(cov=covariance).logpdf(x - mean)


def mixed(scores, name="z"):
    return special.logsumexp(scores, 1).sum(), {name: special.softmax(scores, 1)}


def by_quadrature(name, low, high, joint):
    mass, first = (
        integrate.quad(lambda u, k=k: u**k * joint(u), low, high, epsabs=0)[0] for k in (0, 1)
    )
    return np.log(mass), {name: first / mass}


def linear(data, A, mean, prior, noise):
    covariance = A @ prior @ A.T + noise
    shift = np.linalg.solve(covariance, (data - mean @ A.T).T).T @ A @ prior
    return np.sum(gaussian(data, mean @ A.T, covariance)), mean + shift


def forward_backward(w, A, scores):
    ahead, behind = [np.log(w) + scores[0]], [np.zeros(len(w))]
    for early, late in zip(scores[1:], scores[:0:-1], strict=True):
        ahead.append(special.logsumexp(ahead[-1][:, None] + np.log(A), 0) + early)
        behind.append(special.logsumexp(np.log(A) + late + behind[-1], 1))
    return special.logsumexp(ahead[-1]), {"s": special.softmax(np.add(ahead, behind[::-1]), 1)}


LABELS = rng.integers(3, size=90)
POINTS = np.array([[0, 0], [5, 1], [-1, 5]])[LABELS] + rng.normal(size=(90, 2))
CENTRES, THIRDS = np.array([[0.5, 0], [4, 1], [-1, 4]]), np.ones(3) / 3
RUNS = np.repeat(rng.integers(2, size=16), 5)
STICKY, HALVES = np.array([[0.7, 0.3], [0.4, 0.6]]), np.array([0.4, 0.6])
FACTORS = rng.normal(size=(120, 2)) @ rng.normal(size=(2, 5)) + rng.normal(size=(120, 5)) + 2


@case(x=[1, 0, 1, 1, 0, 1], a=2.0, b=0.7)
def coin(x, a, b):
    return by_quadrature(
        "p", 0, 1, lambda p: stats.beta.pdf(p, a, b) * stats.bernoulli.pmf(x, p).prod()
    )


@case(x=[3, 0, 7, 2], e=np.array([1, 0.2, 3, 1]), a=2.0, b=0.7)
def exposures(x, e, a, b):
    prior = stats.gamma(a, scale=1 / b)
    return by_quadrature("rate", 0, 40, lambda r: prior.pdf(r) * stats.poisson.pmf(x, r * e).prod())


@case(x=[0, 2, 2, 1, 2, 0], alpha=np.array([0.5, 1, 2, 3]))
def die(x, alpha):
    total, counts = 0, alpha.copy()
    for face in x:
        total += np.log(counts[face] / counts.sum())
        counts[face] += 1
    return total, {"w": counts / counts.sum()}


@case(y=rng.normal(size=7), x=rng.normal(size=(7, 2)), m=np.ones(2), V=spd(2), a=2.5, b=1.5)
def unknown_noise(y, x, m, V, a, b):
    prior = stats.invgamma(a, scale=b)
    fit = functools.partial(linear, y, x, m)
    total, means = by_quadrature(
        "s", 0, np.inf, lambda s: prior.pdf(s) * np.exp(fit(s * V, s * np.eye(len(y)))[0])
    )
    return total, means | {"w": fit(V, np.eye(len(y)))[1]}


@case(x=rng.normal(size=(6, 3)), m=np.ones(3), Psi=spd(3), kappa=0.6, nu=5.5)
def unknown_covariance(x, m, Psi, kappa, nu):
    total = 0
    for point in x:
        total += stats.multivariate_t.logpdf(point, m, Psi * (kappa + 1) / kappa / (nu - 2), nu - 2)
        Psi = Psi + kappa / (kappa + 1) * np.outer(point - m, point - m)
        m, kappa, nu = (kappa * m + point) / (kappa + 1), kappa + 1, nu + 1
    return total, {"mu": m, "Sigma": Psi / (nu - 4)}


@case(y=POINTS[:, 0], g=LABELS, mu=0.3, s=2.0, v=1.5, K=4)
def groups(y, g, mu, s, v, K):
    total, theta = linear(y, np.eye(K)[g], np.full(K, mu), v * np.eye(K), s * np.eye(len(y)))
    return total, {"theta": theta}


@case(y=3 * rng.normal(size=8) + 1, s=rng.random(8) + 0.5, u=9.0, v=2.0)
def schools(y, s, u, v):
    prior = u + np.diag([0, *[v] * 8])
    total, both = linear(y, np.eye(9)[1:], np.zeros(9), prior, np.diag(s**2))
    return total, {"mu": both[0], "theta": both[1:]}


@case(
    y=POINTS[:, 0] * (1 + 2 * (LABELS > 0)) + rng.normal(size=90),
    x=POINTS,
    w=HALVES,
    b=np.array([[1.0, 0], [2, 0]]),
    s=np.ones(2),
)
def regressions(y, x, w, b, s):
    return mixed(np.log(w) + stats.norm.logpdf(y[:, None], x @ b.T, np.sqrt(s)))


@case(x=rng.poisson(2 + 9 * RUNS), w=HALVES, rate=np.array([1.0, 7]))
def counts(x, w, rate):
    return mixed(np.log(w) + stats.poisson.logpmf(x[:, None], rate))


@case(
    x=1 * (rng.random((80, 6)) < 0.25 + 0.5 * RUNS[:, None]),
    w=HALVES,
    P=np.repeat([[0.4], [0.6]], 6, 1),
)
def answers(x, w, P):
    return mixed(np.log(w) + stats.bernoulli.logpmf(x[:, None], P).sum(2))


@case(x=FACTORS, W=rng.normal(size=(5, 2)), mu=np.ones(5), s=2.0)
def principal(x, W, mu, s):
    total, z = linear(x - mu, W, np.zeros(2), np.eye(2), s * np.eye(5))
    return total, {"z": z}


@case(x=POINTS, mu=np.zeros(2), Sigma=spd(2), nu=4.0)
def heavy_tails(x, mu, Sigma, nu):
    distances = ((x - mu) @ np.linalg.inv(Sigma) * (x - mu)).sum(1)
    return stats.multivariate_t.logpdf(x, mu, Sigma, nu).sum(), {"u": (nu + 2) / (nu + distances)}


@case(x=POINTS, w=THIRDS, mu=CENTRES, s=np.array([1.0, 2, 3]), C=spd(2))
def spheres(x, w, mu, s, C):
    return mixed(
        np.log(w) + np.transpose([gaussian(x, m, v * C) for m, v in zip(mu, s, strict=True)])
    )


@case(x=POINTS, w=THIRDS, mu=CENTRES, Sigma=np.stack([np.diag([1.0, 2])] * 3))
def axes(x, w, mu, Sigma):
    return mixed(np.log(w) + np.transpose([gaussian(x, *p) for p in zip(mu, Sigma, strict=True)]))


def as_one_gaussian(y, m, P, A, Q, H, R, pushes):
    count, size = len(y), len(m)
    spread = np.linalg.inv(np.eye(count * size) - np.kron(np.eye(count, k=-1), A))
    shocks = np.kron(np.eye(count), Q)
    shocks[:size, :size] = P
    seen = ~np.isnan(y.ravel())
    mean, unit = spread @ np.concatenate([m, *pushes[1:]]), np.eye(count)
    noise = np.kron(unit, R)[seen][:, seen]
    total, z = linear(
        y.ravel()[seen], np.kron(unit, H)[seen], mean, spread @ shocks @ spread.T, noise
    )
    return total, z.reshape(count, size)


PUSHES = rng.normal(size=(40, 1))
TRACK = np.cumsum(PUSHES, 0) % 3 * [1, 2, -1] + rng.normal(size=(40, 3))
TRACK[[0, 7, 8, 39]] = np.nan


@case(
    y=TRACK,
    u=PUSHES,
    m=np.ones(1),
    P=np.eye(1),
    Q=np.eye(1),
    A=np.eye(1) / 2,
    B=np.eye(1),
    H=np.ones((3, 1)),
    r=2.0,
)
def controlled(y, u, m, P, Q, A, B, H, r):
    total, z = as_one_gaussian(y, m, P, A, Q, H, r * np.eye(3), u @ B.T)
    return total, {"z": z}


@case(y=np.cumsum(rng.normal(size=40)) + rng.normal(size=40), m=0.0, v=3.0, q=0.5, r=2.0)
def level(y, m, v, q, r):
    one = np.eye(1)
    total, z = as_one_gaussian(
        y[:, None], [m], v * one, one, q * one, one, r * one, np.zeros((len(y), 1))
    )
    return total, {"z": z[:, 0]}


@case(
    x=np.where(np.arange(80) % 9, rng.poisson(2 + 6 * RUNS), np.nan),
    w=HALVES,
    A=STICKY,
    rate=np.array([1.0, 7]),
)
def quakes(x, w, A, rate):
    return forward_backward(w, A, np.nan_to_num(stats.poisson.logpmf(x[:, None], rate)))


@case(
    x=2 * RUNS + rng.integers(2, size=80),
    w=HALVES,
    A=STICKY,
    E=np.array([[3, 3, 2, 2], [2, 2, 3, 3]]) / 10,
)
def symbols(x, w, A, E):
    return forward_backward(w, A, np.log(E[:, x].T))


def switched():
    y = [0.5]
    for run in RUNS[1:]:
        y.append((0.9 - 1.6 * run) * y[-1] + rng.normal())
    return np.array(y)


@case(y=switched(), w=HALVES, A=STICKY, a=np.array([0.5, -0.5]), v=2.0)
def switching(y, w, A, a, v):
    later = stats.norm.logpdf(y[1:, None], a * y[:-1, None], np.sqrt(v))
    return forward_backward(w, A, np.vstack([[stats.norm.logpdf(y[0])] * 2, later]))


@case(y=POINTS, A=np.eye(2) / 2, Q=spd(2))
def autoregression(y, A, Q):
    return gaussian(y[0], 0, np.eye(2)) + gaussian(y[1:], y[:-1] @ A.T, Q).sum(), {}


@case(x=POINTS[:, 0], p=0.4, v=2.0, mu=3.0)
def outliers(x, p, v, mu):
    total, means = mixed(np.log([1 - p, p]) + stats.norm.logpdf(x[:, None], [0, mu], np.sqrt(v)))
    return total, {"z": means["z"][:, 1]}


@case(x=POINTS, w=THIRDS, W=rng.normal(size=(3, 2, 1)) / 3, mu=CENTRES, v=1.5)
def analysers(x, w, W, mu, v):
    scores = [gaussian(x, m, B @ B.T + v * np.eye(2)) for m, B in zip(mu, W, strict=True)]
    total, means = mixed(np.log(w) + np.transpose(scores), "s")
    each = [
        linear(x - m, B, np.zeros(1), np.eye(1), v * np.eye(2))[1]
        for m, B in zip(mu, W, strict=True)
    ]
    return total, means | {"z": np.einsum("ik,kiq->iq", means["s"], each)}


@case(x=rng.poisson(1 + 3 * LABELS), g=LABELS, a=2.0, b=3.0, K=3)
def batches(x, g, a, b, K):
    sums, sizes = np.bincount(g, x), np.bincount(g)
    terms = (
        special.gammaln(a + sums)
        - special.gammaln(a)
        + a * np.log(b)
        - (a + sums) * np.log(b + sizes)
    )
    return terms.sum() - special.gammaln(x + 1).sum(), {"rate": (a + sums) / (b + sizes)}


own = np.random.default_rng(4)
DESIGN, TEAMS = own.normal(size=(30, 3)), own.integers(6, size=(2, 50))


@case(y=DESIGN @ [2, -1, 3] + own.normal(size=30), X=DESIGN, v=np.array([1.0, 2, 3]), s=0.5)
def relevance(y, X, v, s):
    total, b = linear(y, X, np.zeros(3), np.diag(v), s * np.eye(len(y)))
    return total, {"b": b}


@case(y=TEAMS[0] - TEAMS[1] + own.normal(size=50), a=TEAMS[0], b=TEAMS[1], s=2.0, v=1.5, K=6)
def matches(y, a, b, s, v, K):
    unit = np.eye(K)
    total, u = linear(y, unit[a] - unit[b], np.zeros(K), v * unit, s * np.eye(len(y)))
    return total, {"u": u}


@case(x=DESIGN[:5], a=2.5, b=1.5, c=0.7)
def columns(x, a, b, c):
    ones = np.ones((len(x), 1))
    each = [unknown_noise(y, ones, np.zeros(1), np.eye(1) / c, a, b) for y in x.T]
    means = {"mu": [m["w"][0] for _, m in each], "v": [m["s"] for _, m in each]}
    return sum(total for total, _ in each), {key: np.array(v) for key, v in means.items()}


@case(y=TRACK, c=np.array([1.0, 2, -1]), q=0.5, r=np.array([1.0, 2, 0.5]))
def sensors(y, c, q, r):
    one, still = np.eye(1), np.zeros((len(y), 1))
    total, z = as_one_gaussian(y, [0], one, one, q * one, c[:, None], np.diag(r), still)
    return total, {"z": z[:, 0]}


@case(y=np.cumsum(own.normal(size=40)) * 2, a=0.5, b=0.2, q=0.5, r=1.0)
def feedback(y, a, b, q, r):
    one, pushes = np.eye(1), b * np.roll(y, 1)[:, None]
    total, z = as_one_gaussian(y[:, None], [0], one, a * one, q * one, one, r * one, pushes)
    return total, {"z": z[:, 0]}


@case(
    y=12 * RUNS + 4 * own.integers(2, size=80) + own.normal(size=80),
    w=HALVES,
    A=STICKY,
    p=STICKY,
    m=np.array([[1.0, 3], [11, 17]]),
    v=4.0,
)
def voices(y, w, A, p, m, v):
    scores = np.log(p) + stats.norm.logpdf(y[:, None, None], m, np.sqrt(v))
    total, means = forward_backward(w, A, special.logsumexp(scores, 2))
    return total, means | {"c": np.einsum("tk,tkl->tl", means["s"], special.softmax(scores, 2))}


@case(y=own.poisson(own.gamma(4, 0.5 + 4 * RUNS)), w=HALVES, A=STICKY, a=4.0, b=np.array([1, 0.3]))
def bursts(y, w, A, a, b):
    total, means = forward_backward(w, A, stats.nbinom.logpmf(y[:, None], a, b / (1 + b)))
    return total, means | {"u": (means["s"] * (a + y[:, None]) / (b + 1)).sum(1)}


@pytest.mark.parametrize("name", CASES)
def test_the_evidence_and_the_means(name):
    reference, values = CASES[name]
    evidence, means = reference(**values)
    assert module(name).log_evidence(**values) == pytest.approx(evidence, rel=1e-8)
    found = module(name).posterior_mean(**values)
    assert found.keys() == means.keys()
    for variable, mean in means.items():
        np.testing.assert_allclose(found[variable], mean, rtol=1e-6, atol=1e-9, strict=True)


def nudges(name, value):
    """Small moves that keep its constraint."""
    noise = 1e-4 * rng.normal(size=np.shape(value))
    for sign in (1, -1):
        moved = value * np.exp(sign * (noise + noise.mT if name in ("Sigma", "Q") else noise))
        is_shares = (
            name in ("w", "A", "E", "p") and np.ndim(value) and np.allclose(np.sum(value, -1), 1)
        )
        yield moved / moved.sum(-1, keepdims=True) if is_shares else moved


@pytest.mark.parametrize(
    "name", [n for n in CASES if "\nfit" in (FOLDER / f"{n}.model").read_text()]
)
def test_em_climbs_to_a_stationary_point(name):
    reference, values = CASES[name]
    fitted = module(name).fit(**values, tolerance=1e-7)
    history = fitted.pop("log_evidence")
    assert fitted.pop("converged")
    assert np.diff(history).min() > -1e-9
    assert fitted.keys() == module(name).em_step(**values).keys()
    top = reference(**values | fitted)[0]
    assert top == pytest.approx(history[-1], abs=1e-6)
    for symbol, value in fitted.items():
        for moved in nudges(symbol, value):
            assert reference(**values | fitted | {symbol: moved})[0] < top + 1e-6


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("counts", {"K": 2}), ("answers", {"K": 2}), ("principal", {"k": 2}), ("heavy_tails", {}),
        ("axes", {"K": 3}), ("quakes", {}), ("level", {}), ("groups", {}), ("autoregression", {}),
    ],
)  # fmt: skip
def test_a_seeded_start_does_as_well_as_a_good_one(name, sizes):
    fit, values = module(name).fit, CASES[name][1]
    optional = [p.name for p in inspect.signature(fit).parameters.values() if p.default is None]
    data = {key: value for key, value in values.items() if key not in optional} | sizes
    first, second = fit(**data), fit(**data)
    assert first["log_evidence"][-1] > fit(**values)["log_evidence"][-1] - 1e-2
    np.testing.assert_array_equal(first["log_evidence"], second["log_evidence"])


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_short_chain_against_the_joint(count):
    values = CASES["symbols"][1] | {"x": np.array([0, 3, 1, 2])[:count]}
    x, w, A, E = values.values()
    paths = map(np.array, itertools.product(range(2), repeat=count))
    joint = sum(w[s[0]] * A[s[:-1], s[1:]].prod() * E[s, x].prod() for s in paths)
    assert module("symbols").log_evidence(**values) == pytest.approx(np.log(joint))
    values = CASES["level"][1] | {"y": np.array([1.0, -2, 0.5, 3])[:count]}
    assert module("level").log_evidence(**values) == pytest.approx(level(**values)[0])
    np.testing.assert_allclose(
        module("level").posterior_mean(**values)["z"], level(**values)[1]["z"]
    )


def test_impossible_transitions_and_far_data_stay_exact():
    values = {
        "x": [0, 900, 0],
        "w": [1, 0],
        "A": [[0.5, 0.5], [0, 1]],
        "rate": np.array([1.0, 900]),
    }
    with np.errstate(divide="ignore"):
        evidence, means = quakes(**{key: np.array(value) for key, value in values.items()})
    assert module("quakes").log_evidence(**values) == pytest.approx(evidence)
    np.testing.assert_allclose(
        module("quakes").posterior_mean(**values)["s"], means["s"], atol=1e-12
    )


def test_the_predictive_density_is_a_ratio_of_evidences():
    for name, new in (
        ("unknown_covariance", {"x": POINTS[:2, [0, 1, 0]]}),
        ("exposures", {"x": [4], "e": [2]}),
    ):
        reference, values = CASES[name]
        both = values | {key: np.concatenate([values[key], more]) for key, more in new.items()}
        found = module(name).log_predictive(**values, **{f"{k}_star": v for k, v in new.items()})
        assert found == pytest.approx(reference(**both)[0] - reference(**values)[0], rel=1e-7)


@pytest.mark.parametrize("name", ["unknown_covariance", "unknown_noise"])
def test_one_new_draw_follows_a_students_t(name):
    last = gd.infer(FOLDER / f"{name}.model").derivations[-1]
    assert str(last.result).startswith("student_t(")


def test_a_bound_is_under_the_evidence_and_rises_with_fit():
    Phi = rng.normal(size=(30, 4))
    values = {
        "t": Phi @ [1, 2, 0, -1] + rng.normal(size=30),
        "Phi": Phi,
        "a": 2.0,
        "b": 1.0,
        "beta": 0.4,
    }

    def joint(alpha):
        fit = linear(values["t"], Phi, np.zeros(4), np.eye(4) / alpha, np.eye(30) / 0.4)[0]
        return stats.gamma.pdf(alpha, 2) * np.exp(fit)

    assert 0 < by_quadrature("", 0, 30, joint)[0] - module("precisions").elbo(**values) < 0.1
    assert np.diff(module("precisions").fit(**values)["log_evidence"]).min() > -1e-9


def test_a_precision_for_each_weight_meets_its_own_fixed_point():
    y, c, d = CASES["relevance"][1]["y"], 2.0, 0.5
    found = module("precision_each").posterior_mean(y=y, x=DESIGN, s=0.5, c=c, d=d)
    covariance = np.linalg.inv(np.diag(found["a"]) + DESIGN.T @ DESIGN / 0.5)
    np.testing.assert_allclose(found["b"], covariance @ DESIGN.T @ y / 0.5, rtol=1e-6)
    squares = found["b"] ** 2 + np.diag(covariance)
    np.testing.assert_allclose(found["a"], (c + 0.5) / (d + squares / 2), rtol=1e-6)


def test_a_variational_mixture_of_counts_against_all_labellings():
    x = np.array([0, 1, 2, 30, 33, 1, 28])
    evidence = -np.inf
    for z in itertools.product(range(2), repeat=len(x)):
        z, sizes = np.array(z), np.bincount(z, minlength=2)
        rates = sum(
            batches(x[z == k], np.zeros(sizes[k], int), 2, 0.2, 1)[0] for k in range(2) if sizes[k]
        )
        evidence = np.logaddexp(evidence, rates + special.betaln(*(sizes + 1)))
    bound = module("rates").elbo(x=x, a=2, b=0.2, c=1, K=2)
    assert bound == pytest.approx(evidence - np.log(2), abs=1e-3)  # one of two mirror images


@pytest.mark.parametrize("target", ["torch", "jax", "numba"])
@pytest.mark.parametrize("name", ["axes", "quakes", "controlled", "unknown_covariance"])
def test_every_target(name, target):
    import targets  # noqa: F401

    values, ours, plain = CASES[name][1], module(name, target), module(name)
    assert float(ours.log_evidence(**values)) == pytest.approx(plain.log_evidence(**values))
    function = "em_step" if hasattr(plain, "em_step") else "posterior_mean"
    for key, expected in getattr(plain, function)(**values).items():
        np.testing.assert_allclose(getattr(ours, function)(**values)[key], expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("counts", {"x": [1, 2.5]}, "x must be counts"),
        ("counts", {"x": [1, np.nan]}, "x has a NaN"),
        ("counts", {"w": [0.5, 0.6]}, "w must be probabilities"),
        ("counts", {"x": [[1], [2]]}, "x must have 1 axes"),
        ("counts", {"rate": [0, 0]}, "no probability"),
        ("coin", {"x": [0, 2]}, "x must be 0 or 1"),
        ("die", {"x": [0, 4]}, "from 0 to 3"),
        ("answers", {"P": np.full((2, 6), 1.2)}, "between 0 and 1"),
        ("axes", {"Sigma": np.ones((3, 2, 2))}, "Sigma must be a diagonal"),
        ("controlled", {"y": np.where(np.eye(40, 3), np.nan, 1)}, "only partly NaN"),
        ("unknown_covariance", {"nu": 1.5}, "must be positive"),
    ],
)
def test_values_outside_the_support_are_refused(name, change, message):
    with pytest.raises(ValueError, match=message):
        module(name).log_evidence(**CASES[name][1] | change)


def test_a_component_that_empties_or_collapses():
    values = CASES["axes"][1]
    with pytest.raises(ValueError, match="collapsed or has no data left"):
        module("axes").em_step(**values | {"mu": np.add(CENTRES, [[0], [0], [1e4]])})
    with pytest.raises(ValueError, match="collapsed"):
        module("axes").fit(
            **values
            | {"x": np.vstack([POINTS, [[40.1, 40.3]] * 3]), "mu": [[0, 0], [4, 1], [40, 40]]}
        )


def test_fit_says_when_it_has_not_converged():
    with pytest.warns(RuntimeWarning, match="not converged in 3 steps"):
        assert not module("principal").fit(**CASES["principal"][1], most_steps=3)["converged"]
