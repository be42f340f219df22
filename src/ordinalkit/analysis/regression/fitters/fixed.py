"""Fit a model of fixed effects, with the standard errors that its sample calls for."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Predictors
from ordinalkit.analysis.regression.fitters.monotone import in_order
from ordinalkit.analysis.regression.fitters.vcov import choose_vcov
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.designs.crossed import CrossedDesign
from ordinalkit.inference.record import FitRecord, record
from ordinalkit.inference.refits import profile_limits
from ordinalkit.inference.vcov.leverages import RowInformation
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkFit, LinkSolver
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout
from ordinalkit.solvers.link.likelihood import MAX_HESSIAN_SIZE

TOLERANCE, MAX_ITERATIONS = 1e-8, 200


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """The `Fitter` of a model with no random effects."""

    sample: Sample
    family: str = "cumulative"
    link: str = "logit"
    thresholds: str = "flexible"
    robust: bool = False
    small_sample: bool = True

    @property
    def has_likelihood(self) -> bool:
        return self.sample.survey is None and not self.robust

    @property
    def fixed(self) -> "FixedEffects":
        return self

    @property
    def is_jackknifed(self) -> bool:
        """Whether the rows have clusters to correct for, and no more of a survey's design."""
        sample = self.sample
        is_one_way = "cluster" in sample.roles and not sample.is_survey
        return self.small_sample and (is_one_way or isinstance(sample.survey, CrossedDesign))

    def in_grades(self, sample: Sample) -> "FixedEffects":
        """Return the dense fitter of a sample of few levels, with the same settings."""
        return replace(FixedEffects(**vars(self)), sample=sample)

    def fit(self, predictors: Predictors, *, errors: bool = True) -> FitRecord:
        free = self._fit(predictors, errors=errors)
        return in_order(free, predictors, partial(self._fit, errors=False))

    def _fit(self, predictors: Predictors, *, errors: bool) -> FitRecord:
        likelihood = self._likelihood(predictors)
        solver = LinkSolver(likelihood, TOLERANCE, MAX_ITERATIONS)
        solved = solver.fit()
        check_finite(solved.log_likelihood)
        if solved.constrained:
            solved = solved._replace(information=solver.unconstrained_information(solved))
        fit, to_units = self._record(
            predictors, solved, likelihood.design.centre, likelihood.spread
        )
        aliased = np.isin(np.arange(fit.layout.size), fit.slopes) & ~solved.free
        if aliased.any():
            fit = replace(fit, null=to_units @ solver.null_space(aliased))
        if self.has_likelihood or not errors:
            return fit
        information = self._information(fit, predictors)
        covariance = choose_vcov(self.sample, likelihood, solved, to_units, information=information)
        return replace(fit, covariance=covariance)

    def _record(
        self, predictors: Predictors, solved: LinkFit, centre: Floats, spread: Floats
    ) -> tuple[FitRecord, Floats]:
        """Return the record of a fit on scaled columns, and the matrix that undoes the scaling."""
        layout, sample = self._layout(predictors), self.sample
        to_units = layout.to_units(centre, spread)
        fit = record(
            layout,
            solved,
            to_units @ solved.position,
            centre=centre,
            spread=spread,
            levels=sample.levels,
            columns=predictors.columns,
            scale_columns=predictors.scale_columns,
            class_totals=np.bincount(sample.ranks, sample.weights),
        )
        return fit, to_units

    def _information(self, fit: FitRecord, predictors: Predictors) -> RowInformation | None:
        """Return what the jackknife needs, if the sample gets it."""
        if not self.is_jackknifed:
            return None
        sample = self.sample
        return RowInformation(
            fit.layout, fit.estimates, predictors.rows, sample.ranks, sample.weights
        )

    def profile(self, predictors: Predictors, places: Ints, critical: float) -> Floats:
        likelihood = self._likelihood(predictors)
        solver = LinkSolver(likelihood, TOLERANCE, MAX_ITERATIONS)
        to_units = likelihood.layout.to_units(likelihood.design.centre, likelihood.spread)
        limits = profile_limits(solver, solver.fit(), places, critical)
        return limits * to_units.diagonal()[places, None]

    def linearise(
        self, fit: FitRecord, data: pd.DataFrame, rows: Covariates, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        return fit.layout.linearise(fit.estimates, rows, weights)

    def probabilities(self, fit: FitRecord, data: pd.DataFrame, rows: Covariates) -> Floats:
        return fit.layout.probabilities(fit.estimates, rows)

    def _likelihood(self, predictors: Predictors) -> ExtendedLikelihood:
        layout, sample = self._layout(predictors), self.sample
        return ExtendedLikelihood(layout, predictors.rows, sample.ranks, sample.weights)

    def _layout(self, predictors: Predictors) -> ParameterLayout:
        layout = ParameterLayout(
            len(self.sample.levels),
            len(predictors.columns),
            predictors.nonproportional,
            len(predictors.scale_columns),
            self.family,
            self.link,
            self.thresholds,
        )
        if layout.size > MAX_HESSIAN_SIZE:
            raise ValueError(
                f"The model has {layout.size:,} parameters, and the limit is {MAX_HESSIAN_SIZE:,}. "
                "Use fewer terms, or merge categories or levels."
            )
        return layout


def check_finite(log_likelihood: float) -> None:
    """Refuse a fit that could not start."""
    if not np.isfinite(log_likelihood):
        raise ValueError(
            "The offset gives some rows a probability of 0. It must be on the scale of the link, "
            "such as a logarithm of odds."
        )
