"""Metrics for ordered labels, and scorers made from them.

Every metric of predicted labels is ``f(y_true, y_pred, *, order=None, sample_weight=None)``.
The scale comes from `order`, else from an ordered Categorical, else from numeric order.
Distances count steps on the whole scale, including levels that the sample lacks; with no declared
order, whole numbers lie their difference apart. Per-class figures cover the classes present in
`y_true`.
"""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from ordinalkit.core import concordance as pairs
from ordinalkit.core.arguments import argument
from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.costs import WORDING, cost_matrix, plain_costs
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.ranked_probability import rps_by_row
from ordinalkit.core.scale import Scale, as_labels, categorical_order, sorting
from ordinalkit.core.types import Array, Floats
from ordinalkit.core.weights import check_weights

__all__ = [
    "accuracy",
    "amae",
    "concordance",
    "confusion_matrix",
    "geometric_mean",
    "kendall",
    "mae",
    "mean_cost",
    "minimum_sensitivity",
    "mmae",
    "mze",
    "off_by_one",
    "ranked_probability_score",
    "scorer",
    "scorer_names",
    "spearman",
    "weighted_kappa",
]


def accuracy(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return the share of rows predicted exactly."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).accuracy()


def mze(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return the mean zero-one error: the share of rows predicted wrongly."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).mze()


def mae(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return the mean distance between the true and the predicted level.

    >>> mae(["low", "high"], ["low", "low"], order=["low", "medium", "high"])
    1.0
    """
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).mae()


def amae(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return the mean of the classes' own MAEs, so that a rare class counts like a common one.

    >>> amae([0, 0, 2], [0, 1, 2])
    0.25
    """
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).amae()


def mmae(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return the MAE of the class that is predicted worst."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).mmae()


def minimum_sensitivity(
    y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None
) -> float:
    """Return the lowest recall of any class."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).ms()


def geometric_mean(
    y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None
) -> float:
    """Return the geometric mean of the classes' recalls."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).gm()


def off_by_one(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return the share of rows predicted within one step of the truth."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).off_by_one()


def spearman(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return Spearman's rho, with average ranks for ties. It is 0 if either input is constant."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).spearman()


def kendall(y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None) -> float:
    """Return Kendall's tau-b. It is 0 if either input is constant."""
    return ConfusionMatrix.of(y_true, y_pred, order, sample_weight).kendall()


def weighted_kappa(
    y_true: Any,
    y_pred: Any,
    *,
    weights: str = "linear",
    order: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return Cohen's kappa with "linear" or "quadratic" `weights` on the distances.

    It is 0 where both inputs hold one and the same class, since chance then agrees fully too.
    """
    if weights not in ("linear", "quadratic"):
        raise ValueError(f"weights must be 'linear' or 'quadratic'; got {weights!r}.")
    table = ConfusionMatrix.of(y_true, y_pred, order, sample_weight)
    return table.kappa() if weights == "linear" else table.qwk()


def mean_cost(
    y_true: Any, y_pred: Any, *, costs: Any, order: Any = None, sample_weight: Any = None
) -> float:
    """Return the mean of ``costs[true level, predicted level]``.

    `costs` has a row and a column for each level, in rank order. A DataFrame or a dict of dicts is
    matched by label instead.

    >>> mean_cost([1, 2, 2], [2, 1, 2], costs=[[0, 1], [5, 0]])
    2.0
    """
    scale = Scale.of(y_true, y_pred, order=order)
    table = ConfusionMatrix.on(scale, y_true, y_pred, sample_weight)
    return table.mean_cost(cost_matrix(costs, scale.levels))


def confusion_matrix(
    y_true: Any, y_pred: Any, *, order: Any = None, sample_weight: Any = None
) -> Array:
    """Count the rows by true level (down) and predicted level (across), in rank order.

    There is a row and a column for each declared level or, with no order, each label seen.
    """
    counts = ConfusionMatrix.of(y_true, y_pred, order, sample_weight).counts
    return counts.astype(np.int64) if sample_weight is None else counts


def ranked_probability_score(
    y_true: Any, y_proba: Any, *, labels: Any = None, order: Any = None, sample_weight: Any = None
) -> float:
    """Return the mean over rows of Σ_k (P(y ≤ k) − [y ≤ k])². Lower is better.

    `labels` names the columns of `y_proba`: pass the model's ``classes_``. It may be left out
    where there is a column for each level, and the levels' sorted order is their rank order.

    >>> ranked_probability_score([1, 2], [[1.0, 0.0], [0.5, 0.5]])
    0.125
    """
    scale = Scale.of(y_true, *([] if labels is None else [labels]), order=order)
    truth = scale.ranks(y_true)
    if labels is None and np.any(np.diff(sorting(scale.levels)) < 0):
        raise ValueError(
            f"The columns of y_proba could be sorted or in the order {listing(scale.levels)}. "
            "Name them with `labels`, such as labels=model.classes_."
        )
    columns = scale.ranks(scale.levels if labels is None else labels)
    probabilities = _spread(y_proba, columns, (len(truth), len(scale)))
    cumulative = np.cumsum(probabilities, axis=1)[:, :-1]
    by_row = rps_by_row(cumulative, truth, np.diff(scale.positions))
    return float(np.average(by_row, weights=check_weights(sample_weight, len(truth))))


def concordance(
    y_true: Any, y_score: Any, *, order: Any = None, sample_weight: Any = None
) -> float:
    """Return Harrell's c: the share of pairs of different levels that the scores order rightly.

    A pair of equal scores counts a half, so chance gives 0.5, and Somers' D is 2c − 1. With two
    levels it is the area under the ROC curve. It is 0.5 if `y_true` is constant.

    `y_true` may also be a measurement. `y_score` has a number for each row, which rises with the
    level, such as a projection or an expected rank; or it has predicted labels.

    >>> concordance([1, 1, 2, 3], [0.1, 0.5, 0.4, 0.9])
    0.8
    """
    if np.ndim(y_score) != 1 or len(y_score) != len(as_labels(y_true)) or not len(y_score):
        raise ValueError(
            f"y_score has the shape {np.shape(y_score)}. Give one number for each of the "
            f"{len(y_true)} rows, and at least one. From probabilities, take the expected rank."
        )
    truth, scores = as_labels(y_true), as_labels(y_score)
    order = categorical_order(y_true) if order is None else order
    if order is None and truth.dtype.kind == "f" and np.isfinite(truth).all():
        ranks = np.unique(truth, return_inverse=True)[1]
    else:
        ranks = Scale.of(truth, order=order).ranks(truth)
    if not all(isinstance(score, Real) for score in scores[:1].tolist()):
        scores = Scale.of(truth, y_score, order=order).ranks(scores)
    elif (own := categorical_order(y_score)) is not None:
        scores = Scale.of(order=own).ranks(scores)
    if np.isnan(scores := scores.astype(float)).any():
        raise ValueError("y_score has missing values. Drop the rows that have no prediction.")
    value = pairs.concordance(ranks, scores[None], check_weights(sample_weight, len(ranks)))[0]
    return 0.5 if np.isnan(value) else float(value)


def _spread(y_proba: Any, columns: Array, shape: tuple[int, int]) -> Floats:
    given = np.asarray(y_proba, dtype=float)
    if given.shape != (shape[0], len(columns)) or len(set(columns)) < len(columns):
        raise ValueError(
            f"y_proba has the shape {given.shape}, for {shape[0]} rows and {len(set(columns))} "
            "labels. Name each of its columns once with `labels`, such as labels=model.classes_."
        )
    if not (np.all(given >= -1e-9) and np.allclose(given.sum(axis=1), 1, atol=1e-3)):
        raise ValueError("Each row of y_proba must hold probabilities that sum to 1.")
    probabilities = np.zeros(shape)
    probabilities[:, columns] = given
    return probabilities


_ERRORS = ("mae", "amae", "mmae", "mze", "rps")
_AGREEMENTS = ("accuracy", "ms", "gm", "off_by_one", "spearman", "kendall", "kappa", "qwk")


class Scorer:
    """A metric as scikit-learn's ``scoring=`` takes it. Make one with :func:`scorer`."""

    def __init__(self, name: str, costs: Any = None) -> None:
        self.name = name
        self.costs = None if costs is None else plain_costs(costs)
        self._weight_request: bool | str | None = None

    def __repr__(self) -> str:
        costs = "" if self.costs is None else f", costs={self.costs!r}"
        return f"Scorer(name={self.name!r}{costs})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scorer) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def sign(self) -> int:
        """-1 for an error and 1 otherwise: the factor between a score and the metric's value."""
        return -1 if self.name in (*_ERRORS, "mean_cost") else 1

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        return self.with_order(given_order(estimator), estimator, X, y_true, sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Ask scikit-learn's metadata routing for the weights (True), for none, or by an alias."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. Enable it with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return what `set_score_request` asked for. Weights passed before that are an error."""
        request = MetadataRequest(owner=f"scorer({self.name!r})")
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        return True  # with routing off, GridSearchCV asks this of each scorer in a dict

    def with_order(
        self, order: Any, estimator: Any, X: Any, y_true: Any, sample_weight: Any
    ) -> float:
        """Return the score on this `order` of the levels, in place of the estimator's own."""
        if self.name == "rps":
            if not hasattr(estimator, "predict_proba"):
                raise ValueError(
                    f"{type(final_model(estimator)).__name__} has no probabilities, which 'rps' "
                    "needs. Wrap it in CalibratedOrdinal, or choose another metric."
                )
            return -ranked_probability_score(
                y_true,
                estimator.predict_proba(X),
                labels=estimator.classes_,
                order=order,
                sample_weight=sample_weight,
            )
        predicted = as_labels(estimator.predict(X))
        # Costs are for the whole scale, of which these rows may lack a level.
        known = predicted if self.costs is None else getattr(estimator, "classes_", predicted)
        scale = Scale.of(y_true, predicted, known, order=order)
        return self.of_table(ConfusionMatrix.on(scale, y_true, predicted, sample_weight), scale)

    def of_table(self, table: ConfusionMatrix, scale: Scale) -> float:
        """Return the score of predictions that are already tabulated. "rps" has none."""
        if self.costs is not None:
            return -table.mean_cost(cost_matrix(self.costs, scale.levels))
        return self.sign * table.metric(self.name)


def scorer_names() -> list[str]:
    """Return the names that :func:`scorer` takes with no further argument."""
    return [*_ERRORS, *_AGREEMENTS]


def scorer(name: str, *, costs: Any = None) -> Scorer:
    """Return a greater-is-better scorer that uses the order which the model was given.

    Errors ("mae", "amae", "mmae", "mze", "rps" and "mean_cost") are negated. "mean_cost" needs
    `costs`, as :func:`mean_cost` takes them. "ccr" is another name for "accuracy". Letter case
    does not matter.
    """
    key = str(name).lower()
    key = "accuracy" if key == "ccr" else key
    if key not in (names := [*scorer_names(), "mean_cost"]):
        raise ValueError(f"There is no metric {name!r}. {suggestion(name, names)}")
    if key == "mean_cost" and costs is None:
        raise ValueError("The metric 'mean_cost' needs " + argument("costs") + f": {WORDING}.")
    if key != "mean_cost" and costs is not None:
        raise ValueError("Only the metric 'mean_cost' takes " + argument("costs") + ".")
    return Scorer(key, costs)
