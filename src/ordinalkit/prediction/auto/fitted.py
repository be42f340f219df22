"""What a member keeps of its fit."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from ordinalkit.core.types import Floats
from ordinalkit.prediction.auto.platt_scaling import Link, apply_link
from ordinalkit.prediction.auto.preprocessing.later_dates import LaterDates
from ordinalkit.prediction.auto.preprocessing.scaling import MemberScaler
from ordinalkit.solvers.graph.operations import as_floats
from ordinalkit.solvers.kernel.gaussian_process import kernel_expansion

#: The hyperparameters that a member chose.
Settings = Mapping[str, object]


class KernelExpansion(BaseEstimator):
    """offset + Σ_i coef_i K(points_i, relevance × scaled x), for each column of `coef`.

    `points_are_rows` says that they are training rows rather than synthetic, so saving warns.
    """

    def __init__(
        self,
        scaling: MemberScaler,
        relevance: Floats,
        kernel: str,
        points: Floats,
        coef: Floats,
        offset: float = 0.0,
        points_are_rows: bool = False,
    ) -> None:
        self.scaling = scaling
        self.relevance = relevance
        self.kernel = kernel
        self.points = points
        self.coef = coef
        self.offset = offset
        self.points_are_rows = points_are_rows

    def __call__(self, X: Floats) -> Floats:
        Z = self.scaling.transform(X) * self.relevance
        return kernel_expansion(self.kernel, Z, self.points, self.coef) + self.offset


class PoolMember(BaseEstimator):
    """The mean output of some models, with the `scaling` before and Platt's `link` after.

    Trees have `later_dates`, for rows that are later than their training rows.
    """

    def __init__(
        self,
        models: list[Any],
        scaling: MemberScaler | None = None,
        link: Link | None = None,
        later_dates: LaterDates | None = None,
    ) -> None:
        self.models = models
        self.scaling = scaling
        self.link = link
        self.later_dates = later_dates

    def cumulative(self, X: Floats, n_classes: int) -> Floats:
        """Return P(y ≤ k) for prepared rows."""
        if self.later_dates is None:
            return self._cumulative(X, n_classes)
        return self.later_dates.through(partial(self._cumulative, n_classes=n_classes), X)

    def _cumulative(self, X: Floats, n_classes: int) -> Floats:
        X = X if self.scaling is None else self.scaling.transform(X)
        mean, *others = (raw_output(model, X, n_classes) for model in self.models)
        if others:
            mean = sum(others, mean) / len(self.models)
        return mean if self.link is None else apply_link(self.link, mean)


class MemberFit(NamedTuple):
    """A fitted member, its out-of-fold P(y ≤ k), and the settings that it chose.

    `noise` is the part of the out-of-fold RPS that the final model will not have.
    """

    member: PoolMember
    out_of_fold: Floats
    settings: Settings
    noise: float = 0.0


def raw_output(model: Any, X: Floats, n_classes: int) -> Floats:
    """Return a model's P(y ≤ k) or, if it has none, scores that rise with those."""
    if isinstance(model, KernelExpansion):
        return model(X)
    if hasattr(model, "predict_proba"):
        are_below = np.asarray(model.classes_)[:, None] <= np.arange(n_classes - 1)
        return as_floats(model.predict_proba(X)) @ are_below.astype(np.float64)
    if hasattr(model, "project"):
        cuts = model.thresholds_
        return np.median(cuts[np.isfinite(cuts)]) - model.project(X)[:, None]
    return -np.asarray(model.predict(X), dtype=np.float64)[:, None]
