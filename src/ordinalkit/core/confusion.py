"""The confusion matrix, from which every metric of predicted labels follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Floats, Ints
from ordinalkit.core.weights import check_weights


@dataclass(frozen=True)
class ConfusionMatrix:
    """Weighted counts by true level (down) and predicted level (across).

    Each metric is the method that has its scoring name.
    """

    counts: Floats
    positions: Floats

    @classmethod
    def of(
        cls, y_true: Any, y_pred: Any, order: Any = None, sample_weight: Any = None
    ) -> "ConfusionMatrix":
        """Tabulate labels."""
        return cls.on(Scale.of(y_true, y_pred, order=order), y_true, y_pred, sample_weight)

    @classmethod
    def on(
        cls, scale: Scale, y_true: Any, y_pred: Any, sample_weight: Any = None
    ) -> "ConfusionMatrix":
        """Tabulate labels on a scale that is already settled."""
        truth, predicted = scale.ranks(y_true), scale.ranks(y_pred)
        if len(truth) != len(predicted) or len(truth) == 0:
            raise ValueError(
                f"y_true has {len(truth)} rows and y_pred has {len(predicted)}. "
                "They need the same rows, and at least one."
            )
        weights = check_weights(sample_weight, len(truth))
        return cls.of_ranks(truth, predicted, scale.positions, weights)

    @classmethod
    def of_ranks(
        cls, truth: Ints, predicted: Ints, positions: Floats, weights: Floats | None
    ) -> "ConfusionMatrix":
        """Tabulate ranks on a scale whose levels lie at `positions`."""
        size = len(positions)
        counts: Any = np.bincount(truth * size + predicted, weights, size * size)
        return cls(counts.reshape(size, size).astype(np.float64), positions)

    def metric(self, name: str) -> float:
        """Return the value of the metric with this scoring name."""
        return float(getattr(self, name)())

    @property
    def distances(self) -> Floats:
        """The distance between each two levels."""
        return np.abs(self.positions[:, None] - self.positions)

    def class_errors(self) -> Floats:
        """Return the MAE of each class that has rows."""
        return self._by_class(self.distances)

    def class_recalls(self) -> Floats:
        """Return the recall of each class that has rows."""
        return self._by_class(self.distances == 0)

    def accuracy(self) -> float:
        return self._mean(self.distances == 0)

    def mze(self) -> float:
        return self._mean(self.distances != 0)

    def mae(self) -> float:
        return self._mean(self.distances)

    def mean_cost(self, costs: Floats) -> float:
        return self._mean(costs)

    def off_by_one(self) -> float:
        return self._mean(self.distances <= 1)

    def amae(self) -> float:
        return float(self.class_errors().mean())

    def mmae(self) -> float:
        return float(self.class_errors().max())

    def ms(self) -> float:
        return float(self.class_recalls().min())

    def gm(self) -> float:
        recalls = self.class_recalls()
        return float(np.exp(np.log(recalls).mean())) if recalls.all() else 0.0

    def kappa(self) -> float:
        return self._kappa(self.distances)

    def qwk(self) -> float:
        return self._kappa(self.distances**2)

    def pearson(self) -> float:
        """Return the correlation of the levels' positions, which ORCA calls RSpearman."""
        return self._correlation(self.positions, self.positions)

    def spearman(self) -> float:
        down, across = self._margins()
        return self._correlation(np.cumsum(down) - down / 2, np.cumsum(across) - across / 2)

    def kendall(self) -> float:
        if self._is_constant():
            return 0.0
        shares = self.counts / self.counts.sum()
        signs = np.sign(self.positions[:, None] - self.positions)
        down, across = self._margins()
        untied = (down @ np.abs(signs) @ down) * (across @ np.abs(signs) @ across)
        return float(np.sum(shares * (signs @ shares @ signs.T)) / np.sqrt(untied))

    def _mean(self, cost: Any) -> float:
        return float((self.counts * cost).sum() / self.counts.sum())

    def _by_class(self, cost: Any) -> Floats:
        sizes = self.counts.sum(axis=1)
        return (self.counts * cost).sum(axis=1)[sizes > 0] / sizes[sizes > 0]

    def _margins(self) -> tuple[Floats, Floats]:
        total = self.counts.sum()
        return self.counts.sum(axis=1) / total, self.counts.sum(axis=0) / total

    def _is_constant(self) -> bool:
        return any(np.count_nonzero(margin) < 2 for margin in self._margins())

    def _kappa(self, cost: Floats) -> float:
        if self._is_constant():  # it agrees exactly as chance does, or the ratio is undefined
            return 0.0
        down, across = self._margins()
        return float(1 - self._mean(cost) / (down @ cost @ across))

    def _correlation(self, true_values: Floats, predicted_values: Floats) -> float:
        if self._is_constant():
            return 0.0
        down, across = self._margins()
        a, b = true_values - down @ true_values, predicted_values - across @ predicted_values
        return self._mean(np.outer(a, b)) / float(np.sqrt((down @ a**2) * (across @ b**2)))


def scale_step(scale: Scale) -> float | None:
    """Return the gap between evenly spaced numbers, if errors count it as 1 and it is not 1.

    >>> scale_step(Scale.of(order=[0.5, 1.0, 1.5])), scale_step(Scale.of([2, 4, 6]))
    (0.5, None)
    """
    try:
        steps = np.abs(np.diff(scale.levels.astype(float))) / np.diff(scale.positions)
    except (TypeError, ValueError):  # the levels are words
        return None
    if len(steps) < 2 or not np.allclose(steps, steps[0]) or np.isclose(steps[0], 1):
        return None
    return float(steps[0])
