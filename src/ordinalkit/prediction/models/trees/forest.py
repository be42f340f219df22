"""A random forest for ordered classes."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.data.rows import Rows
from ordinalkit.prediction.models.base import from_cumulative
from ordinalkit.prediction.models.class_weights import reweighted
from ordinalkit.prediction.models.rules import (
    DECISION,
    FRACTION,
    NON_NEGATIVE,
    Rule,
    either,
    one_of,
    whole,
)
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.prediction.models.trees.base import SIZE, TreeModel, never, or_default

_MOST_SCORED = 20_000  # rows that choose the shrinkage
_LEAF_VALUES = 40_000  # about the most that a tree holds by default


class OrdinalForest(TreeModel):
    """A random forest, or extra trees, on the cumulative indicators [y ≤ k].

    Each tree is a regression tree with Q − 1 outputs. Its squared error is the ranked
    probability score, and its leaves estimate P(y ≤ k) in order. The leaves are then shrunk towards
    their ancestors: a split of N rows counts N / (N + λ) of the change that it makes. Features need
    no scaling, and may have blanks (NaN).

    Breiman (2001), "Random forests"; Geurts, Ernst and Wehenkel (2006), "Extremely randomized
    trees"; Agarwal, Tan, Ronen, Singh and Yu (2022), "Hierarchical shrinkage".

    Parameters
    ----------
    n_estimators : int or "auto", default="auto"
        The number of trees: by default 200 up to 1,500 rows, and 100 beyond.
    splitter : {"best", "random"}, default="best"
        The best cut of each feature tried, on a bootstrap sample; or a random cut, on four fifths
        of the rows.
    max_features : int, float, "sqrt", "log2" or "auto", default="auto"
        The number or share of the features that a split tries: by default a third for best
        splits, and 70% for random ones.
    min_samples_leaf : int or "auto", default="auto"
        By default 1, or more on a large table, which bounds the model's size.
    max_samples : int, default=50_000
        The most rows that a tree draws.
    shrinkage : float or "auto", default="auto"
        λ. By default it is chosen by the out-of-bag error. 0 gives the plain forest.
    decision : {"auto", "median", "mode", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the median.
    n_jobs : int, optional
        The number of threads. It does not change the result.
    random_state : int, RandomState or None
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional
        Multiplies the probabilities, since a leaf of one row would ignore that row's weight.

    Attributes
    ----------
    trees_ : dict of arrays
    feature_importances_ : ndarray
        Each feature's share of the fall in the ranked probability score, over all splits.
    shrinkage_ : float
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.

    Examples
    --------
    >>> X, y = [[x] for x in range(30)], ["low"] * 10 + ["mid"] * 10 + ["high"] * 10
    >>> model = OrdinalForest(order=["low", "mid", "high"], random_state=0).fit(X, y)
    >>> model.predict([[3], [15], [27]]).tolist()
    ['low', 'mid', 'high']
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **TreeModel._rules,
        "n_estimators": SIZE,
        "splitter": one_of("best", "random"),
        "max_features": either(either(whole(1), FRACTION), one_of("sqrt", "log2", "auto", None)),
        "max_samples": whole(1),
        "shrinkage": either(NON_NEGATIVE, one_of("auto")),
        "decision": DECISION,
    }

    def __init__(
        self,
        *,
        n_estimators: int | str = "auto",
        splitter: str = "best",
        max_features: float | str | None = "auto",
        min_samples_leaf: int | str = "auto",
        max_samples: int = 50_000,
        shrinkage: float | str = "auto",
        decision: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.splitter = splitter
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_samples = max_samples
        self.shrinkage = shrinkage
        self.decision = decision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def fit_held_out(
        self, rows: Rows, wanted: Ints, seed: int, stop: Callable[[], bool] = never
    ) -> tuple[Floats, Floats]:
        """Fit to rows of ranks, and return the `wanted` rows' out-of-bag P(y ≤ k) and their noise.

        The weights must have the mean 1. The forest stops growing when ``stop()`` is true.

        :meta private:
        """
        self._start_fit(rows)
        self._class_factors: Floats | None = None
        return self._grow(rows, wanted, seed, stop)

    def _fit(self, data: TrainingData) -> None:
        self._fit_cases(data.as_cases(), np.arange(0))

    def _fit_with_decision(self, data: TrainingData) -> None:
        cases = data.as_cases()
        n_tested = _MOST_SCORED if self._tunes_cuts else 0
        tested = np.sort(np.random.default_rng(0).permutation(len(cases))[:n_tested])
        out_of_bag = self._fit_cases(cases, tested)
        if self._tunes_cuts:
            self._tune_cuts(out_of_bag @ self._positions, cases, tested)

    def _fit_cases(self, cases: TrainingData, wanted: Ints) -> Floats:
        """Fit, and return the `wanted` rows' out-of-bag probabilities."""
        self._class_factors = cases.class_factors
        rows = cases.without_class_weights().with_unit_weights()
        cumulative = self._grow(rows, wanted, self._seed(), never)[0]
        return reweighted(from_cumulative(cumulative), self._class_factors)

    def _grow(
        self, rows: Rows, wanted: Ints, seed: int, stop: Callable[[], bool]
    ) -> tuple[Floats, Floats]:
        from ordinalkit.solvers.trees.forest import SHRINKAGES, ForestGrower

        n_rows, n_features = rows.X.shape
        rng = np.random.default_rng(seed)
        judges = np.sort(rng.permutation(n_rows)[:_MOST_SCORED])
        scored = np.union1d(judges, wanted)
        leaf_values = min(n_rows, self.max_samples) * max(rows.n_classes - 1, 4)
        share = 1 / 3 if self.splitter == "best" else 0.7
        settings = {
            "splitter": self.splitter,
            "max_features": _n_tried(
                or_default(self.max_features, max(1, round(share * n_features))), n_features
            ),
            "min_samples_leaf": or_default(self.min_samples_leaf, -(-leaf_values // _LEAF_VALUES)),
        }
        grower = ForestGrower(
            *(self._learn_units(rows.X), rows.indicators, rows.row_weights, rows.units),
            *(scored, np.isin(scored, judges), self.max_samples, settings),
        )
        seeds = rng.integers(
            2**31, size=or_default(self.n_estimators, 200 if n_rows <= 1500 else 100)
        )
        shrinkages = np.array(or_default(self.shrinkage, SHRINKAGES), dtype=np.float64, ndmin=1)
        forest = grower.grow(seeds, shrinkages, self.n_jobs, stop)
        self.trees_, self.shrinkage_ = forest.trees, forest.shrinkage
        self._keep_importances(forest.importances)
        places = np.searchsorted(scored, wanted)
        return forest.held_out[places], forest.noise[places]

    @property
    def _n_outputs(self) -> int:
        return len(self._present) - 1

    def _probabilities(self, X: Matrix) -> Floats:
        return reweighted(from_cumulative(self._summed(X)), self._class_factors)


def _n_tried(max_features: Any, n_features: int) -> int:
    """Return how many features a split tries."""
    named = {None: n_features, "sqrt": np.sqrt(n_features), "log2": np.log2(n_features)}
    if max_features in named:
        return max(int(named[max_features]), 1)
    is_count = isinstance(max_features, Integral)
    return max(int(max_features if is_count else max_features * n_features), 1)
