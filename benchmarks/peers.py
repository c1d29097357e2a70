"""The peers' code, and how a table of cases is run against it.

Peers get arrays in their own format beforehand. Give words to run only the matching cases.
"""

import importlib
import math
import statistics

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
import torch
from timing import best_times, duration, header, row

from gaussderiv import numeric
from gaussderiv.project.outputs import module_source

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)


def generated(name, target="numpy"):
    notes = importlib.import_module(f"gaussderiv.derivations.{name}").notes
    return numeric.load(module_source(notes, name, target), target)


def spd(size, *batch):
    root = rng.normal(size=(*batch, size, size))
    return root @ root.mT / size + np.eye(size)


def by_jax(function, *arrays, wrt=None):
    compiled = jax.jit(function if wrt is None else jax.value_and_grad(function, wrt))
    arrays = [jnp.asarray(array) for array in arrays]
    return lambda: jax.block_until_ready(compiled(*arrays))


def by_torch(function, *arrays, wrt=()):
    tensors = [torch.tensor(array, requires_grad=k in wrt) for k, array in enumerate(arrays)]

    def run():
        value = function(*tensors)
        return (
            (value.detach(), torch.autograd.grad(value, [tensors[k] for k in wrt]))
            if wrt
            else value
        )

    return run


def torch_normal(mean, covariance):
    return torch.distributions.MultivariateNormal(mean, covariance, validate_args=False)


def torch_logpdf(x, mean, covariance):
    return torch_normal(mean, covariance).log_prob(x)


def jax_logpdf(x, mean, covariance):
    """One solve for all rows, where JAX's own logpdf solves row by row."""
    lower = jnp.linalg.cholesky(covariance)
    whitened = jsp.linalg.solve_triangular(lower, (x - mean).T, lower=True)
    constant = len(mean) * math.log(2 * math.pi) / 2 + jnp.log(jnp.diag(lower)).sum()
    return -(whitened**2).sum(0) / 2 - constant


def jax_conditional(observed, mean, covariance):
    cut = len(mean) - len(observed)
    factor = jsp.linalg.cho_factor(covariance[cut:, cut:])
    gain = jsp.linalg.cho_solve(factor, covariance[cut:, :cut]).T
    return mean[:cut] + gain @ (observed - mean[cut:]), covariance[:cut, :cut] - gain @ covariance[
        cut:, :cut
    ]


def jax_update(mean, covariance, y, h, noise):
    factor = jsp.linalg.cho_factor(h @ covariance @ h.T + noise)
    gain = jsp.linalg.cho_solve(factor, h @ covariance).T
    rest = jnp.eye(len(mean)) - gain @ h
    return mean + gain @ (y - h @ mean), rest @ covariance @ rest.T + gain @ noise @ gain.T


def torch_kl(mean0, covariance0, mean1, covariance1):
    return torch.distributions.kl_divergence(
        torch_normal(mean0, covariance0), torch_normal(mean1, covariance1)
    )


def run(cells, words):
    header("Case", "Ours", "Fastest peer", "Speed-up")
    ratios = []
    for name, ours, peers in cells:
        if all(word in name for word in words):
            for peer in peers.values():
                for mine, theirs in zip(*(jax.tree.leaves(f()) for f in (ours, peer)), strict=True):
                    theirs = np.asarray(theirs)
                    theirs = (
                        (theirs + theirs.T) / 2
                        if "and_grad" in name and theirs.ndim == 2
                        else theirs
                    )
                    np.testing.assert_allclose(mine, theirs, rtol=1e-6, atol=1e-8)
            times = best_times({"ours": ours, **peers})
            fastest = min(peers, key=times.get)
            ratios.append(times[fastest] / times["ours"])
            row(
                name,
                duration(times["ours"]),
                f"{fastest}, {duration(times[fastest])}",
                f"{ratios[-1]:.2f}×",
            )
    if ratios:
        print(
            f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}×, least {min(ratios):.2f}×."
        )
