"""EM for a mixture of Gaussians, from the model alone."""

import numpy as np

import gaussderiv as gd

notes = gd.infer("""
# A mixture of Gaussians
x: vector(D)[N]; z: label(K)[N]; w: probabilities(K); mu: vector(D)[K]; Sigma: spd(D)[K]
z[i] ~ categorical(w)
x[i] ~ normal(mu[z[i]], Sigma[z[i]])
observe x
fit w, mu, Sigma
""").notes


@notes.figure(
    "fit",
    "Three fitted components, at two standard deviations. "
    "A point's colour mixes its responsibilities.",
)
def draw(axes, model):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=400)
    shapes = np.array([[[1, 0], [0.6, 0.5]], [[0.5, 0], [-0.5, 0.9]], [[1.1, 0], [0, 0.4]]])
    x = np.array([[0, 0], [3, 1], [0.5, 3]])[labels] + np.einsum(
        "nij,nj->ni", shapes[labels], rng.normal(size=(400, 2))
    )
    fitted = model.fit(x, K=3)
    shares = model.posterior_mean(x, fitted["w"], fitted["mu"], fitted["Sigma"])["z"]
    axes.scatter(*x.T, c=0.85 * shares, s=8)
    angles = np.linspace(0, 2 * np.pi, 100)
    for mean, covariance in zip(fitted["mu"], fitted["Sigma"], strict=True):
        axes.plot(
            *(
                mean[:, None]
                + 2 * np.linalg.cholesky(covariance) @ [np.cos(angles), np.sin(angles)]
            ),
            "k",
            lw=1,
        )
    axes.set(xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
