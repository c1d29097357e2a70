"""Generated algorithms against scikit-learn and statsmodels, on the Numba target."""

import sys

import numpy as np
from peers import generated, rng, run, spd
from sklearn.mixture import GaussianMixture
from statsmodels.tsa.statespace.kalman_filter import MEMORY_CONSERVE, KalmanFilter


def mixture_cells(model):
    for count, size, parts in ((2_000, 2, 3), (20_000, 5, 8), (100_000, 10, 5), (30_000, 20, 10)):
        centres = 2 * rng.normal(size=(parts, size))
        x = centres[rng.integers(parts, size=count)] + rng.normal(size=(count, size))
        start = np.ones(parts) / parts, centres, spd(size, parts)
        peer, roots = (
            GaussianMixture(parts, reg_covar=0),
            np.linalg.inv(np.linalg.cholesky(start[2])).mT,
        )

        def theirs(peer=peer, x=x, start=start, roots=roots):
            peer.weights_, peer.means_, peer.precisions_cholesky_ = *start[:2], roots
            peer._m_step(x, peer._e_step(x)[1])
            return peer.weights_, peer.means_, peer.covariances_

        yield (
            f"EM step, N = {count:,}, D = {size}, K = {parts}",
            lambda x=x, start=start: tuple(model.em_step(x, *start).values()),
            {"scikit-learn": theirs},
        )


def filter_cells(model):
    for n in (4, 6, 8, 10):
        k = n // 2
        A, H, Q, R = 0.9 * np.linalg.qr(spd(n)).Q, rng.normal(size=(k, n)), spd(n), spd(k)
        y, m, P = rng.normal(size=(5_000, k)), rng.normal(size=n), spd(n)
        peer = KalmanFilter(
            k, n, design=H, transition=A, selection=np.eye(n), state_cov=Q, obs_cov=R, tolerance=0
        )
        peer.bind(y)
        peer.initialize_known(m, P)
        peer.set_conserve_memory(MEMORY_CONSERVE)
        values = {"y": y, "m": m, "P": P, "H": H, "A": A, "Q": Q, "R": R}
        yield (
            f"evidence, T = 5,000, n = {n}",
            lambda v=values: model.log_evidence(**v),
            {"statsmodels": peer.loglike},
        )


if __name__ == "__main__":
    mixture, chain = (generated(name, "numba") for name in ("mixture", "state_space"))
    run([*mixture_cells(mixture), *filter_cells(chain)], sys.argv[1:])
