"""What one run leaves behind."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """A fitted model's output on some rows, and its metrics there.

    Attributes
    ----------
    rows : int array
        The rows' numbers in the table, or in their partition file, from 0.
    true, predicted : int arrays
        Ranks from 0, which index `Run.order`.
    projections : float array or None
    probabilities : float array or None
        A column for each level of `Run.order`.
    metrics : dict
        Each metric by its scoring name. Errors are positive. "rps" needs probabilities.
    """

    rows: Ints
    true: Ints
    predicted: Ints
    projections: Floats | None
    probabilities: Floats | None
    metrics: dict[str, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """One model, tuned and fitted on one split of one dataset.

    Attributes
    ----------
    dataset, model : str
    partition : int
        The split's number.
    key : str
        The fingerprint of the data, the split and the settings.
    order : list
        The levels, from lowest to highest.
    seed : int
    test, train : Predictions or None
        Each has ``rows``, ``true`` and ``predicted`` (ranks that index `order`), ``projections``,
        ``probabilities`` and ``metrics``. `train` is kept only if the experiment asks for it.
    thresholds : float array or None
    parameters : dict
        The values that the search chose.
    times : dict
        The seconds spent on "search", "fit" and "predict".
    versions : dict
        Of Python and the libraries, on the machine that did the run.
    warnings : list of str
    error : str or None
        Why the run failed, in which case it has no predictions.
    """

    dataset: str
    partition: int
    model: str
    key: str
    order: list[Any]
    seed: int
    test: Predictions | None = field(default=None, repr=False)
    train: Predictions | None = field(default=None, repr=False)
    thresholds: Floats | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    times: dict[str, float] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict, repr=False)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None

    @property
    def metrics(self) -> dict[str, float]:
        """The metrics on the test rows; empty if the run failed."""
        return {} if self.test is None else self.test.metrics

    @property
    def y_true(self) -> Array:
        """The test rows' labels."""
        return self._labels("true")

    @property
    def y_pred(self) -> Array:
        """The labels predicted for the test rows."""
        return self._labels("predicted")

    def with_metrics(
        self,
        test: Mapping[str, float] = {},
        train: Mapping[str, float] = {},
        warnings: Iterable[str] = (),
    ) -> "Run":
        """Return the run with further metrics, and with what their computation had to say."""
        return replace(
            self,
            test=self.test and replace(self.test, metrics={**self.test.metrics, **test}),
            train=self.train and replace(self.train, metrics={**self.train.metrics, **train}),
            warnings=list(dict.fromkeys([*self.warnings, *warnings])),
        )

    def _labels(self, side: str) -> Array:
        if self.test is None:
            raise ValueError(f"This run failed, so it has no predictions: {self.error}")
        text = any(isinstance(level, str) for level in self.order)
        return np.array(self.order, dtype=object if text else None)[getattr(self.test, side)]


def plain(value: Any) -> Any:
    """Return `value` as strict JSON can hold it: infinities and objects become text."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Run | Predictions):
        return plain(vars(value))
    is_number = isinstance(value, int) or (isinstance(value, float) and isfinite(value))
    return value if value is None or is_number else str(value)


def run_from_plain(record: Mapping[str, Any]) -> Run:
    """Rebuild a run from what `plain` made of it."""

    def floats(values: Any) -> Floats | None:
        return None if values is None else np.array(values, dtype=float)

    def predictions(part: Any) -> Predictions | None:
        return part and Predictions(
            rows=np.array(part["rows"], dtype=np.intp),
            true=np.array(part["true"], dtype=np.intp),
            predicted=np.array(part["predicted"], dtype=np.intp),
            projections=floats(part["projections"]),
            probabilities=floats(part["probabilities"]),
            metrics={name: float(value) for name, value in part["metrics"].items()},
        )

    arrays = {side: predictions(record[side]) for side in ("test", "train")}
    return Run(**{**record, **arrays, "thresholds": floats(record["thresholds"])})


def run_notices(runs: list[Run]) -> list[str]:
    """Return each warning and each error of some runs once."""
    warnings = ((run, text) for run in runs for text in run.warnings)
    errors = ((run, run.error) for run in runs if run.error is not None)
    return [*_once("", warnings), *_once("Failed: ", errors)]


def _once(prefix: str, messages: Iterable[tuple[Run, str]]) -> list[str]:
    """Merge messages that differ only in their numbers, and say where they came from."""
    alike: dict[str, tuple[str, dict[int, Run]]] = {}
    for run, text in messages:
        pattern = re.sub(r"-?\d[\d.e+-]*(, -?\d[\d.e+-]*)*", "0", text)
        alike.setdefault(pattern, (text, {}))[1][id(run)] = run
    return [
        f"{prefix}{text} ({_some(r.model for r in runs.values())} on "
        f"{_some(r.dataset for r in runs.values())}: {len(runs)} run{'s' * (len(runs) > 1)})"
        for text, runs in alike.values()
    ]


def _some(names: Iterable[str], limit: int = 5) -> str:
    distinct = list(dict.fromkeys(names))
    rest = f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + rest
