"""What a member keeps of its fit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from ordinalkit.core.types import Array, Floats
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.prediction.auto.features import Scaling
from ordinalkit.prediction.auto.pooling import Link, linked
from ordinalkit.solvers.kernel.gaussian_process import expanded


class Expansion(BaseEstimator):
    """offset + Σ_i coef_i K(points_i, relevance × scaled x), for each column of `coef`.

    `points_are_rows` says that they are training rows rather than made up, so that saving warns.
    """

    def __init__(
        self,
        scaling: Scaling,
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
        return expanded(self.kernel, Z, self.points, self.coef) + self.offset


class Member(BaseEstimator):
    """The mean output of some models of ranks, with the `scaling` before and the `link` after."""

    def __init__(
        self, models: list[Any], scaling: Scaling | None = None, link: Link | None = None
    ) -> None:
        self.models = models
        self.scaling = scaling
        self.link = link

    def cumulative(self, X: Floats, n_classes: int) -> Floats:
        """Return P(y ≤ k) for prepared rows."""
        X = X if self.scaling is None else self.scaling.transform(X)
        mean = np.mean([output(model, X, n_classes) for model in self.models], axis=0)
        return mean if self.link is None else linked(self.link, link_scores(mean))


class FittedMember(NamedTuple):
    """A fitted member, its P(y ≤ k) for the held-out rows, and the settings that it chose.

    `noise` is the part of the held-out RPS that the final model will not have.
    """

    member: Member
    held_out: Floats
    settings: dict[str, Any]
    noise: float = 0.0


class FeaturePool(NamedTuple):
    """A pool's preparation, its probabilities given the features, and its share in some rows.

    `naming` has the columns that name the groups, if there is a second pool for new ones.
    """

    prepare: PrepareColumns
    probabilities: Callable[[Floats], Floats]
    shares: Floats
    naming: list[str]


def output(model: Any, X: Floats, n_classes: int) -> Floats:
    """Return a model's P(y ≤ k) or, if it has none, scores that rise with those."""
    if isinstance(model, Expansion):
        return model(X)
    if hasattr(model, "predict_proba"):
        probabilities = np.zeros((len(X), n_classes))
        probabilities[:, model.classes_] = model.predict_proba(X)
        return np.cumsum(probabilities[:, :-1], axis=1)
    if hasattr(model, "project"):
        cuts = model.thresholds_
        return np.median(cuts[np.isfinite(cuts)]) - model.project(X)[:, None]
    return -np.asarray(model.predict(X), dtype=np.float64)[:, None]


def link_scores(outputs: Floats) -> Array:
    """Return what a link sees: the sum of a row's outputs and, of several, each cut's own too."""
    if outputs.shape[1] == 1:
        return outputs[:, :, None]
    return np.stack(np.broadcast_arrays(outputs, outputs.sum(axis=1, keepdims=True)), axis=2)
