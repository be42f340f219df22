"""Split conformal prediction: intervals of levels that hold the truth with a given probability.

`probabilities` has a column for each level, in rank order, and ranks count those columns from 0.

>>> held_out = np.array([[0.7, 0.2, 0.1]] * 9)
>>> calibration = calibrate(held_out, np.array([0, 0, 0, 0, 0, 0, 1, 1, 2]))
>>> [interval_ranks(calibration, held_out[:1], coverage).tolist() for coverage in (0.6, 0.8, 0.9)]
[[[0, 0]], [[0, 1]], [[0, 2]]]
"""

from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np

from ordinalkit.core.arguments import argument, check_coverage
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.prediction.models.held_out import HeldOut, intraclass_correlation
from ordinalkit.prediction.models.operating_points import FlagCurve
from ordinalkit.solvers.graph.operations import as_floats, look_up

#: One curve for all levels, or one for each: rising nonconformity "scores", and the "coverage"
#: that each gives. A curve has at most about a thousand points.
Calibration: TypeAlias = list[dict[str, Floats]]

#: A curve is exact at these coverages, and errs on the safe side between them.
_KEPT = np.arange(1, 1000) / 1000
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class IntervalCalibration:
    """What a model learns from held-out rows: conformal limits, and the thresholds of flags.

    Attributes
    ----------
    overall, by_level : list of curves, or None if the model lacks that kind
        For marginal coverage, and for class-conditional (Mondrian) coverage.
    shares : array of shape (n_levels, n_levels), or None
        For a model without probabilities, the shares of the true levels for each predicted one.
    flags : list of dict, or None if the model lacks them
        The arguments of a `FlagCurve` for each level but the lowest.
    """

    overall: Calibration | None
    by_level: Calibration | None
    shares: Floats | None = None
    flags: list[dict[str, Any]] | None = None

    @classmethod
    def of(cls, held_out: HeldOut, *, tuned: bool = False, by_level: bool = True) -> Self:
        """Calibrate on held-out predictions. `tuned` is as in `calibrate`.

        Without `by_level`, it skips all that has a curve for each level, the flags too.
        """
        shares, probabilities = None, held_out.probabilities
        if probabilities is None:
            shares = _smoothed_confusion(held_out)
            probabilities = shares[held_out.predicted]

        def curves(*, by_level: bool) -> Calibration:
            return calibrate(
                probabilities,
                held_out.true,
                held_out.weights,
                predicted=held_out.predicted,
                by_level=by_level,
                groups=held_out.groups,
                tuned=tuned,
            )

        if not by_level:
            return cls(curves(by_level=False), None, shares)
        flags = None
        if held_out.probabilities is not None:
            ranks = range(1, probabilities.shape[1])
            flags = [FlagCurve.of(held_out, rank).to_plain() for rank in ranks]
        return cls(curves(by_level=False), curves(by_level=True), shares, flags)

    def ranks(
        self,
        predicted: Ints,
        probabilities: Floats | None,
        coverage: float,
        *,
        by_level: bool = False,
    ) -> Ints:
        """Return each row's lowest and highest rank, in shape (n_rows, 2)."""
        if (curves := self.by_level if by_level else self.overall) is None:
            remedy = argument("by_level", by_level)
            raise ValueError("This model lacks such intervals. Fit it again, with " + remedy + ".")
        if self.shares is not None:
            probabilities = look_up(np.asarray(self.shares), predicted)
        assert probabilities is not None
        return interval_ranks(curves, probabilities, coverage, predicted)

    def to_plain(self) -> dict[str, Any]:
        """Return the constructor's arguments, which a model file can hold."""
        return dict(vars(self))


@runtime_checkable
class PredictsIntervals(Protocol):
    """A model that has calibrated its own intervals."""

    def predict_interval(self, X: Any, coverage: float = ..., *, by_level: bool = ...) -> Array: ...


@runtime_checkable
class _HasPools(Protocol):
    """A model whose rows go to pools with calibrations of their own. The last with a share wins."""

    def _pools_for(self, X: Any) -> list[tuple[Any, Floats]]: ...


class ConformalMixin:
    """Gives `predict_interval` to a classifier whose fit sets `_intervals`."""

    by_level: bool
    _intervals: dict[str, Any]  # from `IntervalCalibration.to_plain`

    def predict_interval(
        self: Any, X: Any, coverage: float = 0.9, *, by_level: bool | None = None
    ) -> Array:
        """Return each row's lowest and highest level, in shape (n_rows, 2).

        The interval holds the prediction and, with probability `coverage`, the true level.
        `by_level` is by default the model's own.
        """
        check_coverage(coverage)
        by_level = self.by_level if by_level is None else by_level
        ranks = self._interval_ranks(self._features(X), coverage, by_level)
        return self.order_[self._present[ranks]]

    def calibrations_for(
        self: Any, X: Any
    ) -> tuple[list[Any], list[tuple[IntervalCalibration, Array]]]:
        """Return the levels that were calibrated, and each calibration with a mask of its rows.

        :meta private:
        """
        model, features = self, self._features(X)
        levels, left = self.order_[self._present].tolist(), np.ones(np.shape(X)[0], dtype=bool)
        if not isinstance(model, _HasPools):
            return levels, [(IntervalCalibration(**self._intervals), left)]
        parts = []
        for pool, shares in reversed(model._pools_for(features)):
            if (own := left & (shares > 0)).any():
                parts.append((IntervalCalibration(**pool.calibration["intervals"]), own))
                left = left & ~own
        return levels, parts

    def _interval_ranks(self: Any, X: Any, coverage: float, by_level: bool) -> Ints:
        return IntervalCalibration(**self._intervals).ranks(
            self._predict_ranks(X), self._probabilities(X), coverage, by_level=by_level
        )


def _smoothed_confusion(held_out: HeldOut) -> Floats:
    """Return the shares of the true levels for each predicted one."""
    size = len(held_out.scale)
    counts = np.bincount(held_out.predicted * size + held_out.true, held_out.weights, size**2)
    steps = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    prior = held_out.weights.mean() * 0.5**steps  # about three rows, mostly near the prediction
    shares = counts.reshape(size, size) + prior
    return shares / shares.sum(axis=1, keepdims=True)


def level_scores(probabilities: Floats, predicted: Ints | None = None) -> Floats:
    """Return the nonconformity scores 1 − e_k, where e is the probabilities' unimodal envelope.

    With the `predicted` ranks, the curve peaks at 1 there, since every interval holds them.
    """
    peaks = as_floats(probabilities)
    if predicted is not None:
        peaks = np.where(predicted[:, None] == np.arange(peaks.shape[1]), 1.0, peaks)
    rising = np.maximum.accumulate(peaks, axis=1)
    falling = np.maximum.accumulate(peaks[:, ::-1], axis=1)[:, ::-1]
    return 1 - np.minimum(rising, falling)


def calibrate(
    probabilities: Floats,
    ranks: Ints,
    weights: Floats | None = None,
    *,
    predicted: Ints | None = None,
    by_level: bool = False,
    groups: Ints | None = None,
    tuned: bool = False,
) -> Calibration:
    """Learn the limits on the score from rows that the model did not see.

    The limit is the ⌈(m + 1) · coverage⌉-th smallest of m scores: the 1 stands for the new row,
    whose score may be the highest of all.

    Parameters
    ----------
    probabilities, ranks
        The held-out probabilities, and the true ranks.
    weights
        Whole numbers count as repeated rows. Of other weights, only the ratios matter.
    predicted
        The held-out predictions. Give them here if `interval_ranks` will get predictions, and the
        intervals come out narrower.
    by_level
        Whether the coverage is to hold among the rows of each true level.
    groups
        The rows of a group err together, so they tell less than as many independent rows. The new
        row then counts as Kish's design effect, from 1 row up to a whole group.
    tuned
        Whether these rows also chose the model's settings, which makes their scores too low. One
        further independent row is then taken to have missed. docs/honesty.md measures that.
    """
    scores = level_scores(probabilities, predicted)[np.arange(len(ranks)), ranks]
    weights = np.ones(len(ranks)) if weights is None else np.asarray(weights, dtype=float)
    counted = weights > 0
    are_counts = bool(np.all(weights == np.round(weights)))
    residuals = ranks - probabilities @ np.arange(probabilities.shape[1])
    correlation = (
        0.0 if groups is None else intraclass_correlation(residuals[counted], groups[counted])
    )

    def curve(rows: Array) -> dict[str, Floats]:
        if not rows.any():
            return {"scores": np.empty(0), "coverage": np.empty(0)}
        new_row = 1.0 if are_counts else weights[rows].mean()
        if groups is not None:
            sizes = np.bincount(groups[rows], weights[rows])
            new_row += correlation * max(sizes @ sizes / sizes.sum() - new_row, 0)
        optimism = weights[rows].sum() / weights.sum() if tuned else 0  # shared among the levels
        return _curve(scores[rows], weights[rows], new_row * (1 + optimism))

    if by_level:
        return [curve(counted & (ranks == rank)) for rank in range(probabilities.shape[1])]
    return [curve(counted)]


def interval_ranks(
    calibration: Calibration,
    probabilities: Floats,
    coverage: float,
    predicted: Ints | None = None,
) -> Ints:
    """Return each row's lowest and highest rank, in shape (n_rows, 2).

    The run holds the `predicted` rank or, with none, the most probable one.
    """
    check_coverage(coverage)
    limits = np.array([_limit(curve, coverage) for curve in calibration])
    inside = level_scores(probabilities, predicted) <= limits
    held = np.argmax(probabilities, axis=1) if predicted is None else predicted
    inside |= held[:, None] == np.arange(inside.shape[1])
    highest = inside.shape[1] - 1 - np.argmax(inside[:, ::-1], axis=1)
    return np.column_stack([np.argmax(inside, axis=1), highest])


def _curve(scores: Floats, weights: Floats, unseen: float) -> dict[str, Floats]:
    """Return the coverage of each limit, with the weight `unseen` lying above every score."""
    distinct, place = np.unique(scores, return_inverse=True)
    coverage = np.cumsum(np.bincount(place, weights)) / (weights.sum() + unseen)
    kept = np.searchsorted(coverage, np.append(_KEPT - _ROUNDING, 1))
    kept = np.unique(np.minimum(kept, len(distinct) - 1))
    return {"scores": distinct[kept], "coverage": coverage[kept]}


def _limit(curve: dict[str, Floats], coverage: float) -> float:
    """Return the ⌈(m + 1) · coverage⌉-th smallest of m scores, or 1 if there are too few."""
    place = int(np.searchsorted(curve["coverage"], coverage - _ROUNDING))
    return curve["scores"][place] if place < len(curve["scores"]) else 1.0
