"""Custom metrics. They are computed from a run's predictions, and so need no new fit."""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from ordinalkit.core.arguments import argument, message_of
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.scale import Scale, as_labels
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.costs import read_costs
from ordinalkit.data.rows import Rows
from ordinalkit.metrics import mean_cost, scorer_names
from ordinalkit.prediction.selection.parameters import ParameterError
from ordinalkit.prediction.selection.runs.datasets import Dataset, OuterSplit
from ordinalkit.prediction.selection.runs.records import Predictions, Run

#: The other columns of results.csv.
_COLUMNS = re.compile(r"dataset|partition|model|status|parameters|seed|key|error|train_.*|.*_time")


class Metric:
    """A metric of your own, to tune for or to report.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_pred)`` takes two arrays of labels and returns a number. If it has the
        parameter `order`, it gets the levels from lowest to highest. Else, if it has
        ``labels=None`` as scikit-learn's metrics do, it gets those that occur, in that order. For a
        dataset with weights it must have the parameter `sample_weight`.
    greater_is_better : bool
    name : str, optional
        What the results call it: letters, digits and underscores. By default, the function's name.

    Examples
    --------
    >>> from functools import partial
    >>> from sklearn.metrics import f1_score
    >>> Metric(partial(f1_score, average="macro"), greater_is_better=True)
    <Metric 'f1_score': greater is better>
    """

    def __init__(
        self, function: Callable[..., float], *, greater_is_better: bool, name: str | None = None
    ) -> None:
        if not callable(function) or isinstance(function, type):
            raise ValueError(f"A metric needs a function of y_true and y_pred; got {function!r}.")
        if not isinstance(greater_is_better, bool):
            raise ValueError(f"greater_is_better must be true or false; got {greater_is_better!r}.")
        if name is None:
            name = getattr(getattr(function, "func", function), "__name__", "")
        if not re.fullmatch(r"\w{1,60}", name):
            raise ValueError(
                f"A metric cannot be called {name!r}. Give it a `name` of letters, digits and "
                "underscores."
            )
        taken = [*scorer_names(), "ccr", "mean_cost", "pearson"]
        if name.lower() in taken or _COLUMNS.fullmatch(name.lower()):
            raise ValueError(f"The results already use the name {name!r}. Give another `name`.")
        self.function, self.greater_is_better, self.name = function, greater_is_better, name

    @classmethod
    def _of_costs(cls, costs: Floats) -> "Metric":
        metric = cls(partial(mean_cost, costs=costs), greater_is_better=False, name="costs")
        metric.name = "mean_cost"
        return metric

    @property
    def _sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def _definition(self) -> list[Any]:
        """What its fingerprint is made from."""
        return [self.function, self.greater_is_better]

    def _value(self, scale: Scale, true: Ints, predicted: Ints, weights: Floats | None) -> float:
        """Return the metric of some ranks. Whatever goes wrong is a ValueError that names it."""
        arguments: dict[str, Any] = {} if weights is None else {"sample_weight": weights.copy()}
        try:
            parameters = inspect.signature(self.function).parameters
            if "order" in parameters:
                arguments["order"] = scale.levels.tolist()
            elif "labels" in parameters and parameters["labels"].default is None:
                arguments["labels"] = scale.levels[np.union1d(true, predicted)].tolist()
            value = self.function(scale.levels[true], scale.levels[predicted], **arguments)
            if isfinite(value):
                return float(value)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}".rstrip(".")
            raise ValueError(f"The metric {self.name} failed: {reason}.") from error
        raise ValueError(f"The metric {self.name} is {value}, where it must be a finite number.")

    def _check(self, rows: Rows) -> list[str]:
        """Try it before any fit. Return a notice if it seems to point the wrong way."""
        perfect = rows.ranks
        with warnings.catch_warnings(action="ignore"):
            if rows.weights is not None:
                try:
                    inspect.signature(self.function).bind_partial(sample_weight=None)
                except TypeError:
                    raise ValueError(
                        f"The rows have weights, so the metric {self.name} needs the parameter "
                        "`sample_weight`."
                    ) from None
            best = self._value(rows.scale, perfect, perfect, rows.weights)
            try:
                worst = self._value(
                    rows.scale, perfect, len(rows.scale) - 1 - perfect, rows.weights
                )
            except ValueError:
                return []
        if self._sign * best >= self._sign * worst:
            return []
        remedy = "the costs" if self.name == "mean_cost" else "its `greater_is_better`"
        return [f"By {self.name}, right predictions are worse than reversed ones. Check {remedy}."]

    def __repr__(self) -> str:
        return (
            f"<Metric {self.name!r}: {'greater' if self.greater_is_better else 'less'} is better>"
        )


@dataclass(frozen=True)
class OwnScorer:
    """A metric as a search takes it. The model sees the labels of `seen`, the metric `scale`'s."""

    metric: Metric
    scale: Scale
    seen: Scale

    @property
    def name(self) -> str:
        """The metric's name."""
        return self.metric.name

    @property
    def sign(self) -> int:
        """The factor between a score and the metric's value."""
        return self.metric._sign

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        true, predicted = self.seen.ranks(y), self.seen.ranks(as_labels(estimator.predict(X)))
        return self.sign * self.metric._value(self.scale, true, predicted, sample_weight)


def costs_of(dataset: Dataset, usual: Any) -> Any:
    """Return a dataset's matrix of costs, in rank order, or None."""
    source = usual if dataset.costs is None else dataset.costs
    if source is None:
        return None
    try:
        return cost_matrix(read_costs(source, dataset.order), dataset.rows.scale.levels)
    except (ValueError, FileNotFoundError) as error:
        problem = f"The costs do not suit {dataset.name}. " + message_of(error)
        raise ParameterError(problem, "costs") from None


def try_metrics(metrics: list[Metric], dataset: Dataset, tuned_for: str) -> list[str]:
    """Refuse the metrics that cannot be computed on a dataset, and return any notices."""
    if tuned_for == "mean_cost" and tuned_for not in [metric.name for metric in metrics]:
        problem = f"To be tuned for mean_cost, {dataset.name} needs " + argument("costs") + " too."
        raise ParameterError(problem, "metric")
    notices = []
    for metric in metrics:
        try:
            notices += metric._check(dataset.rows)
        except ValueError as error:
            key = "metric" if metric.name == tuned_for else "metrics"
            raise ParameterError(f"{dataset.name}: {error}", key) from error.__cause__
    return notices


def scored(run: Run, split: OuterSplit, metrics: list[Metric]) -> Run:
    """Return a run with the metrics' values. One that fails leaves a gap and a warning."""
    rows = split.rows
    said: list[str] = []

    def values(part: Predictions | None, places: Ints) -> dict[str, float]:
        if part is None:
            return {}
        found = {}
        weights = None if rows.weights is None else rows.weights[places]
        for metric in metrics:
            try:
                found[metric.name] = metric._value(rows.scale, part.true, part.predicted, weights)
            except ValueError as error:
                said.append(str(error))
        return found

    with warnings.catch_warnings(record=True, action="always") as caught:
        test, train = values(run.test, split.test), values(run.train, split.train)
    said += [str(warning.message) for warning in caught or ()]
    return run.with_metrics(test, train, (" ".join(text.split()) for text in said))
