"""Fit scikit-learn's models as members, so that a weight is worth exactly that many rows."""

from concurrent.futures import Future
from dataclasses import replace
from threading import Thread, current_thread, main_thread
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from ordinalkit.core.kernels import scale_gamma
from ordinalkit.core.nesting import final_model
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.data.rows import take_rows
from ordinalkit.prediction.models.meta.binary_logistic import BinaryLogistic
from ordinalkit.prediction.models.meta.members import fit_member, uneven
from ordinalkit.prediction.models.routing import (
    fit_preprocessing,
    requested,
    split_parameters,
    takes_weights,
)
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.rows import distinct_rows

#: Models that minimise a weighted sum over rows, and stop at a point that depends on their order.
_SUMMING = (SVC, SVR, LinearSVC, LinearSVR, LogisticRegression, BinaryLogistic)


def fit_base(template: Any, data: TrainingData, targets: Array, costs: Floats | None = None) -> Any:
    """Fit a clone of a model or Pipeline to `targets`, one for each of the rows.

    The rows' weights say how many rows each stands for. `costs` multiply the model's loss as well,
    but leave the preprocessing and ``gamma="scale"`` alone.
    """
    costs = np.ones(len(targets)) if costs is None else costs
    X, weights = data.X, data.weights
    if type(template) is Pipeline and template.transform_input is None:
        pipeline = clone(template)
        params: Any = {**data.params, **split_parameters(pipeline, data)}
        X, params = fit_preprocessing(pipeline, X, targets, uneven(weights), params)
        name, model = pipeline.steps[-1]
        prepared = replace(data, X=X, params=params)
        pipeline.steps[-1] = name, fit_base(model, prepared, targets, costs)
        return pipeline

    mergeable = type(template) in _SUMMING and getattr(template, "class_weight", None) is None
    numbers = _numbers(X) if mergeable and not requested(template, data.params) else None
    if numbers is None:
        return fit_member(template, replace(data, weights=weights * costs), targets)
    first, weights = merged_rows(numbers, targets, costs, weights)
    member = clone(template)
    if getattr(member, "gamma", None) == "scale":  # scikit-learn's ignores the weights
        member.gamma = scale_gamma(numbers[first].astype(float), weights)
    X = take_rows(X, first)
    return _fit_interruptibly(member, X, targets[first], weights * costs[first])


def merged_rows(X: Matrix, targets: Array, costs: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """Return the numbers of the distinct rows, in an order of their own, and their weights."""
    columns = [X, targets[:, None], costs[:, None]]
    first, group = distinct_rows((sparse.hstack if sparse.issparse(X) else np.hstack)(columns))
    return first, np.bincount(group, weights).astype(float)


def _numbers(X: Any) -> Matrix | None:
    """Return the rows as a matrix of numbers, if that is what they are."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    if isinstance(X, pd.DataFrame) and all(dtype.kind in "fiub" for dtype in X.dtypes):
        return np.ascontiguousarray(X.to_numpy(dtype=float, na_value=np.nan))
    return X if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiub" else None


def _fit_interruptibly(member: Any, X: Any, targets: Array, weights: Floats) -> Any:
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
    if wrapper.weighted and not takes_weights(model):
        raise ValueError(
            f"{type(model).__name__} takes no sample_weight, which {type(wrapper).__name__} needs "
            "to weigh rows by their distance. Use another model, or weighted=False."
        )


def balanced_costs(distances: Array, positive: Array, weights: Floats) -> Floats:
    """Scale `distances` to a weighted mean of 1 on each side of a binary problem."""
    sides = positive.astype(np.intp)
    means = np.bincount(sides, weights * distances) / np.bincount(sides, weights)
    return distances / means[sides]
