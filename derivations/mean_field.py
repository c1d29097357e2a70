"""A mean field for a Gaussian's mean and precision (PRML 10.1.3), from the model alone."""

import numpy as np
from scipy import stats

import gaussderiv as gd

notes = gd.infer("""
# Mean and precision, taken as independent
x: scalar[N]; mu, m_0: scalar; tau, kappa, a_0, b_0: positive
tau ~ gamma(a_0, b_0)
mu ~ normal(m_0, 1 / (kappa tau))
x[i] ~ normal(mu, 1 / tau)
observe x
factorize mu; tau
""").notes


@notes.figure(
    "contours", "The exact posterior (grey) and the product of the factors, for five points."
)
def draw(axes, model):
    x = np.array([0.4, -0.9, 1.3, 0.2, 0.8])
    q = model.posterior(x, m_0=0, kappa=0.5, a_0=2, b_0=1)
    mu, tau = np.meshgrid(np.linspace(-1.2, 1.8, 120), np.linspace(0.05, 4.5, 120))
    exact = stats.gamma.pdf(tau, 2) * stats.norm.pdf(mu, 0, (0.5 * tau) ** -0.5)
    exact *= stats.norm.pdf(x[:, None, None], mu, tau**-0.5).prod(0)
    product = stats.norm.pdf(mu, q["m_N"], q["v"] ** 0.5) * stats.gamma.pdf(
        tau, q["a_N"], scale=1 / q["b_N"]
    )
    for density, colour in ((exact, "0.6"), (product, "C0")):
        axes.contour(mu, tau, density / density.max(), [0.05, 0.25, 0.6], colors=colour)
    axes.set(xlabel=r"$\mu$", ylabel=r"$\tau$")
