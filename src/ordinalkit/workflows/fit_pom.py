"""POM as a statistical model of a table: its baselines and its summary."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.base import clone

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation.tests import by_threshold, outcome_table
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.types import Ints
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import places
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.inference.effects import marginal_effects
from ordinalkit.inference.estimates import check_intervals
from ordinalkit.inference.summary import summarise_features
from ordinalkit.prediction.selection.catalogue import Grid
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.workflows.complete_features import CompleteFeatures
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


class Explained:
    """The inference of a Pipeline of `PrepareColumns` and `POM`.

    It is that of `regress`: on the complete rows, with any groups as clusters, and weights that
    are not plainly counts as sampling weights.
    """

    def __init__(self, pipeline: Any, problem: Problem) -> None:
        prepare, self._model = pipeline[0], pipeline[-1]
        self._features = features = CompleteFeatures(problem, prepare)
        self.baselines, self._terms = features.baselines, features.terms

    def summary(self, intervals: str) -> Any:
        if not self._features.has_design:
            found = self._refitted.summary(*self._rows, intervals=intervals)
            return replace(found, notes=[*found.notes, *self._features.notes])
        check_intervals(intervals)
        if intervals == "profile":
            raise ValueError(
                "Profile intervals rest on the likelihood, which does not hold for groups or for "
                "sampling weights. Use Wald's."
            )
        notes = self._features.notes + ["They are for alpha=0."] * bool(self._model.alpha)
        return summarise_features(self._analysis.fit, 0.95, notes=notes, has_likelihood=False)

    def marginal_effects(self) -> Any:
        if self._model.alpha and not self._features.has_design:
            return self._refitted.marginal_effects(self._rows[0], self._rows[2], terms=self._terms)
        fit, X, sample = self._analysis.fit, self._analysis.predictors.rows.X, self._analysis.sample
        return marginal_effects(
            fit, X, sample.weights, self._places(self._terms), 0.95, sample.counts
        )

    def proportional_odds_test(self) -> Any:
        if not self._features.has_design:
            return self._refitted.proportional_odds_test(*self._rows, terms=self._terms)
        terms = self._places(self._features.prepare.features_by_column())
        found = {
            name: by_threshold(self._analysis, own)[0] for name, own in terms.items() if len(own)
        }
        return outcome_table(list(found.values()), pd.Index(list(found), name="term"))

    @property
    def _rows(self) -> tuple[Any, Any, Any]:
        return self._features.X, self._features.y, self._features.weights

    @cached_property
    def _refitted(self) -> Any:
        """The model, fitted on the complete rows if those are not all."""
        if self._features.is_whole:
            return self._model
        return (
            clone(self._model)
            .set_params(nonproportional=self._nonproportional or None)
            .fit(*self._rows)
        )

    @property
    def _nonproportional(self) -> list[str]:
        return [name for name in self._model.nonproportional or () if name in self._features.X]

    @cached_property
    def _analysis(self) -> Analysis:
        own = self._places({"": self._nonproportional})[""]
        return self._features.analyse(self._model.link, own)

    def _places(self, terms: dict[str, list[str]]) -> dict[str, Ints]:
        return {name: self._features.X.columns.get_indexer(own) for name, own in terms.items()}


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
