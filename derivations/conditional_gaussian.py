"""The conditional of a Gaussian, by completing the square and the Schur complement."""

import numpy as np

import gaussderiv as gd

x, mu, Sigma, Lambda, x_a, x_b, Sigma_bb, Lambda_aa, Lambda_ab, D = gd.declare(
    "x, mu: vector(D); Sigma: spd(D); Lambda = inv(Sigma); D: split(a, b);"
    "x_a, x_b, Sigma_bb, Lambda_aa, Lambda_ab, D"
)
p = gd.normal(x, mu, Sigma)
notes = gd.Notes("The conditional Gaussian")

notes.section("Partition", "We split $`x`$ into $`x_a`$ and an observed part $`x_b`$.")
notes.show(gd.partition(Sigma, x_a), "By symmetry, $`Sigma_ba`$ is the transpose of $`Sigma_ab`$.")
notes.show(gd.partition(Lambda, x_a), "The precision matrix is split in the same way.")

notes.section(
    "Completing the square",
    "With $`x_b`$ fixed, the conditional is proportional to the joint density.",
)
found = notes.show(
    gd.condition(p, x_a, mean="mu_a_given_b", covariance="Sigma_a_given_b"), label="conditional"
)

notes.section(
    "Back to the covariance", "Eliminating with the pivot $`Sigma_bb`$ leaves its Schur complement."
)
inverse = notes.show(gd.block_inverse(Sigma, pivot=Sigma_bb))
aa = notes.show(gd.read_block(inverse, Lambda_aa), "We need two of its blocks.")
ab = notes.show(gd.read_block(inverse, Lambda_ab))
mean = notes.show(
    found.mean.using(aa, ab).apply("tidy"), "They give the mean and covariance.", label="mean"
)
cov = notes.show(found.covariance.using(aa).apply("tidy").apply("definition"), label="covariance")

notes.section("Two dimensions", "With $D = 2$, every block is a scalar.")
flat = [notes.show(gd.instance(result, {D: 2})) for result in (mean, cov)]
mu2, Sigma2 = gd.declare("mu: vector(2); Sigma: spd(2)")
MEAN, COVARIANCE, OBSERVED = [[0.5], [0.5]], [[1, 0.7], [0.7, 1]], 0.7
values = {mu2: gd.block(MEAN), Sigma2: gd.block(COVARIANCE)}
notes.text("As an example, take both means 0.5, both variances 1 and the covariance 0.7.")
notes.show(gd.instance(flat[0], values).apply("expand"), decimals=True)
notes.show(gd.instance(flat[1], values), decimals=True)

notes.export(
    "conditional", [x_b, mu, Sigma], mean, cov, doc="The mean and covariance of x_a given x_b."
)
notes.export("pdf", [x, mu, Sigma], p, doc="The Gaussian density.")


@notes.figure("joint", "Contours of the joint density, and the line $x_b = 0.7$.")
def joint(axes, code):
    grid = np.dstack(np.mgrid[0:1:101j, 0:1:101j])
    axes.contour(*grid.transpose(2, 0, 1), code.pdf(grid, np.ravel(MEAN), COVARIANCE), colors="g")
    axes.axhline(OBSERVED, color="r")
    axes.set(xlabel="$x_a$", ylabel="$x_b$", aspect="equal")


@notes.figure("slice", "The conditional at $x_b = 0.7$ (red) is narrower than the marginal (blue).")
def slice_(axes, code):
    points = np.linspace(-2.5, 3.5, 301)[:, None]
    given = code.conditional([OBSERVED], np.ravel(MEAN), COVARIANCE)
    axes.plot(points, code.pdf(points, *given), "r", label="$p(x_a | x_b = 0.7)$")
    axes.plot(points, code.pdf(points, MEAN[0], COVARIANCE[0][0]), "b", label="$p(x_a)$")
    axes.set(xlabel="$x_a$")
    axes.legend(loc="upper left")
