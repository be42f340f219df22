"""Measure the coverage and the width of conformal intervals on held-out rows."""

import numpy as np

from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import IntervalCalibration
from ordinalkit.report.findings import IntervalQuality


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
        calibration = IntervalCalibration.of(held_out.take(others), by_level=by_level)
        part = held_out.take(own)
        ends[own] = calibration.ranks(
            part.predicted, part.probabilities, coverage, by_level=by_level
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
