"""The posterior of a Gaussian's mean and precision, from the model alone."""

import numpy as np

import gaussderiv as gd

notes = gd.infer("""
# A Gaussian with unknown mean and precision
x: vector(D)[N]; mu, m_0: vector(D); Lambda, W_0: spd(D); kappa_0, nu_0: positive
Lambda ~ wishart(W_0, nu_0)
mu ~ normal(m_0, inv(kappa_0 Lambda))
x[i] ~ normal(mu, inv(Lambda))
observe x
""").notes


@notes.figure(
    "predictive", "The predictive density in one dimension loses its heavy tails as data arrive."
)
def draw(axes, model):
    x, grid = np.random.default_rng(0).normal(1, 0.7, size=(100, 1)), np.linspace(-3, 5, 160)
    for count in (2, 8, 100):
        heights = [model.log_predictive(x[:count], [0], [[1]], 0.2, 1, [[new]]) for new in grid]
        axes.plot(grid, np.exp(heights), label=f"$N = {count}$")
    axes.set(xlabel="$x_*$", ylabel="density")
    axes.legend()
