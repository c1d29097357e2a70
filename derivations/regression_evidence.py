"""Bayesian linear regression with its two precisions fitted by EM, from the model alone."""

import numpy as np

import gaussderiv as gd

notes = gd.infer("""
# Regression with fitted precisions
t: vector(N); Phi: matrix(N, M); w: vector(M); alpha, beta: positive
w ~ normal(0, eye(M) / alpha)
t ~ normal(Phi w, eye(N) / beta)
observe t
fit alpha, beta
""").notes


@notes.figure(
    "curve",
    "The predictive mean and two standard deviations, "
    "with twelve Gaussian basis functions and the fitted precisions.",
)
def draw(axes, model):
    def basis(x):
        return np.exp(-((x[:, None] - np.linspace(0, 1, 12)) ** 2) / 0.02)

    rng, grid = np.random.default_rng(2), np.linspace(0, 1, 200)
    x = rng.random(25)
    t = np.sin(2 * np.pi * x) + 0.2 * rng.normal(size=25)
    fitted = model.fit(t, basis(x))
    found = model.posterior(t, basis(x), fitted["alpha"], fitted["beta"])
    mean = basis(grid) @ found["m"]
    spread = 2 * np.sqrt(1 / fitted["beta"] + (basis(grid) @ found["S"] * basis(grid)).sum(1))
    axes.plot(x, t, ".", color="0.3")
    axes.plot(grid, mean)
    axes.fill_between(grid, mean - spread, mean + spread, alpha=0.25)
    axes.set(xlabel="$x$", ylabel="$t$")
