"""A table's complete rows as features in their own units, with the design that `regress` needs."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordinalkit.analysis.regression.analysis import Analysis, DesignSpecs, Predictors
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.types import Ints
from ordinalkit.data.problem import Problem
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.inference.designs.counts import are_counts
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.solvers.link.layout import Covariates


class CompleteFeatures:
    """The rows that have no blank in some columns, which by default are all.

    Attributes
    ----------
    prepare : PrepareColumns
        Fitted on those rows, so that nothing is filled in.
    X, y, weights
        Their features, labels and weights.
    notes : list of str
    """

    def __init__(
        self, problem: Problem, prepare: PrepareColumns, columns: list[str] | None = None
    ) -> None:
        frame = problem.X if columns is None else problem.X[columns]
        self._problem, self._complete = problem, frame.notna().all(axis="columns").to_numpy()
        self.is_whole = bool(self._complete.all())
        self.y = problem.labels[self._complete]
        if self.y.nunique() < 2:
            raise ValueError(
                f"Only {self._complete.sum():,} rows have no blanks, which is too few for standard "
                "errors. Drop the columns with most blanks, or use `regress` with `impute`."
            )
        self.weights = None if problem.weights is None else problem.weights[self._complete]
        is_fitted = self.is_whole and hasattr(prepare, "categories_")
        frame = frame[self._complete]
        self.prepare = (
            prepare if is_fitted else clone(prepare).fit(frame, sample_weight=self.weights)
        )
        self.X = self.prepare.transform(frame)
        levels = zip(frame, self.prepare.categories_, strict=True)
        self.baselines = {name: categories[0] for name, categories in levels if categories}
        features = self.prepare.features_by_column()
        self.terms = {name: features[name] for name in self.baselines if features[name]}

        others = (pd.factorize(c)[0] for c in (problem.labels, *(c for _, c in problem.X.items())))
        self._are_sampled = problem.weights is not None and not are_counts(
            problem.weights, problem.weight or "", others
        )
        self.has_design = self._are_sampled or problem.groups is not None
        notes = {
            f"These figures leave out the rows with blanks: {np.sum(~self._complete):,}. `regress` "
            "can impute them.": not self.is_whole,
            f"The errors take {problem.weight!r} for sampling weights.": self._are_sampled,
            "The errors take the rows' groups for clusters.": problem.groups is not None,
        }
        self.notes = [note for note, holds in notes.items() if holds]

    def analyse(self, link: str = "logit", nonproportional: Ints | None = None) -> Analysis:
        """Fit the cumulative model, with no penalty."""
        problem = self._problem
        weights = None if problem.weights is None else pd.Series(problem.weights, name="weights")
        roles = Roles(
            weights=None if self._are_sampled else weights,
            sampling_weights=weights if self._are_sampled else None,
            cluster=None if problem.groups is None else pd.Series(problem.groups, name="groups"),
        )
        y = pd.Series(
            pd.Categorical(problem.labels, problem.order, ordered=True), name=problem.target
        )
        sample = Sample.of(y.where(self._complete), {}, roles)
        X = self.X.to_numpy(dtype=float)[np.cumsum(self._complete)[sample.origin] - 1]
        own = np.empty(0, dtype=np.intp) if nonproportional is None else np.sort(nonproportional)
        predictors = Predictors(Covariates(X), list(self.X.columns), [], own, [])
        fitter, designs = FixedEffects(sample, link=link), DesignSpecs(DesignSpec(), DesignSpec())
        return Analysis(sample, designs, predictors, fitter, fitter.fit(predictors))
