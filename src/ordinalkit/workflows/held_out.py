"""Intervals for any model, from its predictions for rows that it did not see."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import interval_ranks
from ordinalkit.report.findings import IntervalQuality


def interval_rule(held_out: HeldOut, *, tuned: bool = False) -> dict[str, Any]:
    """Return what `intervals_by` needs, in plain values for a model file.

    `tuned` says that the held-out rows also chose the model's settings.
    """
    rule: dict[str, Any] = {"levels": held_out.scale.levels.tolist()}
    if held_out.probabilities is None:
        shares = _true_shares(held_out)
        rule["shares"] = shares.tolist()
        held_out = replace(held_out, probabilities=shares[held_out.predicted])
    rule["calibration"] = held_out.calibration(tuned=tuned)
    rule["calibration_by_level"] = held_out.calibration(by_level=True, tuned=tuned)
    return json.loads(json.dumps(rule, default=np.ndarray.tolist))


def _true_shares(held_out: HeldOut) -> Floats:
    """Return the shares of the true levels for each predicted one, in place of probabilities."""
    size = len(held_out.scale)
    counts = np.bincount(held_out.predicted * size + held_out.true, held_out.weights, size**2)
    steps = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    prior = held_out.weights.mean() * 0.5**steps  # about three rows, mostly near the prediction
    shares = counts.reshape(size, size) + prior
    return shares / shares.sum(axis=1, keepdims=True)


def interval_quality(
    held_out: HeldOut, coverage: float, *, by_level: bool = False
) -> IntervalQuality | None:
    """Measure intervals on held-out rows.

    Each split's intervals are calibrated on the other splits or, with time, on the earlier ones.
    One split alone gives None.
    """
    if len(numbers := np.unique(held_out.splits)) < 2:
        return None
    goes_forward = held_out.time is not None
    ends = np.full((len(held_out.true), 2), np.nan)
    for number in numbers[int(goes_forward) :]:
        own = held_out.splits == number
        others = held_out.splits < number if goes_forward else ~own
        rule, part = interval_rule(held_out.take(others)), held_out.take(own)
        ends[own] = intervals_by(
            rule, part.predicted, part.probabilities, coverage, by_level=by_level
        )
    measured = ~np.isnan(ends[:, 0])
    ends, true, weights = ends[measured], held_out.true[measured], held_out.weights[measured]
    covered = (ends[:, 0] <= true) & (true <= ends[:, 1])
    levels = held_out.scale.levels.tolist()
    return IntervalQuality(
        coverage=float(np.average(covered, weights=weights)),
        width=float(np.average(ends[:, 1] - ends[:, 0] + 1, weights=weights)),
        by_level={
            levels[rank]: float(np.average(covered[true == rank], weights=weights[true == rank]))
            for rank in np.unique(true)
        },
    )


def intervals_by(
    rule: dict[str, Any],
    predicted: Ints,
    probabilities: Floats | None,
    coverage: float,
    *,
    by_level: bool = False,
) -> Ints:
    """Return each row's lowest and highest rank among the rule's levels."""
    if (calibration := rule.get("calibration_by_level" if by_level else "calibration")) is None:
        raise ValueError("This model has no intervals by level. Fit it again.")
    if "shares" in rule or probabilities is None:
        probabilities = np.array(rule["shares"])[predicted]
    return interval_ranks(calibration, probabilities, coverage, predicted)
