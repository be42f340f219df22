"""A model's predictions for rows that it did not see, and the intervals that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.experiments.data import Split
from ordinalkit.experiments.records import Predictions
from ordinalkit.models.intervals import calibrate, interval_ranks


@dataclass(frozen=True)
class HeldOut:
    """The held-out rows of several splits together.

    Attributes
    ----------
    rows, splits : int arrays
        Each one's number in its table or file, and its split's number.
    units : int array
        Equal for rows that are not independent of each other.
    true, predicted : int arrays
        Ranks on the `scale`, which also orders the columns of any `probabilities`.
    """

    scale: Scale
    rows: Ints
    splits: Ints
    units: Ints
    true: Ints
    predicted: Ints
    weights: Floats
    probabilities: Floats | None

    @classmethod
    def of(cls, parts: Iterable[tuple[Split, Predictions]]) -> "HeldOut":
        """Join each split's predictions for its test rows."""
        columns, start = [], 0
        for split, found in parts:
            rows, size = split.rows, len(split.test)
            units = start + np.arange(size) if rows.groups is None else rows.groups[split.test]
            weights = np.ones(size) if rows.weights is None else rows.weights[split.test]
            numbers = found.rows, np.full(size, split.number), units
            columns.append((*numbers, found.true, found.predicted, weights, found.probabilities))
            start += size
        joined: Any = (
            None if arrays[0] is None else np.concatenate(arrays)
            for arrays in zip(*columns, strict=True)
        )
        return cls(rows.scale, *joined)

    def take(self, chosen: Array) -> "HeldOut":
        arrays = {f.name: getattr(self, f.name) for f in fields(self)[1:]}
        return replace(self, **{name: a[chosen] for name, a in arrays.items() if a is not None})

    def rps(self) -> Floats:
        """Return each row's ranked probability score."""
        assert self.probabilities is not None
        below = self.true[:, None] <= np.arange(len(self.scale) - 1)
        errors = np.cumsum(self.probabilities, axis=1)[:, :-1] - below
        return errors**2 @ np.diff(self.scale.positions)

    def interval_rule(self) -> dict[str, Any]:
        """Return what `intervals_by` needs, in plain values for a model file.

        A model with no probabilities gets, for each level that it predicts, the shares of the true
        levels among those rows.
        """
        rule: dict[str, Any] = {"levels": self.scale.levels.tolist()}
        if (probabilities := self.probabilities) is None:
            size = len(self.scale)
            counts = np.bincount(self.predicted * size + self.true, self.weights, size**2)
            steps = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
            prior = self.weights.mean() * 0.5**steps  # about three rows, mostly near the prediction
            shares = counts.reshape(size, size) + prior
            shares /= shares.sum(axis=1, keepdims=True)
            rule["shares"], probabilities = shares.tolist(), shares[self.predicted]
        curves = calibrate(probabilities, self.true, self.weights, predicted=self.predicted)
        return rule | {"calibration": curves}

    def interval_quality(self, coverage: float) -> tuple[float, float] | None:
        """Return the share of rows that intervals cover, and their mean number of levels.

        Each split's intervals are calibrated on the other splits, so one alone gives None.
        """
        if len(numbers := np.unique(self.splits)) < 2:
            return None
        ends = np.empty((len(self.true), 2))
        for number in numbers:
            own, rule = self.splits == number, self.take(self.splits != number).interval_rule()
            probabilities = None if self.probabilities is None else self.probabilities[own]
            ends[own] = intervals_by(rule, self.predicted[own], probabilities, coverage)
        covered = (ends[:, 0] <= self.true) & (self.true <= ends[:, 1])
        mean = np.average(
            np.array([covered, np.diff(ends)[:, 0] + 1]), axis=1, weights=self.weights
        )
        return float(mean[0]), float(mean[1])


def intervals_by(
    rule: dict[str, Any], predicted: Ints, probabilities: Floats | None, coverage: float
) -> Ints:
    """Return each row's lowest and highest rank among the rule's levels."""
    if "shares" in rule or probabilities is None:
        probabilities = np.array(rule["shares"])[predicted]
    return interval_ranks(rule["calibration"], probabilities, coverage, predicted)
