"""Calibrate a pool's conformal intervals and decision on its out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.models.base import from_cumulative
from ordinalkit.prediction.models.class_weights import reweighted
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import IntervalCalibration
from ordinalkit.prediction.models.training import TrainingData

#: Takes probabilities, the class-weighted rows, and the numbers of those that were predicted.
#: Gives the predicted ranks, and any cuts that it tuned for them.
Decide = Callable[[Floats, TrainingData, Ints], tuple[Ints, Floats | None]]


class PoolCalibration(TypedDict):
    """The arguments of an `IntervalCalibration`, and the cuts of a decision that tunes some."""

    intervals: dict[str, Any]
    decision_cuts: Floats | None


@dataclass(frozen=True)
class Calibrator:
    """The estimator's class weights and decision, and whether members get intervals by level."""

    class_factors: Floats | None
    decide: Decide
    by_level: bool

    def of_pool(self, cumulative: Floats, validation: CrossValidation) -> PoolCalibration:
        """Calibrate on a pool's out-of-fold P(y ≤ k), for both kinds of interval."""
        return replace(self, by_level=True).of_member(cumulative, validation)

    def of_member(self, cumulative: Floats, validation: CrossValidation) -> PoolCalibration:
        """Calibrate on a member's out-of-fold P(y ≤ k)."""
        rows = weighted = validation.rows
        if self.class_factors is not None:
            weighted = replace(rows, weights=rows.weights * self.class_factors[rows.ranks])
        probabilities = reweighted(from_cumulative(cumulative), self.class_factors)
        predicted, cuts = self.decide(probabilities, weighted, validation.tested)
        held_out = HeldOut.of(rows, validation.splits, predicted, probabilities)
        intervals = IntervalCalibration.of(held_out, tuned=True, by_level=self.by_level)
        return {"intervals": intervals.to_plain(), "decision_cuts": cuts}
