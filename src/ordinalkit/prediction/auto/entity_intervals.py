"""Conformal intervals that hold for known entities, and for new ones too.

A new user's rating is less certain than a known one's, so intervals that hold on average would miss
it too often. Rows are therefore calibrated apart, by which of their entities are known. This is
Mondrian conformal prediction (Vovk, 2012, "Conditional validity of inductive conformal
predictors").
"""

from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.prediction.auto.calibration import Calibrator
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.solvers.graph.operations import constant_columns

_FEWEST_ROWS = 30


class EntityIntervals(TypedDict):
    """The arguments of an `IntervalCalibration`, for rows with just these columns' `known`."""

    known: list[bool]
    intervals: dict[str, Any]


def calibrate_by_entities(
    calibrator: Calibrator, cumulative: Floats, validation: CrossValidation, known: Array
) -> list[EntityIntervals]:
    """Calibrate on the out-of-fold P(y ≤ k) of each pattern of `known` that has enough rows."""
    if not known.shape[1]:
        return []
    patterns, numbers = np.unique(known, axis=0, return_inverse=True)
    found: list[EntityIntervals] = []
    for number in np.flatnonzero(np.bincount(numbers[validation.tested]) >= _FEWEST_ROWS):
        splits = [(train, test[numbers[test] == number]) for train, test in validation.splits]
        own = cumulative[numbers[validation.tested] == number]
        calibration = calibrator.of_pool(own, replace(validation, splits=splits))
        found.append({"known": patterns[number].tolist(), "intervals": calibration["intervals"]})
    return found


def choose_intervals(calibrations: list[EntityIntervals], known: Array) -> Array:
    """Return the place of each row's calibration, or -1 if none suits it.

    A pattern that had too few rows takes the nearest one in which no further entity is known.
    """
    chosen = constant_columns(known, [-1])[:, 0].astype(np.intp)
    for place in np.argsort([sum(each["known"]) for each in calibrations], kind="stable"):
        may_be_unknown = ~np.array(calibrations[place]["known"])
        chosen = np.where(np.all(known | may_be_unknown, axis=1), place, chosen)
    return chosen
