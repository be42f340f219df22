"""Split conformal prediction intervals, for any model with probabilities."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.nesting import common_order, final_model, given_order
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.core.weights import check_weights
from ordinalkit.data.rows import Rows, check_groups
from ordinalkit.prediction.models.cumulative.pom import POM
from ordinalkit.prediction.models.held_out import HeldOut, cross_fit
from ordinalkit.prediction.models.intervals import ConformalMixin, IntervalCalibration
from ordinalkit.prediction.models.meta.ranked import Translating
from ordinalkit.prediction.models.rules import CV, Rule, one_of
from ordinalkit.prediction.models.seeding import draw_seed, seeded
from ordinalkit.prediction.models.training import TrainingData


class ConformalOrdinal(ConformalMixin, Translating):
    """Split conformal prediction: an interval of levels that holds the truth, 9 times in 10.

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
    _rules: ClassVar[Mapping[str, Rule]] = {"cv": CV, "by_level": one_of(True, False)}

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
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        **params: Any,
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
        time : array of shape (n_rows,), optional
            Numbers or dates. The intervals are then calibrated on later rows than each fit saw.
        **params
            Passed to the model's ``fit``.
        """
        if not isinstance(self.estimator, FrozenEstimator):
            return super().fit(X, y, sample_weight, groups, time, **params)
        self.check_parameters()
        self._calibrate(self._take_frozen(X, y, sample_weight, groups))
        return self

    def member_levels(self) -> dict[Any, Any]:
        return dict(
            zip(self._member_labels.tolist(), self.order_[self._present].tolist(), strict=True)
        )

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": POM()}

    def check_parameters(self) -> None:
        super().check_parameters()
        if not hasattr(self._member(), "predict_proba"):
            name = type(final_model(self._member())).__name__
            raise ValueError(
                f"ConformalOrdinal needs probabilities, which {name} lacks. "
                "Wrap a threshold model in CalibratedOrdinal first."
            )

    def _fit(self, data: TrainingData) -> None:
        seed = draw_seed(self.random_state)
        fit = partial(self._fit_ranks, seeded(self._translated(), seed))
        splits = data.splits_with_every_class(self.cv, seed)

        def output(member: Any, X: Any) -> Floats:
            return np.column_stack([member.predict(X), member.predict_proba(X)])

        outputs = cross_fit(fit, output, data, splits)[1]
        predicted, probabilities = outputs[:, 0].astype(np.intp), outputs[:, 1:]
        self._calibrate(HeldOut.of(data.without_class_weights(), splits, predicted, probabilities))
        self.estimator_, self._member_labels = fit(data), np.arange(data.n_classes)

    def _calibrate(self, held_out: HeldOut) -> None:
        self._intervals = IntervalCalibration.of(held_out).to_plain()

    def _take_frozen(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> HeldOut:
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
        known = Scale(self._member_labels, declared=True)
        rows = Rows(X, known.ranks(y), known, weights, check_groups(groups, len(ranks)))
        everything = np.arange(0), np.arange(len(rows))
        return HeldOut.of(rows, [everything], self._predict_ranks(X), self._probabilities(X))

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
