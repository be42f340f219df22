"""Kernel discriminant learning (KDLOR): Fisher's direction, with the class means in order.

Sun, Li, Wu, Zhang and Li (2010), "Kernel discriminant learning for ordinal regression".
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.linalg.blas import dtrsm
from scipy.optimize import nnls

from ordinalkit.core.types import Floats
from ordinalkit.solvers.cholesky import cholesky, cholesky_solve

_PANEL = 512
_DEGREE = 24  # of a Chebyshev series whose terms fall by a factor of 1 + √2: to under 1e-9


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
        return direction, _midpoints(self._means @ direction)


class ShiftedKernelDiscriminant:
    """The `Discriminant` of a positive semidefinite kernel's own columns, with no scatter matrix.

    The scatter is A² less a term of low rank, where A = √W K √W. Forming it costs three times as
    much as a Cholesky factorisation. But with s = √ridge and B = (A + sI)⁻¹,

        (A² + s²I)⁻¹ = B q(sB) B,  where q(t) = 1 / (1 − 2t + 2t²).

    On [0, 1], which holds the spectrum of sB, q is near a short Chebyshev series. The Woodbury
    identity adds the term of low rank.

    Parameters
    ----------
    matrix : array of shape (n_points, n_points)
        A, which is kept.
    weights : as in `Discriminant`
    """

    def __init__(self, matrix: Floats, weights: Floats) -> None:
        totals, by_point = weights.sum(axis=0), weights.sum(axis=1, keepdims=True)
        self._matrix, self._totals = matrix, totals
        self._averaging = weights / totals / np.sqrt(by_point)
        self._means = self._averaging.T @ matrix
        # Where classes share no point, this is exactly 0.
        shared = weights.T @ (weights / by_point)
        np.fill_diagonal(shared, 0)
        self._mixing = (np.diag(shared.sum(axis=1)) - shared) / np.outer(totals, totals)
        self._scatter_trace = np.vdot(matrix, matrix) - totals @ np.sum(self._means**2, axis=1)

    def direction(self, ridge: float) -> tuple[Floats, Floats]:
        """Return the direction and the thresholds for C = 1."""
        shifted = self._matrix.copy()
        shift = np.sqrt(max(ridge, 1e-15 * self._scatter_trace))
        shift = max(shift, 1e-13 * np.trace(shifted))  # above the rounding error of A
        shifted.flat[:: len(shifted) + 1] += shift
        factor = cholesky(shifted)

        once = cholesky_solve(factor, self._averaging)
        damped = _apply_series(lambda vectors: shift * cholesky_solve(factor, vectors), once)
        solved_means = damped - shift * cholesky_solve(factor, damped)  # (A² + s²I)⁻¹ meansᵀ
        capacitance = self._mixing + shift**2 * once.T @ damped
        steps = np.diff(np.diag(1 / self._totals), axis=1)
        solved_steps = solved_means @ np.linalg.solve(capacitance, steps)

        values, vectors = np.linalg.eigh(np.diff(self._means, axis=0) @ solved_steps)
        whitened = (vectors * np.sqrt(np.maximum(values, 0))).T
        direction = solved_steps @ _minimum_norm_point(whitened) / 2
        return direction, _midpoints(self._means @ direction)


def _apply_series(times: Callable[[Floats], Floats], vectors: Floats) -> Floats:
    """Return q(T) @ vectors, by Clenshaw's recurrence, where `times` multiplies by T."""
    series = Chebyshev.interpolate(lambda t: 1 / (1 - 2 * t + 2 * t**2), _DEGREE, domain=(0, 1))
    first, *middle, last = map(float, series.coef)
    current, previous = last * vectors, np.zeros_like(vectors)
    for coefficient in reversed(middle):
        following = coefficient * vectors + 2 * (2 * times(current) - current) - previous
        current, previous = following, current
    return np.asarray(first * vectors + (2 * times(current) - current) - previous)


def _midpoints(centres: Floats) -> Floats:
    return np.maximum.accumulate((centres[:-1] + centres[1:]) / 2)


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
