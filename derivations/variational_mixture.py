"""The variational mixture of Gaussians (PRML 10.2), from the model alone."""

import numpy as np

import gaussderiv as gd

notes = gd.infer("""
# The variational mixture of Gaussians
x: vector(D)[N]; z: label(K)[N]; w: probabilities(K); mu: vector(D)[K]; Lambda: spd(D)[K]
alpha_0: positive(K); m_0: vector(D); W_0: spd(D); beta_0, nu_0: positive
w ~ dirichlet(alpha_0)
Lambda[k] ~ wishart(W_0, nu_0)
mu[k] ~ normal(m_0, inv(beta_0 Lambda[k]))
z[i] ~ categorical(w)
x[i] ~ normal(mu[z[i]], inv(Lambda[z[i]]))
observe x
factorize z; w; mu, Lambda
""").notes


@notes.figure(
    "pruning",
    "Of six components, those that the data do not need lose their weight. "
    "Each ellipse is as dark as its weight.",
)
def draw(axes, model):
    rng = np.random.default_rng(0)
    x = np.array([[-2, -1], [2, 1]])[rng.integers(2, size=200)] + rng.normal(size=(200, 2)) * [
        0.8,
        0.5,
    ]
    means = model.posterior_mean(x, np.full(6, 1e-3), np.zeros(2), np.eye(2), 0.1, 2)
    axes.scatter(*x.T, s=6, color="0.6")
    angles = np.linspace(0, 2 * np.pi, 100)
    for weight, mean, precision in zip(means["w"], means["mu"], means["Lambda"], strict=True):
        root = np.linalg.cholesky(np.linalg.inv(precision))
        axes.fill(
            *(mean[:, None] + 2 * root @ [np.cos(angles), np.sin(angles)]), "C0", alpha=0.7 * weight
        )
    axes.set(xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
