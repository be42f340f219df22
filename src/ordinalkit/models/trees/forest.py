"""A random forest for ordered classes."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.models.cases import Cases
from ordinalkit.models.rules import DECISION, FRACTION, NON_NEGATIVE, Rule, either, one_of, whole
from ordinalkit.models.training import TrainingData
from ordinalkit.models.trees.base import SIZE, TreeModel, or_default

_MOST_SCORED = 20_000  # rows that choose the shrinkage
_LEAF_VALUES = 40_000  # about the most that a tree holds by default


class OrdinalForest(TreeModel):
    """A random forest, or extra trees, on the cumulative indicators [y ≤ k].

    Each tree is scikit-learn's regression tree with Q − 1 outputs. Its squared error is the ranked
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
    decision : {"median", "mode"} or a matrix of costs, default="median"
    n_jobs : int, optional
        The number of threads. It does not change the result.
    random_state : int, RandomState or None
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    trees_ : dict of arrays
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
        decision: Any = "median",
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

    def _fit(self, data: TrainingData) -> None:
        seed = self._seed()
        self._fit_cases(Cases.of(data, 0, seed), seed, np.arange(0))

    def _fit_cases(self, cases: Cases, seed: int, wanted: Ints) -> tuple[Floats, Floats]:
        """Fit, and return the `wanted` rows' out-of-bag P(y ≤ k), with their noise."""
        from ordinalkit.solvers.trees.forest import SHRINKAGES, Grower

        n_rows, n_features = cases.X.shape
        rng = np.random.default_rng(seed)
        judges = np.sort(rng.permutation(n_rows)[:_MOST_SCORED])
        scored = np.union1d(judges, wanted)
        leaf_values = min(n_rows, self.max_samples) * max(cases.n_classes - 1, 4)
        share = 1 / 3 if self.splitter == "best" else 0.7
        settings = {
            "splitter": self.splitter,
            "max_features": or_default(self.max_features, max(1, round(share * n_features))),
            "min_samples_leaf": or_default(self.min_samples_leaf, -(-leaf_values // _LEAF_VALUES)),
        }
        grower = Grower(
            *(self._learn_units(cases.X), cases.indicators, cases.weights, cases.units),
            *(scored, np.isin(scored, judges), self.max_samples, settings),
        )
        seeds = rng.integers(
            2**31, size=or_default(self.n_estimators, 200 if n_rows <= 1500 else 100)
        )
        shrinkages = np.array(or_default(self.shrinkage, SHRINKAGES), dtype=np.float64, ndmin=1)
        forest = grower.grow(seeds, shrinkages, self.n_jobs, cases.stop)
        self.trees_, self.shrinkage_ = forest.trees, forest.shrinkage
        places = np.searchsorted(scored, wanted)
        return forest.held_out[places], forest.noise[places]

    @property
    def _n_outputs(self) -> int:
        return len(self._present) - 1

    def _probabilities(self, X: Matrix) -> Floats:
        return differences(self._summed(X))


def differences(cumulative: Floats) -> Floats:
    """Return each level's probability from P(y ≤ k), whose rounding may have upset the order."""
    rising = np.maximum.accumulate(np.clip(cumulative, 0, 1), axis=1)
    return np.diff(rising, axis=1, prepend=0, append=1)
