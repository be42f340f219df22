"""Grid search by cross-validation."""

import warnings
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_random_state, indexable

from ordinalkit.core.arguments import message_of
from ordinalkit.core.frames import as_pandas, in_memory
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.scale import Scale, as_labels
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.data.rows import Rows, check_groups, check_time
from ordinalkit.data.splits import Split, cv_splits
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.models.routing import (
    check_requested,
    fit_weighted,
    split_parameters,
)
from ordinalkit.prediction.models.rules import check_rules, either, one_of, whole
from ordinalkit.prediction.selection.catalogue import default_grid
from ordinalkit.prediction.selection.decisions import decision_for, follow
from ordinalkit.prediction.selection.search.coordinate_search import is_cheap
from ordinalkit.prediction.selection.search.evaluation import Evaluation
from ordinalkit.prediction.selection.search.grid import Cell, list_cells
from ordinalkit.prediction.selection.search.refitted import Refitted
from ordinalkit.prediction.selection.search.results import SearchResults
from ordinalkit.prediction.selection.search.scoring import Scorers, is_multimetric, read_scoring
from ordinalkit.prediction.selection.search.sweep import Fold, plan_branches

_RULES = {
    "strategy": one_of("grid", "walk"),
    "ties": one_of("simplest", "first"),
    "max_rows": either(whole(10), one_of(None)),
}


class RareClassWarning(UserWarning):
    """A class has too few rows for every fold to train on."""


class OrdinalSearchCV(Refitted):
    """Choose a model's parameters by cross-validation over a grid.

    It gives the scores of scikit-learn's ``GridSearchCV``, sooner. A Pipeline's preprocessing is
    fitted once in each fold, and our models share distances, kernels and warm starts across the
    grid. The scale is settled once, from all of `y`. A cell that fails scores NaN and is reported,
    and a fold on which every cell fails is left out.

    Parameters
    ----------
    estimator : classifier or Pipeline
    param_grid : dict or list of dicts, optional
        The values to try. By default, the model's grid in the catalogue. ``{}`` only refits.
    strategy : {"grid", "walk"}, default="grid"
        "grid" scores every cell. "walk" is a coordinate search: it starts at the model's own
        settings, with gamma near one over the number of features, and moves to the best
        neighbouring cell while that gains 0.002. A grid that is cheap, by its cells and the rows,
        is covered all the same. ``cv_results_`` has only the cells that were tried. They race over
        the folds, much as in successive halving: one that falls far behind is not fitted on the
        remaining folds, and its mean is then estimated from its gap to the leader.
    scoring : str, callable, list or dict, default="mae"
        A name from :func:`ordinalkit.metrics.scorer_names` or from scikit-learn, or a function
        ``scorer(model, X, y)``. Several are recorded in one pass, and the first picks the winner.
        Greater is better, so errors are negative. If the first is one of ours, a model with
        ``decision="auto"`` predicts by the rule that is best for it, such as the median for "mae".
    cv : int, splitter or iterable of splits, default=5
        A number gives shuffled, stratified folds that keep each of the `groups` together.
    n_jobs : int, optional
        Threads for our models, and processes for others. -1 uses every core.
    refit : bool or str, default=True
        Whether to fit the winner on all rows. With several metrics, the name of the one that picks.
    random_state : int, RandomState or None, default=0
        Shuffles the folds, and draws the sample for `max_rows`.
    verbose : int, default=0
        If above 0, report progress on standard error.
    max_rows : int, optional
        Tune on a stratified sample of about this many rows. The refit uses them all.
    ties : {"simplest", "first"}, default="simplest"
        Among equal scores, take the smallest C, then the smallest gamma, the largest penalty and so
        on; or the first cell of the grid.
    order : list, optional
        The labels from lowest to highest, if the model isn't given them.
    class_weight : dict or "balanced", optional
        Set on the model.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_, best_index_, cv_results_, n_splits_, scorer_,
    multimetric_, refit_time_, classes_, n_features_in_, feature_names_in_
        As in ``GridSearchCV``.
    order_ : ndarray
        The levels in rank order.
    search_time_ : float
        The seconds that the search took, without the refit.
    n_tuning_rows_ : int
        The rows that the search used.

    Examples
    --------
    >>> from ordinalkit import SVORIM
    >>> X, y = np.arange(30.0).reshape(-1, 1) / 10, np.arange(30) // 10
    >>> OrdinalSearchCV(SVORIM(), {"C": [0.001, 100]}).fit(X, y).predict([[0.1], [2.9]])
    array([0, 2])
    """

    #: With metadata routing on, groups and time come without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True, "time": True}

    def __init__(
        self,
        estimator: Any,
        param_grid: Any = None,
        *,
        strategy: str = "grid",
        scoring: Any = "mae",
        cv: Any = 5,
        n_jobs: int | None = None,
        refit: bool | str = True,
        random_state: Any = 0,
        verbose: int = 0,
        max_rows: int | None = None,
        ties: str = "simplest",
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.strategy = strategy
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.refit = refit
        self.random_state = random_state
        self.verbose = verbose
        self.max_rows = max_rows
        self.ties = ties
        self.order = order
        self.class_weight = class_weight

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        **params: Any,
    ) -> Self:
        """Search the grid, and refit the winner.

        Weights count in the fits and in the scores. `groups` stay within a fold and, with
        `time`, each fold tests on later rows. Both also reach a model that holds rows out itself.
        Other parameters go to the estimator's ``fit``, fold by fold if they have a value for each
        row.
        """
        started = perf_counter()
        check_rules(self, _RULES)
        check_requested(self, params)
        X, y = in_memory(X), as_pandas(y)
        scorers = read_scoring(self.scoring)
        metric = self._deciding_metric(scorers)
        scale = Scale.of(y, order=given_order(self, fitted=False))
        X, y = indexable(X, y if hasattr(y, "iloc") else as_labels(y))
        ranks = scale.ranks(y)
        weights = None if sample_weight is None else check_weights(sample_weight, len(ranks))
        groups, time = check_groups(groups, len(ranks)), check_time(time, len(ranks))
        rows = Rows(X, ranks, scale, weights, groups, time, y=y, params=params)

        grid = default_grid(self.estimator) if self.param_grid is None else self.param_grid
        cells = list_cells(self.estimator, grid)
        estimator = self._configured(clone(self.estimator), rows)
        splits = [] if cells == [{}] else self._splits(rows)
        scores = SearchResults(cells, list(scorers), len(splits))
        if splits:
            self._score_cells(estimator, rows, splits, scorers, scores, metric)
        best = _winner(scores, metric, self.ties) if splits else 0
        _report_gaps(scores, metric, ranks, splits, scale)

        self.order_, self._order_declared = scale.levels, scale.declared
        self.cv_results_ = scores.table()
        self.best_index_, self.best_params_ = best, scores.cells[best]
        self.best_score_ = float(scores.means(metric)[best])
        self.n_splits_, self.multimetric_ = len(splits), is_multimetric(self.scoring)
        self.n_tuning_rows_ = len(np.union1d(*splits[0])) if splits else 0
        self.search_time_ = perf_counter() - started
        self.__dict__.pop("best_estimator_", None)
        if self.refit:
            estimator.set_params(**clone(self.best_params_, safe=False))
            estimator = self._configured(estimator, rows)
            params = params | split_parameters(estimator, rows)
            self.best_estimator_ = fit_weighted(estimator, X, y, weights, params)
            self.refit_time_ = perf_counter() - started - self.search_time_
        return self

    @property
    def scorer_(self) -> Any:
        """The scorer or, with several metrics, a dict of them."""
        scorers = read_scoring(self.scoring)
        return scorers if self.multimetric_ else scorers["score"]

    def _deciding_metric(self, scorers: Scorers) -> str:
        if self.refit in (True, False) or self.refit == self.scoring:
            return next(iter(scorers))
        if self.refit not in scorers:
            raise ValueError(
                f"refit must be True, False or one of the metrics in scoring; got {self.refit!r}."
            )
        return str(self.refit)

    def _configured(self, estimator: Any, rows: Rows) -> Any:
        """Pass the search's order and class weights on to the model, and the metric's decision."""
        model, scale = final_model(estimator), rows.scale
        scorers = read_scoring(self.scoring)
        if isinstance(scorer := scorers[self._deciding_metric(scorers)], Scorer):
            follow(estimator, decision_for(scorer, rows))
        if scale.declared and isinstance(model, OrdinalClassifier) and model.order is None:
            model.set_params(order=scale.levels.tolist())
        if self.class_weight is not None:
            model.set_params(class_weight=self.class_weight)
        return estimator

    def _splits(self, rows: Rows) -> list[Split]:
        rng = check_random_state(self.random_state)
        used = np.flatnonzero(rows.row_weights)
        if self.max_rows is not None and len(used) > self.max_rows:
            used = rng.permutation(used)
            used = used[np.argsort(rows.ranks[used], kind="stable")]
            used = np.sort(used[np.linspace(0, len(used) - 1, self.max_rows).astype(np.intp)])
        if len(used) < 2:
            raise ValueError("A search cannot split 1 sample. It needs rows from two classes.")
        return cv_splits(5 if self.cv is None else self.cv, rows, rng, among=used)

    def _score_cells(
        self,
        estimator: Any,
        rows: Rows,
        splits: list[Split],
        scorers: Scorers,
        scores: SearchResults,
        metric: str,
    ) -> None:
        branches = plan_branches(estimator, scores.cells)
        for branch in branches:
            self._configured(branch.model, rows)
        evaluation = Evaluation(branches, rows.scale, scorers, scores, self.n_jobs, self.verbose)
        n_rows = len(np.union1d(*splits[0]))
        is_local = self.strategy == "walk" and not is_cheap(len(scores.cells), n_rows)
        folds = (Fold(rows, split, estimator, revisited=is_local) for split in splits)
        with warnings.catch_warnings(record=True) as caught, single_blas_thread():
            warnings.simplefilter("always")
            if is_local:
                evaluation.coordinate_search(list(folds), metric, n_rows)
            else:
                evaluation.exhaustive_search(folds)
        for message, category in dict.fromkeys((message_of(w.message), w.category) for w in caught):
            warnings.warn(message, category, stacklevel=3)


def _winner(scores: SearchResults, metric: str, ties: str) -> int:
    best = scores.best(metric, ties)
    if best is not None:
        return best
    if scores.errors:
        raise next(iter(scores.errors.values()))  # every cell failed, so the cause is not a cell's
    raise ValueError("The metric is undefined in every cell of the search. Choose another.")


def _report_gaps(
    scores: SearchResults, metric: str, ranks: Ints, splits: list[Split], scale: Scale
) -> None:
    """Warn once of classes that a fold lacks, and once of cells that failed."""
    present = np.bincount(ranks, minlength=len(scale)) > 0
    lacking = np.zeros(len(scale), dtype=bool)
    for train, _ in splits:
        lacking |= present & (np.bincount(ranks[train], minlength=len(scale)) == 0)
    usable = scores.usable_folds(metric)
    notes = []
    if lacking.any():
        notes.append(
            f"There are too few rows of class {listing(scale.levels[lacking])} for every fold to "
            "train on, so some folds cannot predict it."
        )
    if not usable.all():
        causes = [error for (_, fold), error in scores.errors.items() if not usable[fold]]
        notes.append(
            f"{np.sum(~usable)} of the {len(usable)} folds gave no score and were left out"
            + (f": {causes[0]}" if causes else ".")
        )
    if notes:
        warnings.warn(
            " ".join(notes), RareClassWarning if lacking.any() else UserWarning, stacklevel=3
        )
    failed = {cell: error for (cell, fold), error in scores.errors.items() if usable[fold]}
    if failed:
        lines = [_describe(scores.cells[cell], error) for cell, error in sorted(failed.items())[:3]]
        warnings.warn(
            f"{len(failed)} of the {len(scores.cells)} cells failed, and score NaN. "
            + " ".join(lines),
            FitFailedWarning,
            stacklevel=3,
        )


def _describe(cell: Cell, error: Exception) -> str:
    return f"With {', '.join(f'{name}={value}' for name, value in cell.items())}: {error}"
