"""One run: tune on the training rows, fit, and predict the test rows."""

import platform
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from ordinalkit import __version__
from ordinalkit.core.agreement import Agreement
from ordinalkit.core.nesting import final_model, model_and_features
from ordinalkit.core.scale import Scale
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Ints
from ordinalkit.evaluation.parameters import TIED, search_grid
from ordinalkit.evaluation.searching.search import OrdinalSearchCV
from ordinalkit.experiments.data import Rows, Split
from ordinalkit.experiments.own_metrics import Metric, OwnScorer
from ordinalkit.experiments.records import Predictions, Run, plain
from ordinalkit.metrics import Scorer, ranked_probability_score, scorer_names

# The warnings filter and libsvm's random numbers belong to the process, not to a thread.
_one_at_a_time = Lock()


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything but the data that decides a run's result. All of it is in the run's key."""

    pipeline: Any
    grid: list[tuple[str, list[Any]]]
    names: dict[str, str]
    metric: str
    inner_folds: int
    seed: int
    max_rows: int | None
    first_wins: bool
    knows_order: bool
    score_training: bool
    # These came after the first release, and are in the key only where they are set.
    strategy: str = "grid"
    costs: Any = None
    refit_settings: dict[str, Any] = field(default_factory=dict)
    own_metric: Metric | None = None  # in place of `metric`

    @property
    def settings(self) -> dict[str, Any]:
        """What the run's key is made from."""
        unset = {"strategy": self.strategy == "grid", "costs": self.metric != "mean_cost"}
        unset["refit_settings"] = not self.refit_settings
        unset["own_metric"] = self.own_metric is None
        values = vars(self) | {"own_metric": self.own_metric and self.own_metric._definition}
        return {name: value for name, value in values.items() if not unset.get(name)}

    def fit(self, rows: Rows, n_jobs: int | None = None) -> Any:
        """Return the search, fitted on `rows`. Its winner gets the `refit_settings` too."""
        scale = self.scale_for(rows.scale)
        search = OrdinalSearchCV(
            self.pipeline,
            search_grid(dict(self.grid), first_fastest=self.first_wins),
            strategy=self.strategy,
            scoring=self._scorer(rows.scale),
            cv=self.inner_folds,
            n_jobs=n_jobs,
            refit=not self.refit_settings,
            random_state=self.seed,
            order=scale.levels.tolist() if scale.declared else None,
            max_rows=self.max_rows,
            ties="first" if self.first_wins else "simplest",
        )
        labels = scale.levels[rows.ranks]
        search.fit(rows.X, labels, sample_weight=rows.weights, groups=rows.groups)
        if self.refit_settings:
            refitted = self.fixed_at(search.best_params_).fit(rows)
            search.best_estimator_ = refitted.best_estimator_
            search.refit_time_ = refitted.refit_time_
        return search

    def _scorer(self, scale: Scale) -> Any:
        if self.own_metric is not None:
            return OwnScorer(self.own_metric, scale, self.scale_for(scale))
        return Scorer(self.metric, self.costs if self.metric == "mean_cost" else None)

    def fixed_at(self, parameters: Mapping[str, Any]) -> "Recipe":
        """Return the recipe that fits one cell of the grid, and searches nothing."""
        chosen = clone({**parameters, **self.refit_settings}, safe=False)
        pipeline = clone(self.pipeline).set_params(**chosen)
        return replace(self, pipeline=pipeline, grid=[], names={}, refit_settings={})

    def chosen(self, search: Any) -> dict[str, Any]:
        """Return the values that a search chose, under the names that results show."""
        return {
            name: plain(search.best_params_[axis.split(TIED)[0]])
            for axis, name in self.names.items()
        }

    def scale_for(self, scale: Scale) -> Scale:
        """Return the labels that the model sees. One that takes no `order` needs rising numbers."""
        levels = scale.levels
        if self.knows_order or (levels.dtype.kind in "iu" and np.all(levels[1:] > levels[:-1])):
            return scale
        if not scale.declared and levels.dtype.kind == "f":
            return scale
        return Scale(np.arange(len(scale)), declared=True)


@dataclass(frozen=True, eq=False)
class Task:
    """A run that is still to do. It holds its data, so that any machine can do it."""

    dataset: str
    model: str
    key: str
    split: Split
    recipe: Recipe

    def record(self, **outcome: Any) -> Run:
        """Return the run of this task that has the given outcome."""
        return Run(
            dataset=self.dataset,
            partition=int(self.split.number),
            model=self.model,
            key=self.key,
            order=plain(self.split.rows.scale.levels),
            seed=int(self.recipe.seed),
            versions=_versions(),
            **outcome,
        )

    def outcome(self) -> dict[str, Any]:
        """Tune and fit on the training rows, and return what `record` takes."""
        return self.outcome_of(self.recipe.fit(self.split.rows.take(self.split.train)))

    def outcome_of(self, search: Any) -> dict[str, Any]:
        """Return what `record` takes, for a search that is fitted on the training rows."""
        fitted, split = search.best_estimator_, self.split
        start = perf_counter()
        on_test = self.predictions(fitted, split.test, split.test_offset)
        seconds = perf_counter() - start
        thresholds = getattr(final_model(fitted), "thresholds_", None)
        return {
            "test": on_test,
            "train": self.predictions(fitted, split.train) if self.recipe.score_training else None,
            "thresholds": None if thresholds is None else np.asarray(thresholds, dtype=float),
            "parameters": self.recipe.chosen(search),
            "times": {"search": search.search_time_, "fit": search.refit_time_, "predict": seconds},
        }

    def predictions(self, fitted: Any, places: Ints, offset: int = 0) -> Predictions:
        """Return a fitted model's output and metrics on some of the split's rows."""
        rows = self.split.rows.take(places)
        numbers = places - offset if rows.origin is None else rows.origin
        return _predictions(fitted, self.recipe, rows, numbers)


def perform(task: Task) -> Run:
    """Do a run. Its warnings and any error go into its record.

    BLAS gets one thread however many workers there are, since its sums depend on the count.
    """
    with _one_at_a_time, single_blas_thread(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        try:
            outcome = task.outcome()
        except Exception as error:
            outcome = {"error": describe(error)}
    messages = dict.fromkeys(" ".join(str(warning.message).split()) for warning in caught)
    return task.record(warnings=list(messages), **outcome)


def describe(error: BaseException) -> str:
    """Return an error as one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def _predictions(fitted: Any, recipe: Recipe, rows: Rows, numbers: Ints) -> Predictions:
    scale = recipe.scale_for(rows.scale)
    model, X = model_and_features(fitted, rows.X)
    predicted = scale.ranks(model.predict(X))
    weights = np.ones(len(numbers)) if rows.weights is None else rows.weights
    table = Agreement.of_ranks(rows.ranks, predicted, rows.scale.positions, weights)
    metrics = {name: table.metric(name) for name in scorer_names() if name != "rps"}
    if recipe.costs is not None:
        metrics["mean_cost"] = float(
            np.average(recipe.costs[rows.ranks, predicted], weights=weights)
        )
    probabilities = None
    if hasattr(model, "predict_proba"):
        probabilities = np.zeros((len(numbers), len(scale)))
        probabilities[:, scale.ranks(model.classes_)] = model.predict_proba(X)
        steps = rows.scale.positions
        metrics["rps"] = ranked_probability_score(
            steps[rows.ranks], probabilities, labels=steps, sample_weight=weights
        )
    return Predictions(
        rows=numbers,
        true=rows.ranks,
        predicted=predicted,
        projections=np.asarray(model.project(X), float) if hasattr(model, "project") else None,
        probabilities=probabilities,
        metrics=metrics,
    )


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "numba")}
    return {"python": platform.python_version(), "ordinalkit": __version__, **libraries}
