"""The Kalman filter, its smoother and EM for a linear dynamical system, from the model alone."""

import numpy as np

import gaussderiv as gd

notes = gd.infer("""
# A linear dynamical system
y: vector(k)[T]; z: vector(n)[T]; m: vector(n); P, Q: spd(n)
A: matrix(n, n); H: matrix(k, n); R: spd(k)
z[1] ~ normal(m, P)
z[t] ~ normal(A z[t - 1], Q)
y[t] ~ normal(H z[t], R)
observe y
fit A, Q, R
""").notes


@notes.figure(
    "gap",
    "A noisy oscillation, smoothed across a gap in the data. The band is two standard deviations.",
)
def draw(axes, model):
    rng, times = np.random.default_rng(0), np.arange(100)
    y = np.sin(times / 6)[:, None] + 0.3 * rng.normal(size=(100, 1))
    y[45:65] = np.nan
    turn = np.array([[np.cos(1 / 6), np.sin(1 / 6)], [-np.sin(1 / 6), np.cos(1 / 6)]])
    found = model.posterior(
        y=y, m=np.zeros(2), P=np.eye(2), H=[[1, 0]], A=turn, Q=0.004 * np.eye(2), R=[[0.09]]
    )
    mean, spread = found["m_hat"][:, 0], 2 * np.sqrt(found["P_hat"][:, 0, 0])
    axes.plot(y, ".", color="0.5")
    axes.plot(mean)
    axes.fill_between(times, mean - spread, mean + spread, alpha=0.25)
    axes.set(xlabel="$t$", ylabel="$y_t$")
