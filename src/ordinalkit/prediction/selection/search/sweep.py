"""Fit and score the cells of a grid on one fold, doing shared work once."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Ints
from ordinalkit.data.rows import Rows
from ordinalkit.data.splits import Split
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.models.features import take_columns
from ordinalkit.prediction.models.repeated_fits import RepeatedFits, can_repeat
from ordinalkit.prediction.models.routing import (
    declines_weights,
    fit_preprocessing,
    fit_weighted,
    model_parameters,
    split_parameters,
)
from ordinalkit.prediction.models.training import Memo
from ordinalkit.prediction.selection.search.grid import Cell, along_path, group_cells, identity
from ordinalkit.prediction.selection.search.scoring import Scorers

_MOST_KEPT_ROWS = 1_600  # a kernel matrix of 20 MB, for each fold and each gamma


class CellScores(NamedTuple):
    """A cell's score under each scorer, NaN if there was an `error`, and its times."""

    cell: int
    scores: list[float]
    fit_time: float
    score_time: float
    error: Exception | None


@dataclass(frozen=True)
class Branch:
    """Cells that have the same preprocessing `steps` and the same `model`, in runs.

    The cells of a run differ only along the model's path, so each fit can start from the last.
    """

    steps: list[tuple[str, Any]]
    model_name: str | None
    model: Any
    runs: list[dict[int, Cell]]
    preprocessing: int  # branches with the same number have the same steps

    def only(self, cells: Container[int]) -> "Branch":
        """Return the branch with just these cells in its runs."""
        runs = [{i: cell for i, cell in run.items() if i in cells} for run in self.runs]
        return replace(self, runs=[run for run in runs if run])


def plan_branches(estimator: Any, cells: list[Cell]) -> list[Branch]:
    """Sort the cells by what they can share."""
    if type(estimator) is not Pipeline:  # a subclass may do more than transform, such as resample
        return [Branch([], None, estimator, _runs(estimator, dict(enumerate(cells))), 0)]
    last, model = estimator.steps[-1]
    prefix = f"{last}__"
    own = {name for cell in cells for name in cell if name.startswith(prefix)}
    branches = []
    for number, group in enumerate(group_cells(dict(enumerate(cells)), own | {last})):
        settings = {k: v for k, v in cells[group[0]].items() if k not in own and k != last}
        steps = clone(estimator).set_params(**clone(settings, safe=False)).steps[:-1]
        for same in group_cells({i: cells[i] for i in group}, own):
            chosen = cells[same[0]].get(last, model)
            inner = {
                i: {k.removeprefix(prefix): v for k, v in cells[i].items() if k in own}
                for i in same
            }
            branches.append(Branch(steps, last, chosen, _runs(chosen, inner), number))
    return branches


def _search_hints(model: object) -> OrdinalClassifier | type[OrdinalClassifier]:
    """Return what says how to search a model. Another library's gets our base's defaults."""
    return model if isinstance(model, OrdinalClassifier) else OrdinalClassifier


def _runs(model: Any, cells: dict[int, Cell]) -> list[dict[int, Cell]]:
    path = _search_hints(model).path_parameters
    return [
        {i: cells[i] for i in sorted(group, key=lambda i: along_path(cells[i], path))}
        for group in group_cells(cells, path)
    ]


class Fold:
    """One split of the rows. Its preprocessing is fitted when a run first needs it.

    If its runs may be `revisited` with further cells, it keeps what they share, where that is small
    and the model can go back along its path.
    """

    def __init__(
        self, rows: Rows, split: Split, estimator: Any, *, revisited: bool = False
    ) -> None:
        self.train, self.test = (rows.take(part) for part in split)
        if get_tags(estimator).input_tags.pairwise:  # a kernel keeps the training rows' columns
            self.train, self.test = (
                replace(part, X=take_columns(part.X, split[0])) for part in (self.train, self.test)
            )
        self._memo = Memo()
        self._paths: dict[tuple[Any, ...], Memo] = {}
        self._keeps_paths = revisited and len(self.train.ranks) <= _MOST_KEPT_ROWS

    def usual_settings(self, branch: Branch) -> dict[str, Any]:
        """Return the model's own settings, with a number in place of each ``gamma="scale"``."""
        prepared = self._preprocess(branch)
        X = self.train.X if isinstance(prepared, Exception) else prepared[1]
        settings = branch.model.get_params() | dict(_search_hints(branch.model).search_start)
        prefix = f"{branch.model_name}__" if branch.model_name else ""
        return {
            prefix + name: 1 / np.shape(X)[-1]
            if name.rpartition("__")[2] == "gamma" and not isinstance(value, float | int)
            else value
            for name, value in settings.items()
        }

    def tasks(
        self, branches: list[Branch], scale: Scale, scorers: Scorers, *, prepare_now: bool
    ) -> Iterator[Callable[[], Iterator[CellScores]]]:
        """Yield a function for each run of cells. With `prepare_now`, it can go to a process."""
        for number, branch in enumerate(branches):
            prepared = self._preprocess(branch) if prepare_now and branch.runs else None
            for run in branch.runs:
                yield partial(self._run, number, branch, run, scale, scorers, prepared)

    def _preprocess(self, branch: Branch) -> tuple[list[tuple[str, Any]], Any, Any] | Exception:
        def fit() -> tuple[list[tuple[str, Any]], Any, Any] | Exception:
            if not branch.steps:
                return [], self.train.X, self.test.X
            whole, train = clone(Pipeline([*branch.steps, (branch.model_name, None)])), self.train
            params = {**train.params, **split_parameters(whole, train)}
            try:
                X = fit_preprocessing(whole, train.X, train.labels, train.weights, params)[0]
                head = whole[:-1]
                return head.steps, X, head.transform(self.test.X)
            except Exception as error:
                return error

        return self._memo.get(("steps", branch.preprocessing), fit)

    def _run(
        self,
        number: int,
        branch: Branch,
        run: dict[int, Cell],
        scale: Scale,
        scorers: Scorers,
        prepared: Any,
    ) -> Iterator[CellScores]:
        prepared = prepared or self._preprocess(branch)
        along = _search_hints(branch.model).path_parameters
        first = next(iter(run.values()))
        key = number, *((name, identity(v)) for name, v in first.items() if name not in along)
        path = self._paths.pop(key, Memo())
        for index, cell in run.items():
            started = fitted = perf_counter()
            scores, failure = [np.nan] * len(scorers), None
            try:
                if isinstance(prepared, Exception):
                    raise prepared
                steps, X_train, X_test = prepared
                model, predict = self._fit(number, branch, cell, X_train, X_test, scale, path)
                fitted = perf_counter()
                table = None
                for i, scorer in enumerate(scorers.values()):
                    if isinstance(scorer, Scorer) and _reads_table(scorer):
                        table = table or self._tabulate(predict(), scale)
                        scores[i] = scorer.of_table(table, scale)
                    else:
                        name = branch.model_name
                        whole = Pipeline([*steps, (name, model)]) if name else model
                        scores[i] = self._score(scorer, whole, scale)
            except Exception as error:
                failure, path = error, Memo()  # a failed fit may have left the path half done
            yield CellScores(index, scores, fitted - started, perf_counter() - fitted, failure)
        if self._keeps_paths and _search_hints(branch.model).path_is_reversible:
            self._paths[key] = path

    def _fit(
        self, number: int, branch: Branch, cell: Cell, X: Any, X_test: Any, scale: Scale, path: Memo
    ) -> tuple[Any, Callable[[], Ints]]:
        """Return the fitted model, and a function that gives its ranks for the held-out rows."""
        train, name = self.train, branch.model_name
        params = dict(model_parameters(name, train.params) if name else train.params)
        if params or not can_repeat(branch.model, cell):
            model = clone(branch.model).set_params(**clone(cell, safe=False))
            fit_weighted(
                model, X, train.labels, train.weights, params | split_parameters(model, train)
            )
            return model, lambda: scale.ranks(model.predict(X_test))

        def validate() -> tuple[RepeatedFits, Ints]:
            fits = RepeatedFits(branch.model, replace(train, X=X), X_test)
            return fits, scale.ranks(fits.levels)

        fits, ranks = self._memo.get(("model", number), validate)
        model = fits.fit(cell, path)
        return model, lambda: ranks[fits.ranks(model, path)]

    def _tabulate(self, predicted: Ints, scale: Scale) -> ConfusionMatrix:
        weights = self.test.weights
        if weights is not None and not weights.any():
            raise ValueError("Every held-out row of a fold has the weight zero.")
        return ConfusionMatrix.of_ranks(self.test.ranks, predicted, scale.positions, weights)

    def _score(self, scorer: Callable[..., float], model: Any, scale: Scale) -> float:
        test = replace(self.test, weights=None) if declines_weights(scorer, "score") else self.test
        if isinstance(scorer, Scorer):
            order = scale.levels if scale.declared else None
            return scorer.with_order(order, model, test.X, test.labels, test.weights)
        if test.weights is not None and "sample_weight" in signature(scorer).parameters:
            return float(scorer(model, test.X, test.labels, sample_weight=test.weights))
        return float(scorer(model, test.X, test.labels))


def _reads_table(scorer: Scorer) -> bool:
    """Say whether a scorer needs only the fold's weighted confusion table."""
    return scorer.name != "rps" and not declines_weights(scorer, "score")
