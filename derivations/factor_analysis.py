"""EM for factor analysis, from the model alone."""

import numpy as np

import gaussderiv as gd

notes = gd.infer("""
# Factor analysis
x: vector(D)[N]; z: vector(k)[N]; W: matrix(D, k); mu: vector(D); Psi: diagonal(D)
z[i] ~ normal(0, eye(k))
x[i] ~ normal(W z[i] + mu, Psi)
observe x
fit W, mu, Psi
""").notes


@notes.figure(
    "noise",
    "The noise variances of twelve measurements of two factors, "
    "and their estimates from 1,000 points.",
)
def draw(axes, model):
    rng = np.random.default_rng(0)
    noise = np.linspace(0.2, 2, 12)
    x = rng.normal(size=(1000, 2)) @ rng.normal(size=(2, 12)) + np.sqrt(noise) * rng.normal(
        size=(1000, 12)
    )
    axes.plot(range(1, 13), noise, color="0.6", label="true")
    axes.plot(range(1, 13), model.fit(x, k=2)["Psi"].diagonal(), "o", label="fitted")
    axes.set(xlabel="measurement", ylabel="variance")
    axes.legend()
