"""What the ensembles share: members' projections are the features of a cumulative link model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.links import LINKS
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.data.splits import Split
from ordinalkit.prediction.models.base import ProbabilisticClassifier, ThresholdClassifier
from ordinalkit.prediction.models.cumulative.pom import POM
from ordinalkit.prediction.models.features import take_columns
from ordinalkit.prediction.models.held_out import cross_fit, tested_rows
from ordinalkit.prediction.models.meta.base import Wrapper, projection_and_cuts
from ordinalkit.prediction.models.meta.members import fit_member
from ordinalkit.prediction.models.routing import with_configuration
from ordinalkit.prediction.models.rules import (
    CV,
    JOBS,
    NON_NEGATIVE,
    THRESHOLD_DECISION,
    Rule,
    either,
    one_of,
)
from ordinalkit.prediction.models.seeding import draw_seed, seeded
from ordinalkit.prediction.models.training import TrainingData


class MemberTemplate(NamedTuple):
    """An unfitted threshold model, and the columns that it sees (None for all)."""

    template: Any
    columns: tuple[int, ...] | None = None


class _Standardized(NamedTuple):
    """A fitted member, and what standardizes its projections."""

    model: Any
    centre: float
    factor: float

    def project(self, X: Matrix) -> Floats:
        return (projection_and_cuts(self.model, X)[0] - self.centre) * self.factor


class StackedModel(Wrapper, ProbabilisticClassifier, ThresholdClassifier):
    """The base of the ensembles. A subclass says who the members are."""

    link: str
    alpha: float
    cv: Any
    n_jobs: int | None
    random_state: Any

    path_parameters = ("alpha",)
    _rules: ClassVar[Mapping[str, Rule]] = {
        "link": one_of(*LINKS),
        "alpha": NON_NEGATIVE,
        "cv": either(CV, one_of(None)),
        "n_jobs": JOBS,
        "decision": THRESHOLD_DECISION,
    }

    def _members(self, seed: int | None) -> list[MemberTemplate]:
        raise NotImplementedError

    def _columns(self) -> list[Any]:
        """Return the columns that each fitted member sees."""
        return [None] * len(self.estimators_)

    def _keep_columns(self, members: list[MemberTemplate]) -> None:
        """Store what `_columns` needs."""

    def _member_names(self) -> list[str]:
        return [f"member_{number}" for number in range(len(self.estimators_))]

    def check_parameters(self) -> None:
        super().check_parameters()
        for template in self._templates():
            self._require_thresholds(template)

    def _fit(self, data: TrainingData) -> None:
        members, fits, rows, features = data.path.get("members", lambda: self._fit_members(data))
        self.estimators_ = [fit.model for fit in fits]
        self._keep_columns(members)
        self._centres = np.array([fit.centre for fit in fits])
        self._factors = np.array([fit.factor for fit in fits])
        # The latest rows may lack a class. A row of each, of almost no weight, keeps its threshold.
        ranks, weights = data.ranks[rows], data.weights[rows]
        if len(absent := np.setdiff1d(np.arange(data.n_classes), ranks)):
            features = np.vstack([features, np.zeros((len(absent), features.shape[1]))])
            ranks, weights = (
                np.append(ranks, absent),
                np.append(weights, [0.01 * weights.mean()] * len(absent)),
            )
        final = POM(link=self.link, alpha=self.alpha)
        self.final_estimator_ = final.fit(features, ranks, weights)
        self._set_thresholds(final.thresholds_)

    def _fit_members(
        self, data: TrainingData
    ) -> tuple[list[MemberTemplate], list[_Standardized], Ints, Floats]:
        """Return the members, their fits to all rows, and the final model's rows and features."""
        seed = draw_seed(self.random_state)
        members = self._members(seed)
        splits = None if self.cv is None else data.splits_with_every_class(self.cv, seed)

        # With few features, random subspaces repeat. Each is fitted once.
        keys = [(id(member.template), member.columns) for member in members]
        distinct = dict(zip(keys, members, strict=True))
        n_jobs = effective_n_jobs(self.n_jobs or 1)
        by_member, by_fold = (n_jobs, 1) if len(distinct) >= n_jobs else (1, n_jobs)
        fit, unnamed = delayed(with_configuration(_fit_member)), self._without_names(data)
        tasks = (fit(member, data, unnamed, splits, by_fold) for member in distinct.values())
        with single_blas_thread():  # for any n_jobs, so that the rounding is the same
            done = dict(zip(distinct, Parallel(by_member, backend="threading")(tasks), strict=True))

        rows = np.arange(len(data)) if splits is None else tested_rows(splits)
        fits, features = zip(*(done[key] for key in keys), strict=True)
        return members, list(fits), rows, np.column_stack(features)

    def _projections(self, X: Matrix) -> Floats:
        """Return a column for each member."""
        pairs = zip(self.estimators_, self._columns(), strict=True)
        return np.column_stack([projection_and_cuts(m, _select(X, c))[0] for m, c in pairs])

    def _project(self, X: Matrix) -> Floats:
        standardized = (self._projections(X) - self._centres) * self._factors
        return standardized @ self.final_estimator_.coef_

    def _probabilities(self, X: Matrix) -> Floats:
        link = LINKS[self.final_estimator_.link]
        return link.probabilities(self._cuts - self._project(X)[:, None])


class Ensemble(TransformerMixin, StackedModel):
    """A stack of several members, whose projections are worth having as features."""

    def transform(self, X: Any) -> Floats:
        """Return each member's projection of each row, in shape (n_rows, n_members)."""
        return self._projections(self._features(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the members' names, which head the columns of `transform`."""
        check_is_fitted(self)
        return np.array(self._member_names(), dtype=object)


def seeded_members(templates: list[Any], seed: int | None) -> list[MemberTemplate]:
    """Return base learners that see every column, seeded with `seed`, `seed` + 1, and so on."""
    return [
        MemberTemplate(seeded(t, None if seed is None else seed + i))
        for i, t in enumerate(templates)
    ]


def _select(X: Matrix, columns: Any) -> Matrix:
    return X if columns is None else take_columns(X, list(columns))


def _fit_member(
    member: MemberTemplate,
    data: TrainingData,
    unnamed: TrainingData,
    splits: list[Split] | None,
    n_jobs: int,
) -> tuple[_Standardized, Floats]:
    """Return a member's fit to all rows, and its projections: out of fold, or else in-sample.

    `unnamed` are the same rows in a form that is quicker to check, for the folds.
    """
    data = replace(data, X=_select(data.X, member.columns))
    whole = _fit_standardized(member.template, data)
    if splits is None:
        return whole, whole.project(data.X)
    if isinstance(member.template, FrozenEstimator):  # one model, with one scale, in every fold
        return whole, whole.project(data.X)[tested_rows(splits)]
    unnamed = replace(unnamed, X=_select(unnamed.X, member.columns))
    fit = partial(_fit_standardized, member.template)
    return whole, cross_fit(fit, _Standardized.project, unnamed, splits, n_jobs)[1]


def _fit_standardized(template: Any, data: TrainingData) -> _Standardized:
    """Fit a member. Fits differ in offset and scale, so each standardizes its own projections."""
    model = template if isinstance(template, FrozenEstimator) else fit_member(template, data)
    projection, cuts = projection_and_cuts(model, data.X)
    # The thresholds would be a poor centre: at a small C they lie hundreds of spreads from the
    # rows, by a distance that differs from fit to fit.
    centre = float(np.average(projection, weights=data.weights))
    spread = np.sqrt(np.average((projection - centre) ** 2, weights=data.weights))
    # A projection that is constant, up to rounding, says nothing.
    factor = float(1 / spread) if spread > 1e-12 * max(abs(centre), *np.abs(cuts)) else 0.0
    return _Standardized(model, centre, factor)
