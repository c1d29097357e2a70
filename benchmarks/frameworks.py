"""Value and gradient inside PyTorch and JAX: our backward pass against their own autodiff."""

import sys

import jax.scipy as jsp
from peers import by_jax, by_torch, generated, jax_logpdf, rng, run, spd, torch_logpdf

LIBRARY = jsp.stats.multivariate_normal.logpdf


def cells(target, timed, peers):
    likelihood = generated("maximum_likelihood", target).loglik_and_grad
    evidence = generated("gaussian_process", target).evidence_and_grad
    for count, size in ((300_000, 4), (30_000, 30), (3_000, 300)):
        args = rng.normal(size=(count, size)), rng.normal(size=size), spd(size)
        yield (
            f"{target}, loglik_and_grad, N = {count:,}, D = {size}",
            timed(lambda *a: likelihood(*a)[0], *args, wrt=(1, 2)),
            {n: timed(lambda *a, f=f: f(*a).sum(), *args, wrt=(1, 2)) for n, f in peers.items()},
        )
    for size in (150, 400, 1_200):
        args = rng.normal(size=size), spd(size)
        yield (
            f"{target}, evidence_and_grad, n = {size:,}",
            timed(lambda *a: evidence(*a)[0], *args, wrt=(1,)),
            {n: timed(lambda y, k, f=f: f(y, 0 * y, k), *args, wrt=(1,)) for n, f in peers.items()},
        )


if __name__ == "__main__":
    run(cells("torch", by_torch, {"PyTorch": torch_logpdf}), sys.argv[1:])
    run(cells("jax", by_jax, {"JAX": jax_logpdf, "JAX's logpdf": LIBRARY}), sys.argv[1:])
