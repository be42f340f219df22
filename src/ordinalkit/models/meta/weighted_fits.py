"""Fit scikit-learn's models as members, so that a weight is worth exactly that many rows."""

from concurrent.futures import Future
from threading import Thread, current_thread, main_thread
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.utils.validation import has_fit_parameter

from ordinalkit._inspect import final_model
from ordinalkit._types import Array, Floats
from ordinalkit.models.members import fit_member, transformer_weight_arguments
from ordinalkit.models.meta.binary_logistic import BinaryLogistic
from ordinalkit.solvers.rows import distinct_rows

#: Models that minimise a weighted sum over rows, and stop at a point that depends on their order.
_SUMMING = (SVC, SVR, LinearSVC, LinearSVR, LogisticRegression, BinaryLogistic)


def fit_base(
    template: Any, X: Any, targets: Array, weights: Floats, costs: Floats | None = None
) -> Any:
    """Fit a clone of a model or Pipeline.

    `weights` say how many rows each row stands for. `costs` multiply the model's loss as well, but
    leave the preprocessing and ``gamma="scale"`` alone.
    """
    costs = np.ones(len(targets)) if costs is None else costs
    if type(template) is Pipeline:
        *steps, (name, model) = clone(template).steps
        if steps:
            head = Pipeline(steps, memory=template.memory)
            arguments = transformer_weight_arguments(steps, None if all(weights == 1) else weights)
            X, steps = head.fit_transform(X, targets, **arguments), head.steps
        return Pipeline([*steps, (name, fit_base(model, X, targets, weights, costs))])

    mergeable = type(template) in _SUMMING and getattr(template, "class_weight", None) is None
    if not (mergeable and isinstance(X, np.ndarray) and X.dtype.kind in "fiub"):
        return fit_member(template, X, targets, weights * costs)
    first, group = distinct_rows(np.column_stack([X, targets, costs]))
    X, targets, weights = X[first], targets[first], np.bincount(group, weights).astype(float)
    member = clone(template)
    if getattr(member, "gamma", None) == "scale":  # scikit-learn's ignores the weights
        mean = np.average(X.mean(axis=1), weights=weights)
        variance = np.average(((X - mean) ** 2).sum(axis=1), weights=weights)
        member.gamma = float(1 / variance) if variance > 0 else 1.0
    return _fit_interruptibly(member, X, targets, weights * costs[first])


def _fit_interruptibly(member: Any, X: Array, targets: Array, weights: Floats) -> Any:
    """Fit on a thread of its own, since libsvm and liblinear never look for Ctrl-C."""
    if current_thread() is not main_thread():
        return member.fit(X, targets, sample_weight=weights)
    outcome: Future[Any] = Future()

    def fit() -> None:
        try:
            outcome.set_result(member.fit(X, targets, sample_weight=weights))
        except BaseException as error:
            outcome.set_exception(error)

    thread = Thread(target=fit, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)
    return outcome.result()


def check_takes_costs(wrapper: Any, template: Any) -> None:
    """Refuse a model that can't take the costs of a `weighted` wrapper."""
    model = final_model(template)
    if wrapper.weighted and not has_fit_parameter(model, "sample_weight"):
        raise ValueError(
            f"{type(model).__name__} takes no sample_weight, which {type(wrapper).__name__} needs "
            "to weigh rows by their distance. Use another model, or weighted=False."
        )


def balanced_costs(distances: Array, positive: Array, weights: Floats) -> Floats:
    """Scale `distances` to a weighted mean of 1 on each side of a binary problem."""
    sides = positive.astype(np.intp)
    means = np.bincount(sides, weights * distances) / np.bincount(sides, weights)
    return distances / means[sides]
