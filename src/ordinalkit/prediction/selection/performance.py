"""How a model did on held-out rows, in the few figures that monitoring compares with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinalkit.audit.shift.summary import design_effect
from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.metrics import scorer_names
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import IntervalCalibration

#: The coverage at which intervals are monitored.
COVERAGE = 0.9


@dataclass(frozen=True)
class Performance:
    """A model's held-out `scores`, and the share of the rows `predicted` at each level.

    Attributes
    ----------
    n_rows : int
    design_effect : float
        How many rows' errors are worth one independent row's, given the weights and the groups.
    """

    scores: dict[str, float]
    predicted: list[float]
    n_rows: int
    design_effect: float

    @classmethod
    def of(cls, rows: HeldOut) -> Self:
        table = ConfusionMatrix.of_ranks(
            rows.true, rows.predicted, rows.scale.positions, rows.weights
        )
        scores = {name: table.metric(name) for name in scorer_names() if name != "rps"}
        if rows.probabilities is not None:
            scores["rps"] = np.average(rows.rps(), weights=rows.weights)
        calibration = IntervalCalibration.of(rows, by_level=False)
        low, high = calibration.ranks(rows.predicted, rows.probabilities, COVERAGE).T
        scores["coverage"] = np.average(
            (low <= rows.true) & (rows.true <= high), weights=rows.weights
        )
        n_rows, weights = len(rows.true), rows.weights
        of_weights = n_rows * (weights @ weights) / weights.sum() ** 2  # Kish's
        of_groups = design_effect(np.abs(rows.true - rows.predicted), rows.units)
        return cls(
            {name: float(value) for name, value in scores.items() if np.isfinite(value)},
            (np.bincount(rows.predicted, weights, len(rows.scale)) / weights.sum()).tolist(),
            n_rows,
            float(of_weights * of_groups),
        )
