"""Titsias's bound on the evidence of a sparse Gaussian process."""

import gaussderiv as gd
from gaussderiv import exp, eye, log, normal

K, y, f, u, s, K_uu, A, Q, C = gd.declare(
    "K: spd(D); D: split(f, u); y, f: vector(D_f); u: vector(D_u); s: positive; K_uu; "
    "A = K_fu inv(K_uu); Q = K_fu inv(K_uu) K_uf; C = K_ff - Q"
)
notes = gd.Notes(
    "Titsias's bound",
    "The data $`y`$ are the values $`f`$ plus noise of variance $`s`$. Given the inducing values "
    "$`u`$, the values have the mean $`A @ u`$ and the covariance $`C`$.",
)

notes.section(
    "The collapsed bound",
    "Jensen's inequality moves the logarithm inside the expectation over $`f`$. Then $`u`$ is "
    "integrated out.",
)
fit = gd.expect(log(normal(y, f, s * eye(y.rows))), normal(f, A @ u, C))
bound = gd.define("F", log(gd.integral(normal(u, 0, K_uu) * exp(fit), u)))
collapsed = notes.show(gd.simplify(bound, names=[Q]), label="bound")

notes.export("bound", [y, K, s], collapsed, doc="The lower bound on the log evidence.")
