"""Entropy and the Kullback-Leibler divergence from their expectations, with gradients."""

import gaussderiv as gd
from gaussderiv import expectation, gradient, log, normal

x, mu0, Sigma0, mu1, Sigma1, L = gd.declare(
    "x, mu0: vector(D); Sigma0: spd(D); mu1: vector(D); Sigma1: spd(D); L: lower(D)"
)
p, q = normal(x, mu0, Sigma0), normal(x, mu1, Sigma1)
notes = gd.Notes("Entropy and KL divergence")

notes.section("Entropy", "The entropy is the expectation of minus the log density.")
entropy = notes.show(expectation(-log(p), p), label="entropy")

notes.section(
    "KL divergence", "The divergence is the expectation of the log ratio, under the first density."
)
kl = notes.show(expectation(log(p) - log(q), p), label="kl")

notes.section(
    "Gradients", "We differentiate by the parameters of the first density, and then of the second."
)
KL = gd.define("KL", kl.result)
slopes = [notes.show(gradient(KL, parameter)) for parameter in (mu0, Sigma0, mu1, Sigma1)]

notes.section(
    "By a Cholesky factor",
    "An optimiser keeps the first covariance definite by writing it as $`L @ L.T`$.",
)
by_factor = notes.show(gradient(gd.substitute(kl.result, {Sigma0: L @ L.T}), L))

arguments = [mu0, Sigma0, mu1, Sigma1]
notes.export("entropy", [Sigma0], entropy, doc="The entropy of a Gaussian, in nats.")
notes.export("kl", arguments, kl, doc="KL(N0 || N1).")
notes.export(
    "kl_grad",
    arguments,
    *slopes,
    doc="The gradients of KL(N0 || N1), in the order of the arguments.",
)
notes.export(
    "kl_grad_cholesky",
    [mu0, L, mu1, Sigma1],
    by_factor,
    doc="The gradient by L, where Sigma0 = L @ L.T.",
)
