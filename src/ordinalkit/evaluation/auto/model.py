"""The model that needs no settings."""

from collections.abc import Mapping
from copy import copy
from numbers import Integral
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.arguments import argument
from ordinalkit.core.frames import as_pandas
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.data.reading.table import Table
from ordinalkit.data.rows import take_rows
from ordinalkit.data.schema import Schema
from ordinalkit.evaluation.auto.fitted import Trial
from ordinalkit.evaluation.auto.members import fit_members, recipes
from ordinalkit.evaluation.auto.pooling import pool_weights
from ordinalkit.evaluation.auto.task import Task
from ordinalkit.features.columns import SHARED_BY, PrepareColumns
from ordinalkit.features.frames import as_frame, as_rows, judged, new_rows
from ordinalkit.features.inferring import describe_left_out
from ordinalkit.models.base import ProbabilisticClassifier
from ordinalkit.models.cases import Cases, Split, divided, draw_splits
from ordinalkit.models.intervals import calibrate, check_coverage, interval_ranks
from ordinalkit.models.rules import DECISION, POSITIVE, Rule, either, one_of, whole
from ordinalkit.models.training import TrainingData
from ordinalkit.models.trees.base import JOBS, draw_seed
from ordinalkit.models.trees.forest import differences

_LIST = Rule(lambda v: isinstance(v, list | tuple) and len(v) > 0, "a list that is not empty")
_SPLITTER = Rule(lambda v: not isinstance(v, str) and hasattr(v, "split"), "a splitter")
_PREDICTED_VALUES = 2_000_000


class AutoOrdinal(ProbabilisticClassifier):
    """Tune several models, and pool their probabilities by how well they predict held-out rows.

    It takes a table as it is, with categories, text, dates and blanks. The default members are POM,
    boosted trees, a Gaussian process, extra trees, a random forest and SVORIM. With G_m for member
    m's P(y ≤ k), the pool is Σ w_m G_m, and the weights w ≥ 0, which sum to 1, minimise the ranked
    probability score of the held-out rows.

    Breiman (1996), "Stacked regressions", Machine Learning 24.

    Parameters
    ----------
    members : list, optional
        What to pool, in place of "pom", "boosting", "gaussian-process", "extra-trees", "forest"
        and "svorim". Any name that ``ordinalkit models`` lists is tuned on its default grid. A
        model, or a (name, model) pair, is fitted as it is, on ranks and standardized features.
    cv : int, splitter or list of (train, test) row numbers or masks, default=5
        With a number, a table of more than 100,000 rows gets one hold-out in place of the folds.
    decision : {"median", "mode"} or a matrix of costs, default="median"
    kinds, missing : optional
        What some columns hold, and more cells that mean no answer, as in `PrepareColumns`.
    time_limit : float, optional
        Seconds. Members are cut short or left out to end near it, so the result then depends on
        the machine. The first member is always fitted.
    n_jobs : int, optional
        The number of threads. It does not change the result.
    random_state : int, RandomState or None, default=0
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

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

    _rules: ClassVar[Mapping[str, Rule]] = {
        "members": either(_LIST, one_of(None)),
        "cv": either(either(whole(2), _SPLITTER), _LIST),
        "decision": DECISION,
        "time_limit": either(POSITIVE, one_of(None)),
        "n_jobs": JOBS,
    }

    def __init__(
        self,
        *,
        members: Any = None,
        cv: Any = 5,
        decision: Any = "median",
        kinds: Mapping[str, str] | None = None,
        missing: Any = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.members = members
        self.cv = cv
        self.decision = decision
        self.kinds = kinds
        self.missing = missing
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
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
        """
        started = monotonic()
        self._check_parameters()
        data = self._training_data(X, y, sample_weight)
        n_rows = len(np.asarray(y))
        row_weights = check_weights(sample_weight, n_rows)[data.rows]
        self._fit_rows(
            data, row_weights, _group_numbers(groups, n_rows, data.rows), n_rows, started
        )
        return self

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Return each row's lowest and highest level, in shape (n_rows, 2).

        The run of levels holds the prediction, and holds the truth for about the share `coverage`
        of rows like those of the fit. It is calibrated on the pool's held-out probabilities.
        """
        check_coverage(coverage)
        probabilities = self._probabilities(self._features(X))
        ranks = interval_ranks(
            self._calibration, probabilities, coverage, self._decide(probabilities)
        )
        return self.order_[self._present[ranks]]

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
            view._calibration = self._member_calibrations[name]
        return views

    @property
    def schema_(self) -> Schema:
        """For each column that is used, by name: its kind, levels, range and codes."""
        return self._prepare.schema_

    def read_rows(self, table: Table) -> pd.DataFrame:
        """Return a table's columns as they were read in the fit, and note what the fit lacked."""
        return self._prepare.read_rows(table)

    def _features(self, X: Any, *, reset: bool = False) -> Any:
        """Return an array of numbers, or a frame of the columns that are used."""
        frame = as_frame(X)
        if reset and frame is None:
            return super()._features(X, reset=True)
        if reset:
            schema, values = judged(self, frame, self.kinds, self.missing)
            if not schema.used:
                raise ValueError(
                    "X has no column to learn from. Left out: " + describe_left_out(schema)
                )
            return values
        check_is_fitted(self)
        if frame is None and not hasattr(self._prepare, "feature_names_in_"):
            return super()._features(X)
        return new_rows(self, as_rows(X) if frame is None else frame, self.read_rows)

    def _fit(self, data: TrainingData) -> None:
        self._fit_rows(data, data.weights, None, data.rows[-1] + 1, monotonic())

    def _fit_rows(
        self,
        data: TrainingData,
        row_weights: Floats,
        groups: Ints | None,
        n_rows: int,
        started: float,
    ) -> None:
        """Fit. `row_weights` lack the class weights, which say nothing of how common a row is."""
        chosen = recipes(self.members)
        with single_blas_thread():
            task, case_weights = self._task(data, row_weights, groups, n_rows)
            trials = fit_members(chosen, task, started + (self.time_limit or np.inf))
            self._pool(trials, task, case_weights[task.held_out])
        # The members that are, for the same seed, the catalogue's models fitted alone.
        usual = not (self.members or self.time_limit or self.class_weight) and self.cv == 5
        same = usual and groups is None
        self.same_as_alone_ = [name for name in ("forest", "boosting") if same and name in trials]

    def _task(
        self, data: TrainingData, row_weights: Floats, groups: Ints | None, n_rows: int
    ) -> tuple[Task, Floats]:
        """Return what the members fit, and its cases' weights without the class weights."""
        seed, frame, ranks = draw_seed(self.random_state), data.X, data.ranks
        factors, drawn = data.weights / row_weights, isinstance(self.cv, Integral)
        if drawn and groups is None and row_weights.max() > 1:
            patterns = pd.util.hash_pandas_object(pd.DataFrame(frame), index=False).factorize()[0]
            rows, row_weights = divided(patterns[:, None].astype(np.float64), ranks, row_weights)
            frame, ranks, factors = take_rows(frame, rows), ranks[rows], factors[rows]
        else:
            row_weights = row_weights / row_weights.mean()
        weights = row_weights * factors / np.average(factors, weights=row_weights)
        if drawn:
            splits = draw_splits(ranks, self.cv, seed, groups)
        else:
            splits = self._splits(data, groups, n_rows)
        units = np.arange(len(ranks)) if groups is None else groups
        self._prepare = PrepareColumns(fill=False, keep_names=False, min_frequency=SHARED_BY)
        X = _some_feature(self._prepare.fit_transform(frame, ranks, weights, units))
        cases = Cases(X, ranks, weights, data.n_classes, splits, units)
        return Task(cases, seed, self.n_jobs, own_splits=not drawn), row_weights

    def _splits(self, data: TrainingData, groups: Ints | None, n_rows: int) -> list[Split]:
        """Return the caller's splits, in the numbers of the rows of positive weight."""
        if hasattr(self.cv, "split") and not isinstance(self.cv, PredefinedSplit):
            given = self.cv.split(data.X, data.ranks, groups)
        else:
            listed = self.cv.split() if hasattr(self.cv, "split") else self.cv
            given = ([_among(data.rows, part, n_rows) for part in each] for each in listed)
        splits = [(train, test) for train, test in given if len(train) and len(test)]
        if not splits:
            raise ValueError(argument("cv") + " has no split with rows to train on and to test.")
        return splits

    def _pool(self, trials: dict[str, Trial], task: Task, row_weights: Floats) -> None:
        held_out = [trial.held_out for trial in trials.values()]
        noises = np.array([trial.noise for trial in trials.values()])
        shares = pool_weights(held_out, noises, *task.truth)
        self.weights_ = dict(zip(trials, shares.tolist(), strict=True))
        self._members = {name: trial.member for name, trial in trials.items()}

        ranks, weights = task.cases.ranks[task.held_out], task.truth[1]

        def calibration(cumulative: Floats) -> Any:
            probabilities = differences(cumulative)
            curves = calibrate(
                probabilities, ranks, row_weights, predicted=self._decide(probabilities)
            )
            # A model file is much quicker with arrays than with lists.
            return [{key: np.array(values) for key, values in each.items()} for each in curves]

        self._calibration = calibration(np.tensordot(shares, held_out, axes=1))
        self._member_calibrations = {n: calibration(t.held_out) for n, t in trials.items()}
        self._scores = {}
        for name, trial in trials.items():
            distances = np.abs(np.sum(trial.held_out < 0.5, axis=1) - ranks)
            self._scores[name] = {
                "mae": float(np.average(distances, weights=weights)),
                "rps": task.error(trial.held_out) - trial.noise,
                "settings": ", ".join(f"{key}={value}" for key, value in trial.settings.items()),
            }

    def _probabilities(self, X: Any) -> Floats:
        n_classes = len(self._present)
        cumulative = np.zeros((len(X), n_classes - 1))
        step = max(_PREDICTED_VALUES // X.shape[1], 1000)
        for start in range(0, len(X), step):
            block = X[start : start + step]
            features = _some_feature(self._prepare.transform(block))
            for name, weight in self.weights_.items():
                if weight:
                    member = self._members[name]
                    cumulative[start : start + step] += weight * member.cumulative(
                        features, n_classes
                    )
        return differences(cumulative)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _some_feature(features: Floats) -> Floats:
    """Return the features or, if every category was too rare to give any, a column of 0."""
    return features if features.shape[1] else np.zeros((len(features), 1))


def _among(kept: Ints, part: Any, n_rows: int) -> Ints:
    """Return the places among the `kept` rows of some row numbers, or of a mask's."""
    try:
        chosen = np.arange(n_rows)[np.asarray(part)] if len(part) else []
    except IndexError as error:
        raise ValueError(argument("cv") + f" does not suit the {n_rows} rows: {error}.") from None
    return np.flatnonzero(np.isin(kept, chosen))


def _group_numbers(groups: Any, n_rows: int, kept: Ints) -> Ints | None:
    """Number the groups of the `kept` rows from 0."""
    if groups is None:
        return None
    groups = np.asarray(as_pandas(groups))
    if groups.shape != (n_rows,):
        raise ValueError(
            argument("groups")
            + f" has the shape {groups.shape}. Give one group for each of the {n_rows} rows."
        )
    numbers = pd.factorize(groups[kept])[0]
    if numbers.min() < 0:
        raise ValueError(argument("groups") + " has blanks. Give every row a group.")
    return numbers
