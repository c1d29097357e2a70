"""The Kalman update: the Joseph form, the gain, the short form and the information form."""

import gaussderiv as gd
from gaussderiv import normal

x, m, P, v, y, R, H, K = gd.declare(
    "x, m: vector(n); P: spd(n); v, y: vector(k); R: spd(k); H: matrix(k, n); K: matrix(n, k)"
)
estimate = m + K @ (y - H @ m)
laws = normal(x, m, P), normal(v, 0, R)
notes = gd.Notes(
    "The Kalman update",
    "A state $`x`$ with mean $`m`$ and covariance $`P`$ is observed as $`H @ x + v`$, where "
    "the noise "
    "$`v`$ has covariance $`R`$. We correct the mean by a gain $`K`$ times the residual.",
)

notes.section(
    "The Joseph form",
    "First we write the error of the corrected mean in its two independent parts.",
)
error = notes.show(gd.centred(x - gd.substitute(estimate, {y: H @ x + v}), *laws)).result
joseph = notes.show(
    gd.expectation(error @ error.T, *laws),
    "Its covariance is valid for any gain.",
    label="joseph",
)

notes.section(
    "The gain", "We choose the gain that makes the trace, the mean squared error, stationary."
)
gain = notes.show(gd.stationary(gd.tr(joseph.result), K), label="gain")

notes.section("The short form", "At that gain, terms of the Joseph form cancel.")
short = notes.show(gd.derive(joseph.result).assuming(gain).apply("factor"), label="short-form")

notes.section("The information form", "With the gain written out, the precisions add.")
notes.show(
    gd.derive(short.result).using(gain).apply("expand").apply("woodbury-backwards"),
    label="information-form",
)

optimal = {K: gd.define("gain", gain.result)}
new_mean, new_cov = gd.substitute(estimate, optimal), gd.substitute(joseph.result, optimal)
notes.export(
    "update", [m, P, y, H, R], new_mean, new_cov, pin=[new_cov],
    doc=(
        "The updated mean and covariance. The Joseph form stays definite where the short "
        "form cancels."
    ),
)  # fmt: skip
