"""The covariance H⁻¹ M H⁻¹, which holds for a wrong model, for clusters and for a survey."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats, Ints


class Survey(NamedTuple):
    """How the rows were drawn.

    Attributes
    ----------
    strata : int array
        The stratum of each cluster or, if there are no `clusters`, of each row.
    clusters : int array or None
        Each row's cluster. With none, each row is as many clusters as its count.
    sizes : float array
        The number of clusters in each stratum, with those that have no complete row.
    """

    strata: Ints
    clusters: Ints | None
    sizes: Floats

    @property
    def df(self) -> float:
        """The degrees of freedom: clusters less strata."""
        return float(self.sizes.sum() - len(self.sizes))


def score_variance(
    scores: Iterable[tuple[slice, Floats]],
    size: int,
    counts: Floats,
    weights: Floats,
    survey: Survey | None,
) -> Floats:
    """Return M, from blocks of rows' unweighted scores. `weights` include the `counts`.

    With no `survey`, M = Σ u uᵀ, where a row of count w is w rows. With one, the clusters' sums of
    u are centred in their stratum, and a stratum of G clusters counts G / (G − 1) times.
    """
    if survey is None:
        return sum((_gram(u, counts[rows]) for rows, u in scores), np.zeros((size, size)))
    factors = survey.sizes / (survey.sizes - 1)
    variance, totals = np.zeros((size, size)), np.zeros((len(factors), size))
    if survey.clusters is None:
        for rows, u in scores:
            strata = survey.strata[rows]
            variance += _gram(u, factors[strata] * weights[rows] ** 2 / counts[rows])
            _add_by_group(totals, strata, weights[rows], u)
    else:
        sums = np.zeros((len(survey.strata), size))
        for rows, u in scores:
            _add_by_group(sums, survey.clusters[rows], weights[rows], u)
        variance = _gram(sums, factors[survey.strata])
        _add_by_group(totals, survey.strata, np.ones(len(sums)), sums)
    return variance - _gram(totals, factors / survey.sizes)


def sandwich_root(root: Floats, variance: Floats) -> Floats:
    """Return a root of H⁻¹ M H⁻¹, given a root of H⁻¹."""
    values, vectors = np.linalg.eigh(root.T @ variance @ root)
    return root @ (vectors * np.sqrt(np.where(values > 1e-13 * values[-1], values, 0)))


def _gram(values: Floats, weights: Floats) -> Floats:
    rooted = values * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def _add_by_group(totals: Floats, groups: Ints, weights: Floats, values: Floats) -> None:
    cells = groups[:, None] * totals.shape[1] + np.arange(totals.shape[1])
    np.add.at(totals.ravel(), cells.ravel(), (values * weights[:, None]).ravel())  # quick when flat
