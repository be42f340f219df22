"""What `fit_table` returns."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from ordinalkit.core.arguments import argument
from ordinalkit.core.output.terminal import printable
from ordinalkit.data.audit_findings import Groups
from ordinalkit.data.problem import Problem
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.rows import Rows
from ordinalkit.inference.summary import RegressionSummary
from ordinalkit.metrics import Scorer
from ordinalkit.persistence.bundle import Intervals, ModelBundle
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.persistence.model_files import write_model_file
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import PredictsIntervals
from ordinalkit.prediction.selection.catalogue import Entry
from ordinalkit.prediction.selection.performance import Performance
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.report.findings import describe_parameters
from ordinalkit.workflows.bundling import attach_with_intervals
from ordinalkit.workflows.feature_regression import POMInference
from ordinalkit.workflows.inputs import (
    Notes,
    headline,
)
from ordinalkit.workflows.refits import calibration_splits, held_out_predictions
from ordinalkit.workflows.training_rows import (
    is_spoilt,
    rows_refusal,
    takes_inducing_points,
    without_rows,
)


class TableFit:
    """One model, fitted to a table.

    Attributes
    ----------
    parameters : dict
        What the search chose.
    notes : list of str
    """

    def __init__(
        self,
        entry: Entry,
        problem: Problem,
        recipe: Recipe,
        rows: Rows,
        search: Any,
        notes: Notes,
        bundle: ModelBundle,
        inference: Callable[[Pipeline], POMInference],
        *,
        keep_rows: bool,
    ) -> None:
        self._entry, self._problem, self._recipe = entry, problem, recipe
        self._rows, self._search, self._make_inference = rows, search, inference
        self._bundle, self._keep_rows = bundle, keep_rows
        self._replaces_rows = not keep_rows and takes_inducing_points(search.best_estimator_)
        self.parameters, self.notes = recipe.chosen(search), notes

    @cached_property
    def model(self) -> Pipeline:
        """The Pipeline of the steps "prepare" and "model".

        Without `keep_rows`, a kernel model has synthetic inducing points as its support vectors.
        """
        model = self._search.best_estimator_
        if self._replaces_rows:
            model = without_rows(model, self._rows, self._recipe.seed)
        bundle = self._bundle
        if not isinstance(model[-1], PredictsIntervals):  # which would be refitted for this alone
            bundle = replace(bundle, evaluate=self._evaluate)
        attach_with_intervals(model, bundle, self._calibrate)
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, with how the table was read and the calibration of intervals.

        It refuses a model that uses a column which may leak the target and, without `keep_rows`,
        one that can't do without its training rows.
        """
        if self._problem.leakage_questions:
            raise OpenQuestions(self._problem.leakage_questions)
        if self._replaces_rows:
            self._check_inducing_points()
        elif not self._keep_rows and keeps_rows(self.model):
            raise rows_refusal(self._entry.name)
        write_model_file(self.model, path)

    @property
    def name(self) -> str:
        """The model's name in the catalogue.

        :meta private:
        """
        return self._entry.name

    @property
    def baselines(self) -> dict[str, Any]:
        """A "pom" model's baseline category of each column.

        :meta private:
        """
        return self._inference.baselines

    def summary(self, intervals: str = "wald") -> RegressionSummary:
        """Return a "pom" model's coefficients, with "wald" or "profile" intervals."""
        return self._inference.summary(intervals)

    def marginal_effects(self) -> pd.DataFrame:
        """Return a "pom" model's average effect of each column on each level's probability."""
        return self._inference.marginal_effects()

    def proportional_odds_test(self) -> pd.DataFrame:
        """Test a "pom" model's proportional odds, column by column."""
        return self._inference.proportional_odds_test()

    def __repr__(self) -> str:
        lines = [headline(self._problem), f"Model: {self._entry.name}, {self._entry.description}"]
        if self.parameters:
            search, metric = self._search, self._recipe.metric
            score = Scorer(metric).sign * search.best_score_ + 0
            lines.append(
                f"Chose {describe_parameters(self.parameters)} among "
                f"{len(search.cv_results_['params'])} settings, with a cross-validated {metric} of "
                f"{score:.3f}{self._for_which_groups()}."
            )
        return printable("\n".join(lines))

    @cached_property
    def _inference(self) -> POMInference:
        if self._entry.name != "pom":
            raise ValueError("Only " + argument("model", "pom") + " has coefficients to explain.")
        return self._make_inference(self.model)

    @property
    def _chosen(self) -> Recipe:
        return self._recipe.fixed_at(self._search.best_params_)

    def _for_which_groups(self) -> str:
        """Return the end of a sentence about the search's score, if the audit found groups."""
        if self._on_known_groups is None:
            return ""
        return f" for new groups, and {self._on_known_groups:.3f} for further rows of known ones"

    @cached_property
    def _on_known_groups(self) -> float | None:
        """The metric on folds that split the groups, but keep duplicate rows together."""
        if not self._problem.audit.of_kind(Groups) or self._rows.time is not None:
            return None
        rows, recipe = self._rows, self._chosen
        splits = calibration_splits(
            replace(rows, groups=self._problem.audit.duplicates), recipe.seed
        )
        try:
            (held_out,) = held_out_predictions(recipe, rows, splits)
        except ValueError:
            return None
        costs = recipe.costs if recipe.metric == "mean_cost" else None
        return _metric_of(held_out, Scorer(recipe.metric, costs))

    @cached_property
    def _held_out(self) -> list[HeldOut]:
        """Held-out predictions: as fitted and then, if `model` has them, by inducing points.

        There are none if a fold fails.
        """
        rows, recipe = self._rows.as_cases(), self._chosen
        try:
            splits = calibration_splits(rows, recipe.seed)
            return held_out_predictions(recipe, rows, splits, inducing_too=self._replaces_rows)
        except ValueError as error:
            self.notes.add(f"The model will give no intervals, as a fold failed: {error}")
            return []

    def _calibrate(self) -> Intervals | None:
        if not self._held_out:
            return None
        return Intervals.of(self._held_out[-1], tuned=bool(self._recipe.grid))

    def _evaluate(self) -> Performance | None:
        return Performance.of(self._held_out[-1]) if self._held_out else None

    def _check_inducing_points(self) -> None:
        """Say what synthetic inducing points cost on held-out rows, and refuse a clear loss."""
        if not self._held_out:
            raise rows_refusal(self._entry.name)
        with_rows, with_points = (_metric_of(each, Scorer("mae")) for each in self._held_out)
        if is_spoilt(with_points, with_rows):
            raise rows_refusal(self._entry.name)
        self.notes.add(
            f"{self._entry.name} is saved with synthetic inducing points in place of its support "
            f"vectors, which are training rows: mae {with_points:.3f} against {with_rows:.3f}, on "
            "the same held-out rows. For the model as it is, add "
            + argument("keep_rows", True)
            + ".",
            warn=False,
        )


def _metric_of(held_out: HeldOut, scorer: Scorer) -> float:
    from ordinalkit.workflows.compare.standings import metric_of  # which imports all of `compare`

    return metric_of(held_out, scorer)
