"""Variational inference with a Gaussian: the gradients of the bound, for any log density."""

import gaussderiv as gd
from gaussderiv import expect, log, normal

x, m, S, f = gd.declare("x, m: vector(n); S: spd(n); f(x): scalar")
q = normal(x, m, S)
notes = gd.Notes(
    "Variational inference with a Gaussian",
    "We fit a Gaussian to a density whose logarithm is $`f`$, up to a constant.",
)

notes.section("The entropy")
H = gd.define("H", -expect(log(q), q))
entropy = notes.show(gd.simplify(H), label="entropy")

notes.section("The gradients of the bound")
bound = gd.define("L", expect(f, q) + H)
by_mean = notes.show(gd.gradient(bound, m), label="mean")
by_covariance = notes.show(gd.gradient(bound, S), label="covariance")

notes.section("Without derivatives", "Values of $`f`$ alone give the gradient by the mean.")
score = notes.show(gd.expectation(f * gd.inv(S) @ (x - m), q), label="stein")

notes.export("entropy", [S], entropy, doc="The Gaussian's entropy.")
