"""One run: tune on the training rows, fit, and predict the test rows."""

import platform
import warnings
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np

from ordinalkit import __version__
from ordinalkit.core.compiling import seconds_compiling
from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.nesting import final_model, model_and_features
from ordinalkit.core.scale import Scale
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.rows import Rows
from ordinalkit.metrics import ranked_probability_score, scorer_names
from ordinalkit.prediction.selection.runs.datasets import OuterSplit
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.prediction.selection.runs.records import Predictions, Run, plain

# The warnings filter and libsvm's random numbers belong to the process, not to a thread.
_one_at_a_time = Lock()
#: Libraries' warnings that say nothing of a run.
_FOR_DEVELOPERS = (ResourceWarning, DeprecationWarning, PendingDeprecationWarning, FutureWarning)


@dataclass(frozen=True, eq=False)
class Task:
    """A run that is still to do. It holds its data, so that any machine can do it."""

    dataset: str
    model: str
    key: str
    split: OuterSplit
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
        before = seconds_compiling()
        outcome = self.outcome_of(self.recipe.fit(self.split.rows.take(self.split.train)))
        times = outcome["times"]
        share = 1 - (seconds_compiling() - before) / max(sum(times.values()), 1e-9)
        return outcome | {"times": {part: max(share, 0) * own for part, own in times.items()}}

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

    def failure(self, error: Exception) -> dict[str, Any]:
        """Return what `record` takes, for a run that raised an error."""
        return {"error": describe(error)}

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
        for category in _FOR_DEVELOPERS:
            warnings.simplefilter("ignore", category)
        try:
            outcome = task.outcome()
        except Exception as error:
            outcome = task.failure(error)
    messages = dict.fromkeys(" ".join(str(warning.message).split()) for warning in caught)
    return task.record(warnings=list(messages), **outcome)


def describe(error: BaseException) -> str:
    """Return an error as one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def _predictions(fitted: Any, recipe: Recipe, rows: Rows, numbers: Ints) -> Predictions:
    model, X = model_and_features(fitted, rows.X)
    scale = recipe.scale_for(rows.scale)
    predicted, probabilities = scale.ranks(model.predict(X)), level_probabilities(model, X, scale)
    weights = rows.row_weights
    table = ConfusionMatrix.of_ranks(rows.ranks, predicted, rows.scale.positions, weights)
    metrics = {name: table.metric(name) for name in scorer_names() if name != "rps"}
    if recipe.costs is not None:
        metrics["mean_cost"] = float(
            np.average(recipe.costs[rows.ranks, predicted], weights=weights)
        )
    if probabilities is not None:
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


def level_probabilities(model: Any, X: Any, scale: Scale) -> Floats | None:
    """Return a column for each level of the scale, or None if the model has no probabilities."""
    if not hasattr(model, "predict_proba"):
        return None
    probabilities = np.zeros((X.shape[0], len(scale)))
    probabilities[:, scale.ranks(model.classes_)] = model.predict_proba(X)
    return probabilities


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "numba")}
    return {"python": platform.python_version(), "ordinalkit": __version__, **libraries}
