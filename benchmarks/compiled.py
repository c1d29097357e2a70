"""Numba functions against SciPy, jitted JAX and PyTorch, in float64, with our checks on."""

import sys

import jax.scipy as jsp
import numpy as np
import peers
import torch
from peers import by_jax, by_torch, generated, rng, run, spd
from scipy import linalg
from scipy.stats import multivariate_normal

conditional = generated("conditional_gaussian", "numba").conditional
logpdf = generated("gaussian_derivatives", "numba").logpdf
update = generated("kalman_update", "numba").update
loglik_and_grad = generated("maximum_likelihood", "numba").loglik_and_grad


def update_by(library, solve):
    def step(mean, covariance, y, h, noise):
        gain = solve(h @ covariance @ h.T + noise, h @ covariance).T
        rest = library.eye(len(mean), dtype=mean.dtype) - gain @ h
        return mean + gain @ (y - h @ mean), rest @ covariance @ rest.T + gain @ noise @ gain.T

    return step


def conditional_by(solve):
    def given(observed, mean, covariance):
        cut = len(mean) - len(observed)
        gain = solve(covariance[cut:, cut:], covariance[cut:, :cut]).T
        rest = covariance[:cut, :cut] - gain @ covariance[cut:, :cut]
        return mean[:cut] + gain @ (observed - mean[cut:]), rest

    return given


def scipy_solve(matrix, right):
    return linalg.cho_solve(
        linalg.cho_factor(matrix, check_finite=False), right, check_finite=False
    )


def torch_solve(matrix, right):
    return torch.cholesky_solve(right, torch.linalg.cholesky(matrix))


def small_cells():
    for n in (4, 6, 8, 10):
        k = n // 2
        args = rng.normal(size=n), spd(n), rng.normal(size=k), rng.normal(size=(k, n)), spd(k)
        yield f"update, n = {n}", lambda a=args: update(*a), {
            "SciPy": lambda a=args: update_by(np, scipy_solve)(*a),
            "JAX": by_jax(peers.jax_update, *args),
            "PyTorch": by_torch(update_by(torch, torch_solve), *args),
        }  # fmt: skip
    for size in (3, 9):
        args = rng.normal(size=size), rng.normal(size=size), spd(size)
        yield f"logpdf, one point, D = {size}", lambda a=args: logpdf(*a), {
            "SciPy": lambda a=args: multivariate_normal.logpdf(*a),
            "JAX": by_jax(jsp.stats.multivariate_normal.logpdf, *args),
            "PyTorch": by_torch(peers.torch_logpdf, *args),
        }  # fmt: skip
    for size in (6, 11):
        args = rng.normal(size=size // 2), rng.normal(size=size), spd(size)
        yield f"conditional, D = {size}", lambda a=args: conditional(*a), {
            "SciPy": lambda a=args: conditional_by(scipy_solve)(*a),
            "JAX": by_jax(peers.jax_conditional, *args),
            "PyTorch": by_torch(conditional_by(torch_solve), *args),
        }  # fmt: skip
    for count, size in ((100_000, 3), (20_000, 8), (5_000, 16), (3_000, 23), (2_000, 32)):
        args = rng.normal(size=(count, size)), rng.normal(size=(count, size)), spd(size, count)
        yield f"logpdf, {count:,} covariances, D = {size}", lambda a=args: logpdf(*a), {
            "JAX": by_jax(jsp.stats.multivariate_normal.logpdf, *args),
            "PyTorch": by_torch(peers.torch_logpdf, *args),
        }  # fmt: skip


def row_cells():
    for count, size in ((10**6, 2), (10**5, 10), (50_000, 20), (20_000, 50)):
        args = rng.normal(size=(count, size)), rng.normal(size=size), spd(size)
        yield f"logpdf, N = {count:,}, D = {size}", lambda a=args: logpdf(*a), {
            "JAX": by_jax(peers.jax_logpdf, *args),
            "JAX's logpdf": by_jax(jsp.stats.multivariate_normal.logpdf, *args),
            "PyTorch": by_torch(peers.torch_logpdf, *args),
        }  # fmt: skip
        yield f"loglik_and_grad, N = {count:,}, D = {size}", lambda a=args: loglik_and_grad(*a), {
            "JAX": by_jax(lambda *a: peers.jax_logpdf(*a).sum(), *args, wrt=(1, 2)),
            "PyTorch": by_torch(lambda *a: peers.torch_logpdf(*a).sum(), *args, wrt=(1, 2)),
        }  # fmt: skip


if __name__ == "__main__":
    run(small_cells(), sys.argv[1:])
    run(row_cells(), sys.argv[1:])
