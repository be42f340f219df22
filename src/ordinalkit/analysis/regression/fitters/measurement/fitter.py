"""Fit a measurement of many values, and record it by the thresholds between groups of values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis, Predictors
from ordinalkit.analysis.regression.fitters.fixed import (
    MAX_ITERATIONS,
    TOLERANCE,
    FixedEffects,
    check_finite,
)
from ordinalkit.analysis.regression.fitters.measurement.values import (
    Measurement,
    groups_between,
)
from ordinalkit.analysis.regression.fitters.vcov import choose_vcov
from ordinalkit.analysis.regression.sample import Sample, scale_of
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.refits import profile_limits
from ordinalkit.solvers.link import newton
from ordinalkit.solvers.link.banded import BandedLikelihood
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkFit
from ordinalkit.solvers.link.layout import ParameterLayout
from ordinalkit.solvers.link.smooth_sums import InterpolationNodes
from ordinalkit.solvers.link.thinned import ReducedThresholds

CHECKED_GRADES = 5


def in_grades(analysis: Analysis) -> Analysis:
    """Fit a measurement again in its fifths, for the checks that give each threshold a slope."""
    if analysis.sample.measurement is None or not isinstance(analysis.fitter, FixedEffects):
        return analysis

    def refitted(one: Analysis) -> Analysis:
        assert isinstance(one.fitter, FixedEffects)
        fitter = one.fitter.in_grades(in_quantiles(one.sample, CHECKED_GRADES))
        return one._replace(sample=fitter.sample, fitter=fitter, fit=fitter.fit(one.predictors))

    return analysis.mapped(refitted)


def in_quantiles(sample: Sample, n_grades: int) -> Sample:
    """Cut a measurement into grades of about equal size. Grades stay as they are."""
    found = sample.measurement
    return sample if found is None else graded(sample, found, found.quantile_cuts(n_grades))


def graded(sample: Sample, found: Measurement, cuts: Ints) -> Sample:
    """Take the runs of values between some thresholds for levels, each named by its top."""
    ranks, levels = groups_between(cuts, len(found.values))[found.ranks], found.tops(cuts)
    return replace(sample, ranks=ranks, order=levels, scale=scale_of(levels), measurement=None)


@dataclass(frozen=True, eq=False)
class AllThresholds:
    """The thresholds of a banded fit, of which its record has only a few."""

    thinned: ReducedThresholds

    @cached_property
    def estimates(self) -> Floats:
        """In the columns' own units."""
        likelihood = self.thinned.likelihood
        cuts, slopes = np.split(self.thinned.whole, [likelihood.n_cuts])
        return cuts + likelihood.centre / likelihood.spread @ slopes

    @cached_property
    def nodes(self) -> InterpolationNodes:
        return InterpolationNodes(self.estimates)

    def carry(self, by_cut: Floats) -> tuple[Floats, Floats]:
        """Carry gradients by these, of shape (m, K), over to the record's parameters.

        Also return each row's influence (n, m) through the thresholds that the record lacks.
        """
        scaled, rest = self.thinned.carry(by_cut)
        return self._in_units(scaled, by_cut.sum(axis=1)), self.thinned.influence(rest)

    def _in_units(self, scaled: Floats, totals: Floats) -> Floats:
        """Restate gradients that are for scaled columns. `totals` are those by a shift of all."""
        likelihood = self.thinned.likelihood
        by_cut, by_slope = np.split(scaled, [len(self.thinned.kept)], axis=1)
        centring = np.outer(totals - by_cut.sum(axis=1), likelihood.centre)
        return np.hstack((by_cut, by_slope * likelihood.spread + centring))


@dataclass(frozen=True, eq=False, kw_only=True)
class BandedRecord(FitRecord):
    """The record of a banded fit. Its levels are the groups of values."""

    whole: AllThresholds


@dataclass(frozen=True, eq=False)
class BandedEffects(FixedEffects):
    """The `Fitter` of a measurement with too many values for a dense Hessian."""

    def fit(self, predictors: Predictors, *, errors: bool = True) -> FitRecord:
        sample, solver = self.sample, self._solver(predictors)
        likelihood, (thinned, solved) = solver.likelihood, solver.fit()
        fit, to_units = self._record(predictors, solved, likelihood.centre, likelihood.spread)
        null = None if solved.free.all() else to_units @ solver.null_space()
        fit = replace(fit, null=null, **eliminated(solver.measurement))
        if errors and not self.has_likelihood:
            grouped = _GroupedLikelihood(fit.layout, predictors, sample, thinned)
            information = self._information(fit, predictors)
            covariance = choose_vcov(
                sample, grouped, solved, to_units, information=information, may_refit=False
            )
            fit = replace(fit, covariance=covariance)
        return BandedRecord(**fit.parts(), whole=AllThresholds(thinned))

    def profile(self, predictors: Predictors, places: Ints, critical: float) -> Floats:
        solver = self._solver(predictors)
        limits = profile_limits(solver, solver.fit()[1], places, critical)
        return limits / solver.likelihood.spread[places - len(solver.measurement.kept), None]

    def _solver(self, predictors: Predictors) -> "_BandedSolver":
        found, rows = self.sample.measurement, predictors.rows
        assert found is not None
        link, weights = LINKS[self.link], self.sample.weights
        return _BandedSolver(
            BandedLikelihood(rows.X, found.ranks, weights, link, rows.offset), found
        )


def eliminated(found: Measurement) -> dict[str, Any]:
    """Return the fields of a `FitRecord` that has only the thresholds between the groups."""
    within = found.weights / np.bincount(found.groups, found.weights)[found.groups]
    return {
        "n_eliminated": len(found.values) - 1 - len(found.kept),
        "null_within": float(found.weights @ np.log(within)),
    }


class _BandedSolver:
    """Maximises a banded likelihood, and reports in the kept thresholds and the slopes."""

    def __init__(self, likelihood: BandedLikelihood, measurement: Measurement) -> None:
        self.likelihood, self.measurement = likelihood, measurement
        self._best = likelihood.maximise(TOLERANCE, MAX_ITERATIONS)
        check_finite(self._best.point.value)
        self._kept = np.append(measurement.kept, np.arange(likelihood.n_cuts, likelihood.size))

    def fit(self) -> tuple[ReducedThresholds, LinkFit]:
        thinned = ReducedThresholds(self.likelihood, self._best.point, self.measurement.kept)
        return thinned, self._report(self._best)._replace(information=thinned.information)

    def profile(self, index: int, position: Floats) -> LinkFit:
        """Maximise the likelihood with the parameter `index` held where it is in `position`."""
        start, free = self._best.point.position.copy(), self.likelihood.free.copy()
        start[self._kept[index]], free[self._kept[index]] = position[index], False
        return self._report(self.likelihood.maximise_from(start, free, TOLERANCE, MAX_ITERATIONS))

    def null_space(self) -> Floats:
        """Return a column for each aliased slope: a move that changes no row's projection."""
        gram, free = self.likelihood.gram, self.likelihood.free[self.likelihood.n_cuts :]
        moves = np.eye(len(free))[:, ~free]
        moves[free] = -np.linalg.lstsq(gram[free][:, free], gram[free][:, ~free], rcond=None)[0]
        return np.vstack((np.zeros((len(self.measurement.kept), moves.shape[1])), moves))

    def _report(self, result: newton.Result) -> LinkFit:
        (point, n_iter, status), kept = result, self._kept
        value = -point.value * self.likelihood.total_weight
        free = self.likelihood.free[kept]
        return LinkFit(point.position[kept], free, value, None, n_iter, status, False)


class _GroupedLikelihood(ExtendedLikelihood):
    """The likelihood of the groups of values, with the scores of the whole model."""

    def __init__(
        self,
        layout: ParameterLayout,
        predictors: Predictors,
        sample: Sample,
        thinned: ReducedThresholds,
    ) -> None:
        super().__init__(layout, predictors.rows, sample.ranks, sample.weights)
        self._thinned = thinned

    def scores(self, position: Floats) -> Iterator[tuple[slice, Floats]]:
        return self._thinned.scores()
