"""Intervals of levels, for any model with probabilities."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.nesting import common_order, final_model, given_order
from ordinalkit.core.scale import Scale, as_labels
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.core.weights import check_weights
from ordinalkit.models.cumulative.pom import POM
from ordinalkit.models.features import advising_preparation
from ordinalkit.models.folds import FOLDS, folds_of
from ordinalkit.models.intervals import calibrate, check_coverage, interval_ranks
from ordinalkit.models.meta.base import draw_seed, seeded
from ordinalkit.models.meta.ranked import Translating
from ordinalkit.models.routing import Params, check_requested, group_parameters
from ordinalkit.models.rules import Rule, one_of
from ordinalkit.models.training import TrainingData

#: For the calibration rows: probabilities and predicted ranks, then true ranks and weights.
_HeldOut = tuple[Floats, Ints, Ints, Floats]


class ConformalOrdinal(Translating):
    """Say how sure a model is: a run of neighbouring levels that holds the truth, 9 times in 10.

    Let e be the least single-peaked curve above a row's probabilities that reaches 1 at the
    predicted level. Each of m calibration rows scores 1 − e at its true level, and t is the
    ⌈(m + 1) · coverage⌉-th smallest score. A new row's interval is the levels where 1 − e ≤ t. With
    too few rows for that (under 9, for 90%), it is the whole scale.

    Predictions and probabilities are those of the model.

    Parameters
    ----------
    estimator : classifier with probabilities, Pipeline or search, default ``POM()``
        It is calibrated out of fold and then fitted to all rows, which gives the coverage
        approximately. For a guarantee, wrap a fitted model in scikit-learn's ``FrozenEstimator``,
        and fit on rows that it has not seen: they all calibrate.
    cv : int, splitter or list of (train, test) row numbers
        A number gives shuffled, stratified folds that keep each of the `groups` together.
    by_level : bool
        Whether the coverage holds among the rows of each true level, and not only on average. The
        intervals are wider, and a level with too few rows is in every one.
    random_state : int, RandomState or None
        Seeds the folds, and a model that has no seed of its own. With None the folds are fixed.
    order : list, optional
        The labels from lowest to highest. It may be given to the model instead.
    class_weight : dict or "balanced", optional
        Weighs the model's fit, and not the coverage.

    Attributes
    ----------
    estimator_ : the model, fitted to the ranks of all rows, or the frozen one

    References
    ----------
    Vovk, Gammerman and Shafer (2005). Algorithmic learning in a random world.

    Examples
    --------
    >>> X = np.linspace(0, 5, 200)[:, None]
    >>> y = np.digitize(X[:, 0] + np.sin(np.arange(200)) / 2, [1, 2, 3, 4]) + 1
    >>> ConformalOrdinal(POM()).fit(X, y).predict_interval([[0], [3]], coverage=0.9).tolist()
    [[1, 1], [3, 4]]
    """

    _shares_validation: ClassVar = False
    _rules: ClassVar[Mapping[str, Rule]] = {"cv": FOLDS, "by_level": one_of(True, False)}

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = 5,
        by_level: bool = False,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.by_level = by_level
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Calibrate the intervals, and fit the model unless it is frozen.

        Parameters
        ----------
        X, y
            As the model takes them.
        sample_weight : array of shape (n_rows,), optional
            Counts in the fit and in the coverage.
        groups : array of shape (n_rows,), optional
            Rows that belong together, such as a patient's. A model that takes them gets them too.
        **params
            Passed to the model's ``fit``.
        """
        self._check_parameters()
        check_requested(self, params)
        if isinstance(self.estimator, FrozenEstimator):
            held_out = self._take_frozen(X, y, sample_weight)
        else:
            with advising_preparation(self, X):
                held_out = self._cross_fit(X, y, sample_weight, groups, params)
        probabilities, predicted, ranks, weights = held_out
        self._calibration = calibrate(
            probabilities, ranks, weights, predicted=predicted, by_level=self.by_level
        )
        return self

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Return each row's lowest and highest level, in shape (n_rows, 2).

        The run between them holds the prediction and, with probability `coverage`, the true level.
        """
        check_coverage(coverage)
        X = self._features(X)
        probabilities, predicted = self._probabilities(X), self._predict_ranks(X)
        ranks = interval_ranks(self._calibration, probabilities, coverage, predicted)
        return self.order_[self._present[ranks]]

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": POM()}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not hasattr(self._member(), "predict_proba"):
            name = type(final_model(self._member())).__name__
            raise ValueError(
                f"ConformalOrdinal needs probabilities, which {name} lacks. "
                "Wrap a threshold model in CalibratedOrdinal first."
            )

    def _cross_fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, params: Params
    ) -> _HeldOut:
        data = self._training_data(X, y, sample_weight, params)
        n_rows, seed = len(as_labels(y)), draw_seed(self.random_state)
        template = seeded(self._translated(), seed)
        if groups is not None:
            if (groups := np.asarray(as_pandas(groups))).shape != (n_rows,):
                raise ValueError(f"groups must have one value for each of the {n_rows} rows.")
            groups = groups[data.rows]
            data = replace(data, params={**data.params, **group_parameters(template, groups)})
        folds = folds_of(self.cv, data, seed, groups)
        outputs = [self._held_out(template, data, train, test) for train, test in folds]
        self.estimator_ = self._fit_ranks(template, data)
        self._member_labels = np.arange(data.n_classes)
        rows = np.concatenate([test for _, test in folds])
        probabilities, predicted = map(np.concatenate, zip(*outputs, strict=True))
        weights = check_weights(sample_weight, n_rows)[data.rows]
        return probabilities, predicted, data.ranks[rows], weights[rows]

    def _held_out(
        self, template: Any, data: TrainingData, train: Ints, test: Ints
    ) -> tuple[Floats, Ints]:
        member, X = self._fit_ranks(template, data.take(train)), _safe_indexing(data.X, test)
        return member.predict_proba(X), np.ravel(member.predict(X)).astype(np.intp)

    def _take_frozen(self, X: Any, y: Any, sample_weight: Any) -> _HeldOut:
        """Span the model's classes and those of these rows, of which there may be just one."""
        model = self.estimator.estimator
        check_is_fitted(model)
        if self.class_weight is not None:
            raise ValueError("A frozen model is not fitted again, so leave class_weight out.")
        order = common_order([self.order, given_order(model)])
        scale = Scale.of(y, model.classes_, order=order)
        ranks = scale.ranks(y)
        X = self._features_for(X, len(ranks))
        self._set_scale(scale, np.union1d(ranks, scale.ranks(model.classes_)))
        self.estimator_, self._member_labels = model, self.order_[self._present]
        weights = check_weights(sample_weight, len(ranks))
        return self._probabilities(X), self._predict_ranks(X), self._ranks_of(y), weights

    def _ranks_of(self, member_labels: Any) -> Ints:
        return Scale(self._member_labels, declared=True).ranks(member_labels)

    def _predict_ranks(self, X: Matrix) -> Ints:
        return self._ranks_of(np.ravel(self.estimator_.predict(X)))

    def _probabilities(self, X: Matrix) -> Floats:
        given = self.estimator_.predict_proba(X)
        probabilities = np.zeros((len(given), len(self._present)))
        classes = getattr(self.estimator_, "classes_", self._member_labels)
        probabilities[:, self._ranks_of(classes)] = given
        return probabilities
