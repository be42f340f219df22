"""A fit with its sample and design matrices, and the `Fitter` interface that refits it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.mixed.structure import RandomBlock, RandomDesign
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.imputation.shift import Shift
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.arguments import check_choice
from ordinalkit.core.messages import suggestion
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.spelling import key
from ordinalkit.inference.estimates import IntervalScale
from ordinalkit.inference.pooling import pooled_estimates, pooled_record
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Estimates
from ordinalkit.solvers.link.layout import Covariates


class DesignSpecs(NamedTuple):
    """The designs of the latent value's location, of its scale, and of any random terms."""

    location: DesignSpec
    scale: DesignSpec
    random: tuple[RandomDesign, ...] = ()

    @property
    def every(self) -> list[DesignSpec]:
        """The designs of the location, the scale and the random slopes."""
        return [self.location, self.scale, *(term.design for term in self.random)]

    @property
    def groups(self) -> list[str]:
        """The table's columns that name groups, and that no term reads."""
        names = dict.fromkeys(name for term in self.random for name in term.group)
        return [name for name in names if name not in self.inputs]

    @property
    def inputs(self) -> list[str]:
        """The table's columns that they read."""
        return list(dict.fromkeys(name for design in self.every for name in design.inputs))

    def rows(self, data: pd.DataFrame) -> Covariates:
        """Return the matrices of complete rows."""
        X, offset = self.location.matrix(data)
        return Covariates(X, self.scale.matrix(data)[0] if self.scale.names else None, offset)

    def complete(self, data: pd.DataFrame) -> Array:
        """Mark the rows that have all that the terms need."""
        return np.asarray(np.all([design.complete(data) for design in self.every], axis=0))


@dataclass(frozen=True, eq=False)
class Predictors:
    """The sample's matrices with their columns' names: a model, or one that a test tries."""

    rows: Covariates
    columns: list[str]
    scale_columns: list[str]
    nonproportional: Ints
    random: list[RandomBlock]
    #: The names of the columns of each ``mo()`` term.
    monotone: tuple[list[str], ...] = ()

    def without(self, columns: Ints) -> "Predictors":
        """Leave out some columns of the location."""
        kept = np.delete(np.arange(len(self.columns)), columns)
        return replace(
            self,
            rows=self.rows._replace(X=self.rows.X[:, kept]),
            columns=[self.columns[j] for j in kept],
            nonproportional=np.flatnonzero(np.isin(kept, self.nonproportional)),
        )

    def without_scale(self, columns: Ints) -> "Predictors":
        """Leave out some columns of the scale."""
        kept = np.delete(np.arange(len(self.scale_columns)), columns)
        scale = self.rows.scale[:, kept] if self.rows.scale is not None and len(kept) else None
        names = [self.scale_columns[j] for j in kept]
        return replace(self, rows=self.rows._replace(scale=scale), scale_columns=names)

    def with_nonproportional(self, columns: Ints) -> "Predictors":
        """Give some columns a slope for each threshold."""
        return replace(self, nonproportional=np.union1d(self.nonproportional, columns))

    def with_scale(self, columns: Ints) -> "Predictors":
        """Add some columns of the location to the end of the scale.

        They are centred, which with no offset only changes the unit of the other parameters.
        """
        before = [] if self.rows.scale is None else [self.rows.scale]
        added = self.rows.X[:, columns]
        if self.rows.offset is None:
            added = added - added.mean(axis=0)
        return replace(
            self,
            rows=self.rows._replace(scale=np.hstack([*before, added])),
            scale_columns=self.scale_columns + [self.columns[j] for j in columns],
        )


class Fitter(Protocol):
    """Maximises one kind of likelihood on one sample."""

    @property
    def has_likelihood(self) -> bool:
        """Whether likelihood ratios, profile intervals, AIC and BIC hold."""

    @property
    def small_sample(self) -> bool:
        """Whether the errors are corrected, as they are not in R."""

    @property
    def fixed(self) -> "Fitter":
        """The fitter of the same model without its random effects."""

    def fit(self, predictors: Predictors, *, errors: bool = True) -> FitRecord:
        """Fit a model. With no `errors`, only its estimates and its likelihood can be relied on."""

    def profile(self, predictors: Predictors, places: Ints, critical: float) -> Floats:
        """Return the profile limits of the parameters at some `places`, a row for each."""

    def linearise(
        self, fit: FitRecord, data: pd.DataFrame, rows: Covariates, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return the probabilities of `data` and their gradients, as the layout does."""

    def probabilities(self, fit: FitRecord, data: pd.DataFrame, rows: Covariates) -> Floats:
        """Return those probabilities alone."""


class Analysis(NamedTuple):
    """A fit, with all that went into it.

    With imputations, `fit` is pooled, `imputed` has each one's analysis, and the other fields are
    the first one's.
    """

    sample: Sample
    designs: DesignSpecs
    predictors: Predictors
    fitter: Fitter
    fit: FitRecord
    imputed: tuple[Any, ...] = ()
    #: Rows that stand for all in an average, where a picture needs no more.
    averaged_rows: Ints | None = None
    #: Fits the model again, with another shift of the responses that it imputed.
    reimpute: Callable[[Shift], Any] | None = None

    @classmethod
    def pooled(cls, parts: list["Analysis"]) -> "Analysis":
        """Pool the analyses of some imputations. One alone stays as it is."""
        if len(parts) == 1:
            return parts[0]
        return parts[0]._replace(fit=pooled_record([p.fit for p in parts]), imputed=tuple(parts))

    @property
    def each(self) -> list["Analysis"]:
        """The analysis of each imputation, or else just this one."""
        return list(self.imputed or [self])

    @property
    def has_likelihood(self) -> bool:
        """Whether likelihood ratios, profile intervals, AIC and BIC hold."""
        return self.fitter.has_likelihood and not self.imputed

    def mapped(self, change: Callable[["Analysis"], "Analysis"]) -> "Analysis":
        """Change the analysis of each imputation, and pool them again."""
        return Analysis.pooled([change(one) for one in self.each])

    def for_groups(self, groups: str) -> "Analysis":
        """Return the analysis, with its probabilities for the "average" or a "typical" group."""
        check_choice("groups", groups, ("average", "typical"))
        if groups == "average" or not self.predictors.random:
            return self
        return self.mapped(lambda one: one._replace(fitter=one.fitter.fixed))

    def answer(
        self, of_one: Callable[["Analysis"], Estimates], scale: IntervalScale = None
    ) -> Estimates:
        """Return an answer that is not linear in the parameters, given how one fit finds it."""
        if not self.imputed:
            return of_one(self)
        return pooled_estimates([of_one(one) for one in self.imputed], self.fit.df, scale)

    def refit(
        self, change: Callable[[Predictors], Predictors], *, errors: bool = True
    ) -> "Analysis":
        """Fit another model on the same rows. A likelihood ratio needs no `errors`."""

        def refitted(one: Analysis) -> Analysis:
            predictors = change(one.predictors)
            return one._replace(
                predictors=predictors, fit=one.fitter.fit(predictors, errors=errors)
            )

        return self.mapped(refitted)

    def find(self, name: object) -> str:
        """Return the model's column that a name means."""
        inputs = self.designs.inputs
        if name in inputs:
            return str(name)
        if len(found := [each for each in inputs if key(each) == key(str(name).strip("`"))]) == 1:
            return found[0]
        if name in self.designs.groups:
            raise ValueError(
                f"{name!r} names groups, and this answer is for all of them. For one group, see "
                "random_effects, or give its rows to predict_proba."
            )
        raise ValueError(f"The model has no column {name!r}. {suggestion(name, inputs)}")
