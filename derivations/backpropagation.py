"""Backpropagation through attention and through layer normalisation."""

import gaussderiv as gd

X, W_Q, W_K, W_V, G, *_, Y = gd.declare(
    "X: matrix(n, d); W_Q, W_K: matrix(d, k); W_V: matrix(d, v); G: matrix(n, v); "
    "Q = X W_Q; K = X W_K; V = X W_V; S = Q K' / sqrt(k); P = softmax(S, axis=1); Y = P V"
)
x, gamma, beta, g, epsilon, *_, y = gd.declare(
    "x, gamma, beta, g: vector(m); epsilon: positive; "
    "r = x - mean(x); s = sqrt(r' r / m + epsilon); h = r / s; y = gamma .* h + beta"
)
notes = gd.Notes(
    "Backpropagation",
    "A bar marks the gradient of the loss by a quantity. Each comes from those of the quantities "
    "that use it.",
)

notes.section("Attention", "Let $`G`$ be the gradient that arrives at the output $`Y`$.")
attention = gd.define("L", gd.tr(G.T @ Y))
by_input = notes.show(gd.gradient(attention, X), label="attention-input")
by_weights = [notes.show(gd.gradient(attention, W, "backward")) for W in (W_Q, W_K, W_V)]

notes.section("Layer normalisation", "Let $`g`$ be the gradient that arrives at the output $`y`$.")
normalisation = gd.define("J", g.T @ y)
by_x = notes.show(gd.gradient(normalisation, x), label="layer-norm-input")
by_gain = notes.show(gd.gradient(normalisation, gamma))

notes.export(
    "attention_backward",
    [X, W_Q, W_K, W_V, G],
    by_input,
    *by_weights,
    doc="The gradients by X, W_Q, W_K and W_V, given the gradient G by the output.",
)
notes.export(
    "layer_norm_backward",
    [x, gamma, epsilon, g],
    by_x,
    by_gain,
    doc="The gradients by x and gamma, given the gradient g by the output.",
)
