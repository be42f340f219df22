"""Fit a model of fixed effects, with the standard errors that its sample calls for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord, record
from ordinalkit.inference.refits import profile_limits
from ordinalkit.regression.analysis import Predictors
from ordinalkit.regression.errors import covariance_of
from ordinalkit.regression.sample import Sample
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkSolver
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout
from ordinalkit.solvers.link.likelihood import MAX_HESSIAN_SIZE

TOLERANCE, MAX_ITERATIONS = 1e-8, 200


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """The `Fitter` of a model with no random effects."""

    sample: Sample
    family: str
    link: str
    thresholds: str
    robust: bool

    @property
    def has_likelihood(self) -> bool:
        return self.sample.survey is None and not self.robust

    def fit(self, predictors: Predictors) -> FitRecord:
        sample, likelihood = self.sample, self._likelihood(predictors)
        solver, layout = LinkSolver(likelihood, TOLERANCE, MAX_ITERATIONS), likelihood.layout
        solved, centre = solver.fit(), likelihood.design.centre
        if not np.isfinite(solved.log_likelihood):
            raise ValueError(
                "The offset gives some rows a probability of 0. It must be on the scale of the "
                "link, such as a logarithm of odds."
            )
        if solved.constrained:
            solved = solved._replace(information=solver.unconstrained_information(solved))
        to_units = layout.to_units(centre, likelihood.spread)
        fit = record(
            layout,
            solved,
            to_units @ solved.position,
            centre=centre,
            spread=likelihood.spread,
            levels=sample.levels,
            columns=predictors.columns,
            scale_columns=predictors.scale_columns,
            class_totals=np.bincount(sample.ranks, sample.weights),
        )
        aliased = np.isin(np.arange(layout.size), fit.slopes) & ~solved.free
        if aliased.any():
            fit = replace(fit, null=to_units @ solver.null_space(aliased))
        if self.has_likelihood:
            return fit
        return replace(fit, covariance=covariance_of(sample, likelihood, solved, to_units))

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

    def _likelihood(self, predictors: Predictors) -> ExtendedLikelihood:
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
        return ExtendedLikelihood(layout, predictors.rows, self.sample.ranks, self.sample.weights)
