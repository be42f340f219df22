"""The model that needs no settings."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ordinalkit.audit.auditing import columns_naming
from ordinalkit.audit.duplicates import find_copies
from ordinalkit.core.kernels import dense
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.data.splits import folds_or_hold_out
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.frames import as_frame, as_rows, input_names, judged, new_rows
from ordinalkit.features.schema_inference import describe_left_out, read_by_schema
from ordinalkit.features.text.encoders import TextScore
from ordinalkit.prediction.auto import recall
from ordinalkit.prediction.auto.audited import audited, rare_share
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import FeaturePool, FittedMember
from ordinalkit.prediction.auto.pooling import pool_weights, pooled_out_of_fold
from ordinalkit.prediction.auto.screening import Screening, is_wide
from ordinalkit.prediction.auto.time_limits import affordable_rows
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.class_weights import reweighted
from ordinalkit.prediction.models.features import numeric_features
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.intervals import (
    Calibration,
    check_coverage,
    chosen_calibration,
    interval_ranks,
)
from ordinalkit.prediction.models.rules import CV, DECISION, POSITIVE, Rule, either, one_of
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.prediction.models.trees.base import JOBS, draw_seed
from ordinalkit.prediction.models.trees.forest import differences

_LIST = Rule(lambda v: isinstance(v, list | tuple) and len(v) > 0, "a list that is not empty")
_NAMES = Rule(lambda v: isinstance(v, list | tuple), "a list of findings and columns")
_PREDICTED_VALUES = 2_000_000


class AutoOrdinal(ProbabilisticClassifier):
    """Tune several models, and pool their probabilities by how well they predict held-out rows.

    It takes a table as it is, with categories, text, dates and blanks. The default members are POM,
    boosted trees, a Gaussian process, extra trees, a network, a random forest and SVORIM. With G_m
    for member m's P(y ≤ k), the pool is Σ w_m G_m, and the weights w ≥ 0, which sum to 1, minimise
    the ranked probability score of the held-out rows.

    The rows are audited first, as in `compare`. If a category names their groups, a second pool is
    fitted without it, and predicts for the groups that the first did not learn. Where many groups
    had too few rows to be stored, such a row may be of one of them, and gets a blend of the two.

    Breiman (1996), "Stacked regressions", Machine Learning 24.

    Parameters
    ----------
    members : list, optional
        What to pool, in place of "pom", "boosting", "gaussian-process", "extra-trees",
        "network", "forest" and "svorim".
        Any name that ``ordinalkit models`` lists is tuned on its default grid. A
        model, or a (name, model) pair, is fitted as it is, on ranks and standardized features.
    cv : int, splitter or list of (train, test) row numbers or masks, default=5
        With a number, a table of more than 100,000 rows gets one hold-out in place of the folds.
    decision : {"auto", "median", "mode", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the median.
    by_level : bool, default=False
        Whether intervals hold their coverage among the rows of each true level, and not only on
        average. They are wider, and a level with too few rows is in every one.
    kinds, missing : optional
        What some columns hold, and more cells that mean no answer, as in `PrepareColumns`.
    text_model : str or path, optional
        A pretrained encoder that gives further scores of each text, as in `PrepareColumns`.
    overrule : list of str, optional
        The audit's findings to undo, as in `compare`: "copies", "groups", or a column.
    time_limit : float, optional
        Seconds. Members are cut short or left out, and a very large table is sampled, to end near
        it, so the result then depends on the machine.
        The first member is always fitted.
    n_jobs : int, optional
        The number of threads. It does not change the result.
    random_state : int, RandomState or None, default=0
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional
        Multiplies the pool's probabilities. The members are fitted without it.

    Attributes
    ----------
    leaderboard_ : DataFrame
        Each member's ``weight``, held-out ``mae`` (in ranks) and ``rps``, and ``settings``, best
        first. The same rows tuned the members, so these errors are a little low.
    weights_ : dict
        Each member's weight.
    members_ : dict
        Each member alone, as a fitted model of the same table.
    schema_ : mapping
        For each column that is used, by name: its ``kind``, ``levels``, ``range`` and codes.
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.

    Examples
    --------
    >>> table = pd.DataFrame({"wait": [*range(29), None], "site": ["north", "south"] * 15})
    >>> rating = ["high"] * 10 + ["medium"] * 10 + ["low"] * 10
    >>> auto = AutoOrdinal(order=["low", "medium", "high"]).fit(table, rating)
    >>> auto.predict(pd.DataFrame({"wait": [2, 26], "site": ["south", "north"]})).tolist()
    ['high', 'low']
    """

    usual_decision: ClassVar = "median"
    _shares_validation: ClassVar = False
    _rules: ClassVar[Mapping[str, Rule]] = {
        "members": either(_LIST, one_of(None)),
        "cv": CV,
        "decision": DECISION,
        "by_level": one_of(True, False),
        "overrule": either(_NAMES, one_of(None)),
        "time_limit": either(POSITIVE, one_of(None)),
        "n_jobs": JOBS,
    }
    #: None for a very wide matrix, which only the `_screening` sees.
    _prepare: PrepareColumns | None
    #: The columns that name the groups, and the pool for the rows whose group is new.
    _for_new_groups: "tuple[list[str], AutoOrdinal] | None"

    def __init__(
        self,
        *,
        members: Any = None,
        cv: Any = 5,
        decision: Any = "auto",
        by_level: bool = False,
        kinds: Mapping[str, str] | None = None,
        missing: Any = None,
        text_model: Any = None,
        overrule: list[str] | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.members = members
        self.cv = cv
        self.decision = decision
        self.by_level = by_level
        self.kinds = kinds
        self.missing = missing
        self.text_model = text_model
        self.overrule = overrule
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the members, and weigh them.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
            The columns of a pandas, Polars or Arrow frame are judged as those of a file are.
        y : array of shape (n_rows,)
            Whole numbers, an ordered Categorical, or any labels that `order` lists.
        sample_weight : array of shape (n_rows,), optional
            Multiplies each row's loss. A row is held out whole, unless the table is one of counts.
        groups : array of shape (n_rows,), optional
            Rows of one group, such as a respondent's, are held out together.
        time : array of shape (n_rows,), optional
            Numbers or dates. The members and the intervals are then judged on later rows.
        """
        self.check_parameters()
        deadline = monotonic() + (self.time_limit or np.inf)
        data = self._training_data(X, y, sample_weight, groups, time)
        draws_folds = isinstance(self.cv, Integral) and time is None
        data = audited(self, X, data, self.order_[self._present].tolist(), draws_folds=draws_folds)
        self._for_new_groups = None
        naming = columns_naming(data.groups, data.X) if draws_folds else []
        if 0 < len(naming) < data.X.shape[1]:
            second, halfway = copy(self), (monotonic() + deadline) / 2
            # A Pipeline lends this to a step for its fit. It is circular, so no file can hold it.
            second.__dict__.pop("_parent_callback_ctx", None)
            second._fit_pool(replace(data, X=data.X.drop(columns=naming)), halfway)
            self._for_new_groups, self._rare_share = (naming, second), rare_share(data.groups)
            data = replace(data, groups=find_copies(data.X, data.ranks))
        self._fit_pool(data, deadline)
        if self._prepare is None:
            self._keep_reference(data)
        usual = not (self.members or self.time_limit or self.class_weight) and self.cv == 5
        same = (
            usual
            and time is None
            and not (self._tunes_cuts or self._for_new_groups or self._screening)
        )
        self.same_as_alone_ = [n for n in ("forest", "boosting") if same and n in self._members]
        return self

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, by_level: bool | None = None
    ) -> Array:
        """Return each row's lowest and highest level, in shape (n_rows, 2).

        The run of levels holds the prediction, and holds the truth for the share `coverage` of new
        rows, or of the rows of new groups. It is calibrated on the pool's held-out probabilities.
        `by_level` is by default the model's own.
        """
        check_coverage(coverage)
        by_level = self.by_level if by_level is None else by_level

        X = self._features(X)
        predicted, ends = self._decide(self._probabilities(X)), np.empty((X.shape[0], 2), np.intp)
        for pool, shares in self._pools_for(X):  # a row that may be of a new group is taken for one
            if (own := shares > 0).any():
                calibration = chosen_calibration(
                    pool._calibration, pool._calibration_by_level, by_level=by_level
                )
                probabilities = pool._pool_probabilities(X[own])
                ends[own] = interval_ranks(calibration, probabilities, coverage, predicted[own])
        return self.order_[self._present[ends]]

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The members' weights and held-out errors, best first."""
        check_is_fitted(self)
        rows = [
            {"member": name, "weight": weight, **self._scores[name]}
            for name, weight in self.weights_.items()
        ]
        return pd.DataFrame(rows).sort_values("rps", kind="stable").set_index("member")

    @property
    def members_(self) -> dict[str, Self]:
        """Each member as a pool of itself alone, which shares this model's arrays."""
        check_is_fitted(self)
        views = {name: copy(self) for name in self._members}
        for name, view in views.items():
            view.weights_, view._members = {name: 1.0}, {name: self._members[name]}
            view._recalls = False
            view.__dict__.update(self._member_decisions[name])
            if self._for_new_groups is not None:
                naming, second = self._for_new_groups
                view._for_new_groups = naming, second.members_.get(name, second)
        return views

    @property
    def schema_(self) -> Schema:
        """For each column that is used, by name: its kind, levels, range and codes."""
        if self._prepare is None:
            return Schema(ColumnSchema(name, "number") for name in input_names(self))
        return self._prepare.schema_

    @property
    def texts_(self) -> dict[str, TextScore]:
        """For each column of text, what was learnt from its words, as in `PrepareColumns`."""
        return {} if self._prepare is None else self._prepare.texts_

    @property
    def categories_(self) -> list[list[Any] | None]:
        """For each input column, its categories, or None if it has none."""
        return self.schema_.levels_of(input_names(self))

    def read_rows(self, table: Table) -> pd.DataFrame:
        """Return a table's columns as they were read in the fit, and note what the fit lacked.

        :meta private:
        """
        if self._prepare is None:
            return read_by_schema(table, self.schema_)
        return self._prepare.read_rows(table)

    def split_at_features(self, X: Any) -> list[FeaturePool]:
        """Return each pool that predicts some rows of `read_rows`, as a function of its features.

        There is none for a very wide matrix, which needs no preparation.

        :meta private:
        """
        naming = [] if self._for_new_groups is None else self._for_new_groups[0]
        return [
            FeaturePool(pool._prepare, pool._of_features, shares, naming)
            for pool, shares in self._pools_for(X)
            if pool._prepare is not None
        ]

    def _features(self, X: Any, *, reset: bool = False) -> Any:
        """Return an array of numbers, or a frame of the columns that are used."""
        frame = as_frame(X)
        if reset and frame is None:
            X = numeric_features(self, X, reset=True)
            return X if is_wide(X) else dense(X)
        if reset:
            schema, values = judged(self, frame, self.kinds, self.missing, self.overrule or ())
            if not schema.used:
                raise ValueError(
                    "X has no column to learn from. Left out: "
                    + describe_left_out(schema)
                    + advice(". To use a column, name its kind in `kinds`.")
                )
            return values
        check_is_fitted(self)
        if frame is None and not hasattr(self._prepare, "feature_names_in_"):
            X = numeric_features(self, X, reset=False)
            return X if self._prepare is None else dense(X)
        return new_rows(self, as_rows(X) if frame is None else frame, self.read_rows)

    def _fit_pool(self, data: TrainingData, deadline: float) -> None:
        from ordinalkit.prediction.auto.members import fit_members, fitters  # not for predicting

        chosen = fitters(self.members)
        with single_blas_thread():
            validation = self._cross_validation(data, deadline - monotonic())
            fitted = fit_members(chosen, validation, deadline)
            self._class_factors = data.class_factors
            self._pool(fitted, validation)

    def _pools_for(self, X: Any) -> list[tuple["AutoOrdinal", Floats]]:
        """Return this pool and any for new groups, each with its share in each row."""
        if self._for_new_groups is None:
            return [(self, np.ones(X.shape[0]))]
        naming, second = self._for_new_groups
        assert self._prepare is not None
        own = np.where(self._prepare.knows(X, naming), 1.0, self._rare_share)
        return [(self, own), (second, 1 - own)]

    def _cross_validation(self, data: TrainingData, seconds: float) -> CrossValidation:
        """Return the features that the members fit, and the splits that judge them."""
        seed, drawn = draw_seed(self.random_state), isinstance(self.cv, Integral)
        rows = data.without_class_weights()
        if drawn:
            rows = affordable_rows(rows, seconds, seed, embeds=self.text_model is not None)
        rows = (rows.as_cases() if drawn else rows).with_unit_weights()
        splits = folds_or_hold_out(self.cv, rows, seed, rows.n_given)
        X, self._prepare = rows.X, None
        if isinstance(X, pd.DataFrame) or not is_wide(X) or self.text_model is not None:
            self._prepare = PrepareColumns(
                fill=False, keep_names=False, selective=True, text_model=self.text_model
            )
            X = self._prepare.fit_transform(X, rows.ranks, rows.weights, rows.groups, rows.time)
        self._screening = Screening() if is_wide(X) else None
        X = _some_feature(
            X if self._screening is None else self._screening.fit_features(replace(rows, X=X))
        )
        own_splits = not drawn or rows.time is not None
        recur = not own_splits and recall.rows_recur(rows)
        return CrossValidation(replace(rows, X=X), splits, seed, self.n_jobs, own_splits, recur)

    def _pool(self, fitted: dict[str, FittedMember], validation: CrossValidation) -> None:
        held_out = [each.held_out for each in fitted.values()]
        noises = np.array([each.noise for each in fitted.values()])
        shares = pool_weights(held_out, noises, *validation.truth)
        self.weights_ = dict(zip(fitted, shares.tolist(), strict=True))
        self._members = {name: each.member for name, each in fitted.items()}

        ranks, weights = validation.rows.ranks[validation.held_out], validation.truth[1]
        self._scores, self._member_decisions = {}, {}
        for name, each in fitted.items():
            distances = np.abs(np.sum(each.held_out < 0.5, axis=1) - ranks)
            self._scores[name] = {
                "mae": float(np.average(distances, weights=weights)),
                "rps": validation.error(each.held_out) - each.noise,
                "settings": ", ".join(f"{key}={value}" for key, value in each.settings.items()),
            }
            self._calibrate(each.held_out, validation, by_level=self.by_level)
            learnt = {"_calibration", "_calibration_by_level", "decision_cuts_"} & vars(self).keys()
            self._member_decisions[name] = {key: getattr(self, key) for key in sorted(learnt)}
        pooled = pooled_out_of_fold(held_out, noises, *validation.truth, validation.splits)
        self._recalls = validation.rows_recur and recall.MEMBER in fitted
        if self._recalls:
            pooled = recall.recalled(pooled, fitted[recall.MEMBER].held_out)
        self._calibrate(pooled, validation, by_level=True)

    def _calibrate(
        self, cumulative: Floats, validation: CrossValidation, *, by_level: bool
    ) -> None:
        """Learn the intervals, and any cuts of the decision, from held-out P(y ≤ k)."""
        rows, factors = validation.rows, self._class_factors
        probabilities = reweighted(differences(cumulative), factors)
        if self._tunes_cuts:
            weighted = (
                rows
                if factors is None
                else replace(rows, weights=rows.weights * factors[rows.ranks])
            )
            self._tune_cuts(probabilities @ self._positions, weighted, validation.held_out)
        held_out = HeldOut.of(rows, validation.splits, self._decide(probabilities), probabilities)
        self._calibration = _in_arrays(held_out.calibration(tuned=True))
        self._calibration_by_level = (
            _in_arrays(held_out.calibration(by_level=True, tuned=True)) if by_level else None
        )

    def _probabilities(self, X: Any) -> Floats:
        if self._for_new_groups is None:
            return self._pool_probabilities(X)
        probabilities = np.zeros((len(X), len(self._present)))
        for pool, shares in self._pools_for(X):
            if (own := shares > 0).any():
                probabilities[own] += shares[own, None] * pool._pool_probabilities(X[own])
        return probabilities

    def _of_features(self, features: Floats) -> Floats:
        return reweighted(differences(self._pooled(features)), self._class_factors)

    def _pool_probabilities(self, X: Any) -> Floats:
        step = max(_PREDICTED_VALUES // X.shape[1], 1000)
        blocks = (X[start : start + step] for start in range(0, X.shape[0], step))
        pooled: Any = (
            self._pooled if self._prepare is None else partial(self._prepare.through, self._pooled)
        )
        cumulative = np.vstack(list(map(pooled, blocks)))
        return reweighted(differences(cumulative), self._class_factors)

    def _pooled(self, features: Floats) -> Floats:
        """Return the pool's P(y ≤ k) for prepared rows."""
        if self._screening is not None:
            features = self._screening.transform(features)
        features, n_classes = _some_feature(features), len(self._present)
        own = {
            name: member.cumulative(features, n_classes)
            for name, member in self._members.items()
            if self.weights_[name] or (self._recalls and name == recall.MEMBER)
        }
        pooled: Any = sum(self.weights_[name] * cumulative for name, cumulative in own.items())
        return recall.recalled(pooled, own[recall.MEMBER]) if self._recalls else pooled

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _some_feature(features: Floats) -> Floats:
    """Return the features or, if every category was too rare to give any, a column of 0."""
    return features if features.shape[1] else np.zeros((len(features), 1))


def _in_arrays(calibration: Calibration) -> Any:
    """Return a calibration with arrays for its lists, which a model file reads much sooner."""
    return [{key: np.array(values) for key, values in curve.items()} for curve in calibration]
