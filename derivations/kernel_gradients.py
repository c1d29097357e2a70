"""Gradients of a Gaussian process's evidence by its kernel's parameters."""

import gaussderiv as gd

X, y, ell, a, s, R, K, C, L = gd.declare(
    "X: matrix(N, D); y: vector(N); ell, a, s: positive; "
    "R[i, j] = norm(X[i, :] - X[j, :])^2; K[i, j] = a exp(-R[i, j] / (2 ell^2)); "
    "C = K + s eye(N); L = log(normal(y, 0, C))"
)
notes = gd.Notes(
    "A kernel's hyperparameters",
    "The squared exponential kernel has the length scale $`ell`$ and the variance $`a`$, and the "
    "noise has the variance $`s`$. A bar marks a gradient of the log evidence $`L`$.",
)

notes.section("By the hyperparameters")
slopes = [notes.show(gd.gradient(L, each, "backward"), label=f"by-{each}") for each in (ell, a, s)]

notes.section("By the inputs", "Latent variable models move the inputs too.")
by_inputs = notes.show(gd.gradient(L, X), label="by-inputs")

notes.export(
    "evidence_and_grads",
    [X, y, ell, a, s],
    L,
    *slopes,
    doc="The log evidence, and its derivatives by ell, a and s.",
)
notes.export("evidence_grad_inputs", [X, y, ell, a, s], by_inputs, doc="Its gradient by X.")
