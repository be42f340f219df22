"""The sandwich (Huber-White) vcov H⁻¹ M H⁻¹: robust, cluster-robust, or by Taylor linearisation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.inference.designs.design import SurveyDesign
from ordinalkit.inference.vcov.covariance import Averaged, Covariance
from ordinalkit.solvers.link.extended import ExtendedLikelihood


class ScoreContributions(NamedTuple):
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

    scores: ScoreContributions
    counts: Floats
    weights: Floats
    survey: SurveyDesign | None

    @classmethod
    def of(
        cls,
        scores: ScoreContributions,
        counts: Floats,
        weights: Floats,
        survey: SurveyDesign | None,
    ) -> Self:
        """Work it out. `weights` include the `counts`.

        With no `survey`, M = Σ u uᵀ, where a row of count w is w rows.
        """
        if survey is None:
            variance = sum(_gram(u, counts[rows]) for rows, u in scores.blocks())
        else:
            variance = survey.variance(_weighted(scores.blocks(), weights))
        root = scores.root @ root_of_variance(scores.bread.T @ variance @ scores.bread)
        df = np.inf if survey is None else survey.df
        return cls(root, df, scores=scores, counts=counts, weights=weights, survey=survey)

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        if averaged is None:
            return super().std_errors(gradients)
        parts = self.scores.influence(gradients)
        influence = ((rows, part + averaged.deviations[rows]) for rows, part in parts)
        if self.survey is None:
            return np.sqrt(sum(self.counts[rows] @ z**2 for rows, z in influence))
        return self.survey.std_errors(_weighted(influence, self.weights))


def root_of_variance(variance: Floats) -> Floats:
    """Return a root of a variance matrix whose entries are alike in size. It may be singular."""
    values, vectors = np.linalg.eigh(variance)
    return vectors * np.sqrt(np.where(values > 1e-13 * values[-1], values, 0))


def _gram(values: Floats, weights: Floats) -> Floats:
    rooted = values * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def _weighted(
    blocks: Iterable[tuple[slice, Floats]], weights: Floats
) -> Iterator[tuple[slice, Floats]]:
    return ((rows, values * weights[rows, None]) for rows, values in blocks)
