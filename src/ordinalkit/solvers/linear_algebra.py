"""Small dense matrix helpers that solvers and inference share."""

import numpy as np

from ordinalkit.core.types import Floats


def inverse_root(matrix: Floats, *, reflect: bool = False) -> Floats:
    """Return R, where R Rᵀ inverts a symmetric matrix whose eigenvalues are first made positive.

    By default they are clipped, so that a flat direction gets a huge variance rather than none.
    With `reflect`, negative ones change sign, which keeps a Newton step short and downhill.
    """
    least_diagonal, least_eigenvalue = (1e-8, 1e-12) if reflect else (1e-100, 1e-16)
    norms = np.sqrt(np.maximum(np.abs(matrix.diagonal()), least_diagonal))
    values, vectors = np.linalg.eigh(matrix / norms / norms[:, None])
    values = np.maximum(np.abs(values) if reflect else values, least_eigenvalue)
    return vectors / np.sqrt(values) / norms[:, None]
