"""Concordance, Somers' D, calibration slope and RPS, for many bootstrap resamples at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.fixed import MAX_ITERATIONS, TOLERANCE
from ordinalkit.core.arguments import check_numbers, check_range
from ordinalkit.core.concordance import concordance
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.link.batched import fit_stacked
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkSolver
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout

MEASURES = pd.Index(["concordance", "somers_d", "calibration_slope", "rps"], name="figure")
MAX_RESAMPLES = 100_000

_BLOCK_ROWS = 30_000


@dataclass(frozen=True, eq=False)
class Observed:
    """Some rows' responses, with a model's predictions of them.

    Attributes
    ----------
    ranks, fine_ranks : int arrays
        Each row's level, and its place among the distinct values, which a measurement has more of.
    projection, rps : float arrays
        Each row's linear predictor, and its ranked probability score.
    clusters : int array or None
        The units to resample, if they are not the rows.
    """

    ranks: Ints
    fine_ranks: Ints
    counts: Floats
    weights: Floats
    clusters: Ints | None
    projection: Floats
    rps: Floats
    link: str

    def performance(
        self, weights: Floats | None = None, predictions: tuple[Floats, Floats] | None = None
    ) -> Floats:
        """Return a row of `MEASURES` for each row of weights, and of projections and scores."""
        projections, rps = predictions or (self.projection, self.rps)
        weights = self.weights if weights is None else weights
        weights, projections, rps = np.broadcast_arrays(*np.atleast_2d(weights, projections, rps))
        index = concordance(self.fine_ranks, projections, weights)
        mean_rps = np.sum(weights * rps, axis=1) / weights.sum(axis=1)
        return np.column_stack((index, 2 * index - 1, self._slopes(projections, weights), mean_rps))

    def resampled(self, n_resamples: int, seed: int) -> Iterator[Floats]:
        """Yield the rows' weights in a few bootstrap resamples at a time."""
        random, size = np.random.default_rng(seed), max(1, _BLOCK_ROWS // len(self.ranks))
        for start in range(0, n_resamples, size):
            count = min(size, n_resamples - start)
            if self.clusters is None:
                total = self.counts.sum()
                drawn = random.multinomial(round(total), self.counts / total, count)
                yield drawn * (self.weights / self.counts)
            else:
                codes, units = pd.factorize(self.clusters)
                drawn = random.multinomial(len(units), np.full(len(units), 1 / len(units)), count)
                yield drawn[:, codes] * self.weights

    @cached_property
    def _levels(self) -> Ints:
        return np.unique(self.ranks, return_inverse=True)[1]

    @cached_property
    def _recalibrated(self) -> Floats:
        return self._recalibrate(self.projection, self.weights)

    def _slopes(self, projections: Floats, weights: Floats) -> Floats:
        """Regress the response on each projection. Under 1, the predictions are too extreme."""
        slopes, reached = np.full(len(weights), np.nan), np.zeros(len(weights), dtype=bool)
        if LINKS[self.link].convex and np.isfinite(self._recalibrated).all():
            X = (projections - projections.mean(axis=1, keepdims=True))[:, :, None]
            found = fit_stacked(X, self._levels, weights, self._recalibrated, LINKS[self.link])
            slopes, reached = found.positions[:, -1], found.reached
        for each in np.flatnonzero(~reached):
            slopes[each] = self._recalibrate(projections[each], weights[each])[-1]
        return slopes

    def _recalibrate(self, projection: Floats, weights: Floats) -> Floats:
        """Return the thresholds and the slope for a centred projection, or else NaN."""
        drawn = weights > 0
        levels, ranks = np.unique(self.ranks[drawn], return_inverse=True)
        if len(levels) < 2 or not np.ptp(projection[drawn]) > 0:
            return np.array([np.nan])
        layout = ParameterLayout(len(levels), 1, np.empty(0, dtype=np.intp), link=self.link)
        rows = Covariates((projection - projection.mean())[drawn, None])
        likelihood = ExtendedLikelihood(layout, rows, ranks, weights[drawn])
        solved = LinkSolver(likelihood, TOLERANCE, MAX_ITERATIONS).fit()
        if solved.status != "converged":
            return np.array([np.nan])
        return layout.to_units(likelihood.design.centre, likelihood.spread) @ solved.position


def check_resampling(resamples: object, random_state: object) -> None:
    """Refuse a number of resamples, or a seed, that is none."""
    check_range("resamples", resamples, 10, MAX_RESAMPLES)
    check_numbers(random_state=random_state)
