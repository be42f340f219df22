"""Factors of a correlation matrix: how many there are, and their loadings."""

import numpy as np
from scipy import optimize

from ordinalkit.core.types import Floats

_LEAST_UNIQUENESS = 0.005
_N_SIMULATIONS = 200


def minimum_residuals(correlations: Floats, n_factors: int) -> Floats:
    """Return the unrotated loadings with the least squared residuals (Harman and Jones, 1966)."""

    def loadings_at(uniqueness: Floats) -> Floats:
        values, vectors = np.linalg.eigh(correlations - np.diag(uniqueness))
        return (vectors * np.sqrt(np.maximum(values, 0)))[:, : -n_factors - 1 : -1]

    def loss(uniqueness: Floats) -> tuple[float, Floats]:
        loadings = loadings_at(uniqueness)
        residuals = correlations - np.diag(uniqueness) - loadings @ loadings.T
        return np.sum(residuals**2) / 2, -np.diag(residuals)

    start = 1 - np.abs(correlations - np.eye(len(correlations))).max(axis=1)
    for _ in range(3):  # steps of principal axis factoring, which are quick at first
        start = (1 - np.sum(loadings_at(start) ** 2, axis=1)).clip(0.05, 1)
    found = optimize.minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(_LEAST_UNIQUENESS, 1),
        options={"ftol": 1e-13, "gtol": 1e-6},
    )
    loadings = loadings_at(found.x)
    communalities = np.sum(loadings**2, axis=1, keepdims=True)
    return loadings / np.sqrt(np.maximum(communalities, 1))  # a Heywood case is held at 1


def chance_eigenvalues(variances: Floats) -> Floats:
    """Return the 95th percentile of each eigenvalue for unrelated items, from the largest down.

    This is the yardstick of parallel analysis (Horn, 1965). The simulated correlations are those of
    normal variables, each scaled to its own sampling variance among the `variances`.
    """
    size, rng = len(variances), np.random.default_rng(0)
    off_diagonal = 1 - np.eye(size)
    n_rows = max(1 / np.median(variances[off_diagonal > 0]), size + 1)
    scale = off_diagonal * np.sqrt(variances * n_rows)
    found = np.empty((_N_SIMULATIONS, size))
    for draw in found:
        root = np.tril(rng.standard_normal((size, size)), -1)  # Bartlett's factor of a Wishart
        root += np.diag(np.sqrt(rng.chisquare(n_rows - np.arange(size))))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        draw[::-1] = np.linalg.eigvalsh(root @ root.T * scale + np.eye(size))
    return np.quantile(found, 0.95, axis=0)
