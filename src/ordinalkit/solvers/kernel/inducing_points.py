"""Kernel expansions on synthetic inducing points, so that a fitted model keeps no training row.

The points are drawn from a normal distribution. All that it knows of the rows is their mean and
their covariance. Interpolating between rows would not do: among categories or duplicate rows, the
result rounds back to one of them.
"""

import hashlib
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from ordinalkit.core.types import Floats

_SAMPLE = 2000  # rows that estimate the covariance
#: The share of each column's variance that is drawn apart from the other columns. Without it the
#: points of a wide table would span exactly the space of its rows, and so leak them.
_INDEPENDENT_SHARE = 0.2
#: A point is left out if the others explain all but this share of its kernel function.
_REDUNDANT = 1e-9
_RIDGE = 1e-8

KernelFunction = Callable[[Floats, Floats], Floats]


def synthetic_inducing_points(X: Floats, n_points: int, seed: int) -> Floats:
    """Draw points with the means and variances of the columns, and most of their correlations."""
    sample = X[np.random.default_rng(seed).permutation(len(X))[:_SAMPLE]]
    rng = np.random.default_rng([seed, _data_dependent_seed(sample)])
    mean = sample.mean(axis=0)
    correlated = rng.normal(size=(n_points, len(sample))) @ (sample - mean) / np.sqrt(len(sample))
    independent = rng.normal(size=correlated.shape) * sample.std(axis=0)
    shares = np.sqrt([1 - _INDEPENDENT_SHARE, _INDEPENDENT_SHARE])
    return mean + shares[0] * correlated + shares[1] * independent


def _data_dependent_seed(X: Floats) -> int:
    """Return a number that only somebody who has the rows can compute.

    A model file holds its seed. Draws from that alone could be repeated, and the points would then
    be linear equations for the rows. Only the order within each column counts, so that neither
    units nor rounding errors change the number.
    """
    orders = np.argsort(X, axis=0, kind="stable").astype("<i8")
    return int.from_bytes(hashlib.sha256(orders.tobytes()).digest())


class NystroemBasis(NamedTuple):
    """An orthonormal basis of the functions Σ_j c_j K(points_j, x), by Nyström's method.

    `whitening` is L⁻¹, for the Cholesky factor L of K(points, points).
    """

    points: Floats
    whitening: Floats

    @classmethod
    def on(cls, points: Floats, kernel: KernelFunction) -> Self:
        """Return the basis on those of the points that are not redundant."""
        gram = kernel(points, points)
        factorise, invert = get_lapack_funcs(["pstrf", "trtri"], [gram])
        factor, pivots, rank, _ = factorise(gram, tol=_REDUNDANT, lower=True)
        whitening = invert(np.tril(factor[:rank, :rank]), lower=True)[0]
        return cls(points[pivots[:rank] - 1], whitening)

    def features(self, kernel_rows: Floats) -> Floats:
        """Return the basis functions at some rows, from K(rows, points)."""
        return lower_times(self.whitening, kernel_rows.T).T

    def coefficients(self, weights: Floats) -> Floats:
        """Return the c of the function that has these weights on the basis."""
        return self.whitening.T @ weights

    def interpolating(self, values: Floats) -> Floats:
        """Return the c of the function that has these values at the points.

        Of all functions on the basis, it is the nearest in the kernel's norm to any that has them.
        """
        return self.coefficients(self.whitening @ values)


def fitted_expansion(
    kernel: KernelFunction, points: Floats, X: Floats, function: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Return those of the points that are needed, and coefficients that approximate a `function`.

    They are fitted by least squares, at the points and at the rows `X`.
    """
    basis = NystroemBasis.on(points, kernel)
    inputs = np.vstack((points, X))
    features = basis.features(kernel(inputs, basis.points))
    gram = features.T @ features + _RIDGE * np.eye(len(basis.points))
    weights = np.linalg.solve(gram, features.T @ function(inputs))
    return basis.points, basis.coefficients(np.asarray(weights, dtype=float))


def lower_times(lower: Floats, matrix: Floats) -> Floats:
    """Return ``lower @ matrix`` for a lower triangular matrix, in half of the time."""
    return get_blas_funcs("trmm", [lower])(1.0, lower, matrix, lower=True)
