"""POM as a statistical model of a table: its baselines, its summary, and when not to trust it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.table import Table
from ordinalkit.data.rows import Rows
from ordinalkit.data.spelling import places
from ordinalkit.evaluation.catalogue import Grid
from ordinalkit.evaluation.runs.models import Model
from ordinalkit.evaluation.runs.recipes import Recipe
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.workflows.inputs import Names, column_names
from ordinalkit.workflows.tuning import Tuning


def choose_baselines(
    table: Table, problem: Problem, baselines: Mapping[str, Any] | list[str] | None
) -> None:
    """Move some columns' levels to the front of their categories. A list holds COLUMN=LEVEL."""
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


def statistical_pom(
    table: Table,
    problem: Problem,
    nonproportional: Names,
    tuning: Tuning,
    settings: dict[str, Any],
    grid: Grid,
) -> Recipe:
    """Return POM on columns in their own units, with only the search that `grid` asks for."""
    prepare = PrepareColumns(standardize=False, baseline=True)
    if names := [_feature(table, problem, name) for name in column_names(table, nonproportional)]:
        features = prepare.fit(problem.X, sample_weight=problem.weights).features_by_column()
        settings = settings | {"nonproportional": [f for name in names for f in features[name]]}
    if tuning.costs is not None and "decision" not in grid:
        settings = {"decision": tuning.costs} | settings
    return tuning.recipe(Model("pom", settings=settings, grid=grid), prepare)


def cautions(problem: Problem, rows: Rows) -> list[str]:
    """Say where POM's standard errors would mislead, and how `regress` gets them right."""
    found: list[str] = []
    if _look_sampled(rows):
        found.append(
            "These weights look like sampling weights, but the standard errors count each as that "
            "many rows, and may be far too small. Use `regress` with "
            + argument("sampling_weights", problem.weight)
            + "."
        )
    if problem.X.isna().any(axis=None):
        found.append(
            "The standard errors don't allow for the blanks that were filled in. `regress` leaves "
            "those rows out instead."
        )
    if problem.groups is not None:
        found.append(
            "The standard errors take the rows as independent, whatever their "
            + argument("group")
            + ". Use `regress` with "
            + argument("cluster")
            + ", or with a random effect such as (1 | patient)."
        )
    return found


class Explained:
    """The inference of a Pipeline of `PrepareColumns` and `POM`, on the rows that fitted it."""

    def __init__(self, pipeline: Any, problem: Problem) -> None:
        prepare, self._model = pipeline[0], pipeline[-1]
        self._rows = prepare.transform(problem.X), problem.labels, problem.weights
        levels = zip(problem.X, prepare.categories_, strict=True)
        self.baselines = {name: categories[0] for name, categories in levels if categories}
        features = prepare.features_by_column()
        self._terms = {name: features[name] for name in self.baselines if features[name]}

    def summary(self, intervals: str) -> Any:
        return self._model.summary(*self._rows, intervals=intervals)

    def marginal_effects(self) -> Any:
        return self._model.marginal_effects(self._rows[0], self._rows[2], terms=self._terms)

    def proportional_odds_test(self) -> Any:
        return self._model.proportional_odds_test(*self._rows, terms=self._terms)


def _look_sampled(rows: Rows) -> bool:
    """Tell weights that are fractions, or that are large though the rows are not a tally."""
    if (weights := rows.weights) is None:
        return False
    fractions = np.any(weights != np.round(weights))
    return bool(fractions or (weights.mean() > 2 and rows.as_cases().origin is None))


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
