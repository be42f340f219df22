"""An experiment: models, datasets, and the rules for tuning."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.utils import check_array, get_tags

from ordinalkit.core.arguments import argument, message_of
from ordinalkit.core.messages import suggestion
from ordinalkit.experiments.fingerprint import fingerprint
from ordinalkit.experiments.own_metrics import Metric, OwnScorer, costs_of, try_metrics
from ordinalkit.features.standardize import Standardize
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.models.rules import whole
from ordinalkit.prediction.selection.decisions import open_decision
from ordinalkit.prediction.selection.runs.datasets import SEED, Dataset, require
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.recipes import (
    Recipe,
    metric_name,
    preparation,
    recipe_for,
)
from ordinalkit.prediction.selection.runs.tasks import Task


class Experiment:
    """Every model on every split of every dataset, tuned on the training rows alone.

    Parameters
    ----------
    datasets : list of Dataset
    models : list of Model, or of what Model takes
    metric : str or Metric
        The metric that the searches optimise, and that reports show first. Unless it is your own,
        a model with ``decision="auto"`` predicts by the rule that is best for it.
    metrics : list of str or Metric, optional
        Further metrics to report.
    inner_folds : int
        The stratified folds of each search. Every model gets the same ones.
    prepare : "auto", "standardize", "none" or a transformer
        Fitted inside each fold. "auto" imputes, scales and one-hot encodes, as far as each
        model needs it. "standardize" drops constant columns and standardizes with n − 1, as ORCA
        does.
    seed : int
        Decides the inner folds, and each ``random_state`` that a model leaves open.
    score_training : bool
        Also keep the predictions and metrics of the training rows.
    costs : array, DataFrame or path, optional
        The cost of each predicted level (across) for each true one (down). Each run then has the
        metric "mean_cost" too, which the searches optimise only if it is `metric`.
    """

    def __init__(
        self,
        datasets: Iterable[Dataset],
        models: Iterable[Any],
        *,
        metric: str | Metric = "mae",
        metrics: Iterable[str | Metric] = (),
        inner_folds: int = 5,
        prepare: Any = "auto",
        seed: int = 0,
        score_training: bool = False,
        costs: Any = None,
    ) -> None:
        require("inner_folds", inner_folds, whole(2))
        require("seed", seed, SEED)
        self.datasets = [datasets] if isinstance(datasets, Dataset) else list(datasets)
        models = [models] if isinstance(models, str | Model) else models
        self.models = [model if isinstance(model, Model) else Model(model) for model in models]
        if not all(isinstance(dataset, Dataset) for dataset in self.datasets):
            raise ValueError("`datasets` must hold Dataset objects, such as Dataset(X, y).")
        check_names("dataset", [dataset.name for dataset in self.datasets])
        check_names("model", [model.name for model in self.models])
        self._costs = costs
        self._matrices = {dataset.name: costs_of(dataset, costs) for dataset in self.datasets}
        named = [metric, *([metrics] if isinstance(metrics, str | Metric) else metrics)]
        self._metrics = [
            each.name if isinstance(each, Metric) else self._metric_name(each) for each in named
        ]
        self.metric = self._metrics[0]
        self._own = list(dict.fromkeys(each for each in named if isinstance(each, Metric)))
        if self._own:
            check_names("metric", [each.name.lower() for each in self._own])
        self._metric_notices = [
            notice
            for dataset in self.datasets
            for notice in try_metrics(self._own_metrics(dataset.name), dataset, self.metric)
        ]
        self._inner_folds = inner_folds
        self._prepare, self._by_model = (
            preparation(prepare),
            isinstance(prepare, str) and prepare == "auto",
        )
        self._seed = seed
        self._score_training = score_training
        for dataset in self.datasets:
            self._check_features(dataset)
        self._recipes = {
            (model.name, dataset.name): self._recipe(model, dataset)
            for dataset in self.datasets
            for model in self.models
        }

    def fit(self, model: str, dataset: str | None = None) -> Any:
        """Tune and fit one model on all the rows of one dataset, just as each run does on its own.

        `dataset` may be left out where there is one. A partition folder's rows are its first
        training and test files together. Returns the fitted `OrdinalSearchCV`, whose
        ``best_estimator_`` is a Pipeline of the steps "prepare" and "model".
        """
        datasets = {each.name: each for each in self.datasets}
        if dataset is None and len(datasets) == 1:
            dataset = self.datasets[0].name
        if dataset not in datasets:
            raise ValueError(f"There is no dataset {dataset!r}. {suggestion(dataset, datasets)}")
        if model not in (names := [each.name for each in self.models]):
            raise ValueError(f"There is no model {model!r}. {suggestion(model, names)}")
        return self._recipes[model, dataset].fit(datasets[dataset].rows)

    def _metric_name(self, metric: str) -> str:
        if callable(metric):
            raise ValueError("Give a function as Metric(function, greater_is_better=...).")
        costs = [matrix for matrix in self._matrices.values() if matrix is not None]
        return metric_name(metric, costs or None)

    def _own_metrics(self, dataset: str) -> list[Metric]:
        """Return the metrics that a run does not come with."""
        costs = self._matrices[dataset]
        return self._own if costs is None else [Metric._of_costs(costs), *self._own]

    def _tasks(self) -> list[Task]:
        tasks = []
        for dataset in self.datasets:
            splits = list(zip(dataset.splits, _split_keys(dataset), strict=True))
            for model in self.models:
                recipe = self._recipes[model.name, dataset.name]
                settings = _recipe_key(recipe)
                tasks += [
                    Task(dataset.name, model.name, fingerprint([data, settings]), split, recipe)
                    for split, data in splits
                ]
        return tasks

    def _notices(self) -> list[str]:
        return [
            *self._metric_notices,
            *(notice for dataset in self.datasets for notice in dataset.notices()),
            *(f"{m.name}: {notice}" for m in self.models for notice in m.resolved.notices),
        ]

    def _recipe(self, model: Model, dataset: Dataset) -> Recipe:
        # Only the tuned metric is in the key, so that further metrics need no new fit.
        own = next((metric for metric in self._own if metric.name == self.metric), None)
        try:
            recipe = recipe_for(
                model,
                dataset.rows,
                prepare=None if self._by_model else self._prepare,
                metric="mae" if own else self.metric,
                inner_folds=self._inner_folds,
                seed=self._seed,
                score_training=self._score_training,
                costs=self._matrices[dataset.name] if self.metric == "mean_cost" else None,
            )
        except ValueError as error:
            where = f"{model.name} cannot run on {dataset.name}. "
            raise ValueError(where + message_of(error)) from None
        if not (recipe.grid or open_decision(recipe.pipeline)):  # no metric decides anything
            return replace(recipe, costs=None)
        if own is None:
            return recipe
        scale = dataset.rows.scale
        return replace(recipe, own_scorer=OwnScorer(own, scale, recipe.scale_for(scale)))

    def _check_features(self, dataset: Dataset) -> None:
        """Refuse text and gaps where nothing would encode or fill them."""
        bare = self._prepare == "passthrough" and any(
            isinstance(each, OrdinalClassifier) and not get_tags(each).input_tags.allow_nan
            for each in (model.resolved.estimator for model in self.models)
        )
        if not (bare or isinstance(self._prepare, Standardize)):
            return
        for rows in {split.rows for split in dataset.splits}:
            try:
                check_array(rows.X, dtype=float, accept_sparse=bare)
            except (ValueError, TypeError) as error:
                reason = str(error).splitlines()[0].rstrip(".")
                table = isinstance(rows.X, pd.DataFrame)
                remedy = " Use " + argument("prepare", "auto") + ", which encodes and imputes."
                raise ValueError(
                    f"The features of {dataset.name} must all be numbers: {reason}."
                    + (remedy if table else "")
                ) from None


def _split_keys(dataset: Dataset) -> list[str]:
    """Return the fingerprint of each split, with its rows."""
    keys = {}
    for rows in {split.rows for split in dataset.splits}:
        scale = [rows.scale.levels.tolist(), rows.scale.positions]
        keys[rows] = fingerprint([rows.X, rows.ranks, scale, rows.weights, rows.groups, rows.time])
    return [fingerprint([keys[s.rows], s.train, s.test, s.test_offset]) for s in dataset.splits]


def _recipe_key(recipe: Recipe) -> str:
    """Return the fingerprint of a recipe. A metric counts by its definition, not by its name."""
    own = recipe.own_scorer and recipe.own_scorer.metric._definition
    return fingerprint(vars(recipe) | {"own_scorer": own})


def check_names(kind: str, names: list[str]) -> None:
    """Refuse names that would not tell the results apart."""
    if not names:
        raise ValueError(f"An experiment needs at least one {kind}.")
    for place, name in enumerate(names):
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"A {kind}'s name must be some text; got {name!r}.")
        if name in names[:place]:
            raise ValueError(f"Two {kind}s are called {name!r}. Give each its own `name`.")
