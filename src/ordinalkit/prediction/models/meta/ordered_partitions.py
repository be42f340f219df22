"""Ordinal binary decomposition: one binary model for each cut of the scale."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit
from sklearn.svm import SVC

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.data.rows import take_rows
from ordinalkit.data.splits import cv_splits, with_every_class
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.held_out import tested_rows
from ordinalkit.prediction.models.meta.base import Wrapper
from ordinalkit.prediction.models.meta.shared_svms import shared_svms
from ordinalkit.prediction.models.meta.weighted_fits import (
    balanced_costs,
    check_takes_costs,
    fit_base,
)
from ordinalkit.prediction.models.rules import DECISION, one_of
from ordinalkit.prediction.models.seeding import draw_seed, seeded
from ordinalkit.prediction.models.training import TrainingData

_PLATT_FOLDS = 5
_NEWTON_STEPS = 100


class OrderedPartitions(Wrapper, ProbabilisticClassifier):
    """Learn P(y > k) with one binary model for each k, and take differences.

    The model of cut k weighs a row by y − k above the cut and k + 1 − y below it, each side scaled
    to mean 1. Estimates of P(y > k) that rise with k are levelled first, so that no probability is
    negative. Over scikit-learn's SVC, this is ORCA's SVMOP.

    Parameters
    ----------
    estimator : binary classifier or Pipeline, default ``SVC()``
        One with no ``predict_proba`` gets Platt's probabilities: a sigmoid fitted to its decision
        values on five held-out folds, at the cost of five more fits for each cut.
    weighted : bool
        Whether to weigh rows by their distance from the cut.
    decision : {"auto", "mode", "median", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the mode.
        Predict the most probable class, the median one (best for MAE), or the one of least
        expected cost, with the true level down and the predicted level across.
    random_state : int, RandomState or None
        Seeds the folds, and a model that has no seed of its own. With None the folds are fixed.
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    estimators_ : list
        The fitted model of each cut between levels that have rows, in rank order.

    References
    ----------
    Frank and Hall (2001). A simple approach to ordinal classification.

    Waegeman and Boullart (2009). An ensemble of weighted support vector machines for ordinal
    regression.
    """

    path_parameters = ("estimator__C",)
    _rules: ClassVar = {"weighted": one_of(True, False), "decision": DECISION}

    def __init__(
        self,
        estimator: Any = None,
        *,
        weighted: bool = True,
        decision: Any = "auto",
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.weighted = weighted
        self.decision = decision
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVC()}

    def check_parameters(self) -> None:
        super().check_parameters()
        self._require(self._member(), "a classifier", "predict_proba", "decision_function")
        check_takes_costs(self, self._member())

    def _fit(self, data: TrainingData) -> None:
        seed = draw_seed(self.random_state)
        template = seeded(self._member(), seed)
        members: list[Any] = []
        sigmoids, svms = [], shared_svms(template, data)
        for cut in range(data.n_classes - 1):
            above = (data.ranks > cut).astype(np.intp)
            distances = np.where(above, data.ranks - cut, cut + 1 - data.ranks)
            costs = balanced_costs(distances ** int(self.weighted), above, data.weights)
            members.append(
                svms.fit((cut, self.weighted), template, above, costs)
                if svms
                else fit_base(template, data, above, costs)
            )
            if not hasattr(members[-1], "predict_proba"):
                tested, values = self._held_out_values(template, data, cut, costs, seed)
                sigmoids.append(_platt(values, above[tested], data.weights[tested]))
        self.estimators_ = members
        self._sigmoids = np.array(sigmoids) if sigmoids else None

    def _held_out_values(
        self, template: Any, data: TrainingData, cut: int, costs: Floats, seed: int | None
    ) -> tuple[Ints, Floats]:
        """Return the rows that were held out, and their decision values."""
        above, svms = (data.ranks > cut).astype(np.intp), shared_svms(template, data)
        folds = data.fold.get(
            ("folds", cut, seed),
            lambda: with_every_class(
                cv_splits(_PLATT_FOLDS, replace(data, ranks=above), seed or 0), above
            ),
        )
        values = np.empty(len(above))
        for number, (train, test) in enumerate(folds):
            if svms is None:
                member = fit_base(template, data.take(train), above[train], costs[train])
                values[test] = member.decision_function(take_rows(data.X, test))
            else:
                trained = costs * np.bincount(train, minlength=len(costs))
                svm = svms.fit((cut, self.weighted, number, seed), template, above, trained)
                values[test] = svm.training_values(test)
        tested = np.sort(tested_rows(folds))
        return tested, values[tested]

    def _probabilities(self, X: Matrix) -> Floats:
        if self._sigmoids is None:
            above = np.column_stack([m.predict_proba(X)[:, 1] for m in self.estimators_])
        else:
            values = np.column_stack([m.decision_function(X) for m in self.estimators_])
            above = expit(values * self._sigmoids[:, 0] + self._sigmoids[:, 1])
        # The mean of the nearest falling sequences from below and from above favours neither end.
        lower = np.minimum.accumulate(above, axis=1, dtype=float)
        upper = np.maximum.accumulate(above[:, ::-1], axis=1, dtype=float)[:, ::-1]
        return np.diff(1 - (lower + upper) / 2, axis=1, prepend=0, append=1)


def _platt(values: Floats, above: Ints, weights: Floats) -> tuple[float, float]:
    """Return the slope, never negative, and the intercept of Platt's (1999) sigmoid.

    Its targets stop short of 0 and 1 by Laplace's rule, so it is finite on separable values.
    """
    # Weights that sum to 1 don't mean that there is a single row.
    counts = np.bincount(above, weights / min(1, weights.mean()), minlength=2)
    targets = np.where(above, 1 - 1 / (counts[1] + 2), 1 / (counts[0] + 2))
    shares = weights / weights.sum()
    centre = shares @ values
    spread = max(np.sqrt(shares @ (values - centre) ** 2), 1e-9)
    design = np.column_stack([(values - centre) / spread, np.ones(len(values))])

    def loss(line: Floats) -> float:
        z = design @ line
        return float(shares @ (np.logaddexp(0, z) - targets * z))

    line = np.array([0, logit(shares @ targets)])
    # The loss is convex, so the best slope is above 0 just when a small one helps.
    helps = (shares * (targets - shares @ targets)) @ design[:, 0] > 1e-9
    for _ in range(_NEWTON_STEPS if helps else 0):
        fitted = expit(design @ line)
        gradient = (shares * (fitted - targets)) @ design
        step = np.linalg.solve(design.T * (shares * fitted * (1 - fitted)) @ design, gradient)
        if (gain := gradient @ step) > 1e-8:  # any nearer, a whole step is safe
            before = loss(line)
            while loss(line - step) > before:
                step /= 2
        line -= step
        if gain < 1e-12:
            break
    return line[0] / spread, line[1] - line[0] * centre / spread
