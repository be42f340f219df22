"""The call behind ``ordinalkit fit``."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from ordinalkit.core.arguments import argument, check_numbers
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.output.terminal import printable
from ordinalkit.data.audit_findings import Groups
from ordinalkit.data.problem import Problem
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.rows import Rows, checked_rows
from ordinalkit.data.spelling import places
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.inference.summary import RegressionSummary
from ordinalkit.metrics import Scorer
from ordinalkit.persistence.bundle import Intervals, ModelBundle
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.persistence.model_files import write_model_file
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import PredictsIntervals
from ordinalkit.prediction.selection.catalogue import Entry, Grid, find
from ordinalkit.prediction.selection.performance import Performance
from ordinalkit.prediction.selection.runs.datasets import counts_notices
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.report.findings import describe_parameters
from ordinalkit.workflows.bundling import attach_with_intervals, describe_training
from ordinalkit.workflows.feature_regression import POMInference, in_own_units
from ordinalkit.workflows.inputs import (
    Names,
    Notes,
    Notify,
    column_names,
    embedded,
    headline,
    read_problem,
)
from ordinalkit.workflows.like import takes_like
from ordinalkit.workflows.refits import calibration_splits, held_out_predictions
from ordinalkit.workflows.training_rows import (
    is_spoilt,
    must_keep_rows,
    rows_refusal,
    takes_inducing_points,
    without_rows,
)
from ordinalkit.workflows.tuning import Tuning, chosen_metric, fit_all


@takes_like
def fit_table(
    data: Any,
    target: str | None = None,
    *,
    model: str = "pom",
    like: Any = None,
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, list[Any]] | None = None,
    metric: str | None = None,
    costs: Any = None,
    search: str = "walk",
    folds: int = 5,
    baseline: Mapping[str, Any] | list[str] | None = None,
    nonproportional: Names = None,
    keep_rows: bool = False,
    out: str | os.PathLike[str] | None = None,
    text_model: Any = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    notify: Notify | None = None,
    **table_options: Any,
) -> "TableFit":
    """Tune one model on a table, and fit it on all rows with its preparation.

    "pom" is taken as a statistical model: its columns keep their units, each category is compared
    with a baseline, and it has no penalty and no search unless they are asked for. With a penalty
    it is the model that `compare` ranks, on standardised columns.

    Parameters
    ----------
    data, target, metric, costs, search, keep_rows, text_model, random_state, notify
        As in `compare`.
    model : str
        A name from ``ordinalkit models``.
    like : path or fitted model, optional
        Refit that model's recipe on this table: its target, columns, schema, settings and search.
        Any other argument that is given overrides it.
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
    out : path, optional
        Save the model here. What stands in the way of that is raised before the fit, if it can be.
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
    if out is not None and not keep_rows and must_keep_rows(entry.build(**settings)):
        raise rows_refusal(entry.name)
    is_penalised = entry.name == "pom" and _has_penalty(settings, grid)
    for_effects = entry.name == "pom" and not is_penalised
    table, problem = read_problem(
        data, notes, target=target, for_effects=for_effects, **table_options
    )
    if out is not None and problem.leakage_questions:
        raise OpenQuestions(problem.leakage_questions)
    notes.add(*problem.audit.lines())
    baselines = _choose_baselines(table, problem, baseline) if entry.name == "pom" else {}

    text_model = embedded(problem, text_model)
    whole = checked_rows(
        problem.X, problem.labels, None, problem.weights, problem.groups, problem.time
    )
    rows = whole if for_effects and not grid else whole.as_cases()
    notes.add(*counts_notices(rows, problem.name))
    tuning = Tuning.of(rows, metric, costs, search, random_state, folds, text_model, keep_rows)
    columns = [_feature(table, problem, name) for name in column_names(table, nonproportional)]
    by_cut = {}
    if columns:
        prepare = (
            in_own_units() if for_effects else PrepareColumns(selective=True, keep_rows=keep_rows)
        )
        labels = None if for_effects else problem.labels
        features = prepare.fit(
            problem.X, labels, sample_weight=problem.weights
        ).features_by_column()
        by_cut = {"nonproportional": [each for name in columns for each in features[name]]}
    if for_effects:
        recipe = _unpenalised_pom(tuning, settings | by_cut, grid)
    else:
        recipe = tuning.planned(entry, notes, settings | by_cut, grid)
    arguments = table_options | {"settings": settings, "grid": grid}
    arguments |= {"baseline": baselines, "nonproportional": columns}
    bundle = describe_training(entry.name, problem, tuning, arguments)
    fitted = fit_all(recipe, rows, n_jobs)
    inference = partial(
        POMInference, problem=problem, nonproportional=columns, is_penalised=is_penalised
    )
    result = TableFit(
        entry, problem, recipe, whole, fitted, notes, bundle, inference, keep_rows=keep_rows
    )
    if out is not None:
        result.save(out)
    return result


def only_for_pom(name: str) -> ValueError:
    """Return the refusal of an argument that other models lack."""
    return ValueError(argument(name) + " is for " + argument("model", "pom") + " only.")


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


def _has_penalty(settings: dict[str, Any], grid: dict[str, Any]) -> bool:
    return any(alpha > 0 for alpha in grid.get("alpha", [settings.get("alpha", 0)]))


def _unpenalised_pom(tuning: Tuning, settings: dict[str, Any], grid: Grid) -> Recipe:
    """Return POM on columns in their own units, with only the search that `grid` asks for."""
    if tuning.costs is not None and "decision" not in grid:
        settings = {"decision": tuning.costs} | settings
    return tuning.recipe(Model("pom", settings=settings, grid=grid), in_own_units())


def _choose_baselines(
    table: Table, problem: Problem, baselines: Mapping[str, Any] | list[str] | None
) -> dict[str, str]:
    """Move some columns' levels to the front of their categories, and return those levels.

    A list holds COLUMN=LEVEL.
    """
    chosen = {}
    if not isinstance(baselines, Mapping):
        baselines = dict(_pair(table, text) for text in baselines or ())
    for name, level in baselines.items():
        column = problem.X[_feature(table, problem, name)]
        if column.dtype != "category":
            raise ValueError(
                f"The column {column.name!r} holds numbers, so it has no baseline. To read it as "
                "categories, use " + argument("categorical") + "."
            )
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
        if (place := places([level], levels)[0]) < 0:
            raise ValueError(
                f"No row has {level!r} in {column.name!r}. {suggestion(level, levels)}"
            )
        problem.X[column.name] = column.cat.set_categories([levels.pop(place), *levels])
        chosen[str(column.name)] = str(problem.X[column.name].cat.categories[0])
    return chosen


def _pair(table: Table, text: str) -> tuple[str, str]:
    splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark == "="]
    if not splits:
        raise ValueError(
            argument("baseline") + f" takes COLUMN=LEVEL, such as region=North; got {text!r}."
        )
    return next((split for split in splits if table.match(split[0])), splits[0])


def _feature(table: Table, problem: Problem, name: str) -> str:
    if (found := table.find(name)) not in problem.X:
        raise ValueError(f"{found!r} is not among the features, which are {listing(problem.X)}.")
    return found
