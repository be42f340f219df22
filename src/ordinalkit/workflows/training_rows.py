"""Keep training rows out of the models that `compare` and `fit` save, unless `keep_rows` is set."""

from collections.abc import Iterable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR

from ordinalkit.core.arguments import argument
from ordinalkit.core.kernels import Kernel, dense
from ordinalkit.data.rows import Rows
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.prediction.models.kernel.base import KernelModel
from ordinalkit.prediction.selection.catalogue import BASELINE, find
from ordinalkit.solvers.kernel.inducing_points import fitted_expansion, synthetic_inducing_points

_MOST_ROWS, _FEWEST_POINTS, _MOST_POINTS = 5000, 300, 1000
#: Inducing points may add this share to the held-out MAE, or else so many levels.
_MOST_LOSS, _NEGLIGIBLE_LOSS = 0.1, 0.03


def takes_inducing_points(pipeline: Pipeline) -> bool:
    """Say whether a fitted model holds rows that `without_rows` can replace."""
    return isinstance(pipeline[-1], KernelModel) and keeps_rows(pipeline)


def without_rows(pipeline: Pipeline, rows: Rows, seed: int) -> Pipeline:
    """Return a kernel model's Pipeline, with synthetic inducing points as its support vectors.

    It follows the original near the training `rows`, and does so poorly if the kernel is narrow.
    """
    sample = rows.take(np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS])
    X = dense(pipeline[:-1].transform(sample.X))
    points = synthetic_inducing_points(
        X, int(np.clip(2 * len(X), _FEWEST_POINTS, _MOST_POINTS)), seed
    )
    name, original = pipeline.steps[-1]
    kernel = Kernel(original.kernel, original.gamma_, original.degree, original.coef0)
    function = partial(kernel.times, B=original.support_vectors_, coefficients=original.dual_coef_)
    model: Any = copy(original)
    model.support_ = np.arange(0)
    model.support_vectors_, model.dual_coef_ = fitted_expansion(kernel, points, X, function)
    return Pipeline([*pipeline.steps[:-1], (name, model)])


def is_spoilt(mae_with_points: float, mae_with_rows: float) -> bool:
    """Say whether synthetic inducing points predict held-out rows clearly worse."""
    return mae_with_points - mae_with_rows > max(_MOST_LOSS * mae_with_rows, _NEGLIGIBLE_LOSS)


def must_keep_rows(estimator: Any) -> bool:
    """Say, before a fit, whether a model has members with support vectors, which stay rows."""
    members = []
    for value in estimator.get_params().values():
        if isinstance(value, list):  # of (name, model) pairs
            members += [pair[-1] for pair in value if isinstance(pair, tuple)]
        else:
            members.append(value)
    return any(
        isinstance(member, SVC | SVR)
        or (isinstance(member, KernelModel) and member.kernel != "linear")
        for member in members
    )


def check_any_can_be_saved(names: Iterable[str]) -> None:
    """Refuse catalogue models of which each, the baseline aside, must keep training rows."""
    rivals = [name for name in names if name != BASELINE]
    if rivals and all(must_keep_rows(find(name).build()) for name in rivals):
        raise rows_refusal(rivals[0])


def rows_refusal(name: str) -> ValueError:
    """Return the refusal to save a model that can't do without its rows."""
    return ValueError(
        f"The file of {name} would hold training rows, as support vectors that synthetic inducing "
        "points can't replace. To save it, and share it only as you would share the data, add "
        + argument("keep_rows", True)
        + ". Or choose a model that keeps none, such as auto."
    )
