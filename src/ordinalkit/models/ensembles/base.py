"""What the ensembles share: members' projections are the features of a cumulative link model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.links import LINKS
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.models.base import ProbabilisticClassifier, ThresholdClassifier
from ordinalkit.models.cumulative.pom import POM
from ordinalkit.models.folds import CV, Fold, folds_of
from ordinalkit.models.members import fit_member
from ordinalkit.models.meta.base import Wrapper, draw_seed, projection_and_cuts, seeded
from ordinalkit.models.routing import with_configuration
from ordinalkit.models.rules import JOBS, NON_NEGATIVE, THRESHOLD_DECISION, Rule, one_of
from ordinalkit.models.training import TrainingData


class Member(NamedTuple):
    """An unfitted threshold model, and the columns that it sees (None for all)."""

    template: Any
    columns: tuple[int, ...] | None = None


class _Fit(NamedTuple):
    """A fitted member, what standardizes its projections, and those of the held-out rows."""

    model: Any
    centre: float
    factor: float
    held_out: Floats


class Stack(Wrapper, ProbabilisticClassifier, ThresholdClassifier):
    """The base of the ensembles. A subclass says who the members are."""

    link: str
    alpha: float
    cv: Any
    n_jobs: int | None
    random_state: Any

    _path_parameters = ("alpha",)
    _rules: ClassVar[Mapping[str, Rule]] = {
        "link": one_of(*LINKS),
        "alpha": NON_NEGATIVE,
        "cv": CV,
        "n_jobs": JOBS,
        "decision": THRESHOLD_DECISION,
    }

    def _members(self, seed: int | None) -> list[Member]:
        raise NotImplementedError

    def _columns(self) -> list[Any]:
        """Return the columns that each fitted member sees."""
        return [None] * len(self.estimators_)

    def _keep_columns(self, members: list[Member]) -> None:
        """Store what `_columns` needs."""

    def _member_names(self) -> list[str]:
        return [f"member_{number}" for number in range(len(self.estimators_))]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for template in self._templates():
            self._require_thresholds(template)

    def _fit(self, data: TrainingData) -> None:
        members, fits, rows, features = data.path.get("members", lambda: self._fit_members(data))
        self.estimators_ = [fit.model for fit in fits]
        self._keep_columns(members)
        self._centres = np.array([fit.centre for fit in fits])
        self._factors = np.array([fit.factor for fit in fits])
        final = POM(link=self.link, alpha=self.alpha)
        self.final_estimator_ = final.fit(features, data.ranks[rows], data.weights[rows])
        self._set_thresholds(final.thresholds_)

    def _fit_members(self, data: TrainingData) -> tuple[list[Member], list[_Fit], Ints, Floats]:
        """Return the members, their fits to all rows, and the final model's rows and features."""
        seed = draw_seed(self.random_state)
        members = self._members(seed)
        everything = np.arange(len(data.ranks))
        if self.cv is None:
            folds = [(everything, everything)]
        else:
            folds = [*folds_of(self.cv, data, seed), (everything, everything[:0])]

        # With few features, random subspaces repeat. Each is fitted once.
        keys = [(id(member.template), member.columns) for member in members]
        distinct = dict(zip(keys, members, strict=True))
        fit = delayed(with_configuration(_fit_fold))
        parts = [*[self._without_names(data)] * (len(folds) - 1), data]
        tasks = (
            fit(m, *each) for m in distinct.values() for each in zip(parts, folds, strict=True)
        )
        with single_blas_thread():  # for any n_jobs, so that the rounding is the same
            done = Parallel(n_jobs=self.n_jobs or 1, backend="threading")(tasks)
        fits = {key: done[i * len(folds) :][: len(folds)] for i, key in enumerate(distinct)}

        rows = np.concatenate([test for _, test in folds])
        features = [np.concatenate([fit.held_out for fit in fits[key]]) for key in keys]
        return members, [fits[key][-1] for key in keys], rows, np.column_stack(features)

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


class Ensemble(TransformerMixin, Stack):
    """A stack of several members, whose projections are worth having as features."""

    def transform(self, X: Any) -> Floats:
        """Return each member's projection of each row, in shape (n_rows, n_members)."""
        return self._projections(self._features(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the members' names, which head the columns of `transform`."""
        check_is_fitted(self)
        return np.array(self._member_names(), dtype=object)


def seeded_members(templates: list[Any], seed: int | None) -> list[Member]:
    """Return members that see every column, each with a seed of its own."""
    return [Member(seeded(t, None if seed is None else seed + i)) for i, t in enumerate(templates)]


def _select(X: Matrix, columns: Any) -> Matrix:
    return X if columns is None else _safe_indexing(X, list(columns), axis=1)


def _fit_fold(member: Member, data: TrainingData, fold: Fold) -> _Fit:
    """Fit a member. Fits differ in offset and scale, so each standardizes its own projections."""
    (train, test), X, model = fold, _select(data.X, member.columns), member.template
    if isinstance(model, FrozenEstimator):
        train = np.arange(len(data.ranks))  # it is one model, with one scale, in every fold
    else:
        part = replace(data, X=X).take(train)
        model = fit_member(model, part.X, part.ranks, part.weights, part.params)
    weights = data.weights[train]
    projection, cuts = projection_and_cuts(model, X)
    # The thresholds would be a poor centre: at a small C they lie hundreds of spreads from the
    # rows, by a distance that differs from fit to fit.
    centre = float(np.average(projection[train], weights=weights))
    spread = np.sqrt(np.average((projection[train] - centre) ** 2, weights=weights))
    # A projection that is constant, up to rounding, says nothing.
    factor = float(1 / spread) if spread > 1e-12 * max(abs(centre), *np.abs(cuts)) else 0.0
    return _Fit(model, centre, factor, (projection[test] - centre) * factor)
