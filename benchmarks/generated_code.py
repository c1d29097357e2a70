"""Generated functions against SciPy, jitted JAX and PyTorch, in float64, with our checks on.

Peers get arrays in their own format beforehand. Give words to run only the matching cells.
"""

import math
import statistics
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
import torch
from scipy.stats import multivariate_normal
from timing import best_times, duration, header, row

import gaussderiv as gd

sys.path.insert(0, str(Path(__file__).parent.parent / "output" / "numeric"))
from conditional_gaussian import conditional
from gaussian_derivatives import logpdf
from gaussian_process import evidence_and_grad
from kalman_update import update
from kl_divergence import kl
from maximum_likelihood import loglik_and_grad

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)
SIZES = [(10**6, 2), (10**5, 10), (20_000, 50), (5_000, 200), (2_000, 1_000)]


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


def main_cells():
    library = jsp.stats.multivariate_normal.logpdf
    for count, size in SIZES:
        args = rng.normal(size=(count, size)), rng.normal(size=size), spd(size)
        yield f"logpdf, N = {count:,}, D = {size:,}", lambda a=args: logpdf(*a), {
            "SciPy": lambda a=args: multivariate_normal.logpdf(*a),
            "JAX": by_jax(jax_logpdf, *args),
            "JAX's logpdf": by_jax(library, *args),
            "PyTorch": by_torch(torch_logpdf, *args),
        }  # fmt: skip
    for count, size in SIZES:
        args = rng.normal(size=(count, size)), rng.normal(size=size), spd(size)
        yield f"loglik_and_grad, N = {count:,}, D = {size:,}", lambda a=args: loglik_and_grad(*a), {
            "JAX": by_jax(lambda *a: jax_logpdf(*a).sum(), *args, wrt=(1, 2)),
            "PyTorch": by_torch(lambda *a: torch_logpdf(*a).sum(), *args, wrt=(1, 2)),
        }  # fmt: skip
    for size in (200, 600, 1_500):
        args = rng.normal(size=size), spd(size)
        yield f"evidence_and_grad, n = {size:,}", lambda a=args: evidence_and_grad(*a), {
            "JAX": by_jax(lambda y, k: jax_logpdf(y, 0 * y, k), *args, wrt=(1,)),
            "PyTorch": by_torch(lambda y, k: torch_logpdf(y, 0 * y, k), *args, wrt=(1,)),
        }  # fmt: skip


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


def formula_cell(name, text, let, wrt, in_jax, *args):
    """The first symbol is the variable. The peer computes the same gradient only."""
    symbols = gd.declare(let)
    ours = gd.lambdify(symbols, gd.gradient(gd.parse(text, let), gd.parse(wrt, let)))
    return name, lambda: ours(*args), {"JAX": by_jax(jax.grad(in_jax), *args)}


def other_cells():
    point = rng.normal(size=3), rng.normal(size=3), spd(3)
    yield (
        "logpdf, one point, D = 3",
        lambda: logpdf(*point),
        {"SciPy": lambda: multivariate_normal.logpdf(*point)},
    )
    for count, size in ((100_000, 3), (5_000, 16)):
        args = rng.normal(size=(count, size)), rng.normal(size=(count, size)), spd(size, count)
        yield f"logpdf, {count:,} covariances, D = {size}", lambda a=args: logpdf(*a), {
            "JAX": by_jax(jsp.stats.multivariate_normal.logpdf, *args),
            "PyTorch": by_torch(torch_logpdf, *args),
        }  # fmt: skip
    for size in (6, 600):
        half = size // 2
        args = rng.normal(size=half), rng.normal(size=size), spd(size)
        yield (
            f"conditional, D = {size}",
            lambda a=args: conditional(*a),
            {"JAX": by_jax(jax_conditional, *args)},
        )
        args = rng.normal(size=size), spd(size), rng.normal(size=size), spd(size)
        yield f"kl, D = {size}", lambda a=args: kl(*a), {"PyTorch": by_torch(torch_kl, *args)}
        args = (
            rng.normal(size=size),
            spd(size),
            rng.normal(size=half),
            rng.normal(size=(half, size)),
            spd(half),
        )
        yield f"update, n = {size}", lambda a=args: update(*a), {"JAX": by_jax(jax_update, *args)}
    yield formula_cell(
        "logistic gradient, 20,000 × 100", "sum(log(1 + exp(X w))) - t' X w",
        "w: vector(n); X: matrix(m, n); t: vector(m)", "w",
        lambda w, x, t: jnp.logaddexp(0, x @ w).sum() - t @ (x @ w),
        rng.normal(size=100), rng.normal(size=(20_000, 100)), rng.random(20_000),
    )  # fmt: skip
    yield formula_cell(
        "factorisation gradient, 2,000 × 1,000, rank 20", "norm(V - W H)^2",
        "H: matrix(k, n); W: matrix(m, k); V: matrix(m, n)", "H",
        lambda h, w, v: ((v - w @ h) ** 2).sum(),
        rng.normal(size=(20, 1_000)), rng.normal(size=(2_000, 20)), rng.normal(size=(2_000, 1_000)),
    )  # fmt: skip
    yield formula_cell(
        "PPCA gradient, D = 500, rank 20", "logdet(W W' + s I) + tr(inv(W W' + s I) S)",
        "W: matrix(D, k); s: positive; S: symmetric(D)", "W",
        lambda w, s,
        c: jnp.linalg.slogdet(m := w @ w.T + s * jnp.eye(500))[1] + jnp.trace(jnp.linalg.solve(m,
        c)),
        rng.normal(size=(500, 20)), 0.5, spd(500),
    )  # fmt: skip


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


if __name__ == "__main__":
    run(main_cells(), sys.argv[1:])
    run(other_cells(), sys.argv[1:])
