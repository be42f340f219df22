"""The covariance H⁻¹ M H⁻¹, which holds for a wrong model, for clusters and for a survey."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.covariance import Averaged, Covariance
from ordinalkit.solvers.link.extended import ExtendedLikelihood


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


class Scores(NamedTuple):
    """The rows' unweighted scores u at a fit's `position`.

    Attributes
    ----------
    bread, root : arrays of shape (size, r)
        One root of H⁻¹, for the likelihood's own parameters and for those in the columns' units.
    """

    likelihood: ExtendedLikelihood
    position: Floats
    bread: Floats
    root: Floats

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield each block of rows with its scores."""
        return self.likelihood.scores(self.position)

    def influence(self, gradients: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield each block with uᵀ H⁻¹ g, for each of some gradients g in the columns' units."""
        solved = self.bread @ (gradients @ self.root[: gradients.shape[1]]).T
        return ((rows, u @ solved) for rows, u in self.blocks())


@dataclass(frozen=True, eq=False, kw_only=True)
class Sandwich(Covariance):
    """H⁻¹ M H⁻¹, where M is the variance of the scores' total under the design, if there is one."""

    scores: Scores
    counts: Floats
    weights: Floats
    survey: Survey | None

    @classmethod
    def of(cls, scores: Scores, counts: Floats, weights: Floats, survey: Survey | None) -> Self:
        """Work it out. `weights` include the `counts`."""
        variance = score_variance(scores.blocks(), len(scores.bread), counts, weights, survey)
        root = scores.root @ root_of_variance(scores.bread.T @ variance @ scores.bread)
        df = np.inf if survey is None else survey.df
        return cls(root, df, scores=scores, counts=counts, weights=weights, survey=survey)

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        if averaged is None:
            return super().std_errors(gradients)
        parts = self.scores.influence(gradients)
        influence = ((rows, part + averaged.deviations[rows]) for rows, part in parts)
        variance = score_variance(influence, len(gradients), self.counts, self.weights, self.survey)
        return np.sqrt(np.maximum(variance.diagonal(), 0))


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


def root_of_variance(variance: Floats) -> Floats:
    """Return a root of a variance matrix whose entries are alike in size. It may be singular."""
    values, vectors = np.linalg.eigh(variance)
    return vectors * np.sqrt(np.where(values > 1e-13 * values[-1], values, 0))


def _gram(values: Floats, weights: Floats) -> Floats:
    rooted = values * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def _add_by_group(totals: Floats, groups: Ints, weights: Floats, values: Floats) -> None:
    cells = groups[:, None] * totals.shape[1] + np.arange(totals.shape[1])
    np.add.at(totals.ravel(), cells.ravel(), (values * weights[:, None]).ravel())  # quick when flat
