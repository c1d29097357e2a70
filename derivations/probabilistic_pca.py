"""Probabilistic PCA: the marginal, the posterior and the M-step."""

import gaussderiv as gd
from gaussderiv import eye, log, normal

x, z, W, sigma, M = gd.declare(
    "x: vector(D); z: vector(K); W: matrix(D, K); sigma: positive; M = W' W + sigma^2 eye(K)"
)
joint = normal(z, 0, eye("K")) * normal(x, W @ z, sigma**2 * eye("D"))
notes = gd.Notes(
    "Probabilistic PCA", "A centred observation $`x`$ is a linear map of $`z`$, plus noise."
)

notes.section("The marginal and the posterior")
notes.show(gd.integrate(joint, z), label="marginal")
posterior = notes.show(gd.condition(joint, z, cite=True), label="posterior")

y, mu, Sigma = gd.declare("y: vector(D)[N]; mu: vector(K)[N]; Sigma: spd(K)")
notes.section(
    "The M-step",
    "Under the old parameters, the observation $`y[i]`$ gives $`z`$ the mean $`mu[i]`$ and the "
    "covariance $`Sigma`$. The expected log likelihood is $`Q`$.",
)
fit = gd.expect(log(normal(y["i"], W @ z, sigma**2 * eye("D"))), normal(z, mu["i"], Sigma))
Q = notes.show(gd.simplify(gd.define("Q", gd.sum(fit, "i", "N"))))
loadings = notes.show(gd.stationary(Q, W), label="loadings")
noise = notes.show(gd.stationary(Q, sigma**2), label="noise")

notes.export("posterior", [x, W, sigma], posterior.mean, posterior.covariance, doc="The E-step.")
notes.export("loadings", [y, mu, Sigma], loadings, doc="The M-step's W.")
notes.export("noise_variance", [y, mu, Sigma, W], noise, doc="The M-step's variance, given W.")
