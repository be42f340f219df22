"""One run: tune on the training rows, fit, and predict the test rows."""

import platform
import warnings
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import product
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np

from ordinalkit import __version__
from ordinalkit._agreement import Agreement
from ordinalkit._inspect import final_model, model_and_features
from ordinalkit._threads import single_blas_thread
from ordinalkit._types import Ints
from ordinalkit.experiments.data import Rows, Split
from ordinalkit.experiments.records import Predictions, Run, plain
from ordinalkit.metrics import Scorer, ranked_probability_score, scorer_names
from ordinalkit.scale import Scale
from ordinalkit.selection.search import OrdinalSearchCV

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

    def fit(self, rows: Rows) -> Any:
        """Return the search, fitted on `rows`."""
        scale = self.scale_for(rows.scale)
        grid: Any = dict(self.grid)
        if self.first_wins and grid:  # cell by cell, the first parameter varying fastest
            names = list(grid)[::-1]
            cells = product(*(grid[name] for name in names))
            grid = [{n: [v] for n, v in zip(names, cell, strict=True)} for cell in cells]
        search = OrdinalSearchCV(
            self.pipeline,
            grid,
            scoring=Scorer(self.metric),
            cv=self.inner_folds,
            random_state=self.seed,
            order=scale.levels.tolist() if scale.declared else None,
            max_rows=self.max_rows,
            ties="first" if self.first_wins else "simplest",
        )
        labels = scale.levels[rows.ranks]
        return search.fit(rows.X, labels, sample_weight=rows.weights, groups=rows.groups)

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


def perform(task: Task) -> Run:
    """Do a run. Its warnings and any error go into its record.

    BLAS gets one thread however many workers there are, since its sums depend on the count.
    """
    with _one_at_a_time, single_blas_thread(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        try:
            outcome = _outcome(task.recipe, task.split)
        except Exception as error:
            outcome = {"error": describe(error)}
    messages = dict.fromkeys(" ".join(str(warning.message).split()) for warning in caught)
    return task.record(warnings=list(messages), **outcome)


def describe(error: BaseException) -> str:
    """Return an error as one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def _outcome(recipe: Recipe, split: Split) -> dict[str, Any]:
    train, test = split.rows.take(split.train), split.rows.take(split.test)
    search = recipe.fit(train)
    fitted, scale = search.best_estimator_, recipe.scale_for(test.scale)
    start = perf_counter()
    on_test = _predictions(fitted, scale, test, split.test - split.test_offset)
    seconds = perf_counter() - start
    thresholds = getattr(final_model(fitted), "thresholds_", None)
    return {
        "test": on_test,
        "train": _predictions(fitted, scale, train, split.train) if recipe.score_training else None,
        "thresholds": None if thresholds is None else np.asarray(thresholds, dtype=float),
        "parameters": {name: plain(search.best_params_[p]) for p, name in recipe.names.items()},
        "times": {"search": search.search_time_, "fit": search.refit_time_, "predict": seconds},
    }


def _predictions(fitted: Any, scale: Scale, rows: Rows, numbers: Ints) -> Predictions:
    model, X = model_and_features(fitted, rows.X)
    predicted = scale.ranks(model.predict(X))
    weights = np.ones(len(numbers)) if rows.weights is None else rows.weights
    table = Agreement.of_ranks(rows.ranks, predicted, rows.scale.positions, weights)
    metrics = {name: table.metric(name) for name in scorer_names() if name != "rps"}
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
