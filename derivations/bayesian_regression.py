"""Bayesian linear regression: the posterior, the evidence and the predictive distribution."""

import gaussderiv as gd
from gaussderiv import eye, normal

w, phi, t, Phi, y, alpha, beta = gd.declare(
    "w, phi: vector(M); t: vector(N); Phi: matrix(N, M); y: scalar; alpha, beta: positive"
)
joint = normal(w, 0, eye("M") / alpha) * normal(t, Phi @ w, eye("N") / beta)
notes = gd.Notes(
    "Bayesian linear regression",
    "The weights have the precision $`alpha`$, and the noise has the precision $`beta`$.",
)

notes.section("The posterior")
posterior = notes.show(gd.condition(joint, w, "m_N", "S_N", cite=True), label="posterior")

notes.section("The evidence")
evidence = notes.show(gd.integrate(joint, w, cite=posterior))
log_evidence = notes.show(gd.simplify(gd.log(evidence.result)), label="evidence")

notes.section("Prediction", "A new target $`y`$ has the features $`phi`$.")
model = posterior.density.result * normal(y, phi.T @ w, 1 / beta)
predictive = notes.show(gd.marginal(model, y, w, "mu", "v", cite=True), label="predictive")

notes.export("log_evidence", [t, Phi, alpha, beta], log_evidence, doc="The log evidence.")
notes.export(
    "predict",
    [phi, t, Phi, alpha, beta],
    predictive.mean,
    predictive.covariance,
    doc="The mean and variance of a new target.",
)
