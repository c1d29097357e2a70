"""One step of the linear quadratic regulator."""

import gaussderiv as gd

x, u, A, B, P, Q, R, K, J = gd.declare(
    "x: vector(n); u: vector(m); A: matrix(n, n); B: matrix(n, m); P, Q: spd(n); R: spd(m); "
    "K = inv(R + B' P B) B' P A; J = x' Q x + u' R u + (A x + B u)' P (A x + B u)"
)
notes = gd.Notes(
    "The linear quadratic regulator",
    "The cost $`J`$ is that of this step, plus the cost to go from the next state.",
)

notes.section("The square", "The first term is never negative, and the second is free of $`u`$.")
square = notes.show(gd.complete_square(J, u, exact=True, names=[K]), label="square")

notes.export("control", [x, A, B, P, R], -K @ x, doc="The control that makes the square 0.")
