"""The model that needs no settings: a stacked ensemble of self-tuning members."""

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
from ordinalkit.audit.duplicates import find_duplicates
from ordinalkit.core.kernels import dense
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.frames import (
    as_frame,
    as_rows,
    frame_of_records,
    input_names,
    new_rows,
    training_schema,
)
from ordinalkit.features.records import is_records
from ordinalkit.features.schema_inference import (
    describe_left_out,
    read_by_schema,
    remedy_for_left_out,
)
from ordinalkit.features.text.encoders import TextScore
from ordinalkit.features.tracing.prediction import IntervalRequest
from ordinalkit.features.tracing.rows import TracedRows
from ordinalkit.prediction.auto.auditing import audit_training_data, rare_group_share
from ordinalkit.prediction.auto.calibration import Calibrator
from ordinalkit.prediction.auto.pool import FeaturePool, NewGroupFallback, OpinionPool
from ordinalkit.prediction.auto.preprocessing.screening import is_wide
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.features import numeric_features
from ordinalkit.prediction.models.graphs import predict_records
from ordinalkit.prediction.models.intervals import ConformalMixin
from ordinalkit.prediction.models.rules import CV, DECISION, JOBS, POSITIVE, Rule, either, one_of
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.graph.operations import constant_columns, on_rows
from ordinalkit.solvers.graph.tracing import NotTraceable

_LIST = Rule(lambda v: isinstance(v, list | tuple) and len(v) > 0, "a list that is not empty")
_NAMES = Rule(lambda v: isinstance(v, list | tuple), "a list of findings and columns")


class AutoOrdinal(ConformalMixin, ProbabilisticClassifier):
    """A stacked ensemble: tune several models, and pool their probabilities.

    It takes a table as it is, with categories, text, dates and blanks. The default members are
    linear, kernel, tree and neural models, which ``leaderboard_`` lists. With G_m for member m's
    P(y ≤ k), the linear opinion pool is Σ w_m G_m. The weights w ≥ 0, which sum to 1, minimise the
    ranked probability score of the out-of-fold predictions.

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
    kinds, missing, schema : optional
        What some columns hold, and more cells that mean no answer, as in `PrepareColumns`.
    text_model : str or path, optional
        A pretrained encoder that gives further scores of each text, as in `PrepareColumns`.
    overrule : list of str, optional
        The audit's findings to undo, as in `compare`: "copies", "groups", "drift", or a column.
    keep_rows : bool, default=False
        Whether the model may hold training rows as support vectors, and categories of one or two
        rows. It is then a little more accurate, and its file is as private as the table.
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
        Each member's ``weight``, out-of-fold ``mae`` (in ranks) and ``rps``, and ``settings``,
        best first. The same rows tuned the members, so these errors are a little low.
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
    _takes_tables: ClassVar = True
    _rules: ClassVar[Mapping[str, Rule]] = {
        "members": either(_LIST, one_of(None)),
        "cv": CV,
        "decision": DECISION,
        "by_level": one_of(True, False),
        "overrule": either(_NAMES, one_of(None)),
        "keep_rows": one_of(True, False),
        "time_limit": either(POSITIVE, one_of(None)),
        "n_jobs": JOBS,
    }
    _pool: OpinionPool
    _for_new_groups: NewGroupFallback | None

    def __init__(
        self,
        *,
        members: Any = None,
        cv: Any = 5,
        decision: Any = "auto",
        by_level: bool = False,
        kinds: Mapping[str, str] | None = None,
        missing: Any = None,
        schema: Any = None,
        text_model: Any = None,
        overrule: list[str] | None = None,
        keep_rows: bool = False,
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
        self.schema = schema
        self.text_model = text_model
        self.overrule = overrule
        self.keep_rows = keep_rows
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
        # Only a fit needs the members' libraries, which are slow to import.
        from ordinalkit.prediction.auto.members.registry import SAME_AS_ALONE
        from ordinalkit.prediction.auto.training import fit_pool

        self.check_parameters()
        deadline = monotonic() + (self.time_limit or np.inf)
        data = self._training_data(X, y, sample_weight, groups, time)
        levels = self.order_[self._present].tolist()
        draws_folds = isinstance(self.cv, Integral) and time is None
        data = audit_training_data(self, X, data, levels, draws_folds=draws_folds)
        calibrator = Calibrator(data.class_factors, self._decide_out_of_fold, self.by_level)

        self._for_new_groups = None
        group_columns = columns_naming(data.groups, data.X) if draws_folds else []
        if data.groups is not None and 0 < len(group_columns) < data.X.shape[1]:
            anonymous = replace(data, X=data.X.drop(columns=group_columns))
            halfway = (monotonic() + deadline) / 2
            pool = fit_pool(self, anonymous, calibrator, halfway, is_fallback=True)
            rare_share = 0.0 if self.keep_rows else rare_group_share(data.groups)
            self._for_new_groups = NewGroupFallback(group_columns, pool, rare_share)
            data = replace(data, groups=find_duplicates(data.X, data.ranks))
        self._set_pool(fit_pool(self, data, calibrator, deadline))
        if self._prepare is None:
            self._keep_reference(data)
        shared = SAME_AS_ALONE if data.time is None and self._has_usual_members() else ()
        self.same_as_alone_ = [name for name in shared if name in self.weights_]
        return self

    def predict(self, X: Any) -> Array:
        """Return the predicted label of each row. A row may be a dict, alone or in a list."""
        if is_records(X) and (found := predict_records(self, X, "label")) is not None:
            return found
        return super().predict(X)

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability. The columns follow ``classes_``, which is sorted."""
        if is_records(X) and (found := predict_records(self, X, "probabilities")) is not None:
            return found
        return super().predict_proba(X)

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, by_level: bool | None = None
    ) -> Array:
        """Return each row's lowest and highest level, in shape (n_rows, 2).

        The interval holds the prediction and, with probability `coverage`, the true level.
        `by_level` is by default the model's own.
        """
        request = IntervalRequest(coverage, by_level)
        if is_records(X) and (found := predict_records(self, X, request)) is not None:
            return found
        return super().predict_interval(X, coverage, by_level=by_level)

    @property
    def weights_(self) -> dict[str, float]:
        """Each member's weight."""
        check_is_fitted(self)
        return self._pool.weights

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The members' weights and out-of-fold errors, best first."""
        rows = [
            {"member": name, "weight": weight, **self._pool.scores[name]}
            for name, weight in self.weights_.items()
        ]
        return pd.DataFrame(rows).sort_values("rps", kind="stable").set_index("member")

    @property
    def members_(self) -> dict[str, Self]:
        """Each member as a pool of itself alone, which shares this model's arrays."""
        views = {name: copy(self) for name in self.weights_}
        for name, view in views.items():
            view._set_pool(self._pool.alone(name))
            if self._for_new_groups is not None:
                view._for_new_groups = self._for_new_groups.alone(name)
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
        naming = [] if self._for_new_groups is None else self._for_new_groups.columns
        return [
            FeaturePool(pool.preprocessor.encoder, pool.probabilities_of_encoded, shares, naming)
            for pool, shares in self._pools_for(X)
            if pool.preprocessor.encoder is not None
        ]

    def traced_rows(self) -> TracedRows:
        """Return the inputs of the graph of its predictions.

        :meta private:
        """
        if self._prepare is None:
            raise NotTraceable("it screens the columns of a very wide matrix")
        fallback = self._for_new_groups and self._for_new_groups.pool.preprocessor.encoder
        return self._prepare.traced_rows(*filter(None, [fallback]))

    @property
    def _prepare(self) -> PrepareColumns | None:
        """The encoder of the columns, or None for a very wide matrix."""
        return self._pool.preprocessor.encoder

    def _features(self, X: Any, *, reset: bool = False) -> Any:
        """Return an array of numbers, or a frame of the columns that are used."""
        if is_records(X) and not reset:
            check_is_fitted(self)
            X = frame_of_records(X, self.schema_)
        frame = as_frame(X)
        if reset and frame is None:
            X = numeric_features(self, X, reset=True)
            return X if is_wide(X) else dense(X)
        if reset:
            schema, values = training_schema(
                self,
                frame,
                self.kinds,
                ReadOptions(missing=self.missing, schema=self.schema),
                self.overrule or (),
            )
            if not schema.used:
                raise ValueError(
                    "X has no column to learn from. Left out: "
                    + describe_left_out(schema)
                    + "."
                    + remedy_for_left_out(schema)
                )
            return values
        check_is_fitted(self)
        if frame is None and not hasattr(self._prepare, "feature_names_in_"):
            X = numeric_features(self, X, reset=False)
            return X if self._prepare is None else dense(X)
        return new_rows(self, as_rows(X) if frame is None else frame, self.read_rows)

    def _set_pool(self, pool: OpinionPool) -> None:
        self._pool = pool
        if (cuts := pool.calibration["decision_cuts"]) is not None:
            self.decision_cuts_ = cuts

    def _has_usual_members(self) -> bool:
        """Say whether no setting or finding makes a member differ from that model fitted alone."""
        if self.members or self.time_limit or self.class_weight or self.cv != 5 or self._tunes_cuts:
            return False
        if self._prepare is not None and (
            self._prepare.mixes_numbers or self._prepare.trend_places()
        ):
            return False
        return self._for_new_groups is None and self._pool.preprocessor.screening is None

    def _decide_out_of_fold(
        self, probabilities: Floats, rows: TrainingData, tested: Ints
    ) -> tuple[Ints, Floats | None]:
        if self._tunes_cuts:
            self._tune_cuts(probabilities @ self._positions, rows, tested)
        return self._decide(probabilities), self.decision_cuts_ if self._tunes_cuts else None

    def _pools_for(self, X: Matrix) -> list[tuple[OpinionPool, Floats]]:
        """Return the pool and any for new groups, each with its share in each row."""
        if self._for_new_groups is None:
            return [(self._pool, np.ones(X.shape[0]))]
        return self._for_new_groups.shares(self._pool, X)

    def _probabilities(self, X: Matrix) -> Floats:
        if self._for_new_groups is None:
            return self._pool.probabilities(X)
        probabilities: Any = 0
        for pool, shares in self._pools_for(X):
            zeros = constant_columns(shares, np.zeros(len(self._present)))
            probabilities += shares[:, None] * on_rows(shares > 0, pool.probabilities, zeros, X)
        return probabilities

    def _interval_ranks(self, X: Matrix, coverage: float, by_level: bool) -> Ints:
        predicted = self._predict_ranks(X)
        if self._for_new_groups is None:
            return self._pool.interval_ranks(X, predicted, coverage, by_level)
        ends = np.column_stack((predicted, predicted))
        for pool, shares in self._pools_for(X):  # a row that may be of a new group is taken for one
            of_pool = partial(pool.interval_ranks, coverage=coverage, by_level=by_level)
            ends = on_rows(shares > 0, of_pool, ends, X, predicted)
        return ends

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
