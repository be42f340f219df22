"""Correct a fit's figures on its own rows for optimism, by the bootstrap.

References
----------
Harrell, Lee and Mark (1996), Multivariable prognostic models.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.distributions import distributions_of
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.validation.performance import (
    MEASURES,
    Observed,
    check_resampling,
)
from ordinalkit.core.arguments import argument
from ordinalkit.core.links import LINKS
from ordinalkit.core.ranked_probability import rps_by_row
from ordinalkit.core.types import Floats
from ordinalkit.solvers.link.batched import fit_stacked
from ordinalkit.solvers.link.layout import Covariates

_FEWEST_EACH = 10  # resamples of one imputation
_TRACE = 1e-4  # of its weight, for a row that keeps a threshold that the resample would lack
_MOST_STACKED_LEVELS = 20


def validate_by_bootstrap(analysis: Analysis, resamples: int, random_state: int) -> pd.DataFrame:
    """Return the apparent figures, their optimism, and the difference."""
    check_resampling(resamples, random_state)
    if analysis.predictors.random:
        raise ValueError(
            "A model with random effects is validated on new rows: give validate a table. Or drop "
            "the random terms and name the groups in " + argument("cluster") + "."
        )
    count = max(-(-resamples // len(analysis.each)), _FEWEST_EACH)
    apparent, gaps = [], []
    for place, one in enumerate(analysis.each):
        refitter = _Refitter(one)
        observed = refitter.observed
        apparent.append(observed.performance()[0])
        for weights in observed.resampled(count, random_state + place):
            predictions = refitter.predictions(weights)
            gaps.append(
                observed.performance(weights, predictions) - observed.performance(None, predictions)
            )
    table = pd.DataFrame({"apparent": np.mean(apparent, axis=0)}, index=MEASURES)
    table["optimism"] = pd.DataFrame(np.vstack(gaps)).mean().to_numpy()
    return table.assign(corrected=table["apparent"] - table["optimism"])


class _Refitter:
    """Fits a model again on resamples, and predicts the original rows."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, sample = analysis, analysis.sample
        self.gaps = sample.gaps
        predicted = distributions_of(analysis.fit, analysis.predictors.rows)
        self.observed = Observed(
            sample.ranks,
            sample.value_ranks,
            sample.counts,
            sample.weights,
            None if sample.survey is None else sample.survey.clusters,
            predicted.projection,
            predicted.rps(sample.ranks, self.gaps),
            analysis.fit.layout.link,
        )

    def predictions(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the rows' projections and their RPS, by the fit under each row of weights."""
        designs, rows = self.analysis.designs, [self.analysis.predictors.rows]
        if designs.location.has_knots or designs.scale.has_knots:
            rows = [self._with_new_knots(each) for each in weights]
        projections, rps = np.empty(weights.shape), np.empty(weights.shape)
        reached = np.zeros(len(weights), dtype=bool)
        if self._can_stack:
            projections, rps, reached = self._stacked(rows, weights)
        for each in np.flatnonzero(~reached):
            projections[each], rps[each] = self._careful(rows[each % len(rows)], weights[each])
        return projections, rps

    @property
    def _can_stack(self) -> bool:
        layout = self.analysis.fit.layout
        is_simple = layout.is_plain and not self.analysis.predictors.monotone
        return is_simple and LINKS[layout.link].convex and layout.n_classes <= _MOST_STACKED_LEVELS

    def _with_new_knots(self, weights: Floats) -> Covariates:
        sample, designs, drawn = self.analysis.sample, self.analysis.designs, weights > 0
        resample = sample.X[drawn], np.round(weights * sample.counts / sample.weights)[drawn]
        try:
            location, scale = (
                designs.location.relearnt(*resample),
                designs.scale.relearnt(*resample),
            )
        except ValueError:  # too few distinct values are left for the knots
            return self.analysis.predictors.rows
        return designs._replace(location=location, scale=scale).rows(sample.X)

    def _stacked(self, rows: list[Covariates], weights: Floats) -> tuple[Floats, Floats, Floats]:
        fit, ranks, own = self.analysis.fit, self.observed.ranks, self.analysis.predictors.rows
        link, n_cuts, free = LINKS[fit.layout.link], fit.layout.width, fit.free[fit.layout.shared]
        centre, spread, slopes = own.X.mean(axis=0), fit.spread, fit.estimates[fit.layout.shared]
        X = np.array([((each.X - centre) / spread)[:, free] for each in rows])
        start = np.append(fit.estimates[:n_cuts] - centre @ slopes, (slopes * spread)[free])
        found = fit_stacked(X, ranks, weights, start, link, own.offset)
        projections = (X @ found.positions[:, n_cuts:, None])[:, :, 0]
        if own.offset is not None:
            projections += own.offset
        fits = zip(found.positions[:, :n_cuts], projections, strict=True)
        rps = np.array(
            [rps_by_row(link.cdf(cuts - own[:, None]), ranks, self.gaps) for cuts, own in fits]
        )
        return projections, rps, found.reached

    def _careful(self, rows: Covariates, weights: Floats) -> tuple[Floats, Floats]:
        sample, fitter = self.analysis.sample, self.analysis.fitter
        assert isinstance(fitter, FixedEffects)
        fine_ranks = sample.value_ranks
        is_lost = (np.bincount(fine_ranks, weights) == 0)[fine_ranks]
        weights = np.where(is_lost, _TRACE * sample.weights, weights)
        drawn = weights > 0
        resample = replace(sample.take(np.flatnonzero(drawn)), weights=weights[drawn])
        predictors = replace(self.analysis.predictors, rows=rows.take(drawn))
        fit = replace(fitter, sample=resample).fit(predictors, errors=False)
        predicted = distributions_of(fit, rows)
        return predicted.projection, predicted.rps(sample.ranks, self.gaps)
