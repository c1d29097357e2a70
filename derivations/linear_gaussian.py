"""Bayes' rule for y = Ax + b + noise (PRML 2.3.3), products of Gaussians, and linear regression."""

import gaussderiv as gd
from gaussderiv import eye, inv, normal

x, mu, Lambda, y, b, A, L = gd.declare(
    "x, mu: vector(M); Lambda: spd(M); y, b: vector(D); A: matrix(D, M); L: spd(D)"
)
joint = normal(x, mu, inv(Lambda)) * normal(y, A @ x + b, inv(L))
notes = gd.Notes(
    "Linear Gaussian models",
    "A Gaussian $`x`$ with precision $`Lambda`$ is observed as $`A @ x + b`$ plus noise with "
    "precision $`L`$.",
)

notes.section(
    "The posterior", "As a function of $`x`$, the joint density is proportional to the posterior."
)
posterior = notes.show(gd.condition(joint, x, mean="m", covariance="S"), label="posterior")

notes.section("The evidence", "Integrating $`x`$ out leaves the density of $`y`$.")
evidence = notes.show(gd.marginal(joint, y, over=x, mean="m_y", covariance="C"), label="evidence")

notes.section(
    "The product of two Gaussians",
    "A product of two densities of $`x`$ is again Gaussian in shape.",
)
a1, a2, P1, P2 = gd.declare("a1, a2: vector(M); P1, P2: spd(M)")
product = normal(x, a1, P1) * normal(x, a2, P2)
notes.show(gd.condition(product, x, mean="a", covariance="P"), label="product")
notes.show(
    gd.marginal(product, a1, over=x, mean="c", covariance="Q"),
    "Its integral is the missing factor.",
)

notes.section(
    "Bayesian linear regression",
    "Targets $`t`$ are $`Phi`$ times the weights, plus noise of precision $`beta`$. "
    "The weights have mean 0 and precision $`alpha`$.",
)
t, Phi, alpha, beta = gd.declare("t: vector(N); Phi: matrix(N, M); alpha, beta: positive")
model = {A: Phi, Lambda: alpha * eye("M"), L: beta * eye("N"), posterior.covariance.start: "S_N"}
cov = notes.show(gd.instance(posterior.covariance, model))
data = {y: t, b: gd.zeros("N"), mu: gd.zeros("M")}
mean = notes.show(gd.instance(posterior.mean, model | data, name="m_N"))

notes.export(
    "posterior",
    [y, A, b, L, mu, Lambda],
    posterior.mean,
    posterior.covariance,
    doc="The mean and covariance of x given y.",
)
notes.export(
    "evidence",
    [A, b, L, mu, Lambda],
    evidence.mean,
    evidence.covariance,
    doc="The mean and covariance of y.",
)
notes.export("regression", [t, Phi, alpha, beta], mean, cov, doc="The posterior of the weights.")
