"""ORBoost's rounds: fit a weak learner, weight it, and update the thresholds.

The loss is exponential in the left and right margins, or in all margins.

Lin and Li (2006), "Large-margin thresholded ensembles for ordinal regression: theory and practice".
"""

from math import exp, inf, log, log1p

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.jit import compiled
from ordinalkit.solvers.labelled_rows import LabelledRows
from ordinalkit.solvers.trees.learner_outputs import learner_outputs
from ordinalkit.solvers.trees.weak_learners import Perceptrons, Stumps

_SMOOTHING = 1e-32  # keeps the weight of a learner that makes no mistake finite


class Booster:
    """A run of boosting that can be continued. Its lists have an entry for each round.

    With `held_out` rows, it stops early once their mean absolute error has not fallen for
    `patience` rounds.
    """

    def __init__(
        self,
        rows: LabelledRows,
        *,
        kind: str,
        all_margins: bool,
        generator: np.random.Generator,
        held_out: LabelledRows | None,
        patience: int,
    ) -> None:
        self._X, self._kind, self._all_margins = rows.X, kind, all_margins
        self._weak_learner = Stumps(rows.X) if kind == "stump" else Perceptrons(rows.X, generator)
        self._shares = rows.weights / rows.weights.sum()
        self._edges = np.searchsorted(rows.ranks, np.arange(rows.ranks[-1] + 2))
        self._projection = np.zeros(len(rows.X))
        self._row_losses = np.empty((2, len(rows.X)))  # ρ⁺ and ρ⁻, times the rows' shares
        self._loss = self._fit_thresholds(self._projection)[0]

        self._held_out, self._patience, self._best_round = held_out, patience, 0
        self._held_out_projection = np.zeros(len(held_out.X) if held_out else 0)
        self.learners: list[Floats] = []
        self.weights: list[float] = []
        self.cuts: list[Floats] = []
        self.losses: list[float] = []
        self.errors: list[float] = []

    def run(self, n_rounds: int) -> None:
        """Go on until there are `n_rounds` in all."""
        while len(self.weights) < n_rounds:
            if len(self.errors) - 1 - self._best_round >= self._patience:
                return
            self._add_round()
            if self._held_out:
                self._validate(self._held_out)

    def _add_round(self) -> None:
        learner = self._weak_learner.fit(self._row_losses[0] - self._row_losses[1])
        outputs = learner_outputs(self._kind, learner[None], self._X)[0]
        weight = _learner_weight(outputs, self._row_losses)
        projection = self._projection + weight * outputs
        loss, cuts = self._fit_thresholds(projection)
        if not loss <= self._loss:  # only rounding can do this, when there is nothing left to gain
            weight, projection = 0.0, self._projection
            loss, cuts = self._fit_thresholds(projection)
        self._projection, self._loss = projection, loss
        self.learners.append(learner)
        self.weights.append(weight)
        self.cuts.append(cuts)
        self.losses.append(loss)

    def _fit_thresholds(self, projection: Floats) -> tuple[float, Floats]:
        """Return the least loss for a projection and its thresholds, and set the rows' losses."""
        cuts = np.empty(len(self._edges) - 2)
        loss = _fit_thresholds(
            projection, self._shares, self._edges, self._all_margins, cuts, self._row_losses
        )
        return loss, cuts

    def _validate(self, rows: LabelledRows) -> None:
        outputs = learner_outputs(self._kind, self.learners[-1][None], rows.X)[0]
        self._held_out_projection += self.weights[-1] * outputs
        steps = np.abs(np.searchsorted(self.cuts[-1], self._held_out_projection) - rows.ranks)
        self.errors.append(float(steps @ rows.weights / rows.weights.sum()))
        if self.errors[-1] < self.errors[self._best_round]:
            self._best_round = len(self.errors) - 1


def held_out_mask(ranks: Ints, fraction: float, generator: np.random.Generator) -> Array:
    """Mark a share of each class at random, leaving each class a row to train on."""
    mask = np.zeros(len(ranks), dtype=bool)
    for rank in range(ranks.max() + 1):
        rows = generator.permutation(np.flatnonzero(ranks == rank))
        mask[rows[: min(max(round(fraction * len(rows)), 1), len(rows) - 1)]] = True
    return mask


@compiled
def _learner_weight(outputs: Floats, row_losses: Floats) -> float:
    correct = incorrect = 0.0
    for i in range(len(outputs)):
        up, down = max(outputs[i], 0.0), max(-outputs[i], 0.0)
        correct += up * row_losses[0, i] + down * row_losses[1, i]
        incorrect += up * row_losses[1, i] + down * row_losses[0, i]
    return 0.5 * log((correct + _SMOOTHING) / (incorrect + _SMOOTHING))


@compiled
def _fit_thresholds(
    projection: Floats,
    shares: Floats,
    edges: Ints,
    all_margins: bool,
    cuts: Floats,
    row_losses: Floats,
) -> float:
    """Fill `cuts` with the best thresholds, set the `row_losses`, and return their sum.

    Class q has the rows from ``edges[q]`` to ``edges[q + 1]``. On separable data exp(f) would
    overflow, so each class is measured from its own extremes, and sums over classes are logarithms.
    """
    n_cuts = len(cuts)
    minima, maxima = np.empty(n_cuts + 1), np.empty(n_cuts + 1)
    above, below = np.empty(n_cuts + 1), np.empty(n_cuts + 1)  # log Σ exp(−f) and log Σ exp(f)
    for q in range(n_cuts + 1):
        low, high = inf, -inf
        for i in range(edges[q], edges[q + 1]):
            low, high = min(low, projection[i]), max(high, projection[i])
        up = down = 0.0
        for i in range(edges[q], edges[q + 1]):
            row_losses[0, i] = shares[i] * exp(low - projection[i])
            row_losses[1, i] = shares[i] * exp(projection[i] - high)
            up, down = up + row_losses[0, i], down + row_losses[1, i]
        minima[q], maxima[q], above[q], below[q] = low, high, log(up) - low, log(down) + high
    if all_margins:
        for q in range(n_cuts):
            below[q + 1] = _logaddexp(below[q + 1], below[q])
            above[n_cuts - q - 1] = _logaddexp(above[n_cuts - q - 1], above[n_cuts - q])
    _pool_adjacent_violators(below, above[1:], cuts)

    loss, log_sum = 0.0, -inf
    for q in range(n_cuts + 1):
        if q > 0:
            log_sum = _logaddexp(log_sum, cuts[q - 1]) if all_margins else cuts[q - 1]
        factor = exp(log_sum - minima[q])
        for i in range(edges[q], edges[q + 1]):
            row_losses[0, i] *= factor
            loss += row_losses[0, i]
    log_sum = -inf
    for q in range(n_cuts, -1, -1):
        if q < n_cuts:
            log_sum = _logaddexp(log_sum, -cuts[q]) if all_margins else -cuts[q]
        factor = exp(log_sum + maxima[q])
        for i in range(edges[q], edges[q + 1]):
            row_losses[1, i] *= factor
            loss += row_losses[1, i]
    return loss


@compiled
def _pool_adjacent_violators(below: Floats, above: Floats, cuts: Floats) -> None:
    """Set each cut to (below − above) / 2, pooling neighbours that would be out of order."""
    starts, top = np.empty(len(cuts), np.int64), -1
    for k in range(len(cuts)):
        top += 1
        starts[top], below[top], above[top] = k, below[k], above[k]
        while top > 0 and below[top] - above[top] < below[top - 1] - above[top - 1]:
            top -= 1
            below[top] = _logaddexp(below[top], below[top + 1])
            above[top] = _logaddexp(above[top], above[top + 1])
    for k in range(len(cuts) - 1, -1, -1):
        if k < starts[top]:
            top -= 1
        cuts[k] = (below[top] - above[top]) / 2


@compiled
def _logaddexp(first: float, second: float) -> float:
    return max(first, second) + log1p(exp(-abs(first - second)))
