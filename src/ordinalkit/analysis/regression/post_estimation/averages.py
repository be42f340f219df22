"""Predictive margins (g-computation): mean predictions over rows with some values changed."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.measurement.fitter import BandedRecord
from ordinalkit.analysis.regression.longitudinal.schedule import varies_within
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats
from ordinalkit.inference.averages import Average, average_probabilities, row_deviations
from ordinalkit.inference.vcov.covariance import Estimates
from ordinalkit.solvers.link.smooth_sums import InterpolationNodes, over_cuts, over_rows

_BATCH_VALUES = 4_000_000


class Changed(NamedTuple):
    """Rows to average over, by their `weights`, each of whose predictions counts `factors` times.

    If they `are_the_sample`, row for row, their own sampling adds to the errors.
    """

    data: pd.DataFrame
    weights: Floats
    factors: Floats | float = 1.0
    are_the_sample: bool = True


#: Several `Changed`, whose averages are added: a mixture, a difference or a slope.
Scenario = list[Changed]


def scenario_at(
    analysis: Analysis, values: pd.DataFrame, row: int, weights: Floats | None = None
) -> Scenario:
    """Give every row of the sample the values of one row of `values`."""
    shares, settings = grid.with_nested(analysis, values, row)
    sample, few = analysis.sample, analysis.averaged_rows if weights is None else None
    if len(settings.columns) == len(analysis.designs.inputs):
        rows = Changed(sample.X.iloc[:1], np.ones(1), are_the_sample=False)
    else:
        weights = sample.weights if weights is None else weights
        rows = Changed(sample.X, once_per_subject(analysis, list(settings), weights))
        if few is not None and np.count_nonzero(rows.weights) > len(few):
            few = few[rows.weights[few] > 0]
            rows = Changed(sample.X.iloc[few], np.ones(len(few)), are_the_sample=False)
    return [
        rows._replace(data=grid.with_values(rows.data, settings, place), factors=share)
        for place, share in enumerate(shares)
    ]


def once_per_subject(analysis: Analysis, held: list[str], weights: Floats) -> Floats:
    """Keep one row of each subject, if all that changes between visits is `held`.

    An average over all the rows would lean towards the subjects who stayed longest.
    """
    sample, visits = analysis.sample, analysis.sample.visits
    if visits is None:
        return weights
    subjects = visits.subjects[sample.origin]
    varying = {name for name in analysis.designs.inputs if varies_within(sample.X[name], subjects)}
    if not varying or not varying <= set(held):
        return weights
    return np.where(pd.Index(subjects).duplicated(), 0.0, weights)


def negated(scenario: Scenario) -> Scenario:
    return [each._replace(factors=-each.factors) for each in scenario]


def of_levels(analysis: Analysis, scenario: Scenario) -> Average:
    """Average each level's probability."""
    return _total(_of_levels(analysis, each) for each in scenario)


def of_exceedances(analysis: Analysis, scenario: Scenario, matrix: Floats) -> Average:
    """Average sums Σ_k matrix[k] P(y > the k-th distinct value), one for each column."""
    if isinstance(analysis.fit, BandedRecord):
        return _total(_of_banded(analysis, analysis.fit, each, matrix) for each in scenario)
    if analysis.fit.layout.is_plain and isinstance(analysis.fitter, FixedEffects):
        return _total(_of_shifted(analysis, each, matrix) for each in scenario)
    by_level = np.vstack((np.zeros(matrix.shape[1]), matrix.cumsum(axis=0)))
    return of_levels(analysis, scenario) @ by_level


def exceedance_curve(analysis: Analysis, scenario: Scenario) -> Floats:
    """Return the mean of P(y > v), for each distinct value v but the highest, with no errors."""
    fit, total = analysis.fit, np.zeros(len(analysis.sample.values) - 1)
    for each in scenario:
        data, shares, _ = _inside(analysis, each)
        rows = analysis.designs.rows(data)
        if isinstance(fit, BandedRecord):
            projection = InterpolationNodes(fit.layout.projection(fit.estimates, rows))
            total += over_rows(LINKS[fit.layout.link].sf, fit.whole.nodes, projection, shares)
        else:
            levels = shares @ analysis.fitter.probabilities(fit, data, rows)
            total += levels[::-1].cumsum()[::-1][1:]
    return np.asarray(total)


def estimates_of(analysis: Analysis, averages: Iterable[Average]) -> Estimates:
    """Give averages their errors, a batch at a time, since a design's take a pass over the rows."""
    groupings = [block.grouping.codes for block in analysis.predictors.random]
    parts: list[Estimates] = []
    batch: list[Average] = []

    def finish() -> None:
        parts.append(
            Average.joined(batch).estimates(analysis.fit, analysis.sample.counts, groupings)
        )
        batch.clear()

    for average in averages:
        if len(batch) * len(average.value) * len(analysis.sample.counts) > _BATCH_VALUES:
            finish()
        batch.append(average)
    finish()
    return Estimates.joined(parts)


def _total(averages: Iterable[Average]) -> Average:
    first, *others = averages
    return sum(others, first)


def _inside(analysis: Analysis, changed: Changed) -> tuple[pd.DataFrame, Floats, Floats]:
    """Return the rows that have weight, their parts in the average, and their factors."""
    inside = changed.weights > 0
    factors = np.broadcast_to(changed.factors, len(inside))[inside]
    data = grid.check_complete(analysis, changed.data if inside.all() else changed.data[inside])
    return data, factors * changed.weights[inside] / changed.weights.sum(), factors


def _counts_the_rows(analysis: Analysis, changed: Changed) -> bool:
    is_asked = analysis.fitter.small_sample or analysis.sample.survey is not None
    return changed.are_the_sample and is_asked


def _of_levels(analysis: Analysis, changed: Changed) -> Average:
    fitter, data = analysis.fitter, _inside(analysis, changed)[0]
    given = analysis.fit, data, analysis.designs.rows(data)
    each = partial(fitter.probabilities, *given) if _counts_the_rows(analysis, changed) else None
    return average_probabilities(
        partial(fitter.linearise, *given), each, changed.weights, changed.factors
    )


def _of_shifted(analysis: Analysis, changed: Changed, matrix: Floats) -> Average:
    """Use P(y > k) = 1 − F(θ_k − projection), whose gradient has one threshold."""
    fit, (data, shares, factors) = analysis.fit, _inside(analysis, changed)
    link, rows, cuts = (
        LINKS[fit.layout.link],
        analysis.designs.rows(data),
        np.flatnonzero(matrix.any(axis=1)),
    )
    gaps = fit.estimates[cuts] - fit.layout.projection(fit.estimates, rows)[:, None]
    own, densities = link.sf(gaps) @ matrix[cuts], link.pdf(gaps)
    gradient = np.zeros((matrix.shape[1], len(fit.estimates)))
    gradient[:, cuts] = -matrix[cuts].T * (shares @ densities)
    gradient[:, fit.layout.shared] = ((densities @ matrix[cuts]).T * shares) @ rows.X
    return _with_own_part(
        analysis, changed, Average(shares @ own, gradient), own * factors[:, None]
    )


def _with_own_part(analysis: Analysis, changed: Changed, average: Average, own: Floats) -> Average:
    if not _counts_the_rows(analysis, changed):
        return average
    return Average(
        average.value, average.gradient, row_deviations(changed.weights, own, average.value)
    )


def _of_banded(analysis: Analysis, fit: BandedRecord, changed: Changed, matrix: Floats) -> Average:
    link, (data, shares, factors) = LINKS[fit.layout.link], _inside(analysis, changed)
    rows = analysis.designs.rows(data)
    cuts, projection = (
        fit.whole.nodes,
        InterpolationNodes(fit.layout.projection(fit.estimates, rows)),
    )
    own = over_cuts(link.sf, cuts, projection, matrix)
    gradient, influence = fit.whole.carry(-matrix.T * over_rows(link.pdf, cuts, projection, shares))
    densities = over_cuts(link.pdf, cuts, projection, matrix)
    gradient[:, fit.layout.shared] += (densities.T * shares) @ rows.X
    value = shares @ own
    if _counts_the_rows(analysis, changed):
        influence += row_deviations(changed.weights, own * factors[:, None], value)
    return Average(value, gradient, influence)
