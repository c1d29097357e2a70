"""NumPy functions against SciPy, jitted JAX and PyTorch, in float64, with our checks on."""

import sys

import jax
import jax.numpy as jnp
import jax.scipy as jsp
from peers import (
    by_jax,
    by_torch,
    generated,
    jax_conditional,
    jax_logpdf,
    jax_update,
    rng,
    run,
    spd,
    torch_kl,
    torch_logpdf,
)
from scipy.stats import multivariate_normal

import gaussderiv as gd

conditional = generated("conditional_gaussian").conditional
logpdf = generated("gaussian_derivatives").logpdf
evidence_and_grad = generated("gaussian_process").evidence_and_grad
update = generated("kalman_update").update
kl = generated("kl_divergence").kl
loglik_and_grad = generated("maximum_likelihood").loglik_and_grad
SIZES = [(10**6, 2), (10**5, 10), (20_000, 50), (5_000, 200), (2_000, 1_000)]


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


if __name__ == "__main__":
    run(main_cells(), sys.argv[1:])
    run(other_cells(), sys.argv[1:])
