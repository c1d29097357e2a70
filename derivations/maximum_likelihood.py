"""The Gaussian log likelihood's gradients and stationary point, and a mixture's M-step."""

import gaussderiv as gd
from gaussderiv import gradient, log, normal, stationary

x, mu, Sigma, r, i, N = gd.declare(
    "x: vector(D)[N]; mu: vector(D); Sigma: spd(D); r: positive[N]; i: index; N"
)
loglik = gd.sum(log(normal(x[i], mu, Sigma)), i, N)
notes = gd.Notes("Maximum likelihood")

notes.section("The gradients", "The log likelihood of independent points is a sum.")
by_mu = notes.show(gradient(loglik, mu))
by_sigma = notes.show(gradient(loglik, Sigma))

notes.section(
    "The stationary point",
    "We set each gradient to zero. That this is a maximum is not shown here.",
)
mean = notes.show(stationary(by_mu, mu), label="sample-mean")
cov = notes.show(
    stationary(by_sigma, Sigma),
    "The covariance is taken about that mean.",
    label="sample-covariance",
)

notes.section(
    "Weighted points",
    "In the M-step for a mixture, one component sees each point with a weight, its responsibility.",
)
weighted = gd.sum(r[i] * log(normal(x[i], mu, Sigma)), i, N)
weighted_mean = notes.show(stationary(weighted, mu))
weighted_cov = notes.show(stationary(weighted, Sigma), "The covariance is taken about that mean.")

notes.section(
    "Mixing weights",
    "Let $`n`$ hold each component's total responsibility. The mixing weights $`w`$ must add up "
    "to 1, so we use a Lagrange multiplier.",
)
n, w = gd.declare("n, w: positive(K)")
mixing = notes.show(stationary(n.T @ log(w), w, subject_to=gd.sum(w) - 1))

notes.export(
    "loglik_and_grad",
    [x, mu, Sigma],
    loglik,
    by_mu,
    by_sigma,
    doc="The log likelihood and its gradients by mu and Sigma.",
)
x_bar, x_weighted = gd.define("mean", mean.result), gd.define("mean", weighted_mean.result)
notes.export(
    "fit",
    [x],
    x_bar,
    gd.substitute(cov, {mu: x_bar}),
    doc="The mean and covariance at the stationary point.",
)
notes.export(
    "weighted_fit",
    [x, r],
    x_weighted,
    gd.substitute(weighted_cov, {mu: x_weighted}),
    doc="The M-step for one component.",
)
notes.export("mixing_weights", [n], mixing, doc="The M-step for the mixing weights.")
