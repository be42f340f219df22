"""Kernel discriminant learning (KDLOR): Fisher's direction, with the class means in order.

Sun, Li, Wu, Zhang and Li (2010), "Kernel discriminant learning for ordinal regression".
"""

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.optimize import nnls

from ordinalkit.core.types import Floats
from ordinalkit.solvers.cholesky import cholesky

_PANEL = 512


class Discriminant:
    """The class means and the within-class scatter, from which any ridge's direction follows.

    Parameters
    ----------
    features : array of shape (n_points, n_features)
        Overwritten.
    weights : array of shape (n_points, n_classes)
        The weight of each class at each point.
    """

    def __init__(self, features: Floats, weights: Floats) -> None:
        totals, by_point = weights.sum(axis=0), weights.sum(axis=1)
        self._means = (weights / totals).T @ features
        # Take from each point the mean of its classes' means. What that leaves out, where classes
        # share a point, is the scatter of their means, and no large terms cancel.
        shares = weights / by_point[:, None]
        mixing = np.diag(totals) - weights.T @ shares
        mixed = mixing @ self._means if np.count_nonzero(weights) > len(weights) else None
        for start in range(0, len(features), _PANEL):
            rows = slice(start, start + _PANEL)
            features[rows] -= shares[rows] @ self._means
            features[rows] *= np.sqrt(by_point[rows, None])
        size = features.shape[1]
        self._scatter = np.zeros((size, size))  # only the lower triangle counts
        width = size if size * features.size < 1e10 else max(32, int(1e10 / features.size))
        for start in range(0, size, width):
            part, stop = slice(start, start + width), start + width
            panel = features[:, part]
            np.matmul(panel.T, features[:, :start], out=self._scatter[part, :start])
            np.matmul(panel.T, panel, out=self._scatter[part, part])  # symmetric: half the work
            if mixed is not None:
                self._scatter[part, :stop] += self._means[:, part].T @ mixed[:, :stop]

    def direction(self, ridge: float) -> tuple[Floats, Floats]:
        """Return the direction and the thresholds for C = 1. Both grow in proportion to C."""
        matrix = self._scatter.copy()
        # A ridge below the scatter's rounding error would not make it positive definite.
        matrix.flat[:: len(matrix) + 1] += max(ridge, 1e-15 * float(np.trace(matrix)))
        factor = cholesky(matrix)
        whitened = dtrsm(1.0, factor, np.diff(self._means, axis=0).T, trans_a=1)
        coefficients = _minimum_norm_point(whitened)
        direction = dtrsm(0.5, factor, (whitened @ coefficients)[:, None])[:, 0]
        centres = self._means @ direction
        return direction, np.maximum.accumulate((centres[:-1] + centres[1:]) / 2)


def _minimum_norm_point(vectors: Floats) -> Floats:
    """Return a ≥ 0 with Σa = 1 that minimises ‖vectors @ a‖.

    It is proportional to the non-negative least-squares solution of vectors @ a = 0 and Σa = 1.
    """
    lengths = np.linalg.norm(vectors, axis=0)
    if not lengths.all():  # two neighbouring classes have the same mean
        return (lengths == 0) / np.count_nonzero(lengths == 0)
    system = np.vstack((vectors / lengths, lengths.min() / lengths))
    target = np.append(np.zeros(len(vectors)), 1.0)
    coefficients, _ = nnls(system, target, maxiter=100 * len(lengths))
    coefficients /= lengths
    return coefficients / coefficients.sum()
