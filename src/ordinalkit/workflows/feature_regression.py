"""The coefficients behind `fit` and `compare`: the inference of `regress`, on prepared features."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ordinalkit.analysis.regression.analysis import Analysis, DesignSpecs, Predictors
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.post_estimation.tests import by_threshold, outcome_table
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.data.audit_findings import Duplicates, Groups
from ordinalkit.data.problem import Problem
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.inference.designs.counts import are_counts
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.estimates import check_intervals
from ordinalkit.inference.feature_effects import marginal_effects
from ordinalkit.inference.pooling import pooled_record
from ordinalkit.inference.summary import RegressionSummary, summarise_features
from ordinalkit.prediction.models.cumulative.pom import POM
from ordinalkit.solvers.link.layout import Covariates


def in_own_units() -> PrepareColumns:
    """Return the preparation that does not standardise, and that gives categories a baseline."""
    return PrepareColumns(standardize=False, baseline=True)


class CompleteCases:
    """The rows that have no blank in some columns, which by default are all.

    Attributes
    ----------
    prepare : PrepareColumns
        Fitted on those rows, so that nothing is imputed.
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
        self._roles = roles = _roles_of(problem)
        self.notes = []
        if not self.is_whole:
            self.notes.append(
                f"These figures leave out the rows with blanks: {np.sum(~self._complete):,}. "
                "`regress` can impute them."
            )
        if roles.sampling_weights is not None:
            self.notes.append(f"The errors take {problem.weight!r} for sampling weights.")
        if roles.cluster is not None:
            self.notes += _cluster_notes(problem)
        if problem.imputations is not None:
            self.notes.append(
                f"Pooled over {len(_imputations(problem))} imputations, by Rubin's rules."
            )

    def analyse(self, link: str = "logit", nonproportional: Ints | None = None) -> Analysis:
        """Fit the cumulative model as `regress` does, with no penalty, pooling any imputations."""
        problem, features = self._problem, self.X.to_numpy(dtype=float)
        y = pd.Series(
            pd.Categorical(problem.labels, problem.order, ordered=True), name=problem.target
        ).where(self._complete)
        places = np.cumsum(self._complete) - 1
        own = np.empty(0, dtype=np.intp) if nonproportional is None else np.sort(nonproportional)
        analyses = []
        for rows in _imputations(problem):
            sample = Sample.of(y.iloc[rows].reset_index(drop=True), {}, self._roles)
            X = features[places[rows[sample.origin]]]
            predictors = Predictors(Covariates(X), list(self.X.columns), [], own, [])
            fitter, designs = (
                FixedEffects(sample, link=link),
                DesignSpecs(DesignSpec(), DesignSpec()),
            )
            analyses.append(Analysis(sample, designs, predictors, fitter, fitter.fit(predictors)))
        if len(analyses) == 1:
            return analyses[0]
        pooled = pooled_record([analysis.fit for analysis in analyses])
        return analyses[0]._replace(fit=pooled, imputed=tuple(analyses))


class POMInference:
    """The summary, effects and tests of a Pipeline of `PrepareColumns` and `POM`.

    As in `regress`, they are for the complete cases, with any groups as clusters, and weights that
    are not plainly counts as sampling weights. A penalised model of independent rows is described
    as it was fitted: on all rows, with standardised features.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        problem: Problem,
        nonproportional: list[str],
        *,
        is_penalised: bool,
    ) -> None:
        prepare, roles = pipeline[0], _roles_of(problem)
        self._model: POM = pipeline[-1]
        designs = roles.sampling_weights, roles.cluster, problem.imputations
        self._has_design = any(each is not None for each in designs)
        self._cases: CompleteCases | None = None
        if is_penalised and not self._has_design:
            self._rows = prepare.transform(problem.X), problem.labels, problem.weights
            self._notes = ["The coefficients are for standardised features, with blanks imputed."]
        else:
            self._cases = cases = CompleteCases(
                problem, in_own_units() if is_penalised else prepare
            )
            prepare, self._notes = cases.prepare, cases.notes
            self._rows = cases.X, cases.y, cases.weights

        self._features = features = prepare.features_by_column()
        self._nonproportional = [each for name in nonproportional for each in features[name]]
        levels = zip(problem.X, prepare.categories_, strict=True)
        self._first_levels = {name: categories[0] for name, categories in levels if categories}
        self._terms = {name: features[name] for name in self._first_levels if features[name]}

    @property
    def baselines(self) -> dict[str, Any]:
        """The category of each column that has no coefficient. A penalised model omits none."""
        return {} if self._cases is None else self._first_levels

    def summary(self, intervals: str) -> RegressionSummary:
        if not self._has_design:
            return self._refitted.summary(*self._rows, intervals=intervals).with_notes(self._notes)
        check_intervals(intervals)
        if intervals == "profile":
            raise ValueError(
                "Profile intervals rest on the likelihood, which does not hold for groups, for "
                "imputations or for sampling weights. Use Wald's."
            )
        notes = [*self._notes, "They are for alpha=0."] if self._model.alpha else self._notes
        return summarise_features(self._analysis.fit, 0.95, notes=notes, has_likelihood=False)

    def marginal_effects(self) -> pd.DataFrame:
        terms = {name: self._places(own) for name, own in self._terms.items()}
        if self._cases is not None:
            analyses = self._analysis.imputed or (self._analysis,)
            X = np.vstack([each.predictors.rows.X for each in analyses])
            weights = np.concatenate([each.sample.weights for each in analyses])
            # The rows of a stack are not a sample of their own, so they count as fixed.
            counts = analyses[0].sample.counts if len(analyses) == 1 else None
            return marginal_effects(self._analysis.fit, X, weights, terms, 0.95, counts)
        X = self._rows[0].to_numpy(dtype=float)
        one_hot = (own for own in terms.values() if np.all(X[:, own].sum(axis=1) == 1))
        baselines = [own[0] for own in one_hot]
        weights = check_weights(self._rows[2], len(X))
        return marginal_effects(
            self._model.fit_record(), X, weights, terms, 0.95, baselines=baselines
        )

    def proportional_odds_test(self) -> pd.DataFrame:
        if not self._has_design:
            return self._refitted.proportional_odds_test(*self._rows, terms=self._terms)
        found = {
            name: by_threshold(self._analysis, self._places(own))[0]
            for name, own in self._features.items()
            if own
        }
        return outcome_table(list(found.values()), pd.Index(list(found), name="term"))

    @cached_property
    def _refitted(self) -> POM:
        """The model, fitted again if some of its rows are left out."""
        if self._cases is None or self._cases.is_whole:
            return self._model
        model: POM = clone(self._model).set_params(nonproportional=self._nonproportional or None)
        return model.fit(*self._rows)

    @cached_property
    def _analysis(self) -> Analysis:
        assert self._cases is not None
        return self._cases.analyse(self._model.link, self._places(self._nonproportional))

    def _places(self, features: list[str]) -> Ints:
        return np.asarray(self._rows[0].columns.get_indexer(features))


def _imputations(problem: Problem) -> Ints:
    """Return each imputation's rows. A table that is no stack has one."""
    n_imputations = 1 if problem.imputations is None else problem.imputations.max() + 1
    return np.arange(len(problem.y)).reshape(n_imputations, -1)


def _cluster_notes(problem: Problem) -> list[str]:
    """Say what the errors are clustered by and, if the audit found it, how to undo that."""
    notes: list[str] = [
        f"The errors are clustered by {found.column!r}, whose rows belong together in "
        f"{found.n_groups:,} groups. " + argument("group", "none") + " turns this off."
        for found in problem.audit.of_kind(Groups)
    ]
    if problem.audit.of_kind(Duplicates):
        notes.append(
            "The errors take duplicate rows for clusters. "
            + argument("overrule", "copies")
            + " turns this off."
        )
    return notes or ["The errors take the rows' groups for clusters."]


def _roles_of(problem: Problem) -> Roles:
    """Take groups for clusters, and weights that are not plainly counts for sampling weights.

    They are for the rows of one imputation.
    """
    rows, cluster = _imputations(problem)[0], None
    if problem.groups is not None:
        cluster = pd.Series(problem.groups[rows], name="groups")
        if problem.imputations is not None and cluster.is_unique:
            cluster = None  # those groups only tie each row to its other imputations
    if problem.weights is None:
        return Roles(cluster=cluster)
    weights = pd.Series(problem.weights[rows], name="weights")
    columns = (problem.labels, *(column for _, column in problem.X.items()))
    others = (pd.factorize(column.iloc[rows])[0] for column in columns)
    if are_counts(problem.weights[rows], problem.weight or "", others):
        return Roles(weights=weights, cluster=cluster)
    return Roles(sampling_weights=weights, cluster=cluster)
