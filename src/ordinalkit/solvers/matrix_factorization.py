"""A low-rank fit to some cells of a matrix, such as the ratings of users for items.

Alternating least squares, in which each side allows for the other's posterior variance. That is
variational Bayes, and it learns each factor's penalty, so that needless factors fade away.

Lim and Teh (2007), "Variational Bayesian approach to movie rating prediction".
"""

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Floats, Ints

_N_POWER_STEPS, _N_SWEEPS = 8, 10


def factorize(
    rows: Ints, columns: Ints, shape: tuple[int, int], values: Floats, weights: Floats, rank: int
) -> tuple[Floats, Floats]:
    """Return U and V, for which U[row] · V[column] is near each value."""
    rank = min(rank, *shape)
    if not len(values):
        return np.zeros((shape[0], rank)), np.zeros((shape[1], rank))
    counts = sparse.csr_array((weights, (rows, columns)), shape)
    sums = sparse.csr_array((weights * values, (rows, columns)), shape)
    total, square = weights.sum(), weights @ values**2
    V = _leading_directions(sums, counts, rank)
    V_moments, noise = _outer(V), max(square / total, 1e-12)
    U_prior, V_prior = np.full(rank, noise / rank), np.ones(rank)
    has_rows, has_columns = counts.sum(axis=1) > 0, counts.sum(axis=0) > 0
    for _ in range(_N_SWEEPS):
        U, U_moments = _posterior(counts @ V_moments, sums @ V, noise, U_prior)
        gram, correlations = counts.T @ U_moments, sums.T @ U
        V, V_moments = _posterior(gram, correlations, noise, V_prior)
        U_prior = U_moments[has_rows, :: rank + 1].mean(axis=0)
        V_prior = V_moments[has_columns, :: rank + 1].mean(axis=0)
        error = square - 2 * np.vdot(correlations, V) + np.vdot(gram, V_moments)
        noise = max(error / total, 1e-12)
    return U, V


def _leading_directions(sums: sparse.csr_array, counts: sparse.csr_array, rank: int) -> Floats:
    """Return a start for V, by subspace iteration. Scaling keeps busy rows from dominating it."""
    left, right = (sparse.diags_array((counts.sum(axis=axis) + 10) ** -0.5) for axis in (1, 0))
    scaled = left @ sums @ right
    V = np.random.default_rng(0).normal(size=(sums.shape[1], rank))
    for _ in range(_N_POWER_STEPS):
        V = np.linalg.qr(scaled.T @ (scaled @ V))[0]
    return np.asarray(V * np.sqrt(len(V)))


def _posterior(
    gram: Floats, correlations: Floats, noise: float, prior: Floats
) -> tuple[Floats, Floats]:
    """Return each row's posterior mean, and its flattened matrix of second moments."""
    rank = len(prior)
    covariances = np.linalg.inv(gram.reshape(-1, rank, rank) / noise + np.diag(1 / prior))
    means = np.einsum("nij,nj->ni", covariances, correlations) / noise
    return means, _outer(means) + covariances.reshape(len(means), -1)


def _outer(vectors: Floats) -> Floats:
    return (vectors[:, :, None] * vectors[:, None, :]).reshape(len(vectors), -1)
