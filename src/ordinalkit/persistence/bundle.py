"""The model bundle: what a fitted estimator needs beside itself, to be used on a new table."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ordinalkit.audit.shift.summary import TrainingSummary
from ordinalkit.core.regression_result import estimator_of
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.persistence.fingerprint import fingerprint
from ordinalkit.persistence.plain import BUNDLE_ATTRIBUTE
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import IntervalCalibration
from ordinalkit.prediction.selection.performance import Performance


class Intervals(NamedTuple):
    """An interval calibration, and the levels that its ranks count."""

    levels: list[Any]
    calibration: IntervalCalibration

    @classmethod
    def of(cls, held_out: HeldOut, *, tuned: bool = False) -> "Intervals":
        return cls(held_out.scale.levels.tolist(), IntervalCalibration.of(held_out, tuned=tuned))


@dataclass(frozen=True, kw_only=True)
class TrainingRecipe:
    """The arguments that fit a model again, in plain values. It names no unused column.

    Attributes
    ----------
    not_plain : list of str
        The settings and axes of the grid that are left out, since JSON can't hold their values.
        The estimator's parameters have the values in use.
    group, time : str or bool
        The column if it is a feature too. Otherwise, whether the rows had groups or times.
    levels, level_shares : list
        The target's levels, and each one's share of the training rows' weight.
    role_digests : dict
        For "group" and "time", if the user gave them, a digest of the column's name.
    lists_features : bool
        Whether the user listed the features.
    answers : dict
        The columns that the user has declared to be used, or to have no missing values.
    scales : dict
        Each ordered feature's levels. One that under three rows have is a digest.
    """

    model: str
    settings: dict[str, Any]
    grid: dict[str, list[Any]]
    not_plain: list[str]
    metric: str
    search: str
    folds: int
    random_state: int
    text_model: str | None
    order: list[Any] | None
    features: list[str]
    overrule: list[str]
    group: str | bool
    time: str | bool
    role_digests: dict[str, str]
    lists_features: bool
    categorical: list[str]
    answers: dict[str, dict[str, Any]]
    scales: dict[str, list[str]]
    levels: list[Any]
    level_shares: list[float]
    keep_rows: bool
    baseline: dict[str, str]
    nonproportional: list[str]


@dataclass(frozen=True, eq=False)
class ModelBundle:
    """What a model keeps of its training. An estimator that was fitted directly has an empty one.

    The features' schema, the decision rule and the reference summary are the estimator's own.

    Attributes
    ----------
    convention : dict
        The training file's separator and decimal mark.
    costs : list of [level, row of costs], optional
    calibrate : callable
        Gives the `intervals`, when they are first needed. It may hold training rows, so a file or
        a pickle gets only its result.
    summarise, evaluate : callable
        Give the `summary` and the `performance`, likewise.
    """

    target: TargetDescription = field(default_factory=TargetDescription)
    convention: dict[str, Any] = field(default_factory=dict)
    costs: list[list[Any]] | None = None
    recipe: TrainingRecipe | None = None
    calibrate: Callable[[], Intervals | None] = field(default=lambda: None, repr=False)
    summarise: Callable[[], TrainingSummary | None] = field(default=lambda: None, repr=False)
    evaluate: Callable[[], Performance | None] = field(default=lambda: None, repr=False)

    @cached_property
    def intervals(self) -> Intervals | None:
        """The conformal calibration of an estimator that has none of its own."""
        return self.calibrate()

    @cached_property
    def summary(self) -> TrainingSummary | None:
        """The training columns' distributions, for `monitor`."""
        return self.summarise()

    @cached_property
    def performance(self) -> Performance | None:
        """The held-out scores, for `monitor`."""
        return self.evaluate()

    def to_plain(self) -> dict[str, Any]:
        """Return the values that a file's header holds."""
        intervals = None
        if self.intervals is not None:
            intervals = {"levels": self.intervals.levels, **self.intervals.calibration.to_plain()}
        return {
            "target": self.target.to_plain(),
            "convention": self.convention,
            "costs": self.costs,
            "recipe": self.recipe and vars(self.recipe),
            "intervals": json.loads(json.dumps(intervals, default=np.ndarray.tolist)),
            "summary": self.summary and self.summary.to_plain(),
            "performance": self.performance and vars(self.performance),
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """Undo `to_plain`."""
        intervals = None
        if curves := dict(plain["intervals"] or {}):
            intervals = Intervals(curves.pop("levels"), IntervalCalibration(**curves))
        summary = plain["summary"] and TrainingSummary.from_plain(plain["summary"])
        performance = plain["performance"] and Performance(**plain["performance"])
        return cls(
            TargetDescription.from_plain(plain["target"]),
            plain["convention"],
            plain["costs"],
            plain["recipe"] and TrainingRecipe(**plain["recipe"]),
            lambda: intervals,
            lambda: summary,
            lambda: performance,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_plain, (self.to_plain(),)


@runtime_checkable
class DescribesItsTable(Protocol):
    """A fitted regression, which itself knows how its table was read."""

    def table_description(self) -> tuple[TargetDescription, dict[str, Any]]: ...


def attach(estimator: Any, bundle: ModelBundle) -> None:
    """Have a bundle travel with an estimator, until that is cloned, fitted again or changed.

    A Pipeline's `fit` is not ours to extend, so the bundle is tied to the fitted state instead.
    """
    vars(estimator)[BUNDLE_ATTRIBUTE] = fingerprint(estimator), bundle


def unbundled(model: Any) -> tuple[Any, ModelBundle]:
    """Return a model's estimator, and the bundle that belongs to its present fit."""
    bundle = ModelBundle()
    model = estimator_of(model)
    if isinstance(model, DescribesItsTable) and not isinstance(model, type):
        bundle = ModelBundle(*model.table_description())
    if attached := getattr(model, "__dict__", {}).get(BUNDLE_ATTRIBUTE):
        when_attached, candidate = attached
        if when_attached == fingerprint(model):
            bundle = candidate
    return model, bundle
