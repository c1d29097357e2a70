"""Gaussian process regression: the predictive distribution, the evidence and its gradients."""

import gaussderiv as gd
from gaussderiv import gradient, log, normal
from gaussderiv.derivations import conditional_gaussian as conditional

f, C, y, K, theta, K_theta = gd.declare(
    "f: vector(D); C: spd(D); y: vector(n); K: spd(n); theta: scalar; K(theta): spd(n)"
)
notes = gd.Notes("Gaussian process regression")

notes.section(
    "Prediction",
    "The values $`f_a`$ at new inputs and the noisy observations $`f_b`$ are jointly Gaussian with "
    "mean 0. The kernel gives their covariance $`C`$, with the noise in $`C_bb`$. So the "
    "prediction is a conditional Gaussian.",
)
process = {conditional.x: f, conditional.mu: gd.zeros("D"), conditional.Sigma: C}
mean = notes.show(
    gd.instance(conditional.mean, process, "m", cite=conditional.notes.title),
    label="predictive-mean",
)
cov = notes.show(
    gd.instance(conditional.cov, process, "V", cite=conditional.notes.title),
    label="predictive-covariance",
)

notes.section(
    "The evidence",
    "From here on, $`y`$ are the observations and $`K`$ is their covariance, noise included.",
)
evidence = notes.show(gd.derive(log(normal(y, 0, K))).apply("log-density"))
by_k = notes.show(gradient(evidence.start, K), label="evidence-gradient")

notes.section("By a hyperparameter", "Now the kernel is any smooth function of a parameter.")
by_theta = notes.show(gradient(log(normal(y, 0, K_theta)), theta), label="by-hyperparameter")

f_b = gd.parse("f_b", "f: vector(D); D: split(a, b)")
notes.export(
    "predict",
    [f_b, C],
    mean,
    cov,
    doc="The predictive mean and covariance, given the observations f_b.",
)
notes.export(
    "evidence_and_grad",
    [y, K],
    evidence,
    by_k,
    doc="The log evidence and its gradient by K, which includes the noise.",
)
notes.export(
    "evidence_grad_theta",
    [y, K_theta, gd.grad(K_theta, theta)],
    by_theta,
    doc="The derivative of the log evidence by a parameter of K.",
)
