"""One backward step of the Rauch–Tung–Striebel smoother."""

import gaussderiv as gd
from gaussderiv import normal

x, z, m, m_s, A, P, P_s, Q = gd.declare(
    "x, z, m, m_s: vector(n); A: matrix(n, n); P, P_s, Q: spd(n)"
)
notes = gd.Notes(
    "The RTS smoother",
    "The filter gives the state $`x`$ the mean $`m`$ and the covariance $`P`$. The next state "
    "$`z`$ has the smoothed mean $`m_s`$ and covariance $`P_s`$.",
)

notes.section("Given the next state", "Later data say no more of $`x`$ than $`z`$ does.")
joint = normal(x, m, P) * normal(z, A @ x, Q)
backward = notes.show(gd.condition(joint, x, "a", "B", gain="G", innovation="P_minus"))

notes.section("Given all data")
both = normal(z, m_s, P_s) * backward.density.result
smoothed = notes.show(gd.marginal(both, x, z, "m_hat", "P_hat", cite=True), label="smoothed")

notes.export(
    "smooth",
    [m, P, A, Q, m_s, P_s],
    smoothed.mean,
    smoothed.covariance,
    doc="The smoothed mean and covariance, from the filtered ones and the next smoothed ones.",
)
