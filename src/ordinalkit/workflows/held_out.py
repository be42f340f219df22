"""Intervals for any model, from its predictions for rows that it did not see."""

from dataclasses import replace
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.models.held_out import HeldOut
from ordinalkit.models.intervals import interval_ranks


def interval_rule(held_out: HeldOut) -> dict[str, Any]:
    """Return what `intervals_by` needs, in plain values for a model file."""
    rule: dict[str, Any] = {"levels": held_out.scale.levels.tolist()}
    if held_out.probabilities is None:
        shares = _true_shares(held_out)
        rule["shares"] = shares.tolist()
        held_out = replace(held_out, probabilities=shares[held_out.predicted])
    return rule | {"calibration": held_out.calibration()}


def _true_shares(held_out: HeldOut) -> Floats:
    """Return the shares of the true levels for each predicted one, in place of probabilities."""
    size = len(held_out.scale)
    counts = np.bincount(held_out.predicted * size + held_out.true, held_out.weights, size**2)
    steps = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    prior = held_out.weights.mean() * 0.5**steps  # about three rows, mostly near the prediction
    shares = counts.reshape(size, size) + prior
    return shares / shares.sum(axis=1, keepdims=True)


def interval_quality(held_out: HeldOut, coverage: float) -> tuple[float, float] | None:
    """Return the share of rows that intervals cover, and their mean number of levels.

    Each split's intervals are calibrated on the other splits, so one alone gives None.
    """
    if len(numbers := np.unique(held_out.splits)) < 2:
        return None
    ends = np.empty((len(held_out.true), 2))
    for number in numbers:
        own = held_out.splits == number
        rule, part = interval_rule(held_out.take(~own)), held_out.take(own)
        ends[own] = intervals_by(rule, part.predicted, part.probabilities, coverage)
    covered = (ends[:, 0] <= held_out.true) & (held_out.true <= ends[:, 1])
    widths = ends[:, 1] - ends[:, 0] + 1
    share, width = np.average([covered, widths], axis=1, weights=held_out.weights)
    return float(share), float(width)


def intervals_by(
    rule: dict[str, Any], predicted: Ints, probabilities: Floats | None, coverage: float
) -> Ints:
    """Return each row's lowest and highest rank among the rule's levels."""
    if "shares" in rule or probabilities is None:
        probabilities = np.array(rule["shares"])[predicted]
    return interval_ranks(rule["calibration"], probabilities, coverage, predicted)
