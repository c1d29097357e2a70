"""The extended Kalman filter's update for any sensor, and the Jacobians of a planar robot."""

import gaussderiv as gd
from gaussderiv import normal

x, m, P, y, R, h = gd.declare(
    "x, m: vector(n); P: spd(n); y: vector(k); R: spd(k); h(x): vector(k)"
)
notes = gd.Notes("The extended Kalman filter")

notes.section(
    "Any sensor",
    "The prior has the mean $`m`$ and the covariance $`P`$, and the sensor reads $`h`$ with noise "
    "of covariance $`R`$. We replace $`h`$ by its tangent at the prior's mean.",
)
H = gd.define("H", gd.at(gd.grad(h, x), x, m))
tangent = notes.show(gd.derive(gd.taylor(h, x, m, 1)).naming(H))
posterior = notes.show(
    gd.condition(normal(x, m, P) * normal(y, tangent.result, R), x, "m_plus", "P_plus", about=m),
    label="update",
)

pose, landmark, v, omega, tau, _, _, _, f, *_, g = gd.declare(
    "p: vector(3); l: vector(2); v, omega, tau: scalar; "
    "a = p[1] + tau v cos(p[3]); b = p[2] + tau v sin(p[3]); c = p[3] + tau omega; "
    "f = block([[a], [b], [c]]); "
    "u = l[1] - p[1]; w = l[2] - p[2]; r = sqrt(u^2 + w^2); phi = atan2(w, u) - p[3]; "
    "g = block([[r], [phi]])"
)
notes.section(
    "A planar robot",
    "The pose $`p`$ is a position and a heading. It moves to $`f`$, and the sensor reads the "
    "range and the bearing $`g`$ of a landmark at $`l`$.",
)
motion = notes.show(gd.gradient(f, pose), label="motion")
sensor = notes.show(gd.gradient(g, pose), label="sensor")

notes.export(
    "update",
    [m, P, y, R, h(m), H.operand],
    posterior.mean,
    posterior.covariance,
    doc="The posterior's mean and covariance, given the sensor's value and Jacobian at m.",
)
notes.export("motion", [pose, v, omega, tau], f, motion, doc="The next pose and its Jacobian.")
notes.export("range_bearing", [pose, landmark], g, sensor, doc="The reading and its Jacobian.")
