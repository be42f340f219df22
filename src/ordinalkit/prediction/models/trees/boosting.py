"""Gradient boosting for ordered classes."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs

from ordinalkit.core.messages import suggestion
from ordinalkit.core.types import Array, Floats, Matrix
from ordinalkit.data.rows import Rows
from ordinalkit.data.splits import Split, folds_or_hold_out
from ordinalkit.prediction.models.base import ThresholdClassifier, from_cumulative
from ordinalkit.prediction.models.held_out import tested_rows
from ordinalkit.prediction.models.rules import (
    FRACTION,
    NON_NEGATIVE,
    THRESHOLD_DECISION,
    Rule,
    either,
    one_of,
    whole,
)
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.prediction.models.trees.base import TreeModel, never, or_default
from ordinalkit.solvers.graph.operations import link_probabilities

_FOLDS = 5
_RACING_ROWS, _MOST_RACING_ROWS = 2_500, 50_000
_THREADED_VALUES = 500_000  # on a smaller table, threads cost more than they gain
_LEAVES = Rule(lambda v: whole(2).allows(v) and v <= 131_072, "a whole number from 2 to 131,072")


class OrdinalBoosting(TreeModel, ThresholdClassifier):
    """Gradient-boosted trees for one latent value f, with P(y ≤ k) = σ(θ_k − f).

    It minimises the all-threshold loss: the log loss of σ(θ_k − f) against [y ≤ k], summed over k.
    Each round, LightGBM grows a tree by Newton's method, and θ takes a Newton step. Features need
    no scaling, and may have blanks (NaN). Only fitting needs LightGBM.

    Rennie and Srebro (2005), "Loss functions for preference levels"; Ke and others (2017),
    "LightGBM: a highly efficient gradient boosting decision tree".

    Parameters
    ----------
    n_estimators : int, default=1000
        The number of rounds, or with `early_stopping` the most.
    learning_rate : float, default=0.1
        With `early_stopping`, it rises with the rounds after the first 100, to three times this
        or to 0.3, since a fit that lasts so long has a strong signal.
    max_leaf_nodes : int or "auto", default="auto"
        By default 6, rising with the square root of the rows to 63.
    min_samples_leaf : int or "auto", default="auto"
        By default a fortieth of the rows, from 2 to 10.
    max_features : float, default=0.6
        The share of the features that a split tries.
    splitter : {"auto", "random", "best"}, default="auto"
        Whether a split tries one random cut of each feature, which suits smooth effects and few
        rows, or every cut. From 2,500 rows, "auto" tries both on held-out rows, or with no
        `early_stopping` takes "best".
    l2_regularization : float, default=1
        The penalty on the leaves' values.
    monotone_constraints : list or dict, optional
        1 where a rise in a feature may only raise the level, -1 where it may only lower it, and 0
        where it is free. Give one for each column, or a dict from columns' names or numbers.
    early_stopping : bool, default=True
        Boost on each of five folds, stop where their held-out ranked probability score is least,
        and average the five models. Beyond 100,000 rows there is one hold-out, of a tenth or less.
    decision : {"auto", "median", "mode", "threshold", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the median.
    n_jobs : int, optional
        The number of threads. It does not change the result.
    random_state : int, RandomState or None
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    thresholds_ : ndarray of shape (n_levels - 1,)
    trees_ : dict of arrays
    feature_importances_ : ndarray
        Each feature's share of the gain of all splits.
    n_estimators_ : int
        The rounds that were kept.
    splitter_ : str
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.

    Examples
    --------
    >>> X, y = [[x] for x in range(30)], [1] * 10 + [2] * 10 + [3] * 10
    >>> model = OrdinalBoosting(monotone_constraints=[1], random_state=0).fit(X, y)
    >>> model.predict([[3], [15], [27]]).tolist()
    [1, 2, 3]
    """

    _n_outputs = 1
    _rules: ClassVar[Mapping[str, Rule]] = {
        **TreeModel._rules,
        "n_estimators": whole(1),
        "learning_rate": FRACTION,
        "max_leaf_nodes": either(_LEAVES, one_of("auto")),
        "max_features": FRACTION,
        "splitter": one_of("auto", "random", "best"),
        "l2_regularization": NON_NEGATIVE,
        "early_stopping": one_of(True, False),
        "decision": THRESHOLD_DECISION,
    }

    def __init__(
        self,
        *,
        n_estimators: int = 1000,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | str = "auto",
        min_samples_leaf: int | str = "auto",
        max_features: float = 0.6,
        splitter: str = "auto",
        l2_regularization: float = 1.0,
        monotone_constraints: Any = None,
        early_stopping: bool = True,
        decision: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.splitter = splitter
        self.l2_regularization = l2_regularization
        self.monotone_constraints = monotone_constraints
        self.early_stopping = early_stopping
        self.decision = decision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def fit_held_out(
        self, rows: Rows, splits: list[Split], seed: int, stop: Callable[[], bool] = never
    ) -> Floats:
        """Fit to rows of ranks, and return P(y ≤ k) for those that the `splits` hold out.

        The weights must have the mean 1. The rounds end when ``stop()`` is true.

        :meta private:
        """
        self._start_fit(rows)
        return self._boost(rows, splits, seed, stop)

    def _fit(self, data: TrainingData) -> None:
        cases, seed = data.as_cases().with_unit_weights(), self._seed()
        splits = folds_or_hold_out(_FOLDS, cases, seed) if self.early_stopping else []
        held_out = self._boost(cases, splits, seed, never)
        if splits and self._tunes_cuts:
            self._tune_cuts(from_cumulative(held_out) @ self._positions, cases, tested_rows(splits))

    def _fit_with_decision(self, data: TrainingData) -> None:
        if self.early_stopping:  # its own folds tune any cuts
            self._fit(data)
        else:
            super()._fit_with_decision(data)

    def _boost(
        self, rows: Rows, splits: list[Split], seed: int, stop: Callable[[], bool]
    ) -> Floats:
        from ordinalkit.solvers.trees.boosting import boost

        X, splitter = self._learn_units(rows.X), self.splitter
        if splitter == "auto" and len(X) < _RACING_ROWS:
            splitter = "random"
        elif splitter == "auto":
            splitter = self._race(X, rows, splits[0], seed, stop) if splits else "best"
        settings = self._settings(splitter, X, seed)
        fit = boost(
            *(X, rows.ranks, rows.row_weights, splits, self.n_estimators, settings, stop),
            on_all_rows=rows.time is not None,  # no forward split trains on the latest rows
        )
        self.splitter_ = splitter
        self.trees_, self.n_estimators_ = fit.trees, fit.n_rounds
        self._set_thresholds(fit.cuts)
        self._keep_importances(fit.gains)
        return fit.held_out

    def _race(self, X: Array, rows: Rows, first: Split, seed: int, stop: Callable[[], bool]) -> str:
        """Return the splitter that does better on one split, at a quicker rate."""
        from ordinalkit.solvers.trees.boosting import boost, max_learning_rate

        rng = np.random.default_rng(seed)
        train, test = (rng.permutation(part)[:_MOST_RACING_ROWS] for part in first)
        used = np.concatenate((train, test))
        split = np.arange(len(train)), np.arange(len(train), len(used))
        if stop() or len(np.unique(rows.ranks[used])) < 2:
            return "best"
        rate = {"learning_rate": max_learning_rate(self.learning_rate)}
        sample = X[used], rows.ranks[used], rows.row_weights[used], [split]

        def error(splitter: str) -> float:
            settings = self._settings(splitter, X, seed) | rate
            return boost(*sample, -(-self.n_estimators // 3), settings, stop).error

        return min(("best", "random"), key=error)

    def _settings(self, splitter: str, X: Array, seed: int) -> dict[str, Any]:
        """Return the parameters in LightGBM's names."""
        leaves = int(np.clip(np.sqrt(len(X)) / (8 if splitter == "random" else 5), 6, 63))
        settings = {
            "learning_rate": self.learning_rate,
            "num_leaves": or_default(self.max_leaf_nodes, leaves),
            "min_data_in_leaf": or_default(self.min_samples_leaf, min(max(len(X) // 40, 2), 10)),
            "feature_fraction_bynode": self.max_features,
            "extra_trees": splitter == "random",
            "max_bin": 127 if splitter == "random" else 255,
            "lambda_l2": self.l2_regularization,
            "num_threads": effective_n_jobs(self.n_jobs) if X.size > _THREADED_VALUES else 1,
            "seed": seed,
        }
        if any(directions := self._directions()):
            settings["monotone_constraints"] = directions
        return settings

    def _directions(self) -> list[int]:
        """Return the monotone constraint of each feature."""
        given, n_features = self.monotone_constraints, self.n_features_in_
        if given is None:
            return []
        name = "monotone_constraints"
        if isinstance(given, Mapping):
            names = list(getattr(self, "feature_names_in_", []))
            places = {key: i for keys in (range(n_features), names) for i, key in enumerate(keys)}
            directions = [0] * n_features
            for key, direction in given.items():
                if key not in places:
                    remedy = (
                        suggestion(str(key), names)
                        if names
                        else f"X has no column names: give numbers from 0 to {n_features - 1}."
                    )
                    raise ValueError(f"{name} names {key!r}, which is not a column. {remedy}")
                directions[places[key]] = direction
        else:
            directions = list(given) if np.ndim(given) == 1 else []
        if len(directions) != n_features or any(each not in (-1, 0, 1) for each in directions):
            raise ValueError(
                f"{name} must give -1, 0 or 1 for each of the {n_features} features, as a list "
                f"or as a dict from columns; got {given!r}."
            )
        return [int(each) for each in directions]

    def _project(self, X: Matrix) -> Floats:
        return self._summed(X)[:, 0]

    def _probabilities(self, X: Matrix) -> Floats:
        return link_probabilities("logit", self._cuts - self._project(X)[:, None])
