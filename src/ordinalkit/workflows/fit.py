"""The call behind ``ordinalkit fit``."""

import os
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ordinalkit.core.arguments import argument, check_numbers
from ordinalkit.core.nesting import model_and_features
from ordinalkit.core.output.terminal import printable
from ordinalkit.data.problem import Problem
from ordinalkit.data.rows import Rows, checked_rows
from ordinalkit.data.splits import cv_splits
from ordinalkit.metrics import Scorer
from ordinalkit.persistence.bundle import Intervals, ModelBundle
from ordinalkit.persistence.model_files import write_model_file
from ordinalkit.prediction.models.held_out import HeldOut, cross_fit
from ordinalkit.prediction.selection.catalogue import Entry, find
from ordinalkit.prediction.selection.runs.datasets import counts_notices
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.prediction.selection.runs.tasks import level_probabilities
from ordinalkit.report.findings import describe_parameters
from ordinalkit.workflows import fit_pom
from ordinalkit.workflows.bundling import attach_with_intervals, describe_training
from ordinalkit.workflows.inputs import (
    Names,
    Notes,
    Notify,
    embedded,
    headline,
    read_problem,
)
from ordinalkit.workflows.tuning import Tuning, chosen_metric, fit_all

_CALIBRATION_ROWS = 2_000


def fit_table(
    data: Any,
    target: str | None = None,
    *,
    model: str = "pom",
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, list[Any]] | None = None,
    metric: str | None = None,
    costs: Any = None,
    search: str = "walk",
    folds: int = 5,
    baseline: Mapping[str, Any] | list[str] | None = None,
    nonproportional: Names = None,
    text_model: Any = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    notify: Notify | None = None,
    **table_options: Any,
) -> "TableFit":
    """Tune one model on a table, and fit it on all rows with its preparation.

    "pom" is taken as a statistical model: its columns keep their units, each category is compared
    with a baseline, and it has no penalty and no search unless they are asked for.

    Parameters
    ----------
    data, target, metric, costs, search, text_model, random_state, notify
        As in `compare`.
    model : str
        A name from ``ordinalkit models``.
    settings : dict, optional
        Parameters to fix. A name with no prefix reaches every member that has it.
    grid : dict of lists, optional
        Values to search, in place of the default ones. The rest of the default grid stays.
    folds : int
        The search's folds.
    baseline : dict, optional
        For "pom": the category of a column to compare its others with.
    nonproportional : list of str, optional
        For "pom": the columns that get a slope for each threshold.
    n_jobs : int, optional
        Threads. The default is one for each core.
    **table_options
        Those of `compare`, from `order`, `features` and `weight` to `missing` and `header`.

    Examples
    --------
    >>> fit_table("linear", model="svorlin", settings={"C": 1}).model[-1].C
    1
    """
    entry, metric, notes = find(model), chosen_metric(metric, costs, search), Notes(notify)
    settings, grid = dict(settings or {}), dict(grid or {})
    if entry.name != "pom" and (baseline or nonproportional):
        raise only_for_pom("baseline" if baseline else "nonproportional")
    if "test" in table_options:
        raise ValueError("To score on other rows, give the fitted model to `predict_table`.")
    check_numbers(folds=folds, random_state=random_state, n_jobs=n_jobs)
    _check_settings(entry, settings, grid)
    table, problem = read_problem(
        data, notes, target=target, for_effects=entry.name == "pom", **table_options
    )
    notes.add(*problem.audit.lines())
    if entry.name == "pom":
        fit_pom.choose_baselines(table, problem, baseline)

    text_model = embedded(problem, text_model)
    whole = checked_rows(
        problem.X, problem.labels, None, problem.weights, problem.groups, problem.time
    )
    rows = whole if entry.name == "pom" and not grid else whole.as_cases()
    notes.add(*counts_notices(rows, problem.name))
    tuning = Tuning.of(rows, metric, costs, search, random_state, folds, text_model)
    if entry.name == "pom":
        recipe = fit_pom.statistical_pom(table, problem, nonproportional, tuning, settings, grid)
    else:
        recipe = tuning.planned(entry, notes, settings, grid)
    arguments = table_options | {"settings": settings, "grid": grid}
    bundle = describe_training(entry.name, problem, tuning, arguments)
    return TableFit(entry, problem, recipe, whole, fit_all(recipe, rows, n_jobs), notes, bundle)


def only_for_pom(name: str) -> ValueError:
    """Return the refusal of an argument that other models lack."""
    return ValueError(argument(name) + " is for " + argument("model", "pom") + " only.")


class TableFit:
    """One model, fitted to a table.

    Attributes
    ----------
    model : Pipeline
        Of the steps "prepare" and "model".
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
    ) -> None:
        self._entry, self._problem, self._recipe = entry, problem, recipe
        self._rows, self._search = rows, search
        self.model, self.parameters = search.best_estimator_, recipe.chosen(search)
        self.notes = notes
        attach_with_intervals(self.model, bundle, self._calibrate)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, with how the table was read and the calibration of intervals."""
        write_model_file(self.model, path)

    def summary(self, intervals: str = "wald") -> Any:
        """Return a "pom" model's coefficients, with "wald" or "profile" intervals."""
        return self._explained.summary(intervals)

    def marginal_effects(self) -> Any:
        """Return a "pom" model's average effect of each column on each level's probability."""
        return self._explained.marginal_effects()

    def proportional_odds_test(self) -> Any:
        """Test a "pom" model's proportional odds, column by column."""
        return self._explained.proportional_odds_test()

    def __repr__(self) -> str:
        lines = [headline(self._problem), f"Model: {self._entry.name}, {self._entry.description}"]
        if self.parameters:
            search, metric = self._search, self._recipe.metric
            score = Scorer(metric).sign * search.best_score_ + 0
            lines.append(
                f"Chose {describe_parameters(self.parameters)} among "
                f"{len(search.cv_results_['params'])} settings, with a cross-validated {metric} of "
                f"{score:.3f}."
            )
        return printable("\n".join(lines))

    @cached_property
    def _explained(self) -> fit_pom.Explained:
        if self._entry.name != "pom":
            raise ValueError("Only " + argument("model", "pom") + " has coefficients to explain.")
        return fit_pom.Explained(self.model, self._problem)

    def _calibrate(self) -> Intervals | None:
        """Fit again without each fold, until enough rows have been held out to set intervals."""
        rows, recipe = self._rows.as_cases(), self._recipe.fixed_at(self._search.best_params_)
        n_folds = int(np.clip(len(rows.ranks) // _CALIBRATION_ROWS, 5, 50))
        scale = recipe.scale_for(rows.scale)

        def output(search: Any, X: Any) -> Any:
            """Return the predicted ranks, and in further columns any probabilities."""
            model, X = model_and_features(search, X)
            predicted, probabilities = (
                scale.ranks(model.predict(X)),
                level_probabilities(model, X, scale),
            )
            return np.column_stack(
                [predicted] if probabilities is None else [predicted, probabilities]
            )

        try:
            splits = cv_splits(n_folds, rows, recipe.seed)
            n_needed = int(np.ceil(0.9 * _CALIBRATION_ROWS / len(splits[0][1])))
            splits = splits[:n_needed] if rows.time is None else splits[-n_needed:]
            with warnings.catch_warnings(action="ignore"):  # don't repeat the first fit's warnings
                outputs = cross_fit(recipe.fit, output, rows, splits)[1]
        except ValueError as error:
            self.notes.add(f"The model will give no intervals, as a fold failed: {error}")
            return None
        probabilities = outputs[:, 1:] if outputs.shape[1] > 1 else None
        held_out = HeldOut.of(rows, splits, outputs[:, 0].astype(np.intp), probabilities)
        return Intervals.of(held_out, tuned=bool(self._recipe.grid))


def _check_settings(entry: Entry, settings: dict[str, Any], grid: dict[str, Any]) -> None:
    """Refuse a wrong name or value before the table is read."""
    for name in [*settings, *grid]:
        if (last := name.rpartition("__")[2]) == "random_state" or name in (
            "order",
            "nonproportional",
        ):
            raise ValueError("Use " + argument(last) + f" in place of the setting {name}.")
    Model(entry.name, settings=settings, grid=grid)
    for name, values in grid.items():
        for value in values:
            entry.build(**settings, **{name: value}).check_parameters()
