"""The marginal of a Gaussian, by completing the square and integrating (PRML 2.3.2)."""

import gaussderiv as gd

x, mu, Sigma, Lambda, x_a, x_b, Sigma_aa, Lambda_bb = gd.declare(
    "x, mu: vector(D); Sigma: spd(D); Lambda = inv(Sigma); D: split(a, b);"
    "x_a, x_b, Sigma_aa, Lambda_bb"
)
notes = gd.Notes("The marginal Gaussian")

notes.section(
    "Integrating out",
    "We split $`x`$ into $`x_a`$ and $`x_b`$, complete the square in $`x_b`$, and integrate. "
    "What is left is quadratic in $`x_a`$.",
)
found = notes.show(
    gd.marginal(gd.normal(x, mu, Sigma), x_a, over=x_b, mean="m", covariance="C"), label="marginal"
)

notes.section("Back to the covariance", "That inverse is a block of the inverse of $`Lambda`$.")
inverse = notes.show(gd.block_inverse(Lambda, pivot=Lambda_bb))
corner = notes.show(gd.read_block(inverse, Sigma_aa), "But the inverse of $`Lambda`$ is $`Sigma`$.")
cov = notes.show(
    found.covariance.using(corner, backwards=True),
    "So the marginal simply keeps the blocks of the mean and covariance.",
    label="marginal-covariance",
)

notes.export("marginal", [mu, Sigma], found.mean, cov, doc="The mean and covariance of x_a.")
