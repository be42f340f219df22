"""The call behind ``ordinalkit fit``."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from ordinalkit.core.arguments import argument, check_numbers
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.rows import checked_rows
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.prediction.selection.catalogue import Entry, Grid, find
from ordinalkit.prediction.selection.runs.datasets import counts_notices
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.workflows.bundling import describe_training
from ordinalkit.workflows.feature_regression import POMInference, in_own_units
from ordinalkit.workflows.fit.baselines import choose_baselines, find_feature
from ordinalkit.workflows.fit.result import TableFit
from ordinalkit.workflows.inputs import (
    Names,
    Notes,
    Notify,
    column_names,
    embedded,
    read_problem,
)
from ordinalkit.workflows.like import takes_like
from ordinalkit.workflows.training_rows import (
    must_keep_rows,
    rows_refusal,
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
) -> TableFit:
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
    baselines = choose_baselines(table, problem, baseline) if entry.name == "pom" else {}

    text_model = embedded(problem, text_model)
    whole = checked_rows(
        problem.X, problem.labels, None, problem.weights, problem.groups, problem.time
    )
    rows = whole if for_effects and not grid else whole.as_cases()
    notes.add(*counts_notices(rows, problem.name))
    tuning = Tuning.of(rows, metric, costs, search, random_state, folds, text_model, keep_rows)
    columns = [find_feature(table, problem, name) for name in column_names(table, nonproportional)]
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
