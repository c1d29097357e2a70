"""Ridge regression: the estimate, and its bias, variance and risk."""

import gaussderiv as gd
from gaussderiv import eye, norm, normal

w, w_0, y, X, penalty, sigma, A, J = gd.declare(
    "w, w_0: vector(M); y: vector(N); X: matrix(N, M); lambda, sigma: positive; "
    "A = X' X + lambda eye(M); J = norm(y - X w)^2 + lambda norm(w)^2"
)
notes = gd.Notes("Ridge regression")

notes.section("The estimate")
best = notes.show(gd.stationary(J, w), label="estimate")

notes.section("Bias and variance", "The true weights are $`w_0`$.")
data = normal(y, X @ w_0, sigma**2 * eye("N"))
w_hat = gd.define("w_hat", gd.inv(A) @ X.T @ y)
bias = notes.show(gd.expectation(w_hat - w_0, data), label="bias")
variance = notes.show(gd.covariance(w_hat, data), label="variance")

notes.section("The risk", "As $`lambda`$ grows, the variance falls and the squared bias rises.")
risk = notes.show(gd.expectation(norm(w_hat - w_0) ** 2, data), label="risk")

notes.export("estimate", [X, y, penalty], best, doc="The ridge estimate.")
notes.export("risk", [X, w_0, sigma, penalty], risk, doc="The estimate's mean squared error.")
