"""Data in awkward units, and models at the edge of the language."""

import numpy as np
import pytest
from scipy import special, stats

import gaussderiv as gd

rng = np.random.default_rng(5)
GROUPS = """
y: scalar[N]; g: label(K)[N]; u: scalar[K]; mu: scalar; s, v: positive
u[k] ~ normal(mu, v)
y[i] ~ normal(u[g[i]], s)
observe y
fit mu, v, s
"""
LEVEL = """
y, z: scalar[T]; m: scalar; q, r: positive
z[1] ~ normal(m, q)
z[t] ~ normal(z[t - 1], q)
y[t] ~ normal(z[t], r)
observe y
fit m, q, r
"""


@pytest.mark.parametrize(("unit", "origin"), [(1e4, 0), (1e-12, 0), (1, 1000), (1e8, 1e9)])
@pytest.mark.parametrize("text", [GROUPS, LEVEL], ids=["groups", "level"])
def test_a_fit_does_not_depend_on_the_unit(text, unit, origin):
    model, rng = gd.infer(text).functions(), np.random.default_rng(1)
    g = np.arange(60) // 10
    y = 2 * rng.normal(size=6)[g] + rng.normal(size=60)
    known = {"g": g, "K": 6} if text is GROUPS else {}
    plain, moved = (model.fit(data, **known, tolerance=1e-4) for data in (y, y * unit + origin))
    assert moved["converged"]
    assert (np.diff(moved["log_evidence"]) > -1e-6).all()
    expected = plain["log_evidence"][-1] - 60 * np.log(unit)
    assert moved["log_evidence"][-1] == pytest.approx(expected, abs=0.01)


def test_data_without_spread_are_refused():
    with pytest.raises(ValueError, match="collapsed"):
        gd.infer(LEVEL).functions().fit(np.full(20, 5.0))


def test_an_update_outside_its_kind_is_refused():
    model = gd.infer("x: scalar[N]; b: positive\nx[i] ~ normal(b, 1)\nobserve x\nfit b").functions()
    assert model.fit([1.0, 2.0])["b"] == pytest.approx(1.5)
    with pytest.raises(ValueError, match="the best b for these data is not positive"):
        model.em_step([-1.0, -2.0], 1.0)


@pytest.mark.parametrize("target", ["numpy", "numba", "torch"])
def test_a_known_label_in_a_gaussian_chain(target):
    model = gd.infer("""
    y, z: scalar[T]; g: label(K)[T]; d: scalar[K]
    z[1] ~ normal(0, 1)
    z[t] ~ normal(z[t - 1], 1)
    y[t] ~ normal(z[t] + d[g[t]], 1)
    observe y
    """).functions(target)
    steps = np.arange(1, 4)
    joint = stats.multivariate_normal([1, 2, 1], np.minimum.outer(steps, steps) + np.eye(3))
    found = model.log_evidence(y=np.array([1.0, 2, 3]), g=[0, 1, 0], d=[1, 2])
    assert float(found) == pytest.approx(joint.logpdf([1, 2, 3]))


@pytest.mark.parametrize(
    ("line", "predicts"),
    [
        ("y[i] ~ normal(b x[i], 1)", True),
        ("v ~ normal(X w + b ones(N), 2 I)", True),
        ("y[i] ~ normal(b i, 1)", False),
        ("y[i] ~ normal(b, N)", False),
        ("y[i] ~ normal(b (x[i] - sum(x[j], j, N) / N), 1)", False),
        ("y[i] ~ normal(b (x[i] - x[1]), 1)", False),
        ("v ~ normal(b X w, I + X X')", False),
        ("y[1] ~ normal(0, 1)\ny[t] ~ normal(b y[t - 1], 1)", False),
    ],
)
def test_new_data_are_predicted_only_where_rows_stand_alone(line, predicts):
    declarations = "x, y: scalar[N]; v: vector(N); X: matrix(N, 2); w: vector(2); b: scalar"
    text = f"{declarations}\nb ~ normal(0, 1)\n{line}\nobserve {line[0]}"
    assert (gd.infer(text).plan.prediction is not None) == predicts


def test_the_scalar_normal_gamma_prior():
    model = gd.infer("""
    y: scalar[N]; w: scalar; tau: positive
    tau ~ gamma(2, 3)
    w ~ normal(0, 1 / tau)
    y[i] ~ normal(w, 1 / tau)
    observe y
    """).functions()
    y = rng.normal(size=4)
    expected = stats.multivariate_t(np.zeros(4), 1.5 * (np.eye(4) + 1), df=4).logpdf(y)
    assert model.log_evidence(y) == pytest.approx(expected)


def test_the_complement_of_a_chance():
    text = "x: binary[N]; p: fraction\np ~ beta(2, 3)\nx[i] ~ bernoulli(1 - p)\nobserve x"
    found = gd.infer(text).functions().log_evidence([1, 1, 0])
    assert found == pytest.approx(special.betaln(3, 5) - special.betaln(2, 3))


def test_an_observed_chain_of_one_step():
    model = gd.infer("""
    s: label(K)[T]; w: probabilities(K); A: probabilities(K)[K]; a: positive(K)
    A[k] ~ dirichlet(a)
    s[1] ~ categorical(w)
    s[t] ~ categorical(A[s[t - 1]])
    observe s
    """).functions()
    assert model.log_evidence(s=[0], w=[0.3, 0.7], a=[1, 2]) == pytest.approx(np.log(0.3))


def test_one_label_for_all_the_data():
    model = gd.infer("""
    z: label(K); x: scalar[N]; w: probabilities(K); mu: vector(K)
    z ~ categorical(w)
    x[i] ~ normal(mu[z], 1)
    observe x
    """).functions()
    x, w, mu = np.array([0.5, 1, 2]), np.array([0.3, 0.7]), np.array([0.0, 2])
    scores = np.log(w) + stats.norm(mu).logpdf(x[:, None]).sum(0)
    assert model.log_evidence(x=x, w=w, mu=mu) == pytest.approx(special.logsumexp(scores))
    assert model.posterior_mean(x=x, w=w, mu=mu)["z"] == pytest.approx(special.softmax(scores))


@pytest.mark.parametrize(("origin", "width"), [(2000, 20), (2_460_000, 7), (1.7e9, 3600), (1e8, 1)])
def test_a_line_through_dates(origin, width):
    text = "x, y: scalar[N]; a, b: scalar; v: positive\ny[i] ~ normal(a + b x[i], v)"
    shares = np.random.default_rng(2).random((2, 100))
    x, y = origin + width * shares[0], 5 * shares[0] + shares[1]
    fitted = gd.infer(f"{text}\nobserve y\nfit a, b, v").functions().fit(x, y)
    assert fitted["converged"]
    assert fitted["b"] == pytest.approx(stats.linregress(x - origin, y).slope, rel=1e-3)


@pytest.mark.parametrize("unit", [1e-4, 1e-6, 1e6])
def test_an_intercept_beside_random_effects(unit):
    text = GROUPS.replace("normal(mu, v)", "normal(0, v)").replace("(u[g[i]]", "(mu + u[g[i]]")
    model, rng, g = gd.infer(text).functions(), np.random.default_rng(1), np.arange(60) // 6
    y = 2 * rng.normal(size=10)[g] + rng.normal(size=60)
    assert model.fit(y * unit, g, K=10)["mu"] / unit == pytest.approx(y.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("centre", "width"), [(2005, 15), (50_000, 5), (101_325, 20), (2.46e6, 365)]
)
def test_a_parabola_far_from_0_is_fitted(centre, width):
    model = gd.infer("""
        x, y: scalar[N]; a, b, c: scalar; s: positive
        y[i] ~ normal(a + b x[i] + c x[i]^2, s)
        observe y
        fit a, b, c, s
    """).functions()
    u = np.linspace(-1, 1, 40)
    y = 1 + u + u**2 + 0.1 * np.random.default_rng(0).normal(size=40)
    least = np.mean((np.polyval(np.polyfit(u, y, 2), u) - y) ** 2)
    assert model.fit(x=centre + width * u, y=y, most_steps=1000)["s"] == pytest.approx(least, 1e-4)


@pytest.mark.parametrize("shift", [0, 2000, 1e6])
def test_a_slope_with_errors_in_both_variables_far_from_0(shift):
    model = gd.infer("""
        x, y, z: scalar[N]; a, b, m: scalar; t, s, v: positive
        z[i] ~ normal(m, t)
        x[i] ~ normal(z[i], v)
        y[i] ~ normal(a + b z[i], s)
        observe x, y
        fit a, b, m, t, s
    """).functions()
    z, first, second = np.random.default_rng(1).normal(size=(3, 80))
    x, y = z + 0.1**0.5 * first, 1 + 2 * z + 0.7 * second
    moments = np.cov(x, y, bias=True)
    found = model.fit(x=x + shift, y=y, v=0.1, most_steps=1000)
    assert found["b"] == pytest.approx(moments[0, 1] / (moments[0, 0] - 0.1), 1e-3)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_seeded_start_does_not_depend_on_the_unit(unit):
    model = gd.infer("""
        y: scalar[N]; z: binary[N]; m, d: scalar; s: positive; p: fraction
        z[i] ~ bernoulli(p)
        y[i] ~ normal(m + d z[i], s)
        observe y
        fit m, d, s, p
    """).functions()
    y = 8 * (np.arange(90) % 3 == 0) + np.random.default_rng(2).normal(size=90)
    assert abs(model.fit(y=unit * y)["d"]) == pytest.approx(8 * unit, 0.1)


@pytest.mark.parametrize(("start", "interval"), [(1.7e9, 60), (1.7e9, 1), (2.46e6, 1 / 24)])
def test_one_column_of_timestamps_in_a_robust_regression(start, interval):
    fit = (
        gd.infer("""
        y: scalar[N]; x: vector(D)[N]; w: vector(D); b: scalar; s: positive; u: positive[N]
        u[i] ~ gamma(1.5, 1.5)
        y[i] ~ normal(w' x[i] + b, s / u[i])
        observe y
        fit w, b, s
    """)
        .functions()
        .fit
    )
    rng, t = np.random.default_rng(0), np.arange(60.0)
    other = rng.normal(size=60)
    y = 0.1 * t + 2 * other + rng.standard_t(3, 60)
    near, far = (fit(x=np.c_[time, other], y=y) for time in (t, start + interval * t))
    assert far["log_evidence"][-1] == pytest.approx(near["log_evidence"][-1], abs=1e-3)


LINE = """
y, x: scalar[N]; a, b: scalar
a ~ normal(0, 10^30)
b ~ normal(0, 100)
y[i] ~ normal(a + b x[i], 1)
observe y
"""


@pytest.mark.parametrize("wish", ["", "factorize a; b"])
@pytest.mark.parametrize("origin", [2e3, 1e6, 1.7e9])
def test_a_line_through_timestamps(wish, origin):
    model, t = gd.infer(LINE + wish).functions(), np.arange(50.0)
    spread = 50 * t.var()
    slope = model.posterior_mean(y=2 * t, x=origin + t)["b"]
    assert slope == pytest.approx(2 * spread / (spread + 0.01), rel=1e-6)


def test_weights_that_rounding_would_spoil_are_refused():
    model = gd.infer("""
    y: scalar[N]; x: vector(2)[N]; w: vector(2)
    w ~ normal(0, 10^30 I)
    y[i] ~ normal(w' x[i], 1)
    observe y
    """).functions()
    t = np.arange(50.0)
    near, far = (np.c_[np.ones(50), origin + t] for origin in (1e6, 1e8))
    assert model.posterior_mean(y=2 * t, x=near)["w"][1] == pytest.approx(2, rel=1e-5)
    with pytest.raises(ValueError, match="centre"):
        model.posterior_mean(y=2 * t, x=far)


def test_a_chain_written_for_the_next_step_and_with_a_trend():
    model = gd.infer("""
    y, z: scalar[T]; c, d: scalar
    z[1] ~ normal(0, 1)
    z[t + 1] ~ normal(z[t] + c t, 1/2)
    y[t] ~ normal(z[t] + d t, 1/4)
    observe y
    """).functions()
    y, t = np.array([0.3, 1, 2, 2.5, 5]), np.arange(1, 6)
    mean, variances = 0.2 * t * (t - 1) / 2 + 0.4 * t, (1 + t) / 2
    law = stats.multivariate_normal(mean, np.minimum.outer(variances, variances) + np.eye(5) / 4)
    assert model.log_evidence(y, c=0.2, d=0.4) == pytest.approx(law.logpdf(y))
