"""Flag the rows that are likely to be at a level or above, at a given recall or budget."""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from ordinalkit.core.arguments import argument
from ordinalkit.core.nesting import final_model
from ordinalkit.core.types import Array, Floats
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.prediction.models.intervals import ConformalMixin, IntervalCalibration
from ordinalkit.prediction.models.operating_points import (
    FEWEST_CASES,
    FlagCurve,
    OperatingPoint,
    cut_rank,
    exceedance,
)
from ordinalkit.workflows.predict.protocols import check_probabilities
from ordinalkit.workflows.predict.scores import levels_of

_NOT_CALIBRATED = (
    argument("flag") + " needs thresholds that were learnt from held-out rows, and this model has "
    "none. Take one from `compare` or `fit` and leave it unchanged, or fit an AutoOrdinal or a "
    "ConformalOrdinal. A model that an earlier version saved must be fitted again."
)


@dataclass(frozen=True)
class FlagCount:
    """The rows that were flagged for a `cut`, and those of each threshold, by its description."""

    cut: str
    n_flagged: int
    thresholds: Counter[str]

    def __add__(self, other: "FlagCount") -> "FlagCount":
        n_flagged = self.n_flagged + other.n_flagged
        return FlagCount(self.cut, n_flagged, self.thresholds + other.thresholds)

    def describe(self) -> str:
        """Return a note on the flags."""
        n_rows = self.thresholds.total()
        count = f"{self.n_flagged:,} of the {n_rows:,} rows ({self.n_flagged / n_rows:.1%})"
        sentences = [f"Flagged {count} for {self.cut}."]
        for description, n_own in self.thresholds.items():
            whose = f"For {n_own:,} of the rows, the" if len(self.thresholds) > 1 else "The"
            sentences.append(f"{whose} {description}")
        return " ".join(sentences)


@dataclass(frozen=True)
class FlagRequest:
    """The model's `levels`, the `rank` of the lowest to flag, and a `recall` or a `budget`."""

    levels: list[Any]
    rank: int
    recall: float | None
    budget: float | None

    @classmethod
    def of(
        cls, model: Any, bundle: ModelBundle, flag: Any, recall: float | None, budget: float | None
    ) -> Self | None:
        """Check `predict_table`'s arguments of these names. With none of them, return None."""
        given = {k: v for k, v in (("recall", recall), ("budget", budget)) if v is not None}
        if flag is None:
            if given:
                raise ValueError(
                    argument(next(iter(given)))
                    + " sets the threshold of a flag. Name its level in "
                    + argument("flag")
                    + "."
                )
            return None
        if len(given) != 1:
            raise ValueError(
                argument("flag")
                + " needs one of "
                + argument("recall", 0.8)
                + ", the share of the cases to find, and "
                + argument("budget", 0.1)
                + ", the share of the rows to flag."
            )
        ((name, share),) = given.items()
        if not (isinstance(share, Real) and 0 < float(share) < 1):
            raise ValueError(argument(name) + f" must lie between 0 and 1; got {share!r}.")
        check_probabilities(model, "flag")
        if not (isinstance(final_model(model), ConformalMixin) or bundle.intervals):
            raise ValueError(_NOT_CALIBRATED)
        levels = levels_of(model)
        return cls(levels, cut_rank(flag, levels), recall, budget)

    def flags(
        self, model: Any, features: Any, bundle: ModelBundle, probabilities: Floats
    ) -> tuple[Array, FlagCount]:
        """Return the rows' flags and their count. `probabilities` follow `levels`."""
        scores = exceedance(probabilities, self.rank)
        if isinstance(model, ConformalMixin):
            calibrated_levels, parts = model.calibrations_for(features)
        else:
            assert bundle.intervals is not None
            calibrated_levels, calibration = bundle.intervals
            parts = [(calibration, np.ones(len(scores), dtype=bool))]
        flags = np.zeros(len(scores), dtype=bool)
        thresholds = Counter[str]()
        for calibration, rows in parts:
            curve = self._curve(calibration, calibrated_levels)
            point = self._operating_point(curve)
            flags[rows] = scores[rows] >= point.threshold
            thresholds[_describe(curve, point)] += int(rows.sum())
        return flags, FlagCount(self._cut, int(flags.sum()), thresholds)

    @property
    def _cut(self) -> str:
        level = repr(self.levels[self.rank])
        return level if self.rank == len(self.levels) - 1 else f"{level} or above"

    def _curve(self, calibration: IntervalCalibration, levels: list[Any]) -> FlagCurve:
        """Return the cut's curve. The calibration may lack the levels that had no rows."""
        if calibration.flags is None:
            raise ValueError(_NOT_CALIBRATED)
        flagged = self.levels[self.rank :]
        rank = next((rank for rank, level in enumerate(levels) if level in flagged), None)
        if not rank:
            side = "at" if rank is None else "below"
            raise ValueError(
                f"No training row was {side} {self._cut}, so there are too few cases to set a "
                "threshold. Flag another level."
            )
        return FlagCurve(**calibration.flags[rank - 1])

    def _operating_point(self, curve: FlagCurve) -> OperatingPoint:
        if self.recall is not None:
            if curve.n_cases < (needed := curve.cases_needed(self.recall)):
                raise ValueError(
                    f"There are too few cases of {self._cut} to set a threshold for "
                    + argument("recall", self.recall)
                    + f": it takes {needed:,} independent ones, and the held-out rows had "
                    f"{int(curve.n_cases)}. "
                    "Flag a lower level, fit on more rows, or use " + argument("budget", 0.1) + "."
                )
            return curve.at_recall(self.recall)
        assert self.budget is not None
        if self.budget * curve.n_rows < FEWEST_CASES:
            raise ValueError(
                "There are too few held-out rows to set a threshold for "
                + argument("budget", self.budget)
                + f": it would flag under {FEWEST_CASES} of the {int(curve.n_rows):,}. "
                "Raise it, or fit on more rows."
            )
        if (point := curve.at_budget(self.budget)) is None:
            raise ValueError(
                "No threshold keeps within "
                + argument("budget", self.budget)
                + f": the highest flags {curve.points[0][1]:.2%} of the held-out rows, and rows "
                "with equal probabilities are flagged together. Raise it."
            )
        return point


def _describe(curve: FlagCurve, point: OperatingPoint) -> str:
    opening = (
        f"threshold is a probability of {point.threshold:.3g}, which flagged {point.flagged:.1%} "
        "of the held-out rows"
    )
    if curve.n_cases < FEWEST_CASES:
        return f"{opening}. They had too few cases, {int(curve.n_cases)}, to tell its recall."
    return f"{opening} and found {point.recall:.0%} of their cases."
