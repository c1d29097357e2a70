"""Forward–backward and Baum–Welch for a hidden Markov model, from the model alone."""

import numpy as np

import gaussderiv as gd

notes = gd.infer("""
# A hidden Markov model
x: vector(D)[T]; s: label(K)[T]; w: probabilities(K); A: probabilities(K)[K]
mu: vector(D)[K]; Sigma: spd(D)
s[1] ~ categorical(w)
s[t] ~ categorical(A[s[t - 1]])
x[t] ~ normal(mu[s[t]], Sigma)
observe x
fit A, mu, Sigma
""").notes


@notes.figure(
    "states", "Data from two states, and their posterior mean level under the fitted model."
)
def draw(axes, model):
    rng = np.random.default_rng(1)
    x = 2.0 * (np.cumsum(rng.random(200) < 0.05) % 2)[:, None] + rng.normal(size=(200, 1))
    fitted = model.fit(x, [0.5, 0.5])
    states = model.posterior_mean(x, [0.5, 0.5], fitted["A"], fitted["mu"], fitted["Sigma"])["s"]
    axes.plot(x, ".", color="0.6")
    axes.plot(states @ fitted["mu"])
    axes.set(xlabel="$t$", ylabel="$x_t$")
