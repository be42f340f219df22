"""The pairwise class distances projection."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length

from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.nearest.class_distances import class_distances


@dataclass(frozen=True, eq=False)
class PCDProjection:
    """What :func:`pcd_projection` returns. Rows are in the caller's order.

    Attributes
    ----------
    z : ndarray of shape (n_rows,)
        Each row's value in [0, 1].
    distances : ndarray of shape (n_rows, 2)
        To the nearest row of the class below, and of the class above; 0 where there is none.
    neighbors : ndarray of shape (n_rows, 2)
        Those rows' numbers; -1 where there is none.
    class_counts : ndarray of shape (n_levels,)
        The rows at each level of `order`.
    thresholds : ndarray of shape (n_levels - 1,)
        The ends of the classes' intervals: repeated at a level with no rows, and infinite at an
        end with none.
    order : ndarray of shape (n_levels,)
        The levels, from lowest to highest.
    """

    z: Floats
    distances: Floats
    neighbors: Ints
    class_counts: Ints
    thresholds: Floats
    order: Array


def pcd_projection(X: Any, y: Any, *, order: Any = None) -> PCDProjection:
    """Place each row within its class's interval of [0, 1], by its distance to the next classes.

    Class q of Q owns [(q − 1)/Q, q/Q]. Let L and R be a row's Euclidean distances to the nearest
    rows of the classes below and above, W = (L + R) / max(L + R) within its class, and
    h = (1 − W) / (2Q). Then z is h in the first class and 1 − h in the last. In the others it lies
    h from the class's centre, on the side of the nearer neighbour, or at the centre if L = R = 0.
    Levels with no rows are skipped. Distances depend on units, so scale the features first.

    Sánchez-Monedero, Gutiérrez, Tiňo and Hervás-Martínez (2013), "Exploitation of pairwise class
    distances for ordinal classification", Neural Computation 25.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n_rows, n_features)
    y : array of shape (n_rows,)
    order : list, optional
        The labels from lowest to highest.

    Examples
    --------
    >>> pcd_projection([[0], [1], [2], [3]], [1, 1, 2, 2]).z
    array([0.   , 0.125, 0.875, 1.   ])
    """
    scale = Scale.of(y, order=order)
    ranks = scale.ranks(y)
    X = check_array(X, accept_sparse="csr", dtype=np.float64, order="C", input_name="X")
    check_consistent_length(X, ranks)
    counts = np.bincount(ranks, minlength=len(scale))
    at_or_below = np.cumsum(counts > 0)
    n_classes = int(at_or_below[-1])
    if n_classes < 2:
        raise ValueError(
            f"y has only one class ({listing(scale.levels[counts > 0])}). "
            "The projection needs rows from two classes or more."
        )
    X = sparse.csr_array(X) if sparse.issparse(X) else X
    z, distances, neighbors = class_distances(X, at_or_below[ranks] - 1, n_classes)
    cuts = np.concatenate(([-np.inf], np.arange(1, n_classes) / n_classes, [np.inf]))
    return PCDProjection(z, distances, neighbors, counts, cuts[at_or_below[:-1]], scale.levels)
