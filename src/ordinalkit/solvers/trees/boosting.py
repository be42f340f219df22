"""Gradient boosting of a latent value under the all-threshold logistic loss, with LightGBM.

The trees and the cuts are fitted in turn: each round adds one tree, and takes one damped diagonal
Newton step in the cuts.

Friedman (2001), "Greedy function approximation: a gradient boosting machine".
"""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.jit import compiled
from ordinalkit.solvers.trees.packed import Trees, joined, stacked

_FIXED_SETTINGS: dict[str, Any] = {
    "objective": "none",
    "metric": "none",
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,  # each feature's sums are then one thread's work
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
}
_PATIENCE = 25  # early stopping: rounds without a gain, or a fifth of the rounds so far
_MIN_IMPROVEMENT = 1e-4  # of the first round's error
# Where the held-out error keeps falling, the signal is strong, and larger steps lose nothing.
_STEADY_ROUNDS, _MAX_RATE_FACTOR, _MAX_RATE = 100, 3, 0.3
_OPENMP = {
    "darwin": "brew install libomp",
    "win32": "the Microsoft Visual C++ Redistributable",
    "linux": "apt install libgomp1, or dnf install libgomp",
}


class Boosted(NamedTuple):
    """Trees that sum to f, its cuts, and P(y ≤ k) for the rows held out, split after split."""

    trees: Trees
    cuts: Floats
    n_rounds: int
    held_out: Floats
    gains: Floats  # of each feature's splits
    error: float = 0.0  # their summed RPS


def import_lightgbm() -> Any:
    """Return LightGBM, or raise an ImportError that says what to install."""
    try:
        import lightgbm
    except OSError as error:
        raise ImportError(
            "Boosting needs LightGBM, which can't load its OpenMP runtime. Install that with "
            f"{_OPENMP.get(sys.platform, _OPENMP['linux'])}."
        ) from error
    except ImportError as error:
        raise ImportError(
            "Boosting needs LightGBM. Install it with pip install lightgbm."
        ) from error
    return lightgbm


def max_learning_rate(rate: float) -> float:
    """Return the highest learning rate that may stand in for this one."""
    return max(rate, min(_MAX_RATE_FACTOR * rate, _MAX_RATE))


def boost(
    X: Array,
    ranks: Ints,
    weights: Floats,
    splits: Sequence[tuple[Ints, Ints]],
    max_rounds: int,
    settings: dict[str, Any],
    stop: Callable[[], bool],
    *,
    on_all_rows: bool = False,
) -> Boosted:
    """Boost on each split's training rows, stop early on the pooled held-out RPS, and average.

    With no splits, it boosts once on every row, for `max_rounds` and at a steady rate.
    `on_all_rows` keeps, in place of the average, one further run on every row.
    """
    lightgbm, settings = import_lightgbm(), _FIXED_SETTINGS | settings
    constant = _constant(ranks, weights, sum(len(test) for _, test in splits), X.shape[1])
    run_splits = list(splits)
    if on_all_rows or not splits:
        run_splits.append((np.arange(len(X)), np.arange(0)))
    if settings.get("extra_trees"):
        # LightGBM never draws a feature's highest cut, which would merge its top two values. A row
        # above all others, in no split, takes that cut.
        X = np.vstack((X, 2 * np.abs(np.fmax.reduce(X)) + 1))
        ranks, weights = np.append(ranks, 0), np.append(weights, 0)
    # One binned table serves every split: a held-out row has no gradient, and still gets its f.
    table = lightgbm.Dataset(X, params=settings).construct()
    if all(table.feature_num_bin(column) < 2 for column in range(X.shape[1])):
        return constant
    runs = [
        _Run(
            lightgbm.Booster(settings | {"seed": settings["seed"] + 100 * number}, table),
            ranks,
            weights,
            *split,
        )
        for number, split in enumerate(run_splits)
    ]
    errors: list[float] = []
    best, max_rate_factor = (
        0,
        max_learning_rate(settings["learning_rate"]) / settings["learning_rate"],
    )
    for rounds in range(max_rounds + 1):
        rate_factor = min(max(rounds / _STEADY_ROUNDS, 1), max_rate_factor) if splits else 1
        # A step first scores the trees so far, and then adds one.
        errors.append(sum(run.step(rate_factor) for run in runs))
        if rounds == 0 or not splits or errors[-1] < errors[best] - _MIN_IMPROVEMENT * errors[0]:
            best = rounds
            for run in runs:
                run.mark_best()
        if rounds - best > max(_PATIENCE, best // 5) or stop():
            break
    averaged = runs[-1:] if on_all_rows else runs
    trees = joined([run.trees() for run in averaged])
    trees["values"] /= len(averaged)
    cuts = np.mean([run.best.cuts for run in averaged], axis=0)
    held_out = np.vstack([expit(run.best.cuts - run.best.held_out[:, None]) for run in runs])
    gains = np.sum([run.gains() for run in averaged], axis=0)
    return Boosted(trees, cuts, best, held_out, gains, errors[best])


def _constant(ranks: Ints, weights: Floats, n_held_out: int, n_features: int) -> Boosted:
    """Fit rows that no feature tells apart, which LightGBM refuses."""
    cuts = _initial_cuts(ranks, weights)
    return Boosted(_no_tree(), cuts, 0, np.tile(expit(cuts), (n_held_out, 1)), np.zeros(n_features))


def _no_tree() -> Trees:
    return stacked([1], [], [], [], np.empty((0, 2)), [[0.0]])


def _initial_cuts(ranks: Ints, weights: Floats) -> Floats:
    below = np.cumsum(np.bincount(ranks, weights))[:-1] / weights.sum()
    return logit(np.clip(below, 0.1 / len(ranks), 1 - 0.1 / len(ranks)))


class _Checkpoint(NamedTuple):
    n_trees: int
    cuts: Floats
    held_out: Floats


class _Run:
    """One booster with its cuts. `best` is its state at the best round."""

    def __init__(self, booster: Any, ranks: Ints, weights: Floats, train: Ints, test: Ints) -> None:
        self._booster, self._ranks, self._test = booster, ranks, test
        self._weights = np.zeros(len(ranks))
        self._weights[train] = weights[train]
        self._test_rows = ranks[test], weights[test]
        self._cuts = _initial_cuts(ranks, self._weights)
        self._gradient, self._hessian = np.zeros((2, len(ranks)), dtype=np.float32)
        self.best = self._state = _Checkpoint(0, self._cuts, np.zeros(len(test)))

    def step(self, rate_factor: float) -> float:
        """Add a tree at `rate_factor` times the rate. Return the held-out RPS before it."""
        self._booster.update(fobj=lambda latent, _: self._derivatives(latent, rate_factor))
        return _summed_rps(self._state.held_out, self._state.cuts, *self._test_rows)

    def mark_best(self) -> None:
        self.best = self._state

    def trees(self) -> Trees:
        if not self.best.n_trees:
            return _no_tree()
        return _parsed(self._booster.model_to_string(num_iteration=self.best.n_trees))

    def gains(self) -> Floats:
        if not self.best.n_trees:
            return np.zeros(self._booster.num_feature())
        return np.asarray(self._booster.feature_importance("gain", self.best.n_trees))

    def _derivatives(self, latent: Floats, rate_factor: float) -> tuple[Array, Array]:
        self._state = _Checkpoint(self._booster.current_iteration(), self._cuts, latent[self._test])
        cut_residuals, cut_curvatures = np.zeros((2, len(self._cuts)))
        _all_threshold(
            latent,
            self._cuts,
            self._ranks,
            self._weights,
            self._gradient,
            self._hessian,
            cut_residuals,
            cut_curvatures,
        )
        step = np.clip(cut_residuals / (cut_curvatures + 0.1), -1, 1)
        self._cuts = np.sort(self._cuts + step)
        if rate_factor > 1:  # the leaves grow with the gradient, and the splits stay as they were
            self._gradient *= rate_factor
        return self._gradient, self._hessian


def _parsed(text: str) -> Trees:
    """Read the trees of LightGBM's model text, which numbers splits and leaves as we do."""

    def numbers(name: str, dtype: type) -> Array:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), dtype=dtype)

    threshold, kind = numbers("threshold", float), numbers("decision_type", int)
    # Bit 1 sends NaN left. A split that met none (bits 2 and 3 clear) takes NaN as 0.
    blank_left = np.where(kind >> 2 == 0, threshold >= 0, kind & 2)
    children = np.column_stack((numbers("left_child", int), numbers("right_child", int)))
    splits = numbers("split_feature", int), threshold, blank_left, children
    return stacked(numbers("num_leaves", int), *splits, numbers("leaf_value", float)[:, None])


@compiled
def _all_threshold(
    latent: Floats,
    cuts: Floats,
    ranks: Ints,
    weights: Floats,
    gradient: Array,
    hessian: Array,
    cut_residuals: Floats,
    cut_curvatures: Floats,
) -> None:
    """Set the loss's derivatives in each row's f, and add up the same terms for each cut."""
    odds = np.exp(-cuts)
    for i in range(len(latent)):
        if weights[i] == 0:
            continue
        exp_latent, slope, curvature = np.exp(min(latent[i], 300.0)), 0.0, 0.0
        for k in range(len(cuts)):
            below = 1 / (1 + exp_latent * odds[k])
            residual = weights[i] * ((ranks[i] <= k) - below)
            variance = weights[i] * below * (1 - below)
            slope += residual
            curvature += variance
            cut_residuals[k] += residual
            cut_curvatures[k] += variance
        gradient[i], hessian[i] = slope, curvature


@compiled
def _summed_rps(latent: Floats, cuts: Floats, ranks: Ints, weights: Floats) -> float:
    odds, total = np.exp(-cuts), 0.0
    for i in range(len(latent)):
        exp_latent = np.exp(min(latent[i], 300.0))
        for k in range(len(cuts)):
            total += weights[i] * ((ranks[i] <= k) - 1 / (1 + exp_latent * odds[k])) ** 2
    return total
